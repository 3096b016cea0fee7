"""Releases over time: their records, their rows and their series."""

import json
import re
import shutil

import pytest
from msgspec.structs import replace

import pytest_humanbench as hb
from pytest_humanbench.cli import main
from pytest_humanbench.gate.report import GATE
from pytest_humanbench.reports.site.publish import publish
from pytest_humanbench.reports.site.standings import NONE_BEATS_CHANCE
from pytest_humanbench.reports.terminal.summary import closing_line
from pytest_humanbench.results.likeness import in_battery, likeness_of
from pytest_humanbench.results.runs import Run
from pytest_humanbench.stats.closeness import EffectTerms, LevelTerms
from pytest_humanbench.stats.likeness import StudyTerms
from pytest_humanbench.studies.battery import packaged_studies
from support.fake_server import FakeServer
from support.players import uniform
from support.sites import gate, generous, read, rows, tables, text_in
from support.stored_runs import humanlike, store_run


@pytest.fixture(autouse=True)
def outside_github(monkeypatch):
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)


def released(folder, model, label, month, player=uniform, **more):
    day = f"2026-{month:02}-01T00:00:00Z"
    return store_run(folder / f"{month}", model, player, release=label, started=day, finished=day, **more)


def series(out):
    """Each series' releases, as label and model, the newest first."""
    found = tables(read(out / "leaderboard.md"))
    return [[f"{row[0]} {row[-2]}" for row in body] for head, *body in found if head[0] == "Release"]


def test_a_rerun_keeps_the_earlier_release_and_a_resumed_run_its_label(tmp_path):
    played = {"model": "m", "game": "dictator", "perturbation": "baseline", "units": 8, "wordings": 1, "out": tmp_path}
    with FakeServer(lambda body: "### 30") as server:
        hb.run(**played, url=server.url, release="v1")
        hb.run(**played, url=server.url, release="v2")
        hb.run(**played, url=server.url, resume=True)
        with pytest.raises(hb.UsageError, match="label has 1 to 100"):
            hb.run(**played, url=server.url, release="")
    board = rows(tmp_path)
    assert (board["m (v2)"]["Rank"], board["m (v1)"]["Rank"]) == ("1", "earlier")
    assert series(tmp_path) == [["v2 m", "v1 m"]] and len(list(tmp_path.glob("releases/*"))) == 2


def test_the_records_alone_carry_the_series_from_job_to_job(tmp_path):
    first = released(tmp_path, "ckpt-1", "v1", 1, humanlike)
    second = released(tmp_path, "ckpt-2", "v2", 2, generous, seed=1)
    gate(second, first)
    for job, run in enumerate((first, second, released(tmp_path, "ckpt-3", "v3", 3))):
        site = tmp_path / f"site-{job}"
        kept = [str(tmp_path / "kept")] if job else []
        assert main(["report", str(run.folder), *kept, "--out", str(site)]) == 0
        shutil.copytree(site / "releases", tmp_path / "kept/releases", dirs_exist_ok=True)
        shutil.rmtree(run.folder)
    board = rows(site)
    assert [*board][1:4] == ["ckpt-3 (v3)", "ckpt-2 (v2)", "ckpt-1 (v1)"]
    assert board["ckpt-2 (v2)"]["Gate"] == "🔴 red, failed"
    assert board["ckpt-1 (v1)"]["Distance [90%]"].startswith(f"{first.results.distance.value:.3f} [")
    assert series(site) == [["v3 ckpt-3", "v2 ckpt-2", "v1 ckpt-1"]]
    assert "Distance of ckpt-1 to ckpt-3" in text_in(site, "releases") and not list(site.glob("pages/model-ckpt-1*"))
    assert main(["report", str(site), "--out", str(site)]) == 0 and "ckpt-3 (v3)" in rows(site)


@pytest.mark.parametrize(
    ("unlike", "named"),
    [({"profile": "quick"}, "profile"), ({"battery": 2}, "battery version"), ({"answers": "json"}, "answer mode"),
     ({"size": 12}, "sizes"), ({"studies": {"dictator": 2}}, "study versions")],
)  # fmt: skip
def test_unlike_releases_share_no_line_and_no_table(tmp_path, unlike, named):
    publish([released(tmp_path, "m", "v1", 1)], tmp_path)
    publish([released(tmp_path, "m", "v2", 2, **unlike)], tmp_path)
    assert series(tmp_path) == [["v2 m"], ["v1 m"]] and f"differs in: {named}." in text_in(tmp_path, "releases")
    assert (
        'class="plane"' not in read(tmp_path / "pages/releases.html") and not (tmp_path / "pages/compare.html").exists()
    )
    assert "Group 2: earlier releases" in read(tmp_path / "leaderboard.md")


def test_each_model_of_several_releases_has_its_own_line_and_a_retry_takes_its_place(tmp_path):
    run = released(tmp_path, "m", "v", 1)
    played = [("7b", "v1"), ("70b", "v1"), ("7b", "v2"), ("70b", "v2"), ("7b", "v1")]
    for day, (model, label) in enumerate(played, 1):
        results = replace(
            run.results, model=model, release=label, started=f"2026-01-0{day}", finished=f"2026-01-0{day}"
        )
        publish([Run(run.folder, results)], tmp_path)
    assert series(tmp_path) == [["v2 7b", "v1 7b"], ["v2 70b", "v1 70b"]]
    assert "| 7b | 2026-01-05 |" in read(tmp_path / "leaderboard.md") and len(list(tmp_path.glob("releases/*"))) == 5


def test_a_record_keeps_its_light_and_one_that_cannot_be_read_is_named_and_left(tmp_path):
    run = released(tmp_path, "m", "v2", 2, generous, seed=1)
    gate(run, released(tmp_path, "m", "v1", 1, humanlike))
    publish([run], out := tmp_path / "site")
    (run.folder / GATE).unlink()
    publish([run], out)
    (path,) = out.glob("releases/*")
    assert json.loads(read(path))["gate"] == {"light": "red", "passed": False}

    (out / "releases/notes.json").write_text("mine")
    path.write_text(later := read(path).replace('"format":1', '"format":9'))
    notes = [line for line in publish([run], out) if "releases" in line.partition(":")[0]]
    assert len(notes) == 1 and "Upgrade pytest-humanbench" in notes[0] and read(path) == later


def with_likeness(run, label, gain):
    """Its studies vary widely, and each earns `gain` more than in another such run."""
    ids = list(packaged_studies())[:12]
    terms = [
        StudyTerms(study=id, domain="d", family=place % 2 == 0, distance=0.1, uniform_distance=0.2,
                   levels=LevelTerms(0.02, 0.05, 0.06, 0.01), effects=EffectTerms(place / 20 + gain, 0.8))
        for place, id in enumerate(ids)
    ]  # fmt: skip
    results = replace(run.results, release=label, started=label, by_study=terms, likeness=likeness_of(terms))
    return Run(run.folder, results)


def test_an_earlier_release_is_compared_on_the_same_resamples(tmp_path):
    run = released(tmp_path, "m", "v", 1)
    old, new = with_likeness(run, "v1", 0), with_likeness(run, "v2", 0.04)
    assert new.results.likeness.interval[0] < old.results.likeness.interval[1]
    publish([old], tmp_path)
    publish([new], tmp_path)
    data = json.loads(re.search(r'id="figures">(.*?)</script>', read(tmp_path / "pages/compare.html"))[1])
    low, high = in_battery(new.results.by_study).lead_over(in_battery(old.results.by_study))
    (verdict,) = data["leagues"][0]["verdicts"].values()
    assert verdict.startswith(f"m (v2) is ahead by 5 points of likeness (90% interval {low:.0f} to {high:.0f})")
    board = rows(tmp_path)
    assert [*board] == ["People from another site", "m (v2)", "m (v1)", "A mindless player"]
    assert board["People from another site"]["Likeness [90%]"] == "100 by definition"
    assert board["m (v1)"]["Variants"] == f"{old.results.likeness.variants:.0f}"


def test_a_rough_likeness_says_so_in_a_comparison_and_leads_the_closing_line(tmp_path):
    run = with_likeness(released(tmp_path, "m", "v", 1), "v1", -0.5)
    terms = run.results.by_study[:4]
    first, second = (replace(run.results, model=name, by_study=terms, likeness=likeness_of(terms)) for name in "ab")
    publish([Run(run.folder, first), Run(run.folder, second)], tmp_path)
    assert "This likeness is rough" in read(tmp_path / "pages/compare.html")
    assert NONE_BEATS_CHANCE in read(tmp_path / "leaderboard.md")
    assert closing_line(first).startswith("a: likeness -")
