"""Whether 95% intervals cover the truth with missing values and with survey weights. The data are simulated.

python -m benchmarks.records [runs] [imputed] [survey]
"""

import sys
import warnings

import numpy as np
import pandas as pd

import bayeslogit as bl

SLOPES = {"genderWoman": -0.4, "x": 0.5, "genderWoman:x": 0.6}


def workforce(rng, n, teams=0):
    """Women have a higher ``x``, and ``true_gap`` is each person's own. ``u`` is the effect of their team."""
    woman = rng.random(n) < 0.5
    x = rng.normal(0.6 * woman - 0.3, 1)
    site = (x + rng.logistic(size=n) > 0) * 1 + (rng.random(n) < 0.3 + 0.3 * woman)
    team = rng.integers(teams or 1, size=n)
    u = rng.normal(0, 0.7 * bool(teams), teams or 1)[team]
    base = -0.8 + u + SLOPES["x"] * x + np.array([0, 0.3, 0.8])[site]
    shift = SLOPES["genderWoman"] + SLOPES["genderWoman:x"] * x
    return pd.DataFrame(
        {
            "gender": np.where(woman, "Woman", "Man"),
            "x": x,
            "site": np.array(["A", "B", "C"])[site],
            "team": team,
            "u": u,
            "y": rng.random(n) < bl.plogis(base + woman * shift),
            "true_gap": bl.plogis(base + shift) - bl.plogis(base),
            "true_chance": bl.plogis(base + shift),
        }
    )


def covers(fit, people):
    """For the gap, women's chance, and three coefficients."""
    table = bl.headline(fit, "gender", "Woman", "Man", force=True).table
    table = table[[".lower", ".upper"]].iloc[[2, 0]]
    ends = np.vstack([table, bl.fixef(fit).loc[["x", "genderWoman:x", "siteC"], ["Q2.5", "Q97.5"]]])
    truth = [*people[["true_gap", "true_chance"]].mean(), SLOPES["x"], SLOPES["genderWoman:x"], 0.8]
    return (ends[:, 0] < truth) & (truth < ends[:, 1])


def fitted(formula, data, teams, seed, **settings):
    formula += " + (1 | team)" * bool(teams)
    return bl.brm(formula, data, seed=seed, iter=1000, refresh=0, cores=1, **settings)


def with_gaps(seed, column, teams):
    """Values go missing for 60% of women with the outcome, 35% of men without it, and 15% of the rest."""
    people = workforce(rng := np.random.default_rng([seed, 1]), 1000, teams)
    is_woman = people.gender == "Woman"
    chance = np.select([is_woman & people.y, ~is_woman & ~people.y], [0.6, 0.35], 0.15)
    data = people.assign(**{name: people[name].mask(rng.random(len(people)) < chance) for name in column})
    return [
        covers(fitted("y ~ gender * x + site", data, teams, seed, missing=missing), people)
        for missing in ("impute", "drop")
    ]


def surveyed(seed, informative, teams):
    """About 1,000 of 40,000 people, some of whom are far more likely to be asked."""
    people = workforce(rng := np.random.default_rng([seed, 2]), 40_000, teams)
    is_woman = people.gender == "Woman"
    size = np.exp(informative(people, is_woman) + rng.normal(0, 0.3, len(people)))
    data = people.assign(w=size.sum() / size / 1000)[rng.random(len(people)) < 1000 * size / size.sum()]
    return [
        covers(fitted(f"y {left} ~ gender * x + site", data, teams, seed), people)
        for left in ("| survey_weights(w)", "")
    ]


STUDIES = {
    "imputed": {
        "a number": lambda seed: with_gaps(seed, ["x"], 0),
        "a factor": lambda seed: with_gaps(seed, ["site"], 0),
        "both, in 50 teams": lambda seed: with_gaps(seed, ["x", "site"], 50),
    },
    "survey": {
        "by outcome and gender": lambda seed: surveyed(seed, lambda p, woman: 1.2 * (p.y & woman), 0),
        "by outcome and `x`": lambda seed: surveyed(seed, lambda p, _: p.y * (0.8 + 0.4 * p.x), 0),
        "by outcome and gender, in 40 teams": lambda seed: surveyed(seed, lambda p, w: 1.2 * (p.y & w), 40),
        "by outcome and team, in 40 teams": lambda seed: surveyed(
            seed, lambda p, _: 0.8 * p.y + 0.5 * p.u, 40
        ),
    },
}
HEADERS = {"imputed": ("Missing", "With rows dropped"), "survey": ("People are sampled", "Without weights")}

if __name__ == "__main__":
    warnings.simplefilter("ignore", bl.BayesLogitWarning)
    runs = int(sys.argv[1]) if sys.argv[1:] else 400
    for name in sys.argv[2:] or STUDIES:
        first, last = HEADERS[name]
        print(f"\n| {first} | Runs | Gap | Chance | Slope | Interaction | Level | {last}: gap | Chance |")
        print("|---" * 9 + "|")
        for label, study in STUDIES[name].items():
            ours, naive = np.mean([study(seed) for seed in range(runs)], axis=0)
            print(
                f"| {label} | {runs} | {' | '.join(f'{rate:.1%}' for rate in (*ours, *naive[:2]))} |",
                flush=True,
            )
