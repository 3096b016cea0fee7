"""The leaderboard for programs: leaderboard.json. The reference is made from the functions' docstrings."""

from typing import Any

from msgspec import to_builtins

from pytest_humanbench import __version__
from pytest_humanbench.reports.site.headline import mean_completion
from pytest_humanbench.reports.site.publication import Publication
from pytest_humanbench.reports.terminal.summary import baseline_findings, contrasts_by_level
from pytest_humanbench.results.ladder import ladder, replication, spreads
from pytest_humanbench.results.ranking import Entry, Group, short_name
from pytest_humanbench.results.runs import Results

FORMAT = 1


def leaderboard_json(publication: Publication, files: list[str]) -> dict[str, Any]:
    """The file has `format`, `version`, `groups`, `left_out` (each with `name` and `reason`) and `files`."""
    board = publication.board
    return {
        "format": FORMAT,
        "version": __version__,
        "groups": [_group(publication, group) for group in board.groups],
        "left_out": [{"name": name, "reason": reason} for name, reason in board.left_out.items()],
        "files": files,
    }


def _group(publication: Publication, group: Group) -> dict[str, Any]:
    """A group holds runs that can be ranked together.

    It has `profile`, `units`, `answers`, `battery`, `ranked_by`, `differs_in` and `entries`. Each rung of its `ladder`
    has `claim`, `tier`, `models` (at tier 1 or above), `families` (at 2 or above, and at 3) and `weak`. Each row of
    `between_models` has `cell`, `measure`, `sd` (in the answer's units) and `i_squared` (null if a model never varies).
    """
    lead = group.entries[0].results
    return {
        **{name: getattr(lead, name) for name in ("profile", "units", "answers", "battery")},
        "ranked_by": "likeness" if group.by_likeness else "distance",
        "differs_in": group.differs_in,
        "entries": [_entry(publication, entry) for entry in group.entries],
        "ladder": [rung._asdict() for rung in ladder([entry.results for entry in group.models])],
        "between_models": [
            {"cell": each.cell, "measure": each.measure, "sd": each.between.sd, "i_squared": each.between.i_squared}
            for each in spreads(publication.digests[entry.name].means for entry in group.models)
        ],
    }


def _entry(publication: Publication, entry: Entry) -> dict[str, Any]:
    """An entry is one run, under a unique `name`.

    It has `gate` (`light` and `passed`), `ranks` (best and worst; null if unranked), `tied_with`, `not_comparable`,
    `not_ranked`, `study_distances`, `findings_held` and `findings` (the counted ones), `not_counted`, `contrasts`,
    `contrasts_by_level`, `valid_share`, `claims` and `verdicts`. From results.json come `model`, `release`, `family`,
    `reference`, `tuned_on`, `partial`, `likeness`, `distance`, `tier`, `seed`, `finished`, `versions` and `wordings`.
    """
    results = entry.results
    baseline, figures = baseline_findings(results), publication.headline(entry)
    copied = ("release", "family", "reference", "tuned_on", "partial", "tier")
    return {
        "name": entry.name,
        "model": short_name(results.model),
        "gate": to_builtins(figures.gate),
        "ranks": entry.ranks,
        "tied_with": entry.tied_with,
        "not_comparable": entry.not_comparable or None,
        "not_ranked": entry.not_ranked or None,
        "likeness": to_builtins(results.likeness),
        "distance": to_builtins(results.distance),
        "study_distances": {each.study: each.distance for each in results.by_study},
        **_recorded(results),
        **{name: getattr(results, name) for name in (*copied, "seed", "finished", "versions")},
        "findings_held": figures.findings_held,
        "findings": figures.findings,
        "not_counted": [result.id for result in baseline if not result.counted],
        "wordings": results.wordings,
        "contrasts": figures.contrasts,
        "contrasts_by_level": {level: dict(counts) for level, counts in contrasts_by_level(results).items()},
        "valid_share": mean_completion(results),
        "claims": {
            claim.claim: {
                **{name: getattr(claim, name) for name in ("tier", "blocked_by", "weak")},
                "experiment": replication(entry, claim.claim),
            }
            for claim in results.claims
        },
        "verdicts": {result.id: result.verdict for result in baseline},
    }


def _recorded(results: Results) -> dict[str, Any]:
    """The entry of a format 1 run also has its number, as `score`, `score_interval` and `game_scores`."""
    score = results.recorded_score
    return {"score": score.value, "score_interval": score.interval, "game_scores": score.by_game} if score else {}
