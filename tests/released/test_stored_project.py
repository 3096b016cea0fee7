"""A project that an earlier release stored opens whole. `make_project.py` says how each archive was made."""

import csv
import json
import tarfile
from pathlib import Path

import pytest

import pytest_humanbench as hb
from pytest_humanbench.cli import main
from released.make_project import answer
from support.fake_server import FakeServer
from support.running import options, run_humanbench
from support.sites import tables

FIGURES = ("verdict", "estimate", "anchor", "interval", "margin", "units", "valid_share", "p_value")
# The project's own studies. The packaged ones have gained findings and other margins since.
OWN = ("framing", "guessing")


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda path: path.name)
def project(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "project"


def read(path):
    return json.loads(path.read_text())


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def figures(results, games=None, names=FIGURES):
    """Rounded, since another processor or SciPy may differ in the last digits."""
    findings = [each for each in results["findings"] if games is None or each["game"] in games]
    listed = {f"{each['id']}[{each['perturbation']}]": [each[name] for name in names] for each in findings}
    return json.loads(json.dumps(listed), parse_float=lambda text: round(float(text), 6))


def as_far_as(earlier, later):
    """`later` without the keys that `earlier` lacks."""
    if isinstance(earlier, dict) and isinstance(later, dict):
        return {key: as_far_as(earlier[key], value) for key, value in later.items() if key in earlier}
    if isinstance(earlier, list) and isinstance(later, list) and len(earlier) == len(later):
        return list(map(as_far_as, earlier, later))
    return later


def table_entries(path):
    """Each entry of each Markdown table, with its row's name and its column's."""
    found = tables(path.read_text(encoding="utf-8"))
    return {(row[0], *entry) for head, *body in found for row in body for entry in zip(head, row, strict=True)}


def parts(report):
    return [part for row in report["rows"] for part in row["parts"]]


def unpinned(server, **chosen):
    return options(server, "probe", wordings=None, **chosen)


@pytest.mark.parametrize("out", ["reports", "gated"])
def test_a_run_gives_the_report_that_it_gave(project, out):
    run = run_humanbench(project, "report", out, "--out", "site")
    assert run.code == 0 and "Left off" not in run.output, run.output
    before, after = (read(project / each / "leaderboard.json")["groups"] for each in (out, "site"))
    assert as_far_as(before, after) == before
    before, after = (table_entries(project / each / "leaderboard.md") for each in (out, "site"))
    # A valid share is now rounded down.
    assert len(before) > 50 and before - after <= {("guessing", "probe", "38%")}
    badge = read(project / "site/badges/probe.json")["message"]
    assert ("gate red, failed, distance 0.285" if out == "gated" else "distance 0.151") in badge


def test_a_run_passes_its_own_baseline_and_a_partial_one_still_fails(project, monkeypatch):
    monkeypatch.chdir(project)
    assert main(["gate", "baseline.json", "reports/probe"]) == 0
    report = read(project / "reports/probe/gate.json")
    assert (report["light"], report["wordings"]) == ("amber", 1)
    assert len(parts(report)) > 80 and not (report["missing"] or report["not_gated"])

    before = read(project / "gated/probe/gate.json")
    assert main(["gate", "baseline.json", "gated/probe"]) == 1
    after = read(project / "gated/probe/gate.json")
    assert {row["game"] for row in after["rows"]} == {row["game"] for row in before["rows"]}
    assert len(after["missing"]) == len(before["missing"])


def test_a_stored_run_serves_as_the_baseline_that_was_made_from_it(project, monkeypatch):
    monkeypatch.chdir(project)
    reports = []
    for baseline in ("baseline.json", "reports/probe"):
        assert main(["gate", baseline, "gated/probe", "--matching"]) == 0
        reports.append(read(project / "gated/probe/gate.json"))
    assert reports[0]["studies"] == reports[1]["studies"] != []


def test_a_finished_run_resumes_to_the_same_results_without_a_call(project):
    before, decisions = read(project / "reports/probe/results.json"), rows(project / "reports/probe/decisions.csv")
    with FakeServer(answer) as server:
        run = run_humanbench(project, "run", *unpinned(server, seed=1, resume=True))
    assert (run.code, server.requests) == (0, []), run.output
    after = run.results("probe")
    assert figures(after, OWN) == figures(before, OWN) != {}
    sizes_before, sizes_after = (figures(each, names=("units", "valid_share")) for each in (before, after))
    assert as_far_as(sizes_before, sizes_after) == sizes_before
    assert after["wordings"] == 1 and "earlier version of dictator" in run.output
    totals = ("tier", "calls", "prompt_tokens", "cost", "partial")
    assert {name: after[name] for name in totals} == {name: before[name] for name in totals}
    # A game's own column of that name makes way for the unit's wording.
    renamed = [{f"game_{name}" if name == "wording" else name: each for name, each in row.items()} for row in decisions]
    assert rows(project / "reports/probe/decisions.csv") == [row | {"wording": "0"} for row in renamed]


def test_a_killed_run_resumes_asking_only_for_what_is_missing(project):
    chosen = {"game": "dictator", "perturbation": "baseline", "units": 20}
    with FakeServer(answer) as server:
        resumed = run_humanbench(project, "run", *unpinned(server, out="stopped", resume=True, **chosen))
        asked = len(server.requests)
        unbroken = run_humanbench(project, "run", *options(server, "probe", out="unbroken", **chosen))
    assert (resumed.code, unbroken.code) == (0, 0), resumed.output
    results, whole = (read(project / out / "probe/results.json") for out in ("stopped", "unbroken"))
    assert figures(results) == figures(whole)
    assert asked == whole["calls"] - 12


def test_a_new_run_is_gated_on_all_of_the_baseline(project):
    with FakeServer(answer) as server:
        run = run_humanbench(project, "run", *unpinned(server, seed=1, out="new", baseline="baseline.json"))
    assert run.code == 0, run.output
    report = read(project / "new/probe/gate.json")
    assert len(parts(report)) > 80 and not report["missing"]
    assert {case["reason"] for case in report["not_gated"]} <= {"is new since the baseline"}
    assert {part["change"] for part in parts(report)} <= {0, None}


def test_a_run_that_stopped_cells_early_opens_and_is_neither_gated_nor_ranked_nor_resumed(project, capsys, monkeypatch):
    monkeypatch.chdir(project)
    results, manifest = (read(project / "reports/probe" / name) for name in ("results.json", "run.json"))
    results["sequential"] = manifest["identity"]["sequential"] = True
    for name, content in {"results.json": results, "run.json": manifest}.items():
        (project / "reports/probe" / name).write_text(json.dumps(content))
    result = hb.load("reports")
    assert len(result.findings) == len(results["findings"]) and "stopped early" in str(result)
    for command in (["gate", "baseline.json", "reports/probe"], ["accept", "reports/probe", "new.json"]):
        assert main(command) == 4 and "stopped cells early" in capsys.readouterr().err
    assert main(["report", "reports", "--out", "site"]) == 0
    assert read(project / "site/leaderboard.json")["groups"] == []
    with pytest.raises(hb.UsageError, match=r"stopped cells early.*Leave out --humanbench-resume"):
        hb.run(model="probe", game="dictator", resume=True)


def test_a_run_keeps_its_recorded_tiers_when_it_is_merged(project):
    path = project / "reports/probe/results.json"
    recorded = read(path)
    for claim in recorded["claims"]:
        claim["tier"] = 3  # which today's rules would give none of them
    path.write_text(json.dumps(recorded))
    run = run_humanbench(project, "merge", "reports/probe", "--out", "merged")
    assert run.code == 0, run.output
    merged = read(project / "merged/probe/results.json")
    assert (merged["tier_rules"], merged["tier"]) == (1, 3)
    assert as_far_as(recorded["claims"], merged["claims"]) == recorded["claims"]
