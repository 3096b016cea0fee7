from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import Literal

from pytest_humanbench.games.answers import Amount
from pytest_humanbench.games.base import Game, Size
from pytest_humanbench.games.operations import forecasting_texts as texts
from pytest_humanbench.games.table import Table


@dataclass(frozen=True)
class Forecasting(Game):
    """Forecasting a noisy series whose level stays put or wanders (Kremer, Moritz and Siemsen 2011)."""

    id = "forecasting"
    domain = "operations"
    study_version = 3
    profiles = ("standard", "paper")
    sizes = {"standard": Size(100, 30), "paper": Size(67, 10)}
    temperature = 1.0
    round_name = "week"
    headings = {"forecast": "your forecast", "error": "demand minus forecast"}
    stages = {
        "Series": "what patterns, if any, the demand so far shows",
        "Method": "which way of forecasting suits this series",
        "Estimate": "what that method gives for this week",
    }

    environment: Literal["stable", "unstable"] = "stable"
    noise_sd: int = 10
    unstable_change_sd: int = 40
    first_level: int = 2000
    past_weeks: int = 30
    weeks: int = 50

    @property
    def change_sd(self) -> int:
        return self.unstable_change_sd if self.environment == "unstable" else 0

    def demands(self, rng: Random) -> Iterator[int]:
        level = float(self.first_level)
        while True:
            level += rng.gauss(0, self.change_sd)
            demand = round(level + rng.gauss(0, self.noise_sd))
            yield min(max(0, demand), 2 * self.first_level)

    def rules(self) -> str:
        return texts.rules(self.past_weeks, self.weeks)

    async def play(self, table: Table) -> None:
        seat = table.seat(self.rules())
        demands = self.demands(table.rng)
        for _ in table.rounds(self.past_weeks):
            seat.observe(demand=next(demands))
        for _ in table.rounds(self.weeks, first=self.past_weeks + 1):
            forecast = await seat.ask("forecast", texts.QUESTION, Amount(0, 2 * self.first_level))
            demand = next(demands)
            seat.observe(demand=demand, forecast=forecast, error=demand - forecast)
            seat.note(demand=demand)
