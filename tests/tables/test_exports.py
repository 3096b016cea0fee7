"""The layouts, labels and codes that lab software writes."""

import csv
import io
import json
from pathlib import Path

import pandas
import pyreadstat
import pytest

from pytest_humanbench.people.anchors import read_anchors


def quoted(rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def lines(*answers):
    return quoted([["x"], *([each] for each in answers)])


@pytest.mark.parametrize(
    "top",
    [
        "V1,V2,x,\nResponseID,Finished,How much do you give?,",
        "CASE,FINISHED,x\nInterview number,Reached the last page,Gift: amount",
        "Respondent ID,Collector ID,x\n,,Open-Ended Response",
        "ResponseId,Done,x\nResponse ID,Done,Gift",
        "ResponseId,Done,x\nWho,Finished,Gift\ntext,flag,points",
    ],
)
def test_further_header_rows_are_skipped_aloud(lab, top):
    end = "," * top.endswith(",")
    found = lab.read(f"{top}\n" + "".join(f"{100 + row},1,{row}{end}\n" for row in range(5)))
    assert (found["human_units"], found["anchor"]) == (5, 2) and "header row" in str(found["warnings"])


def test_previews_are_found_under_qualtrics_old_names(lab):
    content = "V1,V2,V7,x\nResponseID,ResponseSet,Status,Gift\nR_1,Default,1,9\nR_2,Default,0,1\nR_3,Default,0,2\n"
    assert lab.people(content) == lab.people(content, "--human-where Status=0") == (2, 1.5)


def test_a_first_row_of_data_is_no_header(lab):
    assert "row 2" in lab.refusal("name,x\nann,six\nbob,2\ncy,3\n")
    content = "treatment,x\ntreatment,yes\ncontrol,no\ntreatment,no\n"
    assert lab.people(content, "--share-of yes", content) == (3, 0.3333)


@pytest.mark.parametrize("end", ["END OF FILE", "END OF FILE,"])
def test_an_end_mark_is_no_row(lab, end):
    assert lab.people(f"rt,x\n1,1\n{end}\nrt,x\n1,2\n{end}\n") == (2, 1.5)


def ztree(date):
    blocks = [
        "1 globals Period NumPeriods|1 globals 1 1",
        "1 subjects Period Subject Quiz|1 subjects 1 1 7|1 subjects 1 2 7",
        "2 subjects Period Subject x|2 subjects 0 1 9|2 subjects 0 2 9",
        "2 subjects Period Subject x|2 subjects 1 1 1|2 subjects 1 2 3",
        "3 subjects Period x Subject Rate|3 subjects 1 3 1 1.250|3 subjects 1 - 2 -",
        "3 session Subject FinalProfit|3 session 1 30",
    ]
    return "".join(f"{date} {row}\r\n" for block in blocks for row in block.split("|")).replace(" ", "\t")


def test_ztree(lab):
    assert lab.people(ztree("260302_1000"), "--human-unit Subject") == (2, 2.5)
    assert lab.people(ztree("260302_1000") + ztree("260303_0900"), "--human-unit Subject") == (4, 2.5)
    assert lab.people(ztree("260302_1000"), "--human-where ztree.treatment=2") == (2, 2)
    assert "Did you mean 'Quiz'" in lab.refusal(ztree("260302_1000"), "--human-column Quizz")
    both = ztree("260302_1000") + "260302_1000\t3\tsummary\tPeriod\tx\n260302_1000\t3\tsummary\t1\t8\n"
    assert "--sheet" in lab.refusal(both)
    assert lab.people(both, "--human-sheet summary") == (1, 8)


def jspsych(*responses, before=1):
    others = [["j", "html-keyboard-response"]] * before + [['{"Q0": 4}', "survey-likert"]]
    return quoted([["response", "trial_type"], *others, *([each, "survey-text"] for each in responses)])


@pytest.mark.parametrize(("column", "before"), [("gift", 1), ("response.gift", 700)])
def test_a_json_key_names_a_column(lab, column, before):
    content = jspsych(*(json.dumps({"gift": gift, "why": "a, b; c"}) for gift in ("1", 2, "", None)), before=before)
    assert lab.people(content, f"--human-column {column}") == (2, 1.5)
    assert "Did you mean 'gift'" in lab.refusal(content, "--human-column gifts")


def test_json_that_leaves_a_doubt(lab):
    assert "row 5" in lab.refusal(jspsych('{"x": 1}', '{"x": 2, "why": "cut'))
    twice = quoted([["shown", "response"], ['{"x": 9}', '{"x": 1}']])
    assert "'shown.x' or 'response.x'" in lab.refusal(twice)
    assert lab.people(twice, "--human-column response.x") == (1, 1)


LABELS = {"arm": {1: "Gain", 2: "Loss"}, "x": {0: "None", 8: "No answer"}}


def spss(path, **options):
    frame = pandas.DataFrame({"arm": [1, 1, 1, 2, 2, 2, 2], "x": [0, 1.125, 9, 3, 4, None, 8]})
    pyreadstat.write_sav(frame, path, variable_value_labels=LABELS, missing_ranges={"x": [9]}, **options)


def stata(path, **options):
    frame = pandas.DataFrame({"arm": [1, 1, 1, 2, 2, 2, 2], "x": [0.0, 1.125, "a", 3.0, 4.0, None, "a"]})
    labels = {"arm": LABELS["arm"]}
    pyreadstat.write_dta(frame, path, variable_value_labels=labels, missing_user_values={"x": ["a"]}, **options)


@pytest.mark.parametrize(
    ("write", "options"), [(spss, {}), (spss, {"compress": True}), (stata, {}), (stata, {"version": 12})]
)
def test_spss_and_stata(lab, monkeypatch, write, options):
    monkeypatch.setattr("pytest_humanbench.tables.datasets._CELLS_AT_ONCE", 6)
    write(path := Path("people.data"), **options)
    assert lab.people(path) == (4, 2.0312)
    assert lab.people(path, "--human-where arm=loss") == lab.people(path, "--human-where arm=2") == (2, 3.5)
    for one, other in (("gain", "loss"), ("1", "2")):
        found = lab.read(path, "--by arm", f"arm,x\n{one},1\n{other},1\n")
        assert {each["condition"]: each["anchor"] for each in found["conditions"]} == {one: 0.5625, other: 3.5}
    assert "damaged" in lab.refusal(path.read_bytes()[:150])


def test_a_list_of_keys(lab):
    never = lines(*"nnnn")
    assert lab.people(lines("['y']", '["y"]', "[u'y', u'y']", "['n']", "[]", "None"), "--share-of y", never) == (
        4,
        0.75,
    )
    both = lines("['y', 'n']", "['n']")
    assert "--list-item" in lab.refusal(both, "--share-of y", never)
    assert lab.people(both, "--share-of y --list-item first", never) == (2, 0.5)
    assert lab.people(lines("[3]", "[4.5]")) == (2, 3.75)


@pytest.mark.parametrize("code", ["-9", "-1", "-77", "99", "9", "Don't know", "k.A.", "timeout"])
def test_a_code_for_no_answer_is_not_the_other_choice(lab, code):
    content = lines(1, 1, 2, code)
    said = lab.refusal(content, "--share-of 1", content)
    assert "--missing" in said and "--valid" in said
    assert lab.people(content, f'--share-of 1 --missing "{code}"', content) == (3, 0.6667)
    assert lab.people(content, f'--share-of 1 --valid "{code}"', content) == (4, 0.5)


@pytest.mark.parametrize(("code", "bounds"), [("-99", "-100 100"), ("-9", "-10 10"), ("999", "0 1000")])
def test_a_code_within_the_range(lab, code, bounds):
    content = lines(*range(11), code)
    assert f"--missing {code}" in lab.refusal(content, f"--range {bounds}")
    assert lab.people(content, f"--range {bounds} --missing {code}") == (11, 5)
    assert lab.people(content, f"--range {bounds} --valid {code}")[0] == 12


def test_a_number_among_its_neighbours_is_an_answer(lab):
    assert lab.people(lines(*range(0, 100, 5), 99, 77), "--range 0 100")[0] == 22
    assert lab.people(lines(*range(-5, 6), -9), "--range -10 10")[0] == 12


@pytest.mark.parametrize(
    ("sample", "humans", "chosen"),
    [
        ("no no", "y n", "y"),
        ("yes no", "y n", "y"),
        ("left right", "left right weiss-ich-nicht", "left"),
        ("1 2", "1 2 0", "1"),
        ("a b", "a b", "c"),
    ],
)
def test_labels_that_do_not_match_are_never_compared(lab, sample, humans, chosen):
    assert "--valid" in lab.refusal(lines(*humans.split()), f"--share-of {chosen}", lines(*sample.split()))


@pytest.mark.parametrize(
    ("sample", "humans", "options"),
    [
        ("n n", "y n", "--share-of y"),
        ("y y", "y n", "--share-of y"),
        ("yes no", "1 0", "--share-of 1"),
        ("1 -1", "1 -1", "--share-of 1"),
        ("A B", "A A B C", "--share-of A"),
        ("2 3 4", "1 2 4 5", "--share-of 4 --share-of 5"),
        ("accepted refused", "accepted refused", "--share-of accepted"),
        ("rock paper", "rock rock paper scissors", "--share-of rock --valid scissors"),
        ("left right", "1 2", "--sample-share-of left --human-share-of 1"),
    ],
)
def test_labels_that_match(lab, sample, humans, options):
    assert lab.people(lines(*humans.split()), options, lines(*sample.split()))[1] == 0.5


def test_a_label_of_one_side_must_occur_there(lab):
    options = "--sample-share-of y --human-share-of 1"
    assert "--valid yes" in lab.refusal(lines(1, 2), options, lines("yes"))
    assert lab.read(lines(1, 2), f"{options} --valid n", lines("n"))["estimate"] == 0


def test_a_scale_saved_as_its_labels(lab):
    content, numbers = lines("None", "some", "All", "All"), lines(1, 2, 3)
    assert "--labels" in lab.refusal(content, "--range 1 3", numbers)
    assert lab.people(content, "--range 1 3 --labels None,Some,All", numbers) == (4, 2.25)
    assert lab.people(content, "--labels None=0,Some=4 --labels All=10") == (4, 6)
    assert "one for each" in lab.refusal(content, "--range 1 5 --labels None,Some,All", numbers)


def crossed(*means):
    cells = zip(("give,low", "give,high", "take,low", "take,high"), means, strict=False)
    return "frame,stake,x\n" + "".join(f"{cell},{mean + row % 2}\n" for cell, mean in cells for row in range(20))


@pytest.mark.parametrize("by", ["--by frame --by stake", "--by stake --by frame"])
def test_factors_stay_crossed(lab, by):
    found = lab.read(crossed(1, 7, 7, 1), f"{by} --margin 2", crossed(7, 1, 1, 7))
    assert [each["verdict"] for each in found["conditions"]] == ["different"] * 4


def test_anchors_stay_crossed(lab):
    Path("pilot.csv").write_text(crossed(1, 2, 3, 4))
    assert lab.run("anchor import pilot.csv --column x --by frame --by stake --range 0 10 --margin 1")[0] == 0
    means = {anchor.id: anchor.mean for anchor in read_anchors(Path("anchors/pilot.toml"))}
    assert means == {"pilot.give_low": 1.5, "pilot.give_high": 2.5, "pilot.take_low": 3.5, "pilot.take_high": 4.5}


def test_conditions_that_are_named_differently_stop(lab):
    humans = crossed(1, 2, 3, 4)
    sample = humans.replace("\ntake", "\ntaking")
    said = lab.refusal(humans, "--by frame", sample)
    assert all(word in said for word in ("'take'", "'taking'", "--rename", "--shared-conditions"))
    assert len(lab.read(humans, "--by frame --by stake --rename taking=take", sample)["conditions"]) == 4
    assert lab.read(humans, "--by frame --shared-conditions", sample)["condition"] == "give"


@pytest.mark.parametrize("option", ["--column", "--human-divide-by", "--count", "--sheet"])
def test_an_option_of_one_value_is_not_dropped(lab, option):
    assert "takes one value" in lab.refusal("x,y\n1,2\n", f"{option} x {option} y")


def test_a_replaced_margin_is_said_aloud(lab):
    code, out, err = lab.compare(lines(1, 2), "--margin 1 --margin 2", lines(1, 2))
    assert (code, json.loads(out)["margin"]) == (0, 2) and "--margin is given more than once" in err


def test_a_key_in_a_matrix_question_names_a_column(lab):
    content = "response\n" + "".join(f'"{{""matrix"":{{""x"":{answer}}}}}"\n' for answer in (1, 2))
    assert lab.people(content) == lab.people(content, "--human-column matrix.x") == (2, 1.5)


def test_a_number_within_the_range_that_is_labelled_as_an_excuse_stops(lab, tmp_path):
    labels = {"x": {1: "Little", 8: "Don't know"}}
    path = tmp_path / "t.sav"
    pyreadstat.write_sav(pandas.DataFrame({"x": [1, 2, 6, 8]}), path, variable_value_labels=labels)
    assert "--missing 8" in lab.refusal(path)
    assert lab.people(path, "--human-missing 8") == (3, 3)
    assert lab.people(path, "--human-valid 8") == (4, 4.25)
