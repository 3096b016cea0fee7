"""Which runs have a likeness, and how it ranks them."""

import json

import numpy as np
import pytest
from msgspec import to_builtins
from msgspec.structs import replace

import pytest_humanbench as hb
from anchor_sources.known_answers import exact
from pytest_humanbench.cli import main
from pytest_humanbench.evidence.blocks import Block
from pytest_humanbench.reports.terminal.likeness import roughness_notes
from pytest_humanbench.reports.terminal.summary import summary_lines
from pytest_humanbench.results import coverage, likeness
from pytest_humanbench.results.likeness import likeness_of, mean_distance, why_no_likeness
from pytest_humanbench.results.ranking import rank
from pytest_humanbench.results.runs import read_runs
from pytest_humanbench.results.tiers import Unjudged
from pytest_humanbench.studies.battery import packaged_studies
from support.likeness import drawn_rates, exact_rates, family, measured
from support.players import anchors

BATTERY = ["dictator", "ml2_side_effect", "ml2_trolley_footbridge", "choices13k"]
RATES = np.linspace(0.1, 0.9, 100)


def play(out, model="classical:reciter", game=BATTERY):
    return hb.run(model=model, game=game, profile="quick", perturbation="baseline", units=360, out=out)


@pytest.fixture(scope="module")
def small_battery():
    """Four studies stand for the whole."""
    with pytest.MonkeyPatch.context() as patch:
        for module in (coverage, likeness):
            patch.setattr(module, "packaged_studies", lambda: {id: packaged_studies()[id] for id in BATTERY})
        yield


@pytest.fixture(scope="module")
def whole(small_battery, tmp_path_factory):
    return play(tmp_path_factory.mktemp("whole"))


def test_a_whole_profile_has_a_likeness_wherever_its_results_stand(whole):
    found, stored = whole.likeness, json.loads((whole.folder / "results.json").read_text())
    assert min(found.levels, found.effects) > 85 and found.value == found.variants and not found.follows_variants
    assert stored["likeness"] == json.loads(json.dumps(to_builtins(found))) and "score" not in stored
    assert set(found.domains) == {each["domain"] for each in stored["findings"]} == {"moral", "risk", "social"}
    assert f"likeness {round(found.value)} [" in repr(whole) and f"variants {round(found.variants)}" in repr(whole)
    out = whole.folder.parent
    assert "| Likeness \\[90%\\] | Rank | Levels | Effects | Variants |" in (out / "leaderboard.md").read_text()
    (group,) = json.loads((out / "leaderboard.json").read_text())["groups"]
    assert (group["ranked_by"], group["entries"][0]["likeness"]) == ("likeness", stored["likeness"])
    assert f"likeness {round(found.value)}, " in next(out.glob("badges/*.json")).read_text()


def test_its_summary_has_a_row_for_each_domain_and_every_finding_only_if_asked(whole):
    (run,) = read_runs([whole.folder])
    brief, verbose = ("\n".join(summary_lines(run, verbose)) for verbose in (False, True))
    assert "\nmoral " in brief and "choices13k.tracking: its rates move by" in brief
    assert "ml2_side_effect.level_harm" not in brief and "ml2_side_effect.level_harm" in verbose


def test_a_likeness_of_few_families_is_called_rough(whole):
    (run,) = read_runs([whole.folder])
    (note,) = roughness_notes(run.results)
    assert note in summary_lines(run) and "likeness is rough" in (whole.folder.parent / "leaderboard.md").read_text()
    assert not roughness_notes(replace(run.results, by_study=run.results.by_study * 9))


def test_parts_have_a_distance_and_their_merger_the_likeness_of_the_whole(whole, tmp_path):
    parts = [play(tmp_path / name, game=games) for name, games in (("a", BATTERY[:2]), ("b", BATTERY[2:]))]
    assert [part.likeness for part in parts] == [None, None]
    assert parts[0].distance.value < parts[0].distance.sites < parts[0].distance.uniform
    assert "only part of the profile was played, without dictator" in (tmp_path / "b/leaderboard.md").read_text()
    assert main(["merge", str(tmp_path / "a"), str(tmp_path / "b"), "--out", str(tmp_path / "merged")]) == 0
    assert hb.load(tmp_path / "merged").likeness == whole.likeness


def test_a_deselected_finding_leaves_none_only_if_likeness_reads_it(whole):
    findings = read_runs([whole.folder])[0].results.findings

    def gap(id, kind):
        return coverage.gap_in_profile(findings, [Unjudged(id, "", kind, 3, ["baseline"], ["baseline"])])

    assert "without dictator.other" in gap("dictator.other", "distribution")
    assert gap("dictator.other", "mechanism") == gap("own_study.other", "distribution") == ""
    unable = [replace(each, verdict="not_applicable") if each.game == "dictator" else each for each in findings]
    assert "only 3 of the 4" in coverage.gap_in_profile(unable, [])


def model(whole, name, variants, valid_share=1.0):
    """The stored run as a model that follows the family by this much."""
    (run,) = read_runs([whole.folder])
    own = family("choices13k", RATES, [1_000] * 100, exact_rates(0.5 + variants * (RATES - 0.5)))
    studies = [replace(each, effects=own.effects) if each.family else each for each in run.results.by_study]
    studies = [replace(each, valid_share=valid_share) for each in studies]
    run.results = replace(run.results, model=name, reference=False, by_study=studies, likeness=likeness_of(studies))
    return run


def test_models_are_ranked_by_likeness_unless_too_few_answers_are_valid(whole):
    models = [model(whole, *each) for each in (("a", 0.1), ("b", 0.4), ("c", 0.401), ("silent", 1, 0.7))]
    (group,) = rank([*models, *read_runs([whole.folder])]).groups
    assert [(entry.name, entry.ranks) for entry in group.entries] == [
        ("c", (1, 2)), ("b", (1, 2)), ("a", (3, 3)), ("silent", None), ("classical:reciter", None),
    ]  # fmt: skip
    assert group.entries[3].not_ranked and not group.entries[3].results.likeness.follows_variants
    assert group.entries[4].results.likeness == whole.likeness


def test_a_users_own_study_has_no_part_in_likeness(whole):
    studies = read_runs([whole.folder])[0].results.by_study
    assert likeness_of([*studies, family("own", RATES, [1_000] * 100, exact_rates(RATES))]) == whole.likeness


def test_one_draw_of_each_problem_gives_no_likeness(whole):
    published = [each for each in read_runs([whole.folder])[0].results.by_study if not each.family]
    once = family("choices13k", RATES, [1_000] * 100, drawn_rates([1, 0] * 50, [1] * 100))
    assert "drawn at least twice" in why_no_likeness([*published, once])
    assert "no family" in why_no_likeness(published)


@pytest.mark.parametrize("silence", [Block([None] * 20), Block([[7.0]], probabilities=[1.0], allowed_mass=[0.01])])
def test_a_study_without_a_valid_answer_earns_nothing_and_has_no_distance(silence):
    study = measured(
        "ml2_side_effect", [(anchors()[f"ml2_side_effect.{each}"], [silence]) for each in ("harm", "help")]
    )
    terms = study.terms
    assert (terms.levels.model, terms.effects.model, terms.valid_share) == (terms.levels.uniform, 0, 0)
    assert mean_distance([study]) is None


def test_held_out_sites_are_the_yardstick_only_of_the_conditions_that_they_played():
    own = [(anchors()[f"ml2_side_effect.{each}"], exact(np.arange(1.0, 8), np.ones(7))) for each in ("harm", "help")]
    both, one, held_out = measured("s", own).terms, measured("s", own[:1]).terms, own[0][0].study.held_out
    assert (both.levels.sites, both.effects.sites) == (held_out.level_error, held_out.effect_credit)
    assert one.levels.sites == pytest.approx(0.013, abs=1e-4) and one.effects is None
    assert (both.levels.model, both.distance) == pytest.approx((both.levels.uniform, both.uniform_distance))


def test_the_interval_of_a_distance_covers_that_of_the_models_population():
    anchor, rng = anchors()["ml2_side_effect.harm"], np.random.default_rng(0)
    values, shares = np.arange(1.0, 8), np.array([3, 3, 2, 2, 2, 1, 1]) / 14
    truth = measured("s", [(anchor, exact(values, shares))]).terms.distance
    samples = ([Block(rng.choice(values, (60, 1), p=shares).tolist())] for _ in range(300))
    lows, highs = np.array([mean_distance([measured("s", [(anchor, each)])]).interval for each in samples]).T
    assert 0.85 <= np.mean((lows <= truth) & (truth <= highs)) <= 0.95
