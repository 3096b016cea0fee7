"""Time `humanbench report` on copies of a stored run: python benchmarks/reporting.py DIR [--runs 12] [--studies N]

DIR holds one run, such as `python benchmarks/whole_runs.py release --no-gate --keep DIR` leaves in DIR/reports. The
copies share its evidence and transcripts, under other models' names. With --studies, its studies are repeated under
other ids until there are that many. Each time is that of a whole process, imports included.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgspec
from msgspec.structs import replace
from tabulate import tabulate

from pytest_humanbench.files import write_json
from pytest_humanbench.results.runs import RESULTS, read_runs


def add_studies(run, wanted):
    results, games = run.results, sorted({result.game for result in run.results.findings})
    lists = [results.findings, results.claims, results.cells, results.by_study, run.evidence.cases]
    originals = [(msgspec.json.encode(each).decode(), list[type(each[0])]) for each in lists]
    transcripts = list(run.folder.glob("transcripts/*"))
    for start in range(len(games), wanted, len(games)):
        names = "|".join(games[: wanted - start])
        # Anchors can share a study's id, and are not repeated.
        ids = re.compile(rf'("(?:id|game|claim|study|cell)":"|"cells":\["|\.baseline",")({names})(?=[."])')
        for each, (text, shape) in zip(lists, originals, strict=True):
            copies = msgspec.json.decode(ids.sub(rf"\1\2_{start}", text), type=shape)
            each += [copy for copy, original in zip(copies, each, strict=False) if copy != original]
        for path in transcripts:
            os.link(path, path.with_name(path.name.replace(".", f"_{start}.", 1)))
    run.save()


def copy_run(run, folder, number):
    shutil.copytree(run.folder, folder, copy_function=os.link)
    write_json(folder / RESULTS, replace(run.results, model=f"copy-{number}", family=f"f{number % 4}", reference=False))


def report(what, runs, site):
    started = time.perf_counter()
    command = [sys.executable, "-m", "pytest_humanbench", "report", runs, "--out", site]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"{what} failed.")
    pages = [path.stat().st_size / 1e6 for path in site.glob("pages/*")]
    first = sum((site / name).stat().st_size for name in ("index.html", "pages/site.css", "pages/tables.js"))
    return {
        "": what,
        "s": time.perf_counter() - started,
        "CPU s": usage.ru_utime + usage.ru_stime,
        "memory MB": usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10),
        "pages": len(pages),
        "first page MB": first / 1e6,
        "largest MB": max(pages),
        "all MB": sum(pages),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=12)
    parser.add_argument("--studies", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="leave the site there")
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        shutil.copytree(read_runs([chosen.folder])[0].folder, work / "original", ignore=shutil.ignore_patterns("units"))
        (run,) = read_runs([work / "original"])
        add_studies(run, chosen.studies)
        for number in range(chosen.runs):
            copy_run(run, work / "runs" / str(number), number)
        site = chosen.keep or work / "site"
        rows = [
            report("1 model", work / "runs" / "0", work / "alone"),
            report(f"{chosen.runs} models", work / "runs", site),
        ]
        (work / "runs" / "0" / RESULTS).touch()
        rows.append(report("again, with 1 changed", work / "runs", site))
        print(f"{len(run.results.findings):,} cases in {len({each.game for each in run.results.findings})} studies")
        print(tabulate(rows, "keys", floatfmt=".2f"))


if __name__ == "__main__":
    main()
