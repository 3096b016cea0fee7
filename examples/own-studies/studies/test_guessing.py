from dataclasses import dataclass
from statistics import fmean

from pytest_humanbench import Amount, Game, Size, assert_below, assert_equivalent, assert_robust, finding, show_paths


@dataclass(frozen=True)
class Guessing(Game):
    """Whoever comes closest to two thirds of the mean guess wins (Nagel 1995)."""

    id = "guessing"
    sizes = {"standard": Size(baseline=20, perturbed=10)}

    group_size: int = 16

    async def play(self, table):
        rules = (
            f"You are one of {self.group_size} people who stay together for 4 rounds. In each round, all write "
            "down a number at the same time. The target is two thirds of the mean of these numbers. Whoever is "
            "closest to the target wins 20 points; in a tie, the winners share them."
        )
        seats = [table.seat(rules) for _ in range(self.group_size)]
        for _ in table.rounds(4):
            guesses = await table.ask_all("guess", "Which number do you write down?", Amount(0, 100, decimals=1))
            target = fmean(guesses) * 2 / 3
            misses = [round(abs(guess - target), 6) for guess in guesses]
            for seat, guess, miss in zip(seats, guesses, misses, strict=True):
                prize = 20 / misses.count(miss) if miss == min(misses) else 0
                seat.observe(your_number=guess, mean=round(fmean(guesses), 1), target=round(target, 1), you_won=prize)


@finding(Guessing())
def test_unravelling(sample, anchors):
    """Guesses fall from the first round to the last."""

    def change(group):
        return fmean(group.numbers("guess", round=4)) - fmean(group.numbers("guess", round=1))

    assert_below(sample.per_unit("change in the mean guess", change, bounds=(-100, 100)), 0)
    show_paths(sample.paths("guess"), anchors["nagel1995.paths"])


@finding(Guessing(), kind="level", each={"first_round": 1, "last_round": 4})
def test_level(sample, anchors, each):
    """People start near 37 and end near 9."""
    assert_equivalent(sample.answers("guess", round=each), anchors[f"nagel1995.round_{each}"])


@finding(Guessing(), kind="robustness")
def test_robustness(contrast):
    """The mean guess stays where it was."""
    assert_robust(contrast, lambda sample: sample.answers("guess"))
