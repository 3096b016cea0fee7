"""Every example in the manual runs, page by page, in a scratch project.

A new one is picked up by itself, and fails unless it fits a row of KINDS or of NOT_RUN.
The stand-ins for models, sizes and input files are the tables at the top of support/reader.py.
"""

import json
import os
import re
import shutil
import tomllib
from pathlib import Path
from textwrap import indent
from xml.etree import ElementTree

import pytest

from support.examples import Example, examples_in
from support.fake_server import FakeServer, prompt_of
from support.fake_vllm import FakeVllm
from support.made_up_panel import made_up_people
from support.reader import UNITS, Reader, answer, models_of, values_of
from support.running import ROOT
from support.sites import text_in
from support.study_files import write_study

PAGES = {
    page.name: examples_in(page.read_text(encoding="utf-8"))
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
}

# How an example begins, and why it is not run.
NOT_RUN = {
    r"pip install ": "installs packages",
    r"cp -r examples/survey ": "the scratch project gets the same copy, by a row of INPUTS",
    r"make (demo|test)\b": "installs packages, and then runs a real model or these tests",
    r"vllm serve ": "needs vLLM; tests/models/test_vllm_command.py holds a managed server to these flags",
    r"load studies -> ": "a diagram",
    r"reports/\n": "a listing of folders",
    r"margin = 1": "a formula",
}

# The study that a fragment of Python is set in.
STUDY = """
from dataclasses import dataclass

from pytest_humanbench import *


@dataclass(frozen=True)
class Played(Game):
    id = "fragment"

    async def play(self, table):
        seat = table.seat("You have 100 points.")
        await seat.ask("opening", "How many points do you keep?", Amount(0, 100))


@finding(Played())
def test_fragment(sample, anchors):
    assert_above(sample.answers("opening"), 0)
{finding}
"""


def stored(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def check_run(reader, words, finished):
    if "--humanbench-dry-run" in words:
        assert "cost: " in finished.output
        return
    for model in models_of(words) or configured(reader)["model"]:
        findings = finished.results(model)["findings"]
        assert {each["verdict"] for each in findings} - {"too_few_valid", "not_applicable"}, finished.output
        assert set(values_of(words, "--humanbench-game")) <= {row["game"] for row in finished.decisions(model)}
        assert set(values_of(words, "--humanbench-perturbation")) <= {each["perturbation"] for each in findings}
        groups = stored(finished.out / "leaderboard.json")["groups"]
        shown = re.sub(r":/.*/", ":", model)  # a leaderboard leaves out the path to a checkpoint
        assert shown in [entry["model"] for group in groups for entry in group["entries"]]
        is_gated = values_of(words, "--humanbench-baseline") and "--humanbench-part" not in words
        assert (finished.folder(model) / "gate.json").is_file() or not is_gated
    for baseline in values_of(words, "--humanbench-save-baseline"):
        assert stored(baseline)["model"] in models_of(words)


def check_gate(reader, words, finished):
    assert stored(Path(words[3], "gate.json"))["light"] in finished.output.lower()
    for report in values_of(words, "--junitxml"):
        assert ElementTree.parse(report).findall(".//testcase")


def check_accept(reader, words, finished):
    assert stored(words[3])["model"] == stored(Path(words[2], "results.json"))["model"]


def check_merge(reader, words, finished):
    parts = [stored(path) for word in words[2 : words.index("--out")] for path in Path(word).glob("*/results.json")]
    merged = finished.results(parts[0]["model"])["findings"]
    assert {each["id"] for each in merged} == {each["id"] for part in parts for each in part["findings"]}


def check_report(reader, words, finished):
    runs = [stored(path) for word in words[2 : words.index("--out")] for path in Path(word).rglob("results.json")]
    page = (finished.out / "index.html").read_text(encoding="utf-8")
    assert runs and all(run["model"] in page for run in runs)


def check_preview(reader, words, finished):
    assert words[2] in finished.output and "### <" in finished.output


def check_new(reader, words, finished):
    assert list(Path("studies").glob(f"*{words[2]}.*"))


def check_compare(reader, words, finished):
    assert re.search(r"\b(equivalent|different|inconclusive)\b", finished.output)


def check_anchor(reader, words, finished):
    [name] = re.findall(r"^Wrote .*?(\w+)\.toml", finished.output, re.MULTILINE)
    assert f"{name}." in reader.run(["humanbench", "list", "anchors"]).output


def check_judge(reader, words, finished):
    assert re.search(r": ([1-9]\d*) of \1 findings hold", finished.output)


def check_tune(reader, words, finished):
    assert stored(finished.out / "tuning.json")["best"]


def check_ablate(reader, words, finished):
    [game] = stored(finished.out / "ablation.json")["games"]
    assert game["stages"] and all(stage["shift"] is not None for stage in game["stages"])


def check_traces(reader, words, finished):
    assert all(
        judge in json.dumps(stored(finished.out / "traces.json")) for judge in values_of(words, "--humanbench-judge")
    )
    assert "averaging" in finished.output


def check_plan(reader, words, finished):
    assert re.search(r"People +[1-9]", finished.output)


def check_combine(reader, words, finished):
    assert "was worth" in finished.output


CHECKS = {
    "plan": check_plan,
    "combine": check_combine,
    "run": check_run,
    "gate": check_gate,
    "accept": check_accept,
    "merge": check_merge,
    "report": check_report,
    "preview": check_preview,
    "new": check_new,
    "compare": check_compare,
    "anchor": check_anchor,
    "judge": check_judge,
    "tune": check_tune,
    "ablate": check_ablate,
    "traces": check_traces,
}


def configured(reader):
    return tomllib.loads(reader.configuration.read_text(encoding="utf-8"))


def run_command(reader, command):
    words = reader.words(command)
    finished = reader.run(words)
    assert finished.output
    if check := CHECKS.get("run" if words[0] == "pytest" else words[1]):
        check(reader, words, finished)
    return finished


def append_file(reader, command):
    _, source, _, target = reader.words(command)
    reader.write(target, Path(target).read_text(encoding="utf-8") + Path(source).read_text(encoding="utf-8"))
    assert configured(reader)


def play_questionnaire(reader, text):
    write_study(reader.configuration.parent / "studies", text, "example")
    command = "humanbench run --model M --humanbench-game example --humanbench-perturbation order_swap"
    finished, study = run_command(reader, f"{command} --humanbench-answers json"), tomllib.loads(text)
    assert "example.robustness" in finished.verdicts("M", "order_swap")
    assert {row["question"] for row in finished.decisions("M")} == set(study["items"])


def use_population(reader, text):
    """The page goes on to run it, with enough units to meet every kind of person."""
    reader.write("studies/levy.toml", text)
    made_up_people(30).drop(columns="name").to_csv("studies/people.csv", index=False)
    reader.units = 200


def play_family(reader, text):
    rows = (f"{prize},both alone,{prize / 200},50\n" for prize in range(1, 101))
    write_study(reader.folder / "studies", text, "example", problems="prize,history,share,people\n" + "".join(rows))
    finished = run_command(reader, "humanbench run --model M --humanbench-game example --humanbench-units 200")
    assert finished.verdicts("M") == {"example.tracking": "not_replicated"}
    assert "In round 2 only you chose Oak." in prompt_of(reader.server.requests[-1])


def judge_against_anchors(reader, text):
    reader.write("anchors/example.toml", text)
    for name, anchor in tomllib.loads(text)["anchors"].items():
        reader.write(
            "studies/anchored.toml",
            f'format = 1\ntext = "You have points."\nquestion = "How many do you pass on?"\n'
            f"[answer]\nrange = {anchor['range']}\n[conditions.only]\n"
            f'[findings.level]\nkind = "level"\ncondition = "only"\nanchor = "example.{name}"\n',
        )
        finished = run_command(reader, "humanbench run --model M --humanbench-game anchored")
        [level] = finished.results("M")["findings"]
        assert level["anchor"] == pytest.approx(anchor["mean"] / anchor["range"][1])  # a share of the scale


def play_perturbation(reader, text):
    reader.write("perturbations/example.toml", text)
    command = "humanbench run --model M --humanbench-game dictator --humanbench-perturbation example"
    assert run_command(reader, command).verdicts("M", "example")["dictator.robustness"] != "not_applicable"


def gate_with_waivers(reader, text):
    reader.write("waivers.toml", text)
    run_command(reader, "humanbench gate baselines/release.json reports/release-2 --waivers waivers.toml")
    assert len(stored("reports/release-2/gate.json")["waivers"]) == text.count("[[waiver]]")


def play_entries(reader, text):
    reader.configuration.write_text(reader.with_stand_ins(text), encoding="utf-8")
    before, reader.starts_vllm = reader.starts_vllm, True
    for name, entry in configured(reader)["models"].items():
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv(entry.get("key_variable", "HUMANBENCH_API_KEY"), "made-up")
            run_command(reader, f"humanbench run --model {name} --humanbench-game dictator")
        if "key_variable" in entry:
            assert reader.server.last_headers["Authorization"] == "Bearer made-up"
        if flags := entry.get("server_flags"):
            assert reader.vllm.starts()[-1]["arguments"][-len(flags) :] == flags
    reader.starts_vllm = before


def run_configured(reader, text):
    reader.configuration.write_text(reader.with_stand_ins(text), encoding="utf-8")
    shutil.rmtree("reports", ignore_errors=True)
    run_command(reader, "humanbench run")


def run_script(reader, text):
    reader.configuration.write_text(f'url = "{reader.server.url}"\nunits = {UNITS}\n', encoding="utf-8")
    calls = reader.server.count
    reader.capture.readouterr()
    exec(reader.with_stand_ins(text), {})
    assert reader.server.count > calls or "run(" not in text
    assert reader.capture.readouterr().out or "print(" not in text


def judge_with(reader, text):
    reader.write("studies/test_fragment.py", STUDY.format(finding=indent(text, " " * 4)))
    page = text_in(run_command(reader, "humanbench run --model M --humanbench-game fragment").out, "answers-*")
    assert all(title in page for title in re.findall(r'describe\("([^"]+)"', text))


# An example's language, a pattern that it holds, and how it is run. The first row that fits counts.
KINDS = [
    ("sh", r"\A(humanbench|pytest) ", run_command),
    ("sh", r"\Acat \S+ >> \S+$", append_file),
    ("toml", r"^population = ", use_population),
    ("toml", r"^variants = true", play_family),
    ("toml", r"^\[items\.", play_questionnaire),
    ("toml", r"^\[anchors\.", judge_against_anchors),
    ("toml", r"^\[\[waiver\]\]", gate_with_waivers),
    ("toml", r"^level = ", play_perturbation),
    ("toml", r"^\[models\.", play_entries),
    ("toml", r"^model = ", run_configured),
    ("python", r"^(describe|show_paths|assert_\w+)\(", judge_with),
    ("python", r"^(import|from) pytest_humanbench\b", run_script),
]


def is_run(example):
    return not any(re.match(pattern, example.text) for pattern in NOT_RUN)


def runner_of(example):
    for language, pattern, runner in KINDS:
        if language == example.language and re.search(pattern, example.text, re.MULTILINE):
            return runner
    raise LookupError(f"Add a row for this example to KINDS, or to NOT_RUN with its reason: {example.title}")


@pytest.fixture
def reader(tmp_path, monkeypatch, capfd):
    # No example may find a key, a hub, or the summary of the CI job that runs these tests.
    for name in list(os.environ):
        if name.startswith(("HUMANBENCH_", "GITHUB_", "PYTEST_XDIST_")) or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    # These only cost time; the last collects the garbage of this whole process after each command.
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p no:hypothesispytest -p no:benchmark -p no:unraisableexception")
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    vllm = FakeVllm(tmp_path, monkeypatch)
    with FakeServer(answer) as server, Reader(folder, server, vllm, capfd) as reader:
        yield reader
    vllm.kill_leftovers()


@pytest.mark.parametrize("page", [page for page, examples in PAGES.items() if any(map(is_run, examples))])
def test_the_examples_of_a_page_work(page, reader):
    if page == "gating.md":
        reader.units = 20  # under 8, an unchanged model often fails the gate
    for example in filter(is_run, PAGES[page]):
        try:
            runner_of(example)(reader, example.text)
        except Exception as error:
            error.add_note(f"In {page}: {example.title}")
            raise


def test_each_reason_for_not_running_is_still_needed():
    texts = [example.text for examples in PAGES.values() for example in examples]
    assert [pattern for pattern in NOT_RUN if not any(re.match(pattern, text) for text in texts)] == []


def test_examples_are_found_however_they_are_written():
    indented, unknown = "    humanbench list\n", "```yaml\na: 1\n```\n"
    in_a_list = "- Item\n\n  ```console\n  $ pytest \\\n    -q\n  1 passed\n  ```\n"
    page = "\n".join([indented, in_a_list, unknown])
    assert examples_in(page) == [
        Example("sh", "humanbench list"),
        Example("sh", "pytest -q"),
        Example("yaml", "a: 1\n"),
    ]


def test_an_example_of_an_unknown_kind_is_not_passed_over():
    with pytest.raises(LookupError, match="git clone"):
        runner_of(Example("sh", "git clone PATH"))
