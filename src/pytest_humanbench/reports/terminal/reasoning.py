"""What reasoning did, in words and charts: improvement ratios, stage ablation and trace analysis."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pytest_humanbench.files import file_name, write_file, write_json
from pytest_humanbench.reports import charts
from pytest_humanbench.reports.terminal.tables import terminal_table
from pytest_humanbench.reports.text import one_line
from pytest_humanbench.tuning.ablation import Ablation
from pytest_humanbench.tuning.gaps import FEWEST_UNITS, GAPS, GapChange, Improvement
from pytest_humanbench.tuning.improvements import reasoning_improvements
from pytest_humanbench.tuning.traces import HABITS, TraceAnalysis
from pytest_humanbench.verdicts.runs import Run
from pytest_humanbench.verdicts.scales import number, span

IMPROVEMENTS = "reasoning.json"
_GAP_TITLES = ("Wasserstein distance", "mean mismatch", "dispersion mismatch")
_TONES: Mapping[str, charts.Tone] = {"closer": "holds", "further": "misses", "matters": "plain"}


def ratio_text(improvement: Improvement | None) -> str:
    if improvement is None:
        return "-"
    if improvement.ratio is None:
        return "no gap to close"
    ends = ", ".join("unbounded" if end is None else f"{end:+.0%}" for end in improvement.interval or ())
    return f"{improvement.ratio:+.0%} [{ends or 'no interval'}]"


def comparison_lines(heading: str, comparisons: Sequence[GapChange]) -> list[str]:
    rows = [
        (each.name, f"{each.units:,}", *(ratio_text(each.gaps.get(gap)) for gap in GAPS))
        for each in comparisons
        if each.gaps
    ]
    table = terminal_table((heading, "units", *_GAP_TITLES), rows) if rows else []
    return [*table, *(one_line(f"{each.name}: {each.problem}") for each in comparisons if each.problem)]


def publish_reasoning(run: Run) -> list[str]:
    """Write a run's improvement ratios into its folder, and return them as lines; none without reasoning."""
    if (found := reasoning_improvements(run)) is None:
        return []
    write_json(run.folder / IMPROVEMENTS, found)
    lines = [one_line(f"{found.model}: share of the gap to people that reasoning closed [90% interval]")]
    for name, comparisons in found.perturbations.items():
        missing = f"{name}: no ratio, which needs a level or distribution finding here and at baseline"
        lines += [*(comparison_lines(name, comparisons) or [missing]), ""]
    rows = [
        _ratio_row(f"{name}, {each.name}", each.gaps.get("wasserstein") or each.gaps["mean"])
        for name, comparisons in found.perturbations.items()
        for each in comparisons
        if each.gaps
    ]
    if rows:
        label = "share of the distance closed (of the mean mismatch, for a mean)"
        write_file(run.folder / "reasoning.svg", charts.intervals("What reasoning changed", rows, x_label=label))
    return lines


def _ratio_row(label: str, improvement: Improvement) -> charts.Interval:
    low, high = improvement.interval or (None, None)
    return charts.Interval(label, improvement.ratio, low, high, tone=_TONES.get(improvement.verdict, "unsure"))


def publish_ablation(ablation: Ablation, folder: Path) -> list[str]:
    lines = []
    for game in ablation.games:
        lines += ["", f"{game.game}: {game.staged_traces:,} of {game.traces:,} traces have every stage"]
        if not game.stages:
            continue
        rows = [
            (
                stage.title,
                stage.verdict,
                f"{number(stage.shift, True)} {span(*stage.interval, True) if stage.interval else '[no interval]'}",
                f"{stage.valid_share:.0%}",
                f"{stage.units:,}",
            )
            for stage in game.stages
        ]
        lines += terminal_table(("stage", "verdict", "shift without it, share of the range", "valid", "units"), rows)
        for stage in game.stages:
            if table := comparison_lines(f"gap closed by keeping {stage.title}", stage.improvements):
                lines += ["", *table]
        shifts = [
            charts.Interval(each.title, each.shift, low, high, tone=_TONES.get(each.verdict, "unsure"))
            for each in game.stages
            for low, high in [each.interval or (None, None)]
        ]
        label = "shift in answers without the stage, as a share of the range"
        path = folder / f"stages-{file_name(game.game)}.svg"
        write_file(path, charts.intervals(f"Stage contributions in {game.game}", shifts, x_label=label))
        lines += ["", f"Plot: {path}"]
    return [one_line(line) for line in lines]


def trace_lines(analysis: TraceAnalysis) -> list[str]:
    lines = [f"Scores are {analysis.labels}, by {', '.join(analysis.judges)}."]
    for game in analysis.games:
        lines += ["", f"{game.game}: {game.scored_traces:,} of {game.traces:,} traces scored"]
        if game.scores:
            rows = [
                (
                    habit,
                    f"{game.scores[habit]:.2f}",
                    *(f"{found[gap]:+.2f}" if gap in found else "-" for gap in GAPS),
                )
                for habit in HABITS
                for found in [game.mean_correlations[habit]]
            ]
            lines += terminal_table(("habit", "mean score", *(f"r with {title}" for title in _GAP_TITLES)), rows)
        lines += [f"No correlation: {problem}" for problem in game.problems]
    lines += [
        "",
        "A positive r means that the habit goes with being further from people.",
        f"There is no r under {FEWEST_UNITS} units, where a side does not vary, or for a gap that the anchor lacks.",
    ]
    return [one_line(line) for line in lines]
