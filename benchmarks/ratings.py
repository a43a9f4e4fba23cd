"""How often `check` fails on simulated ratings, and whether the sentence about the top one is true.

python -m benchmarks.ratings [data sets]
"""

import contextlib
import io
import sys
import warnings

import numpy as np
import pandas as pd

import bayeslogit as bl
from benchmarks.sbc import LAWS

CUTS = np.array([-1.8, 0.0, 1.5])
SCALES = {"logit": 1.0, "probit": 0.6, "cloglog": 0.7}


def at_or_below(data, woman, top_only, link):
    """Rows by thresholds. Women's latent rating is 0.3 lower, and their top threshold ``top_only`` higher."""
    eta = (0.6 * data.x - 0.3 * woman + data.leniency).to_numpy()[:, None]
    cuts = CUTS * data.stretch.to_numpy()[:, None] + np.outer(woman, [0, 0, top_only])
    return LAWS[link].cdf((cuts - eta) * SCALES[link])


def reviews(rng, n, top_only=0.0, team=0, spread=0.0, link="logit"):
    """Ratings of 1 to 4. ``spread`` is the SD of the log of how far each manager stretches the scale."""
    manager = np.arange(n) // (team or n)
    data = pd.DataFrame(
        {"x": rng.normal(size=n), "gender": rng.choice(["Man", "Woman"], n), "manager_id": manager}
    )
    data = data.assign(
        leniency=rng.normal(0, 0.8 * bool(team), n)[manager],
        stretch=np.exp(rng.normal(0, spread, n))[manager],
    )
    below = at_or_below(data, 1.0 * (data.gender == "Woman"), top_only, link)
    return data.assign(rating=1 + (rng.random((n, 1)) > below).sum(axis=1))


def true_gap(data, below, top_only=0.0, link="logit", **_):
    """Women less men, in the chance of a rating above ``below``."""
    men, women = (at_or_below(data, np.full(len(data), woman), top_only, link) for woman in (0.0, 1.0))
    return (men - women)[:, below - 1].mean()


CASES = {
    "one slope": {},
    "one slope, probit": {"link": "probit"},
    "one slope, cloglog": {"link": "cloglog"},
    "one slope, teams of 5": {"team": 5},
    "one slope, teams of 50": {"team": 50},
    "a further 0.8 at the top": {"top_only": 0.8},
    "a further 0.4 at the top": {"top_only": 0.4},
    "a further 0.2 at the top": {"top_only": 0.2},
    "managers of 15 stretch the scale": {"team": 15, "spread": 0.4},
}


def one_data_set(seed, case):
    """Whether check fails, the sentence is refused, it is refused or true, and it is true after mend."""
    data = reviews(np.random.default_rng(seed), 1500, **case)
    formula = "rating ~ gender + x" + " + (1 | manager_id)" * ("team" in case)
    fit = bl.brm(formula, data, bl.cumulative(case.get("link", "logit")), seed=seed, iter=1000, refresh=0)

    def verdict(event):
        try:
            _, lower, upper = bl.headline(event, "gender", "Woman", "Man").table.loc["gap"]
        except bl.BayesLogitError:
            return None
        return lower < true_gap(data, 3, **case) < upper

    before = verdict(top := bl.event(fit, at_least=4))
    with contextlib.redirect_stdout(io.StringIO()):
        after = verdict(bl.mend(top, refresh=0))
    return not bl.check(fit).ok, before is None, before is None or before, bool(after)


if __name__ == "__main__":
    warnings.simplefilter("ignore", bl.BayesLogitWarning)
    count = int(sys.argv[1]) if sys.argv[1:] else 200
    print(
        "| The truth has | `check` fails | Refused | True or refused | True after `mend` "
        "|\n|---|---|---|---|---|"
    )
    for name, case in CASES.items():
        rates = np.mean([one_data_set(seed, case) for seed in range(count)], axis=0)
        print(f"| {name} | {' | '.join(f'{rate:.1%}' for rate in rates)} |", flush=True)
