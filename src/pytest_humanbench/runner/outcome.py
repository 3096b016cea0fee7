"""How a run ended: what it stored, what stopped it, and which requirements it met."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from pytest_humanbench.errors import HumanbenchError, RequirementFailed, UsageError
from pytest_humanbench.gate.report import GateReport
from pytest_humanbench.models.exchange import Spoilt
from pytest_humanbench.reports.terminal.gate import gate_blocks, gate_closing_line
from pytest_humanbench.reports.terminal.screen import ENDLESS, Rank, Ranked, Screen
from pytest_humanbench.reports.terminal.summary import closing_line, is_small, summary_blocks, tier_text
from pytest_humanbench.results.runs import Results, Run
from pytest_humanbench.settings import Settings


class Requirement(NamedTuple):
    """Something that must hold of a run as a whole, such as the gate of one game."""

    name: str
    failure: str | None = None


@dataclass
class RunOutcome:
    runs: dict[str, Run] = field(default_factory=dict)  # by model, as are the next two
    stops: dict[str, HumanbenchError] = field(default_factory=dict)
    gates: dict[str, GateReport] = field(default_factory=dict)
    idle: list[str] = field(default_factory=list)  # the models to which no selected finding applied
    requirements: list[Requirement] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on the reports that were written
    baseline_notes: list[str] = field(default_factory=list)

    @property
    def worst_stop(self) -> HumanbenchError | None:
        """The stop whose exit code is the run's."""
        return max(self.stops.values(), key=lambda stop: stop.exit_code, default=None)

    @property
    def exit_code(self) -> int:
        if stop := self.worst_stop:
            return stop.exit_code
        return RequirementFailed.exit_code if any(each.failure for each in self.requirements) else 0

    @property
    def is_resumable(self) -> bool:
        stops = self.stops.values()
        is_spoilt = any(isinstance(stop, Spoilt) for stop in stops)
        return not is_spoilt and any(not isinstance(stop, UsageError) for stop in stops)

    def summary_lines(self, verbose: bool, screen: Screen = ENDLESS) -> list[str]:
        """Each run, then each gate, as far as the screen has room beside the closing lines."""
        if len(self.runs) > 1 or any(is_small(run.results) for run in self.runs.values()):
            screen = Screen(screen.width)  # these pass one screen anyway, and a cause must not be cut for that
        parts = [summary_blocks(run, verbose, screen) for run in self.runs.values()]
        parts += [gate_blocks(report, self.runs[model].folder, verbose, screen) for model, report in self.gates.items()]
        blocks = [block for part in parts for block in (Ranked(Rank.ALWAYS, [""]), *part)][1:]
        return screen.after(self.closing_lines(), self.stop_lines()).fill([*blocks, Ranked(Rank.ALWAYS, self.notes)])

    def closing_lines(self) -> Iterator[str]:
        """What must be read last, so that green is never taken for human-like."""
        yield from (closing_line(run.results) for run in self.runs.values())
        yield from (f"{model}: 0 of 0 findings hold; none of those selected applies" for model in self.idle)
        yield from map(gate_closing_line, self.gates.values())
        yield from self.baseline_notes

    def stop_lines(self) -> Iterator[str]:
        for model, stop in self.stops.items():
            cause = str(stop).splitlines()[0].removeprefix(f"{model}: ")
            yield f"{model} stopped: {cause}"


def unmet_demands(settings: Settings, model: str) -> Requirement:
    """The failure of a run that was to be checked, and played no finding."""
    name, what = next(
        (name, what)
        for asked, name, what in (
            (settings.baseline, "not_gated", f"gated against {settings.baseline}"),
            (settings.save_baseline, "baseline", "saved as a baseline"),
            (settings.require_tier, "tier", f"held to tier {settings.require_tier}"),
            (settings.strict, "strict", "held to every finding"),
        )
        if asked
    )
    return Requirement(
        f"{name}[{model}]",
        f"{model} was to be {what}, and no finding was played. Select findings that apply to it: paths, -k, -m, --lf "
        "and plugins such as testmon can leave them out. To run other tests alone, add -p no:humanbench.",
    )


def requirements_on(results: Results, require_tier: int | None) -> Iterator[Requirement]:
    """What a finished run must meet, the gate aside."""
    model = results.model
    if results.unanswered:
        yield Requirement(
            f"answers[{model}]",
            f"No finding of {model} had enough valid answers. Read its transcripts; for a model that does "
            "not follow the answer format, try --humanbench-answers json.",
        )
    if require_tier is not None:
        blocked = [f"\n  {claim.claim}: {claim.blocked_by}" for claim in results.claims if claim.tier < require_tier]
        failure = f"{model} reaches tier {tier_text(results)}, and tier {require_tier} is required.{''.join(blocked)}"
        name = f"tier[{model}{'-partial' if results.partial else ''}]"
        yield Requirement(name, failure if results.tier < require_tier else None)
