"""How far a run has come, and how long the rest will take."""

from pytest_humanbench.lab.plan import PlannedCell

# Scoring an allowed answer computes about 10 tokens, and reading a prompt about 100 that are not cached.
_ANSWERS_A_PROMPT = 10
# Replies come in bursts, and the first few say little.
_LEAST_SHARE_SEEN = 0.02


def work_of(planned: PlannedCell) -> float:
    """What one of the cell's decisions costs, in prompts. An exact one costs more for each answer that it scores."""
    extent = planned.extent
    return 1 + extent.answers / extent.prompts / _ANSWERS_A_PROMPT if extent and extent.prompts else 1


class Pace:
    """The mean speed since the work began to move. A recent speed would swing with the study in play."""

    def __init__(self) -> None:
        self.done = 0.0  # a share
        self.seconds_left: float | None = None
        self._start: tuple[float, float] | None = None  # a time, and the work that was left then
        self._total = 0.0

    def note(self, left: float, total: float, now: float) -> None:
        # Loading a model is not its speed, and a plan that has changed starts anew.
        if self._start is None or left >= self._start[1] or total != self._total:
            self._start, self._total = (now, left), total
        then, left_then = self._start
        gone = left_then - left
        self.done = 1 - left / total
        self.seconds_left = left * (now - then) / gone if gone > _LEAST_SHARE_SEEN * left_then else None
