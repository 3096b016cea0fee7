"""One stored run of a study with a population, by a model that knows what the parties think."""

import contextlib
import io

import pytest

import pytest_humanbench as hb
from support.made_up_panel import STUDY, knowing_model, made_up_people
from support.scoring_server import ScoringServer


@pytest.fixture(scope="package")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pilot")
    (folder / "studies").mkdir()
    (folder / "studies" / "levy.toml").write_text(STUDY, encoding="utf-8")
    made_up_people(150).to_csv(folder / "studies" / "people.csv", index=False)
    with contextlib.chdir(folder), ScoringServer(knowing_model) as server, contextlib.redirect_stdout(io.StringIO()):
        hb.run(model="m", url=server.url, game=["levy", "ml2_side_effect"], perturbation="baseline", wordings=1)
    return folder


@pytest.fixture
def result(project, monkeypatch):
    monkeypatch.chdir(project)
    return hb.load("reports")
