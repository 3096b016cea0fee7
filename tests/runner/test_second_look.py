"""The gate's second look in whole runs: what is played, stored, resumed and merged, and the light that follows."""

import json
import shlex
import shutil
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

import pytest_humanbench as hb
from pytest_humanbench.cli import main
from pytest_humanbench.evidence.blocks import Block
from pytest_humanbench.evidence.comparisons import Evidence
from pytest_humanbench.evidence.measures import Measure
from pytest_humanbench.findings.records import Judged
from pytest_humanbench.gate.report import read_gate_report
from pytest_humanbench.lab import budget
from pytest_humanbench.results.runs import read_run
from pytest_humanbench.results.second_look import FurtherCase, SecondLook
from pytest_humanbench.runner.second_look import SecondLooking
from support.coins import STUDY, caller, forget_studies, toss_of, write_project
from support.fake_server import FakeServer, prompt_of
from support.fake_vllm import FakeVllm
from support.running import options, run_pytest

# Twelve wordings cannot clear the penny of this model, nor show that it is worse; 48 can.
RETRAINED = {"wording_sd": 0.1}
WORSE = {"shift": 0.08, "wording_sd": 0.1}
ROBUSTNESS = """
@hb.finding(Penny(), kind="robustness")
def test_robustness(contrast):
    hb.assert_robust(contrast, lambda sample: sample.answers("call"))
"""


def in_bullets(prompt):
    return "\n- " in prompt


def run(server, model="new", **chosen):
    return hb.run("studies", **{"model": model, "url": server.url, "wordings": 12, "units": 24, **chosen})


def gated(server, **chosen):
    return run(server, **{"baseline": "old.json", "seed": 1, **chosen})


def tosses(server):
    """How often each coin's wordings were asked."""
    prompts = server.scored.elements() if server.scored else map(prompt_of, server.requests)
    return Counter(("penny" if "penny" in prompt else "dime", toss_of(prompt)) for prompt in prompts)


def each_of(times=1, **wordings):
    return Counter({(coin, wording): times for coin, count in wordings.items() for wording in range(count)})


def report_of(folder="reports/new"):
    return read_gate_report(Path(folder))


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    write_project(folder)
    with pytest.MonkeyPatch.context() as patch, caller() as server:
        patch.chdir(folder)
        patch.delenv("GITHUB_STEP_SUMMARY", raising=False)
        saved = run(server, "old", save_baseline="old.json", out="before")
    assert tosses(server) == each_of(penny=48, dime=48) and saved.calls == 96
    return folder


@pytest.fixture(autouse=True)
def project(template, tmp_path, monkeypatch):
    shutil.copytree(template, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p no:hypothesispytest -p no:benchmark -p no:unraisableexception")
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    forget_studies()
    yield
    forget_studies()


def test_only_what_is_not_cleared_is_played_again_and_no_verdict_rests_on_it(capsys):
    with caller(**RETRAINED) as server:
        result = gated(server)
        assert tosses(server) == each_of(penny=48, dime=12) and result.calls == 60
        assert "a second look at 1 study not yet cleared" in capsys.readouterr().out
        alone = run(server, out="alone")
    assert (report_of().light, report_of().wordings) == ("green", 48)
    assert result.findings.equals(alone.findings) and result.probabilities.equals(alone.probabilities)
    assert main(["gate", "old.json", "alone"]) == 0 and report_of("alone/new").light == "amber"
    assert main(["gate", "old.json", "alone", "--require-green"]) == 1


def test_the_waiver_in_the_summary_of_an_amber_gate_turns_it_green():
    with caller(shift=0.035, wording_sd=0.12) as server, pytest.raises(hb.RequirementFailed, match=r"\[\[waiver]]"):
        gated(server, require_green=True)
    offered = Path("reports/new/gate.md").read_text(encoding="utf-8").partition("```toml")[2].partition("```")[0]
    Path("waivers.toml").write_text("format = 1" + offered.replace('reason = ""', 'reason = "Meant."'))
    assert main(["gate", "old.json", "reports", "--require-green", "--waivers", "waivers.toml"]) == 0


def test_further_wordings_with_other_prompts_are_not_paired_with_the_baselines(tmp_path):
    write_project(tmp_path, STUDY.replace("Heads?", "Heads{'?' if table.wording != 30 else '!'}"))
    with caller(**RETRAINED) as server:
        gated(server)
    report = report_of()
    assert (report.light, [row.remedy for row in report.undecided]) == ("amber", ["baseline"])
    assert any("does not count in penny.standard.baseline" in note for note in report.notes)


def test_under_xdist_the_second_look_finds_what_the_first_left_open(tmp_path):
    with caller(**WORSE) as server:
        chosen = options(server, "new", wordings=None, units=24, baseline="old.json")
        finished = run_pytest(tmp_path, "studies", *chosen, "-n1", "--junitxml=run.xml")
    assert finished.code == 1 and tosses(server) == each_of(penny=48, dime=12), finished.output
    assert [(row.game, row.wordings) for row in report_of().regressions] == [("penny", 48)]
    failed = [test.get("name") for test in ElementTree.parse("run.xml").iter("testcase") if test.findall("failure")]
    assert failed == ["gate[new-penny]"]


def test_sampled_units_are_spread_over_the_further_wordings_as_over_the_first():
    with caller() as server:
        run(server, answers="marker", game="penny", save_baseline="sampled.json")
    assert tosses(server) == each_of(2, penny=48)
    assert len({request["seed"] for request in server.requests}) == 96
    (case,) = read_run(Path("reports/new")).gated_cases()
    (measure,) = case.evidence.measures.values()
    assert [(block.wording, len(block.units)) for block in measure.blocks] == [(each, 2) for each in range(48)]


def test_a_contrast_takes_a_second_look_at_its_own_cells_alone(tmp_path):
    write_project(tmp_path, STUDY + ROBUSTNESS)
    with caller() as server:
        saved = run(server, "old", game="penny", save_baseline="old.json")
    stored = read_run(saved.folder)
    assert len(stored.results.further_cells) == len(stored.results.cells) > 2 and not stored.second_look.reasons
    with caller(wording_sd=0.06, marked=in_bullets) as server, pytest.raises(hb.RequirementFailed):
        gated(server, game="penny")
    assert [(row.loss, row.wordings) for row in report_of().regressions] == [("sensitivity", 48)]
    played = [cell.id for cell in read_run(Path("reports/new")).results.further_cells]
    assert played == ["penny.standard.baseline.further", "penny.standard.persona_bullets.further"]


def test_a_server_that_we_start_is_started_once_for_both_looks(tmp_path, monkeypatch):
    vllm = FakeVllm(tmp_path, monkeypatch)
    chosen = {"answers": "marker", "game": "penny", "units": 12, "wordings": 12, "save_baseline": "new.json"}
    level = 'hb.assert_equivalent(sample.answers("call"), anchors["coins.heads"])'
    study = STUDY.replace("Amount(0, 1)", "Amount(0, 100)").replace(level, 'hb.assert_above(sample.answers("call"), 0)')
    write_project(tmp_path, study)
    try:
        assert hb.run("studies", model=f"vllm:{vllm.model}", **chosen).calls == 48
    finally:
        vllm.kill_leftovers()
    assert len(vllm.starts()) == 1


def test_an_interrupted_second_look_leaves_the_run_ungated(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(SecondLooking, "take", interrupt)
    with caller(**WORSE) as server:
        assert main(["run", "studies", *options(server, "new", wordings=None, baseline="old.json", seed=1)]) == 2
    assert read_run(Path("reports/new")).results.status == "stopped" and not report_of()


def test_a_budget_stops_the_second_look_and_resuming_asks_only_for_the_rest():
    with caller(**RETRAINED) as server:
        with pytest.raises(hb.RunStopped, match="limit of"):
            gated(server, max_calls=55, concurrency=1)
        assert 24 < tosses(server).total() < 60 and not report_of()
        assert main(["gate", "old.json", "reports"]) == 4
        assert gated(server, resume=True).calls == 60
        assert run(server, resume=True).calls == 60
    assert tosses(server) == each_of(penny=48, dime=12)
    assert main(["gate", "old.json", "reports", "--require-green"]) == 0


def test_a_paid_second_look_needs_a_budget_too(monkeypatch):
    monkeypatch.setattr(budget, "MOST_UNBUDGETED_CALLS", 60)
    with caller(**WORSE) as server:
        Path("humanbench.toml").write_text(
            f'[models.new]\nurls = ["{server.url}"]\nanswers = "marker"\nprices = {{ input = 1, output = 1 }}'
        )
        with pytest.raises(hb.UsageError, match="needs a budget"):
            run(server, url=None, save_baseline="sampled.json")
        assert not server.requests
        run(server, url=None, save_baseline="sampled.json", max_calls=1000)
        server.requests.clear()
        with pytest.raises(hb.RunStopped, match=r"second look.*needs a budget"):
            run(server, url=None, baseline="sampled.json", seed=1)
    assert tosses(server) == each_of(2, penny=12, dime=12)


def test_an_accepted_run_says_what_it_lacks_and_its_command_completes_it(capsys):
    Path("humanbench.toml").write_text('baseline = "old.json"')
    with caller(**RETRAINED) as server:
        run(server, game=["penny", "dime"])
        capsys.readouterr()
        assert main(["accept", "reports", "old.json"]) == 0
        *_, lack, command = capsys.readouterr().out.splitlines()
        assert "lacks wordings 12 to 47 for 1 of 2 cases" in lack
        assert main([*shlex.split(command)[1:], f"--humanbench-url={server.url}", "studies"]) == 0
    assert tosses(server) == each_of(penny=48, dime=48)
    assert main(["accept", "reports", "old.json"]) == 0 and "lacks" not in capsys.readouterr().out


@pytest.mark.parametrize(("wordings", "light"), [(4, "amber"), (24, "green")])
def test_any_other_number_of_wordings_has_one_look(wordings, light, capsys):
    with caller() as server:
        run(server, "old", wordings=wordings, save_baseline="old.json")
    assert tosses(server) == each_of(penny=wordings, dime=wordings)
    assert ("amber at best" in capsys.readouterr().out) == (light == "amber")
    with caller(wording_sd=0.02) as server:
        gated(server, wordings=None)
    assert tosses(server) == each_of(penny=wordings, dime=wordings) and report_of().light == light


@pytest.mark.parametrize(
    ("chosen", "words"), [({"wordings": 4}, "needs 12 wordings"), ({"answers": "marker"}, "seldom clear")]
)
def test_a_green_that_is_out_of_reach_is_told_before_the_run(chosen, words, capsys):
    with caller() as server:
        run(server, "old", **chosen, game="dime", save_baseline="few.json", out="few")
        capsys.readouterr()
        arguments = ["--model=new", f"--humanbench-url={server.url}", "--humanbench-baseline=few.json"]
        main(["run", "studies", *arguments, "--humanbench-require-green", "--humanbench-dry-run"])
    assert words in " ".join("".join(capsys.readouterr()).split())


def test_a_finding_that_fails_on_the_further_wordings_stays_undecided(capsys):
    head = "def test_penny(sample, anchors):\n"
    write_project(Path.cwd(), STUDY.replace(head, f"{head}    assert sample.played[0].wording == 0, 'plain only'\n"))
    with caller(**RETRAINED) as server:
        gated(server)
    assert report_of().light == "amber" and "plain only" in capsys.readouterr().out


def test_a_finding_that_takes_a_fixture_stays_undecided_and_costs_no_call(tmp_path, capfd):
    write_project(
        tmp_path, STUDY.replace("def test_penny(sample, anchors)", "def test_penny(sample, anchors, tmp_path)")
    )
    with caller(**RETRAINED) as server:
        chosen = options(server, "new", wordings=None, units=24, baseline="old.json", require_green=True)
        assert (main(["run", "studies", *chosen]), report_of().light) == (1, "amber")
    assert "takes the pytest fixture tmp_path" in " ".join(capfd.readouterr().out.split())
    assert tosses(server) == each_of(penny=12, dime=12)


def test_a_finding_shares_the_second_look_of_another_that_reads_its_measure(tmp_path):
    again = STUDY[STUDY.index("@hb.finding(Penny()") : STUDY.index("@hb.finding(Dime()")]
    write_project(
        tmp_path, STUDY + again.replace("test_penny(sample, anchors)", "test_more(sample, anchors, tmp_path)")
    )
    with caller() as server:
        assert main(["run", "studies", *options(server, "new", wordings=12, save_baseline="new.json")]) == 0
    look = read_run(Path("reports/new")).second_look
    assert [len(case.measures) for case in look.cases] == [1, 1, 1] and not look.reasons
    assert len(json.loads(Path("reports/new/second-look.json").read_text())["measures"]) == 2


def test_parts_by_domain_take_their_second_looks_and_gate_as_the_whole():
    with caller(**WORSE) as server:
        with pytest.raises(hb.RequirementFailed):
            gated(server, seed=7, out="whole")
        for domain in ("copper", "silver"):
            gated(server, seed=7, domain=domain, part=True, out=domain)
            assert not report_of(f"{domain}/new")
    assert main(["merge", "copper", "silver", "--out", "reports"]) == 0
    assert main(["gate", "old.json", "reports"]) == 1
    assert report_of() == report_of("whole/new") and report_of().wordings == 48
    merged, whole = read_run(Path("reports/new")), read_run(Path("whole/new"))
    assert (merged.results.further_cells, merged.results.calls) == (whole.results.further_cells, 60)
    (merged.folder / "second-look.json").unlink()
    assert main(["gate", "old.json", "reports"]) == 4


def test_a_stored_run_serves_as_the_baseline_with_its_second_look(capsys):
    with caller(**WORSE) as server, pytest.raises(hb.RequirementFailed):
        gated(server, out="before")
    from_file = report_of("before/new")
    assert main(["gate", "before/old", "before"]) == 1
    assert report_of("before/new").rows == from_file.rows and not report_of("before/old")
    assert main(["gate", "before/new", "before/old"]) == 0
    assert main(["gate", "before", "before/new"]) == 4 and "has several" in capsys.readouterr().err


def test_a_drift_limit_fails_a_model_that_is_closer_to_people():
    with caller(shift=-0.1) as server:
        gated(server, require_green=True)
        with pytest.raises(hb.RequirementFailed, match="penny"):
            gated(server, max_drift=0.02)
    assert [main(["gate", "old.json", "reports", f"--max-drift={limit}"]) for limit in (0.09, 0.11)] == [1, 0]
    Path("humanbench.toml").write_text("max-drift = 0.09")
    assert main(["gate", "old.json", "reports"]) == 1


@pytest.mark.parametrize(
    ("chosen", "words"),
    [
        *(({"baseline": "old.json", "max_drift": bad}, "share of the answer's range") for bad in (0, 5, float("nan"))),
        ({"baseline": "old.json", "max_drift": "low"}, "max.drift"),
        ({"max_drift": 0.02}, "max-drift has no effect without a baseline"),
        ({"require_green": True}, "require-green has no effect without a baseline"),
        ({"waivers": "waivers.toml"}, "waivers has no effect without a baseline"),
        ({"part": True}, "part has no effect without a baseline"),
        ({"baseline": "old.json", "part": True}, "must share their seed"),
        ({"baseline": "old.json", "part": True, "seed": 1, "save_baseline": "new.json"}, "merged run"),
    ],
)
def test_options_that_cannot_be_kept_are_refused(chosen, words):
    with pytest.raises(hb.UsageError, match=words):
        hb.run("studies", model="classical:random", **chosen)


@pytest.mark.parametrize("answers", [None, "marker"])
def test_a_hosted_candidate_is_not_advised_a_mode_that_the_gate_refuses(answers):
    with pytest.raises(hb.UsageError, match=r"cannot give exact answers.*run the baseline's model again"):
        hb.run("studies", model="openai:any", baseline="old.json", answers=answers, dry_run=True)


def test_nor_is_a_server_that_turns_out_to_give_no_probabilities():
    with FakeServer() as server, pytest.raises(hb.UsageError, match="run the baseline's model again"):
        gated(server)


def test_options_that_only_the_second_look_met_keep_their_meaning():
    def choices(options, wording, *places):
        return Measure("cell", "pick", "pick", [Block([[each] for each in places], wording)], options=options)

    (stored, *_) = read_run(Path("before/old")).cases()
    case = Judged("old", stored.result, Evidence(measures={"pick": choices(["b", "c"], 0, 0, 1)}))
    look = SecondLook.of([FurtherCase(*case.key[1:], {"pick": choices(["a", "c"], 12, 0, 1)})])
    joined = look.joined_to([case])[0].evidence.measures["pick"]
    assert [joined.options[int(place)] for (place,) in joined.units] == ["b", "c", "a", "c"]
