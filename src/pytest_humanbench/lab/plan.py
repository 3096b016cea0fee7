"""The plan: which cells will be played, in what order, and which would change nothing."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import ceil, floor
from time import monotonic

from pytest_humanbench.errors import UsageError
from pytest_humanbench.evidence.fingerprints import Fingerprint
from pytest_humanbench.evidence.sample import FEWEST_UNITS
from pytest_humanbench.games.base import Game
from pytest_humanbench.games.generator import FIRST_LOOK, unit_wording
from pytest_humanbench.lab.cells import Cell
from pytest_humanbench.lab.context import ContextPlan, too_long
from pytest_humanbench.lab.perturbations import BASELINE
from pytest_humanbench.lab.rehearsal import (
    Rehearsal,
    Rehearsed,
    first_turns,
    rehearse,
    rehearse_unit,
    restyled,
    summarised,
    unit_fingerprint,
)
from pytest_humanbench.lab.roster import Roster
from pytest_humanbench.lab.survey import Extent, keeps_paths, survey
from pytest_humanbench.models.exchange import AnswerMode, Sampling
from pytest_humanbench.models.http.bodies import unsupported
from pytest_humanbench.subjects.players import CannotPlay
from pytest_humanbench.subjects.prompted import Prompter
from pytest_humanbench.subjects.style import Style

_FEW_TURNS = 8
# At a stretch. With less, a busy loop would leave all fingerprints to the end, and no finding could be judged before.
_DIGESTING_SECONDS = 0.02


class NotApplicable(Exception):
    """A cell is not played; the message says why."""


class Unchanged(NotApplicable):
    """The cell would repeat its baseline. Counting it as robust would inflate tiers."""


@dataclass(frozen=True)
class PlannedCell:
    cell: Cell
    rehearsal: Rehearsal
    mode: AnswerMode = "marker"  # that it was planned for
    extent: Extent | None = None  # in one wording, or of a whole family; None: its units are sampled

    @property
    def wordings_asked(self) -> int:
        return len(self.rehearsal.wordings)

    @property
    def wordings(self) -> int:
        """How many are played: no more than a sampled cell has units, and one if they all give the same prompts."""
        if self.cell.first_look:
            return self.cell.wordings
        digests = self.rehearsal.wordings[: None if self.extent else self.cell.units]
        return len(digests) if len(set(digests)) > 1 else 1

    @property
    def distinct_wordings(self) -> int:
        rehearsed = self.rehearsal.wordings[: self.wordings]
        return len(set(rehearsed)) * self.wordings // len(rehearsed)

    @property
    def further(self) -> "PlannedCell | None":
        """The plan of its second look, if it can have one. The first look's rehearsal stands for both."""
        return replace(self, cell=self.cell.further) if self.cell.wordings == self.wordings == FIRST_LOOK else None

    def at_share(self, share: float | None) -> "PlannedCell":
        """With about this share of its sampled units: as many in each wording, and enough for a verdict."""
        cell = self.cell
        if self.extent or share is None:
            return self
        whole = cell.whole_units or cell.units
        fewest = max(FEWEST_UNITS, cell.game.fewest_units)
        each = max(floor(share * whole / cell.wordings), ceil(fewest / cell.wordings))
        return replace(self, cell=replace(cell, units=min(whole, each * cell.wordings), whole_units=whole))

    def times_played(self, wordings: int) -> int:
        """How often its extent is played in so many wordings: a family's once in each lap."""
        return ceil(wordings / FIRST_LOOK) if self.cell.game.variants else wordings

    def computed_share(self, calls: float, block: int) -> float:
        """As in `Prefixes`. Two wordings are taken to share no start."""
        return self.rehearsal.prefixes.computed_share(calls / self.distinct_wordings, block)

    @property
    def opening(self) -> Fingerprint:
        """The part of its fingerprint that takes no time."""
        return Fingerprint(self.rehearsal.fingerprint, wordings=self.wordings)

    def wording_of(self, unit: int) -> int:
        return self.cell.first_wording + unit_wording(unit, self.wordings)

    @property
    def decisions(self) -> tuple[int, int]:
        """The fewest and the most that a model is asked for."""
        if self.extent:
            prompts = self.extent.prompts * self.times_played(self.distinct_wordings)
            return prompts, prompts
        fewest, most = self.rehearsal.decisions
        return round(fewest * self.cell.units), round(most * self.cell.units)


class Planner:
    """Rehearses cells, each game and style once."""

    def __init__(self, roster: Roster) -> None:
        self.roster = roster
        self.contexts = ContextPlan()
        self._rehearsals: dict[object, Rehearsal] = {}
        self._questionnaires: dict[object, list[Rehearsed]] = {}
        self._paths_kept: dict[object, bool] = {}
        self._extents: dict[object, Extent | None] = {}
        self._games: dict[tuple[str, str], str] = {}
        self._unit_digests: dict[object, list[bytes]] = {}
        self._digesting = asyncio.Lock()

    async def plan(self, cell: Cell) -> PlannedCell:
        """The cell with its rehearsal. Raises NotApplicable for one that cannot be played, or need not be."""
        if cell.first_look:
            first = await self.plan(cell.first_look)
            return replace(first, cell=first.cell.further)
        model = self.roster.models[cell.model]
        name = cell.perturbation.name
        if obstacle := cell.perturbation.obstacle(cell.game):
            raise NotApplicable(obstacle)
        if model.player:
            if cell.perturbation is not BASELINE and cell.played_game == cell.game:
                raise Unchanged(f"{name} changes nothing for a classical player")
            try:
                await rehearse_unit(cell.played_game, model.prompter(cell), player=model.player)
            except CannotPlay as no_rule:
                raise NotApplicable(f"{model.name} cannot play {cell.game.id}: {no_rule}") from None
        rehearsal = await self._rehearsal(cell)
        if cell.perturbation is not BASELINE:
            if not model.player and (reasons := unsupported(model.entry, cell.perturbation.sampling)):
                raise NotApplicable("; ".join(reasons))
            usual = await self._rehearsal(replace(cell, perturbation=BASELINE))
            if rehearsal.asks_the_same_as(usual):
                raise Unchanged(f"{name} changes no request in {cell.game.id}")
        context = model.entry.context_length
        if context and (reason := too_long(model.name, cell.game.id, rehearsal.longest, context)):
            raise UsageError(reason)
        self.contexts.add(rehearsal, [model, *self.roster.judges(model)])
        return PlannedCell(cell, rehearsal, model.mode, await self._extent(cell)).at_share(model.share)

    async def fingerprint(self, planned: PlannedCell) -> Fingerprint:
        """The fingerprint of all the cell's units. Each is rehearsed in turn, between the loop's other work."""
        cell, model = planned.cell, self.roster.models[planned.cell.model]
        prompter, judges = model.prompter(cell), len(self.roster.judges(model))
        key = (repr(cell.played_game), cell.game.id, prompter.style, prompter.mode, judges, planned.wordings)
        digests = self._unit_digests.setdefault((key, cell.first_wording), [])
        units, wordings = cell.units, planned.wordings
        if cell.first_look:
            units = wordings  # one in each shows how it is worded, and the first look has shown the rest
        elif planned.extent:
            laps = ceil(planned.extent.arrangements * planned.times_played(wordings) / wordings)
            units = max(units, laps * wordings)
        # One question with no chance: the units of an arrangement and a wording all have one prompt.
        is_periodic = cell.game.fixed_questions() == 1 and not cell.game.variants
        period = planned.extent.arrangements if planned.extent and is_periodic else units
        known: dict[tuple[int, int], bytes] = {}
        async with self._digesting:
            began = monotonic()
            for unit in range(len(digests) + 1, units + 1):
                wording = planned.wording_of(unit)
                if (place := (unit % period, wording)) not in known:
                    known[place] = await unit_fingerprint(cell.played_game, prompter, unit, judges, wording, wordings)
                if monotonic() - began > _DIGESTING_SECONDS:
                    await asyncio.sleep(0)
                    began = monotonic()
                digests.append(known[place])
        return Fingerprint(planned.rehearsal.fingerprint, b"".join(digests[:units]), planned.wordings)

    def in_order(self, cells: Iterable[PlannedCell]) -> list[PlannedCell]:
        """The cells by model, so that each is loaded once; then longest first, since a unit's turns are serial.

        Short ones stay in the order of their findings, which can then be judged while the rest is played.
        """
        models = list(self.roster.models)

        def place(planned: PlannedCell) -> tuple[int, float]:
            return models.index(planned.cell.model), -max(planned.rehearsal.serial_turns, _FEW_TURNS)

        return sorted(cells, key=place)

    async def _rehearsal(self, cell: Cell) -> Rehearsal:
        model = self.roster.models[cell.model]
        prompter, judges = model.prompter(cell), len(self.roster.judges(model))
        wordings = 1 if model.player else cell.wordings  # a classical player reads no prompt
        key = (repr(cell.played_game), cell.game.id, prompter, judges, wordings)
        if key not in self._rehearsals:
            if usual := await self._same_but_for_temperature(cell):
                self._rehearsals[key] = usual.at_temperature(prompter.sampling.temperature)
            elif cell.game.fixed_questions():
                self._rehearsals[key] = await self._of_questionnaire(cell, prompter, wordings)
            else:
                self._rehearsals[key] = await rehearse(cell.played_game, prompter, judges, wordings)
            await asyncio.sleep(0)  # lets Ctrl-C in
        return self._rehearsals[key]

    async def _same_but_for_temperature(self, cell: Cell) -> Rehearsal | None:
        """The baseline's rehearsal, if the perturbation sets every request's temperature and does nothing else."""
        change = cell.perturbation
        temperature = change.sampling.temperature
        if temperature is None or change.sampling != Sampling(temperature=temperature) or change.style != Style():
            return None
        usual = await self._rehearsal(replace(cell, game=cell.played_game, perturbation=BASELINE))
        return None if usual.has_own_temperature else usual

    async def _of_questionnaire(self, cell: Cell, prompter: Prompter, wordings: int) -> Rehearsal:
        """The battery has hundreds of conditions, so each is played once for all its perturbations."""
        game = cell.played_game
        key = (repr(game), game.id)
        if key in self._questionnaires:
            turns = restyled(self._questionnaires[key], prompter)
        else:
            turns = self._questionnaires[key] = await first_turns(game, prompter)
        return summarised(game, turns, prompter, wordings)

    async def _keeps_paths(self, game: Game, prompter: Prompter) -> bool:
        key = (repr(game), game.id, prompter.style.reasoning, prompter.style.persona)
        if key not in self._paths_kept:
            self._paths_kept[key] = await keeps_paths(game, prompter)
        return self._paths_kept[key]

    async def _extent(self, cell: Cell) -> Extent | None:
        model, game = self.roster.models[cell.model], cell.played_game
        if model.mode != "exact" or model.player or not await self._keeps_paths(game, model.prompter(cell)):
            return None
        key = (repr(game), game.id)
        if key not in self._extents:
            self._extents[key] = await survey(game)
        return self._extents[key]

    def check_name(self, game: Game) -> None:
        """Refuse a second game under one name, since the two would share their answers."""
        if (other := self._games.setdefault((game.id, game.condition), repr(game))) != repr(game):
            raise UsageError(
                f"{other} and {game!r} are both condition {game.condition!r} of the game {game.id!r}. "
                "Give one of them another id or condition."
            )
