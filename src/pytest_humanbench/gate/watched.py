"""From the comparisons that two runs share to the losses that the gate watches, each once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from pytest_humanbench.evidence.comparisons import Comparison, Subgroups, Tracks
from pytest_humanbench.gate.baseline import BaselineCase
from pytest_humanbench.gate.matching import Arm, SharedComparison
from pytest_humanbench.gate.report import Loss
from pytest_humanbench.gate.resampled import ResampledPeople
from pytest_humanbench.gate.tallies import SideBySide

# Those that are a gap from people, which no more than the answers' drift can widen.
GAPS: tuple[Loss, ...] = ("distance", "mean", "size", "tracking")


@dataclass(eq=False)
class Watched:
    """One loss of one measure, or of one effect."""

    loss: Loss
    game: str
    perturbation: str
    arms: tuple[Arm, ...]
    comparison: Comparison
    cases: list[BaselineCase] = field(default_factory=list)  # that read it
    levels: tuple[str, ...] = ()  # of an effect: each arm's anchor, if all have one
    is_sized: bool = False  # of an effect: another loss sees it reverse

    @property
    def replays(self) -> str:
        """The game that it is a replay of, if any."""
        return self.cases[0].replays


class Watchlist:
    """People are the measure at baseline, and a representation perturbation adds the shift that it causes.

    A design perturbation may move behaviour as it likes. Invalid answers count in every cell.
    """

    def __init__(self, runs: SideBySide, people: ResampledPeople, shared: Sequence[SharedComparison]) -> None:
        self._runs, self._people = runs, people
        self._found: dict[object, Watched] = {}
        self._games = {each.case.game for each in shared}
        plain = [each for each in shared if each.case.perturbation == "baseline"]
        self._anchors = self._chosen_anchors(plain)
        self._sized = {each.arms for each in plain if each.comparison.method == "size"}
        for each in plain:
            self._add_behaviour(each)
        for each in shared:
            if each.comparison.method == "contrast" and each.case.level != "design":
                self._add("sensitivity", each)
            for arm in each.arms:
                self._add_cell(each, arm)

    @property
    def losses(self) -> list[Watched]:
        """Drift is one only where nothing else would see a replayed game, or a whole study, change."""
        every = self._found.values()
        seeing = [each for each in every if each.loss not in ("invalid", "allowed_mass", "drift")]
        games, arms = {each.game for each in seeing}, {arm for each in seeing for arm in each.arms}

        def is_unseen(each: Watched) -> bool:
            is_seen = each.arms[0] in arms if each.replays else each.game in games
            return each.perturbation == "baseline" and not is_seen

        return [each for each in every if each.loss != "drift" or is_unseen(each)]

    @property
    def drifts(self) -> list[Watched]:
        """One for every measure."""
        return [each for each in self._found.values() if each.loss == "drift"]

    def _chosen_anchors(self, plain: Sequence[SharedComparison]) -> dict[tuple[Arm, ...], list[str]]:
        """A meta-analysis counts only where no study does, and a mean only where there is no distribution."""
        ranks: defaultdict[tuple[Arm, ...], dict[str, tuple[bool, bool]]] = defaultdict(dict)
        for case, comparison, arms in plain:
            if comparison.anchor:
                rank = case.meta, not self._is_distribution(comparison.anchor)
                ranks[arms][comparison.anchor] = min(rank, ranks[arms].get(comparison.anchor, rank))
        return {arms: [id for id in own if own[id] == min(own.values())] for arms, own in ranks.items()}

    def _is_distribution(self, id: str) -> bool:
        anchor = self._people.anchor(id)
        return bool(anchor.has_distribution or anchor.options)

    def _add_behaviour(self, shared: SharedComparison) -> None:
        case, comparison, arms = shared
        weights = tuple(comparison.weights)
        are_anchored = all((arm,) in self._anchors for arm in arms)
        if (id := comparison.anchor) is not None:
            if id in self._anchors[arms]:
                self._add("distance" if self._is_distribution(id) else "mean", shared, id)
                if self._has_spread(id, case):
                    self._add("spread", shared, id)
        elif isinstance(comparison.rule, Tracks):
            self._add("tracking", shared, tuple(comparison.rule.people.items()))
            self._add("effect", shared, tuple(comparison.rule.people.items()))
        elif isinstance(comparison.rule, Subgroups):
            self._add("subgroups", shared)
        elif comparison.method == "size" and not are_anchored:
            self._add("size", shared, weights, tuple(comparison.people))
        elif comparison.method == "effect":
            effect = self._add("effect", shared, weights, comparison.sign, comparison.null)
            effect.levels = tuple(self._anchors[arm,][0] for arm in arms) if are_anchored else ()
            effect.is_sized = are_anchored or arms in self._sized

    def _has_spread(self, id: str, case: BaselineCase) -> bool:
        """Only a binary outcome has all the variance that its mean allows, and its SD says nothing new."""
        anchor = self._people.anchor(id)
        if anchor.has_distribution:
            points, (shares, *_) = self._people.distribution(id)
            mean = shares @ points
            variance = shares @ (points - mean) ** 2
        elif case.meta or anchor.sd is None or anchor.successes is not None or anchor.options:
            return False
        elif anchor.range is None:
            return anchor.sd > 0
        else:
            mean, variance = anchor.scaled(self._people.mean(id)[0]), (anchor.sd / anchor.width) ** 2
        return bool(0 < variance < 0.98 * mean * (1 - mean))

    def _add_cell(self, shared: SharedComparison, arm: Arm) -> None:
        """These belong to the cell's own study and perturbation, whichever finding reads it."""
        case, measure = shared.case, self._runs.measures(arm)[1]
        game = measure.cell.partition(".")[0]
        perturbation = case.perturbation if f".{case.perturbation}." in f"{measure.cell}." else "baseline"
        losses: tuple[Loss, ...] = ("invalid", "allowed_mass", "drift")
        for loss in losses:
            if (loss, arm) not in self._found:
                own = game if game in self._games else case.game
                self._found[loss, arm] = Watched(loss, own, perturbation, (arm,), shared.comparison)
            self._found[loss, arm].cases.append(case)

    def _add(self, loss: Loss, shared: SharedComparison, *key: object) -> Watched:
        case, comparison, arms = shared
        new = Watched(loss, case.game, case.perturbation, arms, comparison)
        watched = self._found.setdefault((loss, arms, *key), new)
        watched.cases.append(case)
        return watched
