"""The calls that --humanbench-sequential saves on a test model that always gives the highest answer.

python benchmarks/early_stopping.py
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.fake_server import FakeServer
from support.running import SUITES, options, run_pytest

# A row of the dry run: game, condition, perturbation, units, calls.
PLANNED = re.compile(r"^(\w+) +\S+ +baseline +[\d,]+ +([\d,]+)", re.MULTILINE)


def highest(schema):
    if "properties" in schema:
        return {name: highest(part) for name, part in schema["properties"].items()}
    return schema["enum"][-1] if "enum" in schema else schema.get("maximum", "No reason.")


def answer(body):
    # The check of the context length asks for no format.
    form = body.get("response_format")
    return json.dumps(highest(form["json_schema"]["schema"])) if form else "Yes."


def main() -> None:
    with FakeServer(answer, keep_requests=False) as server, TemporaryDirectory() as folder:
        # The level of naming spans several cells, so it never stops early; that of open_dictator needs a judge.
        selected = SUITES, "-m", "level", "-k", "not naming and not open_dictator"
        chosen = *selected, *options(server, answers="json", perturbation="baseline")
        plan = run_pytest(folder, *chosen, "--humanbench-dry-run")
        run = run_pytest(folder, *chosen, "--humanbench-sequential")
        if plan.code or run.code:
            sys.exit(plan.output + run.output)
        cells = run.results()["cells"]
    planned: Counter[str] = Counter()
    for game, calls in PLANNED.findall(plan.output):
        planned[game] += int(calls.replace(",", ""))
    made = {game: sum(cell["calls"] for cell in cells if cell["game"] == game) for game in planned}
    for game in planned:
        print(f"{game}: {made[game]:,} of {planned[game]:,} calls")
    total = sum(made.values())
    print(f"all: {total:,} of {planned.total():,} calls, {1 - total / planned.total():.0%} saved")


if __name__ == "__main__":
    main()
