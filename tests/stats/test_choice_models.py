from statistics import NormalDist

import numpy as np
import pytest

from pytest_humanbench.stats.choice_models import probit

Z = NormalDist()


def test_two_groups_have_a_closed_form():
    choices, arm = [1] * 30 + [0] * 70 + [1] * 80 + [0] * 20, [0] * 100 + [1] * 100
    fit = probit(choices, {"arm": arm}, range(200))
    assert fit.estimate == pytest.approx(Z.inv_cdf(0.8) - Z.inv_cdf(0.3))
    delta_method = sum(p * (1 - p) / 100 / Z.pdf(Z.inv_cdf(p)) ** 2 for p in (0.3, 0.8)) ** 0.5
    assert fit.error == pytest.approx(delta_method, rel=0.01)
    assert probit(choices, {"arm": arm}, range(200), "less").p_value == pytest.approx(1 - fit.p_value)


def test_copies_within_a_cluster_add_no_evidence():
    rng = np.random.default_rng(0)
    x = rng.normal(size=100)
    y = x + rng.normal(size=100) > 0
    once, copied = (probit(np.tile(y, n), {"x": np.tile(x, n)}, list(range(100)) * n) for n in (1, 10))
    assert copied.error == pytest.approx(once.error, rel=0.01)


@pytest.mark.parametrize(
    ("choices", "x", "clusters", "reason"),
    [
        ([], [], [], "too few"),
        ([0, 1, 0, 1], [1, 1, 2, 2], "aaaa", "too few"),
        ([1, 1, 1, 1], [1, 2, 3, 4], "aabb", "every choice is the same"),
        ([0, 1, 0, 1], [2, 2, 2, 2], "aabb", "regressor is constant"),
        ([0, 0, 1, 1], [1, 2, 3, 4], "abab", "cannot converge"),
        ([0, 1, 1, 1], [1, 1, 2, 2], "abab", "cannot converge"),
        ([0, 1, 0, 1, 1] * 2, [1, 1, 2, 2, 2] * 2, "aaaaabbbbb", "clusters agree"),
    ],
)
def test_a_fit_that_cannot_be_made_gives_its_reason(choices, x, clusters, reason):
    fit = probit(choices, {"x": x}, clusters)
    assert reason in fit.problem
    assert fit.row()["p"] is None
