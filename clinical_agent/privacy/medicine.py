"""Recognises medicine that looks like an identifier: quantities, eponyms and drugs that no list holds."""

import re

from clinical_agent.privacy.passage import Passage
from clinical_agent.privacy.vocabulary import ENGLISH, Sort

UNIT = (
    r" ?(?:(?:[mμunpk]?g|mcg|gm|[mμud]l|[mμunp]?mol|meq|m?iu|u|units?|lbs?|cm|mm|mmhg|cc|kcal|cells|copies|cfu"
    r"|(?:milli|micro|kilo)?grams?|tabs?|tablets?|caps?|capsules?|pills?|puffs?|doses?|strength|ns"
    r"|hours?|hrs?|days?|weeks?|wks?|months)(?![a-z0-9])|%|/ ?(?:[mμud]?l|mcl|mm|min|hpf|day|d|kg)(?![a-z])"
    r"|단위|밀리|그램|정(?![가-힣]))"
)
_UNIT = re.compile(UNIT)
_LAST_WORD = re.compile(r"([a-z]+|혈소판|백혈구)(?: (?:is|of|was|at|now|count|level))?[은는이가 :=<>~]{0,4}$")
_DOSE = re.compile(r" +\d[\d.,/-]{0,12} ?(?:mg|mcg|[μu]g|g|units?|iu|meq|ml)(?![a-z]| ?/ ?(?:[dm]?l|min))")

_MEASURES = ENGLISH["measures"] | {"혈소판", "백혈구"}
_LISTED_EPONYMS = ENGLISH["eponyms"] | ENGLISH["surname eponyms"]
_HEADS = ENGLISH["heads"] | ENGLISH["weak heads"]
_NAMELIKE = (Sort.PROPER, Sort.UNKNOWN)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Only a drug follows the first of these. A drug or a patient may follow the second: "start Okonkwo on …".
_TAKING = _words(
    "take takes taking took tolerate tolerates receive receives receiving use using try add adding"
)
_GIVING = _words(
    "start starting started restart resume give giving given prescribe prescribing prescribed continue continuing "
    "stop stopping hold holding dose dosing administer initiate increase reduce adjust have get"
)
_LEADS_TO_DRUG = {
    "of": _words("dose doses dosage dosing mg course use instead trial"),
    "to": _words("allergic allergy switch switching switched alternative alternatives reaction"),
    "on": _words("is be stay remain currently already also now started him her them patient pt he she been"),
}
_OF_A_DRUG = _words(
    "dose doses dosing dosage tablet tablets capsule capsules injection infusion cream allergy therapy po iv "
    "bid tid qid qd daily prn er xr xl sr contraindicated dialyzable dialysable renally"
)
_JUDGEMENTS = _words("safe ok okay appropriate recommended allowed acceptable suitable")
_DONE_TO_A_DRUG = _words("used taken crushed combined adjusted reduced stopped held avoided dosed")
_JOINING = _words("and or plus vs versus")
_AFTER_A_PATIENT = _words("on off a an the some any his her their more another")


def is_quantity(view: str, start: int, end: int) -> bool:
    """Whether the number at this place has a unit after it or a test's name before it."""
    if _UNIT.match(view, end):
        return True
    last = _LAST_WORD.search(view, max(0, start - 24), start)
    return last is not None and last[1] in _MEASURES


def is_eponym(passage: Passage, index: int) -> bool:
    """Whether the word is part of a term such as "Wilson's disease" or "Stevens-Johnson"."""
    word = passage[index]
    listed = word.key in _LISTED_EPONYMS
    if listed and (
        (passage[index + 1].gap == "-" and passage[index + 1].key in _LISTED_EPONYMS)
        or (word.gap == "-" and passage[index - 1].key in _LISTED_EPONYMS)
    ):
        return True
    last = index
    while last < index + 2 and (
        (passage[last + 1].gap == "-" and passage[last + 1].key not in _HEADS)
        or (listed and passage.after(last) in _LISTED_EPONYMS)
    ):
        last += 1
    following = passage[last + 1]
    head = following.key if following.gap in (" ", "-", "' ") else ""
    if listed or word.key.removesuffix("s") in _LISTED_EPONYMS:
        return head in (ENGLISH["heads"] if passage[last].possessive else _HEADS) or (
            word.possessive
            and passage.before(index) in ("has", "with", "of", "known")
            and not _owns(passage, index)
        )
    if passage[last].possessive:
        return head in ENGLISH["heads"] and head not in (
            "catheter",
            "ulcer",
            "fracture",
            "lymphoma",
            "angina",
        )
    return head in ENGLISH["heads"] or head in (
        "score",
        "index",
        "trial",
        "study",
        "protocol",
        "procedure",
        "risk",
    )


def _owns(passage: Passage, index: int) -> bool:
    return passage[index + 1].follows_closely and passage[index + 1].sort is not Sort.FUNCTION


def is_in_a_drugs_place(passage: Passage, index: int) -> bool:
    """Whether only a drug could stand here. The answer must be able to say that it has no rule for it."""
    word, following = passage[index], passage[index + 1]
    before, after = passage.before(index), passage.after(index)
    if word.possessive or (after and following.sort in _NAMELIKE):
        return False
    if before in _TAKING or passage[index - 2].key in _LEADS_TO_DRUG.get(before, ()):
        return True
    if before in ("for", "to", "in", "patient", "pt") and passage.names_a_drug:
        return False
    dosed = _DOSE.match(passage.view, word.end) is not None
    if before in _GIVING:
        drug_follows = any(
            passage[index + offset].sort is Sort.DRUG for offset in range(1, 5 if dosed else 2)
        )
        asks_of_a_patient = before in ("have", "get") and not dosed and passage.names_a_drug
        return not (drug_follows or after in _AFTER_A_PATIENT or asks_of_a_patient)
    if dosed or after in _OF_A_DRUG:
        return True
    if (
        before in _JOINING and passage[index - 2].sort is Sort.DRUG and following.sort is not Sort.CLINICAL
    ) or (
        after in _JOINING and passage[index + 2].sort is Sort.DRUG and before not in ("for", "to", "about")
    ):
        return True
    if passage.names_a_drug:
        return after == "be" and passage.after(index + 1) in ("used", "taken", "combined")
    if after == "be":
        return passage.after(index + 1) in _DONE_TO_A_DRUG
    return after in _JUDGEMENTS and passage.after(index + 1) not in ("on", "to")
