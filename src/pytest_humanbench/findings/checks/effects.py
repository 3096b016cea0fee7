"""Verdicts on a direction: a sum of means lies beyond a number, by more than the least size."""

import dataclasses
from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import NamedTuple

from msgspec.structs import replace

from pytest_humanbench.errors import listed
from pytest_humanbench.evidence.comparisons import Comparison, MedianToo
from pytest_humanbench.evidence.estimates import (
    Variation,
    across_wordings,
    estimate,
    in_one_wording,
    is_known,
    median,
    split_sum,
    term_means,
    variation,
    wording_bounds,
)
from pytest_humanbench.evidence.measures import (
    Bounds,
    Combination,
    Measure,
    Operand,
    Term,
    is_mean,
    measures_of,
    sizes_text,
    terms_of,
)
from pytest_humanbench.evidence.scales import Shares, number, p_text, span
from pytest_humanbench.evidence.wordings import is_difference, is_worded, lost_share
from pytest_humanbench.findings.checks.least import ALPHA, Held, hold, known_effect, least_effect, outcome_width
from pytest_humanbench.findings.checks.validity import too_few_valid
from pytest_humanbench.findings.checks.wordings import cover
from pytest_humanbench.findings.records import EffectCheck
from pytest_humanbench.people.anchors import Anchor
from pytest_humanbench.stats.replication import Effect, above_other, above_zero
from pytest_humanbench.stats.sums import SampledMean, sum_above
from pytest_humanbench.stats.wordings import Jackknife


class Shown(NamedTuple):
    """How an effect is put to readers."""

    label: str
    estimate: float
    reference: float
    expected: str
    bounds: Bounds | None = None


def check_effect(comparison: Comparison, total: Combination, people: Sequence[Anchor] = ()) -> EffectCheck:
    """Whether the weighted sum of means lies beyond the comparison's null, in people's direction."""
    arms, sign, null = measures_of(total), comparison.sign, comparison.null
    if unusable := too_few_valid(EffectCheck, *arms):
        return unusable
    is_exact = all(arm.exact for arm in arms)
    least = least_effect(comparison, people, max(map(outcome_width, arms)), is_exact)
    figure = None
    if is_worded(*arms):
        own = across_wordings(total)
        figure = Jackknife(sign * (own.mean - null), sign * (own.left_out - null), own.other_error)
    if is_exact:
        test = known_effect(sign * (estimate(total).mean - null))
    else:
        sampling_test = sum_test if is_difference(total.terms) else _sampling_test
        test = partial(sampling_test, in_one_wording(total) * sign, sign * null)
    held = hold(least, test, figure, max(map(lost_share, arms)))
    check = effect_check(held, sign, arms, _shown(comparison, total), variation(total))
    rule = comparison.rule
    if isinstance(rule, MedianToo) and held.is_shown and (miss := _median_miss(comparison, total, rule.by)):
        check.verdict = "not_replicated"
        check.message += f"; {miss}"
    if comparison.few_groups and check.verdict == "not_replicated" and held.effect.high > least.size:
        check.verdict = "inconclusive"
        check.message += "; these few groups do not rule it out, and the profile standard plays more"
    return check


def check_manipulation(comparison: Comparison, total: Combination, is_share: bool) -> EffectCheck:
    """Whether the manipulation was noticed: by an effect on the check, or by enough correct answers to it."""
    arm = total.terms[0].measure
    check = too_few_valid(EffectCheck, arm) if is_share else check_effect(comparison, total)
    if check is None and not arm.size:
        check = EffectCheck(
            verdict="inconclusive", key=arm.key, label=arm.label, message=f"{arm.label}: no unit has it"
        )
    if check is None:
        share, needed = arm.mean, comparison.null
        check = EffectCheck(
            verdict="replicated" if share >= needed - 1e-9 else "not_replicated",
            key=arm.key,
            label=arm.label,
            estimate=Shares(None).step(share),
            anchor=needed,
            units=arm.size,
            valid_share=arm.valid_share,
            range=(0, 1),
            keeps_direction=share >= needed - 1e-9,
            message=f"{arm.label}: {share:.0%} pass in {_condition(arm)}, and {needed:.0%} must; {sizes_text(arm)}",
        )
        cover(check, variation(arm), Shares(None))
        if check.verdict == "replicated" and not wording_bounds(arm).low >= needed - 1e-9:
            check.verdict = "inconclusive"
    check.is_manipulation_check = True
    outcome = {"replicated": "is passed", "not_replicated": "is failed"}.get(check.verdict, "cannot be judged")
    check.message = f"the manipulation check {outcome}: {check.message}"
    return check


def sum_test(total: Operand, null: float, least: float = 0) -> Effect:
    """Whether a sum in one wording is more than `least` above `null`, with no shuffling of its units."""
    known, sampled = split_sum(terms_of(total))
    return sum_above(sampled, null + least - known)


def _sampling_test(total: Operand, null: float, least: float) -> Effect:
    """Whether a sum in one wording is more than `least` above `null`.

    One or two samples get permutation tests where answers are tied, and larger sums a score test.
    """
    terms = terms_of(total)
    known, sampled_arms = split_sum(terms)
    beyond = null + least - known
    sampled = [term for term in terms if not term.measure.exact]
    weights, are_plain = [term.weight for term in sampled], all(term.measure.is_one_sample for term in sampled)
    if are_plain and weights in ([1], [-1]):
        return against_number(sampled[0].measure, int(weights[0]), weights[0] * beyond)
    if are_plain and weights in ([1, -1], [-1, 1]) and not _share_units(*sampled_arms):
        first, second = ([weights[0] * mean for mean in term.measure.means] for term in sampled)
        return above_other([mean - beyond for mean in first], second)
    return sum_test(total, null, least)


def _share_units(first: SampledMean, second: SampledMean) -> bool:
    return first.group == second.group and bool(first.counts @ second.counts)


def against_number(measure: Measure, sign: int, null: float) -> Effect:
    """Whether one sample's mean is above `null`, or below it if `sign` is -1."""
    values = [sign * mean for mean in measure.means]
    effect = above_zero([value - sign * null for value in values])
    is_unanimous = set(values) == {max(sign, 0)}
    if measure.bounds == (0, 1) and 0 < null < 1 and is_unanimous:
        # The opposite answer may only be rare, which sign flips ignore.
        chance = (null if sign > 0 else 1 - null) ** len(values)
        return dataclasses.replace(effect, p_value=max(effect.p_value, chance))
    return effect


def _median_miss(comparison: Comparison, total: Combination, needed: float) -> str:
    """Why the median unit does not show the effect; empty if it does."""
    sign, null = comparison.sign, comparison.null
    typical = sign * (sum(term.weight * median(term.measure) for term in total.terms) - null)
    if not typical >= needed - 1e-9:
        return f"the median unit differs by {number(typical)}, under the {number(needed)} needed"
    if not is_worded(*measures_of(total)):
        return ""
    (first, *others), bounds = total.terms, wording_bounds(total * sign)
    holds = typical - (bounds.mean - bounds.low) >= needed - 1e-9
    if not others:
        # A median reaches a value when half of the units do.
        def reaches(values: list[float]) -> list[float]:
            return [float(sign * (first.weight * fmean(values) - null) >= needed - 1e-9)]

        reaching = first.measure.with_units(unit and reaches(unit) for unit in first.measure.units)
        holds = wording_bounds(replace(reaching, bounds=(0, 1))).low >= 0.5 - 1e-9
    return "" if holds else f"in other wordings the median unit may differ by under the {number(needed)} needed"


def _shown(comparison: Comparison, total: Combination) -> Shown:
    side = "above" if comparison.sign > 0 else "below"
    first, *others = arms = measures_of(total)
    added, taken = (
        Combination(tuple(Term(abs(term.weight), term.measure) for term in total.terms if term.weight * sign > 0))
        for sign in (1, -1)
    )
    if added.terms and taken.terms and is_mean(added) and is_mean(taken) and not comparison.null:
        parts = [term.weight * mean for term, mean in zip(total.terms, term_means(total), strict=True)]
        reference = -sum(part for part, term in zip(parts, total.terms, strict=True) if term.weight < 0)
        other = taken.terms[0].measure
        expected = f"{side} {number(reference)} (its {other.label} in {_conditions(taken)})"
        own = added.terms[0].measure
        label = f"{own.label} in {_conditions(added)}" if added.terms[1:] else own.label
        return Shown(label, sum(parts) + reference, reference, expected, _shown_bounds(own))
    label, bounds = first.label, _shown_bounds(first)
    if others and is_mean(total) and len({arm.key for arm in arms}) == 1:
        label += f" in {_conditions(total)}"
    elif comparison.weights != [1]:
        label, bounds = _sum_label(total), (-first.width, first.width) if first.width else None
    return Shown(label, estimate(total).mean, comparison.null, f"{side} {number(comparison.null)}", bounds)


def _shown_bounds(measure: Measure) -> Bounds | None:
    """A difference of differences is a share of the answers' range too."""
    if measure.answer_width and measure.bounds and measure.bounds[0] == -measure.bounds[1]:
        return -measure.answer_width, measure.answer_width
    return measure.bounds


def _sum_label(total: Combination) -> str:
    def part(term: Term) -> str:
        factor = "" if abs(term.weight) == 1 else f"{number(abs(term.weight))} × "
        return f"{'+' if term.weight > 0 else '−'} {factor}{term.measure.label} in {_condition(term.measure)}"

    return " ".join(map(part, total.terms)).removeprefix("+ ")


def _conditions(total: Combination) -> str:
    return listed([_condition(arm) for arm in measures_of(total)])


def _condition(measure: Measure) -> str:
    return measure.cell.rpartition(".")[0]


def effect_check(held: Held, sign: int, arms: Sequence[Measure], shown: Shown, found: Variation) -> EffectCheck:
    """`held` is signed so that people's direction is positive; the check reports it unsigned again."""
    effect, least, shares = held.effect, held.least, Shares(shown.bounds)
    low, high = (effect.low, effect.high) if sign > 0 else (-effect.high, -effect.low)
    is_tested = not is_known(*arms)
    judged = number(low, signed=True)
    if is_tested:
        judged = f"{span(low, high, signed=True)}, {p_text(effect.p_value)} against {ALPHA}"
    if least.size > 0:
        judged += f", where {number(sign * least.size, signed=True)} is the least that counts"
        judged += least.basis and f" ({least.basis})"
    check = EffectCheck(
        verdict="replicated" if held.is_shown else "not_replicated",
        key=arms[0].key,
        label=shown.label,
        estimate=shares.level(shown.estimate),
        anchor=shares.level(shown.reference),
        interval=(shares.step(low), shares.step(high)),
        units=arms[0].size,
        wordings_to_decide=held.wordings_to_decide,
        valid_share=min(arm.valid_share for arm in arms),
        p_value=Shares(None).step(effect.p_value) if is_tested else None,
        range=shown.bounds,
        keeps_direction=bool(effect.estimate > 1e-12),
        test=effect.method,
        least=shares.step(sign * least.size),
        message=f"{shown.label}: model {number(shown.estimate)}; as in people, it should be {shown.expected}; "
        f"difference {judged}; {sizes_text(*arms)}",
    )
    cover(check, found, shares)
    return check
