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
