"""Which waivers clear an undecided study. That is found by trying them, since a row's noise can outlast its changes."""

from collections.abc import Collection, Iterator, Sequence
from itertools import product

from pytest_humanbench.gate.drift import Drifts
from pytest_humanbench.gate.losses import Losses
from pytest_humanbench.gate.report import GatePart, GateReport, GateRow, WaiverUse
from pytest_humanbench.gate.rows import LossRows
from pytest_humanbench.gate.tallies import SideBySide
from pytest_humanbench.gate.waiver_file import Waiver
from pytest_humanbench.gate.waivers import NOTICEABLE, Waivers
from pytest_humanbench.gate.watched import Watched


class Clearing:
    def __init__(
        self, tools: tuple[SideBySide, Losses, Drifts], watched: Sequence[Watched], drifts: Sequence[GatePart]
    ) -> None:
        """`drifts` tell how far each measure moved."""
        self._tools, self._watched = tools, watched
        self._drifts = [part for part in drifts if part.change]
        self._replayed = {each.game: each.replays for each in watched if each.replays}

    def rows(self, waivers: Waivers, games: Collection[str] | None = None) -> LossRows:
        """Of all studies, or of these and their replays."""
        watched = [each for each in self._watched if games is None or each.game in games or each.replays in games]
        waived = {(part.moved, part.key) for part in self._drifts if waivers.covering(part)}
        return LossRows(*self._tools, watched, waivers.covering, waived)

    def offers(self, report: GateReport, waivers: Waivers) -> dict[str, list[Waiver]]:
        """By study that only a person can decide: the further waivers that clear it, or none if none would."""
        games = {row.game for row in report.undecided if row.remedy == "review" or self._rests_on_replay(row)}
        rows = report.rows
        offered: list[Waiver] = []
        parts: list[GatePart] = []
        # A replay's drift is the same in the next run, whereas the few groups that it clears are drawn again.
        for of_replays, least in product((True, False), (NOTICEABLE, 0)):
            left = [row for row in rows if row.game in games and row.state != "cleared"]
            own = self._replay_drifts(left) if of_replays else [part for row in left for part in row.parts]
            covering = waivers.along_with(offered).covering
            if more := [part for part in own if (part.change or 0) > least and not covering(part)]:
                parts += more
                offered = waivers.proposed(parts, report)
                rows = self.rows(waivers.along_with(offered), games).decide()
        offers = {}
        for game in sorted(games):
            own_rows = [row for row in rows if row.game == game]
            names = set(map(waivers.along_with(offered).covering, self._parts_of(own_rows)))
            is_cleared = all(row.state == "cleared" for row in own_rows)
            offers[game] = [each for each in offered if is_cleared and each.name in names]
        return offers

    def uses(self, report: GateReport, waivers: Waivers) -> list[WaiverUse]:
        """What became of each waiver. However small its change, one is not stale while a study needs it."""
        replays = self._replay_drifts(report.rows)
        uses = waivers.uses(report, replays)
        stale = [use.waiver for use in uses if use.state == "stale"]
        rest = waivers.without(stale)
        green = {study.game for study in report.studies if study.light == "green"}
        touched = {
            row.game
            for row in report.rows
            if stale and row.game in green
            if any(waivers.covering(part) and not rest.covering(part) for part in self._parts_of([row]))
        }
        lost = [row for row in self.rows(rest, touched).decide() if row.game in touched and row.state != "cleared"]
        return waivers.uses(report, replays, list(self._parts_of(lost))) if lost else uses

    def _rests_on_replay(self, row: GateRow) -> bool:
        return row.units is not None and row.game in self._replayed.values()

    def _replay_drifts(self, rows: Sequence[GateRow]) -> list[GatePart]:
        games = {row.game for row in rows if self._rests_on_replay(row)}
        return [part for part in self._drifts if self._replayed.get(part.game) in games]

    def _parts_of(self, rows: Sequence[GateRow]) -> Iterator[GatePart]:
        """Those on which a waiver would bear."""
        yield from (part for row in rows for part in row.parts if (part.change or 0) > 0)
        yield from self._replay_drifts(rows)
