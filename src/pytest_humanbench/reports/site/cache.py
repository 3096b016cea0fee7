"""Runs' digests, kept beside the site so that a run which has not changed is not read again."""

import re
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

import msgspec

from pytest_humanbench import __version__
from pytest_humanbench.files import write_file, writing
from pytest_humanbench.reports.site.digest import RunDigest, digest_of
from pytest_humanbench.results.runs import EVIDENCE, RESULTS, Run

_FOLDER = ".humanbench_cache"
_OURS = re.compile(r"[0-9a-f]{32}\.msgpack")


class DigestCache:
    """It can be deleted at any time. Nothing is written before `save`."""

    def __init__(self, out: Path) -> None:
        self._folder = out / _FOLDER
        self._used: dict[Path, tuple[str, RunDigest]] = {}
        self._new: dict[str, RunDigest] = {}

    def digest(self, run: Run) -> RunDigest:
        if run.folder not in self._used:
            name = _file_name(run)
            if (digest := self._stored(name)) is None:
                digest = self._new[name] = digest_of(run)
            self._used[run.folder] = name, digest
        return self._used[run.folder][1]

    def save(self) -> None:
        """Keep the digests that were used, and no others."""
        if self._new:
            write_file(self._folder / ".gitignore", "*\n")
        for name, digest in self._new.items():
            write_file(self._folder / name, msgspec.msgpack.encode(digest))
        kept = {name for name, _ in self._used.values()}
        with writing(self._folder):
            for path in self._folder.glob("*"):
                if _OURS.fullmatch(path.name) and path.name not in kept:
                    path.unlink(missing_ok=True)

    def _stored(self, name: str) -> RunDigest | None:
        with suppress(OSError, ValueError):
            return msgspec.msgpack.decode((self._folder / name).read_bytes(), type=RunDigest)
        return None


def _file_name(run: Run) -> str:
    """It changes with the run's files, with its transcripts, which an owner may have removed, and with our code."""
    paths = [run.folder / RESULTS, run.folder / EVIDENCE, *sorted(run.folder.glob("transcripts/*"))]
    facts = [_code(), str(run.folder.resolve())]
    for path in paths:
        with suppress(OSError):
            stat = path.stat()
            facts.append(f"{path.name} {stat.st_size} {stat.st_mtime_ns} {stat.st_ino}")
    return sha256(ascii(facts).encode()).hexdigest()[:32] + ".msgpack"


@cache
def _code() -> str:
    """The version is not enough, since it does not change from one commit to the next."""
    reports = Path(__file__).parents[1]
    files = sorted(path for pattern in ("*.py", "*.html") for path in reports.rglob(pattern))
    return __version__ + sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
