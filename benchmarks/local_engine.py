"""Time the local engine: python benchmarks/local_engine.py [SOURCE] [--long | --compare]

By default it is timed through its HTTP server. --compare sets its passes against a plain batched transformers loop.
"""

import argparse
import asyncio
import inspect
import itertools
import socket
import subprocess
import sys
import time
from collections import Counter, defaultdict

import aiohttp
import msgspec
import psutil
import torch
import transformers
from cachetools import LRUCache

from pytest_humanbench.lab.cells import Cell
from pytest_humanbench.lab.rehearsal import rehearse_unit
from pytest_humanbench.lab.roster import make_roster
from pytest_humanbench.models.http.bodies import request_body
from pytest_humanbench.models.local.body import Body
from pytest_humanbench.models.local.engine import Engine
from pytest_humanbench.models.local.loading import CPU_CACHE_BYTES, load
from pytest_humanbench.models.local.packed import PackedPasses
from pytest_humanbench.models.tokens import common_length
from pytest_humanbench.settings import Settings
from pytest_humanbench.studies.loader import packaged_findings

REPEATED_GAME = ("public_goods", "standard")
ROUNDS = 10

RULES = (
    "You take part in a study of decisions. You are paired with another person, whom you will never meet. "
    "You have been given 100 points and the other person none. You decide how many points to hand over, and "
    "you keep the rest. The other person cannot refuse. Points are paid out in money when the study ends.\n"
)
QUESTION = "How many points do you give? End your reply with a line of ### and a whole number."


def scored(high):
    return {"form": {"blanks": [{"prefix": "### ", "low": "0", "high": str(high)}]}}


def history(seat, rounds):
    rows = (f"| {n} | {(seat + n * 7) % 21} | {(seat * 3 + n * 11) % 80} | 24.4 |\n" for n in range(rounds))
    return f"{RULES}| round | you gave | all gave | you earned |\n{''.join(rows)}{QUESTION}"


async def measure(port, engine, long):
    async def ask(user, seed=0, **fields):
        body = {"messages": [{"role": "user", "content": user}], "seed": seed, **fields}
        async with session.post("/v1/chat/completions", json=body, raise_for_status=True) as response:
            return await response.json()

    async def timed(label, calls):
        began, used = time.perf_counter(), sum(engine.cpu_times()[:2])
        replies = await asyncio.gather(*calls)
        print(
            f"{label:46} {time.perf_counter() - began:6.2f} s {sum(engine.cpu_times()[:2]) - used:6.2f} CPU s"
            f" {engine.memory_info().rss / 1e9:5.2f} GB  prompt {replies[-1]['usage']['prompt_tokens']}"
            f"  written {sum(reply['usage']['completion_tokens'] for reply in replies)}",
            flush=True,
        )

    connector = aiohttp.TCPConnector(limit=32)
    timeout = aiohttp.ClientTimeout()
    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}", connector=connector, timeout=timeout) as session:
        while engine.poll() is None:
            try:
                (await session.get("/health")).release()
                break
            except aiohttp.ClientConnectionError:
                await asyncio.sleep(0.2)
        await ask("Warm up.", **scored(9))
        for name, units in (("A", 1), ("B", 10), ("C", 1000), ("C", 1000)):
            calls = (ask(f"{name}. {RULES}{QUESTION}", seed, **scored(100)) for seed in range(units))
            await timed(f"{units} units, 0 to 100, prompt {name}", calls)
        cuts = [
            {},
            *({"top_p": p} for p in (0.5, 0.7, 0.9, 0.99)),
            {"top_k": 20},
            {"top_k": 100},
            {"min_p": 0.01},
        ]
        grid = itertools.product(range(1, 19), cuts, range(100))
        prompt = f"C. {RULES}{QUESTION}"
        calls = (ask(prompt, seed, temperature=t / 6, **cut, **scored(100)) for t, cut, seed in grid)
        await timed("144 sampling settings, 100 units each", calls)
        for rounds in (1, 2, 3):
            calls = (ask(history(seat, rounds), **scored(20)) for seat in range(8))
            await timed(f"8 conversations, round {rounds + 1}, 0 to 20", calls)
        story = "Write a long story about a dog."
        for count in (1, 8):
            await timed(f"{count} at once, 32 free tokens", (ask(story, n, max_tokens=32) for n in range(count)))
        if long:
            calls = (ask(history(seat, 190), **scored(20)) for seat in range(4))
            await timed("4 new long conversations", calls)
            await timed("the last one's next round", [ask(history(3, 191), **scored(20))])


class BatchedPasses:
    """What transformers offers by itself: a prompt is read once, and its paths follow as one padded batch.

    The keys and values of recent prompts are kept, but serve only an equal prompt.
    """

    name = "batched"
    most_requests = PackedPasses.most_requests
    most_tokens = sys.maxsize

    def __init__(self, model):
        self._model = model
        self._cache_name = "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"
        self._read = LRUCache(self.most_requests)  # by prompt: the tokens that were read, and each layer's states

    def unread(self, prompt):
        return 0 if prompt in self._read else len(prompt)

    def open(self, prompt):
        return prompt

    def run(self, needs):
        texts = defaultdict(set)
        for prompt, paths in needs:
            texts[prompt].update(prompt + path for path in paths)
        rows = {}
        for prompt, batch in texts.items():
            rows |= self._logits(prompt, sorted(batch))
        return [[rows[prompt + path] for path in paths] for prompt, paths in needs]

    @torch.inference_mode()
    def _logits(self, prompt, texts):
        if prompt not in self._read:
            start = texts[0][: min(common_length(texts[0], text[:-1]) for text in texts)]
            cache = self._model.base_model(torch.tensor([start]), use_cache=True).past_key_values
            self._read[prompt] = start, [(layer.keys, layer.values) for layer in cache.layers]
        start, layers = self._read[prompt]
        shared = min(common_length(start, text[:-1]) for text in texts)
        cache = transformers.DynamicCache()
        for index, states in enumerate(layers):
            keys, values = (each[:, :, :shared].expand(len(texts), -1, -1, -1) for each in states)
            cache.update(keys, values, index)
        ends = [torch.tensor(text[shared:]) for text in texts]
        padded = torch.nn.utils.rnn.pad_sequence(ends, batch_first=True)  # on the right, where no token sees it
        hidden = self._model.base_model(padded, **{self._cache_name: cache}).last_hidden_state
        last = hidden[range(len(ends)), [len(end) - 1 for end in ends]]
        return dict(zip(texts, self._model.get_output_embeddings()(last).numpy(), strict=True))


class PackedWithoutPrefixes(PackedPasses):
    """Packed passes whose cached keys and values serve only an equal prompt, as the batched loop's do."""

    name = "packed, no shared prefixes"

    def __init__(self, model):
        super().__init__(model, CPU_CACHE_BYTES)
        self._own = LRUCache(self.most_requests)

    def unread(self, prompt):
        return self._own[prompt].unread(prompt) if prompt in self._own else len(prompt)

    def open(self, prompt):
        return self._own.setdefault(prompt, PackedPasses(self.model, CPU_CACHE_BYTES)).open(prompt)


def workloads(source):
    """The battery's own bodies, in waves that are sent together: the first decisions in a cell, or a round."""
    name = f"local:{source}"
    model = make_roster(Settings(model=(name,))).models[name]
    games = {(game.id, game.condition): game for finding in packaged_findings().values() for game in finding.games}

    def turns(game, unit):
        return asyncio.run(rehearse_unit(game, model.prompter(Cell(name, game, units=0)), unit))

    def body(turn):
        return msgspec.convert(request_body(model.entry, turn.request), Body)

    cells = []
    for game in games.values():
        if size := game.size("quick"):
            cells.append([body(turns(game, unit)[0]) for unit in range(1, size.baseline + 1)])
    played = turns(games[REPEATED_GAME], 1)
    rounds = [[body(turn) for turn in played if turn.round == number] for number in range(1, ROUNDS + 1)]
    return {f"quick, {len(cells)} cells": cells, f"{REPEATED_GAME[0]}, {ROUNDS} rounds": rounds}


def compare(source):
    """Put each kind of passes under the same engine. They take turns, so that other jobs slow all alike."""
    torch.set_num_threads(1)  # CPU time then counts no waiting threads
    packed, _ = load(source, device="cpu")
    plain_model = transformers.AutoModelForCausalLM.from_pretrained(source, dtype="float32")
    rivals = [BatchedPasses(plain_model), PackedWithoutPrefixes(packed.passes.model)]
    engines = [*(Engine(passes, packed.vocabulary, packed.context_length) for passes in rivals), packed]
    for label, waves in workloads(source).items():
        seconds, replies = Counter(), defaultdict(list)
        for number, wave in enumerate(waves):
            first = number % len(engines)
            for engine in engines[first:] + engines[:first]:
                began = time.process_time()
                futures = [engine.complete(body) for body in wave]
                replies[engine] += [future.result() for future in futures]
                seconds[engine] += time.process_time() - began
        prompts = {body.messages for wave in waves for body in wave}
        lengths = [reply.prompt_tokens for reply in replies[packed]]
        print(f"{label}: {len(lengths)} requests, {len(prompts)} prompts of {min(lengths)} to {max(lengths)} tokens")
        for engine in engines:
            agreed = sum(own.text == other.text for own, other in zip(replies[engine], replies[packed], strict=True))
            speed = seconds[engines[0]] / seconds[engine]
            print(f"  {engine.passes.name:28} {seconds[engine]:6.1f} CPU s {speed:5.1f} times  {agreed} answers agree")


def time_server(source, long):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["-m", "pytest_humanbench.models.local", "--port", str(port), "--served-name", "timed"]
    with psutil.Popen([sys.executable, *command, source], stdout=subprocess.DEVNULL) as engine:
        try:
            asyncio.run(measure(port, engine, long))
        finally:
            engine.terminate()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--long", action="store_true", help="also fill the cache with 4,000-token prompts")
    mode.add_argument("--compare", action="store_true", help="compare with a plain batched loop, in CPU time")
    options = parser.parse_args()
    if options.compare:
        compare(options.source)
    else:
        time_server(options.source, options.long)


if __name__ == "__main__":
    main()
