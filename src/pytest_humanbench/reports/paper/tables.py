"""All of one study's tables."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from pytest_humanbench.errors import UsageError
from pytest_humanbench.reports.paper.anova import anova_table
from pytest_humanbench.reports.paper.conjoint import conjoint_table
from pytest_humanbench.reports.paper.effects import effects_table
from pytest_humanbench.reports.paper.means import means_table
from pytest_humanbench.reports.paper.reliability import reliability_table
from pytest_humanbench.reports.paper.shapes import distributions_table, paths_table, problems_table
from pytest_humanbench.reports.paper.sources import StudySources
from pytest_humanbench.reports.paper.table import PaperTable
from pytest_humanbench.reports.paper.verdicts import described_tables, findings_table
from pytest_humanbench.results.played import PlayedStudy
from pytest_humanbench.studies.questionnaire.study import Study
from pytest_humanbench.studies.recorded.reading import read_people
from pytest_humanbench.studies.recorded.recording import RecordedTable, Told

# Too long to print: they are exported as a figure and its CSV.
ONLY_DRAWN = ("distributions", "paths", "problems")
_NAMES = ("findings", "means", "effects", "anova", "amce", "reliability", *ONLY_DRAWN)
_NOT_THE_ROWS = "People here are those that the study names, and not the rows that the other tables were given."


class StudyTables:
    """A study's tables at baseline, the model beside people. One that the design does not have is empty."""

    def __init__(self, played: PlayedStudy, people: Told | None = None) -> None:
        if people and not played.study:
            raise UsageError(
                f"People's rows are read by a study in TOML, and the run keeps none for {played.id}. Import them as "
                "anchors with `humanbench anchor import`, and resume the run."
            )
        self.sources = StudySources(played, _read(played.study, people) if people and played.study else None)

    @cached_property
    def findings(self) -> PaperTable:
        return self._as_judged(findings_table(self.sources))

    @cached_property
    def means(self) -> PaperTable:
        return means_table(self.sources)

    @cached_property
    def effects(self) -> PaperTable:
        return effects_table(self.sources)

    @cached_property
    def anova(self) -> PaperTable:
        return anova_table(self.sources)

    @cached_property
    def amce(self) -> PaperTable:
        return conjoint_table(self.sources)

    @cached_property
    def reliability(self) -> PaperTable:
        return reliability_table(self.sources)

    @cached_property
    def distributions(self) -> PaperTable:
        return self._as_judged(distributions_table(self.sources.overlays))

    @cached_property
    def paths(self) -> PaperTable:
        return self._as_judged(paths_table(self.sources.overlays))

    @cached_property
    def problems(self) -> PaperTable:
        return self._as_judged(problems_table(self.sources.overlays))

    @cached_property
    def described(self) -> dict[str, PaperTable]:
        """Those that findings attached, such as subgroups', by the finding's name and a number."""
        return {name: self._as_judged(table) for name, table in described_tables(self.sources)}

    def items(self) -> Iterator[tuple[str, PaperTable]]:
        """Those that are not empty, with their names."""
        tables = {name: getattr(self, name) for name in _NAMES} | self.described
        return ((name, table) for name, table in tables.items() if not table.frame.empty)

    def _as_judged(self, table: PaperTable) -> PaperTable:
        """People's rows do not reach what the run has judged."""
        if self.sources.rows is None or table.frame.empty:
            return table
        return replace(table, note=f"{table.note} {_NOT_THE_ROWS}".strip())

    def __repr__(self) -> str:
        return "\n\n".join(repr(table) for name, table in self.items() if name not in ONLY_DRAWN)

    def _repr_html_(self) -> str:
        return "".join(table._repr_html_() for name, table in self.items() if name not in ONLY_DRAWN)


def _read(study: Study, people: Told) -> RecordedTable:
    """Where the table lies is no part of a paper."""
    rows = read_people(study, people)
    return replace(rows, notes=[note.replace(f"{people.query.path}: ", "") for note in rows.notes])
