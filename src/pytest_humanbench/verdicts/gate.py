"""The release gate: what a candidate can be compared with in a baseline, and whether it regressed."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import isfinite

from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import write_json
from pytest_humanbench.stats.gate import (
    FALSE_ALARM_RATE,
    SHUFFLES,
    SMALLEST_CHANGE,
    TARGET_CHANGE,
    MaxZTest,
    detectable_change,
)
from pytest_humanbench.stats.gate_splits import Splits
from pytest_humanbench.verdicts.anchors import Anchor
from pytest_humanbench.verdicts.baseline import (
    ANCHORED,
    Baseline,
    StoredCase,
    StoredCheck,
    check_fixed_and_complete,
    listed,
    snapshot,
)
from pytest_humanbench.verdicts.gate_losses import Arm, Losses, SharedCheck
from pytest_humanbench.verdicts.gate_report import GATE, GateCase, GateReport, GateRow
from pytest_humanbench.verdicts.judging import FEWEST_VALID
from pytest_humanbench.verdicts.runs import Run

_ACCEPT = "make a new baseline with --humanbench-save-baseline or `humanbench accept`"


@dataclass
class _Matched:
    checks: list[SharedCheck] = field(default_factory=list)
    missing: list[GateCase] = field(default_factory=list)
    not_gated: list[GateCase] = field(default_factory=list)


@dataclass(frozen=True)
class Gate:
    baseline: Baseline
    name: str  # of its file
    anchors: Mapping[str, Anchor]
    matching_only: bool = False
    shuffles: int = SHUFFLES
    seed: int = 0

    def check(self, answers: str, prompts: Mapping[str, str], cases: Collection[tuple[str, str]]) -> set[str]:
        """Refuse a candidate that cannot be compared; this needs only its plan. Returns the cells to leave out."""
        baseline = self.baseline
        if answers != baseline.answers:
            raise UsageError(
                f"The baseline {self.name} holds {baseline.answers} answers and this run {answers} answers, which "
                f"are different distributions. Use --humanbench-answers {baseline.answers}, or {_ACCEPT}."
            )
        changed = sorted(cell for cell, found in prompts.items() if baseline.prompts.get(cell, found) != found)
        if changed and not self.matching_only:
            raise UsageError(
                f"The baseline {self.name} was made with other prompts in these cells: {listed(changed, 50)}. Gate the "
                f"others with --humanbench-gate-matching (--matching in `humanbench gate`), or {_ACCEPT}."
            )
        if not any(case.key in cases and baseline.cells(case).isdisjoint(changed) for case in baseline.cases):
            games = listed(sorted({case.game for case in baseline.cases}))
            other = f" with the same prompts (they differ in {listed(changed)})" if changed else ""
            raise UsageError(
                f"Nothing can be gated: this run shares no finding with the baseline {self.name}{other}. "
                f"Select its games ({games}), or {_ACCEPT}."
            )
        return set(changed)

    def judge(self, run: Run) -> GateReport:
        """Compare a stored run with the baseline, and write the outcome into its folder."""
        report = self.compare(run)
        write_json(run.folder / GATE, report)
        return report

    def compare(self, run: Run) -> GateReport:
        results = run.results
        check_fixed_and_complete(results, "be gated")
        candidate = snapshot(run)
        # Why a case that was selected has no data.
        silent = {(each.id, each.perturbation): f"is not applicable: {each.message}" for each in results.findings}
        errored = {case.key for case in self.baseline.cases if f"{case.id}[{case.perturbation}]" in results.errors}
        changed = self.check(results.answers, candidate.prompts, silent.keys() | errored)
        matched = self._match(candidate, changed, silent, errored)
        matched.missing += self._unanswered(candidate, matched.checks)
        rows = self._rows(candidate, matched.checks, {**run.evidence.anchors, **self.anchors})
        return GateReport(
            baseline=self.name,
            baseline_model=self.baseline.model,
            model=results.model,
            passed=not (matched.missing or any(row.regressed for row in rows)),
            false_alarm_rate=FALSE_ALARM_RATE,
            shuffles=self.shuffles,
            smallest_change=SMALLEST_CHANGE,
            target_change=TARGET_CHANGE,
            rows=rows,
            missing=matched.missing,
            not_gated=matched.not_gated,
            notes=list(self._notes(candidate, rows)),
        )

    def _match(
        self,
        candidate: Baseline,
        changed: set[str],
        silent: Mapping[tuple[str, str], str],
        errored: set[tuple[str, str]],
    ) -> _Matched:
        matched, today = _Matched(), {case.key: case for case in candidate.cases}
        absent = matched.not_gated if self.matching_only else matched.missing
        for before in self.baseline.cases:
            case = today.pop(before.key, None)
            if before.key in errored:
                matched.missing.append(_gate_case(before, "ended in an error"))
            elif case is None:
                absent.append(_gate_case(before, silent.get(before.key, "is absent from this run")))
            elif other := changed & (self.baseline.cells(before) | candidate.cells(case)):
                matched.not_gated.append(_gate_case(before, f"has other prompts in {', '.join(sorted(other))}"))
            elif not (shared := list(self._shared(before, case, candidate))) and before.checks:
                absent.append(_gate_case(before, "has none of the measures that the baseline holds for it"))
            else:
                matched.checks += shared
                if len(shared) < max(len(before.checks), len(case.checks)):
                    matched.not_gated.append(_gate_case(before, "has a measure that only one of the runs holds"))
        matched.not_gated += [_gate_case(case, "is new since the baseline") for case in today.values()]
        return matched

    def _shared(self, before: StoredCase, case: StoredCase, candidate: Baseline) -> Iterator[SharedCheck]:
        """Checks are matched by what they measure, so that their anchors and directions may change."""

        def subject(check: StoredCheck, run: Baseline) -> object:
            arms = [(run.measures[arm].cell, run.measures[arm].label) for arm in check.arms]
            return check.method in ANCHORED or check.method, arms

        waiting = list(before.checks)
        for check in case.checks:
            if old := next((old for old in waiting if subject(old, self.baseline) == subject(check, candidate)), None):
                waiting.remove(old)
                yield SharedCheck(case, check, tuple(map(Arm, old.arms, check.arms)))

    def _unanswered(self, candidate: Baseline, checks: Sequence[SharedCheck]) -> Iterator[GateCase]:
        """A game without one usable unit fails at any size, even one too small for the test."""
        games: dict[str, list[SharedCheck]] = {}
        for check in checks:
            games.setdefault(check.case.game, []).append(check)
        for shared in games.values():
            arms = {arm for check in shared for arm in check.arms}
            if all(unit is None for arm in arms for unit in candidate.measures[arm.candidate].units):
                usable = [unit is not None for arm in arms for unit in self.baseline.measures[arm.baseline].units]
                if sum(usable) >= FEWEST_VALID * len(usable):
                    yield _gate_case(shared[0].case, "has no usable unit, and nor has any other finding of the game")

    def _rows(self, candidate: Baseline, checks: Sequence[SharedCheck], anchors: Mapping[str, Anchor]) -> list[GateRow]:
        splits = Splits(self.shuffles, self.seed)
        test = MaxZTest(splits.count)
        added = [
            (each.case, each.arms, each.loss, each.scale, each.human, test.add(each.comparison))
            for each in Losses(self.baseline, candidate, anchors, splits).compare(checks)
        ]
        critical_z, rows = test.critical_z(), []
        for case, arms, loss, scale, human, observed in added:
            measures = [candidate.measures[arm.candidate] for arm in arms]
            p_value, detectable = test.p_value(observed), detectable_change(observed, critical_z)
            rows.append(
                GateRow(
                    game=case.game,
                    finding=case.id,
                    perturbation=case.perturbation,
                    cells=[measure.cell for measure in measures],
                    measure=measures[0].label,
                    loss=loss,
                    scale=float(scale),
                    baseline=_figure(observed.baseline),
                    candidate=_figure(observed.candidate),
                    human=_figure(human),
                    change=_figure(observed.change),
                    p_value=p_value,
                    regressed=p_value <= FALSE_ALARM_RATE,
                    detectable=detectable,
                    underpowered=detectable is None or detectable > TARGET_CHANGE,
                    units=observed.sizes,
                )
            )
        return rows

    def _notes(self, candidate: Baseline, rows: Sequence[GateRow]) -> Iterator[str]:
        if undefined := {f"{row.finding}[{row.perturbation}]": None for row in rows if row.change is None}:
            yield f"Not fully compared, since a run has no value for a measure: {listed(list(undefined))}."
        if candidate.seed == self.baseline.seed:
            yield (
                f"Both runs have the seed {candidate.seed}, so their draws are not independent. "
                "Give each candidate a fresh --humanbench-seed."
            )
        if candidate.judges != self.baseline.judges:
            yield "The runs name different judges, so a change in a judged game may be the judge's."


def _gate_case(case: StoredCase, reason: str) -> GateCase:
    return GateCase(case.game, case.id, case.perturbation, reason)


def _figure(value: float | None) -> float | None:
    return round(float(value), 5) + 0.0 if value is not None and isfinite(value) else None
