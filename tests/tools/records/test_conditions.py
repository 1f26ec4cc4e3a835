import pytest

from tools.records.conditions import dialysis_in, dialysis_of, is_pregnancy

DIALYSIS = {
    "hemodialysis": [
        "Haemodialysis",
        "ESRD on HD",
        "ESRD on hemodialysis via AV fistula",
        "ESRD on hemodialysis, not a transplant candidate",
        "Anuric with no residual function on hemodialysis",
        "Hemodialysis-associated hypotension",
        "혈액투석",
        "말기신부전 혈액 투석 중",
    ],
    "peritoneal": ["Continuous ambulatory peritoneal dialysis", "CAPD", "ESKD on PD", "복막투석"],
    "continuous": [
        "CRRT",
        "CVVHDF",
        "AKI on CVVH",
        "Continuous venovenous hemodiafiltration",
        "Continuous renal replacement therapy",
        "Hemodialysis, continuous",
        "Performance of Urinary Filtration, Continuous, Greater than 18 hours Per Day",
        "지속적 신대체요법",
        "지속적 정정맥 혈액투석여과",
        "CRRT중",
    ],
    "unspecified": [
        "Dependence on renal dialysis",
        "Patient's noncompliance with renal dialysis",
        "AKI requiring dialysis",
        "투석 환자",
    ],
    None: [
        "CKD stage 5, not on dialysis",
        "CKD 5 not yet on hemodialysis",
        "CKD 5 not on HD",
        "Non-dialysis-dependent CKD",
        "Predialysis care",
        "Pre-dialysis education",
        "AKI not requiring renal replacement therapy",
        "History of hemodialysis",
        "Dialysis declined",
        "Creation of arteriovenous fistula for hemodialysis",
        "Insertion of peritoneal dialysis catheter",
        "Displacement of vascular dialysis catheter, initial encounter",
        "Dialysis education",
        "End-stage renal disease",
        "Melanoma on PD-1 inhibitor",
        "Huntington disease (HD)",
        "투석 전 만성콩팥병",
        "비투석 만성신부전",
        "혈액투석 교육",
        "혈액투석을 위한 동정맥루 조성술",
        "투석 안 함",
    ],
}


@pytest.mark.parametrize("kind", DIALYSIS)
def test_dialysis_is_told_from_talk_of_dialysis(kind):
    assert {text: dialysis_in(text) for text in DIALYSIS[kind]} == dict.fromkeys(DIALYSIS[kind], kind)


def test_a_code_counts_only_in_its_own_system_and_text_can_sharpen_it():
    assert dialysis_of([("http://hl7.org/fhir/sid/icd-10-cm", "Z99.2")], [], None) == "unspecified"
    assert dialysis_of([("urn:example:local", "90935")], [], None) is None
    assert dialysis_of([("http://snomed.info/sct", "265764009")], ["CVVHD"], None) == "continuous"


def test_pregnancy_is_told_from_talk_of_pregnancy():
    pregnant = ["Normal pregnancy", "28 weeks gestation of pregnancy", "Unplanned pregnancy", "임신 20주"]
    others = ["Not pregnant", "History of ectopic pregnancy", "Pregnancy test negative", "임신 계획"]
    others += ["Past pregnancy history of miscarriage (situation)", "Hypertension"]
    assert [text for text in pregnant + others if is_pregnancy([], [text])] == pregnant
    assert is_pregnancy([("http://hl7.org/fhir/sid/icd-10-cm", "Z34.90")], [])
