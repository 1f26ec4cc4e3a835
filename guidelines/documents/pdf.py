"""Reads the text layer of a PDF, where headings, rows and paragraphs can be told only by their looks."""

import ctypes
import math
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
# PDFium's code for a hyphen at the end of a line.
_BROKEN_WORD = "\x02"
_MARGIN = 0.08
_FOOT = 40
_FEWEST_LINE_NUMBERS = 15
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
}


class _Word(NamedTuple):
    text: str
    left: float
    right: float
    bottom: float
    height: float
    is_bold: bool


class _Page(NamedTuple):
    rows: list[list[_Word]]
    height: float


@dataclass(frozen=True, slots=True)
class _Line:
    text: str
    page: int
    height: int
    right: float
    bottom: float
    is_in_margin: bool
    is_bold: bool


def read(data: bytes, name: str, progress: Progress) -> Contents:
    read_pages: list[_Page] = []
    try:
        with _PDFIUM, closing(pdfium.PdfDocument(data)) as pdf:
            declared = tidy(pdf.get_metadata_value("Title"))
            bookmarks = [Heading(tidy(mark.get_title()), mark.level + 1) for mark in pdf.get_toc()]
            for index in range(len(pdf)):
                with closing(pdf[index]) as page, closing(page.get_textpage()) as layer:
                    read_pages.append(_Page(list(_rows(layer)), page.get_height()))
                progress(len(read_pages) / len(pdf))
    except pdfium.PdfiumError as error:
        if "password" in str(error).lower():
            raise DocumentError("the PDF needs a password; save a copy without one") from None
        raise DocumentError(
            f"not a readable PDF{f' at page {len(read_pages) + 1}' if read_pages else ''}"
        ) from None
    pages = [_lines(page, number) for number, page in enumerate(_without_line_numbers(read_pages), 1)]
    lines = _without_running_heads(pages)
    # A scanner may stamp its name or a page number at the foot of the image.
    if not any(re.search(r"[^\W\d]{2}", line.text) and line.bottom > _FOOT for line in lines):
        raise DocumentError(
            "the PDF has no text, as happens when it is scanned; run OCR on it and add the result"
        )
    # The declared title is often left over from a template, so it counts only if the first page shows it.
    title = declared.partition(" | ")[0]
    if not title or _squeezed(title) not in _squeezed("".join(line.text for line in pages[0])):
        title = tidy(name)
    blank = sorted(set(range(1, len(pages) + 1)) - {line.page for line in lines})
    notes = (f"no text on page {', '.join(map(str, blank))}: blank, or scanned without OCR",) if blank else ()
    return Contents(
        (Document(title, outline(_items(lines, {_squeezed(each.text): each for each in bookmarks}), title)),),
        notes,
    )


def _squeezed(text: str) -> str:
    return "".join(text.lower().split())


def _lines(page: _Page, number: int) -> list[_Line]:
    lines = []
    for row in page.rows:
        text = row[0].text + "".join(
            (CELL_BREAK if word.left - before.right > word.height and not _is_bullet(before, row) else " ")
            + word.text
            for before, word in pairwise(row)
        )
        text = tidy(
            _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text.translate(_SYMBOLS))
        )
        first = max(row, key=lambda word: len(word.text))
        is_in_margin = not _MARGIN * page.height < first.bottom < (1 - _MARGIN) * page.height
        is_bold = all(word.is_bold for word in row)
        if text:
            lines.append(
                _Line(text, number, round(first.height), row[-1].right, first.bottom, is_in_margin, is_bold)
            )
    return lines


def _is_bullet(word: _Word, row: list[_Word]) -> bool:
    return word is row[0] and bool(re.fullmatch(r"\W|\d+\.[\d.]*|\w\)", word.text))


def _rows(layer: pdfium.PdfTextPage) -> Iterator[list[_Word]]:
    # Read by character, since the page's text as a whole skips some and so loses their positions.
    codes = (pdfium.raw.FPDFText_GetUnicode(layer.raw, index) for index in range(layer.count_chars()))
    text = "".join(chr(min(code, 0x10FFFF)) for code in codes).replace(_BROKEN_WORD, "-")
    font = ctypes.create_string_buffer(128)
    for line in re.finditer(r"[^\r\n]+", text):
        row: list[_Word] = []
        for word in re.finditer(r"\S+", line[0]):
            start = line.start() + word.start()
            left, bottom, _, top = layer.get_charbox(start, loose=True)
            right = layer.get_charbox(start + len(word[0]) - 1, loose=True)[2]
            # PDFium leaves out some line breaks.
            if row and left < row[-1].left and row[-1].bottom - bottom > 0.8 * row[-1].height:
                yield row
                row = []
            pdfium.raw.FPDFText_GetFontInfo(layer.raw, start, font, len(font), None)
            # A word broken at the end of a line ends to the left of where it began.
            right = right if right > left else math.inf
            row.append(_Word(word[0], left, right, bottom, max(top - bottom, 1), b"Bold" in font.value))
        if row:
            yield row


def _without_line_numbers(pages: list[_Page]) -> list[_Page]:
    """A draft numbers its lines in the margin. Left in, "2270" would read as part of a dose.

    Most lines of the whole document must have one, or the first column of a table could be taken for them.
    """
    margins = [_numbers_in_margin(page) for page in pages]
    numbers = [int(word.text) for margin in margins for word in margin]
    counting_up = sum(after - before == 1 for before, after in pairwise(numbers))
    if counting_up < max(_FEWEST_LINE_NUMBERS, 0.7 * sum(len(page.rows) for page in pages)):
        return pages
    return [
        _Page(
            [kept for row in page.rows if (kept := [word for word in row if word not in margin])], page.height
        )
        for page, margin in zip(pages, map(set, margins), strict=True)
    ]


def _numbers_in_margin(page: _Page) -> list[_Word]:
    words = [word for row in page.rows for word in row]
    edge = min((word.left for word in words if re.search(r"[^\W\d]", word.text)), default=0)
    return [word for word in words if word.text.isdecimal() and len(word.text) < 7 and word.right < edge]


def _without_running_heads(pages: list[list[_Line]]) -> list[_Line]:
    def pattern(line: _Line) -> str:
        return re.sub(r"\d+", "0", line.text)

    repeats = Counter(
        each for page in pages for each in {pattern(line) for line in page if line.is_in_margin}
    )
    running = {each for each, count in repeats.items() if count > max(len(pages) / 2, 1)}
    return [line for page in pages for line in page if not (line.is_in_margin and pattern(line) in running)]


def _items(lines: list[_Line], bookmarks: dict[str, Heading]) -> Iterator[Heading | Block]:
    heights: Counter[int] = Counter()
    for line in lines:
        heights[line.height] += len(line.text)
    body = heights.most_common(1)[0][0]
    edge = sorted(line.right for line in lines)[len(lines) * 3 // 4]
    block = Block("")
    for before, line, after in zip([lines[0], *lines], lines, [*lines[1:], None], strict=False):
        text, is_row = line.text, CELL_BREAK in line.text
        is_open = bool(block.text) and not block.header_rows and block.text[-1] not in ".?!:"
        is_wrapped = is_open and before.right > 0.85 * edge and not is_row and not _LIST_ITEM.match(text)
        is_near = line.page == before.page and before.bottom - line.bottom < 2.2 * line.height
        heading = bookmarks.get(_squeezed(text)) or _heading(line, after, body, edge)
        is_set_apart = not is_near or (line.height, line.is_bold) > (before.height, before.is_bold)
        if heading and (is_set_apart or not is_wrapped):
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


def _heading(line: _Line, after: _Line | None, body: int, edge: float) -> Heading | None:
    if not could_be_heading(line.text) or not (line.text[0].isalnum() and not line.text[0].islower()):
        return None
    if line.height > 1.15 * body:
        return heading_by_form(line.text, True) or Heading(line.text, 1 if line.height > 1.4 * body else 2)
    if line.right > 0.85 * edge and after and after.text[0].islower():
        return None
    if line.is_bold:
        return heading_by_form(line.text, True) or Heading(line.text, 4)
    return heading_by_form(line.text, False)
