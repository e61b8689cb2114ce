"""Compare a study's conditions, and judge its claims."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations, product

import numpy as np

from inputcheck.values import Table
from jitcore.arrays import Float64Array
from trainers.intervals import FEWEST_FOR_A_CUT, Interval
from trainers.study.design import Claim, Comparison, chosen_test
from trainers.study.results import Results
from trainers.study.statistics import (
    ALPHA,
    deciding_interval,
    difference_interval,
    holm,
    rate_interval,
    ratio_interval,
    summarise,
    tidy,
    two_sample,
)

HOLDS, FAILS, UNCLEAR = "holds", "does not hold", "not shown"
NO_DATA, NOT_JUDGED = "too few runs", "not judged"
Values = Mapping[str, Float64Array]  # a number from each run, by condition


@dataclass
class Contrast:
    """A test of one condition against another."""

    level: str
    first: str
    second: str
    first_mean: float
    second_mean: float
    effect: float  # by the test: Cliff's delta, Cohen's d, or the difference of two rates
    p: float
    corrected_p: float = 1.0  # by Holm's method, within its claim or table


@dataclass
class Verdict:
    """What the data say of a claim."""

    claim: Claim
    ours: list[str]  # the figures that it rests on
    contrasts: list[Contrast] = field(default_factory=list)
    verdict: str = NO_DATA
    reason: str = ""  # why it is left open, if the figures do not show that


def contrasts(results: Results, asked: Claim | Comparison, by: str | None = None) -> list[Contrast]:
    """Test each pair that has at least two runs a side."""
    names = [name for name in results.names(asked) if name not in asked.than]
    pairs = list(product(names, asked.than) if asked.than else combinations(names, 2))
    found = []
    for level, pair in product(results.levels(asked, by), pairs):
        first, second = (results.values(asked, name, level) for name in pair)
        if min(len(first), len(second)) > 1:
            means = tidy(first.mean()), tidy(second.mean())
            tested = two_sample(chosen_test(asked), first, second)
            found.append(Contrast(_describe(level), pair[0], pair[1], *means, *tested))
    for each, corrected in zip(found, holm([each.p for each in found]), strict=True):
        each.corrected_p = corrected
    return found


def judge(results: Results, claim: Claim) -> Verdict:
    """A claim of several parts gets the verdict of its weakest."""
    names = [name for name in results.names(claim) if name not in claim.than]
    values = {name: results.values(claim, name) for name in (*names, *claim.than)}
    found = Verdict(
        claim,
        [f"{name}: {summarise(each, claim.success is not None)}" for name, each in values.items()],
    )
    every_run = claim.check.startswith("every_run")
    if results.plan.shortened & values.keys():
        found.verdict, found.reason = NOT_JUDGED, "it needs runs of the full length"
        return found
    if min(map(len, values.values())) < (1 if every_run else 2):
        return found

    if claim.check in ("higher", "same"):
        found.contrasts = contrasts(results, claim)
    parts = _CHECKS[claim.check](found, names, values)
    found.verdict = max(parts, key=[HOLDS, UNCLEAR, FAILS].index)
    if every_run and found.verdict == HOLDS and any(map(results.lacks_runs, names)):
        found.verdict, found.reason = NOT_JUDGED, "it is about every run, and some are missing"
    return found


def _higher(found: Verdict, names: list[str], values: Values) -> list[str]:
    parts = []
    for each in found.contrasts:
        significant = each.corrected_p <= ALPHA
        parts.append((HOLDS if each.effect > 0 else FAILS) if significant else UNCLEAR)
    return parts


def _same(found: Verdict, names: list[str], values: Values) -> list[str]:
    """An equivalence test: two one-sided tests, each at half of `ALPHA`."""
    margin = found.claim.margin
    if margin is None:
        found.reason = "only a `margin` can show that two conditions are the same"
        return [FAILS if each.corrected_p <= ALPHA else UNCLEAR for each in found.contrasts]
    parts = []
    for each in found.contrasts:
        pair = values[each.first], values[each.second]
        interval = difference_interval(*pair)
        found.ours.append(
            "{} less {}: {:.3f} to {:.3f}, against a margin of {:g}".format(
                each.first, each.second, *interval, margin
            )
        )
        # Every pair must pass, so passing needs no correction; but any one may fail by chance.
        widened = difference_interval(*pair, tests=len(found.contrasts))
        if _place(widened, -margin, margin) == FAILS:
            parts.append(FAILS)
        else:
            parts.append(HOLDS if _place(interval, -margin, margin) == HOLDS else UNCLEAR)
    return parts


def _between(found: Verdict, names: list[str], values: Values) -> list[str]:
    parts = []
    for name in names:
        is_rate = found.claim.success is not None
        interval = (rate_interval if is_rate else deciding_interval)(values[name])
        if len(values[name]) < FEWEST_FOR_A_CUT and not is_rate:
            found.ours.append(
                "from so few runs, {} may be {:.3f} to {:.3f}".format(name, *interval)
            )
        parts.append(_place(interval, found.claim.low, found.claim.high))
    return parts


def _ratio(found: Verdict, names: list[str], values: Values) -> list[str]:
    parts = []
    for top, bottom in product(names, found.claim.than):
        interval = ratio_interval(values[top], values[bottom])
        if interval is None:
            found.reason = f"a ratio needs the mean of {bottom} to be clearly above zero"
            parts.append(UNCLEAR)
            continue
        ratio = values[top].mean() / values[bottom].mean()
        found.ours.append(
            "{} / {}: {:.2f} ({:.2f} to {:.2f})".format(top, bottom, ratio, *interval)
        )
        parts.append(_place(interval, found.claim.low, found.claim.high))
    return parts


def _every_run(found: Verdict, names: list[str], values: Values) -> list[str]:
    claim, runs = found.claim, np.concatenate([values[name] for name in names])
    if claim.check == "every_run_below":
        passed = runs < min(tidy(values[name].mean()) for name in claim.than)
    else:
        passed = (runs >= tidy(claim.low)) & (runs <= tidy(claim.high))
    found.ours.append(
        f"{passed.sum()} of {len(runs)} runs; they span {runs.min():.3f} to {runs.max():.3f}"
    )
    return [HOLDS if passed.all() else FAILS]


_CHECKS = {
    "higher": _higher,
    "same": _same,
    "between": _between,
    "ratio": _ratio,
    "every_run_between": _every_run,
    "every_run_below": _every_run,
}


def _place(interval: Interval, low: float, high: float) -> str:
    """A figure holds if its whole interval is in a range, and fails if it is wholly outside."""
    low, high = tidy(low), tidy(high)
    if low <= interval[0] and interval[1] <= high:
        return HOLDS
    return FAILS if interval[1] < low or interval[0] > high else UNCLEAR


def _describe(level: Table) -> str:
    return ", ".join(str(v) if k == "env" else f"{k} = {v}" for k, v in level.items())
