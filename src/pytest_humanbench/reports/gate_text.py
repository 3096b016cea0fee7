"""A gate's outcome in plain sentences, which the terminal, JUnit XML, the summary and the site all use.

Figures are in the answer's own units, but for drift, which is averaged over measures as a share of their ranges.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

from pytest_humanbench.errors import counted, listed
from pytest_humanbench.evidence.scales import number
from pytest_humanbench.gate.report import (
    COMPARED,
    AnswerShares,
    Example,
    GateCase,
    GateCause,
    GatePart,
    GateReport,
    GateRow,
    GateStudy,
    Light,
    WaiverUse,
)
from pytest_humanbench.gate.waiver_file import Waiver
from pytest_humanbench.gate.waivers import change_of
from pytest_humanbench.reports.text import shorten
from pytest_humanbench.subjects.formats import without_instruction

_ANSWERS_SHOWN = 2
_FEW = 3
_REMEDIES = {
    "wordings": "about {needed} wordings would decide it (--humanbench-wordings)",
    "baseline": "about {needed} wordings would decide it, in a new baseline too",
    "units": "about {needed} units a cell would decide it, in both runs (--humanbench-units)",
    "answers": "a run has no usable answer there: read its transcripts",
    "review": "no practical run would decide it: look at what moved",
}


def headline(report: GateReport) -> str:
    """The light, and how many studies have each."""
    lights = Counter(study.light for study in report.studies)
    names: dict[Light, str] = {"red": "failed", "amber": "undecided", "green": "cleared"}
    counts = [f"{lights[light]} {name}" for light, name in names.items() if lights[light]]
    outcome = "passed" if report.passed else "FAILED" + (", as green is required" if report.light == "amber" else "")
    studies = "1 study" if lights.total() == 1 else f"{lights.total()} studies"
    parts = [f"{report.light.upper()}, gate {outcome}", f"of {studies} {', '.join(counts)}"]
    if report.battery and report.battery.is_worse:
        parts.append("worse on average")
    if used := sum(use.state == "used" for use in report.waivers):
        parts.append(f"{counted(used, 'change')} waived")
    if stale := sum(use.state == "stale" for use in report.waivers):
        parts.append(counted(stale, "stale waiver"))
    if report.not_gated:
        parts.append(f"{counted(len(report.not_gated), 'case')} not gated")
    return "; ".join(parts)


def against(report: GateReport) -> str:
    return f"{report.model} against {report.baseline_model} ({report.baseline})"


def cause_title(cause: GateCause) -> str:
    """What happened to its study, and how far that reaches."""
    if cause.missing:
        return f"{cause.study} is missing {counted(len(cause.findings), 'finding')}"
    leading = (next(part for part in cause.parts if change_of(part) == kind) for kind in cause.kinds)
    what = " and ".join(COMPARED[part.loss][1] for part in leading)
    cells = f" in {len(cause.cells)} cells" if cause.cells[1:] else ""
    others = [study for study in cause.studies if study != cause.study]
    reach = f" ({listed(others, _FEW)} too)" if others else ""
    title = f"{cause.study} {what}{cells}, affecting {counted(len(cause.findings), 'finding')}{reach}"
    if cause.unconfirmed:
        return f"{title}; too large to pass, though not confirmed in {counted(cause.unconfirmed, 'wording')}"
    return title


def cause_figures(cause: GateCause) -> list[str]:
    """A line for each loss, the most telling first."""
    if not cause.missing:
        return [part_text(part) for part in cause.parts]
    advice = ["To gate part of a baseline on purpose, add --humanbench-gate-matching (--matching)."]
    return [*case_lines(cause.missing), *(advice if any(case.left_out for case in cause.missing) else ())]


def part_text(part: GatePart) -> str:
    """Before and after beside people's, and the size of the change."""
    is_share = part.loss in ("invalid", "allowed_mass")

    def shown(value: float | None) -> str:
        return f"{value:.0%}" if is_share and value is not None else number(value)

    _, condition, perturbation, *_ = part.moved.split(".")
    where = condition if perturbation == "baseline" else f"{condition} under {perturbation}"
    figures = []
    if part.baseline is not None or part.candidate is not None:
        people = "" if part.human is None else f" (people {shown(part.human)})"
        figures.append(f"{COMPARED[part.loss][0]} from {shown(part.baseline)} to {shown(part.candidate)}{people}")
    if part.change is not None and not is_share:
        figures.append(f"{'drifted' if part.loss == 'drift' else 'worse'} by {number(part.change * part.scale)}")
        figures += ["which the overall mean mostly hides"] * _is_hidden_by_mean(part)
    return f"{where if is_share else f'{part.measure} in {where}'}: {', '.join(figures)}"


def _is_hidden_by_mean(part: GatePart) -> bool:
    """Wordings can move in opposite directions, and a distribution can change around its mean."""
    if part.baseline is None or part.candidate is None or COMPARED[part.loss][0] != "mean":
        return False
    return (part.change or 0) * part.scale > 2 * abs(part.candidate - part.baseline)


def answers_text(cause: GateCause) -> str:
    """The answers whose shares changed most; empty where people have no distribution."""
    shares: AnswerShares | None = next(filter(None, (part.shares for part in cause.parts)), None)
    if shares is None:
        return ""
    rows = zip(shares.answers, shares.baseline, shares.candidate, shares.human, strict=True)
    told = [
        f"{answer if isinstance(answer, str) else number(answer)} from {before:.0%} to {now:.0%} (people {human:.0%})"
        for answer, before, now, human in sorted(rows, key=lambda row: -round(abs(row[2] - row[1]), 3))[:_ANSWERS_SHOWN]
    ]
    return f"answer {'; '.join(told)}"


def reply_text(example: Example, letters: int) -> str:
    """The end of a reply, where its answer stands, or the likeliest of exact answers."""
    if example.likeliest:
        return shorten(", ".join(f"{text} ({chance:.0%})" for text, chance in example.likeliest.items()), letters)
    return _ending(example.reply, letters) or "nothing"


def question_text(example: Example, letters: int) -> str:
    """The prompt's last words before those on how to answer, which follow its question."""
    return _ending(without_instruction(example.prompt), letters)


def _ending(text: str, letters: int) -> str:
    """Its last words, on one line."""
    text = " ".join(text.split())
    return text if len(text) <= letters else "..." + text[3 - letters :]


def battery_text(report: GateReport) -> str:
    """Empty unless the mean over studies got worse."""
    if not (report.battery and report.battery.is_worse):
        return ""
    gaps = (row for row in report.rows if row.loss in ("distance", "mean", "size", "tracking"))
    worst = dict.fromkeys(row.game for row in sorted(gaps, key=lambda row: -(row.change or 0)))
    return (
        f"Over {report.battery.studies} studies, the distance from people grew by {report.battery.change:.1%} of the "
        f"range on average, where {report.battery.worse_above:.1%} is allowed; most in {', '.join([*worst][:_FEW])}."
    )


def undecided_lines(report: GateReport, most: int) -> list[str]:
    """A line for each remedy, with the amber studies that need it, the worst first."""
    amber = {study.game for study in report.studies if study.light == "amber"}
    worst: dict[str, GateRow] = {}
    for row in sorted(report.undecided, key=lambda row: -(row.change or 0)):
        if row.game in amber:
            worst.setdefault(row.game, row)
    by_remedy: defaultdict[str, list[GateRow]] = defaultdict(list)
    for row in worst.values():
        by_remedy[row.remedy or "review"].append(row)
    lines = []
    for remedy, rows in by_remedy.items():
        own = (row for row in report.undecided if row.game in {each.game for each in rows} and row.remedy == remedy)
        needed = max((row.needed or 0 for row in own), default=0)
        names = listed([_undecided_name(row) for row in rows], most)
        lines.append(f"Undecided: {names}; {_REMEDIES[remedy].format(needed=f'{needed:,}')}.")
    return lines


def offer(studies: Sequence[GateStudy]) -> tuple[str, list[Waiver]]:
    """The studies' names, and the waivers that would clear them, each once: a game shares those of its replay."""
    waivers = dict.fromkeys(waiver for study in studies for waiver in study.waivers)
    return listed([study.game for study in studies], _FEW), list(waivers)


def undecided_text(row: GateRow) -> str:
    """One row in full."""
    return f"{part_text(row.parts[0])}; {_REMEDIES[row.remedy or 'review'].format(needed=row.needed)}"


def _undecided_name(row: GateRow) -> str:
    part = row.parts[0]
    if (part.change or 0) <= row.worse_above:
        return row.game
    return f"{row.game} (may have {_participle(row)}, by {number((part.change or 0) * part.scale)})"


def _participle(row: GateRow) -> str:
    irregular = {"invalid": "given more invalid answers", "sensitivity": "become sensitive", "drift": "drifted"}
    return irregular.get(row.loss, COMPARED[row.loss][1])


def drift_text(report: GateReport) -> str:
    """Empty if no study has a drift."""
    drifts = sorted(((each.drift, each.game) for each in report.studies if each.drift is not None), reverse=True)
    if not drifts:
        return ""
    (most, study), typical = drifts[0], median(drift for drift, _ in drifts)
    limit = "" if report.max_drift is None else f"; the limit is {report.max_drift:g}"
    if not most:
        return f"Drift: none{limit}."
    return f"Drift: {most:.3f} of the range in {study}{f', median {typical:.3f}' if drifts[1:] else ''}{limit}."


def difference_lines(report: GateReport) -> list[str]:
    """What else differs between the two runs, each with its values, and then what does not."""
    lines = [f"{each.what}: {each.baseline} -> {each.candidate}" for each in report.differences if each.differs]
    return [*lines, *filter(None, [_unchanged_text(report)])]


def difference_text(report: GateReport) -> str:
    """The same in one sentence, without the values of digests."""
    changed = [
        each.what if each.what.startswith(("weights", "chat")) else f"{each.what} ({each.baseline} -> {each.candidate})"
        for each in report.differences
        if each.differs
    ]
    parts = [f"Differs: {', '.join(changed)}." if changed else "", _unchanged_text(report)]
    return " ".join(filter(None, parts))


def _unchanged_text(report: GateReport) -> str:
    same = [each.what for each in report.differences if each.is_known and not each.differs]
    unknown = [each.what for each in report.differences if not each.is_known]
    return " ".join(
        f"{title}: {', '.join(names)}." for title, names in (("Same", same), ("Not known", unknown)) if names
    )


def waiver_text(use: WaiverUse) -> str:
    waiver = use.waiver
    size, limit = number(use.size), number(waiver.up_to)
    match use.state:
        case "used":
            amount = "" if use.size is None else f", {size} of up to {limit}"
            return f"Waived: {waiver.name}{amount}. Reason: {waiver.reason}"
        case "exceeded" if waiver.worse_up_to is not None and (use.worse or 0) > waiver.worse_up_to:
            worse, limit = number(use.worse), number(waiver.worse_up_to)
            return f"Waiver exceeded: {waiver.name} is worse by {worse}, and up to {limit} is accepted."
        case "exceeded":
            return f"Waiver exceeded: {waiver.name} is {size}, and up to {limit} is accepted."
        case "stale":
            return f"Stale waiver: {waiver.name} has no such change now. Remove it."
        case "not_gated":
            return f"Waiver not used: {waiver.name} was not gated in this run."


def case_lines(cases: Sequence[GateCase], most: int = _FEW) -> Iterator[str]:
    """A line for each reason."""
    by_reason: dict[str, dict[str, list[str]]] = {}
    for case in cases:
        by_reason.setdefault(case.reason, {}).setdefault(case.finding, []).append(case.perturbation)
    for reason, findings in by_reason.items():
        names = [f"{id}[{each[0] if len(each) == 1 else f'{len(each)} cases'}]" for id, each in findings.items()]
        yield f"{listed(names, most)}: {reason}"
