"""Compares a proposed dose with the rule's dose of the same kind."""

from dataclasses import dataclass

from clinical_agent.question.reading import ProposedDose
from guidelines.dose import Dose, parse_dose
from guidelines.rule import DoseKind, Outcome
from guidelines.vocabulary import Intent

# Allows for doses by weight that were rounded to a vial or a syringe mark.
_ROUNDING_BY_WEIGHT = 1.1
_EXACT = 1.001


@dataclass(frozen=True, slots=True)
class Comparison:
    compared: bool
    exceeded: DoseKind | None = None


def compare(proposed: ProposedDose, outcome: Outcome, intent: Intent, weight_kg: float | None) -> Comparison:
    """A dose exceeds a kind when it exceeds every option of that kind."""
    compared = False
    for kind in _kinds(proposed, outcome, intent):
        results = [_exceeds(proposed, parse_dose(dose), weight_kg) for dose in getattr(outcome, kind)]
        known = [result for result in results if result is not None]
        if known and all(known):
            return Comparison(True, kind)
        compared |= bool(known)
    return Comparison(compared)


def _kinds(proposed: ProposedDose, outcome: Outcome, intent: Intent) -> tuple[DoseKind, ...]:
    if proposed.is_loading:
        return ("loading",)
    if outcome.verdict == "no_adjustment":
        # The usual doses shown here are not all that the label allows.
        return ("maximum",)
    if intent == "start" and outcome.starting:
        return ("maximum", "starting")
    # Where there is a maximum, the label allows a rise beyond the maintenance dose.
    return ("maximum",) if outcome.maximum else ("maintenance",)


def _exceeds(proposed: ProposedDose, limit: Dose, weight_kg: float | None) -> bool | None:
    """None when the two cannot be compared."""
    amount, allowed = proposed.amount, limit.amount * _EXACT
    if weight_kg and limit.unit.replace("/kg", "") == proposed.unit != limit.unit:
        allowed = limit.amount * weight_kg * _ROUNDING_BY_WEIGHT
    elif weight_kg and proposed.unit.replace("/kg", "") == limit.unit != proposed.unit:
        amount *= weight_kg
    elif proposed.unit != limit.unit:
        return None
    if amount > allowed and not proposed.is_daily_total:
        return True
    if limit.is_single and proposed.per_day and not proposed.is_loading:
        return True
    daily = amount if proposed.is_daily_total else amount * proposed.per_day if proposed.per_day else None
    if daily is None or limit.per_day is None:
        return None if proposed.is_daily_total and amount > allowed else False
    return daily > allowed * limit.per_day
