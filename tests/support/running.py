"""Real pytest and humanbench processes, as a user starts them."""

import csv
import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
SUITES = ROOT / "suites"


@dataclass
class Finished:
    code: int
    output: str
    out: Path

    def folder(self, model="fake"):
        return next(path.parent for path in self.out.glob("*/results.json") if _load(path)["model"] == model)

    def results(self, model="fake"):
        return _load(self.folder(model) / "results.json")

    def verdicts(self, model="fake", perturbation="baseline"):
        findings = self.results(model)["findings"]
        return {each["id"]: each["verdict"] for each in findings if each["perturbation"] == perturbation}

    def decisions(self, model="fake"):
        with (self.folder(model) / "decisions.csv").open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))


def _load(path):
    def refuse(constant):
        raise AssertionError(f"{constant} in {path}")

    return json.loads(path.read_text(), parse_constant=refuse)


def options(server=None, model="fake", **humanbench):
    """`options(server, game="dictator", units=20, resume=True)`; a list repeats its option.

    A model plays one wording, unless `wordings` says otherwise. None leaves it to the product.
    """
    found = [f"--model={name}" for name in ([model] if isinstance(model, str) else model or ())]
    for name, value in {"url": server and server.url, "wordings": 1 if model else None, **humanbench}.items():
        flag = f"--humanbench-{name.replace('_', '-')}"
        values = value if isinstance(value, list) else [] if value is None else [value]
        found += [flag if each is True else f"{flag}={each}" for each in values]
    return found


def start(folder, *command, env=None):
    """Start a Python module in `folder`, with stdout and stderr on one pipe."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("PYTEST_", "GITHUB_"))}
    return subprocess.Popen(
        [sys.executable, "-m", *map(str, command)],
        cwd=folder,
        env={**inherited, "COLUMNS": "1000", "OMP_NUM_THREADS": "1", **(env or {})},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        # A background job inherits an ignored Ctrl-C, which a terminal's process would not.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def finish(process, folder, timeout=300):
    try:
        output, _ = process.communicate(timeout=timeout)
    finally:
        process.kill()
    assert "Traceback (most recent call last)" not in output and "INTERNALERROR" not in output, output
    return Finished(process.returncode, output, Path(folder) / "reports")


def start_pytest(folder, *arguments, env=None):
    unused = ["-p", "no:cacheprovider", "-p", "no:hypothesispytest", "-p", "no:benchmark"]
    return start(folder, "pytest", *unused, *arguments, env=env)


def run_pytest(folder, *arguments, env=None):
    """Run pytest in `folder`; results go to its reports/."""
    return finish(start_pytest(folder, *arguments, env=env), folder)


def run_humanbench(folder, *arguments, env=None):
    return finish(start(folder, "pytest_humanbench", *arguments, env=env), folder)
