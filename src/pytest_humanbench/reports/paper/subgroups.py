"""Whose figures the tables of a study's subgroups findings hold."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from pytest_humanbench.evidence.comparisons import Aspect, Subgroups
from pytest_humanbench.findings.records import Diagnostic, Judged
from pytest_humanbench.reports.paper.withholding import PeoplesFigure
from pytest_humanbench.studies.questionnaire.finding_parts import Hypothesis
from pytest_humanbench.studies.questionnaire.measures import Outcome
from pytest_humanbench.studies.questionnaire.selections import typed
from pytest_humanbench.studies.questionnaire.study import Selection, Study
from pytest_humanbench.studies.recorded.pairing import Cast
from pytest_humanbench.studies.recorded.subgroups import grouping_columns, subgroup_finding

_WITH_TABLES: Sequence[Aspect] = ("differences", "variety")


@dataclass(frozen=True)
class SubgroupTable:
    """That of one condition and one column."""

    case: Judged
    outcome: Outcome
    part: Selection
    column: str
    sizes: Mapping[str, int]  # of the groups that have a row

    @property
    def figures(self) -> list[PeoplesFigure]:
        """Each group's, and that of them all, which any row's estimate tells."""
        return [
            PeoplesFigure("subgroups", self.outcome, self._of(names), sum(self.sizes[name] for name in names))
            for names in (*([name] for name in self.sizes), list(self.sizes))
        ]

    def withheld(self, parts: Collection[tuple[str, object]]) -> set[str]:
        if (self.outcome.name, self._of(list(self.sizes)).key) in parts:
            return set(self.sizes)
        return {name for name in self.sizes if (self.outcome.name, self._of([name]).key) in parts}

    def _of(self, groups: Sequence[str]) -> Selection:
        return Selection(self.part.games, {**self.part.where, self.column: tuple(map(typed, groups))})


def subgroup_tables(study: Study, hypotheses: Sequence[Hypothesis], cases: Sequence[Judged]) -> Iterator[SubgroupTable]:
    by_name = {case.result.id.removeprefix(f"{study.id}."): case for case in cases}
    for hypothesis in (each for each in hypotheses if each.table.by):
        outcome, part = hypothesis.quantity.outcome, hypothesis.quantity.sides[0].selection
        for column, aspect in product(grouping_columns(hypothesis, Cast.of(study)), _WITH_TABLES):
            if case := by_name.get(subgroup_finding(hypothesis, column, aspect)):
                rules = (each.rule for each in case.evidence.comparisons if isinstance(each.rule, Subgroups))
                for game, rule in zip(hypothesis.quantity.games, rules, strict=False):
                    counted = {name: len(answers) for name, answers in rule.answers.items()}
                    # A table does not name its condition, and a condition may have none.
                    for sizes in map(group_sizes, case.result.tables):
                        if sizes.items() <= counted.items():
                            yield SubgroupTable(case, outcome, Selection((game,), part.where), column, sizes)


def group_sizes(table: Diagnostic) -> dict[str, int]:
    return {row["group"]: row["n"] for row in table.rows}
