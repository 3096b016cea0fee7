"""A reader's scratch project, in which examples run with stand-ins for what a test cannot have."""

import os
import random
import re
import shlex
import shutil
import sys
from contextlib import ExitStack
from functools import cache
from glob import glob
from itertools import takewhile
from pathlib import Path
from unittest.mock import patch

from pytest_humanbench.cli import main
from pytest_humanbench.models.registry import resolve_model
from pytest_humanbench.settings import load_settings
from pytest_humanbench.studies.battery import packaged_id
from pytest_humanbench.studies.questionnaire import finding_tests
from pytest_humanbench.studies.questionnaire.reading import read_study
from support.answers import allowed_in, any_allowed
from support.fake_server import default_answer, prompt_of
from support.running import ROOT, SUITES, Finished, run_pytest

UNITS = 5

# Each row is what an example says, as a pattern, and what is run in its place.
STAND_INS = {
    r"https?://[^\s\"']+": lambda reader: reader.server.url,
    r"(?<=vllm:)\.?/[^\s\"']+": lambda reader: reader.vllm.model,  # a checkpoint's folder
    r"(?<= -n )\d+": lambda reader: 0,  # a worker takes seconds to start, and tests/plugin has them
    r"(?<=^pytest )suites/": lambda reader: f"{SUITES}/",
}
# Each row is an option, and what a command that plays is given unless it has that option.
ADDED_OPTIONS = {
    "--humanbench-url": lambda reader, words: [] if reader.has_own_servers(words) else [reader.server.url],
    "--humanbench-units": lambda reader, words: [reader.units],
    "--humanbench-game": lambda reader, words: _games_in_place_of_the_battery(words),
    "--humanbench-perturbation": lambda reader, words: ["baseline"] if _is_run(words) else [],
    # A gated run would take a random seed.
    "--humanbench-seed": lambda reader, words: [1] if values_of(words, "--humanbench-baseline") else [],
    "--runs": lambda reader, words: [1] if words[1] == "tune" else [],
    "--check-on": lambda reader, words: ["none"] if words[1] == "tune" else [],
}
# Each row is a file that a page expects its reader to have, and how one is made up.
INPUTS = {
    r"(model|people)\.csv": lambda reader, path: path.write_text(_table_of_answers(path.stem)),
    r"made-up-export\.csv": lambda reader, path: shutil.copytree(ROOT / "examples/survey", ".", dirs_exist_ok=True),
    r"reports/": lambda reader, path: reader.store_run(path / "earlier-model"),
    r"other/[\w.-]+": lambda reader, path: reader.store_run(path),
}


def answer(body):
    """What every model says: something allowed, after any stages of reasoning that it is asked for."""
    if "response_format" in body:
        return default_answer(body)
    if split := re.search(r"one division of the ([\d.]*\d)", prompt_of(body)):  # a judge's amounts must add up
        return f"### outcome: split\n### kept: {split[1]}\n### given: 0"
    asked = prompt_of(body).partition("with its title.\n")[2]
    stages = "\n".join(takewhile(lambda line: line and not allowed_in(line), asked.splitlines()))
    return f"{stages}\n{any_allowed(body)}".strip()


def values_of(words, *flags):
    """What a command gives its `flags`, as `--flag value` or `--flag=value`."""
    parts = [part for word in words for part in (word.split("=", 1) if word.startswith("--") else [word])]
    return [parts[index + 1] for index, part in enumerate(parts) if part in flags]


def models_of(words):
    return values_of(words, "--model", "--humanbench-model")


class Reader(ExitStack):
    """Within its `with`, each packaged study is read once."""

    def __init__(self, folder, server, vllm, capture):
        super().__init__()
        self.folder, self.server, self.vllm, self.capture = folder, server, vllm, capture
        self.starts_vllm = False  # else vLLM's models, too, are sent to the test server
        self.units = UNITS
        self.configuration = folder / "humanbench.toml"
        self.configuration.touch()
        self.enter_context(patch.object(finding_tests, "read_study", _read_study))

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def configure(self, text):
        with self.configuration.open("a", encoding="utf-8") as file:
            file.write(text)

    def with_stand_ins(self, text):
        for pattern, stand_in in STAND_INS.items():
            text = re.sub(pattern, lambda _, stand_in=stand_in: str(stand_in(self)), text)
        return text

    def words(self, command):
        """A command as a shell would split it. The files that it expects are made."""
        words = shlex.split(self.with_stand_ins(command), comments=True)
        for word in words:
            for pattern, make in INPUTS.items():
                if re.fullmatch(pattern, word) and not Path(word).exists():
                    make(self, Path(word))
        return [each for word in words for each in sorted(glob(word)) or [word]]

    def has_own_servers(self, words):
        """Whether the models reach the fake vLLM or the test server without being sent there."""
        entries = load_settings({}, self.folder).models
        if not (self.starts_vllm and models_of(words)):
            return False
        resolved = [resolve_model(name, entries) for name in models_of(words)]
        return all(entry.service == "vllm" or entry.urls for entry in resolved)

    def store_run(self, folder):
        self.run(["humanbench", "run", "--model", folder.name, "--humanbench-out", str(folder.parent)])

    def run(self, words):
        """Run `humanbench` or `pytest`, which must exit with 0."""
        if words[0] == "pytest" or words[1] in ("run", "tune", "ablate", "traces"):
            words = self._cut_down(words)
        finished = run_pytest(self.folder, *words[1:]) if words[0] == "pytest" else self._humanbench(words[1:])
        assert finished.code == 0, f"{shlex.join(words)}\n{finished.output}"
        finished.out = self.folder / (values_of(words, "--humanbench-out", "--out") or ["reports"])[-1]
        return finished

    def _cut_down(self, words):
        # --humanbench-url does not hold for a judge with a service of its own.
        for judge in values_of(words, "--humanbench-judge"):
            if judge not in load_settings({}, self.folder).models:
                self.configure(f'\n[models."{judge}"]\nurls = ["{self.server.url}"]\n')
        absent = {flag: values for flag, values in ADDED_OPTIONS.items() if not values_of(words, flag)}
        return [*words, *(f"{flag}={value}" for flag, values in absent.items() for value in values(self, words))]

    def _humanbench(self, arguments):
        """In this process, which spares seconds of imports. The project's own modules are forgotten afterwards."""
        self.capture.readouterr()
        before = set(sys.modules)
        with patch.object(sys, "path", list(sys.path)), patch.dict(os.environ):
            code = main(arguments)
        for name in set(sys.modules) - before:
            if name.partition(".")[0] == "studies" or str(self.folder) in repr(sys.modules[name]):
                del sys.modules[name]
        return Finished(code, "".join(self.capture.readouterr()), self.folder)


_read_once = cache(read_study)


def _read_study(path):
    """Every command reads the whole battery, which would be most of its time."""
    return _read_once(path) if packaged_id(path) else read_study(path)


def _is_run(words):
    return words[0] == "pytest" or words[1] == "run"


def _games_in_place_of_the_battery(words):
    if not _is_run(words) or any(word.startswith("studies") or word.endswith(".py") for word in words):
        return []
    if domains := values_of(words, "--humanbench-domain"):
        return ["dictator" if domains == ["social"] else "ml2_side_effect"]
    # The page on gating goes on to split these two studies over jobs, and gates their merger.
    is_gated = values_of(words, "--humanbench-save-baseline", "--humanbench-baseline")
    return ["dictator", "ml2_side_effect"] if is_gated else ["dictator"]


def _table_of_answers(seed):
    """Gifts are shares on one page and points on another, so they lie between 0 and 1."""
    rng = random.Random(seed)
    rows = [f"{rng.random():.2f},{rng.randint(2, 6)},10,{row % 3 > 0:d},{'ab'[row % 2]}" for row in range(200)]
    return "\n".join(["gift,offer,pie,paid,condition", *rows])
