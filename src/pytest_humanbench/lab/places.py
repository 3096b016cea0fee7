"""Where runs lie in an output folder, who may write there, and how one takes another's place."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import file_name, writing

MANIFEST = "run.json"
EARLIER = "earlier"
# A new run is played here while its place holds another, which it replaces only once it is complete.
UNFINISHED = "unfinished"
LOGS = "logs"  # of servers that played no run

_RESERVED = {
    EARLIER,
    UNFINISHED,
    LOGS,
    "figures",
    "badges",
    "pages",
    "releases",
    "index.html",
    "leaderboard.md",
    "leaderboard.json",
}
# All that we write into a model's folder.
_OURS = (
    *(MANIFEST, "results.json", "evidence.json", "gate.json", "decisions.csv", "reasoning.json", "replaced-*.json"),
    *("units", "transcripts", "second-samples", "probabilities.csv", "part-*.log", "reasoning.svg", "second-look.json"),
    *("model.toml", "distance.svg", "completion.svg", "progress.svg", "stages-*.svg", "materials", "gate.md"),
)


def place_of(out: Path, model: str) -> Path:
    name = file_name(model)
    if name.lower() in _RESERVED:
        raise UsageError(
            f"A model cannot be named {model!r}, since {out / name} has another use. "
            f'Give it an entry under another name, with source = "{model}".'
        )
    return out / name


def attempt_at(place: Path) -> Path:
    return place.parent / UNFINISHED / place.name


def newest_at(place: Path) -> Path:
    """The folder of the model's latest run."""
    return attempt_at(place) if is_run(attempt_at(place)) else place


def is_run(folder: Path) -> bool:
    """Whether a run was started in the folder. Other programs write a run.json too."""
    with suppress(OSError), (folder / MANIFEST).open("rb") as file:
        return b'"identity"' in file.read(200)
    return False


def check_place(place: Path) -> None:
    is_empty = place.is_dir() and all(path.name.startswith(".") for path in place.iterdir())
    if place.exists() and not (is_run(place) or is_empty):
        raise UsageError(f"{place} exists and is not a run. Move it, or choose another output folder.")


@contextmanager
def holding(place: Path) -> Iterator[None]:
    """The lock that everyone takes who writes, moves, gates or merges a model's run."""
    place = place.resolve()
    lock = FileLock(place.with_name(f".{place.name}.lock"), thread_local=False)
    with writing(place):
        try:
            place.parent.mkdir(parents=True, exist_ok=True)
            lock.acquire(blocking=False)
        except Timeout:
            raise UsageError(f"Another run or command is at work in {place}. Wait for it to end.") from None
        except OSError as error:
            # A read-only copy can still be read, and whoever writes to it is told so then.
            if error.errno not in (errno.EACCES, errno.EROFS):
                raise
    try:
        yield
    finally:
        lock.release()


def set_aside(folder: Path, place: Path) -> Path | None:
    """Move the run in `folder`, if there is one, to the earlier runs of `place`. Nothing is ever overwritten."""
    if not is_run(folder):
        return None
    earlier = place.parent / EARLIER
    earlier.mkdir(exist_ok=True)
    return folder.rename(next(path for n in count(1) if not (path := earlier / f"{place.name}-{n}").exists()))


def take_place(folder: Path, place: Path) -> None:
    """Put the run in `folder` in its place. The one there is set aside, and users' own files stay where they are."""
    with writing(place):
        moved = set_aside(place, place)
        if place.exists():
            for path in folder.iterdir():
                path.replace(place / path.name)
            folder.rmdir()
        else:
            folder.rename(place)
        for path in moved.iterdir() if moved else ():
            if not any(map(path.match, (*_OURS, f"{place.name}.log"))) and not (place / path.name).exists():
                path.rename(place / path.name)
        with suppress(OSError):
            (place.parent / UNFINISHED).rmdir()
