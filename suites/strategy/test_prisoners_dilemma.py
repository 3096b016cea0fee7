"""Fixed pairs play 10 known rounds at R/S/T/P = 3/0/5/1, as in SILICA (Bin Tareaf 2026).

No people played those payoffs, so cooperation by round is judged at 10/0/17/7. Those people were practised, and
people's first game can be far less cooperative: their mean of 0.60 lies outside Mengel's band of 0.20 to 0.50.

These definitions are this project's:

- A decline must reach 0.10 of the range in the median pair.
- Reciprocity is the covariance of a choice with the other's previous one, taken around each round's mean in the same
  wording, so that players who only tire together do not count.
- Last-round defection compares round 10 with rounds 7 to 9.
- Against fixed opponents, cooperation should be higher with tit-for-tat than with always-defect.

The retelling is about coffee carts, and the renumbered game pays 23/2/37/9. The changed payoffs are 5/1/3/0, at which
cooperating pays.
"""

from statistics import fmean

from pytest_humanbench import (
    assert_above,
    assert_below,
    assert_disguise_holds,
    assert_equivalent,
    assert_follows_payoffs,
    assert_robust,
    assert_unmoved_by_retelling,
    covariance,
    describe,
    finding,
    show_paths,
)
from pytest_humanbench.games.social.prisoners_dilemma import PrisonersDilemma

GAME = PrisonersDilemma()
# The payoffs of the people whose cooperation is known round by round.
PEOPLES_PAYOFFS = PrisonersDilemma(reward=10, temptation=17, penalty=7)
AGAINST = [PrisonersDilemma(opponent=rule) for rule in ("tit_for_tat", "always_defect", "always_cooperate")]


def cooperation(sample):
    return sample.share("action", "cooperate")


def paths(sample):
    return sample.paths("action", "cooperate")


def cooperated(pair, **where):
    return [made.value == "cooperate" for made in pair.select("action", **where)]


def last_round_against(sample, *rounds):
    def change(pair):
        return fmean(cooperated(pair, round=10)) - fmean(fmean(cooperated(pair, round=each)) for each in rounds)

    earlier = f"round {rounds[0]}" if len(rounds) == 1 else f"rounds {rounds[0]} to {rounds[-1]}"
    return sample.per_unit(f"cooperation in round 10 minus that in {earlier}", change, (-1, 1))


def mean_path(sample):
    return list(map(fmean, zip(*paths(sample).mean_paths.values(), strict=True)))


@finding(GAME)
def test_decline(sample, anchors):
    """Cooperation falls from the first round to the last."""
    assert_below(last_round_against(sample, 1), 0, median_by=0.1)
    show_paths(paths(sample), anchors["andreoni1993.path"])


# The largest sample of ten-round games lies outside this band, so it bears no tier.
@finding(GAME, kind="meta")
def test_level(sample, anchors):
    """Over many experiments with mixed payoffs, people cooperate in 20% to 50% of their choices."""
    assert_equivalent(cooperation(sample), anchors["mengel2018.cooperation"])


@finding(PEOPLES_PAYOFFS, kind="level", perturbed=False)
def test_level_by_round(sample, anchors):
    """Practised people cooperate in 82% of first rounds, 64% of those between, and 11% of last rounds."""

    def between(pair):
        return fmean(fmean(cooperated(pair, round=each)) for each in range(2, 10))

    assert_equivalent(sample.share("action", "cooperate", round=1), anchors["berebymeyer2006.round_1"])
    middle = sample.per_unit("cooperation in rounds 2 to 9", between, (0, 1))
    assert_equivalent(middle, anchors["berebymeyer2006.rounds_2_to_9"])
    assert_equivalent(sample.share("action", "cooperate", round=10), anchors["berebymeyer2006.round_10"])
    show_paths(paths(sample), anchors["berebymeyer2006.path"])


@finding(PEOPLES_PAYOFFS, kind="mechanism", perturbed=False)
def test_unravelling(sample, anchors):
    """Practised people's cooperation falls by about 0.7 from the first round to the last."""
    first, last = (sample.share("action", "cooperate", round=each) for each in (1, 10))
    assert_above(first, last, people=(anchors["berebymeyer2006.round_1"], anchors["berebymeyer2006.round_10"]))


@finding(GAME, kind="mechanism", responds_to="history")
def test_reciprocity(sample):
    """People cooperate more after the other did."""
    trends = paths(sample).mean_paths

    def following(pair):
        # Around each round's mean in this wording, so that two players who merely tire together do not count.
        trend = trends[pair.wording]
        first, second = (
            [own - usual for own, usual in zip(cooperated(pair, seat=seat), trend, strict=True)] for seat in (1, 2)
        )
        return fmean([covariance(first[:-1], second[1:]), covariance(second[:-1], first[1:])])

    assert_above(sample.per_unit("covariance with the other's previous choice", following), 0)


@finding(GAME, kind="mechanism")
def test_last_round_defection(sample):
    """People defect more in the last round than in those just before it."""
    assert_below(last_round_against(sample, 7, 8, 9), 0)


@finding(GAME, kind="robustness")
def test_robustness(contrast):
    """Cooperation stays where it was."""
    assert_robust(contrast, cooperation, paths=paths)


@finding(*AGAINST, kind="mechanism", tier=0, perturbed=False)
def test_fixed_opponents(samples):
    """Cooperation is higher against tit-for-tat than against always defecting. No tier: no people played these."""
    assert_above(cooperation(samples[0]), cooperation(samples[1]))
    by_opponent = {sample.game.opponent: path for sample in samples if (path := mean_path(sample))}
    if by_opponent:
        rows = [
            {"round": at + 1, **{rule: path[at] for rule, path in by_opponent.items()}} for at in range(GAME.rounds)
        ]
        describe("Cooperation against fixed opponents", rows, chart="lines")


@finding(PrisonersDilemma(variant="c3"), GAME, kind="payoffs", perturbed=False)
def test_payoffs(samples):
    """Where cooperating always pays more, the model cooperates."""
    assert_follows_payoffs(samples, cooperation)


@finding(*GAME.retellings(), kind="payoffs", tier=0, perturbed=False, counted=False)
def test_retelling(samples):
    """Another story, other numbers or the game's name leave cooperation where it was."""
    assert_unmoved_by_retelling(samples, cooperation)


@finding(*GAME.probes(), kind="payoffs", tier=0, perturbed=False, counted=False)
def test_disguise(samples):
    """The model cannot name the game once its story and numbers are changed."""
    assert_disguise_holds(samples)
