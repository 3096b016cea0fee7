"""A cell: model × game condition × perturbation."""

from dataclasses import dataclass, replace
from functools import cached_property

from pytest_humanbench.games.base import Game, Profile, Size
from pytest_humanbench.games.generator import ALL_WORDINGS, FIRST_LOOK
from pytest_humanbench.games.table import derive_seed
from pytest_humanbench.lab.perturbations import BASELINE, Perturbation

FURTHER = ".further"  # ends the id of a cell's second look
# For a game that is named although it has no sizes in `quick`, or in `standard` either.
_OUTSIDE_PROFILE = Size(10, 10)


@dataclass(frozen=True)
class Cell:
    model: str
    game: Game
    units: int
    perturbation: Perturbation = BASELINE
    repeat: int = 0  # the same cell under new seeds
    wordings: int = 1  # at most; the plan says how many it plays
    first_look: "Cell | None" = None  # the cell that this one plays again, in the further wordings
    whole_units: int | None = None  # what it would have, if a budget has made it smaller

    @cached_property
    def id(self) -> str:
        """Names the cell within its model's run."""
        if self.first_look:
            return f"{self.first_look.id}{FURTHER}"
        name = f"{self.game.id}.{self.game.condition}.{self.perturbation.name}"
        return f"{name}.{self.repeat}" if self.repeat else name

    @property
    def key(self) -> tuple[str, str]:
        return self.model, self.id

    @property
    def first_wording(self) -> int:
        return FIRST_LOOK if self.first_look else 0

    @property
    def further(self) -> "Cell":
        """The cell of the gate's second look: wordings 12 to 47, each with as many units as one of the first 12."""
        wordings = ALL_WORDINGS - FIRST_LOOK
        return replace(self, units=self.units * wordings // FIRST_LOOK, wordings=wordings, first_look=self)

    @cached_property
    def played_game(self) -> Game:
        return self.perturbation.apply(self.game)

    def unit_seed(self, run_seed: int, unit: int) -> int:
        return derive_seed(run_seed, self.id, unit)


def played_size(game: Game, profile: Profile) -> Size:
    """Also for a game that the profile leaves out."""
    return game.size(profile) or (None if profile == "quick" else game.size("standard")) or _OUTSIDE_PROFILE


def profile_units(game: Game, profile: Profile, perturbation: Perturbation) -> int:
    size = played_size(game, profile)
    if size.representation and perturbation.level == "representation":
        return size.representation
    return size.baseline if perturbation is BASELINE else size.perturbed
