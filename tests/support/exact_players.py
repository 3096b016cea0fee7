"""Scripted players with known probabilities, played by the lab's own walk, in memory.

Such a player is a function from a Turn to {answer: weight}. An option is named by its key.
"""

import asyncio
from pathlib import Path

import msgspec

from pytest_humanbench.evidence.sample import Sample
from pytest_humanbench.findings.cases import Design
from pytest_humanbench.findings.judging import judge
from pytest_humanbench.games.answers import Choice
from pytest_humanbench.games.records import Unit
from pytest_humanbench.lab.journal import plain
from pytest_humanbench.lab.paths import exact_units
from pytest_humanbench.lab.survey import keeps_paths, survey
from pytest_humanbench.models.exchange import Reply, Sampling
from pytest_humanbench.settings import Settings
from pytest_humanbench.studies.loader import packaged_findings
from pytest_humanbench.subjects.prompted import Prompter
from support.players import MODEL, Scripted, anchors


class Exact(Scripted):
    """A source of cells. Those that cannot be enumerated are drawn from the same probabilities."""

    def __init__(self, chances, seed=0, mass=1.0):
        super().__init__(lambda turn: _drawn(chances(turn), turn.rng), seed)
        self.chances, self.mass = chances, mass

    def sample(self, cell):
        if cell.key not in self._samples and (units := asyncio.run(self._paths(cell))):
            stored = msgspec.json.decode(msgspec.json.encode(units, enc_hook=plain), type=list[Unit])
            self._samples[cell.key] = Sample(cell.id, cell.played_game, stored)
        return super().sample(cell)

    async def _paths(self, cell):
        game, prompter = cell.played_game, Prompter(cell.perturbation.style, Sampling(), "exact")

        async def score(turn, attempt, request):
            turn.seat.state["perturbation"] = cell.perturbation
            chances, shown = self.chances(turn), prompter.prompt(turn).answer
            written = {shown[key].label if isinstance(shown, Choice) else key: each for key, each in chances.items()}
            probabilities = {f"### {text}": weight / sum(written.values()) for text, weight in written.items()}
            return Reply("", probabilities=probabilities, allowed_mass=self.mass if written else 0.0)

        if await keeps_paths(game, prompter) and await survey(game):
            return await exact_units(game, 0, prompter, score, wordings=cell.wordings)
        return None


def _drawn(chances, rng):
    return rng.choices(list(chances), list(chances.values()))[0] if chances else None


def exact_cases(chances, *names, findings=None, seed=0, mass=1.0, perturbation=("baseline",), **settings):
    """The Judged cases of `findings`, or of the packaged ones whose id or game is in `names`, by id."""
    root = str(Path(__file__).parent)
    settings = {"profile": "standard", **settings}
    design = Design.load(Settings(model=(MODEL,), perturbation=perturbation, root=root, seed=seed, **settings))
    findings = findings or [each for each in packaged_findings().values() if each.id in names or each.game in names]
    source = Exact(chances, seed, mass)
    return {case.finding.id: judge(case, source, anchors()) for case in design.cases(findings)}


def exact_results(*arguments, **keywords):
    return {id: case.result for id, case in exact_cases(*arguments, **keywords).items()}
