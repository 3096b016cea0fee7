"""humanbench run: pytest on the packaged suites."""

import os
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

import pytest

from pytest_humanbench.cli import Parser
from pytest_humanbench.errors import UsageError
from pytest_humanbench.options import NO_MODEL, add_options, given
from pytest_humanbench.settings import load_settings


def main(arguments: Sequence[str]) -> int:
    parser = Parser("run", epilog="Any other option, such as -n 8, -k or --junitxml, goes to pytest.")
    add_options(parser)
    known, _ = parser.parse_known_args(arguments)
    if not load_settings(given(known), Path.cwd()).model:
        raise UsageError(NO_MODEL)
    suites = str(resources.files("pytest_humanbench.suites"))
    # The surrounding project's pytest settings and conftests belong to its own tests.
    isolated = ["-c", os.devnull, f"--rootdir={suites}", f"--confcutdir={suites}", "-p", "no:cacheprovider"]
    return pytest.main([suites, *isolated, "--import-mode=importlib", *arguments])
