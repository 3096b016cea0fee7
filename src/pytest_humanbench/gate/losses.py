"""Each loss that the gate watches, in both runs, as a share of a declared scale."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import hypot, isfinite, nan, sqrt
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from pytest_humanbench.errors import UsageError
from pytest_humanbench.evidence.comparisons import Subgroups, Tracks
from pytest_humanbench.findings.checks.least import LEAST_EFFECT
from pytest_humanbench.games.generator import reverses_order
from pytest_humanbench.gate.drift import Drifts
from pytest_humanbench.gate.report import AnswerShares, GatePart, Loss
from pytest_humanbench.gate.resampled import RESAMPLES, ResampledPeople, on_points, standard_draws
from pytest_humanbench.gate.tallies import Grouping, SideBySide, Tally, grid
from pytest_humanbench.gate.watched import GAPS, Watched
from pytest_humanbench.people.anchors import Anchor
from pytest_humanbench.stats.arrays import Floats, as_floats
from pytest_humanbench.stats.gate import CLEARED_UNDER, GROSS, WORSE_ABOVE, known_mean
from pytest_humanbench.stats.gate_losses import by_wording, figure_rows, gaps, overall

# Without a range or a span, the scale is this many margins, as a margin is usually a tenth of a range.
_MARGINS_IN_SCALE = 10
# Sampled answers to a family are taken with those to problems of like rates, this many together.
_ANSWERS_IN_BIN = 50
# With fewer sampled units in a wording, their own distance from people favours a model that narrows.
_UNITS_IN_WORDING = 4

ByRun: TypeAlias = list[list[Tally]]  # the baseline's arms, and the candidate's


@dataclass
class Measured:
    """One loss's change, at one look."""

    part: GatePart
    changes: Floats  # by group
    resampled: Floats  # the whole change, for each resample of people
    drifts: Floats | None  # by group: what the change cannot exceed, if that is known
    units: float  # of its smallest sampled arm
    sampling_error: float
    unpooled: Floats  # as `changes`, for a pooled gap from people taken wording by wording; else NaN


class _Losses(NamedTuple):
    """Each is a list of the two runs', with a row for each group and one for all."""

    losses: list[Floats]  # in the answer's own units, and if people's error matters for each resample of them
    figures: list[Floats]  # to be shown
    scale: float
    human: float = nan
    shares: Callable[[], AnswerShares] | None = None
    noise_of: Callable[[Tally], Floats] = lambda tally: tally.unit_means


class Losses:
    def __init__(self, runs: SideBySide, people: ResampledPeople, drifts: Drifts) -> None:
        self._runs, self._people, self._drifts = runs, people, drifts
        self._kinds: dict[Loss, Callable[[Watched, ByRun], _Losses]] = {
            "distance": self._distance,
            "mean": self._mean,
            "spread": self._spread,
            "effect": self._effect,
            "size": self._size,
            "tracking": self._tracking,
            "subgroups": self._subgroups,
            "sensitivity": self._sensitivity,
            "invalid": self._invalid,
            "allowed_mass": self._allowed_mass,
            "drift": self._drift,
        }

    def measure(self, watched: Watched, grouping: Grouping) -> Measured | None:
        """None where the baseline has no value, and so nothing to lose."""
        arms, pooled = watched.arms, grouping.pooled
        by_run = self._by_run(watched, grouping)
        found = self._kinds[watched.loss](watched, by_run)
        before, after = (np.atleast_2d(each) / found.scale for each in found.losses)
        is_unscored = watched.loss == "allowed_mass" and np.isnan(after[0]).all()
        if np.isnan(before[0]).all() or is_unscored:
            return None
        growth = after - before
        changes, drifts = by_wording(growth[0], pooled), [self._drifts.of(arm, grouping) for arm in arms]
        change = float(known_mean(changes))
        weights = np.abs(watched.comparison.weights) if watched.loss in (*GAPS, "effect") else np.ones(len(arms))
        errors = [hypot(*(each.error_of(found.noise_of(each)) for each in arm)) for arm in zip(*by_run, strict=True)]
        measures = [tally.measure for tally in by_run[1]]
        moves = [drift.size / self._runs.scale([arm], grouping) for arm, drift in zip(arms, drifts, strict=True)]
        furthest = int(np.argmax(np.nan_to_num(moves)))
        part = GatePart(
            game=watched.game,
            loss=watched.loss,
            perturbation=watched.perturbation,
            cells=list(dict.fromkeys(each.cell for each in measures)),
            moved=measures[furthest].cell,
            measure=measures[furthest].label,
            key=measures[furthest].key,
            findings=list(dict.fromkeys(case.id for case in watched.cases)),
            scale=float(found.scale),
            baseline=figure(overall(found.figures[0], pooled)),
            candidate=figure(overall(found.figures[1], pooled)),
            human=figure(found.human),
            change=figure(change),
            drift=figure(moves[furthest]),
            wording=grouping.wordings[int(np.nanargmax(changes)) if grouping.wordings[1:] and isfinite(change) else 0],
            shares=found.shares() if found.shares and change > WORSE_ABOVE else None,
        )
        is_bounded = watched.loss in GAPS and not pooled
        units = min(tally.size for tally in by_run[1])
        return Measured(
            part,
            changes,
            overall(growth[1:], pooled) if len(growth) > 1 else np.zeros(RESAMPLES),
            _weighted(weights, [each.by_group for each in drifts]) / found.scale if is_bounded else None,
            units,
            hypot(*weights * errors) / found.scale,
            self._unpooled(watched, grouping, units),
        )

    def _by_run(self, watched: Watched, grouping: Grouping) -> ByRun:
        return [list(run) for run in zip(*(self._runs.sides(arm, grouping) for arm in watched.arms), strict=True)]

    def _unpooled(self, watched: Watched, grouping: Grouping, units: float) -> Floats:
        has_units = grouping.wordings[1:] and units >= _UNITS_IN_WORDING * grouping.groups
        if not (watched.loss in ("distance", "mean") and grouping.pooled and has_units):
            return np.full(grouping.groups, nan)
        found = self._kinds[watched.loss](watched, self._by_run(watched, replace(grouping, pooled=False)))
        return as_floats((found.losses[1] - found.losses[0])[0, :-1] / found.scale)

    def _distance(self, watched: Watched, by_run: ByRun) -> _Losses:
        id, weights = str(watched.comparison.anchor), watched.comparison.weights
        anchor = self._people.anchor(id)
        if anchor.options:
            return self._nominal_distance(watched, by_run[0][0].grouping, anchor)
        low, scale = (anchor.range or (0,))[0], anchor.width
        answers, people = self._people.distribution(id)
        points = grid(answers, *((tally.values - low) / scale for run in by_run for tally in run))
        people = on_points(answers, people, points)
        shares = [
            _weighted(weights, [each.shares((each.values - low) / scale, points) for each in run]) for run in by_run
        ]
        losses = [gaps(_cumulative(each), _cumulative(people), np.diff(points) * scale) for each in shares]
        answers = points * scale + low
        shown = partial(_answer_shares, answers.round(6).tolist(), shares, people)
        return _Losses(losses, [each @ answers for each in shares], scale, people[0] @ answers, shown)

    def _nominal_distance(self, watched: Watched, grouping: Grouping, anchor: Anchor) -> _Losses:
        options = tuple(dict.fromkeys([*(anchor.options or ()), *self._runs.options(watched.arms)]))
        points = np.arange(max(len(options), 2), dtype=float)
        people = self._people.options(anchor.id)
        people = np.pad(people, ((0, 0), (0, points.size - people.shape[1])))
        by_run = zip(*(self._runs.sides(arm, grouping, options) for arm in watched.arms), strict=True)
        weights = watched.comparison.weights
        shares = [_weighted(weights, [tally.shares(tally.values, points) for tally in run]) for run in by_run]
        losses = [gaps(each, people, np.full(points.size, 0.5)) for each in shares]
        shown = partial(_answer_shares, list(options), shares, people)
        return _Losses(losses, [np.full(grouping.groups + 1, nan)] * 2, 1, nan, shown, _is_commonest)

    def _mean(self, watched: Watched, by_run: ByRun) -> _Losses:
        id = str(watched.comparison.anchor)
        return _gap(_sums(watched, by_run), self._people.mean(id), _scale_of(self._people.anchor(id)))

    def _size(self, watched: Watched, by_run: ByRun) -> _Losses:
        people = self._people.effect(watched.comparison.people)
        return _gap(_sums(watched, by_run), people, self._scale(watched, by_run))

    def _spread(self, watched: Watched, by_run: ByRun) -> _Losses:
        """How far the SD within a wording falls short of people's."""
        anchor, weights = self._people.anchor(str(watched.comparison.anchor)), watched.comparison.weights
        human = anchor.sd or 0.0
        if anchor.has_distribution:
            points, (shares, *_) = self._people.distribution(anchor.id)
            human = sqrt(shares @ (points - shares @ points) ** 2) * anchor.width

        def sd(run: Sequence[Tally], mean: Floats) -> Floats:
            variances = [tally.variance(anchor.has_distribution or tally.measure.pooled) for tally in run]
            if not anchor.has_distribution:
                return _weighted(weights, np.sqrt(variances))
            return np.sqrt(
                _weighted(weights, variances) + _weighted(weights, [(each.mean - mean) ** 2 for each in run])
            )

        sds, people = list(map(sd, by_run, _sums(watched, by_run))), self._people.sd(anchor.id, human)[:, None]
        return _Losses([np.maximum(people - each, 0) for each in sds], sds, _scale_of(anchor), human)

    def _effect(self, watched: Watched, by_run: ByRun) -> _Losses:
        """How far an effect falls short of people's. One that shrinks toward theirs loses nothing.

        Where their size is unknown, it need keep only half of the baseline's, and enough for its loss to count.
        """
        comparison = watched.comparison
        if isinstance(comparison.rule, Tracks):
            return self._tracked_effect(watched, by_run)
        scale = self._scale(watched, by_run)
        effects = [comparison.sign * (each - comparison.null) for each in _sums(watched, by_run)]
        for effect, run in zip(effects, by_run, strict=True):
            # An effect that is undefined though units are usable is none, just as one of zero.
            effect[np.isnan(effect) & np.all([tally.mean_of(tally.unusable) < 1 for tally in run], axis=0)] = 0
        if comparison.people or watched.levels:
            levels = list(map(self._people.mean, watched.levels))
            found = (
                self._people.effect(comparison.people) if comparison.people else _weighted(comparison.weights, levels)
            )
            people = comparison.sign * (found - comparison.null)
            wanted, human = np.maximum(people, 0), people[0]
        else:
            least = (comparison.least or LEAST_EFFECT * scale) + CLEARED_UNDER * scale
            wanted, human = as_floats([max(least, min(np.nan_to_num(effects[0][-1]) / 2, GROSS * scale))]), nan
        kept = [np.maximum(each, 0) if watched.is_sized else each for each in effects]
        return _Losses([np.maximum(wanted[:, None] - each, 0) for each in kept], effects, scale, human)

    def _tracking(self, watched: Watched, by_run: ByRun) -> _Losses:
        rates, people = self._rates(watched, by_run)
        losses = [known_mean(np.abs(each - people[:, None])) for each in rates]
        return _Losses(losses, [each[0] for each in losses], 1)

    def _tracked_effect(self, watched: Watched, by_run: ByRun) -> _Losses:
        """The effect is the difference between problems one SD above and below people's mean."""
        rates, (people, *_) = self._rates(watched, by_run)
        human = 2 * float(people.std())

        def effect(own: Floats) -> Floats:
            answered = np.where(own == own, people, nan)
            centred = answered - known_mean(answered)[:, None]
            variance = known_mean(centred**2)
            return human * known_mean(centred * own) / np.where(variance > 1e-9, variance, nan)

        effects = list(map(effect, rates))
        return _Losses([human - np.clip(each, 0, human) for each in effects], effects, 1, human)

    def _rates(self, watched: Watched, by_run: ByRun) -> tuple[list[Floats], Floats]:
        """Each run's and people's, by problem. A few sampled answers would show only noise, so those are binned."""
        rule, case = cast(Tracks, watched.comparison.rule), watched.cases[0]
        places = {problem: place for place, problem in enumerate(rule.people)}

        def problems(tally: Tally) -> np.ndarray:
            for name in sorted(set(tally.measure.problems) - places.keys()):
                raise UsageError(f"{case.id} no longer has people's share for the problem {name}. Make a new baseline.")
            return np.array([places[name] for name in tally.measure.problems], np.int64)[tally.problems]

        people = self._people.rates(case.id, rule)
        answered = np.unique(np.concatenate([problems(tally) for run in by_run for tally in run]))
        size = max(answered.size, 1)
        if by_run[0][0].grouping.pooled:
            size = min(size, max(2, sum(tally.values.size for tally in by_run[0]) // _ANSWERS_IN_BIN))
        in_order, bins = answered[np.argsort(people[0, answered], kind="stable")], np.zeros(len(places), np.int64)
        bins[in_order] = np.arange(answered.size) * size // max(answered.size, 1)
        counts = np.maximum(np.bincount(bins[answered], minlength=size), 1)
        binned = np.stack([np.bincount(bins[answered], each[answered], size) for each in people]) / counts
        rates = [np.stack([tally.rates(bins[problems(tally)], size) for tally in run]) for run in by_run]
        return [known_mean(each, axis=0) for each in rates], binned

    def _subgroups(self, watched: Watched, by_run: ByRun) -> _Losses:
        """The distance from people within each group, weighted by its people. It sees flattening and caricature."""
        groups, scale = cast(Subgroups, watched.comparison.rule).answers, self._scale(watched, by_run)
        points = grid(*map(as_floats, groups.values()), *(tally.values for (tally,) in by_run))
        people = [self._people.group(f"{watched.cases[0].id} {name}", own, points) for name, own in groups.items()]
        sizes = as_floats(list(map(len, groups.values())))

        def distance(tally: Tally) -> Floats:
            shares = (tally.shares(tally.values, points, problem=name) for name in groups)
            pairs = zip(map(_cumulative, shares), map(_cumulative, people), strict=True)
            within = np.stack([gaps(own, theirs, np.diff(points)) for own, theirs in pairs], axis=-1)
            return known_mean(within * sizes) / known_mean(np.where(within == within, sizes, nan))

        losses = [distance(tally) for (tally,) in by_run]
        return _Losses(losses, [each[0] for each in losses], scale)

    def _sensitivity(self, watched: Watched, by_run: ByRun) -> _Losses:
        """A swap of order is always from the default to the reverse, so that a bias for a position cannot cancel."""
        grouping, is_swap = by_run[0][0].grouping, getattr(watched.comparison.rule, "exchanged", ())
        signs = as_floats([-1 if is_swap and reverses_order(wording) else 1 for wording in grouping.wordings])
        shifts = []
        for moved, usual in by_run:
            own = signs * (moved.own_means - usual.own_means)
            shifts.append(figure_rows(np.nan_to_num(own), as_floats(own == own), grouping.pooled))
        sizes = list(map(np.abs, shifts))
        return _Losses(sizes, sizes, self._scale(watched, by_run))

    def _invalid(self, watched: Watched, by_run: ByRun) -> _Losses:
        shares = [tally.mean_of(tally.unusable) for (tally,) in by_run]
        return _Losses(shares, shares, 1, noise_of=lambda tally: tally.unusable)

    def _allowed_mass(self, watched: Watched, by_run: ByRun) -> _Losses:
        masses = [tally.mean_of(tally.masses) for (tally,) in by_run]
        return _Losses([1 - each for each in masses], masses, 1, noise_of=lambda tally: tally.masses)

    def _drift(self, watched: Watched, by_run: ByRun) -> _Losses:
        grouping = by_run[0][0].grouping
        drift = self._drifts.of(watched.arms[0], grouping)
        # The sampling error of a pooled drift does not show between wordings, so it stands in people's place.
        errors = drift.error * standard_draws(by_run[1][0].measure.cell)
        moved = np.append(drift.by_group, drift.size) + errors[:, None]
        means = [tally.mean * (nan if tally.measure.options else 1) for (tally,) in by_run]
        return _Losses([moved * 0, moved], means, self._runs.scale(watched.arms, grouping))

    def _scale(self, watched: Watched, by_run: ByRun) -> float:
        null = None if watched.arms[1:] else watched.comparison.null
        return self._runs.scale(watched.arms, by_run[0][0].grouping, null)


def figure(value: Floats | float) -> float | None:
    """As it is stored."""
    return round(float(value), 5) + 0.0 if isfinite(value) else None


def _gap(figures: list[Floats], people: Floats, scale: float) -> _Losses:
    return _Losses([np.abs(each - people[:, None]) for each in figures], figures, scale, people[0])


def _sums(watched: Watched, by_run: ByRun) -> list[Floats]:
    return [_weighted(watched.comparison.weights, [tally.mean for tally in run]) for run in by_run]


def _weighted(weights: Iterable[float], figures: Iterable[Floats]) -> Floats:
    return as_floats(sum(weight * each for weight, each in zip(weights, figures, strict=True)))


def _cumulative(shares: Floats) -> Floats:
    return np.cumsum(shares, axis=-1)[..., :-1]


def _scale_of(anchor: Anchor) -> float:
    return anchor.scale or _MARGINS_IN_SCALE * (anchor.margin or 0.1)


def _is_commonest(tally: Tally) -> Floats:
    """Options have no mean, so the share of the commonest one stands for their noise."""
    return as_floats(tally.values == np.bincount(tally.values.astype(np.int64), minlength=1).argmax())


def _answer_shares(answers: list[float | str], shares: Sequence[Floats], people: Floats) -> AnswerShares:
    rows = shares[0][-1], shares[1][-1], people[0]
    return AnswerShares(answers, *(row[: len(answers)].round(4).tolist() for row in rows))
