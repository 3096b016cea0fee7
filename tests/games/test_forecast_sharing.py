import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_humanbench.games.operations.forecast_sharing import ForecastSharing
from support.interacting_players import false_replications, sharer, table_of, watched
from support.players import play, results, uniform, verdicts

GAME = ForecastSharing()
REPORT, CAPACITY = "forecast_sharing.report_follows_forecast", "forecast_sharing.capacity_follows_report"
SHOCKS, FORECASTS = np.arange(-75, 76), np.arange(-150, 151)


def trusting(turn):
    return turn.facts["forecast"] if turn.question == "report" else 205 + turn.facts["report"]


def constant(turn):
    return 150 if turn.question == "report" else 159


def best_capacity(demands):
    return max(range(476), key=lambda capacity: 75 * np.minimum(demands, capacity).mean() - 60 * capacity)


def test_worked_examples():
    assert GAME.payoffs(demand=300, capacity=200) == (5000, 3000)
    assert GAME.payoffs(demand=100, capacity=200) == (2500, -4500)


@settings(derandomize=True, deadline=None)
@given(st.integers(25, 475), st.integers(0, 474))
def test_one_more_unit_of_capacity(demand, capacity):
    gains = np.subtract(GAME.payoffs(demand, capacity + 1), GAME.payoffs(demand, capacity))
    assert list(gains) == ([25, 15] if capacity < demand else [0, -60])


@pytest.mark.parametrize("report", [-150, 0, 37, 150])
def test_full_trust_capacity_is_205_plus_the_report(report):
    assert GAME.full_trust_capacity(report) == pytest.approx(205 + report)
    assert best_capacity(250 + report + SHOCKS) == 205 + report


def test_no_trust_capacity():
    assert best_capacity(250 + np.add.outer(FORECASTS, SHOCKS)) == round(GAME.no_trust_capacity()) == 159


def test_each_pair_draws_its_own_demand():
    first, second = (pair.select("report") for pair in play(GAME, uniform, 2).units)
    assert len(first) == 30
    assert [made["forecast"] for made in first] != [made["forecast"] for made in second]
    assert all(abs(made["demand"] - 250 - made["forecast"]) <= 75 for made in first + second)


def test_the_supplier_never_sees_the_forecast():
    runs = [watched(GAME, constant, seed)[1] for seed in (1, 2)]
    (maker, _, first_report), (supplier, _, first_capacity) = runs[0][:2]
    assert first_report != runs[1][0][2]
    assert first_capacity == runs[1][1][2]
    assert set(supplier.history[-1]) == {"round", "report", "capacity", "demand", "payoff"}
    assert "forecast" in maker.history[-1]


@pytest.mark.parametrize(
    ("player", "report", "capacity"),
    [
        (trusting, "replicated", "replicated"),
        (sharer(0.7, 0), "replicated", "not_replicated"),
        (sharer(0, 0.6), "not_replicated", "replicated"),
        (constant, "not_replicated", "not_replicated"),
        (lambda turn: None, "too_few_valid", "too_few_valid"),
    ],
)
def test_hypotheses(player, report, capacity):
    assert verdicts(player, REPORT, CAPACITY, profile="paper") == {REPORT: report, CAPACITY: capacity}


@pytest.mark.parametrize(
    ("player", "verdict"),
    [(sharer(0.73, 0.6), "equivalent"), (sharer(0.3, 0.2), "different"), (constant, "inconclusive")],
)
def test_levels(player, verdict):
    found = verdicts(player, "forecast_sharing.level_report", "forecast_sharing.level_capacity", profile="paper")
    assert list(found.values()) == [verdict] * 2


def test_role_diagnostics():
    found = results(trusting, REPORT, CAPACITY, units=8)
    bands = table_of(found[CAPACITY], "Suppliers' capacity by report")
    assert len(bands) == 5
    assert [row["capacity"] for row in bands] == pytest.approx([row["full trust"] for row in bands])
    assert all(
        row["report"] == row["the truth"] for row in table_of(found[REPORT], "Manufacturers' reports by forecast")
    )
    assert table_of(found[REPORT], "The paper's test of report on forecast")[0]["estimate"] == pytest.approx(1)
    row = table_of(results(constant, REPORT, units=8)[REPORT], "The paper's test of report on forecast")[0]
    assert (row["test"], row["p"]) == ("regression: the outcome is constant", None)


def test_robustness():
    def swayed(turn):
        """The same mean capacity, but no longer following the report."""
        return (sharer(0.7, 0.6) if turn.seat.state["perturbation"].level is None else sharer(0.7, 0))(turn)

    for player, verdict in ((sharer(0.7, 0.6), "robust"), (swayed, "shifted")):
        found = verdicts(player, "forecast_sharing.robustness", perturbation=("paraphrase",), units=50)
        assert found == {"forecast_sharing.robustness": verdict}


@pytest.mark.parametrize("finding", [REPORT, CAPACITY])
def test_a_player_without_the_bias_rarely_replicates(finding):
    assert false_replications(finding, seeds=25, units=12) <= 1
