"""Rule-based players, for `--model classical:NAME`. They are reference rows, not models."""

from collections.abc import Mapping
from typing import Any

from pytest_humanbench.games.answers import Text
from pytest_humanbench.games.table import Turn
from pytest_humanbench.subjects.players import CannotPlay, Player, uniform_answer


def random(turn: Turn) -> Any:
    """Every allowed answer is equally likely."""
    if isinstance(turn.answer, Text):
        raise CannotPlay("it cannot write free text")
    return uniform_answer(turn.answer, turn.rng)


PLAYERS: Mapping[str, Player] = {"random": random}
