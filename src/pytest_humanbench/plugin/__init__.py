"""The pytest entry point. Every pytest run loads it, so it imports the rest only once a model is named."""

from argparse import ArgumentError
from collections.abc import Generator
from contextlib import suppress

import pytest

from pytest_humanbench import options


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("humanbench", "behavioural experiments on language models")
    for flag, keywords in options.arguments():
        group.addoption(flag, **keywords)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(parser: pytest.Parser) -> Generator[None, None, None]:
    """`--model` is added last, so that another plugin's or a conftest's option of that name wins."""
    yield
    groups = (*parser._groups, parser._anonymous)
    if not any("--model" in option.names() for group in groups for option in group.options):
        with suppress(ArgumentError, ValueError):
            parser.getgroup("humanbench").addoption(
                "--model", action="append", dest="humanbench_model", metavar="NAME", help="the model to test"
            )


def pytest_configure(config: pytest.Config) -> None:
    if config.option.help:
        return
    if options.given(config.option) or options.find_configuration(config.invocation_params.dir):
        from pytest_humanbench.plugin.activation import activate

        if activate(config):
            return
    config.pluginmanager.register(_WithoutModel(), "humanbench-without-model")


class _WithoutModel:
    """Skips findings. A run that held nothing else is a usage error."""

    def __init__(self) -> None:
        self._skipped = self._others = 0

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if isinstance(getattr(getattr(item, "function", None), "humanbench_findings", None), tuple):
            item.add_marker(pytest.mark.skip(options.NO_MODEL))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "setup":
            skipped = report.skipped and options.NO_MODEL in str(report.longrepr)
            self._skipped += skipped
            self._others += not skipped

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._skipped and not self._others and not hasattr(session.config, "workerinput"):
            session.exitstatus = pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self._skipped:
            terminalreporter.write_line(f"humanbench: {options.NO_MODEL}", yellow=True)
