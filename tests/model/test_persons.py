"""Which rows are one person, and what follows from that. The data are simulated."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayeslogit as bl
from bayeslogit.model.building import build_model
from bayeslogit.model.rows import Reading


@pytest.fixture(scope="module")
def staff():
    rng = np.random.default_rng(0)
    stays = rng.geometric(0.1, 200)
    frame = pd.DataFrame({"x": rng.normal(size=200), "dept": rng.choice(["A", "B"], 200)})
    return frame.assign(months=np.minimum(stays, 12), left=stays <= 12, employee_id=7_000_000 + frame.index)


@pytest.fixture(scope="module")
def panel():
    """Eight rows for each of 200 people, who differ far more than ``x`` shows."""
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"x": rng.normal(size=1600), "employee_id": [f"E{i // 8:05}" for i in range(1600)]})
    own = rng.normal(0, 2, 200).repeat(8)
    return frame.assign(y=rng.random(1600) < bl.plogis(0.3 * frame.x + own), even=frame.index // 8 % 2 == 0)


def people_in(frame, formula="left ~ x", person=None):
    return build_model(formula, frame, bl.bernoulli(), how=Reading(person)).heads.total


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.integers(0, 20), st.integers(1, 30), st.booleans()), min_size=1, max_size=8),
    st.sampled_from([1, 2, 3, 7]),
)
def test_periods_are_those_of_a_loop(records, every):
    records = [(0, 40, True), *records]
    frame = pd.DataFrame(records, columns=["entry", "more", "left"]).eval("service = (entry + more) / 10")
    rows = bl.person_periods(frame.eval("entry = entry / 10"), "service", "left", every / 10, "entry")
    expected = [
        (person, period, left and period * every >= entry + more)
        for person, (entry, more, left) in enumerate(records)
        for period in range(1, 60)
        if entry <= (period - 1) * every < entry + more and (left or period * every <= entry + more)
    ]
    assert list(zip(rows.index, rows["period"], rows["left"], strict=True)) == expected


def test_a_messy_table_gives_the_same_periods(staff):
    messy = staff.assign(
        months=staff.months.map(" {} ".format), left=staff.left.map({True: "YES ", False: "no"})
    )
    rows = bl.person_periods(messy.reindex(range(203)), "months", "left")
    pd.testing.assert_frame_equal(
        rows[["left", "period"]], bl.person_periods(staff, "months", "left")[["left", "period"]]
    )


@pytest.mark.parametrize(
    ("change", "arguments", "message"),
    [
        ({"months": [0, 2]}, {}, "must be above zero, but it has 0.0 in 1 row"),
        ({"months": [-1, 2]}, {}, "must be above zero"),
        ({"months": [None, 2]}, {}, "'months' is missing in 1 row"),
        ({"months": [np.inf, 2]}, {}, "finite"),
        ({"months": [1e9, 2]}, {}, "longer periods"),
        ({"left": ["Fired", "Quit"]}, {}, "must be yes or no.*success="),
        ({"left": [1, 2]}, {}, "must be yes or no"),
        ({"period": 1}, {}, "already has a column"),
        ({"since": [5, 0]}, {"entry": "since"}, "whole service"),
        ({}, {"every": 0}, "above zero"),
    ],
)
def test_bad_durations(change, arguments, message):
    frame = pd.DataFrame({"months": [1, 2], "left": [True, False]}).assign(**change)
    with pytest.raises(bl.BayesLogitError, match=message):
        bl.person_periods(frame, "months", "left", **arguments)


EDITS = {
    "as made": lambda rows: rows,
    "shuffled": lambda rows: rows.sample(frac=1, random_state=0),
    "renumbered": lambda rows: rows.drop(columns="employee_id").reset_index(drop=True),
    "merged and shuffled": lambda rows: rows.merge(pd.DataFrame({"dept": ["A", "B"]})).sample(
        frac=1, random_state=0
    ),
    "through a file": lambda rows: pd.read_csv(
        io.StringIO(rows.drop(columns="employee_id").to_csv(index=False))
    ),
    "as categories": lambda rows: rows.astype({"period": "category"}),
    "made by hand": lambda rows: pd.DataFrame({"x": rows.x, "left": rows.left, "month": rows.period}),
}


@pytest.mark.parametrize("edit", EDITS)
def test_people_are_found_in_edited_periods(staff, edit):
    assert people_in(EDITS[edit](bl.person_periods(staff, "months", "left"))) == 200


def test_people_are_not_found_where_there_are_none(staff):
    rows = bl.person_periods(staff, "months", "left")
    assert people_in(rows, person=False) == len(rows)
    assert people_in(pd.concat([staff.assign(year=2023), staff.assign(year=2024)])) == 400
    assert people_in(staff.assign(period=staff.index % 4 + 1).drop(columns="employee_id")) == 200
    apart = pd.concat([staff[staff.left == side].reset_index(drop=True) for side in (False, True)])
    assert people_in(apart.astype({"left": int})) == 200
    cut_up = (
        rows.drop(columns="employee_id")
        .sample(frac=0.9, random_state=0)
        .sort_values(["x", "period"], ignore_index=True)
    )
    shuffled = rows.drop(columns="employee_id").sample(frac=1, random_state=0)
    for lost in (cut_up, pd.read_csv(io.StringIO(shuffled.to_csv(index=False)))):
        with pytest.raises(bl.BayesLogitError, match="person="):
            people_in(lost)


def test_somebody_rehired_is_one_person_with_two_spells(staff):
    rows = bl.person_periods(
        staff.assign(employee_id=staff.employee_id.clip(upper=7_000_198)), "months", "left"
    )
    fit = bl.brm("left ~ dept", rows, person="employee_id", seed=1)
    assert "People: 199" in str(fit) and len(bl.retention(fit).table) == 12


def test_the_duration_is_no_predictor(staff):
    with pytest.raises(bl.BayesLogitError, match="'months' says how long each person stayed"):
        people_in(bl.person_periods(staff, "months", "left"), "left ~ x + months")


def test_a_groups_mix_counts_each_person_once(staff):
    rows = bl.person_periods(staff.assign(team=staff.index % 9), "months", "left")
    design = build_model("left ~ group_mean(x, team)", rows, bl.bernoulli(), how=Reading(None)).design
    assert design.learned["group_mean(x, team)"][:9] == pytest.approx(staff.groupby(staff.index % 9).x.mean())


def test_whole_people_are_held_out(panel):
    fit = bl.brm("y ~ x + (1 | employee_id)", panel, seed=1, iter=1000, refresh=0)
    assert "People: 200, told apart by the group employee_id" in str(fit)
    found, pairs = (
        bl.classification(fit),
        np.subtract.outer(*(panel.x[panel.y == y].to_numpy() for y in (1, 0))),
    )
    assert found.table.loc["auc", "estimate"] == pytest.approx((pairs > 0).mean(), abs=0.02)
    assert "of 1,600 records" in str(found)
    assert np.ptp(bl.calibration(fit).table["predicted"]) < 0.25
    assert panel.assign(fold=bl.kfold(fit, 2).folds).groupby("employee_id").fold.nunique().max() == 1
    assert "1,600 records of 200 people" in str(bl.predict_count(fit))


def test_a_persons_rows_are_not_counted_afresh(panel):
    fit = bl.brm("y ~ x + even", panel, person="employee_id", seed=1)
    with pytest.raises(bl.BayesLogitError, match=r"One person's rows are alike.*\(1 \| employee_id\)"):
        bl.headline(fit, "even", True, False)
    table = bl.impact_ratio(fit, "even", favourable=True, force=True).table
    means = panel[panel.even].groupby("employee_id").y.mean()
    assert table["n"].tolist() == [100, 100]
    width = np.ptp(table.loc[True, ["raw_rate.lower", "raw_rate.upper"]].to_numpy(float))
    assert width == pytest.approx(2 * 1.96 * means.sem(), rel=0.05)
    shuffled = panel.assign(y=np.random.default_rng(0).permutation(panel.y))
    assert bl.check(bl.update(fit, newdata=shuffled)).table.set_index("check").loc["rows of one person", "ok"]


@pytest.mark.parametrize("by", ["column", "index"])
def test_a_saved_fit_knows_its_people_but_not_their_ids(staff, by, tmp_path):
    rows = bl.person_periods(staff.set_index(staff.index + 300), "months", "left")
    fit = bl.brm("left ~ dept", rows, seed=1, person="employee_id" if by == "column" else None)
    bl.save(fit, path := tmp_path / "fit.nc")
    for stored in (path.read_bytes(), pickle.dumps(fit)):
        assert np.int64(7_000_007).tobytes() not in stored
    for loaded in (bl.load(path), pickle.loads(pickle.dumps(fit))):
        assert loaded.data.index.tolist() == list(range(len(rows)))
        assert str(bl.retention(loaded, "dept")) == str(bl.retention(fit, "dept"))
        assert "People: 200" in str(bl.update(loaded, ". ~ 1"))


def test_merged_periods_give_the_same_posterior_and_tests(staff, monkeypatch):
    rows = bl.person_periods(staff.assign(team=staff.index % 4), "months", "left")
    formula = "left ~ dept + period + group_mean(dept, team)"
    whole = bl.brm(formula, rows, seed=1)
    expected = bl.check(whole).table.set_index("check")["p_value"].filter(like="residuals")
    monkeypatch.setattr("bayeslogit.model.model._WORTH_MERGING", 10)
    merged = bl.brm(formula, rows, seed=1)
    assert len(merged.model.merged.data) < len(rows) / 5
    pd.testing.assert_frame_equal(bl.fixef(merged), bl.fixef(whole), atol=1e-6)
    found = bl.check(merged).table.set_index("check")["p_value"].filter(like="residuals")
    pd.testing.assert_series_equal(found, expected, atol=0.05)
