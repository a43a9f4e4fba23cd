"""Real labels must not overprint, or run off the figure."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayeslogit as bl
from bayeslogit.plots.curves import mark_crossings


@pytest.fixture(scope="module")
def wordy():
    rng, n = np.random.default_rng(2), 4000
    sites = [f"Regional customer operations and field support, area {number}" for number in range(10)]
    data = pd.DataFrame(
        {
            "site": rng.choice(sites, n),
            "contract": rng.choice(["Permanent, with a defined-benefit pension", "Fixed term or agency"], n),
            "job": rng.choice([f"Job family {number}" for number in range(38)], n),
            "x": rng.normal(size=n),
        }
    )
    fit = bl.brm(
        "y ~ site * contract + job + x", data.assign(y=rng.random(n) < bl.plogis(data.x)), seed=1, iter=600
    )
    long = "being put forward for promotion at the end-of-year calibration meeting"
    return bl.with_labels(fit, outcome=long, variables={"x": "score in the latest engagement survey, " * 3})


def sides(fit):
    return "contract", *fit.data.contract.unique()


CHARTS = {
    "57 terms": lambda fit: bl.plot_odds_ratios(fit),
    "ten subgroups": lambda fit: bl.report(fit, *sides(fit), by="site", force=True).plot(),
    "half-eye": lambda fit: bl.plot_gap(fit, *sides(fit), threshold=0.01, force=True),
    "long levels": lambda fit: bl.plot_probability(fit, "site", compare="contract"),
    "many levels": lambda fit: bl.plot_probability(fit, "job"),
    "long legend": lambda fit: bl.plot_probability(fit, "x", compare="site", ndraws=100),
    "bars": lambda fit: bl.pp_check(fit, "bars_grouped", group="site").plot(),
}


@pytest.mark.parametrize("name", CHARTS)
def test_no_words_overlap(wordy, name):
    ax = CHARTS[name](wordy)
    (figure := ax.figure).draw_without_rendering()
    ticks = [tick.label1 for axis in (ax.xaxis, ax.yaxis) for tick in axis._update_ticks()]
    words = [*ticks, *ax.texts, ax._left_title, ax.xaxis.label, ax.yaxis.label]
    boxes = [(text.get_text(), text.get_window_extent()) for text in words if text.get_text()]
    boxes += [("legend", ax.get_legend().get_window_extent())] if ax.get_legend() else []
    assert not [(a, b) for (a, one), (b, other) in itertools.combinations(boxes, 2) if one.overlaps(other)]
    assert not [text for text, box in boxes if figure.bbox.padded(1).count_contains(box.corners()) < 4]
    assert min(ax.bbox.size / figure.dpi) > 1.8


def test_the_half_eye_is_the_gaps_posterior(fit):
    found = bl.headline(fit, "performance", 4, 2)
    ax, draws = found.plot(), 100 * found.draws[""]
    thin, thick, point = (line.get_xdata() for line in ax.lines[:3])
    assert [*thin, *thick, *point] == pytest.approx(
        [*np.quantile(draws, [0.025, 0.975, 0.17, 0.83]), draws.mean()]
    )
    x, y = ax.collections[0].get_paths()[0].vertices.T
    assert np.corrcoef(y[y > 0], stats.norm(draws.mean(), draws.std()).pdf(x[y > 0]))[0, 1] > 0.99


def test_close_crossings_step_apart(fit):
    ax = bl.plot_probability(fit, "customer_rate")
    mark_crossings(ax, 0.3, np.array([[3, 2.5, 3.5], [3.1, 2.6, 3.6], [4.5, 4.2, 4.8]]))
    first, second, third = (line.get_ydata()[0] for line in ax.lines[-3:])
    assert first == third == 0.3 != second
