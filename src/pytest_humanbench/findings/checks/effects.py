"""Verdicts on a direction: one-sided tests on independent units."""

import dataclasses
from collections.abc import Sequence
from math import nan
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from pytest_humanbench.evidence.comparisons import Comparison, Fit, MedianToo
from pytest_humanbench.evidence.estimates import estimate
from pytest_humanbench.evidence.measures import Bounds, Combination, Measure
from pytest_humanbench.evidence.scales import Shares, number, p_text, span
from pytest_humanbench.findings.checks.validity import too_few_valid
from pytest_humanbench.findings.records import EffectCheck
from pytest_humanbench.stats.regression import Coefficient
from pytest_humanbench.stats.replication import Effect, above_other, above_zero, positive_slope

ALPHA = 0.01


class _Shown(NamedTuple):
    """How an effect is put to readers."""

    label: str
    estimate: float
    reference: float
    expected: str
    bounds: Bounds | None = None


def check_effect(comparison: Comparison, total: Combination) -> EffectCheck:
    """Whether the weighted sum of means lies beyond the comparison's null, in people's direction."""
    arms = [term.measure for term in total.terms]
    if unusable := too_few_valid(EffectCheck, *arms):
        return unusable
    check = _check(_test(comparison, total), comparison.sign, arms, _shown(comparison, total))
    if isinstance(comparison.rule, MedianToo) and check.verdict == "replicated":
        typical, needed = _median_effect(comparison, total), comparison.rule.by
        if not typical >= needed - 1e-9:
            check.verdict = "not_replicated"
            check.message += f"; the median unit differs by {number(typical)}, under the {number(needed)} needed"
    return check


def check_slope(covariance: Measure, outcome: Measure, cause: Measure, sign: int) -> EffectCheck:
    """Whether `outcome` moves with `cause` across units, in the direction of `sign`."""
    if unusable := too_few_valid(EffectCheck, covariance, cause):
        return unusable
    pairs = [(fmean(x), fmean(y)) for x, y in zip(cause.units, outcome.units, strict=True) if x and y]
    effect = positive_slope([x for x, _ in pairs], [sign * y for _, y in pairs])
    shown = _Shown(f"slope of {outcome.label} on {cause.label}", sign * effect.estimate, 0.0, _sign_name(sign))
    return _check(effect, sign, [covariance], shown)


def check_coefficient(terms: Measure, fit: Fit, sign: int) -> EffectCheck:
    """Whether a regression's coefficient has the sign of `sign`."""
    if unusable := too_few_valid(EffectCheck, terms):
        unusable.units = fit.units
        return unusable
    if fit.estimate is None:
        message = f"{terms.label}: {fit.units:,} units cannot tell it from the other factors and the controls"
        return EffectCheck(verdict="inconclusive", key=terms.key, label=terms.label, units=fit.units, message=message)
    coefficient = Coefficient(fit.estimate, nan if fit.error is None else fit.error, fit.df, np.empty(0))
    low, high = sorted(sign * end for end in coefficient.interval(0.90))
    effect = Effect(sign * fit.estimate, low, high, coefficient.one_sided_p(sign), "robust t")
    return _check(effect, sign, [terms], _Shown(terms.label, fit.estimate, 0.0, _sign_name(sign)))


def _test(comparison: Comparison, total: Combination) -> Effect:
    """The effect, signed so that people's direction is positive.

    One or two samples get the tests that hold for tied and skewed answers; anything else gets Student's.
    """
    sign, null = comparison.sign, comparison.null
    first, *others = (term.measure for term in total.terms)
    if first.is_one_sample and comparison.weights == [1]:
        return _against_number(first, sign, null)
    if len(others) == 1 and first.is_one_sample and others[0].is_one_sample:
        other_sign = -sign * comparison.weights[1]
        values = [sign * (comparison.weights[0] * mean - null) for mean in first.means]
        return above_other(values, [other_sign * mean for mean in others[0].means])
    found = estimate(total)
    signed = found._replace(mean=sign * (found.mean - null))
    _, low, high = signed.interval()
    return Effect(signed.mean, low, high, signed.p_above(0), "t")


def _against_number(measure: Measure, sign: int, null: float) -> Effect:
    values = [sign * mean for mean in measure.means]
    effect = above_zero([value - sign * null for value in values])
    is_unanimous = set(values) == {max(sign, 0)}
    if measure.bounds == (0, 1) and 0 < null < 1 and is_unanimous:
        # The opposite answer may only be rare, which sign flips ignore.
        chance = (null if sign > 0 else 1 - null) ** len(values)
        return dataclasses.replace(effect, p_value=max(effect.p_value, chance))
    return effect


def _median_effect(comparison: Comparison, total: Combination) -> float:
    for term in total.terms:
        term.measure.require_one_sample("median_by")
    medians = (term.weight * median(term.measure.means or [nan]) for term in total.terms)
    return comparison.sign * (sum(medians) - comparison.null)


def _shown(comparison: Comparison, total: Combination) -> _Shown:
    side = "above" if comparison.sign > 0 else "below"
    first, *others = (term.measure for term in total.terms)
    if comparison.weights == [1, -1] and not comparison.null:
        reference = estimate(others[0]).mean
        expected = f"{side} {number(reference)} (its {others[0].label} in {_condition(others[0])})"
        return _Shown(first.label, estimate(first).mean, reference, expected, first.bounds)
    label, bounds = (_sum_label(total), None) if others else (first.label, first.bounds)
    return _Shown(label, estimate(total).mean, comparison.null, f"{side} {number(comparison.null)}", bounds)


def _sum_label(total: Combination) -> str:
    parts = [
        f"{'+' if term.weight > 0 else '−'} {term.measure.label} in {_condition(term.measure)}" for term in total.terms
    ]
    return " ".join(parts).removeprefix("+ ")


def _condition(measure: Measure) -> str:
    return measure.cell.rpartition(".")[0]


def _sign_name(sign: int) -> str:
    return "positive" if sign > 0 else "negative"


def _check(effect: Effect, sign: int, arms: Sequence[Measure], shown: _Shown) -> EffectCheck:
    """`effect` is signed so that people's direction is positive; the check reports it unsigned again."""
    low, high = (effect.low, effect.high) if sign > 0 else (-effect.high, -effect.low)
    shares = Shares(shown.bounds)
    sizes = " and ".join(f"{len(arm.groups):,}" for arm in arms)
    return EffectCheck(
        verdict="replicated" if effect.p_value < ALPHA else "not_replicated",
        key=arms[0].key,
        label=shown.label,
        estimate=shares.level(shown.estimate),
        anchor=shares.level(shown.reference),
        interval=(shares.step(low), shares.step(high)),
        units=len(arms[0].groups),
        valid_share=min(arm.valid_share for arm in arms),
        p_value=Shares(None).step(effect.p_value),
        range=shown.bounds,
        keeps_direction=bool(effect.estimate > 1e-12),
        test=effect.method,
        message=f"{shown.label}: model {number(shown.estimate)}; as in people, it should be {shown.expected}; "
        f"difference {span(low, high, signed=True)}, {p_text(effect.p_value)} against {ALPHA}; n = {sizes}",
    )
