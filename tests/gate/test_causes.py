"""Causes and waivers, on runs in memory."""

import tomllib

import msgspec
import numpy as np
import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from pytest_humanbench.errors import UsageError
from pytest_humanbench.evidence.blocks import Block
from pytest_humanbench.evidence.measures import Measure
from pytest_humanbench.gate.baseline import make_baseline
from pytest_humanbench.gate.report import GatePart, GateReport
from pytest_humanbench.gate.setup import setup_of
from pytest_humanbench.gate.waiver_file import Waiver, read_waivers, waiver_lines
from pytest_humanbench.gate.waivers import Waivers
from pytest_humanbench.lab.journal import FORMAT, Header
from pytest_humanbench.lab.store import Call, CellLog
from pytest_humanbench.models.exchange import Reply
from pytest_humanbench.reports import gate_text as words
from pytest_humanbench.reports.gate_summary import gate_summary
from pytest_humanbench.reports.terminal.gate import game_tests, gate_closing_line, gate_lines
from pytest_humanbench.reports.terminal.screen import Screen
from support.gate_runs import Claimed, anchor, compare, stored_run

GIFTS = (0, 30, 50, 100, None)
USUAL, MOVED, FAR = (0.4, 0.3, 0.3, 0, 0), (0.14, 0.3, 0.3, 0.26, 0), (0, 0.3, 0.3, 0.4, 0)
NARROW, REFUSING = (0, 1, 0, 0, 0), (0.28, 0.21, 0.21, 0, 0.3)
ANCHORS = {"gift": anchor("gift", range=(0, 100), margin=10, values=[0, 30, 50], counts=[4000, 3000, 3000], n=10_000)}
CELL = "giving.standard.baseline"
WAIVER = Waiver(study="giving", change="answers", measure="gift", up_to=30, reason="Gives more, on purpose.")


def gifts(cell, chances):
    """The same in each of 12 wordings, but for a little more of the change in the sixth."""
    units = [None if gift is None else [gift] for gift in GIFTS]
    weights = np.add(1, np.multiply(0.01, [1, -1, 0, 0, -2, 2, *[0] * 6]))[:, None]
    by_wording = np.clip(USUAL + weights * np.subtract(chances, USUAL), 0, 1).tolist()
    blocks = [Block(units, wording, probabilities=own) for wording, own in enumerate(by_wording)]
    return Measure(cell, "gift", "gift", blocks, (0, 100))


def cases(usual=USUAL, swapped=USUAL, other=USUAL):
    """Five findings of two studies read the cell."""
    own, beside = gifts(CELL, usual), gifts("personas.selfish.baseline", other)
    return {
        "giving.level": Claimed("level", [own], "gift"),
        "giving.distribution": Claimed("distribution", [own], "gift"),
        "giving.keeps": Claimed("effect", [own.share(0)], null=0.1),
        ("giving.robustness", "order_swap"): Claimed("contrast", [gifts("giving.standard.order_swap", swapped), own]),
        "personas.effect": Claimed("effect", [beside, own], null=-20),
        "personas.level": Claimed("level", [beside], "gift"),
    }


def gated(*waivers, after=None, max_drift=None, **chances):
    return compare(cases(), after or cases(**chances), ANCHORS, waivers=waivers, max_drift=max_drift)


@pytest.fixture(scope="module")
def red():
    return gated(usual=MOVED)


def test_one_cell_that_moved_is_one_cause_however_many_findings_read_it(red):
    (cause,) = red.causes
    assert len(red.regressions) >= 4 and {row.game for row in red.regressions} == {"giving", "personas"}
    assert (cause.study, cause.cells, cause.studies) == ("giving", [CELL], ["giving", "personas"])
    assert {"giving.keeps", "giving.robustness", "personas.effect"} <= set(cause.findings)
    assert msgspec.json.decode(msgspec.json.encode(red), type=GateReport).causes == red.causes


def test_its_figures_are_in_the_answers_own_units(red):
    (cause,) = red.causes
    assert words.cause_figures(cause)[0] == "gift in standard: mean from 24 to 50 (people 24), worse by 26"
    assert words.part_text(replace(cause.parts[0], candidate=25)).endswith("26, which the overall mean mostly hides")
    assert words.answers_text(cause) == "answer 0 from 40% to 14% (people 40%); 100 from 0% to 26% (people 0%)"


def test_each_study_that_it_turned_red_fails_with_it(red, tmp_path):
    failures = dict(game_tests(red, tmp_path))
    assert len(failures) == 2 and all("worse by 26" in text for text in failures.values())


def test_two_studies_that_moved_are_two_causes_and_the_larger_is_first():
    assert [cause.study for cause in gated(usual=MOVED, other=FAR).causes][:2] == ["personas", "giving"]


def test_one_waiver_covers_all_that_depends_on_the_cell(tmp_path):
    report = gated(WAIVER, usual=MOVED)
    assert (report.light, report.causes) == ("green", [])
    (use,) = report.waivers
    assert use.state == "used" and use.size == pytest.approx(26, abs=0.1)
    for text in ("\n".join(gate_lines(report, tmp_path)), gate_summary(report)):
        assert "26 of up to 30. Reason: Gives more, on purpose." in text
    assert "1 change waived" in gate_closing_line(report)


@pytest.mark.parametrize(
    ("chances", "kind", "state"),
    [
        ({"usual": FAR}, "answers", "exceeded"),
        ({"usual": NARROW, "swapped": NARROW}, "spread", "used"),
        ({"usual": REFUSING}, "invalid", "stale"),
        ({"swapped": MOVED}, "sensitivity", "stale"),
        ({"other": MOVED}, "answers", "stale"),
    ],
)
def test_a_larger_change_or_another_still_fails_and_what_is_proposed_accepts_it(chances, kind, state, tmp_path):
    report = gated(WAIVER, **chances)
    (cause,) = report.causes
    assert (report.light, cause.kinds, report.waivers[0].state) == ("red", [kind], state)
    file = tmp_path / "waivers.toml"
    file.write_text("\n".join(["format = 1", *waiver_lines(cause.waivers)]).replace('reason = ""', 'reason = "Fine"'))
    proposed = read_waivers(file, make_baseline(stored_run(cases())).measure_keys)
    assert gated(WAIVER, *proposed, **chances).light == "green"


def test_a_share_of_the_answers_is_not_waived_beyond_the_size_of_the_answers():
    assert "giving.keeps" in gated(WAIVER, usual=FAR).causes[0].findings


def test_a_measure_that_rests_on_two_is_not_waived_with_one_of_them():
    def part(key):
        figures = {"scale": 100, "baseline": 0, "candidate": 10, "change": 0.1, "drift": 0.1, "findings": []}
        place = {"game": "giving", "perturbation": "baseline", "cells": [CELL], "moved": CELL}
        return GatePart(loss="effect", measure=key, key=key, **place, **figures)

    difference = part("(gift) minus (tip)")
    assert Waivers([WAIVER], [part("gift")]).covering(difference) == WAIVER.name
    assert Waivers([WAIVER], [part("gift"), part("tip")]).covering(difference) is None


def test_a_waiver_speaks_only_of_its_conditions():
    assert gated(replace(WAIVER, conditions=("other",)), usual=MOVED).light == "red"


def test_a_missing_study_is_a_cause_and_can_be_waived():
    fewer = {key: case for key, case in cases().items() if "personas" not in str(key)}
    (cause,) = gated(after=fewer).causes
    assert words.cause_title(cause) == "personas is missing 2 findings"
    report = gated(*cause.waivers, after=fewer)
    assert report.passed and [use.state for use in report.waivers] == ["used"]
    assert [use.state for use in gated(*cause.waivers).waivers] == ["stale"]


def test_drift_over_its_limit_is_a_cause_though_the_model_is_no_worse():
    report = compare(cases(other=MOVED), cases(), ANCHORS, max_drift=0.02)
    (cause,) = report.causes
    assert words.cause_figures(cause)[-1] == "gift in selfish: mean from 50 to 24, drifted by 26"
    assert compare(cases(other=MOVED), cases(), ANCHORS, max_drift=0.02, waivers=cause.waivers).passed


def test_a_stale_waiver_is_pointed_out(tmp_path):
    report = gated(WAIVER)
    assert report.passed and "1 stale waiver" in gate_closing_line(report)
    assert "Stale waiver: giving: answers of gift" in "\n".join(gate_lines(report, tmp_path))


GOOD = 'format = 1\n[[waiver]]\nstudy = "giving"\nchange = "answers"\nmeasure = "gift"\nup_to = 30\nreason = "Fine"\n'


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("format = 1", "", "needs format = 1"),
        ("format = 1", "format = 2", "Upgrade"),
        ("[[waiver]]", "[[waivers]]", "Did you mean 'waiver'"),
        ("[[waiver]]", "[waiver]", "two brackets"),
        ('"giving"', '"givng"', "waiver 1 .*Did you mean 'giving'"),
        ('"answers"', '"answer"', "Did you mean 'answers'"),
        ('"gift"', '"gifts"', "Did you mean 'gift'"),
        ('measure = "gift"', "", "needs the measure.*gift"),
        ("up_to", "upto", "Did you mean 'up_to'"),
        ("30", "inf", "a number above 0"),
        ("up_to = 30", "", "needs up_to"),
        ("up_to = 30", "up_to = 30\nworse_up_to = 40", "a number from 0 to 30"),
        ("30", '30\nconditions = ["standrd"]', "Did you mean 'standard'"),
        ('"Fine"', '" "', "reason is empty"),
        ('reason = "Fine"', "", "reason"),
        ('"answers"', '"invalid"', "For 30%, write 0.3"),
        ('"answers"', '"missing"', "Remove them"),
        ('"Fine"\n', '"Fine"\n' + GOOD.partition("\n")[2], "Keep one"),
    ],
)
def test_a_mistake_in_the_file_is_named(old, new, told, tmp_path):
    (tmp_path / "w.toml").write_text(GOOD.replace(old, new))
    with pytest.raises(UsageError, match=told):
        read_waivers(tmp_path / "w.toml", {CELL: {"gift"}})


def test_proposed_lines_keep_any_name_as_text():
    waiver = replace(WAIVER, measure='a "b" \\ \x7f\n[c] é 🙂', conditions=("x",))
    assert msgspec.convert(tomllib.loads("\n".join(waiver_lines([waiver])))["waiver"][0], Waiver) == waiver


def made(template="a", words="w", engine="vllm", temperature=0.7):
    server = {"engine": engine, "version": "1", "template": {"whole": template, "words": words}}
    return stored_run(cases(), weights="w1", server=server, sampling={"temperature": temperature, "top_p": 1})


@pytest.mark.parametrize(
    ("other", "told"),
    [
        ({"template": "b"}, "Differs: chat template. Same: weights, sampling, engine."),
        ({"temperature": 1}, "Differs: sampling (temperature 0.7 -> temperature 1). Same: weights, chat template,"),
        ({"engine": "local", "template": "b"}, "Differs: engine (vllm 1 -> local 1). Same: weights, chat template's"),
        ({"engine": "local", "words": "x"}, "Differs: chat template's words, engine"),
        ({"template": None}, "Same: weights, sampling, engine. Not known: chat template."),
    ],
)
def test_what_else_differs_is_told(other, told):
    assert words.difference_text(compare(made(), made(**other), ANCHORS)).startswith(told)


def test_a_servers_neutral_penalties_are_no_change_of_sampling():
    def sampling(service, **sent):
        run = stored_run(cases(), entry={"service": service}, sampling={"temperature": 1, **sent})
        return {name for name in setup_of(run.results) if name.startswith("sampling")}

    assert sampling("vllm", presence_penalty=0.0) == sampling("local") != sampling("vllm", presence_penalty=0.5)


def test_amber_names_what_is_undecided_and_what_would_decide_it(tmp_path):
    def few(case):
        return case._replace(arms=[replace(arm, blocks=arm.blocks[:4]) for arm in case.arms])

    small = {key: few(case) for key, case in cases().items()}
    report = compare(small, small, ANCHORS, require_green=True)
    assert "Undecided: giving, personas; about 12 wordings would decide it" in "\n".join(gate_lines(report, tmp_path))
    assert all("green is required" in failure for _, failure in game_tests(report, tmp_path))


HOSTILE = "<img src=x> [a](http://b.example) ``` @someone \x1b[2J\n::error::x"


@pytest.fixture(scope="module")
def with_prompts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    log = CellLog(folder, Header(FORMAT, CELL, "prompts", {}))
    for wording in range(12):
        request = {"messages": [{"role": "user", "content": f"{HOSTILE}\n```\nHow much, in wording {wording}?"}]}
        reply = Reply("", probabilities={"### 0": 0.1, "### 100": 0.9})
        log.add_call(Call(1, 1, 1, 1, None, "gift", wording, request, reply, wording=wording))
    log.close()
    after = stored_run(cases(usual=MOVED), 1, folder, model=HOSTILE)
    stale = replace(WAIVER, study="personas", reason=HOSTILE)
    return compare(stored_run(cases(other=MOVED)), after, ANCHORS, waivers=[stale], max_drift=0.02), folder


@pytest.mark.parametrize("width", [40, 80, 100, 200])
def test_a_red_screen_shows_a_prompt_and_a_waiver_at_any_width(with_prompts, width):
    lines = gate_lines(*with_prompts, screen=Screen(width, 50))
    assert len(lines) <= 50 and max(map(len, lines)) <= width
    text = " ".join(" ".join(lines).split())
    assert "in wording 5? reply: ### 100 (90%)" in text and "up_to = 29" in text
    assert "\x1b" not in text and not any(line.lstrip().startswith("::") for line in lines)


def test_the_summary_opens_with_the_light_and_keeps_text_as_text(with_prompts):
    text = gate_summary(with_prompts[0])
    assert text.startswith("## 🔴 RED, gate FAILED")
    html = MarkdownIt().render(text)
    assert html.count("&lt;img src=x&gt;") == 3 and "<img" not in html and "<a " not in html
    assert html.count("<pre>") == 2
