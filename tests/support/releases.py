"""A model that gives about 25, a baseline of it, and a release that gives 95."""

import random
from contextlib import chdir
from pathlib import Path

import pytest_humanbench as hb
from support.fake_server import FakeServer

SMALL = {"game": "dictator", "perturbation": "baseline", "units": 20}
SMALL_TOML = 'game = "dictator"\nperturbation = "baseline"\nunits = 20\n'


def good(body):
    return f"### {random.Random(body['seed']).randint(10, 40)}"


def regressed(body):
    return "### 95"


def play(server, model="fake", **chosen):
    """A run in this process and in the working folder: its exit code, and its Result or its error."""
    try:
        return 0, hb.run(**{"model": model, "url": server.url, **SMALL, **chosen})
    except hb.HumanbenchError as error:
        return error.exit_code, error


def make_baseline(folder, model="old", models=None, **chosen):
    with chdir(folder), FakeServer(good, models=models) as server:
        assert play(server, model, save_baseline="baseline.json", out="first", **chosen)[0] == 0
    return Path(folder) / "baseline.json"


def stored_files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}
