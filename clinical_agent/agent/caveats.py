"""Everything that may add caution to a rule's outcome. Nothing here can take any away."""

from collections.abc import Iterator
from dataclasses import dataclass

from clinical_agent.agent import advice
from clinical_agent.agent.answer import AnswerWarning
from clinical_agent.agent.situation import HIGH_POTASSIUM, Situation
from guidelines.judge import Facts, dialysis_outcome, judge
from guidelines.ranges import parse_range
from guidelines.rule import Case, Outcome
from guidelines.vocabulary import Measure, Verdict, caution_of, prohibits
from tools.kidney.function import Estimate, KidneyFunction
from tools.values import Concern, WarningCode

# A stated stage is contradicted only by an eGFR this many times its upper limit.
_STAGE_SLACK = 1.5
_INPUTS_OF = {"egfr": ("creatinine", "age", "sex"), "crcl": ("creatinine", "age", "sex", "weight")}
_OTHER_MEASURE: dict[Measure, Measure] = {"egfr": "crcl", "crcl": "egfr"}


@dataclass(frozen=True, slots=True)
class Caveat:
    """`floor` is the mildest verdict that it allows, and `lead` is said before the rule's own advice."""

    floor: Verdict = "no_adjustment"
    is_doubt: bool = False
    lead: str = ""
    warning: AnswerWarning | None = None
    missing: tuple[str, ...] = ()


def find_caveats(situation: Situation) -> list[Caveat]:
    caveats = [*_doubtful_data(situation), *_potassium(situation), *_pregnancy(situation)]
    outcome = situation.ruling.outcome
    if outcome is None:
        return [*caveats, *_stage_alone(situation), _no_measure(situation)]
    return [
        *caveats,
        *_stated_stage(situation),
        *_dialysis(situation),
        *_open_cases(situation, outcome),
        *_other_estimates(situation, outcome),
    ]


def warning(situation: Situation, code: WarningCode, key: str, **details: object) -> AnswerWarning:
    text = situation.words.say("warning", key, **details)
    return AnswerWarning(code=code, drug=situation.asked.drug, text=text)


def _doubtful_data(situation: Situation) -> Iterator[Caveat]:
    if any(_weighs(concern, situation.tests) for concern in situation.kidney.warnings):
        yield Caveat(is_doubt=True)


def _weighs(concern: Concern, tests: frozenset[str]) -> bool:
    """Being on dialysis is a fact and not a doubt, and an expired creatinine is not used at all."""
    if concern.about:
        return concern.about in tests
    return concern.reason != "expired" and not concern.reason.startswith("on_")


def _potassium(situation: Situation) -> Iterator[Caveat]:
    if "potassium" not in situation.tests:
        return
    result, raises = situation.kidney.input("potassium"), situation.rule.raises_potassium
    is_said_to_be_high = raises and "hyperkalemia" in situation.reading.conditions
    if result is None and is_said_to_be_high:
        high = warning(situation, "high_potassium", "hyperkalemia")
        yield Caveat("avoid", lead=high.text, warning=high)
    elif result is None:
        yield Caveat(is_doubt=True, warning=warning(situation, "incomplete_data", "no_potassium"))
    elif raises and result.value > HIGH_POTASSIUM:
        high = warning(situation, "high_potassium", "high_potassium", value=result.value)
        yield Caveat("avoid", lead=high.text, warning=high)
    elif situation.rule.may_raise_potassium and result.value > HIGH_POTASSIUM:
        high = warning(situation, "high_potassium", "may_raise_potassium", value=result.value)
        yield Caveat("caution", lead=high.text, warning=high)
    elif any(_is_over_limit(situation, case, result.value) for case in situation.regimen.case):
        high = warning(situation, "high_potassium", "potassium_limit", value=result.value)
        yield Caveat(lead=high.text, warning=high)
    elif is_said_to_be_high and result.origin == "record":
        conflict = warning(situation, "conflicting_values", "hyperkalemia_differs", value=result.value)
        yield Caveat(is_doubt=True, warning=conflict)


def _pregnancy(situation: Situation) -> Iterator[Caveat]:
    if situation.rule.harms_fetus and any(each.code == "pregnancy" for each in situation.kidney.warnings):
        harm = warning(situation, "pregnancy", "harms_fetus")
        yield Caveat("avoid", lead=harm.text, warning=harm)


def _is_over_limit(situation: Situation, case: Case, potassium: float) -> bool:
    if not case.potassium or case.intent not in (None, situation.intent):
        return False
    limit = parse_range(case.potassium)
    return limit.low > 0 and potassium in limit


def _no_measure(situation: Situation) -> Caveat:
    """The other clearance decides nothing, but it may warn."""
    words, measure, facts = situation.words, situation.ruling.measure, situation.facts
    lead = []
    if measure in _OTHER_MEASURE and (value := facts.values.get(_OTHER_MEASURE[measure])) is not None:
        lead.append(words.say("advice", "other_measure", measure=words.term(measure)))
        guess = _outcome_at(situation, measure, value)
        if guess and caution_of(guess.verdict) >= caution_of("adjust"):
            details = {"measure": words.term(measure), "value": value, "verdict": words.term(guess.verdict)}
            lead.append(words.say("advice", "if_equal", **details))
    return Caveat(lead=advice.sentences(lead), missing=_to_ask_for(measure, situation.kidney))


def _stage_alone(situation: Situation) -> Iterator[Caveat]:
    """A stage gives no dose, but it is enough where the drug is ruled out at every eGFR that it allows."""
    limit = situation.reading.egfr_below
    if not limit or situation.ruling.measure != "egfr":
        return
    outcomes = (_outcome_at(situation, "egfr", value) for value in range(limit))
    mildest = min((each.verdict if each else "unknown" for each in outcomes), key=caution_of)
    if prohibits(mildest):
        lead = situation.words.say(
            "advice", "stage_alone", limit=limit, verdict=situation.words.term(mildest)
        )
        yield Caveat(mildest, is_doubt=True, lead=lead)


def _to_ask_for(name: str, kidney: KidneyFunction) -> tuple[str, ...]:
    """The inputs of a measure, rather than the measure."""
    lacking = tuple(need for need in _INPUTS_OF.get(name, ()) if need in kidney.lacking)
    return lacking or ("height" if name == "crcl" and kidney.clearances else name,)


def _stated_stage(situation: Situation) -> Iterator[Caveat]:
    limit, egfr = situation.reading.egfr_below, situation.kidney.egfr
    if limit and egfr and egfr >= limit * _STAGE_SLACK:
        conflict = warning(situation, "conflicting_values", "stage_differs", limit=limit, value=egfr)
        yield Caveat(is_doubt=True, warning=conflict)


def _dialysis(situation: Situation) -> Iterator[Caveat]:
    dialysis = situation.kidney.dialysis
    if dialysis and dialysis_outcome(situation.regimen, dialysis) is None:
        yield Caveat(is_doubt=True, lead=situation.words.say("advice", "dialysis_not_covered"))
    elif dialysis:
        yield Caveat("caution", is_doubt=dialysis == "unspecified")


def _open_cases(situation: Situation, outcome: Outcome) -> Iterator[Caveat]:
    """A case that cannot be decided may be the one that applies."""
    words, ruling = situation.words, situation.ruling
    cases = [case for case in ruling.open_cases if not case.potassium]
    if not cases or prohibits(outcome.verdict):
        return
    rows = (advice.row_text(advice.conditions_text(case, words), case, words) for case in cases)
    lead = [*(words.say("advice", "open_case", row=row) for row in rows), words.say("advice", "otherwise")]
    yield Caveat(is_doubt=True, lead=advice.sentences(lead))
    if any(caution_of(case.verdict) >= caution_of("adjust") for case in cases):
        lacking = (name for name in ruling.lacking if name != "potassium")
        needs = tuple(need for name in lacking for need in _to_ask_for(name, situation.kidney))
        yield Caveat("unknown", missing=needs)


def _other_estimates(situation: Situation, outcome: Outcome) -> Iterator[Caveat]:
    differing = [
        (estimate, other)
        for estimate in _estimates(situation)
        if (other := _outcome_at(situation, estimate.measure, estimate.value)) and _differs(other, outcome)
    ]
    if not differing:
        return
    estimate, other = max(differing, key=lambda pair: (caution_of(pair[1].verdict), -pair[0].value))
    is_lower = estimate.value < situation.facts.values[estimate.measure]
    is_stricter = (caution_of(other.verdict), is_lower) > (caution_of(outcome.verdict), False)
    change = "other_verdict" if other.verdict != outcome.verdict else "other_dose"
    term = situation.words.term
    near = warning(
        situation,
        "near_threshold",
        "bound" if estimate.method == "bound" else change,
        method=term(estimate.method),
        measure=term(estimate.measure),
        value=estimate.value,
        verdict=term(other.verdict),
    )
    yield Caveat(is_doubt=is_stricter, warning=near)


def _estimates(situation: Situation) -> list[Estimate]:
    kidney, regimen = situation.kidney, situation.regimen
    measures = {situation.ruling.measure, *situation.tests}
    others = [estimate for estimate in kidney.other_estimates if estimate.measure in measures]
    if "crcl" in measures and regimen.weight is None:
        others += [
            Estimate(measure="crcl", method=each.kind, value=each.value) for each in kidney.clearances[1:]
        ]
    return others


def _outcome_at(situation: Situation, measure: str, value: float) -> Outcome | None:
    facts = Facts({**situation.facts.values, measure: value}, situation.facts.sex)
    return judge(situation.regimen, situation.intent, facts).outcome


def _differs(one: Outcome, other: Outcome) -> bool:
    if one.verdict != other.verdict:
        return True
    return one.verdict == "adjust" and (one.doses, one.advice) != (other.doses, other.advice)
