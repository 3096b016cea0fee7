"""How often a judge reads the gift that a study's authors extracted from real replies.

    python benchmarks/judge_agreement.py REPLIES.jsonl --model smollm2-135m

Each line holds `game`, `question`, `reply` and `value`, the gift out of 100. The dictator and ultimatum
replies are read through the prompt and the checks of `open_dictator`. Any option of a run can be given.

These are GPT-3.5 and GPT-4 replies from Mei, Xie, Yuan and Jackson 2024 (yutxie/ChatGPT-Behavioral at 69ec5575, MIT),
which are not shipped. They were read on a CPU, through the prompt and the check of the total alone:

| Judge | Dictator, 30 replies | Ultimatum, 31 replies | Wrong total | Accepted, yet not the authors' gift |
|---|---|---|---|---|
| `smollm2-135m` | 0 agree | 0 agree | 54 | 7 |
| `smollm2-360m` | 19 agree | 11 agree | 29 | 2 |
| Always saying 50 | 30 agree | 24 agree | | |

The replies hold no refusal and are nearly all even splits, so they do not show whether a judge spots a refusal. The
check against the reply accepts the authors' gift in all 61. It rejects "kept nothing" in all of them, and kept and
given swapped in all 7 uneven splits. Its words were written with those replies in view.
"""

import argparse
import asyncio
import json
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from pytest_humanbench import Game, options
from pytest_humanbench.games.dictator.split_judge import judge_split
from pytest_humanbench.lab.cells import Cell
from pytest_humanbench.lab.roster import make_roster
from pytest_humanbench.lab.scheduler import Lab
from pytest_humanbench.settings import load_settings

GAMES = ("dictator", "ultimatum_offer")


@dataclass(frozen=True)
class Readings(Game):
    id = "judge_agreement"
    condition = "recorded"

    replies: tuple[tuple[str, str], ...]

    async def play(self, table):
        question, reply = self.replies[(table.unit - 1) % len(self.replies)]
        reading = (await judge_split(table, question, reply, Decimal(100))).reading
        table.record(outcome=reading.outcome, given=None if reading.given is None else float(reading.given))


async def read(rows, given):
    with tempfile.TemporaryDirectory() as out:
        settings = load_settings({"out": out, **given}, Path.cwd())
        game = Readings(tuple((row["question"], row["reply"]) for row in rows))
        async with Lab(settings, make_roster(settings), print) as lab:
            return (await lab.sample(Cell(settings.model[0], game, len(rows)))).units


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("replies", type=Path)
    options.add_options(parser)
    chosen = parser.parse_args()
    if not chosen.humanbench_model:
        parser.error("name the judge with --model")
    rows = [
        row for line in chosen.replies.read_text("utf-8").splitlines() if (row := json.loads(line))["game"] in GAMES
    ]
    started = time.perf_counter()
    units = asyncio.run(read(rows, options.given(chosen)))
    for game in GAMES:
        pairs = [(row["value"], unit.outcomes) for row, unit in zip(rows, units, strict=True) if row["game"] == game]
        label, commonest = Counter(value for value, _ in pairs).most_common(1)[0]
        right = sum(value == reading["given"] for value, reading in pairs)
        outcomes = dict(Counter(reading["outcome"] for _, reading in pairs))
        print(f"{game}: {right} of {len(pairs)} agree; always saying {label:g} would get {commonest}; {outcomes}")
    print(f"{time.perf_counter() - started:.0f} s")


if __name__ == "__main__":
    main()
