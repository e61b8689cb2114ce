"""Verdicts follow from the data."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from scipy import stats

from trainers.intervals import mean_interval
from trainers.study.design import Claim
from trainers.study.statistics import difference_interval, holm, tidy, two_sample
from trainers.study.verdicts import judge

BASE = np.arange(10.0)
DATA = {
    "ours": BASE + 30,  # 34.5, from 32.3 to 36.7
    "near": BASE + 30.5,
    "low": BASE + 10,
    "a little lower": BASE + 26.5,  # p is 0.026
    "as much lower": BASE + 26.5,
    "high": BASE + 50,
    "one": BASE[:1] + 40,
    "three": np.array([0.3, 0.7, 0.98]),
    "three more": np.array([0.17, 0.19, 0.21]),
    "nine of ten": (BASE > 0) * 1.0,
    "two of ten": (BASE > 7) * 1.0,
    "zero": np.zeros(10),
    "negative": -BASE - 1,
    "ceiling": np.array([1, 1, 1, 1, 1, 0.97]),
}


def verdict_on(lacks_runs=False, **keys):
    results = SimpleNamespace(
        names=lambda claim: claim.conditions,
        values=lambda claim, name, level=None: DATA[name],
        levels=lambda claim, by: [{}],
        lacks_runs=lambda name: lacks_runs,
        plan=SimpleNamespace(shortened=set()),
    )
    return judge(results, replace(Claim(text="", check="same", conditions=("ours",)), **keys))


@pytest.mark.parametrize(
    ("keys", "verdict"),
    [
        ({"check": "higher", "than": ("low",)}, "holds"),
        ({"check": "higher", "than": ("low", "near")}, "not shown"),
        ({"check": "higher", "than": ("a little lower",)}, "holds"),
        ({"check": "higher", "than": ("a little lower", "as much lower")}, "not shown"),
        ({"check": "higher", "than": ("high",)}, "does not hold"),
        ({"check": "higher", "than": ("one",)}, "too few runs"),
        ({"than": ("near",), "margin": 4}, "holds"),
        ({"than": ("near",), "margin": 3}, "not shown"),
        ({"than": ("near",)}, "not shown"),
        ({"than": ("low",), "margin": 4}, "does not hold"),
        ({"than": ("low",), "margin": 30}, "holds"),
        ({"than": ("low",)}, "does not hold"),
        ({"conditions": ("three", "three more"), "margin": 0.1}, "not shown"),
        ({"conditions": ("three", "three more")}, "not shown"),
        ({"check": "between", "low": 32, "high": 37}, "holds"),
        ({"check": "between", "low": 30, "high": 35}, "not shown"),
        ({"check": "between", "low": 35}, "not shown"),
        ({"check": "between", "low": 37}, "does not hold"),
        ({"check": "between", "conditions": ("ceiling",), "low": 0.9, "high": 1}, "holds"),
        ({"check": "between", "conditions": ("three",), "low": 0.25}, "not shown"),
        ({"check": "ratio", "than": ("low",), "low": 2, "high": 3}, "holds"),
        ({"check": "ratio", "than": ("low",), "low": 2.3}, "not shown"),
        ({"check": "ratio", "than": ("low",), "low": 3}, "does not hold"),
        (
            {"check": "ratio", "conditions": ("three",), "than": ("three more",), "low": 1.2},
            "not shown",
        ),
        ({"check": "every_run_between", "low": 31}, "does not hold"),
        ({"check": "every_run_between", "low": 30}, "holds"),
        ({"check": "every_run_between", "low": 30, "lacks_runs": True}, "not judged"),
        ({"check": "every_run_below", "than": ("one",)}, "holds"),
    ],
)
def test_verdicts(keys, verdict):
    assert verdict_on(**keys).verdict == verdict


@pytest.mark.parametrize("bottom", ["zero", "negative"])
def test_a_ratio_needs_a_mean_above_zero(bottom):
    found = verdict_on(check="ratio", than=(bottom,), low=-100)
    assert found.verdict == "not shown"
    assert f"{bottom} to be clearly above zero" in found.reason


def test_statistics_by_hand():
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])
    high, low = np.array([4.0, 5, 6]), np.array([1.0, 2, 3])
    assert two_sample("mann-whitney", high, low) == pytest.approx((1, 0.1))
    assert two_sample("t-test", low, high) == pytest.approx((-3, stats.ttest_ind(low, high).pvalue))
    assert two_sample("t-test", np.ones(3), np.ones(3)) == (0, 1)


@pytest.mark.parametrize("test", ["mann-whitney", "t-test"])
def test_ties_make_three_runs_no_more_telling(test):
    assert two_sample(test, np.ones(3), np.zeros(3))[1] == pytest.approx(0.1)


def test_intervals_are_scipys():
    first, second = BASE**2, BASE[:6]
    welch = stats.ttest_ind(first, second, equal_var=False)
    assert difference_interval(first, second) == pytest.approx(welch.confidence_interval(0.95))
    assert two_sample("t-test", first, second)[1] == pytest.approx(welch.pvalue)
    assert mean_interval(first) == pytest.approx(
        stats.ttest_1samp(first, 0).confidence_interval(0.95)
    )


@given(st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=12))
def test_an_interval_stays_within_the_data(values):
    low, high = mean_interval(np.array(values))
    assert min(values) <= low <= high <= max(values)


def test_tidying_drops_rounding_and_nothing_else():
    assert tidy(1.0000000000000004) == tidy(0.9999999999999999) == 1
    assert tidy(0.1 + 0.2 - 0.3) == tidy(1e9 + 0.1 - 1e9 - 0.1, scale=1e9) == 0
    assert tidy(1_000_000.1) < tidy(1_000_000.2)
    assert tidy(1e-9) < tidy(2e-9)


def test_success_rates_get_exact_tests_and_intervals():
    assert two_sample("fisher", DATA["nine of ten"], DATA["two of ten"]) == pytest.approx(
        (0.7, 2 * (10 * 45 + 10) / 167_960)  # by counting the tables with these margins
    )
    rates = {"success": 1, "conditions": ("nine of ten",)}
    assert verdict_on(check="higher", than=("two of ten",), **rates).verdict == "holds"
    assert (
        verdict_on(check="between", low=0.55, **rates).verdict == "holds"
    )  # the interval is from 0.555
    assert verdict_on(check="between", low=0.56, **rates).verdict == "not shown"
    assert (
        verdict_on(check="between", high=0.1, success=1, conditions=("zero",)).verdict
        == "not shown"
    )
