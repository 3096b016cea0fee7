from pytest_humanbench import assert_valid, finding
from pytest_humanbench.games.operations.replays import NEWSVENDOR_STATES


@finding(*NEWSVENDOR_STATES, kind="drift", perturbed=False)
def test_next_order(samples):
    """Each state gets a valid order, whose drift the gate follows."""
    assert_valid(*(sample.answers("order") for sample in samples))
