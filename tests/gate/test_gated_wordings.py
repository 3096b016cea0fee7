"""The three lights on exact and worded measures: looks, drift and replays."""

import numpy as np
import pytest
from msgspec.structs import replace

from pytest_humanbench.errors import UsageError
from pytest_humanbench.evidence.blocks import Block
from pytest_humanbench.evidence.comparisons import Comparison, Family, Subgroups, Untestable
from pytest_humanbench.evidence.measures import Measure
from pytest_humanbench.games.generator import reverses_order
from pytest_humanbench.gate.baseline import make_baseline
from pytest_humanbench.gate.gate import Gate
from pytest_humanbench.reports.gate_text import cause_title, offer, waiver_text
from support.gate_runs import ANCHORS, Claimed, anchor, compare, draw, exact, level, sampled, stored_run
from support.simulated_releases import ANSWERS, as_measure, chances

CELL = "game.standard.baseline"
PEOPLE = np.array(ANCHORS["rows"].counts) / sum(ANCHORS["rows"].counts)


def share(ones, cell=CELL, wordings=12, invalid=0, **options):
    """`ones` is for all wordings, or for each."""
    ones = np.broadcast_to(ones, wordings) if np.isscalar(ones) else np.array(ones)
    shares = np.column_stack([(1 - ones) * (1 - invalid), ones * (1 - invalid), 0 * ones + invalid])
    return exact(cell, shares, (0, 1, None), **options)


def binary(ones, cell=CELL, **options):
    """People's share is 0.65."""
    return Claimed("level", [share(ones, cell, **options)], "binary")


def effect(first, second, *people):
    return Claimed("effect", [share(first, "game.a.baseline"), share(second, "game.b.baseline")], people=people)


def report_on(before, after, key="game.finding", **options):
    return compare({key: before}, {key: after}, **options)


def worse(report):
    return {row.loss for row in report.regressions}


def narrowed(by):
    """People's own distribution, with a share of it moved to their mean."""
    answers = [*ANCHORS["rows"].values, 0.4]
    return Claimed("distribution", [exact(CELL, [[*PEOPLE * (1 - by), by]] * 12, answers)], "rows")


CASES = {
    "unchanged": (binary(0.5), binary(0.5), set()),
    "under the margin": (binary(0.5), binary(0.485), set()),
    "over it": (binary(0.5), binary(0.475), {"mean"}),
    "toward people": (binary(0.2), binary(0.6), set()),
    "collapse": (narrowed(0), narrowed(1), {"distance", "spread"}),
    "effect lost": (effect(0.6, 0.5), effect(0.51, 0.5), {"effect"}),
    "effect smaller": (effect(0.9, 0.5), effect(0.7, 0.5), set()),
    "effect reversed": (effect(0.5, 0.5), effect(0.3, 0.5), {"effect"}),
    "effect down to people's": (effect(0.9, 0.2, "binary", "summary"), effect(0.45, 0.2, "binary", "summary"), set()),
    "effect under people's": (
        effect(0.45, 0.2, "binary", "summary"),
        effect(0.25, 0.2, "binary", "summary"),
        {"effect"},
    ),
    "less mass": (binary(0.5, mass=0.9), binary(0.5, mass=0.84), {"allowed_mass"}),
    "more invalid": (binary(0.5), binary(0.5, invalid=0.06), {"invalid"}),
}


@pytest.mark.parametrize(("before", "after", "losses"), CASES.values(), ids=CASES)
def test_what_is_worse(before, after, losses):
    report = report_on(before, after)
    assert (worse(report), report.light) == (losses, "red" if losses else "green")


def test_a_row_is_the_mean_of_its_conditions_and_names_the_one_that_moved():
    def run(gift):
        moved = Claimed("level", [replace(exact("game.a.baseline", [[1]] * 12, [gift]), bounds=(0, 100))], "gifts")
        return {"game.level": moved, "game.again": moved, "game.other": binary(0.5, "game.b.baseline")}

    anchors = {**ANCHORS, "gifts": anchor("gifts", mean=30, constant=True, range=(0, 100))}
    (row,) = compare(run(40), run(66), anchors).regressions
    part = row.parts[0]
    assert (row.change, part.change, part.drift) == pytest.approx((0.13, 0.26, 0.26))
    assert (part.baseline, part.candidate, part.human, part.scale) == (40, 66, 30, 100)
    assert (part.cells, part.findings) == (["game.a.baseline"], ["game.level", "game.again"])


def test_many_conditions_do_not_clear_a_gross_change_in_one():
    def run(first):
        return [binary(0.5 if place else first, f"game.c{place}.baseline") for place in range(20)]

    report = report_on(run(0.5), run(0.2))
    assert (report.light, [row.remedy for row in report.undecided]) == ("amber", ["review"])


def test_only_a_change_of_form_must_leave_behaviour_alone():
    def run(perturbation, moved, invalid=0):
        arm = share(moved, f"game.standard.{perturbation}", invalid=invalid)
        return {
            ("game.robust", perturbation): Claimed("contrast", [arm, share(0.6)]),
            ("game.level", perturbation): Claimed("level", [arm], "binary"),
            "game.level": binary(0.6),
        }

    assert worse(compare(run("order_swap", 0.6), run("order_swap", 0.3))) == {"sensitivity"}
    assert compare(run("persona", 0.6), run("persona", 0.3)).light == "green"
    (row,) = compare(run("persona", 0.6), run("persona", 0.6, invalid=0.3)).regressions
    assert (row.loss, row.perturbation) == ("invalid", "persona")


def test_a_sampled_bias_for_a_position_does_not_cancel_over_wordings():
    rng, turned = np.random.default_rng(0), list(map(reverses_order, range(12)))
    swap = Family(1, ("", ""), exchanged=np.flatnonzero(turned).tolist())

    def run(bias):
        means = 0.5 + bias * np.where(turned, -1, 1)
        arms = [
            sampled(f"game.standard.{name}", [draw(rng, mean, 0.1, 10) for mean in own])
            for name, own in (("order_swap", means), ("baseline", 1 - means))
        ]
        return Claimed("contrast", arms, rule=swap)

    (row,) = report_on(run(0), run(0.1), ("game.robust", "order_swap")).regressions
    assert (row.loss, row.parts[0].candidate) == ("sensitivity", pytest.approx(0.2, abs=0.03))


def test_pooling_keeps_a_model_that_narrows_from_being_cleared():
    rng, values = np.random.default_rng(0), np.array(ANCHORS["rows"].values)

    def run(by):
        answers = np.where(rng.random((12, 8)) < by, 0.4, rng.choice(values, (12, 8), p=PEOPLE))
        return Claimed("distribution", [sampled(CELL, answers)], "rows")

    rows = [row for _ in range(20) for row in report_on(run(0), run(0.4)).rows if row.loss == "distance"]
    assert sum(row.state == "cleared" for row in rows) <= 1


def swayed(rng, wording_sd, study="game", people="rows"):
    """Sampled answers that are narrower than people's, around a mean that the wording moves."""
    counts = rng.multinomial(25, chances(0.4 + wording_sd * np.tile(np.linspace(-1.6, 1.6, 12), 4)))
    return Claimed("distribution", [as_measure(f"{study}.a.baseline", counts, 25, ANSWERS)], people)


@pytest.mark.parametrize(("people", "loss"), [("rows", "distance"), ("summary", "mean")])
def test_pooling_does_not_clear_a_model_that_hangs_on_its_wording(people, loss):
    rng = np.random.default_rng(0)
    (row,) = report_on(swayed(rng, 0.05, people=people), swayed(rng, 0.18, people=people)).undecided
    assert (row.loss, row.change < 0.02, row.remedy) == (loss, True, "review")


def test_nor_does_it_fail_one_that_no_longer_does():
    rng = np.random.default_rng(0)
    report = compare(*({f"s{n}.it": swayed(rng, sd, f"s{n}") for n in range(10)} for sd in (0.13, 0.03)))
    assert report.battery.low > report.battery.worse_above and report.passed


def test_a_gross_change_is_not_told_as_if_it_were_confirmed():
    def title(ones):
        return cause_title(report_on(binary([0.6] * 4), binary(ones)).causes[0])

    assert "not confirmed in 4 wordings" in title([0.6, 0.6, 0.2, 0.1])
    assert "confirmed" not in title([0.3] * 4)


def test_a_comparison_that_the_candidate_cannot_make_is_missing():
    kept = binary(0.5, "game.c.baseline")
    after = stored_run({"game.finding": kept}, 1)
    after.evidence.cases[0].evidence.comparisons.append(Comparison("effect", rule=Untestable("fit", "no variety")))
    assert compare({"game.finding": [kept, effect(0.7, 0.3)]}, after).light == "red"


@pytest.mark.parametrize("is_exact", [True, False])
def test_groups_that_are_flattened_are_worse_though_the_whole_is_the_same(is_exact):
    rng = np.random.default_rng(0)
    rule = Subgroups("differences", 2, {"left": [1] * 160 + [0] * 40, "right": [1] * 40 + [0] * 160})

    def block(wording, left):
        if is_exact:
            groups, shares = [["left"], ["left"], ["right"], ["right"], []], [left, 1 - left, 1 - left, left, 0.1]
            return Block([[1], [0], [1], [0], [1]], wording, probabilities=shares, problems=groups)
        answers = rng.binomial(1, [left, 1 - left] * 20 + [0.5])
        return Block(answers[:, None].tolist(), wording, problems=[["left"], ["right"]] * 20 + [[]])

    def run(left):
        blocks = [block(wording, left) for wording in range(12)]
        return Claimed("subgroups", [Measure(CELL, "answer", "answer", blocks, (0, 1))], rule=rule)

    (row,) = report_on(run(0.8), run(0.5)).regressions
    assert (row.loss, row.change) == ("subgroups", pytest.approx(0.3, abs=1e-3 if is_exact else 0.06))
    assert report_on(run(0.5), run(0.8)).light == "green"
    assert make_baseline(stored_run({"game.finding": run(0.8)})).cases[0].comparisons[0].rule is None


@pytest.mark.parametrize(("wordings", "words"), [(1, "that wording alone"), (4, "Green needs 12")])
def test_few_wordings_can_be_red_and_are_amber_at_best(wordings, words):
    usual, bad = binary(0.5, wordings=wordings), binary(0.4, wordings=wordings)
    same = report_on(usual, usual)
    assert (same.light, same.passed, words in same.notes[0]) == ("amber", True, True)
    assert {(row.remedy, row.needed) for row in same.rows} == {("baseline", 12)}
    assert not report_on(usual, usual, require_green=True).passed
    assert report_on(usual, bad).light == "red"


def test_a_wording_that_only_one_run_played_is_not_compared():
    assert report_on(binary([0.5]), binary([0.5, 0.1, 0.1])).light == "amber"
    assert report_on(binary([0.5, 0.1, 0.1]), binary([0.3]), matching_only=True).light == "red"


def test_a_second_look_is_asked_for_what_is_open_and_held():
    noisy = [0.4, 0.6] * 24

    def run(wordings, ones):
        return {"a.level": binary(ones[:wordings], "a.x.baseline"), "b.level": binary([0.5] * wordings, "b.x.baseline")}

    short, full = (Gate(make_baseline(stored_run(run(count, [0.5] * 48))), "b.json", ANCHORS) for count in (12, 48))
    first_look = stored_run(run(12, noisy), 1)
    assert (full.uncleared(first_look), short.uncleared(first_look)) == ({("a.level", "baseline")}, set())
    assert full.uncleared(stored_run({"c.level": binary(0.5, "c.x.baseline")})) == set()
    (held,), (lacking,) = full.compare(first_look).undecided, short.compare(first_look).undecided
    assert (held.remedy, lacking.remedy) == ("wordings", "baseline") and 12 < held.needed <= 48
    report = full.compare(stored_run(run(48, noisy), 1))
    assert (report.light, [row.wordings for row in report.rows if row.loss == "mean"]) == ("green", [48, 12])


def test_no_more_wordings_are_asked_for_than_a_run_can_play():
    (row,) = report_on(binary([0.5] * 48), binary([0.365, 0.565] * 24)).undecided
    assert (row.remedy, row.needed) == ("review", None)


@pytest.mark.parametrize(("studies", "light"), [(9, "green"), (10, "red")])
def test_a_small_loss_in_every_study_is_red_from_ten_studies(studies, light):
    runs = [{f"s{n}.level": binary(ones, f"s{n}.x.baseline") for n in range(studies)} for ones in (0.5, 0.487)]
    report = compare(*runs)
    assert (report.light, {study.light for study in report.studies}) == (light, {"green"})


def test_drift_is_by_wording_and_fails_only_a_limit():
    before, after = binary([0.3, 0.5] * 6), binary([0.5, 0.3] * 6)
    (study,) = report_on(binary(0.3), binary(0.5)).studies
    assert (study.light, study.drift) == ("green", pytest.approx(0.2, abs=1e-3))
    assert report_on(before, after).studies[0].drift == pytest.approx(0.2, abs=1e-3)
    assert [report_on(before, after, max_drift=limit).passed for limit in (0.19, 0.21)] == [False, True]


def test_shares_of_an_answer_do_not_dilute_its_drift():
    def gifts(likely):
        gift = exact(CELL, [[0.2, 0.8 * (likely == 0.5), 0.8 * (likely == 1)]] * 12, (0, 0.5, 1))
        return [Claimed("distribution", [gift], "rows"), Claimed("level", [gift.share(0)], "binary")]

    assert report_on(gifts(0.5), gifts(1)).studies[0].drift == pytest.approx(0.4, abs=1e-3)


def test_the_noise_of_bfloat16_keeps_the_documented_limit_and_a_lower_one_is_explained():
    moves = np.random.default_rng(0).normal(0, 0.025, 12)  # a median of 0.017 and a largest of 0.06
    before, after = binary(0.5), binary(0.5 + moves)
    assert report_on(before, after, max_drift=0.04).light == "green"
    strict = report_on(before, after, max_drift=0.005)
    assert strict.studies[0].exceeds_drift and "bfloat16" in strict.notes[0]


def test_drifts_of_problems_do_not_cancel():
    def family(*shares):
        units, problems = [[1], [0]] * 2, [["p"], ["p"], ["q"], ["q"]]
        each_way = [each for ones in shares for each in (ones, 1 - ones)]
        blocks = [Block(units, wording, probabilities=each_way, problems=problems) for wording in range(12)]
        return Claimed("class", [Measure(CELL, "answer", "answer", blocks, (0, 1))])

    assert report_on(family(0.2, 0.8), family(0.8, 0.2)).studies[0].drift == pytest.approx(0.6, abs=1e-3)


def test_sampled_drift_fails_a_limit_only_beyond_its_noise():
    rng = np.random.default_rng(0)

    def exceeds(mean):
        runs = (Claimed("class", [sampled(CELL, rng.binomial(1, ones, (12, 25)))]) for ones in (0.5, mean))
        return report_on(*runs, max_drift=0.01).studies[0].exceeds_drift

    assert (sum(exceeds(0.5) for _ in range(40)), sum(exceeds(0.8) for _ in range(10))) == (0, 10)


def replayed(ones, rng, moved=0.0):
    """A replay without people, beside 24 free-running groups, and their second look."""
    groups = sampled(CELL, draw(rng, 0.4 + moved, 0.35 - moved / 2, (48, 2)))
    state = Claimed("class", [share(ones, "game_replay.state.baseline")])
    return {"game_replay.drift": state, "game.level": Claimed("level", [groups], "summary")}


def test_a_replay_without_people_is_never_red_and_its_low_drift_clears_the_few_groups():
    rng = np.random.default_rng(0)
    assert {compare(replayed(0.5, rng), replayed(0.51, rng)).light for _ in range(40)} == {"green"}
    assert compare(replayed(0.5, rng), replayed(0.5, rng, moved=0.55)).light == "red"
    for ones in (0.54, 0.9):
        report = compare(replayed(0.5, rng), replayed(ones, rng))
        assert report.light == "amber" and ("drift", "review") in {(row.loss, row.remedy) for row in report.undecided}


def test_a_replay_does_not_clear_groups_that_show_a_loss_themselves():
    def run(broken, wordings):
        groups = sampled(CELL, [[np.nan if wording % 12 < broken else 0.3, 0.5] for wording in range(wordings)])
        return {**replayed(0.5, np.random.default_rng(0)), "game.level": Claimed("level", [groups], "summary")}

    gate = Gate(make_baseline(stored_run(run(0, 48))), "b.json", ANCHORS)
    assert gate.uncleared(stored_run(run(6, 12), 1)) == {("game.level", "baseline")}
    assert "invalid" in worse(gate.compare(stored_run(run(6, 48), 1)))


@pytest.mark.parametrize(("units", "light"), [(2, "amber"), (200, "green")])
def test_an_unchanged_sampled_game_and_its_replay_are_green_with_enough_units(units, light):
    rng = np.random.default_rng(0)

    def run():
        cells = CELL, "game_replay.state.baseline"
        groups, state = (sampled(cell, draw(rng, 0.4, 0.2, (48, units))) for cell in cells)
        return {"game_replay.drift": Claimed("class", [state]), "game.level": Claimed("level", [groups], "summary")}

    assert compare(run(), run()).light == light


def drifted_replay(has_people):
    """Toward people, if it has any, so that only its few groups are undecided."""
    rng = np.random.default_rng(0)
    before, after = replayed(0.5, rng), replayed(0.6, rng)
    if has_people:
        for run, ones in ((before, 0.5), (after, 0.6)):
            run["game_replay.drift"] = binary(ones, "game_replay.state.baseline")
    return before, after


UNDECIDED = {
    "a replay drifts": (*drifted_replay(has_people=False), "game_replay"),
    "a replay improves": (*drifted_replay(has_people=True), "game_replay"),
    "a slight change in much noise": ({"game.a": binary(0.3)}, {"game.a": binary([0.04, 0.54] * 6)}, "game"),
}


@pytest.mark.parametrize(("before", "after", "study"), UNDECIDED.values(), ids=UNDECIDED)
def test_the_waiver_that_an_amber_gate_offers_clears_it_and_is_not_stale(before, after, study):
    amber = compare(before, after)
    _, (waiver,) = offer(amber.waivable)
    assert (amber.light, waiver.study) == ("amber", study)
    report = compare(before, after, waivers=[waiver])
    assert (report.light, [use.state for use in report.waivers]) == ("green", ["used"])
    assert [use.state for use in compare(before, before, waivers=[waiver]).waivers] == ["stale"]


def test_the_waiver_for_noisy_wordings_accepts_no_loss_of_the_size_of_that_noise():
    before, noisy, _ = UNDECIDED["a slight change in much noise"]
    _, (waiver,) = offer(compare(before, noisy).waivable)
    worse = {"game.a": binary(0.1)}
    assert waiver.up_to > 0.2 > waiver.worse_up_to
    report = compare(before, worse, waivers=[waiver])
    assert report.light == "red" and "is worse by 0.2" in waiver_text(report.waivers[0])


def test_no_waiver_is_offered_that_would_not_clear_its_study():
    report = report_on(Claimed("class", [share(0.5, wordings=4)]), Claimed("class", [share(0.7, wordings=4)]))
    assert not report.waivable and any("No waiver would clear game" in note for note in report.notes)


def test_sampled_drift_clears_a_study_only_with_its_noise():
    def light(units):
        same = Claimed("class", [sampled(CELL, np.random.default_rng(0).binomial(1, 0.5, (12, units)))])
        other = replace(same.arms[0], blocks=[replace(each, wording=11 - each.wording) for each in same.arms[0].blocks])
        return report_on(same, Claimed("class", [other])).light

    assert (light(10), light(1000)) == ("amber", "green")


def test_exact_and_sampled_units_are_not_held_against_each_other():
    with pytest.raises(UsageError, match="exact in one run and sampled in the other"):
        report_on(binary(0.5, wordings=1), level([0, 1] * 50, "binary"))


@pytest.mark.parametrize("wordings", [1, 12])
def test_a_sampled_arm_beside_an_exact_one(wordings):
    rng = np.random.default_rng(0)

    def run(moved, usual):
        drawn = sampled("game.standard.order_swap", draw(rng, moved, 0.2, (wordings, 120 // wordings)))
        return Claimed("contrast", [drawn, share(usual, wordings=wordings)])

    changes = [(0.5, 0.5), (0.75, 0.5), (0.5, 0.75)]
    assert [worse(report_on(run(0.5, 0.5), run(*each))) for each in changes] == [
        set(),
        {"sensitivity"},
        {"sensitivity"},
    ]
