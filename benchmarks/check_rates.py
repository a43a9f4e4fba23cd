"""How often `check` fails right and wrong models, and how often the gap's interval covers the truth.

python -m benchmarks.check_rates [data sets for each row]
"""

import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd

import bayeslogit as bl
from benchmarks.claims import Case, verdict

FORMULA = "y ~ x + z + a + b"
CASES = {
    "correct": (FORMULA, lambda d, u: 0),
    "correct, with a 5% outcome": (FORMULA, lambda d, u: -2.4),
    "correct, with 100 groups": (f"{FORMULA} + (1 | g)", lambda d, u: u[d.g]),
    "correct, with levels of 1% and 2%": (f"{FORMULA} + rare", lambda d, u: -1),
    "omits a curve, 0.4 x²": (FORMULA, lambda d, u: 0.4 * (d.x**2 - 1)),
    "omits an interaction of 1.5 in one cell": (FORMULA, lambda d, u: 1.5 * ((d.a == "q") & (d.b == "t"))),
    "omits a slope of 0.8 in one level": (FORMULA, lambda d, u: 0.8 * d.x * (d.b == "t")),
    "omits that curve, with 100 groups": (f"{FORMULA} + (1 | g)", lambda d, u: u[d.g] + 0.4 * (d.x**2 - 1)),
}


def check_fails(case, seed, n=1500):
    """Whether `check` fails one simulated data set."""
    rng, (formula, extra) = np.random.default_rng(seed), CASES[case]
    data = pd.DataFrame(
        {
            "x": rng.normal(size=n),
            "z": rng.gamma(2, 1, n),
            "a": rng.choice(list("pqr"), n),
            "b": rng.choice(list("st"), n),
            "g": rng.integers(100, size=n),
        }
    )
    data["rare"] = np.repeat(list("ABCD"), [n - 600, 555, 30, 15])
    eta = -1.2 + 0.6 * data.x + 0.15 * data.z + 0.4 * (data.a == "q") - 0.3 * (data.b == "t")
    data["y"] = rng.random(n) < bl.plogis(eta + extra(data, rng.normal(0, 0.7, 100)))
    return not bl.check(bl.brm(formula, data, seed=seed, iter=1000, refresh=0, cores=1)).ok


WORKFORCE = "promoted ~ factor(performance) + tenure + gender + department + (1 | manager_id)"
# Managers who promote more rate higher and have fewer women, so the right model has both group means.
WITHIN = f"{WORKFORCE} + group_mean(performance, manager_id) + group_mean(gender, manager_id)"


def tier_gap(seed, formula=WITHIN):
    """The verdict on the interval for tier 4 against tier 2 in one simulated workforce."""
    staff = bl.datasets.simulated_workforce(1000, seed)
    effects = staff.attrs["true_effects"]
    tiers = np.array([np.nan, 0, *(effects[f"performance{tier}"] for tier in (2, 3, 4))])
    rest = bl.qlogis(staff["true_probability"]) - tiers[staff["performance"]]
    truth = (bl.plogis(rest + tiers[4]) - bl.plogis(rest + tiers[2])).mean()
    fit = bl.brm(formula, staff, seed=seed, iter=1000, refresh=0, cores=1)
    return verdict(fit, Case(formula, staff, ("performance", 4, 2), truth))


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 200)
    with ProcessPoolExecutor(
        initializer=warnings.simplefilter, initargs=("ignore", bl.BayesLogitWarning)
    ) as pool:
        print("| Model | Data sets | `check` fails |\n|---|---|---|")
        for case in CASES:
            print(
                f"| {case} | {len(seeds)} | {np.mean(list(pool.map(partial(check_fails, case), seeds))):.1%} "
                "|",
                flush=True,
            )
        print("\n| Model | Workforces | Covers the true gap | Refused | Misses it |\n|---|---|---|---|---|")
        for name, formula in {
            "with group means": WITHIN,
            "with `(1 \\| manager_id)` alone": WORKFORCE,
        }.items():
            found = np.array(list(pool.map(partial(tier_gap, formula=formula), seeds)))
            shares = " | ".join(f"{np.mean(found == kind):.1%}" for kind in ("covers", "refused", "misses"))
            print(f"| {name} | {len(seeds)} | {shares} |", flush=True)
