"""Running a finding's test: wait for its cells, judge them, and turn the verdict into an outcome."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import pytest

from pytest_humanbench.errors import HumanbenchError, RunStopped
from pytest_humanbench.lab.desk import Visitor
from pytest_humanbench.lab.plan import NotApplicable
from pytest_humanbench.lab.sample import Sample
from pytest_humanbench.plugin.collection import case_of
from pytest_humanbench.settings import Settings
from pytest_humanbench.verdicts.anchors import Anchors
from pytest_humanbench.verdicts.cases import Case
from pytest_humanbench.verdicts.judging import judging, not_applicable, to_json
from pytest_humanbench.verdicts.records import Judged
from pytest_humanbench.verdicts.robustness import Contrast

_JUDGED = pytest.StashKey[Judged]()
_CELLS = pytest.StashKey[list[str]]()


@dataclass(frozen=True)
class Server:
    """The run's server for one model, as the `vllm_server` fixture gives it."""

    url: str
    model: str
    key: str | None = field(repr=False)

    def client(self) -> Any:
        """An `openai.OpenAI` client for it."""
        from openai import OpenAI

        return OpenAI(base_url=self.url, api_key=self.key or "none")


class Execution:
    def __init__(self, settings: Settings, anchors: Anchors, visitor: Visitor) -> None:
        self._settings = settings
        self._anchors = anchors
        self._visitor = visitor

    @pytest.fixture
    def samples(self, humanbench_case: Case) -> list[Sample]:
        """The played cells of the finding's games, in order."""
        return humanbench_case.samples(self._visitor)

    @pytest.fixture
    def sample(self, humanbench_case: Case) -> Sample:
        """The played cell of the finding's first game."""
        return humanbench_case.samples(self._visitor)[0]

    @pytest.fixture
    def contrast(self, humanbench_case: Case) -> Contrast:
        """A robustness finding's perturbed cells and their baselines."""
        return Contrast(humanbench_case, self._visitor)

    @pytest.fixture
    def each(self, humanbench_case: Case) -> Any:
        """This finding's value from `@finding(each=...)`."""
        return humanbench_case.finding.each

    @pytest.fixture
    def anchors(self) -> Anchors:
        """The human figures, by `<file>.<name>`."""
        return self._anchors

    @pytest.fixture
    def humanbench_settings(self) -> Settings:
        """The run's options."""
        return self._settings

    @pytest.fixture
    def humanbench_model(self, humanbench_case: Case) -> str:
        """The name of the model under test."""
        return humanbench_case.model

    @pytest.fixture
    def vllm_server(self, humanbench_model: str) -> Iterator[Server]:
        """The server that the findings use, once for each --model: its url, model, key and client()."""
        try:
            with self._visitor.lease(humanbench_model) as lease:
                yield Server(**lease)
        except (RunStopped, NotApplicable) as reason:
            pytest.skip(f"no server: {reason}")

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        if not (case := case_of(item)):
            return (yield)
        with self._outcomes(item, case):
            yield
            item.stash[_CELLS] = [cell.id for cell in case.needed_cells(self._visitor)]

    @pytest.hookimpl(wrapper=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> Generator[None, object, object]:
        if not (case := case_of(pyfuncitem)):
            return (yield)
        with self._outcomes(pyfuncitem, case), judging(self._settings.sequential) as judgement:
            returned = yield
            pyfuncitem.stash[_JUDGED] = judgement.conclude(case, pyfuncitem.stash[_CELLS])
        return returned

    @contextmanager
    def _outcomes(self, item: pytest.Item, case: Case) -> Iterator[None]:
        """Only our own exceptions are converted: anything else fails the test as usual."""
        try:
            yield
        except NotApplicable as reason:
            item.stash[_JUDGED] = not_applicable(case, str(reason))
            raise pytest.skip.Exception(f"not_applicable: {reason}", _use_item_location=True) from None
        except RunStopped as reason:
            # The controller fails the run, once and with the cause.
            raise pytest.skip.Exception(f"not judged: {reason}", _use_item_location=True) from None
        except HumanbenchError as error:
            failure = pytest.fail.Exception(str(error), pytrace=False)
            raise failure from None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if (judged := item.stash.get(_JUDGED, None)) is None:
            return report
        del item.stash[_JUDGED]
        report.humanbench = to_json(judged)  # type: ignore[attr-defined]
        result = judged.result
        if report.passed and not result.holds:
            report.longrepr = f"{result.verdict}: {result.message}"
            # Real people miss meta-analytic constants too.
            if self._settings.strict and result.kind != "meta" and not result.is_probe:
                report.outcome = "failed"
            else:
                report.outcome, report.wasxfail = "skipped", report.longrepr
        return report
