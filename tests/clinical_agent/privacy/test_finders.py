import pytest

from guidelines.names import bundled_names
from tests.clinical_agent.privacy.marked import assert_masks_what_is_marked, cases


@pytest.mark.parametrize("question", cases("clean.txt"))
def test_medicine_is_left_as_it_is(masker, question):
    assert masker.session(None).mask(question) == question
    assert masker.session(None).mask(question.lower()) == question.lower()


@pytest.mark.parametrize("marked", cases("identified.txt"))
def test_identifiers_are_masked_and_nothing_else(masker, marked):
    assert_masks_what_is_marked(masker.session(None), marked)


@pytest.mark.parametrize(
    ("question", "masked"),
    [
        ("can mr okonkwo take it", "can mr [NAME_1] take it"),
        ("seen at Northgate Clinic on 3/4/2024", "seen at [PLACE_1] on [DATE_1]"),
        ("MRN 4471920, tel 617-555-0100, a@b.org", "MRN [ID_1], tel [PHONE_1], [EMAIL_1]"),
        ("lives at 12 Alder Road", "lives at [ADDRESS_1]"),
        ("a 93-year-old, not 89 years old", "a 90+-year-old, not 89 years old"),
        ("박지영님의 번호는 010-1234-5678로", "[NAME_1]님의 번호는 [PHONE_1]로"),
    ],
)
def test_placeholders_say_what_kind_of_thing_went(masker, question, masked):
    assert masker.session(None).mask(question) == masked


@pytest.mark.parametrize(
    "template",
    ["{}", "Can this patient take {}?", "is {} ok with eGFR 30", "이 환자에게 {} 투여 가능한가요?"],
)
def test_no_drug_name_is_masked(masker, template):
    questions = [template.format(drug) for drug in bundled_names().words]
    assert len(questions) > 1000
    assert [question for question in questions if masker.session(None).mask(question) != question] == []
