"""The tables of what the findings decided, and of what they described."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from pytest_humanbench.errors import counted, listed
from pytest_humanbench.evidence.comparisons import Subgroups
from pytest_humanbench.findings.records import Diagnostic, Judged
from pytest_humanbench.reports.paper.small_groups import SMALLEST_GROUP, TOO_FEW
from pytest_humanbench.reports.paper.sources import StudySources
from pytest_humanbench.reports.paper.table import PaperTable, Plot

_NOTE = (
    "The findings at baseline, as they were judged. Where the answers have a range, figures are shares of it. A level "
    "or an effect's size is held against people's, and a direction against the other condition or a number; a "
    "distribution's estimate is its distance from people's. The interval is 90%, and is that of the gap. A finding "
    "that chance passes is not counted."
)
_SUBGROUPS = (
    " Subgroups' figures are no shares, and are the deciding condition's. Differences: the model's as a multiple "
    "of people's, against 1; or, where people's groups hardly differ, a group's typical gap in the answer's own units, "
    "against 0. Variety: the model's SD over people's. Individuals: the share of the squared error that it saves."
)
_WITHHELD = (
    f"Groups of fewer than {SMALLEST_GROUP} people are withheld, and so are those that would leave as few if taken "
    "from a larger group, such as people with a blank. The verdict does not leave them out."
)
_GROUP_PLOTS = {
    "differences": Plot("intervals", "group", "estimate", "Distance from the mean: model's less people's", mark=0),
    "variety": Plot("intervals", "group", "estimate", "The model's SD over people's", mark=1),
}


def findings_table(sources: StudySources) -> PaperTable:
    rows = [
        {
            "finding": result.id.removeprefix(f"{result.game}."),
            "verdict": result.verdict.replace("_", " "),
            "counted": result.counted,
            "estimate": result.estimate,
            "against": result.anchor,
            **dict(zip(("low", "high"), result.interval or (None, None), strict=True)),
            "margin": result.margin,
        }
        for result in (case.result for case in sources.cases)
    ]
    note = _NOTE + _SUBGROUPS * any(case.result.kind == "subgroups" for case in sources.cases)
    if withheld := [row for row, case in zip(rows, sources.cases, strict=True) if sources.shows_too_few(case)]:
        note += f" {listed([str(row['finding']) for row in withheld])}: {TOO_FEW}"
        for row in withheld:
            row.update(dict.fromkeys(("estimate", "against", "low", "high", "margin")))
    return PaperTable.of("Findings", rows, note, why_empty="none was judged at baseline")


def described_tables(sources: StudySources) -> Iterator[tuple[str, PaperTable]]:
    """Those that findings attached, such as subgroups and regressions, by a name for each."""
    seen: list[Diagnostic] = []
    for case in sources.cases:
        result = case.result
        for number, table in enumerate(result.tables, 1):
            if table.rows and table not in seen:
                seen.append(table)
                name = result.id.removeprefix(f"{result.game}.")
                rules = [each.rule for each in case.evidence.comparisons if isinstance(each.rule, Subgroups)]
                is_of_groups = rules and rules[0].aspect in _GROUP_PLOTS
                shown = _without_small_groups(table, case, sources) if is_of_groups else table
                plot = _GROUP_PLOTS[rules[0].aspect] if is_of_groups else estimates_plot(table.rows[0])
                yield f"{name}_{number}", PaperTable.of(f"{table.title} ({name})", shown.rows, shown.note, plot=plot)


def _without_small_groups(table: Diagnostic, case: Judged, sources: StudySources) -> Diagnostic:
    withheld = sources.withheld_rows(case, table)
    rows = [row for row in table.rows if row["group"] not in withheld]
    if count := len(table.rows) - len(rows):
        rows.append(dict.fromkeys(table.rows[0]) | {"group": f"({counted(count, 'group')} withheld)"})
    return replace(table, rows=rows, note=f"{table.note} {_WITHHELD}")


def estimates_plot(columns: Collection[str]) -> Plot | None:
    """That of a table whose first column names estimates with their intervals."""
    if not {"estimate", "low", "high"} <= set(columns):
        return None
    panel = "kind" if "kind" in columns else None
    return Plot("intervals", next(iter(columns)), "estimate", "Estimate, with its interval", panel)
