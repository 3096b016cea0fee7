"""A model that gives 95 in place of 25 never exits 0, by whatever route. These are real processes."""

import json
import subprocess
import sys
import time

import pytest

from support.fake_server import FakeServer
from support.releases import SMALL_TOML, good, make_baseline, regressed
from support.running import SUITES, finish, run_humanbench, run_pytest, start

DICTATOR = SUITES / "social" / "test_dictator.py"
MODEL_OPTION = "def pytest_addoption(parser): parser.addoption('--model')"


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    return make_baseline(tmp_path_factory.mktemp("old"))


@pytest.fixture
def server():
    with FakeServer(regressed) as server:
        yield server


@pytest.fixture
def project(tmp_path, baseline, server):
    (tmp_path / "humanbench.toml").write_text(
        f'{SMALL_TOML}model = "new"\nurl = "{server.url}"\nbaseline = "{baseline}"'
    )
    (tmp_path / "test_unit.py").write_text("def test_unit(): assert 1 + 1 == 2")
    return tmp_path


def test_a_folders_own_pyproject_hides_no_configuration(project, baseline):
    (inner := project / "service").mkdir()
    (inner / "pyproject.toml").write_text('# See [tool.humanbench].\n[project]\ndependencies = ["pytest-humanbench"]')
    finished = run_humanbench(inner, "run", "-q")
    assert finished.code == 1 and "gate FAILED" in finished.output, finished.output
    assert f"configuration {project / 'humanbench.toml'}; baseline {baseline}" in finished.output


def test_a_project_that_is_run_from_outside_is_not_left_ungated(project, tmp_path_factory):
    finished = run_pytest(tmp_path_factory.mktemp("outside"), project / "test_unit.py", DICTATOR)
    assert finished.code == 4 and f"Run from {project}" in finished.output, finished.output


@pytest.mark.parametrize("named", [[], ["--model=classical:nash"]])
def test_a_project_that_collection_finds_is_not_left_ungated(project, named):
    (inner := project / "eval").mkdir()
    (project / "humanbench.toml").rename(inner / "humanbench.toml")
    (inner / "test_study.py").write_text("from pytest_humanbench.suites.social.test_dictator import *")
    finished = run_pytest(project, *named)
    assert finished.code == 4 and f"Run from {inner}" in finished.output, finished.output


def test_a_baseline_in_addopts_is_not_dropped_and_none_is_overwritten(tmp_path, baseline):
    (tmp_path / "pytest.ini").write_text(f"[pytest]\naddopts = --humanbench-baseline {baseline}")
    finished = run_humanbench(tmp_path, "run", "--model=classical:nash")
    assert finished.code == 4 and "addopts" in finished.output, finished.output
    (copy := tmp_path / "b.json").write_bytes(baseline.read_bytes())
    both = ["--humanbench-baseline=b.json", "--junitxml=b.json"]
    assert run_pytest(tmp_path, DICTATOR, "--model=classical:nash", *both).code == 4
    assert copy.read_bytes() == baseline.read_bytes()


@pytest.mark.parametrize("workers", [0, 1])
def test_a_run_without_findings_fails_its_gate(project, workers):
    finished = run_pytest(project, "test_unit.py", "-n", workers)
    assert finished.code == 1 and "1 failed, 1 passed" in finished.output, finished.output
    assert "no finding was played" in finished.output


def test_a_retry_of_the_last_failures_is_not_green(project):
    (project / "test_unit.py").write_text("import os\ndef test_flaky(): assert os.environ.get('AGAIN')")
    command = ("pytest", "test_unit.py", DICTATOR)
    assert finish(start(project, *command), project).code == 1
    assert finish(start(project, *command, "--lf", env={"AGAIN": "1"}), project).code == 1
    assert run_pytest(project, "test_unit.py", "-p", "no:humanbench", env={"AGAIN": "1"}).code == 0


@pytest.mark.parametrize(
    "conftest",
    [
        "def pytest_collection_modifyitems(items): items.clear()\n"
        "def pytest_sessionfinish(session): session.exitstatus = 0",
        "import pytest\ndef pytest_runtest_setup(item):\n    if 'gate' in item.name: pytest.xfail('quarantined')",
        "import pytest\ndef pytest_collection_finish(): pytest.exit('nothing changed', 0)",
    ],
    ids=["deselected", "quarantined", "left"],
)
def test_no_other_plugin_makes_it_green(project, conftest):
    (project / "conftest.py").write_text(conftest)
    assert run_pytest(project, "test_unit.py", DICTATOR).code == 1


def test_the_exit_code_outlasts_the_reader(project, server, baseline):
    def into_closed_pipe(*command):
        process = subprocess.Popen([sys.executable, "-m", *map(str, command)], cwd=project, stdout=subprocess.PIPE)
        process.stdout.close()
        return process.wait(300)

    assert into_closed_pipe("pytest_humanbench", "run") == 1
    assert not json.loads((project / "reports/new/gate.json").read_text())["passed"]
    assert into_closed_pipe("pytest_humanbench", "gate", baseline, "reports") == 1
    server.answer = good
    assert into_closed_pipe("pytest", DICTATOR, "--humanbench-seed=1") == 0


def test_a_killed_or_live_run_is_not_replaced_by_an_older_one(project, server, baseline):
    server.answer = good
    assert run_humanbench(project, "run", "--humanbench-seed=1").code == 0
    server.answer, server.latency = regressed, 0.3
    server.requests.clear()
    process = start(project, "pytest_humanbench", "run", "--humanbench-concurrency=1", "--humanbench-units=1000")
    try:
        while len(server.requests) < 2 and process.poll() is None:
            time.sleep(0.05)
        for command in (("gate", baseline, "reports"), ("merge", "reports/new", "--out", "elsewhere")):
            live = run_humanbench(project, *command)
            assert live.code == 4 and "is at work" in live.output, live.output
    finally:
        process.kill()
        process.communicate()
    for command in (("gate", baseline, "reports"), ("gate", baseline, "reports/new"), ("accept", "reports/new", "b")):
        killed = run_humanbench(project, *command)
        assert killed.code == 4 and "did not finish" in killed.output, killed.output


def test_a_conftests_model_option_does_not_take_the_candidates_name(project, server):
    (project / "conftest.py").write_text(MODEL_OPTION)
    server.answer = lambda body: (regressed if body["model"] == "newer" else good)(body)
    assert run_humanbench(project, "run", "test_unit.py", DICTATOR, "--model", "newer").code == 1
    finished = run_pytest(project, "test_unit.py", DICTATOR, "--model", "newer")
    assert finished.code == 4 and "newer would not be tested" in finished.output, finished.output


def test_a_nested_conftest_may_define_model(tmp_path):
    (nested := tmp_path / "tests" / "integration").mkdir(parents=True)
    (nested / "conftest.py").write_text(MODEL_OPTION)
    (nested / "test_theirs.py").write_text("def test_it(request): assert request.config.getoption('model') is None")
    assert run_pytest(tmp_path).code == 0
    ours = ["--model", "classical:nash", "--humanbench-units=3", "--humanbench-perturbation=baseline"]
    finished = run_pytest(tmp_path, ".", DICTATOR, *ours)
    assert finished.code == 0 and finished.results("classical:nash"), finished.output


def test_waiting_is_no_timeout_and_a_socket_block_is_for_other_tests(project, server):
    server.answer, server.latency = good, 1.5
    others = ["--timeout=1", "--timeout-method=thread", "--disable-socket", "--humanbench-seed=1"]
    finished = run_pytest(project, "test_unit.py", DICTATOR, *others)
    assert finished.code == 0 and "gate passed" in finished.output, finished.output


def test_a_block_that_cannot_be_lifted_is_one_message(project):
    (project / "conftest.py").write_text(
        "import pytest, pytest_socket\n@pytest.fixture(autouse=True)\ndef block(): pytest_socket.disable_socket()"
    )
    (project / "test_study.py").write_text("from pytest_humanbench.suites.social.test_dictator import *")
    finished = run_pytest(project, "test_study.py")
    assert finished.code == 4 and "1 failed" in finished.output and "blocks sockets" in finished.output, finished.output
