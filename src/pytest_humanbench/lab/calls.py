"""One model's calls in one cell: replayed from the store if they are there, else made and stored."""

import asyncio
import math
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pytest_humanbench.errors import HumanbenchError, RunStopped
from pytest_humanbench.evidence.fingerprints import Fingerprint
from pytest_humanbench.games.table import JUDGE, Turn
from pytest_humanbench.lab.admission import Admission
from pytest_humanbench.lab.demand import TOKENIZERS, tree_of
from pytest_humanbench.lab.folders import RunFolder
from pytest_humanbench.lab.paths import drawn
from pytest_humanbench.lab.plan import PlannedCell
from pytest_humanbench.lab.roster import Model
from pytest_humanbench.lab.scores import Scores, is_worth_scoring, score_key
from pytest_humanbench.lab.servers import Servers
from pytest_humanbench.lab.store import Call, CellLog, prompt_checksum
from pytest_humanbench.models.exchange import Exchange, Reply, Request
from pytest_humanbench.subjects.allowed import scorable_count

# After a failure, the calls in flight get this long to come back and be stored.
GRACE_SECONDS = 10


@dataclass
class CellState:
    planned: PlannedCell
    log: CellLog
    fingerprint: Fingerprint  # of every unit, once the cell is done
    played_units: int = 0  # set when the cell is done

    @property
    def decisions_left(self) -> float:
        if self.played_units:
            return 0
        units_left = self.planned.cell.units - len(self.log.finished)
        by_units = math.inf if self.planned.extent else units_left * self.planned.rehearsal.decisions[1]
        return max(0, min(by_units, self.planned.decisions[1] - self.log.usage.decisions))


@dataclass
class ModelRun:
    """One model's part of the run."""

    model: Model
    folder: RunFolder
    admission: Admission
    scores: Scores
    cells: dict[str, CellState] = field(default_factory=dict)
    in_play: set[asyncio.Task[Any]] = field(default_factory=set)
    stopped: HumanbenchError | None = None
    is_current: bool = False  # its answers are known to be of the model as it is now

    def begin(self, planned: PlannedCell) -> CellState:
        """Read what is stored of the cell. Nothing is written before its first call."""
        log = CellLog(self.folder.path, self.folder.header(planned))
        self.scores.remember(log.scored.values())
        state = self.cells[planned.cell.id] = CellState(planned, log, planned.opening)
        return state

    def stop(self, error: HumanbenchError) -> None:
        if self.stopped is None:
            self.stopped = error
            if not isinstance(error, RunStopped):
                asyncio.get_running_loop().call_later(GRACE_SECONDS, self.cancel)

    def check_running(self) -> None:
        if self.stopped:
            raise self.stopped.with_traceback(None)

    def cancel(self) -> None:
        for task in self.in_play:
            task.cancel()


class NeedsTurn(Exception):
    """The unit goes on once this managed model has the turn."""

    def __init__(self, model: Model) -> None:
        self.model = model


@dataclass(frozen=True)
class Caller:
    model: Model
    run: ModelRun
    state: CellState
    servers: Servers

    async def __call__(self, turn: Turn, attempt: int, request: Request) -> Reply:
        """One reply. With exact answers it is drawn here, if scoring its prompt is the cheaper route."""
        checksum, log = prompt_checksum(request), self.state.log
        if self._is_worth_scoring(turn, request, checksum):
            return drawn(await self.score(turn, attempt, request), turn, request.seed)
        seat = turn.seat
        if (stored := log.replies.get((seat.table.unit, seat.number, turn.number, attempt, checksum))) is not None:
            return stored
        call = self._unanswered(turn, attempt, request)
        return self._store(call, await self._ask(request))

    async def score(self, turn: Turn, attempt: int, request: Request) -> Reply:
        """The reply that holds the probability of every allowed answer."""
        key, scored = score_key(request), self.state.log.scored
        if key not in scored:
            call = partial(self._unanswered(turn, attempt, request), scored=key)
            planned = self.state.planned
            recurs = bool(planned.extent) or prompt_checksum(request) in planned.rehearsal.repeated
            exchange = await self.run.scores.get(request, self._ask, recurs)
            if key not in scored:
                self._store(call, exchange)
        return scored[key].reply

    def _is_worth_scoring(self, turn: Turn, request: Request, checksum: int) -> bool:
        """It depends on the prompt alone, so that the order of requests changes no draw."""
        recurs = checksum in self.state.planned.rehearsal.repeated
        return self.model.mode == "exact" and is_worth_scoring(request.form, scorable_count(turn.answer), recurs)

    def _unanswered(self, turn: Turn, attempt: int, request: Request) -> Callable[..., Call]:
        """The call's record but for its exchange. It is taken beforehand, since the table moves on."""
        seat = turn.seat
        place = (seat.table.unit, seat.number, turn.number, attempt, seat.table.round, turn.question)
        judge = self.model.name if seat.role == JUDGE else None
        return partial(Call, *place, prompt_checksum(request), judge=judge, wording=seat.table.wording)

    async def _ask(self, request: Request) -> Exchange:
        entry = self.model.entry
        if not self.servers.is_available(entry):
            raise NeedsTurn(self.model)
        try:
            self.run.check_running()
            client = await self.servers.client(entry, self.run.folder.path)
            async with self.servers.limit(entry), self._budget_for(request, client.nodes_at_once):
                self.run.check_running()
                return await client.complete(request)
        except HumanbenchError as error:
            self.run.stop(error)
            raise

    def _budget_for(self, request: Request, nodes_at_once: int | None) -> AbstractAsyncContextManager[None]:
        """A prompt that is scored node by node takes many calls, and a stop among them would waste them all."""
        if nodes_at_once == 1 and request.form and request.wants != "draw":
            return self.servers.budget.room_for(tree_of(request.form, TOKENIZERS[0]).nodes)
        return nullcontext()

    def _store(self, call: Callable[..., Call], exchange: Exchange) -> Reply:
        try:
            self.state.log.add_call(call(exchange.sent, exchange.reply, cost=exchange.cost))
        except HumanbenchError as error:
            self.run.stop(error)
            raise
        return exchange.reply
