"""A search in words and charts, and its winner as a model entry."""

import shlex
from collections.abc import Iterator, Sequence
from math import inf
from pathlib import Path

import tomlkit

from pytest_humanbench.evidence.scales import number
from pytest_humanbench.files import write_file
from pytest_humanbench.options import OWN_FILE
from pytest_humanbench.reports import charts
from pytest_humanbench.reports.terminal.reasoning import comparison_lines, ratio_text
from pytest_humanbench.reports.terminal.tables import terminal_table
from pytest_humanbench.reports.text import one_line
from pytest_humanbench.settings import Settings
from pytest_humanbench.tuning.records import Tuning
from pytest_humanbench.tuning.space import described

ENTRY = "model.toml"
_DISTANCE = "distance from people, as a share of the range"
_VERDICTS = {
    "closer": "closer to people than the default",
    "further": "FURTHER from people than the default",
    "inconclusive": "not shown to be closer to people than the default",
}


def publish_tuning(tuning: Tuning, folder: Path, settings: Settings) -> list[str]:
    """Write the plots and the entry into the search's folder; return the lines for the terminal."""
    paths = []
    for name, chart in _charts(tuning):
        write_file(folder / name, chart)
        paths.append(name)
    lines = ["", *_temperature_lines(tuning), ""]
    lines += [f"Left out, {count} settings: {reason}" for reason, count in tuning.left_out.items()]
    lines += [
        *_outcome_lines(tuning),
        "",
        f"Calls to the model: {tuning.calls:,}",
        f"Plots in {folder}: {', '.join(paths)}",
    ]
    if tuning.entry:
        configuration = Path(settings.configuration[0]) if settings.configuration else Path(settings.root, OWN_FILE)
        table: dict[str, object] = {"models": tuning.entry}
        if configuration.name == "pyproject.toml":
            table = {"tool": {"humanbench": table}}
        write_file(folder / ENTRY, "\n" + tomlkit.dumps(table))
        (name,) = tuning.entry
        lines += [
            "To use the winner, add its entry to your configuration (in place of any of that name), and name it:",
            f"  cat {shlex.quote(str(folder / ENTRY))} >> {shlex.quote(str(configuration))}",
            f"  humanbench run --model {shlex.quote(name)}",
        ]
    return [one_line(line) for line in lines]


def _temperature_lines(tuning: Tuning) -> list[str]:
    def share(value: float | None) -> str:
        return "-" if value is None else f"{value:.0%}"

    headers = ["temperature", "settings", "failed", "best distance", "completion", "replication", "allowed mass"]
    width = len(headers) - all(row.allowed_mass is None for row in tuning.temperatures)
    rows = [
        [
            f"{row.temperature:g}",
            row.settings,
            row.failed,
            "-" if row.best_distance is None else number(row.best_distance),
            *map(share, (row.completion, row.replication, row.allowed_mass)),
        ][:width]
        for row in tuning.temperatures
    ]
    return terminal_table(headers[:width], rows)


def _outcome_lines(tuning: Tuning) -> list[str]:
    if tuning.best is None:
        return [f"All {len(tuning.points)} settings gave too few valid answers, so there is no winner."]
    default, confirmed = (
        "too few valid answers" if each is None else number(each) for each in (tuning.default, tuning.confirmed)
    )
    lines = [
        f"Best of {len(tuning.points)} settings for {', '.join(tuning.games)}: {described(tuning.best)}",
        f"Distance from people, from exact probabilities that no seed moves: default {default}, winner {confirmed}"
        if tuning.exact
        else f"Distance from people on fresh seeds: default {default}, confirmed {confirmed} "
        f"(in the search, which tends to flatter it, {number(tuning.searched)})",
    ]
    if improvement := tuning.improvement and tuning.improvement.gaps.get("wasserstein"):
        lines.append(f"The winner is {_VERDICTS[improvement.verdict]}: {ratio_text(improvement)} of the gap closed.")
    if not tuning.other_games:
        return [*lines, "It was checked on no other game."]
    return [*lines, "", *comparison_lines("gap closed where it was not tuned", tuning.other_games)]


def _charts(tuning: Tuning) -> Iterator[tuple[str, str]]:
    rows = tuning.temperatures
    distances = {
        "best setting": [(row.temperature, row.best_distance) for row in rows],
        "default": [(row.temperature, tuning.default) for row in (rows[0], rows[-1])],
    }
    title = f"{tuning.model}: distance by temperature"
    yield "distance.svg", charts.lines(title, distances, x_label="temperature", y_label=_DISTANCE, y_range=[0])

    rates = {
        name.replace("_", " "): [(row.temperature, getattr(row, name)) for row in rows]
        for name in ("completion", "replication", "allowed_mass")
        if any(getattr(row, name) is not None for row in rows)
    }
    title = f"{tuning.model}: completion and replication by temperature"
    yield "completion.svg", charts.lines(title, rates, x_label="temperature", y_label="share", y_range=[0, 1])

    tried, so_far, best = [], [], inf
    for count, point in enumerate(tuning.points, 1):
        best = min(best, inf if point.distance is None else point.distance)
        tried.append((count, point.distance))
        so_far.append((count, best))
    series: dict[str, Sequence[tuple[float, float | None]]] = {"best so far": so_far, "each setting": tried}
    title = f"{tuning.model}: the search"
    yield "progress.svg", charts.lines(title, series, x_label="settings tried", y_label=_DISTANCE, y_range=[0])
