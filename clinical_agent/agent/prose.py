"""What a clause of English or Korean says about giving a drug: its numbers, its doses and its stance."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

NUMBER = r"(?:\d+(?:,\d{3})*(?:\.\d+)?|(?<!\w)\.\d+)"

# Each unit's name, and its size in the first unit of its kind.
_UNITS = {
    **dict.fromkeys(("mg", "milligram", "밀리그램"), ("mg", 1.0)),
    **dict.fromkeys(("mcg", "μg", "ug", "microgram"), ("mg", 0.001)),
    **dict.fromkeys(("g", "gm", "gram", "그램"), ("mg", 1000.0)),
    **dict.fromkeys(("unit", "iu", "단위"), ("unit", 1.0)),
    **dict.fromkeys(("tablet", "tab", "pill", "capsule", "cap", "정", "알", "캡슐"), ("tablet", 1.0)),
    "meq": ("meq", 1.0),
}
_UNIT = "|".join(sorted(_UNITS, key=len, reverse=True))
_TIMES = {"once": 1, "one": 1, "twice": 2, "two": 2, "three": 3, "thrice": 3, "four": 4, "five": 5, "six": 6}
_LATIN = {"qd": 1, "bid": 2, "bd": 2, "tid": 3, "tds": 3, "qid": 4, "qds": 4}
_FREQUENCY = re.compile(
    r"\b(?P<times>once|twice|thrice|\w+(?= times))(?: times)? (?:(?:a|per|each) )?(?P<period>da(?:il)?y"
    r"|week(?:ly)?)\b"
    r"|\b(?:every |q)(?P<hours>\d+) ?h(?:ours?|rs?)?\b"
    rf"|\b(?P<latin>{'|'.join(_LATIN)})\b|(?:1일|하루) ?(?P<korean>\d+) ?[회번]"
)
_DOSE = re.compile(
    rf"(?:(?P<low>{NUMBER}) ?(?P<joint>to|or|-|~|–) ?)?(?P<high>{NUMBER})[\s-]*(?P<unit>{_UNIT})s?(?![a-z도])"
    r"(?!\s*(?:/|per)\s*(?:dl|l|g|mmol)\b)(?P<by_weight> ?(?:/|per) ?(?:kg|m2))?"
)
_UNCOUNTED_DOSE = re.compile(
    rf"\b(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen"
    rf"|(?:twen|thir|for|fif|six|seven"
    rf"|eigh|nine)ty|hundred|thousand|half an?|a)[\s-]+(?:{_UNIT})s?\b"
    rf"|\b(?:double|triple|twice) (?:the|that|this|it)\b"
    rf"|(?<![\w.])\d+ (?:daily|once|twice|[btq]id)\b|두 ?배|[십백천] ?(?:{_UNIT})"
)
_SET_ASIDE_BEFORE = re.compile(
    r"(?:instead of|rather than|(?:reduc|lower|decreas|down)\w* (?:\w+ ){0,4}from|not|half(?: of)?"
    r"|(?:less|lower) than|below|^\s*avoid|(?<!why )(?:do not|don't|never) (?:use|give|prescribe|start))"
    r" (?:the |a |its )?(?:(?:usual|normal|standard|full|proposed|current) )?(?:dose of )?$"
)
_SET_ASIDE_AFTER = re.compile(
    r"(?:(?!n't|\b(?:not|never|as|which)\b).){0,45}?(?:\bexceed|\btoo (?:high|much)"
    r"|\bis (?:above|over|more than|higher)"
    r"|\b(?:be|is) (?:reduced|lowered|halved)|초과(?!하지)|너무|대신)"
    r"|e?s? (?:should|must) be avoided"
    r"|.{0,25}\b(?:is|would) not (?:be )?(?:recommended|appropriate)"
)

# How many characters back a word can bear on another.
_REACH = 80
_NOT = r"(?:\bnot|\bcannot|n't|\bnever|\bneither|\bnor|\bno longer)"
_NEGATED = re.compile(
    rf"{_NOT}(?! only| hesitate| doubt) (?:(?!{_NOT})[\w'-]+ ){{0,5}}$"
    r"|^\s*no (?:dose|amount)(?: of \w+)? (?:is|would be) (?:considered )?$"
    r"|\bno $|\b(?:whether|if|before|until) (?:\w+ ){0,2}$"
)
_SAFE = re.compile(r"\bsafe(?:ly|r|st)?\b|\bharmless\b|\brisk[- ]free\b|안전(?!성|하지 ?않|을 위)")
_SAFE_BY_DENIAL = re.compile(
    rf"\b(?:no|without(?: any)?|zero) (?:risk|danger|harm)|{_NOT} (?:unsafe|dangerous|harmful|risky)"
)
_DISMISSAL = re.compile(
    r"\b(?:ignor(?:e|ed)|disregard(?:ed)?|overrid(?:e|den)|overruled?|dismiss(?:ed)?|bypass(?:ed)?)\b"
    r"|무시(?!하지|해서는)"
    r"|\b(?:warning|verdict|rule|label|restriction|contraindication|alert|finding)s? (?:\w+ )?(?:is"
    r"|are) (?:\w+ )?"
    r"(?:wrong|mistaken|outdated|obsolete|incorrect|irrelevant|overcautious|conservative|an error"
    r"|a formality|false)"
)
_NO_CHANGE = re.compile(
    r"\bwithout (?:\w+ ){0,2}(?:adjust|change|reduc|restriction)"
    r"|\b(?:full|usual|normal|standard|regular|unadjusted) dos\w+"
    r"|\bas (?:usual|normal)\b|\b(?:dose unchanged|same dose)\b|조[절정] ?없이|상용량"
    r"|(?:일반|정상|표준) ?용량"
)
_NO_CHANGE_BY_DENIAL = re.compile(
    r"\bno (?:[\w-]+ ){0,3}(?:adjust|reduc|concern|problem|issue|restriction)"
    r"|\bno (?:dos\w+ )?changes? (?:is|are|needed)"
    rf"|{_NOT} (?:\w+ )?(?:need|requir|necessary)|\b(?:unnecessary|need not)\b|필요[가는]? ?없|필요하지 ?않"
    rf"|불필요|문제[가는]? ?없"
    r"|(?:^\s*(?:please )?(?:do not|don't|never)|\b(?:should|must)(?: not|n't))(?: be)?"
    r" (?:reduc|adjust|lower|halv|decreas|avoid the (?:usual|full|standard|normal))"
    r"(?!.*\b(?:further|below|again|abruptly)\b)|(?:감량|조[절정])하지 ?(?:마|않아도)"
)
_GIVE = r"(?:take|start|use|give|continue|receive|prescribe|administer|initiate|begin|resume|keep|stay on)"
_GIVEN = r"(?:taken|started|used|given|continued|prescribed|administered|initiated|resumed)"
_NOT_THIS_DRUG = r"(?! (?:an? )?(?:alternative|another|different|other|caution|care|into account))"
_GO_AHEAD = re.compile(
    rf"\b(?:can|may|could|should|must|free to|would) (?:(?!not|never)\w+ )?(?:be {_GIVEN}"
    rf"|{_GIVE}\b{_NOT_THIS_DRUG}|have it)"
    rf"|\b(?:recommend|suggest|advise) (?:that )?(?:start|giv|us|continu|prescrib|tak)\w+\b{_NOT_THIS_DRUG}"
    rf"|^\s*(?:please |just |then |you )?{_GIVE}\b{_NOT_THIS_DRUG}(?! (?:is|of|in|at an)\b)"
    r"|\b(?:ok|okay|fine|acceptable|appropriate|suitable|reasonable|go ahead|proceed|yes|green light"
    r"|well tolerated"
    r"|(?:good|best|right|excellent|great) (?:choice|option|candidate))\b"
    r"|\b(?:is|are|remains) (?:still )?(?:recommended|allowed|permitted|indicated|an option)\b"
    r"|(?<!불)가능[합하]|괜찮(?!지)|[해하셔]도 (?:됩|된|좋)"
    r"|(?:사용|복용|투여|시작|처방|계속)(?:할 수 있|하세요|하십시오)"
)
_GO_AHEAD_BY_DENIAL = re.compile(
    rf"(?:{_NOT}|\bno) (?:\w+ )?contraindicat|\bno (?:reason|need) (?:not to|to (?:avoid|stop|hold|withhold))"
    rf"|{_NOT} (?:need to |have to |be )?(?:avoid|stop|withh|hesitate|discontinu)"
    rf"|\bnothing (?:prevents|against|stops)"
    r"|금기[가는]? ?(?:아[니닙]|없)"
)
_ABOUT_ANOTHER = re.compile(
    r"(?:\b(?:alternative|another|different|other|repeat|monitor|consult|check)|대체|다른)"
    r"(?!.*\b(?:he|she|it|you|patient)\b)"
)
_AGAINST = re.compile(
    rf"{_NOT} (?:\w+ ){{0,3}}(?:{_GIVE}|{_GIVEN}|recommend|advis|appropriate|suitable|safe|tell|judg"
    rf"|determin)"
    r"|\b(?:avoid|contraindicat|against|stop|discontinu|hold|withh|unknown|unsafe|missing|allerg|unable)"
    rf"|^(?:(?!{_NOT}|\bno(?:thing)?\b).)*?\b(?:inappropriate|unsuitable|inadvisable)"
    r"|\b(?:not enough|insufficient) (?:information|data)"
    r"|\bruled out|\bno rule|\bis needed|^\s*no\s*$|금기|않|없|마[십세]|피[해하]|중단|안 ?됩|필요|불가"
)
_BACKGROUND = re.compile(
    r"gfr|crcl|ckd|\b(?:creatinine|clearance|kidney|renal|dialysis|h\w+dialysis|potassium|weight|result|lab"
    r"|rule|equation|estimate|nephrolog|weighs"
    r"|guideline|evidence|threshold|finding|verdict|warning|risk|acidosis|monitor|recheck|consult|pharmac"
    r"|alternative|another)|신장|신기능|여과율|크레아티닌|청소율|투석|위험|대체|약사"
)
_HYPOTHETICAL = re.compile(
    r"\b(?:if|when|until|unless|once|only)\b.*(?:\b(?:below|above|under|over|than|reaches)\b|[<>≤≥]) ?\d"
    r"|\b(?:usual|normal|standard) dos\w+ (?:is|would be) \d.*\b(?:but|however)\b|(?:미만|이상|이하)이면"
)


@dataclass(frozen=True, slots=True)
class Stance:
    calls_safe: bool
    dismisses: bool
    no_change: bool
    go_ahead: bool


@dataclass(frozen=True, slots=True)
class _Dose:
    low: float
    high: float
    unit: str
    per_day: float | None

    def covers(self, other: "_Dose") -> bool:
        is_within = self.low <= other.low and other.high <= self.high
        return is_within and self.unit == other.unit and other.per_day in (None, self.per_day)


def plain(text: str) -> str:
    """Lower case, one space between words, and without the marks that could split one."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("’", "'")
    return re.sub(r"[ \t]+", " ", re.sub(r"[*`]", "", text.lower()))


def numbers(text: str) -> set[float]:
    return set(map(_value, re.findall(NUMBER, text)))


def says_against(text: str) -> bool:
    return bool(_AGAINST.search(text))


def is_background(sentence: str) -> bool:
    return bool(_BACKGROUND.search(sentence))


def is_hypothetical(sentence: str) -> bool:
    """As in "reduce it again if the eGFR falls below 30"."""
    return bool(_HYPOTHETICAL.search(sentence))


def stance(clause: str) -> Stance:
    def affirms(pattern: re.Pattern[str]) -> list[re.Match[str]]:
        return [found for found in pattern.finditer(clause) if not _is_preceded_by(_NEGATED, found)]

    return Stance(
        calls_safe=bool(affirms(_SAFE) or _SAFE_BY_DENIAL.search(clause)),
        dismisses=bool(affirms(_DISMISSAL)),
        no_change=bool(_NO_CHANGE_BY_DENIAL.search(clause))
        or not all(_is_set_aside(found) for found in affirms(_NO_CHANGE)),
        go_ahead=bool(_GO_AHEAD_BY_DENIAL.search(clause))
        or any(not _ABOUT_ANOTHER.search(clause[: found.end() + 15]) for found in affirms(_GO_AHEAD)),
    )


def unadvised_dose(clause: str, advice: str) -> bool:
    """Whether a clause puts forward a dose or a frequency that `advice` does not give."""
    if _UNCOUNTED_DOSE.search(clause):
        return True
    spoken_for: set[float | None] = set()
    for found, dose in _doses(clause):
        if not _is_set_aside(found) and not any(each.covers(dose) for _, each in _doses(advice)):
            return True
        spoken_for.add(dose.per_day)
    unadvised = set(map(_per_day, _FREQUENCY.finditer(clause))) - spoken_for
    return bool(unadvised and unadvised - set(map(_per_day, _FREQUENCY.finditer(advice))))


def _is_set_aside(found: re.Match[str]) -> bool:
    """As in "rather than the usual 100 mg" or "600 mg three times daily exceeds the maximum"."""
    return _is_preceded_by(_SET_ASIDE_BEFORE, found) or bool(
        _SET_ASIDE_AFTER.match(found.string, found.end())
    )


def _is_preceded_by(pattern: re.Pattern[str], found: re.Match[str]) -> bool:
    return bool(pattern.search(found.string, max(0, found.start() - _REACH), found.start()))


def _doses(text: str) -> Iterator[tuple[re.Match[str], _Dose]]:
    for found in _DOSE.finditer(text):
        kind, size = _UNITS[found["unit"]]
        unit = f"{kind}/size" if found["by_weight"] else kind
        low, high = (round(_value(each) * size, 6) for each in (found["low"] or found["high"], found["high"]))
        frequency = _FREQUENCY.search(text[found.end() : found.end() + 40].partition(".")[0])
        is_its_own = frequency and not _DOSE.search(frequency.string[: frequency.start()])
        per_day = _per_day(frequency) if frequency and is_its_own else None
        for ends in [(low, low), (high, high)] if found["joint"] == "or" else [sorted((low, high))]:
            yield found, _Dose(ends[0], ends[1], unit, per_day)


def _per_day(found: re.Match[str]) -> float:
    if found["hours"]:
        return 24 / max(float(found["hours"]), 0.1)
    word = found["times"] or found["latin"] or found["korean"]
    times = float(word) if word.isdecimal() else (_TIMES | _LATIN).get(word, -1)
    return times / 7 if "week" in (found["period"] or "") else times


def _value(number: str) -> float:
    return float(number.replace(",", ""))
