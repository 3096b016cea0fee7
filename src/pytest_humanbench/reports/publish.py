"""Everything that is written for a set of runs as a whole."""

from collections.abc import Sequence
from pathlib import Path

from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import write_file
from pytest_humanbench.reports.summary import baseline_findings, held, score_text, tier_text
from pytest_humanbench.reports.text import markdown_table
from pytest_humanbench.verdicts.runs import Run, read_run, run_folders


def publish(runs: Sequence[Run], out: Path) -> list[str]:
    """Write the leaderboard; return the lines that tell the user about it."""
    ranked = [run.results for run in runs if run.results.status == "complete" and not run.results.sequential]
    ranked.sort(key=lambda results: -(results.score or 0))
    rows = [(each.model, score_text(each), tier_text(each), held(baseline_findings(each))) for each in ranked]
    table = markdown_table(("Model", "Score", "Tier", "Findings held"), rows)
    write_file(out / "leaderboard.md", f"# Leaderboard\n\n{table}\n")
    return [f"Leaderboard: {out / 'leaderboard.md'}"]


def publish_folder(out: Path) -> list[str]:
    """Publish all the runs in `out`. Someone else's damaged run there does not fail this one."""
    runs, notes = [], []
    for folder in run_folders(out):
        try:
            runs.append(read_run(folder))
        except UsageError as error:
            notes.append(f"Left off the leaderboard: {error}")
    return [*notes, *publish(runs, out)]
