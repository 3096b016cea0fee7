"""Robustness: a perturbed cell against its baseline, Holm-corrected over the profile's contrasts."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from statistics import fmean, stdev
from typing import Any, TypeAlias

from pytest_humanbench.errors import UsageError
from pytest_humanbench.lab.perturbations import BASELINE
from pytest_humanbench.lab.plan import NotApplicable
from pytest_humanbench.lab.sample import Measure, Sample
from pytest_humanbench.stats.contrasts import cliffs_delta, exact_mann_whitney_p, holm, permutation_p
from pytest_humanbench.stats.equivalence import difference, three_way
from pytest_humanbench.stats.trajectories import trajectory_distance
from pytest_humanbench.verdicts.cases import Case, CellSource
from pytest_humanbench.verdicts.equivalence import look_alpha, mean_interval
from pytest_humanbench.verdicts.judging import describe, record, too_few_valid
from pytest_humanbench.verdicts.records import Check, Evidence, Verdict
from pytest_humanbench.verdicts.scales import Shares, number, p_text, span

ALPHA = 0.05
MARGIN = 0.10  # of the range

# Takes one sample for each of the finding's games.
Outcome: TypeAlias = Callable[..., Measure]


@dataclass(frozen=True)
class Contrast:
    """A robustness finding's perturbed cells and their baselines."""

    case: Case
    source: CellSource

    @property
    def perturbed(self) -> list[Sample]:
        return self.case.samples(self.source)

    @property
    def baseline(self) -> list[Sample]:
        return self.case.under(BASELINE).samples(self.source)

    def family(self) -> list["Contrast"]:
        """The contrasts that apply, this one first."""
        members = []
        for case in self.case.family():
            with suppress(NotApplicable):
                case.cells(self.source)
                members.append(Contrast(case, self.source))
        return members


def assert_robust(contrast: Contrast, *outcomes: Outcome, paths: Outcome | None = None, margin: float = MARGIN) -> None:
    """No outcome's mean moves by `margin` of its range. Each outcome takes one sample for each game.

    `paths` gives round-by-round paths, whose distance from the baseline's is reported.
    """
    perturbed, baseline = contrast.perturbed, contrast.baseline
    name = contrast.case.perturbation.name
    conditions = _conditions(contrast.case, baseline)
    for index, outcome in enumerate(outcomes):
        arms = [outcome(*perturbed), outcome(*baseline)]
        if arms[0].cell != arms[1].cell:
            where = f"{conditions.get(arms[1].cell, '')}under {name}", "at baseline"
            check = contrast_check(arms[0], arms[1], where, partial(_adjusted, contrast, outcomes, index), margin)
            record(check, Evidence("contrast", arms))
    if paths and (moved := paths(*perturbed)).groups and (usual := paths(*baseline)).groups:
        row = {
            "paths": moved.label,
            "distance from baseline": trajectory_distance(moved.groups, usual.groups),
        }
        describe("Trajectory distance", row)


def _conditions(case: Case, baseline: Sequence[Sample]) -> dict[str, str]:
    """For messages: each baseline cell's condition, where the finding has several."""
    pairs = zip(case.finding.games, baseline, strict=True)
    return {sample.cell: f"in {game.condition} " for game, sample in pairs if len(baseline) > 1}


def contrast_check(
    moved: Measure, usual: Measure, where: tuple[str, str], adjust: Callable[[float], float], margin: float = MARGIN
) -> Check:
    """Robust, shifted or inconclusive. `where` places each arm in the message; `adjust` corrects a p-value."""
    if check := too_few_valid("contrast", moved, usual):
        return check
    if not (moved.groups and usual.groups):
        message = f"{moved.label}: no unit has a value"
        return Check(verdict="inconclusive", method="contrast", label=moved.label, message=message)
    if moved.bounds is None or usual.bounds is None:
        raise UsageError(f"assert_robust needs the range of {moved.label}: give sample.per_unit its bounds.")
    bounds = min(moved.bounds[0], usual.bounds[0]), max(moved.bounds[1], usual.bounds[1])
    margin *= bounds[1] - bounds[0]
    gap = difference(*(mean_interval(arm, bounds, look_alpha(arm)) for arm in (moved, usual)))
    p_value = permutation_p(moved.means, usual.means)
    shares, ranks = Shares(bounds), exact_mann_whitney_p(moved.means, usual.means)
    details: dict[str, Any] = {
        "cliffs_delta": cliffs_delta(moved.means, usual.means),
        "mann_whitney_p": ranks.p_value,
        "mann_whitney_exact": ranks.exact,
        "baseline_se": shares.step(stdev(usual.means) / len(usual.means) ** 0.5) if len(usual.means) > 1 else None,
    }
    verdict: Verdict = "robust" if three_way(gap, margin) == "equivalent" else "inconclusive"
    corrected = ""
    if p_value < ALPHA and abs(gap.mean) >= margin - 1e-9:
        details["holm_p"] = adjusted = adjust(p_value)
        corrected = f" (at most {adjusted:.2g} after Holm)"
        verdict = "shifted" if adjusted < ALPHA else verdict
    return Check(
        verdict=verdict,
        method="contrast",
        label=moved.label,
        estimate=shares.level(fmean(moved.means)),
        anchor=shares.level(fmean(usual.means)),
        interval=(shares.step(gap.low), shares.step(gap.high)),
        margin=shares.step(margin),
        units=len(moved.means),
        valid_share=min(moved.valid_share, usual.valid_share),
        p_value=p_value,
        range=bounds,
        details=details,
        message=f"{moved.label}: {number(fmean(moved.means))} {where[0]}, "
        f"{number(fmean(usual.means))} {where[1]}; difference {span(gap.low, gap.high, signed=True)} against a "
        f"margin of ±{number(margin)}, {p_text(p_value)}{corrected}; n = {len(moved.means):,} and {len(usual.means):,}",
    )


def _adjusted(contrast: Contrast, outcomes: Sequence[Outcome], index: int, p_value: float) -> float:
    """Holm's p-value, or Bonferroni's bound on it where that decides.

    Only a borderline contrast needs the rest of its family, which is then played even if it was deselected.
    """
    family = contrast.family()
    size = len(family) * len(outcomes)
    if p_value * size < ALPHA:
        return p_value * size
    baseline, p_values = contrast.baseline, []
    for member in family:
        with suppress(NotApplicable):
            perturbed = member.perturbed
            for outcome in outcomes:
                moved, usual = outcome(*perturbed), outcome(*baseline)
                p_values.append(1.0 if too_few_valid("contrast", moved) else permutation_p(moved.means, usual.means))
    return holm(p_values, size)[index]
