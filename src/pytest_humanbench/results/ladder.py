"""What a roster of models shows together: each claim's rung, and how far the models differ."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from pytest_humanbench.evidence.estimates import estimate
from pytest_humanbench.evidence.measures import Measure
from pytest_humanbench.findings.checks.validity import why_unusable
from pytest_humanbench.findings.declaration import DIRECTIONS
from pytest_humanbench.findings.records import FindingResult, Judged
from pytest_humanbench.results.ranking import Entry
from pytest_humanbench.results.runs import Results
from pytest_humanbench.results.tiers import Unjudged
from pytest_humanbench.stats.heterogeneity import Heterogeneity, between

FAMILIES_NEEDED = 3

Replication = Literal["replicates", "does not replicate", "undecided", "not played"]


class Rung(NamedTuple):
    claim: str
    tier: int
    models: int  # at tier 1 or above
    families: tuple[int, int]  # with a model at tier 2 or above, and at tier 3
    weak: bool


class BaselineMean(NamedTuple):
    game: str
    cell: str
    key: str
    label: str
    mean: float
    error: float


class Spread(NamedTuple):
    """One measure's baseline mean across models, in the answer's own units."""

    game: str
    cell: str
    measure: str
    means: list[float]
    between: Heterogeneity


def ladder(roster: Sequence[Results]) -> list[Rung]:
    """Each claim's rung. Tier 1 needs one model, and tiers 2 and 3 three stated families."""
    models = [results for results in roster if not results.reference]
    rungs = []
    for name in sorted({claim.claim for results in models for claim in results.claims if claim.counted}):
        graded = [(results.family, claim) for results in models for claim in results.claims if claim.claim == name]
        robust, transferable = (
            len({family for family, claim in graded if family and claim.tier >= tier}) for tier in (2, 3)
        )
        shown = sum(claim.tier >= 1 for _, claim in graded)
        tier = (shown > 0) + (robust >= FAMILIES_NEEDED) + (transferable >= FAMILIES_NEEDED)
        rungs.append(Rung(name, tier, shown, (robust, transferable), any(claim.weak for _, claim in graded)))
    return rungs


def baseline_means(cases: Iterable[Judged]) -> list[BaselineMean]:
    """One model's mean of each usable baseline measure that a level or a contrast rests on."""
    found: dict[tuple[str, str, str], BaselineMean] = {}
    for case in cases:
        for measure in _baseline_measures(case):
            key = case.result.game, measure.cell, measure.key
            if key not in found and not why_unusable(measure) and measure.size > (0 if measure.exact else 1):
                mean = estimate(measure)
                found[key] = BaselineMean(*key, measure.label, float(mean.mean), float(mean.error))
    return list(found.values())


def spreads(models: Iterable[Sequence[BaselineMean]]) -> list[Spread]:
    """The spread of each mean that two or more models have."""
    found: dict[tuple[str, str, str], list[BaselineMean]] = {}
    for mean in (mean for means in models for mean in means):
        found.setdefault((mean.game, mean.cell, mean.key), []).append(mean)
    return [_spread(each) for each in found.values() if len(each) > 1]


def _baseline_measures(case: Judged) -> Iterator[Measure]:
    for comparison in case.evidence.comparisons:
        if comparison.method == "contrast" or (comparison.method == "level" and case.result.at_baseline):
            arms = case.evidence.arms(comparison)
            yield from arms[-1:] if comparison.method == "contrast" else arms


def _spread(models: Sequence[BaselineMean]) -> Spread:
    first, means = models[0], [each.mean for each in models]
    return Spread(first.game, first.cell, first.label, means, between(means, [each.error for each in models]))


def is_hypothesis(finding: FindingResult | Unjudged) -> bool:
    """Whether it is part of replicating people. An effect that bears no tier, such as a prediction, is not."""
    return finding.kind in DIRECTIONS and finding.needed_for_tier > 0 and not _is_size(finding)


def _is_size(finding: FindingResult | Unjudged) -> bool:
    """An interaction's size is judged apart from its direction, for the last tier."""
    return finding.kind == "interaction" and finding.needed_for_tier == 3


def replication(entry: Entry, claim: str) -> Replication:
    """An experiment replicates only if all its hypotheses, the claim's baseline effects, do.

    One that chance passes can speak against it, and never for it.
    """
    hypotheses = list(filter(is_hypothesis, entry.baseline_by_claim.get(claim, ())))
    verdicts = {result.verdict for result in hypotheses}
    if verdicts <= {"not_applicable"}:
        return "not played"
    if "not_replicated" in verdicts:
        return "does not replicate"
    unmeasured = any(
        each.claim == claim and is_hypothesis(each) and "baseline" in each.perturbations
        for each in entry.run.head.unjudged
    )
    is_beyond_chance = any(result.counted for result in hypotheses)
    return "replicates" if verdicts == {"replicated"} and is_beyond_chance and not unmeasured else "undecided"
