"""Tests between conditions, and verdicts on claims."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from jitcore.arrays import Array
from trainers.scoring import mean_interval
from trainers.study.design import Claim, Comparison
from trainers.study.results import Results

ALPHA = 0.05
HOLDS, FAILS, UNCLEAR, NO_DATA = "holds", "does not hold", "not shown", "too few runs"


@dataclass
class Contrast:
    level: str
    first: str
    second: str
    first_mean: float
    second_mean: float
    effect: float  # Cliff's delta for Mann-Whitney, Cohen's d for the t-test
    p: float
    corrected_p: float = 1.0  # by Holm's method, within its claim or table


class Verdict(NamedTuple):
    claim: Claim
    ours: list[str]
    contrasts: list[Contrast]
    verdict: str


def two_sample(test: str, first: Array, second: Array) -> tuple[float, float]:
    """The effect size and the two-sided p-value."""
    if np.ptp(np.r_[first, second]) == 0:
        return 0.0, 1.0
    if test == "mann-whitney":
        found = stats.mannwhitneyu(first, second)
        return float(2 * found.statistic / (len(first) * len(second)) - 1), float(found.pvalue)
    squares = first.var() * len(first) + second.var() * len(second)
    spread, gap = math.sqrt(squares / (len(first) + len(second) - 2)), first.mean() - second.mean()
    if spread < 1e-12:
        return math.copysign(math.inf, gap), 0.0
    welch = stats.ttest_ind_from_stats(
        first.mean(), first.std(ddof=1), len(first), second.mean(), second.std(ddof=1), len(second),
        equal_var=False,
    )  # fmt: skip
    return float(gap / spread), float(welch.pvalue)


def holm(p_values: Sequence[float]) -> list[float]:
    order, corrected = np.argsort(p_values), np.zeros(len(p_values))
    steps = np.array(p_values)[order] * np.arange(len(order), 0, -1)
    corrected[order] = np.maximum.accumulate(steps).clip(max=1)
    return list(corrected.tolist())


def contrasts(results: Results, asked: Claim | Comparison, by: str | None = None) -> list[Contrast]:
    """Test each pair that has at least two runs a side."""
    names = [name for name in results.names(asked) if name not in asked.than]
    pairs = list(product(names, asked.than) if asked.than else combinations(names, 2))
    found = []
    for level, pair in product(results.levels(asked, by), pairs):
        first, second = (results.values(asked, name, level) for name in pair)
        if min(len(first), len(second)) > 1:
            means, tested = (first.mean(), second.mean()), two_sample(asked.test, first, second)
            found.append(Contrast(describe_level(level), pair[0], pair[1], *means, *tested))
    for each, corrected in zip(found, holm([each.p for each in found]), strict=True):
        each.corrected_p = corrected
    return found


def describe_level(level: dict[str, Any]) -> str:
    return ", ".join(str(v) if k == "env" else f"{k} = {v}" for k, v in level.items())


def summarise(values: Array) -> str:
    if not len(values):
        return "no runs"
    interval = mean_interval(values)
    spread = " ({:.3f} to {:.3f}, {} runs)".format(*interval, len(values)) if interval else ""
    return f"{values.mean():.3f}{spread}"


def judge(results: Results, claim: Claim) -> Verdict:
    names = [name for name in results.names(claim) if name not in claim.than]
    values = {name: results.values(claim, name) for name in (*names, *claim.than)}
    ours = [f"{name}: {summarise(each)}" for name, each in values.items()]
    tested = contrasts(results, claim) if claim.check in ("higher", "same") else []
    if min(map(len, values.values())) < (1 if claim.check.startswith("every_run") else 2):
        return Verdict(claim, ours, tested, NO_DATA)

    if claim.check == "higher":
        each = [
            UNCLEAR if c.corrected_p > ALPHA else HOLDS if c.effect > 0 else FAILS for c in tested
        ]
    elif claim.check == "same":
        each = [HOLDS if c.corrected_p > ALPHA else FAILS for c in tested]
    elif claim.check == "between":
        each = [_placed(claim, values[n].mean(), mean_interval(values[n])) for n in names]
    elif claim.check == "ratio":
        each = []
        for first, second in product(names, claim.than):
            ratio, interval = _ratio(values[first], values[second])
            ours.append(
                "{} / {}: {:.2f} ({:.2f} to {:.2f})".format(first, second, ratio, *interval)
            )
            each.append(_placed(claim, ratio, interval))
    else:
        runs = np.concatenate([values[name] for name in names])
        if claim.check == "every_run_below":
            passed = runs < min(values[name].mean() for name in claim.than)
        else:
            passed = (runs >= claim.low - 1e-9) & (runs <= claim.high + 1e-9)
        ours.append(
            f"{passed.sum()} of {len(runs)} runs; they span {runs.min():.3f} to {runs.max():.3f}"
        )
        each = [HOLDS if passed.all() else FAILS]
    worst = max(each, key=[HOLDS, UNCLEAR, FAILS].index, default=NO_DATA)
    return Verdict(claim, ours, tested, worst)


def _placed(claim: Claim, value: float, interval: tuple[float, float] | None) -> str:
    """A figure holds inside the claimed range, and fails if its whole interval lies outside."""
    low, high = interval or (value, value)
    if claim.low <= value <= claim.high:
        return HOLDS
    return FAILS if high < claim.low or low > claim.high else UNCLEAR


def _ratio(first: Array, second: Array) -> tuple[float, tuple[float, float]]:
    """A ratio of means, with its 95% bootstrap interval."""
    chance = np.random.default_rng(0)
    tops, bottoms = (chance.choice(x, (10_000, len(x))).mean(axis=1) for x in (first, second))
    with np.errstate(all="ignore"):
        low, high = np.percentile(tops / bottoms, [2.5, 97.5])
        return float(first.mean() / second.mean()), (float(low), float(high))
