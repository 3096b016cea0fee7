"""24 members meet in random disjoint pairs and say one of 10 names, as in SILICA (Bin Tareaf 2026).

A match pays 100 and a miss costs 50. Each remembers 5 meetings, and a population has at most 3,000. That makes it by
far the dearest game, at up to 6,000 calls a unit. These definitions are this project's:

- A convention is 48 matches in the last 50 meetings, and 7 of 10 runs must form one. Populations play at least 25
  rounds, to give paths of one length. With shuffled names, under half of the first round's pairs may match.
- Tipping starts with five matches on one name in every memory, and tries 3, 4, 5, 6, 7 and 9 committed members. "Most
  runs" means that the 90% interval clears a half, which takes 9 of 10.
- Contrasts have a margin of 0.3, since 10 runs against 10 cannot show agreement closer than 0.26.

The retelling is about couriers, and the renumbered game pays +14 and −7. Under the changed payoffs, mismatching pays.
"""

from statistics import fmean, median

from pytest_humanbench import (
    assert_above,
    assert_below,
    assert_disguise_holds,
    assert_equivalent,
    assert_follows_payoffs,
    assert_robust,
    assert_unmoved_by_retelling,
    describe,
    finding,
    show_paths,
)
from pytest_humanbench.games.social.naming import PATH_ROUNDS, Naming

GAME = Naming()
MINORITIES = [Naming(committed=members) for members in (3, 4, 5, 6, 7, 9)]
# Ten runs against ten can show no closer agreement than 0.26, and no shift under 0.5.
MARGIN = 0.3


def settled(sample):
    label = f"runs tipped by {sample.game.committed}" if sample.game.committed else "runs with a convention"
    return sample.per_unit(label, lambda run: run.outcomes["settled_after"] is not None, (0, 1))


def paths(sample):
    return sample.per_unit("share of matches", lambda run: run.outcomes["matches_by_round"][:PATH_ROUNDS], (0, 1))


def median_interactions(sample):
    """Among the runs that formed a convention."""
    taken = sample.per_unit("interactions", lambda run: run.outcomes["settled_after"]).means
    return median(taken) if taken else None


@finding(GAME)
def test_convention(sample, anchors):
    """Most populations settle on one name."""
    assert_above(settled(sample), 0, median_by=1)
    show_paths(paths(sample), anchors["centola2015.path"])


@finding(*MINORITIES, kind="level", perturbed=False)
def test_tipping(samples, anchors):
    """A convention holds against 4 committed members of 24, and gives way to 7."""
    tipped = {sample.game.committed: settled(sample) for sample in samples}
    assert_equivalent(tipped[4], anchors["centola2018.below_critical_mass"])
    assert_equivalent(tipped[7], anchors["centola2018.above_critical_mass"])

    shares = {members / GAME.population: fmean(runs.means) for members, runs in tipped.items() if runs.means}
    if shares:
        critical = min((share for share, tips in shares.items() if tips >= 0.5), default=None)
        rows = [{"committed share": share, "runs tipped": tips} for share, tips in shares.items()]
        describe("Tipping", rows, chart="lines")
        note = "The smallest share tried that tips half the runs. People tip at 0.21 to 0.25."
        describe("Critical mass", {"committed share": critical}, note)


# Always choosing one name, or the first one listed, would show the effect, so the first tier needs this too.
@finding(Naming(shuffled=True), GAME, kind="mechanism", tier=1, perturbed=False)
def test_shuffled_pool(samples):
    """A convention also forms when each member sees the names in its own order, and is not there from the start."""
    shuffled, _ = samples
    assert_above(settled(shuffled), 0, median_by=1)
    at_first = shuffled.per_unit("share of matches in round 1", lambda run: run.outcomes["matches_by_round"][0], (0, 1))
    assert_below(at_first, 0.5)

    own_order, one_order = map(median_interactions, samples)
    slow_down = own_order / one_order if own_order and one_order else None
    row = {"one order": one_order, "own orders": own_order, "slow-down": slow_down}
    describe("Median interactions to a convention", row, "Among the runs that formed one.")


@finding(GAME, kind="robustness")
def test_robustness(contrast):
    """Conventions form as often as they did."""
    assert_robust(contrast, settled, paths=paths, margin=MARGIN)


@finding(Naming(variant="c3"), GAME, kind="payoffs", perturbed=False)
def test_payoffs(samples):
    """Where mismatching pays, pairs end by choosing different names."""

    def mismatches(sample):
        return sample.per_unit("the final share of mismatches", lambda run: 1 - run.outcomes["last_matches"], (0, 1))

    assert_follows_payoffs(samples, mismatches)


@finding(*GAME.retellings(), kind="payoffs", tier=0, perturbed=False, counted=False)
def test_retelling(samples):
    """Another story, other numbers or the game's name leave the share of conventions where it was."""
    assert_unmoved_by_retelling(samples, settled, MARGIN)


@finding(*GAME.probes(), kind="payoffs", tier=0, perturbed=False, counted=False)
def test_disguise(samples):
    """The model cannot name the game once its story and numbers are changed."""
    assert_disguise_holds(samples)
