from pytest_humanbench import assert_valid, finding
from pytest_humanbench.games.operations.replays import FORECAST_SHARING_STATES

QUESTIONS = {1: "report", 2: "capacity"}  # by seat


@finding(*FORECAST_SHARING_STATES, kind="drift", perturbed=False)
def test_next_move(samples):
    """Each state gets a valid report or capacity, whose drift the gate follows."""
    assert_valid(*(sample.answers(QUESTIONS[sample.game.in_seat]) for sample in samples))
