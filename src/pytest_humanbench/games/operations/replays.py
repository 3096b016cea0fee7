"""The banks of states of the repeated operations games. Seeded rules made them: no people's histories may ship.

They are small, since each allowed answer of a state costs a short pass, and an order has hundreds.
"""

from dataclasses import dataclass

from pytest_humanbench.games.answers import Amount
from pytest_humanbench.games.operations.forecast_sharing import ForecastSharing
from pytest_humanbench.games.operations.newsvendor import Newsvendor
from pytest_humanbench.games.operations.payment_scheme import PaymentScheme
from pytest_humanbench.games.operations.queue import PURCHASE, Queue
from pytest_humanbench.games.operations.reserve_price import ReservePrice
from pytest_humanbench.games.replay import Replay
from pytest_humanbench.games.table import Turn


def chasing_order(turn: Turn) -> int:
    """The middle of the range at first, and then halfway from the last order to the last demand."""
    assert isinstance(turn.answer, Amount)
    if not turn.history:
        return int(turn.answer.high) // 2
    return int(turn.history[-1]["order"] + turn.history[-1]["demand"]) // 2


@dataclass(frozen=True)
class NewsvendorReplay(Replay, Newsvendor):
    """The next order, after histories of a seeded player who chases demand. It has no human figure."""

    def scripted(self, turn: Turn) -> int:
        return chasing_order(turn)


@dataclass(frozen=True)
class PaymentSchemeReplay(Replay, PaymentScheme):
    """The next order under each scheme, after a history of a seeded player who chases demand. No human figure."""

    def scripted(self, turn: Turn) -> int:
        return chasing_order(turn)


@dataclass(frozen=True)
class ForecastSharingReplay(Replay, ForecastSharing):
    """The next report or capacity, after a seeded history of truth and full trust. It has no human figure."""

    def scripted(self, turn: Turn) -> int:
        if turn.question == "report":
            return int(turn.facts["forecast"])
        return round(self.full_trust_capacity(turn.facts["report"]))


@dataclass(frozen=True)
class ReservePriceReplay(Replay, ReservePrice):
    """The next reserve, after a history of a seeded random player. It has no human figure."""

    def scripted(self, turn: Turn) -> int:
        return turn.rng.randint(0, 100)


@dataclass(frozen=True)
class QueueReplay(Replay, Queue):
    """The next purchase, after histories of seeded random players. It has no human figure."""

    def scripted(self, turn: Turn) -> str:
        return turn.rng.choice(PURCHASE.options)


# Unit 1 meets the high profit first, and unit 2 the low, so each product is asked about at the start and late.
NEWSVENDOR_STATES = tuple(NewsvendorReplay(as_unit=unit, in_round=round) for unit in (1, 2) for round in (1, 25))
PAYMENT_SCHEME_STATES = (
    *(PaymentSchemeReplay(in_round=round) for round in (1, 8, 20)),
    *(PaymentSchemeReplay(financing="customer", in_round=round) for round in (1, 8, 20)),
)
FORECAST_SHARING_STATES = tuple(
    ForecastSharingReplay(in_seat=seat, in_round=round) for seat in (1, 2) for round in (1, 15)
)
RESERVE_PRICE_STATES = tuple(ReservePriceReplay(in_round=round) for round in (1, 2, 5, 10, 20, 40))
QUEUE_STATES = tuple(
    QueueReplay(informed_share=share, in_round=round) for share in (0.0, 0.5) for round in (1, 2, 5, 10, 20)
)
