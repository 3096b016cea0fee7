"""The exports among the reference data give their known numbers of people and means."""

import pytest

LIKERT = "--labels 'Strongly disagree,Disagree,Neutral,Agree,Strongly agree'"
# The file, its column, other options, the advice of the stop that comes first if any, and the people's number and mean.
CASES = [
    ("plain.csv", "gift", "", "", 60, 3.2),
    ("counts.csv", "answer", "", "--count count", 240, 3.0208),
    ("prolific_trials.csv", "gift", "", "", 50, 2.67),
    ("otree_wide.csv", "sent_amount", "", "", 25, 2.6),
    ("otree_app.csv", "group.sent_amount", "", "", 25, 2.6),
    ("qualtrics_legacy.csv", "Q1", "", "", 30, 2.1667),
    ("260302_1000.xls", "Contribution", "--unit Subject", "", 24, 3.4167),
    ("260302_1000.xls", "Contribution", "", "", 24, 3.4167),
    ("jspsych.csv", "gift", "", "", 30, 3.6333),
    ("jspsych.csv", "response.gift", "", "", 30, 3.6333),
    ("gifts.sav", "gift", "", "", 30, 3.4667),
    ("gifts.dta", "gift", "", "", 30, 3.4667),
    ("psychopy.csv", "key_resp.keys", "--share-of y", "", 400, 0.95),
    ("sosci_choice.tsv", "DG02", "--share-of 1", "--missing -9", 150, 0.6667),
    ("sosci.tsv", "DG01_01", "", "", 100, 2.99),
    ("gorilla.csv", "Response", "", "", 8, 5),
    ("forms_likert.csv", "The split was fair", "--range 1 5", LIKERT, 60, 3.3333),
]


@pytest.mark.parametrize(("file", "column", "options", "advice", "people", "mean"), CASES)
def test_an_export(lab, reference_data, file, column, options, advice, people, mean):
    table = reference_data / "cases/tables" / file
    options += f" --column '{column}'"
    if advice:
        assert advice.partition(" '")[0] in lab.refusal(table, options, table)
    assert lab.people(table, f"{options} {advice}", table) == (people, mean)


@pytest.mark.parametrize("by", ["--by frame --by stake", "--by stake --by frame"])
def test_crossed_factors(lab, reference_data, by):
    folder = reference_data / "cases/tables"
    found = lab.read(folder / "two_factors.csv", f"--column gift --margin 2 {by}", folder / "two_factors_swapped.csv")
    cells = sorted((each["human_units"], each["anchor"]) for each in found["conditions"])
    assert found["verdict"] == "different" and cells == [(20, 1.9), (20, 4.1), (20, 5.9), (20, 8.25)]


def test_every_table_of_counts_is_known_as_one(lab, reference_data):
    tables = sorted(reference_data.glob("human/judgement/*/counts.csv"))
    assert tables and all("--count count" in lab.refusal(table, "--human-column answer") for table in tables)
