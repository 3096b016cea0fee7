"""A factorial study and a study of many problems, from their files to the gate and the reports."""

import random
import re

import pytest

from pytest_humanbench.cli import main
from pytest_humanbench.gate.report import read_gate_report
from support.fake_server import FakeServer, prompt_of
from support.judged_studies import LANDLORD_FINDINGS, TICKETS_FINDINGS, write_anchors
from support.running import options, run_humanbench
from support.scoring_server import ScoringServer
from support.sites import text_in
from support.study_files import LANDLORD, TICKETS, write_study

RESPONSES = {"Pay it": 0.4, "Bargain": 0.3, "Move out": 0.2, "Complain": 0.1}


def person(like_people):
    def replies(prompt):
        def lettered(chances):
            return {re.search(rf"(\w+)\W+{text}", prompt)[1]: chance for text, chance in chances.items()}

        if found := re.search(r"take (\d+) points.*chance of (\d+)", prompt):
            ticket = 0.5 + (int(found[2]) - int(found[1])) / (200 if like_people else -200)
            return lettered({"The ticket": ticket, "The certain points": 1 - ticket})
        if "What should the tenant do" in prompt:
            return lettered(RESPONSES if like_people else {"Move out": 1})
        mean = 4 + like_people * (1 if "repairs" in prompt else -1)
        mean = 8 - mean if "How greedy" in prompt else mean
        return {str(mean - 1): 0.25, str(mean): 0.5, str(mean + 1): 0.25}

    return replies


def server_of(replies, exact):
    def drawn(body):
        chances = replies(prompt_of(body))
        return "### " + random.Random(body["seed"]).choices(list(chances), list(chances.values()))[0]

    return ScoringServer(replies, ignores_sampling=True) if exact else FakeServer(drawn, keep_requests=False)


@pytest.mark.parametrize("exact", [False, True], ids=["sampled", "exact"])
def test_both_run_under_xdist_through_the_gate_and_the_reports(tmp_path, monkeypatch, exact):
    write_anchors(tmp_path)
    write_study(tmp_path / "studies", LANDLORD + LANDLORD_FINDINGS, "landlord")
    write_study(tmp_path / "studies", TICKETS + TICKETS_FINDINGS, "tickets")

    def run(like_people, *arguments, **chosen):
        with server_of(person(like_people), exact) as server:
            chosen = options(server, perturbation="baseline", **chosen)
            return run_humanbench(tmp_path, "run", "studies", *chosen, *arguments)

    first = run(True, "-n", 2, save_baseline="baseline.json")
    assert first.code == 0, first.output
    results = first.results()
    assert {each["id"]: (each["kind"], each["exact"]) for each in results["findings"]} == {
        "landlord.cause": ("effect", exact),
        "landlord.cause_size": ("effect_size", exact),
        "landlord.responses": ("distribution", exact),
        "tickets.tracks": ("tracking", exact),
    }
    assert set(first.verdicts().values()) == {"replicated", "equivalent"}, first.output
    assert [claim["tier"] for claim in results["claims"]] == [1, 1] and results["distance"]["value"] < 0.08
    assert "total variation from people" in first.output and "of what people's do" in first.output
    table, page = (first.out / "leaderboard.md").read_text(encoding="utf-8"), text_in(first.out, "study-*")
    assert re.search(r"People \| &gt; 0 \| 2 ± 0.5 \| TV 0\.0\d", table) and "slope 1 (" in table
    assert "complain" in page and "people's share" in page

    worse = run(False, baseline="baseline.json", seed=1)  # a gated run would take a random one
    assert worse.code == 1, worse.output
    assert "people's rates" in worse.output
    losses = {row.loss for row in read_gate_report(worse.folder()).regressions}
    assert losses >= {"effect", "size", "distance", "tracking"}
    monkeypatch.chdir(tmp_path)
    assert main(["report", "reports", "--out", "site"]) == 0
    assert "moved away from people's rates" in (tmp_path / "site" / "leaderboard.md").read_text(encoding="utf-8")
