"""An anchor's margins by the one rule, and where each margin came from."""

from collections.abc import Mapping, Sequence
from math import hypot, isclose
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple, TypeAlias

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from pytest_humanbench.stats import margins
from pytest_humanbench.stats.margins import BORROWED_TAU, SiteGaps

if TYPE_CHECKING:
    from pytest_humanbench.people.anchors import Anchor

MarginOrigin: TypeAlias = Literal["sites", "borrowed", "stated", "paper"]
ORIGINS: Mapping[MarginOrigin, str] = {
    "sites": "from the spread between human sites",
    "borrowed": "from the usual spread between sites, borrowed",
    "stated": "stated by the anchor's author",
    "paper": "fixed for the paper profile",
}
# Of the range: the margin of a distribution, where an anchor states only that of its mean.
STATED_DISTRIBUTION_MARGIN = 0.10
# Of people's groups: one difference; a minus b; or (a minus b) minus (c minus d).
SIGNS = (1, -1, -1, 1)

_Size = Annotated[float, Meta(ge=0, le=1e300)]


class Sites(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """How people's figure varies between sites, in the answer's own units. For options, in total variation."""

    count: Annotated[int, Meta(ge=2)]  # The number of sites.
    source: str = ""  # Where they come from, if they are not the anchor's own people.
    tau: _Size | None = None  # The true SD of the mean between sites.
    distribution_tau: _Size | None = None  # The same for the distribution.
    gap: _Size | None = None  # Between two sites' means, on average.
    distance: _Size | None = None  # Between two sites' distributions, on average.
    # By site, its mean's gap from the others' and that gap's standard error. An effect's margin needs them.
    gaps: dict[str, tuple[float, _Size]] | None = None


class Margin(NamedTuple):
    size: float
    origin: MarginOrigin


def level_margin(anchor: "Anchor") -> Margin | None:
    """The rule's margin for the mean. None without a mean, its error and a scale, or if it would pass every model."""
    if not (anchor.has_level and anchor.scale and anchor.standard_error is not None):
        return None
    found = _by_rule(anchor.sites.tau if anchor.sites else None, anchor.standard_error, anchor.scale)
    return found if found.size < anchor.scale else None


def distribution_margin(anchor: "Anchor") -> Margin | None:
    """The rule's margin for the distribution, if the anchor has one."""
    if not (anchor.has_distribution or anchor.options) or anchor.standard_error is None:
        return None
    sites = anchor.sites or Sites(count=2)
    tau = sites.distribution_tau
    # Two distributions are at least as far apart as their means.
    if tau is None and (sites.tau or 0) > BORROWED_TAU * anchor.width:
        tau = sites.tau
    found = _by_rule(tau, anchor.standard_error, anchor.width)
    return found if found.size < anchor.width else None


def effect_margin(anchors: Sequence["Anchor"], width: float) -> Margin:
    """The margin of the effect that one, two or four anchors make, for answers on a range of this `width`.

    Margins that someone chose are added in quadrature. Otherwise the rule is applied to the effect itself, whose
    spread between sites is not that of its conditions.
    """
    first, *others = anchors
    if first.margin and not others:
        return Margin(first.margin, first.margin_from or "stated")
    chosen = [each for each in anchors if each.margin and each.margin_from not in ("sites", "borrowed")]
    if chosen:
        sizes = (each.margin or STATED_DISTRIBUTION_MARGIN * width for each in anchors)
        return Margin(hypot(*sizes), chosen[0].margin_from or "stated")
    return _by_rule(_effect_tau(anchors), hypot(*(each.standard_error or 0 for each in anchors)), width)


def with_margins(anchor: "Anchor") -> "Anchor":
    """The anchor as verdicts use it. One that states no margin gets the rule's."""
    level, distribution = level_margin(anchor), distribution_margin(anchor)
    if anchor.margin is not None or anchor.distribution_margin is not None:
        level = _as_stated(anchor.margin, level)
        usual = STATED_DISTRIBUTION_MARGIN * anchor.width if anchor.has_distribution else None
        distribution = _as_stated(anchor.distribution_margin or usual, distribution)
    return _given(anchor, level, distribution)


def with_margins_or_rule(anchor: "Anchor", margin: float | None, spread: float | None) -> "Anchor":
    """The anchor with these margins of its mean and of its distribution, and the rule's for any that is None."""
    level, distribution = level_margin(anchor), distribution_margin(anchor)
    if margin and anchor.has_level:
        level = _as_stated(margin, level)
    if spread and (anchor.has_distribution or anchor.options):
        distribution = _as_stated(spread, distribution)
    return _given(anchor, level, distribution)


def with_paper_margins(anchor: "Anchor") -> "Anchor":
    """The anchor with the margins of the `paper` profile, where it has any."""
    if anchor.paper_margin:
        anchor = replace(anchor, margin=anchor.paper_margin, margin_from="paper")
    if anchor.paper_distribution_margin:
        anchor = replace(anchor, distribution_margin=anchor.paper_distribution_margin, distribution_margin_from="paper")
    return anchor


def _by_rule(tau: float | None, error: float, width: float) -> Margin:
    size = margins.margin(BORROWED_TAU * width if tau is None else tau, error, width)
    return Margin(float(f"{size:.4g}"), "borrowed" if tau is None else "sites")


def _as_stated(size: float | None, by_rule: Margin | None) -> Margin | None:
    """An imported file holds the rule's number, which is the user's own once it is edited."""
    if size is None:
        return None
    return by_rule if by_rule and isclose(size, by_rule.size) else Margin(size, "stated")


def _given(anchor: "Anchor", level: Margin | None, distribution: Margin | None) -> "Anchor":
    size, origin = level or (None, None)
    spread, its_origin = distribution or (None, None)
    return replace(
        anchor, margin=size, margin_from=origin, distribution_margin=spread, distribution_margin_from=its_origin
    )


def _effect_tau(anchors: Sequence["Anchor"]) -> float | None:
    """None unless two sites or more are in every one of the anchors, which are then of one study."""
    by_anchor = [(each.sites and each.sites.gaps) or {} for each in anchors]
    shared = sorted(set(by_anchor[0]).intersection(*by_anchor))
    if len(shared) < 2 or any(each.study != anchors[0].study for each in anchors):
        return None
    gaps, errors = np.array([[own[site] for site in shared] for own in by_anchor]).transpose(2, 0, 1)
    return SiteGaps(np.array(SIGNS[: len(anchors)]) @ gaps, (errors**2).sum(0)).tau
