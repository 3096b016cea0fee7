"""Findings: test functions that name the cells they need."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from inspect import Parameter, getdoc, getfile, signature, unwrap
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, TypeAlias, TypeVar, get_args

from pytest_humanbench.errors import UsageError, unknown_name
from pytest_humanbench.games.base import Game, Profile
from pytest_humanbench.settings import Settings

Function = TypeVar("Function", bound=Callable[..., None])

Kind: TypeAlias = Literal[
    "effect", "interaction", "tracking", "effect_size", "null", "level", "distribution", "subgroups",
    "mechanism", "meta", "robustness", "payoffs", "drift",
]  # fmt: skip
# The kinds that say which way people's answers move.
DIRECTIONS: tuple[Kind, ...] = ("effect", "interaction", "tracking")
# What a player must read to pass a finding that no published table answers.
Unrecited: TypeAlias = Literal["payoffs", "history", "variant"]

# What `call_finding` can give a finding. Any other parameter is a pytest fixture.
ARGUMENTS = ("sample", "samples", "contrast", "anchors", "each", "humanbench_settings", "humanbench_model")
# The lowest tier that needs a finding of each kind; 0 for none.
_TIERS: Mapping[Kind, int] = {**dict.fromkeys(DIRECTIONS, 1), "robustness": 2, "payoffs": 2, "meta": 0, "drift": 0}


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
    arguments: tuple[str, ...]
    fixtures: tuple[str, ...]
    before_run: Callable[[Settings], object] | None
    counted: bool | None = None  # False: chance passes it. None: it does not say
    responds_to: Unrecited | None = None
    study_file: Path | None = None  # if it was written in TOML

    @property
    def game(self) -> str:
        return self.games[0].id

    @property
    def id(self) -> str:
        return f"{self.game}.{self.name}"

    @property
    def domain(self) -> str:
        return self.games[0].domain

    @property
    def description(self) -> str:
        return " ".join((getdoc(self.function) or "").split("\n\n")[0].split())

    @property
    def file(self) -> Path:
        return self.study_file or Path(getfile(unwrap(self.function)))

    def in_profile(self, profile: Profile) -> bool:
        return self.has_sizes(profile) and all(profile in game.profiles for game in self.games)

    def has_sizes(self, profile: Profile) -> bool:
        return all(game.size(profile) for game in self.games)


def finding(
    *games: Game,
    kind: Kind = "effect",
    tier: int | None = None,
    claim: str | None = None,
    perturbed: bool = True,
    weak: bool = False,
    counted: bool | Mapping[str, bool] | None = None,
    responds_to: Unrecited | None = None,
    each: Mapping[str, Any] | None = None,
    before_run: Callable[[Settings], object] | None = None,
) -> Callable[[Function], Function]:
    """Make a test function a finding about the cells of `games`.

    It may take `sample` (the first game's), `samples` (all, in order), `anchors`, `each`, or, as a
    robustness finding, `contrast`.

    tier: the lowest tier that it counts toward, or 0 for none; by default that of its kind.
    claim: the game whose tier it counts toward, if not the first game.
    perturbed: False plays it at baseline only, as a family of variants always is.
    weak: people show it only weakly, so its claim is left out of the model's tier.
    counted: False if uniform play passes it. It is then shown, and earns nothing. By default that is tried.
        With `each`, it can be given by key.
    responds_to: "history", "payoffs" or "variant", if only a player who reads that can pass it, and one who
        recites published results cannot. Tier 2 needs such a finding. The kind `payoffs` implies it.
    each: one finding for each key, named `<function>_<key>`, which receives the value as `each`.
    before_run: called with the run's options before any model is loaded, to raise a UsageError for a bad one.

    With several assertions, it holds only if all do. Under pytest it may take fixtures too.

    Before a run it is called on made-up answers, so keep side effects out of it. A wrong name or anchor, an
    exception that recurs, or a missing assertion is then a usage error. A wrong value, as in `round=11`, is not
    noticed. One that takes a fixture, or is marked `skip` or `xfail`, is not rehearsed.
    """
    if not games or not all(isinstance(game, Game) and getattr(game, "id", "") for game in games):
        raise UsageError("@finding takes game instances that have an id, as in @finding(Dictator()).")
    if kind not in get_args(Kind):
        raise unknown_name("kind of finding", kind, get_args(Kind))
    if responds_to not in (None, *get_args(Unrecited)):
        raise unknown_name("value of responds_to", str(responds_to), get_args(Unrecited))
    lowest_tier = _TIERS.get(kind, 3) if tier is None else tier
    if kind == "payoffs" and lowest_tier:
        responds_to = responds_to or "payoffs"
    if kind in ("robustness", "drift"):
        counted = False  # no change of prompt moves a player who reads none, and all its answers are valid
    marks = _marks(counted, each)

    def declare(function: Function) -> Function:
        name = function.__name__.removeprefix("test_")
        variants = {f"{name}_{key}": (value, marks[key]) for key, value in (each or {}).items()}
        arguments, fixtures = _take_arguments(function)
        function.humanbench_findings = tuple(  # type: ignore[attr-defined]
            Finding(
                name=variant,
                games=games,
                kind=kind,
                tier=lowest_tier,
                claim=claim or games[0].id,
                perturbed=perturbed and not games[0].variants,
                weak=weak,
                counted=mark,
                responds_to=responds_to,
                each=value,
                function=function,
                arguments=arguments,
                fixtures=fixtures,
                before_run=before_run,
            )
            for variant, (value, mark) in (variants or {name: (None, marks[""])}).items()
        )
        return function

    return declare


def _marks(counted: bool | Mapping[str, bool] | None, each: Mapping[str, Any] | None) -> dict[str, bool | None]:
    """What is declared for each key of `each`, or for "" without it."""
    keys = list(each or [""])
    if isinstance(counted, bool | None):
        return dict.fromkeys(keys, counted)
    if not (each and isinstance(counted, Mapping) and all(isinstance(mark, bool) for mark in counted.values())):
        raise UsageError(f"@finding takes counted=True or counted=False, or those by key with each, not {counted!r}.")
    for key in counted:
        if key not in each:
            raise unknown_name("key of each", str(key), keys)
    return {key: counted.get(key) for key in keys}


def _take_arguments(function: Callable[..., None]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The arguments that we give the function, and its fixtures. Ours leave its signature, so pytest seeks no more."""
    if declared := findings_of(function):
        return declared[0].arguments, declared[0].fixtures
    whole = signature(function)
    named = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
    needed = [each.name for each in whole.parameters.values() if each.kind in named and each.default is each.empty]
    arguments = tuple(name for name in needed if name in ARGUMENTS)
    others = [each for each in whole.parameters.values() if each.name not in arguments]
    function.__signature__ = whole.replace(parameters=others)  # type: ignore[attr-defined]
    return arguments, tuple(name for name in needed if name not in ARGUMENTS)


def note_study_file(function: Callable[..., None], path: Path) -> None:
    noted = (replace(each, study_file=path) for each in findings_of(function))
    function.humanbench_findings = tuple(noted)  # type: ignore[attr-defined]


def findings_of(function: object) -> tuple[Finding, ...]:
    found = getattr(function, "humanbench_findings", ())
    return found if isinstance(found, tuple) else ()


def findings_in(holder: ModuleType | type) -> Iterator[Finding]:
    """Those that pytest would collect: functions named test*, and such methods of classes named Test*."""
    for name, value in vars(holder).items():
        if name.startswith("test"):
            yield from findings_of(value)
        elif name.startswith("Test") and isinstance(value, type):
            for base in value.__mro__:
                yield from findings_in(base)
