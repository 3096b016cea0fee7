"""The gate's outcome in words, for the terminal and for JUnit XML."""

from collections.abc import Iterator, Sequence
from math import inf
from pathlib import Path
from xml.etree import ElementTree

from pytest_humanbench.errors import counted, listed
from pytest_humanbench.evidence.scales import number
from pytest_humanbench.gate.report import COMPARED, GATE, GateCase, GateReport, GateRow
from pytest_humanbench.lab.store import transcript_path
from pytest_humanbench.reports.terminal.screen import ENDLESS, Screen
from pytest_humanbench.reports.terminal.tables import terminal_table
from pytest_humanbench.reports.text import one_line

_MOST_SHOWN = 12  # regressions of one game
_BEHAVIOUR = ("mean", "effect", "size", "sensitivity")
_DISTANCES = ("distance", "tracking")


def game_tests(report: GateReport, folder: Path) -> Iterator[tuple[str, str | None]]:
    """A test's name for each gated game, and its failure if it has one."""
    for game in report.games:
        rows = [row for row in report.regressions if row.game == game]
        missing = [case for case in report.missing if case.game == game]
        yield f"gate[{report.model}-{game}]", _failure(report, rows, missing, folder) if rows or missing else None


def _failure(report: GateReport, rows: Sequence[GateRow], missing: Sequence[GateCase], folder: Path) -> str:
    rows = sorted(rows, key=lambda row: (row.perturbation != "baseline", -(row.change or 0)))
    what = [*dict.fromkeys(COMPARED[row.loss][1] for row in rows), *(["is missing findings"] if missing else [])]
    game = rows[0].game if rows else missing[0].game
    lines = [f"{game}: {report.model} {', '.join(what)} (baseline: {report.baseline_model} in {report.baseline})"]
    lines += [f"  {regression_text(row)}" for row in rows[:_MOST_SHOWN]]
    if rows[_MOST_SHOWN:]:
        lines.append(f"  and {len(rows) - _MOST_SHOWN} more in {folder / GATE}")
    lines += [f"  {line}" for line in _case_lines(missing)]
    if any(case.left_out for case in missing):
        lines.append("  To gate part of a baseline on purpose, add --humanbench-gate-matching (--matching).")
    cells = dict.fromkeys(cell for row in rows[:_MOST_SHOWN] for cell in row.cells)
    paths = [path for cell in cells if (path := transcript_path(folder, cell)).exists()] or [folder]
    lines += [f"  Transcripts: {path}" for path in paths]
    return "\n".join(map(one_line, lines))


def regression_text(row: GateRow) -> str:
    people = f" (people {number(row.human)})" if row.human is not None and row.loss not in _DISTANCES else ""
    scale = "" if row.scale == 1 else f" of {number(row.scale)}"
    undecided = ", too few to confirm a change that is too large to pass: use more" if row.too_few_units else ""
    basis = f"adjusted p = {row.p_value:.2g}; n = {row.units[0]:,} and {row.units[1]:,}" if row.units else "exact"
    return (
        f"{row.finding}[{row.perturbation}], {row.measure}: {COMPARED[row.loss][0]} went from {number(row.baseline)} "
        f"to {number(row.candidate)}{people}, worse by {number(row.change)}{scale}; {basis}{undecided}"
    )


def _case_lines(cases: Sequence[GateCase]) -> Iterator[str]:
    by_reason: dict[str, dict[str, list[str]]] = {}
    for case in cases:
        by_reason.setdefault(case.reason, {}).setdefault(case.finding, []).append(case.perturbation)
    for reason, findings in by_reason.items():
        names = [f"{id}[{each[0] if len(each) == 1 else f'{len(each)} cases'}]" for id, each in findings.items()]
        yield f"{listed(names)}: {reason}"


def _rows_by_cell(report: GateReport) -> dict[str, list[GateRow]]:
    """The comparisons by which a cell's power is stated."""
    cells: dict[str, list[GateRow]] = {}
    for row in sorted(report.rows, key=lambda row: row.cells[0]):
        if row.loss in _BEHAVIOUR:
            cells.setdefault(row.cells[0], []).append(row)
    # Options have no mean, so a distance may be all that is compared.
    only_distances = (row for row in report.rows if row.loss == "distance" and row.cells[0] not in cells)
    return cells | {row.cells[0]: [row] for row in only_distances}


def gate_lines(report: GateReport, folder: Path, verbose: bool = False, screen: Screen = ENDLESS) -> list[str]:
    """Unperturbed cells one by one and the others by game, unless `verbose`."""
    groups: dict[str, list[list[GateRow]]] = {}
    for cell, own in _rows_by_cell(report).items():
        alone = verbose or cell.endswith(".baseline")
        groups.setdefault(cell if alone else f"{cell.partition('.')[0]}, perturbed", []).append(own)
    rows = [(name, *_power_columns(cells)) for name, cells in groups.items()]
    lines = [
        f"Gate: {report.model} against {report.baseline_model} ({report.baseline}), {len(report.rows):,} comparisons.",
        " ".join(_rules(report)),
        "",
        *terminal_table(("cell", "smallest change seen 4 times in 5", ""), rows),
        "",
        *(f"Not gated: {line}" for line in _case_lines(report.not_gated)),
        *report.notes,
        f"Every comparison: {folder / GATE}",
        "",
    ]
    return [one_line(line) for line in lines]


def _rules(report: GateReport) -> Iterator[str]:
    if not report.rows or any(row.units for row in report.rows):
        yield f"An unchanged model fails at most {report.false_alarm_rate:.0%} of runs."
    yield f"A change under {report.smallest_change:g} of the scale never fails."
    if any(row.units is None for row in report.rows):
        yield f"An exact comparison fails from a change of {report.smallest_change:g}, with no test."


def _power_columns(cells: Sequence[Sequence[GateRow]]) -> tuple[str, str]:
    limits = sorted((row.detectable for rows in cells for row in rows), key=lambda limit: limit or inf)
    ends = ["none" if limit is None else f"{limit:.2f}" for limit in (limits[0], limits[-1])]
    weak = _underpowered(cells)
    flag = "underpowered" if len(cells) == 1 else f"{weak} of {len(cells)} cells underpowered"
    return " to ".join(dict.fromkeys(ends)), flag if weak else ""


def _underpowered(cells: Sequence[Sequence[GateRow]]) -> int:
    return sum(any(row.underpowered for row in rows) for rows in cells)


def gate_closing_line(report: GateReport) -> str:
    cells = list(_rows_by_cell(report).values())
    failed = sorted({each.game for each in report.regressions} | {each.game for each in report.missing})
    parts = [f"gate FAILED in {listed(failed)}" if failed else "gate passed"]
    if weak := _underpowered(cells):
        parts.append(
            f"underpowered for a change of {report.target_change:g} in {weak} of {counted(len(cells), 'cell')}"
        )
    if report.not_gated:
        parts.append(f"not gated: {len(report.not_gated)} of the cases")
    return one_line(f"{report.model}: {'; '.join(parts)}")


def junit_xml(tests: Sequence[tuple[str, str | None]]) -> bytes:
    suites = ElementTree.Element("testsuites")
    failures = str(sum(failure is not None for _, failure in tests))
    suite = ElementTree.SubElement(
        suites, "testsuite", name="humanbench", tests=str(len(tests)), failures=failures, errors="0", skipped="0"
    )
    for name, failure in tests:
        case = ElementTree.SubElement(suite, "testcase", classname="humanbench", name=one_line(name))
        if failure:
            ElementTree.SubElement(case, "failure", message=failure.splitlines()[0]).text = failure
    return bytes(ElementTree.tostring(suites, "utf-8", xml_declaration=True))
