"""How often a sentence is true or refused when an assumption is wrong, and true after `mend`.

python -m benchmarks.claims [data sets for each row] [scenario ...]
"""

import contextlib
import io
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

import bayeslogit as bl


class Case(NamedTuple):
    """Simulated data, the question put to `headline`, and the true gap in its first stratum."""

    formula: str
    data: pd.DataFrame
    question: tuple
    truth: float
    by: str | None = None


def staff(rng, n):
    return pd.DataFrame({"gender": rng.choice(["Man", "Woman"], n), "x": rng.normal(size=n)})


def flip(rng, log_odds):
    return rng.random(len(log_odds)) < bl.plogis(log_odds)


WOMEN = ("gender", "Woman", "Man")


def curve(rng, size):
    """Remote staff are newer, and the newest leave most. There is no gap."""
    data = staff(rng, 8000)
    data["remote"] = data.x > 0
    new = rng.random(8000) < np.where(data.remote, 0.8, 0.3)
    data["tenure"] = np.where(new, rng.uniform(0, 2, 8000), rng.uniform(0, 25, 8000))
    data["y"] = flip(rng, -2 + size * 2.5 * np.exp(-data.tenure / 1.5))
    return Case("y ~ remote + tenure", data, ("remote", True, False), 0)


def interaction(rng, size):
    """A gap of 20 points in one department, and none in the other."""
    data = staff(rng, 4000).assign(dept=rng.choice(["A", "B"], 4000))
    data["y"] = flip(rng, -0.4 + size * 0.85 * ((data.gender == "Woman") & (data.dept == "A")))
    return Case("y ~ gender + dept", data, WOMEN, bl.plogis(-0.4 + size * 0.85) - bl.plogis(-0.4), "dept")


def mix(rng, size):
    """Women sit under stricter managers, in 300 teams of 8. No team has a gap."""
    leniency = rng.normal(size=300).repeat(8)
    gender = np.where(flip(rng, -size * 0.9 * leniency), "Woman", "Man")
    data = pd.DataFrame({"team": np.arange(2400) // 8, "gender": gender, "y": flip(rng, -1 + leniency)})
    return Case("y ~ gender + (1 | team)", data, WOMEN, 0)


def weights(rng, size):
    """200 rows with whole survey weights of 500 to 3,000, and no gap. At size 0 they are real counts."""
    data = staff(rng, 200)
    if size:
        data = data.assign(y=flip(rng, data.x), w=(size * rng.uniform(500, 3000, 200)).round())
    else:
        people = data.sample(2000, replace=True, random_state=rng)
        people = people.assign(y=flip(rng, people.x.to_numpy()))
        data = people.groupby(["gender", "x", "y"]).size().reset_index(name="w")
    return Case("y | weights(w) ~ x + gender", data, WOMEN, 0)


SCENARIOS = {
    "a straight line": curve,
    "no interaction": interaction,
    "an even mix over groups": mix,
    "weights are counts": weights,
}


def verdict(fit, case):
    """Whether the interval ``covers`` the true gap, ``misses`` it, or is ``refused``."""
    try:
        _, lower, upper = bl.headline(fit, *case.question, by=case.by).table.iloc[2]
    except bl.BayesLogitError:
        return "refused"
    return "covers" if lower <= case.truth <= upper else "misses"


def one_run(scenario, size, seed):
    """The verdict on the model as written, and after `mend`."""
    warnings.simplefilter("ignore", bl.BayesLogitWarning)
    case = SCENARIOS[scenario](np.random.default_rng([seed, round(100 * size)]), size)
    fit = bl.brm(case.formula, case.data, seed=seed, iter=1000, refresh=0, cores=1)
    first = verdict(fit, case)
    with contextlib.redirect_stdout(io.StringIO()):
        mended = bl.mend(fit, refresh=0)
    return first, first if mended is fit else verdict(mended, case)


def audit_flags(rates, sizes, seed):
    """Whether `impact_ratio` says that any group is probably below four fifths."""
    warnings.simplefilter("ignore", bl.BayesLogitWarning)
    rng = np.random.default_rng([seed, len(sizes)])
    data = {"group": list("ABCDEFGH"[: len(sizes)]), "y": rng.binomial(sizes, rates), "n": sizes}
    fit = bl.brm("y | trials(n) ~ group", data, bl.binomial(), seed=seed, iter=100, refresh=0, cores=1)
    # Four fifths rests on the counts alone, so a short fit will do.
    return bl.impact_ratio(fit, "group", favourable=True, force=True).table["below_four_fifths"].any()


AUDITS = {
    **{
        f"All {rate:.0%}, in groups of 600, 200, 60, 20, 10 and 6": (rate, [600, 200, 60, 20, 10, 6])
        for rate in (0.1, 0.3, 0.5)
    },
    "All 30%, in groups of 600 and 6": (0.3, [600, 6]),
    "All 30%, in eight groups of 40": (0.3, [40] * 8),
    "40% against 60%, with 300 each": ([0.4, 0.6], [300, 300]),
}


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 200
    with ProcessPoolExecutor() as pool:
        print(
            "| The model assumes | Size of the fault | Refused | True or refused | After `mend`: refused | "
            "True |"
        )
        print("|---|---|---|---|---|---|")
        for scenario in sys.argv[2:] or SCENARIOS:
            for size, name in {1: "full", 0.5: "half", 0.25: "a quarter", 0: "none"}.items():
                first, second = np.array(list(pool.map(partial(one_run, scenario, size), range(count)))).T
                shares = first == "refused", first != "misses", second == "refused", second == "covers"
                print(
                    f"| {scenario} | {name} | {' | '.join(f'{s.mean():.1%}' for s in shares)} |", flush=True
                )
        print("\n| True rates | Audits | Say that a group is below four fifths |\n|---|---|---|")
        for name, (rates, sizes) in AUDITS.items():
            flags = list(pool.map(partial(audit_flags, rates, sizes), range(3 * count)))
            print(f"| {name} | {len(flags):,} | {np.mean(flags):.1%} |", flush=True)
