"""Files as people save them give the clean file's answers, or an error with the row and the cause."""

import math

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_humanbench.errors import UsageError
from pytest_humanbench.files import read_text
from pytest_humanbench.tables import columns
from pytest_humanbench.tables.answers import read_answers
from pytest_humanbench.tables.filters import Filter
from pytest_humanbench.tables.numbers import readings
from pytest_humanbench.tables.query import Query

CLEAN = "name,city,offer\nann,Zürich,2.5\nbob,Köln,10\ncy,Zürich,0\ndi,Zürich,1250.75\n"
ZURICH = [2.5, 0, 1250.75]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, column="offer", where=(), exclude=(), range=(-5000, 5000), **options):
        path = tmp_path / "table.csv"
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        filters = {"where": list(map(Filter.parse, where)), "exclude": list(map(Filter.parse, exclude))}
        return read_answers(Query(path, column, range, **filters, **options))

    return read


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": GERMAN,
    "Excel's separator line": "sep=;\n" + GERMAN,
    "thousands": GERMAN.replace("1250", "1.250"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows": GERMAN.replace("2,5", "2,50 €").replace("\n", "\r\n").encode("cp1252"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "combining accents": CLEAN.replace("ü", "u\u0308"),
    "title rows": '"Pilot" study, spring\noffer\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\nbob", "\n\n,,\n  \nbob") + ",,\n",
    "spaces and case": CLEAN.upper().replace(",", " , "),
    "a full stop after a label": CLEAN.replace("cy,Zürich", "cy,Zürich."),
    "currency": CLEAN.replace("2.5", "$2.50").replace("1250.75", '"$1,250.75"'),
    "a delimiter ends each row": CLEAN.replace("\n", ",\n").replace("offer,", "offer"),
    "two files joined": CLEAN.replace("\ncy", "\nname,city,offer\ncy"),
    "a total": CLEAN + "Total,Zürich,1253.25\n",
    "Qualtrics": CLEAN.replace("offer\n", 'offer\nName,City,"How much,\nif any?"\n"{""ImportId"":""QID1""}",x,y\n'),
}


@pytest.mark.parametrize("form", SAVED)
def test_each_form_gives_the_clean_answers(read, form):
    assert read(SAVED[form], where=["city=Zürich"]).values.tolist() == ZURICH


@given(st.text("äöüéèñøåç€’", min_size=1, max_size=2), st.sampled_from(["utf-8", "utf-16", "cp1252"]))
def test_labels_survive_each_encoding(tmp_path_factory, letters, encoding):
    path = tmp_path_factory.getbasetemp() / "encoded.csv"
    path.write_bytes(f"city,offer\nx{letters}x,1\nother,2\n".encode(encoding))
    query = Query(path, "offer", (0, 5), where=[Filter("city", "=", f"x{letters}x")])
    assert read_answers(query).values.tolist() == [1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["", "€", "é", "x€x", "city,offer\nxÉx,1\nother,2\n", "# charset=windows-1252\nKöln"])
def test_tiny_texts_survive_each_encoding(tmp_path, text, encoding):
    (tmp_path / "tiny.txt").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "tiny.txt") == text


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0", b"a\x81", "a = 1".encode("utf-16-le")])
def test_what_is_not_text_is_refused(tmp_path, data):
    (tmp_path / "study.toml").write_bytes(data)
    with pytest.raises(UsageError, match=r"study\.toml holds no plain text"):
        read_text(tmp_path / "study.toml")


def test_another_encoding_can_be_named(read):
    assert read("город,offer\nОмск,3\n".encode("cp1251"), where=["город=омск"], encoding="cp1251").values == [3]


def test_workbooks(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    for row in (["Pilot"], [], ["offer", "paid", "note"], [1.234, True], ["2,5", True, "x"], [3, False]):
        sheet.append(row)
    book.save(tmp_path / "table.csv")
    assert read(None, where=["paid=1"]).values.tolist() == [1.234, 2.5]
    book.copy_worksheet(sheet)["A4"] = "many"
    book.save(tmp_path / "table.csv")
    with pytest.raises(UsageError, match="Choose one with --sheet"):
        read(None)
    with pytest.raises(UsageError, match="row 4, column offer: 'many' is not a number"):
        read(None, sheet="data copy")


REFUSED = [
    ("a,offer\n1,2\n2,six\n3,x\n", "row 3, column offer: 'six' is not a number.*1 more row"),
    ("a,offer\n1,2\n2,9999\n", "row 3, column offer: '9999' is outside the range -5000 to 5000"),
    ("a,offer\n1,inf\n", "row 2.*not a number"),
    ("a,offer\n1,1e999\n", "row 2.*not a number"),
    ("a,offer\n1,2-3\n", "row 2.*not a number"),
    ("a,offer\n1,2 3\n", "row 2.*not a number"),
    ('a,offer\n1,2\n2,"1,250"\n', "row 3.*--decimal"),
    ("a;offer\n1;2\n2;1.250\n", "row 3.*--decimal"),
    ("a,offer\n1,$2\n2,€3\n", r"row 3.*is in €, but other rows in \$"),
    ("a,offer\n1,20%\n2,0.3\n", "row 3.*no per cent sign"),
    ("a,offer,note\n1,2,\n2,2,5,\n", "row 3 has 4 cells, but the header has 3"),
    ("a,offer\n1,2,5\n", "row 2 has 3 cells"),
    ("a,b,offer\n1,2,3\n2,2\n", "row 3 has 2 cells"),
    ('a,offer\n1,2\n"x,3\n4,5\n', "row 3: a quotation mark"),
    ("Offer,OFFER\n1,2\n", "could be column 1 .* or 2"),
    ("a,offre\n1,2\n", "no column 'offer'. Did you mean 'offre'"),
    ("a,offer\n", "no rows under its header"),
    ("", "is empty"),
    (b"PK\x03\x04 broken", "not an xlsx workbook"),
    (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0\0\0", "not an xlsx, SPSS or Stata file"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED)
def test_what_is_not_certain_is_refused(read, content, message):
    with pytest.raises(UsageError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "options", "value"),
    [
        ("a;offer\n1;1.250\n", {"decimal": ","}, 1250),
        ("a;offer\n1;1.250\n", {"decimal": "."}, 1.25),
        ("a;offer\n1;1.250\n2;0,5\n", {}, 1250),
        ("a;offer\n1;1,250\n2;0,5\n", {}, 1.25),
        ("a,offer\n1,1.250\n", {}, 1.25),
        ("offer\n2,5\n", {}, 2.5),
        ("offer\n−2\n", {}, -2),
        ("offer\n($2.50)\n", {}, -2.5),
        ("offer\n1\u202f250\n", {}, 1250),
        ("offer\n2.5E-1\n", {}, 0.25),
        ("offer\n25%\n", {}, 25),
        ("offer\n25%\n", {"range": (0, 1)}, 0.25),
        ("offer\n25\n", {"divide_by": "100"}, 0.25),
        ("offer\nYes\nno\n", {"share_of": ["yes"]}, 1),
    ],
)
def test_numbers(read, content, options, value):
    assert read(content, **options).values[0] == value


@given(
    st.integers(-(10**12), 10**12), st.sampled_from([".,", ",.", ", ", ".'"]), st.sampled_from(["{}", "€{}", "{} €"])
)
def test_written_amounts_read_back(cents, marks, form):
    text = form.format(f"{cents / 100:,.2f}".translate(str.maketrans(".,", marks)))
    assert readings(text)[0] == {marks[0]: cents / 100}


@given(st.text('offer,;\t"\n\r 01.-e%$\0é', max_size=40))
def test_any_text_gives_answers_in_range_or_a_message(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(f"offer{text}".encode())
    try:
        values = read_answers(Query(path, "offer", (0, 10))).values
    except UsageError as error:
        assert "any.csv" in str(error)
    else:
        assert all(math.isnan(value) or 0 <= value <= 10 for value in values)


def test_dropped_rows_are_counted(read):
    content = "age,offer\n17,1\n30,NA\n\n30,\n30,-99.0\n30,#N/A\n30,4\n"
    answers = read(content, exclude=["age<18"], missing=["-99"])
    assert answers.groups() == [[4]]
    for said in ("skipped 1 empty row", "dropped 1 of 6 rows with age<18", "dropped 4 rows without an answer"):
        assert said in " ".join(answers.notes)


@pytest.mark.parametrize(
    ("filter", "offers"),
    [
        ("paid=1", [1, 2]),
        ("paid=no", [3]),
        ("arm=a,B", [1, 2]),
        ("arm=c, d", [3]),
        ("arm!=a", [2, 3]),
        ("offer>1", [2, 3]),
    ],
)
def test_filters(read, filter, offers):
    assert read('arm,paid,offer\na,1.0,1\nb,TRUE,2\n"c, d",0,3\n', where=[filter]).values.tolist() == offers


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": ["arm=gian"]}, "no row has 'gian' in column arm. Did you mean 'gain'"),
        ({"where": ["arm"]}, "not a filter"),
        ({"where": ["offer>9"]}, "no row is left"),
        ({"unit": ["who"]}, "row 3, column who: '' names no unit"),
        ({"by": ["who"]}, "row 3, column who: '' names no condition"),
        ({"divide_by": "pie"}, "row 3, column pie: '0' cannot divide"),
        ({"divide_by": "0"}, "cannot be divided by 0"),
    ],
)
def test_wrong_choices(read, options, message):
    with pytest.raises(UsageError, match=message):
        read("arm,who,pie,offer\ngain,a,5,1\nloss,,0,2\n", **options)


def test_pooling_is_said_aloud(read):
    content = "subject,condition,offer\n1,gain,1\n1,loss,2\n2,gain,3\n"
    assert "differ in condition are pooled" in " ".join(read(content, unit=["subject"]).notes)
    assert read(content, unit=["subject"], by=["condition"]).notes == []


@pytest.mark.parametrize("column", ["offer", "pgg.*.player.offer"])
def test_otree_wide_export(read, column):
    content = "session.code,pgg.1.group.id,pgg.10.player.offer,pgg.2.player.offer\ns,1,1,2\ns,1,3,4\nt,1,5,\n"
    assert read(content, column).groups() == [[2, 1], [4, 3], [5]]
    assert read(content, column, where=["round=10"], unit=["session.code", "pgg.1.group.id"]).groups() == [[1, 3], [5]]
    with pytest.raises(UsageError, match="row 4, round 10, column"):
        read(content, column, range=(0, 4))


@pytest.mark.parametrize("batch", [6, 7, 13, 14, 500])
def test_batches_and_forgotten_texts_change_nothing(read, monkeypatch, batch):
    monkeypatch.setattr(columns, "_BATCH", batch)
    monkeypatch.setattr(columns, "_MOST_REMEMBERED", 2)
    table = "id,offer\n" + "".join(f"{name},{n}\n" for n, name in enumerate("abcdef" * 2)) + "Total,66\nMean,5.5\n"
    assert sorted(read(table, unit=["id"]).groups()) == [[n, n + 6] for n in range(6)]
    with pytest.raises(UsageError, match="add --unit id"):
        read(table)
