"""`run` and `load`: a whole run from a script or a notebook."""

import inspect
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

from pytest_humanbench.errors import (
    HumanbenchError,
    RequirementFailed,
    RunInterrupted,
    RunStopped,
    UsageError,
    unknown_name,
)
from pytest_humanbench.findings.cases import Case, CellSource
from pytest_humanbench.findings.declaration import Finding, findings_of
from pytest_humanbench.findings.judging import judge, refuse_fixtures
from pytest_humanbench.findings.records import Judged
from pytest_humanbench.options import OPTIONS, REMOVED
from pytest_humanbench.people.anchors import Anchors
from pytest_humanbench.reports.terminal.gate import gate_lines
from pytest_humanbench.results.runs import case_name, read_runs
from pytest_humanbench.runner.garbage import rarely_collected
from pytest_humanbench.runner.outcome import RunOutcome
from pytest_humanbench.runner.result import Result, ResultsByModel
from pytest_humanbench.runner.resuming import run_settings
from pytest_humanbench.runner.runner import Runner
from pytest_humanbench.settings import Settings, check_settings
from pytest_humanbench.studies.counting import Counting
from pytest_humanbench.studies.loader import fault_in, load_findings
from pytest_humanbench.studies.selection import is_unselected

StudySource: TypeAlias = str | os.PathLike[str] | Callable[..., None]

_RESUME = "What is done is kept: call run() again with resume=True to go on."


def run(*studies: StudySource, **options: Any) -> Any:
    """Play and judge the studies, store the run and its reports, and return its Result.

    studies: files, folders, or functions made with `@finding`. The default is the battery and the project's studies/.
    options: those of `humanbench run`, such as `model`, `url`, `profile`, `game`, `domain`, `units` and `out`.
        One that can be repeated takes a name or a list. The project's configuration fills in the rest.

    Several models give a ResultsByModel. A dry run prints its plan, and gives None.

    Wherever the command would not exit 0, this raises a HumanbenchError, whose `result` is what was stored.
    """
    try:
        with rarely_collected():
            return _run(studies, _as_options(options))
    except KeyboardInterrupt as interruption:
        if isinstance(interruption, RunInterrupted):
            raise
        raise RunInterrupted(f"The run was interrupted.\n{_RESUME}") from None


def _run(studies: Sequence[StudySource], options: dict[str, Any]) -> Result | ResultsByModel | None:
    paths = [Path(study).expanduser().absolute() for study in studies if isinstance(study, str | os.PathLike)]
    settings = run_settings(options, Path.cwd(), paths)
    if not settings.model:
        raise UsageError('No model was named. Give one, as in run(model="smollm2-135m", profile="quick").')
    with closing(Runner(settings)) as runner:
        declared = _findings(studies, runner.session.anchors, settings)
        cases = runner.session.design.cases(declared)
        for case in cases:
            refuse_fixtures(case.finding)
        runner.plan(declared, cases)
        if not cases:
            raise UsageError("No finding is selected. Check the studies, the game, domain, perturbation and profile.")
        if settings.dry_run:
            print(*runner.dry_run_lines(), sep="\n")
            return None
        failures: list[str] = []
        outcome = runner.conclude(_judge_all(runner, cases, failures))
    # A gate that failed is told by the error. One that passed may have undecided studies, drift and waivers to tell.
    gates = (gate_lines(each, outcome.runs[model].folder) for model, each in outcome.gates.items() if each.passed)
    for line in chain(*gates, outcome.notes, outcome.closing_lines()):
        print(line)
    results = ResultsByModel({model: Result(each) for model, each in outcome.runs.items()})
    result = results if len(settings.model) > 1 else results.get(settings.model[0])
    if error := _error(outcome, failures, settings.strict):
        error.result = result
        raise error
    return result


def load(folder: str | os.PathLike[str]) -> Result:
    """The Result stored in a run's folder, or in a folder that holds one run."""
    run, *others = read_runs([Path(folder).expanduser()])
    if others:
        folders = ", ".join(str(each.folder) for each in (run, *others))
        raise UsageError(f"{folder} holds several runs. Load one of: {folders}.")
    return Result(run)


def _as_options(keywords: dict[str, Any]) -> dict[str, Any]:
    """The keywords as the command line would have given them."""
    options = {}
    for name, value in keywords.items():
        if name not in OPTIONS and name not in REMOVED:
            raise unknown_name("option", name, OPTIONS)
        if value is None:
            continue
        if OPTIONS.get(name, {}).get("action") == "append":
            is_one = isinstance(value, str) or not hasattr(value, "__iter__")
            options[name] = [_plain(each) for each in ([value] if is_one else value)]
        else:
            options[name] = _plain(value)
        check_settings({name: options[name]}, "run()")
    return options


def _plain(value: Any) -> Any:
    """A path as text, and a NumPy number as Python's."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value


def _findings(studies: Sequence[StudySource], anchors: Anchors, settings: Settings) -> list[Finding]:
    paths: list[Path] = []
    declared: list[Finding] = []
    for study in studies:
        if isinstance(study, str | os.PathLike):
            paths.append(Path(study).expanduser())
        elif findings := findings_of(study):
            declared += findings
        else:
            raise UsageError(f"{study!r} is not a study. Give a file, a folder, or a function made with @finding.")
    if paths or not studies:
        declared += load_findings(paths, anchors, lambda file: is_unselected(file, settings)).values()
    return list(dict.fromkeys(declared))


def _judge_all(runner: Runner, cases: Sequence[Case], failures: list[str]) -> RunInterrupted | None:
    """Judge each case as its cells come in. Returns the interruption, if there is one."""
    try:
        with runner.session.playing():
            source = runner.cells(runner.start())
            counting = Counting(runner.session.anchors)
            for case in cases:
                if failure := _judge_one(runner, case, source, counting):
                    failures.append(f"{case_name(*case.key[1:])} of {case.model}: {failure}")
            runner.look_again()
    except KeyboardInterrupt:
        return RunInterrupted("The run was interrupted.")
    return None


def _judge_one(runner: Runner, case: Case, source: CellSource, counting: Counting) -> str | None:
    """The finding's own error, if it has one. The other findings are still judged, as they would be by pytest."""
    try:
        judged = counting.marked(judge(case, source, runner.session.anchors), case)
        # As it would come from a worker: NumPy's numbers as Python's, and NaN as None.
        runner.add(Judged.from_json(judged.to_json()))
    except KeyboardInterrupt:
        raise
    except RunStopped:
        return None  # the run has the cause
    except HumanbenchError as error:
        return str(error)
    except BaseException as error:  # pytest.fail and pytest.skip raise no Exception
        return fault_in(Path(inspect.getfile(inspect.unwrap(case.finding.function))), error)
    return None


def _error(outcome: RunOutcome, failures: Sequence[str], strict: bool) -> HumanbenchError | None:
    if stop := outcome.worst_stop:
        lines = [*map(str, dict.fromkeys(outcome.stops.values())), *([_RESUME] if outcome.is_resumable else [])]
        return type(stop)("\n".join(lines))
    failed = [*failures, *(_misses(outcome) if strict else ())]
    failed += [each.failure for each in outcome.requirements if each.failure]
    if failed:
        return RequirementFailed("\n".join(failed))
    return None if outcome.runs else UsageError("None of the selected findings applies, so nothing was played.")


def _misses(outcome: RunOutcome) -> Iterator[str]:
    for model, stored in outcome.runs.items():
        for result in stored.results.findings:
            if result.fails_if_strict:
                yield f"{case_name(result.id, result.perturbation)} of {model}: {result.verdict}: {result.message}"
