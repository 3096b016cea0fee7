"""humanbench traces: have a judge score recorded reasoning, and set the scores against the gaps to people."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from pytest_humanbench.cli.studying import study_parser, study_settings
from pytest_humanbench.errors import UsageError
from pytest_humanbench.results.improvements import STRUCTURED
from pytest_humanbench.tuning.reasoning_report import trace_lines
from pytest_humanbench.tuning.recordings import Recorder, stored_manifest
from pytest_humanbench.tuning.traces import analyse, planned_work
from pytest_humanbench.tuning.workbench import open_workbench


def main(arguments: Sequence[str]) -> int:
    parser = study_parser("traces")
    parser.add_argument("--run", type=Path, metavar="FOLDER", help="a model's run whose recorded reasoning to use")
    chosen = parser.parse_intermixed_args(arguments)
    settings = study_settings(chosen, also=["perturbation"])
    name, *others = settings.perturbation or [STRUCTURED]
    author = None
    if chosen.run:
        author = stored_manifest(chosen.run).identity["model"]
        if chosen.humanbench_model not in (None, [author]):
            raise UsageError(f"The traces in {chosen.run} are those of {author}. Name a judge with --humanbench-judge.")
        # Only judges are called, so the author's server and key are not needed.
        settings = replace(settings, model=settings.judge[:1] or (author,))

    with open_workbench("traces", settings, chosen.paths) as bench:
        reasoning = {key: each for key, each in bench.design.perturbations.items() if each.style.reasoning != "none"}
        if others or name not in reasoning:
            raise UsageError(f"Traces come from one perturbation that asks for reasoning: {', '.join(reasoning)}.")
        recorder = Recorder(bench, reasoning[name], chosen.run)
        analysis = bench.play(
            lambda: planned_work(bench, recorder), lambda: analyse(bench, recorder, author or bench.model.name)
        )
    if analysis is None:
        return 0
    print(*trace_lines(analysis), f"Results: {bench.file}", sep="\n")
    return 0 if any(game.scores for game in analysis.games) else 1
