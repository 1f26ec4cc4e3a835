"""Decides which passages fit a question, and in what order.

Fitting is a test of its own, not a score: among a thousand labels something always scores, and a passage that merely
shares words with a question must not be quoted as its answer.
"""

import hashlib
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

from sqlalchemy import Connection

from guidelines.documents import store
from guidelines.documents.document import Kind
from guidelines.documents.kidneys import speaks_of_kidneys
from guidelines.documents.query import Concept, Query, drug_concept, read_query
from guidelines.documents.splitting import sentences
from guidelines.documents.store import Candidate
from guidelines.documents.terms import BODY, IN_HEADING, SITE, terms_of
from guidelines.names import DrugNames
from guidelines.passage import Passage

# The share of a question, by weight, that a passage must cover.
_ENOUGH = 0.66
_ENOUGH_IN_OWN_LABEL = 0.5
# How many terms may lie between the first and last of the concepts that a passage covers.
_NEAR_IN_SITE_DOCUMENT = 60
_NEAR_IN_LABEL = 8
_MOST_LABEL_CANDIDATES = 400
_MOST_DRUGS = 6
_KIND_BONUS: dict[Kind, float] = {
    "dosing": 0.3,
    "contraindications": 0.2,
    "boxed": 0.2,
    "warnings": 0.2,
    "other": -0.2,
}


@dataclass(frozen=True)
class Search:
    connection: Connection
    state: store.State
    names: DrugNames

    def about_kidneys(self, drug: str, limit: int) -> tuple[Passage, ...]:
        own = _dosing_first(store.of_drug(self.connection, drug, kidneys_only=True))
        return _passages(_with_room_for(own, self._site_on_kidneys(drug), limit), limit)

    def answer(self, text: str, limit: int) -> tuple[Passage, ...]:
        query = read_query(text, self.names)
        if query.drugs:
            found = [self._about_drug(drug, query, limit) for drug in islice(query.drugs, _MOST_DRUGS)]
            return _passages(filter(None, chain.from_iterable(zip_longest(*found))), limit)
        if not any(concept.is_specific for concept in query.concepts):
            return ()
        return _passages(self._in_site_documents(query.concepts) or self._in_any_label(query.concepts), limit)

    def _about_drug(self, drug: str, query: Query, limit: int) -> list[Candidate]:
        named = drug_concept(drug, query.drugs[drug])
        others = [drug_concept(*each) for each in islice(query.drugs.items(), _MOST_DRUGS) if each[0] != drug]
        concepts = [*query.concepts, *others]
        is_on_kidneys = any(concept.role == "kidney" for concept in concepts)
        own = store.of_drug(self.connection, drug, kidneys_only=is_on_kidneys)
        # A brand that was typed picks its own label from among those of the drug.
        typed = {title for title in {each.title for each in own} if query.drugs[drug] in terms_of(title)}
        own = [each for each in own if each.title in typed] or own
        site = [
            each for each in self._in_site_documents([named, *concepts]) if named.is_in(f" {each.terms} ")
        ]
        if is_on_kidneys:
            scores = _scores(own, [each for each in concepts if each.is_specific])
            own = sorted(own, key=lambda each: -each.kidney - 12 * scores[each.id])
            site += self._site_on_kidneys(drug)
        else:
            own = _ranked([each for each in own if _fits_own_label(each, concepts)], concepts)
        return _with_room_for(own, site, limit)

    def _site_on_kidneys(self, drug: str) -> list[Candidate]:
        named = drug_concept(drug)
        if not self.state.site_documents or not named.phrases:
            return []
        found = store.matching(self.connection, [[SITE], named.phrases])
        about = [
            each._replace(drug=drug) for each in found if each.kidney and self._ties_to_kidneys(each, drug)
        ]
        return sorted(about, key=lambda each: (not self._names(each.section, drug), -each.kidney))

    def _ties_to_kidneys(self, passage: Candidate, drug: str) -> bool:
        """The drug and the kidneys must meet, not just share a passage with other drugs."""
        if self._names(passage.section, drug):
            return True
        if self._names(passage.title, drug) and not self.names.find(passage.section):
            return True
        lines = sentences(passage.text)
        context = [passage.section, *islice((line for line in lines if " | " in line), 1)]
        is_only_drug = all(
            mention.drug == drug for mention in self.names.find(f"{passage.section} {passage.text}")
        )
        applies = any(map(speaks_of_kidneys, [*context, passage.title])) or is_only_drug
        return any(self._names(line, drug) and (applies or speaks_of_kidneys(line)) for line in lines)

    def _names(self, text: str, drug: str) -> bool:
        if drug in self.names.drugs:
            return any(mention.drug == drug for mention in self.names.find(text))
        return f" {terms_of(drug)} " in f" {terms_of(text)} "

    def _in_site_documents(self, concepts: Sequence[Concept]) -> list[Candidate]:
        if not self.state.site_documents:
            return []
        found = store.matching(self.connection, [[SITE], *_needs(concepts)])
        return _ranked([each for each in found if _fits_site_document(each, concepts)], concepts)

    def _in_any_label(self, concepts: Sequence[Concept]) -> list[Candidate]:
        specific = [concept for concept in concepts if concept.is_specific]
        # What one drug's label says of the kidneys is no answer about them in general.
        if all(concept.role == "kidney" for concept in specific):
            return []
        needs = [concept.phrases for concept in concepts]
        if len(specific) == 1:
            needs.append(tuple(IN_HEADING + phrase.split()[0] for phrase in specific[0].phrases))
        found = store.matching(self.connection, needs, _MOST_LABEL_CANDIDATES)
        return _ranked([each for each in found if each.drug and _fits_any_label(each, concepts)], concepts)


def _needs(concepts: Sequence[Concept]) -> Iterator[list[str]]:
    """Groups of concepts, each so heavy that a passage which has none of the group cannot fit."""
    spare = (1 - _ENOUGH) * sum(concept.weight for concept in concepts)
    group: list[Concept] = []
    for concept in sorted(concepts, key=lambda each: -each.weight):
        group.append(concept)
        if sum(each.weight for each in group) > spare:
            yield [phrase for each in group for phrase in each.phrases]
            group = []


def _halves(passage: Candidate) -> tuple[str, str]:
    """The terms of the headings and of the text, each with a space at both ends."""
    heading, _, body = f" {passage.terms} ".partition(BODY)
    return heading, body


def _coverage(passage: Candidate, concepts: Sequence[Concept], near: int) -> float:
    """The greatest share of the concepts that the headings and any `near` terms in a row hold between them."""
    heading, body = _halves(passage)
    rest = [concept for concept in concepts if not concept.is_in(heading)]
    places = sorted(
        (body.count(" ", 0, match.start()), index)
        for index, concept in enumerate(rest)
        for phrase in concept.phrases
        if phrase in body
        for match in re.finditer(f" {phrase}(?= )", body)
    )
    windows = ({index for place, index in places if 0 <= place - start <= near} for start, _ in places)
    missing = min(
        (sum(concept.weight for index, concept in enumerate(rest) if index not in held) for held in windows),
        default=sum(concept.weight for concept in rest),
    )
    return 1 - missing / sum(concept.weight for concept in concepts)


def _fits_site_document(passage: Candidate, concepts: Sequence[Concept]) -> bool:
    terms = f" {passage.terms} "
    if all(concept.role in ("word", "general") for concept in concepts):
        # Nothing shows the question to be clinical, so a chance word in a long document must not answer it.
        words = sum(concept.is_specific for concept in concepts)
        is_subject = words > 1 or any(each.is_specific and _is_subject(passage, each) for each in concepts)
        return (
            is_subject
            and _coverage(passage, concepts, _NEAR_IN_LABEL) >= _ENOUGH
            and all(each.is_in(terms) for each in concepts if each.is_specific)
        )
    has_clinical = any(each.is_in(terms) for each in concepts if each.role not in ("word", "general"))
    return has_clinical and _coverage(passage, concepts, _NEAR_IN_SITE_DOCUMENT) >= _ENOUGH


def _is_subject(passage: Candidate, concept: Concept) -> bool:
    heading, body = _halves(passage)
    return (
        concept.is_in(heading)
        or concept.is_in(" ".join(body.split(" ")[:4]) + " ")
        or body.count(f" {concept.phrases[0]} ") > 1
    )


def _fits_own_label(passage: Candidate, concepts: Sequence[Concept]) -> bool:
    specific = [concept for concept in concepts if concept.is_specific]
    terms = f" {passage.terms} "
    return sum(concept.is_in(terms) for concept in specific) >= _ENOUGH_IN_OWN_LABEL * len(specific)


def _fits_any_label(passage: Candidate, concepts: Sequence[Concept]) -> bool:
    """With no drug named, the question must be a heading of the label or all but a quotation from it."""
    if passage.kind == "other":
        return False
    specific = [concept for concept in concepts if concept.is_specific]
    heading = _halves(passage)[0]
    is_clinical = any(concept.role == "topic" for concept in specific)
    is_heading = all(concept.is_in(heading) for concept in specific)
    is_whole_heading = is_heading and len(re.findall(f" {IN_HEADING}[a-z]", heading)) <= len(specific)
    is_telling = is_whole_heading or len(specific) > 2 or (is_clinical and (is_heading or len(specific) > 1))
    return is_telling and _coverage(passage, concepts, _NEAR_IN_LABEL) == 1


def _scores(passages: Sequence[Candidate], concepts: Sequence[Concept]) -> dict[int, float]:
    """BM25 over concepts, with a heading counted as a second field and rarity taken among these passages."""
    halves = {passage.id: _halves(passage) for passage in passages}
    scores = dict.fromkeys(halves, 0.0)
    for concept in concepts:
        padded = [f" {phrase} " for phrase in concept.phrases]
        gains = {}
        for key, (heading, body) in halves.items():
            count = sum(map(body.count, padded))
            if gain := count / (count + 0.5 + len(body) / 1000) + 0.8 * any(
                each in heading for each in padded
            ):
                gains[key] = gain
        rarity = 1 + math.log((len(halves) + 1) / (len(gains) + 1)) / 2
        for key, gain in gains.items():
            scores[key] += concept.weight * rarity * gain
    return scores


def _ranked(passages: Sequence[Candidate], concepts: Sequence[Concept]) -> list[Candidate]:
    scores = _scores(passages, concepts)
    return sorted(passages, key=lambda each: -scores[each.id] - _KIND_BONUS.get(each.kind, 0))


def _dosing_first(passages: Iterable[Candidate]) -> list[Candidate]:
    """The best on dosing and the best contraindication lead, so that a long dosing section cannot hide a ban."""
    ranked = sorted(passages, key=lambda each: -each.kidney)
    leaders = [
        next((each for each in ranked if each.kind == kind), None) for kind in ("dosing", "contraindications")
    ]
    return [*filter(None, leaders), *(each for each in ranked if each not in leaders)]


def _with_room_for(label: list[Candidate], site: list[Candidate], limit: int) -> list[Candidate]:
    """The label leads, and the last place goes to the site's own word on the drug."""
    first = max(limit - 1, 1)
    return [*label[:first], *site, *label[first:]]


def _passages(candidates: Iterable[Candidate], limit: int) -> tuple[Passage, ...]:
    found: dict[tuple[str, str], Passage] = {}
    for each in candidates:
        if len(found) >= limit:
            break
        content = repr((each.title, each.section, each.text, each.drug, each.date, each.page, each.url))
        name = "_".join(re.findall(r"[a-z0-9-]+", (each.drug or each.title).lower()))[:40] or "document"
        found.setdefault(
            (each.section, each.text),
            Passage(
                id=f"{name}@{hashlib.sha256(content.encode()).hexdigest()[:12]}",
                source=each.title,
                section=each.section,
                text=each.text,
                drug=each.drug,
                date=each.date,
                page=each.page,
                url=each.url,
            ),
        )
    return tuple(found.values())
