"""One state of a repeated game: scripted seats play up to a round, and then one seat is asked one question.

The game's own code makes the history, so the prompt is the very one that the whole game shows in that state.
A replay tests the next move, and understates feedback. A player who starts at 0.55 and matches 0.8 of the others' mean,
in place of 0.9, moves by 0.04 in a state, and ends round 10 lower by 0.14.
"""

from abc import abstractmethod
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

from pytest_humanbench.games.answers import Choice
from pytest_humanbench.games.base import Game, Size
from pytest_humanbench.games.table import Response, Table, Turn, derive_seed


@dataclass(frozen=True, kw_only=True)
class Replay(Game):
    """It stands before the game among a class's bases. An instance is one state, and so one condition."""

    study_version = 1
    sizes = {"standard": Size(120, 96)}

    history: str = ""  # its name, which also seeds it: its states share their start, whatever the run's seed
    in_round: int
    in_seat: int = 1
    as_unit: int = 1  # for a game that counterbalances by it

    def __init_subclass__(cls) -> None:
        """A replay is a study of its own, named after its game."""
        game: type[Game] = cls.__bases__[-1]
        cls.id, cls.replays = f"{game.id}_replay", game.id
        cls.profiles, cls.baseline_only_in, cls.few_groups_in = ("release",), (), ()

    @abstractmethod
    def scripted(self, turn: Turn) -> Any:
        """Any seat's answer before the state. All chance comes from `turn.rng`."""

    def fixed_questions(self) -> int:
        return 1

    async def play(self, table: Table) -> None:
        turn = await self._turn_in_state()
        for _ in range(self.in_seat):
            seat = table.seat(turn.seat.rules, role=turn.seat.role, memory=turn.seat.memory)
        seat.history = list(turn.seat.history)
        for _ in table.rounds(1, first=self.in_round, shown=turn.round is not None):
            await seat.ask(turn.question, turn.text, turn.answer, **turn.facts)
            seat.note(state=self.condition)

    async def _turn_in_state(self) -> Turn:
        """Played once, since its texts hold every wording."""
        if self not in _TURNS:
            seed = derive_seed(self.replays, self.history, self.as_unit)
            with suppress(_Reached):
                await super().play(Table(self, self.as_unit, seed, _Script(self), []))  # type: ignore[safe-super]
                raise ValueError(f"seat {self.in_seat} is asked nothing in round {self.in_round}")
        return _TURNS[self]


_TURNS: dict[Replay, Turn] = {}


class _Reached(Exception):
    pass


@dataclass(frozen=True)
class _Script:
    replay: Replay

    async def respond(self, turn: Turn) -> Response:
        replay = self.replay
        if (turn.seat.table.round, turn.seat.number) == (replay.in_round, replay.in_seat):
            seat = copy(turn.seat)
            seat.history = list(seat.history)
            _TURNS[replay] = replace(turn, seat=seat)
            raise _Reached
        move = replay.scripted(turn)
        return Response("valid", turn.answer[move] if isinstance(turn.answer, Choice) else move)
