"""The commands of the CI recipe, on two tiny studies. A real shell reads each step, and this process runs ours."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

import pytest_humanbench as hb
from pytest_humanbench.cli import main
from support.coins import caller, forget_studies, write_project
from support.running import ROOT

WORKFLOW = yaml.safe_load((ROOT / "examples/github-actions/humanbench.yml").read_text(encoding="utf-8"))
STEPS = {step["name"]: step for job in WORKFLOW["jobs"].values() for step in job["steps"] if "run" in step}
NAME = "-new $(touch ran) `touch ran`; 'x\" *"

# It hands its arguments to the test, and answers with the exit code and the output that the test sends back.
PROGRAM = """#!/bin/bash
jq --null-input --compact-output '$ARGS.positional' --args -- "${0##*/}" "$@" >&2
read -r code <&"$REPLIES"
cat "$PRINTED"
exit "$code"
"""

pytestmark = pytest.mark.skipif(not all(map(shutil.which, ("bash", "jq", "git"))), reason="needs bash, jq and git")


@pytest.fixture
def step(tmp_path, monkeypatch, capfd):
    """Runs a step by its name, with the values of its expressions, and gives its exit code and the calls of gh."""
    (tmp_path / "bin").mkdir()
    for name in ("humanbench", "gh"):
        (tmp_path / "bin" / name).write_text(PROGRAM)
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p no:hypothesispytest -p no:benchmark -p no:unraisableexception")
    usual = {"GITHUB_RUN_ID": "12345678901", "GITHUB_OUTPUT": str(tmp_path / "outputs"), "GITHUB_REF_NAME": NAME}
    usual |= {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}", "PRINTED": str(tmp_path / "printed")}

    def run(name, **values):
        assert values.keys() == STEPS[name].get("env", {}).keys()
        reading, writing = os.pipe()
        env = {**os.environ, **WORKFLOW["env"], **usual, **values, "REPLIES": str(reading)}
        command = ["bash", "-eo", "pipefail", "-c", STEPS[name]["run"]]
        folder, calls = STEPS[name].get("working-directory"), []
        with (
            subprocess.Popen(command, cwd=folder, env=env, stderr=subprocess.PIPE, pass_fds=[reading]) as shell,
            open(writing, "w") as replies,
        ):
            os.close(reading)
            for program, *arguments in (json.loads(line) for line in shell.stderr if line.startswith(b'["')):
                capfd.readouterr()
                code = main(arguments) if program == "humanbench" else 0
                calls.append(arguments)
                Path(usual["PRINTED"]).write_text(capfd.readouterr().out if program == "humanbench" else "7\n")
                print(code, file=replies, flush=True)
        return shell.returncode, calls

    forget_studies()
    yield run
    forget_studies()


def outputs():
    return dict(line.split("=", 1) for line in Path("outputs").read_text().splitlines())


def git(*arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_no_expression_stands_in_a_script():
    assert [name for name, each in STEPS.items() if "${{" in each["run"]] == []


def test_the_jobs_gate_a_candidate_comment_on_it_and_record_it(step, tmp_path):
    write_project(tmp_path)
    with caller() as server:
        hb.run("studies", model="old", url=server.url, wordings=12, out="old", save_baseline="baselines/release.json")
    assert step("List the domains")[0] == 0
    domains = json.loads(outputs()["names"])
    assert {"copper", "silver", "risk"} <= set(domains)

    with caller(shift=0.08, wording_sd=0.1) as server:
        for part, domain in enumerate(("copper", "silver")):
            values = {"MODEL": NAME, "RELEASE": NAME, "DOMAIN": domain, "PART": str(part), "URL": server.url}
            assert step("Play a domain, with the second look that it needs", **values, HUMANBENCH_API_KEY="")[0] == 0
    assert step("Merge")[0] == 0
    assert (step("Gate")[0], outputs()["light"]) == (1, "red")
    merged = hb.load("reports")
    assert (merged.model, merged.calls) == (NAME, 60)

    code, (listing, comment) = step("Put the summary on the branch's pull request", GH_TOKEN="", GH_REPO="")
    assert code == 0 and f"--head={NAME}" in listing and comment[:4] == ["pr", "comment", "7", "--body-file"]
    assert re.search(r"(?is)\bred\b.*penny", Path(comment[4]).read_text(encoding="utf-8"))

    git("init", "--bare", "records")
    git("clone", "records", "site")
    git("-C", "site", "commit", "--allow-empty", "--message", "Start")
    git("-C", "site", "push", "--set-upstream", "origin", "HEAD")
    for _ in ("first attempt", "second attempt"):
        assert step("Build the site")[0] == step("Keep this release's record")[0] == 0
    (record,) = git("-C", "records", "ls-tree", "-r", "-z", "--name-only", "HEAD").rstrip("\0").split("\0")
    assert json.dumps(NAME) in git("-C", "records", "show", f"HEAD:{record}")
    assert Path("site/index.html").is_file() and not Path("ran").exists()
