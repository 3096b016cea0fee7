"""Does a language model behave like people in behavioural experiments?

The names here are the public API. They are imported on first use, since pytest loads this package on
every run.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_MODULES = {
    "games.answers": ("Amount", "Choice", "Fields", "Text"),
    "games.base": ("Game", "Size"),
    "games.records": ("MissingAnswer", "Unit"),
    "games.table": ("Seat", "Table"),
    "games.wording": ("wording",),
    "lab.sample": ("Sample",),
    "verdicts.effects": ("assert_above", "assert_below", "assert_falls_with", "assert_rises_with"),
    "verdicts.equivalence": ("assert_equivalent", "assert_same_distribution", "show_paths"),
    "verdicts.findings": ("finding",),
    "verdicts.judging": ("describe",),
    "verdicts.robustness": ("assert_robust",),
}

__all__ = [
    "Amount", "Choice", "Fields", "Game", "MissingAnswer", "Sample", "Seat", "Size", "Table", "Text", "Unit",
    "assert_above", "assert_below", "assert_equivalent", "assert_falls_with", "assert_rises_with",
    "assert_robust", "assert_same_distribution", "describe", "finding", "show_paths", "wording",
]  # fmt: skip

if TYPE_CHECKING:
    from pytest_humanbench.games.answers import Amount, Choice, Fields, Text
    from pytest_humanbench.games.base import Game, Size
    from pytest_humanbench.games.records import MissingAnswer, Unit
    from pytest_humanbench.games.table import Seat, Table
    from pytest_humanbench.games.wording import wording
    from pytest_humanbench.lab.sample import Sample
    from pytest_humanbench.verdicts.effects import (
        assert_above,
        assert_below,
        assert_falls_with,
        assert_rises_with,
    )
    from pytest_humanbench.verdicts.equivalence import assert_equivalent, assert_same_distribution, show_paths
    from pytest_humanbench.verdicts.findings import finding
    from pytest_humanbench.verdicts.judging import describe
    from pytest_humanbench.verdicts.robustness import assert_robust


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
