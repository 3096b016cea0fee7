"""A small record of each run that has a release's label. It outlives the run, and nothing removes it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import write_json
from pytest_humanbench.formats import Format
from pytest_humanbench.reports.site.headline import Headline
from pytest_humanbench.reports.site.links import slug
from pytest_humanbench.reports.terminal.summary import baseline_findings
from pytest_humanbench.results.ranking import short_name
from pytest_humanbench.results.runs import Run

FOLDER = "releases"
_OURS = re.compile(r".*\.[0-9a-f]{12}\.json")


class ReleaseRecord(Headline, kw_only=True):
    format: int
    release: str  # its label
    model: str
    tuned_on: list[str]  # as in results.json
    started: str  # when the run began
    finished: str  # when it ended
    design: dict[str, str]  # figures are joined or compared only where all of this is the same

    @property
    def file_name(self) -> str:
        """One for each run, so that two jobs never write the same file. A resumed run keeps its own."""
        run = _fingerprint([self.release, self.model, self.started])
        return f"{slug(self.release).partition('.')[0] or 'release'}.{run}.json"


RECORD_FILE = Format(ReleaseRecord)


def record_of(run: Run, figures: Headline) -> ReleaseRecord:
    results = run.results
    return ReleaseRecord(
        **asdict(figures),
        format=RECORD_FILE.version,
        model=short_name(results.model),
        tuned_on=results.tuned_on,
        started=results.started,
        finished=results.finished,
        design=design_of(run),
    )


def design_of(run: Run) -> dict[str, str]:
    """By name, all but the model that a run's figures depend on. What is long is given as a fingerprint."""
    results = run.results
    cells = [cell for cell in results.cells if cell.perturbation == "baseline"]
    anchors = {
        # Rewording a citation changes no figure.
        id: ({**msgspec.to_builtins(anchor), "study": None, "description": None}, anchor.study.held_out)
        for id, anchor in run.head.anchors.items()
    }
    return {
        "profile": results.profile + " (partial)" * results.partial,
        "battery version": str(results.battery),
        "answer mode": results.answers,
        "wordings": str(results.wordings),
        "tier rules": str(results.tier_rules),
        "study versions": _fingerprint(results.studies),
        "findings": _fingerprint(sorted(result.id for result in baseline_findings(results))),
        "sizes": _fingerprint({cell.id: cell.units for cell in cells}),
        "prompts": _fingerprint({cell.id: (cell.prompts, cell.unit_prompts) for cell in cells}),
        "anchors": _fingerprint(anchors),
    }


def _fingerprint(value: object) -> str:
    return sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:12]


def record_files(folder: Path) -> list[Path]:
    return sorted(path for path in (folder / FOLDER).glob("*.json") if _OURS.fullmatch(path.name))


@dataclass
class Archive:
    """The records of a report's folder, and those that are to join them."""

    out: Path
    notes: list[str] = field(default_factory=list)
    _records: dict[str, ReleaseRecord] = field(default_factory=dict)
    _stored: dict[str, ReleaseRecord | None] = field(default_factory=dict)  # None: it cannot be read

    def read(self, others: Iterable[Path]) -> None:
        for folder in dict.fromkeys(each.resolve() for each in (self.out, *others)):
            for path in record_files(folder):
                record = self._read(path)
                if folder == self.out.resolve():
                    self._stored[path.name] = record
                if record:
                    self.add(record)

    def add(self, record: ReleaseRecord) -> None:
        """A run's later state replaces its earlier one, but the same answers do not lose their light."""
        before = self._records.get(record.file_name)
        if before and not record.gate and before.by_study == record.by_study:
            record = replace(record, gate=before.gate)
        if not before or before.finished <= record.finished:
            self._records[record.file_name] = record

    def save(self) -> None:
        """A file that cannot be read may be a later version's, so it stays as it is."""
        for name, record in self._records.items():
            if name not in self._stored or self._stored[name] not in (None, record):
                write_json(self.out / FOLDER / name, record, indent=False)

    def releases(self) -> list[ReleaseRecord]:
        """The oldest first. Of a release that was run again in the same way, the last run stands in its place."""
        in_order = sorted(self._records.values(), key=lambda each: (each.started, each.release, each.model))
        return list({(each.release, each.model, design_key(each)): each for each in in_order}.values())

    def _read(self, path: Path) -> ReleaseRecord | None:
        try:
            return RECORD_FILE.read_json(path)
        except UsageError as error:
            self.notes.append(f"Left out of the releases: {error}")
            return None


def design_key(record: ReleaseRecord) -> tuple[tuple[str, str], ...]:
    return tuple(sorted(record.design.items()))


def series_of(releases: Sequence[ReleaseRecord]) -> list[list[ReleaseRecord]]:
    """The releases that one line may join, the latest series first.

    They have one design. A model that has several releases has a line of its own. The others are taken for
    checkpoints that are named anew each time, and share a line unless two of them have the same label.
    """
    of_model = Counter((design_key(each), each.model) for each in releases)
    single = [each for each in releases if of_model[design_key(each), each.model] == 1]
    labels = Counter((design_key(each), each.release) for each in single)
    ambiguous = {design for (design, _), count in labels.items() if count > 1}
    lines: dict[object, list[ReleaseRecord]] = {}
    for each in releases:
        design = design_key(each)
        has_own_line = of_model[design, each.model] > 1 or design in ambiguous
        lines.setdefault((design, each.model if has_own_line else None), []).append(each)
    return sorted(lines.values(), key=lambda line: max(each.started for each in line), reverse=True)
