"""Identifiers that have a shape: dates, numbers, contacts, street addresses and great ages.

The patterns read folded text. Every repeat is bounded or starts only at the edge of a run, so time is linear.
They use look-arounds and not `\\b`, which fails before a Korean particle.
"""

import re
from collections.abc import Iterator

from clinical_agent.privacy.medicine import UNIT, is_quantity
from clinical_agent.privacy.passage import Passage
from clinical_agent.privacy.text import Span
from clinical_agent.privacy.vocabulary import ENGLISH, Sort

# Not an identifier's kind: the span becomes "90+".
GREAT_AGE = "90+"

_EDGE = r"(?<![a-z0-9])"
_END = r"(?![a-z0-9])"
_DIGIT = re.compile("[0-9]")
_UNIT = re.compile(UNIT)

_MONTHS = frozenset(
    "january february march april may june july august september october november december "
    "jan feb mar apr jun jul aug sep sept oct nov dec".split()
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_MONTH_IN_WORD = re.compile(rf"(?<![a-z]){_MONTH}(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?(?![a-z])")
_ORDINAL = (
    r"(?:(?:twenty|thirty)[ -])?(?:first|second|third|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf"
    r"|[a-z]{3,5}teen|twentie|thirtie)th)"
)
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_YEAR = r"(?:19|20)\d\d"
_DAY_BEFORE = re.compile(
    rf"(?<![a-z0-9./])(?:{_YEAR}[ /-]|(?:{_DAY}(st|nd|rd|th)?|({_ORDINAL}))(?: of |\.? {{0,2}}|[/-]))$"
)
_DAY_AFTER = re.compile(
    rf"(?:\.? {{0,2}}|[/-]| the )(?:{_DAY}(?:st|nd|rd|th)?|{_ORDINAL})(?![a-z0-9]|[.:]\d)"
)
_YEAR_AFTER = re.compile(rf"(?:\.?,? {{0,2}}|[/-]| of )(?:{_YEAR}|'\d\d){_END}|[/-]?\d\d{_END}")
_DATE_CUES = frozenset(
    "on in since until till from by of last next this early late mid dated dob born during".split()
)
_WEEKDAY = re.compile(r"\b(?:last|next|this past) (?:mon|tues|wednes|thurs|fri|satur|sun)day\b")

_NUMERIC_DATE = re.compile(
    rf"(?<![a-z0-9])(?<!\d[./-])(?:{_YEAR}([./-]) ?[01]?\d\1 ?[0-3]?\d(?:t\d\d:\d\d[\d:.+z-]{{0,16}})?"
    rf"|[0-3]?\d ?([./-]) ?[0-3]?\d ?\2 ?{_YEAR}|\d\d?([./-])[0-3]?\d\3\d\d"
    rf"|(?:0?[1-9]|1[0-2])[/-]{_YEAR}|{_YEAR}[/.-](?:0[1-9]|1[0-2]))(?!\d|[/-]\d)"
)
_SHORT_DATE = re.compile(rf"(?<![\w./-])({_DAY})/({_DAY})(?![a-z0-9/]|\.\d)")
_SHORT_DATE_CUE = re.compile(
    r"\b(?:on|since|until|from|dob|dated?|admitted|discharged|seen|drawn|born|due|of):? $"
)
_BIRTH_YEAR = re.compile(
    rf"\b(?:born(?: in)?|dob|yob|birth year|year of birth)[ :]{{1,3}}({_YEAR})(?![\d./-]\d|\d)"
)

_OLD = r"(?:9\d|1[01]\d)(?:\.\d)?|ninety(?:[ -](?:one|two|three|four|five|six|seven|eight|nine))?|(?:one|a) hundred"
_MAYBE_OLD = re.compile(rf"(?<![\d.,/])(?:{_OLD})(?![\d+]|[./]\d)")
_AGE_AFTER = re.compile(
    r"[ -]?(?:(?:years?|yrs?|y)[ -]?(?:old|of age|o|/o|\.o)?[mf]?(?![a-z])|세|살|th birthday"
    r"|(?:man|woman|male|female|lady|gentleman)(?![a-z]))"
)
_SEX_AFTER = re.compile(r"[ /]?[mf](?![a-z0-9/²])")
_AGE_BEFORE = re.compile(
    r"(?:\baged?(?: is| of)?|\b(?:s?he|who|patient|pt)(?: is|'s)(?: now)?|\bturn(?:ed|s|ing)|나이[는가]?|연령[은이]?"
    r"|(?<![a-z0-9])(?:[mf남여]|male|female|man|woman)[/,]?)[ :=]{0,3}$"
)
_NOT_AN_AGE = re.compile(r"\b(?:temp|temperature|t|tmax|fever|febrile|afebrile)(?: of| to| is)?[ :=]{0,3}$")

_EMAIL = re.compile(
    r"(?<![a-z0-9.+_%'-])[a-z0-9.+_%'-]+ ?@ ?[a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,}|(?<![\w@])@[a-z]\w{3,}"
)
_URL = re.compile(
    r"(?:https?://|www\.)[!#-;=?-~]*[a-z0-9/]"
    r"|(?<![a-z0-9.@-])[a-z0-9.-]{2,80}\.(?:com|org|net|edu|gov|io|kr|uk|info)(?![a-z0-9])(?:/[!#-;=?-~]*[a-z0-9/])?"
)
_DEVICE_ADDRESS = re.compile(
    rf"{_EDGE}(?:(?:\d{{1,3}}\.){{3}}\d{{1,3}}|(?:[0-9a-f]{{1,4}}::?){{3,7}}[0-9a-f]{{1,4}}"
    rf"|-?\d{{1,2}}\.\d{{4,9}}, ?-?\d{{1,3}}\.\d{{4,9}}){_END}"
)
_PHONE = re.compile(
    r"(?<![a-z0-9.-])(?:\+\d{1,3}(?:[ .-]{0,2}\(?\d{1,5}\)?){2,6}"
    r"|(?:1[ .-])?(?:\(\d{2,4}\) ?|\d{3}[ .-]|0\d{1,3}[ .)-] ?)\d{3,4}[ .-]\d{4}"
    r"|0\d{1,4}(?:[ .]\d{2,6}){1,4})(?: ?(?:x|ext\.?) ?\d{1,5})?(?![\d-]\d|\d)"
)
_SPACED_NUMBER = re.compile(
    rf"{_EDGE}(?:\d{{3}}[ .]\d\d[ .]\d{{4}}|\d{{4}}(?: \d{{4}}){{2,3}}|\d{{6}} ?- ?\d[\d*]{{6}}){_END}"
)
_LABELLED = re.compile(
    r"(?:(?<![a-z])(?:mrn|ssn|id|nhs|npi|dea|vin|csn|fin|acct|account|record|chart|policy|member|licen[cs]e|passport"
    r"|serial|plate|accession|encounter|claim|case|medicare|medicaid|insurance|certificate|identifier|zip|zipcode"
    r"|postcode|phone|tel|fax|pager|ext|mobile|(room|rm|bed)|(patient|pt|number|no))(?![a-z])|번호|#)"
    r"(?:[ :#.=은는]{1,4}(?:number|num|no|id|code|is|ending|in)(?![a-z])){0,3}[ :#.=은는제]{0,4}"
    r"((?:[a-z]{1,5}-|[a-z]{2,3} (?=\d{4}))?[a-z]{0,12}\d[a-z0-9]{0,40}(?:(?:[-/_]| (?=\d{3}(?![a-z.])))[a-z0-9]{1,20}){0,6})"
)
_CODE = re.compile(r"[a-z0-9]+(?:[-_][a-z0-9]+)*")
_LONG_NUMBER = re.compile(r"\d{5}|(?:\d[a-z_-]{0,4}){6}|[a-z]{2}-?\d{4}|\d[a-z]{3}\d{3}")
_DOSE_OR_RANGE = re.compile(
    r"[a-z]{0,2}\d+(?:-\d+){0,3}(?:[mμu]?g|mcg|ml|i?u|units?|kg|meq|mmol|umol)(?:-.*|[a-z]{2,3})?"
)
_POSTCODE = re.compile(
    rf"{_EDGE}(?:[a-z]{{1,2}}\d[a-z\d]? \d[abd-hjlnp-uw-z]{{2}}|[a-z]\d[a-z] ?\d[a-z]\d){_END}"
)

_STREET_KINDS = frozenset(
    "street st avenue ave road rd boulevard blvd lane ln drive dr court ct way place pl terrace circle parkway pkwy "
    "highway hwy trail square crescent close".split()
)
_STREET = re.compile(
    rf"{_EDGE}\d{{1,6}}[a-z]? ((?:[a-z0-9'.]{{1,20}} ){{1,3}}?)(?:{'|'.join(sorted(_STREET_KINDS))}){_END}"
    r"(?:\.?,? (?:apt|apartment|suite|ste|unit|#)\.? ?#?[a-z]?\d{1,5}[a-z]?)?"
)
_BOX = re.compile(r"\b(?:p\.? ?o\.? box|apt\.?|apartment|suite) #?\d{1,6}[a-z]?")
_NO_STREET_NAME = ENGLISH["function"] | {
    "mg",
    "day",
    "days",
    "week",
    "weeks",
    "year",
    "years",
    "old",
    "mm",
    "yo",
}


def find_patterns(passage: Passage) -> Iterator[Span]:
    view = passage.view
    if "@" in view:
        yield from _all(_EMAIL, view, "EMAIL")
    if "." in view or "://" in view:
        yield from _all(_URL, view, "URL")
    if "day" in view:
        yield from _all(_WEEKDAY, view, "DATE")
    yield from _written_dates(passage)
    yield from _great_ages(view)
    digits = len(_DIGIT.findall(view))
    if digits:
        yield from _labelled_numbers(view)
        yield from _addresses(passage)
    if digits >= 2 and "/" in view:
        yield from _short_dates(view)
    if digits >= 4:
        yield from _numeric_dates(view)
        yield from _long_numbers(passage, digits)


def _all(pattern: re.Pattern[str], view: str, kind: str, group: int = 0) -> Iterator[Span]:
    return (Span(*found.span(group), kind) for found in pattern.finditer(view))


def _written_dates(passage: Passage) -> Iterator[Span]:
    view = passage.view
    for month in _MONTH_IN_WORD.finditer(view):
        if month[0] not in _MONTHS:
            continue
        start, end = month.span()
        day_after = _unless_unit(_DAY_AFTER.match(view, end))
        year = _unless_unit(_YEAR_AFTER.match(view, day_after.end() if day_after else end))
        day_before = _DAY_BEFORE.search(view, max(0, start - 24), start)
        if (
            day_before
            and day_after
            and view[day_before.end() - 1] == " "
            and is_quantity(view, *day_before.span())
        ):
            day_before = None  # "eGFR 28 March 3"
        first = day_before.start() if day_before else start
        cued = "".join(view[max(0, first - 12) : first].replace(":", " ").split()[-1:]) in _DATE_CUES
        if month[0] in ("may", "mar", "dec") and not (day_after or year):
            # Also a verb, a drug chart and "decrease": "eGFR 30 may he take it?"
            written = passage.text[start:end].istitle() and not view.startswith(
                (" he", " she", " i ", " we"), end
            )
            ordinal = day_before and (day_before[1] or day_before[2])
            if not (ordinal or (day_before and (cued or written)) or _is_month_alone(view, start, month[0])):
                continue
        elif not (day_before or day_after or year or cued):
            continue
        yield Span(first, (year or day_after or month).end(), "DATE")


def _is_month_alone(view: str, start: int, month: str) -> bool:
    return month != "mar" and view.endswith((" in ", " since ", " until ", " last "), 0, start)


def _unless_unit(found: re.Match[str] | None) -> re.Match[str] | None:
    return None if found is None or _UNIT.match(found.string, found.end()) else found


def _numeric_dates(view: str) -> Iterator[Span]:
    for found in _NUMERIC_DATE.finditer(view):
        if found[3]:
            first, second, _ = map(int, found[0].split(found[3]))
            # "25-20-18" is a falling eGFR, not a date.
            if not (1 <= second <= 12 or 1 <= first <= 12):
                continue
        if found[1] or found[2] or not _UNIT.match(view, found.end()):
            yield Span(*found.span(), "DATE")
    yield from _all(_BIRTH_YEAR, view, "DATE", group=1)


def _short_dates(view: str) -> Iterator[Span]:
    """A day and a month look like a strength or a score ("5/20", "7/10"), so they need some other sign."""
    for found in _SHORT_DATE.finditer(view):
        start, end = found.span()
        if min(int(found[1]), int(found[2])) > 12 or _UNIT.match(view, end) or view.startswith(" pain", end):
            continue
        padded = "0" in (found[1][0], found[2][0])
        cue = _SHORT_DATE_CUE.search(view, max(0, start - 12), start)
        bracketed = view[start - 1 : start] + view[end : end + 1] == "()"
        if (
            padded
            or ((bracketed or (cue and cue[0] != "of ")) and found[2] != "10")
            or (cue and cue[0] == "on ")
        ):
            yield Span(start, end, "DATE")


def _great_ages(view: str) -> Iterator[Span]:
    for found in _MAYBE_OLD.finditer(view):
        start, end = found.span()
        reach = max(0, start - 20)
        if _AGE_AFTER.match(view, end) or (
            not _UNIT.match(view, end)
            and (
                _AGE_BEFORE.search(view, reach, start)
                or (
                    _SEX_AFTER.match(view, end)
                    and not _NOT_AN_AGE.search(view, reach, start)
                    and not is_quantity(view, start, end)
                )
            )
        ):
            yield Span(start, end, GREAT_AGE)


def _labelled_numbers(view: str) -> Iterator[Span]:
    for found in _LABELLED.finditer(view):
        start, end = found.span(3)
        digits = len(_DIGIT.findall(found[3]))
        # "pt 72F", "case 2" and "fracture #3" are not identifiers; "bed 4" is.
        needed = 1 if found[1] else 4 if found[2] else 2 if found[0].startswith(("mrn", "id")) else 3
        glued = start == found.start() + len(found[0].rstrip("0123456789")) and found[2]
        if (
            digits >= needed
            and not glued
            and not _UNIT.match(view, end)
            and not _DOSE_OR_RANGE.fullmatch(found[3])
        ):
            if not (_AGE_AFTER.match(view, start + digits) or _NUMERIC_DATE.fullmatch(found[3])):
                yield Span(
                    start, end, "PHONE" if found[0].startswith(("phone", "tel", "fax", "mobile")) else "ID"
                )


def _long_numbers(passage: Passage, digits: int) -> Iterator[Span]:
    view = passage.view
    if digits >= 7:
        for found in _PHONE.finditer(view):
            if len(_DIGIT.findall(found[0])) >= 8 and not _UNIT.match(view, found.end()):
                yield Span(*found.span(), "PHONE")
        yield from _all(_SPACED_NUMBER, view, "ID")
    yield from _all(_DEVICE_ADDRESS, view, "ID")
    if not _LONG_NUMBER.search(view):
        return
    drug_ends = {word.end for word in passage.words if word.sort is Sort.DRUG}
    for found in _CODE.finditer(view):
        code, (start, end) = found[0], found.span()
        if not _LONG_NUMBER.search(code) or _DOSE_OR_RANGE.fullmatch(code):
            continue
        numbers = code.split("-")
        if all(number.isdecimal() and len(number) <= 7 and number[0] != "0" for number in numbers):
            decimals = view[start - 1 : start] == "." and view[start - 2 : start - 1].isdecimal()
            if (
                decimals
                or is_quantity(view, start, end)
                or _is_round([int(number) for number in numbers], start - 1 in drug_ends)
            ):
                continue
        yield Span(start, end, "ID")


def _is_round(numbers: list[int], after_a_drug: bool) -> bool:
    """Whether bare numbers read as a dose, a range or a titration: "50000", "500-1000", "100-200-300"."""
    if len(numbers) == 1:
        return numbers[0] % (100 if after_a_drug else 1000) == 0
    years = all(1900 < number < 2100 for number in numbers)
    small_range = len(numbers) == 2 and numbers[0] < numbers[1] < 1000
    return years or small_range or all(number < 100 or number % 5 == 0 for number in numbers)


def _addresses(passage: Passage) -> Iterator[Span]:
    view = passage.view
    if not _STREET_KINDS.isdisjoint(passage.keys):
        for found in _STREET.finditer(view):
            names = found[1].split()
            drugs = any(word.sort is Sort.DRUG for word in passage.between(*found.span(1)))
            # "2 head CT" and "1 tab, Dr …" end like streets.
            clinical = found[0].endswith((" ct", " dr", " st", " way", " place", " close")) and all(
                word.sort is not Sort.PROPER
                and not word.capitalised
                and word.key != "main"
                and word.sort is not Sort.GENERAL
                and word.sort is not Sort.UNKNOWN
                for word in passage.between(*found.span(1))
            )
            if (
                _NO_STREET_NAME.isdisjoint(names)
                and not drugs
                and not clinical
                and not _UNIT.match(view, found.start(1) - 1)
            ):
                yield Span(*found.span(), "ADDRESS")
    if not passage.keys.isdisjoint(("box", "apt", "apartment", "suite")):
        yield from _all(_BOX, view, "ADDRESS")
    for found in _POSTCODE.finditer(view):
        if not found[0].startswith(("q", "t1", "t2", "b12", "d3", "g3", "g4")):
            yield Span(*found.span(), "ADDRESS")
