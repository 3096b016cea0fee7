"""humanbench anchor import: a table of human answers becomes an anchor file of the project."""

import argparse
import os.path
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_humanbench.cli import table_options
from pytest_humanbench.errors import UsageError, listed, unknown_name
from pytest_humanbench.evidence.scales import number
from pytest_humanbench.files import data_files, write_file
from pytest_humanbench.people.anchors import Anchor, Anchors, HumanStudy
from pytest_humanbench.people.importing import (
    AnchorFrame,
    anchor_file,
    as_written,
    imported_anchors,
    nominal_outlook,
    outlook,
)
from pytest_humanbench.people.margins import ORIGINS, with_margins_or_rule
from pytest_humanbench.people.updating import planned_update
from pytest_humanbench.reports.terminal.judged_table import attendance_lines, match_lines
from pytest_humanbench.reports.text import one_line
from pytest_humanbench.settings import load_settings
from pytest_humanbench.stats.margins import PEOPLE_A_CELL
from pytest_humanbench.studies.questionnaire.finding_parts import anchor_needs
from pytest_humanbench.studies.questionnaire.finding_tests import study_module
from pytest_humanbench.studies.questionnaire.quantities import AnchorNeed
from pytest_humanbench.studies.questionnaire.reading import find_study
from pytest_humanbench.studies.questionnaire.study import Study
from pytest_humanbench.studies.recorded.anchors import Margins, attendance, measured_anchors
from pytest_humanbench.studies.recorded.reading import read_people
from pytest_humanbench.tables.labels import check_shares
from pytest_humanbench.tables.query import Query

UNSTATED = "Not stated"
WITH_STUDY = """With --study ID, the table is the export of that study's survey, and all the anchors that its findings
name are made. That takes other options: see `humanbench anchor import --study ID --help`."""

_FILE_NAME = r"\w[\w-]{0,99}"


@table_options.errors_as_text()
@table_options.without_cycle_collection()
def main(arguments: Sequence[str]) -> int:
    has_study = any(argument.partition("=")[0] == "--study" for argument in arguments)
    chosen = _parser(has_study).parse_args(arguments)
    for name in ("citation", "description", "source", "licence", "protocol", "unit_name"):
        if text := getattr(chosen, name, None):
            setattr(chosen, name, _as_text(text))
    (_import_study if has_study else _import_column)(chosen, Path(load_settings({}, Path.cwd()).root))
    return 0


def _as_text(argument: str) -> str:
    """In an ASCII locale, the other letters of an argument arrive as escaped bytes."""
    return argument.encode(errors="surrogateescape").decode(errors="replace")


def _parser(has_study: bool) -> argparse.ArgumentParser:
    parser = table_options.table_parser("anchor", None if has_study else WITH_STUDY)
    parser.add_argument("action", choices=["import"], help="the only action")
    parser.add_argument("table", type=Path, metavar="TABLE", help=f"{table_options.TABLE_FILE} of human answers")
    study = parser.add_argument_group("what reports say about the study")
    if has_study:
        table_options.add_study_options(parser)
        by_name: dict[str, Any] = {"metavar": "[NAME=]M", "action": "append", "default": []}
        default = f"in the units of the item or score NAME (default: {table_options.BY_RULE}; repeatable)"
        parser.add_argument("--margin", help=f"for a mean, {default}", **by_name)
        parser.add_argument("--distribution-margin", help=f"for a distribution, {default}", **by_name)
        parser.add_argument("--name", help="make only the anchors of anchors/NAME.toml")
        parser.add_argument("--force", action="store_true", help="replace anchors that have other figures")
    else:
        table_options.add_table_options(parser, has_rule=True)
        parser.add_argument("--round", metavar="C", help="the column of rounds, in a table with a row for each")
        parser.add_argument("--name", help="write anchors/NAME.toml (default: the table's name)")
        parser.add_argument("--force", action="store_true", help="replace an anchor file of that name")
        study.add_argument("--description", metavar="TEXT", help="what was answered")
        study.add_argument("--unit-name", metavar="TEXT", help="what the units are, such as groups")
    site = "the column of laboratories, cities or countries (default: site). Without sites, margins are borrowed"
    parser.add_argument("--site", metavar="C", help=site)
    study.add_argument("--citation", metavar="TEXT", help="short, such as 'Forsythe et al. 1994'")
    study.add_argument("--source", metavar="TEXT", help="the publication, and where the table came from")
    study.add_argument("--licence", metavar="TEXT", help="of the data")
    study.add_argument("--protocol", metavar="TEXT", help="who took part, and under which rules")
    study.add_argument("--second-hand", action="store_true", help="the table is a third party's copy")
    study.add_argument("--other-protocol", action="store_true", help="people played other rules than the game's")
    return parser


def _stated(chosen: argparse.Namespace) -> dict[str, Any]:
    """What the options say of the human study."""
    texts = {name: getattr(chosen, name) for name in ("citation", "source", "licence", "protocol")}
    denied = {"first_hand": chosen.second_hand, "same_protocol": chosen.other_protocol}
    return {name: text for name, text in texts.items() if text} | {name: False for name, on in denied.items() if on}


def _human_study(chosen: argparse.Namespace, name: str, protocol: str = "") -> HumanStudy:
    source = _as_text(f"Imported from {chosen.table.name}")
    usual = {"citation": name, "source": source, "licence": UNSTATED, "protocol": protocol or UNSTATED}
    return HumanStudy(**{**usual, "first_hand": True, "same_protocol": True, **_stated(chosen)})


def _import_column(chosen: argparse.Namespace, root: Path) -> None:
    name = chosen.name or re.sub(r"[^\w-]+", "_", chosen.table.stem).strip("_").lower()
    if not re.fullmatch(_FILE_NAME, name):
        raise UsageError(f"{name!r} cannot name an anchor file. Give a --name of letters, digits, _ and -.")
    path = root / "anchors" / f"{name}.toml"
    table_options.check_not_an_input(path, [chosen.table])
    if os.path.lexists(path) and not chosen.force:
        raise UsageError(f"{path} exists. Choose another --name, or add --force to replace it.")
    if name in data_files("anchors", None) and not chosen.force:
        raise UsageError(f"{name} is a packaged study. Choose another --name, or add --force to take its place.")
    query = _seeking_sites(table_options.query(chosen, chosen.table, round=chosen.round), chosen)
    if query.round and not query.unit:
        raise UsageError("--round needs --unit, the column that says which rows belong to one person or group.")
    unit = chosen.unit_name or ("units" if query.unit else "people")
    frame = AnchorFrame(_human_study(chosen, name), table_options.checked_range(chosen), unit)
    answers = table_options.read_humans(query)
    check_shares([answers.share_labels] if answers.share_labels else [])
    if answers.of_groups and not chosen.unit_name:
        frame = replace(frame, unit="groups")
    label = chosen.description or _as_text(table_options.label(query))
    measured = imported_anchors(name, label, answers, frame)
    anchors = [with_margins_or_rule(each, chosen.margin, chosen.distribution_margin) for each in measured]
    write_file(path, anchor_file(anchors))
    print(f"Wrote {path}")
    for anchor in anchors:
        print("", *map(one_line, _summary(anchor)), sep="\n")
    if answers.sites:
        table_options.warn(_without_sites(anchors))


def _seeking_sites(query: Query, chosen: argparse.Namespace) -> Query:
    return replace(query, site=chosen.site, seeks_site=True)


def _without_sites(anchors: Sequence[Anchor]) -> Iterator[str]:
    """A note on those that borrow their margin, although the table names sites."""
    if ids := [each.id for each in anchors if "borrowed" in (each.margin_from, each.distribution_margin_from)]:
        yield f"fewer than two sites have {PEOPLE_A_CELL} people in each cell of {listed(ids)}, so margins are borrowed"


def _import_study(chosen: argparse.Namespace, root: Path) -> None:
    study = find_study(chosen.study, root)
    by_file = _needs_by_file(study, chosen.name, root)
    needs = [need for own in by_file.values() for need in own]
    with_means = [need for need in needs if need.kind != "nominal"]
    distributions = [need for need in needs if need.kind in ("distribution", "nominal")]
    margins = Margins(
        _margins("--margin", chosen.margin, with_means),
        _margins("--distribution-margin", chosen.distribution_margin, distributions),
    )
    options = {"margin": margins.of_means, "distribution_margin": margins.of_distributions}
    given = {need.id: [key for key, own in options.items() if need.quantity.outcome.name in own] for need in needs}

    told = table_options.told(chosen)
    recording = read_people(study, replace(told, query=_seeking_sites(told.query, chosen)))
    table_options.warn(recording.notes)
    print(*match_lines(recording.matches), *attendance_lines(attendance(study, recording, needs)), sep="\n")
    updates = []
    for name, own in by_file.items():
        table_options.check_not_an_input(path := root / "anchors" / f"{name}.toml", [chosen.table])
        protocol = study.people.protocol if study.people and study.people.anchors == name else ""
        anchors = measured_anchors(own, recording, _human_study(chosen, name, protocol), margins)
        updates.append(planned_update(path, anchors, given, _stated(chosen), chosen.force))
    for update in updates:
        copy = update.write()
        done = f"{update.path} holds these already" if update.text is None else f"Wrote {update.path}"
        print("", one_line(done + (f", and kept the earlier one as {copy.name}" if copy else "")), sep="\n")
        for anchor in update.anchors:
            change = update.changes[anchor.id]
            print("", *map(one_line, _summary(anchor, "" if change == "new" else f" ({change})")), sep="\n")
    if recording.by_site:
        table_options.warn(_without_sites([anchor for update in updates for anchor in update.anchors]))
    table_options.warn(_refusals(study, root))


def _needs_by_file(study: Study, only: str | None, root: Path) -> dict[str, list[AnchorNeed]]:
    """The anchors to make, by their file's name. Packaged ones are other people's figures, and are left alone."""
    by_file: dict[str, list[AnchorNeed]] = {}
    packaged, files = data_files("anchors", None), data_files("anchors", root)
    for need in anchor_needs(study):
        name, _, key = need.id.partition(".")
        if not (re.fullmatch(_FILE_NAME, name) and key):
            raise UsageError(
                f"{study.path}: [findings.{need.finding}]: {need.id!r} cannot name an anchor. Write FILE.NAME, as in "
                f'"pilot.{need.finding}".'
            )
        if name in packaged and files[name] == packaged[name]:
            table_options.warn([f"{need.id} belongs to a packaged study, and is not made"])
        else:
            by_file.setdefault(name, []).append(need)
    if not by_file:
        raise UsageError(
            f'No finding of {study.id} names an anchor of your own. Add one, as in anchor = "pilot.NAME" for a '
            "level or a distribution, and import again."
        )
    if only and only not in by_file:
        raise unknown_name(f"anchor file in the findings of {study.id}:", only, by_file)
    return {only: by_file[only]} if only else by_file


def _margins(option: str, given: Sequence[str], needs: Sequence[AnchorNeed]) -> Mapping[str, float]:
    """By item or score. A bare number serves all that have no margin of their own, if those share their range."""
    ranges: dict[str, set[tuple[float, float]]] = {}
    for need in needs:
        ranges.setdefault(need.quantity.outcome.name, set()).add(need.quantity.outcome.bounds or (0, 1))
    margins: dict[str, float] = {}
    for text in sorted(given, key=lambda text: "=" not in text):
        name, _, written = text.rpartition("=")
        if name and name not in ranges:
            raise unknown_name(f"item or score that takes {option}:", name, ranges)
        names = [name] if name else [each for each in ranges if each not in margins]
        widths = {high - low for each in names for low, high in ranges[each]}
        if len(widths) != 1:
            fix = f"Give it for each, as in {option} {names[0]}={written}" if names else "Leave it out"
            raise UsageError(f"{option} {text} fits no anchor, or anchors on different scales. {fix}.")
        (width,) = widths
        if not (re.fullmatch(r"\d*\.?\d+", written) and 0 < float(written) < width):
            raise UsageError(f"{option} {text} must be above 0 and under {width:g}, the width of the range.")
        margins |= dict.fromkeys(names, float(written))
    return margins


def _refusals(study: Study, root: Path) -> Iterator[str]:
    """Why a run would refuse a finding with the anchors as they now are, such as too few people for an effect."""
    anchors = Anchors(root)
    for name, table in study.findings.items():
        try:
            study_module(replace(study, findings={name: table}), anchors)
        except UsageError as error:
            yield f"a run would stop at {error}"


def _summary(anchor: Anchor, change: str = "") -> list[str]:
    if anchor.path:
        return [f"{anchor.id}: {anchor.description}", f"  Means: {', '.join(map(number, anchor.path))}."]
    if anchor.options:
        shares = (f"{option} {share:.0%}" for option, share in zip(anchor.options, anchor.option_shares, strict=True))
        return [f"{anchor.id}{change}: {', '.join(shares)}", *_origins(anchor), f"  {nominal_outlook(anchor)}"]
    mean, sd = anchor.moments()
    spread = f"standard error {number(anchor.se)}" if anchor.se else f"SD between units {number(sd)}"
    figures = f"{'difference' if anchor.difference else 'mean'} {number(mean)}, {spread}"
    lines = [f"{anchor.id}{change}: {figures}", *_origins(anchor), f"  {outlook(anchor)[1]}"]
    if as_written(anchor).margin is None:
        lines.append("  It is written without a margin: it can be shown in plots, but no level is judged against it.")
    return lines


def _origins(anchor: Anchor) -> Iterator[str]:
    for what, size, origin in (
        ("mean", anchor.margin, anchor.margin_from),
        ("distribution", anchor.distribution_margin, anchor.distribution_margin_from),
    ):
        if size and origin:
            sites = f" ({anchor.sites.count:,} of them)" if origin == "sites" and anchor.sites else ""
            yield f"  The margin of its {what} is {number(size)}, {ORIGINS[origin]}{sites}."
