"""humanbench merge: one run from the parts that a CI matrix played."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from pytest_humanbench.cli import Parser
from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import writing
from pytest_humanbench.lab.places import attempt_at, check_place, holding, place_of, set_aside, take_place
from pytest_humanbench.reports.decisions import write_decisions
from pytest_humanbench.reports.site.publish import publish_folder
from pytest_humanbench.reports.terminal.reasoning import publish_reasoning
from pytest_humanbench.reports.terminal.summary import closing_line
from pytest_humanbench.reports.text import one_line
from pytest_humanbench.results.holding import held_runs
from pytest_humanbench.results.merge import Merger
from pytest_humanbench.results.runs import Run


def main(arguments: Sequence[str]) -> int:
    parser = Parser("merge")
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR", help="a part's output folder, or its model's")
    parser.add_argument(
        "--out", type=Path, default=Path("reports"), metavar="DIR", help="where to write (default: reports)"
    )
    chosen = parser.parse_args(arguments)
    with ExitStack() as held:
        parts = _by_model(held.enter_context(held_runs(chosen.folders)))
        mergers = {place_of(chosen.out, model): Merger(runs) for model, runs in parts.items()}
        inputs = {run.folder.resolve() for runs in parts.values() for run in runs}
        for place in mergers:
            if place.resolve() in inputs:
                raise UsageError(f"{place} is one of the parts, and would be replaced. Choose another --out.")
            held.enter_context(holding(place))
            check_place(place)
        for place, merger in mergers.items():
            run = _write(merger, place)
            notes = map(one_line, [*merger.notes(), f"Merged into {place}"])
            print(*publish_reasoning(run), *notes, closing_line(run.results), sep="\n")
        print(*publish_folder(chosen.out), sep="\n")
    return 0


def _by_model(runs: Sequence[Run]) -> dict[str, list[Run]]:
    parts: dict[str, list[Run]] = {}
    for run in runs:
        parts.setdefault(run.results.model, []).append(run)
    if len(parts) > 1 and (alone := [runs[0] for runs in parts.values() if len(runs) == 1]):
        raise UsageError(
            f"These are not parts of one run: only {alone[0].folder} is of the model {alone[0].results.model}. "
            "To put different models on one leaderboard, use `humanbench report`."
        )
    return parts


def _write(merger: Merger, place: Path) -> Run:
    """The run takes its place only once it is whole."""
    with writing(place), TemporaryDirectory(prefix=".merge-", dir=place.parent) as temporary:
        run = merger.write(Path(temporary) / place.name)
        write_decisions(run)
        set_aside(attempt_at(place), place)
        take_place(run.folder, place)
    run.folder = place
    return run
