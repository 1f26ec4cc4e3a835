"""Reads the text layer of a PDF. A PDF has no structure, so headings, rows and paragraphs are told by their looks."""

import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import pypdfium2 as pdfium  # type: ignore[import-untyped]

from guidelines.documents.document import Block, Contents, Document, DocumentError, Progress
from guidelines.documents.outline import Heading, could_be_heading, heading_by_form, outline
from guidelines.documents.plain import tidy
from guidelines.documents.tables import CELL_BREAK

# PDFium allows one thread in it at a time.
_PDFIUM = threading.Lock()
_MARGIN = 0.08
_FEWEST_LINE_NUMBERS = 8
_LIST_ITEM = re.compile(r"[•▪◦·*–-]|\d+[.)] ")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
# Fonts that lack a Unicode map leave their signs in the private use area, at their Adobe Symbol codes.
_SYMBOLS = {
    0xF0B3: "≥",
    0xF0A3: "≤",
    0xF03C: "<",
    0xF03E: ">",
    0xF06D: "µ",
    0xF0B1: "±",
    0xF0B7: "•",
    0xFFFE: "-",
}


class _Word(NamedTuple):
    text: str
    left: float
    right: float
    bottom: float
    height: float


@dataclass(frozen=True, slots=True)
class _Line:
    text: str
    page: int
    height: int
    right: float
    bottom: float
    is_in_margin: bool


def read(data: bytes, name: str, progress: Progress) -> Contents:
    pages: list[list[_Line]] = []
    try:
        with _PDFIUM, closing(pdfium.PdfDocument(data)) as pdf:
            declared = tidy(pdf.get_metadata_value("Title"))
            bookmarks = {_squeezed(mark.get_title()): mark.level for mark in pdf.get_toc()}
            for index in range(len(pdf)):
                with closing(pdf[index]) as page:
                    pages.append(_lines(page, index + 1))
                progress(len(pages) / len(pdf))
    except pdfium.PdfiumError as error:
        if "password" in str(error).lower():
            raise DocumentError("the PDF needs a password; save a copy without one") from None
        raise DocumentError(f"not a readable PDF{f' at page {len(pages) + 1}' if pages else ''}") from None
    lines = _without_running_heads(pages)
    if not any(re.search(r"[^\W\d]{2}", line.text) and not line.is_in_margin for line in lines):
        raise DocumentError(
            "the PDF has no text, as happens when it is scanned; run OCR on it and add the result"
        )
    # The declared title is often left over from a template, so it counts only if the first page shows it.
    title = declared.partition(" | ")[0]
    if not title or _squeezed(title) not in _squeezed("".join(line.text for line in pages[0])):
        title = tidy(name)
    blank = sorted(set(range(1, len(pages) + 1)) - {line.page for line in lines})
    notes = (f"no text on page {', '.join(map(str, blank))}: blank, or scanned without OCR",) if blank else ()
    return Contents((Document(title, outline(_items(lines, bookmarks), title)),), notes)


def _squeezed(text: str) -> str:
    return "".join(text.lower().split())


def _lines(page: pdfium.PdfPage, number: int) -> list[_Line]:
    with closing(page.get_textpage()) as layer:
        rows = _without_line_numbers(list(_rows(layer)))
    top = page.get_height()
    lines = []
    for row in rows:
        text = row[0].text + "".join(
            (CELL_BREAK if word.left - before.right > word.height and not _is_bullet(before, row) else " ")
            + word.text
            for before, word in pairwise(row)
        )
        text = tidy(
            _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text.translate(_SYMBOLS))
        )
        first = max(row, key=lambda word: len(word.text))
        is_in_margin = not _MARGIN < first.bottom / top < 1 - _MARGIN
        if text:
            lines.append(_Line(text, number, round(first.height), row[-1].right, first.bottom, is_in_margin))
    return lines


def _is_bullet(word: _Word, row: list[_Word]) -> bool:
    return word is row[0] and bool(re.fullmatch(r"\W|\d+\.[\d.]*|\w\)", word.text))


def _rows(layer: pdfium.PdfTextPage) -> Iterator[list[_Word]]:
    # Read by character, since the page's text as a whole skips some and so loses their positions.
    codes = (pdfium.raw.FPDFText_GetUnicode(layer.raw, index) for index in range(layer.count_chars()))
    text = "".join("\ufffe" if code == 2 else chr(min(code, 0x10FFFF)) for code in codes)
    for line in re.finditer(r"[^\r\n]+", text):
        row = []
        for word in re.finditer(r"\S+", line[0]):
            left, bottom, _, top = layer.get_charbox(line.start() + word.start(), loose=True)
            right = layer.get_charbox(line.start() + word.end() - 1, loose=True)[2]
            # A word broken at the end of a line ends to the left of where it began.
            row.append(
                _Word(word[0], left, right if right > left else float("inf"), bottom, max(top - bottom, 1))
            )
        if row:
            yield row


def _without_line_numbers(rows: list[list[_Word]]) -> list[list[_Word]]:
    """A draft numbers its lines in the margin. Left in, "2270" would read as part of a dose."""
    words = [word for row in rows for word in row]
    edge = min((word.left for word in words if re.search(r"[^\W\d]", word.text)), default=0)
    outside = {word for word in words if word.text.isdecimal() and len(word.text) < 7 and word.right < edge}
    numbers = sorted(int(word.text) for word in outside)
    counts_up = bool(numbers) and sum(b - a == 1 for a, b in pairwise(numbers)) >= 0.8 * (len(numbers) - 1)
    if (
        not counts_up
        or len(numbers) < min(_FEWEST_LINE_NUMBERS, len(rows) - 1)
        or len(numbers) < 0.7 * len(rows)
    ):
        return rows
    return [kept for row in rows if (kept := [word for word in row if word not in outside])]


def _without_running_heads(pages: list[list[_Line]]) -> list[_Line]:
    def pattern(line: _Line) -> str:
        return re.sub(r"\d+", "0", line.text)

    repeats = Counter(
        each for page in pages for each in {pattern(line) for line in page if line.is_in_margin}
    )
    running = {each for each, count in repeats.items() if count > max(len(pages) / 2, 1)}
    return [line for page in pages for line in page if not (line.is_in_margin and pattern(line) in running)]


def _items(lines: list[_Line], bookmarks: dict[str, int]) -> Iterator[Heading | Block]:
    heights: Counter[int] = Counter()
    for line in lines:
        heights[line.height] += len(line.text)
    body = heights.most_common(1)[0][0]
    edge = sorted(line.right for line in lines)[len(lines) * 3 // 4]
    block = Block("")
    for before, line in pairwise([lines[0], *lines]):
        text, is_row = line.text, CELL_BREAK in line.text
        is_open = bool(block.text) and not block.header_rows and block.text[-1] not in ".?!:"
        is_wrapped = is_open and before.right > 0.85 * edge and not is_row and not _LIST_ITEM.match(text)
        is_near = line.page == before.page and before.bottom - line.bottom < 2.2 * line.height
        heading = _heading(line, body, bookmarks, stands_alone=not is_near)
        if heading and not (is_wrapped and is_near and line.height <= before.height and not bookmarks):
            yield from (block, heading)
            block = Block("")
        elif is_wrapped and (is_near or text[0].islower()):
            # A sentence that runs over a page is cited where it begins.
            block = replace(block, text=f"{block.text} {text}")
        elif is_row and block.header_rows and line.page == block.page:
            block = replace(block, text=f"{block.text}\n{text}")
        else:
            yield block
            block = Block(text, line.page, header_rows=int(is_row))
    yield block


def _heading(line: _Line, body: int, bookmarks: dict[str, int], stands_alone: bool) -> Heading | None:
    if (level := bookmarks.get(_squeezed(line.text))) is not None:
        return Heading(line.text, level + 1)
    if line.height > 1.15 * body and could_be_heading(line.text) and not line.text[0].islower():
        return heading_by_form(line.text, True) or Heading(line.text, 1 if line.height > 1.4 * body else 2)
    return None if bookmarks else heading_by_form(line.text, stands_alone)
