"""A managed vLLM gets the context that the run needs."""

import asyncio
import json
from contextlib import AsyncExitStack
from dataclasses import dataclass

import pytest

from pytest_humanbench.errors import RunFailure, UsageError
from pytest_humanbench.games.answers import Amount
from pytest_humanbench.games.base import Game
from pytest_humanbench.games.social.dictator import Dictator
from pytest_humanbench.lab.cells import Cell
from pytest_humanbench.lab.roster import make_roster
from pytest_humanbench.lab.scheduler import Lab
from pytest_humanbench.models.services import THINKING_TOKENS
from pytest_humanbench.settings import Settings
from pytest_humanbench.subjects.prompted import ANSWER_TOKENS
from support.fake_vllm import FakeVllm

PHI3 = {
    "max_position_embeddings": 131_072,
    "original_max_position_embeddings": 4096,
    "rope_scaling": {"type": "longrope"},
}


@dataclass(frozen=True)
class Wordy(Game):
    id = "wordy"
    tokens: int = 0
    judged: bool = False

    async def play(self, table):
        await table.seat().ask("amount", "Pick a number.", Amount(0, 10))
        for seat in table.judges("Rate it.") if self.judged else [table.seat()]:
            await seat.ask("again", "the " * self.tokens, Amount(0, 10))


SHORT = Cell("m", Dictator(), 2)
LONG = Cell("m", Wordy(tokens=5100), 2)


@pytest.fixture
def fake(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    fake = FakeVllm(tmp_path, monkeypatch)
    yield fake
    fake.kill_leftovers()


def play(fake, *planned, late=(), own_tests=False, entry=None, config=None, **options):
    """The number of decisions. The `late` cells are planned once the others are played."""
    if config:
        (fake.model / "config.json").write_text(json.dumps(config))
    usual = {"source": f"vllm:{fake.model}"}
    models = {"m": usual | (entry or {}), "judge": usual}
    settings = Settings(model=("m",), out=str(fake.folder / "out"), models=models, **options)

    async def session():
        async with AsyncExitStack() as stack, Lab(settings, make_roster(settings), lambda message: None) as lab:
            stack.callback(lab.release)
            await lab.check([await lab.planner.plan(cell) for cell in planned])
            lab.planner.contexts.share_with_tests(["m"] if own_tests else [])
            samples = [await lab.sample(cell) for cell in (*planned, *late)]
        return sum(len(unit.decisions) for sample in samples for unit in sample.units)

    return asyncio.run(session())


def contexts(fake):
    return [int(size) for size in fake.given("--max-model-len")]


@pytest.mark.parametrize(
    ("cells", "arguments", "expected"),
    [
        ([SHORT], {"entry": {"source": "phi3-3.8b"}}, [4096]),
        ([SHORT, LONG], {"entry": {"source": "llama3.1-70b"}}, [8192]),
        ([SHORT], {"entry": {"context_length": 20_000}}, [20_000]),
        ([SHORT], {"entry": {"server_flags": ["--max-model-len", "3000"]}}, [3000]),
        ([SHORT], {"config": {"max_position_embeddings": 2048}}, [2048]),
        ([SHORT], {"own_tests": True, "config": PHI3}, [4096]),
        ([Cell("m", Wordy(tokens=5100, judged=True), 1)], {"judge": ("judge",)}, [8192, 8192]),
    ],
    ids=["short", "long", "the user's", "the user's flag", "a small model", "short rotary factors", "a judge"],
)
def test_the_context_is_sized_from_the_plan(fake, cells, arguments, expected):
    play(fake, *cells, **arguments)
    assert contexts(fake) == expected


@pytest.mark.parametrize(("entry", "expected"), [({"thinking": True}, [16_384]), ({}, [4096, 16_384])])
def test_a_model_that_thinks_asked_or_not_has_room_for_all_of_it(fake, entry, expected):
    fake.script(thinks=1)
    play(fake, SHORT, entry=entry)
    assert contexts(fake) == expected
    for request in fake.requests()[-2:]:
        assert request["room"] >= request["max_tokens"] == THINKING_TOKENS + ANSWER_TOKENS


@pytest.mark.parametrize("tokens", [3900, 5100], ids=["the reply does not fit", "the prompt does not fit"])
def test_the_context_grows_once_for_a_cell_that_no_plan_showed(fake, tokens):
    assert play(fake, SHORT, late=[Cell("m", Wordy(tokens=tokens), 6)]) == 2 + 12
    assert contexts(fake) == [4096, 8192]
    long_requests = [each for each in fake.requests() if len(each["messages"][-1]["content"]) > tokens]
    assert sum(each["room"] >= each["max_tokens"] for each in long_requests) == 6


def test_the_context_does_not_grow_into_other_rotary_factors(fake):
    with pytest.raises(RunFailure, match="does not fit the model's context"):
        play(fake, SHORT, late=[LONG], config=PHI3)
    with pytest.raises(UsageError, match="computes this model differently"):
        play(fake, LONG, entry={"context_length": 8192}, resume=True)
    assert contexts(fake) == [4096, 8192]


def test_a_resumed_run_keeps_its_context(fake):
    play(fake, SHORT, entry={"context_length": 32_768}, config=PHI3)
    play(fake, Cell("m", Dictator(), 3), resume=True)
    assert contexts(fake) == [32_768, 32_768]


@pytest.mark.parametrize(("fault", "second"), [({"window": 8192}, 8192), ({"kv_tokens": 10_000}, 9000)])
def test_spare_room_is_given_up_where_the_model_or_the_memory_lacks_it(fake, fault, second):
    fake.script(**fault)
    play(fake, SHORT, own_tests=True)
    assert contexts(fake) == [32_768, second]


def test_room_that_the_plan_needs_is_not_given_up(fake):
    fake.script(kv_tokens=5000)
    with pytest.raises(RunFailure, match="too little GPU memory for the context"):
        play(fake, LONG)
    assert contexts(fake) == [8192]
