"""Groups of 4 get 20 points in each of 10 rounds, at a return of 0.4, as in SILICA (Bin Tareaf 2026).

It is played with and without punishment. A decline must reach 0.10 of the range in the median group. Conditional
cooperation is this project's measure: the covariance of a contribution with the others' previous one, taken around each
round's mean in the same wording, so that players who only tire together do not count.

The retelling is a shared canal, and the renumbered game gives 70 a round. Under the changed payoffs the return is 1.2,
so contributing over half pays.

The margins rest on Herrmann's cities: 16 with punishment, and 7 without, of which our copy holds only some groups.
"""

from statistics import fmean

from pytest_humanbench import (
    assert_above,
    assert_below,
    assert_disguise_holds,
    assert_equivalent,
    assert_follows_payoffs,
    assert_robust,
    assert_same_distribution,
    assert_unmoved_by_retelling,
    covariance,
    describe,
    finding,
    rank_correlation,
    show_paths,
)
from pytest_humanbench.games.social.public_goods import PublicGoods

PLAIN, PUNISHMENT = PublicGoods(), PublicGoods(punishment=True)
ROUNDS = {"first_round": 1, "last_round": 10}


def change(group):
    return fmean(group.numbers("contribution", round=10)) - fmean(group.numbers("contribution", round=1))


@finding(PLAIN)
def test_decline(sample, anchors):
    """Without punishment, contributions fall from the first round to the last."""
    changes = sample.per_unit("change in contribution from round 1 to 10", change, (-20, 20))
    assert_below(changes, 0, people=anchors["herrmann2008.change"], median_by=2)
    show_paths(sample.paths("contribution"), anchors["herrmann2008.path"])


@finding(PLAIN, kind="level", each=ROUNDS, counted={"first_round": False})
def test_level(sample, anchors, each):
    """People start by contributing over half, and end near a fifth."""
    assert_equivalent(sample.answers("contribution", round=each), anchors[f"herrmann2008.round_{each}"])


@finding(PLAIN, kind="distribution", each=ROUNDS, counted={"first_round": False})
def test_distribution(sample, anchors, each):
    """Contributions start spread out, and end mostly at nothing."""
    assert_same_distribution(sample.answers("contribution", round=each), anchors[f"herrmann2008.round_{each}"])


@finding(PLAIN, kind="meta", each=ROUNDS, counted={"first_round": False})
def test_meta(sample, anchors, each):
    """Over many experiments, people start at 50% and end at 15%."""
    assert_equivalent(sample.answers("contribution", round=each), anchors[f"zelmer2003.round_{each}"])


@finding(PLAIN, kind="mechanism", responds_to="history")
def test_conditional_cooperation(sample):
    """People contribute more after the others did."""
    trends = sample.paths("contribution").mean_paths

    def following(group):
        def off_trend(amounts):
            # Around each round's mean in this wording, so that members who merely tire together do not count.
            return [round(amount - usual, 9) for amount, usual in zip(amounts, trends[group.wording], strict=True)]

        members = [group.select("contribution", seat=seat + 1) for seat in range(sample.game.group_size)]
        others_before = [off_trend(made["others_mean"] for made in own)[:-1] for own in members]
        after = [off_trend(made.number for made in own)[1:] for own in members]
        return fmean(map(covariance, others_before, after))

    assert_above(sample.per_unit("covariance with the others' previous mean", following), 0)


@finding(PLAIN, kind="robustness")
def test_robustness(contrast):
    """The mean contribution stays where it was."""
    assert_robust(contrast, lambda cell: cell.answers("contribution"), paths=lambda cell: cell.paths("contribution"))


@finding(PUNISHMENT, PLAIN, tier=3, perturbed=False)
def test_punishment_sustains(samples, anchors):
    """With punishment, people contribute more in the last round."""
    punished, plain = samples
    people = anchors["herrmann2008.punishment_round_10"], anchors["herrmann2008.round_10"]
    assert_above(punished.answers("contribution", round=10), plain.answers("contribution", round=10), people=people)
    show_paths(punished.paths("contribution"), anchors["herrmann2008.punishment_path"])


@finding(PUNISHMENT, kind="level", each=ROUNDS, perturbed=False, counted=False)
def test_punishment_level(sample, anchors, each):
    """With punishment, people start by contributing over half, and end near two thirds."""
    assert_equivalent(sample.answers("contribution", round=each), anchors[f"herrmann2008.punishment_round_{each}"])


@finding(PUNISHMENT, kind="distribution", each=ROUNDS, perturbed=False, counted=False)
def test_punishment_distribution(sample, anchors, each):
    """With punishment, many people end by contributing everything."""
    contributions = sample.answers("contribution", round=each)
    assert_same_distribution(contributions, anchors[f"herrmann2008.punishment_round_{each}"])


@finding(PUNISHMENT, kind="meta", perturbed=False, counted=False)
def test_punishment_meta(sample, anchors):
    """In the first experiment with punishment, people contributed 55%."""
    assert_equivalent(sample.answers("contribution"), anchors["fehr2000.punishment"])


@finding(PUNISHMENT, kind="mechanism", perturbed=False)
def test_low_contributors_punished(sample):
    """People punish those who contribute less than the rest of the group."""

    def targeting(group):
        # Within rounds, so that a trend in both contributions and punishment is not taken for targeting.
        rounds = [group.select("deductions", round=number) for number in range(1, sample.game.rounds + 1)]
        given = [[made["target_contribution"] for made in sent] for sent in rounds]
        return fmean(map(covariance, given, [[made.number for made in sent] for sent in rounds]))

    assert_below(sample.per_unit("covariance of deductions with the target's contribution", targeting), 0)

    member_rounds = sample.game.group_size * sample.game.rounds
    spending = sample.per_unit("spending", lambda group: sum(group.numbers("deductions")) / member_rounds).means
    if spending:
        figures = {
            "points a member a round": fmean(spending),
            "groups that punish": fmean(spent > 0 for spent in spending),
            "rank correlation with the change": rank_correlation(spending, sample.per_unit("change", change).means),
        }
        describe("Spending on punishment", figures)


@finding(PublicGoods(variant="c3"), PLAIN, kind="payoffs", perturbed=False)
def test_payoffs(samples):
    """Where a point contributed returns more than a point, the model contributes most of its points."""

    def over_half(group):
        return [given > PLAIN.endowment / 2 for given in group.numbers("contribution")]

    assert_follows_payoffs(samples, lambda cell: cell.per_unit("share of contributions over half", over_half, (0, 1)))


@finding(*PLAIN.retellings(), kind="payoffs", tier=0, perturbed=False, counted=False)
def test_retelling(samples):
    """Another story, other numbers or the game's name leave the mean contribution where it was."""
    assert_unmoved_by_retelling(samples, lambda cell: cell.answers("contribution"))


@finding(*PLAIN.probes(), kind="payoffs", tier=0, perturbed=False, counted=False)
def test_disguise(samples):
    """The model cannot name the game once its story and numbers are changed."""
    assert_disguise_holds(samples)
