import pytest

from tools.kidney.stability import Change, fall, rise


@pytest.mark.parametrize(
    ("latest", "earlier", "expected"),
    [
        (1.2, [(2, 0.9)], Change("48_hours", 0.9)),
        (1.2, [(2.1, 0.9)], None),
        (1.19, [(1, 0.9)], None),
        (1.5, [(1, 1.4), (7, 1.0)], Change("7_days", 1.0)),
        (1.5, [(30, 0.9), (60, 1.0), (90, 3.0)], Change("year_median", 1.0)),
        (1.5, [(366, 0.5)], None),
        (2.8, [(0, 1.29)], None),
    ],
)
def test_rise(latest, earlier, expected):
    assert rise(latest, earlier) == expected


def test_a_fall_mirrors_a_rise_within_the_week_only():
    assert fall(2.0, [(1, 2.3)]) == Change("48_hours", 2.3)
    assert fall(2.0, [(5, 3.0)]) == Change("7_days", 3.0)
    assert fall(2.0, [(5, 2.9), (20, 6.0)]) is None


def test_a_stated_baseline_counts_without_a_time():
    assert rise(1.4, [], stated_baseline=1.0) == Change("stated", 1.0)
    assert fall(1.4, [], stated_baseline=2.0) == Change("stated", 2.0)
