"""The system prompt: who the participant is."""

from collections.abc import Mapping
from random import Random

from pytest_humanbench.games.people import draw_person
from pytest_humanbench.games.table import JUDGE, Seat, derive_seed
from pytest_humanbench.subjects.style import Style

NEUTRAL = {
    "role": "that of an adult volunteer in a study of decisions",
    "payment": "in real money, and depends on what you earn in the study",
}


def system_prompt(seat: Seat, style: Style) -> str:
    """The seat's own system prompt, or else the style's, or else a persona. A judge has no persona."""
    if seat.system is not None or seat.role == JUDGE:
        return seat.system or ""
    if style.system is not None:
        return style.system
    persona = {**NEUTRAL, **(seat.persona or _drawn(seat, style))}
    if style.disposition:
        persona["aim"] = style.disposition
    return describe(persona, style)


def _drawn(seat: Seat, style: Style) -> Mapping[str, str]:
    """A random persona, if the style asks for one.

    It is the same at every turn, from a seed that leaves the game's own chance as it was.
    """
    if style.persona == "neutral":
        return {}
    seed = derive_seed(seat.table.seed, "persona", seat.number)
    return draw_person(Random(seed)).persona


def describe(persona: Mapping[str, str], style: Style) -> str:
    if style.persona_format == "bullets":
        return "\n".join(f"- Your {attribute}: {value}" for attribute, value in persona.items())
    if style.persona_format == "table":
        rows = (f"| your {attribute} | {value} |" for attribute, value in persona.items())
        return "\n".join(["| attribute | value |", "|---|---|", *rows])
    return " ".join(f"Your {attribute} is {value}." for attribute, value in persona.items())
