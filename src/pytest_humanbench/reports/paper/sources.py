"""What one study's tables are made from: the model's answers, people's anchors, and people's own rows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from msgspec import structs

from pytest_humanbench.errors import UsageError
from pytest_humanbench.evidence.comparisons import Comparison, Evidence, MedianToo
from pytest_humanbench.evidence.measures import Measure
from pytest_humanbench.evidence.sample import Sample
from pytest_humanbench.findings.records import Diagnostic, Judged
from pytest_humanbench.lab.plan import NotApplicable
from pytest_humanbench.people.anchors import Anchor
from pytest_humanbench.reports.overlays import Overlay, overlays
from pytest_humanbench.reports.paper.small_groups import TOO_FEW
from pytest_humanbench.reports.paper.subgroups import SubgroupTable, group_sizes, subgroup_tables
from pytest_humanbench.reports.paper.withholding import PeoplesFigure, picking_columns, withheld_parts, without
from pytest_humanbench.results.played import PlayedStudy
from pytest_humanbench.studies.questionnaire.finding_parts import Hypothesis, hypotheses, side_of
from pytest_humanbench.studies.questionnaire.items import FreeText
from pytest_humanbench.studies.questionnaire.measures import Outcome
from pytest_humanbench.studies.questionnaire.names import CONDITION
from pytest_humanbench.studies.questionnaire.quantities import AnchorNeed, Quantity
from pytest_humanbench.studies.questionnaire.study import Selection, Study
from pytest_humanbench.studies.recorded.recording import RecordedTable
from pytest_humanbench.studies.recorded.samples import TalliedSample, units_for

Samples = Mapping[str, Sample]

NO_ANCHOR = "No anchor gives people's figure, and no table of their answers was given."
NEEDS_ROWS = "It needs a table of people's answers, which anchors do not hold."
_NOBODY = "Nobody in people's table is in this group, or the table has no column that tells who is."


@dataclass(frozen=True, eq=False)
class StudySources:
    played: PlayedStudy
    rows: RecordedTable | None = None  # people's. They stand in place of the anchors

    @cached_property
    def cases(self) -> list[Judged]:
        """At baseline."""
        own = (case for case in self.played.run.cases() if case.result.game == self.played.id)
        return [case for case in own if case.result.at_baseline and case.result.verdict != "not_applicable"]

    @property
    def anchors(self) -> Mapping[str, Anchor]:
        return self.played.run.evidence.anchors

    @cached_property
    def overlays(self) -> list[Overlay]:
        return overlays((case for case in self.cases if not self.shows_too_few(case)), self.anchors)

    @cached_property
    def withheld(self) -> set[str]:
        """The anchors of small groups that a trait picks, and of those that would give one away."""
        return {need.id for need in self._needs if self._withholds(need.quantity)}

    def withheld_rows(self, case: Judged, table: Diagnostic) -> set[str]:
        """Of a subgroups finding's table. All, if the study's design is not at hand."""
        sizes = group_sizes(table)
        own = [each for each in self._subgroup_tables if each.case is case and each.sizes == sizes]
        return {name for each in own for name in each.withheld(self._withheld_parts)} if own else set(sizes)

    def _withholds(self, quantity: Quantity) -> bool:
        return any((quantity.outcome.name, side.selection.key) in self._withheld_parts for side in quantity.sides)

    @cached_property
    def _needs(self) -> list[AnchorNeed]:
        return [need for each in self.hypotheses for need in each.needs if need.id in self.anchors]

    @cached_property
    def _subgroup_tables(self) -> list[SubgroupTable]:
        study = self.played.study
        return list(subgroup_tables(study, self.hypotheses, self.cases)) if study else []

    @cached_property
    def _withheld_parts(self) -> set[tuple[str, object]]:
        return withheld_parts(self._figures(self.played.study), self.played.study) if self.played.study else set()

    def _figures(self, study: Study) -> Iterator[PeoplesFigure]:
        """All of people's, as far as they could stand beside that of a picked group."""
        for need in self._needs:
            for side in need.quantity.sides:
                yield PeoplesFigure("anchors", need.quantity.outcome, side.selection, self.anchors[need.id].n)
        for table in self._subgroup_tables:
            yield from table.figures
        columns = picking_columns(study)
        for each in self.hypotheses:
            outcome, parts = each.quantity.outcome, self._picked(each.quantity)
            if (parts or each.table.by) and not isinstance(samples := self._recorded(each.quantity), str):
                sides = [side.selection for side in each.quantity.sides]
                cells = [without(Selection((game,), side.where), columns) for side in sides for game in side.games]
                yield from (
                    PeoplesFigure("rows", outcome, part, _size(outcome, part, samples)) for part in (*parts, *cells)
                )

    def shows_too_few(self, case: Judged) -> bool:
        return not self.withheld.isdisjoint(case.evidence.anchors)

    def _picked(self, quantity: Quantity) -> list[Selection]:
        columns = picking_columns(self.played.study) if self.played.study else set()
        return [side.selection for side in quantity.sides if not columns.isdisjoint(side.selection.where)]

    @cached_property
    def hypotheses(self) -> list[Hypothesis]:
        found = hypotheses(self.played.study) if self.played.study else ()
        return [each for each in found if self.was_played(each.quantity)]

    @cached_property
    def main_outcomes(self) -> list[Outcome]:
        """The numbers that findings measure, and the scores."""
        study = self.played.study
        measured = [each.quantity.outcome for each in self.hypotheses]
        scores = [study.outcome(name) for name in study.scores] if study else []
        return _distinct([each for each in (*measured, *scores) if not (each.options or each.of_profiles)])

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """Those, and the other items, with a share for each option."""
        if not (study := self.played.study):
            return []
        used = {item.name for each in self.main_outcomes for item in each.items}
        others = (item for item in study.items.values() if not (item.check or isinstance(item.shape, FreeText)))
        unused = [
            replace(study.outcome(item.name), passing=bool(item.correct)) for item in others if item.name not in used
        ]
        measured = [(each.over_all_options or each).quantity.outcome for each in self.hypotheses]
        more = [share for each in (*measured, *unused) if not each.of_profiles for share in as_numbers(each)]
        return _distinct([*self.main_outcomes, *more])

    def cells(self, outcome: Outcome) -> list[Quantity]:
        """The outcome in each played condition, at each combination of levels within participants that asks it."""
        study, found = self.played.study, []
        assert study
        for condition in self.played.samples:
            for within in [{}] if outcome.items[0].once else study.materials.design.within:
                where = {name: (level,) for name, level in {CONDITION: condition, **within}.items()}
                with suppress(UsageError):
                    found.append(Quantity(outcome, [side_of(study, outcome, where)]))
        return found

    def was_played(self, quantity: Quantity) -> bool:
        return all(game.name in self.played.samples for game in quantity.games)

    def people_for(self, quantity: Quantity) -> Samples | str:
        """People's samples by condition, or why there are none."""
        if isinstance(samples := self._recorded(quantity), str):
            return samples
        if not all(_size(quantity.outcome, part, samples) for part in self._picked(quantity)):
            return _NOBODY
        return TOO_FEW if self._withholds(quantity) else samples

    def _recorded(self, quantity: Quantity) -> Samples | str:
        if self.rows is None:
            return NEEDS_ROWS
        try:
            units = units_for(quantity, self.rows)
        except NotApplicable as reason:
            return f"{str(reason)[:1].upper()}{str(reason)[1:]}."
        return {game.name: TalliedSample(f"people {game.name}", game, units[game.name]) for game in quantity.games}

    def anchor_for(self, quantity: Quantity) -> Anchor | None:
        """That of one part of the design."""
        outcome, part = quantity.outcome, quantity.sides[0].selection.key
        for need in (need for each in self.hypotheses for need in each.needs if need.kind != "difference"):
            anchor, theirs = self.anchors.get(need.id), need.quantity.outcome
            if not anchor or anchor.difference or need.quantity.sides[0].selection.key != part:
                continue
            if anchor.options and theirs.name == outcome.name and outcome.counted:
                return share_anchor(anchor, outcome.counted)
            if not anchor.options and theirs.key({}) == outcome.key({}):
                return anchor
        return None

    def comparisons(self) -> Iterator[tuple[Evidence, Comparison]]:
        """Those of means. A fit's measure holds terms of a coefficient, which format 1 says only in its key."""
        for case in self.cases:
            for comparison in case.evidence.comparisons:
                arms = case.evidence.arms(comparison)
                is_fit = any(arm.key.startswith(("coefficient of ", "covariance of ")) for arm in arms)
                if arms and not is_fit and isinstance(comparison.rule, MedianToo | None):
                    yield case.evidence, comparison

    def condition_of(self, measure: Measure) -> str:
        cell = next((each for each in self.played.run.results.cells if each.id == measure.cell), None)
        if cell is None:
            return measure.cell
        game = "" if cell.game == self.played.id else f"{cell.game} "
        return game + cell.condition + ("" if cell.perturbation == "baseline" else f" under {cell.perturbation}")

    def are_draws(self, measures: Sequence[Measure]) -> bool:
        """Whether a finding that counts units one by one was given draws from exact paths."""
        exact = {cell.id for cell in self.played.run.results.cells if cell.paths}
        return any(measure.cell in exact and not measure.exact for measure in measures)


def as_numbers(outcome: Outcome) -> Iterator[Outcome]:
    """Options as the share of each. Of two, the first says all."""
    options = outcome.options
    if not options:
        yield outcome
    for option in options[:1] if options and len(options) == 2 else options or ():
        yield replace(outcome, counted=(option,))


def share_anchor(anchor: Anchor, options: Sequence[object]) -> Anchor:
    """A distribution over options as the share of some."""
    shares = zip(anchor.options or (), anchor.option_shares, strict=True)
    chosen = sum(share for option, share in shares if option in map(str, options))
    return structs.replace(anchor, options=None, counts=None, range=(0, 1), successes=round(chosen * anchor.n))


def part_name(selection: Selection, study: Study) -> str:
    """As in `costs, frame = gain`. Conditions that share levels go by those."""
    games = selection.games
    shared = dict(set.intersection(*(set(game.group.levels.items()) for game in games)))
    having = tuple(game for game in study.games.values() if shared.items() <= game.group.levels.items())
    if games[1:] and having == games:
        parts = [f"{name} = {shared[name]}" for name in study.factors if name in shared]
    else:
        parts = [" and ".join(game.name for game in games)] if len(study.games) > 1 else []
    parts += [f"{name} = {' or '.join(map(str, values))}" for name, values in selection.where.items()]
    return ", ".join(parts) or "all"


def _size(outcome: Outcome, part: Selection, samples: Samples) -> int:
    return sum(outcome.measure(samples[game.name], part.where).size for game in part.games)


def _distinct(outcomes: Sequence[Outcome]) -> list[Outcome]:
    return list({outcome.key({}): outcome for outcome in outcomes}.values())
