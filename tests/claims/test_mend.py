import numpy as np
import pandas as pd
import pytest

import bayeslogit as bl
from benchmarks.claims import flip, staff


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    people = staff(rng, 2500).assign(year=rng.integers(2015, 2025, 2500), grade=rng.integers(1, 5, 2500))
    people = people.assign(pay=np.exp(10 + 1.2 * rng.normal(size=2500)), woman=people.gender == "Woman")
    return people.assign(hours=rng.gamma(2, 10, 2500).round(1) * (rng.random(2500) < 0.6))


@pytest.mark.parametrize(
    ("right", "truth", "mended"),
    [
        ("x", "0.5 * x**2", "s(x)"),
        ("scale(x) * gender", "0.5 * x**2", "s(x) + gender + scale(x):gender"),
        ("x * gender", "0.7 * x**2 * woman", "s(x, by = gender) + gender"),
        ("pay", "log(pay) - 10", "s(log(pay + 1000))"),
        ("hours", "1.5 * (hours == 0) + 0.03 * hours", "hours + I(hours > 0)"),
        ("s(hours)", "1.5 * (hours == 0) + 0.03 * hours", "s(hours) + I(hours > 0)"),
        ("s(x, by = gender)", "0.1 * woman", "s(x, by = gender) + gender"),
        ("gender + x", "2 * woman * exp(-8 * x**2)", "gender + s(x, by = gender)"),
        ("grade", "1.0 * (grade == 2)", "s(grade, k = 4)"),
        ("mo(grade)", "1.0 * (grade == 2)", "factor(grade)"),
        ("gender + year", "0.3 * woman * (year - 2020)", "gender + year + gender:year"),
        (
            "gender + factor(grade)",
            "1.5 * woman * (grade == 2)",
            "gender + factor(grade) + gender:factor(grade)",
        ),
        ("x + offset(grade / 10)", "0.5 * x**2 + grade / 10", "s(x) + offset(grade/10)"),
    ],
)
def test_it_adds_the_term_that_made_the_data(data, right, truth, mended, capsys):
    fit = bl.brm(
        f"y ~ {right}",
        data.assign(y=flip(np.random.default_rng(1), data.eval(truth) - 0.5)),
        seed=1,
        iter=1000,
        refresh=0,
    )
    better = bl.mend(fit, refresh=0)
    assert better.formula == f"y ~ {mended}" and better.formula in capsys.readouterr().out
    assert bl.check(better).ok and bl.mend(better) is better
    assert np.array_equal(bl.posterior_epred(better), bl.posterior_epred(bl.update(better, refresh=0)))


def test_stated_priors_keep_their_meaning(data):
    """On raw years, normal(0, 1) for gender would hold in year 0 and erase the interaction."""
    people = data.assign(y=flip(np.random.default_rng(1), 0.3 * data.woman * (data.year - 2020)))
    priors = [bl.prior("normal(0, 1)"), bl.prior("normal(0, 0.5)", coef="year")]
    mended = bl.mend(bl.brm("y ~ gender + year", people, prior=priors, seed=1))
    assert bl.prior_summary(mended)["prior"].tolist()[1:3] == ["normal(0, 1)", "normal(0, 0.5)"]
    _, _, lower, upper = bl.fixef(mended).iloc[-1]
    assert lower < 0.3 < upper


def test_nested_groups_with_reused_names_and_odd_columns():
    rng = np.random.default_rng(0)
    leniency, team = rng.normal(size=200).repeat(8), np.arange(1600) // 8
    data = pd.DataFrame(
        {
            "cost centre": team // 10,
            "team": team % 10,
            "is woman": flip(rng, -leniency),
            "y": flip(rng, leniency),
        }
    )
    fit = bl.brm("y ~ `is woman` + (1 | `cost centre`:team)", data, seed=1, refresh=0)
    assert "group_mean(`is woman`, `cost centre`:team)" in bl.mend(fit, refresh=0).formula


@pytest.mark.filterwarnings("ignore:Dropped")
def test_it_stops_at_max_terms_and_keeps_the_rest_of_a_loaded_fit(data, tmp_path, capsys):
    left = flip(np.random.default_rng(1), 0.5 * data.x**2 + 0.1 * (data.year - 2020) ** 2 - 2)
    people = data.assign(y=np.where(left, "Left", "Stayed"), x=data.x.mask(data.index < 250))
    bl.save(
        bl.brm("y ~ x + year", people, bl.bernoulli("probit"), success="Left", seed=1), tmp_path / "fit.nc"
    )
    fit = bl.load(tmp_path / "fit.nc")
    once = bl.mend(fit, max_terms=1, refresh=0)
    assert once.formula.count("s(") == 1 and "stopped at max_terms" in capsys.readouterr().out
    text = bl.headline(bl.mend(once, refresh=0), "x", 1, 0).text
    assert "2,250 of 2,500" in text and "Left" in text and once.family == fit.family
