"""People beside the model's predictions for them, refused where an interval from the two would not hold."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np

from pytest_humanbench.errors import UsageError, counted
from pytest_humanbench.evidence.measures import Measure, Term
from pytest_humanbench.evidence.sample import Sample
from pytest_humanbench.stats.arrays import Floats, as_floats
from pytest_humanbench.stats.prediction_powered import PairedArm, misfit
from pytest_humanbench.studies.questionnaire.selections import Value
from pytest_humanbench.studies.recorded.pairing import Cast, Unpaired

# So few samples that are truly random are refused.
REFUSAL_RATE = 0.001


@dataclass(frozen=True, eq=False)
class Pairs:
    """Samples are by condition."""

    cast: Cast
    model: Mapping[str, Sample]
    people: Mapping[str, Sample]

    @cached_property
    def counts(self) -> Floats:
        """How many of the population have each persona."""
        cast = self.cast
        return as_floats(np.bincount(list(map(cast.persona, cast.members)), cast.rows.counts))

    @cached_property
    def _played(self) -> Mapping[str, list[int | None]]:
        """By cell, each unit's persona."""
        return {sample.cell: self._personas(sample, has_value=False) for sample in self.model.values()}

    @cached_property
    def _met(self) -> Mapping[str, list[int | None]]:
        """By cell, the persona of each person who answered anything."""
        try:
            return {sample.cell: self._personas(sample, has_value=True) for sample in self.people.values()}
        except Unpaired as reason:
            raise UsageError(f"Each person must be paired with the model's prediction for them. {reason}") from None

    def check(self) -> None:
        for condition, sample in self.people.items():
            self._check_played(condition)
            self._check_once_each(sample)
            self._check_traits(condition, [each for each in self._met[sample.cell] if each is not None])

    def arm(self, model: Term, people: Term) -> PairedArm:
        population = self._predictions(model.measure)
        pairs = zip(self._met[people.measure.cell], people.measure.units, strict=True)
        answered = [(persona, fmean(values)) for persona, values in pairs if values and persona is not None]
        answers = as_floats([answer for _, answer in answered])
        low, high = people.measure.bounds or (0, 1)
        predictions = population[[persona for persona, _ in answered]]
        return PairedArm(
            people.weight, answers, predictions, population, self.counts, people.measure.width or high - low
        )

    def _predictions(self, measure: Measure) -> Floats:
        """Each persona's mean valid answer, over the wordings. One with none is predicted as the others are.

        That is no answer, and enters no figure of people's: any prediction is valid that their answers did not shape.
        """
        weights = [weight for block in measure.blocks for weight in block.weights]
        units = zip(self._played[measure.cell], measure.units, weights, strict=True)
        valid = [(persona, fmean(values), weight) for persona, values, weight in units if values]
        personas, values, own = np.array(valid, float).reshape(-1, 3).T
        sums, sizes = (np.bincount(personas.astype(np.int64), each, self.counts.size) for each in (values * own, own))
        return as_floats(np.where(sizes > 0, sums / np.where(sizes > 0, sizes, 1), sums.sum() / (sizes.sum() or 1)))

    def _personas(self, sample: Sample, has_value: bool) -> list[int | None]:
        cast = self.cast
        return [
            cast.persona(cast.traits(unit)) if (unit.complete if has_value else unit.decisions) else None
            for unit in sample.played
        ]

    def _check_played(self, condition: str) -> None:
        played = set(self._played[self.model[condition].cell]) - {None}
        if len(played) < self.counts.size:
            raise UsageError(
                f"The run played {len(played):,} of {counted(self.counts.size, 'persona')} in {condition}, so the "
                "population's mean prediction is unknown. Run it with exact answers, or with --humanbench-units "
                f"{len(self.cast.rows) * (10 if self.cast.rows.counts else 1)} or more."
            )

    def _check_once_each(self, sample: Sample) -> None:
        for name in () if self.cast.rows.counts else self.cast.ids:
            own = Counter(unit.decisions[0].columns.get(name) for unit in sample.played if unit.complete)
            for id in (id for id, times in own.items() if id is not None and times > 1):
                raise UsageError(f"The {name} {str(id)[:60]!r} has answered twice. Keep one row, or add --unit {name}.")

    def _check_traits(self, condition: str, personas: Sequence[int]) -> None:
        """Refuse people whose traits a random draw from the population would hardly have."""
        cast, sample = self.cast, as_floats(np.bincount(personas, minlength=self.counts.size))
        for place, name in enumerate(cast.shown):
            held = [kind[place] for kind in cast.personas]
            values: list[Value] = sorted(set(held), key=lambda value: (isinstance(value, str), value))
            codes = list(map({value: code for code, value in enumerate(values)}.__getitem__, held))
            seen, counts = (as_floats(np.bincount(codes, each)) for each in (sample, self.counts))
            if misfit(seen, counts) < REFUSAL_RATE / (len(cast.shown) * len(self.people)):
                own, theirs = seen / seen.sum(), counts / counts.sum()
                worst = int(np.argmax(own - theirs))
                raise UsageError(
                    f"The people in {condition} are no random sample of {cast.rows.path.name}: {own[worst]:.0%} have "
                    f"the {name} {str(values[worst])[:40]!r}, against {theirs[worst]:.0%}. The combined interval would "
                    "not hold. Give the study a table of the population that you recruited from, and run it again."
                )
