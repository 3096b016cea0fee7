"""The gate's outcome in words, for the terminal and for JUnit XML."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

from pytest_humanbench.errors import listed
from pytest_humanbench.evidence.scales import number
from pytest_humanbench.gate.report import COMPARED, GATE, GateCase, GateReport, GateRow, GateStudy
from pytest_humanbench.lab.store import transcript_path
from pytest_humanbench.reports.terminal.screen import ENDLESS, Screen
from pytest_humanbench.reports.text import one_line

_MOST_SHOWN = 12  # regressions of one game


def game_tests(report: GateReport, folder: Path) -> Iterator[tuple[str, str | None]]:
    """A test's name for each gated game, and its failure if it has one."""
    failing = ("red", "amber") if report.require_green else ("red",)
    for study in report.studies:
        yield f"gate[{report.model}-{study.game}]", _failure(report, study, folder) if study.light in failing else None
    if (mean := report.battery) and mean.is_worse:
        yield f"gate[{report.model}-all studies]", f"The mean distance from people grew by {number(mean.change)}."


def _failure(report: GateReport, study: GateStudy, folder: Path) -> str:
    rows = [row for row in report.regressions if row.game == study.game]
    missing = [case for case in report.missing if case.game == study.game]
    what = [*dict.fromkeys(COMPARED[row.loss][1] for row in rows), *(["is missing findings"] if missing else [])]
    what += [f"drifted by {number(study.drift)}"] if study.exceeds_drift else []
    told = ", ".join(what) or "is undecided"
    lines = [f"{study.game}: {report.model} {told} (baseline: {report.baseline_model} in {report.baseline})"]
    lines += [f"  {regression_text(row)}" for row in rows[:_MOST_SHOWN]]
    lines += [f"  {line}" for line in _case_lines(missing)]
    if any(case.left_out for case in missing):
        lines.append("  To gate part of a baseline on purpose, add --humanbench-gate-matching (--matching).")
    cells = dict.fromkeys(row.parts[0].moved for row in rows[:_MOST_SHOWN])
    paths = [path for cell in cells if (path := transcript_path(folder, cell)).exists()] or [folder]
    lines += [f"  Transcripts: {path}" for path in paths]
    return "\n".join(map(one_line, lines))


def regression_text(row: GateRow) -> str:
    part = row.parts[0]
    people = "" if part.human is None else f" (people {number(part.human)})"
    return (
        f"{part.findings[0]}[{row.perturbation}], {part.measure}: {COMPARED[row.loss][0]} went from "
        f"{number(part.baseline)} to {number(part.candidate)}{people}"
    )


def _case_lines(cases: Sequence[GateCase]) -> Iterator[str]:
    by_reason: dict[str, dict[str, list[str]]] = {}
    for case in cases:
        by_reason.setdefault(case.reason, {}).setdefault(case.finding, []).append(case.perturbation)
    for reason, findings in by_reason.items():
        names = [f"{id}[{each[0] if len(each) == 1 else f'{len(each)} cases'}]" for id, each in findings.items()]
        yield f"{listed(names)}: {reason}"


def gate_lines(report: GateReport, folder: Path, verbose: bool = False, screen: Screen = ENDLESS) -> list[str]:
    lines = [
        f"Gate: {report.model} against {report.baseline_model} ({report.baseline}), {len(report.rows):,} losses.",
        *(f"{study.game}: {study.light}, drift {number(study.drift)}" for study in report.studies),
        *(f"Not gated: {line}" for line in _case_lines(report.not_gated)),
        *report.notes,
        f"Every comparison: {folder / GATE}",
        "",
    ]
    return [one_line(line) for line in lines]


def gate_closing_line(report: GateReport) -> str:
    games = [study.game for study in report.studies if study.light == report.light != "green"]
    outcome = "passed" if report.passed else "FAILED"
    return one_line(f"{report.model}: gate {outcome}, {report.light}{f' in {listed(games)}' if games else ''}")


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
