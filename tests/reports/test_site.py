"""The pages of the site, as files and in a browser."""

import json
import os
import re
import shutil
import subprocess
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from pytest_humanbench.findings.records import Diagnostic
from pytest_humanbench.gate.waiver_file import Waiver
from pytest_humanbench.reports.site import digest
from pytest_humanbench.reports.site.publish import publish
from pytest_humanbench.results.runs import Run
from support.players import uniform
from support.sites import HOSTILE, Html, gate, generous, read, tables, text_in
from support.stored_runs import humanlike, store_calls, store_run

CELL = "dictator.standard.baseline"


@pytest.fixture(autouse=True)
def outside_github(monkeypatch):
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)


def attach(*tables):
    return lambda cases: cases[0].result.tables.extend(tables)


CHARTED = {
    "lines": [{"wait": 2, "bought": 0.4}, {"wait": 1, "bought": None}],
    "bars": [{"role": "retailer", "variance": 3.5}],
    "histogram": [{"rate": 0.5, "model": 0.7, "people": 0.2}, {"rate": 0, "model": 0.3, "people": 0.8}],
    "coefficients": [{"factor": "age", "estimate": 0.2, "low": 0.1, "high": None, "expected": 1, "mark": "aligned"}],
    "letter_values": [{"label": "BTC", "n": 65, "quantiles": list(range(65))}],
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Three runs with awkward names, of which one failed its gate and has a release before it."""
    folder = tmp_path_factory.mktemp("site")
    table = Diagnostic(HOSTILE, [{HOSTILE: HOSTILE, "n": 1}], HOSTILE, "bars")
    played = {"perturbation": ("baseline", "paraphrase"), "size": 12}
    games = ("dictator", "public_goods.decline", "money_request.distribution")
    first, twin = (store_run(folder / name, name * 150, uniform, *games, release="v1", **played) for name in "xX")
    hostile = store_run(
        folder / "a",
        HOSTILE,
        selfless,
        *games,
        seed=1,
        edit=attach(table),
        tuned_on=[HOSTILE],
        release=HOSTILE,
        **played,
    )
    store_calls(hostile.folder, CELL, [(f"{HOSTILE} asked", f"{HOSTILE} replied")])
    gate(hostile, first)
    earlier = Run(hostile.folder, replace(hostile.results, release="v0", started="2025-01-01T00:00:00Z"))
    publish([earlier], folder / "site")
    publish([hostile, first, twin], folder / "site")
    return folder / "site"


def selfless(turn):
    return turn.answer.high


def pages(site):
    return {path: Html(path) for path in site.rglob("*.html")}


def test_names_prompts_and_replies_stay_text(site):
    for path, page in pages(site).items():
        scripts = [own.get("src") or own["type"] for tag, own in page.tags if tag == "script"]
        assert {Path(each).name for each in scripts} <= {"tables.js", "compare.js", "json"}, path
        assert "<script>" not in read(path) and not any(name.startswith("on") for _, own in page.tags for name in own)
    assert f"{HOSTILE} replied" in text_in(site, "answers-*") and f"{HOSTILE} asked" in text_in(site, "study-dictator")
    assert f"{HOSTILE} (tuned on {HOSTILE})" in Html(site / "index.html").text
    text = read(site / "leaderboard.md")
    assert "<script" not in text and "{" not in text
    assert not re.search(r"(?<!\\)\[i\]", re.sub(r"<summary>.*</summary>", "", text))
    assert all(len(set(map(len, table))) == 1 for table in tables(text))
    for path in site.glob("*/*.svg"):
        assert not any(each.tag.endswith("script") for each in ElementTree.parse(path).iter())


def test_every_link_is_relative_and_resolves_and_every_page_is_reached(site):
    every, reached = pages(site), set()
    for path, page in every.items():
        assert len(page.values("id")) == len(set(page.values("id"))), path
        for link in {*page.values("href"), *page.values("src")} - {"data:,"}:
            assert re.fullmatch(r"(\.\./|pages/)?[a-z0-9_.-]*(#[a-z0-9_.-]+)?", link), link
            file, _, id = link.partition("#")
            target = (path.parent / file).resolve() if file else path
            assert target.is_file() and target.is_relative_to(site), (path, link)
            assert not id or id in every[target].values("id"), (path, link)
            reached.add(target)
    assert reached == {site / "index.html", *site.glob("pages/*")}
    # Jekyll would leave out such names.
    assert not any(path.name.startswith(("_", ".", "#")) for path in reached)
    assert len({path.name.lower() for path in site.glob("pages/model-*")}) == 3


def test_the_first_page_leads_to_all_in_one_click(site):
    links = Html(site / "index.html").values("href")
    wanted = ["domain-social.html", "study-dictator.html", "study-dictator.html#prompts", "study-dictator.html#people"]
    assert {f"pages/{each}" for each in (*wanted, *(path.name for path in site.glob("pages/model-*")))} <= {*links}
    assert "Mei et al. 2024" in (text := text_in(site, "study-dictator")) and "10,335 people" in text


def test_a_models_page_shows_its_light_causes_drift_and_waivers(tmp_path):
    baseline = store_run(tmp_path / "a", "old", humanlike)
    run = store_run(tmp_path / "b", "new", generous, seed=1)
    waiver = Waiver(study="dictator", change="answers", measure="gift", up_to=5, reason="Tuned to give.")
    report = gate(run, baseline, waivers=[waiver])
    publish([run], tmp_path)
    text = text_in(tmp_path, "model-new")
    assert "RED, gate FAILED" in text and "dictator moved away from people" in text and "to 100 (people 25.7)" in text
    assert "Waiver exceeded: dictator: answers of gift" in text and f"dictatorred{report.studies[0].drift:.3f}" in text


def test_every_kind_of_chart_is_drawn_and_rows_of_another_shape_do_no_harm(tmp_path):
    odd = ([], [{}], [{"x": "text"}, {"y": [1, None], "quantiles": "none", "expected": "up"}])
    described = [Diagnostic(f"Good {kind}", made, chart=kind) for kind, made in CHARTED.items()]
    described += [Diagnostic("Odd", made, chart=kind) for kind in CHARTED for made in odd]
    flat = [{"x": 1, "y": 0, "estimate": 0, "quantiles": [0]}]
    described += [Diagnostic("Flat", flat, chart=kind) for kind in CHARTED]
    publish([store_run(tmp_path / "a", "m", uniform, edit=attach(*described))], tmp_path)
    drawn = re.findall(r"<figcaption>(Good \w+|Odd|Flat)", read(tmp_path / "pages/answers-m--all.html"))
    assert drawn == [*(f"Good {kind}" for kind in CHARTED), *["Flat"] * 5]


def test_a_large_run_has_a_page_for_each_domain_and_its_transcripts_are_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(digest, "_MOST_ON_ONE_PAGE", 1)
    run = store_run(tmp_path / "a", "m", uniform, "dictator", "money_request.distribution")
    store_calls(run.folder, CELL, [(f"{unit}" + '"<' * 20_000, "漢" * 40_000) for unit in range(5)])
    publish([run], tmp_path)
    social, strategy = sorted(tmp_path.glob("pages/answers-*"))
    assert "漢漢" in read(social) and "money_request" in read(strategy) and "dictator" not in read(strategy)
    assert max(path.stat().st_size for path in tmp_path.glob("pages/*")) < 50_000


@pytest.fixture(scope="module")
def seen(site, tmp_path_factory):
    """What browse.js saw. One launch serves all the tests, since it takes seconds."""
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not browser:
        pytest.skip("there is no Chromium on PATH")
    folder = tmp_path_factory.mktemp("browser")
    kinds = {path.stem.split("-")[0]: path.as_uri() for path in sorted(site.rglob("*.html"), reverse=True)}
    script = f"const pages = {json.dumps(kinds)};{read(Path(__file__).with_name('browse.js'))}"
    (probe := folder / "probe.html").write_text(
        f'<iframe width="375" height="700"></iframe><pre></pre><script>{script}</script>'
    )
    flags = [
        *["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"],
        *["--disable-component-update", "--disable-sync", "--allow-file-access-from-files", "--dump-dom"],
        *[f"--user-data-dir={folder / 'profile'}", "--virtual-time-budget=60000"],
        *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
    ]
    dom = subprocess.run([browser, *flags, probe.as_uri()], capture_output=True, text=True, timeout=120, check=True)
    seen = json.loads(unescape(re.search(r"<pre>(.*?)</pre>", dom.stdout)[1]))
    assert "error" not in seen, seen["error"]
    return seen


def test_every_kind_of_page_fits_a_phone_and_follows_its_theme(seen):
    kinds = {"index", "model", "answers", "domain", "study", "table", "compare", "releases", "method"}
    assert seen["pages"].keys() == kinds
    for kind, page in seen["pages"].items():
        assert (page["overflow"], page["unreachable"]) == (0, 0), kind
        assert (page["light"], page["dark"]) == (
            {"paper": "light", "ink": "dark"},
            {"paper": "dark", "ink": "light"},
        ), kind


def test_a_sorted_and_filtered_view_can_be_linked_to(seen):
    down, up, back = seen["sorted"]
    assert down[0] == up[0] == 0.151, "people stay on top"
    assert down[1:] == sorted(down[1:], reverse=True) == up[:0:-1] != up[1:] and back == seen["unsorted"]
    assert seen["linked"] == up
    assert seen["filtered"] == [["money_request"], ["public_goods"]] and "studies.filter=PUBLIC" in seen["address"]


def test_two_models_are_compared_and_the_pair_can_be_linked_to(seen):
    tie, lead, linked, gone = seen["compared"]
    assert tie["verdict"].startswith("A tie") and tie["difference"] == 0
    assert "is closer to people by" in lead["verdict"] and lead["difference"] > 0.1 and HOSTILE in lead["second"]
    assert linked == lead and "is gone" in gone["verdict"]
