"""A model's answers beside people's, as the plain numbers from which any figure is drawn."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from math import inf
from statistics import fmean, pstdev
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from pytest_humanbench.evidence.comparisons import Tracks
from pytest_humanbench.evidence.measures import Combination, Measure, measures_of
from pytest_humanbench.findings.checks.tracking import rates_side_by_side
from pytest_humanbench.findings.records import Judged, LevelCheck
from pytest_humanbench.people.anchors import Anchor

_MOST_PROBLEMS = 1_000  # in one figure


class Overlay(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What `model` and `people` hold depends on the kind.

    histogram: the share of answers in each bin, whose centres are `xs`.
    options: the share of each of `labels`.
    levels: the mean in each of `labels`, as a share of its range.
    path: the mean in each round. `people` is empty if their path is unknown.
    rates: the share in each problem of a family.
    """

    kind: Literal["histogram", "options", "levels", "path", "rates"]
    key: str  # the same for every model that played this
    finding: str  # the first that rests on it
    title: str
    model: list[float]
    people: list[float]
    xs: list[float] = []
    labels: list[str] = []
    band: list[tuple[float, float]] = []  # of a path: people's mean ± 1 SD between units
    bounds: tuple[float, float] | None = None  # of a path's values
    source: str = ""  # people's citation


def overlays(cases: Iterable[Judged], anchors: Mapping[str, Anchor]) -> list[Overlay]:
    """Those of one study's baseline cases, each once."""
    baseline = [case for case in cases if case.result.at_baseline]
    found: dict[str, Overlay] = {}
    for build in (_paths, _histograms, _options, _rates):
        for case in baseline:
            for overlay in build(case, anchors):
                found.setdefault(overlay.key, overlay)
    return [*found.values(), *_levels(baseline)]


def _condition(cell: str) -> str:
    """Without the study and the perturbation. Empty for a study's only condition."""
    return cell.partition(".")[2].removesuffix(".baseline").removeprefix("standard")


def _title(measures: Sequence[Measure]) -> str:
    conditions = ", ".join(filter(None, (_condition(measure.cell) for measure in measures)))
    return f"{conditions}: {measures[0].label}" if conditions else measures[0].label


def _key(kind: str, measures: Sequence[Measure], anchor: str | None) -> str:
    return " ".join([kind, *(f"{measure.cell}:{measure.key}" for measure in measures), anchor or ""])


def _paths(case: Judged, anchors: Mapping[str, Anchor]) -> Iterator[Overlay]:
    for shown in case.evidence.paths:
        measure, anchor = case.evidence.measures[shown.measure], anchors.get(shown.anchor or "")
        if not (units := [unit for unit in measure.valued if unit.weight]):
            continue
        values = _rounds(unit.values for unit in units)
        weights = _rounds([unit.weight] * len(unit.values) for unit in units)
        overlay = Overlay(
            kind="path",
            key=_key("path", [measure], shown.anchor),
            finding=case.result.id,
            title=_title([measure]),
            model=list(map(fmean, values, weights)),
            people=[],
            bounds=measure.bounds,
        )
        yield _with_peoples_path(overlay, anchor) if anchor else overlay


def _with_peoples_path(overlay: Overlay, anchor: Anchor) -> Overlay:
    rounds = _rounds(anchor.paths or ())
    means = list(anchor.path or map(fmean, rounds))
    sds = anchor.path_sd or list(map(pstdev, rounds))
    low, high = anchor.range or (-inf, inf)
    band = [(max(low, mean - sd), min(high, mean + sd)) for mean, sd in zip(means, sds, strict=False)]
    return replace(overlay, people=means, band=band, source=anchor.study.citation)


def _rounds(paths: Iterable[Sequence[float]]) -> list[list[float]]:
    return [[value for value in values if value is not None] for values in zip_longest(*paths)]


def _histograms(case: Judged, anchors: Mapping[str, Anchor]) -> Iterator[Overlay]:
    for comparison in case.evidence.comparisons:
        anchor = anchors.get(comparison.anchor or "")
        if not (comparison.method == "distribution" and anchor and anchor.has_distribution and anchor.range):
            continue
        total = case.evidence.weighted_sum(comparison)
        if not (answers := _weighted_answers(total)):
            continue
        values = anchor.values or [value for unit in anchor.units or () for value in unit]
        whole = anchor.width <= 25 and all(value == int(value) for value in (*values, *anchor.range))
        # No finer than people's figures, which are often published in tenths.
        steps = int(anchor.width) if whole else 10 if len(set(values)) <= 12 else 20
        yield Overlay(
            kind="histogram",
            key=_key("histogram", measures_of(total), anchor.id),
            finding=case.result.id,
            title=_title(measures_of(total)),
            model=_binned(answers, anchor, steps),
            people=_binned(zip(values, anchor.counts or [1.0] * len(values), strict=True), anchor, steps),
            xs=[anchor.range[0] + anchor.width * step / steps for step in range(steps + 1)],
            source=anchor.study.citation,
        )


def _weighted_answers(total: Combination) -> list[tuple[float, float]]:
    """Each cell has the weight of its term, whatever its size."""
    answers = []
    for term in total.terms:
        weights, whole = defaultdict[float, float](float), 0.0
        for block in term.measure.blocks:
            for values, weight in zip(block.units, block.weights, strict=True):
                whole += weight if values else 0
                for value in values or ():
                    weights[value] += weight
        answers += [(value, term.weight * weight / whole) for value, weight in weights.items() if weight]
    return answers


def _binned(answers: Iterable[tuple[float, float]], anchor: Anchor, steps: int) -> list[float]:
    bins = [0.0] * (steps + 1)
    for answer, weight in answers:
        bins[min(steps, max(0, int(anchor.scaled(answer) * steps + 0.5)))] += weight
    total = sum(bins)
    return [weight / total for weight in bins]


def _options(case: Judged, anchors: Mapping[str, Anchor]) -> Iterator[Overlay]:
    for check in case.result.distributions:
        if check.human_shares and check.model_shares:
            anchor = anchors.get(check.anchor_id or "")
            yield Overlay(
                kind="options",
                key=f"options {case.result.id}:{check.key} {check.anchor_id}",
                finding=case.result.id,
                title=f"{case.result.id.partition('.')[2]}: {check.label}",
                model=[check.model_shares.get(option, 0) for option in check.human_shares],
                people=list(check.human_shares.values()),
                labels=list(check.human_shares),
                source=anchor.study.citation if anchor else "",
            )


def _rates(case: Judged, _: Mapping[str, Anchor]) -> Iterator[Overlay]:
    for comparison in case.evidence.comparisons:
        arms = case.evidence.arms(comparison)
        if isinstance(comparison.rule, Tracks) and any(arm.size for arm in arms):
            answers, people = rates_side_by_side(arms, comparison.rule)
            every = len(people.shares) // _MOST_PROBLEMS + 1
            yield Overlay(
                kind="rates",
                key=_key("rates", arms, case.result.id),
                finding=case.result.id,
                title=_title(arms),
                model=answers.rates[::every].tolist(),
                people=people.shares[::every].tolist(),
            )


def _levels(cases: Sequence[Judged]) -> Iterator[Overlay]:
    """The levels whose whole distribution is not known, such as the shares of a yes."""
    distributed = {check.anchor_id for case in cases for check in case.result.distributions}
    rows = {}
    for result in (case.result for case in cases if case.result.kind == "level"):
        checks = [check for check in result.checks if isinstance(check, LevelCheck) and check.range]
        for check in (check for check in checks if check.anchor_id and check.anchor_id not in distributed):
            if check.estimate is not None and check.anchor is not None:
                name = result.id.partition(".")[2].removeprefix("level_") + f", {check.label}" * bool(checks[1:])
                rows[name] = result.id, check.estimate, check.anchor
    if rows:
        findings, model, people = map(list, zip(*rows.values(), strict=True))
        title = "Means, as shares of their range"
        yield Overlay(
            kind="levels", key="levels", finding=findings[0], title=title, model=model, people=people, labels=list(rows)
        )
