"""humanbench merge: one run from the parts that a CI matrix played."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from pytest_humanbench.cli import Parser
from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import file_name, writing
from pytest_humanbench.lab.folders import set_aside
from pytest_humanbench.lab.manifest import MANIFEST
from pytest_humanbench.reports.decisions import write_decisions
from pytest_humanbench.reports.site.publish import publish_folder
from pytest_humanbench.reports.terminal.reasoning import publish_reasoning
from pytest_humanbench.reports.terminal.summary import closing_line
from pytest_humanbench.reports.text import one_line
from pytest_humanbench.results.merge import Merger
from pytest_humanbench.results.runs import Run, read_runs


def main(arguments: Sequence[str]) -> int:
    parser = Parser("merge")
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR", help="a part's output folder, or its model's")
    parser.add_argument("--out", type=Path, default=Path("reports"), metavar="DIR", help="default: reports")
    chosen = parser.parse_args(arguments)
    parts: dict[str, list[Run]] = {}
    for run in read_runs(chosen.folders):
        parts.setdefault(run.results.model, []).append(run)
    if len(parts) > 1 and (alone := [runs[0] for runs in parts.values() if len(runs) == 1]):
        raise UsageError(
            f"These are not parts of one run: only {alone[0].folder} is of the model {alone[0].results.model}. "
            "To put different models on one leaderboard, use `humanbench report`."
        )
    mergers = {chosen.out / file_name(model): Merger(runs) for model, runs in parts.items()}
    for folder in mergers:
        if folder.exists() and not (folder / MANIFEST).exists():
            raise UsageError(f"{folder} exists and is not a run. Move it, or choose another --out.")
    for folder, merger in mergers.items():
        run = _write(merger, folder)
        notes = map(one_line, [*merger.notes(), f"Merged into {folder}"])
        print(*publish_reasoning(run), *notes, closing_line(run.results), sep="\n")
    print(*publish_folder(chosen.out), sep="\n")
    return 0


def _write(merger: Merger, folder: Path) -> Run:
    """The run takes its place only once it is whole, since a part may lie there now."""
    with writing(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".merge-", dir=folder.parent) as temporary:
            run = merger.write(Path(temporary) / folder.name)
            write_decisions(run)
            set_aside(folder)
            run.folder = run.folder.rename(folder)
    return run
