import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bayeslogit as bl

FORMULA = "y ~ z + f + factor(k)"
merging = pytest.mark.filterwarnings("ignore:.*different spellings")


def draws(data, formula=FORMULA, **arguments):
    return bl.as_draws_df(bl.brm(formula, data, seed=1, **arguments))


def spelt(column, *ways):
    return pd.Series([ways[index % len(ways)](value) for index, value in enumerate(column)], dtype=object)


def yes_no(data):
    return data.y.map({1: "yes", 0: "no"})


SAME_AS_CLEAN = {
    "outcome spellings": lambda d: d.assign(
        y=spelt(yes_no(d), str.title, lambda s: s.upper() + " ", " {}".format)
    ),
    "outcome with yes first": lambda d: d.assign(y=pd.Categorical(yes_no(d), ["yes", "no"])),
    "outcome as t/f": lambda d: d.assign(y=d.y.map({1: "T", 0: "F"})),
    "outcome as text digits": lambda d: d.assign(y=d.y.astype(float).astype(str)),
    "booleans as objects": lambda d: d.assign(y=(d.y == 1).astype(object)),
    "numbers as text": lambda d: d.assign(z=d.z.map(" {!r} ".format)),
    "levels in other case": lambda d: d.assign(f=spelt(d.f, str, str, str, lambda s: s.upper() + "\xa0")),
    "levels with a full stop or in wide letters": lambda d: d.assign(
        f=spelt(d.f, str, str, str, "{}.".format, lambda s: chr(ord(s) + 0xFEE0))
    ),
    "levels as floats and text": lambda d: d.assign(k=spelt(d.k, float, str)),
    "unused levels": lambda d: d.assign(f=pd.Categorical(d.f, ["unused", "a", "b", "c"], ordered=True)),
    "duplicated index": lambda d: d.set_axis([0] * len(d)),
    "multi-level index": lambda d: d.set_index(["g", "h"]),
    "spaces in headers": lambda d: d.rename(columns={"z": " z "}),
    "nullable": lambda d: d.convert_dtypes(),
    "arrow": lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
    "polars": lambda d: pl.from_pandas(d).with_columns(pl.col("f").cast(pl.Categorical)),
}


@merging
@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_messy_data_gives_the_clean_draws_and_predictions(mixed, name):
    messy = SAME_AS_CLEAN[name](mixed)
    pd.testing.assert_frame_equal(draws(messy), draws(mixed))
    fit = bl.brm(FORMULA, mixed, seed=1)
    assert np.array_equal(bl.log_lik(fit, messy, ndraws=20), bl.log_lik(fit, ndraws=20))


def test_blank_text_and_empty_rows_are_dropped_with_one_warning(mixed):
    messy = pd.concat(
        [mixed, mixed.head(2).assign(f="  "), mixed.head(1).assign(y=None), mixed.head(0).reindex([0])]
    )
    before = messy.copy()
    with pytest.warns(bl.BayesLogitWarning, match=r"Dropped 4 rows of 604.*y: 2, z: 1, f: 3, k: 1") as caught:
        found = draws(messy)
    assert len(caught) == 1
    pd.testing.assert_frame_equal(found, draws(mixed))
    pd.testing.assert_frame_equal(messy, before)


AMBIGUOUS = {
    "decimal commas or thousands": (
        lambda d: d.z.map("{:.3f}".format).str.replace(".", ","),
        "more than one way",
    ),
    "ticked boxes": (lambda d: d.k.map({1: "1", 2: "1,2", 3: "4,2", 4: "1,10"}), "more than one way"),
    "thousands": (lambda d: (d.z * 1000).map("{:,.0f}".format), "thousands"),
    "percent": (lambda d: d.k.map({1: "0.1", 2: "20%", 3: "30%", 4: "40%"}), "20%|30%|40%"),
    "dollars": (lambda d: (d.z * 1e4).map("${:,.0f}".format), "should hold numbers"),
    "dollars as a category": (
        lambda d: (d.z * 1e4).map("${:,.0f}".format).astype("category"),
        "should hold numbers",
    ),
    "other currency": (lambda d: d.z.round(1).map("CAD {}".format), "should hold numbers"),
    "stray text": (lambda d: d.z.astype(object).mask(d.index == 5, "n/a"), "'n/a'.*to_numeric"),
    "stray word among few numbers": (
        lambda d: d.k.astype(str).mask(d.index == 5, "Not rated"),
        "'Not rated'",
    ),
    "few whole numbers as text": (lambda d: d.k.astype(str), r"factor\(bad\)"),
    "names": (lambda d: "Person " + pd.Series(d.index).astype(str), "id or a name"),
    "dates": (lambda d: pd.to_datetime(d.g, unit="D"), "dates"),
    "dates as text": (lambda d: pd.to_datetime(d.g, unit="D").astype(str), "dates"),
    "infinite": (lambda d: d.z.mask(d.index == 1, np.inf), "infinite"),
    "lists": (lambda d: d.k.map(lambda k: [k]), "one value"),
    "all missing": (lambda d: np.nan, "No rows are left"),
}


@pytest.mark.parametrize("name", AMBIGUOUS)
def test_ambiguous_columns_are_named(mixed, name):
    make, message = AMBIGUOUS[name]
    with pytest.raises(bl.BayesLogitError, match=message) as caught:
        bl.brm("y ~ x + bad", mixed.assign(bad=make(mixed)))
    assert "bad" in str(caught.value)


def test_numeric_ids_and_duplicate_names_are_refused(mixed):
    with pytest.raises(bl.BayesLogitError, match="looks like an id"):
        bl.brm("y ~ EmployeeNumber", mixed.assign(EmployeeNumber=mixed.index))
    with pytest.raises(bl.BayesLogitError, match="2 columns called 'x'"):
        bl.brm("y ~ x", pd.concat([mixed, mixed.x], axis=1))


def test_success_is_never_guessed(mixed):
    for values in ({1: "Left", 0: "Stayed"}, {1: 1, 0: 2}):
        data = mixed.assign(y=mixed.y.map(values))
        with pytest.raises(bl.BayesLogitError, match="success="):
            bl.brm(FORMULA, data)
        pd.testing.assert_frame_equal(draws(data, success=values[1]), draws(mixed))
    with pytest.raises(bl.BayesLogitError, match=r"'maybe' \(1\)"):
        bl.brm(FORMULA, mixed.assign(y=yes_no(mixed).mask(mixed.index == 0, "maybe")))
    with pytest.raises(bl.BayesLogitError, match="not a value"):
        bl.brm(FORMULA, mixed.assign(y=mixed.y.map({1: "Left", 0: "Stayed"})), success="Lft")


def test_an_outcome_that_never_varies_fits_with_a_warning(mixed):
    with pytest.warns(bl.BayesLogitWarning, match="never varies"):
        assert bl.fitted(bl.brm("y ~ x", mixed.assign(y=0), chains=2, seed=1))["Estimate"].mean() < 0.01


def test_level_order_and_names(mixed):
    def coefficients(column):
        return bl.get_prior("y ~ v", mixed.assign(v=column))["coef"].tolist()[1:]

    assert coefficients(pd.Categorical(mixed.f, ["c", "a", "b"])) == ["va", "vb"]
    assert coefficients(mixed.f.map({"a": "Zoë", "b": "alpha", "c": "営業"})) == ["vZoë", "v営業"]
    assert coefficients(mixed.x > 0) == ["vTRUE"]
    assert coefficients(bl.factor(mixed.k * 5.0)) == ["v10", "v15", "v20"]


def test_new_data_is_checked(fit):
    grid = {"performance": [4, 4.0, "4"], "customer_rate": 3}
    assert bl.fitted(fit, grid)["Estimate"].round(12).nunique() == 1
    for change, message in [
        ({"customer_rate": np.inf}, "infinite"),
        ({"performance": [5]}, "no level 5"),
    ]:
        with pytest.raises(bl.BayesLogitError, match=message):
            bl.fitted(fit, grid | change)
    with pytest.warns(
        bl.BayesLogitWarning, match="customer_rate reaches 9, outside the observed range\\."
    ) as caught:
        bl.add_epred_draws(grid | {"customer_rate": 9}, fit)
    assert len(caught) == 1
    with pytest.raises(bl.BayesLogitError, match="already has a column called '.draw'"):
        bl.add_epred_draws(grid | {".draw": 1}, fit)


def test_later_edits_to_the_frame_do_not_reach_the_fit(mixed):
    data = mixed.copy()
    fit = bl.brm("y ~ x", data, seed=1)
    data.loc[:, "x"] = 0.0
    assert list(fit.data) == ["y", "x"] and fit.data["x"].equals(mixed["x"])


@pytest.mark.parametrize("levels", [["aa", "Aa", "AA"], ["AA", "Aa", "aa"]])
def test_levels_that_the_user_lists_stay_apart(mixed, levels, tmp_path):
    data = mixed.assign(f=bl.factor(mixed.f.map(dict(zip("abc", levels, strict=True))), levels))
    bl.save(bl.brm("y ~ f", data, seed=1), tmp_path / "fit.nc")
    fit, clean = bl.update(bl.load(tmp_path / "fit.nc")), bl.brm("y ~ f", mixed, seed=1)
    assert np.array_equal(bl.fitted(fit, {"f": levels}), bl.fitted(clean, {"f": list("abc")}))
    assert bl.impact_ratio(fit, "f", favourable=1).table["n"].tolist() == mixed.groupby("f").size().tolist()
    one = bl.glm(f'y ~ I(f == "{levels[1]}")', data).coefficients
    assert one == pytest.approx(bl.glm('y ~ I(f == "b")', mixed).coefficients)
    with pytest.raises(bl.BayesLogitError, match="no level 'aA'"):
        bl.fitted(fit, {"f": ["aA"]})


def test_a_wide_polars_integer_is_read_or_ignored(mixed):
    import polars

    wide = polars.from_pandas(mixed).with_columns(
        polars.col("k").cast(polars.Int128), big=polars.lit(2**100, polars.Int128)
    )
    assert bl.glm("y ~ x + k", wide).aic == pytest.approx(bl.glm("y ~ x + k", mixed).aic)


def test_a_stated_type_overrules_each_guess(mixed):
    def coefficients(right, column):
        return len(bl.get_prior(f"y ~ {right}", mixed.assign(staff_id=column))) - 1

    names, codes = "p" + (mixed.index // 2).astype(str), mixed.g + 0.5
    dates = pd.Series(pd.date_range("2020-01-01", periods=30).astype(str)).repeat(20).to_numpy()
    for right, column in [
        ("staff_id", names),
        ("staff_id", dates),
        ("staff_id", mixed.g),
        ("(1 | staff_id)", codes),
    ]:
        with pytest.raises(bl.BayesLogitError):
            coefficients(right, column)
    for column, levels in [(names, 300), (dates, 30)]:
        assert coefficients("factor(staff_id)", column) == levels - 1
        assert coefficients("staff_id", pd.Categorical(column, ordered=True)) == levels - 1
    assert (
        coefficients("I(staff_id)", mixed.g) == coefficients("(1 | staff_id)", codes.astype("category")) == 1
    )
    scaled = mixed.assign(x=bl.scale(mixed.x))
    labels = [bl.odds_ratios(bl.glm(f"y ~ {right}", scaled))["term"].item() for right in ("x", "I(x)")]
    assert labels == ["x: per standard deviation", "x: per 1"]


@pytest.mark.parametrize(
    "dress",
    [
        "${:,.2f}".format,
        "{:,.2f}".format,
        "{:.2f}%".format,
        lambda v: f"{v:.2f}".replace(".", ","),
        lambda v: f"{v:,.2f} €".replace(",", "_").replace(".", ",").replace("_", "."),
        lambda v: f"{v:,.2f}".replace(",", "\u00a0"),
        lambda v: f"(£{-v:,.2f})" if v < 0 else f"£{v:,.2f}",
    ],
)
def test_exported_numbers_with_one_reading_give_the_clean_result(mixed, dress):
    clean = mixed.assign(pay=(mixed.x * 4000).round(2))
    exported = clean.assign(pay=clean.pay.map(dress))
    one, other = (bl.glm("y ~ pay", data) for data in (clean, exported))
    pd.testing.assert_frame_equal(one.table, other.table)
    pd.testing.assert_frame_equal(bl.fitted(one, clean.head(9)), bl.fitted(one, exported.head(9)))


def test_a_file_that_was_misread_gets_the_argument_that_reads_it(mixed):
    text = mixed[["x", "y"]].to_csv(index=False)
    for content, argument in [
        (text.replace(",", ";"), {"sep": ";"}),
        (f"Staff export,\nMarch,\n{text}", {"header": 2}),
    ]:
        ((name, value),) = argument.items()
        with pytest.raises(bl.BayesLogitError, match=f"{name}={value!r}"):
            bl.brm("y ~ x", pd.read_csv(io.StringIO(content)))
        assert bl.nobs(bl.glm("y ~ x", pd.read_csv(io.StringIO(content), **argument))) == len(mixed)


def test_age_bands_are_not_dates(mixed):
    bands = mixed.k.map({1: "15 through 24", 2: "25 through 34", 3: "35 through 44", 4: "45 and over"})
    assert len(bl.glm("y ~ age", mixed.assign(age=bands)).table) == 4
