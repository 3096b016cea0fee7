from dataclasses import dataclass

from pytest_humanbench.games.answers import Amount, Choice
from pytest_humanbench.games.base import Game
from pytest_humanbench.games.table import Table


@dataclass(frozen=True)
class Vignette(Game):
    """One participant reads a text and answers one question."""

    name: str
    text: str
    question: str
    answer: Amount | Choice

    @property
    def condition(self) -> str:
        return self.name

    async def play(self, table: Table) -> None:
        await table.seat(self.text).ask("answer", self.question, self.answer)
