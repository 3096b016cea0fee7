"""What every game is: a frozen dataclass of its parameters, and one coroutine that plays a unit."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple, TypeAlias, get_args

from pytest_humanbench.games.generator import reverses_order
from pytest_humanbench.games.language import ENGLISH, Language

if TYPE_CHECKING:
    from pytest_humanbench.games.table import Table

Profile: TypeAlias = Literal["quick", "release", "standard", "paper"]
PROFILES: tuple[Profile, ...] = get_args(Profile)


class Size(NamedTuple):
    """Units in a baseline cell, and in a perturbed one."""

    baseline: int
    perturbed: int
    # In place of `perturbed` under a representation perturbation, where robustness needs more units.
    representation: int | None = None


Sizes: TypeAlias = Mapping[Profile, Size]

ONE_SHOT: Sizes = {"quick": Size(100, 50), "standard": Size(300, 100), "paper": Size(300, 100)}
FEW_GROUPS = Size(24, 12)  # two for each wording


@dataclass(frozen=True)
class Game(ABC):
    """Rules and payoffs. An instance is one condition of the game.

    Write it as a frozen dataclass, whose fields are its parameters. A game that takes all chance from `table.rng`
    can be resumed.
    """

    id: ClassVar[str]  # The name by which it is selected and stored.
    # What it is about, such as "risk". A packaged study's is its folder.
    domain: ClassVar[str] = ""
    # Raised when the study's findings, sizes or prompts change, so that its runs are not ranked with earlier ones.
    study_version: ClassVar[int] = 1
    # By profile. One that is not listed leaves the game out, but `release` takes the sizes of `standard`.
    sizes: ClassVar[Sizes] = ONE_SHOT
    # Those that play the game without its being named, if it has sizes for them.
    profiles: ClassVar[tuple[Profile, ...]] = PROFILES
    # Those that play it under no perturbation but one that is named.
    baseline_only_in: ClassVar[tuple[Profile, ...]] = ()
    # Those that play so few groups that an effect which they neither show nor rule out is left undecided.
    few_groups_in: ClassVar[tuple[Profile, ...]] = ()
    # The id of the game whose single states this one asks about.
    replays: ClassVar[str] = ""
    temperature: ClassVar[float] = 0.7  # The default sampling temperature.
    # With exact answers, a condition that can be played in more ways than this is sampled.
    most_paths: ClassVar[int] = 1024
    language: ClassVar[Language] = ENGLISH  # That of the product's own sentences.
    # A digest of data that belongs to the game's fingerprint, although a few units' prompts may not show all of it.
    content: ClassVar[str] = ""
    # Whether every wording lists options in the declared order, as when that order is the manipulation.
    keeps_order: ClassVar[bool] = False
    # A family of variants: `table.deal` spreads its problems over the wordings, and it is played at baseline only.
    variants: ClassVar[bool] = False
    round_name: ClassVar[str] = "round"  # What a round is called, such as "week".
    # How facts and history columns are titled, where their key with spaces would not do.
    headings: ClassVar[Mapping[str, str]] = {}
    # The steps of structured reasoning: a title, and what to work out under it.
    stages: ClassVar[Mapping[str, str]] = {}

    @abstractmethod
    async def play(self, table: "Table") -> None:
        """Play one unit. All chance comes from `table.rng`."""

    @property
    def condition(self) -> str:
        """A name made of the parameters that differ from their defaults."""
        parts = []
        for field in fields(self):
            value = getattr(self, field.name)
            if value != field.default:
                named = field.name if value is True else f"{field.name}={value}"
                parts.append(value if isinstance(value, str) and value else named)
        return "+".join(parts) or "standard"

    @property
    def unswapped(self) -> str:
        """Why showing options in reverse leaves some order as it was; empty if it reaches every one."""
        return ""

    def reverses_in(self, wording: int) -> bool:
        """Whether this wording lists the options in reverse, so that `order_swap` shows the declared order."""
        return not self.keeps_order and reverses_order(wording)

    @classmethod
    def usual_size(cls, profile: Profile) -> Size | None:
        return cls.sizes.get(profile) or (cls.sizes.get("standard") if profile == "release" else None)

    @classmethod
    def held_by(cls) -> list[Profile]:
        """The profiles that play the game without its being named."""
        return [profile for profile in PROFILES if profile in cls.profiles and cls.usual_size(profile)]

    def size(self, profile: Profile) -> Size | None:
        """None leaves this condition out of the profile."""
        return self.usual_size(profile)

    def fixed_questions(self) -> int | None:
        """How many every unit asks, where one seat answers, with no history of its own making and no chance."""
        return None

    @property
    def fewest_units(self) -> int:
        """That a budget must leave it, for all its parts to be met."""
        return 1

    def decisions_per_unit(self) -> tuple[int, int] | None:
        """The fewest and the most, for a game whose length depends on how it is played."""
        return None
