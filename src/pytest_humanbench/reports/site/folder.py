"""A report's folder, in which only what a report wrote is replaced or removed."""

import re
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import is_replaceable, write_file, writing
from pytest_humanbench.formats import Format
from pytest_humanbench.reports.site.page import ASSET_MARK, GENERATOR

LISTING = "leaderboard.json"
# How the files that any release wrote here open: a page, its assets, the text, the listing, a chart and the badges.
_MARK = "|".join(
    (
        re.escape(GENERATOR),
        re.escape(ASSET_MARK),
        "How closely language models behave like people in behavioural experiments",
        r'"version": "[^"]*",\s*"groups":',
        '<svg [^>]*class="chart"',
        ">humanbench</text>",
        '"label": ?"humanbench"',
    )
).encode()
_REMOVABLE = re.compile(r"(figures|badges|pages)/[\w.=+-]+\.(svg|json|html|css|js)")


class _Listed(Struct):
    files: list[str] = []


class ReportFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.written: list[str] = []
        self.foreign: list[str] = []  # in the way of a file of ours
        self._before: list[str] = []
        with suppress(UsageError):
            self._before = list(filter(_REMOVABLE.fullmatch, Format(_Listed).read_json(path / LISTING).files))

    @property
    def listed(self) -> list[str]:
        """What the next report may remove."""
        return sorted(filter(_REMOVABLE.fullmatch, self.written))

    def write(self, name: str, text: str) -> None:
        """A file that would not change is not touched."""
        path, content = self.path / name, text.encode()
        if not _holds(path, content):
            if not is_replaceable(path, _MARK):
                self.foreign.append(name)
                return
            write_file(path, content)
        self.written.append(name)

    def remove_stale(self) -> None:
        """Those that the last listing names, that were not written again, and that still look like ours."""
        twins = {name.lower(): self.path / name for name in self.written}
        for name in set(self._before).difference(self.written):
            path, twin = self.path / name, twins.get(name.lower())
            with writing(path):
                # Where a file system ignores case, a stale name can be a new one's twin.
                if path.is_file() and is_replaceable(path, _MARK) and not (twin and path.samefile(twin)):
                    path.unlink(missing_ok=True)


def _holds(path: Path, content: bytes) -> bool:
    with suppress(OSError):
        return path.stat().st_size == len(content) and path.read_bytes() == content
    return False
