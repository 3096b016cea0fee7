"""The first page: the leaderboard, the latest releases, each domain, and the list of studies."""

from collections.abc import Iterator

from pytest_humanbench.reports.site import links, standings
from pytest_humanbench.reports.site.document import (
    NOTHING,
    Element,
    Fold,
    Grid,
    Heading,
    Links,
    Paragraph,
    Row,
    Section,
    Value,
)
from pytest_humanbench.reports.site.domain_page import domain_matrix
from pytest_humanbench.reports.site.figures import DISTANCE_KEY, distance_bar
from pytest_humanbench.reports.site.publication import Publication
from pytest_humanbench.reports.site.release_page import latest_series
from pytest_humanbench.reports.site.study_page import description
from pytest_humanbench.results.ranking import Entry


def front_blocks(publication: Publication, tables: list[Value]) -> Iterator[Element]:
    yield Paragraph(standings.SUBJECT)
    yield from leaderboards(publication)
    yield from left_out(publication)
    yield Section("releases", "Releases", list(latest_series(publication.releases)))
    yield Section("domains", "Domains", list(domains(publication)))
    yield Section("studies", "Studies", list(_studies(publication)))
    yield Section("tables", "Tables across studies", [Links(tables)] if tables else [])


def leaderboards(publication: Publication) -> Iterator[Element]:
    leagues = publication.leagues
    if not leagues:
        yield Paragraph("No run can be ranked.", "unsure")
    for place, league in enumerate(leagues, 1):
        if leagues[1:]:
            yield Heading(standings.league_title(league, place))
        yield standings.ranking(league, f"ranking-{place}")
        yield Paragraph(f"{standings.scale_text(league)} {standings.design_text(league)}")
        yield from standings.cautions(league)
        if notes := list(standings.notes(league)):
            yield Fold("Notes on this table", notes)


def left_out(publication: Publication) -> Iterator[Element]:
    if reasons := publication.board.left_out:
        yield Heading("Left out")
        yield Grid(("Run", "Reason"), [Row(item) for item in reasons.items()])


def domains(publication: Publication) -> Iterator[Element]:
    for place, league in enumerate(publication.leagues, 1):
        if blocks := list(domain_matrix(league, set(publication.domains.values()), f"domains-{place}")):
            yield from [Heading(standings.league_title(league, place))] if publication.leagues[1:] else ()
            yield from blocks


def _studies(publication: Publication) -> Iterator[Element]:
    if rows := [_study(publication, game, domain) for game, domain in publication.domains.items()]:
        yield Grid(("Study", "Domain", "About", "Closest model", "Its distance", "Read", ""), rows, "studies")
        yield Paragraph(f"The closest model is that of the first group which played the study. {DISTANCE_KEY}")


def _study(publication: Publication, game: str, domain: str) -> Row:
    group = next(each for each in publication.board.groups if any(game in entry.by_game for entry in each.entries))
    measured = [entry for entry in group.models if _distance(entry, game) is not None and not entry.not_ranked]
    closest = min(measured, key=lambda entry: _distance(entry, game) or 0, default=None)
    figures: list[str | Value] = [NOTHING, NOTHING]
    if closest:
        terms = closest.terms[game]
        link = publication.to_answers(closest, game)
        figures = [Value(closest.label, link=link), distance_bar(terms.distance, terms.uniform_distance)]
    reading = (Value(name, link=links.study(game, name.lower())) for name in ("Prompts", "People"))
    return Row([links.to_study(game), links.to_domain(domain), description(group.entries, game), *figures, *reading])


def _distance(entry: Entry, game: str) -> float | None:
    return entry.terms[game].distance if game in entry.terms else None
