import numpy as np
import pandas as pd
import patsy
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import bayeslogit as bl
from bayeslogit.model.building import build_model
from benchmarks import spans


def names(formula, data):
    return [item.label for item in build_model(formula, data, "bernoulli").design.coefficients]


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        ("x * f", "Intercept x fb fc x:fb x:fc"),
        ("x:h + z", "Intercept z x:hu x:hv"),
        ("(x + z + h)^2 - x:z", "Intercept x z hv x:hv z:hv"),
        ("0 + f", "fa fb fc"),
        ("f - 1", "fa fb fc"),
        ("0 + Intercept + f", "Intercept fb fc"),
        ("h/x", "Intercept hv hu:x hv:x"),
        ("f * h", "Intercept fb fc hv fb:hv fc:hv"),
        ("I(x^2) + log(z) + factor(k)", "Intercept IxE2 logz factork2 factork3 factork4"),
        ("poly(x, 2) + bs(z, df = 3)", "Intercept polyx21 polyx22 bszdfEQ31 bszdfEQ32 bszdfEQ33"),
        ('I(x > 0) + I(f == "B")', "Intercept Ix>0TRUE IfEQEQBTRUE"),
        ("mo(k) + x", "Intercept x mok"),
    ],
)
def test_columns_are_named_and_ordered_as_in_brms(mixed, right, expected):
    assert names(f"y ~ {right}", mixed) == expected.split()


@pytest.mark.parametrize(
    "right",
    ["f:h", "x:f:h", "x*f*h", "f + f:h", "0 + f:h", "x + x:f + z:h", "x:z:f", "h + x:f", "0 + x + f + h"],
)
def test_design_spans_what_patsy_does_and_has_full_rank(mixed, right):
    ours, theirs = (
        build_model(f"y ~ {right}", mixed, "bernoulli").predictors.matrix.T,
        patsy.dmatrix(right, mixed),
    )
    assert (
        ours.shape[1]
        == np.linalg.matrix_rank(ours)
        == np.linalg.matrix_rank(np.hstack([ours, theirs]))
        == np.linalg.matrix_rank(theirs)
    )


def test_design_equals_bambis_on_the_whole_data(mixed):
    import bambi

    theirs = (
        bambi.Model("y ~ x + f + h + x:f", mixed, family="bernoulli")
        .parameters["p"]
        .design.common.design_matrix
    )
    assert np.array_equal(build_model("y ~ x + f + h + x:f", mixed, "bernoulli").predictors.matrix.T, theirs)


def test_transforms_match_their_definitions(mixed):
    matrix = build_model("y ~ scale(z) + poly(x, 2) + sqrt(w) + exp(k)", mixed, "bernoulli").predictors.matrix
    q, r = np.linalg.qr(np.vander(mixed.x, 3, increasing=True))
    expected = [
        (mixed.z - mixed.z.mean()) / mixed.z.std(ddof=1),
        *(q * np.sign(np.diag(r))).T[1:],
        np.sqrt(mixed.w),
        np.exp(mixed.k),
    ]
    assert matrix[1:] == pytest.approx(np.array(expected))
    spline = build_model("y ~ bs(z, df = 5)", mixed, "bernoulli").predictors.matrix.T
    assert spline == pytest.approx(np.asarray(patsy.dmatrix("bs(z, df=5)", mixed)))


def test_transforms_are_frozen_at_the_fit(mixed):
    fit = bl.brm(
        "y ~ scale(x) + I(w - mean(w)) + bs(z, df = 4) + poly(k, 2) + group_mean(x, g)", mixed, seed=1
    )
    assert bl.posterior_linpred(fit, mixed.iloc[5:7]) == pytest.approx(bl.posterior_linpred(fit)[:, 5:7])


def test_dot_backticks_and_colliding_names(mixed):
    assert names("y ~ . - z", mixed[["y", "x", "z", "h"]]) == ["Intercept", "x", "hv"]
    odd = mixed.assign(**{"years in role": mixed.z, "hv": mixed.x, "scale": mixed.k, "C": mixed.w})
    assert names("y ~ `years in role` + h + hv + scale(scale) + C", odd) == [
        "Intercept",
        "yearsinrole",
        "hv",
        "hv__1",
        "scalescale",
        "C",
    ]
    assert names("y ~ n", mixed.assign(n=mixed.k.map({1: "0", 2: "1", 3: "2", 4: "3+"})))[-1] == "n3P"


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x + xx", "Did you mean 'x'"),
        ("y ~ x + + (z", "character 13"),
        ("y ~ years in role", "backticks"),
        ("y x", "character 3"),
        ("y ~ open('file')", "can't call 'open'"),
        ("y ~ np.logg(z)", "Did you mean 'np.log'"),
        ("y ~ I(x.__class__)", "no column"),
        ("y ~ x^2", r"I\(x\^2\)"),
        ("y ~ y + x", "both sides"),
        ("y ~ log(x)", "undefined"),
        ("y ~ x + I(0 * z)", "constant"),
        ("y ~ x + I(2 * x + 1)", "duplicate"),
        ('y ~ f + I(f == "b")', "duplicate"),
        ("y ~ mo(f)", "ordered factor"),
        ("y ~ mo(k) * mo(w)", "one mo"),
        ("y ~ (1 | z)", "continuous"),
        ("y ~ (1 | g) + (x | g)", "two terms"),
        ("y ~ x + 1 | g", "brackets"),
        ("s | trials(w) ~ x", "binomial"),
        ("y | weights(x) ~ z", "zero or more"),
        ("y ~ (" + " + ".join("abcdefghijklmnopqrstuvwx") + ")^10", "limit of 2,000"),
        ("y ~ " + "(" * 200 + "x" + ")" * 200, "nests"),
        ("y ~ " + "x + " * 20_000 + "z", "50,000"),
        ("y ~ factor(g) * factor(k) * f * h * factor(w) * I(x > 0)", "design columns"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_formulas_name_the_cause(mixed, formula, message):
    with pytest.raises(bl.BayesLogitError, match=message):
        bl.brm(formula, mixed)


def test_bad_counts_and_groups_name_the_cause(mixed):
    with pytest.raises(bl.BayesLogitError, match="above its trials"):
        bl.brm("k | trials(w) ~ x", mixed, bl.binomial())
    with pytest.raises(bl.BayesLogitError, match="weight 'w' is missing"):
        bl.brm("y | weights(w) ~ x", mixed.assign(w=mixed.w.mask(mixed.index == 3)))
    with pytest.raises(bl.BayesLogitError, match="one level"):
        bl.brm("y ~ (1 | g)", mixed.assign(g=1))


PIECES = [
    "x",
    "z",
    "f",
    "g",
    "k",
    "1",
    "0",
    "2",
    ".",
    "`",
    "'a'",
    "Intercept",
    "df=",
    *"+-*/:^|(),~>",
    "||",
    "==",
]
CALLS = ["I", "log", "scale", "factor", "poly", "bs", "mo", "offset", "group_mean", "mean", ""]
TREES = st.recursive(
    st.sampled_from(PIECES[:9]),
    lambda inner: (
        st.builds("{}({})".format, st.sampled_from(CALLS), inner)
        | st.builds("{} {} {}".format, inner, st.sampled_from([*"+-*/:^|,>", "||", "=="]), inner)
    ),
    max_leaves=6,
)


@given(
    TREES
    | st.lists(st.sampled_from(PIECES + [f"{call}(" for call in CALLS])).map(" ".join)
    | st.text(max_size=20)
)
def test_any_formula_builds_or_raises_our_error(mixed, right):
    try:
        table = bl.get_prior(f"y ~ {right}", mixed.head(120))
    except bl.BayesLogitError as error:
        assert str(error)
    else:
        assert isinstance(table, pd.DataFrame) and len(table)


@settings(max_examples=60)
@given(
    st.lists(
        st.sets(st.sampled_from("fghkxz"), min_size=1).map(sorted).map(":".join), min_size=1, max_size=6
    ),
    st.booleans(),
)
@example(["f:g:h"], True)
@example(["f:g", "h:k", "f:g:h:k:x"], False)
def test_any_set_of_terms_spans_what_patsy_does(terms, intercept):
    assert spans.agrees(terms, intercept)


def test_multiplying_the_dot_leaves_offsets_and_groups_alone(mixed):
    fit = bl.brm("y ~ x + offset(log(z)) + (1 | g)", mixed, seed=1, sample_prior="only")
    assert bl.update(fit, ". ~ . * h", mixed).formula == "y ~ x + offset(log(z)) + h + x:h + (1 | g)"


def test_a_group_mean_within_nested_groups(mixed):
    matrix = build_model("y ~ group_mean(x, f:h)", mixed, "bernoulli").predictors.matrix
    assert matrix[1] == pytest.approx(mixed.groupby(["f", "h"]).x.transform("mean").to_numpy())


def test_a_spline_of_a_number_that_is_mostly_zero(mixed):
    matrix = build_model(
        "y ~ bs(z, df = 5)", mixed.assign(z=mixed.z.where(mixed.z > 7, 0)), "bernoulli"
    ).predictors.matrix
    assert np.linalg.matrix_rank(matrix) == 6


@pytest.mark.parametrize("values", [range(10**10), range(10**30)])
def test_a_huge_grid_is_refused_unread(values):
    with pytest.raises(bl.BayesLogitError, match="grid would have over"):
        bl.expand_grid(a=values)
