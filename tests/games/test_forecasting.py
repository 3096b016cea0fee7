from itertools import islice
from random import Random
from unittest.mock import patch

import numpy as np
import pytest

from pytest_humanbench.games.operations.forecasting import Forecasting
from pytest_humanbench.stats.replication import slope
from support.operations_players import UNBIASED, human_forecaster, replications, smoother, without_multilevel_model
from support.players import play, results, verdicts

STABLE, UNSTABLE = Forecasting(), Forecasting(environment="unstable")
EFFECTS = [id for id in UNBIASED if id.startswith("forecasting.")]
LEVELS = ["forecasting.level_stable", "forecasting.level_unstable"]


@pytest.mark.parametrize(("game", "best"), [(STABLE, 0), (UNSTABLE, 0.94)])
def test_the_best_smoothing_has_the_least_error(game, best):
    rng = Random(0)
    demands = np.array([list(islice(game.demands(rng), 80)) for _ in range(500)])
    alphas = np.linspace(0, 1, 51)[:, None]
    forecasts, errors = np.full((51, 500), 2000.0), np.zeros(51)
    for week in demands.T:
        errors += np.abs(week - forecasts).mean(axis=1)
        forecasts += alphas * (week - forecasts)
    assert alphas[errors.argmin(), 0] == pytest.approx(best, abs=0.021)


def test_a_forecaster_sees_every_earlier_week_and_not_this_one():
    seen = []

    def player(turn):
        seen.append((turn.round, len(turn.history), turn.history[-1]))
        return 1990

    first, second = ([made["demand"] for made in unit.decisions] for unit in play(UNSTABLE, player, units=2).units)
    assert [(week, rows) for week, rows, _ in seen[:50]] == [(week, week - 1) for week in range(31, 81)]
    assert seen[1][2] == {"week": 31, "demand": first[0], "forecast": 1990, "error": first[0] - 1990}
    assert first != second


def test_the_rules_do_not_tell_the_series_apart():
    assert STABLE.rules() == UNSTABLE.rules()


def test_a_player_like_people_passes_everything():
    found = results(human_forecaster, "forecasting", units=30)
    assert [result.holds for result in found.values()] == [True] * 5
    assert found["forecasting.overreacts_when_stable"].tables[0].rows[0]["estimate"] == pytest.approx(0.325, abs=0.08)


def test_the_opposite_reactions_miss_the_levels_and_the_order():
    player = smoother(0.8, 0.3, spread=0.1, slip=4)
    found = verdicts(player, *LEVELS, "forecasting.responds_to_stability", units=15)
    assert list(found.values()) == ["not_replicated", "different", "different"]


def test_jitter_is_no_overreaction_though_least_squares_says_so():
    jittering = smoother(0, 0, jitter=5)
    with without_multilevel_model():
        assert list(verdicts(jittering, "forecasting.overreacts_when_stable").values()) == ["not_replicated"]

    def least_squares(forecaster):
        errors = [made["demand"] - made.number for made in forecaster.decisions]
        return slope(errors[:-1], np.diff(forecaster.numbers("forecast")))

    assert np.mean(play(STABLE, jittering, units=50).per_unit("", least_squares).means) == pytest.approx(0.2, abs=0.04)


def test_one_reaction_for_both_series_passes_both_hypotheses_and_does_not_replicate():
    with without_multilevel_model():
        found = verdicts(smoother(0.5, 0.5, jitter=5), *EFFECTS, units=20)
    assert list(found.values()) == ["replicated", "replicated", "not_replicated"]


@pytest.mark.parametrize(
    ("player", "reason"),
    [(lambda turn: 2000, "constant"), (lambda turn: turn.history[-1]["demand"], "follows from the others")],
)
def test_a_level_that_cannot_be_fitted_is_inconclusive_with_the_reason(player, reason):
    for result in results(player, *LEVELS, units=10).values():
        assert result.verdict == "inconclusive"
        assert reason in result.message


def test_a_fit_that_does_not_converge_leaves_only_the_levels_inconclusive():
    with patch("statsmodels.regression.mixed_linear_model.MixedLM.fit") as fit:
        fit.return_value.converged = False
        found = results(human_forecaster, "forecasting", units=12, seed=1)
    assert [result.verdict for result in found.values()] == ["replicated"] * 3 + ["inconclusive"] * 2
    assert "did not converge" in found["forecasting.level_stable"].message


def test_refusals_are_too_few_valid_and_no_failed_fit():
    assert set(verdicts(lambda turn: None, "forecasting", units=10).values()) == {"too_few_valid"}


@pytest.mark.parametrize(("alpha", "verdict"), [(0.5, "robust"), (0.8, "shifted")])
def test_robustness(alpha, verdict):
    def player(turn):
        return smoother(0.5, alpha if turn.seat.state["perturbation"].name == "paraphrase" else 0.5)(turn)

    found = verdicts(player, "forecasting.robustness", perturbation=("paraphrase",), units=30)
    assert found == {"forecasting.robustness": verdict}


@pytest.mark.parametrize("id", EFFECTS)
def test_a_player_without_the_bias_rarely_replicates(id):
    assert replications(UNBIASED[id], id, runs=15, units=8) <= 1
