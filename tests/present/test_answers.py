"""`avg_comparisons`, `explain_gap`, `reasons` and `gains`, against sums by hand. The data are simulated."""

import itertools
import warnings

import numpy as np
import pandas as pd
import pytest

import bayeslogit as bl

FORMULAS = [
    "y ~ h * x + f + I(x * z)",
    "y ~ h + s(x, by = h, k = 5) + f + z + (1 + z | g)",
    "y | weights(w) ~ h + x + f + log(z) + group_mean(x, g)",
]
FEW = {"ndraws": 40}


@pytest.fixture(scope="module")
def uneven(mixed):
    """The two levels of ``h`` differ in ``x`` and in their groups."""
    chance = bl.plogis(mixed.x + 0.2 * (mixed.g - 8))
    return mixed.assign(h=np.where(np.random.default_rng(0).random(600) < chance, "v", "u"))


@pytest.fixture(scope="module", params=FORMULAS)
def model(request, uneven):
    return bl.brm(request.param, uneven, seed=1, iter=1000, refresh=0)


@pytest.fixture(autouse=True)
def _beyond_the_range_on_purpose():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "This is an extrapolation")
        yield


def weights(frame):
    return frame.get("w", pd.Series(1, frame.index)).to_numpy()


def mean_chance(fit, frame, **options):
    return bl.posterior_epred(fit, frame, **options) @ weights(frame) / weights(frame).sum()


def test_comparisons_by_hand(model):
    data = model.data
    sd = np.std(data.x.repeat(weights(data)), ddof=1)
    pairs = [
        (data.assign(h="v"), data.assign(h="u")),
        (data.assign(x=data.x + sd), data),
        (data.assign(f="a"), data.assign(f="b")),
        (data.assign(f="c"), data.assign(f="b")),
        (data.assign(z=data.z - 0.5), data),
    ]
    after, before = np.array([[mean_chance(model, side) for side in pair] for pair in pairs]).swapaxes(0, 1)
    asked = {"h": None, "x": None, "f": "b", "z": -0.5}
    found = bl.avg_comparisons(model, asked, threshold=-0.02, force=True)
    assert found.table["contrast"].tolist() == ["v - u", "+1 SD", "a - b", "c - b", "-0.5"]
    assert found.draws == pytest.approx(after - before, abs=1e-6)
    assert found.table["p_positive"].tolist() == pytest.approx((after > before).mean(axis=1), abs=0.001)
    assert found.table["p_above"].tolist() == pytest.approx((after - before > -0.02).mean(axis=1), abs=0.001)
    ratios = bl.avg_comparisons(model, asked, comparison="ratio", force=True).table["estimate"]
    assert ratios.tolist() == pytest.approx(np.median(after / before, axis=1), rel=1e-5)


def test_comparisons_in_subgroups_and_at_settings(model):
    found = bl.avg_comparisons(model, {"x": 1}, by="h", at={"f": "c"}, force=True)
    own = model.data.query("h == 'v'").assign(f="c")
    assert found.table["h"].tolist() == ["u", "v"] and str(found).startswith("At f “c”")
    assert found.draws[1] == pytest.approx(
        mean_chance(model, own.assign(x=own.x + 1)) - mean_chance(model, own), abs=1e-6
    )


def test_one_bad_row_does_not_block_the_comparisons():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {"x": rng.normal(size=4000), "h": rng.choice(["u", "v"], 4000), "grade": rng.integers(1, 9, 4000)}
    )
    data = data.assign(y=rng.random(4000) < bl.plogis(data.x**2 - 1.5), manages=data.grade > 5)
    data.loc[:1, "h"] = "rare"
    found = bl.avg_comparisons(bl.brm("y ~ x + h + grade + manages", data, seed=1))
    table = found.table.set_index("term")
    assert table["estimate"].notna().tolist() == [False, True, False, False]
    assert "mend(fit)" in table.loc["x", "note"] and "derived" in table.loc["grade", "note"]
    assert "rare" not in str(found) and "withheld" in str(found)


def test_bad_comparisons(fit):
    for arguments, message in [
        ({"variables": "pay"}, "not a predictor"),
        ({"variables": {"customer_rate": 0}}, "is zero"),
        ({"variables": {"customer_rate": "a lot"}}, "finite number"),
        ({"variables": {"performance": 9}}, "reference or a pair"),
        ({"variables": {"performance": [2, 2]}}, "twice"),
        ({"variables": "performance", "by": "performance"}, "both compared and in"),
        ({"comparison": "odds"}, "comparison must be"),
        ({"threshold": 5}, "proportion"),
    ]:
        with pytest.raises(bl.BayesLogitError, match=message):
            bl.avg_comparisons(fit, **arguments)


def shapley(fit, new, old, players):
    """Players by rows of ``new`` by draws: over every order, and every row of ``old`` by its weight."""
    first, second = np.divmod(np.arange(len(new) * len(old)), len(old))
    values = {}
    for size in range(len(players) + 1):
        for chosen in itertools.combinations(players, size):
            frame = (
                old.iloc[second]
                .reset_index(drop=True)
                .assign(**{n: new[n].array.take(first) for n in chosen})
            )
            chances = bl.posterior_epred(fit, frame, **FEW).reshape(-1, len(new), len(old))
            values[frozenset(chosen)] = (chances @ weights(old) / weights(old).sum()).T
    orders = list(itertools.permutations(players))
    return np.array(
        [
            np.mean(
                [values[frozenset(o[: o.index(n) + 1])] - values[frozenset(o[: o.index(n)])] for o in orders],
                axis=0,
            )
            for n in players
        ]
    )


def test_the_gaps_parts_by_hand(model):
    people = model.data.head(120)
    found = bl.explain_gap(model, "h", "v", "u", newdata=people, force=True, **FEW)
    ours, theirs = (people[people.h == level] for level in "vu")
    own, relabelled = mean_chance(model, ours, **FEW), mean_chance(model, ours.assign(h="u"), **FEW)
    *players, _, _, _ = found.draws
    assert found.draws["unexplained"] == pytest.approx(own - relabelled, abs=1e-6)
    assert found.draws["total"] == pytest.approx(own - mean_chance(model, theirs, **FEW), abs=1e-6)
    assert sum(found.draws[name] for name in players) == pytest.approx(found.draws["explained"], abs=1e-12)
    by_hand = weights(ours) @ shapley(model, ours.assign(h="u"), theirs, players) / weights(ours).sum()
    assert np.array([found.draws[name] for name in players]) == pytest.approx(by_hand, abs=0.003)


def test_reasons_by_hand(model):
    people = model.data.head(4).set_axis(list("pqrs"))
    found = bl.reasons(model, people, top=2, force=True, **FEW)
    parts, chances = found.contributions, bl.posterior_epred(model, people, **FEW).mean(axis=0)
    assert found.table["estimate"].tolist() == pytest.approx(chances) and list(parts.index) == list("pqrs")
    assert parts.sum(axis=1).tolist() == pytest.approx(chances - mean_chance(model, model.data, **FEW).mean())
    by_hand = shapley(model, people, model.data, list(parts.columns)).mean(axis=2).T
    assert parts.to_numpy() == pytest.approx(by_hand, abs=0.01)
    assert [text.split()[0] for text in found.table["reason_1"]] == parts.abs().idxmax(axis=1).tolist()


def workforce(seed, n=3000, extra=0):
    """Women's ratings are lower by 0.5, their tenure is spread alike, and they have 0.3 lower log-odds."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, extra))).add_prefix("x")
    frame = frame.assign(woman=np.arange(n) % 2 == 0, tenure=rng.normal(size=n // 2).repeat(2))
    frame["rating"] = rng.normal(-0.5 * frame.woman)
    return frame.assign(y=rng.random(n) < bl.plogis(frame.rating + frame.tenure - 0.3 * frame.woman - 1))


def test_known_shares_are_covered():
    covered = []
    for seed in range(10):
        data = workforce(seed, 1500)
        table = bl.explain_gap(
            bl.brm("y ~ .", data, seed=1, iter=500), "woman", True, False, force=True
        ).table
        women, men = (
            bl.plogis(data.eval("rating + tenure - 1")[data.woman == side]).mean() for side in (True, False)
        )
        unexplained = bl.plogis(data.eval("rating + tenure - 1.3")[data.woman]).mean() - women
        # Tenure is spread alike, but by luck it goes with ratings a little differently in each group.
        hers, his = (
            bl.plogis(
                np.add.outer(*data.loc[data.woman == side, ["rating", "tenure"]].to_numpy().T) - 1
            ).mean()
            for side in (True, False)
        )
        tenure = (his - men + women - hers) / 2
        for name, truth in [("rating", women - men - tenure), ("unexplained", unexplained)]:
            covered.append(table.loc[name, ".lower"] < truth < table.loc[name, ".upper"])
        assert table.loc["tenure", "estimate"] == pytest.approx(tenure, abs=0.002)
    assert np.mean(covered) >= 0.85


def test_the_formulas_order_does_not_matter():
    data = workforce(0, extra=6)
    names = list(data.columns.drop("y"))
    one, other = (
        bl.explain_gap(bl.brm(f"y ~ {' + '.join(order)}", data, seed=1), "woman", True, False)
        for order in (names, names[::-1])
    )
    assert one.table["estimate"].to_dict() == pytest.approx(other.table["estimate"].to_dict(), abs=0.001)
    assert one.raw_gap == pytest.approx(data.y[data.woman].mean() - data.y[~data.woman].mean())
    *parts, unexplained, total = map(float, one.steps["text"])
    assert sum(parts) + unexplained == pytest.approx(total)


def test_the_report_has_the_raw_gap_and_its_parts():
    fit = bl.brm("y ~ .", workforce(0), seed=1)
    page = bl.report(fit, "woman", True, False).html
    assert "(1,500 in all)" in page and "is unexplained" in page and 'alt="Waterfall' in page
    assert "Waterfall" not in bl.report(fit, "woman", True, False, explain=False).html
    assert "discriminat" not in page


def test_gaps_that_can_not_be_explained(fit):
    with pytest.raises(bl.BayesLogitError, match="two levels of a factor"):
        bl.explain_gap(fit, "customer_rate", 4, 3)
    with pytest.raises(bl.BayesLogitError, match="Nobody in newdata"):
        bl.explain_gap(fit, "performance", 4, 2, newdata=fit.data.query("performance != 2"))
    with pytest.raises(bl.BayesLogitError, match="min_n"):
        bl.explain_gap(fit, "performance", 4, 2, min_n=100)


def test_a_row_with_a_gap_has_no_reasons(fit, people):
    found = bl.reasons(fit, people.head(3).assign(customer_rate=[3, np.nan, 4]))
    assert (
        found.table["estimate"].isna().tolist()
        == found.contributions.isna().all(axis=1).tolist()
        == [False, True, False]
    )
    assert "lacks customer_rate" in found.table["note"].iloc[1]


def test_gains_by_hand():
    fit, later = bl.brm("y ~ .", workforce(0), seed=1), workforce(1, 20_000)
    ranked = later.y.to_numpy()[np.argsort(-bl.fitted(fit, later, ndraws=100)["Estimate"].to_numpy())]
    found = bl.gains(fit, later, ndraws=100).table
    assert found["estimate"].tolist() == pytest.approx(ranked.cumsum()[1999::2000] / ranked.sum())
    assert found["lift"][0] == pytest.approx(ranked[:2000].mean() / ranked.mean())
    held_out = bl.gains(fit).table.iloc[0]
    assert abs(held_out["estimate"] - found["estimate"][0]) < held_out[".upper"] - held_out[".lower"]


def test_gains_share_out_ties_and_find_nothing_in_noise(mixed):
    found = bl.gains(bl.brm("y ~ f", mixed, seed=1)).table
    assert found["rate"][:3].tolist() == pytest.approx([mixed.groupby("f").y.mean().max()] * 3)
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 40))).add_prefix("x").assign(y=mixed.y)
    fit = bl.brm("y ~ .", noise, seed=1, refresh=0)
    assert "not clearly better" in str(bl.gains(fit)) and bl.gains(fit, noise).table["lift"][0] > 1.4
    assert bl.gains(fit, noise.head(22)).table["share"].tolist() == [0.25, 0.5, 0.75, 1]


@pytest.mark.parametrize("formula", ["y ~ team", "y ~ x + z"])
def test_noise_has_no_lift(formula):
    caught, areas = [], []
    for seed in range(50):
        rng = np.random.default_rng(seed)
        data = pd.DataFrame({"team": rng.integers(30, size=600).astype(str), "y": rng.random(600) < 0.2})
        data = data.assign(team="t" + data.team, x=rng.normal(size=600), z=rng.normal(size=600))
        fit = bl.brm(formula, data, seed=1)
        caught.append(bl.gains(fit).table["estimate"][0])
        areas.append(bl.classification(fit, 0.2).table.loc["auc", "estimate"])
    assert np.mean(caught) == pytest.approx(0.1, abs=0.025) and np.mean(areas) == pytest.approx(0.5, abs=0.04)


def test_gains_do_not_give_away_one_person_beside_a_tie():
    for outcome in (0, 1):
        data = pd.DataFrame({"level": [1] * 200 + [2] * 99 + [5]})
        data["y"] = [1] * 20 + [0] * 180 + [1] * 30 + [0] * 69 + [outcome]
        found = bl.gains(bl.brm("y ~ level", data, seed=1), data[::-1], force=True)
        assert found.table["rate"][:3].tolist() == pytest.approx([(30 + outcome) / 100] * 3)
        assert "flatters" in found.text
