"""The gate on real weights: SmolLM2-135M against itself on another engine, in 4 bits, and with a broken template.

    python benchmarks/real_drift.py smollm2-135m.gguf --out DIR

The file is the same checkpoint, converted in float16 or float32. `llama-server` and `llama-quantize` must be on PATH.
Finished runs in DIR are kept. The other engine is llama-server, on float16 weights. All other runs are the local
engine's, in float32, so that the rounded weights or the template are their only change.
"""

import argparse
import json
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.error import URLError
from urllib.request import urlopen

from transformers import AutoModelForCausalLM, AutoTokenizer

from pytest_humanbench.gate.report import read_gate_report

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
STUDIES = ["dictator", "ml1_disease_framing", "ml2_side_effect", "ml2_trolley_footbridge", "twin_linda"]
HUMANBENCH = [sys.executable, "-m", "pytest_humanbench"]


def play(model: str, out: Path, *options: str) -> None:
    selection = [f"--humanbench-game={study}" for study in STUDIES]
    design = ["--humanbench-profile=release", "--humanbench-perturbation=baseline", "--humanbench-answers=exact"]
    place = [f"--humanbench-out={out}", "--humanbench-resume"]
    subprocess.run([*HUMANBENCH, "run", "--model", model, *selection, *design, *place, *options], check=True)


@contextmanager
def llama_server(file: Path, name: str) -> Iterator[str]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = ["llama-server", "-m", str(file), "--alias", name, "-np", "2", "-c", "4096", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not is_healthy(port):
                time.sleep(1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def is_healthy(port: int) -> bool:
    try:
        return urlopen(f"http://127.0.0.1:{port}/health").status == 200
    except URLError:
        return False


def converted(source: Path, kind: str, out: Path) -> Path:
    file = out / f"{kind}.gguf"
    if not file.exists():
        subprocess.run(["llama-quantize", source, file, kind], check=True, capture_output=True)
    return file


def with_broken_template(out: Path) -> Path:
    """A copy of the checkpoint whose template lacks the line break after each turn."""
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    whole = tokenizer.chat_template
    tokenizer.chat_template = whole.replace("'<|im_end|>' + '\n'", "'<|im_end|>'").replace("<|im_end|>\n", "<|im_end|>")
    assert tokenizer.chat_template != whole
    folder = out / "broken-checkpoint"
    tokenizer.save_pretrained(folder)
    AutoModelForCausalLM.from_pretrained(MODEL).save_pretrained(folder)
    return folder


def is_played(folder: Path) -> bool:
    return any(json.loads(path.read_bytes())["status"] == "complete" for path in folder.glob("*/results.json"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("gguf", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    out = arguments.out
    out.mkdir(parents=True, exist_ok=True)
    if not is_played(out / "baseline"):
        play("smollm2-135m", out / "baseline")
    if not is_played(out / "broken-template"):
        play(f"local:{with_broken_template(out)}", out / "broken-template")
    if not is_played(out / "four-bits"):
        play(f"local:{converted(arguments.gguf, 'Q4_0', out)}", out / "four-bits")
    if not is_played(out / "other-engine"):
        with llama_server(converted(arguments.gguf, "F16", out), "other-engine") as url:
            play("other-engine", out / "other-engine", f"--humanbench-url={url}")
    for name in ("other-engine", "four-bits", "broken-template"):
        subprocess.run([*HUMANBENCH, "gate", out / "baseline", out / name], check=False)
        [stored] = (out / name).glob("*/gate.json")
        report = read_gate_report(stored.parent)
        print(name, report.light, *(f"{study.game} {study.drift:.4f}" for study in report.studies), sep="  ")


if __name__ == "__main__":
    main()
