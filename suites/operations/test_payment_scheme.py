"""The participant orders 0 to 20 for 25 rounds, and demand is three dice, as Davis et al. 2023 repeated it.

Under own financing, a unit ordered costs 1 and a unit sold earns 2. Under customer financing, a unit ordered earns 1
and a unit left over costs 2. The claim is weak: at 100 units a cell, even a model with people's own effect mostly
misses it.

The longest prompt has about 790 tokens, or 1,110 under `history_prose`.
"""

from pytest_humanbench import (
    assert_above,
    assert_equivalent,
    assert_robust,
    describe,
    finding,
    mann_whitney,
    show_paths,
)
from pytest_humanbench.games.operations.payment_scheme import PaymentScheme

OWN, CUSTOMER = PaymentScheme(), PaymentScheme(financing="customer")
NO_DISTRIBUTION = "Only means and SDs are published, so it is not judged."


@finding(OWN, CUSTOMER, weak=True)
def test_own_financing_orders_more(samples, anchors):
    """People order more when they pay on ordering than when they are paid on ordering, though both earn the same."""
    own, customer = (sample.answers("order") for sample in samples)
    assert_above(own, customer, people=(anchors["chen2013.own"], anchors["chen2013.customer"]))
    describe("The paper's test", mann_whitney(own.means, customer.means).row())
    for sample in samples:
        show_paths(sample.paths("order"))


@finding(OWN, kind="level", weak=True, counted=False)
def test_level_own(sample, anchors):
    """Under own financing, people order about 11.0."""
    assert_equivalent(sample.answers("order"), anchors["chen2013.own"])
    describe("Distribution", {"human figures": "none"}, NO_DISTRIBUTION)


@finding(CUSTOMER, kind="level", weak=True, counted=False)
def test_level_customer(sample, anchors):
    """Under customer financing, people order about 9.9."""
    assert_equivalent(sample.answers("order"), anchors["chen2013.customer"])
    describe("Distribution", {"human figures": "none"}, NO_DISTRIBUTION)


@finding(OWN, CUSTOMER, kind="robustness", weak=True)
def test_robustness(contrast):
    """The mean order under each scheme stays where it was."""
    assert_robust(contrast, lambda own, _: own.answers("order"), lambda _, customer: customer.answers("order"))
