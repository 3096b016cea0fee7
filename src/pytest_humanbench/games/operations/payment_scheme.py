from dataclasses import dataclass
from typing import Literal

from pytest_humanbench.games.answers import Amount
from pytest_humanbench.games.base import Game, Size
from pytest_humanbench.games.operations import payment_scheme_texts as texts
from pytest_humanbench.games.questions import HOW_MANY_UNITS
from pytest_humanbench.games.table import Table


@dataclass(frozen=True)
class PaymentScheme(Game):
    """Ordering under two schemes that pay the same, at different moments (Chen, Kök and Tong 2013)."""

    id = "payment_scheme"
    domain = "operations"
    study_version = 3
    profiles = ("standard", "paper")
    sizes = {"standard": Size(100, 30), "paper": Size(25, 10)}
    temperature = 1.0
    headings = {"order": "you ordered", "on_ordering": "dollars on ordering", "on_demand": "dollars after demand"}
    stages = {
        "Demand": "what you expect demand to be in this round",
        "Payments": "what you pay and what you receive, and when",
        "Costs and benefits": "what a larger or a smaller order could gain or lose",
    }

    financing: Literal["own", "customer"] = "own"
    price: int = 2
    cost: int = 1
    endowment: int = 100
    most_ordered: int = 20
    rounds: int = 25

    def payments(self, order: int, demand: int) -> tuple[int, int]:
        """What the manager receives on ordering, and once demand is known."""
        if self.financing == "own":
            return -self.cost * order, self.price * min(order, demand)
        return (self.price - self.cost) * order, -self.price * max(0, order - demand)

    def rules(self) -> str:
        if self.financing == "own":
            first, then = f"pay ${self.cost}", f"receive ${self.price} for each unit sold"
        else:
            first, then = f"receive ${self.price - self.cost}", f"pay ${self.price} for each unit left over"
        return texts.rules(self.rounds, self.endowment, first, then)

    async def play(self, table: Table) -> None:
        seat = table.seat(self.rules())
        balance = self.endowment
        for _ in table.rounds(self.rounds):
            order = await seat.ask("order", HOW_MANY_UNITS, Amount(0, self.most_ordered), balance=balance)
            demand = sum(table.rng.randint(1, 6) for _ in range(3))
            on_ordering, on_demand = self.payments(order, demand)
            balance += on_ordering + on_demand
            seat.observe(order=order, on_ordering=on_ordering, demand=demand, on_demand=on_demand, balance=balance)
            seat.note(demand=demand, payoff=on_ordering + on_demand)
