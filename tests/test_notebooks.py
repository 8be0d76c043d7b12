"""Every notebook runs from top to bottom in a kernel of its own."""

from pathlib import Path

import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).resolve().parents[1] / "notebooks").glob("*.ipynb"))
# A last cell for a notebook, which holds its results to what its text says.
CHECKS = {
    "quick-start": "assert correlation > 0.95 and cosine > 0.7 and 'the fall' in str(nearest['text'][0])",
    "comparing-corpora": """ratios = found.set_index(["group", "fragment"]).ratio
assert ratios["docstrings", "command"] > 2 and ratios["comments", "f_06_first_person_pronouns"] > 2
assert 0.3 < ratios["comments", "passive"] < 0.7""",
    "cluster-analysis": """assert len(set(clusters.labels)) == len(set(clusters.names)) == 7
assert by_genre.max().sum() > 0.9 * len(documents)
assert by_genre.quiz.idxmax() == quiz.names[quiz.labels[0]]""",
    "question-classification": "assert min(exact_accuracy, np.mean(accuracies[max(dims)]), accuracy) > 0.7",
}
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def test_each_check_has_its_notebook():
    assert CHECKS.keys() <= {path.stem for path in NOTEBOOKS}


@each_notebook
def test_a_notebook_is_valid_and_stored_without_outputs(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


@each_notebook
def test_a_notebook_runs(path, tmp_path, monkeypatch):
    # The user's own kernels and start-up files stay out, so the kernel is this interpreter.
    for variable in ("JUPYTER_DATA_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(variable, str(tmp_path / variable))
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(CHECKS.get(path.stem, "")))
    kernel = AsyncKernelManager(ip="127.0.0.1")
    client = NotebookClient(notebook, kernel, timeout=600, startup_timeout=300)
    client.execute(cwd=str(tmp_path), cleanup_kc=True)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert outputs
    assert not [output for output in outputs if "Warning:" in output.get("text", "")]
