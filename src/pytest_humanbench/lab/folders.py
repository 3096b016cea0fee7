"""A model's folder in the output: starting a run in it, or checking that one can be resumed."""

from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout
from msgspec import Struct

from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import file_name, write_json, writing
from pytest_humanbench.formats import read_json
from pytest_humanbench.lab import store
from pytest_humanbench.lab.plan import PlannedCell
from pytest_humanbench.lab.roster import Model, Roster
from pytest_humanbench.settings import Settings

FORMAT = 1
MANIFEST = "run.json"
EARLIER = "earlier"
# An entry's other fields, such as its URLs and prices, may change between the parts of a run.
_IDENTITY = ("service", "source", "revision", "quantization", "dtype", "lora", "sampling", "thinking", "extra_body")
_START_AGAIN = "Restore that, or leave out --humanbench-resume to start a new run."


class Manifest(Struct):
    format: int
    started: str
    identity: dict[str, Any]  # all that must stay the same for answers to belong to one run
    server: dict[str, Any] = {}


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class RunFolder:
    def __init__(self, settings: Settings, roster: Roster, model: Model) -> None:
        self.path = Path(settings.out) / file_name(model.name)
        self._model = model
        self._resumes = settings.resume and (self.path / MANIFEST).exists()
        self._lock = FileLock(self.path.with_name(f".{self.path.name}.lock"), thread_local=False)
        identity = {
            **{name: getattr(model.entry, name) for name in _IDENTITY},
            "model": model.name,
            "seed": settings.seed,
            "answers": model.mode,
            "sequential": settings.sequential,
            "judges": [judge.name for judge in roster.named_judges],
        }
        self.manifest = Manifest(FORMAT, now(), msgspec.json.decode(msgspec.json.encode(identity)))

    def header(self, planned: PlannedCell) -> store.Header:
        sampling = msgspec.to_builtins(self._model.prompter(planned.cell).sampling)
        return store.Header(store.FORMAT, planned.cell.id, planned.rehearsal.fingerprint, sampling)

    def check(self, cells: Iterable[PlannedCell]) -> None:
        """Refuse, changing nothing, to mix this run's answers with another's."""
        if self.path.exists() and not (self.path / MANIFEST).exists() and not _is_empty(self.path):
            raise UsageError(f"{self.path} exists and is not a run. Move it, or choose another --humanbench-out.")
        if not self._resumes:
            return
        stored = read_json(self.path / MANIFEST, Manifest, FORMAT)
        for name, value in self.manifest.identity.items():
            if (before := stored.identity.get(name)) != value:
                raise UsageError(f"The run in {self.path} has {name} = {before!r}, not {value!r}. {_START_AGAIN}")
        self.manifest = stored
        changed = [planned.cell.id for planned in cells if self._has_changed(planned)]
        if changed:
            raise UsageError(
                f"The run in {self.path} used other prompts or sampling in: {', '.join(changed)}. {_START_AGAIN}"
            )

    def _has_changed(self, planned: PlannedCell) -> bool:
        paths = (path(self.path, planned.cell.id) for path in (store.transcript_path, store.units_path))
        return any(store.read_header(path) not in (None, self.header(planned)) for path in paths)

    def open(self) -> None:
        with writing(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            try:
                self._lock.acquire(blocking=False)
            except Timeout:
                raise UsageError(
                    f"Another run is writing to {self.path}. Wait for it, or choose another --humanbench-out."
                ) from None
            self.check([])
            if not self._resumes:
                set_aside(self.path)
                write_json(self.path / MANIFEST, self.manifest)

    def note_server(self, info: dict[str, Any]) -> None:
        before, weights = self.manifest.server.get("weights"), info.get("weights")
        if before and weights and before != weights:
            raise UsageError(f"The run in {self.path} has the weights {before}, not {weights}. {_START_AGAIN}")
        self.manifest.server = info
        write_json(self.path / MANIFEST, self.manifest)

    def close(self) -> None:
        self._lock.release()


def _is_empty(folder: Path) -> bool:
    return folder.is_dir() and all(path.name.startswith(".") for path in folder.iterdir())


def set_aside(folder: Path) -> None:
    """Move an earlier run out of the way. Nothing is ever overwritten."""
    if (folder / MANIFEST).exists():
        earlier = folder.parent / EARLIER
        earlier.mkdir(exist_ok=True)
        folder.rename(next(path for n in count(1) if not (path := earlier / f"{folder.name}-{n}").exists()))
