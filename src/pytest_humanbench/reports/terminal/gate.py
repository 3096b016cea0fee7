"""The gate's outcome for the terminal and for JUnit XML."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

from pytest_humanbench.errors import listed
from pytest_humanbench.gate.report import GATE, GateCause, GateReport, GateStudy
from pytest_humanbench.gate.waiver_file import WAIVER_FILE, Waiver, waiver_lines
from pytest_humanbench.reports import gate_text as words
from pytest_humanbench.reports.gate_summary import SUMMARY
from pytest_humanbench.reports.terminal.screen import ENDLESS, Rank, Ranked, Screen, near
from pytest_humanbench.reports.text import one_line

_OTHERS_TOLD = 3  # causes beside the largest, with their figures
_FEW = 4
_WHOLE_PROMPT = 1_000


def game_tests(report: GateReport, folder: Path) -> Iterator[tuple[str, str | None]]:
    """A test's name for each gated study, and its failure if it has one."""
    failing = ("red", "amber") if report.require_green else ("red",)
    for study in report.studies:
        yield f"gate[{report.model}-{study.game}]", _failure(report, study, folder) if study.light in failing else None
    if report.battery:
        yield f"gate[{report.model}-all studies]", words.battery_text(report) or None


def _failure(report: GateReport, study: GateStudy, folder: Path) -> str:
    lines = []
    for cause in (each for each in report.causes if study.game in each.studies):
        lines += [line for block in _cause_blocks(cause, folder, _WHOLE_PROMPT) for line in block.lines]
    if study.light == "amber":
        lines.append(f"{study.game} is undecided, and green is required")
        lines += [f"  {words.undecided_text(row)}" for row in report.undecided if row.game == study.game]
        lines += _how_to_accept("it", study.waivers)
    lines += [f"Gate: {words.against(report)}. {words.difference_text(report)}"]
    return "\n".join(map(one_line, lines))


def _cause_blocks(cause: GateCause, folder: Path, letters: int) -> list[Ranked]:
    """`letters` is how much of the prompt is shown."""
    lead, *others = words.cause_figures(cause)
    blocks = [Ranked(Rank.ALWAYS, [words.cause_title(cause), f"  {lead}"])]
    blocks += _each(Rank.HIGH, [words.answers_text(cause)], "  ")
    blocks += _each(Rank.HIGH if cause.missing else Rank.SPARE, others, "  ")
    if example := cause.example:
        prompt, reply = words.question_text(example, letters), words.reply_text(example, letters)
        blocks.append(Ranked(Rank.HIGH, [f"  prompt: {prompt}", f"  reply: {reply}"]))
        blocks.append(Ranked(Rank.SPARE, [f"  transcript: {near(folder) / example.transcript}"]))
    if cause.waivers:
        blocks.append(Ranked(Rank.MIDDLE, _how_to_accept("it", cause.waivers)))
    return blocks


def _how_to_accept(what: str, waivers: Sequence[Waiver]) -> list[str]:
    how = f"To accept {what}, give --humanbench-waivers a file with format = {WAIVER_FILE.version} and:"
    return [f"  {line}" for line in (how, *waiver_lines(waivers))] if waivers else []


def gate_lines(report: GateReport, folder: Path, verbose: bool = False, screen: Screen = ENDLESS) -> list[str]:
    return screen.fill(gate_blocks(report, folder, verbose, screen))


def gate_blocks(report: GateReport, folder: Path, verbose: bool, screen: Screen) -> list[Ranked]:
    """The causes, the largest in full, then what is undecided or waived. `verbose` tells all, and lists each study."""
    blocks = _each(Rank.ALWAYS, [f"Gate: {words.against(report)}"])
    letters = _WHOLE_PROMPT if verbose else min(screen.width, 200) - len("  prompt: ")
    in_full = report.causes if verbose else report.causes[:1]
    for cause in in_full:
        blocks += _cause_blocks(cause, folder, letters)
    if others := report.causes[len(in_full) :]:
        blocks += _each(Rank.HEADING, [f"Other causes: {listed([cause.study for cause in others], _FEW)}."])
    for cause in others[:_OTHERS_TOLD]:
        blocks.append(Ranked(Rank.LOW, [words.cause_title(cause), f"  {words.cause_figures(cause)[0]}"]))
    blocks += _each(Rank.LOW if report.causes else Rank.ALWAYS, [words.battery_text(report)])
    undecided = words.undecided_lines(report, len(report.studies) if verbose else _FEW)
    blocks += _each(Rank.LOW if report.light == "red" else Rank.HEADING, undecided)
    if report.waivable:
        names, waivers = words.offer(report.waivable)
        pointer = f"{SUMMARY} has the waivers that would clear {names}."
        blocks.append(Ranked(Rank.HIGH, _how_to_accept(names, waivers) if verbose else [pointer]))
    blocks += _each(Rank.HIGH, map(words.waiver_text, report.waivers))
    differences = words.difference_lines(report) if verbose else [words.difference_text(report)]
    blocks += _each(Rank.HIGH, [*differences, words.drift_text(report)])
    not_gated = [f"Not gated: {line}" for line in words.case_lines(report.not_gated)]
    blocks += _each(Rank.LOW, not_gated) + _each(Rank.HIGH if report.light == "amber" else Rank.LOW, report.notes)
    if verbose:
        blocks += _each(
            Rank.ALWAYS, [f"Undecided: {row.game}, {words.undecided_text(row)}" for row in report.undecided]
        )
        blocks += _each(Rank.ALWAYS, _study_table(report, screen))
    return blocks + _each(Rank.ALWAYS, [f"More: {near(folder) / SUMMARY}, {GATE}{'' if verbose else ', or -v'}"])


def _each(rank: Rank, lines: Iterable[str], indent: str = "") -> list[Ranked]:
    return [Ranked(rank, [indent + line]) for line in lines if line]


def _study_table(report: GateReport, screen: Screen) -> list[str]:
    rows = [(each.game, each.light, "-" if each.drift is None else f"{each.drift:.3f}") for each in report.studies]
    return screen.table(("study", "light", "drift"), rows)


def gate_closing_line(report: GateReport) -> str:
    return one_line(f"{report.model}: {words.headline(report)}")


def junit_xml(tests: Sequence[tuple[str, str | None]]) -> bytes:
    suites = ElementTree.Element("testsuites")
    failures = str(sum(failure is not None for _, failure in tests))
    suite = ElementTree.SubElement(
        suites, "testsuite", name="humanbench", tests=str(len(tests)), failures=failures, errors="0", skipped="0"
    )
    for name, failure in tests:
        case = ElementTree.SubElement(suite, "testcase", classname="humanbench", name=one_line(name))
        if failure:
            ElementTree.SubElement(case, "failure", message=failure.splitlines()[0]).text = failure
    return bytes(ElementTree.tostring(suites, "utf-8", xml_declaration=True))
