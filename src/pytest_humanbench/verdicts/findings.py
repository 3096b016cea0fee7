"""Findings: test functions that name the cells they need."""

import pkgutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from inspect import getdoc
from types import ModuleType
from typing import Any, Literal, TypeAlias, TypeVar, get_args

from pytest_humanbench.errors import UsageError, unknown_name
from pytest_humanbench.games.base import Game, Profile

Function = TypeVar("Function", bound=Callable[..., None])

Kind: TypeAlias = Literal["effect", "level", "distribution", "mechanism", "meta", "robustness", "payoffs"]

# Raised when a finding, a size or a prompt of the packaged suites changes.
BATTERY_VERSION = 1
# The lowest tier that needs a finding of each kind; 0 for none.
_TIERS: Mapping[Kind, int] = {"effect": 1, "robustness": 2, "payoffs": 2, "meta": 0}


@dataclass(frozen=True, eq=False)
class Finding:
    name: str
    games: tuple[Game, ...]
    kind: Kind
    tier: int
    claim: str
    perturbed: bool
    weak: bool
    each: Any
    function: Callable[..., None]

    @property
    def game(self) -> str:
        return self.games[0].id

    @property
    def id(self) -> str:
        return f"{self.game}.{self.name}"

    @property
    def description(self) -> str:
        return " ".join((getdoc(self.function) or "").split("\n\n")[0].split())

    def in_profile(self, profile: Profile) -> bool:
        return all(game.size(profile) for game in self.games)


def finding(
    *games: Game,
    kind: Kind = "effect",
    tier: int | None = None,
    claim: str | None = None,
    perturbed: bool = True,
    weak: bool = False,
    each: Mapping[str, Any] | None = None,
) -> Callable[[Function], Function]:
    """Make a test function a finding about the cells of `games`.

    It may take `sample` (the first game's), `samples` (all, in order), `anchors`, `each`, or, as a
    robustness finding, `contrast`.

    tier: the lowest tier that needs it to hold, or 0 for none; by default that of its kind.
    claim: the game whose tier it counts toward, if not the first game.
    perturbed: False plays it at baseline only.
    weak: people show it only weakly, so its claim is left out of the model's tier.
    each: one finding for each key, named `<function>_<key>`, which receives the value as `each`.
    """
    if not games or not all(isinstance(game, Game) and getattr(game, "id", "") for game in games):
        raise UsageError("@finding takes game instances that have an id, as in @finding(Dictator()).")
    if kind not in get_args(Kind):
        raise unknown_name("kind of finding", kind, get_args(Kind))

    def declare(function: Function) -> Function:
        name = function.__name__.removeprefix("test_")
        variants = {f"{name}_{key}": value for key, value in each.items()} if each else {name: None}
        needed_for = _TIERS.get(kind, 3) if tier is None else tier
        function.humanbench_findings = tuple(  # type: ignore[attr-defined]
            Finding(variant, games, kind, needed_for, claim or games[0].id, perturbed, weak, value, function)
            for variant, value in variants.items()
        )
        return function

    return declare


def findings_of(function: object) -> tuple[Finding, ...]:
    found = getattr(function, "humanbench_findings", ())
    return found if isinstance(found, tuple) else ()


def findings_in(module: ModuleType) -> Iterator[Finding]:
    for value in vars(module).values():
        yield from findings_of(value)


@cache
def packaged_findings() -> Mapping[str, Finding]:
    """The battery, by finding id."""
    suites = import_module("pytest_humanbench.suites")
    names = (module.name for module in pkgutil.iter_modules(suites.__path__) if module.name.startswith("test_"))
    modules = (import_module(f"{suites.__name__}.{name}") for name in names)
    return {each.id: each for module in modules for each in findings_in(module)}
