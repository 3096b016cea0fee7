"""The leaderboard's table: people, the models, their earlier releases, and then the classical players."""

from collections.abc import Iterator, Sequence

from pytest_humanbench.errors import counted
from pytest_humanbench.reports.site.document import NOTHING, Grid, Paragraph, Row, Value
from pytest_humanbench.reports.site.drawing import Axis, Strip
from pytest_humanbench.reports.site.figures import PARTS, likeness_axis, points_or_nothing, share_or_nothing
from pytest_humanbench.reports.site.headline import lamp
from pytest_humanbench.reports.site.publication import UNIFORM, League, Standing
from pytest_humanbench.reports.terminal.likeness import distance_text, likeness_text, roughness_notes, share_text
from pytest_humanbench.reports.terminal.summary import (
    ONE_WORDING,
    baseline_findings,
    caveat,
    speaks_of_one_wording,
    spurious_effects,
)
from pytest_humanbench.results.likeness import Likeness, MeanDistance
from pytest_humanbench.results.ranking import Group
from pytest_humanbench.results.runs import Results
from pytest_humanbench.results.tiers import NAMES
from pytest_humanbench.stats.arrays import ROUNDING

SUBJECT = "How closely language models behave like people in behavioural experiments."
OTHER_SITE = "People from another site"
NONE_BEATS_CHANCE = "No model here is shown to be closer to people than random play, whatever its rank."
_LIKENESS, _DISTANCE, _SCORE = "Likeness [90%]", "Distance [90%]", "Score [90%]"
_PARTS_KEY = (
    "Levels compares the answers themselves with people's, Effects how they differ between conditions, and Variants "
    "how they follow problems that no text recites. "
)
_COLUMNS_KEY = (
    f"The tiers are {', '.join(f'{tier} {name}' for tier, name in enumerate(NAMES))}. A finding is one fact about "
    "people, and those that random play passes are not counted. Valid is the share of usable answers."
)


def league_title(league: League, place: int) -> str:
    return f"Group {place}" if league.group else f"Group {place}: earlier releases"


def design_text(league: League) -> str:
    if not (group := league.group):
        return recorded_design_text(league.design)
    lead = group.entries[0]
    results, games = lead.results, sorted(lead.by_game)
    facts = [
        f"Profile {results.profile}{caveat(results)}",
        *([f"{results.units:,} units a cell"] if results.units else []),
        *(["sized by a budget"] if results.budget_share is not None else []),
        f"{results.answers} answers" if group.models else "classical players only",
        *([counted(results.wordings, "wording")] if group.models else []),
        ", ".join(games) if len(games) <= 3 else f"{len(games)} studies",
        f"battery version {results.battery}",
    ]
    return "; ".join(facts) + "."


def recorded_design_text(design: dict[str, str]) -> str:
    readable = ("profile", "answer mode", "wordings", "battery version")
    return "; ".join(f"{name} {design[name]}" for name in readable if name in design).capitalize() + "."


def figure_of(standing: Standing, league: League) -> Likeness | MeanDistance | None:
    return standing.figures.likeness if league.by_likeness else standing.figures.distance


def axis_of(league: League) -> Axis:
    figures = filter(None, (figure_of(each, league) for each in league.standings))
    ends = [end for figure in figures for end in figure.interval]
    return likeness_axis(ends) if league.by_likeness else Axis.over([0, 0.3, *ends], padding=0.04)


def pen_of(standing: Standing) -> str:
    if (gate := standing.figures.gate) and not gate.passed:
        return "misses"
    return "plain" if standing.style or (standing.entry and standing.entry.not_ranked) else "accent"


def ranking(league: League, id: str = "") -> Grid:
    standings, axis = league.standings, axis_of(league)
    headers = [
        *["Gate"] * any(each.figures.gate for each in standings),
        *([_LIKENESS, "Rank", *map(str.title, PARTS)] if league.by_likeness else [_DISTANCE, "Rank"]),
        *[_SCORE] * any(each.entry and each.entry.results.recorded_score for each in standings),
        *("Tier", "Findings held", *["Robustness"] * (not league.by_likeness), "Valid"),
    ]

    def row(name: str | Value, style: str, values: dict[str, str | Value]) -> Row:
        return Row([name, *(values.get(header, "") for header in headers)], style)

    rows = [row(each.name, each.style, _values(each, league, axis)) for each in standings]
    rows.insert(0, row(OTHER_SITE, "people", _people(league, axis)))
    if not any(each.entry and each.entry.results.model == UNIFORM for each in standings):
        rows += [row(name, "reference", values) for name, values in _mindless(league, axis)]
    return Grid(["Model", *headers], rows, id)


def _values(standing: Standing, league: League, axis: Axis) -> dict[str, str | Value]:
    figures, entry, contrasts = standing.figures, standing.entry, standing.figures.contrasts
    robustness = f"{contrasts['robust']} of {contrasts['all']} robust, {contrasts['shifted']} shifted"
    figure: str | Value = "none"
    if entry and entry.not_comparable:
        figure = "not comparable"
    elif found := figure_of(standing, league):
        text = likeness_text(found) if isinstance(found, Likeness) else distance_text(found)
        strip = _strip(league, axis).interval(found.value, *found.interval, pen_of(standing))
        figure = Value(text + figures.caveat, drawing=strip.svg())
    is_unmarked = standing.style == "reference" and not figures.gate
    return {
        "Rank": _rank(standing),
        "Gate": "" if is_unmarked else lamp(figures.gate, f"{standing.name.link}#gate" if entry else ""),
        _LIKENESS: figure,
        _DISTANCE: figure,
        **{part.title(): points_or_nothing(getattr(figures.likeness, part, None)) for part in PARTS},
        _SCORE: _score(standing),
        "Tier": Value(figures.tier_text, tip=NAMES[figures.tier]),
        "Findings held": figures.held_text,
        "Robustness": robustness if contrasts["all"] else NOTHING,
        "Valid": share_or_nothing(figures.valid_share),
    }


def _rank(standing: Standing) -> Value:
    if (entry := standing.entry) is None:
        return Value("earlier")
    if entry.ranks:
        best, worst = entry.ranks
        return Value(str(best) if best == worst else f"{best}–{worst} (tie)", tip=", ".join(entry.tied_with))
    return Value("reference" if entry.results.reference else "not ranked" if entry.not_ranked else NOTHING)


def _score(standing: Standing) -> str:
    entry = standing.entry
    if entry and entry.not_comparable:
        return "not comparable"
    if not (score := entry.results.recorded_score if entry else None):
        return "none"
    return f"{score.value:.0f} [{score.interval[0]:.0f}, {score.interval[1]:.0f}]{standing.figures.caveat}"


def _strip(league: League, axis: Axis) -> Strip:
    strip = Strip(axis).rule(0)
    return strip.rule(100) if league.by_likeness else strip


def _yardstick(league: League, axis: Axis, value: float, text: str) -> Value:
    return Value(text, drawing=_strip(league, axis).interval(value, None, None, "plain").svg())


def _first_distance(standings: Sequence[Standing]) -> MeanDistance | None:
    """The one that covers the most studies, since a model may have left some unanswered."""
    distances = [each.figures.distance for each in standings if each.figures.distance]
    return max(distances, key=lambda distance: distance.studies, default=None)


def _people(league: League, axis: Axis) -> dict[str, str | Value]:
    """Nobody ran them: they define the scale of likeness, and their distance comes from multi-site studies."""
    if league.by_likeness:
        return {_LIKENESS: _yardstick(league, axis, 100, "100 by definition"), **{p.title(): "100" for p in PARTS}}
    distance = _first_distance(league.standings)
    if distance is None or distance.sites is None:
        return {_DISTANCE: "not known"}
    where = f"in {distance.studies_with_sites} of {counted(distance.studies, 'study', 'studies')}"
    return {_DISTANCE: _yardstick(league, axis, distance.sites, f"{share_text(distance.sites)} measured {where}")}


def _mindless(league: League, axis: Axis) -> Iterator[tuple[str, dict[str, str | Value]]]:
    if league.by_likeness:
        values: dict[str, str | Value] = {part.title(): "0" for part in PARTS}
        yield "A mindless player", values | {_LIKENESS: _yardstick(league, axis, 0, "0 by definition")}
    elif distance := _first_distance(league.standings):
        text = f"{share_text(distance.uniform)} computed"
        yield "Uniform play", {_DISTANCE: _yardstick(league, axis, distance.uniform, text)}


def scale_text(league: League) -> str:
    if league.by_likeness:
        return (
            "Likeness is 0 for a mindless player and 100 for people from another site. Below 0 is further from "
            "people than random play. It is the mean of Levels and Effects, or Variants if that is lower."
        )
    meaning = "the mean distance from people's answers, as a share of their range: lower is closer."
    if not league.group:
        return f"The figure is {meaning}"
    lead = league.group.entries[0].results
    if lead.distance is None:
        lacking = "no answer was valid" if lead.by_study else "these findings include no human distribution"
        return f"There is no distance and no rank, since {lacking}."
    return f"Ranked by {meaning} There is no likeness, since {lead.no_likeness}."


def cautions(league: League) -> Iterator[Paragraph]:
    """What nobody should read the table without."""
    if not (group := league.group):
        yield Paragraph("These releases were measured in another way than the runs above, or those are gone.", "unsure")
        return
    if group.differs_in:
        differences = ", ".join(group.differs_in)
        yield Paragraph(f"Not comparable with group 1, from which it differs in: {differences}.", "unsure")
    ranked = [entry.results for entry in group.models if entry.ranks]
    if ranked and not any(map(_beats_chance, ranked)):
        yield Paragraph(NONE_BEATS_CHANCE, "unsure")
    yield from (Paragraph(note, "unsure") for note in roughness_notes(group.entries[0].results))
    if any(speaks_of_one_wording(entry.results) for entry in group.models):
        yield Paragraph(ONE_WORDING, "unsure")


def _beats_chance(results: Results) -> bool:
    if results.likeness:
        return results.likeness.interval[0] > ROUNDING
    return results.distance is not None and results.distance.interval[1] < results.distance.uniform - ROUNDING


def notes(league: League) -> Iterator[Paragraph]:
    standings = league.standings
    yield Paragraph(_PARTS_KEY * league.by_likeness + _COLUMNS_KEY)
    if any(each.figures.gate for each in standings):
        yield Paragraph(
            "The gate compares a run with its own baseline: green is shown to be no worse, red is worse, and amber "
            "is undecided. It has no part in the rank."
        )
    if any(each.entry is None for each in standings):
        yield Paragraph("An earlier release is shown from its record. Its run is gone, so it has no rank and no page.")
    if any(each.style == "reference" for each in standings):
        yield Paragraph(
            "A reference is a player with a fixed rule. classical:reciter answers from published figures and reads "
            "no payoffs, and classical:random is uniform play."
        )
    if league.group:
        yield from map(Paragraph, _notes_on_runs(league.group))


def _notes_on_runs(group: Group) -> Iterator[str]:
    if any(entry.results.recorded_score for entry in group.entries):
        yield "The score is what an earlier version recorded. Random play got about 50, so it ranks nothing."
    if any(entry.tied_with for entry in group.entries):
        yield "A range of ranks is a tie: the order of those models may be noise."
    if group.entries[0].results.partial:
        yield "Partial: only part of the profile was run, or it was run at other sizes."
    for entry in group.entries:
        if entry.not_comparable:
            yield f"The figure of {entry.label} is not comparable: {entry.not_comparable}."
        if entry.not_ranked:
            yield f"{entry.label} is not ranked: {entry.not_ranked}."
        for clause in spurious_effects(baseline_findings(entry.results)):
            yield f"{entry.label} shows {clause}."
        if errors := entry.results.errors:
            yield f"No verdict for {entry.label} in {len(errors):,} of its cases, such as {errors[0]}."
