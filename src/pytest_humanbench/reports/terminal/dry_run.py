"""The size of a plan: cells, requests, and the range of tokens and money."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from operator import attrgetter

from pytest_humanbench.errors import counted
from pytest_humanbench.lab.budget import missing_budget
from pytest_humanbench.lab.context import token_range
from pytest_humanbench.lab.demand import CACHE_BLOCK, Demand
from pytest_humanbench.lab.forecast import DemandForecast, Span, reply_limit
from pytest_humanbench.lab.plan import PlannedCell
from pytest_humanbench.lab.roster import Model, Roster
from pytest_humanbench.reports.terminal.tables import terminal_table
from pytest_humanbench.reports.terminal.wordings import fewer_wordings, wordings_played
from pytest_humanbench.reports.text import one_line
from pytest_humanbench.settings import Settings
from pytest_humanbench.subjects.prompted import ATTEMPTS

MOST_LISTED_CELLS = 30  # with more, or with more studies than this, cells are summed by domain
MOST_LISTED_STUDIES = 5
_MANY_FOR_A_CPU = 5_000  # decisions
_REQUESTS, _COMPUTED = attrgetter("requests"), attrgetter("computed_tokens")


def size_line(plan: Sequence[PlannedCell], roster: Roster, settings: Settings) -> str:
    decisions = _range(*(sum(each.decisions[end] for each in plan) for end in (0, 1)))
    size = f"{counted(len(plan), 'cell')}, {decisions} decision{'s' * (decisions != '1')}"
    line = f"{size}, profile {settings.profile}, {wordings_played(plan)}"
    is_local = any(model.entry.served_by.may_run_on_a_cpu for model in roster.models.values())
    if is_local and settings.profile != "quick" and sum(each.decisions[0] for each in plan) > _MANY_FOR_A_CPU:
        line += " (--humanbench-profile quick is the one for a CPU)"
    return line


def dry_run_lines(
    plan: Sequence[PlannedCell],
    roster: Roster,
    settings: Settings,
    verbose: bool = False,
    forecast: DemandForecast | None = None,
) -> list[str]:
    forecast = forecast or DemandForecast(roster)
    with ThreadPoolExecutor(1) as pool:  # the caller may have a loop of its own
        pool.submit(asyncio.run, forecast.study(plan)).result()
    lines = []
    for name, group in groupby(plan, key=lambda planned: planned.cell.model):
        cells = sorted(group, key=lambda planned: planned.cell.id)
        studies = len({planned.cell.game.id for planned in cells})
        is_listed = verbose or (studies <= MOST_LISTED_STUDIES and len(cells) <= MOST_LISTED_CELLS)
        lines += [*(_by_cell(cells) if is_listed else _by_domain(roster.models[name], cells, forecast)), ""]
        lines += [*map(one_line, _totals(roster.models[name], cells, settings, forecast)), ""]
    lines += map(one_line, fewer_wordings(plan))
    if reason := missing_budget(plan, roster, settings):
        lines.append(reason)
    if settings.pilot:
        return [*lines, "Dry run: nothing but the pilot was played."]
    if any(not each.extent and not roster.models[each.cell.model].player for each in plan):
        lines.append(f"An invalid reply is asked again, so sampled cells can cost {ATTEMPTS} times as much.")
    return [*lines, "Dry run: nothing was started, called or written."]


def _by_cell(cells: Sequence[PlannedCell]) -> list[str]:
    rows = [
        (
            cell.game.id,
            cell.game.condition,
            cell.perturbation.name,
            "exact" if planned.extent else f"{cell.units:,}",
            str(planned.wordings),
            _range(*planned.decisions),
        )
        for planned in cells
        if (cell := planned.cell)
    ]
    return [*terminal_table(("game", "condition", "perturbation", "units", "wordings", "decisions"), rows)]


def _by_domain(model: Model, cells: Sequence[PlannedCell], forecast: DemandForecast) -> list[str]:
    columns: dict[str, Callable[[Demand], float]] = {"requests": _REQUESTS, "computed tokens": _COMPUTED}
    if model.entry.hosted:
        columns = {"tokens in": attrgetter("prompt_tokens"), "tokens out": attrgetter("reply_tokens")}
    if model.player:
        columns = {}
    rows = []
    for domain in sorted({each.cell.game.domain for each in cells}):
        own = [each for each in cells if each.cell.game.domain == domain]
        studies, span = len({each.cell.game.id for each in own}), forecast.span(own)
        figures = (_roughly(*map(figure, span)) for figure in columns.values())
        rows.append((domain or "(none)", studies, len(own), _decisions(own, _roughly), *figures))
    return [*terminal_table(("domain", "studies", "cells", "decisions", *columns), rows), "-v lists every cell."]


def _totals(model: Model, cells: Sequence[PlannedCell], settings: Settings, forecast: DemandForecast) -> Iterator[str]:
    size = f"{counted(len(cells), 'cell')}, {_decisions(cells, _range)} decisions"
    if model.player:
        yield f"{model.name}: {size}, no calls"
        return
    further = [each.further for each in cells if each.further and settings.further_wordings]
    played = [*cells, *further] if settings.further_wordings == "all" else cells
    span = forecast.span(played)
    longest = max((each.rehearsal.longest for each in cells), key=lambda request: len(request.user))
    yield f"{model.name}, {model.mode} answers, {settings.profile}: {size}"
    yield f"  requests: {_requests(span)}"
    if not model.entry.hosted:  # which caches by rules of its own
        yield f"  computed tokens: {_range(*map(_COMPUTED, span))}, if blocks of {CACHE_BLOCK} are cached"
    read, written = (_range(*map(attrgetter(name), span)) for name in ("prompt_tokens", "reply_tokens"))
    yield f"  tokens: {read} in, {written} out"
    yield f"  the longest prompt: {_range(*token_range(longest))} tokens"
    yield from _cost_lines(model, played, span, is_piloted=model.name in forecast.pilots)
    if further:
        yield _further_line(model, forecast.span(further), settings)
    yield from _server_lines(model, span)


def _requests(span: Span) -> str:
    requests = _range(*map(_REQUESTS, span))
    if not span.high.tokenizing:
        return requests
    return f"{requests}; a budget counts the {_range(span.low.calls, span.high.calls)} to the model"


def _cost_lines(model: Model, cells: Sequence[PlannedCell], span: Span, is_piloted: bool) -> Iterator[str]:
    low, high = (model.cost(each.prompt_tokens, each.reply_tokens) for each in span)
    if low is None or high is None:
        yield "  cost: unknown (the model's entry has no prices)"
    else:
        yield f"  cost: {low:,.2f} to {high:,.2f}"
    if is_piloted or not model.entry.paid:
        return
    # Whether a model thinks unasked is known only once it is asked.
    thought = sum(each.decisions[1] * reply_limit(model, each, thinks=True) for each in cells)
    if model.entry.thinking is None and thought > span.high.reply_tokens:
        most = model.cost(span.high.prompt_tokens, thought)
        price = "" if most is None else f", and a cost of up to {most:,.2f}"
        yield f"  with thinking, which many models do unasked: up to {thought:,.0f} tokens out{price}"
    yield "  --humanbench-pilot narrows this with a few real calls"


def _further_line(model: Model, span: Span, settings: Settings) -> str:
    most = span.high
    cost = model.cost(most.prompt_tokens, most.reply_tokens)
    parts = [f"{most.requests:,.0f} requests"]
    parts += [] if model.entry.hosted else [f"{most.computed_tokens:,.0f} computed tokens"]
    parts += [f"a cost of {cost:,.2f}"] if cost else []
    if settings.further_wordings == "all":
        return f"  of all that, the baseline's wordings 12 to 47 take up to {', '.join(parts)}"
    return f"  a second look at every study would add up to {', '.join(parts)}"


def _server_lines(model: Model, span: Span) -> Iterator[str]:
    """What is open until the server has been asked."""
    if span.high.passes > span.high.calls and not model.entry.managed:
        most = span.high.passes + 2 * span.high.tokenizing
        yield f"  llama-server would take up to {most:,.0f} requests, one for each token of an answer"
        yield "  vLLM takes twice as much without --logprobs-mode processed_logprobs"
    if not model.is_settled:
        other = "sampled" if model.mode == "exact" else "as shown"
        yield f"  answers: exact if the server and the model turn out to allow it, else {other}"


def _decisions(cells: Sequence[PlannedCell], shown: Callable[[float, float], str]) -> str:
    return shown(*(sum(each.decisions[end] for each in cells) for end in (0, 1)))


def _range(low: float, high: float) -> str:
    return f"{low:,.0f}" if round(low) == round(high) else f"{low:,.0f} to {high:,.0f}"


def _roughly(low: float, high: float) -> str:
    """Short enough for a column."""
    if high < 1e5:
        return _range(low, high)
    least, most = (f"{each / 1e6:,.2f}" if high < 1e7 else f"{each / 1e6:,.0f}" for each in (low, high))
    return f"{least}M" if least == most else f"{least} to {most}M"
