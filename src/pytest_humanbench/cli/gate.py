"""humanbench gate: the release gate on stored runs."""

from collections.abc import Sequence
from pathlib import Path

from pytest_humanbench.cli import Parser
from pytest_humanbench.files import check_replaceable, write_file
from pytest_humanbench.gate.baseline_file import read_baseline
from pytest_humanbench.gate.gate import Gate
from pytest_humanbench.people.anchors import Anchors
from pytest_humanbench.reports.site.publish import refresh
from pytest_humanbench.reports.terminal.gate import game_tests, gate_closing_line, gate_lines, junit_xml
from pytest_humanbench.results.holding import held_runs
from pytest_humanbench.settings import load_settings


def main(arguments: Sequence[str]) -> int:
    parser = Parser("gate", epilog="Exit codes: 0 passed, 1 a regression, 4 the two cannot be compared.")
    parser.add_argument("baseline", type=Path, metavar="BASELINE", help="the baseline file")
    parser.add_argument("folder", type=Path, metavar="DIR", help="a model's folder, or an output folder for all in it")
    parser.add_argument(
        "--matching",
        "--humanbench-gate-matching",
        action="store_true",
        help="gate the cells that match the baseline, and list the others",
    )
    parser.add_argument("--junitxml", "--junit-xml", type=Path, metavar="FILE", help="write a test for each game")
    parser.add_argument("-v", "--verbose", action="store_true", help="list every cell")
    chosen = parser.parse_args(arguments)
    settings = load_settings({}, Path.cwd())
    matching = chosen.matching or settings.gate_matching
    gate = Gate(read_baseline(chosen.baseline), chosen.baseline.name, Anchors(Path(settings.root)), matching)
    if chosen.junitxml:
        check_replaceable(chosen.junitxml, rb"<testsuite", "a JUnit report")
    with held_runs([chosen.folder]) as runs:
        judged = [(gate.judge(run), run.folder) for run in runs]
        tests = [test for report, folder in judged for test in game_tests(report, folder)]
        if chosen.junitxml:
            write_file(chosen.junitxml, junit_xml(tests))
        for report, folder in judged:
            print(*gate_lines(report, folder, chosen.verbose), sep="\n")
        for failure in filter(None, (failure for _, failure in tests)):
            print(f"FAILED {failure}\n")
        for line in refresh([folder for _, folder in judged]):
            print(line)
    print(*(gate_closing_line(report) for report, _ in judged), sep="\n")
    return 0 if all(report.passed for report, _ in judged) else 1
