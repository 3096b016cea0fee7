"""humanbench ablate: find which stage of structured reasoning an answer depends on."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from pytest_humanbench.cli.studying import study_parser, study_settings
from pytest_humanbench.errors import UsageError
from pytest_humanbench.results.improvements import STRUCTURED
from pytest_humanbench.tuning.ablation import ablate, planned_work
from pytest_humanbench.tuning.reasoning_report import publish_ablation
from pytest_humanbench.tuning.recordings import Recorder, stored_manifest
from pytest_humanbench.tuning.workbench import open_workbench


def main(arguments: Sequence[str]) -> int:
    parser = study_parser("ablate")
    parser.add_argument("--run", type=Path, metavar="FOLDER", help=f"a model's run with {STRUCTURED} cells to use")
    chosen = parser.parse_intermixed_args(arguments)
    settings = study_settings(chosen)
    if chosen.run:
        recorded = stored_manifest(chosen.run).identity
        if chosen.humanbench_model not in (None, [recorded["model"]]):
            raise UsageError(f"The traces in {chosen.run} are those of {recorded['model']}. Leave out --model.")
        settings = replace(settings, model=(recorded["model"],), answers=settings.answers or recorded["answers"])

    with open_workbench("ablation", settings, chosen.paths) as bench:
        recorder = Recorder(bench, bench.design.perturbations[STRUCTURED], chosen.run)
        ablation = bench.play(lambda: planned_work(recorder), lambda: ablate(bench, recorder))
    if ablation is None:
        return 0
    print(*publish_ablation(ablation, bench.folder), f"Results: {bench.file}", sep="\n")
    return 0 if any(stage.shift is not None for game in ablation.games for stage in game.stages) else 1
