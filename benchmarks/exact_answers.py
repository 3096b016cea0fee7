"""Hold a model's exact answers against plain transformers: python benchmarks/exact_answers.py FOLDER MODEL [--url URL]

FOLDER holds the checkpoint that MODEL, such as vllm:FOLDER, serves. Its tokenizer must write numbers digit by digit,
since the reference scores each answer in one spelling.

Measured on 20 prompts with SmolLM2-135M-Instruct in float32 on a CPU, the largest total variation at temperatures 0.7
and 1:

    vLLM 0.35.0, started by the run                       0.000006   0.000004
    vLLM 0.35.0 in its default mode, by URL               0.0004     0.000005
    llama-server b9222, with -fa off -ctk f32 -ctv f32    0.00002    0.0002
    the local engine                                      0.000004   0.000003

The allowed mass was within 0.002 on all. With flash attention on, llama-server's own rounding moved a prompt by 0.0026.
vLLM's forward pass and sampler were a stand-in that knows only the temperature. With --draws 4000, each engine's draws
fitted its own probabilities (chi-squared p = 0.31 on vLLM, 0.12 on llama-server with a tiny model, 0.32 locally).
"""

import argparse
import asyncio
import copy
import json
import statistics
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from msgspec.structs import replace
from scipy.stats import chisquare

from pytest_humanbench.lab.rehearsal import rehearse_unit
from pytest_humanbench.models.exchange import Sampling
from pytest_humanbench.models.http.client import connect
from pytest_humanbench.models.odds import distance
from pytest_humanbench.models.registry import resolve_model
from pytest_humanbench.studies.loader import packaged_findings
from pytest_humanbench.subjects.prompted import Prompter
from pytest_humanbench.subjects.style import Style

PROMPTS = 20
MOST_ANSWERS = 101
FEW_ANSWERS = 11
BATCH = 16
TEMPERATURES = (0.7, 1.0)


def answers_of(request):
    """The answers to a form of one blank for options or whole numbers from 0 up; none for another."""
    if request.form is None or len(request.form.blanks) > 1:
        return []
    [blank] = request.form.blanks
    if blank.options or blank.low is None or blank.decimals or int(blank.low) < 0:
        return list(blank.options or ())
    return [str(number) for number in range(int(blank.low), int(blank.high) + 1)[: MOST_ANSWERS + 1]]


async def battery():
    """First decisions from the battery: of each game in turn, until there are enough."""
    games = {(game.id, game.condition): game for finding in packaged_findings().values() for game in finding.games}
    found = []
    seen = Counter()
    for (name, condition), game in sorted(games.items()):
        request = (await rehearse_unit(game, Prompter(Style(), Sampling(), "exact")))[0].request
        if 2 <= len(answers_of(request)) <= MOST_ANSWERS:
            seen[name] += 1
            found.append((seen[name], f"{name}/{condition}", request))
    return {name: request for _, name, request in sorted(found, key=lambda each: each[:2])[:PROMPTS]}


def reference(folder, requests):
    """Each reply's probability and its end's, from whole rows of logits in float32, at each temperature."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    texts = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
    ends = [tokenizer.eos_token_id, *(token for token, text in enumerate(texts) if text.startswith(("\n", "\r\n")))]
    spaced = [token for token, text in enumerate(texts) if text.startswith(" ")]

    def scored(answers, cache):
        """Each answer with its tokens and their logits, in batches that are padded on the right."""
        for start in range(0, len(answers), BATCH):
            part = answers[start : start + BATCH]
            spelt = [tokenizer.encode(f"### {answer}", add_special_tokens=False) for answer in part]
            padded = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, spelt)), batch_first=True)
            copies = copy.deepcopy(cache)
            copies.batch_repeat_interleave(len(part))
            for answer, tokens, logits in zip(part, spelt, model(padded, cache=copies).logits, strict=True):
                yield answer, tokens, logits[: len(tokens)].double()

    found = {}
    for name, request in requests.items():
        chat = [{"role": "system", "content": request.system}] * bool(request.system)
        chat.append({"role": "user", "content": request.user})
        prompt = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
        shares = {temperature: {} for temperature in TEMPERATURES}
        with torch.inference_mode():
            cache = model.model(torch.tensor([tokenizer.encode(prompt, add_special_tokens=False)])).past_key_values
            for answer, tokens, logits in scored(answers_of(request), cache):
                for temperature in TEMPERATURES:
                    rows = (logits / temperature).softmax(-1)
                    share = rows[range(len(tokens) - 1), tokens[1:]].prod() * rows[-1, ends].sum()
                    # The prefix's space is given: it is a token of its own, or it opens the answer's first.
                    given = rows[0, tokens[1]] if texts[tokens[1]] == " " else rows[0, spaced].sum()
                    shares[temperature][f"### {answer}"] = float(share / given)
        found[name] = {str(temperature): each for temperature, each in shares.items()}
    return found


def at(request, temperature, wants, seed=0):
    return replace(request, sampling=replace(request.sampling, temperature=temperature), wants=wants, seed=seed)


async def compare(client, requests, expected):
    gaps, mass_gaps = defaultdict(list), defaultdict(list)
    for name, request in requests.items():
        for temperature in TEMPERATURES:
            reply = (await client.complete(at(request, temperature, "probabilities"))).reply
            shares = expected[name][str(temperature)]
            mass = sum(shares.values())
            gap = distance(reply.probabilities, {text: share / mass for text, share in shares.items()})
            gaps[temperature].append(gap)
            mass_gaps[temperature].append(abs(reply.allowed_mass - mass))
            print(
                f"  {name:36} at {temperature} {len(shares):3} answers {reply.requests:3} requests  distance {gap:.1e}"
                f"  mass {reply.allowed_mass:.4f} for {mass:.4f}",
                flush=True,
            )
    for temperature, found in gaps.items():
        print(
            f"temperature {temperature}: total variation {statistics.median(found):.1e} in the median and "
            f"{max(found):.1e} at most; the mass is off by {max(mass_gaps[temperature]):.1e} at most"
        )


async def draw(client, name, request, count, concurrency):
    exact = [(await client.complete(at(request, 0.7, "probabilities", seed))).reply for seed in range(3)]
    moved = max(distance(exact[0].probabilities, other.probabilities) for other in exact[1:])
    print(f"{name}: three seeds move the probabilities by {moved:.1e}")
    seeds, replies = iter(range(count)), []

    async def work():
        for seed in seeds:
            replies.append((await client.complete(at(request, 0.7, "draw", seed))).reply)

    await asyncio.gather(*(work() for _ in range(concurrency)))
    counts, probabilities = Counter(reply.text for reply in replies), exact[0].probabilities
    fit = chisquare([counts[text] for text in probabilities], [count * each for each in probabilities.values()])
    print(
        f"{count} draws: distance {distance({text: n / count for text, n in counts.items()}, probabilities):.4f}, "
        f"p = {fit.pvalue:.2f}; mean mass {statistics.fmean(reply.allowed_mass for reply in replies):.3f} for "
        f"{exact[0].allowed_mass:.3f}; {sum(reply.requests for reply in replies) / count:.2f} requests each"
    )


async def main(options):
    requests = await battery()
    if not options.reference.exists():
        options.reference.write_text(json.dumps(reference(options.folder, requests)))
    expected = json.loads(options.reference.read_text())
    entry = resolve_model(options.model, {}, tuple(options.url))
    with tempfile.TemporaryDirectory() as logs:
        async with connect(entry, concurrency=options.concurrency, log_folder=Path(logs), notify=print) as client:
            print(f"{client.answers} answers: {client.why_answers}; {client.info['preflight_calls']} preflight calls")
            if options.draws:
                # Much allowed mass takes few samples, and few answers suit a chi-squared test.
                short = [name for name, request in requests.items() if len(answers_of(request)) <= FEW_ANSWERS]
                name = max(short, key=lambda name: sum(expected[name]["0.7"].values()))
                await draw(client, name, requests[name], options.draws, options.concurrency)
            else:
                await compare(client, requests, expected)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("model")
    parser.add_argument("--url", action="append", default=[])
    parser.add_argument("--reference", type=Path, default=Path("exact_reference.json"), help="made if it is missing")
    parser.add_argument("--draws", type=int, default=0, help="compare so many draws, in place of the prompts")
    parser.add_argument("--concurrency", type=int, default=8)
    asyncio.run(main(parser.parse_args()))
