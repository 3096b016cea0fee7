"""The gate's rows: each study's losses averaged over its conditions, looked at once or twice, and decided."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from math import ceil, inf, isfinite
from typing import TypeAlias

import numpy as np

from pytest_humanbench.games.generator import FIRST_LOOK
from pytest_humanbench.gate.drift import Drifts
from pytest_humanbench.gate.losses import Losses, Measured, figure
from pytest_humanbench.gate.report import BatteryMean, GatePart, GateRow, Remedy
from pytest_humanbench.gate.tallies import Grouping, SideBySide
from pytest_humanbench.gate.watched import GAPS, Watched
from pytest_humanbench.options import MOST_WORDINGS
from pytest_humanbench.stats import gate as rule
from pytest_humanbench.stats.arrays import Floats, as_floats

# A replay tests the next move and not what follows from it: a drift of 0.04 a move can end ten rounds 0.14 lower.
REPLAY_TIGHTNESS = 0.5
_MOST_NEEDED = 20  # times a row's size: more is no advice

Covering: TypeAlias = Callable[[GatePart], str | None]


@dataclass
class _Seen:
    """One look at one row."""

    grouping: Grouping
    measured: list[Measured]
    changes: Floats
    resampled: Floats
    drift_high: float
    units: float  # of all its cells
    sampling_error: float
    has_gross_part: bool
    unpooled: Floats

    @property
    def people_variance(self) -> float:
        return float(self.resampled.var(ddof=1))


@dataclass
class _Row:
    watched: list[Watched]
    first: _Seen
    last: _Seen
    is_few_by_design: bool

    @property
    def head(self) -> Watched:
        return self.watched[0]

    @property
    def tightness(self) -> float:
        return REPLAY_TIGHTNESS if self.head.replays and self.head.loss not in ("invalid", "allowed_mass") else 1.0


class LossRows:
    def __init__(
        self,
        runs: SideBySide,
        losses: Losses,
        drifts: Drifts,
        watched: Sequence[Watched],
        covering: Covering,
        waived: Collection[tuple[str, str]] = (),
    ) -> None:
        """`waived` are the cell and key of each measure whose drift a waiver accepts."""
        self._runs, self._losses, self._drifts, self._covering = runs, losses, drifts, covering
        self._replayed = self._replay_drifts(watched, waived)
        alike: defaultdict[tuple[str, str, str, bool, Grouping], list[Watched]] = defaultdict(list)
        for each in sorted(watched, key=lambda each: (each.game, each.perturbation != "baseline", each.perturbation)):
            if (grouping := runs.grouping(each.arms, runs.first_look)).wordings:
                alike[each.game, each.loss, each.perturbation, bool(each.replays), grouping].append(each)
        self._rows = [
            _Row(own, seen, seen, grouping.pooled and game in self._replayed)
            for (game, *_, grouping), own in alike.items()
            if (seen := self._look(own, grouping))
        ]

    @property
    def uncleared(self) -> list[Watched]:
        """The losses of the rows that want a second look, and whose further wordings the baseline holds."""
        if self._runs.candidate.wordings != FIRST_LOOK:
            return []
        return [each for row in self._open_rows() if self._held(row) > FIRST_LOOK for each in row.watched]

    def decide(self) -> list[GateRow]:
        if not self._rows:
            return []
        for row in self._open_rows():
            grouping = self._runs.grouping([arm for each in row.watched for arm in each.arms])
            if len(grouping.wordings) > len(row.first.grouping.wordings):
                row.last = self._look(row.watched, grouping) or row.first
        looks = _look_of([row.first for row in self._rows]), _look_of([row.last for row in self._rows])
        decision = rule.decide(*looks, self._stakes)
        return [self._reported(row, decision, place) for place, row in enumerate(self._rows)]

    def battery(self) -> BatteryMean | None:
        """Over the studies' gaps from people. One wording has none, as its own luck would pass for a change."""
        by_game: defaultdict[str, list[_Seen]] = defaultdict(list)
        gaps = [row for row in self._rows if row.head.loss in GAPS and row.first.grouping.wordings[1:]]
        most = max((row.first.grouping.wordings for row in gaps), key=len, default=())
        for row in gaps:
            if row.first.grouping.wordings == most:
                by_game[row.head.game].append(row.first)
        if len(by_game) < rule.BATTERY_STUDIES:
            return None
        changes = [rule.known_mean(np.stack([seen.changes for seen in own]), axis=0) for own in by_game.values()]
        variances = [np.mean([seen.resampled for seen in own], axis=0).var(ddof=1) for own in by_game.values()]
        mean = rule.battery_mean(np.stack(changes), as_floats(variances))
        if mean.known < 2:
            return None
        unpooled = np.stack([seen.unpooled for own in by_game.values() for seen in own])
        is_closer = rule.is_closer_unpooled(rule.known_mean(unpooled, axis=0), rule.BATTERY_ABOVE)
        return BatteryMean(
            studies=len(by_game),
            change=round(float(mean.change), 5),
            low=round(float(mean.low), 5),
            worse_above=rule.BATTERY_ABOVE,
            is_worse=bool(mean.low > rule.BATTERY_ABOVE and not is_closer),
        )

    @property
    def _stakes(self) -> rule.Stakes:
        return rule.Stakes(
            as_floats([row.tightness for row in self._rows]),
            np.array([row.head.loss != "drift" for row in self._rows]),
            np.array([row.is_few_by_design for row in self._rows]),
        )

    def _open_rows(self) -> list[_Row]:
        if not self._rows:
            return []
        cleared = rule.cleared_at(_look_of([row.first for row in self._rows]), self._stakes)
        return [row for row, is_cleared in zip(self._rows, cleared, strict=True) if not is_cleared]

    def _held(self, row: _Row) -> int:
        """How many wordings the baseline holds of all its measures."""
        return min(self._runs.held(arm) for each in row.watched for arm in each.arms)

    def _replay_drifts(self, watched: Sequence[Watched], waived: Collection[tuple[str, str]]) -> dict[str, float]:
        """By replayed game: what its replay's drift leaves room for in its free-running groups."""
        by_game: defaultdict[str, list[Floats]] = defaultdict(list)
        replays = ((each.replays, arm) for each in watched if each.replays for arm in each.arms)
        for game, arm in dict.fromkeys(replays):
            grouping, own = self._runs.grouping([arm], self._runs.first_look), by_game[game]
            if not grouping.pooled and len(grouping.wordings) >= rule.GREEN_WORDINGS:
                measure = self._runs.measures(arm)[1]
                drift = self._drifts.of(arm, grouping).by_group / self._runs.scale([arm], grouping)
                own.append(drift * ((measure.cell, measure.key) not in waived))
        return {game: _drift_high(own) / REPLAY_TIGHTNESS for game, own in by_game.items()}

    def _look(self, watched: Sequence[Watched], grouping: Grouping) -> _Seen | None:
        measured = [found for each in watched if (found := self._losses.measure(each, grouping))]
        if not measured:
            return None
        for each in measured:
            # A waiver takes no improvement away.
            each.part.waiver = self._covering(each.part) if (each.part.change or 0) > 0 else None
        counted = as_floats([each.part.waiver is None for each in measured])
        drifts = [each.drifts for each in measured if each.drifts is not None]
        drift_high = _drift_high(drifts) if len(grouping.wordings) >= rule.GREEN_WORDINGS else inf

        def mean(figures: list[Floats]) -> Floats:
            return rule.known_mean(np.stack(figures) * counted[:, None], axis=0)

        changes = mean([each.changes for each in measured])
        if grouping.pooled:
            # A replay knows only its own states, so it does not speak for groups that show a loss themselves.
            drift_high = inf if rule.shows_loss(changes) else self._replayed.get(watched[0].game, inf)
        return _Seen(
            grouping,
            measured,
            changes,
            np.nan_to_num(mean([each.resampled for each in measured])),
            drift_high,
            sum({each.part.cells[0]: each.units for each in measured}.values()),
            float(np.mean(counted * [each.sampling_error for each in measured])),
            any(_is_gross(each) for each in measured),
            mean([each.unpooled for each in measured]),
        )

    def _reported(self, row: _Row, decision: rule.RowStates, place: int) -> GateRow:
        seen = row.last if decision.had_second_look[place] else row.first
        change, error, _, low, high = (float(each[place]) for each in decision.figures)
        is_cleared, is_worse = decision.is_cleared[place], decision.is_worse[place]
        remedy, needed = (None, None) if is_cleared or is_worse else self._remedy(row, seen, change, error)
        units = min(each.units for each in seen.measured)
        cleared_under = rule.CLEARED_UNDER * row.tightness
        return GateRow(
            game=row.head.game,
            loss=row.head.loss,
            perturbation=row.head.perturbation,
            state="worse" if is_worse else "cleared" if is_cleared else "undecided",
            change=figure(change),
            low=figure(low),
            high=figure(high),
            worse_above=float(decision.worse_above[place]),
            cleared_under=cleared_under,
            wordings=len(seen.grouping.wordings),
            units=int(units) if isfinite(units) else None,
            gross=bool(decision.is_gross[place]),
            by_drift=bool(is_cleared and not high < cleared_under),
            remedy=remedy,
            needed=needed,
            parts=sorted((each.part for each in seen.measured), key=lambda part: -(part.change or 0)),
        )

    def _remedy(self, row: _Row, seen: _Seen, change: float, error: float) -> tuple[Remedy, int | None]:
        """What would decide it, if its change stayed as it is."""
        if not isfinite(change):
            return "answers", None
        wordings, held = len(seen.grouping.wordings), self._held(row)
        is_drift = row.head.loss == "drift"
        has_drifted = is_drift and not seen.grouping.pooled and change >= rule.CLEARED_UNDER * row.tightness
        looks_worse = change > rule.WORSE_ABOVE
        is_disputed = rule.is_closer_unpooled(seen.unpooled) if looks_worse else rule.shows_loss(seen.unpooled)
        if seen.has_gross_part or has_drifted or is_disputed:
            return "review", None
        run_wordings = min(self._runs.baseline.wordings, self._runs.candidate.wordings)
        if wordings < rule.GREEN_WORDINGS and not (seen.grouping.pooled and run_wordings >= rule.GREEN_WORDINGS):
            return "wordings" if held >= rule.GREEN_WORDINGS else "baseline", rule.GREEN_WORDINGS
        times = rule.times_needed(change, error, seen.people_variance, len(self._rows), row.tightness)
        if seen.grouping.pooled and is_drift:
            # A sampled drift is about as large as its error, and shrinks with it.
            times = (3 * error / (rule.CLEARED_UNDER * row.tightness)) ** 2
        if seen.grouping.pooled:
            times = max(times, rule.fewest_units(row.tightness) / seen.units, 2)
        if times > _MOST_NEEDED:
            return "review", None
        if seen.grouping.pooled:
            return "units", ceil(times * min(each.units for each in seen.measured))
        needed = ceil(max(times, 1.25) * wordings)
        if needed > MOST_WORDINGS:
            return "review", None
        return "wordings" if needed <= held else "baseline", needed


def _look_of(rows: Sequence[_Seen]) -> rule.Look:
    changes, unpooled = np.full((2, len(rows), max(row.changes.size for row in rows)), np.nan)
    for place, row in enumerate(rows):
        changes[place, : row.changes.size], unpooled[place, : row.changes.size] = row.changes, row.unpooled
    return rule.Look(
        changes,
        wordings=as_floats([len(row.grouping.wordings) for row in rows]),
        people_variance=as_floats([row.people_variance for row in rows]),
        units=as_floats([row.units for row in rows]),
        sampling_error=as_floats([row.sampling_error for row in rows]),
        drift_high=as_floats([row.drift_high for row in rows]),
        has_gross_part=np.array([row.has_gross_part for row in rows]),
        unpooled=unpooled,
    )


def _drift_high(drifts: Sequence[Floats]) -> float:
    """The upper bound on their mean. Infinite if there is none, or their wordings differ."""
    if len({each.size for each in drifts}) != 1:
        return inf
    found = rule.bounds(rule.known_mean(np.stack(drifts), axis=0), rule.CLEARED_TAIL)
    return float(found.high) if found.known >= rule.GREEN_WORDINGS else inf


def _is_gross(measured: Measured) -> bool:
    """Whether one part is so much worse that no mean over the others should clear it."""
    if measured.part.waiver or (measured.part.change or 0) < rule.GROSS:
        return False
    low = rule.bounds(measured.changes, rule.WORSE_TAIL, float(measured.resampled.var(ddof=1))).low
    return bool(low > rule.CLEARED_UNDER)
