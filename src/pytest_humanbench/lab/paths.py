"""Every way in which a condition can be played, each with its probability: the units of an exact cell."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeAlias, TypeVar

from msgspec.structs import replace

from pytest_humanbench.games.base import Game
from pytest_humanbench.games.records import Unit
from pytest_humanbench.games.table import Subject, Table, Turn
from pytest_humanbench.models.exchange import Reply, Request
from pytest_humanbench.subjects.formats import one_spelling
from pytest_humanbench.subjects.prompted import Call, PromptedSubject, Prompter

T = TypeVar("T")

# Where a path forks: a seat, its turn and the attempt. Seat 0 is the table, which counterbalances.
Fork: TypeAlias = tuple[int, int, int]


class Branch(NamedTuple):
    place: int  # among those of its fork
    probability: float


@dataclass
class Path:
    """The branches taken. At a fork that it has not met, it takes the first and notes the others."""

    taken: dict[Fork, Branch] = field(default_factory=dict)
    untaken: list["Path"] = field(default_factory=list)

    def pick(self, fork: Fork, probabilities: Sequence[float]) -> int:
        if fork not in self.taken:
            first, *others = (Branch(*each) for each in enumerate(probabilities) if each[1] > 0)
            self.untaken += [Path({**self.taken, fork: branch}) for branch in others]
            self.taken[fork] = first
        return self.taken[fork].place

    @property
    def branches(self) -> list[tuple[Fork, Branch]]:
        """In an order that does not show which reply arrived first."""
        return sorted(self.taken.items())

    @property
    def probability(self) -> float:
        return math.prod(branch.probability for _, branch in self.branches)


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
        return self._path.pick((0, self._forks, 0), [1 / count] * count)


async def walk(play: Callable[[Path], Awaitable[Unit]]) -> list[Unit]:
    """A unit for each path. The paths that are known are played together, so that their prompts are asked together."""
    played: list[tuple[Path, Unit]] = []
    waiting = [Path()]
    while waiting:
        played += zip(waiting, await _together(map(play, waiting)), strict=True)
        waiting = [other for path in waiting for other in path.untaken]
    played.sort(key=lambda pair: pair[0].branches)
    return [replace(unit, probability=path.probability) for path, unit in played]


async def exact_units(
    game: Game, seed: int, prompter: Prompter, score: Call, wordings: int = 1, first: int = 0
) -> list[Unit]:
    """The game's paths under a model, wording after wording. `score` gives the reply with a request's probabilities."""

    async def play(wording: int, path: Path) -> Unit:
        async def reply(turn: Turn, attempt: int, request: Request) -> Reply:
            fork = (turn.seat.number, turn.number, attempt)
            return answered(await score(turn, attempt, request), turn, lambda chances: path.pick(fork, chances))

        return await PathTable(game, seed, PromptedSubject(prompter, reply), path, wording, wordings).play()

    walks = await _together(walk(partial(play, wording)) for wording in range(first, first + wordings))
    return [replace(unit, number=number) for number, unit in enumerate(chain.from_iterable(walks), 1)]


async def _together(work: Iterable[Awaitable[T]]) -> list[T]:
    """All of it finishes before a failure is raised, so that no call is left running."""
    results = []
    for result in await asyncio.gather(*work, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
        results.append(result)
    return results


def answered(scored: Reply, turn: Turn, pick: Callable[[Sequence[float]], int]) -> Reply:
    """The allowed reply that `pick` chooses by their probabilities; an empty one if the sampling leaves none."""
    chances: defaultdict[str, float] = defaultdict(float)
    for reply, chance in (scored.probabilities or {}).items():
        chances[one_spelling(reply, turn.answer, turn.game.language)] += chance
    # Shorter first puts whole numbers in their order.
    texts = sorted(chances, key=lambda text: (len(text), text))
    text = texts[pick([chances[text] for text in texts])] if texts else ""
    return Reply(text, allowed_mass=scored.allowed_mass)
