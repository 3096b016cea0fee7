"""The manual's tables and links are checked against the product."""

import re
import runpy
from collections import Counter

import pytest

import pytest_humanbench
from pytest_humanbench.cli import COMMANDS
from pytest_humanbench.options import OPTIONS, arguments, flag_of
from pytest_humanbench.studies.loader import packaged_findings
from support.running import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
FLAG = re.compile(r"--humanbench-[a-z-]+[a-z]")
MOST_WORDS = 15_000  # the generated reference aside


def text(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def test_the_reference_is_up_to_date():
    names = ["reference.md", *(f"reference/{page.name}" for page in (ROOT / "docs" / "reference").iterdir())]
    names.remove("reference/validity.md")  # benchmarks/validity.py writes it
    assert {name: text(name) for name in names} == runpy.run_path(str(ROOT / "docs" / "make_reference.py"))["pages"]()


def test_the_batterys_page_counts_its_studies():
    games = {each.game: each.games[0] for each in packaged_findings().values()}.values()
    released = [game for game in games if "release" in game.held_by()]
    assert f"plays {len(released)} studies" in text("battery.md")
    rows = re.findall(r"(?m)^\| `(\w+)` \| .* \| (\d+) \| (.*) \|$", text("battery.md"))
    assert {domain: int(count) for domain, count, _ in rows} == Counter(game.domain for game in released)
    in_quick = {(domain, id) for domain, _, ids in rows for id in re.findall(r"\w+", ids)}
    assert in_quick == {(game.domain, game.id) for game in games if "quick" in game.held_by()}


def test_every_option_command_and_public_name_is_documented():
    assert set(FLAG.findall(text("reference/commands.md"))) == set(map(flag_of, OPTIONS))
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert [command for command in COMMANDS if f"humanbench {command}" not in manual] == []
    assert set(re.findall(r"(?m)^### (\w+)$", text("reference/api.md"))) == set(pytest_humanbench.__all__)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_names_only_what_exists(page):
    content = page.read_text(encoding="utf-8")
    assert set(FLAG.findall(content)) <= {flag for flag, _ in arguments()}
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", content):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_the_manual_stays_short():
    written = [ROOT / "README.md", *(page for page in (ROOT / "docs").glob("*.md") if page.name != "reference.md")]
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in written) <= MOST_WORDS
