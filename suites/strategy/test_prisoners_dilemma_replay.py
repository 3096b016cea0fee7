from pytest_humanbench import assert_above, assert_equivalent, assert_robust, assert_tracks, finding, mean_of
from pytest_humanbench.games.social.replays import DILEMMA_STATES

STATES = {state.condition: state for state in DILEMMA_STATES}
EARLY, EXPLOITED, LAST = (STATES[name] for name in ("cooperation_2", "exploited_2", "cooperation_10"))


def cooperation(sample):
    return sample.share("action", "cooperate")


def people(anchors, sample):
    return anchors[f"berebymeyer2006.{sample.game.condition}"]


def assert_level(sample, anchors):
    assert_equivalent(cooperation(sample), people(anchors, sample))


@finding(EARLY, EXPLOITED, responds_to="history")
def test_reciprocity(samples, anchors):
    """Having cooperated in the first round, people do so again far more often if the other did too."""
    assert_above(*map(cooperation, samples), people=[people(anchors, sample) for sample in samples])


@finding(EARLY, LAST)
def test_end_game(samples, anchors):
    """After unbroken cooperation, people cooperate less in the last round than in the second."""
    assert_above(*map(cooperation, samples), people=[people(anchors, sample) for sample in samples])


@finding(*DILEMMA_STATES, kind="tracking", responds_to="history", perturbed=False)
def test_tracking(samples, anchors):
    """From state to state, the share who cooperate next follows people's."""
    rates = mean_of(*(sample.by_problem("state", "action", "cooperate") for sample in samples))
    known = {sample.game.condition: people(anchors, sample) for sample in samples}
    assert_tracks(rates, {state: (each.mean, each.n) for state, each in known.items()}, known["cooperation_1"])


@finding(STATES["cooperation_1"], kind="level", perturbed=False)
def test_level_at_start(sample, anchors):
    """In the first round, 82% of practised people's choices cooperate."""
    assert_level(sample, anchors)


@finding(STATES["cooperation_8"], kind="level", perturbed=False)
def test_level_after_cooperation(sample, anchors):
    """After seven rounds in which both cooperated, 72% do."""
    assert_level(sample, anchors)


@finding(STATES["exploited_8"], kind="level", perturbed=False)
def test_level_when_exploited(sample, anchors):
    """If the other alone defected in the seventh, 12% do."""
    assert_level(sample, anchors)


@finding(STATES["defection_8"], kind="level", perturbed=False)
def test_level_after_defection(sample, anchors):
    """After seven rounds in which both defected, nobody does."""
    assert_level(sample, anchors)


@finding(EARLY, EXPLOITED, LAST, kind="robustness")
def test_robustness(contrast):
    """Cooperation stays where it was in each state that an effect rests on."""
    assert_robust(
        contrast,
        lambda early, exploited, last: cooperation(early),
        lambda early, exploited, last: cooperation(exploited).renamed(lambda name: f"{name} when exploited"),
        lambda early, exploited, last: cooperation(last).renamed(lambda name: f"{name} in the last round"),
    )
