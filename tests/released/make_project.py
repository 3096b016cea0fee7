"""Stores a user's project with the installed release, for later releases to open.

    cd tests && python -m released.make_project released/COMMIT.tar.xz

A test server answers at random, so the figures in it mean nothing.
"""

import json
import shutil
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from support.answers import any_allowed
from support.fake_server import FakeServer
from support.running import ROOT, options, run_humanbench

CONFIGURATION = """\
format = 1
game = ["dictator", "ultimatum", "offer_schedule", "trust", "money_request", "framing", "guessing"]
perturbation = ["baseline", "order_swap", "hurried"]
units = 8

[models.probe]
source = "probe"
family = "test"
urls = ["http://127.0.0.1:1/v1"]
prices = { input = 1, output = 2 }
"""
PERTURBATION = """\
format = 1
level = "design"
description = "The participant is in a hurry."

[style]
disposition = "to be done as soon as you can"
"""


def answer(body):
    """Now and then an unreadable reply, so that attempts and incomplete units are stored too."""
    return "I cannot say." if body["seed"] % 5 == 0 else any_allowed(body)


def run(project, server, code, **chosen):
    finished = run_humanbench(project, "run", *options(server, "probe", **chosen))
    assert finished.code == code, finished.output


def store(project):
    shutil.copytree(ROOT / "examples" / "own-studies", project, ignore=shutil.ignore_patterns("__pycache__"))
    (project / "humanbench.toml").write_text(CONFIGURATION)
    (project / "perturbations").mkdir()
    (project / "perturbations" / "hurried.toml").write_text(PERTURBATION)
    with FakeServer(answer) as server:
        run(project, server, 0, seed=1, save_baseline="baseline.json")
        run(project, server, 1, seed=2, out="gated", game="dictator", baseline="baseline.json")

        # A run that was killed in the middle of a line, resumed, and stopped again.
        stopped = {"out": "stopped", "game": "dictator", "perturbation": "baseline", "units": 20, "concurrency": 1}
        run(project, server, 2, max_calls=6, **stopped)
        for path in (project / "stopped").glob("*/*/*.jsonl"):
            with path.open("a") as file:
                file.write(json.dumps({"number": 20, "unit": 20, "complete": True})[:-9])
        run(project, server, 2, max_calls=6, resume=True, **stopped)


def wanted(member):
    """Without what `humanbench report` makes again."""
    if Path(member.name).name in ("__pycache__", "figures", "badges", "pages", ".humanbench_cache", "index.html"):
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    with TemporaryDirectory() as folder, tarfile.open(sys.argv[1], "w:xz") as archive:
        store(Path(folder) / "project")
        archive.add(Path(folder) / "project", "project", filter=wanted)
