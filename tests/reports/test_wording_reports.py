"""What reports say of wordings, of findings that are not counted, and of shifts by level."""

import json

from msgspec.structs import replace

from pytest_humanbench.reports.site.publish import publish
from pytest_humanbench.reports.terminal.summary import NOT_COUNTED, ONE_WORDING, closing_line, summary_lines
from support.stored_runs import humanlike, store_run


def changing(id, **fields):
    def edit(cases):
        for case in cases:
            if case.result.id == id:
                case.result = replace(case.result, **fields)

    return edit


def published(tmp_path, *runs):
    publish(list(runs), tmp_path / "site")
    return (tmp_path / "site" / "leaderboard.md").read_text(encoding="utf-8")


def test_a_run_in_one_wording_says_so_wherever_it_is_shown(tmp_path):
    run = store_run(tmp_path / "a", "m", humanlike)
    assert ONE_WORDING in summary_lines(run) and "one wording" in closing_line(run.results)
    assert ONE_WORDING in published(tmp_path, run)


def test_the_spread_between_wordings_stands_beside_the_sampling_error(tmp_path):
    spread = changing("dictator.level", wordings=12, wording_sd=0.13, sampling_error=0.02, wordings_to_decide=30)
    run = store_run(tmp_path / "a", "m", humanlike, edit=spread)
    run.results.wordings = 12
    summary, page = "\n".join(summary_lines(run)), published(tmp_path, run)
    assert "an SD of 0.130 of its range; sampling gives it an error of 0.020" in summary
    assert "| dictator.level | 0.13 / 0.02 (30) |" in page
    assert ONE_WORDING not in summary + page


def test_a_finding_that_chance_passes_is_shown_and_adds_to_no_count(tmp_path):
    def held(counted):
        edit = changing("dictator.level", verdict="equivalent", counted=counted)
        run = store_run(tmp_path / str(counted), "m", humanlike, edit=edit)
        page = published(tmp_path / str(counted), run)
        assert (f"dictator.level ({NOT_COUNTED})" in "\n".join(summary_lines(run))) == (not counted)
        assert ("| level (not counted) |" in page) == (not counted)
        [entry] = json.loads((run.folder / "site" / "leaderboard.json").read_text())["groups"][0]["entries"]
        return entry["findings_held"], entry["findings"]

    assert held(True) == tuple(count + 1 for count in held(False))


def test_an_effect_that_people_lack_is_named_though_its_finding_is_not_counted(tmp_path):
    for verdict in ("different", "inconclusive"):
        edit = changing("dictator.level", kind="null", verdict=verdict, counted=False)
        run = store_run(tmp_path / verdict, "m", humanlike, edit=edit)
        for text in (closing_line(run.results), published(tmp_path / verdict, run)):
            assert ("1 effect where people have little or none" in text) == (verdict == "different")


def test_a_claim_that_bears_no_tier_is_not_shown_at_tier_0(tmp_path):
    def uncounted(cases):
        for case in cases:
            case.result = replace(case.result, counted=False)

    page = published(tmp_path, store_run(tmp_path / "a", "m", humanlike, edit=uncounted))
    assert "| dictator | none |\n" in page and "| dictator | 0 |\n" not in page


def test_a_shifted_contrast_is_not_excused_as_not_counted(tmp_path):
    shifted = changing("dictator.robustness", verdict="shifted")
    run = store_run(tmp_path, "m", humanlike, edit=shifted, perturbation=("baseline", "paraphrase"), size=12)
    assert "shifted        dictator.robustness[paraphrase]" in summary_lines(run)


def test_shifts_are_totalled_by_level_and_over_models(tmp_path):
    played = {"perturbation": ("baseline", "paraphrase", "agent_names", "moral_labels"), "size": 12}
    runs = [
        store_run(
            tmp_path / verdict, verdict, humanlike, edit=changing("dictator.robustness", verdict=verdict), **played
        )
        for verdict in ("robust", "shifted")
    ]
    assert (
        "Contrasts that shifted: 2 of 2 at the representation level and 1 of 1 at the design level."
        in summary_lines(runs[1])
    )
    page = published(tmp_path, *runs)
    assert "| representation | 0 of 2 | 2 of 2 | 2 of 4 |" in page
    assert "| design | 0 of 1 | 1 of 1 | 1 of 2 |" in page


def test_the_distance_between_human_sites_stands_beside_the_models(tmp_path):
    run = store_run(tmp_path / "a", "m", humanlike)
    [check] = next(each for each in run.results.findings if each.id == "dictator.distribution").checks
    assert 0.05 < check.site_distance < check.margin
    assert f"| dictator.distribution | {check.noise_floor:.3f} | {check.site_distance:.3f} |" in published(
        tmp_path, run
    )
