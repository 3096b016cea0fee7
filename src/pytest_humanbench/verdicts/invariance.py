"""Invariance: conditions that should make no difference, judged as perturbations are."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from pytest_humanbench.lab.sample import Measure
from pytest_humanbench.stats.contrasts import holm, permutation_p
from pytest_humanbench.verdicts.judging import record, too_few_valid
from pytest_humanbench.verdicts.records import Check, Evidence
from pytest_humanbench.verdicts.robustness import MARGIN, contrast_check


def assert_invariant(pairs: Mapping[tuple[str, str], tuple[Measure, Measure]]) -> None:
    """No pair's means differ by a tenth of the range. The pairs are one family for Holm's correction.

    Each is keyed by its arms' names. The arms share no unit; within one cell, each has [] for the other's units.
    """
    family = [
        (_own_units(moved), _own_units(usual), (f"with {names[0]}", f"with {names[1]}"))
        for names, (moved, usual) in pairs.items()
    ]
    for (names, arms), check in zip(pairs.items(), family_checks(family), strict=True):
        check.label = f"{arms[0].label}, {names[0]} against {names[1]}"
        if check.estimate is None:
            check.message += f" ({names[0]} against {names[1]})"
        record(check, Evidence("contrast", list(arms)))


def family_checks(family: Sequence[tuple[Measure, Measure, tuple[str, str]]], margin: float = MARGIN) -> list[Check]:
    """A check for each pair of arms, Holm-corrected together. The words place each arm in the message."""

    def check(moved: Measure, usual: Measure, where: tuple[str, str], holm_p: float) -> Check:
        if moved.units and usual.units:
            return contrast_check(moved, usual, where, lambda _: holm_p, margin)
        message = f"{moved.label}: an arm has no unit"
        return Check(verdict="inconclusive", method="contrast", label=moved.label, message=message)

    adjusted = holm([_p_value(moved, usual) for moved, usual, _ in family])
    return [check(*pair, holm_p) for pair, holm_p in zip(family, adjusted, strict=True)]


def _own_units(arm: Measure) -> Measure:
    """Another arm's units must not pad this one's share of usable ones."""
    return replace(arm, units=[values for values in arm.units if values != []])


def _p_value(moved: Measure, usual: Measure) -> float:
    if not (moved.units and usual.units) or too_few_valid("contrast", moved, usual):
        return 1.0
    return permutation_p(moved.means, usual.means)
