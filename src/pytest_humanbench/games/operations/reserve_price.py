from collections.abc import Sequence
from dataclasses import dataclass

from pytest_humanbench.games.answers import Amount
from pytest_humanbench.games.base import Game, Size
from pytest_humanbench.games.operations import reserve_price_texts as texts
from pytest_humanbench.games.table import Table

BIDDERS = (1, 4, 7, 10)
SHARES = ", ".join(f"{(limit / 100) ** (1 / 3):.0%} below {limit}" for limit in (1, 5, 10, 25, 50, 75))


@dataclass(frozen=True)
class ReservePrice(Game):
    """A seller sets the reserve in second-price auctions with few or many bidders (Davis, Katok and Kwasnica 2011)."""

    id = "reserve_price"
    domain = "operations"
    study_version = 3
    sizes = {"release": Size(12, 12), "standard": Size(200, 30), "paper": Size(40, 10)}
    baseline_only_in = few_groups_in = ("release",)
    temperature = 1.0
    headings = {"reserve": f"your {texts.RESERVE}", "price": "sold for"}
    stages = {
        "Bidders": "what the bidders in this round may be willing to pay",
        "Auction": "how this round's auction could end, and what each ending pays you",
        "Experience": "what earlier rounds, if any, tell you",
    }

    rounds: int = 60

    @staticmethod
    def value(quantile: float) -> float:
        """A bidder's value, which is below v with chance (v / 100) ** (1 / 3)."""
        return round(100 * quantile**3, 2)

    @staticmethod
    def price(reserve: int, values: Sequence[float]) -> float | None:
        """What the item sells for, which is the seller's profit; None if it stays unsold."""
        highest, *others = sorted(values, reverse=True)
        return max([reserve, *others]) if highest >= reserve else None

    async def play(self, table: Table) -> None:
        seat = table.seat(texts.rules(self.rounds, BIDDERS, SHARES))
        for _ in table.rounds(self.rounds):
            bidders = table.rng.choice(BIDDERS)
            reserve = await seat.ask("reserve", texts.QUESTION, Amount(0, 100), bidders=bidders)
            price = self.price(reserve, [self.value(table.rng.random()) for _ in range(bidders)])
            seat.observe(bidders=bidders, reserve=reserve, price=price, profit=price or 0)
            seat.note(payoff=price or 0)
