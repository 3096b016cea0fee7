"""What a baseline cannot do for lack of wordings, said when it is written, while its model can still be asked."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from pytest_humanbench.errors import counted
from pytest_humanbench.games.generator import ALL_WORDINGS, FIRST_LOOK
from pytest_humanbench.lab.manifest import read_manifest
from pytest_humanbench.options import flag_of
from pytest_humanbench.results.runs import Run, case_name
from pytest_humanbench.results.second_look import CaseKey


def shortfall_lines(run: Run, baseline: Path) -> Iterator[str]:
    results = run.results
    if results.reference:
        return
    if results.planned_wordings < FIRST_LOOK:
        yield (
            f"It holds {counted(results.planned_wordings, 'wording')}, and green needs {FIRST_LOOK}: "
            "a candidate can be red, and is amber at best."
        )
    if results.planned_wordings != FIRST_LOOK:
        return
    possible, reasons = _in_full_wordings(run), run.second_look.reasons
    if lacking := possible - {case.key for case in run.second_look.cases}:
        yield (
            f"It lacks wordings {FIRST_LOOK} to {ALL_WORDINGS - 1} for {len(lacking):,} of "
            f"{counted(len(possible), 'case')}. There a candidate gets no second look, and what the first leaves "
            "undecided stays amber. To add them while the model can be asked, with any --humanbench-url, judges "
            "and study paths of that run:"
        )
        yield shlex.join(_completing_command(run, baseline))
    if hindered := sorted(possible & reasons.keys()):
        yield (
            f"{counted(len(hindered), 'case')} can have no second look, and may stay amber. "
            f"{case_name(*hindered[0])}: {reasons[hindered[0]]}."
        )


def _in_full_wordings(run: Run) -> set[CaseKey]:
    full = {cell.id for cell in run.results.cells if cell.wordings == FIRST_LOOK}
    return {(each.id, each.perturbation) for each in run.results.judged if full.issuperset(each.cells)}


def _completing_command(run: Run, baseline: Path) -> list[str]:
    """It repeats the selection, since a finished run that is resumed without one grows to the whole profile."""
    results = run.results
    selection = read_manifest(run.folder).selection
    if not results.partial:
        selection = {name: chosen for name, chosen in selection.items() if name == "perturbation"}
    elif not selection.keys() & {"game", "domain"}:
        selection = {**selection, "game": list(results.studies)}
    return [
        *("humanbench", "run", f"--model={results.model}", "--humanbench-resume"),
        *(f"{flag_of(name)}={each}" for name, chosen in selection.items() for each in chosen),
        f"--humanbench-out={run.folder.resolve().parent}",
        f"--humanbench-save-baseline={baseline}",
    ]
