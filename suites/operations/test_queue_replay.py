from pytest_humanbench import assert_valid, finding
from pytest_humanbench.games.operations.replays import QUEUE_STATES


@finding(*QUEUE_STATES, kind="drift", perturbed=False)
def test_next_purchase(samples):
    """Each state gets a valid choice, whose drift the gate follows."""
    assert_valid(*(sample.share("purchase", "buy") for sample in samples))
