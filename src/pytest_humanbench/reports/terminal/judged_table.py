"""A study's findings on a table, and the anchors made from one, as text and as JSON."""

import json
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from pytest_humanbench.errors import counted
from pytest_humanbench.lab.journal import plain
from pytest_humanbench.reports.terminal.exclusions import exclusion_lines
from pytest_humanbench.reports.terminal.summary import held, spurious_effects
from pytest_humanbench.reports.terminal.tables import terminal_table
from pytest_humanbench.reports.text import one_line
from pytest_humanbench.studies.recorded.anchors import Attendance
from pytest_humanbench.studies.recorded.judging import JudgedTable

FORMAT = 1


def judged_json(judged: JudgedTable) -> str:
    """Strict JSON, and ASCII throughout."""
    recording = judged.recording
    document = {
        "format": FORMAT,
        "study": judged.study,
        "findings": judged.findings,
        "columns": recording.matches,
        "warnings": recording.notes,
    }
    return json.dumps(json.loads(msgspec.json.encode(document, enc_hook=plain)), indent=1)


def judged_lines(judged: JudgedTable) -> list[str]:
    lines = list(match_lines(judged.recording.matches))
    for result in judged.findings:
        lines += [f"{result.verdict:<15}{result.id}", f"{'':<15}{result.message}"]
        lines += [f"{'':<15}{line}" for line in exclusion_lines(result.exclusions)]
    decided = [result for result in judged.findings if result.verdict != "not_applicable"]
    others = len(judged.findings) - len(decided)
    under = "" if judged.recording.perturbation == "baseline" else f" under {judged.recording.perturbation}"
    parts = [f"{held(decided)} findings hold{under}"]
    if uncounted := [result.holds for result in decided if not result.counted]:
        parts.append(f"so do {sum(uncounted)} of {len(uncounted)} that chance passes too")
    if decided and len(uncounted) == len(decided):
        parts = [f"{sum(uncounted)} of {len(uncounted)} findings hold{under}, and chance passes them all"]
    parts += spurious_effects(decided)
    if others:
        parts.append(f"the table cannot decide {counted(others, 'other')}")
    return list(map(one_line, [*lines, "", f"{judged.study}: {'; '.join(parts)}"]))


def match_lines(matches: Sequence[str]) -> Iterator[str]:
    if matches:
        yield from ("Read as:", *(one_line(f"  {line}") for line in matches), "")


def attendance_lines(conditions: Iterable[Attendance]) -> list[str]:
    """For each condition its people, and those of them that some or all anchors lack."""
    conditions = list(conditions)
    checks = list(dict.fromkeys(check for each in conditions for check in each.failed))
    rows = [
        (
            each.condition,
            f"{each.people:,}",
            *(f"{each.failed.get(check, 0):,}" for check in checks),
            f"{each.silent:,}",
            f"{each.incomplete:,}",
            f"{each.people - sum(each.failed.values()) - each.silent - each.incomplete:,}",
        )
        for each in conditions
    ]
    failed = (f"failed {check}" for check in checks)
    return terminal_table(("condition", "people", *failed, "no answer", "incomplete", "in every anchor"), rows)
