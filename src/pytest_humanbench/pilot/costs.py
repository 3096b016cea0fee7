"""What the model's part of a plan takes, by the dry run's own count."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pytest_humanbench.games.base import Game
from pytest_humanbench.lab.cells import Cell
from pytest_humanbench.lab.plan import PlannedCell, Planner
from pytest_humanbench.lab.roster import make_roster
from pytest_humanbench.reports.terminal.dry_run import dry_run_lines
from pytest_humanbench.settings import load_settings


def cost_lines(model: str, games: Sequence[Game], units: int, wordings: int) -> list[str]:
    """Calls, tokens and money for the baseline cells. Nothing is started or called."""
    settings = load_settings({"model": [model]}, Path.cwd())
    roster = make_roster(settings)
    (name,) = roster.models

    async def plan() -> list[PlannedCell]:
        planner = Planner(roster)
        return [await planner.plan(Cell(name, game, units, wordings=wordings)) for game in games]

    # In a thread of its own, since a notebook's has a loop running.
    with ThreadPoolExecutor(1) as pool:
        return dry_run_lines(pool.submit(asyncio.run, plan()).result(), roster, settings)
