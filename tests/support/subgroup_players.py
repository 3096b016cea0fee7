"""Players beside the panel's people, judged by the check of subgroups, with no study in between."""

import numpy as np

from pytest_humanbench.evidence.blocks import Block
from pytest_humanbench.evidence.comparisons import Subgroups
from pytest_humanbench.evidence.measures import Measure
from pytest_humanbench.findings.checks.subgroups import check_subgroups


def measure_of(labels, values, wordings=1, bounds=(1, 5)):
    """Sampled units, which take the wordings in turn."""
    blocks = [
        Block(
            [[float(each)] for each in values[at::wordings]],
            at,
            problems=[[str(each)] for each in labels[at::wordings]],
        )
        for at in range(wordings)
    ]
    return Measure("cell", "answer", "answer", blocks, bounds)


def by_group(groups, values):
    return {str(name): np.asarray(values)[groups == name].tolist() for name in np.unique(groups)}


def checked(aspect, measure, groups, answers, personas=None, family=2):
    own = {} if personas is None else by_group(groups, np.asarray(personas).astype(str))
    return check_subgroups(measure, Subgroups(aspect, family, by_group(groups, answers), own))


def stretched(groups, answers, between=1.0, within=1.0):
    """The answers, with the groups' differences and the variety within them multiplied."""
    places = np.unique(groups, return_inverse=True)[1]
    means = (np.bincount(places, answers) / np.bincount(places))[places]
    return answers.mean() + between * (means - answers.mean()) + within * (answers - means)


def split_verdicts(groups, answers, bounds, rng, wordings=12):
    """Half of the people are the judges. The others answer as themselves, as anybody, and with doubled differences."""
    order = rng.permutation(answers.size)
    judges, players = order[::2], order[1::2]
    own, theirs = groups[players], answers[players]
    played = {"held out": theirs, "ignores": rng.permutation(theirs), "doubles": stretched(own, theirs, between=2)}
    return {
        (name, aspect): checked(aspect, measure_of(own, values, wordings, bounds), groups[judges], answers[judges])
        for name, values in played.items()
        for aspect in (("differences", "variety") if name == "held out" else ("differences",))
    }
