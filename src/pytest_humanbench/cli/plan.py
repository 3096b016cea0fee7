"""humanbench plan: the people, units and wordings that a study needs, and what they cost."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from pytest_humanbench.cli import Parser
from pytest_humanbench.cli.table_options import errors_as_text, number
from pytest_humanbench.pilot.planning import plan


@errors_as_text()
def main(arguments: Sequence[str]) -> int:
    parser = Parser("plan", "Figures are in the answer's own units.")
    parser.add_argument("study", metavar="STUDY", help="the id of a study in TOML, or the path of its file")
    parser.add_argument("--margin", type=number, metavar="M", help="to show that a model is within this of people")
    parser.add_argument("--effect", type=number, metavar="E", help="or to show this effect, in people and in a model")
    parser.add_argument("--sd", type=number, help="people's, never a model's (default: that of the study's anchors)")
    parser.add_argument("--finding", metavar="NAME", help="whose mean or difference is meant (default: the first)")
    parser.add_argument(
        "--power", type=number, default=0.8, metavar="P", help="the chance of showing it (default: 0.8)"
    )
    parser.add_argument("--wordings", type=int, metavar="N", help="in place of the number that it would choose")
    parser.add_argument("--wording-sd", type=number, metavar="SD", help="of the model's figure (default: the run's)")
    parser.add_argument("--run", type=Path, metavar="DIR", help="a stored run: a pilot of the study, or the battery")
    parser.add_argument("--model", metavar="NAME", help="for its calls, tokens and cost")
    parser.add_argument("--person-cost", type=number, metavar="MONEY", help="what one participant costs")
    parser.add_argument("--json", action="store_true", help="print the plan as JSON")
    chosen = vars(parser.parse_args(arguments))

    as_json = chosen.pop("json")
    planned = plan(**chosen)
    print(json.dumps({"format": 1, **asdict(planned)}, indent=1) if as_json else planned)
    return 0
