"""Real pytest runs with the profiles' own numbers of wordings."""

import signal
import time
from collections import Counter

import pytest

from support.answers import any_allowed
from support.fake_server import FakeServer
from support.running import SUITES, options, run_pytest, start_pytest
from support.scoring_server import ScoringServer

GAMES = [SUITES / "social" / "test_dictator.py", SUITES / "social" / "test_ultimatum.py"]
SMALL = {"units": 24, "perturbation": ["baseline", "order_swap"], "concurrency": 6, "wordings": None}


def test_a_killed_standard_run_resumes_on_workers_to_the_same_12_wordings(tmp_path):
    with FakeServer(any_allowed) as server:
        whole = run_pytest(tmp_path, *GAMES, *options(server, out="whole", **SMALL))
    assert whole.code == 0 and "profile release, 12 wordings" in whole.output, whole.output
    whole.out, calls = tmp_path / "whole", len(server.requests)

    with FakeServer(any_allowed, latency=0.02) as server:
        process = start_pytest(tmp_path, *GAMES, *options(server, **SMALL))
        while len(server.requests) < calls / 2 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
        process.communicate(timeout=60)
        assert len(server.requests) < calls
        resumed = run_pytest(tmp_path, *GAMES, *options(server, resume=True, **SMALL), "-n", 2)
    assert resumed.code == 0, resumed.output
    assert 0 <= len(server.requests) - calls <= SMALL["concurrency"]
    results = resumed.results()
    assert (results["findings"], resumed.decisions()) == (whole.results()["findings"], whole.decisions())
    assert (results["wordings"], results["errors"]) == (12, [])
    assert {each["wordings"] for each in results["findings"] if each["verdict"] != "not_applicable"} == {12}
    gifts = Counter(row["wording"] for row in resumed.decisions() if row["game"] == "dictator")
    assert gifts == {str(wording): 2 for wording in range(12)}
    assert resumed.verdicts(perturbation="order_swap")["dictator.robustness"] == "not_applicable"


@pytest.mark.parametrize(("profile", "wordings"), [("quick", 4), ("paper", 1)])
def test_an_exact_run_scores_each_of_its_profiles_wordings_once(tmp_path, profile, wordings):
    with ScoringServer(lambda prompt: {"0": 0.3, "25": 0.4, "50": 0.3}, ignores_sampling=True) as server:
        chosen = options(server, "m", profile=profile, perturbation="baseline", wordings=None)
        run = run_pytest(tmp_path, GAMES[0], *chosen, *(["-n", 2] if wordings > 1 else []))
    assert run.code == 0, run.output
    results = run.results("m")
    assert (results["answers"], results["wordings"], results["calls"]) == ("exact", wordings, wordings)
    assert list(server.scored.values()) == [1] * wordings
