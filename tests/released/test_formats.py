"""The step from one format to the next loses nothing, and blames no sound file."""

import tarfile
from pathlib import Path

import msgspec
import pytest

from pytest_humanbench.errors import UsageError
from pytest_humanbench.formats import Format
from pytest_humanbench.gate import baseline_file
from pytest_humanbench.gate.baseline import Baseline


@pytest.fixture
def released(tmp_path):
    with tarfile.open(Path(__file__).with_name("4fc1893.tar.xz")) as archive:
        archive.extract("project/baseline.json", tmp_path, filter="data")
    return tmp_path / "project" / "baseline.json"


def test_a_new_field_does_not_make_a_released_baseline_damaged(released, monkeypatch):
    class Later(Baseline, kw_only=True):
        wordings: int
        label: str = "none"

    migrations = [*baseline_file.BASELINE_FILE.migrations, lambda data: {**data, "wordings": 1}]
    monkeypatch.setattr(baseline_file, "BASELINE_FILE", Format(Later, migrations))
    baseline = baseline_file.read_baseline(released)
    assert (baseline.wordings, baseline.label, len(baseline.measures["85a551ec"].units_in(0))) == (1, "none", 8)


def test_a_released_baseline_is_verified_as_it_was_written(released):
    whole = baseline_file.read_baseline(released)
    text = released.read_text()
    released.write_text(text, encoding="utf-16")
    assert baseline_file.read_baseline(released) == whole
    released.write_text(text.replace('"seed": 1', '"seed": 2'))
    with pytest.raises(UsageError, match="checksum"):
        baseline_file.read_baseline(released)


class Counted(msgspec.Struct):
    format: int
    count: int


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('{"format": 1, "n": 4}', Counted(2, 4)),
        ('{"format": 2, "count": 5}', Counted(2, 5)),
        ('{"format": 1, "count": 5}', "damaged .it does not fit format 1"),
        ('{"format": 3, "anything": 5}', "Upgrade"),
        ('{"count": 5}', "no valid format"),
        ("[" * 100_000, "damaged"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_each_format_takes_its_own_steps(tmp_path, text, found):
    (path := tmp_path / "file.json").write_text(text)
    format = Format(Counted, [lambda data: {"count": data["n"]}])
    if isinstance(found, Counted):
        assert format.read_json(path) == found
    else:
        with pytest.raises(UsageError, match=found):
            format.read_json(path)
