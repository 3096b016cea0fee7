"""humanbench accept: a stored run becomes the baseline."""

from collections.abc import Sequence
from pathlib import Path

from pytest_humanbench.cli import Parser
from pytest_humanbench.errors import UsageError
from pytest_humanbench.gate.baseline_file import save_baseline
from pytest_humanbench.gate.report import read_gate_report
from pytest_humanbench.reports.terminal.gate import gate_closing_line
from pytest_humanbench.reports.text import one_line
from pytest_humanbench.results.holding import held_runs
from pytest_humanbench.runner.shortfall import shortfall_lines


def main(arguments: Sequence[str]) -> int:
    parser = Parser("accept")
    parser.add_argument("folder", type=Path, metavar="DIR", help="a model's folder, or an output folder with one run")
    parser.add_argument("file", type=Path, metavar="FILE", help="the baseline to write")
    chosen = parser.parse_args(arguments)
    with held_runs([chosen.folder]) as (run, *others):
        if others:
            folders = ", ".join(str(each.folder) for each in (run, *others))
            raise UsageError(f"A baseline holds one run, and {chosen.folder} has several. Name one of: {folders}.")
        report = read_gate_report(run.folder)
        print(one_line(save_baseline(run, chosen.file)))
        for line in shortfall_lines(run, chosen.file):
            print(one_line(line))
    if report and not report.passed:
        print(f"This accepts a run that failed against {one_line(report.baseline)}. {gate_closing_line(report)}")
    return 0
