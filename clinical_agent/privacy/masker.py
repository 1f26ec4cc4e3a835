"""Replaces identifiers with numbered placeholders, and puts them back for those who may see them."""

import json
import re
from collections.abc import Collection, Mapping
from types import MappingProxyType

from clinical_agent.privacy.site import KIND, SiteMasking
from clinical_agent.privacy.text import Span, fold, merge, squeeze, tidy
from tools.records.record import Patient

_PLACEHOLDER = re.compile(rf"\[({KIND.pattern})_[0-9]+\]")
_FIRST = re.compile(r"(?<=\bmr )\w+|(?<=\bmrs )\w+|\d{4}-\d\d-\d\d|\d{3}-\d{2,4}-\d{4}|\d{6,}|\S+@\S+")


class MaskingError(Exception):
    """The text could not be masked, so it must go nowhere. Holds none of the text."""


class Masker:
    def __init__(self, drug_words: Collection[str], site: SiteMasking | None = None) -> None:
        self._site = site or SiteMasking()

    def session(
        self, patient: Patient | None, placeholders: Mapping[str, str] = MappingProxyType({})
    ) -> "MaskingSession":
        return MaskingSession(patient, placeholders)


class MaskingSession:
    def __init__(self, patient: Patient | None, placeholders: Mapping[str, str]) -> None:
        self._names = {part for name in (patient.names if patient else ()) for part in fold(name).split()}
        self._values = dict(placeholders)

    @property
    def placeholders(self) -> Mapping[str, str]:
        return dict(self._values)

    def mask(self, text: str) -> str:
        text = tidy(text)
        view = fold(text)
        spans = [
            Span(*found.span(), "NAME" if found[0].isalpha() else "ID") for found in _FIRST.finditer(view)
        ]
        spans += [Span(*word.span(), "NAME") for word in re.finditer(r"\w+", view) if word[0] in self._names]
        pieces, done = [], 0
        for span in merge(spans):
            pieces += [text[done : span.start], self.conceal(span.kind, text[span.start : span.end])]
            done = span.end
        return "".join(pieces) + text[done:]

    def conceal(self, kind: str, value: str) -> str:
        same = {key: known for key, known in self._values.items() if key.startswith(f"[{kind}_")}
        for key, known in same.items():
            if squeeze(fold(known)) == squeeze(fold(value)):
                return key
        key = f"[{kind}_{len(same) + 1}]"
        self._values[key] = value
        return key

    def restore(self, text: str) -> str:
        return _PLACEHOLDER.sub(lambda found: self._values.get(found[0], found[0]), text)

    def restore_json(self, document: str) -> str:
        return _PLACEHOLDER.sub(lambda found: json.dumps(self.restore(found[0]))[1:-1], document)
