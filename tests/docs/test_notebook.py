"""The example notebook runs as it stands, in a real Jupyter kernel."""

import nbformat
import pytest
from nbclient import NotebookClient

from support.running import ROOT


@pytest.mark.real_model
def test_the_example_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    notebook = nbformat.read(ROOT / "examples" / "pilot.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert not [output for output in outputs if output.get("name") == "stderr"]
    packaged, _, _, own, means = (each.data for each in outputs if each.output_type == "execute_result")
    assert "<table>" in packaged["text/html"] and "dictator.level" in packaged["text/html"]
    assert "gift.distance" in own["text/html"] and "friend" in means["text/plain"]
    assert "1 cell, 4 decisions, profile release, 4 wordings" in "".join(output.get("text", "") for output in outputs)
