"""Does a language model behave like people in behavioural experiments?

The names here are the public API. They are imported on first use, since pytest loads this package on
every run.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_MODULES = {
    "errors": ("HumanbenchError", "RequirementFailed", "RunFailure", "RunInterrupted", "RunStopped", "UsageError"),
    "evidence.measures": ("Measure", "mean_of"),
    "evidence.sample": ("Excluded", "Sample"),
    "findings.assertions.anchored": ("assert_equivalent", "assert_same_distribution", "show_paths"),
    "findings.assertions.coefficients": ("assert_sign", "describe_coefficients"),
    "findings.assertions.directions": (
        "assert_above",
        "assert_below",
        "assert_falls_with",
        "assert_interaction",
        "assert_manipulated",
        "assert_rises_with",
    ),
    "findings.assertions.payoffs": (
        "assert_disguise_holds",
        "assert_follows_payoffs",
        "assert_threshold_moves",
        "assert_unmoved_by_retelling",
    ),
    "findings.assertions.robustness": ("assert_invariant", "assert_robust"),
    "findings.assertions.sizes": ("assert_effect_size", "assert_no_effect"),
    "findings.assertions.tracking": ("assert_tracks",),
    "findings.assertions.validity": ("assert_valid",),
    "findings.declaration": ("finding",),
    "findings.recording": ("describe", "inconclusive"),
    "games.answers": ("Amount", "Choice", "Fields", "Text"),
    "games.base": ("Game", "Size"),
    "games.records": ("Decision", "MissingAnswer", "Unit"),
    "games.table": ("Seat", "Table"),
    "games.wording": ("question_wording", "wording"),
    "people.anchors": ("Anchor",),
    "pilot.combining": ("Combined", "combine"),
    "pilot.planning": ("StudyPlan", "plan"),
    "runner.api": ("load", "run"),
    "runner.result": ("Result", "ResultsByModel"),
    "stats.choice_models": ("probit",),
    "stats.published": ("mann_whitney", "regression", "smoothing_model", "t_test"),
    "stats.regression": ("Coefficient", "regress"),
    "stats.replication": ("covariance", "rank_correlation", "slope", "smoothing_alpha"),
    "tables.dictionaries": ("Dictionary", "WordCounts", "read_dic"),
}

__all__ = [
    "Amount",
    "Anchor",
    "Choice",
    "Coefficient",
    "Combined",
    "Decision",
    "Dictionary",
    "Excluded",
    "Fields",
    "Game",
    "HumanbenchError",
    "Measure",
    "MissingAnswer",
    "RequirementFailed",
    "Result",
    "ResultsByModel",
    "RunFailure",
    "RunInterrupted",
    "RunStopped",
    "Sample",
    "Seat",
    "Size",
    "StudyPlan",
    "Table",
    "Text",
    "Unit",
    "UsageError",
    "WordCounts",
    "assert_above",
    "assert_below",
    "assert_disguise_holds",
    "assert_effect_size",
    "assert_equivalent",
    "assert_falls_with",
    "assert_follows_payoffs",
    "assert_interaction",
    "assert_invariant",
    "assert_manipulated",
    "assert_no_effect",
    "assert_rises_with",
    "assert_robust",
    "assert_same_distribution",
    "assert_sign",
    "assert_threshold_moves",
    "assert_tracks",
    "assert_unmoved_by_retelling",
    "assert_valid",
    "combine",
    "covariance",
    "describe",
    "describe_coefficients",
    "finding",
    "inconclusive",
    "load",
    "mann_whitney",
    "mean_of",
    "plan",
    "probit",
    "question_wording",
    "rank_correlation",
    "read_dic",
    "regress",
    "regression",
    "run",
    "show_paths",
    "slope",
    "smoothing_alpha",
    "smoothing_model",
    "t_test",
    "wording",
]  # fmt: skip

if TYPE_CHECKING:
    from pytest_humanbench.errors import (
        HumanbenchError,
        RequirementFailed,
        RunFailure,
        RunInterrupted,
        RunStopped,
        UsageError,
    )
    from pytest_humanbench.evidence.measures import Measure, mean_of
    from pytest_humanbench.evidence.sample import Excluded, Sample
    from pytest_humanbench.findings.assertions.anchored import assert_equivalent, assert_same_distribution, show_paths
    from pytest_humanbench.findings.assertions.coefficients import assert_sign, describe_coefficients
    from pytest_humanbench.findings.assertions.directions import (
        assert_above,
        assert_below,
        assert_falls_with,
        assert_interaction,
        assert_manipulated,
        assert_rises_with,
    )
    from pytest_humanbench.findings.assertions.payoffs import (
        assert_disguise_holds,
        assert_follows_payoffs,
        assert_threshold_moves,
        assert_unmoved_by_retelling,
    )
    from pytest_humanbench.findings.assertions.robustness import assert_invariant, assert_robust
    from pytest_humanbench.findings.assertions.sizes import assert_effect_size, assert_no_effect
    from pytest_humanbench.findings.assertions.tracking import assert_tracks
    from pytest_humanbench.findings.assertions.validity import assert_valid
    from pytest_humanbench.findings.declaration import finding
    from pytest_humanbench.findings.recording import describe, inconclusive
    from pytest_humanbench.games.answers import Amount, Choice, Fields, Text
    from pytest_humanbench.games.base import Game, Size
    from pytest_humanbench.games.records import Decision, MissingAnswer, Unit
    from pytest_humanbench.games.table import Seat, Table
    from pytest_humanbench.games.wording import question_wording, wording
    from pytest_humanbench.people.anchors import Anchor
    from pytest_humanbench.pilot.combining import Combined, combine
    from pytest_humanbench.pilot.planning import StudyPlan, plan
    from pytest_humanbench.runner.api import load, run
    from pytest_humanbench.runner.result import Result, ResultsByModel
    from pytest_humanbench.stats.choice_models import probit
    from pytest_humanbench.stats.published import mann_whitney, regression, smoothing_model, t_test
    from pytest_humanbench.stats.regression import Coefficient, regress
    from pytest_humanbench.stats.replication import covariance, rank_correlation, slope, smoothing_alpha
    from pytest_humanbench.tables.dictionaries import Dictionary, WordCounts, read_dic


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
