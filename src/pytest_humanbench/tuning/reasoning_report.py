"""Stage ablation and trace analysis, in words and charts."""

from pathlib import Path

from pytest_humanbench.evidence.scales import number, span
from pytest_humanbench.files import file_name, write_file
from pytest_humanbench.reports import charts
from pytest_humanbench.reports.terminal.reasoning import GAP_TITLES, comparison_lines
from pytest_humanbench.reports.terminal.tables import terminal_table
from pytest_humanbench.reports.text import one_line
from pytest_humanbench.results.gaps import FEWEST_UNITS, GAPS
from pytest_humanbench.tuning.ablation import AblatedGame, Ablation, Stage
from pytest_humanbench.tuning.traces import HABITS, AnalysedGame, TraceAnalysis


def publish_ablation(ablation: Ablation, folder: Path) -> list[str]:
    """Write a plot for each game into `folder`, and return the lines for the terminal."""
    lines = []
    for game in ablation.games:
        lines += ["", f"{game.game}: {game.staged_traces:,} of {game.traces:,} traces have every stage"]
        if not game.stages:
            continue
        headers = ("stage", "verdict", "shift without it, share of the range", "valid", "units")
        lines += terminal_table(headers, map(_stage_row, game.stages))
        for stage in game.stages:
            if table := comparison_lines(f"gap closed by keeping {stage.title}", stage.improvements):
                lines += ["", *table]
        path = folder / f"stages-{file_name(game.game)}.svg"
        write_file(path, _stages_chart(game))
        lines += ["", f"Plot: {path}"]
    return [one_line(line) for line in lines]


def trace_lines(analysis: TraceAnalysis) -> list[str]:
    lines = [f"Scores are {analysis.labels}, by {', '.join(analysis.judges)}."]
    for game in analysis.games:
        lines += ["", f"{game.game}: {game.scored_traces:,} of {game.traces:,} traces scored"]
        if game.scores:
            headers = ("habit", "mean score", *(f"r with {title}" for title in GAP_TITLES))
            lines += terminal_table(headers, (_habit_row(game, habit) for habit in HABITS))
        lines += [f"No correlation: {problem}" for problem in game.problems]
    lines += [
        "",
        "A positive r means that the habit goes with being further from people.",
        f"There is no r under {FEWEST_UNITS} units, where a side does not vary, or for a gap that the anchor lacks.",
    ]
    return [one_line(line) for line in lines]


def _stage_row(stage: Stage) -> list[str]:
    interval = span(*stage.interval, signed=True) if stage.interval else "[no interval]"
    shift = f"{number(stage.shift, signed=True)} {interval}"
    return [stage.title, stage.verdict, shift, f"{stage.valid_share:.0%}", f"{stage.units:,}"]


def _stages_chart(game: AblatedGame) -> str:
    rows = []
    for stage in game.stages:
        low, high = stage.interval or (None, None)
        tone: charts.Tone = "plain" if stage.verdict == "matters" else "unsure"
        rows.append(charts.Interval(stage.title, stage.shift, low, high, tone=tone))
    label = "shift in answers without the stage, as a share of the range"
    return charts.intervals(f"Stage contributions in {game.game}", rows, x_label=label)


def _habit_row(game: AnalysedGame, habit: str) -> list[str]:
    found = game.mean_correlations[habit]
    return [habit, f"{game.scores[habit]:.2f}", *(f"{found[gap]:+.2f}" if gap in found else "-" for gap in GAPS)]
