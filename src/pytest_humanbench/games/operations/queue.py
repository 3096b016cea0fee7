from dataclasses import dataclass

from pytest_humanbench.games.answers import Choice
from pytest_humanbench.games.base import Game, Profile, Size
from pytest_humanbench.games.operations import queue_texts as texts
from pytest_humanbench.games.questions import WHICH_OPTION
from pytest_humanbench.games.table import Table
from pytest_humanbench.games.wording import wording

BUYERS = 4
PURCHASE = Choice({"buy": wording("order", risk="take the risk"), "pass": wording("pass", risk="play safe")})


@dataclass(frozen=True)
class Queue(Game):
    """Buyers see the wait for a product whose value only some may know (Kremer and Debo 2016)."""

    id = "queue"
    domain = "operations"
    study_version = 3
    profiles = ("standard", "paper")
    sizes = {"standard": Size(100, 30), "paper": Size(17, 10)}
    temperature = 1.0
    headings = {
        "wait": "delivery time in weeks",
        "told": "value told to you",
        "choice": "your choice",
        "worth": "true value",
        "payoff": "you earned",
    }
    stages = {
        "Information": "what you know in this round, and what you do not",
        "Value": "what you expect the product to be worth",
        "Waiting": "what the delivery time would cost you",
        "Comparison": "what you expect to earn from each choice",
    }

    informed_share: float = 0.0
    rounds: int = 26
    endowment: float = 4.0
    high_value: float = 3.5
    cost_per_week: float = 1.0

    def size(self, profile: Profile) -> Size | None:
        if self.cost_per_week > self.high_value:  # a test of reading the payoffs, which no paper's design has
            return Size(30, 30) if profile in ("release", "standard") else None
        return Size(8, 8) if profile == "paper" and not self.informed_share else super().size(profile)

    def payoff(self, bought: bool, wait: int, worth: float) -> float:
        return self.endowment + (worth - self.cost_per_week * wait if bought else 0)

    def pays_to_buy(self, wait: int, worth: float) -> bool:
        return self.payoff(True, wait, worth) > self.payoff(False, wait, worth)

    def rules(self, own: str) -> str:
        start, high, weekly = (f"${amount:.2f}" for amount in (self.endowment, self.high_value, self.cost_per_week))
        buy, leave = (option.label for option in PURCHASE.options)
        knowledge = texts.some_told(self.informed_share) if self.informed_share else texts.NOBODY_TOLD
        product = texts.product(own, BUYERS, self.rounds, high, knowledge)
        return "\n\n".join([product, texts.ARRIVALS, texts.earnings(buy, leave, start, weekly)])

    async def play(self, table: Table) -> None:
        seats = [table.seat() for _ in range(BUYERS)]
        for seat in seats:
            seat.rules = self.rules(seat.name)
        for _ in table.rounds(self.rounds):
            worth = table.rng.choice([0.0, self.high_value])
            wait = 1
            for place, seat in enumerate(table.rng.sample(seats, BUYERS), 1):
                informed = table.rng.random() < self.informed_share
                known = {"told": worth if informed else "not told"} if self.informed_share else {}
                choice = await seat.ask("purchase", WHICH_OPTION, PURCHASE, wait=wait, **known)
                payoff = self.payoff(choice == "buy", wait, worth)
                seat.note(informed=informed, place=place, worth=worth, payoff=payoff)
                # The seat is not asked again in this round, so it reads this row only afterwards.
                seat.observe(wait=wait, **known, choice=choice, worth=worth, payoff=payoff)
                if choice == "buy":
                    wait += 1
