"""Where the packaged studies lie: suites/<domain>/test_<id>.py, or <id>.toml."""

from collections.abc import Mapping
from functools import cache
from importlib import resources
from pathlib import Path

# Raised when the battery gains or loses a study. Each study has a version of its own.
BATTERY_VERSION = 1
SUITES = "pytest_humanbench.suites"


def suites_folder() -> Path:
    return Path(str(resources.files(SUITES)))


@cache
def packaged_studies() -> Mapping[str, Path]:
    """Each study's file by its id, found without loading any."""
    files = (*suites_folder().glob("*/test_*.py"), *suites_folder().glob("*/[!.~]*.toml"))
    return dict(sorted((file.stem.removeprefix("test_"), file) for file in files))


def packaged_id(path: Path) -> str | None:
    """The id of the packaged study in this file, or None. A checkout's copy of an installed study counts too."""
    id = path.stem.removeprefix("test_")
    packaged = packaged_studies().get(id)
    return id if packaged and packaged.parts[-3:] == path.absolute().parts[-3:] else None
