"""What the three commands share: one model, the findings, and a lab that writes to a folder of its own."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from pytest_humanbench.errors import HumanbenchError, UsageError, unknown_name
from pytest_humanbench.files import write_json, writing
from pytest_humanbench.games.base import Game
from pytest_humanbench.lab.cells import UNITS_OUTSIDE_PROFILE, Cell
from pytest_humanbench.lab.folders import EARLIER, MANIFEST
from pytest_humanbench.lab.perturbations import BASELINE, Perturbation
from pytest_humanbench.lab.plan import PlannedCell
from pytest_humanbench.lab.roster import make_roster
from pytest_humanbench.lab.sample import Sample
from pytest_humanbench.lab.scheduler import Lab
from pytest_humanbench.options import NO_MODEL
from pytest_humanbench.settings import Settings
from pytest_humanbench.verdicts.anchors import Anchors
from pytest_humanbench.verdicts.cases import Case, Design
from pytest_humanbench.verdicts.direct import can_judge, judge
from pytest_humanbench.verdicts.equivalence import measures_only
from pytest_humanbench.verdicts.findings import Finding
from pytest_humanbench.verdicts.records import Judged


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


class Study:
    """`kind` names its folder and its file in the output: DIR/<kind>/<model>/ and DIR/<kind>.json."""

    def __init__(
        self, kind: str, settings: Settings, findings: Mapping[str, Finding], notify: Callable[[str], None]
    ) -> None:
        if not settings.model:
            raise UsageError(NO_MODEL)
        if len(settings.model) > 1:
            raise UsageError(f"This takes one model at a time, not {len(settings.model)}. Give --model once.")
        out = Path(settings.out)
        if (out / kind / MANIFEST).exists():
            raise UsageError(f"{out / kind} holds a model's run. Choose another --humanbench-out.")
        known = {finding.game for finding in findings.values()}
        for name in set(settings.game) - known:
            raise unknown_name("game", name, known)
        self.settings = settings = replace(settings, out=str(out / kind), sequential=False, perturbation=())
        self.file = out / f"{kind}.json"
        self.notify = notify
        self.design = Design.load(settings)
        self.anchors = Anchors(Path(settings.root))
        self.roster = make_roster(settings)
        self.model = self.roster.models[settings.model[0]]
        if self.model.player:
            raise UsageError(f"{self.model.name} follows a rule, and neither samples nor reasons. Name a model.")
        self.lab = Lab(settings, self.roster, notify)
        self.folder = self.lab.runs[self.model.name].folder.path
        self.games = known
        self._findings = [
            each for each in findings.values() if each.kind != "robustness" and can_judge(self._case(each))
        ]
        for game in conditions(self._findings):
            self.lab.planner.check_name(game)

    def findings(self, games: Sequence[str] = ()) -> list[Finding]:
        """Those of `games`, or else of the profile, that need no pytest fixture."""
        design = Design(replace(self.settings, game=tuple(games)), self.design.perturbations)
        return [finding for finding in self._findings if design.includes(finding)]

    def units(self, game: Game) -> int:
        """As many as in a perturbed cell."""
        size = game.size(self.settings.profile)
        return self.settings.units or (size.perturbed if size else UNITS_OUTSIDE_PROFILE)

    def judge(self, findings: Iterable[Finding], samples: Mapping[str, Sample]) -> list[Judged]:
        """`samples` are by `name_of` their game. Only effects get verdicts to rely on; the rest give their measures."""
        cases = []
        for finding in findings:
            try:
                with nullcontext() if finding.kind == "effect" else measures_only():
                    cases.append(judge(self._case(finding), _Played(samples), self.anchors))
            except HumanbenchError:
                raise
            except Exception as error:
                raise UsageError(f"The finding {finding.id} failed: {type(error).__name__}: {error}") from None
        return cases

    async def drain(self) -> None:
        """After a stop, let the calls in flight come back and be stored: they are paid for."""
        if in_play := self.lab.runs[self.model.name].in_play:
            await asyncio.wait(in_play)

    def set_aside(self) -> None:
        """Move an earlier result out of the way, so that it is neither lost nor taken for this one."""
        if self.file.exists():
            with writing(self.file):
                (earlier := self.file.parent / EARLIER).mkdir(exist_ok=True)
                free = (earlier / f"{self.file.stem}-{number}.json" for number in count(1))
                self.file.rename(next(path for path in free if not path.exists()))

    def save(self, result: object) -> None:
        self.set_aside()
        write_json(self.file, result)

    def _case(self, finding: Finding) -> Case:
        return Case(finding, self.model.name, BASELINE, self.design)
