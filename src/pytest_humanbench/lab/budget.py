"""The limits on what one invocation may spend."""

from dataclasses import dataclass

from pytest_humanbench.errors import RunStopped


@dataclass
class Budget:
    max_calls: int | None = None
    max_cost: float | None = None
    calls: int = 0
    cost: float = 0.0
    reserved: float = 0.0  # the most that the calls in flight can still cost

    def must_wait(self, most: float) -> bool:
        """Whether a call that costs up to `most` has to wait until those in flight have been billed."""
        return self.max_cost is not None and self.reserved > 1e-12 and self.cost + self.reserved + most > self.max_cost

    def begin(self, most: float) -> None:
        if self.max_calls is not None and self.calls >= self.max_calls:
            raise RunStopped(f"The limit of {self.max_calls:,} calls (--humanbench-max-calls) is reached.")
        if self.max_cost is not None and self.cost >= self.max_cost:
            raise RunStopped(f"The limit of {self.max_cost:g} (--humanbench-max-cost) is spent.")
        self.calls += 1
        self.reserved += most

    def end(self, most: float, cost: float) -> None:
        self.reserved -= most
        self.cost += cost
