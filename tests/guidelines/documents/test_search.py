import pytest

from guidelines.documents.kidneys import speaks_of_kidneys
from tests.guidelines.documents.samples import HANDBOOK, as_json, label

KOREAN = """\
# 만성 콩팥병 진료 지침

## 식이

단백질 섭취는 하루 0.8 g/kg으로 제한한다.

## 가려움증

보습제를 바른다.
"""


@pytest.fixture
def library(index, write):
    index.add(write("labels.json", as_json(label(), label("metformin", "Glumetza"))))
    index.add(write("handbook.md", HANDBOOK))
    index.add(write("korean.md", KOREAN))
    return index


def first_sections(index, questions):
    return {each: next((found.section for found in index.search(each)), None) for each in questions}


def test_kidney_passages_lead_with_dosing_and_contraindications(library):
    found = library.about_kidneys("zorbatinib", 10)
    assert [each.section for each in found[:2]] == ["2.2 Dosage in Renal Impairment", "4 Contraindications"]
    assert {each.section[0] for each in found} == {"2", "4", "8"}
    assert {each.drug for each in found} == {"zorbatinib"}
    assert library.about_kidneys("warfarin") == ()


def test_the_sites_own_word_on_a_drug_is_among_its_kidney_passages(library):
    *from_label, own = library.about_kidneys("metformin")
    assert [each.section[0] for each in from_label] == ["2", "4"]
    assert (own.source, own.section, own.drug) == ("CKD handbook", "Glucophage", "metformin")
    assert [each.section for each in library.about_kidneys("gabapentin")] == ["Doses"]


def test_a_drug_that_only_shares_a_passage_with_the_kidneys_is_not_quoted(index, write):
    index.add(write("a.md", "# Ward notes\n\nGive warfarin at six. Halve gabapentin in renal failure."))
    assert index.about_kidneys("warfarin") == ()
    assert len(index.about_kidneys("gabapentin")) == 1


def test_questions_find_the_section_that_answers_them(library):
    expected = {
        "blood pressure target in CKD?": "Blood pressure",
        "What BP should we aim for in [NAME_1], a diabetic with chronic kidney disease?": "Blood pressure",
        "만성콩팥병 환자의 혈압 목표는 얼마인가요?": "Blood pressure",
        "Hb goal in CKD": "Anaemia",
        "How should high potassium be handled?": "Hyperkalaemia",
        "고칼륨혈증은 어떻게 치료하나요?": "Hyperkalaemia",
        "단백질 섭취 제한은?": "식이",
        "protein intake in CKD": "식이",
        "가려움증은 어떻게 하나요?": "가려움증",
        "zorbatinib dose at CrCl 25": "2.2 Dosage in Renal Impairment",
        "메트포르민을 신기능 저하 환자에게 써도 되나요?": "2.2 Dosage in Renal Impairment",
        "Is Zorbex ok in pregnancy?": "8.1 Pregnancy",
        "lactic acidosis": "5.1 Lactic Acidosis",
        '"blood pressure" AND (target*) -- \'; ^ {} \x00 \\': "Blood pressure",
    }
    assert first_sections(library, expected) == expected


def test_a_question_that_nothing_fits_gets_nothing(library):
    questions = [
        "What is the weather like?",
        "How do I reset my password?",
        "오늘 날씨 어때요?",
        "phosphate target in CKD",
        "blood pressure target after a stroke",
        "treatment of lactic acidosis",
        "warfarin dose in CKD",
        "zorbatinib price in Rome",
        "what is the dose?",
        "[NAME_1]",
        'NEAR("" OR *',
        "",
    ]
    assert first_sections(library, questions) == dict.fromkeys(questions)


def test_a_passing_mention_answers_only_the_whole_question(index, write):
    index.add(
        write("leaflet.txt", "Ask a doctor before you use this if you have high blood pressure or CKD.")
    )
    assert index.search("blood pressure target in CKD?") == ()
    index.add(
        write("notes.txt", "For all adults who are seen here with CKD, keep blood pressure below 130/80.")
    )
    assert [each.source for each in index.search("blood pressure target in CKD?")] == ["notes"]


def test_each_named_drug_gets_a_passage_of_its_own_label(library):
    found = library.search("renal dosing of Zorbex and metformin", 2)
    assert [each.drug for each in found] == ["zorbatinib", "metformin"]


@pytest.mark.parametrize(
    "text",
    ["advanced renal cell carcinoma", "adrenal insufficiency", "EGFR-positive tumours", "a CCR5 antagonist"],
)
def test_look_alikes_are_not_about_kidney_function(text):
    assert not speaks_of_kidneys(text)
