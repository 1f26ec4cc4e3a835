"""The closed word lists that rules, questions and answers share."""

from collections.abc import Iterable
from typing import Literal, get_args

Verdict = Literal["contraindicated", "avoid", "adjust", "unknown", "caution", "no_adjustment"]
Measure = Literal["egfr", "crcl", "creatinine"]
Intent = Literal["start", "continue"]
Sex = Literal["female", "male"]
Dialysis = Literal["hemodialysis", "peritoneal", "continuous", "unspecified"]
Language = Literal["en", "ko"]
Release = Literal["immediate", "extended"]
Route = Literal[
    "oral",
    "intravenous",
    "intramuscular",
    "subcutaneous",
    "inhaled",
    "nasal",
    "topical",
    "transdermal",
    "ophthalmic",
    "otic",
    "rectal",
    "vaginal",
    "intrathecal",
    "intraperitoneal",
]

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)


def caution_of(verdict: Verdict) -> int:
    """Higher is more cautious."""
    return -VERDICTS.index(verdict)


def prohibits(verdict: Verdict) -> bool:
    return verdict in ("contraindicated", "avoid")


def most_cautious(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=caution_of)
