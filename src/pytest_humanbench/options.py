"""The run's options, declared once for pytest, the command and the configuration file.

Every pytest run imports this module, so it uses the standard library alone.
"""

import re
from argparse import SUPPRESS, ArgumentParser
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

PREFIX = "humanbench_"
OWN_FILE = "humanbench.toml"
STUDIES = "studies"  # the folder of a project's own studies
NO_MODEL = (
    "No model was named. Add --model NAME, for example: --model smollm2-135m --humanbench-profile quick. "
    "`humanbench list models` shows the names."
)
HOW_TO_RESUME = "What is done is kept: run the same command with --humanbench-resume to go on."

MOST_WORDINGS = 100
# Options that are gone, each with its upgrade step.
REMOVED = {
    "sequential": "early stopping's error rates do not hold across wordings. For fewer calls, use "
    "--humanbench-answers exact or --humanbench-units N"
}

_MANY: dict[str, Any] = {"action": "append"}
_FLAG: dict[str, Any] = {"action": "store_const", "const": True}

OPTIONS: dict[str, dict[str, Any]] = {
    "model": {**_MANY, "metavar": "NAME", "help": "the model to test (repeatable); also --model"},
    "url": {**_MANY, "metavar": "URL", "help": "a running OpenAI-compatible server (repeat for replicas)"},
    "profile": {"metavar": "NAME", "help": "quick, release, standard or paper (default: the baseline's, or release)"},
    "game": {**_MANY, "metavar": "ID", "help": "only these studies, even if the profile leaves them out (repeatable)"},
    "domain": {**_MANY, "metavar": "NAME", "help": "only the studies of these domains (repeatable)"},
    "perturbation": {
        **_MANY,
        "metavar": "NAME",
        "help": "only these (repeatable); baseline is the unperturbed cell, and all is every one",
    },
    "units": {"type": int, "metavar": "N", "help": "units in every sampled cell, in place of the profile's"},
    "wordings": {
        "type": int,
        "metavar": "N",
        "help": f"of each study, 1 to {MOST_WORDINGS} (default: the resumed run's, the baseline's, or the profile's)",
    },
    "seed": {"type": int, "metavar": "N", "help": "the run's seed (default 0; a fresh one in a gated run)"},
    "answers": {"metavar": "MODE", "help": "exact (the default where it can be had), scored, marker or json"},
    "judge": {**_MANY, "metavar": "NAME", "help": "who reads free answers (repeatable; default: the model)"},
    "system_prompt": {**_MANY, "metavar": "FILE", "help": "also play open_dictator under this one (repeatable)"},
    "dictionary": {"metavar": "FILE", "help": "a LIWC .dic file, in place of the open word list"},
    "concurrency": {"type": int, "metavar": "N", "help": "requests in flight, over all workers"},
    "max_calls": {
        "type": int,
        "metavar": "N",
        "help": "stop, resumably, after this many calls; judges, retries and the preflight count",
    },
    "max_cost": {
        "type": float,
        "metavar": "MONEY",
        "help": "stop, resumably, once this much is spent, by the prices in the model's entry",
    },
    "fit_budget": {**_FLAG, "help": "play fewer units, so that the run finishes inside max-cost or max-calls"},
    "pilot": {**_FLAG, "help": "a dry run that makes a few real calls, to narrow its price"},
    "out": {"metavar": "DIR", "help": "where results go (default reports); a model's earlier run is set aside"},
    "release": {"metavar": "LABEL", "help": "keep a record of the run under this label, for the series of releases"},
    "resume": {**_FLAG, "help": "continue the run in DIR, asking only for what is missing, or start one"},
    "dry_run": {**_FLAG, "help": "print requests, tokens and cost; start and call nothing"},
    "save_baseline": {"metavar": "FILE", "help": "write this run as a baseline"},
    "baseline": {"metavar": "FILE", "help": "fail on a regression from this baseline"},
    "gate_matching": {**_FLAG, "help": "gate the cells that match the baseline, and list the others"},
    "max_drift": {"type": float, "metavar": "X", "help": "fail where a study drifts by over this share of its range"},
    "require_green": {**_FLAG, "help": "fail on an amber light too"},
    "waivers": {"metavar": "FILE", "help": "the changes from the baseline that are accepted"},
    "part": {**_FLAG, "help": "play what the gate needs, and leave the gate to the merged run"},
    "strict": {
        **_FLAG,
        "help": "fail on a counted finding that does not hold (meta findings and probes aside), on a shift, "
        "and on an effect size or a null that is different",
    },
    "require_tier": {"type": int, "metavar": "N", "help": "fail if the model's tier is under N"},
}


def flag_of(name: str) -> str:
    return f"--humanbench-{name.replace('_', '-')}"


def arguments() -> Iterator[tuple[str, dict[str, Any]]]:
    """Each option's flag and its argparse keywords. An option that is not given is None."""
    for name, keywords in OPTIONS.items():
        yield flag_of(name), {"dest": PREFIX + name, "default": None, **keywords}
    for name in REMOVED:
        yield flag_of(name), {"dest": PREFIX + name, "default": None, "help": SUPPRESS, **_FLAG}


def add_options(parser: ArgumentParser) -> None:
    """Give a command the options of a run."""
    for flag, keywords in arguments():
        alias = ["--model"] if flag == "--humanbench-model" else []
        parser.add_argument(*alias, flag, **keywords)


def model_flag_values(arguments: Sequence[str]) -> list[str]:
    following = [value for flag, value in pairwise(arguments) if flag == "--model"]
    return following + [each.removeprefix("--model=") for each in arguments if each.startswith("--model=")]


def with_own_model_flag(arguments: Iterable[str]) -> list[str]:
    """The arguments with `--model` spelt as the option that is always ours."""
    return [
        f"--humanbench-{each.removeprefix('--')}" if each.partition("=")[0] == "--model" else each for each in arguments
    ]


def given(namespace: object) -> dict[str, Any]:
    values = {name: getattr(namespace, PREFIX + name, None) for name in (*OPTIONS, *REMOVED)}
    return {name: value for name, value in values.items() if value is not None}


def configuration_candidates(start: Path) -> Iterator[Path]:
    """The files at and above `start` that may hold settings, the nearest first. None is parsed."""
    for folder in (start, *start.parents):
        own, shared = folder / OWN_FILE, folder / "pyproject.toml"
        with suppress(OSError):
            if own.is_file():
                yield own
            # Without NULs, the name is also found in UTF-16.
            if shared.is_file() and re.search(rb"(?i)human.?bench", shared.read_bytes().replace(b"\0", b"")):
                yield shared
