"""Findings become tests, model × perturbation × game. Every process derives the same ones."""

from collections.abc import Generator
from pathlib import Path
from types import ModuleType

import pytest

from pytest_humanbench.errors import UsageError
from pytest_humanbench.options import STUDIES
from pytest_humanbench.verdicts.anchors import Anchors
from pytest_humanbench.verdicts.cases import Case, Design
from pytest_humanbench.verdicts.findings import Finding, findings_in, findings_of
from pytest_humanbench.verdicts.studies import read_study

CASE = "humanbench_case"
MODEL = "humanbench_model"


def case_of(item: pytest.Item) -> Case | None:
    return _parameter(item, CASE)  # type: ignore[return-value]


def model_of(item: pytest.Item) -> str | None:
    """The model of a finding, or of a user's own test that takes `vllm_server`."""
    return case.model if (case := case_of(item)) else _parameter(item, MODEL)  # type: ignore[return-value]


def _parameter(item: pytest.Item, name: str) -> object:
    return item.callspec.params.get(name) if hasattr(item, "callspec") else None


class _Study(pytest.Module):
    anchors: Anchors

    def _getobj(self) -> ModuleType:
        try:
            return read_study(self.path, self.anchors)
        except UsageError as error:
            raise self.CollectError(str(error)) from None


class Collection:
    def __init__(self, design: Design, anchors: Anchors) -> None:
        self._design = design
        self._anchors = anchors
        # All the findings of the collected modules, selected or not: tiers depend on what is missing.
        self.declared: dict[str, Finding] = {}
        self.clashes: list[str] = []

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Module | None:
        wanted = file_path.parent.name == STUDIES or parent.session.isinitpath(file_path)
        if file_path.suffix != ".toml" or file_path.name.startswith((".", "~")) or not wanted:
            return None
        study = _Study.from_parent(parent, path=file_path)
        study.anchors = self._anchors
        return study

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        models = self._design.settings.model
        if not (findings := findings_of(metafunc.function)):
            if MODEL in metafunc.fixturenames:
                metafunc.parametrize(MODEL, models)
            return
        for each in (*findings, *findings_in(metafunc.module)):
            known = self.declared.setdefault(each.id, each)
            if known is not each:
                self.clashes.append(each.id)
        if CASE not in metafunc.fixturenames:
            metafunc.fixturenames.append(CASE)
        cases = [
            Case(each, model, perturbation, self._design)
            for model in models
            for each in findings
            for perturbation in self._design.selected(each)
            if self._design.includes(each)
        ]
        metafunc.parametrize(CASE, [self._parameter(case, len(findings) > 1) for case in cases] or [None])

    def _parameter(self, case: Case, named: bool) -> object:
        finding = case.finding
        id = f"{case.model}-{case.perturbation.name}-{finding.id if named else finding.game}"
        return pytest.param(case, id=id, marks=getattr(pytest.mark, finding.kind))

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        # Findings outside the profile or the chosen games have no case.
        outside = {item for item in items if not case_of(item) and findings_of(getattr(item, "function", None))}
        if outside:
            config.hook.pytest_deselected(items=[item for item in items if item in outside])
            items[:] = [item for item in items if item not in outside]
        yield
        models = [None, *self._design.settings.model]
        items.sort(key=lambda item: (models.index(model_of(item)), case_of(item) is not None))
