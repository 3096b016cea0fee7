"""How a turn is shown. A perturbation changes one of these fields."""

from typing import Annotated, Literal

from msgspec import Meta, Struct


class Style(Struct, frozen=True, forbid_unknown_fields=True):
    """How a turn is shown. The defaults are those of the baseline."""

    wording: str = "plain"  # The name of a variant of the texts, such as `"moral"`.
    history: Literal["table", "prose", "summary"] = "table"  # How the earlier rounds are shown.
    memory: Annotated[int, Meta(ge=1)] | None = None  # Shows only this many of the latest rounds.
    order: Literal["default", "reversed"] = "default"  # The order of options, and the direction of labelled scales.
    # Who sits in each seat that has no persona: `"drawn"` is one of an even design, and `"us_adults"` one of that
    # population.
    persona: Literal["neutral", "drawn", "us_adults"] = "neutral"
    persona_format: Literal["prose", "bullets", "table"] = "prose"  # How the persona is laid out.
    disposition: str = ""  # One more line of the persona, which completes "Your aim is".
    system: str | None = None  # A whole system prompt, in place of the persona.
    # What the model is asked to write before its answer.
    reasoning: Literal["none", "steps", "simple", "structured"] = "none"
