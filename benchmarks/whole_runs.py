"""Whole runs against a loopback server, beside a bare aiohttp loop and the plain openai client.

python benchmarks/whole_runs.py [throughput] [busy] [scaling] [unused]
python benchmarks/whole_runs.py release [--keep FOLDER] [--no-gate] [pytest's options]

`release` plays the main command with exact answers against cheap_vllm.py: once to save a baseline, and once gated by
it. With --keep, a baseline that is already in FOLDER is used again: delete it after editing a suite or a game, whose
words are the stand-in's vocabulary. The server's CPU time is left out, but on two cores it lengthens the wall time.
Memory is the peak of the sum over pytest's processes, read twice a second: PSS counts a shared page once, and RSS once
for each process.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from urllib.request import urlopen

import psutil
from tabulate import tabulate

ROOT = Path(__file__).parents[1]
SLOTS, LATENCY, REQUESTS, REPEATS = 256, 0.2, 3072, 3
MAIN_MODEL, MAIN_ID = "llama3.1-70b", "meta-llama/Llama-3.1-70B-Instruct"

CLIENT = """
import asyncio, sys
url, requests, slots = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
messages = [{{"role": "user", "content": "You have 100 points to divide. " * 16}}]

async def main():
    seeds = iter(range(requests))
    {connect}
        async def ask():
            for seed in seeds:
                {call}
        await asyncio.gather(*(ask() for _ in range(slots)))

asyncio.run(main())
"""
BARE = "import aiohttp\n" + CLIENT.format(
    connect="async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:",
    call='await (await session.post(url + "/chat/completions", '
    'json={"model": "m", "messages": messages, "seed": seed})).json()',
)
OPENAI = "import openai\n" + CLIENT.format(
    connect='async with openai.AsyncOpenAI(base_url=url, api_key="none") as client:',
    call='await client.chat.completions.create(model="m", messages=messages, seed=seed)',
)


@contextmanager
def server_process(*arguments):
    with subprocess.Popen(
        [sys.executable, *arguments], cwd=ROOT / "tests", stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def serving(latency):
    return server_process("-m", "support.fake_server", f"--latency={latency}", f"--slots={SLOTS}")


def stats_of(url):
    with urlopen(url.removesuffix("/v1") + "/stats?reset=1") as response:
        return json.load(response)


def timed(*arguments):
    """Seconds, CPU seconds, which other jobs disturb less, and the largest process's peak memory in MB."""
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        process = subprocess.Popen([sys.executable, *map(str, arguments)], cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.perf_counter() - started
    if process.returncode not in (0, 5):
        sys.exit(f"{arguments} ended with {process.returncode}")
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def served(url, *arguments):
    seconds, cpu, megabytes = timed(*arguments)
    stats = stats_of(url)
    rate = stats["requests"] / (stats["last"] - stats["first"])
    return {"requests": stats["requests"], "a second": rate, "busy": stats["mean_busy_slots"] / SLOTS,
            "process s": seconds, "CPU s": cpu, "MB": megabytes}  # fmt: skip


def suite(url, game, *more):
    options = {"url": url, "game": game, "perturbation": "baseline", "concurrency": SLOTS}
    flags = [f"--humanbench-{name}={value}" for name, value in options.items()]
    return ["-m", "pytest", ROOT / "suites", "-p", "no:cacheprovider", "--model=m", *flags, *more]


def compare(url, commands, repeats=REPEATS):
    """Medians of runs that take turns, so that a busy moment falls on all alike."""
    runs = [{name: served(url, *command) for name, command in commands.items()} for _ in range(repeats)]
    rows = [{"": name, **{key: median(run[name][key] for run in runs) for key in runs[0][name]}} for name in commands]
    print(tabulate(rows, "keys", floatfmt=".2f"), end="\n\n")
    return rows


def throughput():
    with serving(LATENCY) as url:
        dictator = suite(url, "dictator", f"--humanbench-units={REQUESTS}")
        bare, _, ours, _ = compare(
            url,
            {
                "bare aiohttp": ["-c", BARE, url, REQUESTS, SLOTS],
                "openai client": ["-c", OPENAI, url, REQUESTS, SLOTS],
                "dictator": dictator,
                "dictator, -n 2": [*dictator, "-n", 2],
            },
        )
    rate, whole = (ours[key] / bare[key] for key in ("a second", "process s"))
    print(f"{rate:.2f} of the bare loop's rate, in {whole:.2f} times its time\n")


def busy():
    with serving(LATENCY) as url:
        compare(url, {"public_goods": suite(url, "public_goods", "-k", "test_level", "--humanbench-units=200")}, 1)


def scaling():
    with serving(0) as url:
        sizes = {f"{units:,} units": suite(url, "dictator", f"--humanbench-units={units}") for units in (10**4, 10**5)}
        small, large = compare(url, sizes, 1)
    print(f"Ten times the units take {large['process s'] / small['process s']:.1f} times as long\n")


def unused():
    """pytest's own time varies by more than the plugin adds, so time the import and hooks inside it."""
    script = (
        "import time, pytest\n"
        "started = time.perf_counter()\n"
        "import pytest_humanbench.plugin as plugin\n"
        "imported = time.perf_counter() - started\n"
        "config = pytest.Config.fromdictargs({}, ['-p', 'no:humanbench'])\n"
        "started = time.perf_counter()\n"
        "config.pluginmanager.register(plugin, 'timed')\n"
        "plugin.pytest_configure(config)\n"
        "print(imported + time.perf_counter() - started)\n"
    )
    with tempfile.TemporaryDirectory() as folder:
        seconds = [float(subprocess.check_output([sys.executable, "-c", script], cwd=folder)) for _ in range(7)]
    print(f"Unused, the plugin adds {1000 * median(seconds):.1f} ms\n")


def peak_memory(process):
    """Wait for the process, and return the largest sums of PSS and of RSS over it and its children, in MB."""
    peaks = Counter()
    while process.poll() is None:
        with suppress(psutil.Error):
            sizes = [each.memory_full_info() for each in (process, *process.children(recursive=True))]
            peaks |= Counter({name: sum(getattr(size, name) for size in sizes) // 2**20 for name in ("pss", "rss")})
        time.sleep(0.5)
    return peaks["pss"], peaks["rss"]


def main_command(title, url, folder, *more):
    command = [sys.executable, "-m", "pytest", ROOT / "suites", f"--model={MAIN_MODEL}", "-n", "8"]
    command += [f"--humanbench-url={url}", "--humanbench-answers=exact", "-p", "phase_times", *more]
    phases, log = folder / "phases.jsonl", folder / "output.txt"
    phases.unlink(missing_ok=True)
    started = time.perf_counter()
    with log.open("w") as output:
        environment = os.environ | {"PYTHONPATH": str(ROOT / "benchmarks")}
        process = psutil.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)
        pss, rss = peak_memory(process)
    seconds = time.perf_counter() - started
    if process.returncode:
        sys.exit(f"{log.read_text()[-3000:]}\n{title} ended with {process.returncode}")
    rows = defaultdict(Counter)
    for line in map(json.loads, phases.read_text().splitlines()):
        rows[line.pop("process")].update({"processes": 1, **line, "CPU s": sum(line.values())})
    cpu = sum(row["CPU s"] for row in rows.values())
    print(f"{title}: {seconds:.0f} s, {cpu:.0f} s of CPU, {pss:,} MB PSS, {rss:,} MB RSS")
    print(tabulate([{"": name, **row} for name, row in sorted(rows.items())], "keys", floatfmt=".1f"))
    print(", ".join(f"{count:,} {name}" for name, count in stats_of(url).items()), end="\n\n", flush=True)


def release(arguments):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--no-gate", action="store_true")
    own, more = parser.parse_known_args(arguments)
    with tempfile.TemporaryDirectory() as scratch, server_process(ROOT / "benchmarks/cheap_vllm.py", MAIN_ID) as url:
        folder = own.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        if own.no_gate:
            return main_command("Without a gate", url, folder, *more)
        if not (folder / "baseline.json").exists():
            main_command("Saving a baseline", url, folder, "--humanbench-save-baseline=baseline.json", *more)
        main_command("Gated", url, folder, "--humanbench-baseline=baseline.json", "--humanbench-out=gated", *more)


if __name__ == "__main__":
    if sys.argv[1:2] == ["release"]:
        sys.exit(release(sys.argv[2:]))
    parts = {part.__name__: part for part in (throughput, busy, scaling, unused)}
    for name in sys.argv[1:] or parts:
        parts[name]()
