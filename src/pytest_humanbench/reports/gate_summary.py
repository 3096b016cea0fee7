"""The gate's outcome as Markdown, short enough for a pull request."""

import os
import re
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

from pytest_humanbench.errors import listed
from pytest_humanbench.files import write_file
from pytest_humanbench.gate.report import GateCause, GateReport
from pytest_humanbench.gate.waiver_file import WAIVER_FILE, Waiver, waiver_lines
from pytest_humanbench.reports import gate_text as words
from pytest_humanbench.reports.text import markdown, one_line, shorten

SUMMARY = "gate.md"
_LAMPS = {"green": "🟢", "amber": "🟡", "red": "🔴"}
# GitHub refuses a comment of over 65,536 characters.
_CAUSES_TOLD, _MOST_LISTED, _LINE_LETTERS, _PROMPT_LETTERS = 5, 20, 500, 1_500
_MOST_WAIVERS = 150


def write_gate_summary(report: GateReport, folder: Path) -> list[str]:
    """Write it beside gate.json, and into GitHub's summary of the job. Returns a line if that could not be done."""
    text = gate_summary(report)
    write_file(folder / SUMMARY, text)
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "ab") as file:
                file.write(f"\n{text}".encode())
        except OSError as error:
            return [f"The gate's summary was not added to {path}: {error.strerror}."]
    return []


def gate_summary(report: GateReport) -> str:
    parts = [f"## {_LAMPS[report.light]} {_text(words.headline(report))}", _text(f"Gate: {words.against(report)}.")]
    for cause in report.causes[:_CAUSES_TOLD]:
        parts += _cause(cause)
    others = [words.cause_title(cause) for cause in report.causes[_CAUSES_TOLD:]]
    sections = {
        "Other causes": [*others, words.battery_text(report)],
        "Undecided": words.undecided_lines(report, _MOST_LISTED // 4),
        "Waivers": list(map(words.waiver_text, report.waivers)),
        "The two runs": [*words.difference_lines(report), words.drift_text(report)],
        "Notes": [*(f"Not gated: {line}" for line in words.case_lines(report.not_gated)), *report.notes],
    }
    for title, lines in sections.items():
        if items := list(filter(None, lines)):
            parts += [f"### {title}", _bullets(items)]
        if title == "Undecided" and report.waivable:
            parts.append(_how_to_accept(*words.offer(report.waivable)))
    return "\n\n".join(parts) + "\n"


def _cause(cause: GateCause) -> Iterator[str]:
    yield f"### {_text(words.cause_title(cause))}"
    cells = f"cells: {listed(cause.cells, 5)}" if cause.cells[1:] else ""
    yield _bullets(list(filter(None, [*words.cause_figures(cause), words.answers_text(cause), cells])))
    if example := cause.example:
        prompt = example.prompt if len(example.prompt) <= _PROMPT_LETTERS else f"...{example.prompt[-_PROMPT_LETTERS:]}"
        reply = f"Reply: {words.reply_text(example, _LINE_LETTERS)}"
        yield _folded("A prompt that shows it", "text", [*prompt.splitlines(), "", reply])
    if cause.waivers:
        yield _how_to_accept("it", cause.waivers)


def _how_to_accept(what: str, waivers: Sequence[Waiver]) -> str:
    lines = [f"# The file's first line is: format = {WAIVER_FILE.version}", *waiver_lines(waivers[:_MOST_WAIVERS])]
    more = [f"# and {len(waivers) - _MOST_WAIVERS} more, in gate.json"] if waivers[_MOST_WAIVERS:] else []
    title = f"To accept {escape(one_line(what))}, put this in the waivers file, in place of any for the same change"
    return _folded(title, "toml", [*lines, *more])


def _bullets(lines: Sequence[str]) -> str:
    more = [f"and {len(lines) - _MOST_LISTED} more, in gate.json"] if lines[_MOST_LISTED:] else []
    return "\n".join(f"- {_text(line)}" for line in (*lines[:_MOST_LISTED], *more))


def _folded(title: str, language: str, lines: Sequence[str]) -> str:
    """A block of code whose fence is longer than any run of backticks in it."""
    text = "\n".join(map(one_line, lines))
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"<details><summary>{title}</summary>\n\n{fence}{language}\n{text}\n{fence}\n\n</details>"


def _text(line: str) -> str:
    return markdown(shorten(line, _LINE_LETTERS))
