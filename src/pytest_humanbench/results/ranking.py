"""Which runs may be ranked together, and in what order."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import combinations
from math import inf

from msgspec.structs import replace

from pytest_humanbench.errors import counted, listed
from pytest_humanbench.findings.records import FindingResult
from pytest_humanbench.results.closeness import measured_studies
from pytest_humanbench.results.likeness import MeanDistance, has_enough_valid, in_battery, likeness_of, mean_distance
from pytest_humanbench.results.runs import Results, Run
from pytest_humanbench.results.tiers import model_tier
from pytest_humanbench.stats.arrays import ROUNDING
from pytest_humanbench.stats.likeness import StudyTerms, WeighedStudies

_FOLDER_MODEL = re.compile(r"((?:[a-z]{2,}:)?)(?:[/\\~.]|[A-Za-z]:[/\\]).*?([^/\\]+)[/\\]*", re.DOTALL)
_PATH = re.compile(r"(?<![\w/\\<.)\]])(?:~|[A-Za-z]:)?(?:[/\\][^\s/\\]+)*[/\\]([^\s/\\]+)")
_URL = re.compile(r"https?://[^\s,;)]*[^\s,;).:]")
# What tells two runs of one name apart, most telling first.
_DISTINCTIONS: tuple[Callable[[Results], str], ...] = (
    lambda results: results.release or "no release",
    lambda results: f"{results.answers} answers",
    lambda results: results.profile,
    lambda results: counted(results.wordings, "wording"),
    lambda results: f"seed {results.seed}",
    lambda results: results.finished[:10],
    lambda results: results.finished,
)


@dataclass
class Entry:
    """A row of the leaderboard. A reference row's results hold only the findings of its group."""

    run: Run
    name: str  # unique among all the runs
    results: Results
    ranks: tuple[int, int] | None = None  # the best and the worst that noise allows
    tied_with: list[str] = field(default_factory=list)
    not_comparable: str = ""  # why a reference row has no figure
    not_ranked: str = ""  # why a model has no rank, though its group has a figure to rank by

    @property
    def label(self) -> str:
        tuned = self.results.tuned_on
        return f"{self.name} (tuned on {', '.join(tuned)})" if tuned else self.name

    @cached_property
    def by_game(self) -> dict[str, list[FindingResult]]:
        """The judged findings of each study."""
        found: dict[str, list[FindingResult]] = {}
        for result in self.results.judged:
            found.setdefault(result.game, []).append(result)
        return found

    @cached_property
    def baseline_by_claim(self) -> dict[str, list[FindingResult]]:
        """Those of the whole run, also for a reference row."""
        found: dict[str, list[FindingResult]] = {}
        for result in (result for result in self.run.results.findings if result.at_baseline):
            found.setdefault(result.claim, []).append(result)
        return found

    @cached_property
    def terms(self) -> dict[str, StudyTerms]:
        return {each.study: each for each in self.results.by_study}

    @cached_property
    def battery(self) -> WeighedStudies:
        return in_battery(self.results.by_study)


@dataclass
class Group:
    entries: list[Entry]  # the models by rank, then the reference rows
    differs_in: list[str] = field(default_factory=list)  # from the first group

    @property
    def models(self) -> list[Entry]:
        return [entry for entry in self.entries if not entry.results.reference]

    @property
    def by_likeness(self) -> bool:
        """Otherwise it is ranked by the mean distance."""
        return any(entry.results.likeness for entry in self.models or self.entries[:1])


@dataclass
class Board:
    groups: list[Group]
    left_out: dict[str, str]  # the reason, by name
    entries: list[Entry]  # each run that is in a group, once and whole


def short_name(model: str) -> str:
    """The name to publish: a checkpoint's own folder, since where that lies is nobody else's business."""
    match = _FOLDER_MODEL.fullmatch(model)
    return match[1] + match[2] if match else model


def without_places(text: str) -> str:
    """A message that may be published: no server's address, and no folder above a file."""
    return _PATH.sub(r"…/\1", _URL.sub("(an address)", text))


def rank(runs: Sequence[Run]) -> Board:
    runs = sorted(runs, key=lambda run: (run.results.model, run.results.finished, run.results.seed))
    left_out, entries = {}, []
    for run, name in zip(runs, _names([run.results for run in runs]), strict=True):
        if reason := _refusal(run):
            left_out[name] = reason
        else:
            entries.append(_entry(run, name))

    groups: list[Group] = []
    for entry in (each for each in entries if not each.results.reference):
        if group := next((each for each in groups if not any(_fall_apart(each, entry))), None):
            group.entries.append(entry)
        else:
            groups.append(Group([entry]))
    groups.sort(key=lambda group: (-len(group.entries), -len(group.entries[0].results.judged)))
    for group in groups:
        _place(group)

    # A classical player leads a group of its own only if it has findings that no group shows.
    references = [entry for entry in entries if entry.results.reference]
    for entry in sorted(references, key=lambda entry: -len(entry.results.judged)):
        if _finding_ids(entry.results).difference(*(_finding_ids(group.entries[0].results) for group in groups)):
            groups.append(Group([entry]))
    for group in groups:
        lead = group.entries[0]
        rows = [row for entry in references if entry is not lead and (row := _reference_row(entry, group))]
        group.entries += sorted(rows, key=partial(_best_first, group.by_likeness))
        group.differs_in = list(_differences(groups[0].entries[0].run, lead.run))
    whole = {entry.name: entry for entry in entries}
    shown = dict.fromkeys(entry.name for group in groups for entry in group.entries)
    return Board(groups, left_out, [whole[name] for name in shown])


def _entry(run: Run, name: str) -> Entry:
    """A format 1 run stored no distance, but the evidence for one."""
    results = run.results
    if not results.by_study:
        measured = measured_studies(run.cases(), run.head.anchors)
        results = replace(results, distance=mean_distance(measured), by_study=[each.terms for each in measured])
    return Entry(run, name, results)


def _publishable_cause(run: Run) -> str:
    """The first sentence of why the run stopped, without its folders and addresses."""
    name = short_name(run.results.model)
    cause = (run.results.stop_reason or "").replace(run.results.model, name)
    cause = cause.replace(str(run.folder.resolve()), "its folder").replace(run.folder.name, name)
    return without_places(re.split(r"\.\s|\n", cause)[0].rstrip("."))


def _refusal(run: Run) -> str:
    """Why the run cannot be ranked; empty if it can."""
    results = run.results
    if results.sequential:
        return "it used early stopping, which biases its figures; run it again at fixed sizes"
    if results.status != "complete":
        cause = _publishable_cause(run)
        return f"it stopped before it finished{cause and f' ({cause})'}"
    return "" if results.judged else "none of its findings was judged"


def _names(runs: Sequence[Results]) -> list[str]:
    plain = [short_name(results.model) for results in runs]
    names: list[str] = []
    for results, name in zip(runs, plain, strict=True):
        twins = [other for other, each in zip(runs, plain, strict=True) if each == name]
        if len(twins) > 1:
            telling = (each for each in _DISTINCTIONS if len(set(map(each, twins))) == len(twins))
            distinction = next(telling, None)
            place = plain[: len(names) + 1].count(name)
            name = f"{name} ({distinction(results) if distinction else f'run {place}'})"
        names.append(name)
    return names


def _finding_ids(results: Results) -> set[str]:
    return {result.id for result in results.judged}


def _fall_apart(group: Group, entry: Entry) -> Iterator[str]:
    """The members agree with each other, so one stands for all that played the same cells."""
    for member in {frozenset(cell.id for cell in each.results.cells): each for each in group.entries}.values():
        yield from _differences(member.run, entry.run)


def _differences(first: Run, second: Run) -> Iterator[str]:
    """What keeps two runs from being ranked together.

    Perturbed cells need only agree where both runs have them: a service may not take a temperature.
    """
    a, b = first.results, second.results
    prompted = not (a.reference or b.reference)
    if prompted and a.answers != b.answers:
        yield "answer mode"
    if _case_names(a) != _case_names(b):
        yield "findings"
    yield from _design_differences(first, second)
    prompts = {cell.id: cell.fingerprint for cell in a.cells}
    if prompted and any(prompts[cell.id].wordings != cell.wordings for cell in b.cells if cell.id in prompts):
        yield "wordings"
    changed = any(cell.fingerprint.differs_from(prompts[cell.id]) for cell in b.cells if cell.id in prompts)
    if prompted and changed and a.answers == b.answers:
        yield "prompts"


def _case_names(results: Results) -> set[tuple[str, str]]:
    cases = (each for each in results.findings if not each.at_baseline or each.verdict != "not_applicable")
    return {(result.id, result.perturbation) for result in cases}


def _design_differences(first: Run, second: Run) -> Iterator[str]:
    sizes, anchors = {cell.id: cell.units for cell in first.results.cells}, first.head.anchors
    if any(sizes.get(cell.id, cell.units) != cell.units for cell in second.results.cells):
        yield "sizes"
    if first.results.battery != second.results.battery:
        yield "battery version"
    if first.results.tier_rules != second.results.tier_rules:
        yield "tier rules"
    if any(first.results.studies.get(id, version) != version for id, version in second.results.studies.items()):
        yield "study versions"
    # Rewording a citation changes no verdict.
    if any(
        replace(anchors[id], study=anchor.study, description=anchor.description) != anchor
        or anchors[id].study.held_out != anchor.study.held_out
        for id, anchor in second.head.anchors.items()
        if id in anchors
    ):
        yield "anchors"


def _best_first(by_likeness: bool, entry: Entry) -> tuple[bool, float, int]:
    results = entry.results
    held = sum(result.holds for result in results.judged if result.at_baseline and result.counted)
    if by_likeness:
        return bool(entry.not_ranked), -results.likeness.value if results.likeness else inf, -held
    return bool(entry.not_ranked), results.distance.value if results.distance else inf, -held


def _place(group: Group) -> None:
    """Sort the models and give each its ranks. Two are tied where the order between them may be noise."""
    by_likeness = group.by_likeness
    for entry in group.entries:
        entry.not_ranked = _why_not_ranked(entry.results, by_likeness)
    group.entries.sort(key=partial(_best_first, by_likeness))
    ranked = [entry for entry in group.entries if entry.results.by_study and not entry.not_ranked]
    above = dict.fromkeys((entry.name for entry in ranked), 0)
    for better, worse in combinations(ranked, 2):
        if _is_ahead(better, worse, by_likeness):
            above[worse.name] += 1
        else:
            better.tied_with.append(worse.name)
            worse.tied_with.append(better.name)
    for entry in ranked:
        entry.ranks = above[entry.name] + 1, above[entry.name] + 1 + len(entry.tied_with)


def _why_not_ranked(results: Results, by_likeness: bool) -> str:
    if not results.by_study:
        return ""
    figure = results.likeness if by_likeness else results.distance
    if figure is None:
        return results.no_likeness if by_likeness else "no answer was valid"
    if not has_enough_valid(figure.valid_share):
        return "too few of its answers were valid"
    # In likeness such a study earns nothing. A mean distance could only leave it out.
    unanswered = [each.study for each in results.by_study if each.distance is None]
    return f"it gave no valid answer in {listed(unanswered)}" if unanswered and not by_likeness else ""


def _is_ahead(better: Entry, worse: Entry, by_likeness: bool) -> bool:
    """Likeness is compared on the same resamples of the studies, and distances by their intervals."""
    if by_likeness:
        return better.battery.lead_over(worse.battery)[0] > ROUNDING
    assert better.results.distance and worse.results.distance
    return better.results.distance.interval[1] + ROUNDING < worse.results.distance.interval[0]


def _reference_row(entry: Entry, group: Group) -> Entry | None:
    """A classical player's run, cut to the findings of a group."""
    lead = group.entries[0]
    wanted = {(result.id, result.perturbation) for result in lead.results.findings}
    findings = [result for result in entry.results.findings if (result.id, result.perturbation) in wanted]
    played = {result.claim for result in findings if result.verdict != "not_applicable"}
    if not played:
        return None
    claims = [claim for claim in entry.results.claims if claim.claim in played]
    by_study, distance, reason = _measured_like(lead, entry, group.by_likeness)
    fewer = any(claim.claim not in played for claim in lead.results.claims)
    results = replace(
        entry.results,
        findings=findings,
        claims=claims,
        tier=model_tier(claims),
        likeness=likeness_of(by_study) if group.by_likeness and not reason else None,
        distance=None if reason else distance,
        by_study=by_study,
        recorded_score=entry.results.recorded_score if len(findings) == len(entry.results.findings) else None,
        partial=entry.results.partial or lead.results.partial or fewer,
    )
    return Entry(entry.run, entry.name, results, not_comparable=reason if lead.results.by_study else "")


def _measured_like(lead: Entry, entry: Entry, by_likeness: bool) -> tuple[list[StudyTerms], MeanDistance | None, str]:
    """The studies that `entry` played as `lead` did, its distance in them, and why those are not all of them."""
    # Likeness is corrected for sampling, and a distance is not.
    unlike = [each for each in _design_differences(lead.run, entry.run) if not (by_likeness and each == "sizes")]
    if unlike:
        return [], None, f"it differs in {' and '.join(unlike)}"
    needed = {each.study: each.conditions for each in lead.results.by_study}
    wanted = {result.id for result in lead.results.findings if result.at_baseline}
    is_whole = all(result.id in wanted for result in entry.results.judged if result.at_baseline)
    if is_whole and needed == {each.study: each.conditions for each in entry.results.by_study}:
        return entry.results.by_study, entry.results.distance, ""
    every = measured_studies([case for case in entry.run.cases() if case.result.id in wanted], entry.run.head.anchors)
    measured = [each for each in every if needed.get(each.terms.study) == each.terms.conditions]
    lacking = f"it played {len(measured)} of the {len(needed)} studies that have people's answers"
    return [each.terms for each in measured], mean_distance(measured), lacking if len(measured) < len(needed) else ""
