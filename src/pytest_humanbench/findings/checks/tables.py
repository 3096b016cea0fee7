"""A table of answers judged against a table of human answers, by the same checks as a finding.

With `--by`, both tables must have the same conditions, unless `--shared-conditions` confines the verdict to those
that both have. Each condition is also set against the first in alphabetical order. That effect is `replicated` if
the sample moves in people's direction at one-sided p < 0.01 and by over half as much, and `not_applicable` if
people show none at one-sided p < 0.05. The test is paired if both conditions have exactly the same units.
"""

from dataclasses import dataclass, replace
from math import hypot, isnan, nan

import numpy as np
from msgspec import Struct

from pytest_humanbench.errors import UsageError, listed
from pytest_humanbench.evidence.blocks import Block, UnitValues
from pytest_humanbench.evidence.comparisons import Comparison
from pytest_humanbench.evidence.estimates import mean_interval
from pytest_humanbench.evidence.measures import Bounds, Combination, Measure, terms_of
from pytest_humanbench.evidence.scales import Shares
from pytest_humanbench.findings.checks.anchored import check_level
from pytest_humanbench.findings.checks.distributions import check_distribution
from pytest_humanbench.findings.checks.effects import check_effect
from pytest_humanbench.findings.checks.least import ALPHA
from pytest_humanbench.findings.checks.validity import FEWEST_VALID
from pytest_humanbench.findings.records import Verdict
from pytest_humanbench.people.importing import Template, can_show_equivalence, exact_anchor, outlook
from pytest_humanbench.stats.equivalence import Equivalence
from pytest_humanbench.stats.replication import above_other, above_zero
from pytest_humanbench.tables.answers import Answers
from pytest_humanbench.tables.labels import check_shares

FORMAT = 1
# People show an effect if their 90% interval leaves out zero.
HUMAN_ALPHA = 0.05

_WORST_FIRST = ("too_few_valid", "different", "inconclusive", "equivalent")


class ComparedCondition(Struct, kw_only=True):
    """One condition. Figures are in the column's units, and None where they are undefined."""

    condition: str | None  # With `--by`, its name. At the top of the output, that of the worst.
    verdict: Verdict  # On the mean.
    estimate: float | None = None  # The sample's mean.
    anchor: float  # People's mean.
    interval: tuple[float | None, float | None] = (None, None)  # The 90% interval of the difference.
    margin: float  # For the mean.
    units: int  # The sample's usable units, or its paths if it is exact.
    exact: bool = False  # The sample is a distribution, with no sampling error.
    human_units: int  # People's usable units.
    valid_share: float  # The share of the sample that has answers. Under 80%, the verdict is `too_few_valid`.
    distribution_verdict: Verdict  # On the bounds of the Wasserstein distance, and on the spread.
    distribution_margin: float  # For that distance.
    wasserstein: float | None = None  # The distance between the two distributions.
    wasserstein_low: float | None = None  # Its lower bound.
    wasserstein_bound: float | None = None  # Its upper bound.
    spread_verdict: Equivalence | None = None  # On whether the SD is between half and twice people's.
    # The mean distance that sampling alone puts between two groups of people of these sizes.
    noise_floor: float | None = None
    noise_floor_high: float | None = None  # The 95th percentile of that distance.
    sd: float | None = None  # Of the sample's single answers.
    human_sd: float  # Of people's single answers.
    units_needed: int | None  # For an 80% chance of equivalence; null if no number is enough.
    outlook: str  # The same, as a sentence.


class Change(Struct):
    """A condition's mean minus the reference condition's, with its 90% interval."""

    estimate: float
    interval: tuple[float, float]
    p_value: float  # one-sided, in people's direction
    paired: bool
    exact: bool = False  # then it is not tested


class ConditionEffect(Struct):
    condition: str
    reference: str
    verdict: Verdict
    sample: Change
    humans: Change


@dataclass(frozen=True)
class ComparedTables:
    conditions: list[ComparedCondition]
    effects: list[ConditionEffect]
    notes: list[str]

    @property
    def deciding(self) -> ComparedCondition:
        """The worst condition. As in a finding, the whole holds only if every part does."""
        return min(self.conditions, key=lambda each: _WORST_FIRST.index(each.verdict))


def compare(sample: Answers, humans: Answers, template: Template, only_shared: bool = False) -> ComparedTables:
    """The sample judged against the humans. They must have the same conditions, unless `only_shared`."""
    check_shares([each.share_labels for each in (sample, humans) if each.share_labels])
    if not humans.conditions:
        return ComparedTables([_compare(None, sample, humans, template)], [], [])
    sample = _named_like(sample, humans)
    humans = _named_like(humans, sample)
    shared = sorted(sample.conditions.keys() & humans.conditions.keys())
    if not shared or (sample.conditions.keys() != humans.conditions.keys() and not only_shared):
        raise _unmatched(sample, humans, shared)
    notes = [
        f"dropped the condition {name!r} ({int(rows.sum()):,} rows), which only the {side} table has"
        for side, answers in (("sample", sample), ("human", humans))
        for name, rows in answers.conditions.items()
        if name not in shared
    ]
    parts = {name: (sample.only(sample.conditions[name]), humans.only(humans.conditions[name])) for name in shared}
    conditions = {name: _compare(name, *part, template) for name, part in parts.items()}
    reference, effects = shared[0], []
    for name in shared[1:]:
        arms = list(zip(parts[name], parts[reference], strict=True))
        usable = "too_few_valid" not in (conditions[name].verdict, conditions[reference].verdict)
        effects.append(_effect(name, reference, arms[0], arms[1], usable))
    return ComparedTables(list(conditions.values()), effects, notes)


def _named_like(answers: Answers, other: Answers) -> Answers:
    """The answers with SPSS's or Stata's numbers in place of its labels, if those are the other table's names."""
    if answers.conditions.keys() & other.conditions.keys():
        return answers
    by_number = {answers.unlabelled[name]: rows for name, rows in answers.conditions.items()}
    return replace(answers, conditions=by_number) if by_number.keys() == other.conditions.keys() else answers


def _unmatched(sample: Answers, humans: Answers, shared: list[str]) -> UsageError:
    ours, theirs = (listed([repr(name[:60]) for name in sorted(each.conditions)], 50) for each in (sample, humans))
    rest = ", or add --shared-conditions to judge only those that both have" if shared else ""
    return UsageError(
        f"The tables' conditions differ: the sample has {ours}, and the humans have {theirs}. Name them alike with "
        f"--rename OLD=NEW, or drop some with --exclude{rest}."
    )


def _compare(condition: str | None, sample: Answers, humans: Answers, template: Template) -> ComparedCondition:
    if not humans.answered.any():
        raise UsageError(f"The humans have no answer in the condition {condition!r}. Exclude its rows.")
    anchor = exact_anchor("humans", "human answers", humans, template)
    measure = _measure(sample, template.range)
    needed, sentence = outlook(anchor)
    result = ComparedCondition(
        condition=condition,
        verdict="too_few_valid",
        anchor=anchor.level().mean,
        margin=template.margin,
        units=measure.size,
        exact=measure.exact,
        human_units=anchor.n,
        valid_share=min(measure.valid_share, float(np.average(sample.answered, weights=sample.probabilities))),
        distribution_verdict="too_few_valid",
        distribution_margin=template.distribution_margin,
        human_sd=_sd(humans),
        units_needed=needed,
        outlook=sentence,
    )
    if result.valid_share < FEWEST_VALID:
        return result

    level = check_level(measure, anchor, template.margin)
    spread = check_distribution(measure, anchor, template.distribution_margin)
    level_unit = 1 / (Shares(anchor.range).step(1) or 1)
    low, high = level.interval or (None, None)
    result.verdict, result.distribution_verdict = level.verdict, spread.verdict
    if level.verdict == "equivalent" and not can_show_equivalence(anchor):
        result.verdict = "inconclusive"
    # Resampling a handful of people understates how little they show.
    if spread.verdict == "equivalent" and not anchor.half_width < min(template.margin, template.distribution_margin):
        result.distribution_verdict = "inconclusive"
    result.estimate, result.sd = _times(_mean(sample), 1), _sd(sample)
    result.interval = _times(low, level_unit), _times(high, level_unit)
    result.wasserstein = _times(spread.estimate, anchor.width)
    nearest, furthest = (_times(end, anchor.width) for end in spread.interval or (None, None))
    result.wasserstein_low, result.wasserstein_bound, result.spread_verdict = nearest, furthest, spread.spread_verdict
    result.noise_floor = _times(spread.noise_floor, anchor.width)
    result.noise_floor_high = _times(spread.noise_floor_high, anchor.width)
    return result


def _measure(sample: Answers, bounds: Bounds | None, cell: str = "sample") -> Measure:
    if sample.wordings is None:
        return Measure(cell, "sample", "sample", [_block(sample)], bounds)
    blocks = [_block(sample.only(sample.wordings == each), each) for each in np.unique(sample.wordings).tolist()]
    return Measure(cell, "sample", "sample", blocks, bounds)


def _block(sample: Answers, wording: int = 0) -> Block:
    """The units that have an answer, and then those that have none."""
    groups = sample.groups()
    units: list[UnitValues] = [*groups, *[None] * (np.count_nonzero(np.bincount(sample.units)) - len(groups))]
    if sample.probabilities is None:
        return Block(units, wording)
    numbers, firsts = np.unique(sample.units, return_index=True)
    lacks_answer = ~np.isin(numbers, sample.units[sample.answered])
    weights = sample.probabilities[firsts][np.argsort(lacks_answer, kind="stable")]
    return Block(units, wording, probabilities=weights.tolist())


def _mean(answers: Answers) -> float:
    if answers.probabilities is not None:
        return _measure(answers, (0, 1)).mean
    return float(answers.unit_means().mean())


def _times(share: float | None, unit: float) -> float | None:
    return None if share is None else round(share * unit, 12)


def _sd(answers: Answers) -> float:
    given = answers.only(answers.answered)
    deviations = given.values - np.average(given.values, weights=given.probabilities)
    return round(float(np.sqrt(np.average(deviations**2, weights=given.probabilities))), 12)


def _effect(
    condition: str,
    reference: str,
    sample: tuple[Answers, Answers],
    humans: tuple[Answers, Answers],
    usable: bool,
) -> ConditionEffect:
    sign = 1 if humans[0].unit_means().mean() >= humans[1].unit_means().mean() else -1
    model, people = _change(*sample, sign), _change(*humans, sign)
    is_shown = (model.p_value < ALPHA or (model.exact and isnan(model.p_value))) and _is_over_half(model, people, sign)
    verdict: Verdict = "replicated" if is_shown else "not_replicated"
    if not people.p_value < HUMAN_ALPHA:
        verdict = "not_applicable"
    return ConditionEffect(condition, reference, verdict if usable else "too_few_valid", model, people)


def _is_over_half(model: Change, people: Change, sign: int) -> bool:
    """Whether the sample's effect is shown to exceed half of people's. Constant answers have no interval."""
    own, theirs = (np.nan_to_num(each.interval[1] - each.interval[0]) / 2 for each in (model, people))
    return sign * (model.estimate - people.estimate / 2) >= hypot(own, theirs / 2) - 1e-12


def _change(arm: Answers, reference: Answers, sign: int) -> Change:
    if any(each.wordings is not None and np.ptp(each.wordings) for each in (arm, reference)):
        total = _measure(arm, None) - _measure(reference, None, "reference")
        mean, low, high = mean_interval(total)
        p_value = check_effect(Comparison("effect", sign=sign, least=0), Combination(tuple(terms_of(total)))).p_value
        return Change(mean, (low, high), nan if p_value is None else p_value, paired=False)
    if arm.probabilities is not None:
        difference = _mean(arm) - _mean(reference)
        return Change(difference, (difference, difference), nan, paired=False, exact=True)
    first, second = sign * arm.unit_means(), sign * reference.unit_means()
    units, others = (np.flatnonzero(np.bincount(each.units[each.answered])) for each in (arm, reference))
    paired = np.array_equal(units, others)
    effect = above_zero(first - second) if paired else above_other(first, second)
    low, high = (effect.low, effect.high) if sign > 0 else (-effect.high, -effect.low)
    return Change(sign * effect.estimate, (low, high), effect.p_value, paired)
