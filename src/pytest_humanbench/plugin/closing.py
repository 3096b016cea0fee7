"""A run's requirements as tests. The controller runs them itself, once every finding has reported."""

from collections.abc import Sequence
from typing import Any

import pytest

from pytest_humanbench.output import inert
from pytest_humanbench.plugin.neighbours import exempt
from pytest_humanbench.runner.outcome import Requirement

CLOSING = "humanbench::"  # how their node ids begin


class _ClosingItem(pytest.Item):
    def __init__(self, *, failure: str | None, **keywords: Any) -> None:
        super().__init__(**keywords)
        self._failure = failure

    def runtest(self) -> None:
        if self._failure:
            raise AssertionError(self._failure)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: object = None) -> str:
        return inert(str(excinfo.value))

    def reportinfo(self) -> tuple[str, None, str]:
        return "humanbench", None, self.name


def run_closing_tests(session: pytest.Session, tests: Sequence[Requirement]) -> None:
    """Run each requirement as a test, so that it shows in the terminal and in JUnit XML like any other."""
    session.testscollected += len(tests)
    for name, failure in tests:
        item = _ClosingItem.from_parent(session, name=name, nodeid=CLOSING + name, failure=failure)
        exempt(item)
        session.ihook.pytest_runtest_protocol(item=item, nextitem=None)
