"""A model's folder in the output: starting a run in it, or checking that one can be resumed."""

import shutil
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from pytest_humanbench.errors import UsageError, counted, listed
from pytest_humanbench.files import write_json, writing
from pytest_humanbench.lab import journal, places
from pytest_humanbench.lab.identity import difference, run_identity, server_identity, weights_now
from pytest_humanbench.lab.manifest import MANIFEST_FILE, Manifest, PlannedSizes, read_manifest, resumed_folder
from pytest_humanbench.lab.places import MANIFEST
from pytest_humanbench.lab.plan import PlannedCell
from pytest_humanbench.lab.replay import has_other_prompts, has_other_spread
from pytest_humanbench.lab.roster import Model, Roster
from pytest_humanbench.lab.store import transcript_path, units_path
from pytest_humanbench.models.exchange import Spoilt
from pytest_humanbench.settings import Settings

_START_AGAIN = "Restore that, or leave out --humanbench-resume to start a new run."


def now() -> str:
    """To the millisecond, since runs are told apart by their times."""
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class RunFolder:
    """`path` is where the run is played, and `place` where it lies once it is complete."""

    def __init__(self, settings: Settings, roster: Roster, model: Model) -> None:
        self.place = self.path = places.place_of(Path(settings.out), model.name)
        self._settings, self._model, self._judges = settings, model, roster.judges(model)
        self._replayed: set[str] = set()
        self._held = ExitStack()
        self._is_open = False
        self._identity = run_identity(settings, roster, model)
        self._selection = {
            name: list(chosen) for name in ("game", "domain", "perturbation") if (chosen := getattr(settings, name))
        }
        self.manifest = Manifest(
            MANIFEST_FILE.version, now(), self._identity, self._sizes, settings.default_seed, selection=self._selection
        )
        self.resumed: Path | None = None  # where the stored answers lie
        self._stored_wordings = 1

    @property
    def _sizes(self) -> PlannedSizes:
        settings = self._settings
        return PlannedSizes(settings.profile, settings.units, settings.planned_wordings, self._model.share)

    def header(self, planned: PlannedCell) -> journal.Header:
        sampling = msgspec.to_builtins(self._model.prompter(planned.cell).sampling)
        return journal.Header(journal.FORMAT, planned.cell.id, planned.rehearsal.fingerprint, sampling)

    async def check(self, cells: Iterable[PlannedCell]) -> None:
        """Refuse, changing nothing, to mix this run's answers with another's."""
        if not self._is_open:
            self._locate()
        if not (stored := self.resumed):
            return
        cells = list(cells)
        self._check_spread(stored, (each for each in cells if not each.cell.first_look))
        if changed := [planned.cell.id for planned in cells if await self._has_changed(stored, planned)]:
            raise UsageError(
                f"The run in {stored} used other prompts or sampling in: {', '.join(changed)}. {_START_AGAIN}"
            )

    def open(self) -> None:
        """Take the lock, which is held until `close`, and make the folder ready."""
        self._held.enter_context(places.holding(self.place))
        with writing(self.place):
            self._locate()
            if not self.resumed:
                places.set_aside(places.attempt_at(self.place), self.place)
            elif self.resumed != self.path:
                for path_of in (units_path, transcript_path):
                    if (cells := path_of(self.resumed, "any").parent).is_dir():
                        shutil.copytree(cells, self.path / cells.name, dirs_exist_ok=True)
            write_json(self.path / MANIFEST, self.manifest)
        self._is_open = True

    def check_server(self, info: Mapping[str, Any]) -> None:
        if changed := difference(server_identity(self.manifest.server), server_identity(info)):
            raise UsageError(f"The run in {self.resumed or self.path} was served with {changed}. {_START_AGAIN}")

    def note_server(self, info: dict[str, Any]) -> None:
        self.check_server(info)
        self.manifest.server = {**server_identity(self.manifest.server), **info}
        self.manifest.identity["answers"], self.manifest.answers_reason = self._model.mode, self._model.mode_reason
        write_json(self.path / MANIFEST, self.manifest)

    async def confirm_weights(self, was_asked: bool) -> bool:
        """Whether the answers are known to be of the model as it is now. Raises if they are known not to be.

        `was_asked` is whether this invocation called it. A server that we started then kept what it had loaded.
        """
        entry, server = self._model.entry, self.manifest.server
        if not (before := server.get("weights")) or (was_asked and entry.managed):
            return was_asked or entry.classical
        weights = await weights_now(entry, server.get("served_name"))
        if weights and not was_asked:
            self.check_server({"weights": weights})
        elif weights and difference({"weights": before}, {"weights": weights}):
            raise Spoilt(f"The server's weights changed during the run, from {before} to {weights}. Start a new run.")
        return was_asked or bool(weights)

    def note_spoilt(self, cause: Spoilt) -> None:
        self.manifest.spoilt = str(cause)
        write_json(self.path / MANIFEST, self.manifest)

    def take_place(self) -> None:
        """The run is complete, so the one before it may be set aside."""
        if self.path != self.place:
            places.take_place(self.path, self.place)
            self.path = self.place

    def close(self) -> None:
        self._held.close()

    def _locate(self) -> None:
        """Find the run to resume, and where to play so that what is stored is not displaced by less."""
        attempt = places.attempt_at(self.place)
        for folder in (self.place, attempt):
            places.check_place(folder)
        self.resumed = resumed_folder(self._settings, self._model.name)
        if not self.resumed:
            self.manifest.sizes = self._sizes
            self.path = attempt if places.is_run(self.place) else self.place
            return
        stored = read_manifest(self.resumed)
        if stored.spoilt:
            raise UsageError(
                f"The run in {self.resumed} cannot go on. {stored.spoilt}\nLeave out --humanbench-resume to start anew."
            )
        if stored.identity.get("sequential"):
            raise UsageError(
                f"The run in {self.resumed} stopped cells early, which is no longer done, so it cannot go on. "
                "Leave out --humanbench-resume to start anew."
            )
        if changed := difference(stored.identity, self._identity):
            raise UsageError(f"The run in {self.resumed} has {changed}. {_START_AGAIN}")
        self._stored_wordings = stored.sizes.wordings if stored.sizes else 1
        limited = stored.selection.keys() & self._selection.keys()
        selection = {name: sorted({*stored.selection[name], *self._selection[name]}) for name in limited}
        self.manifest = replace(stored, identity=self._identity, sizes=self._sizes, selection=selection)
        # Findings of other sizes cannot stand in one run, so it goes on in a copy.
        self.path = self.resumed if stored.sizes in (None, self._sizes) else attempt

    def _check_spread(self, folder: Path, cells: Iterable[PlannedCell]) -> None:
        """Exact cells take more wordings, or fewer. Sampled units and a family's problems keep theirs."""
        before, wanted = self._stored_wordings, self._sizes.wordings
        if before != wanted and (spread := [each.cell.id for each in cells if has_other_spread(folder, each)]):
            raise UsageError(
                f"The run in {folder} has {counted(before, 'wording')}, and its units cannot be spread anew "
                f"over {wanted} in: {listed(spread)}. Go on with --humanbench-wordings {before}, or leave out "
                "--humanbench-resume to start a new run."
            )

    async def _has_changed(self, folder: Path, planned: PlannedCell) -> bool:
        cell, header = planned.cell, self.header(planned)
        for path in (transcript_path(folder, cell.id), units_path(folder, cell.id)):
            stored = journal.read_header(path)
            if stored and replace(stored, format=header.format) != header:
                return True
        # A second look follows a first, whose prompts were checked.
        if cell.id not in self._replayed and not cell.first_look:
            if has_other_spread(folder, planned):
                return True
            if await has_other_prompts(folder, planned, self._settings.seed, self._model, self._judges):
                return True
            self._replayed.add(cell.id)
        return False
