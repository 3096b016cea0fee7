"""All that one report tells of: ranked runs with their digests and gates, and the releases before them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pytest_humanbench.errors import UsageError
from pytest_humanbench.gate.report import GateReport, read_gate_report
from pytest_humanbench.reports.site import links
from pytest_humanbench.reports.site.cache import DigestCache
from pytest_humanbench.reports.site.digest import StudyDigest
from pytest_humanbench.reports.site.document import Row, Value
from pytest_humanbench.reports.site.headline import GateOutcome, Headline, headline_of
from pytest_humanbench.reports.site.releases import Archive, ReleaseRecord, design_key, design_of, record_of
from pytest_humanbench.results.ranking import Entry, Group, rank
from pytest_humanbench.results.runs import Run

RECITER, UNIFORM = "classical:reciter", "classical:random"
_CONTROLS = {RECITER: "recites published results", UNIFORM: "uniform play"}


class Standing(NamedTuple):
    """A row of the leaderboard."""

    name: Value
    figures: Headline
    entry: Entry | None  # None for an earlier release, whose run is gone

    @property
    def style(self) -> str:
        return "earlier" if self.entry is None else "reference" if self.entry.results.reference else ""

    def row(self, *values: str | Value) -> Row:
        return Row([self.name, *values], self.style)


@dataclass
class League:
    """The rows that can be compared: the models by rank, their earlier releases, then the classical players."""

    standings: list[Standing]
    group: Group | None  # None if all its runs are gone
    design: dict[str, str]

    @property
    def by_likeness(self) -> bool:
        return self.group.by_likeness if self.group else any(each.figures.likeness for each in self.standings)


class Publication:
    def __init__(self, runs: Sequence[Run], cache: DigestCache, archive: Archive) -> None:
        for run in (run for run in runs if run.results.status == "complete"):
            # Ranking needs it, and would read the whole evidence for it.
            run.head = cache.digest(run).head
        self.board = rank(runs)
        self.digests = {entry.name: cache.digest(entry.run) for entry in self.board.entries}
        self.gates: dict[str, GateReport] = {}
        self.outcomes: dict[str, GateOutcome] = {}
        self._present: set[str] = set()
        for entry in self.board.entries:
            self._read_gate(entry)
            if entry.results.release and not entry.results.reference:
                record = record_of(entry.run, self.headline(entry))
                archive.add(record)
                self._present.add(record.file_name)
        self.releases = archive.releases()

    def headline(self, entry: Entry) -> Headline:
        return headline_of(entry.results, self.outcomes.get(entry.name))

    def study(self, entry: Entry, game: str) -> StudyDigest:
        return self.digests[entry.name].studies[game]

    def to_answers(self, entry: Entry, game: str) -> str:
        return links.answers(entry.name, self.study(entry, game).part, game)

    @cached_property
    def domains(self) -> dict[str, str]:
        """Each study's, in the order of domains and then of studies."""
        found = {game: own[0].domain for entry in self.board.entries[::-1] for game, own in entry.by_game.items()}
        return dict(sorted(found.items(), key=lambda item: (item[1], item[0])))

    @cached_property
    def leagues(self) -> list[League]:
        gone: dict[object, list[ReleaseRecord]] = {}
        for record in (each for each in reversed(self.releases) if each.file_name not in self._present):
            gone.setdefault(design_key(record), []).append(record)
        leagues = []
        for group in self.board.groups:
            design = design_of(group.entries[0].run) if gone and group.models else {}
            earlier = gone.pop(tuple(sorted(design.items())), [])
            controls = [entry for entry in group.entries if entry.results.reference]
            controls.sort(key=lambda entry: (entry.results.model != RECITER, entry.results.model != UNIFORM))
            rows = [*map(self._standing, group.models), *map(_earlier, earlier), *map(self._standing, controls)]
            leagues.append(League(rows, group, design))
        return leagues + [League(list(map(_earlier, each)), None, each[0].design) for each in gone.values()]

    def _standing(self, entry: Entry) -> Standing:
        name, release = named(entry), f" ({entry.results.release})"
        if entry.results.release and not entry.name.endswith(release):
            name = name._replace(text=name.text + release)
        return Standing(name, self.headline(entry), entry)

    def _read_gate(self, entry: Entry) -> None:
        try:
            if report := read_gate_report(entry.run.folder):
                self.gates[entry.name], self.outcomes[entry.name] = report, GateOutcome.of(report)
        except UsageError:
            self.outcomes[entry.name] = GateOutcome("unreadable", passed=False)


def named(entry: Entry, link: str = "") -> Value:
    """It leads to the model's page, unless another link is given."""
    return Value(entry.label, link=link or links.model(entry.name), note=_CONTROLS.get(entry.results.model, ""))


def entry_row(entry: Entry, *values: str | Value, link: str = "") -> Row:
    return Row([named(entry, link), *values], "reference" if entry.results.reference else "")


def _earlier(record: ReleaseRecord) -> Standing:
    tuned = f", tuned on {', '.join(record.tuned_on)}" if record.tuned_on else ""
    return Standing(Value(f"{record.model} ({record.release}{tuned})", link=links.RELEASES), record, None)
