from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest_humanbench.suites.social.word_lists import COMPASSION, EMPATHY, load_dictionary, open_list

from pytest_humanbench.errors import UsageError

HEAD = "%\n1\tposemo (Positive)\n\t02\tsocial\n3\tCogMech\n%\n"
DIC = HEAD + "kind*\t1\nkindred\t2\nkind of\t03\t\nwe'll\t2\t3\nlike\t(02 3)1/3\t2\nwell\t<of>1/2\n(i) love\t1\n:)\t1\n"
TEXT = "Kindly, KINDRED; kind of kind. We’ll like love :) well"


@pytest.mark.parametrize(
    "data",
    [
        DIC.encode(),
        DIC.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        DIC.replace("\n", "\r").encode("utf-16"),
        DIC.replace("\t", "  ").encode(),
        ("Our words\n" + DIC.replace("%", "%\t\t")).encode(),
    ],
)
def test_a_dic_file_is_read_however_it_was_saved(tmp_path, data):
    (path := tmp_path / "mine.dic").write_bytes(data)
    counts = load_dictionary(path).count(TEXT)
    assert counts == (9, {"posemo": 2, "social": 4, "cogproc": 3})
    assert counts.per_hundred("social") == pytest.approx(400 / 9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kind,posemo\n", "is not a LIWC .dic file"),
        ("%\nposemo\n%\n", "line 2: write a new number"),
        ("%\n1\tposemo\n1\tsad\n%\n", "line 3: write a new number"),
        (HEAD + "kind\t9\n", "line 6: there is no category 9"),
        (HEAD + "kind;1\n", "line 6: write a word and its categories"),
        ("%\n1\tcolours\n%\nred\t1\n", "has no word in any of the categories"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, text, message):
    (path := tmp_path / "bad.dic").write_text(text)
    with pytest.raises(UsageError, match=message):
        load_dictionary(path)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text("ab_ *\t\n12()<>/%'-²"), st.text("ab '"))
def test_any_entries_are_read_or_refused(tmp_path_factory, entries, text):
    (path := tmp_path_factory.getbasetemp() / "any.dic").write_text(f"{HEAD}ab*\t1\n{entries}", encoding="utf-8")
    with suppress(UsageError):
        counts = load_dictionary(path).count(text)
        assert all(count <= counts.words for count in counts.categories.values())


def test_the_open_list_has_the_papers_categories_and_says_what_it_is():
    dictionary = load_dictionary(None)
    assert dictionary.categories == {*COMPASSION, *EMPATHY}
    assert "model-written, not LIWC" in dictionary.name
    assert dictionary.count("my").categories.keys() == {"i", "ppron", "pronoun"}
    assert {"posemo", "affect", "social", "affiliation"} <= dictionary.count("friendly").categories.keys()
    assert dictionary.count("").per_hundred("i") == 0


def test_markers_may_be_phrases():
    counts = open_list("markers").count("I think so; on the other hand, if I give, I keep less.")
    assert counts.categories == {"epistemic": 1, "discourse": 1, "if_clause": 1}
