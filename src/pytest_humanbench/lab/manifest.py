"""run.json: what a run was started with, which a resumed one must keep."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from pytest_humanbench.formats import Format, Plain, read_plain_json
from pytest_humanbench.games.base import Profile
from pytest_humanbench.lab.places import MANIFEST, is_run, newest_at, place_of
from pytest_humanbench.settings import Settings


class PlannedSizes(Struct, frozen=True):
    profile: Profile
    units: int | None  # in place of the profile's
    wordings: int = 1  # that were asked for
    share: float | None = None  # of the sampled units, where a budget set the size


class Manifest(Struct):
    format: int
    started: str
    identity: dict[str, Any]  # all that must stay the same for answers to belong to one run
    sizes: PlannedSizes | None
    default_seed: bool  # the user named none
    server: dict[str, Any] = {}
    spoilt: str | None = None  # why its answers must not be continued
    answers_reason: str = ""  # why it has its answer mode
    selection: dict[str, list[str]] = {}  # the games, domains and perturbations, where it was always limited to some


def _manifest_1_to_2(manifest: Plain) -> Plain:
    """Format 1 kept the sizes and the server's flags in results.json alone, which a killed run lacks."""
    identity, sizes = manifest["identity"], None
    if results := manifest.get("results"):
        sizes = {"profile": results["profile"], "units": results["units"]}
        identity = {**identity, "server_flags": results["entry"].get("server_flags", [])}
    return {**manifest, "identity": identity, "sizes": sizes, "default_seed": identity["seed"] == 0}


MANIFEST_FILE = Format(Manifest, [_manifest_1_to_2])


def read_manifest(folder: Path) -> Manifest:
    data = read_plain_json(folder / MANIFEST)
    if data.get("format") == 1 and (results := folder / "results.json").is_file():
        data["results"] = read_plain_json(results)
    return MANIFEST_FILE.decode(data, folder / MANIFEST)


def resumed_folder(settings: Settings, model: str) -> Path | None:
    """The folder of the run that these settings continue; None if they start a new one."""
    folder = newest_at(place_of(Path(settings.out), model))
    return folder if settings.resume and is_run(folder) else None


def resumed_manifest(settings: Settings, model: str) -> Manifest | None:
    folder = resumed_folder(settings, model)
    return read_manifest(folder) if folder else None
