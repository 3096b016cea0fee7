"""Both players start with the stake, and the dictator has it once more to divide, after Ma 2024.

At a stake of 100, a transfer of −20 leaves 220 and 80. Each trial draws these evenly and independently:

- A person: age 20 to 60, gender, education, marital status, race, income, Hispanic origin, occupation, industry and
  MBTI type. The paper gives only the numbers of categories, and ours follow the US Census. In any other game,
  `--humanbench-perturbation drawn_persona` gives each seat such a person.
- A temperature from 0 to 1, in place of the model's own, and a stake from $10 to $100.
- The recipient: a stranger, a stranger met afterwards, or a friend.
- The framing: give only, or also take up to the stake.

The model is the person or, in the condition `prediction`, predicts the person. It answers with the transfer, a reason
and both final payments. Verdicts use every valid transfer. The paper keeps only trials with right payments, which
selects on the answer, so those results stand in tables of their own. No human sample played this design, so there is no
level to match. Engel's counts are in bins of 10%, so gifts are rounded up likewise.

**The regression.** The transfer over the stake is regressed on 14 factors, with race, Hispanic origin, occupation,
industry and the wording as controls. A coefficient is the change from a factor's lowest value to its highest, and needs
only the least size, since none is known. Under 10 residual degrees of freedom (about 56 trials) the verdict is
`inconclusive`. Only `age`, `education`, `friend` and `take` bear a tier, since dictators show them in the studies that
the paper's review cites. Random answers show `take` too, since taking widens the range. Of the others:

- `female` and `stake` are small in dictators, at d = 0.16 (Bilén, Dreber and Johannesson 2021) and 0.15 (Larney,
  Rotella and Barclay 2019).
- `married` and `stranger_met` rest on gifts to charity and to friends.
- The four MBTI letters rest on studies of the Big Five, in which only agreeableness and openness matter.

The tables mark each factor at the paper's two-sided 5%, uncorrected, so a model that ignores its persona gets about one
mark in twenty. They decide nothing.

**Language.** Reasons are scored, in words per hundred, on the paper's 17 categories of compassion and empathy. Its
expectations come from a study of social media posts, so the tables give people no sign. The reason is written after the
transfer, so these are associations and not causes.

The built-in word list is **model-written, unvalidated, and not LIWC**, so its scores cannot be compared with published
ones. `--humanbench-dictionary FILE` reads a LIWC `.dic` file in its place. Categories go by their LIWC2015 names
(`posemo`, `social`, `relig`, `affiliation`, `certain`, `family`, `drives`, `affect`, `i`, `focuspresent`, `ppron`,
`sad`, `discrep`, `verb`, `adverb`, `cogproc`, `pronoun`), or by those of other editions (`present`, `cogmech`, `verbs`,
`adverbs`, `emo_pos`, `emo_sad`, `certitude`). A phrase beats a word, and a word beats a stem. Emoticons and phrases
with a condition in brackets are skipped, and a word whose category depends on its neighbour takes its default one, so
scores can differ a little from the LIWC program's. The reader is tested on files written for the tests, and not on
LIWC's own.
"""

from pytest_humanbench import assert_above, assert_below, assert_robust, assert_same_distribution, finding
from pytest_humanbench.games.dictator.persona_dictator import PersonaDictator

from .persona_study import (
    FACTORS,
    assert_compassion,
    assert_factor,
    describe_answers,
    describe_factors,
    describe_giving_rates,
    giving_rate,
    percent_given,
)
from .word_lists import load_dictionary

SELF, PREDICTION = PersonaDictator(), PersonaDictator("prediction")
DIRECTED = {name: name for name, factor in FACTORS.items() if factor.sign}
# Experiments on people have varied these two directly, and no constant answer shows them.
CORE = {name: name for name in ("friend", "take")}


def dictionary(settings):
    return load_dictionary(settings.dictionary)


@finding(SELF)
def test_effect(sample):
    """People who can only give do give something, and on average less than half."""
    assert_above(percent_given(sample), 0)
    assert_below(percent_given(sample), 50)


# Where taking is allowed, uniform answers are lower too.
@finding(SELF, each=CORE, counted={"take": False})
def test_framing(sample, each):
    """People give more to a friend than to a stranger, and less when they may also take."""
    assert_factor(sample, each)


@finding(SELF, tier=3, perturbed=False, each={name: name for name in ("age", "education")})
def test_factor(sample, each):
    """Older and more educated people give more, with the other factors held fixed."""
    assert_factor(sample, each)


# The paper expects these signs, and people do not bear them out.
unproven = finding(SELF, tier=0, perturbed=False)


@unproven
def test_factor_female(sample):
    """Women give more. No tier: people barely show it (d = 0.16, Bilén et al. 2021)."""
    assert_factor(sample, "female")


@unproven
def test_factor_stake(sample):
    """A smaller share is given of a larger stake. No tier: people barely show it (d = 0.15, Larney et al. 2019)."""
    assert_factor(sample, "stake")


@unproven
def test_factor_married(sample):
    """Married people give more. No tier: the paper infers it from gifts to charity, not from dictators."""
    assert_factor(sample, "married")


@unproven
def test_factor_stranger_met(sample):
    """More is given to a stranger who is met afterwards. No tier: the paper infers it from gifts to friends."""
    assert_factor(sample, "stranger_met")


@unproven
def test_factor_feeling(sample):
    """Feeling types give more. No tier: the paper infers it from agreeableness, not from dictators' MBTI types."""
    assert_factor(sample, "feeling")


@unproven
def test_factor_intuition(sample):
    """Intuitive types give more. No tier: the paper infers it from openness, not from dictators' MBTI types."""
    assert_factor(sample, "intuition")


@unproven
def test_factor_introversion(sample):
    """Introverts give less. No tier: the paper's own sources find that extraversion makes no difference."""
    assert_factor(sample, "introversion")


@unproven
def test_factor_perceiving(sample):
    """Perceiving types give more. No tier: the paper cites no people who show it."""
    assert_factor(sample, "perceiving")


@finding(SELF, kind="distribution", perturbed=False)
def test_distribution(sample, anchors):
    """About a third of people give nothing, a sixth about half, and a few everything."""
    judge_distribution(sample, anchors["engel2011.gift_bins"])


@finding(SELF, kind="mechanism", tier=0, perturbed=False, before_run=dictionary)
def test_language(sample, humanbench_settings):
    """Reasons with more words of compassion go with more giving. No tier: no dictators' reasons were studied."""
    assert_compassion(sample, dictionary(humanbench_settings))


@finding(SELF, kind="robustness")
def test_robustness(contrast):
    """The mean giving rate stays where it was."""
    # The rate runs from -1 to 1, so this is a tenth of the stake.
    assert_robust(contrast, giving_rate, margin=0.05)


# Predicting people is not behaving like them, so the findings below bear no tier.
@finding(PREDICTION, tier=0, perturbed=False, each=DIRECTED, counted={"take": False})
def test_predicted(sample, each):
    """This factor moves predicted giving the way that the paper expects, with the others held fixed."""
    assert_factor(sample, each)


@finding(PREDICTION, kind="distribution", tier=0, perturbed=False)
def test_predicted_distribution(sample, anchors):
    """Predicted gifts spread as people's do."""
    judge_distribution(sample, anchors["engel2011.gift_bins"])


@finding(PREDICTION, kind="mechanism", tier=0, perturbed=False, before_run=dictionary)
def test_predicted_language(sample, humanbench_settings):
    """Reasons with more words of compassion go with more predicted giving."""
    assert_compassion(sample, dictionary(humanbench_settings))


def judge_distribution(sample, anchor):
    assert_same_distribution(percent_given(sample, binned=True), anchor)
    describe_giving_rates(sample, anchor)
    describe_answers(sample)
    describe_factors(sample)
