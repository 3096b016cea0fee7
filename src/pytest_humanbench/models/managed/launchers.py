"""What a program that serves a model must say of itself, and the checks of an entry against it."""

from collections.abc import Sequence
from importlib import import_module
from typing import Protocol, cast

from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.managed import flags, logs


class Launcher(Protocol):
    """How one program is started. It is a module, which the service's row names."""

    def check(self, entry: ModelEntry) -> None:
        """Refuse the entry's fields that the program would ignore."""

    def sizes_context(self, entry: ModelEntry) -> bool:
        """Whether the run is to choose the entry's `context_length`."""

    def command(
        self,
        entry: ModelEntry,
        source: str,
        adapter: str | None,
        port: int,
        served_name: str,
        failures: Sequence[logs.FailedStart],
    ) -> list[str]:
        """The command line, whose flags start at its fourth word."""

    def environment(self, entry: ModelEntry, key: str) -> dict[str, str | None]:
        """The variables to set, or with None to unset. The key goes here, since a command line is public."""


def launcher_of(entry: ModelEntry) -> Launcher:
    module = entry.served_by.launcher
    assert module, f"a run does not start {entry.service}"
    return cast(Launcher, import_module(module))


def check_entry(entry: ModelEntry) -> None:
    """Refuse what a managed entry's server would ignore, and flags that would open it to others."""
    flags.refuse_reserved_flags(entry)
    if entry.managed:
        flags.refuse_keys(entry)
        launcher_of(entry).check(entry)
