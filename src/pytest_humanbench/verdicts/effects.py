"""Assertions of a direction: one-sided tests on independent units."""

import dataclasses
from statistics import fmean, median

from msgspec.structs import replace

from pytest_humanbench.errors import UsageError
from pytest_humanbench.lab.sample import Measure
from pytest_humanbench.stats.replication import Effect, above_other, above_zero, positive_slope
from pytest_humanbench.verdicts.judging import record, too_few_valid
from pytest_humanbench.verdicts.records import Check, Evidence
from pytest_humanbench.verdicts.scales import Shares, number, p_text, span

ALPHA = 0.01
NAN = float("nan")


def assert_above(measure: Measure, other: Measure | float, *, median_by: float = 0) -> None:
    """The mean over units is above a number, or above a measure of another cell.

    With `median_by`, the median unit must also be at least that far above.
    """
    _assert_beyond(measure, other, 1, median_by)


def assert_below(measure: Measure, other: Measure | float, *, median_by: float = 0) -> None:
    """The mirror of `assert_above`."""
    _assert_beyond(measure, other, -1, median_by)


def assert_rises_with(outcome: Measure, cause: Measure) -> None:
    """Across the units of one cell, the higher `cause` is, the higher `outcome` is."""
    _assert_slope(outcome, cause, 1)


def assert_falls_with(outcome: Measure, cause: Measure) -> None:
    """The mirror of `assert_rises_with`."""
    _assert_slope(outcome, cause, -1)


def _assert_beyond(measure: Measure, other: Measure | float, sign: int, median_by: float) -> None:
    values = [sign * mean for mean in measure.means]
    if isinstance(other, Measure):
        if other.cell == measure.cell:
            raise UsageError(
                f"{measure.label} and {other.label} come from the same units, so they are not independent. "
                "Take their difference with sample.per_unit, and compare that with 0."
            )
        evidence = Evidence("effect", [measure, other], sign=sign)
        others = [sign * mean for mean in other.means]
        effect = above_other(values, others)
        reference = fmean(other.means) if others else NAN
        against = f"{number(reference)} (its {other.label} in {other.cell.rpartition('.')[0]})"
    else:
        evidence = Evidence("effect", [measure], sign=sign, null=other)
        others = [sign * other]
        effect = above_zero([value - sign * other for value in values])
        if measure.bounds == (0, 1) and 0 < other < 1 and set(values) == {max(sign, 0)}:
            # All units say yes, or all no: the opposite answer may only be rare, which sign flips ignore.
            chance = (other if sign > 0 else 1 - other) ** len(values)
            effect = dataclasses.replace(effect, p_value=max(effect.p_value, chance))
        reference, against = other, number(other)
    check = too_few_valid("effect", *evidence.arms)
    if check is None:
        mean = fmean(measure.means) if values else NAN
        expected = f"as in people, it should be {'above' if sign > 0 else 'below'} {against}"
        check = effect_check(measure.label, evidence, effect, mean, reference, expected, measure.bounds)
        typical = median(values) - median(others) if values and others else NAN
        if median_by and check.verdict == "replicated" and not typical >= median_by - 1e-9:
            check.verdict = "not_replicated"
            check.message += f"; the median unit differs by {number(typical)}, under the {number(median_by)} needed"
    record(check, evidence)


def _assert_slope(outcome: Measure, cause: Measure, sign: int) -> None:
    if outcome.cell != cause.cell:
        raise UsageError(f"{outcome.label} and {cause.label} must come from the same cell.")
    pairs = [
        None if x is None or y is None else (fmean(x), fmean(y)) if x and y else ()
        for x, y in zip(cause.units, outcome.units, strict=True)
    ]
    xs, ys = ([pair[index] for pair in pairs if pair] for index in (0, 1))
    label = f"slope of {outcome.label} on {cause.label}"
    # The gate compares unit-level effects: here, each unit's term of the covariance.
    x_mean, y_mean = (fmean(xs), fmean(ys)) if xs else (0, 0)
    terms = [None if pair is None else [(pair[0] - x_mean) * (pair[1] - y_mean)] if pair else [] for pair in pairs]
    covariance = replace(outcome, label=f"covariance of {outcome.label} with {cause.label}", units=terms, bounds=None)
    evidence = Evidence("effect", [covariance], sign=sign)
    check = too_few_valid("effect", covariance, cause)
    if check is None:
        effect = positive_slope(xs, [sign * y for y in ys])
        expected = f"as in people, it should be {'positive' if sign > 0 else 'negative'}"
        check = effect_check(label, evidence, effect, sign * effect.estimate, 0.0, expected, None)
    record(check, evidence)


def effect_check(
    label: str,
    evidence: Evidence,
    effect: Effect,
    estimate: float,
    reference: float,
    expected: str,
    bounds: tuple[float, float] | None,
) -> Check:
    """`effect` is signed so that people's direction is positive; the check reports it unsigned again."""
    low, high = (effect.low, effect.high) if evidence.sign > 0 else (-effect.high, -effect.low)
    shares = Shares(bounds)
    sizes = " and ".join(f"{len(arm.groups):,}" for arm in evidence.arms)
    return Check(
        verdict="replicated" if effect.p_value < ALPHA else "not_replicated",
        method="effect",
        label=label,
        estimate=shares.level(estimate),
        anchor=shares.level(reference),
        interval=(shares.step(low), shares.step(high)),
        units=len(evidence.arms[0].groups),
        valid_share=min(arm.valid_share for arm in evidence.arms),
        p_value=Shares(None).step(effect.p_value),
        range=bounds,
        details={"keeps_direction": bool(effect.estimate > 1e-12), "test": effect.method},
        message=f"{label}: model {number(estimate)}; {expected}; difference {span(low, high, signed=True)}, "
        f"{p_text(effect.p_value)} against {ALPHA}; n = {sizes}",
    )
