"""Gathers the headings and blocks of a site's own document into sections."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from guidelines.documents.document import Block, Section

_NUMBERED = re.compile(r"(\d{1,2}(?:\.\d{1,2}){0,3})(\.?) (?=[A-Z가-힣]|eGFR)")
_CONTENTS = re.compile(r"(?:table of )?contents|목 ?차", re.IGNORECASE)
_LONGEST_HEADING = 90
_DEEPEST = 9


@dataclass(frozen=True, slots=True)
class Heading:
    text: str
    level: int


def outline(items: Iterable[Heading | Block], title: str) -> tuple[Section, ...]:
    """A section is named by its whole path, since "Dosing" means little without the drug above it."""
    path: list[Heading] = []
    sections: list[tuple[str, list[Block]]] = [(title, [])]
    is_empty = False
    for item in items:
        if isinstance(item, Block):
            if item.text:
                sections[-1][1].append(item)
                is_empty = False
            continue
        if is_empty and path[-1].level >= item.level:
            sections[-1][1].append(Block(path[-1].text))
        # A table of contents is no parent of the sections that follow it.
        item = Heading(item.text, _DEEPEST) if _CONTENTS.fullmatch(item.text) else item
        path = [*(above for above in path if above.level < item.level), item]
        sections.append((" > ".join(each.text for each in path if each.text != title) or title, []))
        is_empty = item.text != title
    if is_empty and len(sections) > 2:
        sections[-1][1].append(Block(path[-1].text))
    return tuple(Section(heading, tuple(blocks)) for heading, blocks in sections if blocks)


def could_be_heading(line: str) -> bool:
    return (
        len(line) <= _LONGEST_HEADING
        and line[-1] not in ".,;"
        and " | " not in line
        and bool(re.search(r"[^\W\d]{2}", line))
    )


def heading_by_form(line: str, stands_alone: bool) -> Heading | None:
    """A line that is numbered or in capitals. "1. Stop metformin" is a heading only if it stands alone."""
    if not could_be_heading(line):
        return None
    if (number := _NUMBERED.match(line)) and ("." in number[1] or stands_alone or line.isupper()):
        return Heading(line, 1 + number[1].count("."))
    return Heading(line, 1) if re.fullmatch(r"[A-Z][A-Z ,&/'():-]{5,}", line) else None
