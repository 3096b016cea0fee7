"""The page that compares two models. All its figures are worked out here, and its script only picks them."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from pytest_humanbench.reports.site import links
from pytest_humanbench.reports.site.document import Paragraph, SitePage, Value
from pytest_humanbench.reports.site.figures import PARTS
from pytest_humanbench.reports.site.headline import lamp
from pytest_humanbench.reports.site.publication import League, Publication, Standing
from pytest_humanbench.reports.site.standings import figure_of, league_title
from pytest_humanbench.reports.terminal.likeness import NO_DOMAIN, domain_distances, points, roughness_notes, share_text
from pytest_humanbench.results.likeness import has_enough_valid, in_battery
from pytest_humanbench.stats.arrays import ROUNDING

_MOST_EARLIER = 30  # releases of a group, since the pairs grow with their square
_PAIRED = "Both are measured on the same resamples of the studies."


def comparison_page(publication: Publication) -> SitePage | None:
    leagues = [
        {"title": league_title(league, place), **_league(league, rows)}
        for place, league in enumerate(publication.leagues, 1)
        if (rows := _compared(league))[1:]
    ]
    if not leagues:
        return None
    data = {"leagues": leagues, "pages": {game: links.study(game) for game in publication.domains}}
    lead = Paragraph("Only runs of one group can be compared. The address of this page links to your choice.")
    trail = [Value("Leaderboard", link=links.HOME)]
    return SitePage(link=links.COMPARE, title="Compare two models", trail=trail, blocks=[lead], data=data)


def _compared(league: League) -> list[Standing]:
    earlier = [each for each in league.standings if each.entry is None][:_MOST_EARLIER]
    rows = (each for each in league.standings if each.entry or any(each is other for other in earlier))
    return [each for each in rows if figure_of(each, league)]


def _league(league: League, rows: Sequence[Standing]) -> dict[str, Any]:
    batteries = [each.entry.battery if each.entry else in_battery(each.figures.by_study) for each in rows]
    doubts = roughness_notes(league.group.entries[0].results) if league.group else []
    verdicts = {}
    for first, second in combinations(range(len(rows)), 2):
        # The better first, as the leaderboard's ties are decided.
        better, worse = sorted((first, second), key=lambda place: _order(rows[place], league))
        lead = batteries[better].lead_over(batteries[worse]) if league.by_likeness else None
        verdicts[f"{first} {second}"] = " ".join([_verdict(rows[better], rows[worse], lead), *doubts])
    domains = {terms.study: terms.domain or NO_DOMAIN for each in rows for terms in each.figures.by_study}
    return {
        "byLikeness": league.by_likeness,
        "models": [_model(each, league) for each in rows],
        "verdicts": verdicts,
        "studies": [*map(list, sorted(domains.items()))],
    }


def _order(standing: Standing, league: League) -> float:
    figure = figure_of(standing, league)
    return (figure.value if figure else 0) * (-1 if league.by_likeness else 1)


def _verdict(better: Standing, worse: Standing, lead: tuple[float, float] | None) -> str:
    """`lead` is the interval of the difference in likeness."""
    for each in (better, worse):
        figure = each.figures.likeness if lead else each.figures.distance
        if (each.entry and each.entry.not_ranked) or not (figure and has_enough_valid(figure.valid_share)):
            return f"No verdict: {each.name} gave too few valid answers."
    first, second = better.figures, worse.figures
    if lead and first.likeness and second.likeness:
        gap = f"{points(first.likeness.value - second.likeness.value)} points of likeness"
        interval = f"(90% interval {points(lead[0])} to {points(lead[1])})"
        if lead[0] > ROUNDING:
            return f"{better.name} is ahead by {gap} {interval}. {_PAIRED}"
        return f"A tie: the lead of {better.name}, {gap} {interval}, may be noise. {_PAIRED}"
    assert first.distance and second.distance
    gap = share_text(second.distance.value - first.distance.value)
    if first.distance.interval[1] + ROUNDING < second.distance.interval[0]:
        return f"{better.name} is closer to people by {gap} of the range: their 90% intervals do not overlap."
    return f"A tie: {better.name} is closer by {gap} of the range, but their 90% intervals overlap."


def _model(standing: Standing, league: League) -> dict[str, Any]:
    figures, likeness = standing.figures, standing.figures.likeness
    overall = {"Distance": figures.distance.value if figures.distance else None}
    domains = {terms.domain: domain_distances(figures.by_study, terms.domain)[0] for terms in figures.by_study}
    if league.by_likeness and likeness:
        overall = {"Likeness": likeness.value, **{part.title(): getattr(likeness, part) for part in PARTS}}
        domains = {name: own.value for name, own in likeness.domains.items()}
    facts = {
        "Gate": lamp(figures.gate).text,
        "Tier": figures.tier_text,
        "Findings held": figures.held_text,
    }
    # Pairs, since an object would lose its order.
    return {
        "name": standing.name.text,
        "link": standing.name.link,
        "overall": _rounded(overall),
        "facts": list(facts.items()),
        "domains": _rounded({name or NO_DOMAIN: value for name, value in domains.items()}),
        "studies": _rounded({terms.study: terms.distance for terms in figures.by_study}),
    }


def _rounded(values: dict[str, float | None]) -> list[tuple[str, float | None]]:
    return [(name, None if value is None else round(value, 4)) for name, value in values.items()]
