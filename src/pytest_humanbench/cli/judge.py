"""humanbench judge: a study's findings on a table of recorded answers."""

import sys
from collections.abc import Sequence
from pathlib import Path

from pytest_humanbench.cli import table_options
from pytest_humanbench.reports.terminal.judged_table import judged_json, judged_lines
from pytest_humanbench.reports.terminal.screen import ENDLESS, Screen
from pytest_humanbench.settings import load_settings
from pytest_humanbench.studies.recorded.judging import judge_table


@table_options.errors_as_text()
@table_options.without_cycle_collection()
def main(arguments: Sequence[str]) -> int:
    parser = table_options.table_parser("judge")
    table = f"{table_options.TABLE_FILE} of answers, or a run's decisions.csv or probabilities.csv"
    parser.add_argument("table", type=Path, metavar="TABLE", help=table)
    table_options.add_study_options(parser)
    parser.add_argument("--json", action="store_true", help="print the findings as in results.json")
    chosen = parser.parse_args(arguments)

    judged = judge_table(chosen.study, table_options.told(chosen), load_settings({}, Path.cwd()))
    table_options.warn(judged.recording.notes)
    screen = Screen.of_terminal() if sys.stdout.isatty() else ENDLESS
    print(judged_json(judged) if chosen.json else "\n".join(screen.fold(judged_lines(judged))))
    return 0
