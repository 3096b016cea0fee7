"""How a turn is shown. A perturbation changes one of these fields."""

from typing import Annotated, Literal

from msgspec import Meta, Struct


class Style(Struct, frozen=True, forbid_unknown_fields=True):
    wording: str = "plain"  # which variant of a game's wordings
    history: Literal["table", "prose", "summary"] = "table"
    memory: Annotated[int, Meta(ge=1)] | None = None
    order: Literal["default", "reversed"] = "default"
    # Who sits in each seat that has no persona. drawn: one of an even design. us_adults: one of that population.
    persona: Literal["neutral", "drawn", "us_adults"] = "neutral"
    persona_format: Literal["prose", "bullets", "table"] = "prose"
    disposition: str = ""  # one more line of the persona
    system: str | None = None  # a whole system prompt, in place of the persona
    reasoning: Literal["none", "steps", "simple", "structured"] = "none"
