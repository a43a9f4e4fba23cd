"""Each sampler's gate on hard two-parameter posteriors, against quadrature.

python -m benchmarks.gates [number of posteriors]
"""

import sys

import numpy as np
import pandas as pd
from scipy import stats

import bayeslogit as bl
from benchmarks.samplers import sample_with

LEVELS = np.array([0.005, 0.025, 0.25, 0.5, 0.75, 0.975, 0.995])
LAWS = {
    "normal(0, 2.5)": stats.norm(0, 2.5),
    "normal(0, 10)": stats.norm(0, 10),
    "student_t(3, 0, 2.5)": stats.t(3, 0, 2.5),
    "student_t(7, 0, 0.01)": stats.t(7, 0, 0.01),
    "student_t(3, 0, 0.05)": stats.t(3, 0, 0.05),
    "cauchy(0, 2.5)": stats.cauchy(0, 2.5),
    "double_exponential(0, 1)": stats.laplace(0, 1),
}


def slope_quantiles(data, intercept_prior, slope_prior):
    """The slope's posterior quantiles by quadrature, on a grid that is fine near zero and reaches far."""
    cells = data.groupby(["x", "y"]).size().reset_index(name="n")
    centred, sign = cells.x - data.x.mean(), 2 * cells.y - 1
    slopes = 0.01 * np.sinh(np.linspace(-14, 14, 2801))
    logs = np.empty(len(slopes))
    for index, slope in enumerate(slopes):
        # Under separation the intercept's range grows with the slope, and it has an edge at each row.
        edges = (-slope * centred.to_numpy()[[0, len(cells) // 2, -1], None] + np.linspace(-8, 8, 81)).ravel()
        intercepts = np.unique(np.concatenate([2 * np.sinh(np.linspace(-9, 9, 501)), edges]))
        heights = LAWS[intercept_prior].logpdf(intercepts)
        heights -= (
            np.logaddexp(0, -sign.to_numpy() * (intercepts[:, None] + slope * centred.to_numpy())) @ cells.n
        )
        logs[index] = heights.max() + np.log(np.trapezoid(np.exp(heights - heights.max()), intercepts))
    logs += LAWS[slope_prior].logpdf(slopes)
    density = np.exp(logs - logs.max())
    total = np.append(0, np.cumsum((density[1:] + density[:-1]) * np.diff(slopes)))
    return np.interp(LEVELS, total / total[-1], slopes)


def worst_error(slopes, quantiles, chains=4):
    """The largest miss in the share of draws below a true quantile, in Monte Carlo standard errors."""
    from arviz_stats.base import array_stats

    below = (np.asarray(slopes) < quantiles[:, None]).astype(float)
    sizes = [
        array_stats.ess(row.reshape(chains, -1), method="mean") if np.ptp(row) else len(row) for row in below
    ]
    return np.max(
        np.abs(below.mean(axis=1) - LEVELS) / np.sqrt(LEVELS * (1 - LEVELS) / np.minimum(sizes, len(slopes)))
    )


def hard_case(seed):
    """Few rows, rare events, near separation or a prior at odds with the data."""
    rng = np.random.default_rng(seed)
    n = rng.choice([10, 25, 60, 150, 400])
    x = (
        rng.permutation(np.arange(n) < max(2, n * rng.choice([0.1, 0.5]))) * 1.0
        if seed % 2
        else rng.normal(size=n).round(1)
    )
    y = rng.random(n) < bl.plogis(rng.choice([-4, -2, 0]) + rng.choice([0, 1, 4]) * x)
    y[x.argmax()], y[x.argmin()] = True, False
    return (
        pd.DataFrame({"x": x, "y": y.astype(int)}),
        rng.choice(["normal(0, 2.5)", "student_t(3, 0, 2.5)"]),
        rng.choice(list(LAWS)),
    )


if __name__ == "__main__":
    errors = {"independence": [], "split HMC": []}
    count = int(sys.argv[1]) if sys.argv[1:] else 100
    for seed in range(count):
        data, intercept_prior, slope_prior = hard_case(seed)
        truth = slope_quantiles(data, intercept_prior, slope_prior)
        priors = [bl.prior(str(intercept_prior), class_="Intercept"), bl.prior(str(slope_prior))]
        for sampler, found in errors.items():
            _, sample = sample_with([sampler], "y ~ x", data, priors, seed)
            if sample and sample.diagnostics.ok:
                found.append(worst_error(sample.draws.values["b_x"], truth))
                if found[-1] > 4:
                    print(
                        f"Miss: seed {seed}, {sampler}, {slope_prior}, {found[-1]:.1f} errors",
                        file=sys.stderr,
                    )
    print(
        "| Sampler | Posteriors | Passed its gate | Passed and wrong | Largest miss |\n|---|---|---|---|---|"
    )
    for sampler, found in errors.items():
        print(f"| {sampler} | {count} | {len(found)} | {np.sum(np.array(found) > 4)} | {max(found):.1f} |")
