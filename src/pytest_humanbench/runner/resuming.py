"""A run's settings. A resumed or gated run takes its plan from what was stored, so that no new default changes it."""

import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from pytest_humanbench.errors import UsageError
from pytest_humanbench.gate.baseline_file import read_baseline
from pytest_humanbench.lab.manifest import read_manifest, resumed_folder
from pytest_humanbench.results.runs import Results, read_run
from pytest_humanbench.settings import Settings, StoredPlan, load_settings
from pytest_humanbench.studies.battery import BATTERY_VERSION, packaged_domain, packaged_studies


def run_settings(options: Mapping[str, Any], start: Path, paths: Sequence[Path] = ()) -> Settings:
    """The options, over the configuration, over the plan of the run that is resumed, over the baseline's."""
    settings = load_settings(options, start, paths=paths)
    defaults = _baseline_plan(Path(settings.baseline)) if settings.baseline and settings.model else {}
    folders = {model: folder for model in settings.model if (folder := resumed_folder(settings, model))}
    finished = {model: results for model, folder in folders.items() if (results := _finished(folder))}
    if plans := [_stored_plan(settings, folder, model in finished) for model, folder in folders.items()]:
        defaults |= {name: value for name, value in plans[0].items() if all(plan.get(name) == value for plan in plans)}
        if "profile" in options:  # that asks for the profile's own sizes
            defaults.pop("units", None)
        else:
            defaults["resumed_plans"] = {model: _played(results) for model, results in finished.items()}
    if settings.game or settings.domain:  # a stored selection of the other kind would narrow theirs
        defaults = {name: value for name, value in defaults.items() if name not in ("game", "domain")}
    settings = load_settings(options, start, defaults) if defaults else settings
    resolved = [path.resolve() for path in paths]
    return replace(
        settings,
        named_files=frozenset(str(path) for path in resolved if path.is_file()),
        named_domains=frozenset(filter(None, map(packaged_domain, resolved))),
    )


def _baseline_plan(path: Path) -> dict[str, Any]:
    baseline = read_baseline(path)
    cases: dict[str, list[str]] = {}
    for case in baseline.cases:
        cases.setdefault(case.id, []).append(case.perturbation)
    return {
        # A gateway that caches would answer an earlier run's requests with that run's replies.
        "seed": 1 + secrets.randbelow(2**31 - 1),
        "profile": baseline.profile,
        "wordings": baseline.wordings,
        "wordings_from": "baseline",
        "baseline_answers": baseline.answers,
        "baseline_cases": cases,
    }


def _finished(folder: Path) -> Results | None:
    with suppress(UsageError):
        if (results := read_run(folder).results).status == "complete":
            return results
    return None


def _stored_plan(settings: Settings, folder: Path, is_finished: bool) -> dict[str, Any]:
    """A finished run that is resumed with no selection grows to the whole profile. Any other is finished first."""
    manifest = read_manifest(folder)
    plan = {"seed": manifest.identity.get("seed", settings.seed), "wordings": 1, "wordings_from": "stored run"}
    # A run of format 1 that was killed stored no sizes, and `standard` was the default then.
    plan |= asdict(manifest.sizes) if manifest.sizes else {"profile": "standard"}
    plan.pop("share", None)  # it is each model's own
    return plan if is_finished else plan | manifest.selection


def _played(results: Results) -> StoredPlan:
    conditions = frozenset((cell.game, cell.condition) for cell in results.cells)
    units = {cell.id: cell.units for cell in results.cells}
    lacking = frozenset(packaged_studies().keys() - results.studies if results.battery < BATTERY_VERSION else ())
    return StoredPlan(
        results.profile, results.studies | results.planned_by, conditions, units, results.battery, lacking
    )
