"""One-sided tests of a direction, and the statistics that reduce a unit to one number. Any scale.

A t test overstates the evidence in skewed or tied data, which is what models produce. So each test
here also runs the safeguards that suit its data, and reports the largest p-value.

| Question | Test | Safeguards |
|---|---|---|
| Is the mean above a number? | t | Hall's correction for skew, sign flips for ties, exact binomial for two values |
| Is one arm above another? | Welch | Hall's correction, permutation where there are ties |
| Does y rise with x? | t with HC3 errors | Permutation |

Effects have no padding. A constant sample of n units rules out only answers more common than about 5 in n.
"""

import math
from dataclasses import dataclass

import numpy as np

from pytest_humanbench.stats.arrays import (
    ROUNDING,
    Floats,
    Values,
    as_floats,
    is_constant,
    is_usable,
    midranks,
    paired,
)
from pytest_humanbench.stats.shuffles import association_p, mean_difference_p, sign_flip_p

# Beyond this many units that are not zero, flipping signs adds nothing to the t test.
_MOST_FLIPPED = 50


@dataclass(frozen=True)
class Effect:
    """An estimate, its 90% t interval and the one-sided p-value for "above". What is undefined is NaN."""

    estimate: float
    low: float
    high: float
    p_value: float
    method: str


_UNDEFINED = Effect(math.nan, math.nan, math.nan, math.nan, "undefined")


def above_zero(values: Values, seed: int = 0) -> Effect:
    """Whether the mean of the unit values is above zero. Constant values need seven units for p < 0.01."""
    from scipy.special import bdtrc

    sample = as_floats(values)
    if not is_usable(sample):
        return _UNDEFINED
    sample = np.where(np.abs(sample) < 1e-12, 0.0, sample)  # 0.1 + 0.2 - 0.3 in every unit is no effect.
    n, mean = sample.size, float(sample.mean())
    if is_constant(sample):
        return Effect(float(sample[0]), math.nan, math.nan, sign_flip_p(sample, seed), "sign-flip")

    error = float(sample.std(ddof=1)) / math.sqrt(n)
    effect = t_effect(mean, error, n - 1, "t", _third_cumulant_of_mean(sample))
    levels = _levels(sample)
    if levels.size == 2 and levels[0] < 0 < levels[1]:
        # A share against a threshold: a mean of zero fixes how often the higher value comes.
        chance = -levels[0] / (levels[1] - levels[0])
        p_value = float(bdtrc(np.count_nonzero(sample > 0) - 1, n, chance))
        return Effect(mean, effect.low, effect.high, p_value, "exact binomial")
    if levels.size < n and np.count_nonzero(sample) <= _MOST_FLIPPED:
        return safeguarded(effect, sign_flip_p(sample, seed), "sign-flip")
    return effect


def above_other(a: Values, b: Values, seed: int = 0) -> Effect:
    """Whether the mean of `a` is above that of `b`, for independent units."""
    first, second = as_floats(a), as_floats(b)
    if not (is_usable(first) and is_usable(second)):
        return _UNDEFINED
    gap = float(first.mean() - second.mean())
    if min(first.size, second.size) < 2 or (is_constant(first) and is_constant(second)):
        p_value = mean_difference_p(first, second, seed, two_sided=False)
        return Effect(gap, math.nan, math.nan, p_value, "permutation")

    first_variance, second_variance = (float(arm.var(ddof=1)) / arm.size for arm in (first, second))
    variance = first_variance + second_variance
    df = variance**2 / (first_variance**2 / (first.size - 1) + second_variance**2 / (second.size - 1))
    third_cumulant = _third_cumulant_of_mean(first) - _third_cumulant_of_mean(second)
    effect = t_effect(gap, math.sqrt(variance), df, "Welch", third_cumulant)
    if has_ties(first) or has_ties(second):
        return safeguarded(effect, mean_difference_p(first, second, seed, two_sided=False), "permutation")
    return effect


def positive_slope(x: Values, y: Values, seed: int = 0) -> Effect:
    """Whether `y` rises with `x` across units. The error is HC3, which holds when `y` is binary."""
    xs, ys = paired(x, y)
    if not (is_usable(xs) and is_usable(ys)) or is_constant(xs):
        return _UNDEFINED
    if is_constant(ys):
        return Effect(0.0, math.nan, math.nan, math.nan, "undefined")
    estimate, shuffled_p = slope(xs, ys), association_p(xs, ys, seed)
    without_error = Effect(estimate, math.nan, math.nan, shuffled_p, "permutation")
    centred = xs - xs.mean()
    spread = float(centred @ centred)
    residuals = ys - ys.mean() - estimate * centred
    leverage = 1 / xs.size + centred**2 / spread
    fits_exactly = np.abs(residuals).max() <= ROUNDING * np.ptp(ys)
    if leverage.max() > 1 - ROUNDING or fits_exactly:
        return without_error
    error = float(np.linalg.norm(centred * residuals / (1 - leverage))) / spread
    if error == 0:
        return without_error
    return safeguarded(t_effect(estimate, error, xs.size - 2, "robust t"), shuffled_p, "permutation")


def slope(x: Values, y: Values) -> float:
    """The least-squares slope of `y` on `x`: NaN when `x` is constant, exactly 0 when `y` is."""
    variance = covariance(x, x)
    return covariance(x, y) / variance if variance > 0 else math.nan


def covariance(x: Values, y: Values) -> float:
    """The sample covariance: exactly 0 when either side is constant, NaN without data."""
    xs, ys = paired(x, y)
    if not (is_usable(xs) and is_usable(ys)):
        return math.nan
    if is_constant(xs) or is_constant(ys):
        return 0.0
    return _exact_sum((xs - xs.mean()) * (ys - ys.mean())) / (xs.size - 1)


def smoothing_alpha(demands: Values, forecasts: Values) -> float:
    """The share of her last error by which a forecaster moves; `forecasts[t]` was made for `demands[t]`.

    Least squares reads jitter in the forecasts as a reaction, so the change in demand is the
    instrument. There may be one forecast more than demands.
    """
    demand, forecast = as_floats(demands), as_floats(forecasts)
    if forecast.size - demand.size not in (0, 1):
        raise ValueError(f"{demand.size} demands need as many forecasts or one more, not {forecast.size}")
    if forecast.size < 3 or not (is_usable(demand) and is_usable(forecast)):
        return math.nan
    demand = demand[: forecast.size - 1]
    instrument = np.diff(demand)
    errors = _exact_sum(instrument * (demand[1:] - forecast[1:-1]))
    moves = _exact_sum(instrument * np.diff(forecast)[1:])
    return moves / errors if errors else math.nan


def rank_correlation(x: Values, y: Values) -> float:
    """Spearman's correlation; NaN when either side is constant."""
    xs, ys = paired(x, y)
    if not (is_usable(xs) and is_usable(ys)) or is_constant(xs) or is_constant(ys):
        return math.nan
    return float(np.corrcoef(midranks(xs), midranks(ys))[0, 1])


def t_effect(estimate: float, error: float, df: float, method: str, third_cumulant: float = 0.0) -> Effect:
    """Student's test of an estimate, which the third cumulant of its error can only make more cautious."""
    from scipy.special import stdtr, stdtrit

    t = estimate / error
    skew = third_cumulant / error**3
    # Hall's transformation. A sample that misses a long lower tail has a high mean and a small SD at once.
    unskewed = t + skew * t**2 / 3 + skew**2 * t**3 / 27 + skew / 6
    half_width = float(stdtrit(df, 0.95)) * error
    p_value = float(stdtr(df, -min(t, unskewed)))
    return Effect(estimate, estimate - half_width, estimate + half_width, p_value, method)


def safeguarded(effect: Effect, p_value: float, method: str) -> Effect:
    """The effect with this other test's p-value, if that is the larger."""
    if p_value <= effect.p_value:
        return effect
    return Effect(effect.estimate, effect.low, effect.high, p_value, method)


def has_ties(sample: Floats) -> bool:
    return _levels(sample).size < sample.size


def _third_cumulant_of_mean(sample: Floats) -> float:
    return float(np.mean((sample - sample.mean()) ** 3)) / sample.size**2


def _levels(sample: Floats) -> Floats:
    """The distinct values, in order, counting as one those that only rounding tells apart."""
    ordered = np.sort(sample)
    rises = np.diff(ordered, prepend=-np.inf)
    return as_floats(ordered[rises > ROUNDING * np.abs(ordered).max()])


def _exact_sum(terms: Floats) -> float:
    """The sum, or 0 where the terms cancel: a rounding error repeated in every unit would be an effect."""
    total = float(terms.sum())
    return total if abs(total) > ROUNDING * np.abs(terms).sum() else 0.0
