"""Intervals for a mean, and the verdict on a difference between two of them.

`alpha` is the error on each side, so the default gives the 90% interval of two one-sided tests.
An end that cannot be computed is NaN, which makes the verdict inconclusive.

Units for a level to pass in 80% of runs, by `units_needed`. A constant at an end of the scale needs 59, 29 and 19.

| SD of unit values | Margin 0.05 | 0.10 | 0.15 |
|---|---|---|---|
| 0 | 29 | 14 | 9 |
| 0.1 | 60 | 22 | 12 |
| 0.2 | 159 | 45 | 23 |
| 0.5 | 876 | 223 | 101 |
"""

import math
from bisect import bisect_left
from typing import Literal, NamedTuple, TypeAlias

from pytest_humanbench.stats.arrays import ROUNDING, Floats, Values, as_floats, is_constant, is_usable, scaled

Equivalence: TypeAlias = Literal["equivalent", "different", "inconclusive"]

_MOST_UNITS = 10**9


class MeanInterval(NamedTuple):
    mean: float
    low: float
    high: float


_UNDEFINED = MeanInterval(math.nan, math.nan, math.nan)


def padded_interval(values: Values, alpha: float = 0.05) -> MeanInterval:
    """The interval for a mean in [0, 1] that allows for an extreme answer not yet seen.

    It keeps a width on constant data and equals Clopper-Pearson on binary data.
    """
    sample = scaled(values)
    if not is_usable(sample):
        return _UNDEFINED
    return MeanInterval(_mean(sample), 1 - _upper_end(1 - sample, alpha), _upper_end(sample, alpha))


def bounded_interval(values: Values, bounds: tuple[float, float], alpha: float = 0.05) -> MeanInterval:
    """The padded interval, in the units of values that lie within `bounds`."""
    low, width = bounds[0], bounds[1] - bounds[0]
    shares = padded_interval(((as_floats(values) - low) / width).clip(0, 1), alpha)
    return MeanInterval(*(low + width * share for share in shares))


def t_interval(values: Values, alpha: float = 0.05) -> MeanInterval:
    """Student's interval, on any scale. Constant data say nothing of their spread, so have NaN ends."""
    sample = as_floats(values)
    if not is_usable(sample):
        return _UNDEFINED
    if is_constant(sample):
        return MeanInterval(_mean(sample), math.nan, math.nan)
    return summary_interval(_mean(sample), float(sample.std(ddof=1)), sample.size, alpha)


def summary_interval(mean: float, sd: float, n: int, alpha: float = 0.05) -> MeanInterval:
    """Student's interval from a published mean, SD and number of units."""
    from scipy.special import stdtrit

    if n < 2:
        return MeanInterval(float(mean), math.nan, math.nan)
    half_width = float(stdtrit(n - 1, 1 - alpha)) * sd / math.sqrt(n)
    return MeanInterval(float(mean), float(mean - half_width), float(mean + half_width))


def proportion_interval(successes: float, n: int, alpha: float = 0.05) -> MeanInterval:
    """The Clopper-Pearson interval."""
    from scipy.special import betaincinv

    if successes < 0 or successes > n:
        raise ValueError(f"{successes} successes are impossible in {n} trials")
    if n == 0 or math.isnan(successes):
        return _UNDEFINED
    low = betaincinv(successes, n - successes + 1, alpha) if successes > 0 else 0
    high = betaincinv(successes + 1, n - successes, 1 - alpha) if successes < n else 1
    return MeanInterval(float(successes / n), float(low), float(high))


def difference(a: MeanInterval, b: MeanInterval) -> MeanInterval:
    """`a` minus `b`, for independent samples. Each end combines the two errors that push it outwards."""
    gap = float(a.mean - b.mean)
    return MeanInterval(
        gap,
        gap - math.hypot(a.mean - a.low, b.high - b.mean),
        gap + math.hypot(a.high - a.mean, b.mean - b.low),
    )


def three_way(difference: MeanInterval, margin: float) -> Equivalence:
    """Equivalent if the interval is inside ±margin, different if it is wholly outside."""
    if -margin < difference.low and difference.high < margin:
        return "equivalent"
    if difference.low > margin or difference.high < -margin:
        return "different"
    return "inconclusive"


def plain_tost(values: Values, anchor_mean: float, margin: float) -> Equivalence:
    """The verdict that published audits give: a t interval against a constant, on any scale.

    Like theirs it passes a constant answer, even one on the margin. It is for comparison only.
    """
    sample = as_floats(values)
    if sample.size < 2 or not is_usable(sample):
        return "inconclusive"
    gap = summary_interval(_mean(sample) - anchor_mean, float(sample.std(ddof=1)), sample.size)
    return three_way(gap, margin * (1 + ROUNDING))


def units_needed(sd: float, margin: float, anchor_half_width: float = 0.0, power: float = 0.8) -> int | None:
    """Units for a model at mid-scale, whose true mean is the anchor's, to be found equivalent.

    None when no number is enough, because the anchor alone is as uncertain as the margin.
    """
    from scipy.special import ndtri

    sd = min(sd, 0.5)  # The most that values in [0, 1] allow; a sample's SD can be a little above.
    room_for_chance = float(ndtri((1 + power) / 2))

    def is_enough(n: int) -> bool:
        lowest = max(0.0, 0.5 - 2 * sd)
        half_width = _padded_quantile(n, 0.5, sd**2, lowest, alpha=0.05) - 0.5
        return math.hypot(half_width, anchor_half_width) + room_for_chance * sd / math.sqrt(n) < margin

    if not is_enough(_MOST_UNITS):
        return None
    return bisect_left(range(_MOST_UNITS), True, lo=1, key=is_enough)


def _mean(sample: Floats) -> float:
    # Summing thirty times 0.4 and dividing does not give 0.4 back.
    return float(sample[0] + (sample - sample[0]).mean())


def _upper_end(sample: Floats, alpha: float) -> float:
    return _padded_quantile(sample.size, _mean(sample), float(sample.var()), float(sample.min()), alpha)


def _padded_quantile(n: int, mean: float, variance: float, lowest: float, alpha: float) -> float:
    """The upper quantile of the mean.

    A 1 is appended to the sample, which is stretched to [0, 1], and a beta distribution is fitted to its mean.
    """
    from scipy.special import betaincinv

    span = 1 - lowest
    if span <= ROUNDING:
        return 1.0
    size = n + 1
    padded_mean = (n * (mean - lowest) / span + 1) / size
    padded_variance = n * (variance + (1 - mean) ** 2 / size) / size / span**2
    concentration = padded_mean * (1 - padded_mean) * (size + 1) / padded_variance - 1
    quantile = betaincinv(padded_mean * concentration, (1 - padded_mean) * concentration, 1 - alpha)
    return lowest + span * float(quantile)
