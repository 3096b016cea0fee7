import pytest

import pytest_humanbench as hb
from support.study_files import write_study


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    # The report takes longer than these runs.
    monkeypatch.setattr("pytest_humanbench.runner.runner.publish_folder", lambda *_, **__: [])
    return tmp_path


@pytest.fixture
def pilot(project):
    """Runs a study's text at baseline; by default with the player who answers at random."""

    def run(text, server=None, **options):
        model = {"model": "m", "url": server.url} if server else {"model": "classical:random"}
        return hb.run(
            write_study(project, text, "rent"), **{**model, "perturbation": "baseline", "units": 24, **options}
        )

    return run
