"""The instructions that ask for reasoning before an answer."""

from pytest_humanbench.games.table import Turn
from pytest_humanbench.subjects.style import Style


def reasoning_instruction(turn: Turn, style: Style) -> str:
    """Empty where the style asks for no reasoning."""
    return "Think it through step by step before you answer." if style.reasoning == "steps" else ""
