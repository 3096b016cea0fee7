"""What reasoning did, in words and charts: how much of each gap to people it closed."""

from collections.abc import Mapping, Sequence

from pytest_humanbench.files import write_file, write_json
from pytest_humanbench.reports import charts
from pytest_humanbench.reports.terminal.tables import terminal_table
from pytest_humanbench.reports.text import one_line
from pytest_humanbench.results.gaps import GAPS, GapChange, Improvement
from pytest_humanbench.results.improvements import reasoning_improvements
from pytest_humanbench.results.runs import Run

IMPROVEMENTS = "reasoning.json"
GAP_TITLES = ("Wasserstein distance", "mean mismatch", "dispersion mismatch")
_TONES: Mapping[str, charts.Tone] = {"closer": "holds", "further": "misses"}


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
    table = terminal_table((heading, "units", *GAP_TITLES), rows) if rows else []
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
