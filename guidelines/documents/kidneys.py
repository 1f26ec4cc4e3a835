"""How much a passage has to say to someone who is dosing a drug by kidney function."""

import re

from guidelines.documents.document import Kind
from guidelines.documents.splitting import sentences

# Cancers, grafts and colic of the kidney are what a drug treats, not a reason to change its dose.
_KIDNEY = re.compile(
    r"\b(?:(?:renal(?:ly)?|kidneys?)\b(?![ -](?:cell|cancer|carcinoma|transplant|allograft|angiomyo|colic))"
    r"|e?gfr\b(?![ -](?:mutation|exon|inhibitor|tki|or alk|express))|e?cr ?cl\b|e?cl ?cr\b|ccr\b(?!-?\d)"
    r"|creatinine(?! (?:phospho)?kinase)|ckd\b|es[rk]d\b|aki\b|crrt\b"
    r"|glomerular filtration|(?:ha?emo)?dialy[sz]|nephrotox|anuri[ac])"
    r"|신기능|신장|콩팥|신부전|신장애|투석|크레아티닌|사구체"
)
_GROWTH_FACTOR = re.compile(r"\bEGFR\b")
_THRESHOLD = re.compile(r"ml ?/ ?min|ml per min")
_ADVICE = re.compile(
    r"\bdos(?:e|es|age|ing)\b|contraindicat|recommend|avoid|do not|should not|용량|금기|감량"
)

_BY_KIND: dict[Kind, int] = {
    "site": 60,
    "dosing": 60,
    "contraindications": 60,
    "populations": 30,
    "boxed": 35,
    "indications": 25,
    "warnings": 25,
    "pharmacology": 10,
    "other": 1,
}


def speaks_of_kidneys(text: str) -> bool:
    return bool(_mentions(text))


def _mentions(text: str) -> int:
    # In capitals and with no unit beside it, EGFR is the growth factor receptor.
    if "EGFR" in text and not _THRESHOLD.search(text.lower()):
        text = _GROWTH_FACTOR.sub("", text)
    return len(_KIDNEY.findall(text.lower()))


def kidney_rank(kind: Kind, heading: str, text: str) -> int:
    """0 for a passage that says nothing of kidney function."""
    is_headed = speaks_of_kidneys(heading)
    mentions = _mentions(text)
    if not is_headed and not mentions:
        return 0
    if kind == "other":
        return _BY_KIND[kind]
    lower = text.lower()
    advises = any(_ADVICE.search(each.lower()) and speaks_of_kidneys(each) for each in sentences(text))
    return (
        _BY_KIND[kind]
        + (20 if is_headed else 10 * speaks_of_kidneys(text[:50]))
        + 12 * bool(mentions and _THRESHOLD.search(lower))
        + 8 * advises
        + min(mentions, 8)
        - 25 * (kind in ("dosing", "site") and not (is_headed or advises or _THRESHOLD.search(lower)))
    )
