"""The examples, the notebooks and the code in the manual all run."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from tools import api_reference, run_notebooks

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PRINTS = {
    "promotion": r"51% for Tier 4 against 21% for Tier 2: a gap of 30 percentage points "
    r"\(95% interval 1[4-6] to 4[4-6]\)\.\n.*each manager's own",
    "adding_sales": r"Adding scale\(sales\) earns its place",
    "why_logistic": r"-0\.685",
    "managers": r"The true gap is 21 points",
    "raters": r"clearly above that .* clearly below that",
    "equity_audit": r"not a legal verdict",
    "coffee_stock": r"rises past 25%",
}


def code_in(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.stem)
def test_examples(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(script)
    assert re.search(PRINTS[script.stem], capsys.readouterr().out)


@pytest.mark.parametrize("page", [page for page in PAGES if code_in(page)], ids=lambda path: path.stem)
def test_code_in_the_manual(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (script := tmp_path / "page.py").write_text(code_in(page), encoding="utf-8")
    assert runpy.run_path(script)["fit"].diagnostics.ok


def test_links_lead_somewhere():
    for page in PAGES:
        for link in re.findall(r"\]\(([^)#:]+)\)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), f"{page.name}: {link}"


@pytest.mark.slow
@pytest.mark.parametrize("notebook", run_notebooks.NOTEBOOKS, ids=lambda path: path.stem)
def test_notebooks(notebook):
    outputs = [output for cell in run_notebooks.run(notebook).cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) >= 3
    assert not any("Warning" in output.get("text", "") for output in outputs)


def test_the_api_reference_is_current():
    assert api_reference.TARGET.read_text(encoding="utf-8") == api_reference.build(), "Run make docs."


def test_import_is_light_and_a_fit_is_quiet_without_a_compiler(tmp_path):
    script = """
import sys
import bayeslogit as bl
bl.qlogis(0.3), str(bl.prior_baseline("normal(0, 1.5)"))
assert not {"bambi", "pymc", "matplotlib"} & sys.modules.keys()
import warnings
before = list(warnings.filters)
fit = bl.brm("promoted ~ scale(sales) + factor(performance)", bl.datasets.salespeople().dropna(), seed=1)
bl.headline(fit, "performance", 4, 2)
assert warnings.filters == before, warnings.filters
"""
    environment = {"PATH": "", "HOME": str(tmp_path), "PYTHONPATH": str(ROOT)}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
