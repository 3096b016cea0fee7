"""Refusing a candidate whose answers, by what we can see, are the baseline's model's and not its own."""

from collections.abc import Mapping
from typing import Any

from pytest_humanbench.errors import UsageError, counted, listed
from pytest_humanbench.gate.baseline import Baseline
from pytest_humanbench.gate.held import HeldMeasure
from pytest_humanbench.results.runs import Results, Run


def check_server(baseline: Baseline, model: str, server: Mapping[str, Any]) -> None:
    """A server that answers to any name is known by what it lists, and by the weights that it reports."""
    asked = server.get("served_name", model)
    others = server.get("listed_models", ())  # empty if it lists the name that was asked for
    if not others or asked in baseline.names:
        return
    lists_baseline = any(name.removesuffix(":latest") in baseline.names for name in others)
    has_its_weights = baseline.weights and baseline.weights == server.get("weights")
    if lists_baseline or has_its_weights:
        weights = f", with the baseline's weights ({baseline.weights})" if has_its_weights else ""
        raise UsageError(
            f"{model} is not being tested: the server answers to {asked!r}, but lists only {listed(others)}{weights}. "
            f"The baseline is of {baseline.model}. Serve the candidate under its own name, or correct the URL."
        )


def check_answerers(baseline: Baseline, candidate: Baseline, results: Results) -> None:
    """A gateway may list the candidate, and send its requests to the baseline's model."""
    if candidate.names.isdisjoint(baseline.names):
        for each in results.answered_by:
            if each.model in baseline.names and not each.judge:
                raise UsageError(
                    f"{results.model} was not tested: {counted(each.calls, 'response')} named {each.model}, the "
                    "baseline's model. Correct the server's routes, and run it again."
                )


def check_stored_answers(baseline: Baseline, run: Run) -> None:
    """For a resumed run that asked the model nothing, and could not confirm its weights."""
    results = run.results
    if results.weights:
        cause = f"nothing shows that it still has the weights {results.weights}"
    elif baseline.was_made_from(results):
        cause = "its stored answers are the baseline's own"
    else:
        return
    raise UsageError(
        f"{results.model} was asked nothing, and {cause}. To test it as it is now, leave out --humanbench-resume. "
        f"To gate the stored run in {run.folder}, use `humanbench gate`."
    )


def check_not_replayed(baseline: Baseline, candidate: Baseline, results: Results) -> None:
    """Equal requests and equal answers are what a caching gateway gives for any model."""
    is_remote = bool(results.calls) and not results.is_served_by_us
    equal_requests = candidate.seed == baseline.seed and not candidate.names.isdisjoint(baseline.names)
    if baseline.was_made_from(results) or not (is_remote and results.default_seed and equal_requests):
        return
    before = {(each.cell, each.key): each for each in baseline.measures.values()}
    shared = [(before[key], each) for each in candidate.measures.values() if (key := (each.cell, each.key)) in before]
    if shared and all(_answers_alike(old, new) for old, new in shared):
        raise UsageError(
            f"The run of {results.model} sent the baseline's requests, under the same name and the default seed, and "
            "got its answers, as it would from a cache. Run it again with --humanbench-baseline, which takes a "
            "fresh seed, or with a --humanbench-seed of its own."
        )


def _answers_alike(old: HeldMeasure, new: HeldMeasure) -> bool:
    """Whether the units that both have are equal, and so are their weights."""
    return all(
        before == after
        for wording in old.wordings & new.wordings
        for before, after in zip(old.units_in(wording), new.units_in(wording), strict=False)
    )
