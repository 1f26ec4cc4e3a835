"""What every reader makes of a file."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "dosing",
    "contraindications",
    "boxed",
    "populations",
    "warnings",
    "indications",
    "pharmacology",
    "other",
    "site",
]
Progress = Callable[[float], None]
"""Told what share of the work is done, from 0 to 1."""


class DocumentError(Exception):
    """A refused file. The message gives the cause and the place."""


@dataclass(frozen=True, slots=True)
class Block:
    """A paragraph, or a table with one row a line whose `header_rows` head each passage cut from it."""

    text: str
    page: int | None = None
    header_rows: int = 0
    starts_passage: bool = False


@dataclass(frozen=True, slots=True)
class Section:
    heading: str
    blocks: tuple[Block, ...]
    kind: Kind = "site"


@dataclass(frozen=True, slots=True)
class Label:
    set_id: str
    version: int | None
    generic_name: str
    brand_names: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Document:
    title: str
    sections: tuple[Section, ...]
    date: datetime.date | None = None
    url: str | None = None
    label: Label | None = None


@dataclass(frozen=True, slots=True)
class Contents:
    """`notes` tell the user what was left out."""

    documents: tuple[Document, ...]
    notes: tuple[str, ...] = ()
