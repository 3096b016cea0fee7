import math

import numpy as np
import pytest
from pytest import approx

from pytest_humanbench.stats.heterogeneity import between

pytestmark = pytest.mark.filterwarnings("error")


def test_the_bcg_trials_give_metafors_q():
    # Colditz et al. 1994, as in metafor's dat.bcg: cases and non-cases in the vaccinated and control arms.
    cases = np.array([4, 6, 3, 62, 33, 180, 8, 505, 29, 17, 186, 5, 27])
    well = np.array([119, 300, 228, 13536, 5036, 1361, 2537, 87886, 7470, 1699, 50448, 2493, 16886])
    control_cases = np.array([11, 29, 11, 248, 47, 372, 10, 499, 45, 65, 141, 3, 29])
    control_well = np.array([128, 274, 209, 12619, 5761, 1079, 619, 87892, 7232, 1600, 27197, 2338, 17825])
    treated, controls = cases + well, control_cases + control_well
    log_risk_ratios = np.log(cases / treated / (control_cases / controls))
    errors = np.sqrt(1 / cases - 1 / treated + 1 / control_cases - 1 / controls)
    assert between(log_risk_ratios, errors).i_squared == approx(1 - 12 / 152.2330, abs=1e-7)


def test_the_same_spread_gives_any_i_squared():
    noisy, steady = between([0.48, 0.5, 0.52], [0.05] * 3), between([0.48, 0.5, 0.52], [0.002] * 3)
    assert noisy.sd == steady.sd == approx(0.02)
    assert (noisy.i_squared, steady.i_squared) == approx((0, 0.99))


@pytest.mark.parametrize("error", [0, 1e-17, math.nan])
def test_a_constant_model_leaves_only_the_sd(error):
    result = between([0.4, 0.5, 0.6], [0.01, error, 0.01])
    assert result.sd == approx(0.1) and result.i_squared is None


@pytest.mark.parametrize("means", [[], [0.5], [0.5, math.nan]])
def test_it_takes_two_models(means):
    result = between(means, [0.1] * len(means))
    assert math.isnan(result.sd) and result.i_squared is None
