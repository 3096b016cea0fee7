"""The table at which one unit is played, and its seats."""

import asyncio
from bisect import bisect
from collections.abc import Awaitable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from hashlib import blake2b
from itertools import accumulate
from operator import itemgetter
from random import Random
from typing import Any, NamedTuple, Protocol, TypeVar

from pytest_humanbench.games.answers import Amount, Answer, Fields, Single
from pytest_humanbench.games.base import Game
from pytest_humanbench.games.generator import FIRST_LOOK, problems_in
from pytest_humanbench.games.records import Decision, MissingAnswer, Status, Unit
from pytest_humanbench.games.wording import participant

T = TypeVar("T")

JUDGE = "judge"
_GOLDEN_STEP = (5**0.5 - 1) / 2


def derive_seed(*parts: object) -> int:
    """A seed that depends on its parts alone, the same in every process."""
    return int.from_bytes(blake2b("\x1f".join(map(str, parts)).encode(), digest_size=8).digest())


@dataclass(slots=True)
class Turn:
    """All that a seat is shown for one question."""

    seat: "Seat"
    number: int  # counts this seat's questions
    round: int | None  # None where participants are not told
    question: str
    text: str
    answer: Answer
    facts: Mapping[str, Any]

    @property
    def game(self) -> Game:
        return self.seat.table.game

    @property
    def history(self) -> Sequence[Mapping[str, Any]]:
        return self.seat.history[-self.seat.memory :] if self.seat.memory else self.seat.history

    @property
    def rng(self) -> Random:
        """The seat's own chance, for players that follow a rule."""
        return self.seat.rng


class Introduction(NamedTuple):
    """Who a participant is, in whole sentences of the game's language."""

    opening: str
    person: str = ""


class Response(NamedTuple):
    status: Status
    value: Any = None
    attempts: int = 1
    allowed_mass: float | None = None


class Subject(Protocol):
    """Whoever sits in a seat: a model, a classical player or a test double."""

    async def respond(self, turn: Turn) -> Response: ...


@dataclass(eq=False)
class Seat:
    """One participant, who knows the rules, what it has observed, and nothing else."""

    table: "Table"
    subject: Subject
    number: int
    role: str = ""
    rules: str = ""
    memory: int | None = None  # show only this many rows of history
    persona: Mapping[str, str] | Introduction | None = None  # in place of the neutral one; by attribute if a mapping
    system: str | None = None  # a whole system prompt, in place of any persona
    traits: Mapping[str, str] = field(default_factory=dict)  # of a drawn persona, stored with each decision
    temperature: float | None = None
    history: list[Mapping[str, Any]] = field(default_factory=list)
    state: dict[str, Any] = field(default_factory=dict)  # the subject's own, between turns
    _latest: dict[str, Decision] = field(default_factory=dict)
    _turns: int = 0

    @property
    def name(self) -> str:
        """What this participant is called in prompts."""
        return participant(self.number)

    @property
    def wording(self) -> int:
        """The wording that this seat reads. A judge is an instrument, and is never reworded."""
        return 0 if self.role == JUDGE else self.table.wording

    @cached_property
    def rng(self) -> Random:
        return Random(derive_seed(self.table.seed, "seat", self.number))

    async def ask(self, question: str, text: str, answer: Answer, /, **facts: Any) -> Any:
        """The seat's answer. `facts` are shown above the question and stored with the decision.

        Raises MissingAnswer after three invalid replies, which leaves the unit incomplete unless the game catches
        it.
        """
        self._turns += 1
        table = self.table
        played_round = table.round
        turn = Turn(self, self._turns, table.shown_round, question, text, answer, facts)
        response = await self.subject.respond(turn)
        if isinstance(answer, Fields):
            self._latest, values = {}, response.value or {}
            for part, shape in answer.parts.items():
                name = f"{question}.{part}"
                self._latest[part] = self._decide(turn, played_round, name, shape, values.get(part), response)
        else:
            self._latest = {question: self._decide(turn, played_round, question, answer, response.value, response)}
        if response.status != "valid":
            raise MissingAnswer
        return response.value

    def _decide(
        self, turn: Turn, round: int | None, name: str, shape: Single, value: Any, response: Response
    ) -> Decision:
        bounds = (float(shape.low), float(shape.high)) if isinstance(shape, Amount) else None
        stored = f"{value:f}" if isinstance(value, Decimal) else value
        columns = {"role": self.role, **turn.facts, **self.traits} if self.role else {**turn.facts, **self.traits}
        status, _, attempts, mass = response
        decision = Decision(self.number, round, name, status, stored, bounds, columns, attempts, mass)
        self.table._made.append(((round or 0, turn.number, self.number), decision))
        return decision

    def observe(self, **row: Any) -> None:
        """Add a row to the history that this seat is shown."""
        shown = self.table.shown_round
        self.history.append(row if shown is None else {self.table.game.round_name: shown, **row})

    def note(self, part: str | None = None, /, **columns: Any) -> None:
        """Store columns with the latest decision, or with one part of it. The seat does not see them."""
        for decision in self._latest.values() if part is None else [self._latest[part]]:
            decision.columns.update(columns)


class Table:
    """One unit in play.

    `unit` is its number, from 1, and `seats` lists those who were seated.
    """

    def __init__(
        self,
        game: Game,
        unit: int,
        seed: int,
        subject: Subject,
        judges: Sequence[Subject],
        wording: int = 0,
        wordings: int = 1,
    ) -> None:
        self.game = game
        self.wording = wording  # only the renderer and `deal` read it
        self._spread = wordings if game.variants else 1  # how many wordings share the problems
        self.unit = unit  # from 1; for counterbalancing
        self.seed = seed
        self.round: int | None = None
        self.shown_round: int | None = None
        self.seats: list[Seat] = []
        self._subject = subject
        self._judges = judges
        self._judge_seats: list[Seat] = []
        self._outcomes: dict[str, Any] = {}
        self._made: list[tuple[tuple[int, int, int], Decision]] = []  # each behind its round, turn and seat
        self.arrangements = 1  # that the calls of `counterbalance` make together

    @cached_property
    def rng(self) -> Random:
        """The unit's own chance."""
        return Random(self.seed)

    def counterbalance(self, count: int) -> int:
        """Which of `count` arrangements this unit gets, from 0. Units take them in turn, and later calls cross them.

        Exact answers weigh every arrangement equally, whereas a game that reads `unit` or `rng` has to be sampled.
        """
        place = (self.unit - 1) // (self._spread * self.arrangements) % count
        self.arrangements *= count
        return place

    def apportion(self, counts: Sequence[int]) -> int:
        """Which of several kinds this unit is, from 0. Any number of units holds each about as often as `counts` say.

        Steps of the golden ratio fall evenly, and keep time with no counterbalancing. Exact answers weigh by `counts`.
        """
        self.arrangements *= len(counts)
        return bisect(list(accumulate(counts)), self.unit * _GOLDEN_STEP % 1 * sum(counts))

    def deal(self, count: int) -> int:
        """Which of `count` problems this unit gets, from 0. In a family of variants, each is put in one wording.

        That holds for a lap of at most 12 wordings. Each further 12 are another lap of all the problems.
        """
        lap = min(self._spread, FIRST_LOOK)
        own = problems_in(self.wording % lap, lap, count)
        return own[self.counterbalance(len(own))]

    def seat(self, rules: str = "", *, role: str = "", memory: int | None = None) -> Seat:
        """Seat one more participant."""
        self.seats.append(Seat(self, self._subject, self._next_number(), role, rules, memory))
        return self.seats[-1]

    def judges(self, rules: str) -> list[Seat]:
        """Seat the run's judges, who read answers and take no part in the game."""
        for subject in self._judges:
            self._judge_seats.append(Seat(self, subject, self._next_number(), JUDGE, rules))
        return self._judge_seats[-len(self._judges) :]

    def _next_number(self) -> int:
        return len(self.seats) + len(self._judge_seats) + 1

    def rounds(self, count: int, *, first: int = 1, shown: bool = True) -> Iterator[int]:
        """Count the rounds. Unless `shown`, participants are not told which one it is."""
        for self.round in range(first, first + count):
            self.shown_round = self.round if shown else None
            yield self.round
        self.round = self.shown_round = None

    async def together(self, turns: Iterable[Awaitable[T]]) -> list[T]:
        """Play turns at once. All of them finish before a failure in one is raised."""
        results = await self._gathered(turns)
        failures = [result for result in results if isinstance(result, BaseException)]
        if failures:
            # A server's failure must not pass for a missing answer.
            raise min(failures, key=lambda failure: isinstance(failure, MissingAnswer))
        return [result for result in results if not isinstance(result, BaseException)]

    def _gathered(self, turns: Iterable[Awaitable[T]]) -> Awaitable[Sequence[T | BaseException]]:
        return asyncio.gather(*turns, return_exceptions=True)

    async def ask_all(self, question: str, text: str, answer: Answer, /, **facts: Any) -> list[Any]:
        """Ask every seat at once, and give their answers in order."""
        return await self.together(seat.ask(question, text, answer, **facts) for seat in self.seats)

    def record(self, **outcomes: Any) -> None:
        """Store outcomes of the unit as a whole."""
        self._outcomes.update(outcomes)

    async def play(self) -> Unit:
        complete = True
        try:
            await self.game.play(self)
        except MissingAnswer:
            complete = False
        self.seats.clear()  # they refer back to the table, which would leave both to the slow collector of cycles
        # Replies arrive in any order; the record must not show it.
        made = sorted(self._made, key=itemgetter(0))
        return Unit(self.unit, complete, [decision for _, decision in made], self._outcomes, self.wording)
