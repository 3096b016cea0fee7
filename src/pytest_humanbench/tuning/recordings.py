"""Recorded reasoning: a stored cell replayed, without a model, to pair each decision with its trace."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pytest_humanbench.errors import UsageError
from pytest_humanbench.evidence.sample import Sample
from pytest_humanbench.findings.declaration import Finding
from pytest_humanbench.games.answers import Answer, Text
from pytest_humanbench.games.base import Game
from pytest_humanbench.games.records import MissingAnswer
from pytest_humanbench.games.table import JUDGE, Response, Table, Turn
from pytest_humanbench.lab.cells import Cell
from pytest_humanbench.lab.journal import read_lines
from pytest_humanbench.lab.manifest import Manifest, read_manifest
from pytest_humanbench.lab.paths import drawn
from pytest_humanbench.lab.perturbations import Perturbation
from pytest_humanbench.lab.places import MANIFEST
from pytest_humanbench.lab.plan import NotApplicable, PlannedCell
from pytest_humanbench.lab.store import Call, prompt_checksum, read_units, transcript_path, units_path
from pytest_humanbench.models.exchange import Reply, Request, Sampling
from pytest_humanbench.subjects.prompted import PromptedSubject, Prompter
from pytest_humanbench.subjects.reasoning import read_trace
from pytest_humanbench.subjects.render import render
from pytest_humanbench.subjects.style import Style
from pytest_humanbench.tuning.workbench import Workbench, conditions, enlarged, name_of


class Place(NamedTuple):
    """Which of a unit's decisions."""

    seat: int
    round: int | None
    question: str
    occurrence: int


@dataclass(frozen=True)
class Trace:
    place: Place
    system: str
    question: str  # the prompt, without its instructions on reasoning and format
    answer: Answer
    temperature: float | None
    text: str


@dataclass(frozen=True)
class Recording:
    cell: Cell
    sample: Sample
    traces: list[list[Trace]]  # by unit, of each valid decision


def stored_manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST).is_file():
        inside = sorted(str(found.parent) for found in folder.glob(f"*/{MANIFEST}"))
        hint = f"Did you mean {inside[0]}?" if inside else "Give a model's folder, such as reports/smollm2-135m."
        raise UsageError(f"{folder} is not a model's run. {hint}")
    return read_manifest(folder)


class Recorder:
    """The chosen games under a reasoning perturbation: read from the run in `stored`, or else played now."""

    def __init__(self, bench: Workbench, perturbation: Perturbation, stored: Path | None) -> None:
        if not (stored or bench.settings.game):
            raise UsageError("Name the games with --humanbench-game, or a run that recorded them with --run FOLDER.")
        self._bench, self._stored, self.perturbation = bench, stored, perturbation
        found = bench.findings(bench.settings.game or sorted(bench.games))
        found = [finding for finding in found if finding.perturbed]
        if stored:
            found = [finding for finding in found if all(map(self._is_stored, finding.games))]
        self.findings = [finding for finding in found if finding.kind in ("level", "distribution")]
        anchored = {finding.game for finding in self.findings}
        self._games = conditions([*self.findings, *(finding for finding in found if finding.game not in anchored)])
        if (lacking := set(bench.settings.game) - {game.id for game in self._games}) or not self._games:
            which = ", ".join(sorted(lacking)) or "any known game"
            raise UsageError(
                f"{stored} holds no {perturbation.name} cell of {which}. Record it with "
                f"--humanbench-perturbation {perturbation.name}, or leave out --run to have it played now."
                if stored
                else f"No finding of {which} takes perturbations, so there is no reasoning to record."
            )

    async def prepare(self, purpose: str, times: Callable[[Game], int]) -> list[PlannedCell]:
        """Raise the usage errors that need no model, and give the size of the work: `times` calls a decision."""
        try:
            planned = [await self._bench.lab.planner.plan(self._cell(game)) for game in self._games]
        except NotApplicable as reason:
            raise UsageError(f"There is no reasoning to record: {reason}.") from None
        to_record = [] if self._stored else planned
        self._bench.check_callable(self.findings)
        await self._bench.lab.check(to_record)
        return [*to_record, *(enlarged(each, purpose, times(each.cell.game)) for each in planned)]

    async def record(self) -> dict[str, Recording]:
        """The recordings, by `name_of` their game."""
        cells = [self._cell(game) for game in self._games]
        if not self._stored:
            await asyncio.gather(*map(self._bench.lab.play, cells))
        return {name_of(cell.game): await replay(self._stored or self._bench.folder, cell) for cell in cells}

    def findings_of(self, game: str) -> list[Finding]:
        return [finding for finding in self.findings if finding.game == game]

    def _cell(self, game: Game) -> Cell:
        bench = self._bench
        cell = bench.cell(game, self.perturbation)
        if not self._stored:
            return cell
        units = read_units(self._stored, cell.id, bench.settings.units or 2**31)
        return Cell(cell.model, game, units[-1].number if units else 0, self.perturbation)

    def _is_stored(self, game: Game) -> bool:
        return bool(self._stored and units_path(self._stored, Cell("", game, 0, self.perturbation).id).is_file())


async def replay(folder: Path, cell: Cell) -> Recording:
    identity = stored_manifest(folder).identity
    calls = list(read_lines(transcript_path(folder, cell.id), Call))
    replies = {call.key: call.reply for call in calls if not call.scored}
    scored = {call.checksum: call.reply for call in calls if call.scored}
    sample, traces = Sample(cell.id, cell.played_game, read_units(folder, cell.id, cell.units)), []
    wordings = len({unit.wording for unit in sample.played})
    for unit in sample.units:
        subject = _Replayed(Prompter(cell.perturbation.style, Sampling(), identity["answers"]), replies, scored)
        judges = [subject] * max(1, len(identity["judges"]))
        try:
            seed = cell.unit_seed(identity["seed"], unit.number)
            await Table(cell.played_game, unit.number, seed, subject, judges, unit.wording, wordings).play()
        except _NotRecorded:
            raise UsageError(
                f"The transcript of {cell.id} in {folder} is incomplete, or the game's prompts have changed since. "
                "Record it again."
            ) from None
        traces.append(sorted(subject.traces, key=lambda trace: (trace.place.round or 0, trace.place.seat)))
    return Recording(cell, sample, traces)


class _NotRecorded(Exception):
    pass


@dataclass
class _Replayed:
    prompter: Prompter
    replies: dict[tuple[int, ...], Reply]
    scored: dict[int, Reply]  # by checksum: the probabilities that answers without reasoning were drawn from
    traces: list[Trace] = field(default_factory=list)
    _asked: Counter[object] = field(default_factory=Counter)

    async def respond(self, turn: Turn) -> Response:
        seat, mode, given = turn.seat, self.prompter.mode, []

        async def call(turn: Turn, attempt: int, request: Request) -> Reply:
            checksum = prompt_checksum(request)
            reply = self.replies.get((seat.table.unit, seat.number, turn.number, attempt, checksum))
            if reply is None and checksum in self.scored:
                reply = drawn(self.scored[checksum], turn, request.seed)
            if reply is None:
                raise _NotRecorded
            given.append(reply)
            return reply

        if seat.role == JUDGE:
            # A judge has an answer mode of its own, which only its prompts reveal.
            for own in ("marker", "json", "scored"):
                with suppress(_NotRecorded):
                    return await PromptedSubject(Prompter(Style(), Sampling(), own), call).respond(turn)
            raise _NotRecorded
        response = await PromptedSubject(self.prompter, call).respond(turn)
        where = seat.number, seat.table.round, turn.question
        self._asked[where] += 1
        if response.status == "valid" and not isinstance(turn.answer, Text):
            plain = render(turn, Style(), mode)
            question = plain.user.removesuffix(plain.instruction).rstrip()
            text = read_trace(given[-1], plain.answer, mode, plain.language)
            place = Place(*where, self._asked[where])
            self.traces.append(Trace(place, plain.system, question, plain.answer, seat.temperature, text))
        return response


@dataclass(frozen=True)
class Interview(Game):
    """Questions about recorded traces, as a game, so that the lab stores, limits and resumes their calls.

    Each unit takes one list of `traces`, and `ask` seats someone new for each trace.
    """

    id = "about"

    title: str
    traces: Sequence[Sequence[Trace]] = field(repr=False, compare=False)
    ask: Callable[[Table, Trace], list[Awaitable[object]]] = field(repr=False, compare=False)

    @property
    def condition(self) -> str:
        return self.title

    async def play(self, table: Table) -> None:
        async def answered(turn: Awaitable[object]) -> None:
            with suppress(MissingAnswer):
                await turn

        # A rehearsal may play more units than there are.
        traces = self.traces[(table.unit - 1) % len(self.traces)]
        await table.together([answered(turn) for trace in traces for turn in self.ask(table, trace)])
