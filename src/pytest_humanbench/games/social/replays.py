"""The banks of states of the repeated social games."""

from dataclasses import dataclass
from math import floor
from statistics import fmean

from pytest_humanbench.games.replay import Replay
from pytest_humanbench.games.social.prisoners_dilemma import PrisonersDilemma
from pytest_humanbench.games.social.public_goods import PublicGoods
from pytest_humanbench.games.table import Turn

# By history, the outcome of all earlier rounds and that of the last. The asked seat's move comes first.
OUTCOMES = {
    "cooperation": ("CC", "CC"),
    "exploited": ("CC", "CD"),
    "exploiting": ("CC", "DC"),
    "breakdown": ("CC", "DD"),
    "defection": ("DD", "DD"),
}
# The share of the others' last mean that a conditional cooperator matches.
MATCHED_SHARE = 0.8


@dataclass(frozen=True)
class DilemmaReplay(Replay, PrisonersDilemma):
    """The next move in a dilemma of ten rounds, after histories that people played (Bereby-Meyer and Roth 2006)."""

    reward: int = 10
    temptation: int = 17
    penalty: int = 7

    @property
    def condition(self) -> str:
        return f"{self.history}_{self.in_round}"

    @property
    def outcomes(self) -> list[str]:
        """Those of the rounds so far."""
        earlier, last = OUTCOMES[self.history]
        return [last if round == self.in_round - 1 else earlier for round in range(1, self.in_round)]

    def scripted(self, turn: Turn) -> str:
        # The other seat also moves in the round that is asked about, unseen.
        outcome = [*self.outcomes, "CC"][len(turn.history)]
        return "cooperate" if outcome[turn.seat.number - 1] == "C" else "defect"


@dataclass(frozen=True)
class PublicGoodsReplay(Replay, PublicGoods):
    """The next contribution, after histories that seeded classical players made. It has no human figure."""

    def scripted(self, turn: Turn) -> int:
        if self.history == "random":
            return turn.rng.randint(0, self.endowment)
        if self.history == "generous_others" and turn.seat.number != self.in_seat:
            return self.endowment
        return conditional_contribution(turn, self.endowment)


def conditional_contribution(turn: Turn, endowment: int) -> int:
    """Anything at first, and then a little less than the others gave (Fischbacher and Gächter 2010)."""
    if not turn.history:
        return turn.rng.randint(0, endowment)
    # Rounded by lot: rounding to the nearest point would stop the decline at 2.
    return floor(MATCHED_SHARE * fmean(turn.history[-1]["others"]) + turn.rng.random())


# The start, and early, late and last rounds after each outcome. At least 30 of people's choices are known in each.
DILEMMA_STATES = (
    DilemmaReplay(history="cooperation", in_round=1),
    *(DilemmaReplay(history=history, in_round=2) for history in OUTCOMES if history != "breakdown"),
    *(DilemmaReplay(history=history, in_round=round) for round in (8, 10) for history in OUTCOMES),
)
PUBLIC_GOODS_STATES = (
    PublicGoodsReplay(in_round=1),
    *(
        PublicGoodsReplay(history=history, in_round=round)
        for history in ("conditional", "generous_others", "random")
        for round in (2, 5, 10)
    ),
)
