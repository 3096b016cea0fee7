"""Games through a simulated prefix cache, with the schedule that minds it and with one that does not.

    python benchmarks/prefix_cache.py GAME... [--cache 450000] [--share 1] [--digits] [--silent] [--rate 20000]

The client is the real one. The server has 256 slots and a least-recently-used cache, answers at random after a
log-normal latency, and runs on a virtual clock, so that the figures do not depend on the machine.

Measured with --wordings 1 on the `standard` cells: `beer_game` computes 13.5% of its prompt tokens with the server 94%
busy, against 63.8% with all units let in; the dry run says 13.6%. With --share 0.25 --slots 64 --cache 112500 it
computes 16.4% if the server does not tell its size and 21.1% with a token for each digit, and `regret_auction` 14.5%.
With half that cache, `beer_game` leaves the server 56% busy, and `queue`, whose seats take turns, computes 43.0%
against 47.5%. On vLLM 0.35.0's real scheduler on a CPU (a tiny random model, 10,240 tokens of cache, 8 requests in
flight), 12 groups of `beer_game` over 24 weeks computed 17.9% by vLLM's own count, against 47.8% with all in play; the
dry run said 17.1%.
"""

import argparse
import asyncio
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

from tabulate import tabulate

from pytest_humanbench.findings.cases import Design, plan_cases
from pytest_humanbench.lab.admission import Admission
from pytest_humanbench.lab.compression import unpacked
from pytest_humanbench.lab.plan import Planner
from pytest_humanbench.lab.roster import make_roster
from pytest_humanbench.studies.loader import packaged_findings

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.cached_server import CachedServer, play_on, settings_for


def standard_cells(games, share, wordings):
    settings = settings_for("unused", game=tuple(games), wordings=wordings)
    cases = Design.load(settings).cases(packaged_findings().values())
    plan = asyncio.run(plan_cases(cases, Planner(make_roster(settings))))
    return [replace(each.cell, units=max(1, round(each.cell.units * share))) for each in plan]


def measure(cells, server):
    with tempfile.TemporaryDirectory() as folder:
        plan, calls = play_on(server, folder, cells)
        files = list(Path(folder).glob("*/*/*.zst"))
        packed = sum(path.stat().st_size for path in files)
        plain = sum(len(piece) for path in files for piece in unpacked(path))
    shares = [each.computed_share(calls[each.cell.id], server.block) for each in plan]
    tokens = [calls[each.cell.id] * each.rehearsal.prefixes.prompt_tokens for each in plan]
    return {
        "calls": server.requests,
        "M tokens": server.prompt_tokens / 1e6,
        "computed": server.computed_share,
        "dry run": fmean(shares, tokens),
        "busy": server.busy,
        "seconds": server.seconds,
        "plain MB": plain / 1e6,
        "stored MB": packed / 1e6,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("games", nargs="*", help="played together; the whole battery if none is named")
    parser.add_argument("--cache", type=int, default=450_000, help="tokens")
    parser.add_argument("--block", type=int, default=16)
    parser.add_argument("--slots", type=int, default=256)
    parser.add_argument("--share", type=float, default=1, help="of each cell's units in the standard profile")
    parser.add_argument("--wordings", type=int, help="in place of the standard profile's")
    parser.add_argument("--spread", type=float, default=0.2, help="of the latency's logarithm")
    parser.add_argument("--rate", type=float, default=float("inf"), help="prompt tokens that it computes a second")
    parser.add_argument("--digits", action="store_true", help="its tokenizer has a token for each digit")
    parser.add_argument("--silent", action="store_true", help="it does not tell its cache's size")
    parser.add_argument("--only", choices=["minded", "unminded"])
    chosen = parser.parse_args()
    cells, rows = standard_cells(chosen.games, chosen.share, chosen.wordings), []
    for schedule in [chosen.only] if chosen.only else ["unminded", "minded"]:
        server = CachedServer(
            chosen.cache, chosen.block, chosen.slots, not chosen.silent, chosen.digits, chosen.rate, chosen.spread
        )
        stays_cached = Admission._stays_cached if schedule == "minded" else lambda *_: True
        with patch.object(Admission, "_stays_cached", stays_cached):
            rows.append({"schedule": schedule, **measure(cells, server)})
    print(tabulate(rows, "keys", floatfmt=".3f"))


if __name__ == "__main__":
    main()
