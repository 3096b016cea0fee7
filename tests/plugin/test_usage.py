"""What happens before any model is loaded."""

import pytest

from pytest_humanbench.errors import UsageError
from pytest_humanbench.plugin.execution import Server
from pytest_humanbench.settings import load_settings
from support.fake_server import FakeServer
from support.running import SUITES, options, run_pytest

DICTATOR = SUITES / "social" / "test_dictator.py"


def test_unused_it_does_nothing_and_leaves_model_to_others(tmp_path):
    (tmp_path / "conftest.py").write_text("def pytest_addoption(parser): parser.addoption('--model')")
    (tmp_path / "test_other.py").write_text(
        "import sys\n"
        "def test_other(request):\n"
        "    assert request.config.getoption('--model') == 'theirs'\n"
        "    assert not {'numpy', 'scipy', 'msgspec', 'aiohttp', 'torch'} & sys.modules.keys()\n"
    )
    run = run_pytest(tmp_path, "--model=theirs", env={"PYTHONDONTWRITEBYTECODE": "1"})
    assert run.code == 0, run.output
    assert {path.name for path in tmp_path.iterdir()} == {"conftest.py", "test_other.py"}


@pytest.mark.parametrize("workers", [0, 2])
def test_findings_without_a_model_say_how_to_name_one(tmp_path, workers):
    run = run_pytest(tmp_path, DICTATOR, "-n", workers)
    assert run.code == 4 and "Add --model NAME" in run.output
    assert not run.out.exists()


@pytest.mark.parametrize(
    ("wrong", "nearest"),
    [
        ({"model": "smolm2-135m"}, "smollm2-135m"),
        ({"model": "smollm2-135m", "game": "dictater"}, "dictator"),
        ({"model": "smollm2-135m", "perturbation": "order-swap"}, "order_swap"),
    ],
)
def test_a_mistyped_name_suggests_the_nearest(tmp_path, wrong, nearest):
    run = run_pytest(tmp_path, DICTATOR, *options(**wrong), "-n", 1)
    assert run.code == 4 and nearest in run.output.partition("Did you mean")[2], run.output
    assert not run.out.exists()


def test_a_dry_run_calls_and_writes_nothing(tmp_path):
    with FakeServer() as server:
        (tmp_path / "humanbench.toml").write_text(
            f'model = "priced"\nunits = 1000\n[models.priced]\nsource = "m"\nurls = ["{server.url}"]\n'
            "prices = { input = 10, output = 10 }\n"
        )
        run = run_pytest(tmp_path, DICTATOR, *options(model=None, perturbation="baseline", dry_run=True))
    assert run.code == 0, run.output
    assert "requests: 1,000\n" in run.output
    low, high = map(float, run.output.partition("cost: ")[2].splitlines()[0].split(" to "))
    assert 1 < low < high < 10
    assert not (server.requests or server.probes or run.out.exists())


def test_setup_plan_plays_nothing(tmp_path):
    run = run_pytest(tmp_path, DICTATOR, *options(model="classical:random"), "--setup-plan")
    assert run.code == 0 and "Dry run" in run.output, run.output
    assert not run.out.exists()


def test_options_win_over_the_configuration(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.humanbench]\nseed = 3\nmax-calls = 9\nout = "runs"\ngame = "trust"')
    (inner := tmp_path / "inner").mkdir()
    settings = load_settings({"seed": 4, "baseline": "b.json"}, inner)
    assert (settings.seed, settings.max_calls, settings.game) == (4, 9, ("trust",))
    assert (settings.out, settings.baseline) == (str(tmp_path / "runs"), str(inner / "b.json"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("unit = 3", "Did you mean 'units'"),
        ('profile = "quik"', "Did you mean 'quick'"),
        ("units = 0", ">= 1"),
        ("format = 2", "Upgrade"),
        ("seed = ", "not valid TOML"),
    ],
)
def test_a_wrong_configuration_names_the_file_and_the_fix(tmp_path, text, message):
    (tmp_path / "humanbench.toml").write_text(text)
    with pytest.raises(UsageError, match=f"humanbench.toml.*{message}"):
        load_settings({}, tmp_path)


def test_a_tests_own_client_sends_no_other_services_headers(monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Account: made-up\nAuthorization: Bearer other")
    with FakeServer() as server, Server(server.url, "m", "own").client() as client:
        client.chat.completions.create(model="m", messages=[{"role": "user", "content": "Hello"}])
    assert "X-Account" not in server.last_headers and server.last_headers["Authorization"] == "Bearer own"


def test_collecting_a_large_paid_run_needs_no_budget(tmp_path):
    chosen = options(model="openai:gpt-4o", units=20_000, perturbation="baseline")
    assert run_pytest(tmp_path, DICTATOR, *chosen, "--collect-only").code == 0
