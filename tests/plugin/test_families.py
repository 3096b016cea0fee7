"""A family of variants in real runs: its prompts, the gate, a resumed run and the exports."""

import csv
import random
from collections import defaultdict

import pytest

from pytest_humanbench.cli import main
from pytest_humanbench.results.runs import read_run
from support.fake_server import FakeServer, prompt_of
from support.problem_readers import options_in
from support.running import SUITES, Finished, options
from support.scoring_server import ScoringServer
from support.sites import text_in

ID = "choices13k"
with (SUITES / "risk" / f"{ID}.csv").open(encoding="utf-8") as file:
    SHARES = {(row["first"], row["second"]): float(row["share"]) for row in csv.DictReader(file)}


def like_people(prompt):
    letters = {text: letter for letter, text in options_in(prompt).items()}
    first, second = pair if (pair := tuple(letters)) in SHARES else pair[::-1]
    return {letters[first]: 1 - SHARES[first, second], letters[second]: SHARES[first, second]}


def takes_the_top_one(prompt):
    return dict(zip(options_in(prompt), (0.9, 0.1), strict=True))


def server_of(replies, exact):
    def drawn(body):
        chances = replies(prompt_of(body))
        return "### " + random.Random(body["seed"]).choices(list(chances), list(chances.values()))[0]

    return ScoringServer(replies, ignores_sampling=True) if exact else FakeServer(drawn)


@pytest.mark.parametrize("exact", [False, True], ids=["sampled", "exact"])
def test_each_problem_is_put_in_one_wording_a_lap_through_resume_and_the_gate(tmp_path, exact, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p no:hypothesispytest -p no:benchmark -p no:unraisableexception")

    def run(server, wordings=12, **chosen):
        code = main(["run", *options(server, game=ID, wordings=wordings, units=480, seed=1, **chosen)])
        return Finished(code, " ".join("".join(capfd.readouterr()).split()), tmp_path / "reports")

    def asked(server):
        return sum(server.scored.values()) if exact else len(server.requests)

    with server_of(like_people, exact) as server:
        first = run(server, save_baseline="baseline.json")
        assert first.code == 0 and first.verdicts() == {f"{ID}.tracking": "replicated"}, first.output
        (cell,) = first.results()["cells"]
        assert (cell["id"], cell["wordings"]) == (f"{ID}.standard.baseline", 12)
        assert asked(server) == 4 * (120 if exact else 480)
        wordings = defaultdict(set)
        with (first.folder() / ("probabilities.csv" if exact else "decisions.csv")).open(encoding="utf-8") as file:
            for decision in [*csv.DictReader(file), *first.decisions()]:
                wordings[decision["problem"]].add(decision["wording"])
        assert len(wordings) == 120 and {len(own) for own in wordings.values()} == {1}
        (case,) = read_run(first.folder()).gated_cases()
        (measure,) = case.evidence.measures.values()
        for lap in range(0, 48, 12):
            dealt = [{each for unit in block.problems for each in unit} for block in measure.blocks[lap : lap + 12]]
            assert sum(map(len, dealt)) == len(set().union(*dealt)) == 120
        assert "Peterson" in text_in(first.out, "study-*")

        before = asked(server)
        resumed = run(server, resume=True)
        assert resumed.code == 0 and asked(server) == before, resumed.output
        assert "cannot be spread anew over 24" in run(server, 24, resume=True).output
        assert "puts its problems in other words" in run(server, 24, baseline="baseline.json").output
        assert asked(server) == before

    assert main(["gate", str(tmp_path / "baseline.json"), str(first.folder())]) == 0
    with server_of(takes_the_top_one, exact) as server:
        worse = run(server, baseline="baseline.json")
    assert worse.code == 1 and worse.verdicts() == {f"{ID}.tracking": "not_replicated"}, worse.output
