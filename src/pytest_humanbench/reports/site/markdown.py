"""A report as Markdown for GitHub, and as the summary of a step in its Actions."""

from collections.abc import Iterator, Sequence
from html import escape
from urllib.parse import quote

from pytest_humanbench.files import file_name
from pytest_humanbench.reports.site.document import Element, Figure, Fold, Gallery, Grid, Heading, Paragraph, Section
from pytest_humanbench.reports.text import markdown, markdown_table, one_line

STEP_SUMMARY_BYTES = 2**20  # GitHub drops a larger summary whole
_CUT = "The rest is in leaderboard.md and index.html."


def leaderboard_markdown(sections: Sequence[Section]) -> tuple[str, dict[str, str]]:
    """The text, and the figures that it refers to by their path."""
    figures: dict[str, str] = {}
    return "".join(_section(section, index == 0, figures) for index, section in enumerate(sections)), figures


def step_summary(sections: Sequence[Section], room: int) -> str:
    """As many whole sections as fit in `room` bytes. A summary cannot show files, so it has no figures."""
    parts, ending = [], f"{_CUT}\n"
    room -= len(ending)
    for index, section in enumerate(sections):
        part = _section(section, index == 0, None)
        if (room := room - len(part.encode())) < 0:
            break
        parts.append(part)
    return "".join([*parts, ending]) if parts else ""


def _section(section: Section, first: bool, figures: dict[str, str] | None) -> str:
    parts = [f"{'#' if first else '##'} {markdown(section.title)}", *_blocks(section.blocks, figures)]
    return "\n\n".join(parts) + "\n\n"


def _blocks(blocks: Sequence[Element], figures: dict[str, str] | None) -> Iterator[str]:
    for block in blocks:
        match block:
            case Paragraph(text, tone):
                yield ("> " if tone else "") + markdown(text)
            case Heading(text):
                yield f"### {markdown(text)}"
            case Grid(headers, rows):
                yield markdown_table(headers, (row.values for row in rows))
            case Gallery(shown) if shown and figures is not None:
                yield "\n".join(f"![{markdown(each.title)}]({quote(_store(each, figures))})" for each in shown)
            case Fold(title, inner, detail=False) if parts := list(_blocks(inner, figures)):
                yield from (f"<details><summary>{escape(one_line(title))}</summary>", *parts, "</details>")


def _store(figure: Figure, figures: dict[str, str]) -> str:
    stem, count = f"figures/{file_name(figure.name)}", 1
    while (path := f"{stem}{f'-{count}' * (count > 1)}.svg") in figures:
        count += 1
    figures[path] = figure.svg
    return path
