import json

import pytest

from tests.data import outside
from tools.kidney import equations
from tools.records.units import convert

# These rows' published answers disagree with their own inputs; a later correction mends some.
DISPUTED = {3, 22}
MENDED = {21, 23, 25, 36}


def medcalc(calculator):
    rows = map(json.loads, outside("medcalc/kidney.jsonl").read_text(encoding="utf-8").splitlines())
    chosen = [row for row in rows if calculator in row["calculator"] and row["row"] not in DISPUTED]
    assert len(chosen) >= 19
    for row in chosen:
        given = row["inputs"]
        values = {
            name: convert(name, *given[name]) for name in ("creatinine", "weight", "height") if name in given
        }
        values |= {
            "sex": given.get("sex", "").lower(),
            "age": given.get("age", [0])[0],
            "race": given.get("Race"),
        }
        yield (
            values,
            pytest.approx(float(row["corrected_answer" if row["row"] in MENDED else "answer"]), rel=0.01),
        )


def test_ckd_epi_2021_agrees_with_medcalc():
    for given, expected in medcalc("CKD-EPI"):
        assert equations.ckd_epi_2021(given["creatinine"], given["age"], given["sex"]) == expected


def test_mdrd_agrees_with_medcalc_apart_from_its_race_factor():
    for given, expected in medcalc("MDRD"):
        factor = 1.212 if given["race"] == "Black" else 1
        assert equations.mdrd(given["creatinine"], given["age"], given["sex"]) * factor == expected


def test_cockcroft_gault_agrees_with_medcalc_under_its_choice_of_weight():
    for given, expected in medcalc("Cockcroft"):
        actual, ideal = given["weight"], equations.ideal_weight(given["height"], given["sex"])
        bmi = actual / (given["height"] / 100) ** 2
        kg = (
            actual
            if bmi < 18.5
            else min(actual, ideal)
            if bmi < 25
            else equations.adjusted_weight(actual, ideal)
        )
        assert equations.cockcroft_gault(given["creatinine"], given["age"], given["sex"], kg) == expected


def test_weights_and_surface_area_agree_with_medcalc():
    for given, expected in medcalc("Ideal Body"):
        assert equations.ideal_weight(given["height"], given["sex"]) == expected
    for given, expected in medcalc("Adjusted Body"):
        ideal = equations.ideal_weight(given["height"], given["sex"])
        assert equations.adjusted_weight(given["weight"], ideal) == expected
    for given, expected in medcalc("Surface Area"):
        assert equations.unindexed(1.73, given["weight"], given["height"]) == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (equations.ckd_epi_2021(2.3, 65, "male"), 30.74),
        (equations.ckd_epi_2009(2.3, 65, "male"), 28.73),
        (equations.mdrd(2.3, 65, "male"), 28.68),
        (equations.cockcroft_gault(2.3, 65, "male", 70), 31.70),
        (equations.ckd_epi_2009(0.6, 40, "female"), 141 * (0.6 / 0.7) ** -0.329 * 0.993**40 * 1.018),
        (equations.ckd_epi_2021_cystatin(1.8, 1.6, 50, "male"), 135 * 2**-0.544 * 2**-0.778 * 0.9961**50),
        (
            equations.ckd_epi_2021_cystatin(0.35, 0.4, 50, "female"),
            135 * 2**0.219 * 2**0.323 * 0.9961**50 * 0.963,
        ),
        (equations.ckd_epi_2012_cystatin(1.6, 50, "female"), 133 * 2**-1.328 * 0.996**50 * 0.932),
        (equations.ckd_epi_2012_cystatin(0.4, 50, "male"), 133 * 2**0.499 * 0.996**50),
        (equations.bedside_schwartz(0.5, 100), 82.6),
        (equations.ckid_u25(1, 10, "female", 100), 36.1 / 1.008**2),
        (equations.ckid_u25(1, 14, "male", 100), 39.0 * 1.045**2),
        (equations.ckid_u25(1, 20, "male", 100), 50.8),
    ],
)
def test_worked_examples(value, expected):
    assert value == pytest.approx(expected, abs=0.01)


def test_half_rounds_up_and_stages_follow_the_whole_number():
    assert [equations.whole(value) for value in (28.5, 29.49, 29.5)] == [29, 29, 30]
    stages = [equations.stage(value) for value in (90, 89, 60, 59, 45, 44, 30, 29, 15, 14)]
    assert stages == ["G1", "G2", "G2", "G3a", "G3a", "G3b", "G3b", "G4", "G4", "G5"]
    assert [equations.albuminuria(value) for value in (29, 30, 300, 301)] == ["A1", "A2", "A2", "A3"]
