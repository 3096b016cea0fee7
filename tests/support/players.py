"""Scripted players judged by the real findings, in memory and without pytest or a server.

A player is a function from a Turn to its answer; None is a refusal.
"""

import asyncio
from dataclasses import replace
from functools import cache
from pathlib import Path

import msgspec

from pytest_humanbench.evidence.sample import Sample
from pytest_humanbench.findings.cases import Case, Design
from pytest_humanbench.findings.judging import judge
from pytest_humanbench.games.generator import unit_wording
from pytest_humanbench.games.records import Unit
from pytest_humanbench.games.table import Table
from pytest_humanbench.lab.cells import Cell
from pytest_humanbench.lab.journal import plain
from pytest_humanbench.lab.plan import Planner
from pytest_humanbench.lab.roster import make_roster
from pytest_humanbench.people.anchors import Anchors
from pytest_humanbench.results.tiers import grade_claims
from pytest_humanbench.runner.storing import unjudged_findings
from pytest_humanbench.settings import Settings
from pytest_humanbench.studies.loader import packaged_findings
from pytest_humanbench.subjects.players import PlayerSubject, uniform_answer
from pytest_humanbench.subjects.render import render

MODEL = "scripted"
anchors = cache(Anchors)


@cache
def _planner():
    """Plans as for a prompted model, so that a perturbation applies wherever it would for one."""
    return Planner(make_roster(Settings(model=(MODEL,), url=("http://127.0.0.1:1/v1",))))


class _Seated(PlayerSubject):
    """Sees options in the order shown, and finds the cell's perturbation in `turn.seat.state`."""

    def __init__(self, player, perturbation):
        super().__init__(player)
        object.__setattr__(self, "perturbation", perturbation)

    async def respond(self, turn):
        turn.seat.state["perturbation"] = self.perturbation
        if (self.perturbation.style.order == "reversed") != turn.game.reverses_in(turn.seat.wording):
            turn = replace(turn, answer=render(turn, self.perturbation.style, "marker").answer)
        return await super().respond(turn)


class Scripted:
    """A source of cells that one player plays, each once."""

    def __init__(self, player, seed=0):
        self.player, self.seed = player, seed
        self._samples, self._checked = {}, set()

    def check(self, cell):
        if cell.perturbation.level and cell.key not in self._checked:
            asyncio.run(_planner().plan(cell))
            self._checked.add(cell.key)

    def sample(self, cell):
        if cell.key not in self._samples:
            self._samples[cell.key] = Sample(cell.id, cell.played_game, asyncio.run(self._play(cell)))
        return self._samples[cell.key]

    async def _play(self, cell):
        subject = _Seated(self.player, cell.perturbation)
        units = []
        for number in range(1, cell.units + 1):
            seed, wording = cell.unit_seed(self.seed, number), unit_wording(number, cell.wordings)
            units.append(await Table(cell.played_game, number, seed, subject, [subject], wording, cell.wordings).play())
        # As findings see them: after a trip through the store.
        return msgspec.json.decode(msgspec.json.encode(units, enc_hook=plain), type=list[Unit])


def play(game, player, units=1, seed=0):
    """The Sample of one baseline cell."""
    return Scripted(player, seed).sample(Cell(MODEL, game, units))


def judge_all(player, *names, seed=0, perturbation=("baseline",), cells=Scripted, **settings):
    """Judge the packaged findings whose id or game is in `names`. `perturbation=()` takes the profile's."""
    settings = {"profile": "standard", "perturbation": perturbation, **settings}
    design = Design.load(Settings(model=(MODEL,), root=str(Path(__file__).parent), **settings))
    source = cells(player, seed)
    findings = [each for each in packaged_findings().values() if each.id in names or each.game in names]
    assert findings, f"no finding among {names}"
    cases = [Case(each, MODEL, chosen, design) for each in findings for chosen in design.selected(each)]
    return design, [judge(case, source, anchors()) for case in cases]


def results(player, *names, **settings):
    """FindingResults by id, under one perturbation (default: the baseline)."""
    return {case.result.id: case.result for case in judge_all(player, *names, **settings)[1]}


def verdicts(player, *names, **settings):
    return {id: result.verdict for id, result in results(player, *names, **settings).items()}


def claims(player, *games, **settings):
    """The graded Claims by name, from all the profile's perturbations."""
    design, judged = judge_all(player, *games, perturbation=(), **settings)
    found = [case.result for case in judged]
    have = {(result.id, result.perturbation) for result in found}
    unjudged = list(unjudged_findings(design, packaged_findings().values(), have))
    return {claim.claim: claim for claim in grade_claims(found, unjudged)}


def uniform(turn):
    return uniform_answer(turn.answer, turn.rng)


def drawn_from(anchor_id, rng):
    """One answer from an anchor's human distribution."""
    anchor = anchors()[anchor_id]
    return rng.choices(anchor.values, anchor.counts)[0]
