"""One model: its figures, its gate, its domains and studies, and how its run was made."""

from collections.abc import Iterator

from pytest_humanbench.reports.site import links
from pytest_humanbench.reports.site.document import (
    NOTHING,
    Card,
    Element,
    Fold,
    Grid,
    Links,
    Paragraph,
    Rendered,
    Row,
    Section,
    SitePage,
    Tiles,
    Value,
    marked,
)
from pytest_humanbench.reports.site.domain_page import ROUGH, domain_headers, domain_values
from pytest_humanbench.reports.site.figures import (
    DISTANCE_KEY,
    PARTS,
    claim_tier,
    distance_bar,
    held_at_baseline,
    points_bar,
    share_or_nothing,
)
from pytest_humanbench.reports.site.gate_section import gate_blocks
from pytest_humanbench.reports.site.headline import Headline, completion, lamp
from pytest_humanbench.reports.site.method import run_facts
from pytest_humanbench.reports.site.publication import Publication, named
from pytest_humanbench.reports.site.robustness import shifts
from pytest_humanbench.reports.site.tier_tables import blockers
from pytest_humanbench.reports.terminal.likeness import (
    NO_DOMAIN,
    likeness_notes,
    points,
    share_text,
    yardsticks_text,
)
from pytest_humanbench.reports.terminal.misses import gist, worst_findings
from pytest_humanbench.reports.terminal.summary import (
    ONE_WORDING,
    baseline_findings,
    speaks_of_one_wording,
    spurious_effects,
)
from pytest_humanbench.results.ranking import Entry
from pytest_humanbench.results.tiers import NAMES

_MEANINGS = {"levels": "the answers themselves", "effects": "how conditions differ", "variants": "unfamiliar problems"}
_MOST_MISSES = 4


def model_page(publication: Publication, entry: Entry) -> SitePage:
    figures, is_gated = publication.headline(entry), entry.name in publication.outcomes
    blocks: list[Element] = [
        Tiles(dict(_tiles(figures))),
        Paragraph(" ".join(likeness_notes(entry.results))),
        *(Paragraph(caution, "unsure") for caution in _cautions(entry)),
        Section("gate", "Release gate", list(gate_blocks(publication, entry)) if is_gated else []),
        Section("misses", "Furthest from people", list(_misses(publication, entry))),
        Section("domains", "Domains", list(_domains(entry, figures))),
        Section("studies", "Studies", list(_studies(publication, entry))),
        Section("robustness", "Robustness", list(shifts(publication, entry))),
        Section("run", "The run", [Grid((), [Row(fact) for fact in run_facts(entry.results).items() if fact[1]])]),
    ]
    trail = [Value("Leaderboard", link=links.HOME)]
    return SitePage(link=links.model(entry.name), title=entry.label, trail=trail, blocks=blocks)


def answer_pages(publication: Publication, entry: Entry) -> Iterator[SitePage]:
    studies = publication.digests[entry.name].studies
    for part in sorted({each.part for each in studies.values()}):
        own = {game: each for game, each in studies.items() if each.part == part}
        contents = Links([Value(game, link=f"#{links.study_id(game)}") for game in own])
        title = "Findings and transcripts" + (f": {part or NO_DOMAIN}" if len(own) < len(studies) else "")
        yield SitePage(
            link=links.answers(entry.name, part),
            title=title,
            trail=[Value("Leaderboard", link=links.HOME), named(entry)],
            blocks=[contents, *(Rendered(each.html) for each in own.values())],
        )


def _tiles(figures: Headline) -> Iterator[tuple[str, Value]]:
    if figures.gate:
        yield "Gate", lamp(figures.gate, "#gate")
    if likeness := figures.likeness:
        interval = " to ".join(map(points, likeness.interval))
        yield "Likeness", points_bar(likeness.value)._replace(note=f"90%: {interval}{figures.caveat}")
        yield from ((p.title(), points_bar(getattr(likeness, p))._replace(note=_MEANINGS[p])) for p in PARTS)
    elif distance := figures.distance:
        note = f"90%: {' to '.join(map(share_text, distance.interval))}{figures.caveat}; {yardsticks_text(distance)}"
        yield "Distance from people", distance_bar(distance.value, distance.uniform)._replace(note=note)
    yield "Tier", Value(str(figures.tier), note=NAMES[figures.tier] + figures.caveat)
    valid = f"{share_or_nothing(figures.valid_share)} valid answers"
    yield "Findings held", Value(figures.held_text, note=valid)


def _cautions(entry: Entry) -> Iterator[str]:
    if entry.not_ranked:
        yield f"It is not ranked: {entry.not_ranked}."
    if speaks_of_one_wording(entry.results):
        yield ONE_WORDING
    yield from (f"It shows {clause}." for clause in spurious_effects(baseline_findings(entry.results)))


def _misses(publication: Publication, entry: Entry) -> Iterator[Element]:
    for result in worst_findings(entry.results, _MOST_MISSES):
        verdict = marked(result.verdict, result.verdict.replace("_", " "))
        name = result.id if result.at_baseline else f"{result.id} under {result.perturbation}"
        link = publication.to_answers(entry, result.game)
        yield Card(Value(name, link=link), verdict, result.description, [gist(result)])


def _domains(entry: Entry, figures: Headline) -> Iterator[Element]:
    by_likeness = bool(figures.likeness)
    names = sorted({own[0].domain for own in entry.by_game.values()})
    rows = [Row([links.to_domain(name), *domain_values(figures, entry, name, by_likeness)]) for name in names]
    yield Grid(["Domain", *domain_headers(by_likeness)], rows, "domains")
    yield Paragraph(f"{ROUGH} {DISTANCE_KEY}" if by_likeness else DISTANCE_KEY)


def _studies(publication: Publication, entry: Entry) -> Iterator[Element]:
    claims, valid, rows = {claim.claim: claim for claim in entry.results.claims}, completion(entry.results), []
    for game in (game for game in publication.domains if game in entry.by_game):
        own, terms = entry.by_game[game], entry.terms.get(game)
        values = (
            Value(game, link=publication.to_answers(entry, game)),
            links.to_domain(publication.domains[game]),
            distance_bar(terms.distance, terms.uniform_distance) if terms else NOTHING,
            held_at_baseline(own),
            claim_tier(claims.get(own[0].claim)),
            share_or_nothing(valid.get(game)),
        )
        rows.append(Row(values))
    yield Grid(("Study", "Domain", "Distance", "Findings held", "Tier", "Valid"), rows, "studies")
    yield Fold("What blocks the next tier", [blockers(entry.results)])
