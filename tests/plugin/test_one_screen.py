"""A run of nine domains fits one screen, red gate and all."""

import pytest

import pytest_humanbench as hb
from pytest_humanbench.reports.terminal.pace import Pace
from support.coins import ANCHORS
from support.running import options, run_humanbench, run_pytest
from support.scoring_server import ScoringServer

STUDY = """
from dataclasses import dataclass

import pytest_humanbench as hb


@dataclass(frozen=True)
class Coin(hb.Game):
    id = "coin_NUMBER"
    domain = "metal_NUMBER"

    async def play(self, table):
        await table.seat("Call coin NUMBER.").ask("call", f"This is toss {table.wording}. Heads?", hb.Amount(0, 1))
"""
FINDING = """

@hb.finding(Coin(), perturbed=False)
def test_level_PLACE(sample, anchors):
    hb.assert_equivalent(sample.answers("call"), anchors["coins.heads"])
"""
OWN_TESTS = "def test_fine():\n    pass\n\n\ndef test_broken():\n    assert 1 + 1 == 3\n"


def calling(heads):
    """The model is like people, but on coin 3."""

    def chances(prompt):
        own = heads if "coin 3" in prompt else 0.3
        return {"1": own, "0": 1 - own}

    return ScoringServer(chances, ignores_sampling=True)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    for name in ("anchors", "studies"):
        (folder / name).mkdir()
    (folder / "anchors" / "coins.toml").write_text(ANCHORS)
    findings = "".join(FINDING.replace("PLACE", str(place)) for place in range(2))
    for number in range(9):
        (folder / "studies" / f"test_coin_{number}.py").write_text(STUDY.replace("NUMBER", str(number)) + findings)
    with pytest.MonkeyPatch.context() as patch, calling(0.3) as server:
        patch.chdir(folder)
        hb.run("studies", model="fake", url=server.url, wordings=3, out="before", save_baseline="baseline.json")
    return folder


def gated(run, project, width, *arguments):
    with calling(0.7) as server:
        own = options(server, wordings=3, baseline="baseline.json")
        return run(project, *arguments, "studies", *own, env={"COLUMNS": str(width), "CI": "true"})


def test_a_red_run_fits(project):
    finished = gated(run_pytest, project, 80)
    lines, text = finished.output.splitlines(), " ".join(finished.output.split())
    assert finished.code == 1 and len(lines) <= 60 and max(map(len, lines)) <= 80, finished.output
    assert sum(line.startswith("metal_") for line in lines) == 9
    assert "coin_3.level_0: model 0.7, people 0.3" in text and "16 of 18 findings hold" in text
    assert text.count("mean from 0.3 to 0.7 (people 0.3), worse by 0.4") == 1
    assert "Heads?" in text and "Same: chat template, sampling, engine" in text and "up_to = 0.4" in text
    assert "1 failed" in text and lines[-1].startswith("fake: RED, gate FAILED")
    assert (finished.folder() / "gate.md").read_text(encoding="utf-8").startswith("## 🔴 RED")


def test_a_users_other_tests_are_shown_as_always_beside_a_waived_change(project):
    (project / "test_own.py").write_text(OWN_TESTS)
    waiver = 'study = "coin_3"\nchange = "answers"\nmeasure = "call"\nup_to = 0.5\nreason = "Wanted."'
    (project / "waivers.toml").write_text(f"format = 1\n[[waiver]]\n{waiver}")
    output = gated(run_humanbench, project, 100, "run", "test_own.py", "--humanbench-waivers=waivers.toml").output
    assert "test_own.py .F" in output and "assert 1 + 1 == 3" in output and "FAILED test_own.py::test_broken" in output
    assert "test_coin_" not in output and max(map(len, output.splitlines())) <= 100
    assert "0.4 of up to 0.5. Reason: Wanted." in output and "AMBER, gate passed" in output


def test_a_mistake_in_the_waivers_is_found_before_the_model_is_asked(project, monkeypatch):
    monkeypatch.chdir(project)
    (project / "wrong.toml").write_text('format = 1\n[[waiver]]\nstudy = "coin3"\nchange = "missing"\nreason = "Gone."')
    with calling(0.3) as server, pytest.raises(hb.UsageError, match="Did you mean 'coin_3'"):
        hb.run("studies", model="fake", url=server.url, baseline="baseline.json", waivers="wrong.toml")
    assert not server.bodies


def test_the_time_left_does_not_swing_with_bursts_or_count_the_loading():
    pace, estimates = Pace(), []
    for second in range(1000):
        # After 100 s of loading, 200 of the 1,000 come at once, every 180 s.
        pace.note(1000 - 200 * (max(second - 100, 0) // 180), 1000, second)
        estimates.append(pace.seconds_left)
    assert set(estimates[:280]) == {None}
    assert all(0.5 < estimates[second] / (1000 - second) < 2.1 for second in range(460, 900))
