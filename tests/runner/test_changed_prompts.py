"""A change to any unit's prompts is noticed, by a resumed run and by the gate."""

from dataclasses import dataclass

import pytest

import pytest_humanbench as hb
from pytest_humanbench.cli import main

STIMULI = {}


@dataclass(frozen=True)
class Rating(hb.Game):
    id = "rating"

    async def play(self, table):
        seat = table.seat("Rate what you are shown.")
        for round in table.rounds(STIMULI.get((table.unit, "rounds"), 2)):
            drawn = table.rng.randrange(10**9)
            text = STIMULI.get((table.unit, round)) or STIMULI.get(drawn) or f"Picture {drawn}."
            seat.observe(rated=await seat.ask("rating", text, hb.Amount(0, 9)))
            seat.note(drawn=drawn)


@hb.finding(Rating(), perturbed=False)
def rating(sample):
    hb.assert_above(sample.answers("rating"), 1)


@pytest.fixture
def run(server):
    yield lambda **chosen: hb.run(rating, model="m", url=server.url, **{"units": 20, **chosen})
    STIMULI.clear()


@pytest.mark.parametrize("change", [{(13, 1): "New."}, {(20, 2): "New."}, {(13, "rounds"): 1}, {(13, "rounds"): 3}])
def test_a_changed_unit_is_neither_resumed_nor_gated(run, server, change, capsys):
    run(save_baseline="old.json")
    STIMULI.update(change)
    server.requests.clear()
    for chosen in ({"resume": True}, {"baseline": "old.json", "seed": 1, "units": 30}):
        with pytest.raises(hb.UsageError, match=r"other prompts.*rating\.standard\.baseline"):
            run(**chosen)
    assert not server.requests

    run(out="new", seed=1)
    assert main(["gate", "old.json", "new"]) == 4 and "other prompts" in capsys.readouterr().err
    assert main(["report", "reports", "new", "--out", "site"]) == 0 and "2 groups" in capsys.readouterr().out


def test_a_stimulus_that_only_this_run_drew_is_noticed_on_resuming(run):
    STIMULI[int(run().decisions.drawn.iloc[-1])] = "New."
    with pytest.raises(hb.UsageError, match="other prompts"):
        run(resume=True)


def test_units_that_only_one_run_has_are_no_change(run):
    run(save_baseline="old.json")
    STIMULI[21, 1] = "New."
    assert run(resume=True, units=25).calls == 50
    assert (run(baseline="old.json", units=15, seed=1).folder / "gate.json").is_file()
