"""Which of a candidate's comparisons its baseline holds too."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple, TypeAlias

from pytest_humanbench.evidence.comparisons import Comparison
from pytest_humanbench.findings.checks.validity import FEWEST_VALID
from pytest_humanbench.gate.baseline import Baseline, BaselineCase
from pytest_humanbench.gate.held import HeldMeasure
from pytest_humanbench.gate.report import GateCase
from pytest_humanbench.results.runs import Results

# A baseline's comparison, and the candidate's.
Pair: TypeAlias = tuple[Comparison, Comparison]


class Arm(NamedTuple):
    """One measure's names in the two runs."""

    baseline: str
    candidate: str


class SharedComparison(NamedTuple):
    """The candidate's case and comparison, since today's finding says how both runs are judged."""

    case: BaselineCase
    comparison: Comparison
    arms: tuple[Arm, ...]


@dataclass
class Matching:
    baseline: Baseline
    candidate: Baseline
    shared: list[SharedComparison] = field(default_factory=list)
    missing: list[GateCase] = field(default_factory=list)
    not_gated: list[GateCase] = field(default_factory=list)
    reworded: dict[str, str] = field(default_factory=dict)  # a measure's label, and the baseline's for it

    def match(self, results: Results, changed_cells: set[str], matching_only: bool) -> None:
        """Sort every case of both runs into shared, missing or not gated."""
        today = {case.key: case for case in self.candidate.cases}
        not_applicable = {(each.id, each.perturbation): each.message for each in results.findings}
        absent = self.not_gated if matching_only else self.missing
        for before in self.baseline.cases:
            case = today.pop(before.key, None)
            if results.gave_no_verdict(*before.key):
                self.missing.append(_gate_case(before, "ended in an error"))
            elif case is None and before.key in not_applicable:
                absent.append(_gate_case(before, f"is not applicable: {not_applicable[before.key]}"))
            elif case is None:
                absent.append(_gate_case(before, "is absent from this run", left_out=True))
            elif other := changed_cells & (self.baseline.cells(before) | self.candidate.cells(case)):
                self.not_gated.append(_gate_case(before, f"has other prompts in {', '.join(sorted(other))}"))
            else:
                self._share(before, case, absent)
        self.not_gated += [_gate_case(case, "is new since the baseline") for case in today.values()]
        self.missing += self._unanswered()

    def _share(self, before: BaselineCase, case: BaselineCase, absent: list[GateCase]) -> None:
        pairs = self._pairs(before, case)
        if before.comparisons and not pairs:
            absent.append(_gate_case(before, "has none of the measures that the baseline holds for it"))
        elif len(pairs) < len(before.comparisons) and case.has_untestable:
            self.missing.append(_gate_case(before, "can no longer make a comparison that the baseline holds"))
        elif len(pairs) < max(len(before.comparisons), len(case.comparisons)):
            self.not_gated.append(_gate_case(before, "has a measure that only one of the runs holds"))
        self.shared += [SharedComparison(case, new, tuple(map(Arm, old.measures, new.measures))) for old, new in pairs]

    def _pairs(self, before: BaselineCase, case: BaselineCase) -> list[Pair]:
        """Comparisons are matched by their measures' keys, so that their anchors and directions may change."""
        olds, news = list(before.comparisons), list(case.comparisons)
        pairs = list(_take_pairs(olds, news, self._has_same_keys))
        if len(olds) == len(news) and all(map(self._is_reworded, olds, news)):
            for old, new in zip(olds, news, strict=True):
                pairs.append((old, new))
                arms = zip(self.baseline.arms(old), self.candidate.arms(new), strict=True)
                self.reworded |= {after.label: earlier.label for earlier, after in arms if earlier.key != after.key}
        return pairs

    def _has_same_keys(self, old: Comparison, new: Comparison) -> bool:
        same_method = old.method == new.method or bool(old.anchor and new.anchor)
        earlier, later = self.baseline.arms(old), self.candidate.arms(new)
        return same_method and len(earlier) == len(later) and all(map(_is_same_measure, earlier, later))

    def _is_reworded(self, old: Comparison, new: Comparison) -> bool:
        """Whether the two compare the same cells in the same way, under labels that stand for keys."""
        if (old.method, old.weights, old.anchor) != (new.method, new.weights, new.anchor):
            return False
        return all(
            (earlier.cell, earlier.bounds) == (after.cell, after.bounds)
            and (_is_same_measure(earlier, after) or (earlier.keyed_by_label and after.keyed_by_label))
            for earlier, after in zip(self.baseline.arms(old), self.candidate.arms(new), strict=True)
        )

    def _unanswered(self) -> Iterator[GateCase]:
        """A game without one usable unit fails at any size, even one too small for the test."""
        games: dict[str, list[SharedComparison]] = {}
        for each in self.shared:
            games.setdefault(each.case.game, []).append(each)
        for shared in games.values():
            arms = {arm for each in shared for arm in each.arms}
            before = _usable(self.baseline, [arm.baseline for arm in arms])
            after = _usable(self.candidate, [arm.candidate for arm in arms])
            if not after and before >= FEWEST_VALID:
                yield _gate_case(shared[0].case, "has no usable unit, and nor has any other finding of the game")


def _is_same_measure(earlier: HeldMeasure, after: HeldMeasure) -> bool:
    """A measure that has been given a key since is still known by its label."""
    return earlier.cell == after.cell and (
        earlier.key == after.key or (earlier.keyed_by_label and earlier.key == after.label)
    )


def _take_pairs(
    olds: list[Comparison], news: list[Comparison], matches: Callable[[Comparison, Comparison], bool]
) -> Iterator[Pair]:
    """Each new comparison with the first old one that matches it. Both leave their lists."""
    for new in list(news):
        if old := next((old for old in olds if matches(old, new)), None):
            olds.remove(old)
            news.remove(new)
            yield old, new


def _usable(run: Baseline, measures: Collection[str]) -> float:
    """The mean usable share of these measures."""
    return fmean(run.measures[name].valid_share for name in measures)


def _gate_case(case: BaselineCase, reason: str, left_out: bool = False) -> GateCase:
    return GateCase(case.game, case.id, case.perturbation, reason, left_out)
