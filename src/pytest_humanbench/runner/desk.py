"""The desk: where findings ask for their cells, and tests for a server."""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import NamedTuple, TypeAlias

from cachetools import LRUCache

from pytest_humanbench.errors import HumanbenchError, RunStopped
from pytest_humanbench.evidence.sample import Sample
from pytest_humanbench.lab.calls import CellState
from pytest_humanbench.lab.cells import Cell
from pytest_humanbench.lab.plan import NotApplicable, PlannedCell
from pytest_humanbench.lab.scheduler import Lab
from pytest_humanbench.lab.store import load_sample
from pytest_humanbench.runner.lab_thread import LabThread

CellKey: TypeAlias = tuple[str, str]

STOPPED = "the run stopped first"


_KEPT_UNITS = 60_000  # about 80 MB


def _room_for(sample: Sample) -> int:
    """However large they are, six samples are kept, and however small, no more than 60."""
    return min(max(len(sample.played), _KEPT_UNITS // 60), _KEPT_UNITS // 6)


class PlayedCell(NamedTuple):
    model: str
    cell: str
    folder: str
    units: int
    reworded: list[str]  # the fingerprints of its wordings but the plain one


class Lease(NamedTuple):
    url: str
    model: str
    key: str


class Desk:
    """It works on the lab's loop. Where a model has stopped, it raises RunStopped, and the run keeps the cause."""

    def __init__(self, lab: Lab, plan: Sequence[PlannedCell], known: Mapping[CellKey, Cell]) -> None:
        """`plan` is played from the first request on; other `known` cells only if they are asked for."""
        self._lab, self._waiting, self._known = lab, list(plan), known

    async def check(self, key: CellKey) -> None:
        """Raise NotApplicable if the cell would not be played."""
        cell = self._known[key]
        with self._serving(cell.model):
            await self._lab.planner.plan(cell)

    async def play(self, key: CellKey, known: int) -> list[PlayedCell]:
        """Once the cell is played: where it is stored, and every other that was finished after the first `known`."""
        cell = self._known[key]
        with self._serving(cell.model):
            await self._lab.play(cell)
        return [self._stored(state) for state in self._lab.finished[known:]]

    def _stored(self, state: CellState) -> PlayedCell:
        cell = state.planned.cell
        folder = self._lab.runs[cell.model].folder.path
        return PlayedCell(*cell.key, str(folder), state.played_units, state.fingerprint.reworded)

    @asynccontextmanager
    async def lease(self, model: str) -> AsyncIterator[Lease]:
        """The model's server, kept up for someone else's requests."""
        with self._serving(model):
            async with self._lab.lease(model, plays=any(name == model for name, _ in self._known)) as client:
                yield Lease(client.url, client.served_name, client.key)

    @contextmanager
    def _serving(self, model: str) -> Iterator[None]:
        while self._waiting:
            self._lab.start(self._waiting.pop(0))
        try:
            yield
        except HumanbenchError as error:
            self._lab.runs[model].stop(error)
            raise RunStopped(STOPPED) from None


class DeskCells:
    """A source of cells that asks a desk, in this process or another, and reads them from the store.

    A busy lab is slow to answer, so it is asked only what it has not said yet.
    """

    def __init__(self, check: Callable[[CellKey], None], play: Callable[[CellKey, int], list[PlayedCell]]) -> None:
        self._check, self._play = check, play
        self._samples: LRUCache[CellKey, Sample] = LRUCache(_KEPT_UNITS, getsizeof=_room_for)
        self._played: dict[CellKey, PlayedCell] = {}
        self._refused: dict[CellKey, NotApplicable] = {}

    def check(self, cell: Cell) -> None:
        if cell.key in self._played:
            return
        if refusal := self._refused.get(cell.key):
            raise refusal.with_traceback(None)
        try:
            self._check(cell.key)
        except NotApplicable as refusal:
            # Until a model has played, its server may call for another answer mode, and so another plan.
            if any(model == cell.model for model, _ in self._played):
                self._refused[cell.key] = refusal
            raise

    def sample(self, cell: Cell) -> Sample:
        if cell.key not in self._played:
            self._played |= {(each.model, each.cell): each for each in self._play(cell.key, len(self._played))}
        if cell.key not in self._samples:
            played = self._played[cell.key]
            self._samples[cell.key] = load_sample(Path(played.folder), cell, played.units, played.reworded)
        return self._samples[cell.key]


def cells_in_process(desk: Desk, thread: LabThread) -> DeskCells:
    """The source of cells for findings that are called in the desk's own process."""
    return DeskCells(lambda key: thread.wait(desk.check(key)), lambda key, known: thread.wait(desk.play(key, known)))
