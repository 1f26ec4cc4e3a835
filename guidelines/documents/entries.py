"""Turns a document that has been read into the rows that are stored."""

import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from guidelines.documents.document import Document
from guidelines.documents.kidneys import kidney_rank
from guidelines.documents.splitting import split
from guidelines.documents.store import Entry, Piece
from guidelines.documents.terms import BODY, IN_HEADING, SITE, fold, terms_of
from guidelines.names import DrugNames

_VERSION_MARK = re.compile(
    r"\b(?:v|ver|version|rev|revision|edition)[ .]{0,2}\d+(?:\.\d+)*\b|\b\d+(?:st|nd|rd|th) edition\b"
    r"|\b(?:19|20)\d\d(?:[-.]?\d\d){0,2}(?:\b|년판?)|\b(?:draft|final|revised|updated|copy)\b|\(\d\)$|개정판?|\d+판"
)


def entry_of(document: Document, path: Path, names: DrugNames) -> Entry:
    label = document.label
    drug = names.canonical(label.generic_name) if label else None
    pieces = tuple(_pieces(document, names))
    return Entry(
        key=f"label {label.set_id}" if label else f"title {_without_version(document.title)}",
        origin=None if label else _digest(os.fsencode(path.resolve())),
        digest=_digest(repr((document.title, document.date, label, drug, pieces)).encode()),
        title=document.title,
        drug=drug,
        names=(label.generic_name, *label.brand_names) if label else (),
        version=label.version if label else None,
        date=document.date,
        url=document.url,
        pieces=pieces,
    )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _without_version(title: str) -> str:
    words = re.findall(r"\w+", _VERSION_MARK.sub(" ", fold(title).replace("_", " ")))
    return _digest((" ".join(words) or title).encode())


def _pieces(document: Document, names: DrugNames) -> Iterator[Piece]:
    for section in document.sections:
        if document.label:
            heading = section.heading
            terms = terms_of(heading).split()
            lead = " ".join([*(IN_HEADING + term for term in terms if term.isalpha()), *terms])
        else:
            heading = f"{document.title} > {section.heading}"
            lead = f"{SITE} {terms_of(_with_generic_names(heading, names))}"
        for passage in split(section.blocks):
            body = terms_of(passage.text if document.label else _with_generic_names(passage.text, names))
            rank = kidney_rank(section.kind, heading, passage.text)
            yield Piece(
                section.kind, rank, passage.page, section.heading, passage.text, f"{lead} {BODY} {body}"
            )


def _with_generic_names(text: str, names: DrugNames) -> str:
    """A protocol that says Glucophage or 메트포르민 is then found under metformin."""
    for mention in reversed(names.find(text)):
        if mention.drug not in text[mention.start : mention.end].lower():
            text = f"{text[: mention.start]} {mention.drug} {text[mention.start :]}"
    return text
