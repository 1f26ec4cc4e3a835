"""Cuts a section into passages short enough to quote."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace

from guidelines.documents.document import Block

LONGEST = 1200
_SENTENCE_END = re.compile(r"(?<=[.?!])(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.) (?=[A-Z•가-힣])| (?=•)|\n")


def sentences(text: str) -> list[str]:
    """Sentences, list items and table rows."""
    return _SENTENCE_END.split(text)


def split(blocks: Iterable[Block]) -> Iterator[Block]:
    """A passage stays on one page, and a table stays whole where it fits."""
    passage: Block | None = None
    for block in (part for each in blocks for part in _parts(each)):
        if passage is None:
            passage = block
        elif (
            block.starts_passage
            or block.page not in (None, passage.page)
            or len(passage.text) + len(block.text) >= LONGEST
        ):
            yield passage
            passage = block
        else:
            passage = replace(passage, text=f"{passage.text}\n{block.text}")
    if passage:
        yield passage


def _parts(block: Block) -> Iterator[Block]:
    if len(block.text) <= LONGEST:
        yield block
        return
    if block.header_rows:
        rows = block.text.split("\n")
        header = "".join(f"{row}\n" for row in rows[: block.header_rows])
        if len(header) > LONGEST // 2:
            texts = list(_packed(rows, "\n", LONGEST))
        else:
            texts = [
                header + text for text in _packed(rows[block.header_rows :], "\n", LONGEST - len(header))
            ]
    else:
        texts = list(_packed(sentences(block.text), " ", LONGEST))
    for index, text in enumerate(texts):
        yield Block(text, block.page, starts_passage=block.starts_passage and index == 0)


def _packed(units: list[str], separator: str, room: int) -> Iterator[str]:
    text = ""
    for unit in units:
        for piece in [unit] if len(unit) <= room else textwrap.wrap(unit, room, break_on_hyphens=False):
            if text and len(text) + len(piece) >= room:
                yield text
                text = ""
            text = f"{text}{separator}{piece}" if text else piece
    if text:
        yield text
