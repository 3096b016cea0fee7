"""What each profile plays, and what a game, a file, a domain or a baseline adds to it or takes away."""

import asyncio
import json
import tarfile
from collections import Counter
from dataclasses import replace

import pytest
from msgspec import structs

import pytest_humanbench as hb
from pytest_humanbench.cli import main
from pytest_humanbench.errors import UsageError
from pytest_humanbench.findings.cases import Design
from pytest_humanbench.games.social.dictator import Dictator
from pytest_humanbench.gate.baseline_file import baseline_text, read_baseline
from pytest_humanbench.lab.cells import Cell
from pytest_humanbench.lab.plan import Planner
from pytest_humanbench.lab.rehearsal import rehearse, unit_fingerprint
from pytest_humanbench.lab.roster import make_roster
from pytest_humanbench.lab.survey import survey
from pytest_humanbench.reports.terminal.dry_run import size_line
from pytest_humanbench.results.likeness import likeness_of
from pytest_humanbench.results.runs import read_run
from pytest_humanbench.runner.resuming import run_settings
from pytest_humanbench.settings import Settings
from pytest_humanbench.studies.battery import packaged_domains, packaged_studies
from pytest_humanbench.studies.loader import packaged_findings
from pytest_humanbench.studies.selection import is_unselected
from released.make_project import answer
from support.fake_server import FakeServer
from support.running import ROOT, SUITES, run_pytest

MODEL = "llama3.1-70b"
RANDOM = "classical:random"
REPLAYS = {id for id in packaged_studies() if id.endswith("_replay")}
IN_PYTHON = {id for id, path in packaged_studies().items() if path.suffix == ".py"} - REPLAYS
OWN = """\
format = 2
domain = "housing"
text = "Your rent goes up."
[items.fair]
question = "Is that fair?"
range = [1, 7]
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cases(folder, *paths, **options):
    """The battery's, after checking that no file which holds one would be passed over."""
    settings = run_settings({"model": [MODEL], **options}, folder, paths)
    found = Design.load(settings).cases(list(packaged_findings().values()))
    assert not [case for case in found if is_unselected(case.finding.file, settings)]
    return found


def studies(*arguments, **options):
    return {case.finding.game for case in cases(*arguments, **options)}


def stored(result):
    return read_run(result.folder).results


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)


def test_release_holds_the_wide_battery_and_standard_only_games(tmp_path):
    release = cases(tmp_path)
    assert {case.finding.game for case in release} >= packaged_studies().keys() - IN_PYTHON
    levels = Counter(each.level for each in {case.perturbation for case in release})
    assert levels == {None: 1, "representation": 2, "design": 2}
    assert studies(tmp_path, profile="standard") == IN_PYTHON >= studies(tmp_path, profile="paper")
    assert is_unselected(packaged_studies()["ml2_side_effect"], Settings(profile="standard"))


@pytest.mark.parametrize(
    ("model", "profile", "units", "is_told"),
    [("smollm2-135m", "release", 6000, True), ("smollm2-135m", "release", 60, False),
     ("smollm2-135m", "quick", 6000, False), (MODEL, "release", 6000, False)],
)  # fmt: skip
def test_a_large_run_on_the_local_engine_is_told_of_quick(tmp_path, model, profile, units, is_told):
    settings = run_settings({"model": [model], "profile": profile, "answers": "marker"}, tmp_path, ())
    roster = make_roster(settings)
    planned = asyncio.run(Planner(roster).plan(Cell(model, Dictator(), units)))
    assert ("for a CPU" in size_line([planned], roster, settings)) == is_told


def test_quick_has_every_domain_and_two_families(tmp_path):
    games = {case.finding.games[0] for case in cases(tmp_path, profile="quick")}
    assert {game.domain for game in games} == packaged_domains()
    assert sum(game.variants for game in games) == 2


def test_the_domains_divide_a_profile(tmp_path):
    for profile in ("quick", "release"):
        parts = [
            case.key for domain in packaged_domains() for case in cases(tmp_path, profile=profile, domain=[domain])
        ]
        assert sorted(parts) == sorted(case.key for case in cases(tmp_path, profile=profile))


@pytest.mark.parametrize(("profile", "units"), [("quick", 100), ("standard", 300), ("paper", 300)])
def test_a_named_study_is_played_at_its_own_sizes_in_any_profile(tmp_path, profile, units):
    id = "ml2_typecasting"
    for named in (
        cases(tmp_path, profile=profile, game=[id]),
        cases(tmp_path, packaged_studies()[id], profile=profile),
    ):
        case = next(case for case in named if case.finding.game == id)
        assert next(case.possible_cells()).units == units


def test_a_named_domain_brings_its_questionnaires_into_standard(tmp_path):
    moral = {file.stem for file in (SUITES / "moral").glob("*.toml")}
    assert studies(tmp_path, domain=["moral"], profile="standard") == moral
    assert studies(tmp_path, SUITES / "moral", profile="standard") == moral | IN_PYTHON
    assert studies(tmp_path, SUITES, profile="standard") == IN_PYTHON
    assert not studies(tmp_path, domain=["operations"], profile="standard") & REPLAYS


def test_release_replays_each_repeated_game_that_it_plays_and_perturbs_no_whole_one(tmp_path):
    release = cases(tmp_path)
    whole = [case for case in release if case.finding.games[0].few_groups_in]
    assert {case.finding.game for case in whole} < {case.finding.games[0].replays for case in release}
    assert {case.perturbation.name for case in whole} == {"baseline"}


def test_a_named_game_that_release_leaves_out_has_the_sizes_of_standard(tmp_path):
    def sizes(**options):
        found = cases(tmp_path, game=sorted(left_out), **options)
        return {cell.id: cell.units for case in found for cell in case.possible_cells()}

    left_out = IN_PYTHON - studies(tmp_path)
    assert {id.partition(".")[0] for id in sizes()} == left_out
    assert sizes().items() <= sizes(profile="standard").items()


def test_a_projects_own_perturbation_is_played_by_default(tmp_path):
    own = 'format = 1\nlevel = "design"\ndescription = "Hot."\n[sampling]\ntemperature = 1.5'
    write(tmp_path / "perturbations" / "hot.toml", own)
    assert "hot" in {case.perturbation.name for case in cases(tmp_path, game=["dictator"])}


def test_a_domain_is_selected_in_the_configuration_and_a_dry_run_sums_by_it(tmp_path):
    write(
        tmp_path / "humanbench.toml", 'domain = ["moral", "housing"]\nprofile = "release"\nperturbation = ["baseline"]'
    )
    write(tmp_path / "studies" / "rent.toml", f'{OWN}[findings.level]\nkind = "level"\nanchor = "ml2_side_effect.harm"')
    arguments = (SUITES, "studies", f"--model={RANDOM}", "--humanbench-dry-run")
    brief = run_pytest(tmp_path, *arguments).output
    assert "\nmoral    11 " in brief and "\nhousing  1 " in brief and "\nsocial" not in brief, brief
    assert "\nml2_side_effect " not in brief and "\nml2_side_effect " in run_pytest(tmp_path, *arguments, "-v").output


def test_a_domain_that_would_play_nothing_is_refused():
    with pytest.raises(UsageError, match=r"domain 'morals'.*moral"):
        hb.run(model=RANDOM, domain="morals")
    with pytest.raises(UsageError, match="dictator is not in the domain moral"):
        hb.run(model=RANDOM, domain="moral", game="dictator")
    with pytest.raises(UsageError, match="no study of the domain risk"):
        hb.run(SUITES / "moral", model=RANDOM, domain=["moral", "risk"])


def test_parts_by_domain_are_partial_and_merge_to_the_whole(tmp_path):
    common = {"model": RANDOM, "profile": "quick"}
    groups = (["moral", "risk"], sorted(packaged_domains() - {"moral", "risk"}))
    parts = [hb.run(**common, domain=group, out=f"part{index}") for index, group in enumerate(groups)]
    assert [(stored(part).partial, part.likeness) for part in parts] == [(True, None)] * 2
    assert main(["merge", "part0", "part1", "--out", "whole"]) == 0
    whole = hb.load("whole")
    assert not stored(whole).partial and set(whole.likeness.domains) == packaged_domains()

    (beyond,) = stored(hb.run(**common, game="ml2_typecasting", out="beyond")).by_study
    assert likeness_of([*stored(whole).by_study, beyond]) == whole.likeness


def test_list_gives_domains_and_profiles_as_json(capsys):
    assert main(["list", "domains", "games", "--json"]) == 0
    listed = json.loads(capsys.readouterr().out)
    assert sum(each["studies"] for each in listed["domains"]) == len(listed["games"]) == len(packaged_studies())
    (row,) = (each for each in listed["games"] if each["game"] == "ml2_side_effect")
    assert (row["domain"], row["conditions"], row["profiles"]) == ("moral", 2, ["quick", "release"])


@pytest.fixture
def released(tmp_path, monkeypatch):
    """A project of the first battery, with no games named in its configuration."""
    with tarfile.open(ROOT / "tests" / "released" / "4fc1893.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    configuration = tmp_path / "project" / "humanbench.toml"
    lines = configuration.read_text().splitlines()
    configuration.write_text("\n".join(line for line in lines if not line.startswith("game")))
    monkeypatch.chdir(configuration.parent)
    return configuration.parent


def test_a_gated_run_plays_what_quick_has_dropped_since_its_baseline(released, tmp_path):
    path = released / "baseline.json"
    path.write_bytes(baseline_text(structs.replace(read_baseline(path), profile="quick")))
    held = {case.key for case in read_baseline(path).cases if case.game in IN_PYTHON and case.perturbation != "hurried"}
    assert held - {case.key[1:] for case in cases(tmp_path, profile="quick")}
    assert held <= {case.key[1:] for case in cases(tmp_path, baseline=str(path))}


def test_a_finished_run_of_the_first_battery_gains_no_study_by_being_resumed(released, capsys):
    with FakeServer(answer) as server:
        result = hb.run(model="probe", url=server.url, resume=True)
        assert not server.requests
    assert stored(result).battery == 1 and "bomb_task" not in stored(result).studies
    assert "earlier version of the battery" in "".join(capsys.readouterr())


OWN_GAME = """\
from dataclasses import dataclass
import pytest_humanbench as hb

@dataclass(frozen=True)
class Mine(hb.Game):
    id = "centipede"
    domain = "strategy"

    async def play(self, table):
        await table.seat("Rules.").ask("fair", "How much?", hb.Amount(1, 7))

@hb.finding(Mine(), kind="level")
def test_level(sample, anchors):
    hb.assert_equivalent(sample.answers("fair"), anchors["centipede.harm"])
"""


@pytest.mark.parametrize("name", ["centipede.toml", "test_mine.py"])
def test_a_projects_own_study_stands_in_place_of_a_packaged_one(tmp_path, name):
    study = f'{OWN.replace("housing", "strategy")}[findings.level]\nkind = "level"\nanchor = "centipede.harm"'
    in_python = name.endswith(".py")
    if in_python:
        write(tmp_path / "studies" / name, OWN_GAME.replace("centipede.harm", "ml2_side_effect.harm"))
    else:
        write(tmp_path / "studies" / name, study)
        write(tmp_path / "anchors" / name, (ROOT / "anchors" / "ml2_side_effect.toml").read_text())
    selection = ("--humanbench-game=centipede", "--humanbench-game=dictator", "--humanbench-profile=release")
    finished = run_pytest(tmp_path, SUITES, "studies", f"--model={RANDOM}", *selection)
    assert finished.code == 0, finished.output
    results = finished.results(RANDOM)
    own = {each["id"] for each in results["findings"] if each["game"] == "centipede"}
    assert own - {"centipede.robustness"} == {"centipede.level"}
    assert results["extra"] == ["centipede"] and results["likeness"] is None
    assert "packaged" not in json.dumps(results["claims"])


@pytest.mark.parametrize("id", ["ml2_side_effect", "ml1_reciprocity", "allocation_charness2002", "ml1_gambler"])
def test_a_questionnaires_short_cuts_plan_what_playing_it_would(id, monkeypatch):
    async def check():
        planner, model = Planner(roster), roster.models[MODEL]
        for perturbation in design.perturbations.values():
            cell = Cell(MODEL, game, 30, perturbation, wordings=3)
            short, whole = await planner._rehearsal(cell), await rehearse(game, model.prompter(cell), wordings=3)
            assert replace(short, longest=whole.longest) == whole
            assert (short.longest.user, short.longest.sampling) == (whole.longest.user, whole.longest.sampling)
        planned = await planner.plan(cell := Cell(MODEL, game, 30, wordings=3))
        units = (await planner.fingerprint(planned)).units
        played = [
            await unit_fingerprint(game, model.prompter(cell), n, 1, planned.wording_of(n), 3) for n in range(1, 31)
        ]
        assert units.startswith(b"".join(played))
        monkeypatch.setattr(type(game), "fixed_questions", lambda _: None)
        assert planned.extent == await survey(game)

    settings = Settings(model=(MODEL,))
    roster, design = make_roster(settings), Design.load(settings)
    game = next(each.games[-1] for each in packaged_findings().values() if each.game == id)
    asyncio.run(check())


def test_a_dry_run_starts_no_worker(tmp_path):
    run = run_pytest(
        tmp_path, SUITES / "social" / "test_dictator.py", "--model=classical:random", "--humanbench-dry-run", "-n", 2
    )
    assert run.code == 0 and "Dry run" in run.output and "workers" not in run.output, run.output
