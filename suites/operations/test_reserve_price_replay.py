from pytest_humanbench import assert_valid, finding
from pytest_humanbench.games.operations.replays import RESERVE_PRICE_STATES


@finding(*RESERVE_PRICE_STATES, kind="drift", perturbed=False)
def test_next_reserve(samples):
    """Each state gets a valid reserve, whose drift the gate follows."""
    assert_valid(*(sample.answers("reserve") for sample in samples))
