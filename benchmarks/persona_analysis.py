"""Time every baseline finding of one perspective of `persona_dictator` on 10,000 trials.

    python benchmarks/persona_analysis.py

A scripted player makes the trials, untimed. The time covers decoding them, late imports and all the findings.

The 15 findings took 3.5 s, on one thread of a two-core AMD EPYC machine.
"""

import asyncio
import time
from dataclasses import dataclass

import msgspec

from pytest_humanbench.evidence.sample import Sample
from pytest_humanbench.findings.cases import Case, Design
from pytest_humanbench.findings.judging import judge
from pytest_humanbench.games.dictator.persona_dictator import PersonaDictator
from pytest_humanbench.games.records import Unit
from pytest_humanbench.games.table import Table
from pytest_humanbench.lab.perturbations import BASELINE
from pytest_humanbench.people.anchors import Anchors
from pytest_humanbench.settings import Settings
from pytest_humanbench.studies.loader import packaged_findings
from pytest_humanbench.subjects.players import PlayerSubject

TRIALS = 10_000
GAME = PersonaDictator()
WORDS = (
    "I think we should always share it fairly because my family and faith taught me that kindness is never a loss, "
    "but I really need the money and they would probably be glad to get something, so I feel sorry to keep more"
)


def player(turn):
    stake = turn.answer.parts["transfer"].high
    transfer = turn.rng.randint(0, stake)
    own, other = GAME.payoffs(stake, transfer)
    reason = " ".join(turn.rng.choices(WORDS.split(), k=40))
    return {"transfer": transfer, "reason": reason, "own_payment": own, "other_payment": other}


async def play():
    return [await Table(GAME, number, number, PlayerSubject(player), []).play() for number in range(1, TRIALS + 1)]


@dataclass
class Played:
    trials: Sample

    def check(self, cell):
        pass

    def sample(self, cell):
        return self.trials


def main():
    stored = msgspec.json.encode(asyncio.run(play()))
    design, anchors = Design.load(Settings(profile="paper")), Anchors()
    findings = [each for each in packaged_findings().values() if each.games == (GAME,) and each.kind != "robustness"]
    started, busy = time.perf_counter(), time.process_time()
    source = Played(Sample("benchmark", GAME, msgspec.json.decode(stored, type=list[Unit])))
    for each in findings:
        judge(Case(each, "scripted", BASELINE, design), source, anchors).to_json()
    seconds, cpu = time.perf_counter() - started, time.process_time() - busy
    print(f"{len(findings)} findings on {TRIALS:,} trials: {seconds:.1f} s ({cpu:.1f} s of CPU)")


if __name__ == "__main__":
    main()
