"""humanbench gate: the release gate on stored runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pytest_humanbench.cli import Parser
from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import check_replaceable, write_file
from pytest_humanbench.gate.baseline import Baseline, make_baseline
from pytest_humanbench.gate.baseline_file import read_baseline
from pytest_humanbench.options import OPTIONS, flag_of
from pytest_humanbench.people.anchors import Anchors
from pytest_humanbench.reports.gate_summary import write_gate_summary
from pytest_humanbench.reports.site.publish import refresh
from pytest_humanbench.reports.terminal.gate import game_tests, gate_blocks, gate_closing_line, junit_xml
from pytest_humanbench.reports.terminal.screen import Rank, Ranked, Screen
from pytest_humanbench.results.holding import held_runs
from pytest_humanbench.results.runs import RESULTS
from pytest_humanbench.runner.gating import make_gate
from pytest_humanbench.settings import load_settings

# The options of a run that the gate reads, each with its short spelling here.
_SHARED = {
    "gate_matching": "--matching",
    "max_drift": "--max-drift",
    "require_green": "--require-green",
    "waivers": "--waivers",
}
_EXIT_CODES = "Exit codes: 0 green or amber, 1 red (or amber, if green is required), 4 the two cannot be compared."


def main(arguments: Sequence[str]) -> int:
    chosen = _parser().parse_args(arguments)
    options: dict[str, Any] = {name: value for name in _SHARED if (value := getattr(chosen, name)) is not None}
    settings = load_settings(options, Path.cwd())
    baseline, its_folder = _read(chosen.baseline)
    name = str(its_folder) if its_folder else chosen.baseline.name
    gate = make_gate(baseline, name, Anchors(Path(settings.root)), settings)
    if chosen.junitxml:
        check_replaceable(chosen.junitxml, rb"<testsuite", "a JUnit report")
    with held_runs([chosen.folder]) as runs:
        candidates = [run for run in runs if not (its_folder and run.folder.samefile(its_folder))] or runs
        judged = [(gate.judge(run), run.folder) for run in candidates]
        tests = [test for report, folder in judged for test in game_tests(report, folder)]
        if chosen.junitxml:
            write_file(chosen.junitxml, junit_xml(tests))
        notes = [line for report, folder in judged for line in write_gate_summary(report, folder)]
        notes += refresh([folder for _, folder in judged])
    ending = [*notes, *(gate_closing_line(report) for report, _ in judged)]
    screen = Screen.of_terminal(chosen.verbose)
    blocks = [block for report, folder in judged for block in gate_blocks(report, folder, chosen.verbose, screen)]
    print(*screen.fill([*blocks, Ranked(Rank.ALWAYS, ending)]), sep="\n")
    return 0 if all(report.passed for report, _ in judged) else 1


def _parser() -> Parser:
    parser = Parser("gate", epilog=_EXIT_CODES)
    parser.add_argument("baseline", type=Path, metavar="BASELINE", help="a baseline file, or a stored run's folder")
    parser.add_argument("folder", type=Path, metavar="DIR", help="a model's folder, or an output folder for all in it")
    for name, flag in _SHARED.items():
        parser.add_argument(flag, flag_of(name), dest=name, **OPTIONS[name])
    parser.add_argument("--junitxml", "--junit-xml", type=Path, metavar="FILE", help="write a test for each study")
    parser.add_argument("-v", "--verbose", action="store_true", help="list every study")
    return parser


def _read(path: Path) -> tuple[Baseline, Path | None]:
    """The baseline, and its folder if it is a stored run."""
    if not path.is_dir() and path.name != RESULTS:
        return read_baseline(path), None
    with held_runs([path]) as (run, *others):
        if others:
            folders = ", ".join(str(each.folder) for each in (run, *others))
            raise UsageError(f"A baseline is one run, and {path} has several. Name one of: {folders}.")
        return make_baseline(run), run.folder
