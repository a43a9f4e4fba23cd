import numpy as np
import pandas as pd
import pytest

import bayeslogit as bl
from bayeslogit.words import percent, points


def test_known_values():
    assert bl.qlogis([0.1, 0.3, 0.5, 0.7, 0.9]) == pytest.approx([-2.20, -0.85, 0, 0.85, 2.20], abs=0.005)
    assert bl.apply_odds_ratio(3, 0.30) == pytest.approx(0.5625)
    assert bl.plogis(-2 + 0.35 * np.array([0, 10])) == pytest.approx([0.12, 0.82], abs=0.005)
    assert bl.odds(pd.Series([0.5, 0.8], index=[7, 9])).to_dict() == pytest.approx({7: 1, 9: 4})


def test_a_percentage_is_refused_as_a_probability():
    with pytest.raises(bl.BayesLogitError, match="30% as 0.30"):
        bl.qlogis(30)


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.514, "51%"), (0.005, "0.50%"), (0.996, "99.60%"), (0, "under 0.001%"), (1, "over 99.999%")],
)
def test_percentages_never_round_to_the_ends(value, text):
    assert percent(value) == text


def test_a_small_gap_keeps_its_sign():
    assert points(-0.002) == "-0.2"
