"""`combine`: a few people's answers and a model's predictions, as one estimate."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from pytest_humanbench.errors import UsageError, counted
from pytest_humanbench.evidence.measures import terms_of
from pytest_humanbench.evidence.sample import Sample
from pytest_humanbench.evidence.scales import number, span
from pytest_humanbench.findings.checks.validity import FEWEST_VALID, why_unusable
from pytest_humanbench.lab.plan import NotApplicable
from pytest_humanbench.pilot.estimands import Estimand, estimands
from pytest_humanbench.pilot.inputs import stored_run, table_of
from pytest_humanbench.pilot.predictions import Pairs
from pytest_humanbench.pilot.showing import as_html
from pytest_humanbench.reports.terminal.tables import terminal_table
from pytest_humanbench.reports.text import one_line
from pytest_humanbench.results.played import PlayedStudy, played_study
from pytest_humanbench.stats.prediction_powered import FEWEST_TO_TUNE, powered_sum
from pytest_humanbench.studies.recorded.pairing import Cast
from pytest_humanbench.studies.recorded.reading import read_people
from pytest_humanbench.studies.recorded.recording import RecordedTable, Told
from pytest_humanbench.studies.recorded.samples import units_for

if TYPE_CHECKING:
    from pandas import DataFrame

_METHOD = (
    "Prediction-powered estimates with a tuned weight (Angelopoulos, Bates et al. 2023; Angelopoulos, Duchi and Zrnic "
    "2023), which is not capped at 1. The 90% intervals are uncorrected, from a jackknife that tunes the weight again. "
    "They hold however poor the model is, if the people are a random sample of the population that it played. Worth "
    "is how many more people would have narrowed their own interval as much."
)
_SOURCES = (
    "Angelopoulos, A. N., Bates, S., Fannjiang, C., Jordan, M. I., and Zrnic, T. (2023). Prediction-powered inference. "
    "Science, 382, 669–674.",
    "Angelopoulos, A. N., Duchi, J. C., and Zrnic, T. (2023). PPI++: Efficient prediction-powered inference. "
    "arXiv:2311.01453.",
)
_HEADERS = ("", "people", "people alone", "model alone", "weight", "combined", "worth")


class CombinedFigure(Struct):
    """One mean or difference, in the answer's own units."""

    quantity: str
    kind: str
    people: int
    people_mean: float
    people_low: float
    people_high: float
    model_mean: float | None  # None: too few of its answers are valid
    weight: float  # the mean of the conditions' own
    estimate: float
    low: float
    high: float
    worth: int  # how many more people would have narrowed their own interval as much


@dataclass(frozen=True)
class Combined:
    """People's means and differences, narrowed by a model's predictions. It shows itself as a table."""

    study: str
    model: str
    figures: Sequence[CombinedFigure]
    columns: Sequence[str]  # how the table was read
    notes: Sequence[str]
    sources = _SOURCES

    @property
    def note(self) -> str:
        """The method, and what the model was worth."""
        return f"{_METHOD} {self.conclusion}"

    @property
    def title(self) -> str:
        return f"{self.study}: people's answers combined with the predictions of {self.model}"

    @cached_property
    def frame(self) -> "DataFrame":
        """A row for each mean and difference."""
        import pandas

        return pandas.DataFrame(msgspec.to_builtins(self.figures))

    @property
    def conclusion(self) -> str:
        best = max(self.figures, key=lambda each: each.worth / each.people)
        if not best.worth:
            return f"{self.model} was worth no participants: it is not shown to narrow any of your people's intervals."
        none = sum(not each.worth for each in self.figures)
        rest = f" For {none} of the {len(self.figures)} figures it was worth none." if none else ""
        worth = f"{'up to ' * (len(self.figures) > 1)}{counted(best.worth, 'participant')}"
        return f"{self.model} was worth {worth}, beside your {best.people:,} ({best.quantity}).{rest}"

    def __str__(self) -> str:
        return "\n".join([*terminal_table(_HEADERS, self._rows()), "", *map(one_line, self._closing())])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return as_html(self.title, _HEADERS, self._rows(), [*self._closing(), *self.notes])

    def _closing(self) -> list[str]:
        return [self.conclusion, "Intervals are 90%, and need people who are a random sample of those it played."]

    def _rows(self) -> Iterator[tuple[str, ...]]:
        for each in self.figures:
            alone = f"{number(each.people_mean)} {span(each.people_low, each.people_high)}"
            both, worth = (
                f"{number(each.estimate)} {span(each.low, each.high)}",
                f"{each.worth:,}" if each.worth else "none",
            )
            yield each.quantity, f"{each.people:,}", alone, number(each.model_mean), number(each.weight), both, worth


def combine(run: Any, answers: Any, study: str | None = None, **options: Any) -> Combined:
    """Estimate a study's means and differences from a few people, with a model's predictions for their population.

    run: a Result, or a run's folder. Its study needs [participants].
    answers: a file or a data frame of people's answers, with their traits or their ids among the participants.
    study: its id, if the run has several.
    options: those of `humanbench judge` for reading the table, such as `column=["fair=Q1"]` or `where="wave=1"`.
    """
    played = played_study(stored_run(run), study)
    with table_of(answers, options) as told:
        return combined(played, told)


def combined(played: PlayedStudy, told: Told) -> Combined:
    if not (study := played.study):
        raise UsageError(f"The run keeps no study in TOML for {played.id}. Write it as one, and run it again.")
    cast = Cast.of(study)
    recording = read_people(study, told)
    for name in recording.units.keys() - played.samples.keys():
        raise UsageError(
            f"The run has no baseline answers in {name}. Give the study a finding on it, and run it again."
        )
    people = {name: Sample(name, study.games[name], units) for name, units in recording.units.items()}
    pairs = Pairs(cast, played.samples, people)
    pairs.check()
    figures, notes = [], [note.replace(f"{told.query.path}: ", "") for note in recording.notes]
    for estimand in estimands(study):
        try:
            figures.append(_figure(estimand, pairs, recording, notes))
        except NotApplicable as reason:
            notes.append(f"left out {estimand.name}: {reason}")
    if not figures:
        raise UsageError(f"{told.query.path} gives no mean of {study.id}: {notes[-1] if notes else 'it has none'}.")
    return Combined(study.id, played.run.results.model, figures, recording.matches, list(dict.fromkeys(notes)))


def _figure(estimand: Estimand, pairs: Pairs, recording: RecordedTable, notes: list[str]) -> CombinedFigure:
    quantity = estimand.quantity
    if not estimand.concerns_all:
        raise NotApplicable("it concerns only some of the people, who are no sample of all")
    units_for(quantity, recording)
    if recording.is_piecemeal:
        raise NotApplicable("the table does not tell whose each answer is; --unit names the column that does")
    of_model, of_people = (terms_of(quantity.operand(samples)) for samples in (pairs.model, pairs.people))
    arms = list(map(pairs.arm, of_model, of_people))
    if min(arm.answers.size for arm in arms) < 2:
        raise NotApplicable("a condition has fewer than two people with an answer")
    notes += _cautions({term.measure.cell: (term.measure.valid_share, term.measure.size) for term in of_people})
    unusable = list(filter(None, (why_unusable(term.measure) for term in of_model)))
    notes += [f"the model's own figure is not shown for {reason}" for reason in unusable]
    found = powered_sum(arms)
    return CombinedFigure(
        estimand.name,
        estimand.kind,
        sum(arm.answers.size for arm in arms),
        *found.people,
        None if unusable else found.model,
        sum(found.weights) / len(arms),
        *found.combined,
        int(found.worth),
    )


def _cautions(conditions: Mapping[str, tuple[float, int]]) -> Iterator[str]:
    for name, (valid_share, size) in conditions.items():
        if valid_share < FEWEST_VALID:
            yield f"only {valid_share:.0%} of the people in {name} have an answer; both intervals take them for all"
        if size < FEWEST_TO_TUNE:
            yield f"the model gets no weight in {name}, which has under {FEWEST_TO_TUNE} people"
