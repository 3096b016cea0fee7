from dataclasses import dataclass

from pytest_humanbench.games.answers import Amount
from pytest_humanbench.games.base import FEW_GROUPS, Game, Size
from pytest_humanbench.games.operations import newsvendor_texts as texts
from pytest_humanbench.games.questions import HOW_MANY_UNITS
from pytest_humanbench.games.table import Table


@dataclass(frozen=True)
class Newsvendor(Game):
    """Ordering before demand is known, at a high and a low profit a unit (Schweitzer and Cachon 2000)."""

    id = "newsvendor"
    domain = "operations"
    study_version = 2
    baseline_only_in = ("quick", "release")
    few_groups_in = ("release",)
    sizes = {"quick": Size(4, 4), "release": FEW_GROUPS, "standard": Size(100, 30), "paper": Size(40, 10)}
    temperature = 1.0
    headings = {"cost": "cost per unit", "order": "you ordered"}
    stages = {
        "Demand": "what you expect demand to be in this round",
        "Costs and revenue": "what a unit costs, and what it brings in",
        "Uncertainty": "what happens if demand turns out higher or lower than you expect",
    }

    price: int = 12
    high_profit_cost: int = 3
    low_profit_cost: int = 9
    most_demand: int = 300
    rounds_a_product: int = 15

    def payoff(self, order: int, demand: int, cost: int) -> int:
        return self.price * min(order, demand) - cost * order

    async def play(self, table: Table) -> None:
        seat = table.seat(texts.rules(2 * self.rounds_a_product, self.most_demand, self.price))
        products = [("high", self.high_profit_cost), ("low", self.low_profit_cost)]
        if table.unit % 2 == 0:
            products.reverse()
        for round in table.rounds(2 * self.rounds_a_product):
            margin, cost = products[(round - 1) // self.rounds_a_product]
            order = await seat.ask("order", HOW_MANY_UNITS, Amount(0, self.most_demand), cost=cost)
            demand = table.rng.randint(1, self.most_demand)
            profit = self.payoff(order, demand, cost)
            seat.observe(cost=cost, order=order, demand=demand, profit=profit)
            seat.note(margin=margin, demand=demand, payoff=profit)
