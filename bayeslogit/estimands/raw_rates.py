"""Observed counts by group, for everybody whose group and outcome are known. No imputed value counts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayeslogit.arrays import Floats, Ints, number_rows
from bayeslogit.data.levels import Levels, plain_value
from bayeslogit.model.model import Model
from bayeslogit.model.people import Heads, given_weights


class Everybody(NamedTuple):
    """The fitted rows, then the dropped ones with a known outcome.

    ``codes`` has each row's place in each of ``levels``, or -1. ``periods`` is -1 where it is unknown.
    """

    levels: list[Levels]
    codes: list[Ints]
    trials: Floats
    successes: Floats
    weights: Floats
    heads: Heads
    periods: Ints | None


def everybody(model: Model, names: Sequence[str]) -> Everybody:
    """With some columns' levels. Those that only dropped rows have come last."""
    formula, persons, response = model.formula, model.rows.persons, model.response
    dropped, lost = model.rows.with_known_outcome(formula, model.outcome)

    def both(own: Any, theirs: Any) -> Any:
        return np.concatenate([own, theirs]) if len(dropped) else own

    def of_dropped(values: Ints | None) -> Ints:
        return np.full(len(dropped), -1) if values is None else values[dropped.index]

    levels, codes = [], []
    for name in names:
        known, theirs = Levels.of(model.data[name]), dropped.get(name, pd.Series(dtype=float))
        unseen = theirs[known.codes(theirs) < 0].dropna().unique()
        levels.append(whole := Levels((*known.values, *map(plain_value, unseen))))
        codes.append(
            both(np.where(model.known(name), known.codes(model.data[name]), -1), whole.codes(theirs))
        )
    trials, weights, heads = both(response.trials, lost.trials), response.weights, model.heads
    if len(dropped):
        weights = both(given_weights(formula, model.data), given_weights(formula, dropped))
        who = both(persons.codes, of_dropped(persons.dropped)) if persons else None
        heads = Heads.of(formula, trials, weights, who)
    periods = (
        both(persons.periods, of_dropped(persons.dropped_periods)) if persons and persons.clock else None
    )
    return Everybody(levels, codes, trials, both(response.successes, lost.successes), weights, heads, periods)


def raw_counts(model: Model, names: Sequence[str]) -> pd.DataFrame:
    """One row for each group that has anybody.

    ``n`` counts people, and ``complete`` those with a complete record. ``events`` are out of ``outcomes``.
    ``rate`` is weighted, and ``worth`` is how many independent outcomes would pin it down as well.
    """
    rows = everybody(model, names)
    known = np.flatnonzero(np.min(rows.codes, axis=0) >= 0)
    codes, first = number_rows((own[known] for own in rows.codes), len(known))
    trials, successes, weights = rows.trials[known], rows.successes[known], rows.weights[known]
    heads, tallied = rows.heads.take(known), np.sign(weights) if model.formula.is_survey else weights
    # One person's periods are as good as independent, since each is reached only by staying.
    rate, worth = (replace(heads, persons=None) if model.clock else heads).worth(
        weights * successes, weights * (trials - successes), codes
    )
    columns = {
        "n": heads.within(codes, len(first)),
        "complete": heads.within(np.where(known < len(model.data), codes, -1), len(first)),
        "outcomes": np.bincount(codes, tallied * trials),
        "events": np.bincount(codes, tallied * successes),
        "rate": rate,
        "worth": worth,
    }
    places = [own[known[first]] for own in rows.codes]
    index = [
        pd.Index(levels.values, name=name)[place]
        for name, levels, place in zip(names, rows.levels, places, strict=True)
    ]
    table = pd.DataFrame(columns, pd.MultiIndex.from_arrays(index) if len(index) > 1 else index[0])
    return table.iloc[np.lexsort(places[::-1])].query("n > 0")
