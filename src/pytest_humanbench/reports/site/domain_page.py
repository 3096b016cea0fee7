"""Domains: each model in each of them, and a page for each with its studies."""

from collections.abc import Collection, Iterator, Sequence

from pytest_humanbench.reports.site import links
from pytest_humanbench.reports.site.document import NOTHING, Element, Grid, Paragraph, Row, Section, SitePage, Value
from pytest_humanbench.reports.site.figures import DISTANCE_KEY, PARTS, distance_bar, held_at_baseline, points_bar
from pytest_humanbench.reports.site.headline import Headline
from pytest_humanbench.reports.site.publication import League, Publication, named
from pytest_humanbench.reports.site.standings import league_title
from pytest_humanbench.reports.terminal.likeness import NO_DOMAIN, domain_distances
from pytest_humanbench.results.ranking import Entry, Group

ROUGH = (
    "A few studies give rough figures, and none where other sites gain too little over a mindless player. In a domain "
    "without Variants, reciting published results earns as much as behaving like people."
)


def domain_matrix(league: League, with_pages: Collection[str], id: str = "") -> Iterator[Element]:
    names = sorted({terms.domain for each in league.standings for terms in each.figures.by_study})
    if not names:
        return
    headers = [links.to_domain(name) if name in with_pages else name or NO_DOMAIN for name in names]
    by_likeness = league.by_likeness
    rows = [each.row(*(in_domain(each.figures, name, by_likeness) for name in names)) for each in league.standings]
    yield Grid(["Model", *headers], rows, id)
    yield Paragraph(f"Likeness in each domain. {ROUGH}" if by_likeness else DISTANCE_KEY)


def in_domain(figures: Headline, domain: str, by_likeness: bool) -> Value:
    if not by_likeness:
        return distance_bar(*domain_distances(figures.by_study, domain))
    own = figures.likeness.domains.get(domain) if figures.likeness else None
    return points_bar(own.value if own else None)


def domain_headers(by_likeness: bool) -> list[str]:
    return [*(["Likeness", *map(str.title, PARTS)] if by_likeness else []), "Distance", "Findings held"]


def domain_values(figures: Headline, entry: Entry | None, domain: str, by_likeness: bool) -> list[str | Value]:
    own = figures.likeness.domains.get(domain) if figures.likeness else None
    parts = [points_bar(getattr(own, part, None)) for part in ("value", *PARTS)] if by_likeness else []
    studies = [own for own in entry.by_game.values() if own[0].domain == domain] if entry else []
    findings = [result for own in studies for result in own]
    count = held_at_baseline(findings) if findings else NOTHING
    return [*parts, distance_bar(*domain_distances(figures.by_study, domain)), count]


def domain_page(publication: Publication, domain: str) -> SitePage:
    games = [game for game, own in publication.domains.items() if own == domain]
    blocks: list[Element] = []
    for place, league in enumerate(publication.leagues, 1):
        group, by_likeness = league.group, league.by_likeness
        played = [game for game in games if group and any(game in entry.by_game for entry in group.entries)]
        if not (group and played):
            continue
        suffix = f" ({league_title(league, place).lower()})" if publication.leagues[1:] else ""
        rows = [each.row(*domain_values(each.figures, each.entry, domain, by_likeness)) for each in league.standings]
        models = Grid(["Model", *domain_headers(by_likeness)], rows, f"models-{place}")
        note = Paragraph(f"{ROUGH} {DISTANCE_KEY}" if by_likeness else DISTANCE_KEY)
        blocks.append(Section(f"models-{place}", f"Models{suffix}", [models, note]))
        studies = _studies(publication, group, played, f"studies-{place}")
        note = Paragraph("Each model's distance from people, and how many of the counted findings hold.")
        blocks.append(Section(f"studies-{place}", f"Studies{suffix}", [studies, note]))
    trail = [Value("Domains", link=f"{links.HOME}#domains")]
    return SitePage(link=links.domain(domain), title=domain or NO_DOMAIN, trail=trail, blocks=blocks)


def _studies(publication: Publication, group: Group, games: Sequence[str], id: str) -> Grid:
    rows = [Row([links.to_study(g), *(_in_study(publication, entry, g) for entry in group.entries)]) for g in games]
    return Grid(["Study", *map(named, group.entries)], rows, id)


def _in_study(publication: Publication, entry: Entry, game: str) -> Value | str:
    if game not in entry.by_game:
        return NOTHING
    terms, count = entry.terms.get(game), held_at_baseline(entry.by_game[game])
    value = distance_bar(terms.distance, terms.uniform_distance) if terms else Value(NOTHING)
    return value._replace(link=publication.to_answers(entry, game), note=count)
