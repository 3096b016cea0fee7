"""The runner: it plans a run, has its cells played, and concludes it. Its caller has the cases judged."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from pytest_humanbench.errors import HumanbenchError, RunStopped, counted, listed
from pytest_humanbench.evidence.measures import Measure
from pytest_humanbench.findings.cases import Case, plan_cases
from pytest_humanbench.findings.declaration import Finding
from pytest_humanbench.findings.records import Judged
from pytest_humanbench.findings.rehearsing import rehearse_findings
from pytest_humanbench.lab.calls import ModelRun
from pytest_humanbench.lab.forecast import DemandForecast
from pytest_humanbench.lab.plan import PlannedCell
from pytest_humanbench.lab.roster import Model
from pytest_humanbench.models.exchange import Spoilt
from pytest_humanbench.reports.decisions import write_decisions
from pytest_humanbench.reports.site.publish import publish_folder
from pytest_humanbench.reports.terminal.dry_run import dry_run_lines, size_line
from pytest_humanbench.reports.terminal.reasoning import publish_reasoning
from pytest_humanbench.reports.terminal.wordings import fewer_wordings
from pytest_humanbench.reports.text import one_line
from pytest_humanbench.results.played import keep_materials
from pytest_humanbench.results.runs import Run
from pytest_humanbench.results.second_look import FurtherCase
from pytest_humanbench.runner.desk import Desk, DeskCells, cells_in_process
from pytest_humanbench.runner.earlier import EarlierResults, earlier_results
from pytest_humanbench.runner.gating import Gating, with_baseline_advice
from pytest_humanbench.runner.outcome import Requirement, RunOutcome, requirements_on, unmet_demands
from pytest_humanbench.runner.second_look import SecondLooking
from pytest_humanbench.runner.session import Session
from pytest_humanbench.runner.sizing import Sizing
from pytest_humanbench.runner.storing import graded_run
from pytest_humanbench.settings import PROFILE_WORDINGS, Settings
from pytest_humanbench.studies.battery import packaged_studies
from pytest_humanbench.studies.loader import by_id, packaged_findings, shared_id
from pytest_humanbench.studies.replacing import is_packaged, replaced_ids
from pytest_humanbench.studies.selection import check_selection, is_outside_profile


class Runner:
    """Call `plan`, `start`, `add` for each judged case, `look_again` and `conclude`; and `close` however it ends."""

    def __init__(self, settings: Settings, column: Callable[[], int] | None = None) -> None:
        try:
            self.session = Session(settings, column)
        except HumanbenchError as error:
            raise with_baseline_advice(error, settings) from None
        with ExitStack() as on_error:
            on_error.callback(self.close)
            for anchor in self.session.anchors.own:
                anchor.check_precision()
            self._gating = Gating(self.session)
            on_error.pop_all()
        self._sizing = Sizing(self.session, DemandForecast(self.session.roster))
        self._expected: list[Finding] = []
        self._cases: Sequence[Case] = ()
        self._plan: list[PlannedCell] = []
        self._judged: dict[tuple[str, str, str], Judged] = {}
        self._measures: dict[tuple[str, str], Measure] = {}
        self._unrehearsed: Collection[Finding] = ()
        self._further: dict[str, list[FurtherCase]] = {}  # of each model whose second look has ended
        self._first_looks: dict[str, Run] = {}  # of the models that needed no second, to be graded only once
        self._earlier: dict[str, EarlierResults] = {}

    def plan(
        self,
        declared: Iterable[Finding],
        cases: Sequence[Case],
        will_play: bool = True,
        unrehearsed: Collection[Finding] = (),
    ) -> None:
        """Find the cells that `cases` need, and raise every usage error that needs no model.

        `declared` are all the loaded findings, selected or not, since tiers depend on what is missing.
        `unrehearsed` cannot be called without what pytest does for them.
        """
        session = self.session
        loaded, self._cases, self._unrehearsed = by_id(declared), cases, unrehearsed
        if loaded or not session.settings.has_demands:
            check_selection(session.settings, loaded.values())
        self._expected = _expected(loaded, session.settings)
        for (_, id, _), times in Counter(case.key for case in cases).items():
            if times > 1:
                raise shared_id(id)
        for before_run in dict.fromkeys(case.finding.before_run for case in cases):
            if before_run:
                before_run(session.settings)
        self._plan = session.thread.wait(plan_cases(cases, session.lab.planner))
        # Packaged findings are known to be sound, but only with the packaged anchors.
        rehearsed = (
            case
            for case in cases
            if case.finding not in unrehearsed and (session.anchors.replace_packaged or not is_packaged(case.finding))
        )
        rehearse_findings(rehearsed, session.anchors, session.thread.wait)
        further = (each.further for each in self._plan if session.settings.further_wordings == "all")
        session.thread.wait(session.lab.check([*self._plan, *filter(None, further)], will_play))
        session.thread.wait(self._gating.check(cases, self._plan))
        self._plan = session.thread.wait(self._sizing.sized(cases, self._plan, may_call=will_play))

    def dry_run_lines(self, verbose: bool = False) -> list[str]:
        if not self._cases:
            return []
        return [
            *self._sources(),
            *self._departures(),
            *self._sizing.notes,
            *dry_run_lines(self._plan, self.session.roster, self.session.settings, verbose, self._sizing.forecast),
        ]

    def start(self) -> Desk:
        """Say how large the run is, and return the desk. The cells are played from its first request on."""
        session = self.session
        cautions = (anchor.caution() for anchor in session.anchors.own)
        for line in filter(None, (*self._sources(), *self._departures(), *cautions, *self._sizing.notes)):
            session.progress.notify(line)
        self._announce([each for each in self._plan if _is_told_at_once(session.roster.models[each.cell.model])])
        session.lab.on_settled = self._announce_settled
        known = {cell.key: cell for case in self._cases for cell in case.possible_cells()}
        return Desk(session.lab, self._plan, known)

    def cells(self, desk: Desk) -> DeskCells:
        return cells_in_process(desk, self.session.thread)

    def add(self, judged: Judged) -> None:
        # Two thirds of a release's measures are repeats, which need take no memory.
        measures = judged.evidence.measures
        for name, measure in measures.items():
            if (known := self._measures.setdefault((measure.cell, measure.key), measure)) == measure:
                measures[name] = known
        self._judged[judged.key] = judged

    def look_again(self) -> None:
        """Play the further wordings that the gate or a baseline needs. The last model's server is still up."""
        session = self.session
        if not session.settings.further_wordings:
            return
        looking = SecondLooking(session, self._unrehearsed)
        for model, played in reversed(session.lab.runs.items()):
            is_asked = model in session.lab.opened and not (played.stopped or played.model.player)
            self._further[model] = looking.take(played, self._due(played)) if is_asked else []

    def conclude(self, interruption: HumanbenchError | None = None) -> RunOutcome:
        """Stop the servers, then store, gate and publish what was judged.

        `interruption` is what ended the run early, if anything did. It stops each model that has work left.
        """
        if self.session.lab.opened and not isinstance(interruption, RunStopped):
            self.session.thread.wait(self.session.lab.confirm())
        self.session.stop()
        outcome = RunOutcome()
        for played in self.session.lab.runs.values():
            self._conclude_model(played, interruption, outcome)
        if outcome.runs:
            try:
                outcome.notes += publish_folder(Path(self.session.settings.out))
            except HumanbenchError as error:
                outcome.stops.setdefault(next(iter(outcome.runs)), error)
        outcome.requirements += self._requirements(outcome)
        self.close()
        return outcome

    def close(self) -> None:
        self._judged, self._measures, self._further, self._first_looks, self._earlier = {}, {}, {}, {}, {}
        self.session.close()

    def _announce(self, plan: Sequence[PlannedCell], whose: str = "") -> None:
        if plan:
            for line in (whose + size_line(plan, self.session.roster, self.session.settings), *fewer_wordings(plan)):
                self.session.progress.notify(line)

    async def _announce_settled(self, model: Model) -> None:
        """Say how large the model's part is in the answer mode that its server allows, unless that has been said."""
        guessed = {each.mode for each in self._plan if each.cell.model == model.name}
        if guessed != {model.mode} or not model.entry.managed:
            plan = await plan_cases(self._cases_of(model.name)[0], self.session.lab.planner)
            self._announce(plan, f"{model.name}, {model.mode} answers: ")

    def _conclude_model(self, played: ModelRun, interruption: HumanbenchError | None, outcome: RunOutcome) -> None:
        session, model = self.session, played.model.name
        cases, judged = self._cases_of(model)
        lacks_second_look = judged and session.settings.further_wordings and model not in self._further
        stop = played.stopped or (interruption if len(judged) < len(cases) or lacks_second_look else None)
        if stop:
            stop = outcome.stops[model] = with_baseline_advice(stop, session.settings)
        if not cases or model not in session.lab.opened:
            if judged and not stop:
                outcome.idle.append(model)
            return
        earlier, folder = self._earlier_results(played), played.folder
        if isinstance(stop, Spoilt):
            folder.note_spoilt(stop)
        if stop and earlier.is_complete:
            outcome.notes.append(f"The finished results in {folder.path} stay as they were.")
            return
        try:
            if not stop:
                folder.take_place()
            elif folder.path != folder.place:
                outcome.notes.append(f"The run in {folder.place} stays until this one, in {folder.path}, is finished.")
            run = outcome.runs[model] = (not stop and self._first_looks.get(model)) or self._graded(played, stop)
            run.folder = folder.path
            run.save()
            write_decisions(run)
            keep_materials(run.folder, (case.finding for case in cases))
            outcome.notes += publish_reasoning(run)
            self._gating.judge(run, outcome)
        except HumanbenchError as error:
            outcome.stops.setdefault(model, error)

    def _cases_of(self, model: str) -> tuple[list[Case], list[Judged]]:
        """Those that were selected, and those that were judged."""
        cases = [case for case in self._cases if case.model == model]
        return cases, [self._judged[case.key] for case in cases if case.key in self._judged]

    def _earlier_results(self, played: ModelRun) -> EarlierResults:
        if played.model.name not in self._earlier:
            self._earlier[played.model.name] = earlier_results(played.folder)
        return self._earlier[played.model.name]

    def _graded(self, played: ModelRun, stop: HumanbenchError | None = None) -> Run:
        session, model = self.session, played.model.name
        cases, judged = self._cases_of(model)
        earlier, further = self._earlier_results(played), self._further.get(model, ())
        return graded_run(
            played, session.design, self._expected, cases, judged, session.anchors, stop, earlier, further
        )

    def _due(self, played: ModelRun) -> dict[Case, Judged]:
        """The cases that need a second look and have had none, each with its first."""
        cases, _ = self._cases_of(played.model.name)
        if not cases:
            return {}
        run = self._graded(played)
        keys = self._gating.needs_second_look(run) - {each.key for each in run.second_look.cases if not each.reason}
        if not keys:
            self._first_looks[played.model.name] = run
        return {case: self._judged[case.key] for case in cases if case.key[1:] in keys and case.key in self._judged}

    def _sources(self) -> list[str]:
        """The files that steer the run, so that one which was passed over is noticed."""
        settings = self.session.settings
        parts = [f"configuration {' and '.join(settings.configuration)}"] if settings.configuration else []
        if settings.baseline:
            parts += [f"baseline {settings.baseline}", f"seed {settings.seed}"]
        return [one_line("; ".join(parts))] if parts else []

    def _departures(self) -> Iterator[str]:
        """Where a stored plan makes the run less than its profile, which nobody asked for by name."""
        design, settings = self.session.design, self.session.settings
        usual = PROFILE_WORDINGS[settings.profile]
        is_prompted = any(not model.player for model in self.session.roster.models.values())
        if is_prompted and settings.wordings_from and settings.planned_wordings < usual:
            yield (
                f"This run keeps the {counted(settings.planned_wordings, 'wording')} of the {settings.wordings_from}. "
                f"A new one would have the {usual} of the profile {settings.profile}."
            )
        if any(map(design.earlier_battery, settings.model)):
            yield (
                "The run keeps to the studies that it played in an earlier version of the battery. "
                f"To play today's too, add --humanbench-profile {settings.profile}."
            )
        if kept := {id for model in settings.model for id in design.earlier_versions(model, self._expected)}:
            yield one_line(
                f"The run keeps the conditions and sizes of an earlier version of {listed(sorted(kept))}. "
                f"To play today's too, add --humanbench-profile {settings.profile}."
            )

    def _requirements(self, outcome: RunOutcome) -> Iterator[Requirement]:
        """Each model was stopped, or was held to all that the run asks for, or fails for that."""
        settings = self.session.settings
        for model in self.session.roster.models:
            if model in outcome.stops:
                yield Requirement(f"run[{model}]", str(outcome.stops[model]))
            elif model in outcome.runs:
                yield from self._gating.requirements[model]
                yield from requirements_on(outcome.runs[model].results, settings.require_tier)
            elif settings.has_demands:
                yield unmet_demands(settings, model)


def _is_told_at_once(model: Model) -> bool:
    """A server that we start takes minutes and is nearly always exact. Another shows in seconds what it allows."""
    return model.is_settled or bool(model.entry.managed)


def _expected(loaded: dict[str, Finding], settings: Settings) -> list[Finding]:
    """The findings that a whole run would hold. With any packaged one, that is the profile's battery too."""
    read = {finding.game for finding in loaded.values() if finding.study_file and is_packaged(finding)}

    def is_needless(file: Path) -> bool:
        return file.stem in read or is_outside_profile(file, settings)

    def set_aside(finding: Finding) -> Finding:
        """It is missing from the profile, and no part of the claim that took its id."""
        return replace(finding, name=f"packaged_{finding.name}", claim=f"packaged {finding.claim}")

    replaced = replaced_ids(loaded.values())
    if any(finding.game in packaged_studies() for finding in loaded.values() if finding.game not in replaced):
        battery = packaged_findings(is_needless).values()
        packaged = by_id(set_aside(each) if each.game in replaced else each for each in battery)
        loaded = packaged | loaded if read or packaged.keys() & loaded.keys() else loaded
    return list(loaded.values())
