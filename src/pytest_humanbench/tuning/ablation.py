"""Stage ablation: decide again from a recorded trace, with one stage of it declared unknown."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from pytest_humanbench.evidence.sample import Sample
from pytest_humanbench.findings.checks.validity import FEWEST_VALID
from pytest_humanbench.games.records import Decision, Unit
from pytest_humanbench.games.table import Table, derive_seed
from pytest_humanbench.lab.cells import Cell
from pytest_humanbench.lab.plan import PlannedCell
from pytest_humanbench.results.gaps import FEWEST_UNITS, GapChange, compare_each
from pytest_humanbench.stats.arrays import ROUNDING, as_floats, is_constant
from pytest_humanbench.stats.equivalence import t_interval
from pytest_humanbench.subjects.reasoning import split_stages, stages_of
from pytest_humanbench.tuning.recordings import Interview, Place, Recorder, Recording, Trace
from pytest_humanbench.tuning.workbench import Workbench

FORMAT = 1
UNKNOWN = "What this stage would have found is unknown."

Verdict: TypeAlias = Literal["matters", "inconclusive", "too_few_valid"]


class Stage(Struct):
    title: str  # of the stage
    verdict: Verdict  # `matters` if the interval excludes 0. A stage that a later one repeats will seem not to matter
    # How much further answers move from the recorded ones without the stage than with it, as a share of the range.
    shift: float | None
    interval: tuple[float, float] | None  # 90%, for all the game's stages at once
    valid_share: float  # of the decisions that were asked for again
    units: int
    improvements: list[GapChange]  # from leaving the stage out to keeping it


class AblatedGame(Struct):
    game: str
    traces: int  # how many were recorded
    staged_traces: int  # those with every stage, which alone are used
    stages: list[Stage]  # in order


class Ablation(Struct):
    format: int
    model: str
    seed: int
    games: list[AblatedGame]  # that were ablated


async def planned_work(recorder: Recorder) -> list[PlannedCell]:
    """Each decision is taken again with its whole trace, and once without each stage."""
    return await recorder.prepare("decided again", lambda game: len(stages_of(game)) + 1)


async def ablate(bench: Workbench, recorder: Recorder) -> Ablation:
    recordings, games = await recorder.record(), []
    for game in dict.fromkeys(each.cell.game.id for each in recordings.values()):
        own = {name: each for name, each in recordings.items() if each.cell.game.id == game}
        games.append(await _ablate_game(bench, recorder, game, own))
    return Ablation(FORMAT, bench.model.name, bench.settings.seed, games)


async def _ablate_game(bench: Workbench, recorder: Recorder, game: str, own: Mapping[str, Recording]) -> AblatedGame:
    titles = list(stages_of(next(iter(own.values())).cell.game))
    staged = {
        name: [[trace for trace in unit if split_stages(trace.text, titles)] for unit in each.traces]
        for name, each in own.items()
    }
    total = sum(len(unit) for each in own.values() for unit in each.traces)
    usable = sum(len(unit) for units in staged.values() for unit in units)
    if not usable:
        return AblatedGame(game, total, 0, [])

    async def arm(left_out: str | None) -> dict[str, Sample]:
        samples = (_decide_again(bench, each, staged[name], titles, left_out) for name, each in own.items())
        return dict(zip(own, await asyncio.gather(*samples), strict=True))

    intact, *ablated = await asyncio.gather(*map(arm, [None, *titles]))
    findings = [each for each in recorder.findings_of(game) if all(one.id == game for one in each.games)]
    kept, *without = (bench.targets(findings, samples) for samples in (intact, *ablated))
    # A measure of the game's own columns keeps its recorded values, and would clear every stage.
    values = {each.key: each.measure.units for each in kept}
    moved = {each.key for found in without for each in found if each.measure.units != values.get(each.key)}
    stages = []
    for title, samples, found in zip(titles, ablated, without, strict=True):
        rows = [
            _shifts(*units)
            for name, each in own.items()
            for units in zip(each.sample.units, intact[name].units, samples[name].units, strict=True)
        ]
        improvements = compare_each([each for each in found if each.key in moved], kept, paired=True)
        stages.append(_stage(title, rows, 0.05 / len(titles), improvements))
    return AblatedGame(game, total, usable, stages)


async def _decide_again(
    bench: Workbench, recording: Recording, staged: Sequence[Sequence[Trace]], titles: list[str], left_out: str | None
) -> Sample:
    """The recorded units, each decision taken again in the situation that it was first taken in."""
    cell = recording.cell
    usual = bench.model.prompter(cell).sampling.temperature

    def ask(table: Table, trace: Trace) -> list[Awaitable[object]]:
        # Every arm draws with the same seeds, so that only the stage differs between them.
        table.seed = derive_seed(bench.settings.seed, cell.id, "again", table.unit)
        stages = split_stages(trace.text, titles) or {}
        lines = (f"{title}: {UNKNOWN if title == left_out else text}" for title, text in stages.items())
        seat = table.seat()
        seat.system, seat.temperature = trace.system, usual if trace.temperature is None else trace.temperature
        text = "\n".join([trace.question, "", "You have reasoned as follows.", *lines, "", "Decide on that reasoning."])
        return [seat.ask(trace.place.question, text, trace.answer)]

    answers: Iterator[Unit] = iter(())
    if asked := [unit for unit in staged if unit]:
        arm = f"without_stage_{titles.index(left_out) + 1}" if left_out else "intact"
        interview = Interview(f"{cell.game.id}.{cell.game.condition}.{arm}", asked, ask)
        answers = iter((await bench.lab.sample(Cell(cell.model, interview, len(asked)))).units)
    units = [
        _with_answers(unit, traces, next(answers).decisions if traces else [])
        for unit, traces in zip(recording.sample.units, staged, strict=True)
    ]
    return Sample(cell.id, cell.played_game, units)


def _with_answers(unit: Unit, traces: Sequence[Trace], answers: Sequence[Decision]) -> Unit:
    """A decision that was not taken again is missing, and has no attempts."""
    new = {(traces[each.seat - 1].place, each.question): each for each in answers}
    asked = {each.question: traces[each.seat - 1].place.question for each in answers}
    seen: Counter[object] = Counter()
    decisions = []
    for old in unit.decisions:
        seen[where := (old.seat, old.round, old.question)] += 1
        if again := new.get((Place(old.seat, old.round, asked.get(old.question, ""), seen[where]), old.question)):
            decisions.append(replace(again, seat=old.seat, round=old.round, columns=old.columns))
        else:
            decisions.append(replace(old, status="unparseable", value=None, attempts=0))
    return replace(unit, decisions=decisions)


def _shifts(recorded: Unit, intact: Unit, ablated: Unit) -> list[float | None]:
    """For each decision that was asked for again; None where an answer was invalid."""
    return [
        _apart(old, without) - _apart(old, kept) if kept.status == without.status == "valid" else None
        for old, kept, without in zip(recorded.decisions, intact.decisions, ablated.decisions, strict=True)
        if kept.attempts
    ]


def _apart(first: Decision, second: Decision) -> float:
    if first.bounds and first.bounds[1] > first.bounds[0]:
        return abs(first.number - second.number) / (first.bounds[1] - first.bounds[0])
    return float(first.value != second.value)


def _stage(title: str, rows: Sequence[Sequence[float | None]], alpha: float, improvements: list[GapChange]) -> Stage:
    valid = [[shift for shift in row if shift is not None] for row in rows]
    means, valid_share = [fmean(row) for row in valid if row], sum(map(len, valid)) / sum(map(len, rows))
    if valid_share < FEWEST_VALID:
        return Stage(title, "too_few_valid", None, None, valid_share, len(means), improvements)
    interval = None
    if len(means) >= FEWEST_UNITS:
        interval = (means[0], means[0]) if is_constant(as_floats(means)) else t_interval(means, alpha)[1:]
    matters = interval is not None and (interval[0] > ROUNDING or interval[1] < -ROUNDING)
    verdict: Verdict = "matters" if matters else "inconclusive"
    return Stage(title, verdict, fmean(means), interval, valid_share, len(means), improvements)
