"""From a run's baseline comparisons to how close it is to people in each study."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple
from zlib import crc32

import numpy as np
from msgspec.structs import astuple, replace

from pytest_humanbench.evidence.comparisons import Comparison, Tracks
from pytest_humanbench.evidence.measures import Measure, Operand, Term, measures_of, terms_of
from pytest_humanbench.evidence.sample import FEWEST_UNITS
from pytest_humanbench.evidence.wordings import is_worded
from pytest_humanbench.findings.checks.tracking import rates_side_by_side
from pytest_humanbench.findings.checks.validity import FEWEST_VALID, LEAST_ALLOWED_MASS
from pytest_humanbench.findings.records import Judged
from pytest_humanbench.games.generator import reverses_order
from pytest_humanbench.people.anchors import Anchor, HeldOutSites
from pytest_humanbench.stats.arrays import Floats, as_floats
from pytest_humanbench.stats.closeness import (
    AnswerScale,
    BothSides,
    Conditions,
    EffectTerms,
    Influences,
    LevelTerms,
    SourcedAnswers,
    StudyDistance,
)
from pytest_humanbench.stats.likeness import StudyTerms
from pytest_humanbench.stats.problem_rates import ProblemRates
from pytest_humanbench.stats.tracking import HumanRates

FEWEST_VARIANTS = 100
# Uniform play on a finer scale is taken at so many even steps.
_MOST_STEPS = 100
# Units beyond this many share a source, and answers are rounded to as many steps, which bounds the memory.
_MOST_SOURCES = 1_000


class MeasuredStudy(NamedTuple):
    terms: StudyTerms
    influences: Influences  # on its distance
    has_few_units: bool = False  # so few that their spread hides their noise


class _Compared(NamedTuple):
    operand: Operand
    anchor: Anchor


@dataclass(frozen=True)
class _Tracked:
    arms: Sequence[Measure]
    rule: Tracks

    @property
    def is_family(self) -> bool:
        return len(self.rule.people) >= FEWEST_VARIANTS


def measured_studies(cases: Sequence[Judged], anchors: Mapping[str, Anchor]) -> list[MeasuredStudy]:
    """Each study that has people's distributions or rates, by id. A finding that bears no tier is not read.

    Nor is a replay, since a family of variants holds the same people's histories.
    """
    by_game: dict[str, list[Judged]] = {}
    for case in cases:
        if case.result.at_baseline and case.result.needed_for_tier and not case.result.replays:
            by_game.setdefault(case.result.game, []).append(case)
    measured = []
    for game, own in sorted(by_game.items()):
        named = StudyTerms(study=game, domain=own[0].result.domain)
        compared, tracked = _compared(own, anchors), list(_tracked(own))
        if families := [each for each in tracked if each.is_family]:
            measured.append(_of_problems(replace(named, family=True), families))
        elif compared:
            measured.append(_of_conditions(named, compared))
        elif tracked:
            measured.append(_of_problems(named, tracked))
    return measured


def _by_scale(compared: Sequence[tuple[Operand, Anchor]]) -> list[Conditions]:
    """One group for each scale, the largest first."""
    scales: dict[object, list[tuple[Operand, Anchor]]] = {}
    for operand, anchor in compared:
        scales.setdefault((anchor.range, *(anchor.options or ())), []).append((operand, anchor))
    groups = [
        Conditions(_scale([anchor for _, anchor in own]), [_both_sides(*each) for each in own])
        for own in scales.values()
    ]
    return sorted(groups, key=len, reverse=True)


def _compared(cases: Sequence[Judged], anchors: Mapping[str, Anchor]) -> list[_Compared]:
    """A study's conditions. Where a measure has both, its distribution stands for its level."""
    found: dict[tuple[tuple[str, str], ...], _Compared] = {}
    for case in cases:
        for comparison in case.evidence.comparisons:
            anchor = anchors[comparison.anchor] if comparison.anchor and comparison.anchor in anchors else None
            if anchor and comparison.measures and _is_of_whole_distribution(comparison, anchor):
                key = tuple((arm.cell, arm.key) for arm in case.evidence.arms(comparison))
                if comparison.method == "distribution" or key not in found:
                    found[key] = _Compared(case.evidence.operand(comparison), anchor)
    return [found[key] for key in sorted(found)]


def _is_of_whole_distribution(comparison: Comparison, anchor: Anchor) -> bool:
    """Of two answers, the level says all."""
    has_two_answers = anchor.successes is not None or (anchor.has_distribution and anchor.humans().values.size <= 2)
    return comparison.method == "distribution" or (comparison.method == "level" and has_two_answers)


def _tracked(cases: Sequence[Judged]) -> Iterator[_Tracked]:
    for case in cases:
        for comparison in case.evidence.comparisons:
            if isinstance(comparison.rule, Tracks):
                yield _Tracked(case.evidence.arms(comparison), comparison.rule)


def _of_conditions(named: StudyTerms, compared: Sequence[_Compared]) -> MeasuredStudy:
    """Only conditions on one scale have a pattern, so the largest such group gives the effects."""
    groups = _by_scale(compared)
    sizes, anchors = list(map(len, groups)), [each.anchor for each in compared]
    levels, effects = _mean_levels([group.levels() for group in groups], sizes), groups[0].effects()
    if held_out := _held_out(anchors):
        levels = replace(levels, sites=held_out.level_error)
        if effects and held_out.effect_credit is not None:
            effects = replace(effects, sites=held_out.effect_credit)
    distance = _mean_distance([group.distance() for group in groups], sizes)
    arms = [arm for each in compared for arm in measures_of(each.operand)]
    terms = replace(
        named,
        conditions=len(compared),
        valid_share=fmean(map(_valid_share, arms)),
        levels=levels,
        effects=effects,
        distance=distance.model,
        uniform_distance=distance.uniform,
        site_distance=_site_distance(anchors),
    )
    return MeasuredStudy(terms, distance.influences, any(map(_has_few_units, arms)))


def _of_problems(named: StudyTerms, tracked: Sequence[_Tracked]) -> MeasuredStudy:
    """It has no terms of likeness if too few problems were drawn twice, although the answers were valid."""
    levels, distances = [], []
    effects: list[EffectTerms] = []
    for each in tracked:
        shares, sizes = zip(*each.rule.people.values(), strict=True)
        rates = ProblemRates.unanswered(HumanRates(as_floats(shares), as_floats([size or np.inf for size in sizes])))
        distance = rates.distance(_source(each.arms[0].cell))._replace(model=None)
        if arms := list(filter(_is_answered, each.arms)):
            answered = ProblemRates.of(*rates_side_by_side(arms, each.rule))
            distance = answered.distance(_source(arms[0].cell))
            if 2 * answered.correctable.sum() >= len(shares):
                rates = answered.only(answered.correctable)
            elif fmean(map(_valid_share, each.arms)) >= FEWEST_VALID:
                distances.append(distance)
                continue
        levels.append(rates.levels())
        effects += filter(None, [rates.effects()])
        distances.append(distance)
    arms, distance = [arm for each in tracked for arm in each.arms], _mean_distance(distances, [1] * len(distances))
    terms = replace(
        named,
        conditions=sum(len(each.rule.people) for each in tracked),
        valid_share=fmean(map(_valid_share, arms)),
        levels=_mean_levels(levels, [1] * len(levels)) if levels and not named.family else None,
        effects=EffectTerms(*np.mean(list(map(astuple, effects)), axis=0).tolist()) if effects else None,
        distance=distance.model,
        uniform_distance=distance.uniform,
    )
    return MeasuredStudy(terms, distance.influences, any(map(_has_few_units, arms)))


def _mean_levels(levels: Sequence[LevelTerms], sizes: Sequence[int]) -> LevelTerms:
    return LevelTerms(*np.average(list(map(astuple, levels)), axis=0, weights=sizes).tolist())


def _mean_distance(distances: Sequence[StudyDistance], sizes: Sequence[int]) -> StudyDistance:
    weights = [size * (each.model is not None) for each, size in zip(distances, sizes, strict=True)]
    if not any(weights):
        return distances[0]._replace(uniform=fmean([each.uniform for each in distances], sizes))
    parts = [each.influences.times(weight / sum(weights)) for each, weight in zip(distances, weights, strict=True)]
    model, uniform = [each.model or 0 for each in distances], [each.uniform for each in distances]
    return StudyDistance(fmean(model, weights), fmean(uniform, weights), Influences.summed(parts))


def _held_out(anchors: Sequence[Anchor]) -> HeldOutSites | None:
    """What held-out sites got, if that was on just these conditions."""
    held_out = anchors[0].study.held_out
    names = sorted(anchor.id.partition(".")[2] for anchor in anchors)
    return held_out if held_out and sorted(held_out.anchors) == names else None


def _site_distance(anchors: Sequence[Anchor]) -> float | None:
    known = [anchor.site_distance / anchor.width for anchor in anchors if anchor.site_distance is not None]
    return fmean(known) if len(known) == len(anchors) else None


def _valid_share(measure: Measure) -> float:
    """Scoring cannot show a refusal, so a model that puts almost nothing on allowed answers has given none."""
    mass = measure.least_allowed_mass
    return 0.0 if mass is not None and mass < LEAST_ALLOWED_MASS else measure.valid_share


def _is_answered(measure: Measure) -> bool:
    return _valid_share(measure) > 0 and any(block.has_value for block in measure.blocks)


def _has_few_units(measure: Measure) -> bool:
    return not (measure.exact or measure.by_design) and measure.size < FEWEST_UNITS


def _scale(anchors: Sequence[Anchor]) -> AnswerScale:
    """Whole numbers, if people gave no others."""
    first = anchors[0]
    if first.options:
        return AnswerScale(np.arange(float(len(first.options))), nominal=True)
    steps = np.concatenate([_people(anchor)[0] for anchor in anchors]) * first.width
    is_whole = np.allclose(steps, steps.round()) and float(first.width).is_integer()
    return AnswerScale(np.linspace(0, 1, 1 + (min(int(first.width), _MOST_STEPS) if is_whole else _MOST_STEPS)))


def _people(anchor: Anchor) -> tuple[Floats, Floats, float]:
    """Their answers, the shares of those, and how many independent answers they are worth."""
    if anchor.options:
        return np.arange(float(len(anchor.options))), as_floats(anchor.option_shares), anchor.n
    if not anchor.has_distribution:
        share = (anchor.successes or 0) / anchor.n
        return as_floats([0, 1]), as_floats([1 - share, share]), anchor.n
    humans = anchor.humans()
    return humans.values, humans.weights, humans.effective_size


def _both_sides(operand: Operand, anchor: Anchor) -> BothSides:
    cells = [_sourced(term, anchor) for term in terms_of(operand) if _is_answered(term.measure)]
    return BothSides(*_people(anchor), cells)


def _sourced(term: Term, anchor: Anchor) -> SourcedAnswers:
    """Exact wordings weigh equally, and sampled answers do."""
    measure, values, weights, sources = term.measure, [], [], []
    for block in (block for block in measure.blocks if block.has_value):
        lengths = np.array([len(unit or ()) for unit in block.units])
        own = np.repeat(as_floats(block.weights), lengths)
        units = _source(measure.cell) - np.repeat(np.arange(lengths.size) % _MOST_SOURCES, lengths)
        values += [value for unit in block.units for value in unit or ()]
        weights.append(own / own.sum() if block.exact else own)
        sources.append(np.full(own.size, block.wording) if block.exact or is_worded(measure) else units)
    points = as_floats(values) if anchor.options else (as_floats(values) - (anchor.range or (0,))[0]) / anchor.width
    if np.unique(points).size > _MOST_SOURCES:
        points = np.rint(points * _MOST_SOURCES) / _MOST_SOURCES
    origins = np.concatenate(sources)
    reversing = [block.wording for block in measure.blocks if reverses_order(block.wording)]
    return SourcedAnswers(points, np.concatenate(weights), origins, term.weight, np.isin(origins, reversing))


def _source(cell: str) -> int:
    """The highest number of the cell's units, which no wording or other cell has."""
    return -1 - crc32(cell.encode()) * _MOST_SOURCES
