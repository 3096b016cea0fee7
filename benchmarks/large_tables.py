"""Time the commands that read tables, on generated ones: python benchmarks/large_tables.py [ROWS [CASE...]]

With CSV files of a million rows, on two AMD EPYC cores, `compare` took 5.5 to 11.4 s and 297 to 517 MB at its peak,
and `anchor import` of 100,000 units of 10 rounds took 3.2 s and 193 MB.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STUDY = Path(__file__).resolve().parents[1] / "examples/survey/studies/rent.toml"
SCALE = ["--range", "0", "100", "--margin", "5"]
COMPARE = ["compare", "a.csv", "b.csv", *SCALE]
IMPORT = ["anchor", "import", "b.csv", "--force", *SCALE]
CASES = {
    "compare, whole numbers": [*COMPARE, "--column", "points", "--independent-rows"],
    "compare, every answer distinct": [*COMPARE, "--column", "slider", "--independent-rows"],
    "compare, an id a row": [*COMPARE, "--column", "slider", "--unit", "response"],
    "compare, people found by their id": [*COMPARE, "--column", "points"],
    "compare, units and conditions": [*COMPARE, "--column", "points", "--unit", "person", "--by", "frame"],
    "import, every answer distinct": [*IMPORT, "--column", "slider", "--independent-rows"],
    "import, units and rounds": [*IMPORT, "--column", "points", "--unit", "person", "--round", "round"],
    "import, a study's survey": ["anchor", "import", "survey.csv", "--study", str(STUDY), "--force"],
    "judge, a study's survey": ["judge", "survey.csv", "--study", str(STUDY)],
    "judge, a table of counts": ["judge", "counts.csv", "--study", "dictator", "--count", "count"],
}


def write_table(path: Path, rows: int, seed: int) -> None:
    draw = random.Random(seed).random
    with path.open("w") as file:
        file.write("response,person,frame,round,points,slider\n")
        for row in range(rows):
            person, round = divmod(row, 10)
            frame = ("gain", "loss")[person % 2]
            file.write(f"R_{row:08},p{person},{frame},{round + 1},{int(draw() * 101)},{draw() * 100:.8f}\n")


def write_survey(path: Path, rows: int) -> None:
    rng = random.Random(0)
    with path.open("w") as file:
        file.write("owner,cause,fair,acceptable,greedy\n")
        for _ in range(rows):
            fair, acceptable = rng.randint(1, 5), rng.randint(1, 5)
            owner, cause = rng.choice(("person", "firm")), rng.choice(("costs", "demand"))
            file.write(f"{owner},{cause},{fair},{acceptable},{6 - fair}\n")


def main() -> None:
    rows = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    with tempfile.TemporaryDirectory() as folder:
        for seed, name in enumerate(("a.csv", "b.csv")):
            write_table(Path(folder, name), rows, seed)
        write_survey(Path(folder, "survey.csv"), rows)
        Path(folder, "counts.csv").write_text("answer,count\n" + "".join(f"{at},{rows // 100}\n" for at in range(100)))
        print(f"{rows:,} rows a table")
        for case, arguments in CASES.items():
            if not case.startswith(tuple(sys.argv[2:]) or ""):
                continue
            started = time.perf_counter()
            command = [sys.executable, "-m", "pytest_humanbench", *arguments]
            process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                sys.exit(f"{case} failed")
            wall, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
            print(f"{case:<36}{wall:5.1f} s wall {cpu:5.1f} s CPU {usage.ru_maxrss / 1024:5.0f} MB", flush=True)


if __name__ == "__main__":
    main()
