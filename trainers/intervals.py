"""95% intervals for a mean."""

import math

import numpy as np

from jitcore.arrays import Float64Array

CONFIDENCE = 0.95
# A mean lies outside the range of five values about 6% of the time, and of three values 25%.
FEWEST_FOR_A_CUT = 5

Interval = tuple[float, float]


def student_interval(values: Float64Array) -> Interval:
    """Student's interval, from two values or more."""
    from scipy.special import stdtrit

    quantile = stdtrit(len(values) - 1, (1 + CONFIDENCE) / 2)
    reach = quantile * np.std(values, ddof=1) / math.sqrt(len(values))
    return float(np.mean(values) - reach), float(np.mean(values) + reach)


def mean_interval(values: Float64Array) -> Interval | None:
    """Student's interval, cut to the range of the values. One value gives none.

    Under `FEWEST_FOR_A_CUT` values, what is left is little more than their range, and covers
    less than 95%.
    """
    if len(values) < 2:
        return None
    low, high = np.clip(student_interval(values), np.min(values), np.max(values))
    return float(low), float(high)
