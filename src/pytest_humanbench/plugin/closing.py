"""Tests of a run as a whole. The controller runs them itself, once every finding has reported."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pytest

from pytest_humanbench.reports.terminal.summary import tier_text
from pytest_humanbench.verdicts.runs import Results


class ClosingTest(NamedTuple):
    name: str
    failure: str | None = None


class _ClosingItem(pytest.Item):
    def __init__(self, *, failure: str | None, **keywords: Any) -> None:
        super().__init__(**keywords)
        self._failure = failure

    def runtest(self) -> None:
        if self._failure:
            raise AssertionError(self._failure)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: object = None) -> str:
        return str(excinfo.value)

    def reportinfo(self) -> tuple[str, None, str]:
        return "humanbench", None, self.name


def run_closing_tests(session: pytest.Session, tests: Sequence[ClosingTest]) -> None:
    """So that they show in the terminal and in JUnit XML like any other."""
    session.testscollected += len(tests)
    for name, failure in tests:
        item = _ClosingItem.from_parent(session, name=name, nodeid=f"humanbench::{name}", failure=failure)
        session.ihook.pytest_runtest_protocol(item=item, nextitem=None)


def check_results(results: Results, require_tier: int | None) -> Iterator[ClosingTest]:
    model = results.model
    if results.unanswered:
        yield ClosingTest(
            f"answers[{model}]",
            f"No finding of {model} had enough valid answers. Read its transcripts; for a model that does "
            "not follow the answer format, try --humanbench-answers json.",
        )
    if require_tier is not None:
        blocked = [f"\n  {claim.claim}: {claim.blocked_by}" for claim in results.claims if claim.tier < require_tier]
        failure = f"{model} reaches tier {tier_text(results)}, and tier {require_tier} is required.{''.join(blocked)}"
        name = f"tier[{model}{'-partial' if results.partial else ''}]"
        yield ClosingTest(name, failure if results.tier < require_tier else None)
