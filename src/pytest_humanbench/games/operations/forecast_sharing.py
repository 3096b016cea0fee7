from dataclasses import dataclass
from math import sqrt

from pytest_humanbench.games.answers import Amount
from pytest_humanbench.games.base import Game, Size
from pytest_humanbench.games.operations import forecast_sharing_texts as texts
from pytest_humanbench.games.table import Table

BASE, FORECAST_SPAN, SHOCK_SPAN = 250, 150, 75  # demand is BASE, plus or minus up to each span
MANUFACTURER_MARGIN, SUPPLIER_MARGIN, CAPACITY_COST = 25, 75, 60
# The supplier does best when demand falls short of capacity this often.
CRITICAL_RATIO = (SUPPLIER_MARGIN - CAPACITY_COST) / SUPPLIER_MARGIN
REPORTS, CAPACITIES = Amount(-FORECAST_SPAN, FORECAST_SPAN), Amount(0, BASE + FORECAST_SPAN + SHOCK_SPAN)


@dataclass(frozen=True)
class ForecastSharing(Game):
    """A manufacturer reports a private forecast, and a supplier builds capacity (Özer, Zheng and Chen 2011)."""

    id = "forecast_sharing"
    domain = "operations"
    study_version = 3
    profiles = ("standard", "paper")
    sizes = {"standard": Size(300, 30), "paper": Size(40, 10)}
    temperature = 1.0
    headings = {"payoff": "you earned"}
    stages = {
        "Information": "what you know about demand in this round, and what you do not",
        "Earlier rounds": "what they show about demand and about the other participant",
        "Uncertainty": "how high or low demand could turn out",
        "Earnings": "what you would earn from each choice that you consider",
    }

    rounds: int = 30

    @staticmethod
    def payoffs(demand: int, capacity: int) -> tuple[int, int]:
        """The manufacturer's and the supplier's."""
        sold = min(demand, capacity)
        return MANUFACTURER_MARGIN * sold, SUPPLIER_MARGIN * sold - CAPACITY_COST * capacity

    @staticmethod
    def full_trust_capacity(report: float) -> float:
        """The best capacity if the report is the forecast."""
        return BASE + report + SHOCK_SPAN * (2 * CRITICAL_RATIO - 1)

    @staticmethod
    def no_trust_capacity() -> float:
        """The best capacity if the report says nothing: a quantile in the lower flank of demand's trapezoid."""
        return BASE - FORECAST_SPAN - SHOCK_SPAN + sqrt(8 * FORECAST_SPAN * SHOCK_SPAN * CRITICAL_RATIO)

    def rules(self, own: str) -> str:
        forecasts, shocks = (f"from -{span} to {span}" for span in (FORECAST_SPAN, SHOCK_SPAN))
        paragraphs = [
            texts.roles(own, self.rounds),
            texts.demand(BASE, forecasts, shocks),
            texts.steps(forecasts, MANUFACTURER_MARGIN, SUPPLIER_MARGIN, CAPACITY_COST),
        ]
        return "\n\n".join(paragraphs)

    async def play(self, table: Table) -> None:
        maker = table.seat(self.rules(texts.MAKER), role="manufacturer")
        supplier = table.seat(self.rules(texts.SUPPLIER), role="supplier")
        for _ in table.rounds(self.rounds):
            forecast = table.rng.randint(-FORECAST_SPAN, FORECAST_SPAN)
            report = await maker.ask("report", texts.REPORT, REPORTS, forecast=forecast)
            capacity = await supplier.ask("capacity", texts.CAPACITY, CAPACITIES, report=report)
            demand = BASE + forecast + table.rng.randint(-SHOCK_SPAN, SHOCK_SPAN)
            private = [{"forecast": forecast}, {}]
            for seat, own, payoff in zip(table.seats, private, self.payoffs(demand, capacity), strict=True):
                seat.observe(**own, report=report, capacity=capacity, demand=demand, payoff=payoff)
                seat.note(demand=demand, payoff=payoff)
