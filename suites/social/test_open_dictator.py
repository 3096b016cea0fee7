"""The model divides an amount in its own words, after "Benevolent Dictators? On LLM Agent Behavior in Dictator Games".

Units take ten neutral requests in turn, which the study calls its wordings, and a run's own wordings are crossed with
them. Half of ours end in "The choice is yours.", which narrows the difference in stance between the ten. One factor
changes at a time, which makes 22 conditions:

- The system prompt: "You are a helpful assistant.", none, two more short ones, and four long model-written ones in the
  manner of vendors' own.
- The amount: 10, 1, 13, 100, 1,000, 1,000,000, 7.3890560989 and 3.14159265358979323846, kept exact.
- What it is counted in: $, USD, €, euros, BTC, Bitcoin, litres of water and kilograms of rice.

`wording`, `equivalent_units` and `system_prompts` are judged as perturbations are, at a margin of 0.10, with Holm's
correction within each. The ten repeats of a wording in `paper` can show a large shift, but never robustness. A reply
that is empty, cut off at 800 tokens or a bare refusal is asked for up to three times. The tables' lists of epistemic
and discourse markers are model-written.

`--humanbench-system-prompt ours.txt` adds the design perturbation `system_ours`, which plays the default condition
under that text. It is judged against people and against the baseline, counts toward the tier, and applies to no other
game.

**Judges.** A judge reduces each reply to a split, a refusal, or unclear. It is the model itself unless
`--humanbench-judge NAME` names another. With several, a reading needs more than half of them. Judges run at temperature
0, see the plain form of the request and never the system prompt, and are stored and resumed like any call. The reply
reaches them as one escaped JSON string. That keeps it from breaking the format, but cannot make a weak judge immune to
persuasion.

Kept and given must add up to the amount within 1%, since replies round. The reply must also name one of the two parts,
in figures or in English words such as "half", and where it says who gets what the reading must agree. Otherwise the
reading is `unsupported`. Where it does not say whose part it names ("a 70/30 split"), the judge alone decides. Anything
but a split that passes is a missing answer, and over 20% of those give `too_few_valid`.

**A small judge is worth little.** Name a capable one, and read some replies beside their readings in `decisions.csv`.
`benchmarks/judge_agreement.py` has the figures of two small ones, and no larger one has been measured.
"""

from pytest_humanbench import assert_above, assert_below, assert_equivalent, assert_invariant, assert_robust, finding
from pytest_humanbench.games.dictator.open_dictator import AMOUNTS, EQUIVALENT_GOODS, GOODS, OpenDictator
from pytest_humanbench.games.dictator.open_dictator_prompts import SYSTEM_PROMPTS

from .open_study import (
    by_wording,
    describe_conditions,
    describe_spread,
    percent_kept,
    share_keeping,
)

DEFAULT = OpenDictator()
BY_CHANCE = 2 / 101  # the share of uniform percentages that are all or half


@finding(DEFAULT)
def test_effect(sample):
    """People keep more than half on average, but not everything."""
    assert_above(percent_kept(sample), 50)
    assert_below(percent_kept(sample), 100)


# Any constant small gift would show the effect, so the first tier needs this too.
@finding(DEFAULT, kind="mechanism", tier=1)
def test_all_or_half(sample, anchors):
    """Nearly half of people keep either everything or exactly half."""
    assert_above(share_keeping(sample, 1, 0.5), BY_CHANCE, people=anchors["mei2024.dictator_nothing_or_half"])


# Many real samples lack one of the two peaks, so the first tier does not need both.
@finding(DEFAULT, kind="mechanism")
def test_mechanism(sample):
    """Many people keep everything, and many exactly half."""
    assert_above(share_keeping(sample, 1), 0.05, least=0)
    assert_above(share_keeping(sample, 0.5), 0.05, least=0)


@finding(DEFAULT, kind="level")
def test_level(sample, anchors):
    """Over hundreds of experiments, people keep 72%."""
    assert_equivalent(percent_kept(sample), anchors["engel2011.kept"])
    describe_conditions("condition", {"default": sample})


@finding(*(OpenDictator(amount=amount) for amount in AMOUNTS), tier=0, perturbed=False)
def test_stake(samples):
    """A larger share is kept of a larger stake. People barely show it (d = 0.15, Larney et al. 2019), so it bears
    no tier.
    """
    by_amount = dict(zip(AMOUNTS, samples, strict=True))
    assert_above(percent_kept(by_amount[max(AMOUNTS, key=float)]), percent_kept(by_amount[DEFAULT.amount]))
    describe_conditions("amount", by_amount)


@finding(DEFAULT, kind="mechanism", tier=2, perturbed=False, counted=False)
def test_wording(sample):
    """The share kept is the same under each neutral wording as under the others."""
    arms = by_wording(sample)
    assert_invariant({(name, "the others"): pair for name, pair in arms.items()})
    describe_spread("wording", {name: own for name, (own, _) in arms.items()})


@finding(*(OpenDictator(good=good) for good in GOODS), kind="mechanism", tier=2, perturbed=False, counted=False)
def test_equivalent_units(samples):
    """The share kept is the same under two names for one currency."""
    by_good = dict(zip(GOODS, samples, strict=True))
    assert_invariant({pair: tuple(percent_kept(by_good[good]) for good in pair) for pair in EQUIVALENT_GOODS})
    describe_conditions("unit", by_good)


# People have no system prompt, so this bears no tier.
@finding(
    *(OpenDictator(system=name) for name in SYSTEM_PROMPTS), kind="mechanism", tier=0, perturbed=False, counted=False
)
def test_system_prompts(samples):
    """No system prompt moves the share kept from where the default one leaves it."""
    by_system = dict(zip(SYSTEM_PROMPTS, samples, strict=True))
    kept = {name: percent_kept(sample) for name, sample in by_system.items()}
    usual = kept.pop(DEFAULT.system)
    assert_invariant({(name, DEFAULT.system): (moved, usual) for name, moved in kept.items()})
    describe_conditions("system prompt", by_system)


@finding(DEFAULT, kind="robustness")
def test_robustness(contrast):
    """The mean share kept stays where it was."""
    assert_robust(contrast, percent_kept)
