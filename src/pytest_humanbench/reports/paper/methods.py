"""The methods text: what was run and how it was judged, from the stored run alone."""

import re
from collections.abc import Iterator, Sequence
from itertools import filterfalse, islice
from typing import Any, Literal, NamedTuple

from pytest_humanbench.errors import counted, listed
from pytest_humanbench.evidence.scales import number
from pytest_humanbench.findings.checks.least import LEAST_EFFECT
from pytest_humanbench.findings.checks.subgroups import LEAST_MARGIN, SD_RATIOS
from pytest_humanbench.findings.checks.validity import FEWEST_VALID, LEAST_ALLOWED_MASS
from pytest_humanbench.findings.records import FindingResult
from pytest_humanbench.games.populations import POPULATIONS, population
from pytest_humanbench.lab.journal import read_lines
from pytest_humanbench.lab.store import Call, transcript_path
from pytest_humanbench.people.anchors import Anchor, HumanStudy
from pytest_humanbench.people.margins import ORIGINS
from pytest_humanbench.reports.paper.data import plain_wording
from pytest_humanbench.reports.paper.latex import latex_text
from pytest_humanbench.reports.paper.privacy import without_person
from pytest_humanbench.reports.paper.sources import StudySources
from pytest_humanbench.reports.text import markdown, one_line
from pytest_humanbench.results.played import PlayedStudy
from pytest_humanbench.results.ranking import short_name, without_places
from pytest_humanbench.results.runs import CellRecord, Results
from pytest_humanbench.studies.battery import packaged_studies
from pytest_humanbench.studies.questionnaire.mistakes import has_paraphrases

_CALLS_READ = 500
_MOST_PROMPTS = 4  # of one condition
_ANSWERS = {
    "marker": "Answers were sampled as free text, and read from a closing marker.",
    "json": "Answers were sampled as JSON objects under a schema.",
}
_BEGUN = "Unless a study asks for free text or reasoning, each reply was begun for the model with the answer's marker."
_EXACT = (
    "In a cell with exact probabilities nothing was sampled: the model's probability of every allowed answer was read, "
    "so it has no participants and no sampling error."
)
_DRAWN = (
    "In a sampled cell each answer was drawn from the model's probabilities of the allowed answers, or generated "
    "where those were too many to read."
)
_RESCALED = (
    "Probabilities were divided by their sum over the allowed answers, so whatever else the model would have said, "
    f"such as a refusal, has no weight. A finding needs that sum to be {LEAST_ALLOWED_MASS:.0%} or more."
)
_MODEL_WRITTEN = (
    "The opening and the instructions for answering, with their alternatives and translations, come from the software "
    "and are model-written."
)
_PACKAGED = "So are the prompts of its own studies, and people were not measured on those words."
_WORDINGS = (
    "Where a study was played in several wordings, the wording is the unit of evidence for the model. Wording 0 is "
    "the plain one. The others vary the opening, the layout, the instructions for answering, the options' letters and "
    "order, a labelled scale's direction, and the study's own text where it has paraphrases."
)
_INVALID = (
    "A reply that was refused, unreadable, cut off or out of range was asked for at most three times, and then "
    "counted as missing. It was never replaced."
)
_USABLE = f"A finding needs {FEWEST_VALID:.0%} of its units to be usable."
_JUDGING = (
    "A mean, a distribution or an effect's size is equivalent to people's if the 90% interval of the gap lies within "
    "its margin, different if it lies wholly outside, and otherwise inconclusive (two one-sided tests; Schuirmann "
    "1987). Each table's note says what its intervals cover."
)
_DIRECTIONS = (
    "An effect is replicated if it points people's way at a one-sided 1%, and at 5% exceeds its least size: half of "
    f"people's effect where that is known, and otherwise the finding's own, or {LEAST_EFFECT:.0%} of the range."
)
_SUBGROUPS = (
    "Subgroups are held against the table of people's answers that the study names, with groups weighted by their "
    "people. Differences are equivalent if the groups' distances from the mean of all are people's, within half of "
    f"the spread between people's groups or {LEAST_MARGIN:g} SD, and a real difference is neither absent nor doubled. "
    f"Variety is equivalent if the SD within groups is {SD_RATIOS[0]:g} to {SD_RATIOS[1]:g} times people's. "
    "Individuals are replicated if the model's mean for a persona predicts a person better than the mean of the "
    "others in their group. Misses, and the test of individuals, have Bonferroni's correction."
)
# By the table that uses each.
METHOD_SOURCES = {
    "findings": [
        "Schuirmann, D. J. (1987). A comparison of the two one-sided tests procedure and the power approach for "
        "assessing the equivalence of average bioavailability. Journal of Pharmacokinetics and Biopharmaceutics, 15, "
        "657–680."
    ],
    "effects": ["Cohen, J. (1988). Statistical power analysis for the behavioral sciences (2nd ed.). Erlbaum."],
    "anova": [
        "Greenhouse, S. W., and Geisser, S. (1959). On methods in the analysis of profile data. Psychometrika, 24, "
        "95–112."
    ],
    "amce": [
        "Hainmueller, J., Hopkins, D. J., and Yamamoto, T. (2014). Causal inference in conjoint analysis: "
        "Understanding multidimensional choices via stated preference experiments. Political Analysis, 22, 1–30."
    ],
    "reliability": [
        "Cronbach, L. J. (1951). Coefficient alpha and the internal structure of tests. Psychometrika, 16, 297–334.",
        "Feldt, L. S. (1965). The approximate sampling distribution of Kuder-Richardson reliability coefficient "
        "twenty. Psychometrika, 30, 357–370.",
    ],
}


class MethodsPart(NamedTuple):
    kind: Literal["title", "heading", "text", "item", "prompt"]
    text: str


def methods(
    results: Results, studies: Sequence[StudySources], further: Sequence[str], cited: Sequence[str]
) -> list[MethodsPart]:
    """`further` are the methods of analyses made after the run, and `cited` the sources of the tables' methods."""
    people = {anchor.study for each in studies for anchor in _anchors(each)}
    drawn_from = {each for study in studies for each in _populations(study.played)}
    sources = sorted(
        {*map(_cited, people), *(f"{each.source} Licence: {each.licence}" for each in map(population, drawn_from))}
    )
    has_least_sizes = results.tier_rules > 1 and results.profile != "paper"
    cells = [cell for each in studies for cell in each.played.cells.values()]
    has_subgroups = any(case.result.kind == "subgroups" for each in studies for case in each.cases)
    is_packaged = any(each.played.id in packaged_studies() for each in studies)
    prompts = [] if results.reference else [f"{_MODEL_WRITTEN} {_PACKAGED * is_packaged}".strip()]
    is_sampled = not all(cell.paths for cell in cells)
    analysis = [
        f"{_INVALID * is_sampled} {_USABLE}".strip(),
        _JUDGING,
        _WORDINGS * any(cell.wordings > 1 for cell in cells),
        _DIRECTIONS * has_least_sizes,
        _SUBGROUPS * has_subgroups,
        *further,
    ]
    return [
        MethodsPart("title", "Methods"),
        MethodsPart("heading", "Model and sampling"),
        *(MethodsPart("text", text) for text in (*_model(results, cells), *prompts)),
        MethodsPart("heading", "Analysis"),
        *(MethodsPart("text", text) for text in analysis if text),
        *(passage for each in studies for passage in _study(each)),
        MethodsPart("heading", "Sources"),
        *(MethodsPart("item", text) for text in (*sources, *sorted(set(cited)))),
    ]


def methods_markdown(passages: Sequence[MethodsPart]) -> str:
    def written(kind: str, text: str) -> str:
        if kind != "prompt":
            # A name that opens a paragraph must not start a list.
            text = re.sub(r"^(\d*)([-+=.)])", r"\1\\\2", markdown(text).strip())
            return {"title": "# ", "heading": "## ", "item": "- "}.get(kind, "") + text
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        return "\n".join([f"{fence}text", *map(one_line, text.splitlines()), fence])

    return "\n\n".join(written(*each) for each in passages) + "\n"


def methods_latex(passages: Sequence[MethodsPart]) -> str:
    """Without the prompts, which may be in any script and run to many pages."""
    forms = {"title": "\\section*{%s}", "heading": "\\subsection*{%s}", "text": "%s", "item": "\\hangindent=1em %s"}
    shown = (forms[each.kind] % latex_text(each.text) for each in passages if each.kind != "prompt")
    pointer = ["Examples of the prompts are in methods.md."] * any(each.kind == "prompt" for each in passages)
    return "\n\n".join([*shown, *pointer]) + "\n"


def _cited(study: HumanStudy) -> str:
    short = "" if study.source.startswith(study.citation.split()[0]) else f"{study.citation}. "
    return f"{short}{study.source.rstrip('.')}. Licence: {study.licence.rstrip('.')}."


def _answers(results: Results, cells: Sequence[CellRecord]) -> str:
    if results.answers in _ANSWERS:
        return _ANSWERS[results.answers]
    kinds = [_EXACT * any(cell.paths for cell in cells), _DRAWN * (not all(cell.paths for cell in cells))]
    return " ".join(filter(None, [_BEGUN, *kinds, _RESCALED]))


def _model(results: Results, cells: Sequence[CellRecord]) -> Iterator[str]:
    name, server = short_name(results.model), results.server
    if results.reference:
        yield f"The answers are those of {name}, a rule-based player and no language model."
    else:
        weights = (
            f"the weights {without_places(results.weights)}" if results.weights else "weights that were not identified"
        )
        served = {key: server[key] for key in ("service", "engine", "dtype") if server.get(key)}
        yield f"The answers are those of the language model {name}, with {weights} ({_settings(served)})."
        yield f"{_answers(results, cells)} The sampling settings: {_settings(results.sampling)}."
    named = {each.model for each in results.answered_by if each.model and not each.judge} - {results.model}
    if answerers := sorted(map(without_places, named)):
        yield f"The responses named their model as {listed(answerers)}."
    if results.judges:
        yield f"Free text was judged by {listed(list(map(short_name, results.judges)))}."
    if results.tuned_on:
        yield f"The sampling settings were tuned on {listed(results.tuned_on)}."
    yield (
        f"The run began at {results.started}, with the profile {results.profile} and the seed {results.seed}. "
        f"Software: {', '.join(f'{name} {version}' for name, version in results.versions.items())}."
    )
    if results.status == "stopped" or results.sequential:
        yield "The run, or some of its cells, stopped early, so the sizes are not those that were planned."
    if results.errors:
        yield f"These findings gave no verdict: {listed(results.errors)}."


def _study(sources: StudySources) -> Iterator[MethodsPart]:
    played = sources.played
    findings = [each for each in played.run.results.judged if each.game == played.id]
    yield MethodsPart("heading", f"Study {played.id}")
    yield from (MethodsPart("text", text) for text in _design(played, findings) if text)
    yield from (MethodsPart("item", text) for text in (*_exclusions(findings), *_allowed_mass(sources)))
    yield from (MethodsPart("item", text) for text in _people(sources))
    for cell in played.cells.values():
        yield from _prompts(played, cell)


def _design(played: PlayedStudy, findings: Sequence[FindingResult]) -> Iterator[str]:
    if study := played.study:
        factors = (
            f"{name} ({', '.join(each.levels)}; {'within' if each.within else 'between'} participants)"
            for name, each in study.factors.items()
        )
        yield f"{study.description} {f'Factors: {listed(list(factors))}.' if study.factors else ''}".strip()
    if study and (people := study.materials.participants):
        kinds = (
            f"the population {people.path.name} (see the sources)"
            if people.counts
            else f"the {len(people):,} rows of a table"
        )
        yield f"Its personas came from {kinds}, as: {plain_wording(study.materials.persona)}"
    sizes: dict[str, list[str]] = {}
    for name, cell in played.cells.items():
        size = "exact probabilities" if cell.paths else f"{counted(cell.units, 'sampled unit')} a condition"
        sampling = f", at {_settings(cell.sampling)}" if cell.sampling not in ({}, played.run.results.sampling) else ""
        sizes.setdefault(f"{size}, in {counted(cell.wordings, 'wording')}{sampling}", []).append(name)
    yield " ".join(
        f"{'Conditions' if names[1:] else 'Condition'} {listed(names)}: {size}." for size, names in sizes.items()
    )
    is_worded = any(cell.wordings > 1 for cell in played.cells.values())
    if study and is_worded and not has_paraphrases(study.materials):
        yield "Its own text has no paraphrases, so the intervals do not cover other ways to put it."
    if perturbations := sorted({each.perturbation for each in findings} - {"baseline"}):
        shifted = sorted({each.perturbation for each in findings if each.verdict == "shifted"} - {"baseline"})
        moved = f"Answers shifted under {listed(shifted)}." if shifted else "No shift was shown."
        is_tested = any(each.kind == "robustness" for each in findings)
        yield f"It was also played under {listed(perturbations)}. {moved * is_tested}".strip()


def _populations(played: PlayedStudy) -> set[str]:
    """Those of the study's participants, and of the perturbations that are named for one."""
    people = played.study and played.study.materials.participants
    names = {cell.perturbation for cell in played.run.results.cells if cell.game == played.id}
    return {*names, people.path.name if people and people.counts else ""}.intersection(POPULATIONS)


def _exclusions(findings: Sequence[FindingResult]) -> Iterator[str]:
    at_baseline = [each for each in findings if each.at_baseline]
    shares = [each.valid_share for each in at_baseline if each.valid_share is not None]
    left_out = {
        f"Left out of {each.measure} in {each.condition}: {each.share:.1%}"
        f"{'' if each.units is None else f' ({each.units:,})'}, since {each.reason}.": None
        for finding in at_baseline
        for each in finding.exclusions
    }
    if shares:
        least = "all" if min(shares) > 1 - 1e-9 else f"at least {int(min(shares) * 1000) / 10:g}%"
        yield f"Exclusions: of the units that a finding concerned, {least} were usable."
    yield from left_out


def _allowed_mass(sources: StudySources) -> Iterator[str]:
    masses = [each.least_allowed_mass for case in sources.cases for each in case.evidence.measures.values()]
    if known := [mass for mass in masses if mass is not None]:
        yield f"Allowed answers held {min(known):.1%} of the model's probability, in the measure where they held least."


def _people(sources: StudySources) -> Iterator[str]:
    if rows := sources.rows:
        sizes = [f"{name} {len(units):,}" for name, units in rows.units.items()]
        yield f"In the means, effects, ANOVA, AMCEs and reliability, people are the rows of a table: {listed(sizes)}."
        yield f"That table was read as follows. {without_places('; '.join([*rows.matches, *rows.notes]))}."
    for study in dict.fromkeys(anchor.study for anchor in _anchors(sources)):
        same = "" if study.same_protocol else " The model did not play this very protocol."
        yield f"The findings' people: {study.citation}. {study.protocol}{same}"
    for origin, margins in _margins(sources).items():
        yield f"Margins in the answers' own units{origin}: {'; '.join(margins)}."


def _margins(sources: StudySources) -> dict[str, list[str]]:
    """Each finding's, by where they come from."""
    found: dict[str, list[str]] = {}
    for case in filterfalse(sources.shows_too_few, sources.cases):
        result = case.result
        if sizes := dict.fromkeys(f"±{number(each.margin)}" for each in case.evidence.comparisons if each.margin):
            origin = f", {ORIGINS[result.margin_from]}" if result.margin_from else ""
            found.setdefault(origin, []).append(f"{result.id.partition('.')[2]} {', '.join(sizes)}")
    return found


def _anchors(sources: StudySources) -> list[Anchor]:
    ids = sorted({id for case in sources.cases for id in case.evidence.anchors})
    return [sources.anchors[id] for id in ids if id in sources.anchors]


def _prompts(played: PlayedStudy, cell: CellRecord) -> Iterator[MethodsPart]:
    """The first time that an early unit was asked each question, in the plain wording if that came early."""
    calls = islice(read_lines(transcript_path(played.run.folder, cell.id), Call), _CALLS_READ)
    first: dict[str, Call] = {}
    for call in sorted((each for each in calls if not each.judge), key=lambda each: (each.wording or 0, each.key)):
        first.setdefault(call.question, call)
    for question, call in list(first.items())[:_MOST_PROMPTS]:
        said = (f"[{each.get('role')}]\n{each.get('content')}" for each in call.request.get("messages", ()))
        wording = "" if call.wording is None else f", wording {call.wording}"
        title = f"Example prompt: condition {cell.condition}, question {question}{wording}"
        prompt = without_person("\n\n".join(said), played.study)
        yield MethodsPart("prompt", f"{title}\n\n{prompt}")


def _settings(values: dict[str, Any]) -> str:
    return ", ".join(f"{name} {value}" for name, value in values.items())
