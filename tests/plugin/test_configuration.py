"""A project's settings are used, or the run stops and names the file."""

import pytest

from pytest_humanbench.errors import UsageError
from pytest_humanbench.settings import load_settings
from support.running import run_humanbench, run_pytest

OWN, SHARED = "humanbench.toml", "pyproject.toml"


def settings_of(folder, files, **options):
    (folder / "inner").mkdir()
    for name, text in files.items():
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_settings(options, folder / "inner")


@pytest.mark.parametrize(
    "files",
    [
        {OWN: "units = 7\nstrict = true", f"inner/{SHARED}": "[project]\nname = 'uses-humanbench'"},
        {OWN: "units = 7", SHARED: "[tool.humanbench]\nstrict = true\nunits = 7"},
        {OWN: "units = 7\n[tool.humanbench]\nstrict = true"},
        {SHARED: "[tool]\nhumanbench = { units = 7, strict = true }"},
        {SHARED: '[ tool . "humanbench" ]\nunits = 7\nstrict = true'.encode("utf-16")},
        {OWN: "seed = 4", f"inner/{OWN}": "units = 7\nstrict = true"},
    ],
)
def test_every_setting_is_used(tmp_path, files):
    settings = settings_of(tmp_path, files)
    assert (settings.units, settings.strict, settings.seed) == (7, True, 0)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({OWN: "units = 7", SHARED: "[tool.humanbench]\nunits = 8"}, f"units is set twice.*{OWN}.*{SHARED}"),
        ({OWN: "max-calls = 7\nmax_calls = 8"}, "max_calls is set twice"),
        (
            {OWN: "model = 'm'\nbaseline = 'b'", f"inner/{SHARED}": "[tool.humanbench]\nunits = 8"},
            f"{OWN} sets baseline.*{SHARED}",
        ),
        ({OWN: "max-cost = 5", f"inner/{OWN}": "model = 'm'"}, "sets max_cost"),
        ({SHARED: "[tool.pytest-humanbench]\nbaseline = 'b'"}, r"Write \[tool.humanbench\]"),
        ({SHARED: "[humanbench]\nbaseline = 'b'"}, r"Write \[tool.humanbench\]"),
        ({OWN: "[models.other]\nsource = 'x'\nbaseline = 'b'"}, "Move it above"),
        ({OWN: "dry-run = true\nbaseline = 'b'"}, "sets dry-run"),
        ({OWN: "tool = 1"}, "must be a table"),
        ({OWN: "max-cost = nan"}, "max_cost"),
        ({OWN: f"out = '{'x' * 300}'"}, "cannot be a path"),
        ({OWN: "models = 1"}, "models"),
        ({OWN: "seed = " + "9" * 5000}, "64 bits"),
        ({OWN: "seed = 0x" + "f" * 5000}, "64 bits"),
        ({OWN: "game = " + "[" * 600 + "]" * 600}, "32 deep"),
        ({OWN: "[models.m]\nextra_body = " + "{a = " * 100 + "1" + "}" * 100}, "32 deep"),
        ({OWN: "a." * 100_000 + "a = 1"}, "32 deep"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_settings_that_cannot_be_used_stop_the_run(tmp_path, files, message):
    with pytest.raises(UsageError, match=message):
        settings_of(tmp_path, files)


def test_the_exit_code_is_not_that_of_a_regression(tmp_path):
    (tmp_path / OWN).write_text("game = " + "[" * 600 + "]" * 600)
    assert run_pytest(tmp_path).code == run_humanbench(tmp_path, "run").code == 4
