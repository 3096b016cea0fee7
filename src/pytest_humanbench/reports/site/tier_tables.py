"""Each claim's tier in each model, what blocks the next, and what the roster shows together."""

from collections.abc import Iterator, Sequence

from pytest_humanbench.evidence.scales import number
from pytest_humanbench.reports.site.document import NOTHING, Element, Fold, Grid, Heading, Paragraph, Row, qualified
from pytest_humanbench.reports.site.figures import claim_tier, tier_value
from pytest_humanbench.reports.site.publication import Publication, named
from pytest_humanbench.reports.terminal.summary import caveat, claim_tier_text, level_text, tier_text
from pytest_humanbench.results.ladder import FAMILIES_NEEDED, ladder, spreads
from pytest_humanbench.results.ranking import Entry, Group
from pytest_humanbench.results.runs import Results
from pytest_humanbench.results.tiers import tier_counts


def tiers(publication: Publication, group: Group) -> Iterator[Element]:
    entries = group.entries
    by_name = [{claim.claim: claim for claim in entry.results.claims} for entry in entries]
    weak = {name: claim.weak for claims in by_name for name, claim in claims.items()}
    yield Paragraph(
        "0: not shown. 1, exploratory: the effect replicates. 2, robust: it is shown to survive perturbations, and "
        "the model responds to something that no text recites. 3, transferable: two thirds of the counted findings "
        "hold too. A model's tier is the highest that more than half of its claims reach, of those that have the "
        "findings for it. A claim has none if random play passes all its findings."
        + " A claim that is weak in people is not counted."
        * any(weak.values())
    )
    rows = []
    for name in sorted(weak):
        values = [claim_tier(claims.get(name)) for claims in by_name]
        rows.append(Row([qualified(name, weak[name]), *values]))
    counts = ["/".join(map(str, tier_counts(entry.results.claims))) for entry in entries]
    rows.append(Row(["Claims at 0/1/2/3", *counts], "total"))
    rows.append(Row(["Model's tier", *(tier_text(entry.results) for entry in entries)], "total"))
    yield Grid(["Claim", *map(named, entries)], rows, "tiers")
    if len(group.models) > 1:
        yield from _roster(publication, group.models)


def blockers(results: Results) -> Grid:
    rows = [
        Row(
            [
                claim.claim,
                claim_tier_text(claim),
                claim.blocked_by or NOTHING,
                *(level_text(claim, level) for level in ("representation", "design")),
            ]
        )
        for claim in results.claims
    ]
    headers = ("Claim", "Tier", "What blocks the next tier", "Sign stability: representation", "Sign stability: design")
    return Grid(headers, rows)


def _roster(publication: Publication, models: Sequence[Entry]) -> Iterator[Element]:
    families = {entry.results.family for entry in models} - {None}
    yield Heading(f"Across the roster{caveat(models[0].results)}")
    yield Paragraph(
        f"A claim reaches tier 1 across the roster if one model does, and tier 2 or 3 if models of {FAMILIES_NEEDED} "
        f"families do. Models: {len(models)}. Stated families: {len(families)}."
    )
    rows = [
        Row([qualified(rung.claim, rung.weak), tier_value(rung.tier), str(rung.models), *map(str, rung.families)])
        for rung in ladder([entry.results for entry in models])
    ]
    yield Grid(("Claim", "Roster tier", "Models at 1 or above", "Families at 2 or above", "Families at 3"), rows)
    rows = [
        Row(
            [
                spread.cell.removesuffix(".baseline"),
                spread.measure,
                str(len(spread.means)),
                f"{number(min(spread.means))} to {number(max(spread.means))}",
                number(spread.between.sd),
                "undefined" if spread.between.i_squared is None else _percent(spread.between.i_squared),
            ]
        )
        for spread in spreads(publication.digests[entry.name].means for entry in models)
    ]
    if rows:
        note = Paragraph(
            "Means and SDs are in the answer's own units. I² is the share of the variance between models that is "
            "beyond sampling. It is high whenever models answer alike each time, and undefined if one never varies, "
            "so read it beside the SD."
        )
        grid = Grid(("Cell", "Measure", "Models", "Means", "Between-model SD", "I²"), rows)
        yield Fold("How much the models differ: between-model SD and I²", [note, grid])


def _percent(share: float) -> str:
    """Never 100% for a share that is not."""
    return f"{min(share, 0.99) if share < 1 else 1:.0%}"
