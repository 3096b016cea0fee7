"""Real human samples, played through the packaged findings against anchors and margins that were made without them.

A sample plays 300 units, drawn from its own answers, on the findings that its data can answer.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from anchor_sources import human_sites
from anchor_sources.reference import rows, tally
from pytest_humanbench.findings.cases import Case, Design
from pytest_humanbench.findings.judging import judge
from pytest_humanbench.lab.perturbations import BASELINE
from pytest_humanbench.people.margins import with_margins
from pytest_humanbench.settings import Settings
from pytest_humanbench.studies.loader import packaged_findings
from support.players import MODEL, Scripted, anchors

DICTATOR = ("effect", "nothing_or_half", "mechanism", "level", "distribution")
# Only each group's mean is known, so nothing that rests on its members' own contributions can be judged.
WITHOUT_PUNISHMENT = ("decline", "level_first_round", "level_last_round")
WITH_PUNISHMENT = ("punishment_level_first_round", "punishment_level_last_round")


@dataclass(frozen=True)
class HumanSample:
    family: str  # such as "dictator treatments"
    name: str
    findings: list[str]  # the ids of those that its data can answer
    player: Callable
    rebuilt: list = field(default_factory=list)  # the anchors that it had a part in, made again without it


def judged(sample, units=300, **settings):
    """The sample's FindingResults at baseline, by id."""
    settings = {"profile": "standard", **settings}
    design = Design.load(Settings(model=(MODEL,), root=str(Path(__file__).parent), units=units, **settings))
    source, without = Scripted(sample.player), anchors().changed(sample.rebuilt)
    cases = (Case(packaged_findings()[id], MODEL, BASELINE, design) for id in sample.findings)
    return {case.finding.id: judge(case, source, without).result for case in cases}


def held_out_samples(reference):
    """Every sample. The first two families set margins, and are left out in turn."""
    return [*dictator_treatments(reference), *public_goods_cities(reference), *second_samples(reference)]


def dictator_treatments(reference, whole_paper=False):
    """Engel's treatments. The anchor is of other people, and its margin is made without the treatment.

    `whole_paper` leaves out the other treatments of its paper too.
    """
    treatments, anchor = human_sites.dictator_treatments(reference), anchors()["mei2024.dictator_gift"]
    seen = Counter()
    for each in treatments:
        seen[each.paper] += 1
        others = [other for other in treatments if (other.paper != each.paper if whole_paper else other is not each)]
        rebuilt = _remade(anchor, sites=human_sites.dictator_spread(others, anchor))
        name, player = f"{each.paper} ({seen[each.paper]})", dealing({"gift": each.gifts})
        yield HumanSample("dictator treatments", name, _ids("dictator", DICTATOR), player, [rebuilt])


def public_goods_cities(reference):
    """Herrmann's cities. Each unit replays one of the city's groups."""
    arms = {arm: human_sites.cities(reference, arm) for arm in human_sites.ARMS}
    for city in arms["punishment_"]:
        own = {arm: by_city[city] for arm, by_city in arms.items() if city in by_city}
        names = [*WITHOUT_PUNISHMENT, "punishment_sustains", *WITH_PUNISHMENT] if "" in own else WITH_PUNISHMENT
        rebuilt = [each for arm, by_city in arms.items() for each in _without_city(by_city, arm, city)]
        yield HumanSample("public goods cities", city, _ids("public_goods", names), _replaying(own), rebuilt)


def second_samples(reference):
    """Other laboratories' samples of the games that have a single anchor, or a pooled one."""
    gifts = {
        row["sample"]: tally(row["counts"], 100 / float(row["pie"]))
        for row in rows(reference, "games/giving_second_samples", game="dictator")
    }
    gifts["forsythe1994_paid"] = human_sites.forsythe(reference, "dictator", "1")
    gifts["forsythe1994_unpaid"] = human_sites.forsythe(reference, "dictator", "0")
    for name, own in gifts.items():
        yield HumanSample("other dictators", name, _ids("dictator", DICTATOR), dealing({"gift": own}))
    yield from _proposers(reference, gifts)
    yield from _trust_pairs(reference)


def dealing(by_question):
    """A player whose units are the people of a tally. Any other question gets the first of its options."""
    people = {question: list(counted.elements()) for question, counted in by_question.items() if counted}

    def answer(turn):
        return round(dealt(people[turn.question], turn)) if turn.question in people else turn.answer.options[0]

    return answer


def dealt(people, turn):
    """The one of `people` whose unit this is. All take a turn before any takes another, so no seed moves a verdict."""
    rounds_of_turns, place = divmod(turn.seat.table.unit - 1, len(people))
    return people[_shuffled(len(people), rounds_of_turns)[place]]


@cache
def _shuffled(count, seed):
    return np.random.default_rng([count, seed]).permutation(count).tolist()


def _ids(game, names):
    return [f"{game}.{name}" for name in names]


def _remade(anchor, **figures):
    return with_margins(replace(anchor, margin=None, distribution_margin=None, **figures))


def _without_city(by_city, arm, city):
    others = {name: paths for name, paths in by_city.items() if name != city}
    for id, figures in human_sites.city_figures(others, arm).items():
        groups = np.concatenate(list(figures.values()))
        level = {"n": groups.size, "mean": float(groups.mean()), "sd": float(groups.std(ddof=1))}
        anchor = replace(anchors()[id], values=None, counts=None, decision_sd=None, **level)
        yield _remade(anchor, sites=human_sites.city_spread(figures, anchor))


def _replaying(arms):
    def answer(turn):
        if turn.question != "contribution":
            return dict.fromkeys(turn.answer.parts, 0)
        members = turn.game.group_size
        path = dealt(arms["punishment_" if turn.game.punishment else ""], turn)
        total = round(members * path[turn.round - 1])
        return (total + turn.seat.number - 1) // members

    return answer


def _proposers(reference, gifts):
    samples, pooled = human_sites.offer_samples(reference), anchors()["ultimatum_samples.offer"]
    for name, own in samples.items():
        others = human_sites.evenly_pooled([offers for other, offers in samples.items() if other != name])
        # MobLab's people are those of the level's anchor.
        names = ["distribution"] if name == "MobLab" else ["effect", "level", "distribution"]
        player = dealing({"offer": own, "gift": gifts.get(name)})
        yield HumanSample("other proposers", name, _ids("ultimatum", names), player, [_remade(pooled, **others)])

    games = rows(reference, "games/ultimatum_andersen2011", study="cameron1999")
    offers, rejected = Counter(), Counter()
    for row in games:
        offers[round(100 * float(row["offer_share"]))] += int(row["n"])
        rejected[round(100 * float(row["offer_share"]))] += int(row["rejected"])

    propose = dealing({"offer": offers})

    def answer(turn):
        if turn.question == "offer":
            return propose(turn)
        offer = turn.facts["offer"]
        return "reject" if turn.rng.random() < rejected[offer] / offers[offer] else "accept"

    yield HumanSample(
        "other proposers", "cameron1999", _ids("ultimatum", ("level", "distribution", "mechanism")), answer
    )


def _trust_pairs(reference):
    for condition in ("no_history", "social_history"):
        pairs = [
            (int(row["sent"]), int(row["returned"]))
            for row in rows(reference, "rows/trust_berg1995", condition=condition)
        ]

        def answer(turn, pairs=pairs):
            sent, returned = dealt(pairs, turn)
            return sent if turn.question == "sent" else returned

        findings = _ids("trust", ("effect", "mechanism", "level_sent", "distribution_sent"))
        yield HumanSample("trust pairs", f"berg1995_{condition}", findings, answer)
