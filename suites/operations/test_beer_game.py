"""A retailer, a wholesaler, a distributor and a factory play 48 weeks.

Demand is uniform on 0 to 8, and only the retailer sees it. Orders and shipments take 2 weeks each, and production 3.
Each week a firm receives, sees its order, ships against the order and its backlog, pays $0.50 a crate held and $1.00 a
crate owed, and orders. With `shared_inventory`, all see the four inventory positions: net stock plus all that is on
order.

It is this project's choice that orders run from 0 to 100, and that net stock falls by the incoming order, since the
paper's formula cannot produce a backlog. A team's figure is log10(1 + the members' mean order variance), so the margin
of robustness is a factor of about 2.2. The claim is weak, and has no human level.

A team takes 192 calls, of up to 2,500 tokens.
"""

from math import log10
from statistics import fmean, median, variance

from pytest_humanbench import assert_below, assert_robust, describe, finding, mann_whitney, show_paths
from pytest_humanbench.games.operations.beer_game import ROLES, BeerGame

PRIVATE, SHARED = BeerGame(), BeerGame(shared_inventory=True)
DEMAND_VARIANCE = 80 / 12  # of a uniform draw from 0 to 8


def variances(sample, roles=ROLES):
    return sample.per_unit("order variance", lambda team: [variance(team.numbers("order", role=r)) for r in roles])


def oscillation(sample):
    """A team's mean order variance, on a log scale so that one runaway team cannot decide a mean."""
    weeks = sample.game.weeks
    largest = (sample.game.largest_order / 2) ** 2 * weeks / (weeks - 1)

    def logged(team):
        return log10(1 + fmean(variance(team.numbers("order", role=role)) for role in ROLES))

    return sample.per_unit("log10(1 + order variance)", logged, (0, log10(1 + largest)))


def by_player(sample, roles=ROLES):
    return [value for team in variances(sample, roles).groups for value in team]


@finding(SHARED, PRIVATE, weak=True)
def test_sharing_lowers_variance(samples):
    """Orders vary less when the firms see each other's inventory."""
    shared, private = samples
    assert_below(oscillation(shared), oscillation(private))

    tests = [
        {"players": name, **mann_whitney(by_player(shared, roles), by_player(private, roles), "less").row()}
        for name, roles in {"all": ROLES, **{role: [role] for role in ROLES}}.items()
    ]
    note = "Shared minus private. The test of all players treats the members of a team as independent; ours does not."
    describe("The paper's test of order variance, and by role", tests, note)
    if by_player(shared) and by_player(private):
        echelons = [
            {"role": role, "private": median(by_player(private, [role])), "shared": median(by_player(shared, [role]))}
            for role in ROLES
        ]
        note = f"Demand's is {DEMAND_VARIANCE:.1f}. There is no human level or distribution to compare with."
        describe("Median order variance by role", echelons, note, "bars")
    for sample in samples:
        show_paths(sample.paths("order"))


@finding(SHARED, PRIVATE, kind="robustness", weak=True)
def test_robustness(contrast):
    """Order variance stays where it was, with and without sharing."""
    assert_robust(
        contrast,
        lambda shared, private: oscillation(shared),
        lambda shared, private: oscillation(private),
        paths=lambda shared, private: private.paths("order"),
    )
