"""The pytest entry point. Every pytest run loads it, so it imports the rest only once a model is named."""

from collections.abc import Generator

import pytest

from pytest_humanbench import options

# The values of a `--model` that another plugin or a conftest defines.
OTHERS_MODELS = pytest.StashKey[list[str]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("humanbench", "behavioural experiments on language models")
    for flag, keywords in options.arguments():
        group.addoption(flag, **keywords)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None, None, None]:
    """`--model` is no option of ours, so that any conftest may define it. Unclaimed, it stands for ours."""
    yield
    groups = (*parser._groups, parser._anonymous)
    if not any("--model" in option.names() for group in groups for option in group.options):
        args[:] = options.with_own_model_flag(args)
    early_config.stash[OTHERS_MODELS] = options.model_flag_values(args)


def pytest_configure(config: pytest.Config) -> None:
    if config.option.help:
        return
    paths = [config.invocation_params.dir / each.partition("::")[0] for each in config.getoption("file_or_dir")]
    is_configured = any(any(options.configuration_candidates(path)) for path in (config.invocation_params.dir, *paths))
    if options.given(config.option) or is_configured:
        from pytest_humanbench.plugin.activation import activate

        if activate(config, paths, config.stash.get(OTHERS_MODELS, [])):
            return
    config.pluginmanager.register(_WithoutModel(), "humanbench-without-model")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, int, int]:
    """The last word: nothing that other plugins or a conftest do to tests or to the exit code makes a failure 0."""
    code = yield
    controller = config.pluginmanager.get_plugin("humanbench-controller")
    return code or (controller.exit_code() if controller else 0)


class _WithoutModel:
    """Skips findings. A run that held nothing else, or that left their project's checks out, is a usage error."""

    def __init__(self) -> None:
        self._skipped_in: set[str] = set()
        self._has_others = False
        self._message = options.NO_MODEL

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if isinstance(getattr(getattr(item, "function", None), "humanbench_findings", None), tuple):
            item.add_marker(pytest.mark.skip(options.NO_MODEL))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "setup" and report.skipped and options.NO_MODEL in str(report.longrepr):
            self._skipped_in.add(report.fspath)
        elif report.when == "setup":
            self._has_others = True

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self._skipped_in or hasattr(session.config, "workerinput"):
            return
        from pytest_humanbench.plugin.activation import check_projects_of

        try:
            check_projects_of([session.config.rootpath / file for file in self._skipped_in], session.config)
        except pytest.UsageError as error:
            self._message, self._has_others = str(error), False
        if not self._has_others:
            session.exitstatus = pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self._skipped_in:
            terminalreporter.write_line(f"humanbench: {self._message}", yellow=True)
