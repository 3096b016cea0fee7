"""Tables across all games: hypotheses, distances and completion."""

from collections.abc import Iterator

from pytest_humanbench.findings.checks.validity import FEWEST_VALID
from pytest_humanbench.findings.records import DistributionCheck, FindingResult
from pytest_humanbench.reports.site import links
from pytest_humanbench.reports.site.document import (
    KEY,
    NOTHING,
    Element,
    Fold,
    Grid,
    Paragraph,
    Row,
    Tone,
    Value,
    marked,
    qualified,
)
from pytest_humanbench.reports.site.figures import share_or_nothing
from pytest_humanbench.reports.site.headline import completion
from pytest_humanbench.reports.site.publication import Publication, named
from pytest_humanbench.reports.terminal.exclusions import exclusion_lines
from pytest_humanbench.reports.terminal.summary import baseline_findings
from pytest_humanbench.results.ladder import is_hypothesis, replication
from pytest_humanbench.results.ranking import Entry, Group

_OUTCOMES: dict[str, Tone] = {"replicates": "holds", "does not replicate": "misses", "undecided": "unsure"}
_SHORT = {"replicates": "yes", "does not replicate": "no"}


def hypotheses(_: Publication, group: Group) -> Iterator[Element]:
    entries = group.entries
    found = [{each.id: each for each in baseline_findings(entry.results) if is_hypothesis(each)} for entry in entries]
    declared = {id: result for results in found for id, result in results.items()}
    if not declared:
        return
    rows, outcomes = [], []
    for claim in sorted({result.claim for result in declared.values()}):
        own = [result for _id, result in sorted(declared.items()) if result.claim == claim]
        outcomes.append([replication(entry, claim) for entry in entries])
        values = [Value(_SHORT.get(each, each), _OUTCOMES.get(each, "plain")) for each in outcomes[-1]]
        study = links.to_study(own[0].game, qualified(claim, any(each.weak for each in own)))
        rows.append(Row([study, *values], "total"))
        for result in own:
            name = qualified("· " + result.id.removeprefix(f"{claim}."), result.weak, result.counted)
            rows.append(
                Row([Value(name, tip=result.description), *(_hypothesis(results.get(result.id)) for results in found)])
            )
    totals = [
        f"{column.count('replicates')} of {len(column) - column.count('not played')}"
        for column in zip(*outcomes, strict=True)
    ]
    yield Paragraph(
        "Each hypothesis is an effect that people show, tested at baseline. An experiment replicates only "
        "if all its counted hypotheses do, and is undecided if none failed but one could not be tested. "
        f"Weak: people show it only weakly themselves. {KEY}"
    )
    headers: list[str | Value] = ["Experiment and its hypotheses", *map(named, entries)]
    yield Grid(headers, [Row(["Experiments replicated", *totals], "total"), *rows])


def _hypothesis(result: FindingResult | None) -> Value | str:
    return marked(result.verdict) if result else NOTHING


def _distances(entry: Entry) -> dict[str, DistributionCheck]:
    found = {}
    for result in baseline_findings(entry.results):
        checks = result.distributions
        for place, check in enumerate(checks, 1):
            name = result.id if len(checks) == 1 else f"{result.id} ({place}: {check.key})"
            found[qualified(name, result.weak, result.counted)] = check
    return found


def _share(value: float | None) -> str:
    return NOTHING if value is None else f"{value:.3f}"


def distances(_: Publication, group: Group) -> Iterator[Element]:
    entries, found = group.entries, [_distances(entry) for entry in group.entries]
    names = sorted({name for checks in found for name in checks})
    if names:
        yield Paragraph(
            "The Wasserstein-1 distance from people's answers, as a share of the answer's range; among options, the "
            "total variation. The noise floor is the distance between two samples of people at these sizes, and is "
            "never subtracted. Between sites is how far people in two laboratories lie apart, where that is known. "
            "A distance holds if its upper bound is under the margin and the answers vary between half and twice "
            f"as much as people's. {KEY}"
        )
        rows, full = [], []
        for name in names:
            checks = [each.get(name) for each in found]
            present = [(entry, check) for entry, check in zip(entries, checks, strict=True) if check]
            floor = next((check.noise_floor for _, check in present if check.noise_floor is not None), None)
            sites = next((check.site_distance for _, check in present if check.site_distance is not None), None)
            values = [marked(each.verdict, _share(each.estimate)) if each else NOTHING for each in checks]
            rows.append(Row([name, _share(floor), _share(sites), _share(present[0][1].margin), *values]))
            full += [_mismatch_row(name, entry, check) for entry, check in present]
        yield Grid(["Finding", "Noise floor", "Between sites", "Margin", *map(named, entries)], rows, "distances")
        headers = ("Finding", "Model", "Distance", "At most", "Noise floor", "Mean mismatch", "Dispersion mismatch")
        note = Paragraph(
            "The mismatches are the absolute differences from people in mean and in SD, as shares of the range."
        )
        yield Fold("Mean and dispersion mismatch", [note, Grid(headers, full)])

    results = [result for entry in entries for result in baseline_findings(entry.results)]
    compared = {result.game for result in results if result.distributions}
    compared |= {each.study for entry in entries for each in entry.results.by_study}
    anchored = {
        each.game for each in results if each.kind == "tracking" or any(check.anchor_id for check in each.checks)
    }
    if games := sorted(anchored - compared):
        yield Paragraph(f"No human distribution in this run, so no distance: {', '.join(games)}.")
    if games := sorted({result.game for result in results} - anchored - compared):
        yield Paragraph(f"No human figures in this run, so only directions are judged: {', '.join(games)}.")


def _mismatch_row(name: str, entry: Entry, check: DistributionCheck) -> Row:
    figures = [check.noise_floor, check.mean_mismatch, check.dispersion_mismatch]
    bound = check.interval[1] if check.interval else None
    values = [name, entry.label, marked(check.verdict, _share(check.estimate)), *map(_share, [bound, *figures])]
    return Row(values, "reference" if entry.results.reference else "")  # type: ignore[arg-type]


def completion_rates(publication: Publication, group: Group) -> Iterator[Element]:
    shares = [completion(entry.results) for entry in group.entries]
    masses = [_allowed_masses(publication, entry) for entry in group.entries]
    rows = []
    for game in sorted({game for each in shares for game in each}):
        values = (_completed(share.get(game), mass.get(game)) for share, mass in zip(shares, masses, strict=True))
        rows.append(Row([links.to_study(game), *values]))
    if rows:
        scored = " Scoring cannot show a refusal, so the probability that allowed answers held stands in brackets."
        yield Paragraph(
            "The share of units that were played to the end with valid answers: the lowest among a game's baseline "
            f"findings. Under {FEWEST_VALID:.0%}, a finding is not judged." + scored * any(masses)
        )
        yield Grid(["Game", *map(named, group.entries)], rows, "completion")
    left_out = [
        Row([result.id, entry.label, line])
        for entry in group.entries
        for result in baseline_findings(entry.results)
        for line in exclusion_lines(result.exclusions)
    ]
    if left_out:
        note = Paragraph("An excluded unit counts against the valid share. One that is set aside by design does not.")
        yield Fold("Units left out, by condition", [note, Grid(("Finding", "Model", "Left out"), left_out)])


def _allowed_masses(publication: Publication, entry: Entry) -> dict[str, float]:
    masses = {game: publication.study(entry, game).allowed_mass for game in entry.by_game}
    return {game: mass for game, mass in masses.items() if mass is not None}


def _completed(share: float | None, mass: float | None) -> Value:
    text = share_or_nothing(share) + ("" if mass is None else f" ({mass:.2f})")
    return Value(text, "misses" if share is not None and share < FEWEST_VALID else "plain")
