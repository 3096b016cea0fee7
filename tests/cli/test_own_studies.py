"""A user's own studies, from a project outside the checkout."""

import random
import re
import shutil

import pytest

from pytest_humanbench.cli import main
from pytest_humanbench.errors import UsageError
from pytest_humanbench.studies.questionnaire.finding_tests import read_questionnaire
from support.answers import any_allowed
from support.fake_server import FakeServer, prompt_of
from support.players import anchors
from support.running import ROOT, options, run_humanbench

EXAMPLES = ROOT / "examples" / "own-studies"


def like_people(body):
    prompt, rng = prompt_of(body), random.Random(body["seed"])
    if played := re.search(r"This is round (\d)", prompt):
        return f"### {[37, 24, 16, 9][int(played[1]) - 1] + rng.randint(-5, 5)}"
    return "### Plan J" if rng.random() < (0.72 if "saves" in prompt else 0.22) else "### Plan F"


def test_the_examples_get_perturbations_tiers_and_reports_under_xdist(tmp_path):
    project = shutil.copytree(EXAMPLES, tmp_path / "project")
    (project / "perturbations").mkdir()
    (project / "perturbations" / "hurried.toml").write_text(
        'format = 1\nlevel = "design"\ndescription = "In a hurry."\n[style]\ndisposition = "to be done soon"'
    )
    with FakeServer(like_people, keep_requests=False) as server:
        run = run_humanbench(
            project, "run", "studies/framing.toml", "studies/test_guessing.py", *options(server, wordings=None), "-n", 2
        )
    assert run.code == 0, run.output
    results = run.results()
    # Every finding holds, but neither example has one that needs a response which no text recites.
    assert {claim["claim"]: claim["tier"] for claim in results["claims"]} == {"framing": 1, "guessing": 1}
    assert (results["wordings"], set(run.verdicts().values())) == (12, {"replicated", "equivalent"})
    assert not results["partial"]
    assert run.verdicts(perturbation="hurried")["framing.effect"] == "replicated"
    assert "guessing" in (run.out / "leaderboard.md").read_text()


def test_new_makes_studies_that_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["new", "gifts"]) == main(["new", "link", "--python"]) == 0
    assert main(["new", "gifts"]) == main(["new", "dictator"]) == main(["new", "../x"]) == 4
    assert main(["preview", "link"]) == main(["list"]) == 0
    printed = capsys.readouterr().out
    assert "Which number do you choose?" in printed and "gifts.effect" in printed and "llama3.1-70b" in printed
    with FakeServer(any_allowed) as server:
        arguments = options(server, game=["gifts", "link"], units=10, perturbation="baseline")
        run = run_humanbench(tmp_path, "run", *arguments)
    assert run.code == 0, run.output
    assert run.verdicts() == {"gifts.effect": "not_replicated", "link.decline": "not_replicated"}
    assert main(["report", "reports", "--out", "site"]) == 0
    assert "fake" in (tmp_path / "site" / "leaderboard.md").read_text()


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ('above = "loss"', 'above = "los"', "Did you mean 'loss'"),
        ('above = "loss"', 'above = "gain"', "with itself"),
        ('above = "loss"', "", "either above or below"),
        ('count = "Plan J"', 'count = "Plan K"', "Did you mean 'Plan [JF]'"),
        ('count = "Plan J"', "range = [1, 7]", "either range"),
        ('question = "', 'qestion = "', "Did you mean 'question'"),
        ('plain = "', 'neutral = "', "one named plain"),
        ("format = 1", "format = 9", "Upgrade"),
        ("", "", "Unknown anchor 'tversky1981.gain'"),
    ],
)
def test_a_wrong_study_names_the_file_and_the_fix(tmp_path, right, wrong, message):
    (path := tmp_path / "framing.toml").write_text(
        (EXAMPLES / "studies/framing.toml").read_text().replace(right, wrong)
    )
    with pytest.raises(UsageError, match=f"framing.toml.*{message}"):
        read_questionnaire(path, anchors())


def test_a_study_cannot_pass_for_a_packaged_game(tmp_path):
    (path := tmp_path / "dictator.toml").write_text((EXAMPLES / "studies/framing.toml").read_text())
    with pytest.raises(UsageError, match="dictator is a packaged game"):
        read_questionnaire(path, anchors())


@pytest.mark.parametrize(
    ("kind", "scale", "message"),
    [("level", "100", "from 0 to 100"), ("level", "10", "wider --margin"), ("distribution", "10", "more people")],
)
def test_an_anchor_that_cannot_serve_is_refused_before_the_run(tmp_path, monkeypatch, capsys, kind, scale, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "few.csv").write_text("gift\n5\n5\n5\n")
    assert main(["anchor", "import", "few.csv", "--column", "gift", "--range", "0", scale, "--margin", "1"]) == 0
    assert main(["new", "gifts"]) == 0
    with (tmp_path / "studies/gifts.toml").open("a") as study:
        study.write(f'[findings.own]\nkind = "{kind}"\ncondition = "friend"\nanchor = "few.gift"\n')
    assert main(["preview", "gifts"]) == 4
    assert message in capsys.readouterr().err


def test_prompts_can_be_read_before_there_are_anchors(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["new", "gifts"]) == 0
    with (tmp_path / "studies/gifts.toml").open("a") as study:
        study.write('[findings.own]\nkind = "level"\ncondition = "friend"\nanchor = "few.gift"\n')
    assert main(["preview", "gifts"]) == main(["preview", "dictator"]) == 0
    assert "not there yet: the anchor few.gift" in capsys.readouterr().out
    (tmp_path / "few.csv").write_text("gifts\n4\n5\n6\n")
    assert main(["anchor", "import", "few.csv", "--column", "gifts", "--range", "0", "10"]) == 0
    assert main(["preview", "gifts"]) == 4
    assert "Did you mean 'few.gifts'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lst"], "Did you mean 'list'"),
        (["preview", "dictatr"], "Did you mean 'dictator'"),
        (["report", "nowhere"], "holds no run"),
        (["run"], "Add --model NAME"),
        (["preview"], "--help"),
    ],
)
def test_a_wrong_command_is_a_usage_error(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert main(arguments) == 4
    assert message in capsys.readouterr().err
