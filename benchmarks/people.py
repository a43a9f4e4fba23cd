"""The time and memory of one job with periods, gaps or survey weights. Prints a line of JSON.

The data are simulated.

python -m benchmarks.people histories 100000
"""

import json
import sys

import numpy as np
import pandas as pd

import bayeslogit as bl
from benchmarks.fits import peak_gib, timed
from benchmarks.records import workforce

FORMULA = "y ~ gender * x + site"
JOBS = [("histories", 4000), ("histories", 100_000)]
JOBS += [(name, n) for name in ("gaps", "gaps_in_teams", "survey", "survey_in_teams") for n in (2000, 50_000)]


def histories(rng, n):
    """Nine in ten stay for all 60 months."""
    staff = pd.DataFrame({"remote": rng.random(n) < 0.4, "site": rng.choice(list("ABCDEF"), n)})
    stays = rng.geometric(bl.plogis(0.3 * staff.remote - 6.4))
    staff = staff.assign(months=np.minimum(stays, 60), left=stays <= 60)
    return (
        lambda: bl.brm(
            "left ~ remote + site + s(period)", bl.person_periods(staff, "months", "left"), seed=1
        ),
        lambda fit: bl.retention(fit, "remote", periods=12, force=True),
        None,
    )


def beside_a_plain_fit(name, rng, n):
    """A fifth of each of two columns is missing, or the weights are log-normal."""
    data, teams = workforce(rng, n, n // 25 if "teams" in name else 0), " + (1 | team)" * ("teams" in name)
    formula, changed, settings = FORMULA + teams, data.assign(w=rng.lognormal(0, 0.5, n)), {}
    if "gaps" in name:
        changed = data.assign(**{column: data[column].mask(rng.random(n) < 0.2) for column in ("x", "site")})
        settings = {"missing": "impute"}
    else:
        formula = formula.replace("~", "| survey_weights(w) ~")
    return (
        lambda: bl.brm(formula, changed, seed=1, **settings),
        lambda fit: bl.headline(fit, "gender", "Woman", "Man", force=True),
        lambda: bl.brm(FORMULA + teams, data, seed=1),
    )


if __name__ == "__main__":
    name, rng, n = sys.argv[1], np.random.default_rng(0), int(sys.argv[2])
    bl.brm(FORMULA, workforce(rng, 200), seed=1)  # leaves out the imports
    fitting, asking, plain = histories(rng, n) if name == "histories" else beside_a_plain_fit(name, rng, n)
    seconds, fit = timed(fitting)
    result = {
        "rows": bl.nobs(fit),
        "fit": seconds,
        "sentence": timed(lambda: asking(fit))[0],
        "gib": peak_gib(),
    }
    print(json.dumps(result | {"times": plain and seconds / timed(plain)[0]}))
