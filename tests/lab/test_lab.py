"""The lab without pytest: faults, budgets, resuming and judges."""

import asyncio
import errno
import json
from contextlib import closing
from dataclasses import dataclass

import pytest

from pytest_humanbench import Amount, Game
from pytest_humanbench.errors import RunFailure, RunStopped, UsageError
from pytest_humanbench.games.social.dictator import Dictator
from pytest_humanbench.games.social.public_goods import PublicGoods
from pytest_humanbench.lab import journal, store
from pytest_humanbench.lab.cells import Cell
from pytest_humanbench.lab.perturbations import Perturbation, load_perturbations
from pytest_humanbench.lab.plan import NotApplicable
from pytest_humanbench.lab.roster import make_roster
from pytest_humanbench.lab.scheduler import Lab
from pytest_humanbench.models.exchange import Sampling
from pytest_humanbench.runner.desk import Desk, DeskCells
from pytest_humanbench.runner.session import Session
from pytest_humanbench.settings import Settings
from support.answers import any_allowed
from support.fake_server import BAD_KEY, NO_QUOTA, OVERFLOW, FakeServer, Faults, HttpFault, prompt_of
from support.fake_vllm import FakeVllm

GROUPS = Cell("m", PublicGoods(rounds=3), 6)
GIFTS = Cell("m", Dictator(), 30)


def play(out, server, *cells, entry=None, **options):
    models = {"m": {"source": "m", "urls": [server.url], **(entry or {})}} if server else {}
    settings = Settings(**{"model": ("m",), "out": str(out), "models": models, "concurrency": 4, **options})

    async def session():
        async with Lab(settings, make_roster(settings), notify=lambda message: None) as lab:
            samples = await asyncio.gather(*map(lab.sample, cells), return_exceptions=True)
        lab.release()
        for failure in (each for each in samples if isinstance(each, BaseException)):
            raise failure
        return [sample.units for sample in samples]

    return asyncio.run(session())


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    with FakeServer(any_allowed) as server:
        return play(tmp_path_factory.mktemp("clean"), server, GROUPS, GIFTS)


def test_a_cell_is_played_once_and_a_repeat_anew(tmp_path):
    with FakeServer(any_allowed) as server:
        first, again, repeat = play(tmp_path, server, GIFTS, GIFTS, Cell("m", Dictator(), 30, repeat=1))
    assert first == again != repeat
    assert len(server.requests) == 60


def test_a_cell_that_is_refused_during_the_run_stops_it(tmp_path):
    models = {"m": {"source": "m", "urls": ["http://127.0.0.1/v1"], "context_length": 10}}
    settings = Settings(model=("m",), out=str(tmp_path), models=models)
    with closing(Session(settings)) as session, pytest.raises(RunStopped):
        session.thread.wait(Desk(session.lab, [], {GIFTS.key: GIFTS}).check(GIFTS.key))
    assert "the context of m holds 10" in str(session.lab.runs["m"].stopped)


def test_the_seed_changes_the_answers(tmp_path, clean):
    with FakeServer(any_allowed) as server:
        assert play(tmp_path, server, GIFTS, seed=1) != clean[1:]


def test_mixed_faults_change_no_decision(tmp_path, clean):
    with FakeServer(any_allowed, faults=Faults(0.2)) as server:
        assert play(tmp_path, server, GIFTS, GROUPS, concurrency=64) == clean[::-1]
    assert len(server.faults_sent) == 5


@pytest.mark.parametrize(("fault", "cause"), [(NO_QUOTA, "quota"), (BAD_KEY, "key"), (OVERFLOW, "context")])
def test_a_permanent_fault_stops_the_run_and_it_resumes(tmp_path, clean, fault, cause):
    with FakeServer(lambda body: fault if len(server.requests) > 40 else any_allowed(body)) as server:
        with pytest.raises(RunFailure, match=cause):
            play(tmp_path, server, GROUPS, GIFTS)
        assert len(server.requests) <= 44
        server.answer = any_allowed
        assert play(tmp_path, server, GROUPS, GIFTS, resume=True) == clean
    assert len(server.requests) <= 72 + 30 + 4


def test_a_full_disk_tears_a_line_and_the_run_resumes(tmp_path, clean, monkeypatch):
    class FillingUp(journal.FileIO):
        room = 2_000

        def write(self, data):
            if not FillingUp.room:
                raise OSError(errno.ENOSPC, "No space left on device")
            written = super().write(data[: FillingUp.room])
            FillingUp.room -= written
            return written

    with FakeServer(any_allowed) as server:
        with monkeypatch.context() as patch, pytest.raises(RunFailure, match="No space left"):
            patch.setattr(journal, "FileIO", FillingUp)
            play(tmp_path, server, GROUPS, GIFTS)
        assert play(tmp_path, server, GROUPS, GIFTS, resume=True) == clean
    assert len(server.requests) <= 72 + 30 + 4


def test_the_money_limit_is_passed_by_at_most_one_call(tmp_path):
    with FakeServer(any_allowed, latency=0.01) as server, pytest.raises(RunStopped, match="max-cost"):
        play(tmp_path, server, GIFTS, entry={"prices": {"input": 1000, "output": 0}}, max_cost=1.0, concurrency=30)
    costs = [call.cost for call in journal.read_lines(store.transcript_path(tmp_path / "m", GIFTS.id), store.Call)]
    assert len(costs) == len(server.requests)
    preflight = json.loads((tmp_path / "m" / "run.json").read_text())["server"]["preflight_cost"]
    assert 1.0 <= preflight + sum(costs) < 1.0 + max(costs)


def test_a_money_limit_needs_prices(tmp_path):
    with FakeServer() as server, pytest.raises(UsageError, match="prices"):
        play(tmp_path, server, GIFTS, max_cost=1.0)


def test_a_new_run_reuses_nothing(tmp_path):
    with FakeServer(any_allowed) as server:
        play(tmp_path, server, GIFTS)
        play(tmp_path, server, GIFTS)
    assert len(server.requests) == 60


@pytest.mark.parametrize(
    ("change", "named"),
    [({"seed": 1}, "seed"), ({"answers": "json"}, "answers"), ({"entry": {"sampling": {"top_p": 0.5}}}, "sampling")],
)
def test_resuming_another_run_is_refused(tmp_path, change, named):
    with FakeServer(any_allowed) as server:
        play(tmp_path, server, GIFTS)
        with pytest.raises(UsageError, match=named):
            play(tmp_path, server, GIFTS, resume=True, **change)


def test_resuming_with_changed_prompts_is_refused(tmp_path, monkeypatch):
    with FakeServer(any_allowed) as server:
        play(tmp_path, server, GIFTS)
        monkeypatch.setattr(Dictator, "play", lambda self, table: table.seat().ask("gift", "Other?", Amount(0, 100)))
        with pytest.raises(UsageError, match=r"other prompts.*dictator\.standard\.baseline"):
            play(tmp_path, server, GIFTS, resume=True)


def test_an_answer_that_stays_invalid_leaves_its_group_incomplete(tmp_path):
    def answer(body):
        prompt = prompt_of(body)
        return "### 21" if "You are Participant B" in prompt and "This is round 2" in prompt else "### 5"

    with FakeServer(answer) as server:
        [[group]] = play(tmp_path, server, Cell("m", PublicGoods(), 1))
    assert not group.complete
    assert [(made.status, made.value, made.attempts) for made in group.decisions[4:6]] == [
        ("valid", 5, 1),
        ("out_of_range", None, 3),
    ]
    assert len(server.requests) == 8 + 2


def test_a_rejected_setting_makes_its_perturbation_not_applicable(tmp_path):
    def answer(body):
        rejection = HttpFault(400, "Unsupported parameter: 'temperature'.", param="temperature")
        return rejection if "temperature" in body else "### 5"

    cell = Cell("m", Dictator(), 5, load_perturbations()["low_temperature"])
    with FakeServer(answer, answer_probes=True) as server, pytest.raises(NotApplicable, match="temperature"):
        play(tmp_path, server, cell)
    assert not server.requests


def test_a_history_that_cannot_fit_stops_the_run_beforehand(tmp_path):
    long_game = Cell("m", PublicGoods(rounds=100), 1)
    with FakeServer(any_allowed, models=[{"id": "m", "max_model_len": 600}]) as server:
        with pytest.raises(UsageError, match="longest prompt of public_goods"):
            play(tmp_path, server, long_game, entry={"context_length": 600})
        with pytest.raises(RunFailure, match="longest prompt of public_goods"):
            play(tmp_path, server, long_game)
    assert not server.requests


@dataclass(frozen=True)
class Judged(Game):
    id = "judged"

    async def play(self, table):
        said = await table.seat("Rules.").ask("said", "Which number?", Amount(0, 9))
        for judge in table.judges("Read this."):
            await judge.ask("read", "Which number was it?", Amount(0, 9), said=said)


def test_a_managed_judge_waits_for_its_turn(tmp_path, monkeypatch):
    vllm = FakeVllm(tmp_path, monkeypatch)
    models = {name: {"source": f"vllm:{vllm.model}"} for name in ("m", "j")}
    cells = [Cell("m", Judged(), 6, repeat=repeat) for repeat in (0, 1)]
    try:
        samples = play(tmp_path / "out", None, *cells, models=models, judge=("j",))
    finally:
        vllm.kill_leftovers()
    assert [start["beside"] for start in vllm.starts()] == [[], []]
    assert [[made.question for made in unit.decisions] for units in samples for unit in units] == [
        ["said", "read"]
    ] * 12
    calls = journal.read_lines(store.transcript_path(tmp_path / "out" / "m", cells[0].id), store.Call)
    assert [call.judge for call in calls] == [None] * 6 + ["j"] * 6


def test_a_fault_in_a_game_is_named_with_its_line(tmp_path):
    class Broken(Judged):
        async def play(self, table):
            await table.seat().ask("number", "Which?", Amount(9, 0))

    with FakeServer() as server, pytest.raises(UsageError, match=r"test_lab\.py:\d+: ValueError"):
        play(tmp_path, server, Cell("m", Broken(), 1))


def test_a_temperature_beyond_the_servers_bound_makes_its_perturbation_not_applicable(tmp_path):
    def answer(body):
        return HttpFault(400, "Out of range") if body["temperature"] > 1 else any_allowed(body)

    hot = Cell("m", Dictator(), 5, Perturbation("hot", sampling=Sampling(temperature=1.5)))
    with FakeServer(answer, answer_probes=True) as server, pytest.raises(NotApplicable, match=r"temperature 1\.5"):
        play(tmp_path, server, hot)
    assert not server.requests


def test_a_cell_whose_sampling_is_checked_keeps_its_place(tmp_path):
    cold = Cell("m", Dictator(), 5, load_perturbations()["low_temperature"])
    with FakeServer(any_allowed) as server:
        models = {"m": {"source": "m", "urls": [server.url]}}
        settings = Settings(model=("m",), out=str(tmp_path), models=models, concurrency=1, answers="marker")
        with closing(Session(settings)) as session:
            plan = [session.thread.wait(session.lab.planner.plan(cell)) for cell in (cold, GIFTS)]
            session.thread.wait(Desk(session.lab, plan, {GIFTS.key: GIFTS}).play(GIFTS.key, 0))
    is_cold = [body["temperature"] == cold.perturbation.sampling.temperature for body in server.requests]
    assert is_cold == [True] * 5 + [False] * 30


def test_a_model_that_has_stopped_is_not_probed_for_the_cells_that_waited(tmp_path):
    probed = []

    def answer(body):
        probed.append(body["temperature"])
        return NO_QUOTA if "###" in prompt_of(body) else "ready"

    hot = Cell("m", Dictator(), 5, Perturbation("hot", sampling=Sampling(temperature=1.5)))
    with FakeServer(answer, answer_probes=True) as server, pytest.raises(RunFailure):
        play(tmp_path, server, GIFTS, hot, answers="marker", concurrency=1)
    assert server.requests and hot.perturbation.sampling.temperature not in probed


def test_the_desk_is_not_asked_what_it_has_said(tmp_path):
    unchanged, asked = Cell("m", Dictator(), 30, load_perturbations()["order_swap"]), []
    with FakeServer(any_allowed) as server:
        settings = Settings(model=("m",), out=str(tmp_path), models={"m": {"source": "m", "urls": [server.url]}})
        with closing(Session(settings)) as session:
            desk = Desk(session.lab, [], {cell.key: cell for cell in (GIFTS, GROUPS, unchanged)})

            def asking(method):
                return lambda key, *more: asked.append(key) or session.thread.wait(method(key, *more))

            def refuses(cells):
                with pytest.raises(NotApplicable, match="changes no request"):
                    cells.check(unchanged)

            first, late = (DeskCells(asking(desk.check), asking(desk.play)) for _ in range(2))
            refuses(first)  # before any cell is played, which may change the plan
            samples = [first.sample(GROUPS), first.sample(GIFTS)]
            refuses(first), refuses(first)
            assert asked == [unchanged.key, GROUPS.key, GIFTS.key, unchanged.key]
            assert [late.sample(GROUPS), late.check(GIFTS), late.sample(GIFTS)] == [samples[0], None, samples[1]]
            assert asked[4:] == [GROUPS.key]
