"""Invariance: conditions that should make no difference, judged as perturbations are."""

from collections.abc import Mapping

from msgspec.structs import replace

from pytest_humanbench.lab.sample import Measure
from pytest_humanbench.stats.contrasts import holm, permutation_p
from pytest_humanbench.verdicts.judging import record, too_few_valid
from pytest_humanbench.verdicts.records import Check, Evidence
from pytest_humanbench.verdicts.robustness import contrast_check


def assert_invariant(pairs: Mapping[tuple[str, str], tuple[Measure, Measure]]) -> None:
    """No pair's means differ by a tenth of the range. The pairs are one family for Holm's correction.

    Each is keyed by its arms' names. The arms share no unit; within one cell, each has [] for the other's units.
    """
    own = {names: (_own_units(moved), _own_units(usual)) for names, (moved, usual) in pairs.items()}
    adjusted = holm([_p_value(*arms) for arms in own.values()])
    for (names, (moved, usual)), holm_p in zip(own.items(), adjusted, strict=True):
        label = f"{moved.label}, {names[0]} against {names[1]}"
        record(_check(label, names, moved, usual, holm_p), Evidence("contrast", list(pairs[names])))


def _check(label: str, names: tuple[str, str], moved: Measure, usual: Measure, holm_p: float) -> Check:
    if not (moved.units and usual.units):
        return Check(verdict="inconclusive", method="contrast", label=label, message=f"{label}: an arm has no unit")
    check = contrast_check(moved, usual, (f"with {names[0]}", f"with {names[1]}"), lambda _: holm_p)
    check.label = label
    if check.verdict == "too_few_valid":
        check.message += f" ({names[0]} against {names[1]})"
    return check


def _own_units(arm: Measure) -> Measure:
    """Another arm's units must not pad this one's share of usable ones."""
    return replace(arm, units=[values for values in arm.units if values != []])


def _p_value(moved: Measure, usual: Measure) -> float:
    if not (moved.units and usual.units) or too_few_valid("contrast", moved, usual):
        return 1.0
    return permutation_p(moved.means, usual.means)
