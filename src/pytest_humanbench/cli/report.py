"""humanbench report: one leaderboard and site from stored runs."""

from collections.abc import Sequence
from pathlib import Path

from pytest_humanbench.cli import Parser
from pytest_humanbench.reports.site.publish import publish
from pytest_humanbench.reports.site.releases import record_files
from pytest_humanbench.results.runs import read_runs, run_folders
from pytest_humanbench.runner.garbage import rarely_collected


def main(arguments: Sequence[str]) -> int:
    parser = Parser("report")
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR", help="an output folder, or a model's in it")
    parser.add_argument(
        "--out", type=Path, default=Path("reports"), metavar="DIR", help="where to write (default: reports)"
    )
    chosen = parser.parse_args(arguments)
    # A folder may hold nothing but the records of earlier releases.
    runs = read_runs([folder for folder in chosen.folders if run_folders(folder) or not record_files(folder)])
    with rarely_collected():
        print(*publish(runs, chosen.out, chosen.folders), sep="\n")
    return 0
