"""The release gate: what a candidate can be compared with in a baseline, and whether it regressed."""

from collections import ChainMap
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from pytest_humanbench.errors import UsageError, listed
from pytest_humanbench.evidence.fingerprints import Fingerprint
from pytest_humanbench.files import as_json, replace_keeping
from pytest_humanbench.gate.baseline import Baseline, check_dealing, check_fixed_and_complete, check_wordings, snapshot
from pytest_humanbench.gate.candidate import check_answerers, check_not_replayed, check_server
from pytest_humanbench.gate.causes import causes_of
from pytest_humanbench.gate.clearing import Clearing
from pytest_humanbench.gate.drift import SAME_WEIGHTS_DRIFT, Drifts
from pytest_humanbench.gate.lights import measure_drifts, study_lights, worst_light
from pytest_humanbench.gate.losses import Losses
from pytest_humanbench.gate.matching import Matching
from pytest_humanbench.gate.report import GATE, GATE_FILE, GateReport, GateRow, GateStudy
from pytest_humanbench.gate.resampled import ResampledPeople
from pytest_humanbench.gate.rows import LossRows
from pytest_humanbench.gate.setup import differences
from pytest_humanbench.gate.tallies import SideBySide
from pytest_humanbench.gate.waiver_file import Waiver
from pytest_humanbench.gate.waivers import Waivers
from pytest_humanbench.gate.watched import Watchlist
from pytest_humanbench.people.anchors import Anchor
from pytest_humanbench.results.runs import Run, case_name
from pytest_humanbench.stats.gate import GREEN_WORDINGS

_ACCEPT = "make a new baseline with --humanbench-save-baseline or `humanbench accept`"


class _SharedRuns:
    """What two runs share, ready to be measured."""

    def __init__(self, matched: Matching, anchors: Mapping[str, Anchor]) -> None:
        people = ResampledPeople(anchors)
        runs = SideBySide(matched.baseline, matched.candidate)
        drifts = Drifts(runs)
        self.tools = runs, Losses(runs, people, drifts), drifts
        self.reworded = runs.reworded
        self.watchlist = Watchlist(runs, people, matched.shared)


@dataclass(frozen=True)
class Gate:
    baseline: Baseline
    name: str  # of its file
    anchors: Mapping[str, Anchor]
    matching_only: bool = False
    max_drift: float | None = None
    require_green: bool = False
    waivers: Sequence[Waiver] = ()

    def check(self, answers: str, prompts: Mapping[str, Fingerprint], cases: Collection[tuple[str, str]]) -> set[str]:
        """Refuse a candidate that cannot be compared; this needs only its plan. Returns the cells to leave out."""
        baseline = self.baseline
        if answers != baseline.answers:
            raise UsageError(
                f"The baseline {self.name} holds {baseline.answers} answers and this run {answers} answers, which "
                f"are different distributions. Use --humanbench-answers {baseline.answers}, or {_ACCEPT}."
            )
        changed = sorted(self._changed_cells(prompts))
        if changed and not self.matching_only:
            check_dealing(baseline, self.name, {cell: prompts[cell] for cell in changed})
            raise UsageError(
                f"The baseline {self.name} was made with other prompts in these cells: {listed(changed, 50)}. Gate the "
                f"others with --humanbench-gate-matching (--matching in `humanbench gate`), or {_ACCEPT}."
            )
        if not self.matching_only:
            check_wordings(baseline, self.name, prompts)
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
        replace_keeping(run.folder / GATE, as_json(report), run.folder, "gate")
        return report

    def uncleared(self, run: Run) -> set[tuple[str, str]]:
        """The cases whose further wordings would give a second look at what the first does not clear.

        They depend on no other study, so a run of one domain finds its own.
        """
        candidate = snapshot(run)
        matched = Matching(self.baseline, candidate)
        matched.match(run.results, self._changed_cells(candidate.prompts), matching_only=True)
        compared = _SharedRuns(matched, self._anchors_for(run))
        rows = LossRows(*compared.tools, compared.watchlist.losses, lambda part: None)
        return {each.cases[0].key for each in rows.uncleared}

    def compare(self, run: Run) -> GateReport:
        matched = self._matched(run)
        compared = _SharedRuns(matched, self._anchors_for(run))
        drifted = measure_drifts(*compared.tools, compared.watchlist.drifts)
        waivers = Waivers(self.waivers, [each.part for each in drifted])
        for part in (each.part for each in drifted if each.part.change):
            part.waiver = waivers.covering(part)
        for case in matched.missing:
            case.waiver = waivers.covering_case(case)
        clearing = Clearing(compared.tools, compared.watchlist.losses, [each.part for each in drifted])
        looked_at = clearing.rows(waivers)
        rows, battery = looked_at.decide(), looked_at.battery()
        if not (matched.missing or any(row.change is not None for row in rows)):
            raise UsageError(
                f"Nothing can be gated: no finding that this run shares with the baseline {self.name} compares "
                "answers, so the gate could not fail. Select findings with a level, an effect or a distribution."
            )
        studies = study_lights(rows, matched.missing, drifted, self.max_drift)
        light = "red" if battery and battery.is_worse else worst_light(study.light for study in studies)
        report = GateReport(
            format=GATE_FILE.version,
            baseline=self.name,
            baseline_model=self.baseline.model,
            model=run.results.model,
            light=light,
            passed=light == "green" or (light == "amber" and not self.require_green),
            require_green=self.require_green,
            max_drift=self.max_drift,
            wordings=max((row.wordings for row in rows), default=1),
            studies=studies,
            rows=rows,
            battery=battery,
            missing=matched.missing,
            not_gated=matched.not_gated,
            notes=[
                *_size_notes(rows, run),
                *self._drift_notes(studies),
                *self._notes(matched, rows, compared.reworded),
            ],
            differences=list(differences(self.baseline.setup, matched.candidate.setup)),
        )
        report.causes, report.waivers = causes_of(report, waivers, run.folder), clearing.uses(report, waivers)
        if light == "amber":  # beside a cause's, two waivers could have one name
            _add_offers(report, clearing.offers(report, waivers))
        return report

    def _matched(self, run: Run) -> Matching:
        results = run.results
        check_fixed_and_complete(results, "be gated")
        candidate = snapshot(run)
        selected = {(each.id, each.perturbation) for each in results.findings}
        selected |= {case.key for case in self.baseline.cases if results.gave_no_verdict(*case.key)}
        changed_cells = self.check(results.answers, candidate.prompts, selected)
        check_server(self.baseline, results.model, results.server)
        check_answerers(self.baseline, candidate, results)
        check_not_replayed(self.baseline, candidate, results)
        matched = Matching(self.baseline, candidate)
        matched.match(results, changed_cells, self.matching_only)
        return matched

    def _changed_cells(self, prompts: Mapping[str, Fingerprint]) -> set[str]:
        held = self.baseline.prompts
        return {cell for cell in prompts.keys() & held.keys() if prompts[cell].differs_from(held[cell])}

    def _anchors_for(self, run: Run) -> Mapping[str, Anchor]:
        """Both runs are judged by today's, or by the run's own copy of one that is gone."""
        return ChainMap(cast(dict[str, Anchor], self.anchors), run.evidence.anchors)

    def _drift_notes(self, studies: Sequence[GateStudy]) -> Iterator[str]:
        if self.max_drift is None:
            return
        if near := [each.game for each in studies if each.exceeds_drift and (each.drift or 0) <= SAME_WEIGHTS_DRIFT]:
            yield (
                f"The drift of {listed(near)} is within what the same weights can show in bfloat16, where a cache hit "
                f"alone moves an answer. A limit under {SAME_WEIGHTS_DRIFT:g} suits only two runs in float32."
            )
        if noisy := [each.game for each in studies if each.drift_noise > self.max_drift and not each.exceeds_drift]:
            yield (
                f"Sampling noise is larger than the drift limit in {listed(noisy)}, so twice that drift could pass. "
                "Use exact answers or more units."
            )

    def _notes(self, matched: Matching, rows: Sequence[GateRow], reworded: set[str]) -> Iterator[str]:
        candidate = matched.candidate
        for label, earlier in matched.reworded.items():
            yield f"The measure {label!r} is taken to be the baseline's {earlier!r}, reworded."
        parts = (part for row in rows for part in row.parts if part.change is None)
        if undefined := {case_name(part.findings[0], part.perturbation): None for part in parts}:
            yield f"Not fully compared, since a run has no value for a measure: {listed(list(undefined))}."
        if unpaired := reworded & {cell for row in rows if row.state == "undecided" for cell in row.cells}:
            yield (
                f"The second look does not count in {listed(sorted(unpaired))}: the baseline was made with other "
                f"prompts in the further wordings. To decide them, {_ACCEPT}."
            )
        if candidate.seed == self.baseline.seed and any(row.units for row in rows):
            yield (
                f"Both runs have the seed {candidate.seed}, so their draws are not independent. "
                "Without --humanbench-seed, a gated run takes a fresh one."
            )
        if candidate.weights and candidate.weights == self.baseline.weights:
            yield f"Both runs report the same weights: {candidate.weights}."
        if candidate.judges != self.baseline.judges:
            yield "The runs name different judges, so a change in a judged game may be the judge's."


def _add_offers(report: GateReport, offers: Mapping[str, list[Waiver]]) -> None:
    for study in report.studies:
        study.waivers = offers.get(study.game, [])
    reviewed = {row.game for row in report.undecided if row.remedy == "review"}
    if hopeless := [game for game, waivers in offers.items() if game in reviewed and not waivers]:
        report.notes.append(f"No waiver would clear {listed(hopeless)}: the runs are too small or too noisy.")


def _size_notes(rows: Sequence[GateRow], run: Run) -> Iterator[str]:
    wordings = max((row.wordings for row in rows), default=GREEN_WORDINGS)
    if wordings == 1:
        yield "The runs share one wording, so the gate speaks of that wording alone, and is amber at best."
    elif wordings < GREEN_WORDINGS:
        yield f"The runs share {wordings} wordings. Green needs {GREEN_WORDINGS}, so the gate is amber at best."
    undecided = {(id, row.perturbation) for row in rows if row.state == "undecided" for id in row.findings}
    for key, reason in run.second_look.reasons.items():
        if key in undecided:
            yield f"{case_name(*key)} had no second look: {reason}"
