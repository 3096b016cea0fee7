"""From what the lab played and the tests judged to a model's stored run."""

import platform
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import Any

import msgspec
from msgspec.structs import replace

from pytest_humanbench import __version__
from pytest_humanbench.errors import HumanbenchError
from pytest_humanbench.findings.cases import Case, Design
from pytest_humanbench.findings.declaration import Finding
from pytest_humanbench.findings.records import Judged
from pytest_humanbench.games.base import Profile
from pytest_humanbench.lab.calls import CellState, ModelRun
from pytest_humanbench.lab.folders import now
from pytest_humanbench.people.anchors import Anchor
from pytest_humanbench.results.grading import assemble
from pytest_humanbench.results.runs import Answerer, CellRecord, Provenance, Run, case_name
from pytest_humanbench.results.second_look import FurtherCase, SecondLook
from pytest_humanbench.results.tiers import Unjudged
from pytest_humanbench.runner.earlier import EarlierResults
from pytest_humanbench.studies.battery import BATTERY_VERSION, packaged_studies
from pytest_humanbench.studies.replacing import is_packaged, replaced_ids

_NOT_SAMPLING = frozenset({"messages", "model", "seed", "form", "wants", "response_format", "user", "cache"})
_NOT_STORED = frozenset({"urls", "key_variable"})  # either may hold a key


def graded_run(
    played: ModelRun,
    design: Design,
    declared: Sequence[Finding],
    selected: Sequence[Case],
    judged: Sequence[Judged],
    anchors: Mapping[str, Anchor],
    stop: HumanbenchError | None,
    earlier: EarlierResults,
    further: Iterable[FurtherCase] = (),
) -> Run:
    """The model's run, not yet saved. It keeps the `earlier` findings that were not judged again."""
    settings, entry, manifest = design.settings, played.model.entry, played.folder.manifest
    # A finding that fails today must not hide behind its earlier verdict. A stop is not its failure.
    kept = earlier.cases_outside({case.key[1:] for case in (judged if stop else selected)})
    judged = [*judged, *_as_counted_now(kept, declared)]
    have = {case.key[1:] for case in judged}
    errors = [case_name(*case.key[1:]) for case in selected if case.key[1:] not in have]
    cells = _records(earlier.cells, (each for each in played.cells.values() if not each.planned.cell.first_look))
    further_cells = _records(
        earlier.further_cells, (each for each in played.cells.values() if each.planned.cell.first_look)
    )
    studies = earlier.studies | {case.finding.game: case.finding.games[0].study_version for case in selected}
    weights = manifest.server.get("weights")
    provenance = Provenance(
        model=entry.name,
        status="stopped" if stop else "complete",
        stop_reason=str(stop) if stop else None,
        release=settings.release or earlier.release,
        family=entry.family,
        reference=entry.classical,
        tuned_on=list(entry.tuned_on),
        profile=settings.profile,
        units=settings.units,
        budget_share=played.model.share,
        planned_wordings=settings.planned_wordings,
        seed=settings.seed,
        default_seed=manifest.default_seed,
        answers=played.model.mode,
        answers_reason=played.model.mode_reason,
        judges=list(settings.judge),
        battery=design.earlier_battery(entry.name) or BATTERY_VERSION,
        studies=dict(sorted(studies.items())),
        descriptions=_descriptions(each for each in declared if each.game in studies),
        planned_by=design.earlier_versions(entry.name, declared),
        extra=sorted(studies.keys() & packaged_studies().keys() - _in_battery(declared, settings.profile)),
        started=manifest.started,
        finished=now(),
        versions={
            "pytest-humanbench": __version__,
            "python": platform.python_version(),
            **{name: version(name) for name in ("numpy", "scipy", "statsmodels", "pytest")},
        },
        entry={name: value for name, value in msgspec.to_builtins(entry).items() if name not in _NOT_STORED},
        weights=str(weights) if weights else None,
        server=manifest.server,
        sampling=cells[0].sampling if cells else {},
    )
    loaded = {finding.id for finding in declared}
    unjudged = [
        *unjudged_findings(design, declared, have),
        *(each for each in earlier.unjudged if each.id not in loaded),
    ]
    return assemble(
        played.folder.path,
        provenance,
        cells,
        judged,
        unjudged,
        errors,
        {**earlier.anchors, **anchors},
        further_cells=further_cells,
        second_look=SecondLook.of([*earlier.second_look_at(judged), *further]),
    )


def _records(earlier: Iterable[CellRecord], played: Iterable[CellState]) -> list[CellRecord]:
    by_id = {cell.id: cell for cell in (*earlier, *map(_cell_record, played))}
    return sorted(by_id.values(), key=lambda cell: (cell.perturbation != "baseline", cell.id))


def _descriptions(findings: Iterable[Finding]) -> dict[str, str]:
    """By study, the first paragraph of its game's docstring. A dataclass without one is given its signature."""
    games = sorted({finding.game: type(finding.games[0]) for finding in findings}.items())
    written = {
        id: game.__doc__ for id, game in games if game.__doc__ and not game.__doc__.startswith(f"{game.__name__}(")
    }
    return {id: " ".join(text.split("\n\n")[0].split()) for id, text in written.items()}


def _as_counted_now(cases: Iterable[Judged], declared: Iterable[Finding]) -> Iterator[Judged]:
    """A case that was stored before its finding was marked must not earn a tier."""
    uncounted = {finding.id for finding in declared if finding.counted is False}
    for case in cases:
        is_stale = case.result.id in uncounted
        yield replace(case, result=replace(case.result, counted=False)) if is_stale else case


def unjudged_findings(design: Design, declared: Iterable[Finding], have: set[tuple[str, str]]) -> Iterator[Unjudged]:
    """What each finding lacks of its profile's perturbations, and of those that tiers ask for."""
    for_tiers: Profile = "release" if design.settings.profile == "release" else "standard"
    for finding in sorted(declared, key=lambda finding: finding.id):
        own = [each.name for each in design.declared(finding)]
        wanted = dict.fromkeys([*own, *(each.name for each in design.declared(finding, for_tiers))])
        if missing := [name for name in wanted if (finding.id, name) not in have]:
            in_profile = [name for name in missing if name in own and finding.in_profile(design.settings.profile)]
            counted = finding.counted is not False
            yield Unjudged(
                finding.id, finding.claim, finding.kind, finding.tier, missing, in_profile, counted, finding.responds_to
            )


def _in_battery(declared: Sequence[Finding], profile: Profile) -> set[str]:
    held = {each.game for each in declared if is_packaged(each) and each.in_profile(profile)}
    return held - replaced_ids(declared)


def _cell_record(state: CellState) -> CellRecord:
    cell, extent, usage = state.planned.cell, state.planned.extent, state.log.usage
    sent: dict[str, Any] = {key: value for key, value in state.log.first_request.items() if key not in _NOT_SAMPLING}
    wordings = state.planned.wordings
    cached = usage.cached_tokens if usage.calls else None
    return CellRecord(
        id=cell.id,
        game=cell.game.id,
        condition=cell.game.condition,
        perturbation=cell.perturbation.name,
        units=cell.units if extent else state.played_units or cell.units,
        paths=(state.played_units or extent.paths * state.planned.times_played(wordings)) if extent else None,
        wordings=wordings,
        prompts=state.fingerprint.opening,
        unit_prompts=state.fingerprint.units,
        sampling=sent,
        calls=usage.calls,
        prompt_tokens=usage.prompt_tokens,
        completion_tokens=usage.completion_tokens,
        computed_tokens=None if cached is None else usage.prompt_tokens - cached,
        cached_tokens=cached,
        cost=usage.cost,
        answered_by=[
            Answerer(origin.provider or None, origin.model or None, calls, origin.judge or None)
            for origin, calls in sorted(usage.origins.items())
        ],
    )
