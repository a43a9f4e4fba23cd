import pickle

import pytest

import bayeslogit as bl

WORDS = {
    "outcome": "a step up",
    "who": "sellers",
    "period": "within a year",
    "variables": {"customer_rate": "client score", "performance": "tier"},
    "levels": {"performance": {4: "stars", "2": "steady hands"}},
}


@pytest.fixture(scope="module")
def named(fit):
    return bl.with_labels(fit, **WORDS)


def sentence(fit, **own):
    return bl.headline(fit, "performance", 4, 2, **own).text


def test_the_words_reach_every_result(named, people, tmp_path):
    for result in [
        bl.headline(named, "performance", 4, 2),
        bl.avg_comparisons(named),
        bl.factor_swings(named),
        bl.explain_gap(named, "performance", 4, 2),
        bl.crossover(named, "customer_rate", 0.3, by="performance"),
        bl.predict_count(named, people, by="performance"),
        bl.impact_ratio(named, "performance", favourable=1),
        bl.reasons(named, people.head(3)),
        bl.gains(named),
        bl.classification(named),
        bl.model_table(named),
        bl.report(named, "performance", 4, 2, x="customer_rate"),
    ]:
        ax = result.plot()
        drawn = [text.get_text() for text in ax.findobj(lambda artist: hasattr(artist, "get_text"))]
        result.save(tmp_path / "result.tex")
        said = " ".join([str(result), *drawn, (tmp_path / "result.tex").read_text(encoding="utf-8")]).lower()
        assert "a step up" in said, type(result)
        assert not any(word in said for word in ("promot", "customer", "performance")), type(result)


def test_a_calls_own_words_win_and_the_fit_is_unchanged(named, fit):
    assert "chance of a step up within a year is" in sentence(named) and "for stars against" in sentence(
        named
    )
    own = sentence(named, outcome="a raise", period="", labels={4: "the best"})
    assert "chance of a raise is" in own and "for the best against" in own and "steady hands" in own
    assert "chance of promotion" in sentence(fit)


def test_saving_and_updating_keep_them(named, tmp_path):
    bl.save(named, tmp_path / "fit.nc")
    assert (
        sentence(bl.load(tmp_path / "fit.nc"))
        == sentence(pickle.loads(pickle.dumps(named)))
        == sentence(named)
    )
    assert "a step up" in sentence(bl.update(named, iter=1000))
    # The outcome's name would be false of its opposite.
    assert "a step up" not in sentence(bl.update(named, iter=1000, success=0))


def test_an_events_name_stays_with_that_event(ratings):
    top = bl.with_labels(
        bl.event(ratings, at_least=3), outcome="a good rating", variables={"tenure": "service"}
    )
    other = bl.headline(bl.event(top, at_most=1), "gender", "Woman", "Man", force=True).text
    assert "good rating" not in other and "service" in other


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ({"variables": {"customer_rat": "x"}}, "Did you mean 'customer_rate'"),
        ({"levels": {"performance": {1: "low", 2: "low"}}}, "both be called"),
        ({"outcome": 3}, "must be text"),
        ({"levels": {4: "stars"}}, "must be a dict"),
    ],
)
def test_bad_words_are_refused(fit, words, message):
    with pytest.raises(bl.BayesLogitError, match=message):
        bl.with_labels(fit, **words)
