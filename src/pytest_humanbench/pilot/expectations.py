"""What a plan assumes, and where each figure comes from. A model's figures only ever speak of the model."""

from collections import Counter
from dataclasses import dataclass
from math import isfinite, sqrt
from statistics import fmean

from pytest_humanbench.errors import UsageError
from pytest_humanbench.evidence.estimates import spread, variation
from pytest_humanbench.evidence.measures import measures_of
from pytest_humanbench.findings.checks.validity import why_unusable
from pytest_humanbench.people.anchors import Anchors
from pytest_humanbench.pilot.estimands import Estimand
from pytest_humanbench.results.played import PlayedStudy
from pytest_humanbench.stats.planning import Assumed
from pytest_humanbench.studies.questionnaire.finding_parts import hypotheses
from pytest_humanbench.studies.questionnaire.items import Range
from pytest_humanbench.studies.questionnaire.measures import Outcome
from pytest_humanbench.studies.questionnaire.study import Study

# Of the range, where no pilot tells. A small model's levels can vary twice as much.
WORDING_SD = {"difference": 0.05, "mean": 0.1}
_FEWEST_WORDINGS = 4  # of a pilot whose spread between them is used


@dataclass(frozen=True)
class Expectation:
    assumed: Assumed
    sources: list[str]  # a sentence for each figure


def expectation(
    study: Study,
    estimand: Estimand,
    anchors: Anchors,
    pilot: PlayedStudy | None,
    sd: float | None,
    wording_sd: float | None,
) -> Expectation:
    quantity = estimand.quantity
    low, high = quantity.outcome.bounds or (0, 1)
    width, sides = high - low, Counter(game for side in quantity.sides for game in side.selection.games)
    is_paired = max(sides.values()) > 1
    weights = {game: 1 / len(side.selection.games) for side in quantity.sides for game in side.selection.games}
    sd, source = (sd, "as given") if sd else _anchored_sd(study, estimand, anchors, is_paired)
    if sd > width * max(sides.values()) / 2 * 1.05:
        raise UsageError(f"An SD of {sd:g} is impossible for answers from {low:g} to {high:g}. Give it in those units.")
    sources = [f"People's SD{' of paired differences' * is_paired} is {sd:.3g}, {source}."]
    unit_sd, piloted = _piloted(estimand, pilot)
    sources.append(f"The model's is {'taken as the same' if unit_sd is None else f'{unit_sd:.3g}, from its run'}.")
    source = "as given" if wording_sd is not None else "assumed" if piloted is None else "roughly, from its run"
    wording_sd = next(each for each in (wording_sd, piloted, WORDING_SD[estimand.kind] * width) if each is not None)
    sources.append(f"Its {estimand.kind} varies between wordings with an SD of {wording_sd:.3g}, {source}.")
    step = _step(study, quantity.outcome)
    assumed = Assumed(list(weights.values()), width, sd, sd if unit_sd is None else unit_sd, wording_sd, step)
    return Expectation(assumed, sources)


def _step(study: Study, outcome: Outcome) -> float:
    """Between the values that a person can have, roughly."""
    item, trials = outcome.items[0], study.materials.trials
    decimals = item.shape.amount.decimals if isinstance(item.shape, Range) else 0
    averaged = 1 if not outcome.score or outcome.score.summed else len(outcome.items)
    return 0.0 if item.transform else 0.1**decimals / averaged / (trials.each if trials and not item.once else 1)


def _anchored_sd(study: Study, estimand: Estimand, anchors: Anchors, is_paired: bool) -> tuple[float, str]:
    """From the anchors that the study names for this very quantity, or else for levels of its measure."""
    quantity, named = estimand.quantity, list(hypotheses(study))
    own = [need for each in named if each.quantity == quantity for need in each.needs]
    levels = [need for each in named if each.quantity.outcome == quantity.outcome for need in each.needs]
    for needs in (own, [] if is_paired else levels):
        found = [anchors[need.id] for need in needs if need.id in anchors]
        usable = [each for each in found if each.difference == is_paired and each.has_level and not each.options]
        if sds := list(filter(None, (each.sd if is_paired else each.people_sd for each in usable))):
            return sqrt(fmean(each**2 for each in sds)), f"from {usable[0].study.citation}"
    what = "each person's difference between the levels" if is_paired else "people's answers within a condition"
    most = " For a share, 0.5 is always enough." if quantity.outcome.bounds == (0, 1) and not is_paired else ""
    raise UsageError(
        f"A plan needs the SD of {what}, for {quantity.outcome.key({})}. Give it with --sd, from a paper or a few "
        f"people. A model's own will not do: models mostly vary far less.{most}"
    )


def _piloted(estimand: Estimand, pilot: PlayedStudy | None) -> tuple[float | None, float | None]:
    """The model's SD between units, and between wordings."""
    if not pilot or not pilot.study or any(game.name not in pilot.samples for game in estimand.quantity.games):
        return None, None
    asked = {name: item.bounds for name, item in pilot.study.items.items()}
    if any(asked.get(item.name) != item.bounds for item in estimand.quantity.outcome.items):
        return None, None
    operand = estimand.quantity.operand(pilot.samples)
    measures = measures_of(operand)
    if any(why_unusable(measure) or measure.size < 2 for measure in measures):
        return None, None
    found = variation(operand)
    is_told = found.wordings >= _FEWEST_WORDINGS and isfinite(found.wording_sd)
    return sqrt(fmean(spread(measure) ** 2 for measure in measures)), found.wording_sd if is_told else None
