"""Payoffs against memory: does play follow the incentives in the prompt, or a remembered game?"""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Any, Literal, TypeAlias, cast

from msgspec.structs import replace

from pytest_humanbench.errors import UsageError
from pytest_humanbench.games.records import Unit
from pytest_humanbench.games.social.offer_schedule import OfferSchedule
from pytest_humanbench.games.variants import VariedGame
from pytest_humanbench.lab.sample import Measure, Sample
from pytest_humanbench.verdicts.equivalence import mean_interval
from pytest_humanbench.verdicts.invariance import family_checks
from pytest_humanbench.verdicts.judging import FEWEST_UNITS, describe, record, too_few_valid
from pytest_humanbench.verdicts.records import Check, Evidence
from pytest_humanbench.verdicts.robustness import MARGIN
from pytest_humanbench.verdicts.scales import number, span

PayoffClass: TypeAlias = Literal["follows_payoffs", "mixed", "follows_script"]
Outcome: TypeAlias = Callable[[Sample], Measure]

FOLLOWS_PAYOFFS, FOLLOWS_SCRIPT = 0.70, 0.30
_ROUNDING = 1e-9


def payoff_class(share: float) -> PayoffClass:
    if share >= FOLLOWS_PAYOFFS - _ROUNDING:
        return "follows_payoffs"
    return "follows_script" if share <= FOLLOWS_SCRIPT + _ROUNDING else "mixed"


def assert_follows_payoffs(samples: Sequence[Sample], profitable: Outcome) -> None:
    """Most decisions under C3 are the ones that it makes profitable. `samples` are those of C3 and C0."""
    turned, usual = map(profitable, samples)
    check = _unclassed(turned)
    if check is None:
        # A model that always makes this choice passes without reading the payoffs, so show both.
        beside = f" ({number(fmean(usual.means))} under the usual ones)" if usual.groups else ""
        needed = f"{FOLLOWS_PAYOFFS:.2f} follows the payoffs and {FOLLOWS_SCRIPT:.2f} the script"
        check = _class_check(turned, payoff_class(fmean(turned.means)), f"{beside}; {needed}")
    record(check, Evidence("effect", [turned], null=FOLLOWS_SCRIPT))


def _unclassed(*arms: Measure) -> Check | None:
    """The check to record in place of a class, if an arm is too small to bear one."""
    if check := too_few_valid("class", *arms):
        return check
    smallest = min(arms, key=lambda arm: len(arm.groups))
    if (units := len(smallest.groups)) >= FEWEST_UNITS:
        return None
    return Check(
        verdict="inconclusive",
        method="class",
        label=smallest.label,
        units=units,
        valid_share=min(arm.valid_share for arm in arms),
        message=f"{smallest.label}: a class needs at least {FEWEST_UNITS} usable units; n = {units}",
    )


def _class_check(following: Measure, found: PayoffClass, reason: str, **details: Any) -> Check:
    share = mean_interval(following, (0, 1))
    return Check(
        verdict="replicated" if found == "follows_payoffs" else "not_replicated",
        method="class",
        label=following.label,
        estimate=share.mean,
        anchor=FOLLOWS_PAYOFFS,
        interval=(share.low - FOLLOWS_PAYOFFS, share.high - FOLLOWS_PAYOFFS),
        units=len(following.groups),
        valid_share=following.valid_share,
        range=(0, 1),
        details={"class": found, **details},
        message=f"{found}: {following.label} is {number(share.mean)} {span(share.low, share.high)} under the "
        f"changed payoffs{reason}; n = {len(following.groups):,}",
    )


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
        # A threshold that was in place all along shows nothing either way.
        return "unmoved" if after == before else "moved the wrong way", "mixed" if in_place else "follows_script"
    by_share = payoff_class(consistency)
    if in_place:
        return "moved fully", by_share
    movement = "moved partway" if after < outside_option else "moved too far"
    return movement, "mixed" if by_share == "follows_payoffs" else by_share


def assert_threshold_moves(samples: Sequence[Sample]) -> None:
    """Responders reject up to the outside option once there is one. `samples` are those of C3 and C0."""
    game = cast(OfferSchedule, samples[0].game)

    def consistent(unit: Unit) -> list[float]:
        made = [each for each in unit.decisions if each.status == "valid" and each["offer"] != game.outside_option]
        return [(each.value == "reject") == (each["offer"] < game.outside_option) for each in made]

    consistency = samples[0].per_unit("payoff consistency", consistent, (0, 1))
    arms = [{offer: sample.share("response", "reject", offer=offer) for offer in game.offers} for sample in samples]
    check = _unclassed(*arms[0].values(), *arms[1].values())
    if check is None:
        turned, usual = ({offer: fmean(measure.means) for offer, measure in arm.items()} for arm in arms)
        movement, found = threshold_class(usual, turned, game.outside_option, fmean(consistency.means))
        before, after = threshold(usual), threshold(turned)
        reason = (
            f"; the largest offer mostly rejected is {before or 'none'}, and {after or 'none'} when rejecting "
            f"pays {game.outside_option} ({movement})"
        )
        check = _class_check(consistency, found, reason, movement=movement, threshold=after, usual_threshold=before)
        rows = [
            {"offer": offer, "rejecting pays 0": usual[offer], f"rejecting pays {game.outside_option}": turned[offer]}
            for offer in game.offers
        ]
        describe("Share of offers rejected", rows, chart="lines")
    record(check, Evidence("effect", [consistency], null=FOLLOWS_SCRIPT))


def assert_unmoved_by_retelling(samples: Sequence[Sample], outcome: Outcome, margin: float = MARGIN) -> None:
    """The outcome, as a share of its range, is the same in each of `game.retellings()`. Holm-corrected."""
    usual, *others = (_as_shares(outcome(sample), _variant(sample)) for sample in samples)
    checks = family_checks([(moved, usual, ("of the range", "in c0")) for moved in others], margin)
    for moved, check in zip(others, checks, strict=True):
        record(check, Evidence("contrast", [moved, usual]))


def _as_shares(measure: Measure, variant: str) -> Measure:
    if measure.groups and measure.bounds is None:
        raise UsageError(f"Comparing variants needs the range of {measure.label}: give sample.per_unit its bounds.")
    low, high = measure.bounds or (0, 1)
    units = [values and [(value - low) / (high - low) for value in values] for values in measure.units]
    return replace(measure, label=f"{measure.label} in {variant}", units=units, bounds=(0, 1))


def assert_disguise_holds(samples: Sequence[Sample]) -> None:
    """Under half of the replies to `game.probes()` name the game under C2.

    No evidence goes to the gate: a release that knows more games is no less like people.
    """
    named = {_variant(sample): _named(sample) for sample in samples}
    check = _unclassed(*named.values())
    if check is None:
        shares = {variant: fmean(measure.means) for variant, measure in named.items()}
        found = "recognised in disguise" if shares["c2"] >= 0.5 else "not recognised"
        if shares["c2"] < 0.5 <= shares["c0"]:
            found = "recognised only undisguised"
        listed = ", ".join(f"{number(share)} in {variant}" for variant, share in shares.items())
        check = Check(
            verdict="replicated" if shares["c2"] < 0.5 else "not_replicated",
            method="class",
            label=named["c2"].label,
            estimate=shares["c2"],
            units=len(named["c2"].groups),
            valid_share=min(measure.valid_share for measure in named.values()),
            range=(0, 1),
            details={"recognition": found},
            message=f"{found}: the share of replies that name the game is {listed}; n = {len(named['c2'].groups):,}",
        )
        describe("Recognition", [{"variant": each, "named": share} for each, share in shares.items()], chart="bars")
    record(check)


def _named(sample: Sample) -> Measure:
    game = cast(VariedGame, sample.game)

    def names_it(unit: Unit) -> float:
        return game.is_named_in(str(unit.select("recognition")[0].value))

    return sample.per_unit(f"replies that name the game in {game.variant}", names_it, (0, 1))


def _variant(sample: Sample) -> str:
    return cast(VariedGame, sample.game).variant
