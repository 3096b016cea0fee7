"""The limits on what one invocation may spend."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from pytest_humanbench.errors import RunStopped, UsageError
from pytest_humanbench.lab.manifest import resumed_folder
from pytest_humanbench.lab.plan import PlannedCell
from pytest_humanbench.lab.roster import Roster
from pytest_humanbench.lab.store import finished_units
from pytest_humanbench.settings import Settings

MOST_UNBUDGETED_CALLS = 10_000  # to paid models; the quick profile is well within it


@dataclass
class Budget:
    """Counts every request to a model: games, judges, retries, the preflight and checks for life."""

    max_calls: int | None = None
    max_cost: float | None = None
    calls: int = 0
    cost: float = 0.0
    reserved: float = 0.0  # the most that the calls in flight can still cost
    _held_calls: int = 0

    @asynccontextmanager
    async def room_for(self, calls: int) -> AsyncIterator[None]:
        """For work that is lost unless all its calls are made. Near the limit, one such piece is done at a time."""
        while self.max_calls and self._held_calls and self.calls + self._held_calls + calls > self.max_calls:
            await asyncio.sleep(0.02)
        self._held_calls += calls
        try:
            yield
        finally:
            self._held_calls -= calls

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


def require_budget(cells: Sequence[PlannedCell], roster: Roster, settings: Settings) -> None:
    """Refuse a large paid run that has no budget."""
    if not settings.dry_run and (reason := missing_budget(cells, roster, settings)):
        raise UsageError(f"{reason} --humanbench-dry-run shows its size and cost.")


def missing_budget(cells: Sequence[PlannedCell], roster: Roster, settings: Settings) -> str | None:
    """Why these cells may not be played without a budget; None if they may, or have one."""
    if settings.max_calls or settings.max_cost:
        return None
    calls = round(sum(_paid_calls(planned, roster, settings) for planned in cells))
    if calls <= MOST_UNBUDGETED_CALLS:
        return None
    return (
        f"This run makes up to {calls:,} paid calls, and one of over {MOST_UNBUDGETED_CALLS:,} needs a budget. "
        "Give --humanbench-max-calls or --humanbench-max-cost, and --humanbench-fit-budget to finish inside it."
    )


def _paid_calls(planned: PlannedCell, roster: Roster, settings: Settings) -> float:
    """The most decisions that paid models, judges included, have still to make in a cell."""
    cell, rehearsal = planned.cell, planned.rehearsal
    model = roster.models[cell.model]
    judges = roster.judges(model)
    paid_judges = sum(judge.entry.paid for judge in judges) / len(judges)
    paid_share = model.entry.paid * (1 - rehearsal.judged_share) + paid_judges * rehearsal.judged_share
    units = cell.units
    if paid_share and (folder := resumed_folder(settings, model.name)):
        units -= len(finished_units(folder, cell.id))
    return paid_share * rehearsal.decisions[1] * max(units, 0)
