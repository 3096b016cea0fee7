"""The participant sees 30 weeks of demand and forecasts 50 more, as Davis et al. 2023 repeated it.

The noise has an SD of 10, and the level stays put or moves with an SD of 40. The best reactions to the last error are 0
and 0.94. `responds_to_stability` is this project's, since any fixed reaction between the two shows both of the paper's
effects.

Directions use each forecaster's α = ΣZₜ(Fₜ₊₁ − Fₜ) / ΣZₜ(Dₜ − Fₜ), with Zₜ = Dₜ − Dₜ₋₁, since least squares would read
mere jitter as overreaction. Levels use the multilevel model behind the human figures, clustered by forecaster. The
original also groups people by the series that they shared, whereas here each has her own. A level is `inconclusive` if
the fit does not converge or the forecasts allow none, as when they are constant or always repeat the last demand. The
30 units of a perturbed cell are too few to show robustness if reactions differ between forecasters by an SD of 0.3.

It is this project's choice that the level starts at 2,000 and forecasts run from 0 to 4,000, so that demand stays clear
of both bounds. The history grows, since a window of 30 weeks would keep servers from caching it. Both series have the
same rules.

The longest prompt has about 1,480 tokens, or 2,110 under `history_prose`.
"""

from functools import lru_cache
from math import isnan

from pytest_humanbench import (
    assert_above,
    assert_below,
    assert_equivalent,
    assert_robust,
    describe,
    finding,
    inconclusive,
    show_paths,
    smoothing_alpha,
    smoothing_model,
)
from pytest_humanbench.games.operations.forecasting import Forecasting

STABLE, UNSTABLE = Forecasting(), Forecasting(environment="unstable")
BEST = {"stable": (0, "greater"), "unstable": (0.94, "less")}

# A fit takes seconds, and an effect and a level share it.
cached_model = lru_cache(maxsize=8)(smoothing_model)


def demands(forecaster):
    return tuple(made["demand"] for made in forecaster.select("forecast"))


def forecasts(forecaster):
    return tuple(forecaster.numbers("forecast"))


def alpha(forecaster):
    return smoothing_alpha(demands(forecaster), forecasts(forecaster))


def alphas(sample):
    return sample.per_unit("reaction to the last error", alpha)


def papers_model(sample):
    """The paper's test, and its estimate as one value for each forecaster."""
    complete = [forecaster for forecaster in sample.units if forecaster.complete]
    series = tuple(map(demands, complete)), tuple(map(forecasts, complete))
    test, values = cached_model(*series, *BEST[sample.game.environment])
    by_number = {forecaster.number: value for forecaster, value in zip(complete, values, strict=False)}
    label, unfitted = "reaction in the paper's model", "the model could not be fitted"
    return test, sample.per_unit(label, lambda forecaster: by_number.get(forecaster.number), by_design=unfitted)


def show_details(sample):
    def errors(forecaster):
        return [abs(made["demand"] - made.number) for made in forecaster.select("forecast")]

    caution = "The levels use this estimate. Directions use an instrumented one, which jitter does not bias."
    describe("The paper's test", papers_model(sample)[0].row(), caution)
    show_paths(sample.per_unit("absolute error", errors))


def assert_level(sample, anchor):
    test, reactions = papers_model(sample)
    if test.problem:
        inconclusive("level", reactions.label, test.problem)
    # After a problem this can still say that too few units are valid, which outranks it.
    assert_equivalent(reactions, anchor)
    describe("Distribution", {"human figures": "none"}, "Only coefficients are published, so it is not judged.")


# The instrument is too weak for wild forecasts, which pass in about a quarter of runs.
@finding(STABLE, counted=False)
def test_overreacts_when_stable(sample, anchors):
    """When the level never changes, people follow their last error, though it is best ignored."""
    assert_above(alphas(sample), BEST["stable"][0], people=anchors["kremer2011.stable"])
    show_details(sample)


@finding(UNSTABLE)
def test_underreacts_when_unstable(sample, anchors):
    """When the level wanders, people move by less than the best 0.94 of their last error."""
    assert_below(alphas(sample), BEST["unstable"][0], people=anchors["kremer2011.unstable"])
    show_details(sample)


@finding(UNSTABLE, STABLE, responds_to="history")
def test_responds_to_stability(samples, anchors):
    """People react more strongly when the level wanders.

    Not a hypothesis of the paper: without it, any fixed reaction between 0 and 0.94 would replicate the experiment.
    """
    assert_above(*map(alphas, samples), people=(anchors["kremer2011.unstable"], anchors["kremer2011.stable"]))


@finding(STABLE, kind="level")
def test_level_stable(sample, anchors):
    """When the level never changes, people move by about 0.33 of their last error."""
    assert_level(sample, anchors["kremer2011.stable"])


@finding(UNSTABLE, kind="level")
def test_level_unstable(sample, anchors):
    """When the level wanders, people move by about 0.79 of their last error."""
    assert_level(sample, anchors["kremer2011.unstable"])


@finding(STABLE, UNSTABLE, kind="robustness")
def test_robustness(contrast):
    """The reaction to the last error, kept within 0 to 1, stays where it was in each series."""

    def bounded(forecaster):
        return None if isnan(reaction := alpha(forecaster)) else min(1, max(0, reaction))

    def reactions(sample):
        return sample.per_unit(f"reaction in the {sample.game.environment} series", bounded, (0, 1))

    assert_robust(contrast, lambda stable, _: reactions(stable), lambda _, unstable: reactions(unstable))
