"""Finds ways to reach someone: e-mail, web and network addresses, phones and street addresses."""

import re
from collections.abc import Iterator

from clinical_agent.privacy.medicine import UNIT
from clinical_agent.privacy.passage import Passage
from clinical_agent.privacy.text import Regex, Span
from clinical_agent.privacy.vocabulary import ENGLISH, Sort

_EMAIL = Regex(
    r"(?<![a-z0-9.+_%'-])[a-z0-9.+_%'-]+@[a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,}|(?<![\w@])@[a-z]\w{3,}"
)
_URL = Regex(
    r"(?:https?://|www\.)[!#-;=?-~]{0,2000}[a-z0-9/]"
    r"|(?<![a-z0-9.@-])[a-z0-9.-]{2,80}\.(?:com|org|net|edu|gov|io|kr|uk|info|health)(?![a-z0-9])"
    r"(?:/[!#-;=?-~]{0,2000}[a-z0-9/])?"
)
# IPv4; IPv6 and MAC addresses; latitude and longitude.
_LOCATOR = Regex(
    r"(?<![a-z0-9])(?:(?:\d{1,3}\.){3}\d{1,3}|(?:[0-9a-f]{1,4}::?){3,7}[0-9a-f]{1,4}"
    r"|-?\d{1,2}\.\d{4,9}, ?-?\d{1,3}\.\d{4,9})(?![a-z0-9])"
)
_PHONE = Regex(
    r"(?<![a-z0-9-])(?<!\d\.)(?:\+\d{1,3}(?:[ .-]{0,2}\(?\d{1,5}\)?){2,6}"
    r"|(?:1[ .-])?(?:\(\d{2,4}\) ?|\d{3}[ .-]|0\d{1,3}[ .)-] ?)\d{3,4}[ .-]\d{4}"
    r"|0\d{1,4}(?:[ .]\d{2,6}){1,4})(?: ?(?:x|ext\.?) ?\d{1,5})?(?!-?\d)"
)
_SHORTEST_PHONE = 8

# The first of these also end clinical phrases: "2 head CT", "1 tab, Dr …".
_UNSURE_STREETS = frozenset(("close", "ct", "dr", "drive", "loop", "place", "row", "st", "way"))
_STREETS = _UNSURE_STREETS | ENGLISH["streets"]
_STREET = Regex(
    rf"(?<![a-z0-9.])\d{{1,6}}[a-z]? ((?:[a-z0-9'.]{{1,20}} ){{1,3}}?)"
    rf"({'|'.join(sorted(_STREETS))})(?:\.? [ns][ew])?(?![a-z0-9])"
)
_DWELLING = Regex(r"\b(?:(?:p\.? ?o\.?|rr ?\d\d?,?) box|apt\.?|apartment|suite|flat) #?\d{1,6}[a-z]?")
# British and Canadian. A US ZIP code is a long number.
_POSTCODE = Regex(
    r"\b(?!q\d|[bdgt]\d\d? )(?:[a-z]{1,2}\d[a-z\d]? \d[abd-hjlnp-uw-z]{2}|[a-z]\d[a-z] ?\d[a-z]\d)\b"
)


def find_contacts(passage: Passage) -> Iterator[Span]:
    view = passage.view
    if "@" in view:
        yield from _EMAIL.spans(view, "EMAIL")
    if "." in view or "://" in view:
        yield from _URL.spans(view, "URL")
    if not passage.digits:
        return
    if not _STREETS.isdisjoint(passage.keys):
        yield from (
            Span(*found.span(), "ADDRESS") for found in _STREET.finditer(view) if _is_street(passage, found)
        )
    if not passage.keys.isdisjoint(("box", "apt", "apartment", "suite", "flat")):
        yield from _DWELLING.spans(view, "ADDRESS")
    yield from _POSTCODE.spans(view, "ADDRESS")
    if passage.digits >= 4:
        yield from _LOCATOR.spans(view, "ID")
    if passage.digits >= _SHORTEST_PHONE:
        for found in _PHONE.finditer(view):
            if sum(map(str.isdecimal, found[0])) >= _SHORTEST_PHONE and not UNIT.match(view, found.end()):
                yield Span(*found.span(), "PHONE")


def _is_street(passage: Passage, found: re.Match[str]) -> bool:
    names = passage.between(*found.span(1))
    if UNIT.match(passage.view, found.start(1)) or any(
        word.sort in (Sort.FUNCTION, Sort.DRUG) for word in names
    ):
        return False
    return found[2] not in _UNSURE_STREETS or any(
        word.sort is not Sort.CLINICAL or word.capitalised or word.key in ("main", "high") for word in names
    )
