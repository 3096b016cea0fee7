"""Perturbations: one change to the style, the sampling or the game, read from a data file."""

from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import data_files
from pytest_humanbench.formats import Format, validated
from pytest_humanbench.games.base import PROFILES, Game, Profile
from pytest_humanbench.games.language import Language
from pytest_humanbench.models.exchange import Sampling
from pytest_humanbench.subjects.style import Style

Level = Literal["representation", "design"]
_REASONING_SENTENCES = {
    "none": (),
    "steps": ("think_in_steps",),
    "simple": ("explain",),
    "structured": ("reason_in_stages", "stages"),
}


@dataclass(frozen=True)
class Perturbation:
    name: str
    level: Level | None = None
    description: str = ""
    profiles: tuple[Profile, ...] = ()
    style: Style = field(default_factory=Style)
    sampling: Sampling = field(default_factory=Sampling)
    game: tuple[tuple[str, Any], ...] = ()

    def apply(self, game: Game) -> Game:
        """The game with this perturbation's parameters, of those that it has."""
        names = {parameter.name for parameter in fields(game)}
        changes = {name: value for name, value in self.game if name in names}
        return replace(game, **changes) if changes else game

    def obstacle(self, game: Game) -> str:
        """Why it cannot be put to the game, or in its language; empty if it can."""
        if game.replays and self.apply(game) != game:
            return f"{self.name} changes the rules under which the histories of {game.id} were played"
        lacking = self._lacks(game.language)
        return lacking and f"{self.name} cannot be put in {game.language.code!r}: {game.id} would need {lacking}"

    def _lacks(self, language: Language) -> str:
        style = self.style
        if style.persona != "neutral" and not language.is_english:
            return "[participants] of its own, since drawn ones are described in English"
        for text in filter(None, (style.disposition, style.system)):
            if language.translated(text) is None:
                return f"{text!r} under [translations]"
        needed = [*_REASONING_SENTENCES[style.reasoning]]
        needed += ["reply_last", "json_many", "json_reasoning_key", "json_reasoning"] if needed else []
        needed += ["aim"] if style.disposition else []
        needed += ["about_you"] if style.persona_format == "table" else []
        missing = [name for name in needed if not getattr(language.sentences, name)]
        return f"{', '.join(missing)} under [sentences]" if missing else ""


BASELINE = Perturbation("baseline", description="No change.", profiles=PROFILES)


class _PerturbationFile(Struct, forbid_unknown_fields=True):
    """It sets exactly one key, under `[style]`, `[sampling]` or `[game]`."""

    format: int  # 1.
    level: Level  # A representation shows the same information another way. A design changes the content.
    description: str  # One sentence, for reports.
    # The profiles that play it. With `[]`, it is played only when it is named.
    profiles: tuple[Profile, ...] = ("release", "standard", "paper")
    style: dict[str, Any] = {}  # How a turn is shown.
    sampling: dict[str, Any] = {}  # How the model is sampled.
    game: dict[str, bool | int | float | str] = {}  # Any field of a game in Python, such as `group_size`.


def read_perturbation(path: Path) -> Perturbation:
    file = Format(_PerturbationFile).read_toml(path)
    if path.stem in ("baseline", "all"):
        raise UsageError(f"{path}: the name {path.stem!r} is reserved. Rename the file.")
    if (changes := len(file.style) + len(file.sampling) + len(file.game)) != 1:
        raise UsageError(
            f"{path} changes {changes} things. A perturbation changes exactly one, under [style], [sampling] "
            "or [game]; write one file for each."
        )
    return Perturbation(
        path.stem,
        file.level,
        file.description,
        file.profiles,
        validated(file.style, Style, f"{path}, [style]"),
        validated(file.sampling, Sampling, f"{path}, [sampling]"),
        tuple(file.game.items()),
    )


def load_perturbations(root: Path | None = None) -> dict[str, Perturbation]:
    """The baseline, the packaged perturbations and those of the project at `root`."""
    files = data_files("perturbations", root)
    return {BASELINE.name: BASELINE, **{name: read_perturbation(path) for name, path in files.items()}}
