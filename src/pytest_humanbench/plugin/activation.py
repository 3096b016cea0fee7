"""Registers the plugin's parts for a run with a model: some in every process, the controller in one."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import pytest

from pytest_humanbench import options
from pytest_humanbench.errors import HumanbenchError, RunFailure, RunStopped, UsageError

if TYPE_CHECKING:
    from pytest_humanbench.plugin.collection import Collection
    from pytest_humanbench.plugin.remote import Address


@contextmanager
def as_usage_error() -> Iterator[None]:
    try:
        yield
    except (RunFailure, RunStopped) as error:  # in a pilot
        pytest.exit(str(error), error.exit_code)
    except HumanbenchError as error:
        raise pytest.UsageError(str(error)) from None


def activate(config: pytest.Config, paths: Sequence[Path], others_models: Sequence[str]) -> bool:
    """Register the parts. Returns False if neither the options nor the configuration name a model."""
    _spare_rewriting(config)
    with as_usage_error():
        workerinput = getattr(config, "workerinput", None)
        if workerinput:
            return _activate_worker(config, workerinput)
        return _activate_controller(config, paths, others_models)


def check_projects_of(files: Iterable[Path], config: pytest.Config) -> None:
    """Refuse findings from a folder whose own configuration asks for a check that this run lacks."""
    from pytest_humanbench.settings import load_settings
    from pytest_humanbench.studies.battery import suites_folder

    # The packaged suites lie wherever they were installed, which may be in another project.
    folders = {file.parent for file in files if not file.is_relative_to(suites_folder())}
    with as_usage_error():
        load_settings(options.given(config.option), config.invocation_params.dir, paths=sorted(folders))


def _activate_controller(config: pytest.Config, paths: Sequence[Path], others_models: Sequence[str]) -> bool:
    from pytest_humanbench.settings import load_settings

    given, folder = options.given(config.option), config.invocation_params.dir
    settings = load_settings(given, folder, paths=paths)
    is_asked_for = given or settings.model or settings.has_demands
    if is_asked_for and "model" not in given and (unmeant := set(others_models).difference(settings.model)):
        raise UsageError(
            f"--model belongs to a conftest.py or another plugin here, so {min(unmeant)} would not be tested. Name the "
            "model to test with --humanbench-model, or run other tests alone with -p no:humanbench."
        )
    if not (given or settings.model):
        return False

    report = config.getoption("xmlpath", None)
    for baseline in filter(None, (settings.baseline, settings.save_baseline)):
        if report and Path(baseline).resolve() == (folder / report).resolve():
            raise UsageError(f"--junitxml would overwrite the baseline {baseline}. Name another file.")

    from pytest_humanbench.plugin.collection import Collection
    from pytest_humanbench.plugin.controller import Controller
    from pytest_humanbench.runner.resuming import run_settings
    from pytest_humanbench.runner.runner import Runner

    def column() -> int:
        return (
            config.get_terminal_writer().width_of_current_line
            if config.pluginmanager.has_plugin("terminalreporter")
            else 0
        )

    runner = Runner(run_settings(given, folder, paths), column)
    if runner.session.settings.dry_run:
        config.option.dist = "no"  # xdist's workers would each collect the battery, and have nothing to do
    _spare_workers(config, paths)
    collection = Collection(runner.session.design, runner.session.anchors)
    controller = Controller(config, runner, collection)
    config.pluginmanager.register(controller, "humanbench-controller")
    _register_tests(config, collection, controller.server.address)
    return True


def _activate_worker(config: pytest.Config, workerinput: Mapping[str, Any]) -> bool:
    """A worker takes the controller's settings, so that both collect the same tests."""
    if "humanbench_settings" not in workerinput:
        return False

    import msgspec

    from pytest_humanbench.findings.cases import Design
    from pytest_humanbench.people.anchors import Anchors
    from pytest_humanbench.plugin.collection import Collection
    from pytest_humanbench.plugin.remote import Address
    from pytest_humanbench.settings import Settings

    settings = msgspec.json.decode(workerinput["humanbench_settings"], type=Settings)
    collection = Collection(Design.load(settings), Anchors(Path(settings.root)))
    _register_tests(config, collection, Address(*workerinput["humanbench_desk"]))
    return True


def _register_tests(config: pytest.Config, collection: "Collection", address: "Address") -> None:
    from pytest_humanbench.findings.declaration import Kind
    from pytest_humanbench.plugin.execution import Execution
    from pytest_humanbench.plugin.remote import Visitor
    from pytest_humanbench.runner.garbage import rarely_collected

    meanwhile = ExitStack()
    meanwhile.enter_context(rarely_collected())
    config.add_cleanup(meanwhile.close)
    execution = Execution(collection.design.settings, collection.anchors, Visitor(address))
    config.pluginmanager.register(collection, "humanbench-collection")
    config.pluginmanager.register(execution, "humanbench-execution")
    for kind in get_args(Kind):
        config.addinivalue_line("markers", f"{kind}: a humanbench finding of that kind")


def _spare_workers(config: pytest.Config, paths: Sequence[Path]) -> None:
    """Start no more of xdist's workers than there are cores, if all they will do is the battery's statistics.

    Each takes seconds to start, and 200 MB. Users' own tests may wait for a model, and so keep all that were asked for.
    """
    from pytest_humanbench.studies.battery import suites_folder

    is_battery = paths and all(path.resolve().is_relative_to(suites_folder().resolve()) for path in paths)
    if is_battery and config.getoption("numprocesses", None):
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        config.option.tx = config.option.tx[:cores]


def _spare_rewriting(config: pytest.Config) -> None:
    """pytest recompiles a plugin's modules for their asserts: 0.8 s a process wherever it cannot cache them."""
    marked: set[str] = getattr(config.pluginmanager.rewrite_hook, "_must_rewrite", set())
    marked -= {name for name in marked if name.partition(".")[0] == "pytest_humanbench"}
