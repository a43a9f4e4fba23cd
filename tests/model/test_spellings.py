"""What people type in R and bambi, held to R's model.matrix or to its plain equivalent."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayeslogit as bl
from bayeslogit.model.atoms import brms_name
from bayeslogit.model.building import build_model

IN_R = json.loads((Path(__file__).parents[1] / "data" / "model_matrices.json").read_text())


@pytest.mark.parametrize("side", IN_R["matrices"])
def test_terms_have_rs_columns_and_brmss_names(side):
    rows, theirs = pd.DataFrame(IN_R["rows"]).assign(y=[0, 1] * 18), pd.DataFrame(IN_R["matrices"][side])
    model = build_model(f"y ~ {side}", rows, "bernoulli")
    assert pytest.approx(theirs.to_numpy(), abs=1e-7) == model.predictors.matrix[1:].T
    if side != "ns(z, 1)":  # R leaves the 1 off the name of a lone column
        assert [column.name for column in model.design.columns[1:]] == list(map(brms_name, theirs.columns))
    assert pytest.approx(theirs[:2].to_numpy(), abs=1e-7) == model.design.matrix(model.data[:2])[1:].T


ALIKE = [
    ("y ~ C(k)", "y ~ factor(k)"),
    ("y ~ relevel(factor(k, levels = 0:4), 3)", "y ~ relevel(factor(k), '2')"),
    ("y ~ C(f, Treatment('b'))", "y ~ relevel(f, 'b')"),
    (
        "y ~ T(k, ref=2) + C(f, levels=['c', 'b', 'a'])",
        "y ~ factor(k, c(2, 1, 3, 4)) + factor(f, c('c', 'b', 'a'))",
    ),
    ("y ~ center(z) + standardize(x)", "y ~ I(z - mean(z)) + scale(x)"),
    ("y ~ np.log(z) + np.sqrt(z) + np.power(x, 2)", "y ~ log(z) + sqrt(z) + I(x^2)"),
    ("y ~ np.where(x > 0, 1, 0) + {z / np.std(z)}", "y ~ I(x > 0) + I(z / (sd(z) * sqrt(599 / 600)))"),
    ("y ~ x + (1 | factor(g))", "y ~ x + (1 | g)"),
    ("cbind(s, w - s) ~ x", "s | trials(w) ~ x"),
    ("cbind(s, fails) ~ x", "s | trials(w) ~ x"),
    ("p(s, w) ~ x", "s | trials(w) ~ x"),
    ("share | trials(w) ~ x", "s | trials(w) ~ x"),
    ("rounded | weights(w) ~ x", "s | trials(w) ~ x"),
    ("I(s / w) | weights(w) ~ x", "s | trials(w) ~ x"),
    ("I(share * w) | trials(w) ~ x", "s | trials(w) ~ x"),
    ("I(r >= 2) ~ x", "high ~ x"),
    ("(r > 1) ~ x", "high ~ x"),
    ("I(rank >= 'good') ~ x", "high ~ x"),
    ("ifelse(r %in% c(2, 3), 1, 0) ~ x", "high ~ x"),
    ("factor(y) ~ x", "y ~ x"),
    ("factor(h, levels = c('v', 'u')) ~ x", "I(h == 'u') ~ x"),
    ("h['u'] ~ x", "I(h == 'u') ~ x"),
    ("f[b] ~ x", "I(f == 'b') ~ x"),
]


@pytest.fixture(scope="module")
def wide(mixed):
    rank = pd.Categorical.from_codes(mixed.r, ["poor", "fair", "good", "great"], ordered=True)
    share = mixed.s / mixed.w
    return mixed.assign(
        fails=mixed.w - mixed.s, share=share, rounded=share.round(2), high=mixed.r > 1, rank=rank
    )


@pytest.mark.parametrize(("typed", "plain"), ALIKE)
def test_each_spelling_is_its_plain_equivalent(wide, typed, plain, tmp_path):
    family = bl.binomial() if "trials" in plain else bl.bernoulli()
    one, other = (bl.brm(formula, wide, family, seed=1, iter=1000) for formula in (typed, plain))
    assert one.model.predictors.matrix == pytest.approx(other.model.predictors.matrix)
    assert np.array_equal(one.model.response.tallies, other.model.response.tallies)
    bl.save(one, tmp_path / "fit.nc")
    again, few = bl.load(tmp_path / "fit.nc"), wide.head(7)
    assert bl.log_lik(again, few) == pytest.approx(bl.log_lik(one)[:, :7], abs=1e-5)
    assert len(bl.get_prior(typed, wide, family)) == len(one.priors)


def test_a_computed_outcome_loses_its_gaps_and_keeps_no_source(wide):
    with pytest.warns(bl.BayesLogitWarning, match="Dropped 9 rows"):
        fit = bl.brm("I(r >= 2) ~ .", wide[["r", "x", "h"]].assign(r=wide.r.mask(wide.index < 9)), seed=1)
    assert list(fit.data) == ["r >= 2", "x", "h"] and "“r >= 2”" in bl.headline(fit, "h", "u", "v").text
    assert bl.nobs(bl.update(fit, ". ~ . - h")) == 591


def test_mo_in_an_interaction_has_its_own_steps():
    rng, n = np.random.default_rng(3), 30_000
    data = pd.DataFrame({"k": rng.integers(0, 4, n), "f": rng.choice(["a", "b"], n)})
    shared, own = np.array([0, 0.9, 1.05, 1.2]), np.array([0, -0.1, -0.2, -1.5])
    truth = bl.plogis(-0.5 + shared[data.k] + (data.f == "b") * (0.3 + own[data.k]))
    fit = bl.brm("y ~ f * mo(k)", data.assign(y=rng.random(n) < truth), seed=1)
    found = bl.posterior_summary(fit)["Estimate"]
    assert found[["bsp_mok", "bsp_mok:fb", "simo_mok1[1]", "simo_mok:fb1[3]"]].tolist() == pytest.approx(
        [0.4, -0.5, 0.75, 0.87], abs=0.08
    )
    gaps = bl.headline(fit, "f", "b", "a", at={"k": [0, 3]}).table.xs("gap", level="quantity")
    true = [
        truth[(data.k == k) & (data.f == "b")].mean() - truth[(data.k == k) & (data.f == "a")].mean()
        for k in (0, 3)
    ]
    assert gaps["estimate"].tolist() == pytest.approx(true, abs=0.03)
    assert bl.odds_ratios(fit)["term"].tolist()[-1] == "k: per step × f: b vs a"


def test_a_small_band_or_reference_is_withheld(mixed):
    for side, data in [
        (f"cut(x, c(-Inf, {mixed.x.nsmallest(4).iloc[2:].mean()}, 0, Inf))", mixed),
        ("relevel(f, 'z')", mixed.assign(f=mixed.f.mask(mixed.index < 3, "z"))),
    ]:
        assert bl.odds_ratios(bl.brm(f"y ~ {side}", data, seed=1))["odds_ratio"].isna().all()


@pytest.mark.parametrize(
    ("formula", "advice", "mended"),
    [
        ("y ~ min(z, 5)", "pmin()", "y ~ pmin(z, 5)"),
        ("y ~ cut(k, c(1, 2, 4))", "include.lowest = TRUE", "y ~ cut(k, c(1, 2, 4), include.lowest = TRUE)"),
        ("y ~ relevel(factor(g), 15.5)", 'write "15.5"', 'y ~ relevel(factor(g), "15")'),
        ("y ~ factor(f, c('a', 'b'))", "leaves out 'c'", "y ~ factor(f, c('a', 'b', 'c'))"),
        ("y ~ interaction(f, h)", "a:b", "y ~ f:h"),
        ("y ~ ns(z, knots = mine)", "written out", "y ~ ns(z, knots = c(3, 6))"),
        ("I(z > median(z)) ~ x", "Write the number", "I(z > 5) ~ x"),
        ("y ~ C(f, Sum)", "relevel", 'y ~ relevel(f, ref = "a")'),
        ("y ~ (1 | p | g)", "one bar", "y ~ (1 | g)"),
        ("y ~ I(f %in% c('a', 'bb'))", "no level 'bb'", "y ~ I(f %in% c('a', 'b'))"),
    ],
)
def test_what_is_refused_has_advice_that_works(mixed, formula, advice, mended):
    with pytest.raises(bl.BayesLogitError, match=re.escape(advice)):
        build_model(formula, mixed, "bernoulli")
    assert len(build_model(mended, mixed, "bernoulli").data) == len(mixed)


def test_a_proportion_that_is_no_count_is_refused(mixed):
    with pytest.raises(bl.BayesLogitError, match="no one whole count"):
        bl.brm("p | trials(n) ~ x", mixed.assign(p=0.33, n=410), bl.binomial())


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("normal(log(0.5), 1/2)", {"text": "normal(-0.6931471805599453, 0.5)"}),
        ("std_normal()", {"text": "normal(0, 1)"}),
        ("normal(sigma = 2^2, mu = -1)", {"text": "normal(-1, 4)"}),
        ("uniform(-2, 5)", {"text": "flat", "lb": -2, "ub": 5}),
    ],
)
def test_priors(typed, plain):
    assert bl.prior(typed).distribution == bl.prior(**plain).distribution


@pytest.mark.parametrize(
    "term", ["I(k %in% c(3, 4))", "ifelse(k == 3 | k == 4, 1, 0)", "I(k >= 3)", "cut(k, c(0, 2, 4))"]
)
def test_a_number_that_enters_by_its_bands_is_compared_by_them(mixed, term):
    data = mixed.assign(y=mixed.y.mask((mixed.k > 2) & (mixed.index % 2 == 0), 1))
    fit, raw = bl.brm(f"y ~ {term}", data, seed=1), data.groupby(data.k > 2).y.mean()
    assert bl.avg_comparisons(fit).table["estimate"].iloc[-1] == pytest.approx(
        raw[True] - raw[False], abs=0.01
    )
    assert bl.crossover(fit, "k", raw.mean()).table["direction"].tolist() == ["rises"]
    assert bl.model_table(fit, scale="points").table["estimate"].max() > 20


@pytest.mark.parametrize("term", ["cut(z, c(0, 5, 20, Inf))", "I(z > 20)", "pmax(z - 20, 0)"])
def test_a_band_of_two_people_gets_no_sentence(mixed, term):
    fit = bl.brm(f"y ~ x + {term}", mixed.assign(z=mixed.z.mask(mixed.index < 2, 30 + mixed.x)), seed=1)
    with pytest.raises(bl.BayesLogitError, match="min_n"):
        bl.headline(fit, "z", 30, 3, force=True)


def test_a_factors_labels_are_its_words(mixed):
    fit = bl.brm("y ~ factor(k, levels = 4:1, labels = c('top', 'high', 'low', 'bottom'))", mixed, seed=1)
    assert re.search("for top against .* for bottom", bl.headline(fit, "k", 4, 1).text)
