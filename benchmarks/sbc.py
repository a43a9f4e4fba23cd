"""Simulation-based calibration: if a sampler is right, the truth's rank among its draws is uniform.

Each model is written out here, apart from the smooth's basis, which a test holds to mgcv's.

python -m benchmarks.sbc [share of the full run]
"""

import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

import bayeslogit as bl
from bayeslogit.model.thin_plate import at_values, learn_spline
from benchmarks.samplers import sample_with

KEPT, ROWS, GROUPS = 99, 120, 8
LAWS = {"logit": stats.logistic, "probit": stats.norm, "cloglog": stats.gumbel_l}
SLOPES = ("x", "d", "u", "v", "w")


class Term(NamedTuple):
    """``draw`` gives true values by name. ``effect`` gives draws by rows, from a frame of named draws."""

    text: str
    priors: list
    draw: Callable
    effect: Callable


def by_group(values, data, effect):
    return values[[f"r_g[{group},{effect}]" for group in data.g]].to_numpy()


def draw_intercepts(rng):
    sd = rng.exponential()
    return {"sd_g__Intercept": sd} | {f"r_g[{g},Intercept]": rng.normal(0, sd) for g in range(GROUPS)}


def draw_slopes(rng):
    # Under lkj(2), a correlation is a Beta(2, 2) stretched over -1 to 1.
    sds, cor = rng.exponential(size=2), 2 * rng.beta(2, 2) - 1
    effects = rng.multivariate_normal([0, 0], [[1, cor], [cor, 1]], GROUPS) * sds
    return {"sd_g__Intercept": sds[0], "sd_g__x": sds[1], "cor_g__Intercept__x": cor} | {
        f"r_g[{g},{name}]": effects[g, i] for g in range(GROUPS) for i, name in enumerate(["Intercept", "x"])
    }


def draw_steps(rng):
    return {"bsp_mok": rng.normal()} | {f"simo_mok1[{i}]": p for i, p in enumerate(rng.dirichlet([1] * 3), 1)}


def steps(values, data):
    reached = np.cumsum(values[[f"simo_mok1[{i}]" for i in (1, 2, 3)]].to_numpy(), axis=1)
    return 3 * values[["bsp_mok"]].to_numpy() * np.pad(reached, [(0, 0), (1, 0)])[:, data.k]


def draw_curve(rng):
    sds = rng.exponential(3)
    return {"bs_st_1": rng.normal(), "sds_st_1": sds} | {
        f"s_st_1[{i}]": rng.normal(0, sds) for i in range(1, 9)
    }


def curve(values, data):
    basis = at_values(learn_spline(data.t.to_numpy(), np.ones(ROWS), 10, "t"), data.t.to_numpy())
    return values[["bs_st_1", *(f"s_st_1[{i}]" for i in range(1, 9))]].to_numpy() @ basis.T


SD = bl.prior("exponential(1)", "sd")
TERMS = {
    "varying intercept": Term("(1 | g)", [SD], draw_intercepts, lambda v, d: by_group(v, d, "Intercept")),
    "correlated slopes": Term(
        "(1 + x | g)",
        [SD, bl.prior("lkj(2)", "cor")],
        draw_slopes,
        lambda v, d: by_group(v, d, "Intercept") + by_group(v, d, "x") * d.x.to_numpy(),
    ),
    "`mo()`": Term("mo(k)", [], draw_steps, steps),
    "`s()`": Term("s(t)", [bl.prior(f"exponential({1 / 3})", "sds")], draw_curve, curve),
}


class Study(NamedTuple):
    sampler: str
    terms: tuple = ()
    link: str = "logit"
    ordered: bool = False

    def __str__(self):
        kind = [*["ordered"] * self.ordered, *[self.link] * (self.link != "logit"), *self.terms]
        return f"{self.sampler} | {', '.join(kind) or 'plain'}"


STUDIES = {
    Study("independence"): 1200,
    Study("split HMC"): 600,
    Study("NUTS"): 400,
    Study("independence", link="probit"): 600,
    Study("independence", link="cloglog"): 600,
    Study("split HMC", ("varying intercept",)): 300,
    Study("NUTS", ("varying intercept",)): 200,
    Study("split HMC", ("correlated slopes",)): 200,
    Study("split HMC", ("`mo()`",)): 300,
    Study("split HMC", ("`s()`",)): 300,
    Study("split HMC", ("`s()`", "varying intercept")): 200,
    Study("independence", ordered=True): 600,
    Study("split HMC", link="probit", ordered=True): 300,
    Study("split HMC", link="cloglog", ordered=True): 300,
    Study("split HMC", ("varying intercept",), ordered=True): 300,
    Study("split HMC", ("`s()`", "`mo()`"), ordered=True): 150,
}


def chances(study, values, data):
    """Draws by rows by categories."""
    eta = values[[f"b_{name}" for name in SLOPES]].to_numpy() @ data[list(SLOPES)].to_numpy().T
    eta = (eta + sum(TERMS[name].effect(values, data) for name in study.terms))[:, :, None]
    intercepts, law = values.filter(like="b_Intercept").to_numpy()[:, None], LAWS[study.link]
    with np.errstate(over="ignore"):
        below = law.cdf(intercepts - eta) if study.ordered else law.sf(intercepts + eta)
    return np.diff(below, prepend=0, append=1)


def simulate(study, rng):
    """The truth, and data in which every category is seen. Choosing by the data alone biases no rank."""
    data = pd.DataFrame(rng.normal(0, 0.7, (ROWS, 4)), columns=["x", "u", "v", "w"])
    data = data.assign(x=data.x + 1, d=1.0 * (data.index % 3 == 0), g=data.index % GROUPS)
    data = data.assign(k=rng.permutation(ROWS) % 4, t=rng.uniform(size=ROWS))
    while True:
        slopes = rng.normal(size=len(SLOPES))
        at_means = data[list(SLOPES)].mean() @ slopes
        truth = {f"b_{name}": slope for name, slope in zip(SLOPES, slopes, strict=True)}
        if study.ordered:
            truth |= {
                f"b_Intercept[{i}]": cut + at_means for i, cut in enumerate(np.sort(rng.normal(0, 1.5, 3)), 1)
            }
        else:
            truth["b_Intercept"] = rng.normal(0, 1.5) - at_means
        for name in study.terms:
            truth |= TERMS[name].draw(rng)
        (own,) = chances(study, truth := pd.DataFrame([truth]), data)
        y = (rng.random((ROWS, 1)) > own.cumsum(axis=1)[:, :-1]).sum(axis=1)
        if len(np.unique(y)) == own.shape[1]:
            return truth, data.assign(y=y)


def one_data_set(study, seed, broken):
    """The truth's ranks, whether the sampler passed its own gate, and whether any draw diverged.

    A broken sampler counts every row twice, so its intervals are about 30% too narrow.
    """
    truth, data = simulate(study, np.random.default_rng([seed, len(study.terms)]))
    terms = [TERMS[name] for name in study.terms]
    priors = [
        bl.prior("normal(0, 1.5)", "Intercept"),
        bl.prior("normal(0, 1)"),
        *(p for t in terms for p in t.priors),
    ]
    # A data set that a gate turns down goes on to the next sampler, as in a real fit.
    model, sample = sample_with(
        [study.sampler, *["split HMC"] * (study.sampler == "independence"), "NUTS"],
        f"y ~ {' + '.join([*SLOPES, *(term.text for term in terms)])}",
        data,
        priors,
        seed,
        chains=1 if study.sampler == "NUTS" else 4,
        draws=300 if study.sampler == "NUTS" else 100,
        family=(bl.cumulative if study.ordered else bl.bernoulli)(study.link),
        repeats=2 if broken else 1,
    )
    draws = pd.DataFrame(model.design.named(sample.draws) | model.design.named_effects(sample.draws))
    values = pd.concat([truth, draws.iloc[np.linspace(0, len(draws) - 1, KEPT).astype(int)]])
    # The likelihood's rank shows a posterior that is too sure of the data, in any mix of parameters.
    values["likelihood"] = np.log(chances(study, values, data)[:, data.index, data.y] + 1e-300).sum(axis=1)
    values = values.filter(regex=r"^(?!r_g\[[^0]|s_st_1\[[^1])").to_numpy()
    return (
        (values[1:] < values[0]).sum(axis=0),
        sample.diagnostics.sampler == study.sampler,
        sample.diverging.any(),
    )


def p_for_uniform(ranks):
    """The smallest p-value for each quantity's centre, spread and ten bins, times their number."""
    scores = stats.norm.ppf((np.arange(KEPT + 1) + 0.5) / (KEPT + 1))
    scores, count = (scores / scores.std())[ranks], len(ranks)
    squares = (scores**2).sum(axis=0)
    tests = [2 * stats.norm.sf(np.abs(scores.sum(axis=0)) / count**0.5)]
    tests.append(2 * np.minimum(stats.chi2.sf(squares, count), stats.chi2.cdf(squares, count)))
    if count >= 100:
        tests.append(
            [stats.chisquare(np.bincount(c * 10 // (KEPT + 1), minlength=10)).pvalue for c in ranks.T]
        )
    return min(np.min(tests) * np.size(tests), 1)


def run(study, count, broken=False):
    """The p-value for uniform ranks, the data sets that the sampler took itself, and those that diverged."""
    ranks, own, diverged = zip(*(one_data_set(study, seed, broken) for seed in range(count)), strict=True)
    return p_for_uniform(np.array(ranks)), sum(own), sum(diverged)


if __name__ == "__main__":
    share = float(sys.argv[1]) if sys.argv[1:] else 1
    print(
        "| Sampler | Model | Data sets | Taken by that sampler | Diverged | p for uniform ranks | p when "
        "broken |"
    )
    print("|---" * 7 + "|")
    for study, full in STUDIES.items():
        p_value, own, diverged = run(study, count := round(full * share))
        control = run(study, min(count, 40), broken=True)[0]
        print(f"| {study} | {count:,} | {own:,} | {diverged} | {p_value:.2g} | {control:.1g} |", flush=True)
