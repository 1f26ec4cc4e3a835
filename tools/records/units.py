"""Each test's one unit, and conversion into it. The facts are in lab_tests.toml."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from tools.records.record import Flaw, LabTest

_DECORATION = re.compile(r"[\s/*^_\[\]{}()]")
_SYNONYMS = (
    ("μ", "u"),
    ("micro", "u"),
    ("mc", "u"),
    ("×", "x"),
    (",", "."),
    ("100ml", "dl"),
    ("mg%", "mgdl"),
)


@dataclass(frozen=True, slots=True)
class Definition:
    unit: str
    loinc: tuple[str, ...]
    names: tuple[str, ...]
    conversions: Mapping[str, tuple[float, float]]
    lowest: float
    highest: float


@lru_cache(maxsize=512)
def _spelling(unit: str) -> str:
    """One form for `µmol/l`, `umol/L` and an HL7 v2 feed's `UMOLL`."""
    spelling = _DECORATION.sub("", unicodedata.normalize("NFKC", unit).casefold())
    for written, meant in _SYNONYMS:
        spelling = spelling.replace(written, meant)
    return spelling


def _definition(entry: dict[str, Any]) -> Definition:
    conversions = {
        _spelling(unit): (factor[0], factor[1]) if isinstance(factor, list) else (factor, 0.0)
        for unit, factor in entry["units"].items()
    }
    return Definition(
        entry["unit"], tuple(entry["loinc"]), tuple(entry["names"]), conversions, *entry["plausible"]
    )


_ENTRIES: dict[Any, Any] = tomllib.loads(Path(__file__).with_name("lab_tests.toml").read_text("utf-8"))
DEFINITIONS: Mapping[LabTest, Definition] = {test: _definition(entry) for test, entry in _ENTRIES.items()}
UNITS: Mapping[LabTest, str] = {test: definition.unit for test, definition in DEFINITIONS.items()}


def convert(test: LabTest, value: float, unit: str | None) -> float | Flaw:
    """The value in the test's one unit, or why it cannot be used. A unit is never inferred."""
    definition = DEFINITIONS[test]
    spelling = _spelling(unit or "")
    if spelling not in definition.conversions:
        return "unknown_unit" if spelling else "no_unit"
    factor, offset = definition.conversions[spelling]
    converted = round(float(value) * factor + offset, 6)
    return converted if definition.lowest <= converted <= definition.highest else "implausible"


def is_unit(test: LabTest, unit: str) -> bool:
    return _spelling(unit) in DEFINITIONS[test].conversions
