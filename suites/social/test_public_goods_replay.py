from pytest_humanbench import assert_valid, finding
from pytest_humanbench.games.social.replays import PUBLIC_GOODS_STATES


@finding(*PUBLIC_GOODS_STATES, kind="drift", perturbed=False)
def test_next_contribution(samples):
    """Each state gets a valid contribution, whose drift the gate follows."""
    assert_valid(*(sample.answers("contribution") for sample in samples))
