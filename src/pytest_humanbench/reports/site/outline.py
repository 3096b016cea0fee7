"""Which pages the site has."""

from collections.abc import Callable, Iterator

from pytest_humanbench.reports.site import across_games, links
from pytest_humanbench.reports.site.comparison import comparison_page
from pytest_humanbench.reports.site.document import Element, Section, SitePage, Value
from pytest_humanbench.reports.site.domain_page import domain_page
from pytest_humanbench.reports.site.front_page import front_blocks
from pytest_humanbench.reports.site.method import method_sections
from pytest_humanbench.reports.site.model_page import answer_pages, model_page
from pytest_humanbench.reports.site.page import assets, render_page
from pytest_humanbench.reports.site.publication import Publication
from pytest_humanbench.reports.site.release_page import release_sections
from pytest_humanbench.reports.site.robustness import shift_totals
from pytest_humanbench.reports.site.study_page import study_page
from pytest_humanbench.reports.site.tier_tables import tiers
from pytest_humanbench.reports.site.wordings import wording_spread
from pytest_humanbench.results.ranking import Group

FIRST_PAGE = "index.html"
ACROSS_STUDIES: dict[str, Callable[[Publication, Group], Iterator[Element]]] = {
    "Tiers": tiers,
    "Hypotheses": across_games.hypotheses,
    "Distances": across_games.distances,
    "Wordings": wording_spread,
    "Robustness": shift_totals,
    "Completion": across_games.completion_rates,
}
_TRAIL = [Value("Leaderboard", link=links.HOME)]


def site_files(publication: Publication) -> Iterator[tuple[str, str]]:
    """Each file's path and text, one at a time, since a large site would fill the memory."""
    comparison, tables = comparison_page(publication), list(_table_pages(publication))
    menu = [
        Value("Leaderboard", link=links.HOME),
        *[Value("Studies", link=f"{links.HOME}#studies")] * bool(publication.domains),
        *[Value("Compare", link=links.COMPARE)] * bool(comparison),
        *[Value("Releases", link=links.RELEASES)] * bool(publication.releases),
        Value("Method", link=links.METHOD),
    ]
    yield from assets().items()
    for pages in (tables, filter(None, [comparison]), _other_pages(publication)):
        yield from ((f"{links.FOLDER}/{page.link}", render_page(page, menu)) for page in pages)
    blocks = list(front_blocks(publication, [Value(page.title, link=page.link) for page in tables]))
    yield FIRST_PAGE, render_page(SitePage(link=links.HOME, title="Leaderboard", blocks=blocks), menu)


def _table_pages(publication: Publication) -> Iterator[SitePage]:
    groups = publication.board.groups
    for title, build in ACROSS_STUDIES.items():
        by_group = {place: own for place, group in enumerate(groups, 1) if (own := list(build(publication, group)))}
        sections: list[Element] = [Section(f"group-{place}", f"Group {place}", own) for place, own in by_group.items()]
        if by_group:
            blocks = sections if groups[1:] else by_group[1]
            yield SitePage(link=links.table(title), title=title, trail=_TRAIL, blocks=blocks)


def _other_pages(publication: Publication) -> Iterator[SitePage]:
    entries = publication.board.entries
    for entry in entries:
        yield model_page(publication, entry)
        yield from answer_pages(publication, entry)
    domains = {own[0].domain for entry in entries for own in entry.by_game.values()}
    yield from (domain_page(publication, domain) for domain in sorted(domains))
    yield from (study_page(publication, game) for game in publication.domains)
    if sections := list(release_sections(publication.releases)):
        yield SitePage(link=links.RELEASES, title="Releases", trail=_TRAIL, blocks=sections)
    yield SitePage(link=links.METHOD, title="Method and sources", trail=_TRAIL, blocks=method_sections(entries))
