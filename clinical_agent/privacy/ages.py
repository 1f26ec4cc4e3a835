"""Finds ages of 90 and over, which are rare enough to identify someone."""

from collections.abc import Iterator

from clinical_agent.privacy.medicine import UNIT, is_quantity
from clinical_agent.privacy.passage import Passage
from clinical_agent.privacy.text import Regex, Span

# Not a kind of placeholder: the span becomes this text.
GREAT_AGE = "90+"

_GREAT = Regex(
    r"(?<![\d.])(?<!\d[,/])(?:(?:9\d|1[01]\d)(?:\.\d)?(?![\d+]|[./]\d)"
    r"|ninety(?:[ -](?:one|two|three|four|five|six|seven|eight|nine))?"
    r"|(?:one|a) hundred(?:(?: and)? (?:one|two|three|four|five|six|seven|eight|nine|ten))?)"
)
_YEARS_AFTER = Regex(
    r"[ -]?(?:(?:years?|yrs?|y)[ -]?(?:old|of age|o|/o|\.o)?[mf]?(?![a-z])|세|살|(?:st|nd|rd|th) birthday"
    r"|(?:man|woman|male|female|lady|gentleman)(?![a-z]))"
)
_SEX_AFTER = Regex(r"[ /]?[mf](?![a-z0-9/²])|/[남여]")
_AGE_BEFORE = Regex(
    r"(?:\baged?(?: is| of)?|\b(?:s?he|who|patient|pt)(?: is|'s)(?: now)?|\bturn(?:ed|s|ing)"
    r"|나이[는가]?|연령[은이]?|(?<![a-z0-9°])(?:[mf남여]|male|female|man|woman)[/,]?)[ :=]{0,3}$"
)
# A temperature in Fahrenheit, and technetium-99m.
_NO_AGE_BEFORE = Regex(
    r"\b(?:temp|temperature|t|tmax|fever|a?febrile|tc|technetium)(?: of| to| is)?[ :=-]{0,3}$"
)


def find_great_ages(passage: Passage) -> Iterator[Span]:
    view = passage.view
    if passage.digits > 1 or "ninety" in view or "hundred" in view:
        for found in _GREAT.finditer(view):
            if _is_age(view, *found.span()):
                yield Span(*found.span(), GREAT_AGE)


def _is_age(view: str, start: int, end: int) -> bool:
    reach = max(0, start - 20)
    if _YEARS_AFTER.match(view, end):
        return True
    if _SEX_AFTER.match(view, end):
        return not (_NO_AGE_BEFORE.search(view, reach, start) or is_quantity(view, start, end))
    return not UNIT.match(view, end) and _AGE_BEFORE.search(view, reach, start) is not None
