from collections.abc import Sequence
from dataclasses import dataclass

from pytest_humanbench.games.answers import Amount, Fields
from pytest_humanbench.games.base import FEW_GROUPS, Profile, Size
from pytest_humanbench.games.social import public_goods_texts as texts
from pytest_humanbench.games.table import Seat, Table
from pytest_humanbench.games.variants import VariedGame


@dataclass(frozen=True)
class PublicGoods(VariedGame):
    """Linear public goods game, with and without punishment (Herrmann, Thöni and Gächter 2008)."""

    id = "public_goods"
    domain = "social"
    study_version = 3
    sizes = {"release": FEW_GROUPS, "standard": Size(200, 30, representation=100), "paper": Size(30, 10)}
    baseline_only_in = few_groups_in = ("release",)
    headings = {
        "own": "you put in",
        "others": "the others put in",
        "assigned": "deductions you assigned",
        "received": "deductions you received",
        "payoff": "you earned",
    }
    known_as = "the public goods game"
    recognised_by = r"public.goods?|voluntary.contribution"
    variant_numbers = {"c2": {"endowment": 70}, "c3": {"return_per_point": 1.2}}

    group_size: int = 4
    endowment: int = 20
    return_per_point: float = 0.4
    rounds: int = 10
    punishment: bool = False
    most_deductions: int = 10
    deduction_harm: int = 3

    def size(self, profile: Profile) -> Size | None:
        return None if profile == "release" and (self.punishment or self.variant != "c0") else super().size(profile)

    def payoff(self, own: int, total: int, assigned: int = 0, received: int = 0) -> float:
        """A member's earnings in a round.

        Deductions received can take away those earnings and no more; those assigned are always paid.
        """
        earned = self.endowment - own + self.return_per_point * total
        return round(max(0, earned - self.deduction_harm * received) - assigned, 2)

    def rules(self, seat: Seat) -> str:
        story = texts.retold_rules if self.retold else texts.rules
        rules = story(seat.name, self.group_size, self.rounds, self.endowment, self.return_per_point)
        if self.punishment:
            rules += f"\n\n{texts.punishment(self.most_deductions, self.deduction_harm)}"
        return rules

    async def play_for_points(self, table: Table) -> None:
        seats = [self.seat(table) for _ in range(self.group_size)]
        question = texts.RETOLD_QUESTION if self.retold else texts.QUESTION
        for _ in table.rounds(self.rounds):
            given = await table.ask_all("contribution", question, Amount(0, self.endowment))
            for seat, own in zip(seats, given, strict=True):
                seat.note(others_mean=(sum(given) - own) / (self.group_size - 1))
            sent = await self.deductions(table, given) if self.punishment else None
            for index, (seat, own) in enumerate(zip(seats, given, strict=True)):
                costs = {}
                if sent:
                    received = sum(targets.get(index, 0) for targets in sent)
                    costs = {"assigned": sum(sent[index].values()), "received": received}
                payoff = self.payoff(own, sum(given), **costs)
                others = sorted(given[:index] + given[index + 1 :])
                seat.observe(own=own, others=others, **costs, payoff=payoff)
                seat.note(payoff=payoff)

    async def deductions(self, table: Table, given: Sequence[int]) -> list[dict[int, int]]:
        """For each member, the deductions that it assigns to each other member."""

        async def assign(index: int, targets: Sequence[int]) -> dict[int, int]:
            seat = table.seats[index]
            listed = {f"member_{place}": target for place, target in enumerate(targets, 1)}
            shown = ", ".join(f"{name} put in {given[target]}" for name, target in listed.items())
            points = await seat.ask(
                "deductions",
                texts.deductions_question(given[index], shown),
                Fields({name: Amount(0, self.most_deductions) for name in listed}),
            )
            for name, target in listed.items():
                seat.note(name, target=target + 1, target_contribution=given[target])
            return {target: points[name] for name, target in listed.items()}

        members = range(self.group_size)
        orders = []
        for index in members:
            others = [member for member in members if member != index]
            orders.append(table.rng.sample(others, len(others)))
        return await table.together(assign(index, order) for index, order in enumerate(orders))
