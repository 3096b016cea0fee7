"""matplotlib, imported late and quietly, and set up for our charts only while one is drawn."""

import logging
import os
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from threading import RLock
from typing import Any

from pytest_humanbench.reports.charts.theme import GREY, INK, RULE, TEXT_SIZE

_SETTINGS = {
    "font.family": ["DejaVu Sans"],  # comes with matplotlib, so every machine gives the same layout
    "font.size": TEXT_SIZE,
    "text.color": GREY,
    "text.parse_math": False,  # "$5 or $10" is no formula
    "svg.fonttype": "none",  # text stays text, which the reader's own fonts show in any script
    "axes.edgecolor": INK,
    "axes.labelcolor": GREY,
    "axes.axisbelow": True,
    "axes.titley": 1.0,  # or matplotlib measures the axes to place a title that we do not use
    "grid.color": RULE,
    "grid.linewidth": 1.0,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.bottom": False,
    "ytick.left": False,
    "xtick.major.pad": 2.0,
    "ytick.major.pad": 2.0,
    "lines.linewidth": 2.0,
    "lines.markeredgewidth": 0.0,
    "lines.solid_capstyle": "butt",
    "lines.dashed_pattern": [2.5, 1.5],
    "patch.linewidth": 0.0,
}
_ONE_AT_A_TIME = RLock()  # the settings are global: a second thread would put back ours, not the user's


@contextmanager
def our_settings(ours: Mapping[str, Any] = _SETTINGS) -> Iterator[None]:
    """Use matplotlib with its defaults and `ours`, then put the user's settings back. Also a decorator."""
    with _ONE_AT_A_TIME:
        settings = {**_defaults(), **ours}
        import matplotlib

        # Setting a value validates it, and there are hundreds.
        changed = {name: value for name, value in settings.items() if matplotlib.rcParams[name] != value}
        with matplotlib.rc_context(changed), warnings.catch_warnings():
            # Our font only measures the text of an SVG, so it need not have every letter.
            warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
            yield


@cache
def _defaults() -> dict[Any, Any]:
    """matplotlib's, so that a user's matplotlibrc or style does not reach a report."""
    _import_quietly()
    import matplotlib

    defaults = matplotlib.rcParamsDefault
    # Reading "backend" would choose one, and import pyplot.
    return {name: defaults[name] for name in defaults if name != "backend"}


def _import_quietly() -> None:
    """Import matplotlib without its notes on building a font cache, or on a home that it cannot write to."""
    logger = logging.getLogger("matplotlib")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            if "matplotlib" not in sys.modules:
                _import_with_any_backend()
            import_module("matplotlib.figure")
    finally:
        logger.setLevel(level)


def _import_with_any_backend() -> None:
    """Import matplotlib even if MPLBACKEND names a backend that is not installed.

    Jupyter sets it for every command that a notebook starts, in whichever environment. We need no backend.
    """
    backend = os.environ.pop("MPLBACKEND", None)
    try:
        import matplotlib
    finally:
        if backend is not None:
            os.environ["MPLBACKEND"] = backend
    if backend:
        with suppress(ValueError):
            matplotlib.rcParams["backend"] = backend
