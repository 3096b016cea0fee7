"""humanbench tune: search the sampling settings that come closest to people."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import get_args

from pytest_humanbench.cli.studying import study_parser, study_settings
from pytest_humanbench.errors import UsageError
from pytest_humanbench.tuning.search import Method
from pytest_humanbench.tuning.search_report import publish_tuning
from pytest_humanbench.tuning.tuner import Plan, Tuner
from pytest_humanbench.tuning.workbench import Workbench, open_workbench

POINTS, RUNS = 15, 3


def main(arguments: Sequence[str]) -> int:
    parser = study_parser("tune")
    parser.add_argument(
        "--search",
        choices=get_args(Method),
        help="default: bayes, which needs the extra `tune`; grid tries all 144 settings",
    )
    parser.add_argument("--points", type=int, metavar="N", help=f"settings to try, off the grid (default {POINTS})")
    parser.add_argument("--runs", type=int, default=RUNS, metavar="N", help=f"runs of each setting (default {RUNS})")
    parser.add_argument(
        "--check-on",
        action="append",
        default=[],
        metavar="GAME",
        help="other games to try the winner on (repeatable), all or none (default: the cheapest ones)",
    )
    chosen = parser.parse_intermixed_args(arguments)
    if chosen.runs < 1 or (chosen.points is not None and chosen.points < 1):
        raise UsageError("--points and --runs must be 1 or more.")
    if chosen.points and chosen.search == "grid":
        raise UsageError(
            "The grid tries all its settings. Leave out --points, or limit it with --humanbench-max-calls."
        )

    with open_workbench("tuning", study_settings(chosen), chosen.paths) as bench:
        method = _method(bench, chosen.search, bool(chosen.points))
        tuner = Tuner(bench, Plan(method, chosen.points or POINTS, chosen.runs, chosen.check_on))
        tuning = bench.play(tuner.prepare, tuner.tune)
    if tuning is None:
        return 0
    print(*publish_tuning(tuning, bench.folder, bench.settings), f"Results: {bench.file}", sep="\n")
    return 1 if tuning.confirmed is None else 0


def _method(bench: Workbench, named: Method | None, has_points: bool) -> Method:
    if named not in (None, "bayes") or find_spec("botorch"):
        return named or "bayes"
    missing = "Bayesian optimisation needs BoTorch (pip install 'pytest-humanbench[tune]')"
    # The grid is ten times the work, so it is never chosen for someone who pays by the call.
    if named or has_points or bench.model.entry.hosted or bench.model.entry.prices:
        raise UsageError(f"{missing}. Install it, or use --search grid or --search random.")
    bench.notify(f"{missing}, so the whole grid is searched")
    return "grid"
