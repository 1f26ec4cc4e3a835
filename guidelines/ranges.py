"""A range as rules write it: "<30", "<=30", "30-44" (both ends included), ">45", ">=45" or "any"."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

_NUMBER = r"\d+(?:\.\d+)?"
_RANGE = re.compile(rf"(?P<sign>[<>]=?)(?P<limit>{_NUMBER})|(?P<low>{_NUMBER})-(?P<high>{_NUMBER})|any")


@dataclass(frozen=True, slots=True)
class Range:
    low: float = 0
    high: float = math.inf
    includes_low: bool = True
    includes_high: bool = True

    def __contains__(self, value: float) -> bool:
        above = value >= self.low if self.includes_low else value > self.low
        return above and (value <= self.high if self.includes_high else value < self.high)

    @property
    def limits(self) -> tuple[float, ...]:
        return tuple(limit for limit in (self.low, self.high) if 0 < limit < math.inf)


@lru_cache(maxsize=1024)
def parse_range(text: str) -> Range:
    match = _RANGE.fullmatch(text)
    if not match or (match["low"] and float(match["low"]) > float(match["high"])):
        raise ValueError(f'"{text}" is not a range such as "<30", "30-44", ">=45" or "any"')
    if match["low"]:
        return Range(float(match["low"]), float(match["high"]))
    if not match["sign"]:
        return Range()
    limit, inclusive = float(match["limit"]), match["sign"].endswith("=")
    if match["sign"].startswith("<"):
        return Range(high=limit, includes_high=inclusive)
    return Range(low=limit, includes_low=inclusive)


def check_partition(texts: Iterable[str], step: float) -> None:
    """Every multiple of `step` must fall in exactly one of the ranges."""
    ranges = [parse_range(text) for text in texts]
    limits = sorted({0, *(round(limit / step) for each in ranges for limit in each.limits)})
    probes = {max(0, limit + nudge) for limit in limits for nudge in (-1, 0, 1)}
    probes |= {(low + high) // 2 for low, high in pairwise(limits)}
    for probe in sorted(probes):
        value = round(probe * step, 2)
        if (count := sum(value in each for each in ranges)) != 1:
            raise ValueError(f"the bands {'overlap' if count else 'leave a gap'} at {value:g}")
