"""Observed counts by group, for everybody whose group and outcome are known. No imputed value counts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayeslogit.arrays import Ints, number_rows
from bayeslogit.data.levels import Levels, plain_value
from bayeslogit.model.model import Model
from bayeslogit.model.people import Heads, given_weights


def raw_counts(
    model: Model, names: Sequence[str], also: Mapping[str, tuple[Ints, Ints | None]] | None = None
) -> pd.DataFrame:
    """One row for each group that has anybody. Those that only dropped rows have come last.

    ``n`` counts people, and ``complete`` those with a complete record. ``events`` are out of ``outcomes``.
    ``rate`` is weighted, and ``worth`` is how many independent outcomes would pin it down as well. ``also``
    has more codes to split by, for the fitted rows and, if known, the dropped ones.
    """
    formula, persons = model.formula, model.rows.persons
    dropped, lost = model.rows.with_known_outcome(formula, model.outcome)
    keys = []
    values: list[pd.Index] = []
    for name in names:
        levels, theirs = Levels.of(model.data[name]), dropped.get(name, pd.Series(dtype=float))
        unseen = theirs[levels.codes(theirs) < 0].dropna().unique()
        levels = Levels((*levels.values, *map(plain_value, unseen)))
        keys.append(
            np.r_[np.where(model.known(name), levels.codes(model.data[name]), -1), levels.codes(theirs)]
        )
        values.append(pd.Index(levels.values, name=name))
    for name, (own, others) in (also or {}).items():
        keys.append(np.r_[own, np.full(len(dropped), -1) if others is None else others[dropped.index]])
        values.append(pd.RangeIndex(keys[-1].max() + 1, name=name))
    known = np.flatnonzero(np.min(keys, axis=0) >= 0)
    codes, first = number_rows((key[known] for key in keys), len(known))

    response = model.tallied
    trials, successes = (
        np.r_[response.trials, lost.trials][known],
        np.r_[response.successes, lost.successes][known],
    )
    weights = np.r_[
        given_weights(formula, model.data), given_weights(formula, dropped) if len(dropped) else []
    ][known]
    who = (
        np.r_[persons.codes, persons.dropped[dropped.index]][known]
        if persons and persons.dropped is not None
        else None
    )
    heads = Heads.of(formula, trials, weights, who)
    tallied = np.sign(weights) if formula.is_survey else weights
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
    places = [key[known[first]] for key in keys]
    index = [own[place] for own, place in zip(values, places, strict=True)]
    table = pd.DataFrame(columns, pd.MultiIndex.from_arrays(index) if len(index) > 1 else index[0])
    return table.iloc[np.lexsort(places[::-1])].query("n > 0")
