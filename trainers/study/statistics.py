"""Tests and intervals for a study's numbers, one from each run."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import stats

from jitcore.arrays import Float64Array
from trainers.intervals import (
    CONFIDENCE,
    FEWEST_FOR_A_CUT,
    Interval,
    mean_interval,
    student_interval,
)

ALPHA = 0.05
DIGITS, DECIMALS = 10, 12  # beyond either, two returns differ only by rounding
MOST_PERMUTATIONS = 20_000  # that an exact test goes through
RESAMPLES = 10_000


def tidy(value: float, scale: float = 0.0) -> float:
    """Drop what rounding has added to a number. A difference takes the `scale` of its parts."""
    size = max(abs(value), abs(scale))
    if not 0 < size < math.inf:
        return float(value)
    return round(float(value), min(DIGITS - math.ceil(math.log10(size)), DECIMALS))


def two_sample(test: str, first: Float64Array, second: Float64Array) -> tuple[float, float]:
    """The effect size and the two-sided p-value."""
    together = np.concatenate([first, second])
    splits = math.comb(len(together), len(first))
    if np.ptp(together) == 0:
        return 0.0, 1.0
    if test == "fisher":  # the values are 1 and 0
        table = np.array([[x.sum(), len(x) - x.sum()] for x in (first, second)], int)
        return float(first.mean() - second.mean()), float(stats.fisher_exact(table).pvalue)
    if test == "mann-whitney":
        # With ties, SciPy's default is an approximation that finds too much in a few runs.
        exact = len(set(together)) < len(together) and splits <= MOST_PERMUTATIONS
        every_split = stats.PermutationMethod(n_resamples=MOST_PERMUTATIONS)
        found = stats.mannwhitneyu(first, second, method=every_split if exact else "auto")
        return float(2 * found.statistic / (len(first) * len(second)) - 1), float(found.pvalue)
    gap = first.mean() - second.mean()
    if np.ptp(first) == np.ptp(second) == 0:  # t is undefined, so count the ways to split the runs
        return math.copysign(math.inf, gap), min(2 / splits, 1.0)
    squares = first.var() * len(first) + second.var() * len(second)
    error, freedom = _welch(first, second)
    p = 2 * stats.t.sf(abs(gap) / error, freedom)
    return float(gap / math.sqrt(squares / (len(together) - 2))), float(p)


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct p-values for their number, by Holm's method."""
    order, corrected = np.argsort(p_values), np.zeros(len(p_values))
    steps = np.array(p_values)[order] * np.arange(len(order), 0, -1)
    corrected[order] = np.maximum.accumulate(steps).clip(max=1)
    return list(corrected.tolist())


def deciding_interval(values: Float64Array) -> Interval:
    """The 95% interval that judges a mean. Too few runs do not show what range they may have."""
    cut = mean_interval(values) if len(values) >= FEWEST_FOR_A_CUT else None
    low, high = cut or student_interval(values)
    return tidy(low), tidy(high)


def rate_interval(successes: Float64Array) -> Interval:
    """Clopper and Pearson's exact 95% interval for the share of values that are 1."""
    found = stats.binomtest(int(successes.sum()), len(successes)).proportion_ci(CONFIDENCE)
    return float(found.low), float(found.high)


def difference_interval(first: Float64Array, second: Float64Array, tests: int = 1) -> Interval:
    """Welch's 95% interval for a difference of means, widened if it is one of several `tests`."""
    gap, reach = first.mean() - second.mean(), 0.0
    if np.ptp(first) or np.ptp(second):
        error, freedom = _welch(first, second)
        reach = error * stats.t.isf(ALPHA / 2 / tests, freedom)
    return tidy(gap - reach, first.mean()), tidy(gap + reach, first.mean())


def ratio_interval(top: Float64Array, bottom: Float64Array) -> Interval | None:
    """A 95% interval for a ratio of means; None unless the lower mean is surely above 0."""
    if deciding_interval(bottom)[0] <= 0:
        return None
    if min(len(top), len(bottom)) < FEWEST_FOR_A_CUT:  # too few to resample
        ratios = np.divide.outer(deciding_interval(top), deciding_interval(bottom))
        return tidy(ratios.min()), tidy(ratios.max())
    rng = np.random.default_rng(0)
    tops, bottoms = (rng.choice(x, (RESAMPLES, len(x))).mean(axis=1) for x in (top, bottom))
    with np.errstate(all="ignore"):
        low, high = np.quantile(tops / bottoms, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return (tidy(low), tidy(high)) if np.isfinite([low, high]).all() else None


def summarise(values: Float64Array, are_successes: bool = False) -> str:
    """A mean with its interval, or with the range of runs that are too few for one."""
    if are_successes and len(values):
        low, high = rate_interval(values)
        return f"{values.sum():.0f} of {len(values)} runs ({low:.0%} to {high:.0%})"
    if len(values) < 2:
        return f"{values[0]:.3f}" if len(values) else "no runs"
    if len(values) < FEWEST_FOR_A_CUT:
        spread = f"{len(values)} runs, from {values.min():.3f} to {values.max():.3f}"
    else:
        spread = "{:.3f} to {:.3f}, {} runs".format(*deciding_interval(values), len(values))
    return f"{values.mean():.3f} ({spread})"


def _welch(first: Float64Array, second: Float64Array) -> tuple[float, float]:
    """The standard error of a difference of means, and its degrees of freedom."""
    a, b = first.var(ddof=1) / len(first), second.var(ddof=1) / len(second)
    return math.sqrt(a + b), (a + b) ** 2 / (a**2 / (len(first) - 1) + b**2 / (len(second) - 1))
