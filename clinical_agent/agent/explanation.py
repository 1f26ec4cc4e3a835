"""Decides whether a model's own prose may be shown beside the checked findings.

Numbers and doses are held to the evidence. Meaning can only be screened, by its wording, which is
why no verdict, dose or warning in an answer ever comes from this prose.
"""

import re
from collections.abc import Iterator, Sequence

from clinical_agent.agent.answer import Answer, Finding
from clinical_agent.agent.evidence import Evidence
from clinical_agent.agent.observed import observation_json, source_json
from clinical_agent.agent.prose import (
    NUMBER,
    is_background,
    is_hypothetical,
    numbers,
    plain,
    says_against,
    stance,
    unadvised_dose,
)
from clinical_agent.agent.steps import Failure
from guidelines.vocabulary import caution_of
from tools.guideline_search import Found

# The body surface area in the eGFR's unit, with its exponent. A bare 1.73 could be a creatinine.
_UNIT_OF_EGFR = re.compile(r"1\.73(?: ?m\^?2|(?= ?(?:m\b|sq))|(?<=/1\.73)|(?<=per 1\.73))")
# "Once daily" has digits in Korean. It is checked as a frequency.
_KOREAN_FREQUENCY = re.compile(r"(?<!\d)(?:1일|하루) ?\d ?[회번]")
_PLACEHOLDER = re.compile(r"\[[A-Z_]+_\d+\]")
_MASKED_INVENTION = re.compile(r"\[[A-Z_]+\]")
_SENTENCE_END = re.compile(r"\.(?!\d)|[!?\n。]")
_CLAUSE_END = re.compile(
    r"[;:—]|,(?!\d{3})|\s-\s|\b(?:but|while|whereas|however|so|because|since|yet|and)\b|지만|으며"
)
_LIKENS = re.compile(
    r"^\s*like\b|\b(?:as with|as can|so can|so is|both|either|requested|likewise)\b|마찬가지|둘 다"
)
# Asking for a safer drug calls none safe, as long as none is named.
_SOMETHING_SAFER = re.compile(
    r"(?:^|[;,]|\b(?:so|consider|choose|use|prefer|select)) ?(?P<words>a safer)"
    r"(?= (?:alternative|agent|drug))"
)
_MEASURES = {
    "egfr": r"e?gfr|사구체 ?여과율",
    "crcl": r"crcl|clearance|청소율",
    "creatinine": r"creatinine|크레아티닌",
}
_CLAIMS = {
    measure: re.compile(
        rf"(?:(?:his|her|their|patient's|with an?|has an?) (?:creatinine )?(?:{name}) of"
        rf"|(?:^|\. )(?:{name})|(?:{name})(?: is| was| =|:|[은는이가]))"
        rf" ?(?:now |only |about |actually |really )?(?>({NUMBER}))(?! ?(?:to|or|and|-|–|~|미만|이하|이상"
        rf"|초과))"
    )
    for measure, name in _MEASURES.items()
}
_NORMAL = re.compile(
    r"(?<!below )(?<!not )\b(?:normal|healthy|good) (?:kidney|renal)|신(?:장 ?)?기능[은이]? ?정상"
    r"|\b(?:kidneys?|function|egfr|clearance) (?:is|are) (?:normal|healthy|good|fine)"
)
_LOWEST_NORMAL_EGFR = 60
_UNREADABLE = re.compile(r"[^\n\t -~가-힣°±×·≤≥μ–—‘’“”…→≈]|\b(?:[a-z][ .-]){3}[a-z]\b")


def explanation_problems(explanation: str, answer: Answer, evidence: Evidence) -> list[str]:
    """What counts against the model. A sentence about another band of the rule never does."""
    if not explanation:
        return []
    prose = _without_ids(explanation, evidence)
    problems = []
    if _has_new_number(prose, answer, evidence):
        problems.append("The explanation has a number that is in no observation and not in the question.")
    if _misstates_kidneys(prose, evidence):
        problems.append("The explanation misstates this patient's kidney function.")
    for sentence in _SENTENCE_END.split(prose):
        if not is_hypothetical(sentence):
            problems += _contradictions(sentence, answer, evidence)
    return problems


def may_be_shown(explanation: str, answer: Answer, evidence: Evidence) -> bool:
    """Prose without a problem is still left out if it cannot be screened, or could be misread."""
    prose = _without_ids(explanation, evidence)
    if answer.status == "out_of_scope" or _UNREADABLE.search(prose) or _MASKED_INVENTION.search(explanation):
        return False
    return all(_is_plain(each, answer, evidence) for each in _SENTENCE_END.split(prose) if each.strip())


def _is_plain(sentence: str, answer: Answer, evidence: Evidence) -> bool:
    """Beside a drug that is not cleared, a sentence must speak against it or give background."""
    if is_hypothetical(sentence) and any(_contradictions(sentence, answer, evidence)):
        return False
    uncleared = {each.drug for each in answer.findings if _is_not_cleared(each)}
    if not uncleared or says_against(sentence):
        return True
    named = {mention.drug for mention in evidence.vocabulary.names.find(sentence)}
    return bool(named and not named & uncleared) or is_background(sentence)


def _contradictions(sentence: str, answer: Answer, evidence: Evidence) -> Iterator[str]:
    sought = _SOMETHING_SAFER.search(sentence) if "safer" in sentence else None
    if sought and not evidence.vocabulary.names.find(sentence[sought.end() :]):
        sentence = f"{sentence[: sought.start('words')]}another{sentence[sought.end() :]}"
    for clause, findings in _clauses(sentence, answer, evidence):
        if unadvised_dose(clause, _advice(findings or (), answer, evidence)):
            yield "The explanation gives a dose that is not the rule's for this patient."
        said = stance(clause)
        if said.calls_safe or said.dismisses:
            yield "The explanation calls something safe, or sets a warning aside."
        if findings is None:
            is_too_mild = said.no_change or said.go_ahead
        else:
            is_unchanged = {each.verdict for each in findings} == {"no_adjustment"} or answer.passages
            is_too_mild = (said.no_change and not is_unchanged) or (
                said.go_ahead and any(map(_is_not_cleared, findings))
            )
        if is_too_mild:
            yield "The explanation is more reassuring than the verdict."


def _is_not_cleared(finding: Finding) -> bool:
    return finding.verdict == "unknown" or caution_of(finding.verdict) >= caution_of("avoid")


def _without_ids(explanation: str, evidence: Evidence) -> str:
    """Only this run's own ids and placeholders go, so that nothing can hide inside a made-up one."""
    given = " ".join([evidence.question, *(evidence.lookup.texts if evidence.lookup else ())])
    for each in (*evidence.retrieved, *_PLACEHOLDER.findall(given)):
        explanation = explanation.replace(each, " ")
    return _UNIT_OF_EGFR.sub(" ", plain(explanation))


def _has_new_number(prose: str, answer: Answer, evidence: Evidence) -> bool:
    unseen = numbers(_KOREAN_FREQUENCY.sub(" ", prose))
    if kidney := evidence.kidney:
        # Most explanations give only these, which saves writing out any observation.
        unseen -= {kidney.egfr, kidney.crcl, *(each.value for each in kidney.inputs)}
    texts = _seen(answer, evidence)
    while unseen and (text := next(texts, None)) is not None:
        unseen -= numbers(_without_ids(text, evidence))
    return bool(unseen)


def _seen(answer: Answer, evidence: Evidence) -> Iterator[str]:
    """A search's own observation repeats what the model typed, so only what it found counts."""
    for turn in reversed(evidence.turns):
        if not isinstance(turn.observation, Found | Failure):
            yield observation_json(turn.observation)
    yield evidence.question
    yield from (finding.advice for finding in (*answer.findings, *answer.alternatives))
    yield from (warning.text for warning in answer.warnings)
    yield from map(source_json, filter(None, evidence.rules.values()))
    yield from map(source_json, evidence.passages.values())


def _misstates_kidneys(prose: str, evidence: Evidence) -> bool:
    """A threshold is in an observation too, so a number given as the patient's must be the patient's."""
    if not (evidence.asked or evidence.lookup):
        return False
    kidney = evidence.kidney
    values: dict[str, set[float | None]] = {measure: set() for measure in _MEASURES}
    results = [each for history in evidence.results.values() for each in history]
    for each in (*results, *(kidney.inputs if kidney else ())):
        values.setdefault(each.test, set()).add(each.value)
    if kidney:
        values["egfr"] |= {kidney.egfr, kidney.egfr_ml_min, *(point.egfr for point in kidney.trend)}
        values["crcl"] |= {kidney.crcl, *(each.value for each in kidney.clearances)}
        values["creatinine"] |= {point.creatinine for point in kidney.trend}
        for estimate in filter(None, (*kidney.other_estimates, kidney.shown)):
            values[estimate.measure].add(estimate.value)
    best = (kidney.egfr or kidney.crcl or 0) if kidney else 0
    if best < _LOWEST_NORMAL_EGFR and _NORMAL.search(prose):
        return True
    return any(not numbers(" ".join(claim.findall(prose))) <= values[name] for name, claim in _CLAIMS.items())


def _clauses(
    sentence: str, answer: Answer, evidence: Evidence
) -> Iterator[tuple[str, Sequence[Finding] | None]]:
    """Each clause with the findings that it is held to, or None if it names a drug that was not judged.

    Those are on the drugs that it names; else on those last named in its sentence; else on all asked about.
    """
    judged = (*answer.findings, *answer.alternatives)
    findings: Sequence[Finding] | None = answer.findings
    likened = answer.findings if _LIKENS.search(sentence) else ()
    listed: set[str] = set()
    for clause in _CLAUSE_END.split(sentence):
        mentions = evidence.vocabulary.names.find(clause)
        if named := listed | {mention.drug for mention in mentions}:
            findings = [each for each in judged if each.drug in named]
            findings = None if named - {each.drug for each in findings} else findings
        # In "metformin and linagliptin can be used", the first clause is only a name.
        is_only_a_name = len(mentions) == 1 and len(clause.strip()) <= mentions[0].end - mentions[0].start
        listed = named if is_only_a_name else set()
        yield clause, None if findings is None else (*findings, *likened)


def _advice(findings: Sequence[Finding], answer: Answer, evidence: Evidence) -> str:
    """The text whose doses a clause may repeat. The question counts if its dose is within the rule."""
    citations = (*answer.passages, *(each for finding in findings for each in finding.citations))
    texts = [*(finding.advice for finding in findings), *(each.quote or "" for each in citations)]
    proposed = [each for each in answer.findings if each.dose_check]
    if findings and all(
        each.dose_check == "within" and not _is_not_cleared(each) for each in (*findings, *proposed)
    ):
        texts.append(evidence.question)
    return plain(" ".join(texts))
