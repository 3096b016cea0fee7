"""A badge for each model: a picture, and the same for a shields.io endpoint."""

import math
from collections.abc import Iterator

from pytest_humanbench.reports.site.headline import GateOutcome
from pytest_humanbench.reports.terminal.likeness import points, share_text
from pytest_humanbench.reports.terminal.summary import tier_text
from pytest_humanbench.reports.text import xml
from pytest_humanbench.results.likeness import has_enough_valid
from pytest_humanbench.results.ranking import Entry
from pytest_humanbench.results.runs import Results

_LABEL = "humanbench"
_LETTER = 6.2  # the mean width of a letter
_RED = "cf222e"
_LIGHT_COLOURS = {"green": "1a7f37", "amber": "9a6700"}
# Without a gate, no colour of a light.
_TIER_COLOURS = ("6e7681", "4b7bb5", "1f6feb", "8250df")


def badge_json(entry: Entry, gate: GateOutcome | None) -> dict[str, str | int]:
    """A badge stands alone, so it says all that qualifies its figure."""
    results = entry.results
    colour = _TIER_COLOURS[results.tier]
    if gate:
        colour = _LIGHT_COLOURS.get(gate.light, _RED) if gate.passed else _RED
    return {"schemaVersion": 1, "label": _LABEL, "message": ", ".join(_facts(results, gate)), "color": colour}


def _facts(results: Results, gate: GateOutcome | None) -> Iterator[str]:
    if gate:
        yield f"gate {gate.text}"
    if figure := results.likeness or results.distance:
        text = f"likeness {points(figure.value)}" if results.likeness else f"distance {share_text(figure.value)}"
        yield text if has_enough_valid(figure.valid_share) else "too few valid answers"
    elif results.recorded_score:
        yield f"score {results.recorded_score.value:.0f}"
    yield f"tier {tier_text(results)}"
    yield results.profile
    if results.tuned_on:
        yield f"tuned on {', '.join(results.tuned_on)}"
    if results.reference:
        yield "reference"


def badge_svg(name: str, badge: dict[str, str | int]) -> str:
    message = str(badge["message"])
    left, right = math.ceil(7 * len(_LABEL)) + 12, math.ceil(_LETTER * len(message)) + 8
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + right}" height="20" role="img" '
        f'aria-label="{xml(f"{name}: {message}")}">'
        f'<rect width="{left + right}" height="20" rx="3" fill="#{badge["color"]}"/>'
        f'<path d="M3 0H{left}V20H3a3 3 0 0 1-3-3V3a3 3 0 0 1 3-3" fill="#3d444d"/>'
        '<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">'
        f'<text x="6" y="14" textLength="{left - 12}">{_LABEL}</text>'
        f'<text x="{left + 6}" y="14" textLength="{right - 12}">{xml(message)}</text></g></svg>\n'
    )
