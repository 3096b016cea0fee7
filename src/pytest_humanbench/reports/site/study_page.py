"""One study: each model beside people, its prompts, and who the people were."""

import math
from collections.abc import Iterator, Sequence

from pytest_humanbench.evidence.scales import number
from pytest_humanbench.findings.declaration import DIRECTIONS
from pytest_humanbench.findings.records import DistributionCheck, FindingResult, TrackingCheck
from pytest_humanbench.people.anchors import Anchor, HumanStudy
from pytest_humanbench.reports.site import galleries, links
from pytest_humanbench.reports.site.answers import finding_name
from pytest_humanbench.reports.site.diagnostics import marks_across_models
from pytest_humanbench.reports.site.document import (
    KEY,
    NOTHING,
    PEOPLE,
    Element,
    Fold,
    Grid,
    Heading,
    Paragraph,
    Row,
    Section,
    SitePage,
    Value,
    marked,
    qualified,
)
from pytest_humanbench.reports.site.figures import DISTANCE_KEY, claim_tier, distance_bar, held_at_baseline
from pytest_humanbench.reports.site.publication import Publication, entry_row, named
from pytest_humanbench.reports.site.study_entries import distance_name
from pytest_humanbench.reports.terminal.likeness import share_text
from pytest_humanbench.reports.terminal.summary import caveat
from pytest_humanbench.results.ranking import Entry

_MOST_COLUMNS = 8
_OPEN_GALLERIES, _OPEN_PROMPTS = 4, 2


def description(entries: Sequence[Entry], game: str) -> str:
    """The study in a sentence. Where no run has stored one, its first effect stands for it."""
    if stored := next(filter(None, (entry.results.descriptions.get(game) for entry in entries)), None):
        return stored
    findings = next(entry.by_game[game] for entry in entries if game in entry.by_game)
    return min(findings, key=lambda each: (each.kind not in DIRECTIONS, not each.at_baseline, each.weak)).description


def study_page(publication: Publication, game: str) -> SitePage:
    groups = publication.board.groups
    everyone = [entry for entry in publication.board.entries if game in entry.by_game]
    blocks: list[Element] = [Paragraph(description(everyone, game))]
    for place, group in enumerate(groups, 1):
        if entries := [entry for entry in group.entries if game in entry.by_game]:
            suffix = f" (group {place})" if groups[1:] else ""
            models: list[Element] = [
                summary_table(publication, game, entries, f"models-{place}"),
                Paragraph(DISTANCE_KEY),
            ]
            blocks += [
                Section(f"answers-{place}", f"Answers{suffix}", list(_figures(publication, game, entries))),
                Section(f"models-{place}", f"Models{suffix}", models),
                Section(f"findings-{place}", f"Findings{suffix}", list(findings_tables(publication, game, entries))),
            ]
    blocks += [
        Section("prompts", "Prompts", list(_prompts(publication, game, everyone))),
        Section("people", "People", list(_people(publication, game, everyone))),
    ]
    trail = [Value("Studies", link=f"{links.HOME}#studies"), links.to_domain(publication.domains[game])]
    return SitePage(link=links.study(game), title=game, trail=trail, blocks=blocks)


def summary_table(publication: Publication, game: str, entries: Sequence[Entry], id: str = "") -> Grid:
    """A model's name leads to its findings and transcripts in this study."""
    sites = next((entry.terms[game].site_distance for entry in entries if game in entry.terms), None)
    scores = [recorded.by_game.get(game) if (recorded := entry.results.recorded_score) else None for entry in entries]
    has_scores = any(score is not None for score in scores)
    between = NOTHING if sites is None else f"{share_text(sites)} between sites"
    people = distance_bar(sites, None)._replace(text=between)
    rows = [Row([PEOPLE, people, *["100"] * has_scores, "", "", ""], "people")]
    for entry, score in zip(entries, scores, strict=True):
        terms, own = entry.terms.get(game), entry.by_game[game]
        claim = next((each for each in entry.results.claims if each.claim == own[0].claim), None)
        values = (
            distance_bar(terms.distance, terms.uniform_distance) if terms else NOTHING,
            *[NOTHING if score is None else f"{score:.0f}{caveat(entry.results)}"] * has_scores,
            held_at_baseline(own),
            claim_tier(claim),
            claim.blocked_by if claim else "",
        )
        rows.append(entry_row(entry, *values, link=publication.to_answers(entry, game)))
    headers = ["Model", "Distance", *["Score"] * has_scores, "Findings held", "Tier", "What blocks the next tier"]
    return Grid(headers, rows, id)


def _figures(publication: Publication, game: str, entries: Sequence[Entry]) -> Iterator[Element]:
    models = []
    for entry in entries:
        judged = {result.id for result in entry.by_game[game]}
        overlays = [each for each in publication.study(entry, game).overlays if each.finding in judged]
        models.append((named(entry, publication.to_answers(entry, game)), overlays))
    shown = list(galleries.side_by_side(models))
    yield from shown[:_OPEN_GALLERIES]
    if others := shown[_OPEN_GALLERIES:]:
        yield Fold(f"{len(others)} more", others)


def findings_tables(publication: Publication, game: str, entries: Sequence[Entry]) -> Iterator[Element]:
    found = [{result.id: result for result in entry.by_game[game] if result.at_baseline} for entry in entries]
    texts = [publication.study(entry, game).texts for entry in entries]
    # People's figure comes from the case that has most of its numbers.
    by_entry = zip(found, texts, strict=True)
    cases = [(result, own[id].people) for results, own in by_entry for id, result in results.items()]
    cases.sort(key=lambda case: sum(check.estimate is not None for check in case[0].checks))
    columns = dict(sorted({result.id: (result, people) for result, people in cases}.items()))
    if not columns:
        yield Paragraph("The baseline was not part of this run.")
        return
    rows = [Row([PEOPLE, *(people for _, people in columns.values())], "people")]
    for entry, results, own in zip(entries, found, texts, strict=True):
        values = (marked(results[id].verdict, own[id].model) if id in results else NOTHING for id in columns)
        rows.append(entry_row(entry, *values, link=publication.to_answers(entry, game)))
    shown = [result for result, _ in columns.values()]
    names = [qualified(finding_name(each).replace("_", " "), each.weak, each.counted) for each in shown]
    headers = [Value(name, tip=each.description) for name, each in zip(names, shown, strict=True)]
    yield from _narrow(["Model", *headers], rows)
    yield Paragraph(" ".join(_keys(shown)))
    meanings = [Row([name, each.kind, each.description]) for name, each in zip(names, shown, strict=True)]
    yield Fold("What each finding says", [Grid(("Finding", "Kind", "What people do"), meanings)])
    yield from marks_across_models(game, entries)


def _keys(results: Sequence[FindingResult]) -> Iterator[str]:
    checks = [check for result in results for check in result.checks]
    yield KEY
    yield "People's row gives their level ± the margin, or where an effect must lie, in the answer's units."
    distances = {distance_name(check) for check in checks if isinstance(check, DistributionCheck)}
    if "W" in distances:
        yield "W is the distance from people as a share of the range; their own is the noise floor."
    if "TV" in distances:
        yield "TV is the share of choices that would have to change to match people's; theirs is the noise floor."
    if not all(result.counted for result in results):
        yield "A finding that is not counted is one that uniformly random play passes, so it earns nothing."
    if tracks := any(isinstance(check, TrackingCheck) for check in checks):
        yield "A slope is how far the model's rates move for each step of people's, from problem to problem."
    if not (tracks or any(check.anchor_id for check in checks)):
        yield "There are no human figures for these findings, so only directions are judged."


def _narrow(headers: Sequence[str | Value], rows: Sequence[Row]) -> Iterator[Grid]:
    """A wide table as several of about equal width, each with the first column."""
    columns = len(headers) - 1
    width = math.ceil(columns / math.ceil(columns / _MOST_COLUMNS))
    for start in range(1, columns + 1, width):
        part = slice(start, start + width)
        yield Grid([headers[0], *headers[part]], [Row([row.values[0], *row.values[part]], row.style) for row in rows])


def _prompts(publication: Publication, game: str, entries: Sequence[Entry]) -> Iterator[Element]:
    preview = f"humanbench preview {game}"
    if not (entry := next((each for each in entries if publication.study(each, game).prompts), None)):
        yield Paragraph(f"No run here has transcripts of this study. To print its prompts, run: {preview}")
        return
    yield Paragraph(f"A prompt of each condition, as {entry.label} got it. For other wordings, run: {preview}")
    for place, prompt in enumerate(publication.study(entry, game).prompts):
        condition = prompt.title.removeprefix(f"{game}.").removesuffix(".baseline")
        yield Fold(condition, [prompt._replace(title="")], is_open=place < _OPEN_PROMPTS)


def _people(publication: Publication, game: str, entries: Sequence[Entry]) -> Iterator[Element]:
    anchors = {id: each.run.head.anchors[id] for each in entries[::-1] for id in publication.study(each, game).anchors}
    by_source: dict[HumanStudy, list[Anchor]] = {}
    for _, anchor in sorted(anchors.items()):
        by_source.setdefault(anchor.study, []).append(anchor)
    if not by_source:
        yield Paragraph("This study has no human figures, so only directions are judged.")
    for study, own in by_source.items():
        yield Heading(study.citation)
        yield Grid((), [Row(fact) for fact in source_facts(study).items()])
        yield Grid(("What was measured", "Sample", "Mean", "SD", "Range"), list(map(_anchor_row, own)))


def source_facts(study: HumanStudy) -> dict[str, str]:
    return {
        "Source": study.source + " Not read first-hand." * (not study.first_hand),
        "Protocol": f"{'The same as ours.' if study.same_protocol else 'Not the same as ours.'} {study.protocol}",
        "Licence": study.licence,
    }


def _anchor_row(anchor: Anchor) -> Row:
    mean, sd = anchor.mean, anchor.sd
    if anchor.successes is not None:
        mean = anchor.successes / anchor.n
    elif anchor.has_distribution:
        mean, sd = anchor.moments()
    figures = (NOTHING if value is None else number(value) for value in (mean, sd))
    span = " to ".join(map(number, anchor.range)) if anchor.range else NOTHING
    return Row([anchor.description, f"{anchor.n:,} {anchor.unit}", *figures, span])
