"""Populations to draw participants from: how many real people have each combination of a few traits."""

from functools import cache
from pathlib import Path
from random import Random

import msgspec
from msgspec import Struct

POPULATIONS = ("us_adults",)


class Population(Struct, frozen=True):
    source: str
    route: str
    licence: str
    country: str
    traits: list[str]
    kinds: list[tuple[list[str], int]]  # each combination of the traits' values, and how many people have it

    @property
    def counts(self) -> list[int]:
        return [count for _, count in self.kinds]

    @property
    def persona(self) -> str:
        """A text with a placeholder for each trait."""
        traits = " ".join(f"{trait.capitalize()}: {{{trait}}}." for trait in self.traits)
        return f"You live in {self.country}. {traits}"

    def draw(self, rng: Random) -> dict[str, str]:
        ((values, _),) = rng.choices(self.kinds, self.counts)
        return {"country": self.country, **dict(zip(self.traits, values, strict=True))}


@cache
def population(name: str) -> Population:
    return msgspec.toml.decode((Path(__file__).parent / "data" / f"{name}.toml").read_bytes(), type=Population)
