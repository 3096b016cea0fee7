"""Everything that is written for a set of runs as a whole."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from filelock import FileLock
from msgspec import json

from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import as_json, file_name, writing
from pytest_humanbench.reports.site.badges import badge_json, badge_svg
from pytest_humanbench.reports.site.cache import DigestCache
from pytest_humanbench.reports.site.exports import leaderboard_json
from pytest_humanbench.reports.site.folder import LISTING, ReportFolder
from pytest_humanbench.reports.site.markdown import first_screen, leaderboard_markdown
from pytest_humanbench.reports.site.outline import FIRST_PAGE, site_files
from pytest_humanbench.reports.site.picture import leaderboard_picture
from pytest_humanbench.reports.site.publication import Publication
from pytest_humanbench.reports.site.releases import Archive
from pytest_humanbench.reports.text import one_line
from pytest_humanbench.results.runs import Run, read_run, run_folders

STEP_SUMMARY_BYTES = 2**20  # GitHub drops a larger summary whole
_TEXT = "leaderboard.md"


def publish(runs: Sequence[Run], out: Path, archives: Sequence[Path] = ()) -> list[str]:
    """Write the site, the leaderboard, badges and releases' records; return the lines that tell the user of them.

    `archives` are folders whose records of releases join those in `out`.
    """
    return _publish(runs, out, archives, DigestCache(out))


def publish_folder(out: Path) -> list[str]:
    """Publish all the runs in `out`. Someone else's damaged run there does not fail this one."""
    runs, notes, cache = [], [], DigestCache(out)
    # Of two runs that end together, the later must see the other's results, and write last.
    with writing(out), FileLock(out / ".leaderboard.lock"):
        for folder in run_folders(out):
            try:
                run = read_run(folder)
                if run.results.status == "complete":
                    cache.digest(run)
                runs.append(run)
            except UsageError as error:
                notes.append(one_line(f"Left off the leaderboard: {error}"))
        return [*notes, *_publish(runs, out, (), cache)]


def refresh(folders: Sequence[Path]) -> Iterator[str]:
    """Publish again where a report lies beside these runs, so that it does not show an earlier gate."""
    for out in dict.fromkeys(folder.parent for folder in folders):
        if (out / LISTING).is_file():
            yield from publish_folder(out)


def _publish(runs: Sequence[Run], out: Path, archives: Sequence[Path], cache: DigestCache) -> list[str]:
    archive = Archive(out)
    archive.read(archives)
    publication = Publication(runs, cache, archive)
    archive.save()
    cache.save()
    folder = ReportFolder(out)
    for name, text in _files(publication):
        folder.write(name, text)
    folder.remove_stale()
    folder.write(LISTING, as_json(leaderboard_json(publication, folder.listed)).decode())

    board = publication.board
    lines = [f"Left off the leaderboard: {name}, since {reason}." for name, reason in board.left_out.items()]
    if len(board.groups) > 1:
        lines.append(f"Not all these runs can be compared, so they are ranked in {len(board.groups)} groups.")
    lines += [*archive.notes, *_add_step_summary(publication)]
    shown = (("Leaderboard", _TEXT), ("Page", FIRST_PAGE))
    lines += [f"{what}: {out / name}" for what, name in shown if name in folder.written]
    for name in sorted(folder.foreign):
        lines.append(f"{out / name} is not ours, so it was not written. Move it, or choose another folder.")
    return [one_line(line) for line in lines]


def _files(publication: Publication) -> Iterator[tuple[str, str]]:
    yield from site_files(publication)
    for entry in publication.board.entries:
        stem, badge = f"badges/{file_name(entry.name)}", badge_json(entry, publication.outcomes.get(entry.name))
        yield f"{stem}.svg", badge_svg(entry.name, badge)
        yield f"{stem}.json", json.encode(badge).decode() + "\n"
    picture = leaderboard_picture(publication.leagues[0]) if publication.leagues else None
    yield from filter(None, [picture])
    yield _TEXT, leaderboard_markdown(publication, picture[0] if picture else None)


def _add_step_summary(publication: Publication) -> Iterator[str]:
    if not (path := os.environ.get("GITHUB_STEP_SUMMARY")):
        return
    summary = f"\n{first_screen(publication)}".encode()
    try:
        with open(path, "ab") as file:
            fits = file.tell() + len(summary) <= STEP_SUMMARY_BYTES
            file.write(summary if fits else b"")
    except OSError as error:
        yield f"No step summary was written to {path}: {error.strerror}."
    else:
        if not fits:
            yield "No step summary was written, since it would pass GitHub's limit of 1 MiB a step."
