"""humanbench report: one leaderboard and site from stored runs."""

from collections.abc import Sequence
from pathlib import Path

from pytest_humanbench.cli import Parser
from pytest_humanbench.reports.site.publish import publish
from pytest_humanbench.results.runs import read_runs


def main(arguments: Sequence[str]) -> int:
    parser = Parser("report")
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR", help="an output folder, or a model's in it")
    parser.add_argument("--out", type=Path, default=Path("reports"), metavar="DIR", help="default: reports")
    chosen = parser.parse_args(arguments)
    print(*publish(read_runs(chosen.folders), chosen.out), sep="\n")
    return 0
