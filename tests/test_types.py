import re
from pathlib import Path

import pytest

MISTAKES = """
import bayeslogit as bl
from bayeslogit.arrays import Floats, Ints
from scipy import special

def mistakes(fit: bl.Fit, floats: Floats) -> Ints:
    bl.fixef(fit).sort_vlaues("Estimate")
    special.expitt(0.0)
    bl.fitted(fit, ndrawz=10)
    bl.headline(fit, "a", 1, 0, allow_new_level=True)
    bl.report(fit, "a", 1, 0, treshold=0.1)
    bl.update(fit, chain=2)
    return floats
"""


def test_mypy_catches_a_misspelt_method_or_option(monkeypatch, tmp_path):
    api = pytest.importorskip("mypy.api")
    monkeypatch.chdir(Path(__file__).parents[1])
    (script := tmp_path / "mistakes.py").write_text(MISTAKES)
    found = re.findall(r"mistakes.py:(\d+): error", api.run([str(script)])[0])
    assert list(map(int, found)) == list(range(7, 14))
