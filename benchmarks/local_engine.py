"""Exact answers to the quick profile's prompts: the local engine, a plain batched transformers loop and llama-server.

    python benchmarks/local_engine.py [SOURCE] [--llama-server PROGRAM GGUF] [--every N] [--threads N]

They take turns, cell by cell, so that other jobs slow all alike. The servers are asked as a run asks them.

Measured once with --every 5, on 112 prompts of five games, with SmolLM2-135M-Instruct in float32 on one thread of a
shared AMD EPYC: the plain loop took 75 CPU seconds, the engine 26, and llama-server with 4 slots 119. The largest total
variation from the plain loop was 0.00002 and 0.0002. The engine gains by sharing the starts of a cell's prompts. Free
text, 16-bit types, quantised files and GPUs are not compared.
"""

import argparse
import asyncio
import inspect
import itertools
import os
import socket
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import aiohttp
import psutil
import torch
import transformers
from msgspec.structs import replace

from pytest_humanbench.findings.cases import Design, plan_cases
from pytest_humanbench.lab.paths import exact_units
from pytest_humanbench.lab.plan import Planner
from pytest_humanbench.lab.roster import make_roster
from pytest_humanbench.models.exchange import Reply, Sampling
from pytest_humanbench.models.http.client import connect
from pytest_humanbench.models.local.body import Message
from pytest_humanbench.models.local.vocabulary import Vocabulary
from pytest_humanbench.models.local.writer import Writer
from pytest_humanbench.models.odds import distance
from pytest_humanbench.models.registry import resolve_model
from pytest_humanbench.settings import Settings
from pytest_humanbench.studies.loader import packaged_findings

PROMPTS_AT_ONCE = 8
ANSWERS_AT_ONCE = 32
LLAMA_SLOTS = 4


def answers_of(blank):
    return blank.options or [str(number) for number in range(int(blank.low), int(blank.high) + 1)]


async def quick_requests(source):
    """The requests of each exact cell, without the prompts that an earlier cell has."""
    settings = Settings(model=(f"local:{source}",), profile="quick", answers="exact")
    roster = make_roster(settings)
    cases = Design.load(settings).cases(list(packaged_findings().values()))
    seen, cells = set(), defaultdict(list)
    for planned in await plan_cases(cases, Planner(roster)):
        cell = planned.cell

        async def note(turn, attempt, request, cell=cell):
            if (request.system, request.user) not in seen:
                seen.add((request.system, request.user))
                cells[cell.id].append(replace(request, wants="probabilities"))
            [blank] = request.form.blanks
            return Reply("", probabilities={blank.prefix + answer: 0.5 for answer in answers_of(blank)})

        if planned.extent:
            await exact_units(cell.played_game, 0, roster.models[cell.model].prompter(cell), note)
    return list(cells.values())


class PlainLoop:
    """What transformers offers by itself: a padded batch of prompts is read once, then batches of their answers.

    Only the ends of the trees are run, since they hold the other nodes, and logits are made once for each node.
    """

    def __init__(self, source):
        self._model = transformers.AutoModelForCausalLM.from_pretrained(source, dtype="float32")
        self._cache_name = (
            "cache" if "cache" in inspect.signature(self._model.forward).parameters else "past_key_values"
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(source)
        self._vocabulary = Vocabulary(tokenizer, self._model.config.vocab_size, [tokenizer.eos_token_id])
        self._ends = [tokenizer.eos_token_id, *self._vocabulary.starting_with(("\n", "\r\n"))]
        self._tree = Writer(self._vocabulary, 0).tree
        self.tokens = 0

    async def __call__(self, requests):
        by_form = defaultdict(list)
        for request in requests:
            by_form[request.form].append(request)
        found = {}
        for alike in by_form.values():
            for first in range(0, len(alike), PROMPTS_AT_ONCE):
                batch = alike[first : first + PROMPTS_AT_ONCE]
                found.update(zip(map(id, batch), self._score(batch), strict=True))
        return [found[id(request)] for request in requests]

    @torch.inference_mode()
    def _score(self, requests):
        [blank] = requests[0].form.blanks
        tree = self._tree(blank)
        paths = tree.top(10_000)
        chats = [[Message("system", each.system), Message("user", each.user)][not each.system :] for each in requests]
        prompts = [torch.tensor(self._vocabulary.prompt(chat, {}) + tree.stem) for chat in chats]
        seen = _padded([torch.ones_like(prompt) for prompt in prompts], "left")
        self.tokens += seen.numel()
        read = self._run(_padded(prompts, "left"), seen, transformers.DynamicCache())
        hidden = {(index, ()): last for index, last in enumerate(read.last_hidden_state[:, -1])}
        leaves = list(itertools.product(range(len(prompts)), [path for path in paths if not tree.node(path).children]))
        for first in range(0, len(leaves), ANSWERS_AT_ONCE):
            batch = leaves[first : first + ANSWERS_AT_ONCE]
            owners = [index for index, _ in batch]
            cache = transformers.DynamicCache()
            for number, layer in enumerate(read[self._cache_name].layers):
                cache.update(layer.keys[owners], layer.values[owners], number)
            tokens = _padded([torch.tensor(path) for _, path in batch], "right")  # where no token sees it
            states = self._run(tokens, torch.cat([seen[owners], torch.ones_like(tokens)], 1), cache).last_hidden_state
            for (index, path), row in zip(batch, states, strict=True):
                hidden |= {(index, path[: depth + 1]): row[depth] for depth in range(len(path))}
        logits = self._model.get_output_embeddings()(torch.stack([*hidden.values()]))
        rows = dict(zip(hidden, logits, strict=True))
        found = []
        for index, request in enumerate(requests):
            reach, masses = {(): 1.0}, {}
            for path in paths:
                row = (rows[index, path] / request.sampling.temperature).softmax(-1)
                children, answer = tree.node(path)
                reach |= {(*path, child): reach[path] * float(row[child]) for child in children}
                if answer is not None:
                    masses[blank.prefix + answer] = reach[path] * float(row[self._ends].sum())
            found.append({reply: mass / sum(masses.values()) for reply, mass in masses.items()})
        return found

    def _run(self, tokens, seen, cache):
        positions = (seen.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :]
        options = {"attention_mask": seen, "position_ids": positions, self._cache_name: cache}
        return self._model.base_model(tokens, use_cache=True, **options)


def _padded(rows, side):
    return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_side=side)


class Served:
    """A server that is asked through the client of a run."""

    def __init__(self, client, concurrency):
        self._client = client
        self._limit = asyncio.Semaphore(concurrency)
        self.tokens = 0

    @classmethod
    async def connect(cls, stack, entry, concurrency):
        logs = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        connecting = connect(entry, concurrency=concurrency, log_folder=logs, notify=print, answers="exact")
        return cls(await stack.enter_async_context(connecting), concurrency)

    async def __call__(self, requests):
        return await asyncio.gather(*map(self._ask, requests))

    async def _ask(self, request):
        async with self._limit:
            reply = (await self._client.complete(request)).reply
        self.tokens += reply.prompt_tokens - reply.cached_tokens
        return reply.probabilities


async def start_llama(stack, program, gguf, threads):
    """The entry of a llama-server that has loaded the file."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = f"--alias timed --host 127.0.0.1 --port {port} -np {LLAMA_SLOTS} -c {1024 * LLAMA_SLOTS} -t {threads}"
    flags += " -ctk f32 -ctv f32 -fa off"  # float32 throughout, as the others
    server = stack.enter_context(subprocess.Popen([program, "-m", gguf, "--log-disable", *flags.split()]))
    stack.callback(server.terminate)
    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}", raise_for_status=True) as session:
        while server.poll() is None:
            with suppress(aiohttp.ClientError):
                await session.get("/health")
                return resolve_model("timed", {}, (f"http://127.0.0.1:{port}/v1",))
            await asyncio.sleep(0.2)
    raise SystemExit(f"{program} ended before it served {gguf}")


def cpu_seconds():
    """Of this process and its servers."""
    me = psutil.Process()
    return sum(sum(process.cpu_times()[:2]) for process in [me, *me.children(recursive=True)])


async def compare(options):
    cells = [cell[:: options.every] for cell in await quick_requests(options.source)]
    # The games run at 0.7. Every other cell is asked at 1, which costs the same, to check both.
    for cell in cells[1::2]:
        cell[:] = [replace(request, sampling=Sampling(temperature=1.0)) for request in cell]
    async with AsyncExitStack() as stack:
        local = resolve_model(f"local:{options.source}", {})
        rivals = {"plain loop": PlainLoop(options.source)}
        rivals["local engine"] = await Served.connect(stack, local, local.served_by.concurrency)
        if options.llama_server:
            entry = await start_llama(stack, *options.llama_server, options.threads)
            rivals["llama-server"] = await Served.connect(stack, entry, LLAMA_SLOTS)
        cpu, wall, found = Counter(), Counter(), defaultdict(list)
        names = list(rivals)
        for number, cell in enumerate(cells):
            first = number % len(names)
            for name in names[first:] + names[:first]:
                began, used = time.perf_counter(), cpu_seconds()
                found[name] += await rivals[name](cell)
                wall[name] += time.perf_counter() - began
                cpu[name] += cpu_seconds() - used
    print(f"{sum(map(len, cells))} prompts of {len(cells)} cells, on {options.threads} thread(s)")
    for name, rival in rivals.items():
        apart = max(map(distance, found[name], found["plain loop"]))
        print(
            f"{name:13} {cpu[name]:6.1f} CPU s ({cpu['plain loop'] / cpu[name]:.2f} times as fast) {wall[name]:6.1f} s"
            f" {rival.tokens:7,} prompt tokens read   largest total variation {apart:.1e}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--llama-server", nargs=2, metavar=("PROGRAM", "GGUF"), help="the same model, in float32")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth prompt of each cell")
    parser.add_argument("--threads", type=int, default=1, help="with one, CPU time counts no waiting threads")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    os.environ["OMP_NUM_THREADS"] = str(options.threads)  # for the engine
    asyncio.run(compare(options))


if __name__ == "__main__":
    main()
