"""People are counted once, and only people are counted."""

import random
from hashlib import sha256

import pytest


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


def drawn(person):
    return sha256(str(person).encode()).hexdigest()[:12]


def trials(header, name):
    """10 people of 4 trials, with a mean of 3."""
    return table(header, ((name(who), trial, who % 5 + trial % 2 * 2) for who in range(10) for trial in range(4)))


@pytest.mark.parametrize(
    "column", ["PROLIFIC_PID", "workerId", "Participant Private ID", "subject_nr", "sona_id", "participant.code", "VP"]
)
@pytest.mark.parametrize("name", [drawn, str])
def test_people_are_counted_by_a_known_id(lab, column, name):
    assert lab.people(trials(f"{column},rt,x", name)) == (10, 3)


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("observation,rt,x", drawn),
        ("run_id,rt,x", str),
        ("id,rt,x", str),
        ("who,rt,x", "P{:02}".format),
        ("deltagare,trial,x", "abcdefghij".__getitem__),
        ("SESSION_ID,trial_index,x", drawn),
        ("group,round,x", str),
        ("survey_code,rt,x", str),
        ("osallistuja,rt,x", str),
    ],
)
def test_any_other_id_stops_and_either_answer_settles_it(lab, header, name):
    content, column = trials(header, name), header.partition(",")[0]
    said = lab.refusal(content)
    assert f"--unit {column}" in said and "--human-unit" in said and "--independent-rows" in said
    assert lab.people(content, f"--human-unit {column}") == (10, 3)
    assert lab.people(content, "--independent-rows") == (40, 3)


def test_numbers_that_may_restart_are_not_taken_for_one_person(lab):
    rows = [(session, who, trial, who + trial) for session in "ab" for who in range(4) for trial in (1, 2)]
    for order in (rows, sorted(rows, key=lambda row: row[1])):
        assert "--unit session --unit subject" in lab.refusal(table("session,subject,period,x", order))


def test_an_id_of_any_name_stops_in_shuffled_rows(lab):
    rows = [(who, (who + trial) % 5) for who in range(10) for trial in range(4)]
    random.Random(0).shuffle(rows)
    assert "--unit S" in lab.refusal(table("S,x", rows))


def test_a_column_that_restates_a_sorted_answer_is_no_id(lab):
    assert lab.people(table("kept,x", ((10 - row // 3, row // 3) for row in range(33)))) == (33, 5)


def test_rounds_without_any_id_stop(lab):
    content = table("round,x", ((round, who) for who in range(6) for round in (1, 2, 3)))
    assert "--where round=1" in lab.refusal(content)
    assert lab.people(content, "--human-where round=1") == (6, 2.5)


def test_rows_without_an_id_are_not_one_person(lab):
    content = trials("workerId,rt,x", lambda who: drawn(who) if who > 1 else "")
    assert "--exclude workerId=" in lab.refusal(content)
    assert lab.people(content, "--human-exclude workerId=")[0] == 8


PLAIN_COLUMNS = {
    "id": lambda row, draw: row,
    "STUDY_ID": lambda row, draw: drawn(row // 20),
    "session": lambda row, draw: drawn(row // 6),
    "lab_id": lambda row, draw: row // 6,
    "pair": lambda row, draw: row // 2,
    "country_code": lambda row, draw: "abcdef"[row // 10],
    "subject": lambda row, draw: draw.choice(["law", "law", "law", "economics", "physics"]),
    "participant": lambda row, draw: "human",
    "player_id": lambda row, draw: row % 2,
    "age": lambda row, draw: draw.randint(18, 40),
    "count": lambda row, draw: draw.randint(1, 30),
    "case_id": lambda row, draw: f"test_{row}",
    "computer": lambda row, draw: row % 12,
    "recorded": lambda row, draw: f"2026-03-{row // 6 + 1:02}",
    "stake": lambda row, draw: row // 6,
    "treatment": lambda row, draw: row % 10,
    "delta": lambda row, draw: row // 6 / 10,
    "siblings": lambda row, draw: draw.randint(0, 9),
    "trial": lambda row, draw: row,
    "round": lambda row, draw: draw.randint(1, 10),
    "test": lambda row, draw: draw.randint(0, 5),
    "status": lambda row, draw: draw.randint(1, 2),
    "mode": lambda row, draw: draw.choice(["pretest", "posttest"]),
    "model": lambda row, draw: ["llama3p1x70b", "qwen25x7binst", "gpt4omini0718"][row % 3],
}


@pytest.mark.parametrize("column", PLAIN_COLUMNS)
def test_a_row_for_each_person_is_read_as_it_is(lab, column):
    draw = random.Random(0)
    rows = [(PLAIN_COLUMNS[column](row, draw), draw.randint(0, 10)) for row in range(60)]
    assert lab.people(table(f"{column},x", rows))[0] == 60


def test_an_id_that_comes_once_in_each_condition_is_no_repeat(lab):
    content = table("id,arm,x", ((who, arm, who) for arm in "ab" for who in range(6)))
    assert lab.people(content, "--by arm", content) == (6, 2.5)


def otree(wide, regroup=False):
    """2 sessions of 3 pairs in 2 rounds. Each pair sends its number, and 2 more in round 2."""
    rows = []
    for session in ("s1", "s2"):
        for seat in range(6):
            groups = [seat // 2 + 1, seat % 3 + 1 if regroup else seat // 2 + 1]
            rounds = [(group, group + 2 * at, at + 1) for at, group in enumerate(groups)]
            own = (seat + 1, drawn((session, seat)), session)
            rows += [(*own, *rounds[0], *rounds[1])] if wide else [(*own, *each) for each in rounds]
    fields = ("group.id_in_subsession", "group.sent", "subsession.round_number")
    names = [prefix + field for prefix in (["trust.1.", "trust.2."] if wide else [""]) for field in fields]
    return table(",".join(["participant.id_in_session,participant.code,session.code", *names]), rows)


@pytest.mark.parametrize(("wide", "column"), [(True, "sent"), (True, "trust.*.group.sent"), (False, "group.sent")])
def test_a_groups_answer_counts_once(lab, wide, column):
    option = f"--human-column {column}"
    assert lab.people(otree(wide), option) == (6, 3)
    assert "--unit session.code --unit" in lab.refusal(otree(wide), f"{option} --human-unit participant.code")
    assert "formed anew" in lab.refusal(otree(wide, regroup=True), option)
    assert lab.people(otree(wide, regroup=True), f"{option} --human-unit session.code") == (2, 3)


@pytest.mark.parametrize(("wide", "column"), [(True, "trust_*_group_sent"), (False, "group_sent")])
def test_a_groups_answer_counts_once_after_r_renamed_the_columns(lab, wide, column):
    assert lab.people(otree(wide).replace(".", "_"), f"--human-column {column}") == (6, 3)


def test_otrees_group_numbers_restart_in_each_session(lab):
    assert lab.people(otree(False), "--human-column group.sent --human-unit group.id_in_subsession") == (6, 3)
    assert lab.people(otree(True), "--human-column trust.2.group.sent") == (6, 4)


def test_a_groups_answer_in_any_other_table_stops(lab):
    content = table("session,team,x", ((session, row // 3, row // 3) for session in "ab" for row in range(15)))
    assert "--unit session --unit team" in lab.refusal(content)
    assert lab.people(content, "--human-unit session --human-unit team") == (10, 2)


@pytest.mark.parametrize(
    ("header", "real", "test"),
    [
        ("CASE,MODE", "interview", "pretest"),
        ("RecordedDate,Status", "IP Address", "Survey Preview"),
        ("RecordedDate,Status", "0", "1"),
        ("n,DistributionChannel", "anonymous", "preview"),
        ("n,Participant Status", "complete", "preview"),
        ("n,session.is_demo", "0", "1"),
        ("n,participant._is_bot", "False", "True"),
        ("n,previewMode", "0", "1"),
        ("n,Testlauf", "nein", "ja"),
        ("n,participant.visited", "1", "0"),
    ],
)
def test_test_rows_are_left_out_aloud(lab, header, real, test):
    content = table(f"{header},x", [(row, real, row % 2) for row in range(6)] + [(6, test, 10), (7, test, 10)])
    found = lab.read(content)
    assert (found["human_units"], found["anchor"]) == (6, 0.5) and "dropped 2 rows" in str(found["warnings"])
    assert lab.people(content, f"--human-where '{header.partition(',')[2]}={real},{test}'")[0] == 8


@pytest.mark.parametrize("column", ["PROLIFIC_PID", "id"])
@pytest.mark.parametrize("testers", [("{{%PROLIFIC_PID%}}", "test1"), ("debugX7A2QP", "test_anna")])
def test_a_testers_id_is_nobodys(lab, column, testers):
    ids = [*map(drawn, range(4)), *testers]
    assert lab.people(table(f"{column},x", zip(ids, [1, 1, 2, 2, 9, 9], strict=True))) == (4, 1.5)


def test_rows_that_may_be_tests_stop(lab):
    content = table("practice,x", [("true", 9), ("false", 1), ("false", 2)])
    assert "--exclude practice=true" in lab.refusal(content)
    assert lab.people(content, "--human-exclude practice=true") == (2, 1.5)
    assert lab.people(content, "--human-where practice=true,false") == (3, 4)
    assert "--where session.is_demo=1" in lab.refusal("session.is_demo,x\n1,1\n1,2\n")


@pytest.mark.parametrize(
    ("content", "column"),
    [
        ("x,n\n0,10\n1,0\n2,5\n4,5\n", "n"),
        ('"","x","Freq"\n"1","0",10\n"2","2",5\n"3","4",5\n', "Freq"),
        ("x;Häufigkeit;Prozent\n4;5;25\n0;10;50\n2;5;25\nTotal;20;100\n", "Häufigkeit"),
        ("x,Anzahl\n0,10\n2,5\n4,5\n9,0\u00a0\n", "Anzahl"),
        ("x,chose_it\n0,10\n2,5\n4,5\n", "chose_it"),
        ("site,x,n_subjects\na,0,4\na,2,5\nb,0,6\nb,4,5\n", "n_subjects"),
    ],
)
def test_counts_stop_until_they_are_named(lab, content, column):
    assert "--count" in (said := lab.refusal(content)) and column in said
    assert lab.people(content, f"--count {column}") == (20, 1.5)


def test_counts_give_what_their_rows_of_people_give(lab):
    counted = [("a", 1, 12), ("a", 3, 9), ("b", 2, 7), ("b", 6, 14)]
    rows = table("arm,x", (row[:2] for row in counted for _ in range(row[2])))
    counts = table("arm,x,n", counted)
    assert lab.read(counts, "--by arm --count n", counts) == lab.read(rows, "--by arm", rows)


@pytest.mark.parametrize("rows", ["0,50\n2,25\n4,25", "0,0.5\n2,0.25\n4,0.25", "0,33.3%\n2,33.3%\n4,33.3%"])
def test_shares_are_neither_people_nor_counts(lab, rows):
    assert "add a column with the number of people" in lab.refusal(f"x,share\n{rows}\n")


@pytest.mark.parametrize("closing", ["M,2.33\nSD,1.53\nN,3", "Mittelwert:,2.3", ",\n,2.33\n,1.53", ",7"])
def test_statistics_under_a_table_are_nobodys(lab, closing):
    assert lab.people(f"id,x\n1,1\n2,2\n3,4\n{closing}\n") == (3, 2.3333)


@pytest.mark.parametrize("rows", ["F,1\nF,2\nF,4\nM,3", "Ann,1\nBo,2\nCy,4\nMax,3", "1,1\n2,2\n3,4\n,3"])
def test_a_last_person_is_no_statistic(lab, rows):
    assert lab.people(f"who,x\n{rows}\n") == (4, 2.5)


def test_responses_to_several_kinds_of_screen_stop(lab):
    rows = [row for who in range(6) for row in ((drawn(who), "button", 0, 0), (drawn(who), "slider", 1, who))]
    content, option = table("subject_id,trial_type,trial_index,response", rows), "--human-column response"
    assert "--where trial_type=slider" in lab.refusal(content, option)
    assert lab.people(content, f"{option} --human-where trial_type=slider") == (6, 2.5)


def test_finely_measured_people_are_not_counts(lab):
    draw = random.Random(0)
    assert lab.people(table("x,count", ((draw.random(), draw.randint(1, 9)) for _ in range(30))))[0] == 30


@pytest.mark.parametrize("count", ["2.5", "-1", "", "30%", "1.000"])
def test_what_is_no_count(lab, count):
    assert "row 3, column n" in lab.refusal(f"x,n\n1,4\n2,{count}\n", "--human-count n")


def test_a_count_that_neither_table_has(lab):
    assert "Neither table" in lab.refusal("x\n1\n2\n", "--count n")
