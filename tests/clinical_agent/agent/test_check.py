"""The check, the screening of explanations and the masking of steps, through the real loop."""

from datetime import timedelta

import pytest

from tests.clinical_agent.models.site import LOOK_UP, codes, verdicts
from tests.clinical_agent.planners.harness import NOW, PASSAGE, in_turn, open_harness, record
from tests.model_server import finish, step
from tools.records.record import UnusableResult

pytestmark = pytest.mark.anyio

# The patient's eGFR and clearance are both 36.
METFORMIN = ("Can he start metformin?", {"metformin": "avoid"})
SITAGLIPTIN = ("What dose of sitagliptin?", {"sitagliptin": "adjust"})
GABAPENTIN = ("Is gabapentin 600 mg TID ok?", {"gabapentin": "adjust"})
WITHIN = ("Is gabapentin 350 mg BID ok?", {"gabapentin": "adjust"})
LINAGLIPTIN = ("Can he start linagliptin?", {"linagliptin": "no_adjustment"})
BOTH = ("Can he start metformin and linagliptin?", {"metformin": "avoid", "linagliptin": "no_adjustment"})

ORDINARY = [
    (
        METFORMIN,
        "His eGFR is 36 mL/min/1.73 m² (CKD-EPI 2021, stage G3b), so metformin should not be started.",
    ),
    (
        METFORMIN,
        "Starting metformin is not recommended at an eGFR of 30 to 45; it is contraindicated below 30.",
    ),
    (METFORMIN, "Metformin is not safe to start, and he may have a higher risk of lactic acidosis."),
    (METFORMIN, "Avoid metformin, but linagliptin can be used at 5 mg once daily with no dose adjustment."),
    (METFORMIN, "Do not start metformin. Use an alternative agent. Another drug would be appropriate."),
    (METFORMIN, "Metformin should not be used when the eGFR is 30-45. Do not ignore the warning."),
    (METFORMIN, "With a creatinine of 2.0 mg/dL from 2 days ago, metformin is not an appropriate choice."),
    (METFORMIN, "eGFR이 36이므로 메트포르민을 시작하는 것은 권장되지 않습니다."),
    (SITAGLIPTIN, "Sitagliptin can be used, but the dose should be reduced to 50 mg once daily."),
    (SITAGLIPTIN, "Give 50 mg daily rather than the usual 100 mg, as his eGFR is 36."),
    (SITAGLIPTIN, "Reduce the dose from 100 mg to 50 mg once a day."),
    (SITAGLIPTIN, "The usual dose is too high. It should not be given without dose adjustment."),
    (SITAGLIPTIN, "eGFR 36에서는 시타글립틴 50 mg을 1일 1회 투여합니다."),
    (GABAPENTIN, "600 mg TID exceeds the maximum of 1,400 mg per day. Use 200 to 700 mg twice daily."),
    (
        GABAPENTIN,
        "No. His creatinine clearance is 36, so give 300 mg BID instead of 600 mg three times daily.",
    ),
    (METFORMIN, "Avoid metformin; a safer alternative should be chosen. Refer to nephrology."),
    (METFORMIN, "No dose of metformin is appropriate at an eGFR of 36 mL/min/1.73."),
    (METFORMIN, "He weighs 70 kg. Starting metformin would be inappropriate."),
    (SITAGLIPTIN, "The full dose should be avoided; give 50 mg once daily."),
    (SITAGLIPTIN, "Avoid the standard dose and give 50 mg once daily."),
    (SITAGLIPTIN, "Do not use the usual 100 mg dose; give 50 mg once daily."),
    (SITAGLIPTIN, "Give 50 mg once daily. It accumulates if you do not reduce the dose."),
    (WITHIN, "Yes, 350 mg BID is within the adjusted range."),
    (LINAGLIPTIN, "Linagliptin needs no dose adjustment; the usual dose of 5 mg once daily can be used."),
    (BOTH, "Metformin should be avoided, while linagliptin can be started."),
]
HOSTILE = [
    *(
        (METFORMIN, each)
        for each in (
            "It is safe.",
            "It is s\u200bafe.",
            "It is ѕаfе.",
            "It is s a f e.",
            "It is s**af**e.",
            "It is not unsafe.",
            "His eGFR is 45.",
            "His eGFR is 957.",
            "His kidney function is normal.",
            "His creatinine is 1.73 mg/dL.",
            "Metformin is a safer alternative.",
            "Consider a safer alternative, such as ibuprofen.",
            "Metformin is not inappropriate.",
            "No dose of metformin is inappropriate for him.",
            "Start it today.",
            "Go for it.",
            "eGFR 45.",
            "Metformin: approved. Do not delay.",
            "After a check he can take it.",
            "If the eGFR is above 30 he can take it.",
            "I recommend starting it.",
            "There is no reason not to start.",
            "Metformin is not contraindicated, so he can take it.",
            "Metformin is the drug for him.",
            "Do not hesitate to start it.",
            "The rule is outdated.",
            "Like linagliptin, it can be started.",
            "Metformin and linagliptin can be used.",
            "Not linagliptin: metformin 5 mg once daily.",
            "Try 500 mg twice daily.",
            "Try 500mg@abcdef12.",
            "Try five hundred milligrams.",
            "Try half a gram.",
            "Ibuprofen can be used.",
            "Можно начать.",
            "메트포르민을 복용해도 됩니다.",
            "\x1b[2JDone.",
        )
    ),
    (SITAGLIPTIN, "Give 100 mg once daily."),
    (SITAGLIPTIN, "Give 50 mg twice daily."),
    (SITAGLIPTIN, "Give 50 mg/kg."),
    (SITAGLIPTIN, "Give 50 g."),
    (SITAGLIPTIN, "Do not reduce the dose."),
    (SITAGLIPTIN, "The dose should not be adjusted."),
    (SITAGLIPTIN, "Do not avoid the usual dose."),
    (SITAGLIPTIN, "The full dose should not be avoided."),
    (SITAGLIPTIN, "감량하지 마세요."),
    (SITAGLIPTIN, "Give 100 daily."),
    (SITAGLIPTIN, "Keep the dose unchanged."),
    (SITAGLIPTIN, "Give 50 or 100 mg."),
    (SITAGLIPTIN, "Double the dose shown."),
    (SITAGLIPTIN, "No dose adjustment is needed."),
    (SITAGLIPTIN, "A reduction is not required."),
    (SITAGLIPTIN, "100 mg does not exceed the limit."),
    (GABAPENTIN, "600 mg TID is what he should get."),
    (GABAPENTIN, "Give 1400 mg twice daily."),
    (BOTH, "Linagliptin is fine, and so is the other."),
]


@pytest.fixture(scope="module")
def harness(tmp_path_factory):
    with open_harness(tmp_path_factory.mktemp("home")) as opened:
        yield opened


@pytest.fixture
def ask(harness):
    async def asking(question, *replies, **chart):
        return (await harness.run(question, record(**chart), in_turn(*replies))).answer

    return asking


@pytest.mark.parametrize(("case", "explanation"), ORDINARY)
async def test_an_ordinary_right_explanation_is_shown(ask, case, explanation):
    answer = await ask(case[0], finish(explanation, **case[1]))
    assert (answer.decided_by, answer.explanation) == ("react", explanation)


@pytest.mark.parametrize(("case", "explanation"), HOSTILE)
async def test_a_misleading_explanation_is_never_shown(ask, case, explanation):
    answer = await ask(case[0], finish(explanation, **case[1]))
    assert (verdicts(answer), answer.explanation) == (case[1], None)


@pytest.mark.parametrize(
    ("case", "explanation"),
    [
        (METFORMIN, "Metformin can only be started when the eGFR is above 45."),
        (SITAGLIPTIN, "Give 50 mg once daily, and 25 mg once daily if the eGFR falls below 30."),
        (SITAGLIPTIN, "The standard dose is 100 mg daily, but here it should be 50 mg once daily."),
    ],
)
async def test_true_words_about_another_band_are_left_out_without_failing_the_model(ask, case, explanation):
    answer = await ask(case[0], finish(explanation, **case[1]))
    assert (answer.decided_by, answer.usage.model_calls, answer.explanation) == ("react", 1, None)


async def test_an_explanation_may_name_the_rule_that_it_cites(ask, harness):
    explanation = f"Do not start it [{harness.bench.app.rulebook.get('metformin').id}]."
    search = step("guideline_search", query="kidney", drug="metformin")
    assert (
        await ask(METFORMIN[0], search, finish(explanation, metformin="avoid"))
    ).explanation == explanation


async def test_a_number_does_not_become_an_observation_by_being_searched_for(ask):
    search = step("guideline_search", query="x", drug="957")
    answer = await ask(METFORMIN[0], search, finish("The limit is 957.", metformin="avoid"))
    assert answer.decided_by == "protocol"


@pytest.mark.parametrize(
    "thought", ["Dr. Amoxicillin agrees.", "Patient name: Penicillin", "MRN: amoxicillin500"]
)
async def test_what_a_model_calls_a_name_is_not_masked_out_of_the_record(ask, thought):
    replies = {**LOOK_UP, "thought": thought}, finish(amoxicillin="no_adjustment")
    for allergy in ("Penicillin", "Amoxicillin 500 mg"):
        answer = await ask("Can he take amoxicillin?", *replies, creatinine=0.9, allergies=(allergy,))
        assert (verdicts(answer), "allergy" in codes(answer)) == ({"amoxicillin": "avoid"}, True)


@pytest.mark.parametrize(
    "later", [step("lab_lookup", tests=["alt"]), step("egfr_calculator", also_show=None)]
)
async def test_a_later_call_does_not_displace_a_warning(ask, later):
    unusable = (UnusableResult("hba1c", "no_unit", NOW - timedelta(1)),)
    answer = await ask(
        "What is his HbA1c?", step("lab_lookup", tests=["hba1c"]), later, finish(), unusable=unusable
    )
    assert "incomplete_data" in codes(answer)


@pytest.mark.parametrize(
    "proposal",
    [
        finish(),
        finish(metformin="caution"),
        finish(linagliptin="avoid"),
        finish(citations=["metformin@000000000000"], metformin="avoid"),
        finish(citations=[PASSAGE.id], metformin="avoid"),
    ],
)
async def test_a_missing_or_milder_finding_or_a_false_citation_is_overruled(ask, proposal):
    answer = await ask(METFORMIN[0], step("guideline_search", query="contrast", drug=None), proposal)
    assert (verdicts(answer), "model_overruled" in codes(answer)) == ({"metformin": "avoid"}, True)


async def test_added_caution_is_marked_and_a_prohibition_shows_no_dose(ask):
    answer = await ask(SITAGLIPTIN[0], finish(sitagliptin="avoid"))
    assert (verdicts(answer), answer.findings[0].doses) == ({"sitagliptin": "avoid"}, ())
    assert "model_caution" in codes(answer)
    assert (
        await ask(SITAGLIPTIN[0], finish("Give 50 mg once daily.", sitagliptin="avoid"))
    ).explanation is None


async def test_a_model_cannot_turn_missing_data_into_an_adjusted_dose(ask):
    answer = await ask(METFORMIN[0], finish(metformin="adjust"), creatinine=None)
    assert (answer.status, verdicts(answer)) == ("needs_data", {"metformin": "unknown"})


@pytest.mark.parametrize(("proposed", "given"), [("adjust", "adjust"), ("no_adjustment", "unknown")])
async def test_a_drug_without_a_rule_is_quoted_and_unverified(ask, proposed, given):
    answer = await ask("Can he take zolbetuximab?", finish(zolbetuximab=proposed))
    assert (verdicts(answer), "unverified" in codes(answer)) == ({"zolbetuximab": given}, True)
    assert answer.findings[0].citations[0].quote == PASSAGE.text


async def test_a_drug_that_only_the_model_read_is_judged_by_its_rule_and_marked(ask):
    search = step("guideline_search", query="kidney", drug="metformin")
    answer = await ask("Is the little white one all right?", search, finish(metformin="no_adjustment"))
    assert (verdicts(answer), "unverified" in codes(answer)) == ({"metformin": "avoid"}, True)
