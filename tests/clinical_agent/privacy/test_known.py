from datetime import date

import pytest

from tests.clinical_agent.privacy.marked import assert_masks_what_is_marked
from tools.records.record import Patient


@pytest.mark.parametrize(
    ("name", "marked"),
    [
        ("James Parkinson", "«Parkinson» has Parkinson's disease"),
        ("James Parkinson", "does «parkinson»'s dose change in parkinson disease?"),
        ("James Parkinson", "«james parkinson»'s disease is worse"),
        ("James Parkinson", "«PARKINSON, JAMES» has Parkinson's"),
        ("James Parkinson", "«J. Parkinson», «JP» and «j.p.»"),
        ("Mary Foley", "«foley» has a foley catheter"),
        ("Will Stone", "does «stone» need it for a kidney stone?"),
        ("Will Stone", "Will he need it? Ask «Will»"),
        ("Will Stone", "«will stone» egfr 30"),
        ("Will Stone", "«stone» egfr 30"),
        ("Will Stone", "«will» has gout and will need it, so tell «will» to start"),
        ("Mary Long", "«M.L.» asks how long"),
        ("Paul Obi", "«P O» takes 10 mg p.o."),
        ("José María García López", "«JGL» and «garcia»2"),
        ("박지영", "«지영 박»"),
        ("Ann White", "metformin for «white»? white cells are high"),
        ("Li Na", "«na li» has Na 131"),
        ("Lyrica Rossi", "can «lyrica» take lyrica?"),
        ("Zorblax Quelvix", "can he take «quelvix» 10 mg"),
        ("Jürgen Weiß", "«JUERGEN WEISS», «jurgen», «Jürgen»"),
        ("Sean O'Day", "«oday», «O’Day», «seanoday»"),
        ("Abdul218 Long789", "«abdul218» and «Long789» and «long»"),
        ("박지영", "«박 지영» 환자, «지영»이는, 환자«박지영»의"),
        ("지영 박", "«박지영» 메트포르민"),
        ("王伟", "«王伟» metformin"),
    ],
)
def test_the_patients_name_is_caught_in_any_form_but_not_as_medicine(masker, name, marked):
    assert_masks_what_is_marked(masker.session(Patient("test", "p-100", names=(name,))), marked)


PATIENT = Patient(
    "test",
    "500",
    birth_date=date(1958, 3, 12),
    numbers=("AB-0042000",),
    contacts=("+1 (617) 500-1000",),
    addresses=("7 Long Acre, Reading, 20000",),
)


@pytest.mark.parametrize(
    "marked",
    [
        "«ab 004 2000» or «42000»",
        "ring «500 1000» or «6175001000»",
        "«12 03 1958», «580312», «03121958», «3 12 1958»",
        "«3 12 58», «58-3-12» or «3/12»",
        "pH 3.12, 58 kg, 3/12 nodes",
        "lives at «7 long acre», «reading» «20000»",
        "patient «500» takes metformin 500 mg",
        "a blood pressure reading of 140/90",
    ],
)
def test_the_patients_other_identifiers_are_caught_where_no_pattern_would(masker, marked):
    assert_masks_what_is_marked(masker.session(PATIENT), marked)


@pytest.mark.parametrize("marked", ["«1931»", "«oak st» or «12 oak»", "user «sunny_5»"])
def test_parts_of_the_patients_identifiers_are_caught(masker, marked):
    patient = Patient(
        "test",
        "p-100",
        birth_date=date(1931, 3, 12),
        contacts=("sunny_5@example.org",),
        addresses=("12 Oak Street, Mobile",),
    )
    assert_masks_what_is_marked(masker.session(patient), marked)


def test_a_text_found_clean_for_one_patient_is_still_checked_for_the_next(masker):
    text = "metformin for white?"
    assert masker.session(None).mask(text) == text
    assert masker.session(Patient("test", "1", names=("Ann White",))).mask(text) == "metformin for [NAME_1]?"
