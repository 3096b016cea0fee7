"""The options of a run, from the command line over the project's configuration."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from pytest_humanbench.configuration import Configuration, configurations
from pytest_humanbench.errors import UsageError, listed
from pytest_humanbench.formats import Format, validated
from pytest_humanbench.games.generator import FIRST_LOOK
from pytest_humanbench.models.exchange import AnswerMode
from pytest_humanbench.options import MOST_WORDINGS, REMOVED, flag_of

Positive = Annotated[int, Meta(ge=1, le=10**15)]
PROFILE_WORDINGS = {"quick": 4, "release": 12, "standard": 12, "paper": 1}
_LONGEST_LABEL = 100
_PATHS = ("out", "baseline", "save_baseline", "waivers", "system_prompt", "dictionary")
# What a run must meet, and with the budgets, all that guards it.
_DEMANDS = ("baseline", "require_tier", "strict")
GUARDS = (*_DEMANDS, "max_drift", "require_green", "max_calls", "max_cost")


class StoredPlan(Struct, frozen=True):
    """What a finished run played."""

    profile: str
    studies: dict[str, int]  # the version of each that planned its cells
    conditions: frozenset[tuple[str, str]]  # with their games
    units: dict[str, int]  # by cell
    battery: int
    lacking: frozenset[str] = frozenset()  # the packaged studies that it did not play, if its battery is an earlier one


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    model: tuple[str, ...] = ()
    url: tuple[str, ...] = ()
    profile: Literal["quick", "release", "standard", "paper"] = "release"
    game: tuple[str, ...] = ()
    domain: tuple[str, ...] = ()
    perturbation: tuple[str, ...] = ()
    units: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None
    wordings: Annotated[int, Meta(ge=1, le=MOST_WORDINGS)] | None = None
    seed: int = 0
    answers: AnswerMode | None = None
    judge: tuple[str, ...] = ()
    system_prompt: tuple[str, ...] = ()
    dictionary: str | None = None
    concurrency: Annotated[int, Meta(ge=1, le=100_000)] | None = None
    max_calls: Positive | None = None
    max_cost: Annotated[float, Meta(gt=0)] | None = None
    fit_budget: bool = False
    pilot: bool = False
    out: str = "reports"
    release: str | None = None  # its label
    resume: bool = False
    dry_run: bool = False
    save_baseline: str | None = None
    baseline: str | None = None
    gate_matching: bool = False
    max_drift: float | None = None
    require_green: bool = False
    waivers: str | None = None
    part: bool = False
    strict: bool = False
    require_tier: Annotated[int, Meta(ge=0, le=3)] | None = None
    models: dict[str, dict[str, Any]] = {}
    # The project's folder, which may hold anchors/ and perturbations/ of its own.
    root: str = "."
    configuration: tuple[str, ...] = ()  # the files that were read
    given: frozenset[str] = frozenset()  # the options that were given to this run, and not by the configuration
    default_seed: bool = True  # the user named none
    baseline_answers: AnswerMode | None = None
    wordings_from: Literal["baseline", "stored run"] | None = None  # where the user named no number
    resumed_plans: dict[str, StoredPlan] = {}  # by model
    named_files: frozenset[str] = frozenset()  # of the paths that were given, resolved
    named_domains: frozenset[str] = frozenset()  # those whose packaged folder was given as a path
    # By finding, the perturbations in the baseline. They are played even if the profile has dropped them since.
    baseline_cases: dict[str, list[str]] = {}

    @property
    def planned_wordings(self) -> int:
        return self.wordings or PROFILE_WORDINGS[self.profile]

    @property
    def further_wordings(self) -> Literal["all", "needed"] | None:
        """Where the gate's second look is played: everywhere, where the first leaves a loss uncleared, or nowhere."""
        if self.planned_wordings != FIRST_LOOK or not (self.save_baseline or self.baseline):
            return None
        return "all" if self.save_baseline else "needed"

    def widens(self, domain: str) -> bool:
        """Whether a named domain brings its studies of `release` into a profile that holds only games."""
        return self.profile in ("standard", "paper") and (domain in self.domain or domain in self.named_domains)

    @property
    def has_demands(self) -> bool:
        """Whether the run must meet something, or leave a baseline, to pass."""
        return bool(self.save_baseline) or any(getattr(self, name) for name in _DEMANDS)


CONFIGURATION = Format(Settings)


def load_settings(
    options: Mapping[str, Any], start: Path, defaults: Mapping[str, Any] | None = None, paths: Sequence[Path] = ()
) -> Settings:
    """The options, over the configuration nearest to `start`, over `defaults`.

    Paths are made absolute: an option's from `start`, the configuration's from its own folder.
    `paths` are those of the tests to run. A configuration there or further up is not used, and must not hold a guard.
    """
    above = configurations(start)
    nearest = next(above, None)
    root = nearest.root if nearest else start
    configured = _anchored(_checked(nearest), root) if nearest else {}
    for name, value in options.items():
        check_settings({name: value}, flag_of(name))
    chosen = {**configured, **_anchored(options, start)}
    for other in (*above, *(each for path in paths for each in configurations(path))):
        if chosen.get("model") or other.values.get("model"):
            _refuse_lost_guards(other, nearest, chosen.keys(), start)
    if configured.get("pilot"):
        raise UsageError(f"{nearest} sets pilot, so no run would be played. Give --humanbench-pilot when you want one.")
    if chosen.get("pilot"):
        chosen["dry_run"] = True
    if configured.get("dry_run") and "dry_run" not in options and any(map(chosen.get, _DEMANDS)):
        raise UsageError(
            f"{nearest} sets dry-run, so the run would pass without the check that it was asked for. "
            "Remove it there, and give --humanbench-dry-run when you want one."
        )
    if configured.get("part"):
        raise UsageError(
            f"{nearest} sets part, so no run would be gated. Remove it there, and give --humanbench-part to each job."
        )
    merged = {"out": str(root / "reports"), **(defaults or {}), **chosen}
    for name, value in merged.items():
        if isinstance(value, list):
            merged[name] = list(dict.fromkeys(value))
    found = {
        "root": str(root),
        "configuration": list(map(str, nearest.files if nearest else ())),
        "given": list(options),
        "default_seed": "seed" not in chosen,
    }
    if "wordings" in chosen:
        merged.pop("wordings_from", None)
    return validated({**merged, **found}, Settings, "The options")


def check_settings(values: Mapping[str, Any], where: object) -> None:
    for name in REMOVED.keys() & values.keys():
        raise UsageError(f"{where}: the option {name} is gone, since {REMOVED[name]}.")
    if "wordings" in values and values["wordings"] not in range(1, MOST_WORDINGS + 1):
        raise UsageError(
            f"{where}: a run plays 1 to {MOST_WORDINGS} wordings, not {values['wordings']!r}. "
            "Give a number in that range, or leave it out for the profile's."
        )
    if isinstance(label := values.get("release"), str) and not 0 < len(label.strip()) <= _LONGEST_LABEL:
        raise UsageError(f"{where}: a release's label has 1 to {_LONGEST_LABEL} characters, such as v1.2.")
    validated(values, Settings, where)
    if "max_drift" in values and not 0 < values["max_drift"] < 1:
        raise UsageError(
            f"{where}: a drift limit is a share of the answer's range, above 0 and under 1, not "
            f"{values['max_drift']!r}. For 2% of the range, give 0.02."
        )


def _checked(configuration: Configuration) -> dict[str, Any]:
    values = CONFIGURATION.migrated({"format": 1, **configuration.values}, configuration.files[0])
    del values["format"]
    check_settings(values, configuration)
    return values


def _refuse_lost_guards(other: Configuration, used: Configuration | None, chosen: Collection[str], start: Path) -> None:
    if lost := [name for name in GUARDS if other.values.get(name) and name not in chosen]:
        cause = f"{used} is used" if used else f"the working folder, {start}, lies outside its project"
        raise UsageError(
            f"{other} sets {listed(lost)}, which would be passed over, since {cause}. "
            f"Run from {other.root}, or set {'it' if len(lost) == 1 else 'them'} for this run too."
        )


def _anchored(values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    def absolute(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [*map(absolute, value)]
        try:
            path = folder / Path(value).expanduser()
            if "\0" in value or max(len(os.fsencode(part)) for part in path.parts) > 255:
                raise ValueError("it has a NUL, or a name of over 255 bytes")
        except (RuntimeError, ValueError) as error:
            raise UsageError(f"{value[:80]!r} cannot be a path ({error}). Correct it.") from None
        return str(path)

    return {name: absolute(value) if name in _PATHS else value for name, value in values.items()}
