"""What tune, ablate and traces share: one model, the findings, and a session that writes to a folder of its own."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from pytest_humanbench.errors import HumanbenchError, RunStopped, UsageError
from pytest_humanbench.evidence.comparisons import Evidence
from pytest_humanbench.evidence.sample import Sample
from pytest_humanbench.files import write_json, writing
from pytest_humanbench.findings.cases import Case, Design
from pytest_humanbench.findings.declaration import Finding
from pytest_humanbench.findings.judging import call_finding, judge, refuse_fixtures
from pytest_humanbench.findings.records import FindingResult
from pytest_humanbench.formats import read_plain_json
from pytest_humanbench.games.base import Game
from pytest_humanbench.lab.budget import require_budget
from pytest_humanbench.lab.cells import Cell, played_size
from pytest_humanbench.lab.perturbations import BASELINE, Perturbation
from pytest_humanbench.lab.places import EARLIER, MANIFEST
from pytest_humanbench.lab.plan import NotApplicable, PlannedCell
from pytest_humanbench.options import HOW_TO_RESUME
from pytest_humanbench.reports.terminal.dry_run import dry_run_lines
from pytest_humanbench.results.gaps import Target, targets
from pytest_humanbench.runner.session import Session
from pytest_humanbench.settings import Settings
from pytest_humanbench.studies.loader import load_findings
from pytest_humanbench.studies.selection import check_selection

T = TypeVar("T")


def name_of(game: Game) -> str:
    return f"{game.id}.{game.condition}"


def conditions(findings: Iterable[Finding]) -> list[Game]:
    return list({name_of(game): game for finding in findings for game in finding.games}.values())


def enlarged(planned: PlannedCell, purpose: str, times: int) -> PlannedCell:
    """Stands, in a dry run, for `times` cells like this one."""
    cell = planned.cell
    return PlannedCell(Cell(cell.model, cell.game, cell.units * times, Perturbation(purpose)), planned.rehearsal)


@dataclass(frozen=True)
class _Played:
    samples: Mapping[str, Sample]

    def check(self, cell: Cell) -> None:
        """Every cell is played already."""

    def sample(self, cell: Cell) -> Sample:
        return self.samples[name_of(cell.game)]


class Workbench:
    """`kind` names its folder and its file in the output: DIR/<kind>/<model>/ and DIR/<kind>.json."""

    def __init__(self, kind: str, session: Session, paths: Sequence[Path]) -> None:
        self._session = session
        self.settings, self.design, self.anchors = session.settings, session.design, session.anchors
        self.roster, self.lab, self.notify = session.roster, session.lab, session.progress.notify
        self.file = Path(self.settings.out).with_name(f"{kind}.json")
        self.model = self.roster.models[self.settings.model[0]]
        if self.file.exists() and not _is_ours(self.file):
            raise UsageError(f"{self.file} exists and is not ours. Move it, or choose another --humanbench-out.")
        if self.model.player:
            raise UsageError(f"{self.model.name} follows a rule, and neither samples nor reasons. Name a model.")
        loaded = load_findings(paths, self.anchors).values()
        check_selection(self.settings, loaded)
        self.games = {finding.game for finding in loaded}
        self._findings = [finding for finding in loaded if finding.kind != "robustness"]
        for game in conditions(self._findings):
            self.lab.planner.check_name(game)

    @property
    def folder(self) -> Path:
        return self.lab.runs[self.model.name].folder.path

    def findings(self, games: Sequence[str] = ()) -> list[Finding]:
        """Those of `games`, or else of the profile."""
        design = Design(replace(self.settings, game=tuple(games)), self.design.perturbations)
        return [finding for finding in self._findings if design.includes(finding)]

    def check_callable(self, findings: Iterable[Finding]) -> None:
        """Raise the usage errors of the findings that will be called."""
        for finding in findings:
            refuse_fixtures(finding)
            if finding.before_run:
                finding.before_run(self.settings)

    def units(self, game: Game) -> int:
        """As many as in a perturbed cell."""
        return self.settings.units or played_size(game, self.settings.profile).perturbed

    def cell(self, game: Game, perturbation: Perturbation = BASELINE, times: int = 1, repeat: int = 0) -> Cell:
        units = self.units(game) * times
        return Cell(self.model.name, game, units, perturbation, repeat, self.settings.planned_wordings)

    def targets(self, findings: Iterable[Finding], samples: Mapping[str, Sample]) -> list[Target]:
        """What the findings compare with people, without the cost of verdicts. `samples` are by `name_of`."""
        evidence: dict[str, Evidence] = {}
        for finding in findings:
            with _blaming(finding):
                evidence[finding.id] = call_finding(self._case(finding), _Played(samples), self.anchors).evidence
        return targets(evidence, self.anchors)

    def result(self, finding: Finding, samples: Mapping[str, Sample]) -> FindingResult:
        with _blaming(finding):
            return judge(self._case(finding), _Played(samples), self.anchors).result

    def play(
        self, prepare: Callable[[], Awaitable[Sequence[PlannedCell]]], work: Callable[[], Awaitable[T]]
    ) -> T | None:
        """The work's result, once it is stored; None after a dry run."""
        try:
            with self._session.playing():
                result = self._session.thread.wait(self._play(prepare, work))
        except KeyboardInterrupt:
            raise RunStopped(f"Interrupted. {HOW_TO_RESUME}") from None
        except NotApplicable as reason:
            raise UsageError(f"A cell cannot be played: {reason}.") from None
        except UsageError:
            raise
        except HumanbenchError as error:
            raise type(error)(f"{error}\n{HOW_TO_RESUME}") from None
        if result is not None:
            self._session.stop()
            self.lab.runs[self.model.name].folder.take_place()
            self.set_aside()
            write_json(self.file, result)
        return result

    async def _play(
        self, prepare: Callable[[], Awaitable[Sequence[PlannedCell]]], work: Callable[[], Awaitable[T]]
    ) -> T | None:
        plan = await prepare()
        if self.settings.dry_run:
            print(*dry_run_lines(plan, self.roster, self.settings), sep="\n")
            return None
        require_budget(plan, self.roster, self.settings)
        self.notify(f"about {sum(each.decisions[1] for each in plan):,} decisions")
        try:
            result = await work()
            await self.lab.confirm()
            self.lab.runs[self.model.name].check_running()
            return result
        except RunStopped:
            # The calls in flight are paid for, so they may come back and be stored.
            if in_play := self.lab.runs[self.model.name].in_play:
                await asyncio.wait(in_play)
            raise

    def set_aside(self) -> None:
        """Move an earlier result out of the way, so that it is neither lost nor taken for this one."""
        if self.file.exists():
            with writing(self.file):
                (earlier := self.file.parent / EARLIER).mkdir(exist_ok=True)
                free = (earlier / f"{self.file.stem}-{number}.json" for number in count(1))
                self.file.rename(next(path for path in free if not path.exists()))

    def _case(self, finding: Finding) -> Case:
        return Case(finding, self.model.name, BASELINE, self.design)


@contextmanager
def open_workbench(kind: str, settings: Settings, paths: Sequence[Path]) -> Iterator[Workbench]:
    """A workbench whose servers stop when it is left."""
    if len(settings.model) > 1:
        raise UsageError(f"This takes one model at a time, not {len(settings.model)}. Give --model once.")
    if settings.pilot or "fit_budget" in settings.given:
        raise UsageError("Only a run takes --humanbench-pilot and --humanbench-fit-budget. Use --humanbench-dry-run.")
    out = Path(settings.out) / kind
    if (out / MANIFEST).exists():
        raise UsageError(f"{out} holds a model's run. Choose another --humanbench-out.")
    with closing(Session(replace(settings, out=str(out), perturbation=()))) as session:
        yield Workbench(kind, session, paths)


def _is_ours(file: Path) -> bool:
    with suppress(UsageError):
        return {"format", "model"} <= read_plain_json(file).keys()
    return False


@contextmanager
def _blaming(finding: Finding) -> Iterator[None]:
    try:
        yield
    except HumanbenchError:
        raise
    except Exception as error:
        raise UsageError(f"The finding {finding.id} failed: {type(error).__name__}: {error}") from None
