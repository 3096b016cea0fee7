"""humanbench run: pytest on the packaged suites and the project's own studies."""

import glob
import os
import shlex
from collections.abc import Sequence
from pathlib import Path

import pytest

from pytest_humanbench.cli import Parser
from pytest_humanbench.errors import UsageError
from pytest_humanbench.options import NO_MODEL, STUDIES, add_options, given, with_own_model_flag
from pytest_humanbench.settings import load_settings
from pytest_humanbench.studies.battery import suites_folder

_EPILOG = (
    f"Name files or folders to run only those; the default is the packaged suites and {STUDIES}/. "
    "Any other option, such as -n 8, -k or --junitxml, goes to pytest."
)


def main(arguments: Sequence[str]) -> int:
    parser = Parser("run", epilog=_EPILOG)
    add_options(parser)
    known, _ = parser.parse_known_args(arguments)
    here = Path.cwd()
    settings = load_settings(given(known), here)
    if not settings.model:
        raise UsageError(NO_MODEL)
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
            # A conftest.py may have a --model of its own.
            *with_own_model_flag(arguments),
        ]
    )
