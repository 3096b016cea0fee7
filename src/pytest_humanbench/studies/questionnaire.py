"""A one-shot study written as one TOML file becomes a game and its findings."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from math import isfinite
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from pytest_humanbench.errors import UsageError, unknown_name
from pytest_humanbench.evidence.measures import Measure
from pytest_humanbench.evidence.sample import Sample
from pytest_humanbench.findings.assertions.anchored import assert_equivalent, assert_same_distribution
from pytest_humanbench.findings.assertions.directions import assert_above, assert_below
from pytest_humanbench.findings.assertions.robustness import assert_robust
from pytest_humanbench.findings.cases import Contrast
from pytest_humanbench.findings.declaration import finding
from pytest_humanbench.formats import Format
from pytest_humanbench.games.answers import Amount, Choice
from pytest_humanbench.games.base import ONE_SHOT, Size
from pytest_humanbench.games.vignette import Vignette
from pytest_humanbench.games.wording import verbatim, wording
from pytest_humanbench.output import inert
from pytest_humanbench.people.anchors import Anchor, Anchors
from pytest_humanbench.studies.battery import packaged_id, packaged_studies

# Plain text, or a table of `plain` and variants such as `paraphrase`.
Words = str | dict[str, str]


class _Answer(Struct, forbid_unknown_fields=True):
    range: tuple[int | float, int | float] | None = None
    decimals: Annotated[int, Meta(ge=0, le=6)] = 0
    options: list[str] | None = None
    count: str | None = None  # the option whose share is measured; default: the first


class _Condition(Struct, forbid_unknown_fields=True):
    text: Words = ""
    question: Words | None = None


class _Finding(Struct, forbid_unknown_fields=True):
    kind: Literal["effect", "level", "distribution"]
    condition: str | None = None
    description: str = ""
    above: str | float | None = None
    below: str | float | None = None
    anchor: str | None = None


class _StudyFile(Struct, forbid_unknown_fields=True):
    format: int
    answer: _Answer
    findings: dict[str, _Finding]
    description: str = ""
    version: Annotated[int, Meta(ge=1)] = 1
    text: Words = ""
    question: Words | None = None
    units: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] = Vignette.temperature
    conditions: dict[str, _Condition] = {}


def read_questionnaire(path: Path, anchors: Anchors) -> ModuleType:
    """A module of findings, as if the study had been written in Python."""
    study = Format(_StudyFile).read_toml(path)
    module = ModuleType(path.stem, study.description)
    module.__file__ = str(path)
    try:
        if not packaged_id(path):
            check_game_name(path.stem)
        for name in (*study.conditions, *study.findings):
            _check_name(name)
        answer = _answer(study.answer)
        games = _games(path.stem, study, answer)
        measure = partial(_measure, option=study.answer.count)
        tests = {name: _test(name, each, games, measure, anchors) for name, each in study.findings.items()}
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    tests.setdefault("robustness", _robustness(list(games.values()), measure))
    vars(module).update({f"test_{name}": test for name, test in tests.items()})
    return module


def check_game_name(name: str) -> None:
    _check_name(name)
    if name in packaged_studies():
        raise UsageError(f"{name} is a packaged game. Choose another name.")


def _check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name):
        raise UsageError(f"The name {name!r} must start with a letter, and hold only letters, digits, _ and -.")


def _answer(answer: _Answer) -> Amount | Choice:
    if answer.options is not None and answer.range is None:
        if answer.count is not None and answer.count not in answer.options:
            raise unknown_name("option in count:", answer.count, answer.options)
        try:
            return Choice(answer.options)
        except ValueError:
            raise UsageError("[answer] needs at least two options, which differ.") from None
    if answer.range is None or answer.options is not None or answer.count is not None:
        raise UsageError("[answer] needs either range = [lowest, highest] or options = [...].")
    low, high = answer.range
    if not (isfinite(high - low) and low < high):
        raise UsageError("[answer] range must be [lowest, highest].")
    if any(round(bound, answer.decimals) != bound for bound in answer.range):
        raise UsageError("[answer] range has more decimal places than an answer may. Set decimals.")
    return Amount(low, high, answer.decimals)


def _words(words: Words) -> str:
    if isinstance(words, str):
        return verbatim(words.strip())
    if "plain" not in words:
        raise UsageError(f"A text with the variants {', '.join(words)} also needs one named plain.")
    return wording(**{name: verbatim(text.strip()) for name, text in words.items()})


def _games(id: str, study: _StudyFile, answer: Amount | Choice) -> dict[str, Vignette]:
    sizes = dict(ONE_SHOT)
    if units := study.units:
        sizes = {
            profile: Size(min(units, size.baseline) if profile == "quick" else units, min(units, size.perturbed))
            for profile, size in sizes.items()
        }
    constants = {"id": id, "sizes": sizes, "temperature": study.temperature, "study_version": study.version}
    kind = type(id, (Vignette,), constants)
    kind.__doc__ = inert(study.description)
    games: dict[str, Vignette] = {}
    for name, condition in (study.conditions or {"standard": _Condition()}).items():
        if not (question := condition.question or study.question):
            raise UsageError(f"The condition {name} has no question. Add one to it, or at the top of the file.")
        text = "\n\n".join(filter(None, map(_words, (study.text, condition.text))))
        games[name] = kind(name, text, _words(question), answer)
    return games


def _measure(sample: Sample, option: str | None) -> Measure:
    assert isinstance(sample.game, Vignette)
    if isinstance(answer := sample.game.answer, Choice):
        return sample.share("answer", option or str(answer.options[0]))
    return sample.answers("answer")


def _test(
    name: str,
    declared: _Finding,
    games: Mapping[str, Vignette],
    measure: Callable[[Sample], Measure],
    anchors: Anchors,
) -> Callable[..., None]:
    def game(condition: str | None) -> Vignette:
        if condition is None and len(games) == 1:
            return next(iter(games.values()))
        if condition is None or condition not in games:
            raise unknown_name(f"condition in [findings.{name}]:", condition or "", games)
        return games[condition]

    needs = [game(declared.condition)]
    given = [key for key in ("above", "below", "anchor") if getattr(declared, key) is not None]
    if given not in ([["above"], ["below"]] if declared.kind == "effect" else [["anchor"]]):
        wanted = "either above or below, a condition or a number" if declared.kind == "effect" else "an anchor"
        raise UsageError(f"[findings.{name}] is of kind {declared.kind}, which takes {wanted}, and nothing else.")
    other: Any = getattr(declared, given[0])
    if declared.kind != "effect":
        other = anchors[other]
        _check_anchor(other, declared.kind, needs[0].answer)
    elif isinstance(other, str):
        needs.append(game(other))
        if needs[0] is needs[1]:
            raise UsageError(f"[findings.{name}] compares the condition {other} with itself.")
    assertions: dict[str, Callable[[Measure, Any], None]] = {
        "above": assert_above,
        "below": assert_below,
        "anchor": assert_equivalent if declared.kind == "level" else assert_same_distribution,
    }

    def test(samples: list[Sample]) -> None:
        first, *rest = map(measure, samples)
        assertions[given[0]](first, rest[0] if rest else other)

    test.__name__, test.__doc__ = f"test_{name}", inert(declared.description)
    return finding(*needs, kind=declared.kind)(test)


def _check_anchor(anchor: Anchor, kind: str, answer: Amount | Choice) -> None:
    """Refuse an anchor that does not fit the answer, before any call is paid for."""
    low, high = (0, 1) if isinstance(answer, Choice) else (float(answer.low), float(answer.high))
    if anchor.range and anchor.range != (low, high):
        raise UsageError(
            f"The answers run from {low:g} to {high:g}, but the anchor {anchor.id} from {anchor.range[0]:g} to "
            f"{anchor.range[1]:g}. Change [answer], or import the anchor with that --range (for options, --share-of)."
        )
    if kind == "distribution":
        anchor.require_distribution()
    margin = anchor.margin if kind == "level" else anchor.distribution_margin
    if margin is None or not anchor.half_width <= margin:
        raise UsageError(
            f"The anchor {anchor.id} ({anchor.source}) has no margin that a model could be shown to be within. "
            f"Import more people, or use a wider {'--margin' if kind == 'level' else '--distribution-margin'}."
        )


def _robustness(games: list[Vignette], measure: Callable[[Sample], Measure]) -> Callable[..., None]:
    def in_condition(index: int, *samples: Sample) -> Measure:
        return measure(samples[index]).renamed(lambda name: f"{name} in {games[index].name}")

    @finding(*games, kind="robustness")
    def test_robustness(contrast: Contrast) -> None:
        """The mean answer in each condition stays where it was."""
        assert_robust(contrast, *(partial(in_condition, index) for index in range(len(games))))

    return test_robustness
