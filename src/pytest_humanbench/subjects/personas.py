"""The system prompt: who the participant is."""

from collections.abc import Mapping
from random import Random

from pytest_humanbench.games.language import Language
from pytest_humanbench.games.people import draw_person
from pytest_humanbench.games.populations import population
from pytest_humanbench.games.table import JUDGE, Introduction, Seat, derive_seed
from pytest_humanbench.games.wording import pool, worded
from pytest_humanbench.subjects.style import Style

NEUTRAL = {
    "role": pool(
        "introduction",
        "that of an adult volunteer in a study of decisions",
        "to take part, as an adult who has volunteered, in research on how decisions are made",
        "that of a participant, of adult age, who has freely signed up for a decision study",
        "to be one of the adults who chose to join a study of decision making",
    ),
    "payment": pool(
        "introduction",
        "in real money, and depends on what you earn in the study",
        "real money, in an amount that follows from your earnings in this research",
        "based on what you earn during the session, and is made in actual money",
        "determined by your earnings in the study, and the money is real",
    ),
}


def system_prompt(seat: Seat, style: Style) -> str:
    """The seat's own system prompt, or else the style's, or else a persona. A judge has no persona."""
    if seat.system is not None or seat.role == JUDGE:
        return seat.system or ""
    if isinstance(seat.persona, Introduction):
        return _introduced(seat, seat.persona, style)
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
    rng = Random(derive_seed(seat.table.seed, "persona", seat.number))
    return draw_person(rng).persona if style.persona == "drawn" else population(style.persona).draw(rng)


def drawn_columns(seat: Seat, style: Style) -> dict[str, str]:
    """The random persona that `system_prompt` gives the seat, as its decisions store it. Empty if it gives none."""
    if style.persona == "neutral" or seat.system is not None or seat.role == JUDGE:
        return {}
    has_own = (
        seat.persona.person if isinstance(seat.persona, Introduction) else seat.persona or style.system is not None
    )
    traits = {} if has_own else _drawn(seat, style)
    return {f"persona_{attribute.lower().replace(' ', '_')}": value for attribute, value in traits.items()}


def describe(persona: Mapping[str, str], style: Style) -> str:
    if style.persona_format == "bullets":
        return "\n".join(f"- Your {attribute}: {value}" for attribute, value in persona.items())
    if style.persona_format == "table":
        rows = (f"| your {attribute} | {value} |" for attribute, value in persona.items())
        return "\n".join(["| attribute | value |", "|---|---|", *rows])
    return " ".join(f"Your {attribute} is {value}." for attribute, value in persona.items())


def _introduced(seat: Seat, introduction: Introduction, style: Style) -> str:
    """Whole sentences, which unlike attributes can be laid out in any language. A style leaves the person as given."""
    language = seat.table.game.language
    opening = worded(introduction.opening, number=seat.wording)
    drawn = {} if introduction.person else _drawn(seat, style)
    statements = [
        opening if style.system is None else language.translated(style.system),
        worded(introduction.person, style.wording, number=seat.wording),
        *(describe({attribute: value}, Style()) for attribute, value in drawn.items()),
        style.disposition and language.sentences.aim.format(aim=language.translated(style.disposition)),
    ]
    return _laid_out(list(filter(None, statements)), style, language)


def _laid_out(statements: list[str], style: Style, language: Language) -> str:
    if style.persona_format == "prose":
        return " ".join(statements)
    lines = [line for statement in statements for line in statement.splitlines() if line.strip()]
    if style.persona_format == "bullets" or not lines:
        return "\n".join(f"- {line}" for line in lines)
    rows = (line.replace("|", "\\|") for line in lines)
    return "\n".join([f"| {language.sentences.about_you} |", "|---|", *(f"| {row} |" for row in rows)])
