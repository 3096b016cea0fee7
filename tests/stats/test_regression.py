import math

import numpy as np
import pytest

from pytest_humanbench.stats.regression import regress


def test_it_agrees_with_statsmodels():
    from statsmodels.regression.linear_model import OLS

    rng = np.random.default_rng(0)
    x, z, group = rng.normal(size=200), rng.random(200) * 50, rng.integers(0, 3, 200)
    y = x + group + rng.normal(size=200) * abs(x)
    model = OLS(y, np.column_stack([x, z, *(group == each for each in range(3))]))
    robust, classical = model.fit(cov_type="HC3", use_t=True), model.fit()
    found = regress(y, {"x": x, "z": z}, [group.tolist()])
    assert [each.estimate for each in found.values()] == pytest.approx(robust.params[:2])
    assert [each.error for each in found.values()] == pytest.approx(np.maximum(robust.bse, classical.bse)[:2])
    assert found["x"].interval(0.95) == pytest.approx(tuple(robust.conf_int()[0]))
    assert found["x"].two_sided_p == pytest.approx(robust.pvalues[0], rel=1e-6, abs=0)
    assert found["x"].terms.mean() == pytest.approx(found["x"].estimate)
    assert found["x"].terms.std() / math.sqrt(200) == pytest.approx(model.fit(cov_type="HC0").bse[0])


def test_what_the_data_cannot_tell_is_nan():
    x, z, y = np.random.default_rng(0).normal(size=(3, 50))
    found = regress(y, {"x": x, "twice": 2 * x, "never": np.zeros(50), "always": np.ones(50), "z": z})
    assert [name for name, each in found.items() if not math.isnan(each.estimate)] == ["z"]
    for size in (0, 1, 11):
        assert math.isnan(regress(y[:size], {"x": x[:size]}, [["a"] * size])["x"].estimate)


def test_rounding_is_no_effect():
    x, z = np.random.default_rng(0).random((2, 100))
    constant = regress(np.full(100, 0.3), {"x": x})["x"]
    assert constant.estimate == 0 and not constant.two_sided_p < 1
    exact = regress(0.1 + 0.3 * x, {"x": x, "z": z})
    assert exact["x"].two_sided_p < 1e-9 and exact["z"].two_sided_p == 1


def test_a_rare_factor_whose_units_answer_alike_is_no_effect():
    y = np.tile([0.5, 0.5, 0.5, 0.0], 250)
    assert regress(y, {"rare": np.arange(1000) < 3})["rare"].two_sided_p > 0.2
