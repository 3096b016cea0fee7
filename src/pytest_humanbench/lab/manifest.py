"""run.json: what a run was started with, which a resumed one must keep."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from pytest_humanbench.files import file_name
from pytest_humanbench.formats import Format, Plain
from pytest_humanbench.games.base import Profile
from pytest_humanbench.settings import Settings

MANIFEST = "run.json"


class PlannedSizes(Struct, frozen=True):
    profile: Profile
    units: int | None  # in place of the profile's


class Manifest(Struct):
    format: int
    started: str
    identity: dict[str, Any]  # all that must stay the same for answers to belong to one run
    sizes: PlannedSizes | None
    server: dict[str, Any] = {}


def _manifest_1_to_2(manifest: Plain) -> Plain:
    """Format 1 kept the sizes in results.json alone."""
    return {**manifest, "sizes": None}


MANIFEST_FILE = Format(Manifest, [_manifest_1_to_2])


def folder_of(settings: Settings, model: str) -> Path:
    return Path(settings.out) / file_name(model)


def resumed_manifest(settings: Settings, model: str) -> Manifest | None:
    """The manifest of the run that these settings continue; None if they start a new one."""
    path = folder_of(settings, model) / MANIFEST
    return MANIFEST_FILE.read_json(path) if settings.resume and path.exists() else None
