"""How many units a study is played with, and up to which size its answers are enumerated."""

from itertools import accumulate
from math import ceil, prod
from operator import mul

from pytest_humanbench.games.base import ONE_SHOT, Game, Profile, Size, Sizes
from pytest_humanbench.studies.questionnaire.items import Item, Options, Range
from pytest_humanbench.studies.questionnaire.materials import Materials
from pytest_humanbench.studies.questionnaire.trials import ListedTrials
from pytest_humanbench.subjects.allowed import scorable_count

# How often each row of a table of trials is met in a baseline cell, and in a perturbed one.
MEETINGS: dict[Profile, Size] = {"quick": Size(5, 2), "standard": Size(20, 5), "paper": Size(20, 5)}
FEWEST_IN_FAMILY = 10  # with fewer, sampling would swamp its part in likeness
UNITS_A_KIND = 10  # of a population, on average, so that the rarest is met too
MOST_DEFAULT_UNITS = 20_000
MOST_PATHS = 20_000  # each is stored as a unit


def sizes(materials: Materials, units: int | None, variants: bool = False) -> Sizes:
    """The study's own `units`; or else enough to meet each trial often, and each participant once."""
    if units:
        return {
            profile: Size(min(units, size.baseline) if profile == "quick" else units, min(units, size.perturbed))
            for profile, size in ONE_SHOT.items()
        }
    trials = materials.trials
    to_meet_all = len(trials.rows) / trials.each if isinstance(trials, ListedTrials) else 0
    people = len(materials.participants) if materials.participants else 0
    people *= UNITS_A_KIND if materials.participants and materials.participants.counts else 1
    fewest = FEWEST_IN_FAMILY if variants else 0

    def enough(usual: int, meetings: int, people: int = 0) -> int:
        return min(MOST_DEFAULT_UNITS, max(usual, ceil(to_meet_all * meetings), people))

    return {
        profile: Size(
            enough(size.baseline, max(fewest, MEETINGS[profile].baseline), 0 if profile == "quick" else people),
            enough(size.perturbed, MEETINGS[profile].perturbed),
        )
        for profile, size in ONE_SHOT.items()
    }


def most_paths(materials: Materials, units: int) -> int:
    """The usual limit, or more where enumerating takes no more requests than sampling `units` would."""
    most = Game.most_paths
    for condition in materials.design.conditions.values():
        answers = list(map(_answers, materials.questions(condition)))
        # The paths that lead to each question, and at last those that lead through all.
        *requests, paths = accumulate(answers, mul, initial=prod(materials.dimensions(condition)))
        if sum(requests) <= units * len(answers) and max(answers) <= Game.most_paths and paths <= MOST_PATHS:
            most = max(most, paths)
    return most


def _answers(item: Item) -> int:
    if isinstance(item.shape, Options):
        return len(item.shape.texts)
    return scorable_count(item.shape.amount) if isinstance(item.shape, Range) else 0
