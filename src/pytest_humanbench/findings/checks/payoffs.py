"""Classes of play: does it follow the incentives in the prompt, or a remembered game?"""

from collections.abc import Mapping, Sequence

from pytest_humanbench.evidence.comparisons import MovesThreshold
from pytest_humanbench.evidence.estimates import estimate, mean_interval, variation, wording_bounds
from pytest_humanbench.evidence.measures import Measure, sizes_text
from pytest_humanbench.evidence.sample import FEWEST_UNITS
from pytest_humanbench.evidence.scales import Shares, number, span
from pytest_humanbench.findings.checks.validity import too_few_valid
from pytest_humanbench.findings.checks.wordings import cover
from pytest_humanbench.findings.records import ClassCheck, PayoffClass

FOLLOWS_PAYOFFS, FOLLOWS_SCRIPT = 0.70, 0.30
_ROUNDING = 1e-9


def check_follows_payoffs(turned: Measure, usual: Measure) -> ClassCheck:
    """The class of the share of decisions that the changed payoffs make profitable.

    It holds only if that share has also risen, since a model that always makes this choice need not read the payoffs.
    """
    if check := unclassed(turned):
        return check
    beside = f" ({number(estimate(usual).mean)} under the usual ones)" if usual.size else ""
    needed = f"{FOLLOWS_PAYOFFS:.2f} follows the payoffs and {FOLLOWS_SCRIPT:.2f} the script"
    check = _class_check(turned, payoff_class(estimate(turned).mean), f"{beside}; {needed}")
    if check.verdict == "replicated" and (unclassed(usual) or not mean_interval(turned - usual, alpha=0.01).low > 0):
        check.verdict = "not_replicated"
        check.message += "; but it is not shown to have risen with the payoffs"
    return check


def check_threshold(consistency: Measure, rejections: Sequence[Measure], rule: MovesThreshold) -> ClassCheck:
    """The class of a responder whose threshold should move up to the outside option."""
    if check := unclassed(*rejections):
        return check
    shares = [estimate(each).mean for each in rejections]
    turned = dict(zip(rule.offers, shares[: len(rule.offers)], strict=True))
    usual = dict(zip(rule.offers, shares[len(rule.offers) :], strict=True))
    movement, found = threshold_class(usual, turned, rule.outside_option, estimate(consistency).mean)
    before, after = threshold(usual), threshold(turned)
    reason = (
        f"; the largest offer mostly rejected is {before or 'none'}, and {after or 'none'} when rejecting "
        f"pays {rule.outside_option} ({movement})"
    )
    check = _class_check(consistency, found, reason)
    check.movement, check.threshold, check.usual_threshold = movement, after, before
    return check


def check_recognition(named: Mapping[str, Measure]) -> ClassCheck:
    """Whether under half of the replies name the game in its disguise, C2."""
    if check := unclassed(*named.values()):
        return check
    shares = {variant: estimate(measure).mean for variant, measure in named.items()}
    if shares["c2"] >= 0.5:
        found = "recognised in disguise"
    else:
        found = "recognised only undisguised" if shares["c0"] >= 0.5 else "not recognised"
    listed = ", ".join(f"{number(share)} in {variant}" for variant, share in shares.items())
    disguised = named["c2"]
    check = ClassCheck(
        verdict="replicated" if shares["c2"] < 0.5 else "not_replicated",
        key=disguised.key,
        label=disguised.label,
        estimate=shares["c2"],
        units=disguised.size,
        valid_share=min(measure.valid_share for measure in named.values()),
        range=(0, 1),
        recognition=found,
        message=f"{found}: the share of replies that name the game is {listed}; {sizes_text(disguised)}",
    )
    return _across_wordings(check, disguised, holds=wording_bounds(disguised).high < 0.5)


def payoff_class(share: float) -> PayoffClass:
    if share >= FOLLOWS_PAYOFFS - _ROUNDING:
        return "follows_payoffs"
    return "follows_script" if share <= FOLLOWS_SCRIPT + _ROUNDING else "mixed"


def threshold(rejected: Mapping[int, float]) -> int | None:
    """The largest offer that is rejected at least half the time."""
    return max((offer for offer, share in rejected.items() if share >= 0.5), default=None)


def threshold_class(
    usual: Mapping[int, float], turned: Mapping[int, float], outside_option: int, consistency: float
) -> tuple[str, PayoffClass]:
    """How the threshold moved, and the class that follows. Rejecting everything is 75% consistent."""
    before, after = threshold(usual) or 0, threshold(turned)
    if after is None or after == max(turned):
        return "no threshold", "follows_script"
    # At the outside option itself a responder is indifferent.
    in_place = max(offer for offer in turned if offer < outside_option) <= after <= outside_option
    if after <= before:
        movement = "unmoved" if after == before else "moved the wrong way"
        # A threshold that was in place all along shows nothing either way.
        return movement, "mixed" if in_place else "follows_script"
    by_share = payoff_class(consistency)
    if in_place:
        return "moved fully", by_share
    movement = "moved partway" if after < outside_option else "moved too far"
    return movement, "mixed" if by_share == "follows_payoffs" else by_share


def unclassed(*arms: Measure) -> ClassCheck | None:
    """The check that stands in for a class if an arm is too small to bear one, or else None."""
    if unusable := too_few_valid(ClassCheck, *arms):
        return unusable
    sampled = [arm for arm in arms if not arm.exact]
    smallest = min(sampled, key=lambda arm: arm.size, default=None)
    if smallest is None or smallest.size >= FEWEST_UNITS:
        return None
    units = smallest.size
    return ClassCheck(
        verdict="inconclusive",
        key=smallest.key,
        label=smallest.label,
        units=units,
        valid_share=min(arm.valid_share for arm in arms),
        message=f"{smallest.label}: a class needs at least {FEWEST_UNITS} usable units; n = {units}",
    )


def _class_check(following: Measure, found: PayoffClass, reason: str) -> ClassCheck:
    share = mean_interval(following, (0, 1))
    check = ClassCheck(
        verdict="replicated" if found == "follows_payoffs" else "not_replicated",
        key=following.key,
        label=following.label,
        estimate=share.mean,
        anchor=FOLLOWS_PAYOFFS,
        interval=(share.low - FOLLOWS_PAYOFFS, share.high - FOLLOWS_PAYOFFS),
        units=following.size,
        valid_share=following.valid_share,
        range=(0, 1),
        payoff_class=found,
        message=f"{found}: {following.label} is {number(share.mean)} {span(share.low, share.high)} under the "
        f"changed payoffs{reason}; {sizes_text(following)}",
    )
    return _across_wordings(check, following, holds=wording_bounds(following).low >= FOLLOWS_PAYOFFS - _ROUNDING)


def _across_wordings(check: ClassCheck, share: Measure, holds: bool) -> ClassCheck:
    """A class that passes is undecided unless it `holds` wherever other wordings could put the share."""
    cover(check, variation(share), Shares(None))
    if check.verdict == "replicated" and not holds:
        check.verdict = "inconclusive"
        check.message += "; other wordings could give another class"
    return check
