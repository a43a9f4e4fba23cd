import subprocess
import sys

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from bayeslogit.inference.mixing import rank_normalised, rhat


@pytest.mark.parametrize("length", [8, 9, 11, 14, 51, 1001])
@pytest.mark.parametrize("memory", [-0.7, 0, 0.5, 0.99])
def test_rhat_and_ess_equal_arvizs(length, memory):
    draws = lfilter([1], [1, -memory], np.random.default_rng(length).standard_t(3, (12, 4, length)))
    draws[0], draws[1], draws[2] = draws[0].round(), draws[1] + np.arange(4)[:, None], draws[2] > 0
    expected = [
        array_stats.rhat(draws),
        array_stats.ess(draws, method="bulk"),
        array_stats.ess(draws, method="tail", prob=(0.05, 0.95)),
    ]
    assert rank_normalised(draws) == pytest.approx(np.transpose(expected))
    assert rhat(draws) == pytest.approx(array_stats.rhat(draws, method="identity"))


def test_a_stuck_parameter_and_a_short_run_have_no_diagnostics():
    draws = np.random.default_rng(0).standard_normal((3, 4, 100))
    draws[1] = 2
    assert np.isnan(rank_normalised(draws)).tolist() == [[False] * 3, [True] * 3, [False] * 3]
    assert np.isnan(rank_normalised(draws[:, :, :7])).all()


def test_a_first_fit_and_sentence_import_no_slow_library():
    script = """
import sys
import bayeslogit as bl
fit = bl.brm("promoted ~ sales + factor(performance)", bl.datasets.salespeople(), seed=1)
bl.headline(fit, "performance", 4, 1)
print(sorted({"arviz_stats", "bambi", "matplotlib", "pymc", "xarray"} & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"
