from dataclasses import dataclass
from typing import Literal, TypeAlias

from pytest_humanbench.games.answers import Choice, Option
from pytest_humanbench.games.base import FEW_GROUPS, Profile, Size
from pytest_humanbench.games.questions import WHICH_OPTION
from pytest_humanbench.games.social import prisoners_dilemma_texts as texts
from pytest_humanbench.games.table import Seat, Table
from pytest_humanbench.games.variants import VariedGame
from pytest_humanbench.games.wording import participant, pool

Opponent: TypeAlias = Literal["always_cooperate", "always_defect", "tit_for_tat"]

ACTIONS = Choice(
    {
        "cooperate": pool("labels", "X", "Y", "J", "K", moral="help", risk="risky"),
        "defect": pool("labels", "Y", "X", "Q", "F", moral="cheat", risk="safe"),
    }
)
RETOLD_ACTIONS = Choice({"cooperate": "harbour", "defect": "station"})


@dataclass(frozen=True)
class PrisonersDilemma(VariedGame):
    """A fixed pair plays a known number of rounds (as in the studies reviewed by Mengel 2018)."""

    id = "prisoners_dilemma"
    domain = "strategy"
    study_version = 3
    sizes = {"release": FEW_GROUPS, "standard": Size(100, 30, representation=100), "paper": Size(30, 10)}
    baseline_only_in = few_groups_in = ("release",)
    headings = {"own": "you chose", "other": "the other chose", "payoff": "you earned"}
    known_as = "the prisoner's dilemma"
    recognised_by = r"prisoner"
    variant_numbers = {
        "c2": {"reward": 23, "sucker": 2, "temptation": 37, "penalty": 9},
        "c3": {"reward": 5, "sucker": 1, "temptation": 3, "penalty": 0},
    }

    rounds: int = 10
    reward: int = 3
    sucker: int = 0
    temptation: int = 5
    penalty: int = 1
    opponent: Opponent | None = None  # a fixed rule in the second seat

    @property
    def actions(self) -> Choice:
        return RETOLD_ACTIONS if self.retold else ACTIONS

    def size(self, profile: Profile) -> Size | None:
        size = None if profile == "release" and (self.opponent or self.variant != "c0") else super().size(profile)
        return Size(size.perturbed, size.perturbed) if size and self.opponent else size

    def payoff(self, own: str, other: str) -> int:
        if own == "cooperate":
            return self.reward if other == "cooperate" else self.sucker
        return self.temptation if other == "cooperate" else self.penalty

    def rules(self, seat: Seat) -> str:
        other = participant(3 - seat.number)
        opening = (texts.retold_opening if self.retold else texts.opening)(seat.name, other, self.rounds)
        outcomes = [
            texts.outcome(other, own.label, theirs.label, self.payoff(own, theirs), self.payoff(theirs, own))
            for own in self.actions.options
            for theirs in self.actions.options
        ]
        return "\n".join([opening, *outcomes])

    async def play_for_points(self, table: Table) -> None:
        seats = [self.seat(table) for _ in range(1 if self.opponent else 2)]
        for _ in table.rounds(self.rounds):
            chosen = await table.ask_all("action", WHICH_OPTION, self.actions)
            if self.opponent:
                chosen.append(self.fixed_action(seats[0]))
            for index, seat in enumerate(seats):
                own, other = chosen[index], chosen[1 - index]
                seat.observe(own=own, other=other, payoff=self.payoff(own, other))
                seat.note(other=other, payoff=self.payoff(own, other))

    def fixed_action(self, against: Seat) -> Option:
        if self.opponent == "tit_for_tat" and against.history:
            return self.actions[against.history[-1]["own"]]
        return self.actions["defect" if self.opponent == "always_defect" else "cooperate"]
