"""Baseline against candidate, for each run that has been gated."""

from collections.abc import Iterator, Sequence

from pytest_humanbench.errors import UsageError
from pytest_humanbench.evidence.scales import number
from pytest_humanbench.gate.report import COMPARED, GATE, GateCase, GateReport, GateRow, read_gate_report
from pytest_humanbench.reports.site.document import (
    PEOPLE,
    Element,
    Fold,
    Grid,
    Heading,
    Paragraph,
    Row,
    Value,
)
from pytest_humanbench.results.ranking import Entry, short_name, without_places

_MOST_ROWS = 200
_HEADERS = ("Finding", "Compared", "Outcome", "Baseline", "Candidate", PEOPLE)


def gate_section(entries: Sequence[Entry]) -> Iterator[Element]:
    for entry in entries:
        try:
            report = read_gate_report(entry.run.folder)
        except UsageError:
            yield Paragraph(f"The {GATE} of {entry.label} cannot be read. Run humanbench gate again.", "unsure")
            continue
        if report:
            yield from _outcome(entry, report)


def _outcome(entry: Entry, report: GateReport) -> Iterator[Element]:
    yield Heading(f"{entry.label} against {short_name(report.baseline_model)} ({short_name(report.baseline)})")
    yield Paragraph(
        f"{'Passed' if report.passed else 'Failed'}: {report.light}.", "holds" if report.passed else "misses"
    )
    yield from (Paragraph(without_places(note)) for note in report.notes)
    if report.regressions:
        yield from _limited(_HEADERS, list(map(_row, report.regressions)))
    if report.missing:
        yield from _cases("Missing finding", report.missing)
    if report.not_gated:
        yield Fold(f"Not gated: {len(report.not_gated):,}", list(_cases("Finding", report.not_gated)))


def _name(case: GateCase) -> str:
    return case.finding if case.perturbation == "baseline" else f"{case.finding} [{case.perturbation}]"


def _row(row: GateRow) -> Row:
    part, (compared, loss) = row.parts[0], COMPARED[row.loss]
    figures = map(number, (part.baseline, part.candidate, part.human))
    return Row([part.findings[0], f"{part.measure}: {compared}", Value(f"✗ {loss}", "misses"), *figures])


def _cases(header: str, cases: Sequence[GateCase]) -> Iterator[Element]:
    return _limited((header, "Reason"), [Row([_name(case), without_places(case.reason)]) for case in cases])


def _limited(headers: Sequence[str], rows: Sequence[Row]) -> Iterator[Element]:
    yield Grid(headers, rows[:_MOST_ROWS])
    if len(rows) > _MOST_ROWS:
        yield Paragraph(f"The first {_MOST_ROWS} of {len(rows):,}. All are in the run's {GATE}.")
