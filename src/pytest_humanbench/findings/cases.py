"""A case is one finding for one model under one perturbation. The design says which cases and cells there are."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol, Self

from pytest_humanbench.errors import unknown_name
from pytest_humanbench.evidence.sample import Sample
from pytest_humanbench.findings.declaration import Finding
from pytest_humanbench.games.base import Game, Profile
from pytest_humanbench.lab.cells import Cell, profile_units
from pytest_humanbench.lab.perturbations import BASELINE, Perturbation, load_perturbations
from pytest_humanbench.lab.plan import NotApplicable, PlannedCell, Planner, Unchanged
from pytest_humanbench.lab.system_prompts import system_prompt_perturbations
from pytest_humanbench.settings import Settings, StoredPlan

# With only two families, fewer would leave a control's likeness uncertain by 12 points. They cost no calls.
CLASSICAL_UNITS_IN_FAMILY = 8_000


class CellCheck(Protocol):
    def check(self, cell: Cell) -> None:
        """Raise NotApplicable if the cell would not be played."""


class CellSource(CellCheck, Protocol):
    def sample(self, cell: Cell) -> Sample:
        """Wait until the cell is played."""


@dataclass(frozen=True)
class Design:
    settings: Settings
    perturbations: Mapping[str, Perturbation]

    @classmethod
    def load(cls, settings: Settings) -> Self:
        perturbations = load_perturbations(Path(settings.root))
        perturbations |= system_prompt_perturbations(settings.system_prompt, perturbations)
        for name in settings.perturbation:
            if name != "all" and name not in perturbations:
                raise unknown_name("perturbation", name, [*perturbations, "all"])
        return cls(settings, perturbations)

    def declared(self, finding: Finding, profile: Profile | None = None) -> list[Perturbation]:
        """The perturbations that a profile gives a finding, whatever is selected."""
        profile = profile or self.settings.profile
        is_perturbed = profile not in finding.games[0].baseline_only_in
        possible = self._possible(finding)
        return [each for each in possible if profile in each.profiles and (is_perturbed or each is BASELINE)]

    def selected(self, finding: Finding) -> list[Perturbation]:
        if not (names := self.settings.perturbation):
            names = (*(each.name for each in self.declared(finding)), *self.settings.baseline_cases.get(finding.id, ()))
        return [each for each in self._possible(finding) if each.name in names or "all" in names]

    def includes(self, finding: Finding) -> bool:
        """Whether the finding is played. A study that is named is played even outside its profiles."""
        settings, profile = self.settings, self.settings.profile
        if settings.game and finding.game not in settings.game:
            return False
        if settings.domain and finding.domain not in settings.domain:
            return False
        if finding.in_profile(profile) or finding.id in settings.baseline_cases:
            return True
        if self._is_named(finding):
            return finding.has_sizes(profile) or not finding.games[0].usual_size(profile)
        is_left_out = profile not in finding.games[0].held_by() and not finding.games[0].replays
        return is_left_out and settings.widens(finding.domain) and finding.in_profile("release")

    def cases(self, findings: Sequence[Finding]) -> list["Case"]:
        """The selected cases of these findings, by model."""
        return [
            Case(finding, model, perturbation, self)
            for model in self.settings.model
            for finding in findings
            if self.includes(finding) and not self._is_new_to(model, finding)
            for perturbation in self.selected(finding)
        ]

    def cell(self, model: str, game: Game, perturbation: Perturbation) -> Cell:
        settings = self.settings
        units = settings.units or profile_units(game, settings.profile, perturbation)
        if game.variants and settings.profile == "quick" and model.startswith("classical:") and not settings.units:
            units = max(units, CLASSICAL_UNITS_IN_FAMILY)
        cell = Cell(model, game, units, perturbation, wordings=settings.planned_wordings)
        if not settings.units and (stored := self._earlier_plan(model, game)):
            return replace(cell, units=stored.units.get(cell.id, units))
        return cell

    def earlier_versions(self, model: str, findings: Iterable[Finding]) -> dict[str, int]:
        """The studies that have changed since the model's resumed run was finished, each with its version then."""
        plans = ((finding.game, self._earlier_plan(model, finding.games[0])) for finding in findings)
        return dict(sorted({id: stored.studies[id] for id, stored in plans if stored}.items()))

    def earlier_battery(self, model: str) -> int | None:
        """The resumed run's version of the battery, if it is spared the studies that it did not play."""
        stored = self._stored_plan(model)
        return stored.battery if stored and stored.lacking else None

    def _earlier_plan(self, model: str, game: Game) -> StoredPlan | None:
        """The resumed run's, if it played an earlier version of the game. An upgrade must not cost calls unasked."""
        stored = self._stored_plan(model)
        return stored if stored and stored.studies.get(game.id, game.study_version) < game.study_version else None

    def _stored_plan(self, model: str) -> StoredPlan | None:
        stored = self.settings.resumed_plans.get(model)
        return stored if stored and stored.profile == self.settings.profile else None

    def _is_named(self, finding: Finding) -> bool:
        files = self.settings.named_files
        return bool(self.settings.game or (files and str(finding.file.resolve()) in files))

    def _is_new_to(self, model: str, finding: Finding) -> bool:
        if (stored := self._stored_plan(model)) and finding.game in stored.lacking:
            return not (self._is_named(finding) or self.settings.domain)
        stored = self._earlier_plan(model, finding.games[0])
        return stored is not None and any((game.id, game.condition) not in stored.conditions for game in finding.games)

    def _possible(self, finding: Finding) -> list[Perturbation]:
        if finding.kind == "robustness":
            return [each for each in self.perturbations.values() if each is not BASELINE]
        return list(self.perturbations.values()) if finding.perturbed else [BASELINE]


@dataclass(frozen=True, eq=False)
class Case:
    finding: Finding
    model: str
    perturbation: Perturbation
    design: Design

    @property
    def key(self) -> tuple[str, str, str]:
        return self.model, self.finding.id, self.perturbation.name

    def under(self, perturbation: Perturbation) -> "Case":
        return Case(self.finding, self.model, perturbation, self.design)

    def cells(self, source: CellCheck) -> list[Cell]:
        """One cell a game. A game that the perturbation leaves unchanged is taken at baseline."""
        cells, unchanged = [], []
        for game in self.finding.games:
            cell = self.design.cell(self.model, game, self.perturbation)
            try:
                source.check(cell)
            except Unchanged as reason:
                unchanged.append(reason)
                cell = self.design.cell(self.model, game, BASELINE)
            cells.append(cell)
        if len(unchanged) == len(cells):
            raise unchanged[0]
        return cells

    def samples(self, source: CellSource) -> list[Sample]:
        return [source.sample(cell) for cell in self.cells(source)]

    def needed_cells(self, source: CellCheck) -> list[Cell]:
        compared = self.under(BASELINE).cells(source) if self.finding.kind == "robustness" else []
        return [*self.cells(source), *compared]

    def family(self) -> Sequence["Case"]:
        """The contrasts that are corrected together: the profile's, so that selecting tests changes no verdict."""
        if self.finding.kind != "robustness":
            return [self]
        others = [each for each in self.design.declared(self.finding) if each is not self.perturbation]
        return [self, *map(self.under, others)]

    def possible_cells(self) -> Iterator[Cell]:
        for perturbation in (BASELINE, *(case.perturbation for case in self.family())):
            for game in self.finding.games:
                yield self.design.cell(self.model, game, perturbation)


@dataclass(frozen=True)
class Contrast:
    """A robustness finding's perturbed cells and their baselines."""

    case: Case
    source: CellSource

    @property
    def perturbed(self) -> list[Sample]:
        return self.case.samples(self.source)

    @property
    def baseline(self) -> list[Sample]:
        return self.case.under(BASELINE).samples(self.source)

    def family(self) -> list["Contrast"]:
        """The contrasts that apply, this one first."""
        members = []
        for case in self.case.family():
            with suppress(NotApplicable):
                case.cells(self.source)
                members.append(Contrast(case, self.source))
        return members


@dataclass
class _Planned:
    """What the planner said of each cell."""

    cells: dict[tuple[str, str], PlannedCell | NotApplicable] = field(default_factory=dict)

    async def add(self, cell: Cell, planner: Planner) -> None:
        planner.check_name(cell.game)
        if cell.key not in self.cells:
            try:
                self.cells[cell.key] = await planner.plan(cell)
            except NotApplicable as reason:
                self.cells[cell.key] = reason

    def check(self, cell: Cell) -> None:
        if isinstance(said := self.cells[cell.key], NotApplicable):
            raise said.with_traceback(None)


async def plan_cases(cases: Iterable[Case], planner: Planner) -> list[PlannedCell]:
    """The cells that these cases need, each once, in the order of play."""
    planned, needed = _Planned(), {}
    for case in cases:
        for perturbation in (case.perturbation, BASELINE):
            for game in case.finding.games:
                await planned.add(case.design.cell(case.model, game, perturbation), planner)
        with suppress(NotApplicable):
            needed.update({cell.key: planned.cells[cell.key] for cell in case.needed_cells(planned)})
    return planner.in_order(each for each in needed.values() if isinstance(each, PlannedCell))
