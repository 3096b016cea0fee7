"""A resumed run takes its plan from what was stored, so that a new default never changes it halfway."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytest_humanbench.lab.manifest import PlannedSizes, folder_of, resumed_manifest
from pytest_humanbench.results.runs import RESULTS, read_run
from pytest_humanbench.settings import Settings, load_settings


def run_settings(options: Mapping[str, Any], start: Path) -> Settings:
    """The options, over the configuration, over the plan of the run that is resumed."""
    settings = load_settings(options, start)
    plans = [plan for model in settings.model if (plan := _stored_plan(settings, model))]
    if not plans:
        return settings
    agreed = {name: value for name, value in plans[0].items() if all(plan.get(name) == value for plan in plans)}
    if "profile" in options:  # that asks for the profile's own sizes
        agreed.pop("units", None)
    return load_settings(options, start, defaults=agreed)


def _stored_plan(settings: Settings, model: str) -> dict[str, Any]:
    manifest = resumed_manifest(settings, model)
    if manifest is None:
        return {}
    sizes = manifest.sizes or _sizes_in_results(folder_of(settings, model))
    plan = {"profile": sizes.profile, "units": sizes.units} if sizes else {}
    return {**plan, "seed": manifest.identity.get("seed", settings.seed)}


def _sizes_in_results(folder: Path) -> PlannedSizes | None:
    if not (folder / RESULTS).is_file():
        return None
    results = read_run(folder).results
    return PlannedSizes(results.profile, results.units)
