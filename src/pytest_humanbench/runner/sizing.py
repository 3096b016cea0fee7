"""A pilot for the price of a run, and the size at which it fits its budget."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil

from pytest_humanbench.errors import UsageError, counted
from pytest_humanbench.findings.cases import Case, plan_cases
from pytest_humanbench.lab.forecast import DemandForecast
from pytest_humanbench.lab.manifest import resumed_folder
from pytest_humanbench.lab.pilot import UNSEEN, Pilot, pilot_size, take_pilot
from pytest_humanbench.lab.plan import PlannedCell
from pytest_humanbench.lab.roster import Model
from pytest_humanbench.runner.session import Session

_STEPS = 1000
_PREFLIGHT_CALLS = (3, 15)  # the fewest, and about the most


@dataclass
class Sizing:
    """It works on the lab's loop. `notes` say what it found and chose."""

    session: Session
    forecast: DemandForecast
    notes: list[str] = field(default_factory=list)

    async def sized(self, cases: Sequence[Case], plan: list[PlannedCell], may_call: bool) -> list[PlannedCell]:
        """The plan after a pilot and inside its budget, as far as the options ask for those."""
        settings, models = self.session.settings, self._prompted()
        is_resumed = any(resumed_folder(settings, model.name) for model in models)
        fits = settings.fit_budget and models and not is_resumed
        if settings.fit_budget and is_resumed:
            self.notes.append("A resumed run keeps the size that it began with.")
        if fits:
            await self._refuse_too_small(plan, end=0)
        if settings.pilot or (fits and may_call and not settings.dry_run):
            for model in models:
                plan = await self._pilot(model, cases, plan)
        return await self._fitted(plan) if fits else plan

    def _prompted(self) -> list[Model]:
        return [model for model in self.session.roster.models.values() if not model.player]

    async def _pilot(self, model: Model, cases: Sequence[Case], plan: list[PlannedCell]) -> list[PlannedCell]:
        """Returns the plan in the answer mode that the server turns out to allow."""
        lab = self.session.lab
        async with lab.trial(model.name) as ask:
            plan = await plan_cases(cases, lab.planner)
            if sampled := [each for each in plan if each.cell.model == model.name and not each.extent]:
                pilot = await take_pilot(model, sampled, ask, self.session.settings.seed)
                self.forecast.pilots[model.name] = pilot.low, pilot.high
                self.notes.append(_pilot_note(model, pilot))
        return plan

    async def _fitted(self, plan: list[PlannedCell]) -> list[PlannedCell]:
        await self._refuse_too_small(plan, end=1)
        too_large = bisect_left(range(_STEPS + 1), True, key=lambda step: self._is_over(plan, step / _STEPS, end=1))
        if too_large > _STEPS:
            self.notes.append("The whole plan fits the budget.")
            return plan
        share = (too_large - 1) / _STEPS
        for model in self._prompted():
            model.share = share
        fitted = self._at(plan, share)
        before, after = (sum(each.cell.units for each in cells if not each.extent) for cells in (plan, fitted))
        room = " and the most that wordings 12 to 47 can add" if self.session.settings.further_wordings else ""
        self.notes.append(f"The budget allows {after:,} of the plan's {before:,} sampled units{room}.")
        return fitted

    async def _refuse_too_small(self, plan: list[PlannedCell], end: int) -> None:
        """At `end` 0, a budget that even the cheapest replies would pass, so that no pilot is paid for in vain."""
        await self.forecast.study(plan)
        if not self._is_over(plan, 0, end):
            return
        settings = self.session.settings
        least_cost, (calls, cost) = self._spending(plan, 0, end=0)[1], self._spending(plan, 0, end=1)
        needs = [f"--humanbench-max-calls {ceil(calls)}"] if settings.max_calls and calls > settings.max_calls else []
        if settings.max_cost and cost > settings.max_cost:
            needs.append(f"--humanbench-max-cost {_rounded_up(cost)}")
            if not self.forecast.pilots:
                needs[-1] += f" (as little as {_rounded_up(least_cost)} for terse replies: --humanbench-pilot tells)"
        raise UsageError(
            "The budget is too small for a verdict in each study, which takes at least a unit in each wording. "
            f"Give {' and '.join(needs)}, or choose fewer studies or perturbations."
        )

    def _is_over(self, plan: Sequence[PlannedCell], share: float, end: int) -> bool:
        settings = self.session.settings
        calls, cost = self._spending(plan, share, end)
        return calls > (settings.max_calls or calls) or cost > (settings.max_cost or cost)

    def _spending(self, plan: Sequence[PlannedCell], share: float, end: int) -> tuple[float, float]:
        """The calls and the money of this whole invocation."""
        cells = self._at(plan, share)
        if self.session.settings.further_wordings:
            cells += [each.further for each in cells if each.further]
        spent = self.session.lab.budget
        calls: float = spent.calls
        cost = spent.cost
        for model in self._prompted():
            own = [each for each in cells if each.cell.model == model.name]
            demand = self.forecast.span(own)[end]
            sampled = [each for each in plan if each.cell.model == model.name and not each.extent]
            if sampled and model.name not in self.forecast.pilots:
                # The pilot is still to be paid for, and will leave some doubt.
                piloted = pilot_size(sampled)
                demand = demand.times(1 + piloted / demand.calls + end * UNSEEN / piloted)
                calls += _PREFLIGHT_CALLS[end]
            calls += demand.calls
            cost += model.cost(demand.prompt_tokens, demand.reply_tokens) or 0.0
        return calls, cost

    def _at(self, plan: Sequence[PlannedCell], share: float) -> list[PlannedCell]:
        models = self.session.roster.models
        return [each if models[each.cell.model].player else each.at_share(share) for each in plan]


def _pilot_note(model: Model, pilot: Pilot) -> str:
    cost = "" if pilot.cost is None else f", at a cost of {pilot.cost:.2g}"
    return (
        f"{model.name}: a pilot of {counted(pilot.decisions, 'decision')} took {counted(pilot.calls, 'call')}{cost}. "
        f"A decision has {pilot.low.reply_tokens:,.0f} to {pilot.high.reply_tokens:,.0f} tokens out, on average."
    )


def _rounded_up(money: float) -> str:
    return f"{ceil(money * 100) / 100:.2f}"
