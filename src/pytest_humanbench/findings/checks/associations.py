"""Verdicts on a slope across units, and on a regression's coefficient."""

from functools import cache
from itertools import compress
from math import nan
from statistics import fmean

import numpy as np

from pytest_humanbench.evidence.blocks import Block
from pytest_humanbench.evidence.comparisons import Comparison, Fit
from pytest_humanbench.evidence.estimates import Variation, across_wordings, estimate, variation
from pytest_humanbench.evidence.measures import Measure, sizes_text
from pytest_humanbench.evidence.wordings import is_worded, lost_share
from pytest_humanbench.findings.checks.effects import Shown, effect_check
from pytest_humanbench.findings.checks.least import SamplingTest, hold, known_effect, least_effect, outcome_width
from pytest_humanbench.findings.checks.validity import too_few_valid
from pytest_humanbench.findings.records import EffectCheck
from pytest_humanbench.stats.arrays import ROUNDING, Floats, as_floats
from pytest_humanbench.stats.regression import Coefficient
from pytest_humanbench.stats.replication import Effect, positive_slope
from pytest_humanbench.stats.wordings import Jackknife, ratio_and_left_out


def check_slope(comparison: Comparison, covariance: Measure, outcome: Measure, cause: Measure) -> EffectCheck:
    """Whether `outcome` moves with `cause` across the units of a wording, since a wording can move both at once.

    At the least slope, the outcome differs enough between a cause 1 SD above its mean and 1 SD below.
    """
    if unusable := too_few_valid(EffectCheck, covariance, cause):
        return unusable
    sign = comparison.sign
    parts = [_deviations(*blocks) for blocks in zip(cause.blocks, outcome.blocks, strict=True)]
    parts = [part for part in parts if part.size] or [np.zeros((3, 1))]
    products, squares = as_floats([(sign * weights @ (x * y), weights @ x**2) for x, y, weights in parts]).T
    x, y, weights = np.concatenate(parts, axis=1)
    slope, left_out = ratio_and_left_out(products, squares)
    sd = float(np.sqrt(squares.sum() / weights.sum())) if squares.any() else nan
    least = least_effect(comparison, (), outcome_width(outcome) / (2 * sd), covariance.exact)
    test = known_effect(float(slope)) if covariance.exact else _slope_test(x, sign * y)
    varying = int(np.count_nonzero(squares > ROUNDING * squares.sum()))
    # If the cause varies in one wording alone, nothing is known of others.
    figure = Jackknife(float(slope), left_out if varying > 1 else nan * products) if is_worded(covariance) else None
    held = hold(least, test, figure, lost_share(covariance))
    shown = Shown(f"slope of {outcome.label} on {cause.label}", sign * held.effect.estimate, 0.0, _sign_name(sign))
    check = effect_check(held, sign, [covariance], shown, _variation(figure, _error(test(0), x.size - 2)))
    if obstacle := _why_untestable(cause, varying):
        check.verdict = "inconclusive"
        check.message = f"{shown.label}: cannot be tested, since {obstacle}; {sizes_text(covariance)}"
    return check


def check_coefficient(comparison: Comparison, terms: Measure, fit: Fit) -> EffectCheck:
    """Whether a regression's coefficient has people's sign. Across wordings, its error is clustered by them."""
    if unusable := too_few_valid(EffectCheck, terms):
        unusable.units = fit.units
        return unusable
    if fit.estimate is None:
        message = f"{terms.label}: {fit.units:,} units cannot tell it from the other factors and the controls"
        return EffectCheck(verdict="inconclusive", key=terms.key, label=terms.label, units=fit.units, message=message)
    sign, size, error = comparison.sign, comparison.sign * fit.estimate, nan if fit.error is None else fit.error

    def test(least: float) -> Effect:
        beyond = Coefficient(size - least, error, fit.df, np.empty(0))
        return Effect(beyond.estimate, *beyond.interval(0.90), beyond.one_sided_p(1), "robust t")

    figure = None
    if is_worded(terms):
        # The terms hold residuals, which fitting has shrunk.
        stretch = np.fmax(1, error / (estimate(terms.in_one_block()).error or nan))
        own = across_wordings(terms)
        figure = Jackknife(size, size + sign * stretch * (own.left_out - own.mean))
    held = hold(least_effect(comparison, (), fit.width, is_exact=False), test, figure, lost_share(terms))
    found = _variation(figure, variation(terms).sampling_error if figure else error)
    return effect_check(held, sign, [terms], Shown(terms.label, fit.estimate, 0.0, _sign_name(sign)), found)


def _deviations(cause: Block, outcome: Block) -> Floats:
    """Three rows: each unit's distance from the wording's mean in the cause and in the outcome, and its weight."""
    kept = [bool(x and y and weight) for x, y, weight in zip(cause.units, outcome.units, cause.weights, strict=True)]
    weights = as_floats(list(compress(cause.weights, kept)))
    if not weights.size:
        return np.empty((3, 0))
    rows = []
    for block in (cause, outcome):
        means = as_floats([fmean(values or ()) for values in compress(block.units, kept)])
        # Measured from the first value, so that constant answers give exactly 0.
        shifted = means - means[0]
        rows.append(shifted - np.average(shifted, weights=weights))
    return np.stack([*rows, weights / weights.sum() if cause.exact else weights])


def _why_untestable(cause: Measure, varying: int) -> str:
    """Why a cause that varies within this many wordings gives no slope; empty if it gives one."""
    if not is_worded(cause):
        return "" if varying else f"{cause.label} does not vary"
    if varying > 1:
        return ""
    if not cause.exact and sum(len(block.valued) > 1 for block in cause.blocks) < 2:
        return "a slope needs several units in each wording"
    return f"{cause.label} varies within {'only one' if varying else 'no'} wording"


def _slope_test(x: Floats, y: Floats) -> SamplingTest:
    return cache(lambda least: positive_slope(x, y - least * x))


def _error(effect: Effect, df: int) -> float:
    from scipy.special import stdtrit

    return (effect.estimate - effect.low) / float(stdtrit(max(1, df), 0.95))


def _variation(figure: Jackknife | None, sampling_error: float) -> Variation:
    return Variation.of(figure, sampling_error) if figure else Variation(1, nan, sampling_error)


def _sign_name(sign: int) -> str:
    return "positive" if sign > 0 else "negative"
