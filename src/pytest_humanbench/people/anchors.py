"""Anchors: human figures with their source, size, protocol and margin, read from one file a study."""

from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from functools import cache
from itertools import accumulate
from math import isfinite, sqrt
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

from msgspec import Meta, Struct

from pytest_humanbench.errors import UsageError, unknown_name
from pytest_humanbench.files import data_files
from pytest_humanbench.formats import Format, validated
from pytest_humanbench.people.impossible import problems
from pytest_humanbench.people.margins import MarginOrigin, Sites, with_margins, with_paper_margins
from pytest_humanbench.stats.arrays import as_floats
from pytest_humanbench.stats.distance import Humans
from pytest_humanbench.stats.equivalence import MeanInterval, bounded_interval, proportion_interval, summary_interval
from pytest_humanbench.stats.margins import gap_between_sites

Words = Annotated[str, Meta(min_length=1)]
Positive = Annotated[float, Meta(gt=0)]
NonNegative = Annotated[float, Meta(ge=0)]


class HeldOutSites(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What a site gets on average against the other sites' anchors, which is a likeness of 100."""

    anchors: tuple[str, ...]  # The names of the anchors that it holds for.
    sites: Annotated[int, Meta(ge=2)]  # How many sites were left out in turn.
    level_error: float  # A site's mean error in levels, as likeness measures it.
    effect_credit: float | None = None  # A site's mean credit for effects. A single condition has none.


class HumanStudy(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Where the figures of one file come from."""

    citation: Words  # Short, for tables.
    source: Words  # The publication, and the route by which the figures were read.
    licence: Words  # That of the data, as stated.
    first_hand: bool  # Whether that route is the authors' own.
    protocol: Words  # Who took part, and under which rules.
    same_protocol: bool  # Whether it is the protocol that the game plays.
    held_out: HeldOutSites | None = None  # The yardstick of likeness, for a study of many sites.


class Anchor(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """People's figures, all in the answer's own units.

    A level is a `mean` with `sd`, `se` or `constant`; or `successes`; or follows from a distribution. A
    distribution is `values`, `units` or `options`. An anchor whose own 90% interval is wider than its margin is
    refused, since no model could match it. Over half the margin, it gets a caution.
    """

    id: str
    study: HumanStudy
    description: Words  # What was answered.
    n: Annotated[int, Meta(ge=1)]  # The number of independent units.
    unit: str = "people"  # What the units are, such as `"groups"`.
    range: tuple[float, float] | None = None  # The lowest and the highest possible answer. A slope has none.
    # Without a range, the width that stands for it in the rule for margins. Such an anchor needs this or a `margin`.
    span: Positive | None = None
    # For the mean. A file that states neither margin gets the rule's. With only `distribution_margin`, no level is
    # judged against it. The stated margins of an effect's anchors are added in quadrature.
    margin: Positive | None = None
    # For the distribution: a Wasserstein distance, or for options a total variation. It is a tenth of the range where
    # only `margin` is stated.
    distribution_margin: Positive | None = None
    margin_from: MarginOrigin | None = None  # Worked out when the file is read.
    distribution_margin_from: MarginOrigin | None = None  # Worked out when the file is read.
    paper_margin: Positive | None = None  # In place of `margin`, in the `paper` profile.
    paper_distribution_margin: Positive | None = None  # In place of `distribution_margin`, in the `paper` profile.
    mean: float | None = None  # People's mean.
    sd: NonNegative | None = None  # The SD between units.
    se: Positive | None = None  # The mean's standard error, in place of `sd`.
    successes: Annotated[int, Meta(ge=0)] | None = None  # How many of the `n` answered 1, on the range 0 to 1.
    constant: bool = False  # The mean is taken to have no error, as for a meta-analytic constant.
    # The SD between people within a condition, where `sd` is not that. A `null` on a difference needs it.
    answer_sd: Positive | None = None
    # The level is an effect: the mean of people's paired differences with their `sd`, or a published difference with
    # its `se`. `range` is still that of the answers.
    difference: bool = False
    options: list[str] | None = None  # The keys of an item's options, with `counts`.
    values: list[float] | None = None  # The answers that were given, equally likely if there are no `counts`.
    counts: list[NonNegative] | None = None  # How often each value or option was given.
    decision_sd: NonNegative | None = None  # The SD of single decisions, if a unit made many of those that are counted.
    units: list[list[float]] | None = None  # A list of answers for each unit, in place of `values`.
    path: list[float] | None = None  # The mean round by round, for plots.
    path_sd: list[float] | None = None  # The SD between units, round by round.
    paths: list[list[float]] | None = None  # Each unit's path, which also gives a distance between trajectories.
    site_means: list[float] | None = None  # Each site's mean, for plots and context.
    sites: Sites | None = None  # The spread between sites, from which the rule takes its margins.

    @property
    def has_distribution(self) -> bool:
        """Whether it has one of numbers."""
        return self.range is not None and bool(self.values or self.units)

    @property
    def has_level(self) -> bool:
        summary = self.mean is not None and (self.constant or self.sd is not None or self.se is not None)
        return bool(summary or self.successes is not None or self.values or self.units)

    @property
    def option_shares(self) -> list[float]:
        total = sum(self.counts or ())
        return [count / total for count in self.counts or ()]

    @property
    def people_sd(self) -> float | None:
        """The SD of people's answers within a condition, if it is known."""
        if self.answer_sd or self.difference or (self.constant and self.sd is None):
            return self.answer_sd
        if self.successes is not None:
            return sqrt(self.successes * (self.n - self.successes)) / self.n
        return self.moments()[1]

    @property
    def width(self) -> float:
        return self.range[1] - self.range[0] if self.range else 1.0

    @property
    def scale(self) -> float | None:
        """The width that shares of the range are taken of in the rule for margins, if there is one."""
        return self.width if self.range else self.span

    @property
    def standard_error(self) -> float | None:
        """That of the mean, or for options the largest that the share of any set of them has. None if unknown."""
        if self.constant:
            return 0.0
        if self.n < 2 or not (self.options or self.has_level):
            return None
        if self.options:
            return sqrt(self.evenest_share * (1 - self.evenest_share) / self.n)
        sd = self.moments()[1] if self.successes is None else self.people_sd
        return (sd or 0) / sqrt(self.n)

    @property
    def evenest_share(self) -> float:
        """The share nearest to a half that the rarest options make together, which is the hardest to pin down."""
        return min(1.0, min(accumulate(sorted(self.option_shares)), key=lambda share: abs(share - 0.5)))

    @property
    def site_gap(self) -> float | None:
        """How far apart two human sites' means are on average, in the answer's units."""
        if self.sites and self.sites.gap is not None:
            return self.sites.gap
        return gap_between_sites(self.site_means) if self.site_means and self.site_means[1:] else None

    @property
    def site_distance(self) -> float | None:
        """How far apart two sites' distributions are on average. Where it is unknown, `site_gap` is a lower bound."""
        return self.sites.distance if self.sites else None

    @property
    def source(self) -> str:
        size = f"{self.n:,} {self.unit}"
        return f"{self.study.citation}, {f'a constant from {size}' if self.constant else size}"

    def scaled(self, value: float) -> float:
        return (value - self.range[0]) / self.width if self.range else value

    def moments(self) -> tuple[float, float]:
        """The mean and the SD between units, as stated or else from the distribution."""
        if self.mean is not None and self.sd is not None:
            return self.mean, self.sd
        if self.mean is not None and self.se is not None:
            return self.mean, self.se * sqrt(self.n)
        values = [fmean(unit) for unit in self.units] if self.units else self.values or []
        weights = self.counts or [1.0] * len(values)
        mean = fmean(values, weights)
        variance = fmean([(value - mean) ** 2 for value in values], weights)
        sd = sqrt(variance * self.n / max(1, self.n - 1)) if self.sd is None else self.sd
        return mean, sd

    def level(self, alpha: float = 0.05) -> MeanInterval:
        """The human mean and its interval."""
        if self.constant and self.mean is not None:
            return MeanInterval(self.mean, self.mean, self.mean)
        if self.successes is not None:
            return proportion_interval(self.successes, self.n, alpha)
        mean, sd = self.moments()
        if sd == 0 and self.range and self.n > 1:
            # A few people who happen to agree do not make the mean certain.
            reach = max(self.width, abs(mean))
            return bounded_interval([mean] * self.n, (-reach, reach) if self.difference else self.range, alpha)
        return summary_interval(mean, sd, self.n, alpha)

    @property
    def half_width(self) -> float:
        """How uncertain the human mean is; NaN if there is no interval."""
        mean, low, high = self.level()
        return max(mean - low, high - mean)

    def require_distribution(self) -> None:
        if not self.has_distribution:
            held = "options, where numbers are needed" if self.options else "no distribution"
            raise UsageError(f"The anchor {self.id} has {held}. Give it a range, and values or units.")

    def humans(self) -> Humans:
        """The human distribution, scaled to 0 to 1."""
        self.require_distribution()
        if self.units:
            return Humans.from_units([[self.scaled(value) for value in unit] for unit in self.units])
        values = (as_floats(self.values or ()) - (self.range or (0,))[0]) / self.width
        counts = self.counts or [1.0] * len(values)
        return Humans.from_frequencies(values, counts, self.n, self.decision_sd, self.decision_sd and self.sd)

    def check_precision(self) -> None:
        """Refuse an anchor that no model could ever match."""
        if self.margin is None:
            return
        if not isfinite(self.half_width):
            raise UsageError(f"The anchor {self.id} has no interval: it needs two or more units that differ.")
        if self.half_width > self.margin:
            raise UsageError(
                f"No model can be shown equivalent within ±{self.margin:g}: {self._uncertainty()}. "
                "Use more people or a wider margin."
            )

    def caution(self) -> str:
        """A sentence for an anchor that few models could match; empty for any other."""
        if self.margin is None or not self.half_width > self.margin / 2:
            return ""
        return f"{self._uncertainty()}, over half the margin"

    def _uncertainty(self) -> str:
        return f"the human mean of {self.id} is itself uncertain by ±{self.half_width:.3g}"


class _AnchorFile(Struct, forbid_unknown_fields=True):
    """These keys stand at the top."""

    format: int  # 1.
    study: HumanStudy  # Where the figures come from.
    anchors: dict[str, dict[str, Any]]  # Each as `[anchors.NAME]`. A finding names it as `FILE.NAME`.


ANCHOR_FILE = Format(_AnchorFile)


def read_anchors(path: Path) -> list[Anchor]:
    file = ANCHOR_FILE.read_toml(path)
    anchors = []
    for name, table in file.anchors.items():
        where = f"{path}, [anchors.{name}]"
        anchor = validated({**table, "id": f"{path.stem}.{name}", "study": file.study}, Anchor, where)
        for problem in problems(anchor):
            raise UsageError(f"{where}: {problem}.")
        anchors.append(with_margins(anchor))
    return anchors


@cache
def _packaged(path: Path) -> Mapping[str, Anchor]:
    return {anchor.id: anchor for anchor in read_anchors(path)}


class Anchors(Mapping[str, Anchor]):
    """The packaged anchors and those of the project at `root`, by `<file>.<name>`.

    A packaged file is read when it is first needed. The project's are read at once, so that their errors come early.
    """

    def __init__(self, root: Path | None = None) -> None:
        packaged, files = data_files("anchors", None), data_files("anchors", root)
        self._files = {name: path for name, path in files.items() if path == packaged.get(name)}
        self.replace_packaged = self._files != packaged  # a file of the project's has the name of a packaged one
        self.root = root
        self.own = [each for name, path in files.items() if name not in self._files for each in read_anchors(path)]
        self._anchors = {anchor.id: anchor for anchor in self.own}
        self._is_paper = False

    def for_profile(self, profile: str) -> "Anchors":
        """The anchors with the margins that a profile judges by: `paper` has its own."""
        if profile != "paper":
            return self
        of_paper = copy(self)
        of_paper._is_paper = True
        return of_paper

    def changed(self, anchors: Iterable[Anchor]) -> "Anchors":
        """A copy in which these stand in place of those with their ids."""
        changed = copy(self)
        changed._anchors = self._anchors | {anchor.id: anchor for anchor in anchors}
        return changed

    def ids_in(self, file: str) -> list[str]:
        """Those of a packaged file, by its name."""
        return list(_packaged(self._files[file])) if file in self._files else []

    def _find(self, id: str) -> Anchor | None:
        path = self._files.get(id.partition(".")[0])
        return self._anchors.get(id) or (_packaged(path).get(id) if path else None)

    def __getitem__(self, id: str) -> Anchor:
        if not (isinstance(id, str) and (anchor := self._find(id))):
            raise unknown_name("anchor", id, list(self))
        return with_paper_margins(anchor) if self._is_paper else anchor

    def __contains__(self, id: object) -> bool:
        return isinstance(id, str) and self._find(id) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*(id for path in self._files.values() for id in _packaged(path)), *self._anchors]))

    def __len__(self) -> int:
        return sum(1 for _ in self)
