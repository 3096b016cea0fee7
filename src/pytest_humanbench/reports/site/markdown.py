"""leaderboard.md, and the summary of a step in GitHub Actions: one screen, and then its details, folded."""

from collections.abc import Iterator, Sequence
from html import escape

from pytest_humanbench.reports.site import front_page, standings
from pytest_humanbench.reports.site.document import Element, Fold, Grid, Heading, Paragraph, Row, Section, Value
from pytest_humanbench.reports.site.gate_section import gate_blocks
from pytest_humanbench.reports.site.method import method_sections
from pytest_humanbench.reports.site.outline import ACROSS_STUDIES, FIRST_PAGE
from pytest_humanbench.reports.site.publication import Publication
from pytest_humanbench.reports.site.release_page import release_sections
from pytest_humanbench.reports.site.study_page import findings_tables, summary_table
from pytest_humanbench.reports.site.tier_tables import blockers
from pytest_humanbench.reports.text import markdown, markdown_table, one_line

_MOST_MODELS, _MOST_EARLIER = 10, 3  # on the first screen
# Studies times runs. The tables of more would be longer than GitHub shows.
_MOST_TABULATED = 200
_LAMPS = {"holds": "🟢", "unsure": "🟡", "misses": "🔴"}


def first_screen(publication: Publication) -> str:
    blocks: list[Element] = []
    for block in (*front_page.leaderboards(publication), *front_page.left_out(publication)):
        blocks += _shortened(block) if isinstance(block, Grid) and block.id else [block]
    return _text(["# Leaderboard", standings.SUBJECT, *_parts(blocks)])


def leaderboard_markdown(publication: Publication, figure: str | None) -> str:
    """`figure` is the path of the leaderboard's picture."""
    parts = [
        f"Open [{FIRST_PAGE}]({FIRST_PAGE}) for each model, domain and study, with its prompts and its people.",
        "## Details",
        *([f"![The leaderboard's figures, with their 90% intervals]({figure})"] if figure else []),
        *_parts(list(_details(publication))),
    ]
    return f"{first_screen(publication)}\n{_text(parts)}"


def _text(parts: Sequence[str]) -> str:
    # Jekyll would run what stands between braces.
    return "\n\n".join(parts).replace("{", "&#123;") + "\n"


def _shortened(grid: Grid) -> Iterator[Element]:
    left = {"": _MOST_MODELS, "earlier": _MOST_EARLIER}
    shown: list[Row] = []
    for row in grid.rows:
        if row.style in left:
            left[row.style] -= 1
        shown += [row] * (left.get(row.style, 0) >= 0)
    yield Grid(grid.headers, shown)
    if hidden := len(grid.rows) - len(shown):
        yield Fold(f"The whole table, with {hidden} more", [grid])


def _details(publication: Publication) -> Iterator[Element]:
    board = publication.board
    yield Fold("Domains", list(front_page.domains(publication)))
    for entry in (each for each in board.entries if each.name in publication.outcomes):
        yield Fold(f"Release gate: {entry.label}", list(gate_blocks(publication, entry, in_full=False)))
    yield Fold("Releases", list(release_sections(publication.releases)))
    is_selection = not any(group.by_likeness for group in board.groups)
    if is_selection and 0 < len(publication.domains) * len(board.entries) <= _MOST_TABULATED:
        yield from _every_table(publication)


def _every_table(publication: Publication) -> Iterator[Element]:
    board = publication.board
    for place, group in enumerate(board.groups, 1):
        suffix = f" (group {place})" if board.groups[1:] else ""
        yield from (Fold(title + suffix, list(build(publication, group))) for title, build in ACROSS_STUDIES.items())
        for entry in group.entries:
            yield Fold(f"What blocks the next tier: {entry.label}{suffix}", [blockers(entry.results)])
        for game in publication.domains:
            if entries := [entry for entry in group.entries if game in entry.by_game]:
                tables = [summary_table(publication, game, entries), *findings_tables(publication, game, entries)]
                yield Fold(game + suffix, tables)
    yield from (Fold(section.title, section.blocks) for section in method_sections(board.entries))


def _parts(blocks: Sequence[Element]) -> Iterator[str]:
    for block in blocks:
        match block:
            case Paragraph(text, tone):
                yield ("> " if tone else "") + markdown(text)
            case Heading(text):
                yield f"### {markdown(text)}"
            case Grid(headers, rows):
                yield markdown_table(list(map(str, headers)), (list(map(_entry, row.values)) for row in rows))
            case Section(_, title, inner):
                yield from _parts([Heading(title), *inner])
            case Fold(title, inner) if parts := list(_parts(inner)):
                yield from (f"<details><summary>{escape(one_line(title))}</summary>", *parts, "</details>")


def _entry(value: str | Value) -> str:
    return f"{_LAMPS[value.tone]} {value}" if isinstance(value, Value) and value.is_lamp else str(value)
