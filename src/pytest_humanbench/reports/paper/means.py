"""The table of cell means."""

from collections.abc import Iterator

from pytest_humanbench.evidence.measures import Operand, measures_of
from pytest_humanbench.people.anchors import Anchor
from pytest_humanbench.reports.paper.sources import NO_ANCHOR, StudySources, part_name, share_anchor
from pytest_humanbench.reports.paper.summaries import INTERVALS, MODEL, PEOPLE, Row, Summary, of_anchors, of_answers
from pytest_humanbench.reports.paper.table import PaperTable, Plot
from pytest_humanbench.studies.questionnaire.quantities import Quantity, Side
from pytest_humanbench.studies.questionnaire.study import Study

_NOTE = (
    "Means are in the answer's own units. SD is between units, within a condition and a wording. A row of several "
    f"conditions counts them equally. {INTERVALS} They are Student's, cut at the ends of the scale, and Clopper and "
    "Pearson's for one sample's share."
)


def means_table(sources: StudySources) -> PaperTable:
    study = sources.played.study
    rows = list(_of_design(sources, study) if study else _of_findings(sources))
    plot = Plot("intervals", "cell", "mean", "Mean, with its 95% interval", panel="measure")
    read = (
        f" In reading people's table: {'; '.join(sources.rows.notes)}." if sources.rows and sources.rows.notes else ""
    )
    return PaperTable.of("Cell means", rows, _NOTE + read, ("measure",), plot, "no finding measured a mean")


def _of_design(sources: StudySources, study: Study) -> Iterator[Row]:
    quantities = [cell for outcome in sources.outcomes for cell in sources.cells(outcome)]
    for each in sources.hypotheses:
        outcome = each.quantity.outcome
        outcomes = [own for own in sources.outcomes if own.name == outcome.name] if outcome.options else [outcome]
        quantities += [Quantity(own, [Side(1, side.selection)]) for own in outcomes for side in each.quantity.sides]
    by_measure: dict[str, dict[object, Quantity]] = {}
    for quantity in quantities:
        by_measure.setdefault(quantity.outcome.key({}), {})[quantity.sides[0].selection.key] = quantity
    for measure, parts in by_measure.items():
        for quantity in parts.values():
            model = of_answers(quantity.operand(sources.played.samples))
            yield from _rows(measure, part_name(quantity.sides[0].selection, study), model, _people(sources, quantity))


def _people(sources: StudySources, quantity: Quantity) -> Summary:
    if sources.rows is None:
        return _of_anchor(sources, sources.anchor_for(quantity))
    samples = sources.people_for(quantity)
    return Summary(remark=samples) if isinstance(samples, str) else of_answers(quantity.operand(samples))


def _of_findings(sources: StudySources) -> Iterator[Row]:
    """Without the study's design, the means are those that its findings compared."""
    found: dict[str, dict[str, tuple[Operand, Anchor | None]]] = {}
    for operand, anchor in _compared(sources):
        measures = measures_of(operand)
        cells = found.setdefault(" and ".join(dict.fromkeys(each.label for each in measures)), {})
        cell = " and ".join(dict.fromkeys(map(sources.condition_of, measures)))
        if cell not in cells or cells[cell][1] is None:
            cells[cell] = operand, anchor
    for measure, cells in found.items():
        for cell, (operand, anchor) in cells.items():
            model = of_answers(operand, drawn=sources.are_draws(measures_of(operand)))
            yield from _rows(measure, cell, model, _of_anchor(sources, anchor))


def _compared(sources: StudySources) -> Iterator[tuple[Operand, Anchor | None]]:
    for evidence, comparison in sources.comparisons():
        arms, anchor = evidence.arms(comparison), sources.anchors.get(comparison.anchor or "")
        if arms[0].options:
            for option in arms[0].options if len(arms) == 1 else ():
                yield arms[0].share(option), anchor and share_anchor(anchor, [option])
        elif comparison.method in ("level", "distribution"):
            yield evidence.operand(comparison), anchor
        elif comparison.method in ("effect", "size"):
            # Only in a plain difference is it certain whose each anchor is.
            is_plain = comparison.weights in ([1], [1, -1]) and len(comparison.people) == len(arms)
            people = map(sources.anchors.get, comparison.people) if is_plain else [None] * len(arms)
            yield from zip(arms, people, strict=True)


def _of_anchor(sources: StudySources, anchor: Anchor | None) -> Summary:
    return of_anchors([anchor], sources.withheld) if anchor else Summary(remark=NO_ANCHOR)


def _rows(measure: str, cell: str, model: Summary, people: Summary) -> Iterator[Row]:
    for source, side in ((MODEL, model), (PEOPLE, people._replace(wordings=None))):
        yield {
            "measure": measure,
            "cell": cell,
            "source": source,
            "n": side.n,
            "wordings": side.wordings,
            "valid_share": side.valid_share,
            **dict(zip(("mean", "low", "high"), side.interval, strict=True)),
            "sd": side.spread.sd,
            "remark": side.remark,
        }
