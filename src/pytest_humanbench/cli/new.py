"""humanbench new: a study that runs as it is, to edit into your own."""

from collections.abc import Sequence
from importlib import resources
from pathlib import Path

from pytest_humanbench.cli import Parser
from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import write_file
from pytest_humanbench.options import STUDIES
from pytest_humanbench.settings import load_settings
from pytest_humanbench.studies.questionnaire.names import check_game_name


def main(arguments: Sequence[str]) -> int:
    parser = Parser("new")
    parser.add_argument("name", help="the game's id, such as my_study")
    parser.add_argument(
        "--python", action="store_true", help="an interactive game in Python, not a questionnaire in TOML"
    )
    chosen = parser.parse_args(arguments)
    check_game_name(name := chosen.name)
    folder = Path(load_settings({}, Path.cwd()).root) / STUDIES
    questionnaire, game = folder / f"{name}.toml", folder / f"test_{name}.py"
    for existing in filter(Path.exists, (questionnaire, game)):
        raise UsageError(f"{existing} exists already. Edit it, or choose another name.")
    path, template = (game, "game.py.txt") if chosen.python else (questionnaire, "questionnaire.toml")
    write_file(path, (resources.files(__package__) / "templates" / template).read_text("utf-8").replace("NAME", name))
    size = "--humanbench-units 10" if chosen.python else "--humanbench-wordings 4"
    print(
        f"Wrote {path}. Edit it, then read its prompts and run it:\n\n"
        f"  humanbench preview {name}\n"
        f"  humanbench run --humanbench-game {name} --model smollm2-135m --humanbench-perturbation baseline {size}"
    )
    return 0
