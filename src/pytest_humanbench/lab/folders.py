"""A model's folder in the output: starting a run in it, or checking that one can be resumed."""

from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout
from msgspec.structs import replace

from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import write_json, writing
from pytest_humanbench.lab import journal
from pytest_humanbench.lab.manifest import MANIFEST, MANIFEST_FILE, Manifest, PlannedSizes, folder_of
from pytest_humanbench.lab.plan import PlannedCell
from pytest_humanbench.lab.replay import has_other_prompts
from pytest_humanbench.lab.roster import Model, Roster
from pytest_humanbench.lab.store import transcript_path, units_path
from pytest_humanbench.models.managed.weights import same_weights
from pytest_humanbench.settings import Settings

EARLIER = "earlier"
# An entry's other fields, such as its URLs and prices, may change between the parts of a run.
_IDENTITY = ("service", "source", "revision", "quantization", "dtype", "lora", "sampling", "thinking", "extra_body")
_START_AGAIN = "Restore that, or leave out --humanbench-resume to start a new run."


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class RunFolder:
    def __init__(self, settings: Settings, roster: Roster, model: Model) -> None:
        self.path = folder_of(settings, model.name)
        self._model, self._judges, self._seed = model, roster.judges(model), settings.seed
        self._replayed: set[str] = set()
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
        as_stored = msgspec.json.decode(msgspec.json.encode(identity))
        self.manifest = Manifest(
            MANIFEST_FILE.version, now(), as_stored, PlannedSizes(settings.profile, settings.units)
        )

    def header(self, planned: PlannedCell) -> journal.Header:
        sampling = msgspec.to_builtins(self._model.prompter(planned.cell).sampling)
        return journal.Header(journal.FORMAT, planned.cell.id, planned.rehearsal.fingerprint, sampling)

    async def check(self, cells: Iterable[PlannedCell]) -> None:
        """Refuse, changing nothing, to mix this run's answers with another's."""
        self._check_manifest()
        if not self._resumes:
            return
        changed = [planned.cell.id for planned in cells if await self._has_changed(planned)]
        if changed:
            raise UsageError(
                f"The run in {self.path} used other prompts or sampling in: {', '.join(changed)}. {_START_AGAIN}"
            )

    def _check_manifest(self) -> None:
        if self.path.exists() and not (self.path / MANIFEST).exists() and not _is_empty(self.path):
            raise UsageError(f"{self.path} exists and is not a run. Move it, or choose another --humanbench-out.")
        if not self._resumes:
            return
        stored = MANIFEST_FILE.read_json(self.path / MANIFEST)
        for name, value in self.manifest.identity.items():
            if (before := stored.identity.get(name)) != value:
                raise UsageError(f"The run in {self.path} has {name} = {before!r}, not {value!r}. {_START_AGAIN}")
        self.manifest = replace(stored, sizes=self.manifest.sizes)

    async def _has_changed(self, planned: PlannedCell) -> bool:
        cell, header = planned.cell, self.header(planned)
        for path in (transcript_path(self.path, cell.id), units_path(self.path, cell.id)):
            stored = journal.read_header(path)
            if stored and replace(stored, format=header.format) != header:
                return True
        if cell.id not in self._replayed:
            if await has_other_prompts(self.path, cell, self._seed, self._model, self._judges):
                return True
            self._replayed.add(cell.id)
        return False

    def open(self) -> None:
        with writing(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            try:
                self._lock.acquire(blocking=False)
            except Timeout:
                raise UsageError(
                    f"Another run is writing to {self.path}. Wait for it, or choose another --humanbench-out."
                ) from None
            self._check_manifest()
            if not self._resumes:
                set_aside(self.path)
            write_json(self.path / MANIFEST, self.manifest)

    def note_server(self, info: dict[str, Any]) -> None:
        before, weights = self.manifest.server.get("weights"), info.get("weights")
        if before and weights and not same_weights(before, weights):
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
