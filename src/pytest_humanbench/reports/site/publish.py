"""Everything that is written for a set of runs as a whole."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from msgspec import Struct, json

from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import as_json, file_name, is_replaceable, write_file, writing
from pytest_humanbench.formats import Format
from pytest_humanbench.reports.site import exports
from pytest_humanbench.reports.site.document import Section
from pytest_humanbench.reports.site.markdown import STEP_SUMMARY_BYTES, leaderboard_markdown, step_summary
from pytest_humanbench.reports.site.outline import distinct_entries, outline
from pytest_humanbench.reports.site.page import GENERATOR, render_page
from pytest_humanbench.reports.text import one_line
from pytest_humanbench.results.ranking import rank
from pytest_humanbench.results.runs import Run, read_run, run_folders

_LISTING, _TEXT, _PAGE = "leaderboard.json", "leaderboard.md", "index.html"
# How the files that any release wrote here open: the page, the text, the listing, a chart and the two badges.
_MARK = "|".join(
    (
        re.escape(GENERATOR),
        "How closely language models behave like people in behavioural experiments",
        r'"version": "[^"]*",\s*"groups":',
        '<svg [^>]*class="chart"',
        ">humanbench</text>",
        '"label": ?"humanbench"',
    )
).encode()
_OURS = re.compile(r"(figures|badges)/[\w.=+-]+\.(svg|json)")


class _Listed(Struct):
    files: list[str] = []


def publish(runs: Sequence[Run], out: Path) -> list[str]:
    """Write the leaderboard, the page, figures and badges; return the lines that tell the user about them."""
    board = rank(runs)
    sections = outline(board)
    text, files = leaderboard_markdown(sections)
    for entry in distinct_entries(board):
        stem = f"badges/{file_name(entry.name)}"
        files[f"{stem}.svg"] = exports.badge_svg(entry)
        files[f"{stem}.json"] = json.encode(exports.badge_json(entry)).decode() + "\n"

    stale = _written_before(out / _LISTING) - files.keys()
    files |= {
        _LISTING: as_json(exports.leaderboard_json(board, sorted(files))).decode(),
        _TEXT: text.rstrip() + "\n",
        _PAGE: render_page(sections),
    }
    foreign = sorted(name for name in (*files, *stale) if not is_replaceable(out / name, _MARK))
    # Removed first: where a file system ignores case, a stale name can be a new one's twin.
    for name in stale.difference(foreign):
        with writing(out / name):
            (out / name).unlink(missing_ok=True)
    for name in files.keys() - foreign:
        write_file(out / name, files[name])

    lines = [f"Left off the leaderboard: {name}, since {reason}." for name, reason in board.left_out.items()]
    if len(board.groups) > 1:
        lines.append(f"Not all these runs can be compared, so they are ranked in {len(board.groups)} groups.")
    lines += _add_step_summary(sections)
    lines += [
        f"{what}: {out / name}" for what, name in (("Leaderboard", _TEXT), ("Page", _PAGE)) if name not in foreign
    ]
    for name in filter(files.__contains__, foreign):
        lines.append(f"{out / name} is not ours, so it was not written. Move it, or choose another folder.")
    return [one_line(line) for line in lines]


def publish_folder(out: Path) -> list[str]:
    """Publish all the runs in `out`. Someone else's damaged run there does not fail this one."""
    runs, notes = [], []
    # Of two runs that end together, the later must see the other's results, and write last.
    with writing(out), FileLock(out / ".leaderboard.lock"):
        for folder in run_folders(out):
            try:
                run = read_run(folder)
                run.cases()
                runs.append(run)
            except UsageError as error:
                notes.append(one_line(f"Left off the leaderboard: {error}"))
        return [*notes, *publish(runs, out)]


def refresh(folders: Sequence[Path]) -> Iterator[str]:
    """Publish again where a report lies beside these runs, so that it does not show an earlier gate."""
    for out in dict.fromkeys(folder.parent for folder in folders):
        if (out / _LISTING).is_file():
            yield from publish_folder(out)


def _written_before(listing: Path) -> set[str]:
    """Only what the last leaderboard.json lists is ours to remove."""
    with suppress(UsageError):
        return set(filter(_OURS.fullmatch, Format(_Listed).read_json(listing).files))
    return set()


def _add_step_summary(sections: Sequence[Section]) -> Iterator[str]:
    if not (path := os.environ.get("GITHUB_STEP_SUMMARY")):
        return
    overview = [
        section for section in sections if section.id in ("leaderboard", "gate") or section.id.endswith("tiers")
    ]
    try:
        with open(path, "ab") as file:
            summary = step_summary(overview, STEP_SUMMARY_BYTES - file.tell() - 1)
            file.write(f"\n{summary}".encode() if summary else b"")
    except OSError as error:
        yield f"No step summary was written to {path}: {error.strerror}."
    else:
        if not summary:
            yield "No step summary was written, since it would pass GitHub's limit of 1 MiB a step."
