"""Whether a condition's paths can all be played, found out with no model."""

from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

from pytest_humanbench.games.base import Game
from pytest_humanbench.games.table import Response, Turn
from pytest_humanbench.lab.paths import Path, PathTable
from pytest_humanbench.subjects.allowed import nth_answer, scorable_count
from pytest_humanbench.subjects.players import PlayerSubject
from pytest_humanbench.subjects.prompted import Prompter

# Chance that does not come from the table shows only when a path, played again, goes otherwise.
_REPLAYS = 40


class Extent(NamedTuple):
    """The size of a condition that is played whole."""

    paths: int
    prompts: int  # distinct ones
    answers: int  # that those allow, together
    arrangements: int


class _MustSample(Exception):
    pass


def _refuse(table: object) -> NoReturn:
    raise _MustSample


class _ChancelessTable(PathTable):
    """A game that reads one of these differs from unit to unit in ways that no path holds."""

    unit = seed = property(_refuse, lambda self, value: None)

    def counterbalance(self, count: int) -> int:
        if count * self.arrangements > self.game.most_paths:  # before a path is made for each
            raise _MustSample
        return super().counterbalance(count)

    def judges(self, rules: str) -> NoReturn:
        raise _MustSample


@dataclass
class _Surveyor:
    path: Path
    most_paths: int
    prompter: Prompter | None  # given where the prompts are to be looked at
    prompts: dict[str, int] = field(default_factory=dict)  # with how many answers each allows
    width: int = 1  # how many paths there would be if all were like this one
    questions_left: int | None = None  # where that is known, the last one's answers are counted, and not each played
    endings: int = 1  # the paths that this play stands for

    async def respond(self, turn: Turn) -> Response:
        seat, count = turn.seat, scorable_count(turn.answer)
        self.width *= count
        if not count or self.width * seat.table.arrangements > self.most_paths:
            raise _MustSample
        if self.prompter and self.prompter.prompt(turn).reasoning:
            raise _MustSample
        shown = (seat.rules, seat.system, seat.persona, turn.history, turn.round, turn.facts, turn.text, turn.answer)
        self.prompts[repr(shown)] = count
        if self.questions_left is not None:
            self.questions_left -= 1
        if self.questions_left == 0:
            self.endings, place = count, 0
        else:
            place = self.path.pick((seat.number, turn.number), [1.0] * count)
        return await PlayerSubject(lambda _: nth_answer(turn.answer, place)).respond(turn)


async def keeps_paths(game: Game, prompter: Prompter) -> bool:
    """Whether the style leaves a game's paths as they are. Reasoning and a drawn persona do not."""
    return await _played(game, _Surveyor(Path(), game.most_paths, prompter)) is not None


async def survey(game: Game) -> Extent | None:
    """None if the game uses chance, free text or judges, or has more paths than it allows."""
    prompts: dict[str, int] = {}
    paths: list[Path] = []
    waiting, arrangements, count = [Path()], 1, 0
    questions = game.fixed_questions()
    while waiting:
        path = waiting.pop()
        surveyor = _Surveyor(path, game.most_paths, None, prompts, questions_left=questions)
        table = await _played(game, surveyor)
        count += surveyor.endings
        paths.append(path)
        waiting += path.untaken
        if table is None or count + len(waiting) > game.most_paths:
            return None
        arrangements = max(arrangements, table.arrangements)
    for number in range(0 if questions else _REPLAYS):
        if not await _repeats(game, paths[number * len(paths) // _REPLAYS]):
            return None
    return Extent(count, len(prompts), sum(prompts.values()), arrangements)


async def _repeats(game: Game, path: Path) -> bool:
    """Whether two plays of the path show and record the same."""

    async def course() -> tuple[dict[str, int], str]:
        surveyor = _Surveyor(Path(dict(path.taken)), game.most_paths, None)
        unit = await PathTable(game, 0, surveyor, surveyor.path).play()
        return surveyor.prompts, repr(unit)

    try:
        return await course() == await course()
    except Exception:
        return False  # it went well before


async def _played(game: Game, surveyor: _Surveyor) -> PathTable | None:
    table = _ChancelessTable(game, 0, surveyor, surveyor.path)
    try:
        await game.play(table)
    except Exception:
        # An answer that no model gives may break a game. Sampled, it is played as it always was.
        return None
    return table
