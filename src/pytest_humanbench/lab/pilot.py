"""A few real decisions, which show what a sampled model's prompts and replies cost. Their answers are not kept."""

from collections.abc import Sequence
from itertools import accumulate
from math import sqrt
from random import Random
from statistics import fmean, stdev
from typing import NamedTuple

from pytest_humanbench.games.table import JUDGE, Turn
from pytest_humanbench.lab.forecast import Rates
from pytest_humanbench.lab.paths import together
from pytest_humanbench.lab.plan import PlannedCell
from pytest_humanbench.lab.prefixes import prompt_tokens
from pytest_humanbench.lab.rehearsal import rehearse_unit
from pytest_humanbench.lab.roster import Model
from pytest_humanbench.lab.scores import Ask
from pytest_humanbench.models.exchange import Reply, Request
from pytest_humanbench.subjects.prompted import PromptedSubject

FEWEST_DECISIONS, MOST_DECISIONS = 10, 40
_SHARE_OF_RUN = 0.05
_STANDARD_ERRORS = 2.5
_LENGTH_ERROR = 0.05  # of the mean prompt that a rehearsal shows
UNSEEN = 3  # something that n decisions never showed may still happen in 3 of n


class Pilot(NamedTuple):
    decisions: int
    calls: int
    cost: float | None
    low: Rates
    high: Rates


def pilot_size(cells: Sequence[PlannedCell]) -> int:
    decisions = sum(each.decisions[1] for each in cells)
    return min(max(FEWEST_DECISIONS, round(_SHARE_OF_RUN * decisions)), MOST_DECISIONS)


async def take_pilot(model: Model, cells: Sequence[PlannedCell], ask: Ask, seed: int) -> Pilot:
    """The decisions are spread evenly over all that these sampled cells will ask for, and over their wordings."""
    count, rng = pilot_size(cells), Random(seed)
    ends = list(accumulate(each.decisions[1] for each in cells))
    places = ((number + 0.5) / count * ends[-1] for number in range(count))
    chosen = [next(each for each, end in zip(cells, ends, strict=True) if end >= place) for place in places]
    turns = [await _some_turn(model, planned, number, rng) for number, planned in enumerate(chosen, 1)]
    costs: list[float | None] = []

    async def decide(planned: PlannedCell, turn: Turn) -> Rates:
        replies: list[Reply] = []
        reckoned: list[float] = []

        async def call(turn: Turn, attempt: int, request: Request) -> Reply:
            exchange = await ask(request)
            replies.append(exchange.reply)
            costs.append(exchange.cost)
            reckoned.append(prompt_tokens(f"{request.system}\n{request.user}"))
            return exchange.reply

        await PromptedSubject(model.prompter(planned.cell), call).respond(turn)
        # Where a server counts nothing, the budget is charged a token for two characters.
        read = sum(each.prompt_tokens or 2.5 * tokens for each, tokens in zip(replies, reckoned, strict=True))
        written = sum(each.completion_tokens or len(each.text + each.thinking) / 2 for each in replies)
        return Rates(sum(each.requests for each in replies), read / reckoned[0], written)

    seen = await together(map(decide, chosen, turns))
    low, high = zip(*(_interval(values, ends[-1]) for values in zip(*seen, strict=True)), strict=True)
    cost = sum(filter(None, costs)) if model.entry.prices else None
    lowest = Rates(*low)._replace(prompt_factor=low[1] * (1 - _LENGTH_ERROR))
    return Pilot(count, round(sum(each.calls for each in seen)), cost, lowest, Rates(*high))


async def _some_turn(model: Model, planned: PlannedCell, unit: int, rng: Random) -> Turn:
    """Of a unit that is played with random answers."""
    cell, wording = planned.cell, planned.wording_of(unit)
    turns = await rehearse_unit(cell.played_game, model.prompter(cell), unit, 1, None, wording, planned.wordings)
    return rng.choice([each.turn for each in turns if each.role != JUDGE])


def _interval(values: Sequence[float], decisions: float) -> tuple[float, float]:
    """Of the mean over a run of so many decisions."""
    mean = fmean(values)
    reach = _STANDARD_ERRORS * stdev(values) * sqrt(1 / len(values) + 1 / decisions)
    return max(mean - reach, min(values)), mean + max(reach, mean * UNSEEN / len(values))
