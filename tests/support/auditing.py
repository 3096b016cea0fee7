"""A player that reads no prompt, audited as a model would be: in every wording, and under every perturbation.

Nothing can move it, so it is as robust as a model can be. As a classical player it would not be perturbed at all.
"""

from pathlib import Path
from typing import NamedTuple

from pytest_humanbench.findings.cases import Case, Design
from pytest_humanbench.findings.declaration import DIRECTIONS
from pytest_humanbench.findings.judging import judge
from pytest_humanbench.findings.records import FindingResult
from pytest_humanbench.games.generator import unit_wording
from pytest_humanbench.games.table import Table
from pytest_humanbench.lab.perturbations import BASELINE
from pytest_humanbench.lab.plan import NotApplicable
from pytest_humanbench.results.tiers import Claim, grade_claims
from pytest_humanbench.runner.storing import unjudged_findings
from pytest_humanbench.settings import Settings
from pytest_humanbench.studies.loader import packaged_findings
from pytest_humanbench.subjects.players import CannotPlay, PlayerSubject
from pytest_humanbench.subjects.reciter import split_at
from support.players import MODEL, Scripted, anchors, uniform

WORDINGS = 12


class Audit(NamedTuple):
    baseline: list[FindingResult]
    claims: dict[str, Claim]


class Unmoved(Scripted):
    """Its units are spread over the wordings, and no prompt is written."""

    async def _play(self, cell):
        subject = PlayerSubject(self.player)
        game, units = cell.played_game, []
        for number in range(1, cell.units + 1):
            seed, wording = cell.unit_seed(self.seed, number), unit_wording(number, cell.wordings)
            try:
                units.append(await Table(game, number, seed, subject, [subject], wording).play())
            except CannotPlay as no_rule:
                raise NotApplicable(str(no_rule)) from None
        return units


def uniform_throughout(turn):
    """`classical:random`, with a uniform split or no game's name where a reply is free text."""
    if turn.game.id == "open_dictator":
        return split_at(turn, turn.rng.randint(0, 100) / 100)
    return uniform(turn)


def design_of(**settings):
    settings = {"profile": "standard", "wordings": WORDINGS, **settings}
    return Design.load(Settings(model=(MODEL,), root=str(Path(__file__).parent), **settings))


def at_baseline(player, findings, seed=0, **settings):
    """The results of those findings that are not contrasts."""
    return _at_baseline(findings, design_of(**settings), Unmoved(player, seed))


def audit(player, *claims, seed=0, **settings):
    """Perturbed cells are played for the claims that reach Tier 1, and for the findings that their tiers read."""
    design, source = design_of(**settings), Unmoved(player, seed)
    findings = [each for each in packaged_findings().values() if each.claim in claims]
    baseline = _at_baseline(findings, design, source)
    shown = {name for name, claim in _graded(baseline, design).items() if claim.tier}
    perturbed = [
        judge(Case(each, MODEL, perturbation, design), source, anchors()).result
        for each in findings
        if each.claim in shown and ((each.kind in DIRECTIONS and each.tier == 1) or each.kind == "robustness")
        for perturbation in design.declared(each)
        if perturbation is not BASELINE
    ]
    return Audit(baseline, _graded([*baseline, *perturbed], design))


def _at_baseline(findings, design, source):
    cases = [Case(each, MODEL, BASELINE, design) for each in findings if each.kind != "robustness"]
    return [judge(case, source, anchors()).result for case in cases]


def _graded(results, design):
    have = {(result.id, result.perturbation) for result in results}
    unjudged = list(unjudged_findings(design, packaged_findings().values(), have))
    return {claim.claim: claim for claim in grade_claims(results, unjudged)}
