"""No process outlives its owner, however the owner or the server ends."""

import asyncio
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.managed import watchdog
from pytest_humanbench.models.managed.process import ServerProcess
from pytest_humanbench.models.managed.server import managed_server
from support.fake_vllm import FakeVllm

# As in a run, the loop is not on the main thread.
OWNER = """
import asyncio, os, sys, threading, time
from pathlib import Path
from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.managed.server import managed_server

async def serve():
    entry = ModelEntry(name="m", service="vllm", source=sys.argv[1])
    async with managed_server(entry, Path(sys.argv[2]), lambda line: None):
        if "fork" in sys.argv and not os.fork():
            time.sleep(60)
            os._exit(0)
        print("ready", flush=True)
        await asyncio.sleep(60)

threading.Thread(target=asyncio.run, args=(serve(),), daemon=True).start()
time.sleep(60)
"""


@pytest.fixture
def fake(tmp_path, monkeypatch):
    fake = FakeVllm(tmp_path, monkeypatch)
    yield fake
    fake.kill_leftovers()


@pytest.fixture
def start_owner(fake, tmp_path):
    owners = []

    def start(*arguments):
        command = [sys.executable, "-c", OWNER, fake.model, tmp_path, *arguments]
        owners.append(subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True))
        return owners[-1]

    yield start
    for owner in owners:
        os.killpg(owner.pid, signal.SIGKILL)  # not yet reaped, so the group is still ours
        owner.stdout.close()
        owner.wait()


def serving(fake):
    entry = ModelEntry(name="m", service="vllm", source=str(fake.model))
    return managed_server(entry, fake.folder, lambda line: None)


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def test_the_fake_leaves_orphans_when_nothing_watches_it(fake):
    fake.script(load_seconds=60)
    server = subprocess.Popen([fake.path, "serve", fake.model])
    assert eventually(lambda: len(fake.live_pids()) == 3)
    server.kill()
    server.wait()
    assert len(fake.wait_until_gone(0.2)) == 2


@pytest.mark.parametrize("stubborn", ["", "yes"])
def test_nothing_is_left_when_the_block_ends(fake, stubborn):
    fake.script(stubborn=stubborn)
    before = set(psutil.Process().children())

    async def run():
        async with serving(fake):
            assert len(fake.live_pids()) == 3

    asyncio.run(run())
    assert fake.live_pids() == []
    assert set(psutil.Process().children()) <= before


@pytest.mark.parametrize("load_seconds", [0, 60])
def test_nothing_is_left_after_cancellation(fake, load_seconds):
    fake.script(load_seconds=load_seconds)

    async def run():
        ready = asyncio.Event()

        async def hold():
            async with serving(fake):
                ready.set()
                await asyncio.sleep(60)

        task = asyncio.create_task(hold())
        await (asyncio.to_thread(eventually, lambda: fake.live_pids("worker")) if load_seconds else ready.wait())
        task.cancel()
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(run())
    assert fake.starts()
    assert fake.live_pids() == []


@pytest.mark.parametrize(
    ("send", "number", "arguments"),
    [
        (os.killpg, signal.SIGINT, []),
        (os.kill, signal.SIGTERM, []),
        (os.kill, signal.SIGKILL, []),
        (os.killpg, signal.SIGKILL, []),
        (os.kill, signal.SIGKILL, ["fork"]),
    ],
    ids=["ctrl-c", "sigterm", "sigkill", "sigkill of the group", "sigkill while a fork holds the pipe"],
)
def test_nothing_is_left_after_the_owner_is_signalled(fake, start_owner, send, number, arguments):
    owner = start_owner(*arguments)
    assert owner.stdout.readline() == b"ready\n"
    guard = psutil.Process(*fake.live_pids("server")).parent()
    send(owner.pid, number)
    assert fake.wait_until_gone() == []
    assert eventually(lambda: not watchdog.is_alive(guard))


def test_nothing_is_left_after_sigkill_of_the_owner_during_loading(fake, start_owner):
    fake.script(load_seconds=60)
    owner = start_owner()
    assert eventually(lambda: len(fake.live_pids()) == 3)
    os.kill(owner.pid, signal.SIGKILL)
    assert fake.wait_until_gone() == []


def test_orphans_of_a_killed_api_server_are_ended_without_being_asked(fake):
    async def run():
        async with serving(fake):
            os.kill(*fake.live_pids("server"), signal.SIGKILL)
            assert fake.wait_until_gone() == []

    asyncio.run(run())


def test_the_owner_cleans_up_if_the_watchdog_was_killed(fake):
    async def run():
        async with serving(fake):
            psutil.Process(*fake.live_pids("server")).parent().kill()
            assert fake.live_pids("worker")

    asyncio.run(run())
    assert fake.live_pids() == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a process of its parent's death")
def test_the_server_stops_and_its_log_holds_no_key_after_owner_and_watchdog_are_killed(fake, start_owner, tmp_path):
    fake.script(prints="[env['VLLM_API_KEY'] + ' is my key\\n']")
    owner = start_owner()
    assert owner.stdout.readline() == b"ready\n"
    assert eventually(lambda: "is my key" in (tmp_path / "m.log").read_text())
    guard = psutil.Process(*fake.live_pids("server")).parent()
    guard.suspend()
    os.kill(owner.pid, signal.SIGKILL)
    guard.kill()
    assert eventually(lambda: not fake.live_pids("server") and not fake.live_pids("engine"))
    assert "\n[key] is my key" in (tmp_path / "m.log").read_text()


def test_another_runs_server_is_left_alone(fake):
    async def run():
        async with serving(fake):
            first = fake.live_pids()
            async with serving(fake):
                assert len(fake.live_pids()) == 6
            assert fake.live_pids() == first

    asyncio.run(run())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process adopt orphans")
def test_a_daemon_that_detaches_at_once_is_ended(tmp_path):
    script = "import subprocess; print(subprocess.Popen(['sleep', '60'], start_new_session=True).pid); exit(7)"
    process = ServerProcess([sys.executable, "-c", script], {}, tmp_path / "log")
    assert eventually(lambda: not process.running)
    assert not psutil.pid_exists(int(process.output()))
    assert asyncio.run(process.stop()) == 7


def test_a_server_that_ignores_sigterm_is_killed():
    server = "import signal, time; signal.signal(15, signal.SIG_IGN); print(flush=True); time.sleep(60)"
    impatient = (
        "import os, sys; from pytest_humanbench.models.managed import watchdog; watchdog.GRACE_SECONDS = 0.1; "
        "sys.exit(watchdog.main(os.getppid(), sys.argv[1:]))"
    )
    command = [sys.executable, "-c", impatient, sys.executable, "-c", server]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as guard:
        guard.stdout.readline()
        (child,) = psutil.Process(guard.pid).children()
    assert guard.returncode == 128 + signal.SIGKILL
    assert not child.is_running()


def test_the_output_is_this_starts_own_and_has_no_terminal_codes(tmp_path):
    log = tmp_path / "log"
    log.write_text("an earlier start\n")
    process = ServerProcess(["printf", r"\033[1;31mred\033[0m\r50%%\377"], {}, log)
    assert eventually(lambda: not process.running)
    assert asyncio.run(process.stop()) == 0
    assert process.output() == "red\n50%\ufffd\n"
    assert log.read_bytes().startswith(b"an earlier start\n")
