"""Registers the plugin's parts for a run with a model: some in every process, the controller in one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

import pytest

from pytest_humanbench import options
from pytest_humanbench.errors import HumanbenchError, UsageError


@contextmanager
def as_usage_error() -> Iterator[None]:
    try:
        yield
    except HumanbenchError as error:
        raise pytest.UsageError(str(error)) from None


def activate(config: pytest.Config) -> bool:
    """False if neither the options nor the configuration name a model."""
    _spare_rewriting(config)
    from pytest_humanbench.settings import load_settings

    given = options.given(config.option)
    with as_usage_error():
        settings = load_settings(given, config.invocation_params.dir)
        if not settings.model:
            if given:
                raise UsageError(options.NO_MODEL)
            return False

        from pytest_humanbench.lab.desk import Address, Visitor
        from pytest_humanbench.plugin.collection import Collection
        from pytest_humanbench.plugin.execution import Execution
        from pytest_humanbench.verdicts.anchors import Anchors
        from pytest_humanbench.verdicts.cases import Design
        from pytest_humanbench.verdicts.findings import Kind

        design, anchors = Design.load(settings), Anchors(Path(settings.root))
        collection = Collection(design, anchors)
        if workerinput := getattr(config, "workerinput", None):
            address = Address(*workerinput["humanbench_desk"])
        else:
            from pytest_humanbench.plugin.controller import Controller

            controller = Controller(config, design, anchors, collection)
            config.pluginmanager.register(controller, "humanbench-controller")
            address = controller.desk.address
    config.pluginmanager.register(collection, "humanbench-collection")
    config.pluginmanager.register(Execution(settings, anchors, Visitor(address)), "humanbench-execution")
    for kind in get_args(Kind):
        config.addinivalue_line("markers", f"{kind}: a humanbench finding of that kind")
    return True


def _spare_rewriting(config: pytest.Config) -> None:
    """pytest recompiles a plugin's modules for their asserts: 0.8 s a process wherever it cannot cache them."""
    marked: set[str] = getattr(config.pluginmanager.rewrite_hook, "_must_rewrite", set())
    marked -= {name for name in marked if name.partition(".")[0] == "pytest_humanbench"}
