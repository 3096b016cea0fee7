"""What tune, ablate and traces share: their options, and playing a study with progress."""

import asyncio
import signal
import threading
from argparse import Namespace
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from pytest_humanbench.catalogue import load_findings
from pytest_humanbench.cli import Parser
from pytest_humanbench.errors import HumanbenchError, RunStopped, UsageError
from pytest_humanbench.lab.plan import NotApplicable, PlannedCell
from pytest_humanbench.options import add_options, given
from pytest_humanbench.reports.terminal.dry_run import dry_run_lines
from pytest_humanbench.reports.terminal.progress import Progress
from pytest_humanbench.settings import Settings, load_settings
from pytest_humanbench.tuning.study import Study

T = TypeVar("T")

# Options of a run that concern its verdicts. In the configuration they are for runs, and are passed over.
_FOR_RUNS = {"perturbation", "sequential", "save_baseline", "baseline", "gate_matching", "strict", "require_tier"}
_RESUME = "What is done is kept: run the same command with --humanbench-resume to go on."


def study_parser(command: str) -> Parser:
    parser = Parser(command)
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="your own findings (default: all known)")
    add_options(parser)
    return parser


def study_settings(chosen: Namespace, also: Collection[str] = ()) -> Settings:
    options = given(chosen)
    for name in sorted(_FOR_RUNS.difference(also).intersection(options)):
        raise UsageError(f"--humanbench-{name.replace('_', '-')} belongs to `humanbench run`. Leave it out here.")
    return replace(load_settings(options, Path.cwd()), perturbation=tuple(options.get("perturbation", ())))


@contextmanager
def open_study(kind: str, settings: Settings, paths: Sequence[Path]) -> Iterator[Study]:
    progress = Progress()
    try:
        study = Study(kind, settings, load_findings(paths, Path(settings.root)), progress.notify)
        progress.watch(study.lab)
        yield study
    finally:
        progress.close()


def play(
    study: Study, prepare: Callable[[], Awaitable[Sequence[PlannedCell]]], work: Callable[[], Awaitable[T]]
) -> T | None:
    """The work's result, once it is stored; None after a dry run."""

    async def played() -> T | None:
        plan = await prepare()
        if study.settings.dry_run:
            print(*dry_run_lines(plan, study.roster, study.settings), sep="\n")
            return None
        study.notify(f"about {sum(each.decisions[1] for each in plan):,} decisions")
        if (task := asyncio.current_task()) and threading.current_thread() is threading.main_thread():
            # CI cancels a job with SIGTERM, which should stop the server as Ctrl-C does.
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        async with study.lab:
            try:
                return await work()
            except RunStopped:
                await study.drain()
                raise

    try:
        result = asyncio.run(played())
    except (KeyboardInterrupt, asyncio.CancelledError):
        raise RunStopped(f"Interrupted. {_RESUME}") from None
    except NotApplicable as reason:
        raise UsageError(f"A cell cannot be played: {reason}.") from None
    except UsageError:
        raise
    except HumanbenchError as error:
        raise type(error)(f"{error}\n{_RESUME}") from None
    if result is not None:
        study.save(result)
    return result
