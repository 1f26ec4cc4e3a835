"""Reads a search into the concepts that it asks about, each with the wordings that a document may use."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, cast

from guidelines.documents.kidneys import speaks_of_kidneys
from guidelines.documents.terms import WORD, fold, terms_of
from guidelines.names import DrugNames
from guidelines.phrases import is_korean, read_table, split_cell

Role = Literal["drug", "topic", "word", "kidney", "general", "ignore"]

# Most of a kidney service's documents are about kidneys, so that says less than another subject does.
_WEIGHTS: dict[Role, float] = {"drug": 1, "topic": 1, "word": 1, "kidney": 0.8, "general": 0.35}
_PLACEHOLDER = re.compile(r"\[[A-Z][A-Z_]*(?:_\d+)?\]")
_LONGEST_PHRASE = 6
_LONGEST_KOREAN = 12
_MOST_CONCEPTS = 24
_KOREAN_GRAMMAR = re.compile(
    "(?:에서|에게|한테|으로|부터|까지|보다|이란|이랑|인데|이고|이면|일때|인가요|인지|입니까|이에요|예요|[은는이가을를과와도에의로만시중란랑님])+$"
    "|(?:하|해|했|합|할|한|되|돼|됩|될|된)[가-힣]*$"
)
_KOREAN_VERB = re.compile("(?:요|까|죠|줘|니다|는지|어야|아야|려면|으면|[어아]도)$|^뭐")


@dataclass(frozen=True, slots=True)
class Concept:
    """A "word" is one that the vocabulary does not know. `phrases` are in terms."""

    role: Role
    phrases: tuple[str, ...]

    @property
    def weight(self) -> float:
        return _WEIGHTS[self.role]

    @property
    def is_specific(self) -> bool:
        return self.role != "general"

    def is_in(self, padded_terms: str) -> bool:
        return any(f" {phrase} " in padded_terms for phrase in self.phrases)


@dataclass(frozen=True, slots=True)
class Query:
    """`drugs` gives each named drug with the terms that it was typed in."""

    drugs: dict[str, str]
    concepts: tuple[Concept, ...]


def drug_concept(drug: str, typed: str = "") -> Concept:
    known = _vocabulary().get(terms_of(drug))
    return _concept("drug", [terms_of(drug), typed, *(known.phrases if known else ())])


def read_query(text: str, names: DrugNames) -> Query:
    # Brackets would break up a name such as "(daunorubicin and cytarabine) liposome".
    text = re.sub(r" ?[()] ?", " ", _PLACEHOLDER.sub(" ", text))
    mentions = names.find(text)
    drugs = {mention.drug: terms_of(text[mention.start : mention.end]) for mention in mentions}
    for mention in reversed(mentions):
        text = f"{text[: mention.start]} {text[mention.end :]}"
    # Korean is spaced freely, so a compound is looked for across the spaces.
    runs = re.findall(r"[가-힣]+(?: +[가-힣]+)*|[^가-힣]+", fold(text))
    found = (each for run in runs for each in (_korean(run) if is_korean(run) else _english(run)))
    concepts = dict.fromkeys(concept for concept in found if concept.role != "ignore")
    return Query(drugs, tuple(concepts)[:_MOST_CONCEPTS])


def _english(text: str) -> Iterator[Concept]:
    terms = terms_of(text).split()
    start = 0
    while start < len(terms):
        for end in range(min(start + _LONGEST_PHRASE, len(terms)), start, -1):
            if concept := _vocabulary().get(" ".join(terms[start:end])):
                yield concept
                break
        else:
            # A number is most often the patient's, which no document would hold.
            if len(terms[start]) > 1 and terms[start].isalpha():
                yield Concept("word", (terms[start],))
        start = end


def _korean(run: str) -> Iterator[Concept]:
    while run:
        for end in range(min(_LONGEST_KOREAN, len(run)), 1, -1):
            if run[end - 1] != " " and (concept := _vocabulary().get(run[:end].replace(" ", ""))):
                yield concept
                run = run[end:].lstrip()
                break
        else:
            word, _, run = run.partition(" ")
            stem = _KOREAN_GRAMMAR.sub("", word)
            if len(stem) > 1 and not _KOREAN_VERB.search(stem):
                yield Concept("word", (terms_of(stem),))
            run = run.lstrip()


def _concept(role: Role, phrases: Iterable[str]) -> Concept:
    return Concept(role, tuple(dict.fromkeys(filter(None, phrases))))


@cache
def _vocabulary() -> dict[str, Concept]:
    """By an English wording's terms, or a Korean one without its spaces. The first row to list it wins."""
    lines = (Path(__file__).parent / "concepts.tsv").read_text(encoding="utf-8").splitlines()
    rows = [(role, split_cell(cell)) for role, cell in (line.split("\t") for line in lines if line[0] != "#")]
    indications = (
        [*row[:2], *split_cell("".join(row[3:4]))] for row in read_table("indications.tsv") if row[0] != "-"
    )
    # "Diabetic kidney disease" is better asked as its two parts.
    rows += [
        ("topic", [each for each in wordings if not speaks_of_kidneys(each)]) for wordings in indications
    ]
    vocabulary: dict[str, Concept] = {}
    for role, wordings in rows:
        keys = ["".join(WORD.findall(each)) if is_korean(each) else terms_of(each) for each in wordings]
        concept = _concept(cast(Role, role), (phrase for each in wordings for phrase in _spacings(each)))
        for key in keys:
            vocabulary.setdefault(key, concept)
    return vocabulary


def _spacings(wording: str) -> Iterator[str]:
    """A Korean compound may be written whole or with a space after any of its parts."""
    yield terms_of(wording)
    if is_korean(wording):
        whole = wording.replace(" ", "")
        yield terms_of(whole)
        yield from (terms_of(f"{whole[:cut]} {whole[cut:]}") for cut in range(2, len(whole) - 1))
