"""Users' system prompts. Each file is a perturbation of the games that have an `own_system_prompt`."""

import re
from collections.abc import Container, Iterable
from pathlib import Path
from typing import get_args

from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import read_text
from pytest_humanbench.games.base import Profile
from pytest_humanbench.lab.perturbations import Perturbation

MAX_BYTES = 2**20


def system_prompt_perturbations(paths: Iterable[str], taken: Container[str] = ()) -> dict[str, Perturbation]:
    """By name, which is `system_` and the file's stem."""
    found: dict[str, Perturbation] = {}
    for path in map(Path, paths):
        text = read_text(path, MAX_BYTES).strip()
        if not text or "\0" in text:
            raise UsageError(f"{path} holds no plain text. Save the system prompt in it as UTF-8 text.")
        name = "system_" + re.sub(r"\W+", "_", path.stem)
        if name in found or name in taken:
            raise UsageError(f"{path} would be the perturbation {name}, and that name is taken. Rename the file.")
        description = f"The system prompt is that of {path.name}."
        found[name] = Perturbation(name, "design", description, get_args(Profile), game=(("own_system_prompt", text),))
    return found
