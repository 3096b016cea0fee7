"""The three gaps between a model and people, and how much of each a change closes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from dataclasses import replace as replace_field
from statistics import NormalDist
from typing import Literal, TypeAlias

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from pytest_humanbench.evidence.blocks import Block
from pytest_humanbench.evidence.comparisons import Evidence
from pytest_humanbench.evidence.measures import Measure
from pytest_humanbench.evidence.wordings import is_worded
from pytest_humanbench.findings.checks.distributions import scaled_answers
from pytest_humanbench.findings.checks.validity import why_unusable
from pytest_humanbench.people.anchors import Anchor
from pytest_humanbench.stats import distance
from pytest_humanbench.stats.arrays import ROUNDING, Floats, as_floats
from pytest_humanbench.stats.resampling import ShareGrid

Gap: TypeAlias = Literal["wasserstein", "mean", "dispersion"]
GAPS: tuple[Gap, ...] = ("wasserstein", "mean", "dispersion")

# With fewer units, resampling says too little to give an interval.
FEWEST_UNITS = 10
_MOST_UNITS = 10_000
_DRAWS = 1_000

# From a measure and a seed, each unit's share of each resample.
_Picker: TypeAlias = Callable[[Measure, int], Floats]


@dataclass(frozen=True)
class Target:
    """A measure that a finding compares with people: with their whole distribution, or with their mean alone."""

    finding: str
    measure: Measure
    anchor: Anchor
    whole: bool

    @property
    def game(self) -> str:
        return self.finding.partition(".")[0]

    @property
    def key(self) -> tuple[str, str, str]:
        return self.finding, self.measure.key, self.anchor.id

    @property
    def problem(self) -> str:
        """Why no gap can be measured; empty if one can."""
        if reason := why_unusable(self.measure):
            return reason
        return "" if self.measure.size else f"{self.measure.label}: no unit has a value"

    def gaps(self, units: Sequence[Sequence[float]] | None = None) -> dict[Gap, float]:
        """Each gap as a share of the anchor's range; of all usable units, unless some are given."""
        anchor = self.anchor
        measure = self.measure if units is None else replace(self.measure, blocks=[Block(list(map(list, units)))])
        if not self.whole:
            return {"mean": abs(measure.mean - anchor.level().mean) / anchor.width}
        (_, values), humans = scaled_answers(measure, anchor), anchor.humans()
        apart = distance.mismatch(values, humans)
        return {"wasserstein": distance.wasserstein(values, humans), "mean": apart.mean, "dispersion": apart.dispersion}


def targets(evidence: Mapping[str, Evidence], anchors: Mapping[str, Anchor]) -> list[Target]:
    """The targets in each finding's evidence. A mean is left out where the distribution behind it is there too.

    Only one cell's numbers are a target: not options, nor a mean over cells or profiles.
    """
    found: dict[tuple[str, str, str], Target] = {}
    for finding, recorded in evidence.items():
        for comparison in recorded.comparisons:
            if comparison.anchor is None or comparison.anchor not in anchors:
                continue
            measure, *other_cells = recorded.arms(comparison)
            if other_cells or measure.options or measure.pooled:
                continue
            key, whole = (measure.cell, measure.key, comparison.anchor), comparison.method == "distribution"
            if whole or key not in found:
                found[key] = Target(finding, measure, anchors[comparison.anchor], whole)
    return list(found.values())


def by_game_mean(games: Sequence[str], values: Sequence[float] | Sequence[Floats]) -> Floats:
    """The mean within each game and then over games, as in a model's mean distance."""
    weights = [1 / games.count(game) for game in games]
    return as_floats(np.average(np.asarray(values), axis=0, weights=weights))


class Improvement(Struct, frozen=True):
    """`ratio` is the share of the gap that a change closes: 1 is all of it, and below 0 the gap grew."""

    before: float  # the gap before the change, as a share of the range
    after: float  # the gap after it
    ratio: float | None  # 1 - after / before; None where there was no gap. It is unstable where the gap was small
    # 90%, from resampling units and people, not corrected for the number of rows; a None end is unbounded.
    interval: tuple[float | None, float | None] | None

    @property
    def verdict(self) -> Literal["closer", "further", "inconclusive"]:
        low, high = self.interval or (None, None)
        if low is not None and low > ROUNDING:
            return "closer"
        return "further" if high is not None and high < -ROUNDING else "inconclusive"


class GapChange(Struct, frozen=True):
    """One measure, or several together, before and after a change."""

    name: str  # of the measure, or of the set
    units: int  # on each sampled side; 0 if both are exact
    gaps: dict[Gap, Improvement]  # the Wasserstein-1 distance from people, and the differences in mean and in SD
    problem: str = ""  # why there are no gaps


def compare(name: str, pairs: Sequence[tuple[Target, Target]], paired: bool = False) -> GapChange:
    """Each pair is a target before and after. `paired` says that both sides hold the same units."""
    for pair in pairs:
        for side, target in zip(("before", "after"), pair, strict=True):
            if target.problem:
                return GapChange(name, 0, {}, f"{side} the change, {target.problem}")
    pairs = [_matched(*pair, paired) for pair in pairs]
    sizes = [target.measure.size for pair in pairs for target in pair if not target.measure.exact]
    units = min(sizes, default=0)
    if sizes and not units:
        return GapChange(name, 0, {}, "no unit is usable both before and after the change")
    games = [before.game for before, _ in pairs]
    observed = [[target.gaps() for target in pair] for pair in pairs]
    pickers: list[_Picker] = [_by_unit] if units >= FEWEST_UNITS or not sizes else []
    if pickers and is_worded(*(target.measure for pair in pairs for target in pair)):
        pickers.append(_by_wording)
    drawn = [[_resampled(*pair, paired, picker) for pair in pairs] for picker in pickers]
    found = {}
    for gap in GAPS if all(before.whole for before, _ in pairs) else GAPS[1:2]:
        before, after = (float(by_game_mean(games, [pair[side][gap] for pair in observed])) for side in (0, 1))
        ratio = 1 - after / before if before > ROUNDING else None
        interval = None
        if drawn and ratio is not None:
            earlier, later = (
                np.stack([by_game_mean(games, [pair[side][gap] for pair in draws]) for draws in drawn])
                for side in (0, 1)
            )
            interval = _interval(earlier, later, ratio)
        found[gap] = Improvement(before, after, ratio, interval)
    return GapChange(name, units, found)


def compare_each(before: Iterable[Target], after: Iterable[Target], paired: bool = False) -> list[GapChange]:
    earlier = {target.key: target for target in before}
    return [
        compare(f"{target.finding}: {target.measure.label}", [(earlier[target.key], target)], paired)
        for target in after
        if target.key in earlier
    ]


def _matched(before: Target, after: Target, paired: bool) -> tuple[Target, Target]:
    """Equally many units on each side, since chance alone puts a smaller sample further from people."""
    if before.measure.exact or after.measure.exact:
        return before, after
    if is_worded(before.measure) != is_worded(after.measure):
        before, after = (replace_field(each, measure=each.measure.in_one_block()) for each in (before, after))
    later = {block.wording: block for block in after.measure.blocks}
    sides: tuple[list[Block], list[Block]] = [], []
    for block in (block for block in before.measure.blocks if block.wording in later):
        rows = [each.units if paired else list(filter(None, each.units)) for each in (block, later[block.wording])]
        kept = [pair for pair in zip(*rows, strict=False) if all(pair)][: _MOST_UNITS // len(later)]
        for index, blocks in enumerate(sides):
            blocks.append(Block([pair[index] for pair in kept], block.wording))

    def side(target: Target, blocks: list[Block]) -> Target:
        return replace_field(target, measure=replace(target.measure, blocks=blocks))

    return side(before, sides[0]), side(after, sides[1])


def _resampled(before: Target, after: Target, paired: bool, picker: _Picker) -> list[dict[Gap, Floats]]:
    """Both sides' gaps in each resample of whole units or wordings, against one resample of people.

    The seeds are fixed, so that two measures of the same units are resampled together.
    """
    anchor = before.anchor
    picks = [picker(before.measure, 1), picker(after.measure, 1 if paired else 2)]
    sides, rng = list(zip((before, after), picks, strict=True)), np.random.default_rng(0)
    if not before.whole:
        mean, low, high = anchor.level()
        people = rng.normal(mean, (high - low) / 2 / NormalDist().inv_cdf(0.95), _DRAWS)
        means = (picked @ as_floats(target.measure.in_one_block().blocks[0].means) for target, picked in sides)
        return [{"mean": np.abs(each - people) / anchor.width} for each in means]

    humans, sizes = anchor.humans(), np.ones(_DRAWS, dtype=np.int64)
    scaled = [[as_floats([*map(anchor.scaled, unit.values)]) for unit in target.measure.valued] for target, _ in sides]
    grid = ShareGrid([humans.values, *scaled[0], *scaled[1]])
    if humans.decisions:
        people = grid.resample_units(humans.decisions, sizes * humans.n, rng)
    else:
        people = grid.resample_values(humans.values, humans.weights, sizes * humans.effective_size, rng)
    found: list[dict[Gap, Floats]] = []
    for units, picked in zip(scaled, picks, strict=True):
        weights = picked * as_floats([unit.size for unit in units])
        model = weights @ np.stack([grid.cumulative(unit) for unit in units]) / weights.sum(axis=1, keepdims=True)
        mean_gap, sd_gap = np.abs(_moments(grid, model) - _moments(grid, people))
        found.append({"wasserstein": grid.distances(model, people), "mean": mean_gap, "dispersion": sd_gap})
    return found


def _by_unit(measure: Measure, seed: int) -> Floats:
    """Each unit's share of each resample. Exact units keep their probabilities."""
    shares = np.concatenate(_unit_shares(measure))
    if measure.exact:
        return np.tile(shares, (_DRAWS, 1))
    return np.random.default_rng(seed).multinomial(measure.size, shares, _DRAWS) / measure.size


def _by_wording(measure: Measure, _: int) -> Floats:
    """The same, with whole wordings weighed anew, and alike in every measure.

    The weights give a mean Student's distribution. Resampling a few wordings would give it too little spread.
    """
    answered = [block.wording for block in measure.blocks if any(block.units)]
    shares, count = _unit_shares(measure), len(answered)
    if count < 2:
        return np.tile(np.concatenate(shares), (_DRAWS, 1))
    pulls = np.stack([np.random.default_rng([3, wording]).normal(size=_DRAWS) for wording in answered], axis=1)
    pulls -= (pulls @ as_floats([each.sum() for each in shares]))[:, np.newaxis]
    pulls *= np.sqrt(count / np.random.default_rng(4).chisquare(count - 1, (_DRAWS, 1)))
    return np.concatenate([np.outer(1 + pull, each) for pull, each in zip(pulls.T, shares, strict=True)], axis=1)


def _unit_shares(measure: Measure) -> list[Floats]:
    """For each wording that has answers, its units' shares of the whole."""
    blocks = [block for block in measure.blocks if any(block.units)]
    weights = [as_floats([unit.weight for unit in block.valued]) for block in blocks]
    whole = sum(block.weight for block in blocks if block.has_value)
    return [each / (each.sum() or 1) * block.weight / whole for block, each in zip(blocks, weights, strict=True)]


def _moments(grid: ShareGrid, cumulative: Floats) -> Floats:
    """The mean and the SD of each row of cumulative shares."""
    mean, square = (1 - cumulative) @ grid.steps, (1 - cumulative) @ np.diff(grid.points**2)
    return np.stack([mean, np.sqrt(np.maximum(0, square - mean**2))])


def _interval(before: Floats, after: Floats, ratio: float) -> tuple[float | None, float | None]:
    """Resampling adds distance, most to the nearer side, so the percentiles can miss the estimate: they widen to it.

    Each way of resampling has a row, and the widest ends count.
    """
    ratios = np.where(before > ROUNDING, 1 - after / np.maximum(before, ROUNDING), -np.inf)
    lows, highs = np.quantile(ratios, [0.05, 0.95], axis=1, method="nearest")
    low, high = float(lows.min()), float(highs.max())
    return min(low, ratio) if np.isfinite(low) else None, max(high, ratio)
