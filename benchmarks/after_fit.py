"""The time of each public function on one workload, in this process. Prints a line of JSON.

python -m benchmarks.after_fit promotion [rest]
"""

import contextlib
import io
import json
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import matplotlib
import numpy as np

import bayeslogit as bl
from benchmarks.fits import our_fit, peak_gib, timed
from benchmarks.workloads import load


def the_main_ones(fit, x, compare):
    return {
        "headline": lambda: bl.headline(fit, x, 1, 0, force=True),
        "plot_probability": lambda: bl.plot_probability(fit, x, compare=compare),
        "plot_gap": lambda: bl.plot_gap(fit, x, 1, 0, force=True),
        "crossover": lambda: bl.crossover(fit, x, force=True),
        "check": lambda: bl.check(fit),
        "loo": lambda: bl.loo(fit),
        "classification": lambda: bl.classification(fit),
        "predict_count": lambda: bl.predict_count(fit, fit.data, force=True),
        "factor_swings": lambda: bl.factor_swings(fit, force=True),
        "avg_comparisons": lambda: bl.avg_comparisons(fit, force=True),
        "gains": lambda: bl.gains(fit),
        "report": lambda: bl.report(fit, x, 1, 0, force=True),
    }


def the_rest(workload, fit, x, folder):
    """Every other function that works on rows or draws.

    Those that need a factor or groups get a model with them.
    """
    data = workload.data.assign(
        side=np.arange(len(workload.data)) % 2 == 0, team=np.arange(len(workload.data)) % 20
    )
    formula, head = workload.formula, data.head(160)
    grouped = bl.brm(f"y ~ {x} + side + (1 | team)", data.head(20_000), seed=0, refresh=0)
    sided = bl.brm(f"{formula} + side", data, seed=0, refresh=0)
    long = bl.average_epred_draws(fit, at={x: np.linspace(-1, 1, 160)}, newdata=head)
    other = bl.update(fit, f". ~ . - {x}", refresh=0)
    calls = [
        (bl.get_prior, formula, data),
        (bl.prior_predictive, formula, data),
        (bl.glm, formula, data),
        (bl.prior_baseline, "normal(0, 1.5)"),
        (bl.scale, data[x]),
        (bl.factor, data["team"]),
        (bl.update, fit),
        (bl.prior_summary, fit),
        (bl.summary, fit),
        (bl.fixef, fit),
        (bl.as_draws_df, fit),
        (bl.odds_ratios, fit),
        (bl.plot_odds_ratios, fit),
        (bl.hypothesis, fit, f"{x} > 0"),
        (bl.to_bambi, fit),
        (bl.fitted, fit),
        (bl.predict, fit),
        (bl.bayes_R2, fit),
        (bl.calibration, fit),
        (bl.posterior_epred, fit, head),
        (bl.posterior_linpred, fit, head),
        (bl.posterior_predict, fit, head),
        (bl.log_lik, fit, head),
        (bl.add_epred_draws, head, fit),
        (bl.add_linpred_draws, head, fit),
        (bl.add_predicted_draws, head, fit),
        (bl.average_epred_draws, fit, {x: [0, 1]}),
        (bl.mean_qi, long, ".epred"),
        (bl.median_qi, long, ".epred"),
        (bl.median_hdi, long, ".epred"),
        (bl.compare_levels, long, ".epred", x, "control"),
        (bl.loo_compare, fit, other),
        (bl.kfold, fit),
        (bl.prior_sensitivity, fit),
        (bl.conditional_effects, fit),
        (bl.pp_check, fit),
        (bl.model_table, fit),
        (bl.waic, fit),
        (bl.residuals, fit),
        (bl.posterior_summary, fit),
        (bl.reasons, fit, head),
        (bl.prior_from_fit, fit),
        (bl.mend, fit),
        (bl.save, fit, folder / "fit.nc"),
        (bl.load, folder / "fit.nc"),
        (bl.ranef, grouped),
        (bl.coef, grouped),
        (bl.VarCorr, grouped),
        (bl.explain_gap, sided, "side", True, False),
        (bl.impact_ratio, sided, "side"),
        (bl.group_rates, grouped, "team"),
        (bl.spread_draws, grouped, "r_team[team, term]"),
        (bl.gather_draws, grouped, "r_team[team, term]"),
    ]
    extra = {bl.impact_ratio: {"favourable": 1}}
    return {
        function.__name__: (
            sided if arguments[0] is sided else fit,
            partial(function, *arguments, **extra.get(function, {})),
        )
        for function, *arguments in calls
    }


def tidy_trio(fit):
    grid = bl.expand_grid(
        customer_rate=np.linspace(-2, 1.5, 41), performance=fit.data["performance"].cat.categories
    )
    long = bl.add_epred_draws(grid, fit)
    bl.mean_qi(long, ".epred")
    bl.compare_levels(long, ".epred", by="performance")


def measure(fit, work):
    """With nothing remembered from earlier calls. Quick calls get a second try, which leaves out imports."""
    from matplotlib import pyplot

    times = []
    while len(times) < 2 and sum(times) < 1:
        fit._answers.clear()
        with contextlib.redirect_stdout(io.StringIO()):
            times.append(timed(work)[0])
        pyplot.close("all")
    return min(times)


if __name__ == "__main__":
    matplotlib.use("Agg")
    warnings.simplefilter("ignore", bl.BayesLogitWarning)
    workload = load(sys.argv[1])
    bl.loo(our_fit(load("promotion")))  # leaves out the imports
    seconds, fit = timed(lambda: our_fit(workload))
    x = workload.data.columns[workload.data.dtypes == "float64"][0]
    names = [name for name in fit.model.settable if name != x and not fit.model.is_only_a_group(name)]
    compare = next((name for name in names if fit.model.levels_of(name)), names[0])
    with tempfile.TemporaryDirectory() as folder:
        if sys.argv[2:]:
            calls = the_rest(workload, fit, x, Path(folder))
        else:
            calls = {name: (fit, work) for name, work in the_main_ones(fit, x, compare).items()}
        if sys.argv[1:] == ["promotion"]:
            calls["tidy"] = fit, lambda: tidy_trio(fit)
        result = {name: measure(*call) for name, call in calls.items()}
    print(json.dumps(result | {"fit": seconds, "gib": peak_gib()}))
