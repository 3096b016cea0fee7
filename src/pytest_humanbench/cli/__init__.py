"""The humanbench command. Each subcommand is a module here, with a `main` that takes its arguments."""

import argparse
import io
import sys
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from typing import NoReturn, TextIO, cast

from pytest_humanbench import __version__
from pytest_humanbench.errors import HumanbenchError, RunStopped, UsageError, unknown_name
from pytest_humanbench.output import InertOutlet, Outlet

COMMANDS = {
    "run": "run the packaged suites, or your own, from any folder",
    "list": "list games, findings, anchors, perturbations and models",
    "preview": "print a game's exact prompts",
    "report": "make one leaderboard and site from stored runs",
    "export": "write a stored run as figures, tables, data and methods for a paper",
    "merge": "join the parts of a run that was split by game or by domain",
    "gate": "compare a stored run with a baseline, or with another run",
    "accept": "write a stored run as the new baseline",
    "tune": "search the sampling settings that come closest to people",
    "ablate": "find which stage of structured reasoning an answer depends on",
    "traces": "have a judge score recorded reasoning",
    "compare": "judge any table of answers against a table of human answers",
    "judge": "judge a study's findings on a table of recorded answers",
    "anchor": "import a table of human answers as anchors",
    "plan": "say how many people, units and wordings a study needs, and their cost",
    "combine": "narrow a few people's intervals with a run's predictions",
    "new": "start a study of your own",
}


class Parser(argparse.ArgumentParser):
    """A wrong argument is a usage error like any other, with exit code 4."""

    def __init__(self, command: str, epilog: str | None = None) -> None:
        description = COMMANDS[command.split()[0]]
        super().__init__(f"humanbench {command}", description=description, epilog=epilog, allow_abbrev=False)
        self.color = False  # its escape codes would be shown as text

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # An ASCII terminal has no ±.
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    # pytest writes colours.
    output, errors = (Outlet if command == "run" else InertOutlet)(sys.stdout), Outlet(sys.stderr)
    with redirect_stdout(cast(TextIO, output)), redirect_stderr(cast(TextIO, errors)):
        try:
            return _run(command, rest)
        except HumanbenchError as error:
            print(f"humanbench: {error}", file=sys.stderr)
            return error.exit_code
        except KeyboardInterrupt:
            print("humanbench: interrupted", file=sys.stderr)
            return RunStopped.exit_code
        finally:
            output.flush()


def _run(command: str, arguments: Sequence[str]) -> int:
    if command in ("-h", "--help"):
        listed = "\n".join(f"  {name:<9}{purpose}" for name, purpose in COMMANDS.items())
        print(f"usage: humanbench COMMAND [--help]\n\n{listed}")
        return 0
    if command == "--version":
        print(f"pytest-humanbench {__version__}")
        return 0
    if command not in COMMANDS:
        raise unknown_name("command", command, COMMANDS)
    return int(import_module(f"{__name__}.{command}").main(arguments))
