"""A study's findings, judged on a table of recorded answers. No model is called.

The table is a survey's export; a table of `condition` and `answer`; or a run's `decisions.csv` or
`probabilities.csv`, read at baseline unless `--where perturbation=NAME` names another. Of an exact run, only
`probabilities.csv` gives the run's verdicts, since `decisions.csv` holds draws. Between two options, an `answer` of
1 is the one that the item's `count` names.

Invalid and missing answers count against the valid share, and so does a row that a person lacks. A manipulation
check counts only where the table has its column. A game in Python is judged if it uses no chance and, unless the
table is a run's, asks one question. `--json` prints `findings` as in `results.json`, with `columns` and `warnings`.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pytest_humanbench.errors import HumanbenchError, UsageError, unknown_name
from pytest_humanbench.evidence.sample import Sample
from pytest_humanbench.findings.cases import Case, Design
from pytest_humanbench.findings.declaration import Finding, findings_in
from pytest_humanbench.findings.judging import judge
from pytest_humanbench.findings.records import FindingResult
from pytest_humanbench.games.records import Unit
from pytest_humanbench.lab.cells import Cell
from pytest_humanbench.lab.perturbations import BASELINE
from pytest_humanbench.lab.plan import NotApplicable, Unchanged
from pytest_humanbench.options import STUDIES
from pytest_humanbench.people.anchors import Anchors
from pytest_humanbench.settings import Settings
from pytest_humanbench.studies.battery import packaged_studies
from pytest_humanbench.studies.counting import Counting
from pytest_humanbench.studies.loader import fault_in, load_findings
from pytest_humanbench.studies.questionnaire.finding_parts import hypotheses
from pytest_humanbench.studies.questionnaire.finding_tests import study_module
from pytest_humanbench.studies.questionnaire.quantities import Quantity
from pytest_humanbench.studies.questionnaire.reading import read_study
from pytest_humanbench.studies.questionnaire.study import Study
from pytest_humanbench.studies.recorded.other_ids import as_sample, study_with_sample
from pytest_humanbench.studies.recorded.reading import read_recording
from pytest_humanbench.studies.recorded.recording import RecordedTable, Told
from pytest_humanbench.studies.recorded.samples import TalliedSample, units_for

_MODEL = "table"


@dataclass(frozen=True)
class JudgedTable:
    study: str
    recording: RecordedTable
    findings: Sequence[FindingResult]


def study_named(name: str, anchors: Anchors) -> Study | list[Finding]:
    """By its id or its file's path: a study in TOML, or the findings of one in Python."""
    own = (anchors.root or Path()) / STUDIES
    known = {**packaged_studies(), **{path.stem: path for path in sorted(own.glob("[!.~]*.toml"))}}
    path = Path(name) if name.endswith((".toml", ".py")) else known.get(name)
    if path and path.suffix == ".toml":
        return read_study(path)
    files = [path] if path else sorted({*own.rglob("test_*.py"), *own.rglob("*_test.py")})
    findings = list(load_findings(files, anchors).values()) if files else []
    games = list(dict.fromkeys(finding.game for finding in findings))
    if path and len(games) != 1:
        raise UsageError(f"{path} holds findings of {len(games)} games. Put it in {STUDIES}/, and give one game's id.")
    if not path and name not in games:
        if other := study_with_sample(name, known.values()):
            return other
        raise unknown_name("study", name, [*known, *games])
    return [finding for finding in findings if path or finding.game == name]


def judge_table(name: str, told: Told, settings: Settings) -> JudgedTable:
    design, anchors = Design.load(settings), Anchors(Path(settings.root))
    study = study_named(name, anchors)
    if isinstance(study, Study):
        recording = read_recording(*as_sample(name, study, told), design.perturbations)
        id, findings = study.id, list(_findings_of(study, recording, anchors))
    else:
        id, findings = study[0].game, [(finding, None) for finding in study]
        games = dict.fromkeys(game for finding in study for game in finding.games if game.id == id)
        recording = read_recording(list(games), told, design.perturbations)
    results, samples = [], dict[object, Sample]()
    counting = Counting(anchors)
    for finding, quantity in findings:
        case = Case(finding, _MODEL, design.perturbations[recording.perturbation], design)
        results.append(_judged(case, _Recorded(case, recording, quantity, samples), anchors, counting))
    return JudgedTable(id, recording, results)


def _findings_of(study: Study, recording: RecordedTable, anchors: Anchors) -> Iterator[tuple[Finding, Quantity | None]]:
    """Each with what it measures. They rest only on the checks that the table holds."""
    checks = {name: check for name, check in study.checks.items() if name not in recording.absent}
    quantities = {hypothesis.name: hypothesis.quantity for hypothesis in hypotheses(study)}
    for finding in findings_in(study_module(replace(study, checks=checks), anchors)):
        # An interaction's size, and the findings on subgroups, add to the name of their table.
        tables = [name for name in quantities if f"{finding.name}_".startswith(f"{name}_")]
        yield finding, quantities[max(tables, key=len)] if tables else None


def _judged(case: Case, source: "_Recorded", anchors: Anchors, counting: Counting) -> FindingResult:
    try:
        judged = judge(case, source, anchors)
    except HumanbenchError:
        raise
    except Exception as error:
        if source.quantity:
            raise
        raise UsageError(fault_in(Path(case.finding.function.__code__.co_filename), error)) from None
    for measure in judged.evidence.measures.values():
        if source.quantity and measure.valid_share == 1 and not any(measure.units):
            reason = f"the table holds no answers for {measure.label}"
            return judge(case, replace(source, refusal=reason), anchors).result
    return counting.marked(judged, case).result


@dataclass
class _Recorded:
    """A table as the source of one case's cells."""

    case: Case
    recording: RecordedTable
    quantity: Quantity | None  # None for a finding in Python
    samples: dict[object, Sample]  # shared by all cases
    refusal: str = ""
    _chosen: Mapping[str, Sequence[Unit]] = field(default_factory=dict)

    def check(self, cell: Cell) -> None:
        finding, recording, condition = self.case.finding, self.recording, cell.game.condition
        if self.refusal:
            raise NotApplicable(self.refusal)
        if finding.kind == "robustness":
            raise NotApplicable("it compares perturbations, and a table is read under one")
        if recording.only_for is not None and finding.name not in recording.only_for:
            raise NotApplicable("the table holds only each person's group and measure, and not their answers")
        if not finding.perturbed and self.case.perturbation is not BASELINE:
            raise NotApplicable("it is judged only at baseline")
        if finding.fixtures:
            raise NotApplicable(f"it takes the pytest fixture {finding.fixtures[0]}")
        if cell.game.id != finding.game:
            raise NotApplicable(f"it also needs the game {cell.game.id}")
        if condition in recording.undecidable:
            raise NotApplicable(recording.undecidable[condition])
        if self.quantity and not self._chosen:
            self._chosen = units_for(self.quantity, recording)
        if condition not in recording.units:
            kind = Unchanged if condition in recording.at_baseline else NotApplicable
            raise kind(f"the table has no rows of the condition {condition} under {recording.perturbation}")

    def sample(self, cell: Cell) -> Sample:
        recording, condition = self.recording, cell.game.condition
        units = self._chosen.get(condition) or recording.units.get(condition) or recording.at_baseline[condition]
        if recording.is_piecemeal:
            return TalliedSample(cell.id, cell.played_game, units)
        if cell.id not in self.samples:
            self.samples[cell.id] = TalliedSample(cell.id, cell.played_game, units)
        return self.samples[cell.id]
