"""A managed server from start to stop, against the fake executable."""

import asyncio
import json
import os
import signal
import sys
from types import SimpleNamespace

import aiohttp
import psutil
import pytest

from pytest_humanbench.errors import RunFailure, UsageError
from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.managed import headway, local
from pytest_humanbench.models.managed import server as managed
from pytest_humanbench.models.managed.room import Room
from pytest_humanbench.models.managed.weights import current_weights
from pytest_humanbench.models.managed.window import ContextDemand
from support.fake_vllm import CHATTER, FAILURES, FakeVllm

COMMIT = "ab" * 20


@pytest.fixture
def fake(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    fake = FakeVllm(tmp_path, monkeypatch)
    yield fake
    left = fake.live_pids()
    fake.kill_leftovers()
    assert left == []


def serve(fake, use=None, notify=lambda line: None, **fields):
    entry = ModelEntry(**{"name": "m", "service": "vllm", "source": str(fake.model), **fields})

    async def run():
        async with managed.managed_server(entry, fake.folder / "logs", notify) as server:
            if use:
                await use(server)
            return server

    return asyncio.run(run())


async def ask(server, key=None):
    body = {"model": server.served_name, "messages": [{"role": "user", "content": "How much?"}]}
    headers = {"Authorization": f"Bearer {key or server.key}"}
    async with (
        aiohttp.ClientSession(headers=headers) as session,
        session.post(f"{server.url}/chat/completions", json=body) as reply,
    ):
        return reply.status


def test_it_serves_on_loopback_under_a_key_that_is_on_no_command_line(fake):
    async def use(server):
        assert (await ask(server), await ask(server, key="another")) == (200, 401)
        for process in psutil.Process().children(recursive=True):
            assert server.key not in " ".join(process.cmdline())

    server = serve(fake, use, context_length=2048, start_timeout=90.5)
    (start,) = fake.starts()
    assert server.url.startswith("http://127.0.0.1:") and server.url.endswith("/v1")
    assert server.info["flags"] == start["arguments"][2:]
    assert (server.info["version"], server.info["context_tokens"]) == ("0.35.0", 2048)
    assert 86_400 < int(start["environment"]["VLLM_ENGINE_READY_TIMEOUT_S"]) < 2**31 / 1000
    assert server.key not in server.log_path.read_text() + json.dumps(server.info)


def test_launches_differ_in_key_and_name_but_not_in_weights(fake):
    first, second = serve(fake), serve(fake)
    assert first.key != second.key and first.served_name != second.served_name
    assert first.info["weights"] == second.info["weights"]


def test_an_adapter_is_what_answers_and_is_part_of_the_weights(fake, tmp_path):
    adapter = tmp_path / "adapter"
    adapter.mkdir()
    (adapter / "adapter_config.json").write_text('{"r": 48}')
    server = serve(fake, ask, lora=str(adapter))
    flags = " ".join(server.info["flags"])
    assert f"--enable-lora --lora-modules {server.served_name}={adapter} --max-lora-rank 64" in flags
    assert f"--served-model-name {server.served_name} " not in flags
    assert [request["model"] for request in fake.requests()] == [server.served_name]
    assert server.info["context_tokens"] == 32768
    assert server.info["weights"].count("sha256:") == 2


def test_progress_names_the_stage_and_repeats(fake, monkeypatch):
    monkeypatch.setattr(managed, "PROGRESS_SECONDS", 0)
    fake.script(load_seconds=1.5)
    lines = []
    serve(fake, notify=lines.append)
    assert "m.log" in lines[0] and "ready after" in lines[-1]
    assert sum("loading the weights" in line for line in lines) >= 2


@pytest.mark.parametrize(
    ("failure", "cause", "way_out"),
    [
        ("no_gpu", "found no GPU", "--model local:"),
        ("gated", "is gated", "HF_TOKEN"),
        ("unknown", "nor a model on the hub", "Check the name"),
        ("memory", "too little memory", "quantization"),
        ("shm", "/dev/shm is too small", "--shm-size"),
        ("other", "exited with code 1 after KeyError: 'lm_head.weight'", "its log"),
    ],
)
def test_a_failed_start_gives_the_cause_the_way_out_and_the_tail(fake, failure, cause, way_out):
    fake.script(fail=failure)
    with pytest.raises(RunFailure) as raised:
        serve(fake)
    explanation, tail = str(raised.value).split("\n\n", 1)
    assert cause in explanation and way_out in explanation
    assert tail.endswith(FAILURES[failure].splitlines()[-1])
    assert fake.given("--block-size") == (["16", None] if failure == "other" else ["16"])


def test_the_context_grows_before_a_request_of_known_length(fake):
    entry = ModelEntry(name="m", service="vllm", source=str(fake.model))

    async def run():
        async with managed.managed_server(entry, fake.folder / "logs", print, ContextDemand(planned=100)) as server:
            for tokens in (4096, 4097):
                async with Room(server).holding(tokens):
                    assert server.context_tokens >= tokens

    asyncio.run(run())
    assert fake.given("--max-model-len") == ["4096", "8192"]


def test_a_server_that_refuses_small_blocks_is_started_with_its_own(fake):
    fake.script(least_block=32)
    assert "--block-size" not in serve(fake).info["flags"]
    assert fake.given("--block-size") == ["16", None]


@pytest.mark.parametrize(
    "fault",
    [{"load_seconds": 60}, {"load_seconds": 60, "loading": "waiting"}, {"impostor": 1}],
    ids=["silent", "waiting", "another model"],
)
def test_a_start_that_gets_nowhere_is_stopped(fake, fault):
    fake.script(**fault)
    with pytest.raises(RunFailure, match=r"no progress for 0.5 s.*start_timeout"):
        serve(fake, start_timeout=0.5)
    assert len(fake.starts()) <= 1  # on a busy machine it is stopped before it has noted its start


@pytest.mark.parametrize("loading", ["download", "shards"])
def test_a_start_that_keeps_moving_may_outlast_the_timeout(fake, loading):
    fake.script(load_seconds=3, loading=loading)
    serve(fake, ask, source="org/m", start_timeout=2)
    assert (len(fake.starts()), len(fake.requests())) == (1, 1)


@pytest.mark.parametrize("kind", CHATTER)
def test_only_a_line_that_says_something_new_is_progress(kind, monkeypatch):
    monkeypatch.setattr(headway, "time", SimpleNamespace(monotonic=lambda: now))
    now, log = 0, ""
    watch = headway.Headway([])
    for now in range(10):
        log += CHATTER[kind].format(n=now) + "\n"
        watch.look(log, [])
    assert watch.idle_seconds == (0 if kind == "shards" else 9)


def test_a_size_that_vllm_refuses_for_a_reason_of_its_own_is_halved(fake, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1,2,3")
    fake.script(fail="groups", faulty_starts=1)
    serve(fake)
    assert fake.given("--tensor-parallel-size") == ["4", "2"]


def test_a_model_that_does_not_fit_gets_the_idle_gpus_as_pipeline_stages(fake, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1,2,3,4,5")
    fake.script(least_gpus=5)
    serve(fake)
    assert fake.given("--tensor-parallel-size") == ["4", "2"]
    assert fake.given("--pipeline-parallel-size") == [None, "3"]


def test_an_adapter_from_the_hub_gets_its_rank_once_it_is_fetched(fake, tmp_path):
    cached = tmp_path / "hub/models--org--adapter"
    (cached / "snapshots" / COMMIT).mkdir(parents=True)
    (cached / "snapshots" / COMMIT / "adapter_config.json").write_text('{"r": 64}')
    (cached / "refs").mkdir()
    fake.path.write_text(fake.path.read_text().replace("exec", f"echo {COMMIT} > '{cached}/refs/main'\nexec", 1))
    fake.script(fail="other", faulty_starts=1)
    serve(fake, lora="org/adapter")
    assert fake.given("--max-lora-rank") == ["16", "64"]


def test_a_checkpoint_that_is_overwritten_while_it_loads_is_refused(fake):
    overwrite = f"echo newer > '{fake.model}/model.safetensors'"
    fake.path.write_text(fake.path.read_text().replace("exec", f"{overwrite}\nexec", 1))
    with pytest.raises(RunFailure, match="changed while its server loaded"):
        serve(fake)


def test_the_identity_is_known_without_a_start(fake):
    entry = ModelEntry(name="m", service="vllm", source=str(fake.model))
    assert current_weights(entry) == serve(fake).info["weights"]


def test_secrets_and_commands_that_a_server_prints_reach_neither_log_nor_message(fake, tmp_path, monkeypatch):
    secrets = {"HF_TOKEN": "hf_madeUp0123456789abc", "AWS_SECRET_ACCESS_KEY": "madeUp/Zq81+ww7Lk0pTt5"}
    for name, value in {**secrets, "OPENAI_API_KEY": "not-for-this-server", "HF_HOME": str(tmp_path)}.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "token").write_text("saved-by-login-4711xyz\n")
    texts = """[
        f"{dict(env)}\\n", "saved-by-login-4711xyz\\n", *env["HF_TOKEN"], "\\n", f"key={env['VLLM_API_KEY']}\\r",
        "\\x1b]0;title\\x07\\x1b[2J\\x9b::error::one\\r  ::add-mask::two\\nsee ##[error]three\\n",
        "x" * 65_530 + env["HF_TOKEN"] + "\\n", "other key: " + str("OPENAI_API_KEY" in env) + "\\n",
    ]"""
    fake.script(prints=texts, fail="other")
    with pytest.raises(RunFailure) as raised:
        serve(fake)
    launch_key = fake.starts()[0]["environment"]["VLLM_API_KEY"]
    for text in (str(raised.value), (fake.folder / "logs/m.log").read_text()):
        assert not [each for each in (*secrets.values(), launch_key, "saved-by-login") if each[:6] in text]
        assert "\n: :error::one\n  : :add-mask::two\nsee ## [error]three\n" in text
        assert "key=[key]" in text and "other key: False" in text
        assert text.replace("\n", "").isprintable()


def test_a_taken_port_is_swapped_for_another(fake):
    fake.script(fail="port", faulty_starts=1)
    serve(fake, ask)
    assert (len(fake.starts()), len(fake.requests())) == (2, 1)


def test_tensor_parallelism_is_lowered_once_the_fetched_model_shows_its_heads(fake, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1,2,3,4,5,6,7")
    fake.script(heads=28)
    snapshot = tmp_path / "hub/models--org--m/snapshots" / COMMIT
    snapshot.mkdir(parents=True)
    fetch = f"""echo '{{"num_attention_heads": 28}}' > '{snapshot}/config.json'"""
    fake.path.write_text(fake.path.read_text().replace("exec", f"{fetch}\nexec", 1))
    server = serve(fake, source="org/m", revision=COMMIT)
    assert fake.given("--tensor-parallel-size")[-1] == "4"
    assert server.info["weights"] == f"org/m@{COMMIT}"


@pytest.mark.parametrize(
    ("fields", "error", "message"),
    [
        ({"source": "/no/such/folder"}, RunFailure, "model folder /no/such/folder does not exist"),
        ({"source": "--host=0.0.0.0"}, RunFailure, "does not exist"),
        ({"lora": "./no-adapter"}, RunFailure, "adapter folder .*no-adapter does not exist"),
        ({"server_flags": ("--host", "0.0.0.0")}, UsageError, "Remove --host"),
        ({"server_flags": ("--otlp-traces-endpoint", "https://me:pass@host")}, UsageError, "key in a model's server_f"),
        ({"server_flags": ("--model-loader-extra-config", '{"s3_secret_key": "x"}')}, UsageError, "key in a model"),
        ({"server_flags": ("--additional-config.api_key", "x")}, UsageError, "key in a model"),
        ({"server_flags": ("--anything=hf_" + "madeUp" * 6,)}, UsageError, "key in a model"),
        ({"source": "https://host/model?token=x"}, UsageError, "key in a model's source"),
        ({"device": "cuda:1"}, UsageError, "CUDA_VISIBLE_DEVICES"),
        ({"service": "local", "quantization": "fp8"}, UsageError, "local engine has no quantization"),
    ],
)
def test_a_bad_entry_starts_nothing(fake, fields, error, message):
    with pytest.raises(error, match=message):
        serve(fake, **fields)
    assert fake.starts() == []


def test_a_broken_executable_is_named(fake):
    fake.path.write_text("#!/no/such/python\n")
    with pytest.raises(RunFailure, match=r"did not start\. Cannot run .*vllm"):
        serve(fake)


def test_a_healthy_server_is_not_restarted_and_a_stopped_one_stays_stopped(fake):
    server = serve(fake, lambda server: server.revive())
    with pytest.raises(RunFailure, match="has been stopped"):
        asyncio.run(server.revive())
    assert len(fake.starts()) == 1


@pytest.mark.parametrize("victim", ["engine", "server"])
def test_many_callers_share_one_restart_at_the_same_address(fake, victim):
    fake.script(die_after=0 if victim == "engine" else "", faulty_starts=1)

    async def use(server):
        before = server.url, server.key, server.served_name
        if victim == "engine":
            assert await ask(server) == 500
        else:
            os.kill(*fake.live_pids("server"), signal.SIGKILL)
        impatient, *others = [asyncio.create_task(server.revive()) for _ in range(50)]
        await asyncio.sleep(0.1)
        impatient.cancel()
        await asyncio.gather(*others)
        assert (server.url, server.key, server.served_name) == before
        assert await ask(server) == 200

    serve(fake, use)
    assert [start["beside"] for start in fake.starts()] == [[], []]


def test_restarts_are_bounded(fake):
    fake.script(die_after=0)

    async def use(server):
        for _ in range(managed.MAX_RESTARTS):
            assert await ask(server) == 500
            await server.revive()
        assert await ask(server) == 500
        await asyncio.to_thread(fake.wait_until_gone)
        for _ in range(2):
            with pytest.raises(RunFailure, match=r"(?s)after 3 restarts.*died unexpectedly"):
                await server.revive()

    serve(fake, use)
    assert len(fake.starts()) == 1 + managed.MAX_RESTARTS


def test_a_restart_that_fails_is_not_tried_again(fake):
    fake.script(fail="memory", faulty_starts=2)

    async def use(server):
        os.kill(*fake.live_pids("server"), signal.SIGKILL)
        for _ in range(2):
            with pytest.raises(RunFailure, match="too little memory"):
                await server.revive()

    serve(fake, use)
    assert len(fake.starts()) == 2


def test_a_restart_on_other_weights_is_refused(fake):
    async def use(server):
        (fake.model / "model.safetensors").write_bytes(b"WEIGHTS")
        os.kill(*fake.live_pids("server"), signal.SIGKILL)
        with pytest.raises(RunFailure, match="changed during the run"):
            await server.revive()
        assert fake.live_pids() == []

    serve(fake, use)


def test_leaving_during_a_restart_ends_it_and_tells_its_callers(fake):
    entry = ModelEntry(name="m", service="vllm", source=str(fake.model))

    async def run():
        async with managed.managed_server(entry, fake.folder, print) as server:
            fake.script(load_seconds=60)
            os.kill(*fake.live_pids("server"), signal.SIGKILL)
            caller = asyncio.create_task(server.revive())
            while len(fake.starts()) < 2:
                await asyncio.sleep(0.02)
        await caller

    with pytest.raises(RunFailure, match="has been stopped"):
        asyncio.run(run())


def test_the_local_engine_gets_its_own_command_and_key(fake, monkeypatch):
    monkeypatch.setattr(local, "sys", SimpleNamespace(executable=str(fake.path)))
    server = serve(fake, ask, service="local", revision="v2", device="cpu", dtype="float32")
    port = server.url.split(":")[2].removesuffix("/v1")
    assert " ".join(fake.starts()[0]["arguments"]) == (
        f"-m pytest_humanbench.models.local --port {port} --served-name {server.served_name} "
        f"--revision v2 --device cpu --dtype float32 {fake.model}"
    )
    assert len(fake.requests()) == 1
    fake.script(fail="local")
    with pytest.raises(RunFailure, match=r"did not start\. The model has no chat template\. Choose"):
        serve(fake, service="local")


def test_the_local_engine_without_torch_names_the_extra(fake, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules.update(torch=None, transformers=None)")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), *sys.path]))
    with pytest.raises(RunFailure, match=r"did not start.*pytest-humanbench\[local\]"):
        serve(fake, service="local")
