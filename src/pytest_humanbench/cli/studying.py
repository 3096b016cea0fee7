"""The options that tune, ablate and traces share."""

from argparse import Namespace
from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from pytest_humanbench.cli import Parser
from pytest_humanbench.errors import UsageError
from pytest_humanbench.options import add_options, flag_of, given
from pytest_humanbench.settings import Settings, load_settings

# Options of a run that concern its verdicts. In the configuration they are for runs, and are passed over.
_FOR_RUNS = {"perturbation", "save_baseline", "baseline", "gate_matching", "strict", "require_tier"}
# These commands study how games are played, and `release` only replays most of the repeated ones.
_WHOLE_GAMES = "standard"


def study_parser(command: str) -> Parser:
    parser = Parser(command)
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="your own findings (default: all known)")
    add_options(parser)
    return parser


def study_settings(chosen: Namespace, also: Collection[str] = ()) -> Settings:
    options = given(chosen)
    for name in sorted(_FOR_RUNS.difference(also).intersection(options)):
        raise UsageError(f"{flag_of(name)} belongs to `humanbench run`. Leave it out here.")
    settings = load_settings(options, Path.cwd(), {"profile": _WHOLE_GAMES})
    return replace(settings, perturbation=tuple(options.get("perturbation", ())))
