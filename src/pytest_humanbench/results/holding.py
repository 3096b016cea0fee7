"""Stored runs for a command that acts on them: the newest of each model, whole, and held against every writer."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pytest_humanbench.errors import UsageError
from pytest_humanbench.lab.places import MANIFEST, UNFINISHED, holding, is_run, newest_at
from pytest_humanbench.results.runs import RESULTS, Run, read_runs


@contextmanager
def held_runs(paths: Sequence[Path]) -> Iterator[list[Run]]:
    """The runs in `paths`. One that is live, or that a later run has not finished replacing, is refused."""
    with ExitStack() as held:
        for place in dict.fromkeys(place.resolve() for path in paths for place in _places(path)):
            held.enter_context(holding(place))
            newest = newest_at(place)
            if newest != place or not (place / RESULTS).is_file():
                raise UsageError(
                    f"The newest run of {place.name}, in {newest}, did not finish, and no other may stand in for it. "
                    "Finish it with --humanbench-resume, or move it away."
                )
        yield read_runs(paths)


def _places(path: Path) -> list[Path]:
    """Every model's folder that `path` names, whether or not its run has results."""
    path = path.parent if path.name == RESULTS else path
    if is_run(path) or (path / RESULTS).is_file():
        return [path]
    found = (f"*/{RESULTS}", f"*/{MANIFEST}", f"{UNFINISHED}/*/{MANIFEST}")
    return [
        path / file.parent.name
        for pattern in found
        for file in sorted(path.glob(pattern))
        if file.name == RESULTS or is_run(file.parent)
    ]
