"""The lab: it plays each cell once, in one event loop, and keeps the server full."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, closing
from typing import TYPE_CHECKING, Any, Self

from pytest_humanbench.errors import HumanbenchError, RunFailure
from pytest_humanbench.evidence.sample import Sample
from pytest_humanbench.games.table import Subject, Table
from pytest_humanbench.lab import context
from pytest_humanbench.lab.admission import Admission
from pytest_humanbench.lab.budget import Budget, require_budget
from pytest_humanbench.lab.calls import Caller, CellState, ModelRun, NeedsTurn
from pytest_humanbench.lab.cells import Cell
from pytest_humanbench.lab.folders import RunFolder
from pytest_humanbench.lab.paths import exact_units
from pytest_humanbench.lab.places import LOGS
from pytest_humanbench.lab.plan import NotApplicable, PlannedCell, Planner
from pytest_humanbench.lab.rehearsal import game_fault
from pytest_humanbench.lab.roster import Model, Roster
from pytest_humanbench.lab.scores import Ask, Scores
from pytest_humanbench.lab.servers import Servers
from pytest_humanbench.lab.store import load_sample
from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.exchange import AnswerMode, Exchange, Request, Sampling
from pytest_humanbench.models.managed.window import ContextDemand
from pytest_humanbench.settings import Settings
from pytest_humanbench.subjects.players import PlayerSubject
from pytest_humanbench.subjects.prompted import PromptedSubject, Prompter

if TYPE_CHECKING:
    from pytest_humanbench.models.http.client import Client


class Lab:
    """Use it as an async context manager. It writes and starts nothing before the first cell."""

    def __init__(self, settings: Settings, roster: Roster, notify: Callable[[str], None]) -> None:
        self.settings = settings
        self.planner = Planner(roster)
        self.budget = Budget(settings.max_calls, settings.max_cost)
        self._roster = roster
        self._models = {model.name: model for model in (*roster.named_judges, *roster.models.values())}
        self._servers = Servers(
            settings.concurrency, notify, self._connected, self.budget, self._answers, self._context_demand
        )
        wordings = settings.planned_wordings
        self.runs = {
            name: ModelRun(model, RunFolder(settings, roster, model), self._admission(model.entry), Scores(wordings))
            for name, model in roster.models.items()
        }
        self.opened: set[str] = set()
        self.finished: list[CellState] = []  # in that order
        self._asked: set[str] = set()
        # Its caller's own refusals of what a model's server tells of itself.
        self.check_server: Callable[[str, Mapping[str, Any]], None] = lambda model, info: None
        # Its caller's own step, once the preflight has chosen a model's answer mode.
        self.on_settled: Callable[[Model], Awaitable[None]] | None = None
        self._tasks: dict[tuple[str, str], asyncio.Task[int]] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        tasks = [*self._tasks.values(), *(task for run in self.runs.values() for task in run.in_play)]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._servers.close()

    async def check(self, cells: Sequence[PlannedCell], will_play: bool = True) -> None:
        """Raise the usage errors that can be found before any model is loaded."""
        for name, run in self.runs.items():
            await run.folder.check(planned for planned in cells if planned.cell.model == name)
        if will_play:
            require_budget(cells, self._roster, self.settings)

    async def confirm(self) -> None:
        """Once all is played, stop each model whose weights are no longer those that answered."""
        for name in self.opened:
            if not (run := self.runs[name]).stopped:
                try:
                    run.is_current = await run.folder.confirm_weights(was_asked=name in self._asked)
                except HumanbenchError as error:
                    run.stop(error)

    def release(self) -> None:
        """Let others at the models' folders. The caller may have more to write once the lab has stopped."""
        for run in self.runs.values():
            run.folder.close()

    def start(self, planned: PlannedCell) -> asyncio.Task[int]:
        """Queue a cell, unless it is queued already. The task gives the number of units played."""
        if planned.cell.key not in self._tasks:
            self._tasks[planned.cell.key] = asyncio.create_task(self._play_cell(planned))
        return self._tasks[planned.cell.key]

    async def play(self, cell: Cell) -> int:
        return await asyncio.shield(self.start(await self.planner.plan(cell)))

    async def sample(self, cell: Cell) -> Sample:
        units = await self.play(cell)
        run = self.runs[cell.model]
        return load_sample(run.folder.path, cell, units, run.cells[cell.id].fingerprint.reworded)

    @asynccontextmanager
    async def lease(self, model: str, plays: bool = True) -> AsyncIterator["Client"]:
        """Keep the model's server up for someone else's requests. Unless it `plays` cells too, no run is begun."""
        run = self.runs[model]
        if run.model.player:
            raise NotApplicable("a classical player has none")
        try:
            if plays:
                self._open(run)
            logs = run.folder.path if plays else run.folder.place.parent / LOGS / run.folder.place.name
            async with self._servers.turn(run.model.entry):
                yield await self._servers.client(run.model.entry, logs)
        except HumanbenchError as error:
            run.stop(error)
            raise

    @asynccontextmanager
    async def trial(self, model: str) -> AsyncIterator[Ask]:
        """A way to ask the model before its run begins. The calls count against the budget, and are not stored."""
        async with self.lease(model, plays=False) as client:

            async def ask(request: Request) -> Exchange:
                async with self._servers.limit(self.runs[model].model.entry):
                    return await client.complete(request)

            yield ask
        self._servers.set_aside(model)

    def _admission(self, entry: ModelEntry) -> Admission:
        return Admission(entry, self._servers.concurrency(entry))

    def _open(self, run: ModelRun) -> None:
        run.check_running()
        if run.model.name not in self.opened:
            run.folder.open()
            self.opened.add(run.model.name)

    async def _play_cell(self, planned: PlannedCell) -> int:
        cell, run = planned.cell, self.runs[planned.cell.model]
        try:
            self._open(run)
            await run.folder.check([planned])
            state = run.begin(planned)
            if not run.model.is_settled or planned.mode != run.model.mode:
                state = run.begin(await self._plan_for_server(run, cell))
            # Taken while the server works, since rehearsing a whole profile first would keep it idle for a minute.
            fingerprinting = asyncio.create_task(self.planner.fingerprint(state.planned))
            try:
                with closing(state.log):  # before the wait, since an open file holds megabytes
                    play = self._play_paths if state.planned.extent else self._play_sampled
                    units = await play(run, state)
                state.fingerprint = await fingerprinting
            finally:
                fingerprinting.cancel()
        except NotApplicable:
            del run.cells[cell.id]
            raise
        except HumanbenchError as error:
            run.stop(error)
            raise
        state.played_units = units
        self.finished.append(state)
        return units

    async def _plan_for_server(self, run: ModelRun, cell: Cell) -> PlannedCell:
        """The cell in the answer mode that the preflight finds. Play it at once, or another model takes the turn."""
        async with self._servers.turn(run.model.entry):
            run.check_running()
            await self._servers.client(run.model.entry, run.folder.path)
            return await self.planner.plan(cell)

    async def _play_paths(self, run: ModelRun, state: CellState) -> int:
        """Play an exact cell, and return the number of its paths."""
        planned, cell = state.planned, state.planned.cell
        score = Caller(run.model, run, state, self._servers).score
        async with self._servers.turn(run.model.entry):
            run.check_running()
            async with run.admission.queue:
                if not state.log.finished:
                    await self._check_sampling(run, cell)
                await run.admission.enter(planned)
            seed = cell.unit_seed(self.settings.seed, 1)
            prompter = run.model.prompter(cell)
            wordings = range(cell.first_wording, cell.first_wording + planned.wordings)
            paths = exact_units(cell.played_game, seed, prompter, score, planned.wordings, wordings)
            walking = asyncio.create_task(paths)
            run.in_play.add(walking)
            try:
                await asyncio.wait([walking])
            finally:
                run.admission.leave(planned)
            run.in_play.discard(walking)
        if walking.cancelled():
            run.check_running()
        try:
            units = walking.result()
        except HumanbenchError:
            raise
        except Exception as error:
            raise RunFailure(game_fault(cell.game, error)) from None
        state.log.add_paths(units)
        return len(units)

    async def _play_sampled(self, run: ModelRun, state: CellState) -> int:
        """Finish a cell's units, and return their number.

        Those that need another managed model, a judge, are replayed in its turn.
        """
        host, units = run.model, state.planned.cell.units
        while missing := [number for number in range(1, units + 1) if number not in state.log.finished]:
            # Units of one wording share their rules, which then stay in the server's cache.
            missing.sort(key=state.planned.wording_of)
            async with self._servers.turn(host.entry):
                run.check_running()
                waiting_for = await self._play_units(run, state, missing, host)
            if waiting_for:
                host = waiting_for
                state.log.reload()
        return units

    async def _check_sampling(self, run: ModelRun, cell: Cell) -> None:
        """Call it in the queue. A cell that waits outside loses its place, next to the cell whose prompts it shares."""
        if cell.perturbation.sampling != Sampling():
            run.check_running()  # it may have stopped during the wait, and a dead server is slow to probe
            client = await self._servers.client(run.model.entry, run.folder.path)
            if rejected := await client.rejected(cell.perturbation.sampling):
                raise NotApplicable(f"the server rejects {', '.join(rejected)}")

    async def _play_units(self, run: ModelRun, state: CellState, numbers: Sequence[int], host: Model) -> Model | None:
        cell = state.planned.cell
        subject = self._subject(run, state, run.model, run.model.prompter(cell))
        judges = [self._subject(run, state, each, each.judge_prompter()) for each in self._roster.judges(run.model)]
        waiting_for: Model | None = None
        own_tasks: set[asyncio.Task[None]] = set()

        async def play(number: int) -> None:
            nonlocal waiting_for
            seed = cell.unit_seed(self.settings.seed, number)
            wording = state.planned.wording_of(number)
            table = Table(cell.played_game, number, seed, subject, judges, wording, state.planned.wordings)
            try:
                state.log.add_unit(await table.play())
            except NeedsTurn as need:
                waiting_for = need.model
            except HumanbenchError as error:
                run.stop(error)
            except Exception as error:
                run.stop(RunFailure(game_fault(cell.game, error)))

        def finished(task: asyncio.Task[None]) -> None:
            own_tasks.discard(task)
            run.in_play.discard(task)
            run.admission.leave(state.planned)

        async with run.admission.queue:
            if host is run.model:
                await self._check_sampling(run, cell)
            for number in numbers:
                await run.admission.enter(state.planned)
                if run.stopped:
                    run.admission.leave(state.planned)
                    break
                task = asyncio.create_task(play(number))
                own_tasks.add(task)
                run.in_play.add(task)
                task.add_done_callback(finished)
        if own_tasks:
            await asyncio.wait(own_tasks)
        if not state.log.finished.issuperset(numbers):
            run.check_running()
        return waiting_for

    def _subject(self, run: ModelRun, state: CellState, model: Model, prompter: Prompter) -> Subject:
        if model.player:
            return PlayerSubject(model.player)
        return PromptedSubject(prompter, Caller(model, run, state, self._servers))

    def _answers(self, entry: ModelEntry) -> AnswerMode | None:
        model = self._models[entry.name]
        return model.mode if model.is_settled else None

    def _context_demand(self, entry: ModelEntry) -> ContextDemand:
        stored = self.runs[entry.name].folder.manifest.server if entry.name in self.runs else {}
        return self.planner.contexts.demand(entry.name, so_far=stored.get("context_tokens") or 0)

    async def _connected(self, entry: ModelEntry, client: "Client") -> None:
        model = self._models[entry.name]
        if not model.is_settled:
            model.settle(client.answers, client.why_answers)
            if self.on_settled:
                await self.on_settled(model)
        if entry.name in self.runs:
            self.runs[entry.name].admission.note_server(client.info)
        if entry.name not in self.opened:
            return
        run = self.runs[entry.name]
        self._asked.add(entry.name)
        self.check_server(entry.name, client.info)
        run.folder.note_server(dict(client.info))
        unfinished = [state.planned for state in run.cells.values() if state.decisions_left]
        if not unfinished:
            return
        longest = max(unfinished, key=lambda planned: len(planned.rehearsal.longest.user))
        game = longest.cell.game.id
        if request := context.probe(entry.name, game, longest.rehearsal.longest, client.context_tokens):
            try:
                await client.complete(request)
            except RunFailure as error:
                raise RunFailure(f"The longest prompt of {game} was tried before the run. {error}") from None
