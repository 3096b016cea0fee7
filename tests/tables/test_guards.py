"""Limits, text that must stay text, and files that must not be replaced."""

import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import openpyxl
import pytest

from pytest_humanbench.tables import limits, rows, scans

HEADER = '<row r="1"><c t="inlineStr"><is><t>x</t></is></c></row>'
ANSWER = "<c><v>1</v></c>"


def workbook(body):
    openpyxl.Workbook().save(empty := io.BytesIO())
    namespace = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    sheet = f'<worksheet xmlns="{namespace}"><sheetData>{HEADER}{body}</sheetData></worksheet>'
    with zipfile.ZipFile(empty) as source, zipfile.ZipFile(data := io.BytesIO(), "w") as target:
        for name in source.namelist():
            target.writestr(name, sheet if name.endswith("sheet1.xml") else source.read(name))
    return data.getvalue()


PAST_A_LIMIT = {
    "a far row": (lambda: workbook(f'<row r="2000000000">{ANSWER}</row>'), "", "1,048,576 rows"),
    "a far row out of order": (lambda: workbook(f'<row r="2000000000"/><row r="2">{ANSWER}</row>'), "", "576 rows"),
    "a sheet's many columns": (lambda: workbook(f"<row>{ANSWER * 20_000}</row>"), "", "16,384 columns"),
    "a sheet's empty columns": (lambda: workbook(f"<row>{'<c/>' * 2_000_000}</row>"), "", "16,384 columns"),
    "a sheet's endless row": (lambda: workbook(f"<row><c><v>{'1' * 5_000_000}</v></c></row>"), "", "than 4 MB"),
    "rows": (lambda: "x\n" + "1\n" * 5_000_001, "", "5,000,000 rows"),
    "wide rows": (lambda: "x_1,x_2\n" + "1,1\n" * 2_500_001, "--human-column x_*", "5,000,000 rows"),
    "columns": (lambda: "x" + ",y" * 60_000 + "\n1\n", "", "50,000 columns"),
    "a cell": (lambda: "x,y\n1," + "a" * (2**20 + 1), "", "cell of more than 1 MB"),
    "a late quoted cell": (lambda: "x,y\n" + "1,a\n" * 300_000 + '1,"' + "a," * 2**20 + '"', "", "more than 1 MB"),
    "a row": (lambda: 'x,y\n1,"' + "a," * 2**21 + '"', "", "row of more than 4 MB"),
    "counts": (lambda: "x,n\n1,3000000\n2,1e300\n", "--count n", "more than 5,000,000"),
    "rounds": (lambda: ",".join(f"x_{n}" for n in range(1001)) + "\n1" + ",1" * 1000, "--human-column x_*", "rounds"),
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused(lab, case):
    content, options, message = PAST_A_LIMIT[case]
    said = lab.refusal(content(), options)
    assert message in said and "the limit" in said


def test_input_at_a_limit_is_read(lab, monkeypatch):
    assert lab.people(workbook(f'<row r="1048576">{ANSWER}</row>')) == (1, 1)
    monkeypatch.setattr(limits, "MAX_ROWS", 500)
    assert lab.people("x\n" + "1\n" * 500)[0] == 500
    assert "500 rows" in lab.refusal("x\n" + "1\n" * 500 + "1")
    monkeypatch.setattr(limits, "MAX_BYTES", 100)
    assert "is larger than" in lab.refusal("x\n" + "1\n" * 500)


@pytest.mark.parametrize("options", ["--by arm", "--by arm --exclude arm=0"])
def test_too_many_conditions(lab, options):
    content = "arm,x\n" + "".join(f"{arm},1\n" for arm in range(60))
    assert "limit is 50 conditions" in lab.refusal(content, options, content)


def test_a_late_breach_is_found_before_the_rows_are_read(lab, monkeypatch):
    monkeypatch.setattr(scans, "_FEWEST_ROWS", 0)
    top = "arm,t,x\n" + "a,1,1\n" * 3000
    fifty = top + "".join(f"{arm},1,1\n" for arm in range(49))
    Path("t.csv").write_text(fifty + "A ,1,1\narm,t,x\nTotal,,9\n")
    command = "anchor import t.csv --column x --range 0 10 --margin 1 --unit arm"
    assert lab.run(f"{command} --by arm")[0] == 0
    monkeypatch.setattr("pytest_humanbench.tables.answers.read_columns", None)
    Path("t.csv").write_text(fifty + "b,1,1\n")
    assert "limit is 50 conditions" in lab.run(f"{command} --force --by arm")[2]
    Path("t.csv").write_text(top + "".join(f"a,{round},1\n" for round in range(1001)))
    assert "1,000 rounds" in lab.run(f"{command} --force --round t")[2]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_an_encoding_is_told_from_a_part_of_the_file(lab, monkeypatch, encoding):
    monkeypatch.setattr(rows, "_PART", 16)
    for padding in range(4):
        content = "city,x\n" + "a" * padding + "Bonn,9\n" * 30 + "Köln€,1\n" * 30
        assert lab.people(content.encode(encoding), "--human-where city=Köln€") == (30, 1)


def test_json_is_valid_in_an_ascii_locale(tmp_path):
    (tmp_path / "größe.csv").write_text("arm,x\nGröße 😀,1\nGröße 😀,2\nGröße 😀,NA\n", encoding="utf-8")
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": "ascii"}
    command = "-m pytest_humanbench compare größe.csv größe.csv --column x --by arm --range 0 5 --margin 1 --json"
    done = subprocess.run(
        [sys.executable, *command.split()], cwd=tmp_path, env=os.environ | locale, capture_output=True
    )
    found = json.loads(done.stdout.decode("ascii"))
    assert found["condition"] == "grösse 😀" and "±" in found["outlook"]


@pytest.mark.parametrize("command", ["compare t.csv t.csv", "compare t.csv t.csv --json", "anchor import t.csv"])
@pytest.mark.parametrize(
    "options", ["--column x --by arm", "--column zzz", "--column x --where arm=zzz", "--column arm"]
)
def test_a_tables_text_stays_text(lab, command, options):
    odd = '"\x1b[2J\x9b\n::error::a"'
    Path("t.csv").write_text(f"arm,x,{odd}\n{odd},1,0\n{odd},2,0\nb,3,0\nb,3,0\n", encoding="utf-8")
    _, out, err = lab.run(f"{command} {options} --range 0 5 --margin 1")
    said = out + err
    assert "error" in said and "\x1b" not in said and "\x9b" not in said
    assert not any(line.lstrip().startswith("::") for line in said.splitlines())


def test_a_plot_replaces_only_our_own(lab):
    plot, content = Path("plot.svg"), "x\n1\n2\n"
    assert lab.read(content, "--plot plot.svg") and lab.read(content + "3\n", "--plot plot.svg")
    plot.write_bytes(edited := plot.read_bytes().replace(b"people", b"Menschen"))
    assert "--force" in lab.refusal(content, "--plot plot.svg") and plot.read_bytes() == edited
    assert lab.read(content, "--plot plot.svg --force") and plot.read_bytes() != edited


def test_an_input_is_never_replaced(lab):
    Path("anchors").mkdir()
    for table in (svg := Path("table.svg"), toml := Path("anchors/own.toml")):
        table.write_text("x\n1\n2\n")
    assert "never replaced" in lab.refusal(svg, "--plot anchors/../table.svg --force")
    assert lab.run(f"anchor import {toml} --column x --range 0 5 --margin 1 --force")[0] == 4
    assert svg.read_text() == toml.read_text() == "x\n1\n2\n"
