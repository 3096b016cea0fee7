"""A stored run's studies as they were played, for analyses that come after its findings.

The run keeps a copy of each of the user's own studies in TOML, so it needs no project, and no later edit reaches it.
Of a table of participants it keeps only the columns that the study uses, and digests of the ids.
"""

import csv
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from io import StringIO
from pathlib import Path

from pytest_humanbench.errors import UsageError, unknown_name
from pytest_humanbench.evidence.sample import Sample
from pytest_humanbench.files import read_bytes, read_text, write_file
from pytest_humanbench.findings.declaration import Finding
from pytest_humanbench.lab.store import read_units
from pytest_humanbench.results.runs import CellRecord, Run
from pytest_humanbench.studies.battery import packaged_id, packaged_studies
from pytest_humanbench.studies.questionnaire.game import Questionnaire
from pytest_humanbench.studies.questionnaire.materials import Materials
from pytest_humanbench.studies.questionnaire.reading import read_study
from pytest_humanbench.studies.questionnaire.rows import MAX_BYTES
from pytest_humanbench.studies.questionnaire.study import Study
from pytest_humanbench.studies.recorded.pairing import Cast, id_digest

MATERIALS = "materials"


@dataclass(frozen=True, eq=False)
class PlayedStudy:
    run: Run
    id: str

    @cached_property
    def cells(self) -> Mapping[str, CellRecord]:
        """Those at baseline, by condition."""
        own = (cell for cell in self.run.results.cells if cell.game == self.id)
        return {cell.condition: cell for cell in own if cell.perturbation == "baseline"}

    @cached_property
    def study(self) -> Study | None:
        """None for a game in Python, and where the study that was played is no longer at hand."""
        kept, packaged = self.run.folder / MATERIALS / f"{self.id}.toml", packaged_studies().get(self.id)
        results = self.run.results
        is_toml = any(each.questionnaire for each in results.findings if each.game == self.id)
        is_packaged = is_toml and packaged and packaged.suffix == ".toml" and results.battery > 1
        path = kept if kept.is_file() else packaged if is_packaged else None
        if path is None:
            return None
        study = read_study(path)
        version = next(iter(study.games.values())).study_version
        return study if version == results.studies.get(self.id) and self.cells.keys() <= study.games.keys() else None

    @cached_property
    def samples(self) -> Mapping[str, Sample]:
        """At baseline, by condition, in the study's order. Empty without the study."""
        samples = {}
        for name, game in self.study.games.items() if self.study else ():
            if cell := self.cells.get(name):
                units = read_units(self.run.folder, cell.id, cell.stored_units)
                if len(units) < cell.stored_units and self.run.results.status == "complete":
                    raise UsageError(f"{self.run.folder / 'units'} lacks units of {cell.id}. Restore the folder.")
                if units:
                    samples[name] = Sample(cell.id, game, units)
        return samples


def study_ids(run: Run) -> list[str]:
    return sorted({finding.game for finding in run.results.judged})


def played_study(run: Run, id: str | None = None) -> PlayedStudy:
    """With no id, the run's only study."""
    known = study_ids(run)
    if id is None and len(known) != 1:
        raise UsageError(f"The run holds {len(known)} studies. Name one, such as {', '.join(map(repr, known[:3]))}.")
    if id is not None and id not in known:
        raise unknown_name("study in this run:", str(id), known)
    return PlayedStudy(run, id or known[0])


def keep_materials(folder: Path, findings: Iterable[Finding]) -> None:
    """Copy the user's own studies in TOML into a run's folder, with their tables."""
    games = {finding.study_file: finding.games[0] for finding in findings if finding.study_file}
    for file, game in games.items():
        is_users = file.is_file() and not (packaged_id(file) or file.resolve().is_relative_to(folder.resolve()))
        if is_users and isinstance(game, Questionnaire):
            _keep(file, game.materials, folder / MATERIALS)


def _keep(file: Path, materials: Materials, folder: Path) -> None:
    import tomlkit

    try:
        document = tomlkit.parse(read_text(file))
    except ValueError:
        return  # it is being edited, which must not cost the run
    trials, people = document.get("trials", {}), document.get("participants", {})
    if "file" in trials and (source := file.parent / trials["file"]).is_file():
        trials["file"] = f"{file.stem}.trials{source.suffix}"
        write_file(folder / trials["file"], read_bytes(source, MAX_BYTES))
    if "file" in people and materials.participants:
        people["file"] = f"{file.stem}.participants.csv"
        people.pop("sheet", None)
        write_file(folder / people["file"], _participants_csv(Cast(materials.participants, ()), materials.unstored))
    write_file(folder / file.name, tomlkit.dumps(document))


def _participants_csv(cast: Cast, unstored: Collection[str]) -> str:
    kept = {place: name for place, name in enumerate(cast.rows.header) if name not in unstored or name in cast.ids}
    writer = csv.writer(text := StringIO(), quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerow(kept.values())
    for row in cast.rows.cells:
        writer.writerow(id_digest(row[place]) if name in unstored else row[place] for place, name in kept.items())
    return text.getvalue()
