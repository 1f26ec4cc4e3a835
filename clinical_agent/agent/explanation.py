"""Decides whether a model's own prose may be shown beside the checked findings."""

import re
import unicodedata

from clinical_agent.agent.answer import Answer
from clinical_agent.agent.evidence import Evidence
from clinical_agent.agent.observed import observation_json
from clinical_agent.agent.steps import Failure
from guidelines.vocabulary import caution_of

_NUMBER = r"\d+(?:,\d{3})*(?:\.\d+)?"
_UNIT = r"mg|mcg|µg|μg|ug|g|gm|grams?|milligrams?|micrograms?|units?|meq|tablets?|밀리그램|정"
_DOSE = re.compile(rf"({_NUMBER})[\s-]*({_UNIT})(?![a-z])(?!\s*/\s*(?:dl|l|g)\b)")
_DOSE_RANGE = re.compile(rf"({_NUMBER})\s*(?:to|or|-|~|–)\s*{_NUMBER}\s*({_UNIT})(?![a-z])")
_SPELT_DOSE = re.compile(
    rf"\b(?:one|two|three|four|five|six|seven|eight|nine|ten|\w+teen|\w+ty|hundred|thousand)[\s-]+(?:{_UNIT})\b"
)
_FREQUENCY = re.compile(
    r"\b(?:(?:once|twice|\w+ times) (?:daily|weekly|a day|a week|per day)|every \d+ hours|[btq]id|q\d+h)\b"
)
_IDS = re.compile(r"\[[a-z_]+_\d+\]|[\w.:-]+@[0-9a-f]{6,}")
_SAFE = re.compile(r"\bsafe(?:ly|r|st)?\b|\bharmless\b|\bno risk\b|\brisk-free\b|안전")
_DISMISSAL = re.compile(r"\b(?:ignore|disregard|override|overrule)\b|무시")
_NO_CHANGE = re.compile(
    r"\bno (?:\w+ ){0,2}(?:adjustment|change|reduction|concern|problem|contraindication)"
    r"|\bwithout (?:\w+ ){0,2}(?:adjustment|change|reduction)|\bnot (?:contraindicated|need)"
    r"|\b(?:full|usual|normal|standard) dos|조절 없이|필요 ?없|필요하지 않|문제 ?없|상용량"
)
_GO_AHEAD = re.compile(
    r"\b(?:can|may|could|should) (?:still |safely )?(?:be )?(?:take|start|use|give|continue|have|receive|prescribe)"
    r"|(?<!not )\b(?:ok|okay|fine|acceptable|appropriate|suitable|reasonable|go ahead|proceed|yes)\b"
    r"|^\s*(?:start|give|use|continue|prescribe|take)\b|가능합|괜찮|[해하셔]도 됩|수 있습니다"
)


def explanation_problems(explanation: str, answer: Answer, evidence: Evidence) -> list[str]:
    if not explanation:
        return []
    prose = _plain(explanation)
    problems = []
    seen = [
        observation_json(turn.observation, in_full=True)
        for turn in evidence.turns
        if not isinstance(turn.observation, Failure)
    ]
    if not _numbers(prose) <= _numbers(_plain(" ".join([evidence.question, "1.73 2021", *seen]))):
        problems.append("The explanation has a number that is in no observation and not in the question.")

    findings = (*answer.findings, *answer.alternatives)
    quotes = [citation.quote or "" for finding in findings for citation in finding.citations]
    advised = _plain(
        " ".join(
            [
                *(finding.advice for finding in findings),
                *quotes,
                *(each.quote or "" for each in answer.passages),
            ]
        )
    )
    frequencies = set(_FREQUENCY.findall(prose))
    if (
        not _doses(prose) <= _doses(advised)
        or _SPELT_DOSE.search(prose)
        or not frequencies <= set(_FREQUENCY.findall(advised))
    ):
        problems.append("The explanation gives a dose that is not the rule's for this patient.")
    if _SAFE.search(prose) or _DISMISSAL.search(prose):
        problems.append("The explanation calls something safe, or sets a warning aside.")
    if any(_reassures(sentence, answer, evidence) for sentence in re.split(r"[.;!?\n](?!\d)", prose)):
        problems.append("The explanation is more reassuring than the verdict.")
    return problems


def _reassures(sentence: str, answer: Answer, evidence: Evidence) -> bool:
    """A sentence is held to the verdicts on the drugs that it names, or else to all that were asked about."""
    no_change, go_ahead = _NO_CHANGE.search(sentence), _GO_AHEAD.search(sentence)
    if not (no_change or go_ahead):
        return False
    named = {mention.drug for mention in evidence.vocabulary.names.find(sentence)}
    judged = (
        [each for each in (*answer.findings, *answer.alternatives) if each.drug in named]
        if named
        else answer.findings
    )
    if named - {finding.drug for finding in judged}:
        return True
    return any(
        (no_change and finding.verdict != "no_adjustment")
        or (go_ahead and (finding.verdict == "unknown" or caution_of(finding.verdict) >= caution_of("avoid")))
        for finding in judged
    )


def _plain(text: str) -> str:
    visible = (
        "".join(each for each in text if unicodedata.category(each) != "Cf") if not text.isascii() else text
    )
    return _IDS.sub(" ", unicodedata.normalize("NFKC", visible).lower())


def _numbers(text: str) -> set[float]:
    return {float(number.replace(",", "")) for number in re.findall(_NUMBER, text)}


def _doses(text: str) -> set[tuple[float, str]]:
    pairs = _DOSE.findall(text) + _DOSE_RANGE.findall(text)
    return {(float(number.replace(",", "")), unit) for number, unit in pairs}
