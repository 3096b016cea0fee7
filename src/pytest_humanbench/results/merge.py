"""Joining the parts of one run that was split by game or by domain, with their second looks."""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import write_json
from pytest_humanbench.findings.records import Judged
from pytest_humanbench.games.records import Unit
from pytest_humanbench.lab.identity import difference, server_identity
from pytest_humanbench.lab.manifest import Manifest, read_manifest
from pytest_humanbench.lab.places import MANIFEST
from pytest_humanbench.lab.store import read_units, transcript_path, units_path
from pytest_humanbench.models.odds import TOLERANCE, distance
from pytest_humanbench.people.anchors import Anchor
from pytest_humanbench.results.grading import assemble
from pytest_humanbench.results.played import MATERIALS
from pytest_humanbench.results.runs import CellRecord, Run, case_name
from pytest_humanbench.results.second_look import SecondLook
from pytest_humanbench.results.tiers import Unjudged

SECOND_SAMPLES = "second-samples"
_SAME = (
    "model", "seed", "answers", "profile", "units", "budget_share", "planned_wordings", "sequential", "judges",
    "battery", "tier_rules",
)  # fmt: skip


class Merger:
    """The parts of one model's run. Making one refuses parts that do not belong together."""

    def __init__(self, parts: Sequence[Run]) -> None:
        self._parts = parts
        self._manifests = [read_manifest(part.folder) for part in parts]
        self._check_one_run()
        self._anchors = self._join_anchors()
        self._cells, self._second_samples = self._join_cells([part.results.cells for part in parts])
        self._further_cells, again = self._join_cells([part.results.further_cells for part in parts])
        self._second_samples += again
        self._second_look = SecondLook.of(case for part in parts for case in part.second_look.cases)
        self._cases = self._join_cases()

    def write(self, folder: Path) -> Run:
        """The merged run, saved into an empty folder."""
        for cell, part in (*self._cells.values(), *self._further_cells.values()):
            _copy_cell(part, cell.id, folder)
        for cell_id, index in self._second_samples:
            _copy_cell(self._parts[index], cell_id, folder / SECOND_SAMPLES / f"part-{index + 1}")
        for index, part in enumerate(self._parts, 1):
            if (part.folder / MATERIALS).is_dir():
                shutil.copytree(part.folder / MATERIALS, folder / MATERIALS, dirs_exist_ok=True)
            for log in part.folder.glob("*.log"):
                shutil.copyfile(log, folder / f"part-{index}-{log.name}")
        write_json(folder / MANIFEST, self._joined_manifest())
        all_results = [part.results for part in self._parts]
        cells = [cell for cell, _ in self._cells.values()]
        first = min(cells, key=lambda cell: (cell.perturbation != "baseline", cell.id), default=None)
        provenance = replace(
            next((results for results in all_results if results.weights), all_results[0]),
            release=next((results.release for results in all_results if results.release), None),
            started=min(results.started for results in all_results),
            finished=max(results.finished for results in all_results),
            sampling=first.sampling if first else {},
            studies=dict(sorted(each for results in all_results for each in results.studies.items())),
            descriptions=dict(sorted(each for results in all_results for each in results.descriptions.items())),
            extra=sorted({study for results in all_results for study in results.extra}),
            planned_by=dict(sorted(each for results in all_results for each in results.planned_by.items())),
        )
        judged = {case_name(*key) for key in self._cases}
        errors = sorted({error for results in all_results for error in results.errors} - judged)
        cases = list(self._cases.values())
        unjudged, further = list(self._unjudged()), [cell for cell, _ in self._further_cells.values()]
        run = assemble(
            folder, provenance, cells, cases, unjudged, errors, self._anchors, all_results, further, self._second_look
        )
        run.save()
        return run

    def notes(self) -> Iterator[str]:
        for cell, index in self._second_samples:
            yield (
                f"{cell} was also played in {self._parts[index].folder}, with other answers. The findings of that "
                f"part rest on its own sample, which is kept in {SECOND_SAMPLES}/part-{index + 1}."
            )

    def _check_one_run(self) -> None:
        seen: dict[str, tuple[Any, Run]] = {}
        for part, manifest in zip(self._parts, self._manifests, strict=True):
            results = part.results
            if results.status != "complete":
                raise UsageError(f"The part in {part.folder} stopped early. Finish it with --humanbench-resume.")
            facts = {**manifest.identity, **{name: getattr(results, name) for name in _SAME}}
            facts |= {f"the version of {study}": version for study, version in results.studies.items()}
            facts["pytest-humanbench"] = results.versions.get("pytest-humanbench")
            facts |= {"release": results.release} if results.release else {}
            # A part that had nothing to play never saw the weights.
            facts |= server_identity({**results.server, "weights": results.weights})
            for name, value in facts.items():
                before, other = seen.setdefault(name, (value, part))
                if difference({name: before}, {name: value}):
                    raise UsageError(
                        f"These are not parts of one run: {other.folder} has {name} = {before!r}, and {part.folder} "
                        f"has {value!r}. Run every part with the same model and options but for its games or domains."
                    )

    def _joined_manifest(self) -> Manifest:
        """The earliest part's, with a selection only where every part had one."""
        selections = [manifest.selection for manifest in self._manifests]
        limited = [name for name in selections[0] if all(name in each for each in selections)]
        selection = {name: sorted({value for each in selections for value in each[name]}) for name in limited}
        return replace(min(self._manifests, key=lambda manifest: manifest.started), selection=selection)

    def _join_anchors(self) -> dict[str, Anchor]:
        anchors: dict[str, Anchor] = {}
        for part in self._parts:
            for id, anchor in part.evidence.anchors.items():
                if anchors.setdefault(id, anchor) != anchor:
                    raise UsageError(
                        f"The parts were judged by different versions of the anchor {id}. Judge each again by "
                        "running it with --humanbench-resume, which calls no model."
                    )
        return anchors

    def _join_cells(
        self, by_part: Sequence[Sequence[CellRecord]]
    ) -> tuple[dict[str, tuple[CellRecord, Run]], list[tuple[str, int]]]:
        """A cell that several parts played is taken from the one that holds its game's findings."""
        games = [{result.game for result in part.results.findings} for part in self._parts]
        played = [(cell, index) for index, own in enumerate(by_part) for cell in own]
        cells: dict[str, tuple[CellRecord, Run]] = {}
        second_samples = []
        for cell, index in sorted(played, key=lambda each: each[0].game not in games[each[1]]):
            part = self._parts[index]
            _check_files(part, cell)
            kept, owner = cells.setdefault(cell.id, (cell, part))
            if owner is part:
                continue
            same_design = (kept.sampling, kept.units, kept.wordings) == (cell.sampling, cell.units, cell.wordings)
            if not same_design or kept.fingerprint.differs_from(cell.fingerprint):
                raise UsageError(
                    f"{owner.folder} and {part.folder} played {cell.id} with different prompts, sampling or sizes. "
                    "Run every part from the same checkout."
                )
            if not _are_alike(_units(owner, kept), _units(part, cell)):
                second_samples.append((cell.id, index))
        return cells, second_samples

    def _join_cases(self) -> dict[tuple[str, str], Judged]:
        cases: dict[tuple[str, str], Judged] = {}
        for index, part in enumerate(self._parts):
            for case in part.cases():
                result = case.result
                if (result.id, result.perturbation) in cases:
                    raise UsageError(
                        f"{result.id}[{result.perturbation}] was judged in {part.folder} and in another part. "
                        "Give each game to one part, and name each part once."
                    )
                if own := [cell for cell in result.cells if (cell, index) in self._second_samples]:
                    where = f"; on a second sample of {', '.join(own)}, in {SECOND_SAMPLES}/part-{index + 1}"
                    case = replace(case, result=replace(result, message=result.message + where))
                cases[result.id, result.perturbation] = case
        return cases

    def _unjudged(self) -> Iterator[Unjudged]:
        """What one part left out stays so unless another judged it."""
        left_out = {each.id: each for part in self._parts for each in part.evidence.unjudged}
        for id, each in sorted(left_out.items()):
            if missing := [name for name in each.perturbations if (id, name) not in self._cases]:
                in_profile = [name for name in each.in_profile if name in missing]
                yield replace(each, perturbations=missing, in_profile=in_profile)


def _units(part: Run, cell: CellRecord) -> list[Unit]:
    return read_units(part.folder, cell.id, cell.stored_units)


def _are_alike(first: Sequence[Unit], second: Sequence[Unit]) -> bool:
    """A server's rounding moves exact probabilities a little each time, which makes no second sample."""
    if any(unit.probability is None for unit in (*first, *second)):
        return first == second
    return distance(_by_path(first), _by_path(second)) <= TOLERANCE


def _by_path(units: Sequence[Unit]) -> dict[str, float]:
    total = sum(unit.weight for unit in units)
    shares: dict[str, float] = defaultdict(float)
    for unit in units:
        shares[repr((unit.wording, [each.value for each in unit.decisions]))] += unit.weight / total
    return shares


def _check_files(part: Run, cell: CellRecord) -> None:
    needed = [units_path(part.folder, cell.id), *([transcript_path(part.folder, cell.id)] if cell.calls else [])]
    for path in needed:
        if not path.is_file():
            raise UsageError(f"{path} is missing. Copy each part's whole folder, with units/ and transcripts/.")
    if (found := len(_units(part, cell))) < cell.stored_units:
        raise UsageError(f"{needed[0]} holds {found} of its {cell.stored_units} units. Copy the part's folder again.")


def _copy_cell(part: Run, cell: str, folder: Path) -> None:
    for path in (units_path, transcript_path):
        if (source := path(part.folder, cell)).exists():
            copy = folder / source.relative_to(part.folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
