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
    findings, effects, anova, figure, groups, plan, combined, files = (
        each.data for each in outputs if each.output_type == "execute_result"
    )
    assert "<table>" in findings["text/html"] and "rent.groups_party_differences" in findings["text/html"]
    assert "costs minus demand" in effects["text/html"] and "<td" in anova["text/html"] and figure["image/png"]
    assert "Republican" in groups["text/html"] and "People" in plan["text/html"] and "worth" in combined["text/html"]
    assert all(name in files["text/plain"] for name in ("further-1.pdf", "rent-groups_party_differences_1.tex"))
    assert "Twin-2K-500" in (tmp_path / "paper" / "methods.md").read_text(encoding="utf-8")
