"""How far perturbations move each model."""

from collections import Counter
from collections.abc import Iterator
from typing import get_args

from pytest_humanbench.findings.records import FindingResult
from pytest_humanbench.lab.perturbations import Level
from pytest_humanbench.reports.site.document import NOTHING, Element, Grid, Paragraph, Row, Value, marked
from pytest_humanbench.reports.site.publication import Publication, named
from pytest_humanbench.reports.terminal.summary import contrasts, contrasts_by_level
from pytest_humanbench.results.ranking import Entry, Group


def shift_totals(_: Publication, group: Group) -> Iterator[Element]:
    by_entry = [(entry, levels) for entry in group.entries if (levels := contrasts_by_level(entry.results))]
    models = [levels for entry, levels in by_entry if not entry.results.reference]
    rows = []
    for level in get_args(Level):
        totals = [levels.get(level, Counter()) for _, levels in by_entry]
        if models[1:]:
            totals.append(sum((levels.get(level, Counter()) for levels in models), Counter[str]()))
        if any(totals):
            rows.append(Row([level, *(f"{each['shifted']} of {each.total()}" if each else NOTHING for each in totals)]))
    if rows:
        names = (named(entry) for entry, _ in by_entry)
        yield Grid(["Contrasts that shifted", *names, *["All models"] * bool(models[1:])], rows)
        yield Paragraph("A model's page has the shift of each study under each perturbation.")


def shifts(publication: Publication, entry: Entry) -> Iterator[Element]:
    results = contrasts(entry.results)
    results.sort(key=lambda each: (each.perturbation_level != "representation", each.perturbation))
    columns = list(dict.fromkeys(result.perturbation for result in results))
    by_finding: dict[tuple[str, str], dict[str, Value]] = {}
    for result in results:
        by_finding.setdefault((result.id, result.game), {})[result.perturbation] = _shift(result)
    rows = []
    for (id, game), own in sorted(by_finding.items()):
        name = Value(id.removesuffix(".robustness"), link=publication.to_answers(entry, game))
        rows.append(Row([name, *(own.get(column, "·") for column in columns)]))
    if rows:
        yield Grid(["Contrast", *(column.replace("_", " ") for column in columns)], rows, "shifts")
        yield Paragraph(
            "How far each perturbation moves a mean from its baseline, in percent of the range. ✓ robust, ✗ shifted, "
            "? inconclusive, ∅ too few valid answers, · not applicable or not run."
        )


def _shift(result: FindingResult) -> Value:
    if result.estimate is None or result.anchor is None:
        return marked(result.verdict)
    return marked(result.verdict, f"{round(100 * (result.estimate - result.anchor)):+d}".replace("+0", "0"))
