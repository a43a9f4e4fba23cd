"""Each sampler's gate on hard posteriors, against quadrature.

python -m benchmarks.gates [number of posteriors]
"""

import sys

import numpy as np
import pandas as pd
from scipy import ndimage, special, stats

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
    slopes = 0.01 * np.sinh(np.linspace(-16, 16, 2401))
    turns = [*centred.iloc[[0, len(cells) // 2, -1]], centred[sign < 0].max(), centred[sign > 0].min()]

    def height(slope):
        # Under separation the intercept's range grows with the slope, and it has an edge at each row.
        edges = np.add.outer(-slope * np.array(turns), np.linspace(-8, 8, 81)).ravel()
        wedge = -slope * np.linspace(*turns[-2:], 41)
        intercepts = np.unique(np.concatenate([2 * np.sinh(np.linspace(-9, 9, 501)), edges, wedge]))
        heights = LAWS[intercept_prior].logpdf(intercepts)
        heights -= (
            np.logaddexp(0, -sign.to_numpy() * (intercepts[:, None] + slope * centred.to_numpy()))
            @ cells.n.to_numpy()
        )
        area = np.trapezoid(np.exp(heights - heights.max()), intercepts)
        return heights.max() + np.log(area) + LAWS[slope_prior].logpdf(slope)

    # A coarse pass shows where there is no mass.
    masses = np.array([height(slope) for slope in slopes[::20]]) + np.log(np.gradient(slopes)[::20])
    matters = ndimage.binary_dilation(masses > masses.max() - 20, iterations=2).repeat(20)
    logs = np.array(
        [height(slope) if needed else -np.inf for slope, needed in zip(slopes, matters, strict=False)]
    )
    density = np.exp(logs - logs.max())
    total = np.append(0, np.cumsum((density[1:] + density[:-1]) * np.diff(slopes)))
    return np.interp(LEVELS, total / total[-1], slopes)


def spread_quantiles(events, people):
    """Quantiles of the SD in ``y ~ (1 | g)`` under default priors, with the effects summed out."""
    intercepts, logs = np.linspace(-30, 30, 241), np.linspace(-6, 6, 241)
    etas, law = np.sinh(np.linspace(-8.5, 8.5, 1201)), LAWS["student_t(3, 0, 2.5)"]
    edges = np.concatenate([[-np.inf], (etas[1:] + etas[:-1]) / 2, [np.inf]])
    likelihoods = np.exp(np.outer(etas, events) - people * np.logaddexp(0, etas)[:, None])
    density = np.empty(len(logs))
    for index, sd in enumerate(np.exp(logs)):
        masses = np.diff(special.ndtr((edges - intercepts[:, None]) / sd))
        density[index] = (masses @ likelihoods).prod(axis=1) @ law.pdf(intercepts) * law.pdf(sd) * sd
    total = np.append(0, np.cumsum(density[1:] + density[:-1]))
    return np.exp(np.interp(LEVELS, total / total[-1], logs))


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


def stiff_case(seed):
    """A few rows lie 10 to 1,000 SDs out, all with the outcome that a rising slope predicts."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rng.choice([60, 150, 400])).round(1)
    y = rng.random(len(x)) < bl.plogis(rng.choice([-2, 0]) + rng.choice([0, 0.3]) * x)
    far = rng.choice([-1, 1], rng.integers(1, 5)) * 10.0 ** rng.integers(1, 4)
    data = pd.DataFrame({"x": np.append(x, far), "y": np.append(y, far > 0).astype(int)})
    return data, "normal(0, 2.5)", rng.choice(["normal(0, 2.5)", "student_t(3, 0, 2.5)"])


def separated_case(seed):
    """Nothing but a long-tailed prior limits the slope."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rng.choice([10, 40, 200])).round(1)
    data = pd.DataFrame({"x": x, "y": 1 * (x > np.quantile(x, rng.choice([0.3, 0.5, 0.7])))})
    return data, "student_t(3, 0, 2.5)", rng.choice(["student_t(3, 0, 2.5)", "cauchy(0, 2.5)"])


def grouped_case(seed):
    """Four to eight groups, far enough apart that some have no events, or nothing else."""
    rng = np.random.default_rng(seed)
    people, chances = (
        rng.choice([20, 30, 100]),
        bl.plogis(rng.normal(-1, rng.choice([2, 5]), rng.integers(4, 9))),
    )
    return np.append(rng.binomial(people, chances[1:]), people // 3), people


def for_the_slope(data, intercept_prior, slope_prior):
    priors = [bl.prior(str(intercept_prior), class_="Intercept"), bl.prior(str(slope_prior))]
    return ("y ~ x", data, priors), "b_x", slope_quantiles(data, intercept_prior, slope_prior)


def for_the_spread(events, people):
    rows = [(f"g{g}", int(person < count)) for g, count in enumerate(events) for person in range(people)]
    model = "y ~ 1 + (1 | g)", pd.DataFrame(rows, columns=["g", "y"]), []
    return model, "sd_g__Intercept", spread_quantiles(events, people)


STUDIES = {
    "hard": (lambda seed: for_the_slope(*hard_case(seed)), ["independence", "split HMC"], 1),
    "stiff rows": (lambda seed: for_the_slope(*stiff_case(seed)), ["independence", "split HMC"], 1 / 3),
    "separated": (lambda seed: for_the_slope(*separated_case(seed)), ["split HMC", "Metropolis"], 1 / 5),
    "few groups": (lambda seed: for_the_spread(*grouped_case(seed)), ["split HMC"], 1 / 3),
}


def misses(kind, samplers, count):
    """For each sampler, the worst error of every run that passed its gate."""
    errors = {sampler: [] for sampler in samplers}
    for seed in range(count):
        model, name, truth = STUDIES[kind][0](seed)
        for sampler, found in errors.items():
            _, sample = sample_with([sampler], *model, seed)
            if sample and sample.diagnostics.ok:
                found.append(worst_error(sample.draws.values[name], truth))
                if found[-1] > 4:
                    print(f"Miss: {kind}, seed {seed}, {sampler}, {found[-1]:.1f}", file=sys.stderr)
    return errors


if __name__ == "__main__":
    print("| Kind | Sampler | Posteriors | Passed its gate | Passed and wrong | Largest miss |")
    print("|---" * 6 + "|")
    for kind, (_, samplers, share) in STUDIES.items():
        count = round(share * (int(sys.argv[1]) if sys.argv[1:] else 100))
        for sampler, found in misses(kind, samplers, count).items():
            wrong, largest = np.sum(np.array(found) > 4), f"{max(found):.1f}" if found else ""
            print(f"| {kind} | {sampler} | {count} | {len(found)} | {wrong} | {largest} |", flush=True)
