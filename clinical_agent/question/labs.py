"""The tests that a question names."""

from functools import cache

from clinical_agent.question.text import ends_with, regex
from guidelines.phrases import Phrases
from tools.records.record import LabTest
from tools.records.units import DEFINITIONS

# Wordings of running text, beyond the names that head a laboratory's table. None marks a false friend.
_WORDINGS: dict[LabTest | None, str] = {
    "creatinine": "creatine, creatinin, creatnine, cretinine, creatanine, creatinie, creatnin, 크레아틴, "
    "크레아티닌치",
    "cystatin_c": "cysc",
    "egfr": "e-gfr, egfrcr, egfrcys, 사구체 여과율",
    "crcl": "cr cl, cl cr, cr clearance, creat clearance, clearance, ecrcl, cockcroft-gault, "
    "cockcroft, 청소율",
    "bun": "blood urea nitrogen",
    "hba1c": "hgba1c, hb a1c, 당화 혈색소",
    "uacr": "urine albumin, microalbumin",
    "weight": "weighs, weigh, weighing",
    "height": "ht, how tall",
    "platelets": "platelet, plts",
    None: "vitamin k, vit k, k-dur, k-tab, urine creatinine, urine cr, urinary creatinine, urine potassium, "
    "urine k, "
    "creatine kinase, creatinine kinase, potassium chloride, potassium citrate, potassium sparing, "
    "losartan potassium, "
    "potassium supplement, weight loss, weight gain, weight management, weight based, molecular weight, "
    "ideal weight, "
    "ideal body weight, adjusted weight, adjusted body weight, birth weight, bun/cr, bun/creatinine, "
    "protein/creatinine, "
    "paxil cr, ambien cr, coreg cr, sinemet cr, 신장, 비타민 k, 소변 크레아티닌, 이상 체중, 체중 감량",
}
_DIGIT = regex(r"\d$")


@cache
def _phrases() -> Phrases[LabTest | None]:
    names = [(name, test) for test, definition in DEFINITIONS.items() for name in definition.names]
    return Phrases([*names, *((name, test) for test, cell in _WORDINGS.items() for name in cell.split(", "))])


def find_tests(text: str) -> list[tuple[int, int, LabTest]]:
    """The "k" of "5k units" is a thousand, not potassium."""
    return [
        (start, end, test)
        for start, end, test in _phrases().find(text)
        if test and not (end - start == 1 and ends_with(_DIGIT, text, start, 1))
    ]
