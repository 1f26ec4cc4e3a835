"""Finds the identifiers that a run already knows: the patient's own, and those masked earlier in it."""

import re
from collections.abc import Iterator
from datetime import date
from itertools import permutations

from clinical_agent.privacy.medicine import is_eponym, is_in_a_drugs_place, is_quantity
from clinical_agent.privacy.passage import Passage
from clinical_agent.privacy.people import extent, is_in_a_names_place
from clinical_agent.privacy.text import Span, fold, is_hangul, squeeze, tidy
from clinical_agent.privacy.vocabulary import ENGLISH, Sort
from tools.records.record import Patient

_NAME_PART = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?")
_ALPHANUMERIC = re.compile(r"[^\W_]")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_TITLES = ENGLISH["titles"] | ENGLISH["sure titles"] | {"md", "phd", "jr", "sr"}
_EVERYDAY = (Sort.FUNCTION, Sort.CLINICAL, Sort.GENERAL, Sort.EPONYM)
_WIDEST_GAP = 3


class KnownIdentifiers:
    """Words are compared whole. Longer values are compared squeezed, so that spacing cannot hide them."""

    def __init__(self, patient: Patient | None) -> None:
        self._words: dict[str, str] = {}
        self._squeezed: dict[str, str] = {}
        self._initials: set[str] = set()
        if patient is None:
            return
        for address in patient.addresses:
            self._add_address(address)
        for name in patient.names:
            self._add_name(name)
        for number in (patient.id, *patient.numbers):
            self._add_value("ID", number)
        for contact in patient.contacts:
            self._add_value("EMAIL" if "@" in contact else "PHONE", contact)
        if patient.birth_date:
            self._squeezed.update(dict.fromkeys(_spellings(patient.birth_date), "DATE"))

    def learn(self, kind: str, value: str) -> None:
        """Remember a masked value, so that it is caught again where it has no title or label beside it."""
        if kind == "NAME":
            self._add_parts([part for part in _NAME_PART.findall(fold(value)) if len(part) > 2])
        elif kind != "DATE" and len(squeezed := squeeze(fold(value))) > 4:
            self._squeezed.setdefault(squeezed, kind)

    def find(self, passage: Passage) -> list[Span]:
        spans: list[Span] = []
        if present := [value for value in self._squeezed if value in passage.squeezed]:
            spans += self._find_squeezed(passage, present)
        if not (passage.keys.isdisjoint(self._words) and passage.keys.isdisjoint(self._initials)):
            spans += self._find_words(passage)
        return spans

    def _add_name(self, name: str) -> None:
        name = tidy(name)
        for spelling in {
            fold(name),
            fold(name.lower().translate(_UMLAUTS)) if not name.isascii() else fold(name),
        }:
            parts = [part for part in _NAME_PART.findall(spelling) if part not in _TITLES]
            self._add_parts(parts)
            # Synthetic records number their names: "Abdul218".
            self._words.update(
                (word, "NAME") for word in spelling.split() if word[-1].isdigit() and word[0].isalpha()
            )
            for pair in (parts, *permutations(parts[:5], 2)):
                joined = squeeze("".join(pair))
                if len(joined) > 4 or (len(joined) > 1 and not joined.isascii()):
                    self._squeezed[joined] = "NAME"
            if len(parts) > 1:
                letters = "".join(part[0] for part in parts)
                self._initials |= {letters, letters[0] + letters[-1], letters[-1] + letters[0]}

    def _add_parts(self, parts: list[str]) -> None:
        for part in parts:
            if len(part) < 2:
                continue
            if is_hangul(part[0]):
                # The given name alone is a usual way to speak of someone.
                self._squeezed.update(dict.fromkeys((part, part[-2:]), "NAME"))
            else:
                squeezed = squeeze(part)
                self._words[part] = self._words[squeezed] = "NAME"
                if len(squeezed) > 5:
                    self._squeezed[squeezed] = "NAME"

    def _add_address(self, address: str) -> None:
        for line in fold(tidy(address)).replace("\n", ",").split(","):
            words = line.split()
            if len(words) == 1 and line.isascii() and words[0].isalpha():
                if len(words[0]) > 3:
                    self._words[words[0]] = "ADDRESS"
                continue
            numbers = [word for word in words if word.isdecimal()]
            streets = [" ".join(words[1:])] if len(words) > 2 and words[0].isdecimal() else []
            for piece in (line, *numbers, *streets):
                if len(squeezed := squeeze(piece)) > (4 if squeezed.isascii() else 2):
                    self._squeezed[squeezed] = "ADDRESS"

    def _add_value(self, kind: str, value: str) -> None:
        squeezed = squeeze(fold(tidy(value)))
        if len(squeezed) > 4 and not squeezed.isalpha():
            self._squeezed[squeezed] = kind
            # People leave off a prefix, leading zeros or the dialling codes.
            digits = squeezed.lstrip("abcdefghijklmnopqrstuvwxyz").lstrip("0")
            shorter = (digits[-7:], digits[-8:], digits[-10:]) if kind == "PHONE" else (digits,)
            self._squeezed.update((form, kind) for form in shorter if len(form) > 4 and form.isdecimal())
        elif squeezed:
            self._words[squeezed] = kind
            if len(squeezed) > 3 and not value.isalnum():
                self._squeezed[squeezed] = kind

    def _find_squeezed(self, passage: Passage, values: list[str]) -> Iterator[Span]:
        view = passage.view
        offsets = [found.start() for found in _ALPHANUMERIC.finditer(view) for _ in squeeze(found[0])]
        for value in values:
            at = passage.squeezed.find(value)
            while at >= 0:
                start, end = offsets[at], offsets[at + len(value) - 1] + 1
                if _stands_alone(view, start, end) and self._is_meant(passage, value, start, end):
                    yield Span(start, end, self._squeezed[value])
                at = passage.squeezed.find(value, at + 1)

    def _is_meant(self, passage: Passage, value: str, start: int, end: int) -> bool:
        written = passage.view[start:end]
        if written in self._words or len(written) > len(value) * _WIDEST_GAP:
            return False  # a whole word is judged by `_find_words`, with its neighbours
        if value.isdecimal():
            return written.isdecimal() or len(value) > 6 or not is_quantity(passage.view, start, end)
        # "Anna Lee" is not in "an ankle", nor "Theron" in "the Ron": but ordinary words may spell a name.
        words = passage.between(start, end)
        return not (
            self._squeezed[value] == "NAME"
            and len(words) > 1
            and all(word.sort is Sort.FUNCTION and word.key not in self._words for word in words)
        )

    def _find_words(self, passage: Passage) -> Iterator[Span]:
        for index, word in enumerate(passage.words):
            kind = self._words.get(word.key)
            if kind is None:
                unusual = word.sort not in (*_EVERYDAY, Sort.DRUG, Sort.NUMBER)
                if word.key in self._initials and (unusual or is_in_a_names_place(passage, index)):
                    yield Span(word.start, word.end, "NAME")
            elif word.key.isdecimal():
                if _is_short_number(passage, index):
                    yield Span(word.start, word.end, kind)
            elif not self._means_something_else(passage, index):
                first, last = extent(passage, index) if kind == "NAME" else (index, index)
                yield Span(passage[first].start, passage[last].end, kind)

    def _means_something_else(self, passage: Passage, index: int) -> bool:
        """A patient named Parkinson, Stone or Will may also have Parkinson's disease or a kidney stone."""
        word = passage[index]
        neighbours = [
            passage[other]
            for other in (index - 1, index + 1)
            if passage[max(index, other)].gap in (" ", "-", ", ", ". ") and passage[other].key
        ]
        beside_own = any(other.key in self._words and other.key != word.key for other in neighbours)
        if is_in_a_names_place(passage, index) or (beside_own and not is_eponym(passage, index)):
            return False
        if is_eponym(passage, index) and (
            word.key in ENGLISH["eponyms"] or word.key in ENGLISH["surname eponyms"]
        ):
            return self._words.get(passage.before(index)) != "NAME"
        if word.sort is Sort.DRUG:
            return is_in_a_drugs_place(passage, index)
        if word.sort is Sort.EPONYM:
            described = passage.before(index) in ("has", "with", "of", "a", "known", "advanced")
            owns = word.possessive and passage.after(index) and passage[index + 1].sort is not Sort.FUNCTION
            return described and not owns
        if word.sort not in _EVERYDAY or word.possessive:
            return False
        if (
            passage.cased
            and word.capitalised
            and not word.opens_sentence
            and passage[index + 1].sort is not Sort.NUMBER
        ):
            return False
        if word.sort is Sort.FUNCTION:
            return passage.before(index) != "for" or bool(passage.after(index))
        return _is_in_a_phrase(passage, index)


def _is_in_a_phrase(passage: Passage, index: int) -> bool:
    """Whether an everyday word has a neighbour that it describes or completes: "white cells", "kidney stone"."""
    before, after = passage.before(index), passage.after(index)
    if before in ENGLISH["roles"] or before in ENGLISH["patient verbs"] or before in ("give", "ask", "tell"):
        return False
    if before in ("a", "an", "the", "per", "too", "very") or (
        before and passage[index - 1].sort in (Sort.CLINICAL, Sort.NUMBER)
    ):
        return True
    acts = (
        after.removesuffix("s") in ENGLISH["patient verbs"]
        or after in ENGLISH["measures"]
        and passage[index].key not in ("low", "white")
    )
    return bool(after) and not acts and passage[index + 1].sort in (Sort.CLINICAL, Sort.GENERAL)


def _is_short_number(passage: Passage, index: int) -> bool:
    """An id such as "72" or "500" is also an age or a dose, so it counts only where it names the patient."""
    word = passage[index]
    if is_quantity(passage.view, word.start, word.end) or passage[index + 1].gap in (".", "/", "-"):
        return False
    labelled = passage[index - 1].key in ("patient", "pt", "id", "mrn", "number", "for", "can", "record")
    aged = passage.after(index) in ("yo", "y", "m", "f", "year", "years", "yr", "yrs")
    return not aged and (labelled or (len(word.key) > 3 and passage[index - 1].sort is not Sort.DRUG))


def _stands_alone(view: str, start: int, end: int) -> bool:
    """A match may touch another kind of character ("mrn12345", "박지영님"), but not more of its own kind."""
    before, after = view[start - 1 : start], view[end : end + 1]
    if not view[start].isascii() and view[start] > "\u2e80":
        # These scripts put no space before a particle, and Chinese and Japanese none at all.
        return end - start > 2 or not is_hangul(before)
    return not (_same_kind(before, view[start]) or _same_kind(after, view[end - 1]))


def _same_kind(outside: str, inside: str) -> bool:
    return outside.isdecimal() if inside.isdecimal() else outside.isalpha() and not is_hangul(outside)


def _spellings(born: date) -> set[str]:
    """The date's digits in each usual order. A date with a month's name is found in any text."""
    year, month, day = f"{born.year:04}", f"{born.month:02}", f"{born.day:02}"
    forms = [(year, month, day), (year[2:], month, day), (year, str(born.month), str(born.day))]
    return {spelling for y, m, d in forms for spelling in (y + m + d, m + d + y, d + m + y)}
