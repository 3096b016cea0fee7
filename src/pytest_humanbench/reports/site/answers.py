"""One model in one study, in full: its figures, findings, perturbations and transcripts."""

from collections.abc import Iterator, Mapping, Sequence

from pytest_humanbench.errors import counted
from pytest_humanbench.findings.records import Diagnostic, FindingResult
from pytest_humanbench.reports.overlays import Overlay
from pytest_humanbench.reports.site import galleries, links
from pytest_humanbench.reports.site.diagnostics import table_blocks
from pytest_humanbench.reports.site.document import (
    NOTHING,
    Card,
    Element,
    Excerpt,
    Fold,
    Grid,
    Links,
    Row,
    Section,
    marked,
)
from pytest_humanbench.reports.terminal.exclusions import exclusion_lines
from pytest_humanbench.reports.terminal.summary import held, remarks


def finding_name(result: FindingResult) -> str:
    return result.id.removeprefix(f"{result.game}.")


def telling_cells(findings: Sequence[FindingResult]) -> list[str]:
    """Those whose transcripts are shown: the baseline's, and any that shifted or had too few valid answers."""
    baseline = [result for result in findings if result.at_baseline]
    odd = [result for result in findings if result.verdict in ("shifted", "too_few_valid")] if baseline else findings
    return list(dict.fromkeys(cell for result in (*baseline, *odd) for cell in result.cells))


def study_answers(
    findings: Sequence[FindingResult], overlays: Sequence[Overlay], calls: Mapping[str, Sequence[Excerpt]]
) -> Section:
    """`findings` are the study's judged ones, and `calls` a few from each of its cells."""
    game = findings[0].game
    blocks: list[Element] = [Links([links.to_study(game, "All models, the prompts and the people")])]
    blocks += galleries.of_one_model(overlays)
    for result in (result for result in findings if result.at_baseline):
        blocks.append(_card(result))
        blocks += [Fold(table.title, shown) for table in result.tables if (shown := list(table_blocks(table)))]
    if perturbed := list(_perturbations([result for result in findings if not result.at_baseline])):
        blocks.append(Fold("Under perturbations", perturbed))
    if cells := [Fold(cell, own) for cell, own in calls.items() if own]:
        blocks.append(Fold(f"Transcripts: a few calls from {counted(len(cells), 'cell')}", cells))
    return Section(links.study_id(game), game, blocks)


def _card(result: FindingResult) -> Card:
    return Card(
        finding_name(result) + remarks(result),
        marked(result.verdict, result.verdict.replace("_", " ")),
        result.description,
        [*(check.message for check in result.checks), *exclusion_lines(result.exclusions)],
    )


def _perturbations(results: Sequence[FindingResult]) -> Iterator[Element]:
    rows = []
    for name in sorted({result.perturbation for result in results}):
        here = [result for result in results if result.perturbation == name]
        others = [result for result in here if result.kind != "robustness"]
        count = held(others) if others else NOTHING
        contrasts = [result for result in here if result.kind == "robustness"]
        own = [Row([name, count, marked(each.verdict, each.verdict), each.message]) for each in contrasts]
        rows += own or [Row([name, count, NOTHING, ""])]
    if rows:
        yield Grid(("Perturbation", "Findings held", "Contrast", "Figures"), rows)
    # The other findings' tables would repeat the baseline's sixteen times.
    merged: dict[str, Diagnostic] = {}
    for result in results:
        for table in result.tables if result.kind == "robustness" else ():
            labelled = [{"perturbation": result.perturbation, **row} for row in table.rows]
            merged.setdefault(table.title, Diagnostic(table.title, [])).rows.extend(labelled)
    yield from (Fold(table.title, shown) for table in merged.values() if (shown := list(table_blocks(table))))
