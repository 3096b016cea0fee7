"""reference.md, and a page for each domain, from the packaged findings, anchors and perturbations."""

from importlib import import_module
from inspect import getdoc, getmodule
from itertools import groupby, takewhile

from pytest_humanbench.lab.perturbations import load_perturbations
from pytest_humanbench.people.anchors import Anchors
from pytest_humanbench.people.margins import ORIGINS
from pytest_humanbench.reports.text import markdown_table
from pytest_humanbench.studies.battery import SUITES
from pytest_humanbench.studies.loader import packaged_findings
from pytest_humanbench.subjects import classical

GENERATED = "Generated from the data by `python docs/make_reference.py`. `humanbench preview ID` prints the prompts."


def perturbed(size):
    return f"{size.perturbed} ({size.representation} for representation)" if size.representation else size.perturbed


def summary(game):
    return type(game).__doc__.splitlines()[0]


def protocol(finding):
    """The docstring of a study in Python, or the comment at the head of one in TOML."""
    if not finding.study_file:
        return getdoc(getmodule(finding.function))
    lines = finding.study_file.read_text(encoding="utf-8").splitlines()
    return "\n".join(line.removeprefix("# ") for line in takewhile(lambda line: line.startswith("#"), lines))


def study(id, findings, anchors):
    game = findings[0].games[0]
    sizes = [f"{name} {size.baseline} / {perturbed(size)}" for name in game.held_by() if (size := game.size(name))]
    yield f"## {id}\n\n{summary(game)}"
    if text := protocol(findings[0]):
        yield text
    yield f"Sampled units, baseline / perturbed: {', '.join(sizes)}. Temperature: {game.temperature}."
    if findings[0].study_file:
        yield from by_name(findings)
    else:
        rows = [(each.name, each.kind, each.tier or "-", is_counted(each), each.description) for each in findings]
        yield markdown_table(("Finding", "Kind", "Counts toward tier", "Counted", "What it asserts"), rows)
    if anchors:
        yield from figures(anchors)


def by_name(findings):
    """A questionnaire's findings, whose names say what they assert."""
    judged = [each for each in findings if each.kind != "robustness"]
    for title, is_uncounted in (("Counted", False), ("Shown and not counted", True)):
        if names := [f"`{each.name}`" for each in judged if (each.counted is False) == is_uncounted]:
            yield f"{title}: {', '.join(names)}."


def is_counted(finding):
    if finding.kind in ("robustness", "drift"):
        return "-"
    response = f"; responds to {finding.responds_to}" if finding.responds_to else ""
    return "no" if finding.counted is False else f"yes{response}"


def figures(listed):
    source = listed[0].study
    yield f"{source.source} {source.protocol}"
    yield (
        f"Read {'first' if source.first_hand else 'second'}-hand. "
        f"{'The' if source.same_protocol else 'Not the'} protocol that we play. Licence: {source.licence}."
    )
    rows = [
        (
            each.id.partition(".")[2],
            each.description,
            f"{each.level().mean:.4g}" if each.has_level else "-",
            f"{each.n:,} {each.unit}",
            both(
                margin(each.margin, each.margin_from),
                margin(each.distribution_margin, each.distribution_margin_from),
            ),
            both(each.paper_margin, each.paper_distribution_margin),
            between_sites(each),
        )
        for each in listed
    ]
    yield markdown_table(
        ("Anchor", "Figure", "Mean", "n", "Margins", "In paper profile", "Two sites are apart by"), rows
    )
    for sites in dict.fromkeys(each.sites.source for each in listed if each.sites and each.sites.source):
        yield f"Sites: {sites}."


def margin(size, origin):
    return size and f"{size:.3g} ({origin})"


def between_sites(anchor):
    if not anchor.sites:
        return "-"
    return f"{both(anchor.site_gap, anchor.site_distance)} ({anchor.sites.count} sites)"


def both(of_mean, of_distribution):
    texts = [each if isinstance(each, str) else f"{each:.3g}" for each in (of_mean, of_distribution) if each]
    return "; ".join(texts if of_mean else ["-", *texts])


def origins(docs):
    meanings = "; ".join(f"*{origin}*, {meaning}" for origin, meaning in ORIGINS.items() if origin != "paper")
    return (
        "Where a cell has two figures, the first is the mean's and the second the distribution's, both in the answer's "
        f"units. A [margin]({docs}method.md#margins) is marked {meanings}."
    )


def perturbations():
    listed = sorted((each for each in load_perturbations().values() if each.level), key=lambda each: each.level)
    rows = [(each.name, each.level, ", ".join(each.profiles) or "when named", each.description) for each in listed]
    yield markdown_table(("Perturbation", "Level", "Profiles", "Change"), rows)


def players():
    yield getdoc(classical)
    rows = [(name, getdoc(player).splitlines()[0]) for name, player in classical.PLAYERS.items()]
    yield markdown_table(("Player", "Rule"), rows)


def grouped(things, key):
    return {name: list(group) for name, group in groupby(sorted(things, key=key), key)}


def index(domain, studies):
    def counted(findings):
        judged = [each for each in findings if each.kind != "robustness"]
        return f"{sum(each.counted is not False for each in judged)} of {len(judged)}"

    rows = (
        f"| [{id}](reference/{domain}.md#{id}) | {summary(game)} | {', '.join(game.held_by())} | {counted(findings)} |"
        for id, findings in studies.items()
        if (game := findings[0].games[0])
    )
    return "\n".join([f"### {domain}\n", "| Study | About | Profiles | Findings counted |", "|---|---|---|---|", *rows])


def pages():
    """Each page's text, by its path under docs/."""
    anchors = grouped(Anchors().values(), lambda anchor: anchor.id.partition(".")[0])
    parts, indexes = {}, []
    for domain, findings in grouped(packaged_findings().values(), lambda finding: finding.domain).items():
        studies = grouped(findings, lambda finding: finding.game)
        indexes.append(index(domain, studies))
        sections = [part for id, own in studies.items() for part in study(id, own, anchors.pop(id, None))]
        about = getdoc(import_module(f"{SUITES}.{domain}"))
        parts[f"reference/{domain}.md"] = [f"# Reference: {domain}", about, GENERATED, origins("../"), *sections]
    parts["reference.md"] = [
        *("# Reference", GENERATED, "## Games and findings", *indexes),
        *("## Anchors", "Those that are named after a study stand with its findings, on its domain's page."),
        *([origins("")] if anchors else []),
        *(part for name, listed in anchors.items() for part in (f"### {name}", *figures(listed))),
        *("## Perturbations", *perturbations()),
        *("## Classical players", *players()),
    ]
    return {name: "\n\n".join(filter(None, page)) + "\n" for name, page in parts.items()}
