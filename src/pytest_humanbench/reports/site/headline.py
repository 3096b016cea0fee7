"""The few figures that stand for a run on the leaderboard, on a badge and in a series of releases."""

from statistics import fmean
from typing import Literal

from msgspec import Struct

from pytest_humanbench.gate.report import GateReport
from pytest_humanbench.reports.site.document import Tone, Value
from pytest_humanbench.reports.terminal.summary import baseline_findings, contrasts
from pytest_humanbench.results.likeness import Likeness, MeanDistance
from pytest_humanbench.results.runs import Results
from pytest_humanbench.stats.likeness import StudyTerms

LIGHT_TONES: dict[str, Tone] = {"green": "holds", "amber": "unsure", "red": "misses"}


class GateOutcome(Struct, frozen=True):
    light: Literal["green", "amber", "red", "unreadable"]  # `unreadable` if its gate.json could not be read
    passed: bool  # it is not red, nor amber where green is required

    @classmethod
    def of(cls, report: GateReport) -> "GateOutcome":
        return cls(report.light, report.passed)

    @property
    def text(self) -> str:
        return self.light + ", failed" * (not self.passed and self.light != "unreadable")


class Headline(Struct, kw_only=True):
    release: str | None
    gate: GateOutcome | None  # None if the run was not gated
    tier: int  # the run's tier
    partial: bool  # the run is less than its profile
    likeness: Likeness | None  # as in results.json
    distance: MeanDistance | None  # as in results.json
    findings_held: int  # how many of `findings` hold
    findings: int  # how many are counted, at baseline
    contrasts: dict[str, int]  # how many there are: `all`, `robust` and `shifted`
    valid_share: float | None
    by_study: list[StudyTerms]  # by which two releases are compared on the same resamples

    @property
    def caveat(self) -> str:
        return " (partial)" * self.partial

    @property
    def tier_text(self) -> str:
        return f"{self.tier}{self.caveat}"

    @property
    def held_text(self) -> str:
        return f"{self.findings_held} of {self.findings}"


def headline_of(results: Results, gate: GateOutcome | None) -> Headline:
    counted = [result for result in baseline_findings(results) if result.counted]
    verdicts = [result.verdict for result in contrasts(results)]
    return Headline(
        release=results.release,
        gate=gate,
        tier=results.tier,
        partial=results.partial,
        likeness=results.likeness,
        distance=results.distance,
        findings_held=sum(result.holds for result in counted),
        findings=len(counted),
        contrasts={"all": len(verdicts), **{name: verdicts.count(name) for name in ("robust", "shifted")}},
        valid_share=results.likeness.valid_share if results.likeness else mean_completion(results),
        by_study=results.by_study,
    )


def completion(results: Results) -> dict[str, float]:
    """By game, the lowest share of usable units among its baseline findings."""
    lowest: dict[str, float] = {}
    for result in baseline_findings(results) or results.judged:
        if result.valid_share is not None:
            lowest[result.game] = min(result.valid_share, lowest.get(result.game, 1))
    return lowest


def mean_completion(results: Results) -> float | None:
    return fmean(shares.values()) if (shares := completion(results)) else None


def lamp(gate: GateOutcome | None, link: str = "") -> Value:
    if gate is None:
        return Value("not gated")
    return Value(gate.text, LIGHT_TONES.get(gate.light, "misses"), link=link, is_lamp=True)
