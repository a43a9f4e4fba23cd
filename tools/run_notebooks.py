"""Run the example notebooks and store their output."""

import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "examples").glob("*.ipynb"))


def run(path):
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        return NotebookClient(
            notebook, timeout=300, record_timing=False, resources={"metadata": {"path": folder}}
        ).execute()


if __name__ == "__main__":
    for path in NOTEBOOKS:
        notebook = run(path)
        for cell in notebook.cells:
            if cell.cell_type == "code":
                # Whether a progress bar shows depends on the machine's speed.
                cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
        nbformat.write(notebook, path)
