"""A run in words, for the terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median
from typing import get_args

from pytest_humanbench.errors import counted, listed
from pytest_humanbench.findings.records import FindingResult
from pytest_humanbench.lab.perturbations import Level
from pytest_humanbench.reports.terminal.exclusions import exclusion_lines
from pytest_humanbench.reports.terminal.likeness import (
    NO_DOMAIN,
    domain_distances,
    headline_figure,
    likeness_notes,
    points,
    share_text,
)
from pytest_humanbench.reports.terminal.misses import gist, telling_findings, worst_findings
from pytest_humanbench.reports.terminal.screen import ENDLESS, Rank, Ranked, Screen, near
from pytest_humanbench.reports.text import one_line
from pytest_humanbench.results.runs import Answerer, Results, Run
from pytest_humanbench.results.tiers import NAMES, Claim, tier_counts

ONE_WORDING = "These verdicts speak of one wording of each study. Another wording may give others."
NOT_COUNTED = "not counted: chance passes it"
_MOST_STUDIES_IN_FULL = 3
_FIRST_MISSES = 3


def baseline_findings(results: Results) -> list[FindingResult]:
    return [result for result in results.judged if result.at_baseline]


def contrasts(results: Results) -> list[FindingResult]:
    return [result for result in results.judged if result.kind == "robustness"]


def held(findings: Sequence[FindingResult]) -> str:
    """How many of the counted findings hold."""
    holds = [result.holds for result in findings if result.counted]
    return f"{sum(holds)} of {len(holds)}"


def spurious_effects(findings: Sequence[FindingResult]) -> list[str]:
    """A clause on the effects that people lack, if there are any. Few are counted, so `held` would hide them."""
    count = sum(result.is_spurious_effect for result in findings)
    return [f"{counted(count, 'effect')} where people have little or none"] if count else []


def remarks(result: FindingResult) -> str:
    """What must stand beside a finding's verdict. No contrast is counted, yet a missed one blocks a tier."""
    applies = {"weak in people too": result.weak, NOT_COUNTED: not result.counted and result.kind != "robustness"}
    return "".join(f" ({remark})" for remark in applies if applies[remark])


def contrasts_by_level(results: Results) -> dict[Level, Counter[str]]:
    """The contrasts' verdicts, at each level that has any."""
    counts = {
        level: Counter[str](each.verdict for each in contrasts(results) if each.perturbation_level == level)
        for level in get_args(Level)
    }
    return {level: verdicts for level, verdicts in counts.items() if verdicts}


def speaks_of_one_wording(results: Results) -> bool:
    """A classical player reads none."""
    return not results.reference and results.wordings == 1


def _wording_notes(results: Results) -> list[str]:
    if results.judged and speaks_of_one_wording(results):
        return [ONE_WORDING]
    levels = [each for each in baseline_findings(results) if each.kind == "level" and each.range]
    spreads = [each.wording_sd for each in levels if each.wording_sd is not None]
    if not spreads:
        return []
    errors = [each.sampling_error for each in levels if each.sampling_error]
    sampling = f"sampling gives it an error of {median(errors):.3f}" if errors else "there is no sampling error"
    return [f"Between wordings a typical level has an SD of {median(spreads):.3f} of its range; {sampling}."]


def _shift_notes(results: Results) -> list[str]:
    totals = [
        f"{verdicts['shifted']} of {verdicts.total()} at the {level} level"
        for level, verdicts in contrasts_by_level(results).items()
    ]
    return [f"Contrasts that shifted: {' and '.join(totals)}."] if totals else []


def caveat(results: Results) -> str:
    """What must stand wherever the run's tier or likeness does."""
    labels = {"partial": results.partial, "exploratory, stopped early": results.sequential}
    return "".join(f" ({label})" for label, applies in labels.items() if applies)


def tier_text(results: Results) -> str:
    return f"{results.tier}{caveat(results)}"


def claim_tier_text(claim: Claim) -> str:
    if not claim.counted:
        return "none"
    return f"{claim.tier} {NAMES[claim.tier]}{' (weak in people; not counted)' if claim.weak else ''}"


def level_text(claim: Claim, level: str) -> str:
    """Sign stability, and the range of cell means as shares."""
    if (summary := claim.levels.get(level)) is None:
        return "-"
    means = "" if summary.lowest_mean is None else f", means {summary.lowest_mean:.2f} to {summary.highest_mean:.2f}"
    return f"{summary.sign_stability:.2f} of {summary.cells} cells{means}"


def cache_text(results: Results) -> str:
    """What became of the prompt tokens; empty where the server did not say."""
    if results.computed_tokens is None or not results.prompt_tokens:
        return ""
    share = results.computed_tokens / results.prompt_tokens
    return f"{results.computed_tokens:,} computed ({share:.0%}), {results.cached_tokens:,} cached"


def is_small(results: Results) -> bool:
    """Whether its findings are shown one by one, however many lines that takes."""
    return not results.likeness and len({result.game for result in results.judged}) <= _MOST_STUDIES_IN_FULL


def _domain_table(results: Results, screen: Screen) -> list[str]:
    likeness, rows = results.likeness, []
    parts = ("levels", "effects", "variants") if likeness else ()
    for domain in sorted({result.domain for result in results.judged}):
        own = [result for result in results.judged if result.domain == domain]
        baseline = [result for result in own if result.at_baseline]
        names = {result.claim for result in own}
        tiers = tier_counts(claim for claim in results.claims if claim.claim in names)
        found = likeness.domains.get(domain) if likeness else None
        rows.append(
            (
                domain or NO_DOMAIN,
                held(baseline) if any(result.counted for result in baseline) else "-",
                sum(result.verdict == "shifted" for result in own),
                "/".join(map(str, tiers)),
                *(points(getattr(found, part, None)) for part in parts),
                " / ".join(map(share_text, domain_distances(results.by_study, domain))),
                len({result.game for result in own}),
            )
        )
    return screen.table(("domain", "findings", "shifted", "tiers 0-3", *parts, "distance / uniform", "studies"), rows)


def summary_lines(run: Run, verbose: bool = False) -> list[str]:
    return ENDLESS.fill(summary_blocks(run, verbose, ENDLESS))


def summary_blocks(run: Run, verbose: bool, screen: Screen) -> list[Ranked]:
    """A run of a few studies shows its findings and tiers, and a larger one its domains and its worst misses."""
    results = run.results
    reason = f" ({results.answers_reason})" if results.answers_reason else ""
    answers = "a classical player" if results.reference else f"{results.answers} answers{reason}"
    head = [f"{results.model}: profile {results.profile}, {answers}, seed {results.seed}"]
    cost = "" if results.cost is None else f", cost {results.cost:,.2f}"
    tokens = results.prompt_tokens + results.completion_tokens
    spent = f"{counted(results.calls, 'call')}, {tokens:,} tokens{cost}; results and transcripts"
    foot = [*serving_notes(results), f"{'Results' if results.reference else spent}: {near(run.folder)}"]
    notes = [*_wording_notes(results), *_shift_notes(results)]
    notes += [f"Prompt tokens: {cache_text(results)}"] if cache_text(results) else []
    if verbose or is_small(results):
        body = _finding_lines(results.judged if verbose else telling_findings(results)) + _claim_lines(results)
        if not is_small(results):
            body += ["", *_domain_table(results, screen), *likeness_notes(results)]
        return [Ranked(Rank.ALWAYS, [*head, "", *body, "", *notes, *foot])]
    return [
        Ranked(Rank.ALWAYS, [*head, *_domain_table(results, screen)]),
        *(Ranked(Rank.LOW, [note]) for note in (*likeness_notes(results), *notes)),
        *_miss_blocks(results),
        Ranked(Rank.ALWAYS, foot),
    ]


def _finding_lines(findings: Sequence[FindingResult]) -> list[str]:
    lines = []
    for result in findings:
        lines.append(f"{result.verdict:<15}{_name(result)}{remarks(result)}")
        lines += [f"    {line}" for line in (result.message, *exclusion_lines(result.exclusions))]
    return lines


def _claim_lines(results: Results) -> list[str]:
    if not results.claims or results.status != "complete":
        return []
    lines = [""]
    for claim in results.claims:
        blocked = f". What blocks the next: {claim.blocked_by}" if claim.blocked_by else ""
        lines.append(f"{claim.claim}: tier {claim_tier_text(claim)}{blocked}")
    return lines


def _miss_blocks(results: Results) -> list[Ranked]:
    lines = [f"  {_name(each)}: {gist(each)}" for each in worst_findings(results)]
    heading = f"{'Furthest from people' if lines else 'No clear miss'} (-v lists every finding and tier)"
    ranks = (Rank.LOW if place < _FIRST_MISSES else Rank.SPARE for place in range(1, len(lines)))
    first = Ranked(Rank.HEADING, [f"{heading}:", lines[0]] if lines else [f"{heading}."])
    return [first, *(Ranked(rank, [line]) for rank, line in zip(ranks, lines[1:], strict=True))]


def _name(result: FindingResult) -> str:
    return result.id if result.at_baseline else f"{result.id}[{result.perturbation}]"


def serving_notes(results: Results) -> list[str]:
    """What a reader must know of how the answers came about: a mix of providers or models, and what was observed."""
    notes = [f"Note: {observation}." for observation in results.server.get("observations", ())]
    for judge in dict.fromkeys(each.judge for each in results.answered_by):
        answerers = [each for each in results.answered_by if each.judge == judge]
        providers = {each.provider for each in answerers if each.provider}
        models = {each.model for each in answerers if each.model}
        mixed = [kind for kind, names in (("providers", providers), ("models", models)) if len(names) > 1]
        if mixed:
            whose = f"The answers of the judge {judge}" if judge else "The answers"
            shares = listed([_answerer_text(each) for each in answerers], most=6)
            notes.append(f"{whose} come from a mix of {' and '.join(mixed)}: {shares}.")
    return notes


def _answerer_text(answerer: Answerer) -> str:
    name = " at ".join(filter(None, (answerer.model, answerer.provider)))
    return f"{name} ({counted(answerer.calls, 'call')})"


def closing_line(results: Results) -> str:
    """A whole profile leads with its likeness and tier, and a selection with its findings."""
    counts, grades = list(_counts(results)), list(_grades(results))
    parts = [*grades, *counts] if results.likeness else [*counts, *grades]
    if results.judged and speaks_of_one_wording(results):
        parts.append("in one wording only")
    return one_line(f"{results.model}: {'; '.join(parts)}")


def _counts(results: Results) -> Iterator[str]:
    baseline = baseline_findings(results)
    shown = baseline or results.judged
    uncounted = sum(not result.counted for result in shown)
    yield f"{held(shown)} findings hold" + f", with {uncounted} more not counted" * bool(uncounted)
    yield from spurious_effects(baseline)
    if verdicts := Counter(result.verdict for result in contrasts(results)):
        yield f"of {counted(verdicts.total(), 'contrast')} {verdicts['robust']} robust, {verdicts['shifted']} shifted"
    if results.errors:
        yield f"{len(results.errors)} not judged"


def _grades(results: Results) -> Iterator[str]:
    if results.status == "complete":
        yield from filter(None, [headline_figure(results)])
        counts = "/".join(map(str, tier_counts(results.claims)))
        yield f"tier {tier_text(results)}, with {counts} claims at tiers 0/1/2/3"
