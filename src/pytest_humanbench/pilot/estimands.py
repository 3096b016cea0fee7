"""The means and differences of a study that can be planned for, or estimated."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from pytest_humanbench.studies.questionnaire.finding_parts import hypotheses
from pytest_humanbench.studies.questionnaire.finding_tests import watched
from pytest_humanbench.studies.questionnaire.measures import Outcome, varying_columns
from pytest_humanbench.studies.questionnaire.quantities import Quantity, Side
from pytest_humanbench.studies.questionnaire.study import Selection, Study


@dataclass(frozen=True)
class Estimand:
    quantity: Quantity
    has_conditions: bool  # its study has several

    @property
    def kind(self) -> Literal["mean", "difference"]:
        return "difference" if self.quantity.sides[1:] else "mean"

    @property
    def name(self) -> str:
        parts = [self._part(side.selection) for side in self.quantity.sides]
        if parts[2:]:
            parts = [f"({parts[0]} minus {parts[1]})", f"({parts[2]} minus {parts[3]})"]
        return ": ".join(filter(None, [self.quantity.outcome.key({}), " minus ".join(parts)]))

    @property
    def concerns_all(self) -> bool:
        """Whether everybody in its conditions has a value, and not only those with some trait, trial or answer."""
        varying = varying_columns(self.quantity.games[0].materials)
        return not any(varying & side.selection.where.keys() for side in self.quantity.sides)

    def _part(self, selection: Selection) -> str:
        conditions = " & ".join(game.name for game in selection.games) * self.has_conditions
        picks = (" or ".join(map(str, values)) for values in selection.where.values())
        return ", ".join(filter(None, [conditions, *picks]))


def estimands(study: Study) -> list[Estimand]:
    """Each measure's mean in each setting, and then what the findings compare; or else each setting with the first."""
    named = [each.quantity for each in hypotheses(study) if each.quantity.outcome.bounds]
    outcomes = [each.outcome for each in named if not each.outcome.of_profiles]
    outcomes = outcomes or [*map(study.outcome, study.scores), *watched(study)]
    means = [list(_means(study, outcome)) for outcome in outcomes]
    differences = [each for each in named if each.sides[1:]] or [
        Quantity(first.outcome, [*other.sides, Side(-1, first.sides[0].selection)])
        for first, *others in filter(None, means)
        for other in others
    ]
    quantities = [*(mean for own in means for mean in own), *differences]
    return list({each.name: each for each in (Estimand(one, len(study.games) > 1) for one in quantities)}.values())


def _means(study: Study, outcome: Outcome) -> Iterator[Quantity]:
    item, materials = outcome.items[0], study.materials
    settings: Sequence[dict[str, str]] = [{}] if item.once else list(map(dict, materials.design.within))
    for game in filter(outcome.is_asked_in, study.games.values()):
        for levels in settings:
            if item.once or item.name in materials.items.asked(game.group, levels):
                where = {factor: (level,) for factor, level in levels.items()}
                yield Quantity(outcome, [Side(1, Selection((game,), where))])
