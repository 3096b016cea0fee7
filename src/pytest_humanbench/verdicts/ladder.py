"""What a roster of models shows together: each claim's rung, and how far the models differ."""

from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Literal, NamedTuple

from pytest_humanbench.stats.heterogeneity import Heterogeneity, between
from pytest_humanbench.verdicts.judging import too_few_valid
from pytest_humanbench.verdicts.ranking import Entry
from pytest_humanbench.verdicts.records import FindingResult
from pytest_humanbench.verdicts.runs import Results
from pytest_humanbench.verdicts.tiers import Unjudged

FAMILIES_NEEDED = 3

Replication = Literal["replicates", "does not replicate", "undecided", "not played"]


class Rung(NamedTuple):
    claim: str
    tier: int
    models: int  # at tier 1 or above
    families: tuple[int, int]  # with a model at tier 2 or above, and at tier 3
    weak: bool


class Spread(NamedTuple):
    """One measure's baseline mean across models, in the answer's own units."""

    game: str
    cell: str
    measure: str
    means: list[float]
    between: Heterogeneity


def ladder(roster: Sequence[Results]) -> list[Rung]:
    """Tier 1 needs one model; tiers 2 and 3 need three families. A model of no stated family adds none."""
    models = [results for results in roster if not results.reference]
    rungs = []
    for name in sorted({claim.claim for results in models for claim in results.claims}):
        graded = [(results.family, claim) for results in models for claim in results.claims if claim.claim == name]
        robust, transferable = (
            len({family for family, claim in graded if family and claim.tier >= tier}) for tier in (2, 3)
        )
        shown = sum(claim.tier >= 1 for _, claim in graded)
        tier = (shown > 0) + (robust >= FAMILIES_NEEDED) + (transferable >= FAMILIES_NEEDED)
        rungs.append(Rung(name, tier, shown, (robust, transferable), any(claim.weak for _, claim in graded)))
    return rungs


def spreads(models: Sequence[Entry]) -> list[Spread]:
    """For each baseline measure that a level or a contrast rests on, where two or more models have it."""
    found: dict[tuple[str, str, str], dict[str, list[float]]] = {}
    for entry in models:
        for case in entry.cases:
            for evidence in case.evidence:
                if evidence.method == "contrast" or (evidence.method == "level" and case.result.at_baseline):
                    measure = evidence.arms[-1]
                    by_model = found.setdefault((case.result.game, measure.cell, measure.label), {})
                    if entry.name not in by_model and not too_few_valid("level", measure) and len(measure.groups) > 1:
                        by_model[entry.name] = measure.means
    rows = []
    for key, by_model in found.items():
        if len(by_model) > 1:
            means = [fmean(units) for units in by_model.values()]
            errors = [stdev(units) / len(units) ** 0.5 for units in by_model.values()]
            rows.append(Spread(*key, means, between(means, errors)))
    return rows


def is_hypothesis(finding: FindingResult | Unjudged) -> bool:
    """An effect that bears no tier, such as one in predictions of people, is no part of replicating them."""
    return finding.kind == "effect" and finding.needed_for_tier > 0


def replication(entry: Entry, claim: str) -> Replication:
    """An experiment replicates only if all its hypotheses, the claim's baseline effects, do."""
    verdicts = [
        result.verdict
        for result in entry.run.results.findings
        if result.claim == claim and is_hypothesis(result) and result.at_baseline
    ]
    if set(verdicts) <= {"not_applicable"}:
        return "not played"
    if "not_replicated" in verdicts:
        return "does not replicate"
    unmeasured = any(
        each.claim == claim and is_hypothesis(each) and "baseline" in each.perturbations
        for each in entry.run.evidence.unjudged
    )
    return "replicates" if set(verdicts) == {"replicated"} and not unmeasured else "undecided"
