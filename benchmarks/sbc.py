"""Simulation-based calibration: if a sampler is right, the truth's rank among its draws is uniform.

python -m benchmarks.sbc [share of the full run]
"""

import sys

import numpy as np
import pandas as pd
from scipy import stats

import bayeslogit as bl
from benchmarks.samplers import sample_with

KEPT = 99
PRIORS = [bl.prior("normal(0, 1.5)", class_="Intercept"), bl.prior("normal(0, 1)")]
# sampler, groups, data sets, broken on purpose
STUDIES = [
    ("independence", 0, 1200, False),
    ("split HMC", 0, 1050, False),
    ("NUTS", 0, 1000, False),
    ("split HMC", 8, 320, False),
    ("NUTS", 8, 300, False),
    ("independence", 0, 300, True),
    ("split HMC", 8, 150, True),
]


def one_data_set(sampler, groups, seed, broken):
    """The ranks of the true values, and whether the sampler passed its own gate.

    A broken sampler counts every row twice, so its intervals are about 30% too narrow.
    """
    rng, n = np.random.default_rng([seed, groups]), 80
    data = pd.DataFrame(
        {"x": rng.normal(1, 1, n), "d": np.arange(n) % 3 == 0, "g": np.arange(n) % max(groups, 1)}
    )
    design = data[["x", "d"]].to_numpy(float)
    slopes, sd = rng.normal(size=2), rng.exponential()
    intercept = rng.normal(0, 1.5) - design.mean(axis=0) @ slopes
    effects = rng.normal(0, sd, groups) if groups else np.zeros(1)
    data["y"] = rng.random(n) < bl.plogis(intercept + design @ slopes + effects[data.g])
    formula, priors = "y ~ x + d", PRIORS
    if groups:
        formula, priors = f"{formula} + (1 | g)", [*PRIORS, bl.prior("exponential(1)", class_="sd")]
    # A data set that a gate turns down goes to NUTS, as in a real fit.
    sample = sample_with(
        [sampler, "NUTS"],
        formula,
        data,
        priors,
        seed,
        chains=1 if sampler == "NUTS" else 4,
        draws=400 if sampler == "NUTS" else 250,
        repeats=2 if broken else 1,
    )
    draws, truth = (
        np.column_stack([sample.draws.values[n] for n in ("b_Intercept", "b_x", "b_dTRUE")]),
        [intercept, *slopes],
    )
    if groups:
        draws, truth = (
            np.column_stack(
                [draws, sample.draws.values["sd_g__Intercept"], sample.draws.effects["(Intercept | g)"][0, 0]]
            ),
            [*truth, sd, effects[0]],
        )
    thinned = draws[np.linspace(0, len(draws) - 1, KEPT).astype(int)]
    return (thinned < truth).sum(axis=0), sample.diagnostics.sampler == sampler


def study(sampler, groups, count, broken=False):
    """The smallest p-value for uniform ranks, allowing for the number of parameters, and how many data
    sets the sampler itself took.
    """
    ranks, own = zip(*(one_data_set(sampler, groups, seed, broken) for seed in range(count)), strict=True)
    bins = [np.bincount(column * 10 // (KEPT + 1), minlength=10) for column in np.transpose(ranks)]
    return min(len(bins) * min(stats.chisquare(counts).pvalue for counts in bins), 1), sum(own)


if __name__ == "__main__":
    share = float(sys.argv[1]) if sys.argv[1:] else 1
    print(
        "| Sampler | Model | Data sets | Taken by that sampler | p for uniform ranks |\n|---|---|---|---|---|"
    )
    for sampler, groups, count, broken in STUDIES:
        p_value, own = study(sampler, groups, round(count * share), broken)
        name, model = sampler + ", broken on purpose" * broken, "varying intercept" if groups else "no groups"
        print(f"| {name} | {model} | {round(count * share):,} | {own:,} | {p_value:.2g} |", flush=True)
