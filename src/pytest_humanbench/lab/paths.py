"""Every way in which a condition can be played, each with its probability: the units of an exact cell."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from operator import itemgetter
from random import Random
from typing import NamedTuple, TypeAlias, TypeVar

from msgspec.structs import replace

from pytest_humanbench.games.base import Game
from pytest_humanbench.games.records import Unit
from pytest_humanbench.games.table import Response, Subject, Table, Turn
from pytest_humanbench.models.exchange import Reply
from pytest_humanbench.subjects import formats
from pytest_humanbench.subjects.decoding import decode
from pytest_humanbench.subjects.prompted import ATTEMPTS, Call, Prompter
from pytest_humanbench.subjects.render import Prompt

T = TypeVar("T")

# Where a path forks: a seat and its turn. Seat 0 is the table, which counterbalances.
Fork: TypeAlias = tuple[int, int]
# A fork, and the branches that a play had passed when it came there. A game shows the same whenever it is there.
_Moment: TypeAlias = tuple[Fork, tuple[tuple[Fork, int], ...]]
_Outcomes: TypeAlias = tuple[list[Response], list[float]]


class Branch(NamedTuple):
    place: int  # among those of its fork
    probability: float


@dataclass(slots=True)
class Path:
    """The branches taken. At a fork that it has not met, it takes the first and notes the others."""

    taken: dict[Fork, Branch] = field(default_factory=dict)
    untaken: list["Path"] = field(default_factory=list)
    passed: list[tuple[Fork, int]] = field(default_factory=list)  # so far in its play

    def pick(self, fork: Fork, probabilities: Sequence[float]) -> int:
        if fork not in self.taken:
            first, *others = [Branch(place, chance) for place, chance in enumerate(probabilities) if chance > 0]
            self.untaken += [Path({**self.taken, fork: branch}) for branch in others]
            self.taken[fork] = first
        place = self.taken[fork].place
        self.passed.append((fork, place))
        return place

    @property
    def branches(self) -> list[tuple[Fork, Branch]]:
        """In an order that does not show which reply arrived first."""
        return sorted(self.taken.items())


class PathTable(Table):
    """A table at which the path says which arrangement is played."""

    def __init__(
        self, game: Game, seed: int, subject: Subject, path: Path, wording: int = 0, wordings: int = 1
    ) -> None:
        super().__init__(game, 1, seed, subject, [], wording, wordings)
        self._path = path
        self._forks = 0

    def counterbalance(self, count: int) -> int:
        self._forks += 1
        self.arrangements *= count
        return self._path.pick((0, self._forks), [1 / count] * count)

    def apportion(self, counts: Sequence[int]) -> int:
        self._forks += 1
        self.arrangements *= len(counts)
        whole = sum(counts)
        return self._path.pick((0, self._forks), [count / whole for count in counts])

    def _gathered(self, turns: Iterable[Awaitable[T]]) -> Awaitable[Sequence[T | BaseException]]:
        return _outcomes_of(turns)


@dataclass(slots=True)
class _PathSubject:
    """A model on one path. Paths share their starts, so each question is rendered and read once for all of them."""

    prompter: Prompter
    score: Call
    path: Path
    met: dict[_Moment, _Outcomes]

    async def respond(self, turn: Turn) -> Response:
        fork = (turn.seat.number, turn.number)
        moment = (fork, tuple(self.path.passed))
        if not (known := self.met.get(moment)):
            outcomes = await self._outcomes(turn, self.prompter.prompt(turn))
            known = self.met[moment] = [response for response, _ in outcomes], [chance for _, chance in outcomes]
        responses, chances = known
        return responses[self.path.pick(fork, chances)]

    async def _outcomes(
        self, turn: Turn, prompt: Prompt, attempt: int = 1, reminder: str = ""
    ) -> list[tuple[Response, float]]:
        """Each response that a PromptedSubject could give, with its probability."""
        scored = await self.score(turn, attempt, self.prompter.request(turn, prompt, attempt, reminder))
        outcomes = []
        for text, chance in _chances(scored, turn).items():
            status, value = decode(Reply(text), prompt.answer, self.prompter.mode, prompt.language)
            if status == "valid" or attempt == ATTEMPTS:
                outcomes.append((Response(status, value, attempt, scored.allowed_mass), chance))
            elif chance:
                later = await self._outcomes(turn, prompt, attempt + 1, formats.reminder(status, prompt.language))
                outcomes += [(response, chance * share) for response, share in later]
        return outcomes


async def walk(play: Callable[[Path], Awaitable[Unit]]) -> list[Unit]:
    """A unit for each path. The paths that are known are played together, so that their prompts are asked together."""
    played: list[tuple[list[tuple[Fork, Branch]], Unit]] = []
    waiting = [Path()]
    while waiting:
        units = await together(map(play, waiting))
        played += [(path.branches, unit) for path, unit in zip(waiting, units, strict=True)]
        waiting = [other for path in waiting for other in path.untaken]
    played.sort(key=itemgetter(0))
    for branches, unit in played:
        unit.probability = math.prod([branch.probability for _, branch in branches])
    return [unit for _, unit in played]


async def exact_units(
    game: Game, seed: int, prompter: Prompter, score: Call, wordings: int = 1, only: range | None = None
) -> list[Unit]:
    """The game's paths under a model, wording after wording. `score` gives the reply with a request's probabilities.

    `only` holds the wordings to play, if they are not the first ones.
    """

    def play(wording: int, met: dict[_Moment, _Outcomes], path: Path) -> Awaitable[Unit]:
        return PathTable(game, seed, _PathSubject(prompter, score, path, met), path, wording, wordings).play()

    walks = await together(walk(partial(play, wording, {})) for wording in only or range(wordings))
    return [replace(unit, number=number) for number, unit in enumerate(chain.from_iterable(walks), 1)]


async def together(work: Iterable[Awaitable[T]]) -> list[T]:
    """All of it finishes before a failure is raised, so that no call is left running."""
    results = []
    for result in await _outcomes_of(work):
        if isinstance(result, BaseException):
            raise result
        results.append(result)
    return results


async def _outcomes_of(work: Iterable[Awaitable[T]]) -> list[T | BaseException]:
    """Each piece's result or failure. They run one after another until one has to wait, and then the rest start too.

    Most paths meet only prompts that are scored already, and take less time than a task for each would.
    """
    left = iter(list(work))
    outcomes: list[T | BaseException] = []
    tasks: list[asyncio.Future[T]] = []
    on_wait = asyncio.get_running_loop().call_soon(tasks.extend, map(asyncio.ensure_future, left))
    try:
        for piece in left:
            try:
                outcomes.append(await piece)
            except Exception as error:
                outcomes.append(error)
    except asyncio.CancelledError:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        raise
    finally:
        on_wait.cancel()
    return outcomes + await asyncio.gather(*tasks, return_exceptions=True) if tasks else outcomes


def drawn(scored: Reply, turn: Turn, seed: int) -> Reply:
    """The reply that the seed draws from the probabilities."""
    chances = _chances(scored, turn)
    [text] = Random(seed).choices(list(chances), list(chances.values()))
    return Reply(text, allowed_mass=scored.allowed_mass)


def _chances(scored: Reply, turn: Turn) -> dict[str, float]:
    """The allowed replies in a fixed order; an empty one if the sampling leaves none."""
    chances: defaultdict[str, float] = defaultdict(float)
    answer, language = turn.answer, turn.game.language
    for reply, chance in (scored.probabilities or {}).items():
        chances[formats.one_spelling(reply, answer, language)] += chance
    # Shorter first puts whole numbers in their order.
    return {text: chances[text] for text in sorted(chances, key=lambda text: (len(text), text))} or {"": 1.0}
