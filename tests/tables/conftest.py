import json
import shlex
from pathlib import Path

import pytest

from pytest_humanbench.cli import main

PLAIN = "x\n" + "".join(f"{row % 7}\n" for row in range(20))


class Lab:
    """Runs `compare` on a table of people, against a plain sample or another table."""

    def __init__(self, capture):
        self.capture = capture

    def run(self, command):
        code = main(shlex.split(command))
        return code, *self.capture.readouterr()

    def compare(self, humans, options, sample):
        names = [self._saved(name, content) for name, content in (("sample.csv", sample), ("humans.csv", humans))]
        defaults = {"--range": "0 10", "--margin": "0.2", "--column": "x"}
        if "share-of" in options:
            defaults["--range"] = "0 1"
        absent = " ".join(f"{option} {value}" for option, value in defaults.items() if option not in options)
        return self.run(f"compare {shlex.join(names)} {absent} {options} --json")

    def read(self, humans, options="", sample=PLAIN):
        code, out, err = self.compare(humans, options, sample)
        assert code == 0, err
        return json.loads(out)

    def people(self, humans, options="", sample=PLAIN):
        """Their number and their mean."""
        found = self.read(humans, options, sample)
        return found["human_units"], round(found["anchor"], 4)

    def refusal(self, humans, options="", sample=PLAIN):
        code, out, err = self.compare(humans, options, sample)
        assert (code, out) == (4, "")
        return err

    @staticmethod
    def _saved(name, content):
        if isinstance(content, Path):
            return str(content)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name


@pytest.fixture
def lab(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Lab(capsys)
