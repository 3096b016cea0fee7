"""humanbench combine: a few people's answers and a run's predictions, as one estimate."""

import json
from collections.abc import Sequence
from pathlib import Path

import msgspec

from pytest_humanbench.cli import table_options
from pytest_humanbench.pilot.combining import combined
from pytest_humanbench.pilot.inputs import stored_run
from pytest_humanbench.reports.terminal.judged_table import match_lines
from pytest_humanbench.results.played import played_study


@table_options.errors_as_text()
def main(arguments: Sequence[str]) -> int:
    parser = table_options.table_parser("combine")
    parser.add_argument("run", type=Path, metavar="DIR", help="a run of a study that has [participants]")
    table = f"{table_options.TABLE_FILE} of people's answers, with their traits or their ids among the participants"
    parser.add_argument("table", type=Path, metavar="TABLE", help=table)
    parser.add_argument("--study", metavar="ID", help="its id, if the run has several")
    table_options.add_reading_options(parser)
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    chosen = parser.parse_args(arguments)

    found = combined(played_study(stored_run(chosen.run), chosen.study), table_options.told(chosen))
    table_options.warn(found.notes)
    if chosen.json:
        print(json.dumps({"format": 1, **msgspec.to_builtins(found), "conclusion": found.conclusion}, indent=1))
    else:
        print(*match_lines(found.columns), found, sep="\n")
    return 0
