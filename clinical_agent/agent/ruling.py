"""Judges one regimen for this patient: the rule's outcome, then everything that may only add caution."""

from dataclasses import dataclass, field
from typing import Literal

from clinical_agent.agent import advice, dose_check
from clinical_agent.agent.answer import AnswerWarning, Finding, Missing, RuleDose
from clinical_agent.agent.wording import Wording
from clinical_agent.question.reading import AskedDrug
from guidelines.dose import parse_dose
from guidelines.judge import Facts, Ruling, dialysis_outcome, judge
from guidelines.ranges import parse_range
from guidelines.rule import Case, Outcome, Regimen
from guidelines.rulebook import CitedRule
from guidelines.selection import Choice
from guidelines.vocabulary import Intent, Verdict, caution_of, most_cautious, prohibits
from tools.kidney.function import Estimate, KidneyFunction
from tools.values import Concern, WarningCode

HIGH_POTASSIUM = 5.5
_OLDEST = 90


@dataclass(frozen=True, slots=True)
class Judged:
    """`tests` are the results beyond kidney function on which the findings rest."""

    findings: tuple[Finding, ...]
    warnings: tuple[AnswerWarning, ...] = ()
    missing: tuple[Missing, ...] = ()
    tests: frozenset[str] = frozenset()


def rule_on(
    asked: AskedDrug, cited: CitedRule, choice: Choice, kidney: KidneyFunction, words: Wording
) -> Judged:
    return _Draft(asked, cited, choice, kidney, words).judged()


@dataclass
class _Draft:
    asked: AskedDrug
    cited: CitedRule
    choice: Choice
    kidney: KidneyFunction
    words: Wording
    floors: list[Verdict] = field(default_factory=list)
    lead: list[str] = field(default_factory=list)
    warnings: list[AnswerWarning] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    doubtful: bool = False
    withheld: bool = False

    def judged(self) -> Judged:
        regimen, words = self.choice.regimen, self.words
        facts = _facts(self.kidney, regimen)
        ruling = judge(regimen, self.intent, facts)
        outcome = ruling.outcome
        tests = self._tests(ruling)
        self.doubtful = any(_weighs(concern, tests) for concern in self.kidney.warnings)
        self._weigh_potassium(facts, outcome, tests)
        if outcome is None:
            self._lack(ruling.measure)
            if ruling.measure != "creatinine" and facts.values.keys() & {"egfr", "crcl"}:
                self.lead.append(words.say("advice", "other_measure", measure=words.term(ruling.measure)))
            table = words.say("advice", "table") + advice.table_text(regimen, words)
            notes = advice.regimen_notes(self.cited.rule, regimen, words)
            text = f"{advice.sentences([*self.lead, table])}\n  {notes}".rstrip()
            return self._finish("unknown", text, ruling, facts, tests, None)

        self._weigh_dialysis()
        self._weigh_open_cases(ruling)
        self._weigh_other_estimates(facts, ruling, outcome)
        comparison = self._weigh_dose(outcome, facts)
        if self.doubtful:
            self.floors.append("caution")
        body = [] if self.withheld else [advice.outcome_text(outcome, words)]
        if self.doubtful and not (self.withheld or self.missing or prohibits(outcome.verdict)):
            body.append(
                words.say(
                    "advice", "provisional" if outcome.doses or outcome.verdict == "adjust" else "doubt"
                )
            )
        if outcome.verdict != "contraindicated" or regimen.words:
            body.append(advice.regimen_notes(self.cited.rule, regimen, words))
        return self._finish(
            outcome.verdict, advice.sentences([*self.lead, *body]), ruling, facts, tests, comparison
        )

    @property
    def intent(self) -> Intent:
        return self.asked.intent or "start"

    def _finish(
        self,
        verdict: Verdict,
        text: str,
        ruling: Ruling,
        facts: Facts,
        tests: frozenset[str],
        comparison: Literal["within", "exceeds"] | None,
    ) -> Judged:
        regimen, outcome = self.choice.regimen, ruling.outcome
        doses = outcome.doses if outcome and not (self.withheld or self.missing) else ()
        finding = Finding(
            drug=self.asked.drug,
            route=self.choice.route,
            route_assumed=self.asked.route is None,
            intent=self.intent,
            indication=self.choice.indication,
            verdict=most_cautious([verdict, *self.floors]),
            advice=text,
            rule_id=self.cited.id,
            citations=(advice.cite_rule(self.cited, regimen, outcome),),
            form=regimen.form,
            measure=ruling.measure,
            value=facts.values.get(ruling.measure),
            thresholds=_thresholds(regimen),
            doses=tuple(RuleDose(kind=kind, dose=dose) for kind, dose in doses),
            provisional=self.doubtful,
            dose_check=comparison or ("not_compared" if self.asked.dose else None),
        )
        missing = tuple(Missing(code=code, drug=self.asked.drug) for code in dict.fromkeys(self.missing))
        return Judged((finding,), tuple(self.warnings), missing, tests)

    def _warn(self, code: WarningCode, key: str, **details: object) -> str:
        text = self.words.say("warning", key, **details)
        self.warnings.append(AnswerWarning(code=code, drug=self.asked.drug, text=text))
        return text

    def _tests(self, ruling: Ruling) -> frozenset[str]:
        tests = {name for case in self.choice.regimen.case for name in case.ranges}
        if "crcl" in (ruling.measure, *tests) and self.kidney.clearances:
            tests.add("weight")
        if self.cited.rule.raises_potassium:
            tests.add("potassium")
        return frozenset(tests)

    def _lack(self, name: str) -> None:
        """Record what to ask for: the inputs of a measure, rather than the measure."""
        needs = {"egfr": ("creatinine", "age", "sex"), "crcl": ("creatinine", "age", "sex", "weight")}.get(
            name, ()
        )
        self.missing += [need for need in needs if need in self.kidney.lacking] or [
            "height" if name == "crcl" and self.kidney.clearances else name
        ]

    def _weigh_potassium(self, facts: Facts, outcome: Outcome | None, tests: frozenset[str]) -> None:
        potassium = facts.values.get("potassium")
        if "potassium" not in tests:
            return
        if potassium is None:
            self.doubtful = True
            self._warn("incomplete_data", "no_potassium")
        elif self.cited.rule.raises_potassium and potassium > HIGH_POTASSIUM:
            self.lead.append(self._warn("high_potassium", "high_potassium", value=potassium))
            self.floors.append("avoid")
            self.withheld = outcome is not None and not prohibits(outcome.verdict)
        elif any(self._is_over_limit(case, potassium) for case in self.choice.regimen.case):
            self._warn("high_potassium", "potassium_limit", value=potassium)

    def _is_over_limit(self, case: Case, potassium: float) -> bool:
        limit = parse_range(case.potassium) if case.potassium and case.intent in (None, self.intent) else None
        return limit is not None and limit.low > 0 and potassium in limit

    def _weigh_dialysis(self) -> None:
        dialysis = self.kidney.dialysis
        if dialysis is None:
            return
        self.floors.append("caution")
        if dialysis_outcome(self.choice.regimen, dialysis) is None:
            self.doubtful = True
            self.lead.append(self.words.say("advice", "dialysis_not_covered"))
        elif dialysis == "unspecified":
            self.doubtful = True

    def _weigh_open_cases(self, ruling: Ruling) -> None:
        """A case that cannot be decided may be the one that applies."""
        open_cases = [case for case in ruling.open_cases if not case.potassium]
        if not open_cases or (ruling.outcome and prohibits(ruling.outcome.verdict)):
            return
        self.doubtful = True
        for case in open_cases:
            row = advice.row_text(advice.conditions_text(case, self.words), case, self.words)
            self.lead.append(self.words.say("advice", "open_case", row=row))
        if any(caution_of(case.verdict) >= caution_of("adjust") for case in open_cases):
            self.floors.append("unknown")
            for name in ruling.lacking:
                if name != "potassium":
                    self._lack(name)
        self.lead.append(self.words.say("advice", "otherwise"))

    def _weigh_other_estimates(self, facts: Facts, ruling: Ruling, outcome: Outcome) -> None:
        regimen = self.choice.regimen
        differing: list[tuple[Estimate, Outcome]] = []
        for estimate in _other_estimates(self.kidney, regimen, ruling):
            values = {**facts.values, estimate.measure: estimate.value}
            other = judge(regimen, self.intent, Facts(values, facts.sex)).outcome
            if other and _differs(other, outcome):
                differing.append((estimate, other))
        if not differing:
            return
        estimate, other = max(differing, key=lambda pair: (caution_of(pair[1].verdict), -pair[0].value))
        is_lower = estimate.value < facts.values[estimate.measure]
        self.doubtful |= (caution_of(other.verdict), is_lower) > (caution_of(outcome.verdict), False)
        self._warn(
            "near_threshold",
            "bound"
            if estimate.method == "bound"
            else "other_verdict"
            if other.verdict != outcome.verdict
            else "other_dose",
            method=self.words.term(estimate.method),
            measure=self.words.term(estimate.measure),
            value=estimate.value,
            verdict=self.words.term(other.verdict),
        )

    def _weigh_dose(self, outcome: Outcome, facts: Facts) -> Literal["within", "exceeds"] | None:
        proposed = self.asked.dose
        if proposed is None or self.withheld:
            return None
        comparison = dose_check.compare(proposed, outcome, self.intent, facts.values.get("weight"))
        if comparison.exceeded:
            doses = getattr(outcome, comparison.exceeded)
            limit = self.words.term("or").join(
                self.words.either(dose, parse_dose(dose).korean) for dose in doses
            )
            self._warn(
                "dose_exceeds_rule", "dose_exceeds", kind=self.words.term(comparison.exceeded), limit=limit
            )
            self.floors.append("adjust")
            return "exceeds"
        return "within" if comparison.compared else None


def _facts(kidney: KidneyFunction, regimen: Regimen) -> Facts:
    known = {
        "egfr": kidney.egfr,
        "crcl": _clearance(kidney, regimen),
        "age": _OLDEST if kidney.age == "90+" else kidney.age,
    }
    values: dict[str, float] = {each.test: each.value for each in kidney.inputs if each.test not in known}
    values.update({name: value for name, value in known.items() if isinstance(value, int | float)})
    return Facts(values, kidney.sex, kidney.dialysis)


def _clearance(kidney: KidneyFunction, regimen: Regimen) -> int | None:
    """By the weight that the label names. Someone at or under ideal weight has only an actual one."""
    if regimen.weight is None or not kidney.clearances:
        return kidney.crcl
    if regimen.weight != "actual" and kidney.input("height") is None:
        return None
    by_kind = {clearance.kind: clearance.value for clearance in kidney.clearances}
    return by_kind.get(regimen.weight, by_kind["actual"])


def _other_estimates(kidney: KidneyFunction, regimen: Regimen, ruling: Ruling) -> list[Estimate]:
    measures = {ruling.measure, *(name for case in regimen.case for name in case.ranges)}
    others = [estimate for estimate in kidney.other_estimates if estimate.measure in measures]
    if "crcl" in measures and regimen.weight is None:
        others += [
            Estimate(measure="crcl", method=each.kind, value=each.value) for each in kidney.clearances[1:]
        ]
    return others


def _differs(one: Outcome, other: Outcome) -> bool:
    if one.verdict != other.verdict:
        return True
    return one.verdict == "adjust" and (one.doses, one.advice) != (other.doses, other.advice)


def _weighs(concern: Concern, tests: frozenset[str]) -> bool:
    """Being on dialysis is a fact and not a doubt, and an expired creatinine is not used at all."""
    if concern.about:
        return concern.about in tests
    return concern.reason != "expired" and not concern.reason.startswith("on_")


def _thresholds(regimen: Regimen) -> tuple[float, ...]:
    return tuple(sorted({low for band in regimen.band if (low := parse_range(band.range).low)}))
