"""The table of effects: each difference that a finding tests, and Cohen's d."""

from collections.abc import Iterator, Sequence
from math import isfinite

from pytest_humanbench.evidence.measures import Measure
from pytest_humanbench.people.anchors import Anchor
from pytest_humanbench.reports.paper.sources import NO_ANCHOR, Samples, StudySources, part_name
from pytest_humanbench.reports.paper.summaries import (
    INTERVALS,
    MODEL,
    PEOPLE,
    PooledSd,
    Row,
    Summary,
    of_anchors,
    of_answers,
)
from pytest_humanbench.reports.paper.table import PaperTable, Plot
from pytest_humanbench.studies.questionnaire.finding_parts import Hypothesis
from pytest_humanbench.studies.questionnaire.quantities import Quantity
from pytest_humanbench.studies.questionnaire.study import Study

_KINDS = ("effect", "effect_size", "null", "interaction")
_NOTE = (
    "Differences are in the answer's own units, with conditions counting equally, and are paired within participants "
    "and wordings. Cohen's d divides by the row's own SD of the measure, pooled within conditions and wordings. "
    "Models often vary less than people, which inflates their own d, so compare the two on d in people's SD, which is "
    f"empty where that SD is unknown. {INTERVALS} Those of d add the error of the SD."
)
_UNPAIRED = "The anchors are taken as independent groups, since people's pairs are unknown."
_ONLY_DIFFERENCES = "Only each unit's difference is stored, so the SD of the answers is unknown."


def effects_table(sources: StudySources) -> PaperTable:
    study = sources.played.study
    effects: dict[tuple[str, str], tuple[Summary, Summary]] = {}
    for measure, contrast, model, people in _of_design(sources, study) if study else _of_findings(sources):
        if (measure, contrast) not in effects or isfinite(people.interval.mean):
            effects[measure, contrast] = model, people
    rows = [row for names, sides in effects.items() for row in _rows(*names, *sides)]
    plot = Plot("intervals", "contrast", "difference", "Difference, with its 95% interval", panel="measure", mark=0)
    if all(isfinite(row["d_people_sd"]) for row in rows):
        plot = plot._replace(value="d_people_sd", axis="Cohen's d in people's SD, with its 95% interval")
    return PaperTable.of("Effects", rows, _NOTE, ("measure", "contrast"), plot, "no finding compares means")


def _of_design(sources: StudySources, study: Study) -> Iterator[tuple[str, str, Summary, Summary]]:
    for each in sources.hypotheses:
        if each.table.kind in _KINDS:
            null = next((side for side in (each.table.above, each.table.below) if isinstance(side, float)), 0.0)
            names = [part_name(side.selection, study) for side in each.quantity.sides]
            model = _measured(each.quantity, sources.played.samples, null)
            yield each.quantity.outcome.key({}), _contrast(names, null), model, _people(sources, each, null)


def _people(sources: StudySources, hypothesis: Hypothesis, null: float) -> Summary:
    if sources.rows is None and hypothesis.needs:
        return _of_ids(sources, [need.id for need in hypothesis.needs], null)
    if sources.rows is None:
        outcome, sides = hypothesis.quantity.outcome, hypothesis.quantity.sides
        cells = [game.name for side in sides for game in side.selection.games]
        return _of_levels(sources, [sources.anchor_for(Quantity(outcome, [side])) for side in sides], cells, null)
    samples = sources.people_for(hypothesis.quantity)
    return Summary(remark=samples) if isinstance(samples, str) else _measured(hypothesis.quantity, samples, null)


def _measured(quantity: Quantity, samples: Samples, null: float) -> Summary:
    parts = (side.selection for side in quantity.sides)
    arms = [quantity.outcome.measure(samples[game.name], part.where) for part in parts for game in part.games]
    return of_answers(quantity.operand(samples), arms, null)


def _of_findings(sources: StudySources) -> Iterator[tuple[str, str, Summary, Summary]]:
    levels = {
        (arm.cell, arm.key): anchor
        for evidence, each in sources.comparisons()
        if each.weights == [1] and (anchor := sources.anchors.get(each.anchor or "")) and not anchor.constant
        for arm in evidence.arms(each)
    }
    for evidence, comparison in sources.comparisons():
        if comparison.method not in ("effect", "size"):
            continue
        arms = evidence.arms(comparison)
        model = of_answers(evidence.operand(comparison), null=comparison.null, drawn=sources.are_draws(arms))
        if any(map(_is_paired, arms)):
            model = model._replace(spread=PooledSd(), remark=f"{model.remark} {_ONLY_DIFFERENCES}".strip())
        people = _of_ids(sources, comparison.people, comparison.null)
        if not comparison.people and comparison.weights in ([1], [1, -1]):
            own = [levels.get((arm.cell, arm.key)) for arm in arms]
            people = _of_levels(sources, own, [arm.cell for arm in arms], comparison.null)
        if len(arms) < len(comparison.people):
            people = people._replace(n=None, remark=f"{people.remark} {_UNPAIRED}".strip())
        labels = list(dict.fromkeys(arm.label for arm in arms))
        names = [sources.condition_of(arm) + f" ({arm.label})" * (len(labels) > 1) for arm in arms]
        yield " and ".join(labels), _weighted(names, comparison.weights, comparison.null), model, people


def _is_paired(measure: Measure) -> bool:
    """One without a range, or of format 1, says so only in its key."""
    return bool(measure.answer_width or ") minus (" in measure.key or ") plus (" in measure.key)


def _of_ids(sources: StudySources, ids: Sequence[str], null: float) -> Summary:
    if not ids or any(id not in sources.anchors for id in ids):
        return Summary(remark=NO_ANCHOR)
    return of_anchors([sources.anchors[id] for id in ids], sources.withheld, null)


def _of_levels(sources: StudySources, anchors: Sequence[Anchor | None], cells: Sequence[str], null: float) -> Summary:
    """An effect that names no anchors, from those of its sides: if they are separate groups of one human study."""
    known = [anchor for anchor in anchors if anchor]
    are_apart = len({anchor.id for anchor in known}) == len(anchors) and len(set(cells)) == len(cells)
    is_one_study = len({anchor.study for anchor in known}) == 1
    return of_anchors(known, sources.withheld, null) if are_apart and is_one_study else Summary(remark=NO_ANCHOR)


def _contrast(names: Sequence[str], null: float) -> str:
    if len(names) == 4:
        return f"({_contrast(names[:2], 0)}) minus ({_contrast(names[2:], 0)})"
    names = [f"({name})" if ", " in name else name for name in names]
    return f"{names[0]} minus {names[1] if names[1:] else f'{null:g}'}"


def _weighted(names: Sequence[str], weights: Sequence[float], null: float) -> str:
    terms = [
        ("plus " if weight > 0 else "minus ") + f"{abs(weight):.3g} × " * (abs(weight) != 1) + name
        for name, weight in zip(names, weights, strict=True)
    ]
    return " ".join(terms).removeprefix("plus ") + f" minus {null:.4g}" * bool(null or len(names) == 1)


def _rows(measure: str, contrast: str, model: Summary, people: Summary) -> Iterator[Row]:
    for source, side in ((MODEL, model), (PEOPLE, people._replace(wordings=None))):
        intervals = {
            ("difference", "low", "high"): side.interval,
            ("d", "d_low", "d_high"): side.standardised(side.spread),
            ("d_people_sd", "d_people_sd_low", "d_people_sd_high"): side.standardised(people.spread),
        }
        yield {
            "measure": measure,
            "contrast": contrast,
            "source": source,
            "n": side.n,
            "wordings": side.wordings,
            "sd": side.spread.sd,
            **{name: value for names, values in intervals.items() for name, value in zip(names, values, strict=True)},
            "remark": side.remark,
        }
