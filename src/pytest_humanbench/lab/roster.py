"""The models of a run, and how each is prompted in a cell."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from pytest_humanbench.errors import UsageError, unknown_name
from pytest_humanbench.lab.cells import Cell
from pytest_humanbench.lab.manifest import resumed_manifest
from pytest_humanbench.models.entry import ModelEntry
from pytest_humanbench.models.exchange import SCORED_MODES, AnswerMode, Request, Sampling
from pytest_humanbench.models.http.bodies import check_answers, check_sampling, token_limit, why_not_exact
from pytest_humanbench.models.registry import resolve_model
from pytest_humanbench.settings import Settings
from pytest_humanbench.subjects.classical import PLAYERS
from pytest_humanbench.subjects.players import Player
from pytest_humanbench.subjects.prompted import Prompter
from pytest_humanbench.subjects.style import Style


class _Chosen(NamedTuple):
    mode: AnswerMode | None
    reason: str


@dataclass
class Model:
    """A model's entry, and the answer mode that it uses in this run.

    Where nobody chose a mode, it is a guess until the preflight has shown whether exact answers can be had.
    """

    entry: ModelEntry
    mode: AnswerMode
    mode_reason: str = ""
    is_settled: bool = True
    share: float | None = None  # of each sampled cell's units, where a budget has set the size

    def settle(self, mode: AnswerMode, reason: str) -> None:
        self.mode, self.mode_reason, self.is_settled = mode, reason, True

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def player(self) -> Player | None:
        return PLAYERS[self.entry.source] if self.entry.classical else None

    def prompter(self, cell: Cell) -> Prompter:
        usual = self.entry.sampling.over(Sampling(temperature=cell.game.temperature))
        return Prompter(cell.perturbation.style, cell.perturbation.sampling.over(usual), self.mode)

    def judge_prompter(self) -> Prompter:
        # It may judge another model before its own preflight, so that must change nothing here.
        mode = self.entry.served_by.answers[0] if self.mode == "exact" else self.mode
        return Prompter(Style(), self.entry.sampling, mode).for_judge()

    def reply_limit(self, request: Request, thinks: bool = False) -> int:
        """The most tokens that a reply can be billed for, thinking included. `thinks`: it turns out to think."""
        return token_limit(self.entry, request.sampling, thinks=thinks)

    def cost(self, prompt_tokens: float, completion_tokens: float) -> float | None:
        return self.entry.prices.cost(prompt_tokens, completion_tokens) if self.entry.prices else None


@dataclass(frozen=True)
class Roster:
    models: Mapping[str, Model]
    named_judges: tuple[Model, ...] = ()

    def judges(self, model: Model) -> tuple[Model, ...]:
        return self.named_judges or (model,)


def make_roster(settings: Settings) -> Roster:
    models = {name: _tested(name, settings) for name in settings.model}
    for model in models.values():
        model.share = _stored_share(settings, model.name)
    judges = tuple(models.get(name) or _judge(name, settings) for name in settings.judge)
    if settings.fit_budget and not (settings.max_calls or settings.max_cost):
        raise UsageError("--humanbench-fit-budget needs a budget. Add --humanbench-max-cost or --humanbench-max-calls.")
    if settings.max_cost:
        for model in (*models.values(), *judges):
            _require_prices(model)
    return Roster(models, judges)


def _stored_share(settings: Settings, name: str) -> float | None:
    """The size that a budget gave the resumed run, unless other sizes are asked for."""
    manifest = resumed_manifest(settings, name)
    is_kept = settings.fit_budget or settings.given.isdisjoint(("profile", "units"))
    return manifest.sizes.share if manifest and manifest.sizes and is_kept else None


def _require_prices(model: Model) -> None:
    if model.entry.prices is None and not model.player and not model.entry.managed:
        raise UsageError(
            f"--humanbench-max-cost needs the prices of {model.name}. Give the model an entry with "
            "prices = { input = ..., output = ... }, in money per million tokens."
        )


def _tested(name: str, settings: Settings) -> Model:
    """A model under test. Unless told otherwise, it answers as its resumed run or its baseline did."""
    entry = resolve_model(name, settings.models, settings.url)
    choices = [_Chosen(settings.answers, "asked for"), _Chosen(entry.answers, "set in the model's entry")]
    if manifest := resumed_manifest(settings, name):
        choices.append(_Chosen(manifest.identity.get("answers"), manifest.answers_reason))
    choices.append(_Chosen(settings.baseline_answers, "as in the baseline"))
    for mode, reason in choices:
        if mode:
            return _checked(Model(entry, mode, reason))
    if entry.classical:
        return _checked(Model(entry, entry.default_answers))
    if obstacle := why_not_exact(entry):
        return _checked(Model(entry, "marker", obstacle))
    return _checked(Model(entry, "exact" if entry.managed else "marker", is_settled=False))


def _judge(name: str, settings: Settings) -> Model:
    """A judge. One with an entry or a service of its own is not sent to --humanbench-url."""
    answers = None if settings.answers in SCORED_MODES else settings.answers

    def judge(urls: tuple[str, ...]) -> Model:
        entry = resolve_model(name, settings.models, urls)
        return _checked(Model(entry, answers or entry.default_answers))

    try:
        return judge(())
    except UsageError:
        if not settings.url or name in settings.models:
            raise
        return judge(settings.url)


def _checked(model: Model) -> Model:
    entry = model.entry
    if not entry.classical:
        check_answers(entry, model.mode)
        check_sampling(entry)
        if entry.managed:
            from pytest_humanbench.models.managed.launchers import check_entry

            check_entry(entry)
    elif entry.source not in PLAYERS:
        raise unknown_name("classical player", entry.source, PLAYERS)
    return model
