"""Living with plugins that are meant for unit tests."""

import pytest


def exempt(item: pytest.Item, is_own_test: bool = False) -> None:
    """Waiting for a model is no timeout, and a run that names one may reach it.

    A user's own test keeps its limit, which then starts once its server is up.
    """
    plugins = item.config.pluginmanager
    if plugins.has_plugin("timeout") or plugins.has_plugin("pytest_timeout"):
        if not is_own_test:
            item.add_marker(pytest.mark.timeout(0), append=False)
        else:
            own = item.get_closest_marker("timeout") or pytest.mark.timeout.mark
            item.add_marker(pytest.mark.timeout(*own.args, **{**own.kwargs, "func_only": True}), append=False)
    if plugins.has_plugin("socket") or plugins.has_plugin("pytest_socket"):
        item.add_marker(pytest.mark.enable_socket)
