"""A table of participants may hold real people. What the study does not use of it must reach no file."""

import json
import re
from itertools import product
from random import Random

import numpy as np
import pandas as pd
import pytest

import pytest_humanbench as hb
from pytest_humanbench.cli import main
from pytest_humanbench.lab.store import read_units
from pytest_humanbench.reports.paper.privacy import without_person
from pytest_humanbench.reports.paper.small_groups import Respondents, withheld_groups
from support.fake_server import FakeServer, prompt_of
from support.study_files import study_of, write_study

STUDY = """
format = 2

[participants]
file = "people.csv"
persona = "You are {age}."

[items.support]
question = "How far do you support it?"
range = [1, 5]

[findings.groups]
kind = "subgroups"
by = "region"
answers = "answers.csv"

[findings.owners]
kind = "effect"
condition = { home = "owns" }
above = "home=rents"
"""
PEOPLE = "prolific_pid,surname,email,age,region,home,illness\n" + "".join(
    f"Secret{at},Secret,secret{at}@example.org,{20 + at % 3},r{at % 2},{'owns' if at < 9 else 'rents'},secret\n"
    for at in range(24)
)
FREE_TEXT = '[items.who]\nquestion = "Who are you?"\nfree_text = true\n\n'
ANSWERS = "prolific_pid,email,support\n" + "".join(
    f"secret{at},secret{at}@example.org,{5 - at % 5}\n" for at in range(21)
)


def test_unused_columns_and_single_answers_reach_no_file_and_ids_still_pair(project, monkeypatch):
    monkeypatch.setattr("pytest_humanbench.reports.paper.export.figure_files", lambda table: {"pdf": b""})
    path = write_study(project / "studies", STUDY, people=PEOPLE, answers=ANSWERS)
    result = hb.run(path, model="classical:random", perturbation="baseline", units=24, wordings=1)
    exclusion = ["--exclude", "email=secret20@example.org,secret99@example.org"]
    assert main(["export", "reports", "--people", "studies/answers.csv", "--combine", *exclusion]) == 0

    for file in (*project.glob("reports/**/*.*"), *project.glob("paper/**/*.*")):
        assert file.is_dir() or b"secret" not in file.read_bytes().lower(), file
    (cell,) = json.loads((result.folder / "results.json").read_bytes())["cells"]
    stored = {name for unit in read_units(result.folder, cell["id"], 24) for name in unit.decisions[0].columns}
    assert stored == {"participant_row", "age", "region", "home"}
    assert result.findings.set_index("id").units["study.owners"] > 0

    comparisons = [each for case in result._stored.cases() for each in case.evidence.comparisons]
    rules = {each.rule.aspect: each.rule for each in comparisons if each.method == "subgroups"}
    assert not rules["individuals"].answers and not rules["individuals"].personas
    assert rules["variety"].answers["r0"] == [1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 5]

    combined = pd.read_csv("paper/tables/further-1.csv").iloc[0]
    assert (combined.people, combined.estimate, combined.worth) == (20, pytest.approx(3), 0)
    methods = (project / "paper/methods.md").read_text(encoding="utf-8")
    assert all(part in methods for part in ("worth no participants", "Science, 382, 669–674", "Subgroups are held"))
    assert "dropped 1 of 21 rows by their email" in methods
    assert "You are {age}." in methods and not re.search(r"You are \d", methods)
    (data,) = project.glob("paper/data/*.csv")
    assert stored.intersection(pd.read_csv(data)) == {"participant_row"}

    # Ten people live in r1, and the mean of all would give theirs away beside r0's.
    assert list(result.tables().described["groups_region_variety_1"].frame.group) == ["(2 groups withheld)"]
    (people,) = pd.read_csv("paper/tables/study-effects.csv").query("source == 'people'").itertuples()
    assert pd.isna(people.difference) and "no column" in people.remark


def test_groups_that_are_large_enough_are_shown(project):
    answers = ANSWERS + "secret21,secret21@example.org,2\n"
    path = write_study(project / "studies", STUDY, people=PEOPLE, answers=answers)
    result = hb.run(path, model="classical:random", perturbation="baseline", units=24, wordings=1)
    table = result.tables().described["groups_region_variety_1"]
    assert list(table.frame.group) == ["r0", "r1"]
    (axes,) = table.figure().axes
    assert [1, 1] in [list(line.get_xdata()) for line in axes.lines]


@pytest.mark.parametrize(
    ("sizes", "everybody", "withheld"),
    [
        ({"a": 11, "b": 40}, 51, ""),
        ({"a": 1, "b": 12, "c": 40}, 53, "ab"),
        ({"a": 5, "b": 6, "c": 12}, 23, "ab"),
        ({"a": 16, "b": 60}, 80, "a"),
        ({"a": 39, "ab": 60}, 80, ""),
        ({"a": 59, "ab": 60}, 80, "a"),
        ({"ab": 39, "b": 20}, 40, ["ab"]),
    ],
)
def test_withheld_groups_are_never_too_few_together(sizes, everybody, withheld):
    """Each letter of a name is a region."""
    groups = [*(Respondents({"region": tuple(name)}, size) for name, size in sizes.items()), Respondents({}, everybody)]
    places = withheld_groups(groups, [[{"region": letter} for letter in "abcd"]])
    assert {list(sizes)[at] for at in places} == set(withheld)


@pytest.mark.parametrize("seed", range(30))
def test_no_shown_group_less_two_others_within_it_is_a_few_people(seed):
    random, traits = Random(seed), {"side": "ab", "home": "xyz", "age": "pq"}
    kinds = [dict(zip(traits, values, strict=True)) for values in product(*traits.values())]
    counts = np.array([random.choice([1, 2, 12, 30]) for _ in kinds])

    def members(where):
        return np.array([all(kind[name] in values for name, values in where.items()) for kind in kinds], int)

    def drawn():
        names = random.sample(sorted(traits), random.choice([1, 2]))
        return {name: tuple(random.sample(traits[name], random.randrange(1, len(traits[name])))) for name in names}

    groups = [Respondents(where, members(where) @ counts) for where in ({}, *(drawn() for _ in range(7)))]
    withheld = withheld_groups(groups, [kinds])
    shown = [members(each.where) for at, each in enumerate(groups) if at not in withheld]
    left = [whole - one - other for whole, one, other in product(shown, [0, *shown], [0, *shown])]
    assert min(each @ counts for each in left if each.min() >= 0 and each.any()) >= 11


def test_large_groups_of_nearly_one_size_are_shown_if_they_overlap():
    traits = [f"trait {at}" for at in range(6)]
    groups = [Respondents({}, 200), *(Respondents({name: ("a",)}, 100 + at) for at, name in enumerate(traits))]
    assert withheld_groups(groups, [[{name: "a"}, {name: "b"}] for name in traits]) == set()


def test_a_missing_answer_in_another_part_of_the_design_withholds_nothing():
    everybody = [Respondents({}, 40, "first"), Respondents({}, 39, "second")]
    sexes = [Respondents({"sex": ("f",)}, 19, "second"), Respondents({"sex": ("m",)}, 20, "second")]
    assert withheld_groups([*everybody[::-1], *sexes], [[{"sex": "f"}, {"sex": "m"}]]) == set()


LEVEL = '[findings.{0}]\nkind = "level"\ncondition = {{ {1} = "{0}" }}\nanchor = "made_up.{0}"\n'
BY = '[findings.groups]\nkind = "subgroups"\nanswers = "answers.csv"\nby = '


def shown_of_people(project, findings, places, is_within=False):
    """The sizes of the groups whose mean is in some table. `places` count people by country and state."""
    study = STUDY.partition("[findings")[0] + findings
    if is_within:
        study = study.replace("format = 2", 'format = 2\nwithin = ["cause"]').replace(" it?", " {cause}?")
        study += '[factors.cause]\ncosts = "this"\ndemand = "that"\n'
    rows = [place for place, count in places.items() for _ in range(count)]
    people = "pid,country,state,age\n" + "".join(f"p{at},{place},20\n" for at, place in enumerate(rows))
    causes = [",costs", ",demand"] if is_within else [""]
    answers = f"pid,country,state,support{',cause' * is_within}\n" + "".join(
        f"p{at},{place},{1 + at % 5}{cause}\n" for at, place in enumerate(rows) for cause in causes
    )
    path = write_study(project / "studies", study, people=people, answers=answers)
    if "anchor" in findings:
        options = ["--study", str(path), "--citation", "Made up", "--unit", "pid"]
        assert main(["anchor", "import", "studies/answers.csv", *options]) == 0
    result = hb.run(path, model="classical:random", perturbation="baseline", units=len(rows), wordings=1)
    tables = result.tables(people=None if is_within else "studies/answers.csv")
    means = tables.means.frame.query("source == 'people'").dropna(subset="mean")
    return {*means.n, *(n for each in tables.described.values() for n in each.frame.n.dropna())}


@pytest.mark.parametrize(
    ("findings", "shown_if_few", "shown_if_many"),
    [
        (LEVEL.format("us", "country") + LEVEL.format("texas", "state"), {32, 72}, {30, 42, 82}),
        (f'{BY}"state"\n' + LEVEL.format("texas", "state"), {40, 72}, {12, 30, 40, 82}),
        (f'{BY}["state", "country"]\n', {32, 40, 72}, {12, 30, 40, 42, 82}),
    ],
)
@pytest.mark.parametrize("in_ohio", [2, 12])
def test_tables_do_not_give_a_small_group_away_between_them(project, findings, shown_if_few, shown_if_many, in_ohio):
    shown = shown_of_people(project, findings, {"uk,wales": 40, "us,texas": 30, "us,ohio": in_ohio})
    assert shown == (shown_if_few if in_ohio < 11 else shown_if_many)


def test_a_group_that_the_model_never_played_hides_nobody(project):
    """The table's mean of all is that of its own rows."""
    people = "state,age\n" + "ohio,20\n" * 200 + "texas,20\n" * 200 + "maine,20\n"
    states = ["ohio"] * 3 + ["texas"] * 60 + ["maine"] * 11
    answers = "state,support\n" + "".join(f"{state},{1 + at % 5}\n" for at, state in enumerate(states))
    study = STUDY.partition("[findings")[0] + f'{BY}"state"\n'
    path = write_study(project / "studies", study, people=people, answers=answers)
    result = hb.run(path, model="classical:random", perturbation="baseline", units=24, wordings=1)
    assert list(result.tables().described["groups_state_differences_1"].frame.group) == ["(2 groups withheld)"]


def test_a_person_with_a_blank_is_not_what_the_groups_leave_of_everybody(project):
    assert shown_of_people(project, f'{BY}"country"\n', {"uk,wales": 40, "us,texas": 30, ",": 1}) == {71}


@pytest.mark.parametrize(("abroad", "shown"), [(1, {40}), (11, {39, 50})])
def test_a_group_over_all_parts_within_participants_is_held_against_each_part(project, abroad, shown):
    findings = "".join(LEVEL.format(*each) for each in [("costs", "cause"), ("demand", "cause"), ("us", "country")])
    assert shown_of_people(project, findings, {"us,texas": 39, "uk,wales": abroad}, is_within=True) == shown


def test_one_persons_answer_cannot_be_had_by_subtraction_and_no_name_is_repeated(project):
    study = (
        STUDY.partition("[findings")[0] + '[findings.most]\nkind = "effect"\ncondition = { home = "rents" }\nabove = 1'
    )
    rows = "".join(f"Secret{at},{20 + at % 3},{'rents' if at else 'owns'},{5 - at % 5}\n" for at in range(24))
    path = write_study(project / "studies", study, people=PEOPLE, answers="surname,age,home,support\n" + rows)
    result = hb.run(path, model="classical:random", perturbation="baseline", units=24, wordings=1)
    means = result.tables(people="studies/answers.csv", exclude="surname=Secret5").means
    assert dict(means.frame.query("source == 'people'").set_index("cell")["mean"].isna()) == {
        "all": False,
        "home = rents": True,
    }
    assert "withheld" in means.frame.remark.iloc[-1]
    assert "by their surname" in means.note and "Secret" not in means.note


@pytest.mark.parametrize("people", [None, "studies/answers.csv"])
@pytest.mark.parametrize("owners", [1, 6])
@pytest.mark.parametrize(
    "parts",
    [
        ['{ home = "rents" }', '"a"', '"b"'],
        ['{ home = "rents", side = "a" }', '{ home = "rents", side = "b" }', '{ side = ["a", "b"] }'],
        ['{ home = "rents" }', '{ home = ["rents", "owns"] }'],
    ],
)
def test_a_small_group_cannot_be_had_from_figures_that_are_cut_in_other_ways(project, parts, owners, people):
    """Each condition has that many owners, so that the two hold 2 or 12."""
    study = STUDY.partition("[findings")[0].replace(" it?", " {side}?") + '[factors.side]\na = "this"\nb = "that"\n'
    for number, part in enumerate(parts):
        study += f'[findings.f{number}]\nkind = "level"\ncondition = {part}\nanchor = "made_up.f{number}"\n'
    rows = "".join(f"{'ab'[at % 2]},{'owns' if at < 2 * owners else 'rents'},{1 + at % 5}\n" for at in range(60))
    path = write_study(project / "studies", study, people=PEOPLE, answers="side,home,support\n" + rows)
    assert main(["anchor", "import", "studies/answers.csv", "--study", str(path), "--citation", "Made up"]) == 0
    result = hb.run(path, model="classical:random", perturbation="baseline", units=24, wordings=1)
    remarks = result.tables(people=people).means.frame.query("source == 'people'").remark
    # With rows each condition's mean is shown, beside which its renters' would give six owners away.
    is_withheld = owners == 1 or (people and "side" in parts[0])
    assert remarks.str.contains("withheld").any() == bool(is_withheld)


def test_free_text_that_could_repeat_a_trait_is_withheld(project, monkeypatch):
    monkeypatch.setattr("pytest_humanbench.reports.paper.export.figure_files", lambda table: {"pdf": b""})
    study = STUDY.replace("{age}", "{email}").replace("[items.", f"{FREE_TEXT}[items.")
    path = write_study(project / "studies", re.sub(r"(?s)\[findings.groups.*?\n\n", "", study), people=PEOPLE)

    def answer(body):
        prompt = prompt_of(body)
        return "### 3" if "support it" in prompt else f"### I am {re.search(r'secret[0-9]+', prompt)[0]}"

    with FakeServer(answer) as server:
        result = hb.run(path, model="m", url=server.url, perturbation="baseline", units=24, wordings=1)
    assert "I am secret" in (result.folder / "decisions.csv").read_text()
    assert not [file for file in result.export("paper") if b"secret" in file.read_bytes()]


def test_a_prompt_with_a_trait_outside_its_persona_is_withheld(tmp_path):
    study = study_of(tmp_path, STUDY.replace("support it?", "support it, at {age}?"), people=PEOPLE)
    assert without_person("You are 21.\nHow far do you support it, at 21?", study).startswith("Withheld")


def test_units_that_were_stored_without_a_column_do_not_serve_a_finding_that_picks_by_it(tmp_path):
    def content(text):
        return next(iter(study_of(tmp_path, text, people=PEOPLE).games.values())).content

    without = STUDY.partition("[findings.owners]")[0]
    assert content(STUDY) != content(without) == content(without.replace('"region"', '"home"'))
