"""humanbench run: pytest on the packaged suites and the project's own studies."""

import glob
import os
import shlex
from collections.abc import Sequence
from pathlib import Path

import pytest
from _pytest.config.findpaths import load_config_dict_from_file

from pytest_humanbench.cli import Parser
from pytest_humanbench.errors import UsageError
from pytest_humanbench.options import NO_MODEL, STUDIES, add_options, flag_of, given, with_own_model_flag
from pytest_humanbench.settings import GUARDS, Settings, load_settings
from pytest_humanbench.studies.battery import suites_folder

_EPILOG = (
    f"Name files or folders to run only those; the default is the packaged suites and {STUDIES}/. "
    "Any other option, such as -n 8, -k or --junitxml, goes to pytest."
)


_PYTEST_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")


def main(arguments: Sequence[str]) -> int:
    parser = Parser("run", epilog=_EPILOG)
    add_options(parser)
    known, _ = parser.parse_known_args(arguments)
    here = Path.cwd()
    settings = load_settings(given(known), here)
    if not settings.model:
        raise UsageError(NO_MODEL)
    _refuse_lost_addopts(settings)
    studies = Path(settings.root) / STUDIES
    defaults = [str(suites_folder()), str(studies)]
    return pytest.main(
        [
            # The surrounding project's pytest settings belong to its own tests.
            *("-c", os.devnull, f"--rootdir={here}", f"--confcutdir={settings.root}", "-p", "no:cacheprovider"),
            *("-o", f"testpaths={shlex.join(map(glob.escape, defaults))}"),
            *("-o", f"pythonpath={shlex.quote(str(studies))}", "--import-mode=importlib"),
            # This command has imported the plugin before pytest could rewrite it, which it does not need.
            *("-W", "ignore:Module already imported:pytest.PytestAssertRewriteWarning"),
            "--no-header",  # it would name the empty configuration, and our own folders
            # A conftest.py may have a --model of its own.
            *with_own_model_flag(arguments),
        ]
    )


def _refuse_lost_addopts(settings: Settings) -> None:
    """pytest's own settings are not used here, and a check that stands only there must not go missing."""
    for file in (folder / name for folder in (Path.cwd(), *Path.cwd().parents) for name in _PYTEST_FILES):
        if not (file.is_file() and b"--humanbench-" in file.read_bytes()):
            continue
        try:
            addopts = str((load_config_dict_from_file(file) or {}).get("addopts"))
        except pytest.UsageError as error:
            raise UsageError(str(error)) from None
        for name in GUARDS:
            if (flag := flag_of(name)) in addopts and not getattr(settings, name):
                raise UsageError(
                    f"{file} has {flag} in addopts, which `humanbench run` does not read. "
                    "Move it to the configuration, give it here, or run pytest."
                )
