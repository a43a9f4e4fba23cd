import _thread
import threading
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayeslogit as bl
from bayeslogit.inference import split_hmc
from bayeslogit.inference.hopeless import unbounded
from bayeslogit.inference.independence import passes_gate
from bayeslogit.inference.ladder import locate
from bayeslogit.model.building import build_model
from bayeslogit.priors.matching import assign_priors
from benchmarks import gates, sbc, workloads
from benchmarks.samplers import sample_with
from tests.references import DATA


def cells(*counts):
    """Rows from (x, events, people)."""
    return pd.DataFrame(
        [(x, int(i < events)) for x, events, people in counts for i in range(people)], columns=["x", "y"]
    )


HARD = {
    "separation": (pd.read_csv(DATA / "separation.csv"), "student_t(3, 0, 2.5)"),
    "a cell with one event": (cells((0, 12, 30), (1, 1, 30)), "normal(0, 10)"),
    "one event under a Cauchy prior": (cells((0, 0, 30), (1, 1, 30)), "cauchy(0, 2.5)"),
    "a rare outcome": (cells((0, 2, 900), (1, 3, 300)), "normal(0, 2.5)"),
    "ten rows": (cells((-1, 1, 4), (0, 1, 3), (2, 3, 3)), "student_t(3, 0, 2.5)"),
    "a prior at odds with strong data": (cells((0, 600, 2000), (1, 950, 2000)), "student_t(7, 0, 0.01)"),
}


@pytest.mark.parametrize("name", HARD)
def test_hard_posteriors_agree_with_quadrature_in_the_tails(name):
    data, slope_prior = HARD[name]
    fit = bl.brm(
        "y ~ x", data, prior=[bl.prior("normal(0, 2.5)", "Intercept"), bl.prior(slope_prior)], seed=1
    )
    assert (
        gates.worst_error(
            bl.as_draws_df(fit)["b_x"], gates.slope_quantiles(data, "normal(0, 2.5)", slope_prior)
        )
        < 4
    )


@pytest.mark.parametrize("events", [405, 415, 425])
def test_two_modes_are_sampled_or_named(events):
    data, prior = cells((0, 300, 1000), (1, events + 30, 1000)), "student_t(7, 0, 0.01)"
    with warnings.catch_warnings(action="ignore", category=bl.BayesLogitWarning):
        fit = bl.brm("y ~ x", data, prior=[bl.prior("normal(0, 2.5)", "Intercept"), bl.prior(prior)], seed=1)
    if fit.diagnostics.ok:
        assert (
            gates.worst_error(
                bl.as_draws_df(fit)["b_x"], gates.slope_quantiles(data, "normal(0, 2.5)", prior)
            )
            < 4
        )
    else:
        assert f"{prior} on x" in str(fit.diagnostics)


def test_short_steps_at_walls_agree_with_quadrature(monkeypatch):
    found, walls_of = [], split_hmc.walls_of
    monkeypatch.setattr(split_hmc, "walls_of", lambda *given: found.append(walls_of(*given)) or found[-1])
    errors = gates.misses("stiff rows", ["split HMC"], 2)["split HMC"]
    assert any(found) and errors and max(errors) < 4


@pytest.mark.parametrize(("events", "people"), [([0, 0, 1, 9, 30], 30), ([0, 0, 5, 40, 100, 100], 100)])
def test_groups_that_are_all_or_nothing_leave_the_low_tail_of_their_sd_in_reach(events, people):
    (formula, data, _), name, truth = gates.for_the_spread(events, people)
    draws = bl.as_draws_df(bl.brm(formula, data, iter=4000, seed=1, refresh=0))[name]
    assert gates.worst_error(draws, truth) < 4
    assert (draws < truth[1]).mean() == pytest.approx(0.025, abs=0.012)


def test_long_tails_under_separation_agree_with_quadrature():
    errors = gates.misses("separated", ["Metropolis"], 2)["Metropolis"]
    assert errors and max(errors) < 4


def test_an_outcome_that_is_constant_in_each_group_is_named_and_the_advice_works():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"g": np.repeat(np.arange(60), 6), "x": rng.normal(size=360)})
    data["y"] = 1 * (rng.random(60) < 0.4)[data.g]
    with pytest.warns(bl.BayesLogitWarning, match="each g has one outcome throughout"):
        fit = bl.brm("y ~ x + (1 | g)", data, seed=1, refresh=0)
    assert not fit.diagnostics.ok
    advice = "prior('normal(0, 1)', class_='sd', group='g')"
    assert advice in str(fit.diagnostics)
    mended = bl.update(fit, prior=bl.prior("normal(0, 1)", class_="sd", group="g"), refresh=0)
    assert mended.diagnostics.ok


def test_the_gate_turns_down_uneven_weights():
    assert passes_gate(np.zeros(100))
    assert not passes_gate(np.log([1] * 999 + [6]))
    assert not passes_gate(np.array([0, 0, -np.inf]))
    assert (
        sample_with(["independence"], "y ~ x", HARD["separation"][0], [bl.prior("cauchy(0, 2.5)")], 0)[1]
        is None
    )


@pytest.mark.parametrize(
    ("study", "count"),
    [
        (sbc.Study("independence"), 30),
        (sbc.Study("split HMC", link="probit"), 20),
        pytest.param(sbc.Study("NUTS"), 15, marks=pytest.mark.slow),
        (sbc.Study("split HMC", ("varying intercept",)), 15),
        (sbc.Study("split HMC", ("`s()`",)), 15),
        (sbc.Study("split HMC", ordered=True), 20),
    ],
    ids=str,
)
def test_ranks_are_uniform_and_a_broken_sampler_fails_at_the_same_size(study, count):
    p_value, own, diverged = sbc.run(study, count)
    assert p_value > 0.001 and own > 0.8 * count and not diverged
    assert sbc.run(study, count, broken=True)[0] < 0.001


GROUPED = {
    "three groups": lambda: workloads.simulated(300, 2, [3]),
    "no true spread": lambda: (w := workloads.simulated(1000, 2))._replace(
        formula=f"{w.formula} + (1 | g)", data=w.data.assign(g=np.arange(1000) % 40)
    ),
    "a 2% outcome": lambda: workloads.simulated(4000, 2, [150], intercept=-4.1),
    "many groups of one": lambda: workloads.simulated(500, 2, [400]),
    "nested groups of one or two": workloads.nested,
}


@pytest.mark.parametrize("name", GROUPED)
def test_awkward_groups_converge_under_default_priors(name):
    workload = GROUPED[name]()
    diagnostics = bl.brm(workload.formula, workload.data, seed=1, refresh=0).diagnostics
    assert diagnostics.ok and diagnostics.divergences == 0 and diagnostics.min_ess_bulk >= 400


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        pytest.param(
            "y ~ x + f + offset(log(z)) + (x || g)", bl.bernoulli("cloglog"), marks=pytest.mark.slow
        ),
        ("y ~ 0 + Intercept + z + x", bl.bernoulli("probit")),
    ],
)
def test_the_default_engine_agrees_with_pymc(mixed, formula, family):
    priors = [bl.prior("normal(0, 1)", "Intercept"), bl.prior("student_t(5, 0.5, 1)", coef="x", lb=0.1)]
    fits = [
        bl.brm(formula, mixed.head(250), family, priors, seed=1, engine=engine, cores=1, refresh=0)
        for engine in ("auto", "pymc")
    ]
    draws = [bl.as_draws_df(fit)[fit.diagnostics.table.index] for fit in fits]
    errors = [one.var() / fit.diagnostics.table["Bulk_ESS"] for one, fit in zip(draws, fits, strict=True)]
    for other, error in zip(draws[1:], errors[1:], strict=True):
        assert ((other.mean() - draws[0].mean()).abs() < 4 * np.sqrt(error + errors[0])).all()
        assert (other.std() / draws[0].std()).between(0.88, 1.12).all()


@pytest.mark.parametrize(
    ("formula", "named"),
    [
        ("y | weights(w) ~ x", "weights"),
        ("y ~ mo(k)", "mo"),
        ("y ~ s(x)", r"s\(\)"),
        ("y ~ (x | g)", "correlated"),
    ],
)
def test_pymc_refuses_what_bambi_lacks(mixed, formula, named):
    with pytest.raises(bl.BayesLogitError, match=named):
        bl.brm(formula, mixed, engine="pymc")


@pytest.mark.parametrize(
    ("rows", "groups", "engine"), [(3000, [], "auto"), (16_000, [50], "auto"), (100, [5], "nuts")]
)
def test_one_seed_gives_the_same_draws_on_any_cores(rows, groups, engine):
    workload = workloads.simulated(rows, 2, groups)
    with warnings.catch_warnings(action="ignore", category=bl.BayesLogitWarning):
        one, two = (
            bl.brm(workload.formula, workload.data, seed=3, iter=90, engine=engine, cores=cores, refresh=0)
            for cores in (1, 2)
        )
    pd.testing.assert_frame_equal(bl.as_draws_df(one), bl.as_draws_df(two), check_exact=True)


def test_nuts_takes_over_when_split_hmc_diverges(mixed, monkeypatch):
    monkeypatch.setattr(split_hmc, "DIVERGENT_ERROR", 0.0)
    assert (
        bl.brm("y ~ x + (1 | g)", mixed, seed=1, chains=2, iter=1200, refresh=0).diagnostics.sampler == "NUTS"
    )


def test_too_few_draws_warn_in_plain_words(mixed):
    with pytest.warns(bl.BayesLogitWarning, match="effective draws.*Raise iter"):
        assert not bl.brm("y ~ x", mixed, iter=40, seed=1).diagnostics.ok


@pytest.mark.parametrize("engine", ["auto", "nuts"])
def test_a_long_fit_shows_progress_and_stops_on_interrupt(mixed, engine, capsys):
    bl.get_prior("y ~ x", mixed)
    timer = threading.Timer(3, _thread.interrupt_main)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            bl.brm("y ~ x + (x | g)", mixed, iter=400_000, engine=engine)
    finally:
        timer.cancel()
    assert "Sampling" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore:The fit has not converged")
def test_a_short_run_on_many_rows_skips_the_independence_gate_and_keeps_its_posterior():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=1500)})
    data["y"] = rng.random(1500) < bl.plogis(data.x - 2)
    long = bl.brm("y ~ x", data, seed=1)
    short = [bl.brm("y ~ x", data, iter=240, seed=seed) for seed in range(8)]
    assert (long.diagnostics.sampler, {fit.diagnostics.sampler for fit in short}) == (
        "independence",
        {"split HMC"},
    )
    assert (
        stats.ks_2samp(long.coefficients["x"], np.concatenate([f.coefficients["x"] for f in short])).statistic
        < 0.05
    )


@pytest.mark.parametrize(("noise", "is_named"), [(0, True), (1, False)])
def test_a_separated_outcome_is_known_to_leave_a_group_sd_to_its_prior(noise, is_named):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {"x": rng.choice([-1, 1], 200) * rng.uniform(1, 2, 200), "g": rng.integers(6, size=200)}
    )
    model = build_model(
        "y ~ x + (1 | g)", data.assign(y=data.x + noise * rng.logistic(size=200) > 0), "bernoulli"
    )
    cause = unbounded(locate(model, assign_priors(model.targets, ()), rng).densities[0])
    assert ("prior('normal(0, 1)', class_='sd')" in cause) == is_named


def test_the_group_with_one_outcome_throughout_is_named_before_any_other():
    rng, person = np.random.default_rng(0), np.arange(40).repeat(4)
    data = pd.DataFrame({"pid": person, "dept": person % 5, "y": (rng.random(40) < 0.5)[person]})
    model = build_model("y ~ (1 | dept) + (1 | pid)", data, "bernoulli")
    cause = unbounded(locate(model, assign_priors(model.targets, ()), rng).densities[0])
    assert cause.startswith("each pid has one outcome throughout")
