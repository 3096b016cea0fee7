"""How far each model's figures hang on the wording, beside what sampling alone does to them."""

from collections.abc import Iterator

from pytest_humanbench.evidence.scales import number
from pytest_humanbench.findings.records import FindingResult
from pytest_humanbench.reports.site.document import NOTHING, Element, Grid, Paragraph, Row
from pytest_humanbench.reports.site.publication import Publication, named
from pytest_humanbench.reports.terminal.summary import baseline_findings
from pytest_humanbench.results.ranking import Group


def wording_spread(_: Publication, group: Group) -> Iterator[Element]:
    models = group.models
    found = [
        {result.id: result for result in baseline_findings(entry.results) if result.wording_sd is not None}
        for entry in models
    ]
    rows = [Row([id, *(_spread(results.get(id)) for results in found)]) for id in sorted(set().union(*found))]
    if rows:
        yield Paragraph(
            "The SD of each finding's figure between wordings, then its standard error from sampling units, as shares "
            "of the range where there is one. Every interval covers both. Where a verdict is undecided, about how "
            "many wordings would decide it follows in brackets."
        )
        yield Grid(["Finding", *map(named, models)], rows, "wordings")


def _spread(result: FindingResult | None) -> str:
    if result is None or result.wording_sd is None:
        return NOTHING
    sampling = "exact" if result.exact else NOTHING if result.sampling_error is None else number(result.sampling_error)
    to_decide = f" ({result.wordings_to_decide:,})" if result.wordings_to_decide else ""
    return f"{number(result.wording_sd)} / {sampling}{to_decide}"
