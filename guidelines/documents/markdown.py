"""Reads Markdown: CommonMark with tables, and `title` and `date` from any front matter."""

import datetime
import html
import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from guidelines.documents.document import Block, Contents, Document, DocumentError, Progress
from guidelines.documents.outline import Heading, outline
from guidelines.documents.plain import decode, tidy
from guidelines.documents.tables import CELL_BREAK, table_block

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(\w+:.*?)\n---[ \t]*\n", re.DOTALL)
_TAG = re.compile(
    r"</?(?:a|b|i|u|p|br|div|span|em|strong|su[bp]|img|table|t[rhd]|thead|tbody|[uo]l|li|h\d)\b[^<>]*>", re.I
)


def read(data: bytes, name: str, progress: Progress) -> Contents:
    text = "\n".join(decode(data).splitlines()) + "\n"
    fields: dict[str, str] = {}
    if front := _FRONT_MATTER.match(text):
        fields = {
            key.lower(): tidy(value).strip("\"'") for key, value in re.findall(r"(?m)^(\w+):(.*)", front[1])
        }
        text = text[front.end() :]
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table")
    items = list(_items(SyntaxTreeNode(parser.parse(text))))
    top = [item for item in items if isinstance(item, Heading) and item.level == 1]
    title = fields.get("title") or (top[0].text if len(top) == 1 and top[0] is items[0] else "") or tidy(name)
    return Contents((Document(title, outline(items, title), _date(fields.get("date"))),))


def _date(value: str | None) -> datetime.date | None:
    try:
        return datetime.datetime.fromisoformat(value).date() if value else None
    except ValueError:
        raise DocumentError(f"write the front matter's date {value!r} in the form 2026-01-31") from None


def _items(parent: SyntaxTreeNode) -> Iterator[Heading | Block]:
    for node in parent.children:
        if node.type == "heading":
            yield Heading(_text(node), int(node.tag[1]))
        elif node.type == "table":
            yield table_block(
                [_text(cell) for cell in row.children] for part in node.children for row in part.children
            )
        elif node.type == "paragraph":
            is_item = parent.type == "list_item" and node is parent.children[0]
            yield Block(f"{parent.info}{parent.markup} {_text(node)}" if is_item else _text(node))
        elif node.type in ("fence", "code_block", "html_block"):
            content = _without_tags(node.content) if node.type == "html_block" else node.content
            yield Block("\n".join(filter(None, (tidy(line).rstrip(" |") for line in content.splitlines()))))
        else:
            yield from _items(node)


def _text(node: SyntaxTreeNode) -> str:
    return tidy("".join(map(_leaf_text, node.walk())))


def _leaf_text(node: SyntaxTreeNode) -> str:
    if node.type in ("softbreak", "hardbreak"):
        return " "
    if node.type == "html_inline":
        return _without_tags(node.content)
    return node.content if node.type in ("text", "code_inline") else ""


def _without_tags(markup: str) -> str:
    """Only real tags go: what stands between the signs of "<normal or >" is clinical text."""
    markup = " ".join(re.sub(r"(?s)<!--.*?(?:-->|$)", "", markup).split())
    marks = {"<sup>": "^", "</td>": CELL_BREAK, "</th>": CELL_BREAK, "</tr>": "\n", "<sub>": "", "</sub>": ""}
    return html.unescape(_TAG.sub(lambda tag: marks.get(tag[0].lower(), " "), markup))
