import pytest

from support.answers import any_allowed
from support.fake_server import FakeServer


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A test server, with the working folder an empty project."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    with FakeServer(any_allowed) as running:
        yield running
