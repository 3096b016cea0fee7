"""Where the packaged studies lie: suites/<domain>/test_<id>.py, or <id>.toml."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from importlib import resources
from pathlib import Path

from pytest_humanbench.games.base import Profile

# Raised when the battery gains or loses a study. Each study has a version of its own.
BATTERY_VERSION = 2
SUITES = "pytest_humanbench.suites"
# Of a packaged study in TOML that names none.
QUESTIONNAIRE_PROFILES: tuple[Profile, ...] = ("release",)
# `release` does not perturb these: their chains of questions took three fifths of its questionnaires' requests.
LONG_QUESTIONNAIRES = frozenset({
    "ml1_imagined_contact", "ml2_cleansing", "ml2_consensus_advert", "ml2_consensus_ticket", "ml3_credentials",
    "twin_consensus", "twin_matching_die",
})  # fmt: skip
_LATER_GAMES = frozenset({"bomb_task"})  # those in Python that version 1 lacked


def suites_folder() -> Path:
    return Path(str(resources.files(SUITES)))


@cache
def packaged_studies() -> Mapping[str, Path]:
    """Each study's file by its id, found without loading any."""
    files = (*suites_folder().glob("*/test_*.py"), *suites_folder().glob("*/[!.~]*.toml"))
    return dict(sorted((file.stem.removeprefix("test_"), file) for file in files))


def is_replaceable(id: str) -> bool:
    """Whether a project's own study may take this packaged id: it may have had it before the battery did."""
    file = packaged_studies().get(id)
    return file is not None and (file.suffix == ".toml" or id in _LATER_GAMES)


def packaged_domains() -> set[str]:
    return {file.parent.name for file in packaged_studies().values()}


@cache
def questionnaire_profiles(id: str) -> tuple[Profile, ...]:
    """Those of a packaged study in TOML, from that one line, since reading all the studies takes a second."""
    line = re.search(r"(?m)^profiles = .*", packaged_studies()[id].read_text(encoding="utf-8"))
    return tuple(tomllib.loads(line[0])["profiles"]) if line else QUESTIONNAIRE_PROFILES


def unperturbed_in(id: str | None) -> tuple[Profile, ...]:
    """The profiles that play a study in TOML at baseline only. A project's own has no packaged id."""
    if id is None:
        return ()
    return ("quick", "release") if id in LONG_QUESTIONNAIRES else ("quick",)


def packaged_domain(folder: Path) -> str | None:
    """The domain whose packaged studies lie in this folder, or None."""
    is_packaged = folder.parent.name == suites_folder().name and folder.name in packaged_domains()
    return folder.name if is_packaged else None


def packaged_id(path: Path) -> str | None:
    """The id of the packaged study in this file, or None. A checkout's copy of an installed study counts too."""
    id = path.stem.removeprefix("test_")
    packaged = packaged_studies().get(id)
    return id if packaged and packaged.parts[-3:] == path.absolute().parts[-3:] else None
