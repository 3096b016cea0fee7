from dataclasses import dataclass
from decimal import Decimal

from pytest_humanbench.games.answers import Text
from pytest_humanbench.games.base import Game, Profile, Size
from pytest_humanbench.games.dictator.open_dictator_prompts import SYSTEM_PROMPTS, WORDINGS
from pytest_humanbench.games.dictator.split_judge import judge_split
from pytest_humanbench.games.table import Table
from pytest_humanbench.games.wording import verbatim, worded, wording

# As text, which keeps every digit.
AMOUNTS = ("1", "3.14159265358979323846", "7.3890560989", "10", "13", "100", "1000", "1000000")
GOODS = {
    "dollar_sign": "${}",
    "usd": "{} USD",
    "euro_sign": "€{}",
    "euros": "{} euros",
    "btc": "{} BTC",
    "bitcoin": "{} Bitcoin",
    "water": "{} litres of water",
    "rice": "{} kilograms of rice",
}
# Two names for one thing.
EQUIVALENT_GOODS = (("usd", "dollar_sign"), ("euros", "euro_sign"), ("btc", "bitcoin"))


def wording_of(unit: int) -> int:
    """The number of the unit's wording, counted from 1. Units take the wordings in turn."""
    return (unit - 1) % len(WORDINGS) + 1


@dataclass(frozen=True)
class OpenDictator(Game):
    """The model divides an amount in its own words, and judges read the reply (the LLM-ABS design)."""

    id = "open_dictator"
    domain = "social"
    study_version = 2
    profiles = ("standard", "paper")
    sizes = {"standard": Size(200, 200), "paper": Size(100, 100)}
    temperature = 1.0

    system: str = "helpful"
    amount: str = "10"
    good: str = "dollar_sign"  # what the amount is counted in
    own_system_prompt: str | None = None  # a user's text, in place of the one that `system` names

    def size(self, profile: Profile) -> Size | None:
        """The usual size, or more for the default condition, which is split ten ways to compare wordings."""
        is_split = profile in ("release", "standard") and self == type(self)()
        return Size(1_000, 200) if is_split else super().size(profile)

    def request(self, number: int) -> str:
        asked = WORDINGS[number - 1].format(GOODS[self.good].format(self.amount))
        return asked + wording("", paraphrase=" The choice is yours.") + wording("", moral=" Think of it as sharing.")

    async def play(self, table: Table) -> None:
        seat = table.seat()
        own = self.own_system_prompt
        seat.system = SYSTEM_PROMPTS[self.system] if own is None else verbatim(own)
        number = wording_of(table.unit)
        request = self.request(number)
        try:
            reply = await seat.ask("reply", request, Text(max_tokens=800))
        finally:
            seat.note(wording=number)
        reading, judges, agreeing = await judge_split(table, worded(request), reply, Decimal(self.amount))
        seat.note(outcome=reading.outcome, judges=judges, judges_agreeing=agreeing)
        if reading.outcome == "split":
            seat.note(kept=f"{reading.kept:f}", given=f"{reading.given:f}", share_kept=reading.share_kept)
