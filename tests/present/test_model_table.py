import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import bayeslogit as bl


def rows_of(result, model="Model 1"):
    return result.table.query("model == @model").set_index(["term", "level"])


def test_it_agrees_with_statsmodels_and_a_crosstab(mixed):
    data = mixed.assign(pay=mixed.z * 10_000, remote=(mixed.k > 2).astype(int))
    table = rows_of(bl.model_table(bl.glm("y ~ f * h + pay + remote", data)))
    theirs = smf.logit("y ~ f * h + I(pay / 10000) + remote", data).fit(disp=0)
    ratios = np.exp(pd.concat([theirs.params, theirs.conf_int()], axis=1))
    for key, name in {
        ("F", "c"): "f[T.c]",
        ("Pay, per 10,000", ""): "I(pay / 10000)",
        ("Remote", "1"): "remote",
        ("F × h", "b vs a × v vs u"): "f[T.b]:h[T.v]",
    }.items():
        assert table.loc[key, "estimate":".upper"].tolist() == pytest.approx(
            ratios.loc[name].tolist(), rel=1e-4
        )
    counts = data.groupby("f").y.agg(["size", "sum"])
    assert table.loc["F", ["people", "events"]].to_numpy().tolist() == counts.to_numpy().tolist()
    assert table.loc[("F", "a"), "note"] == "reference" and "h is u" in table.loc[("F", "c"), "note"]


def test_each_scale_has_the_figures_of_its_function(fit):
    odds, points, logs = (rows_of(bl.model_table(fit, scale=s)) for s in ("odds ratio", "points", "log-odds"))
    key = ("Performance", "4")
    assert odds.loc[key, "estimate"] == pytest.approx(bl.odds_ratios(fit)["odds_ratio"].iloc[-1])
    assert points.loc[key, ".upper"] == pytest.approx(
        100 * bl.headline(fit, "performance", 4, 1).table.iloc[2, 2]
    )
    assert logs.loc[key, "estimate"] == pytest.approx(bl.fixef(fit)["Estimate"].iloc[-1])


def test_fits_side_by_side_keep_their_own_references_and_counts(mixed):
    first = bl.glm("y ~ f", mixed)
    other = mixed.head(400).assign(f=lambda d: pd.Categorical(d.f, ["c", "a", "b"]))
    both = bl.model_table(first, bl.glm("y ~ f + x", other), names=["All", "Early"])
    (line,) = (line.split() for line in str(both).splitlines() if line.startswith("  c "))
    assert [line[1], line[-3], line[-1]] == [
        str((mixed.f == "c").sum()),
        str((other.f == "c").sum()),
        "reference",
    ]
    assert [text.get_text() for text in both.plot().get_yticklabels()][:3] == [
        "F: b vs a",
        "F: c vs a",
        "F: a vs c",
    ]


def test_no_small_group_is_named_or_follows_by_subtraction(mixed):
    tiny = bl.brm("y ~ f + h", mixed.assign(f=mixed.f.mask(mixed.index < 3, "tiny")), seed=1)
    for scale in ("odds ratio", "points", "log-odds"):
        table = bl.model_table(tiny, scale=scale)
        assert (
            "tiny" not in str(table) and table.table["events"].isna().all() and "Events in" not in str(table)
        )
    whole, fewer = (bl.glm("y ~ h", rows) for rows in (mixed, mixed[2:]))
    assert bl.model_table(whole).table["events"].notna().all()
    assert bl.model_table(whole, fewer).table["events"].isna().all()


def test_counts_are_of_people(mixed):
    counted = mixed.groupby(["y", "f"]).size().reset_index(name="n")
    one, other = (
        bl.model_table(bl.glm(*args)).table for args in [("y ~ f", mixed), ("y | weights(n) ~ f", counted)]
    )
    pd.testing.assert_frame_equal(one, other, rtol=1e-5)


def test_what_it_cannot_give_is_said(mixed, ratings):
    bent = bl.brm("y ~ x", mixed.assign(y=mixed.y.mask(mixed.x < -1, 1)), seed=1)
    assert "a straight line in x, and the data contradict that" in str(bl.model_table(bent))
    assert "Spread by manager" in str(bl.model_table(ratings))
    for fit, scale, words in [
        (ratings, "points", r"event\(fit"),
        (bl.glm("y ~ x", mixed, bl.bernoulli("probit")), "odds ratio", "probit"),
        (bl.glm("y ~ x", mixed), "points", "brm"),
        (bl.brm("y ~ x", mixed, sample_prior="only", seed=1), "odds ratio", "prior only"),
    ]:
        with pytest.raises(bl.BayesLogitError, match=words):
            bl.model_table(fit, scale=scale)


def test_levels_that_differ_by_a_few_people_give_no_events(mixed):
    data = mixed.assign(north=(mixed.f != "a") | mixed.index.isin(mixed.index[mixed.f == "a"][:2]))
    together = bl.model_table(bl.brm("y ~ f + north + x", data, seed=1))
    apart = bl.model_table(bl.glm("y ~ f", data), bl.glm("y ~ north", data))
    assert together.table["events"].isna().all() and apart.table["events"].isna().all()


def test_every_term_keeps_a_row_in_units_that_are_named(mixed):
    fit = bl.brm("y ~ pay + Pay + log(z)", mixed.assign(pay=mixed.x, Pay=mixed.k * 1e4), seed=1)
    table = rows_of(bl.model_table(fit))["estimate"].droplevel("level")
    assert table.index.tolist() == ["pay, per 1", "Pay, per 10,000", "Z, per doubling"]
    assert table.iloc[2] == pytest.approx(2 ** bl.as_draws_df(fit)["b_logz"].median())
    assert "Pay, per 10,000" in str(bl.model_table(fit, scale="points"))
    with pytest.raises(bl.BayesLogitError, match="both be called"):
        bl.with_labels(fit, variables={"pay": "Z"})


def test_a_level_without_events_is_said_to_lean_on_the_prior(mixed):
    fit = bl.brm("y ~ f", mixed.assign(y=mixed.y * (mixed.f != "c")), seed=1)
    assert "leans on the priors" in str(bl.model_table(fit))
