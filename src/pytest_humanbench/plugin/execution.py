"""Running a finding's test: have it judged, and turn the verdict into an outcome."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import pytest

from pytest_humanbench.errors import HumanbenchError, RunStopped
from pytest_humanbench.findings.cases import Case
from pytest_humanbench.findings.judging import judge
from pytest_humanbench.findings.records import Judged
from pytest_humanbench.lab.plan import NotApplicable
from pytest_humanbench.output import inert
from pytest_humanbench.people.anchors import Anchors
from pytest_humanbench.plugin.collection import case_of
from pytest_humanbench.plugin.remote import Visitor
from pytest_humanbench.reports.terminal.summary import remarks
from pytest_humanbench.runner.desk import DeskCells
from pytest_humanbench.settings import Settings
from pytest_humanbench.studies.counting import Counting

_JUDGED = pytest.StashKey[Judged]()


@dataclass(frozen=True)
class Server:
    """The run's server for one model, as the `vllm_server` fixture gives it."""

    url: str
    model: str
    key: str | None = field(repr=False)

    def client(self) -> Any:
        """An `openai.OpenAI` client for it."""
        from openai import DefaultHttpxClient, Omit, OpenAI

        from pytest_humanbench.models.http.transport import account_headers

        address, key = urlsplit(self.url).hostname, self.key or "none"
        # A proxy would be handed the key, and cannot reach this machine's loopback address anyway.
        client = DefaultHttpxClient(trust_env=address not in ("127.0.0.1", "::1", "localhost"))
        headers = {} if address == "api.openai.com" else dict.fromkeys(account_headers(), Omit())
        headers["Authorization"] = f"Bearer {key}"
        return OpenAI(base_url=self.url, api_key=key, http_client=client, default_headers=headers)


class Execution:
    def __init__(self, settings: Settings, anchors: Anchors, visitor: Visitor) -> None:
        self._settings = settings
        self._anchors = anchors
        self._visitor = visitor
        self._cells = DeskCells(visitor.check, visitor.play)
        self._counting = Counting(anchors)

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
                yield Server(lease.url, lease.model, lease.key)
        except (RunStopped, NotApplicable) as reason:
            pytest.skip(f"no server: {reason}")

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        if not (case := case_of(pyfuncitem)):
            return None
        fixtures = {name: pyfuncitem.funcargs[name] for name in case.finding.fixtures if name in pyfuncitem.funcargs}
        # Only our own exceptions are converted: anything else fails the test as usual.
        try:
            judged = judge(case, self._cells, self._anchors, partial(pyfuncitem.obj, **fixtures))
        except RunStopped as reason:
            # The controller fails the run, once and with the cause.
            raise pytest.skip.Exception(f"not judged: {reason}", _use_item_location=True) from None
        except HumanbenchError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        pyfuncitem.stash[_JUDGED] = self._counting.marked(judged, case)
        if judged.result.verdict == "not_applicable":
            raise pytest.skip.Exception(inert(f"not_applicable: {judged.result.message}"), _use_item_location=True)
        return True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if (judged := item.stash.get(_JUDGED, None)) is None:
            return report
        del item.stash[_JUDGED]
        # Only text may travel on an xdist report: a NumPy number there can turn a failing run green.
        report.humanbench = judged.to_json()  # type: ignore[attr-defined]
        result = judged.result
        remark = remarks(result)
        report.humanbench_remark = remark  # type: ignore[attr-defined]
        if report.passed and not result.holds:
            report.longrepr = inert(f"{result.verdict}: {result.message}{remark}")
            if self._settings.strict and result.fails_if_strict:
                report.outcome = "failed"
            else:
                report.outcome, report.wasxfail = "skipped", report.longrepr
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        remark = getattr(report, "humanbench_remark", "")
        return ("passed", ".", f"PASSED{remark}") if remark and report.passed else None
