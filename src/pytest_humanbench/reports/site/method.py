"""The method, how each run was made, and where people's figures come from."""

from collections.abc import Iterator, Sequence

from pytest_humanbench.reports.site.document import NOTHING, Element, Grid, Paragraph, Row, Section
from pytest_humanbench.reports.site.publication import entry_row
from pytest_humanbench.reports.site.study_page import source_facts
from pytest_humanbench.reports.terminal.summary import cache_text
from pytest_humanbench.results.ranking import Entry, short_name
from pytest_humanbench.results.runs import Results

_ENGINE = {"version": "server", "server_version": "server", "transformers": "transformers", "torch": "torch"}
_METHOD = (
    "A finding is one thing that people do in a game. A level holds if the 90% interval of the difference from people "
    "lies within a margin, which is fixed beforehand from the spread between human sites. A distribution holds if the "
    "upper bound of its Wasserstein-1 distance does, and its spread is between half and twice people's. An effect "
    "holds if it is shown to be at least half of people's. Intervals cover the spread between wordings. The paper "
    "profile keeps each paper's own margins and tests. A finding that uniformly random play passes is shown and not "
    "counted. An invalid answer is missing: it is never replaced.",
    "Levels compares the answers' distributions with people's, and Effects the differences between a study's "
    "conditions. Variants does the same over families of payoff variants, whose rates no text recites. Each is 0 for "
    "a mindless player and 100 for people from another site. Likeness is the mean of Levels and Effects, or Variants "
    "if that is lower. Its interval comes from resampling the studies. Only a whole profile has one: any other run is "
    "ranked by its mean Wasserstein-1 distance from people, whose interval covers its units and wordings.",
    "Both depend on how answers are read, so runs are ranked together only if their findings, sizes, prompts, "
    "wordings, anchors, battery version and answer mode are the same. Classical players follow a fixed rule: they are "
    "unranked reference rows, measured on the same findings. A tuned model's sampling was chosen on the games named "
    "beside it, which flatters it there.",
    "Robustness counts the contrasts of a perturbed cell with its baseline: robust if the mean provably stays within "
    "a margin, shifted if it moves by the margin or more after Holm's correction, and otherwise inconclusive. Valid is "
    "the mean completion rate over games.",
)


def method_sections(entries: Sequence[Entry]) -> list[Section]:
    runs = [entry_row(entry, *(fact or NOTHING for fact in run_facts(entry.results).values())) for entry in entries]
    return [
        Section("method", "How a model is judged", list(map(Paragraph, _METHOD))),
        Section("runs", "Runs", [Grid(["Model", *run_facts(entries[0].results)], runs, "runs")] if runs else []),
        Section("sources", "Sources", list(_sources(entries))),
    ]


def run_facts(results: Results) -> dict[str, str]:
    # Other keys are a user's own additions to the request, which may not be meant for publication.
    sampling = [f"{name} {value:g}" for name, value in results.sampling.items() if isinstance(value, int | float)]
    engine = [f"{label} {results.server[key]}" for key, label in _ENGINE.items() if key in results.server]
    return {
        "Release": results.release or "",
        "Profile": results.profile if results.reference else f"{results.profile}, {results.answers} answers",
        "Family": results.family or "",
        "Weights": short_name(results.weights or ""),
        "Sampling": ", ".join([*sampling, *(f"judge {short_name(judge)}" for judge in results.judges)]),
        "Seed": str(results.seed),
        "Calls": f"{results.calls:,}" + (f"; prompt tokens: {split}" if (split := cache_text(results)) else ""),
        "Finished": results.finished[:10],
        "Versions": ", ".join([*(f"{name} {version}" for name, version in results.versions.items()), *engine]),
    }


def _sources(entries: Sequence[Entry]) -> Iterator[Element]:
    studies = {anchor.study for entry in entries for anchor in entry.run.head.anchors.values()}
    in_order = sorted(studies, key=lambda study: (study.citation, study.source, study.protocol, study.licence))
    if rows := [Row([study.citation, *source_facts(study).values()]) for study in in_order]:
        yield Grid(("Study", "Source", "Protocol", "Licence"), rows, "sources")
