"""Observed counts by group, for everybody whose group and outcome are known."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayeslogit.data.levels import Levels, plain_value
from bayeslogit.model.model import Model


def raw_counts(model: Model, names: Sequence[str]) -> pd.DataFrame:
    """``n``, ``events`` and the ``complete`` records among them, indexed by the groups that have anybody.

    Groups that only dropped rows have come last.
    """
    dropped, lost = model.rows.with_known_outcome(model.formula, model.outcome)
    response, keys, values = model.response, [], []
    for name in names:
        levels, theirs = Levels.of(model.data[name]), dropped.get(name, pd.Series(dtype=float))
        unseen = theirs[levels.codes(theirs) < 0].dropna().unique()
        levels = Levels((*levels.values, *map(plain_value, unseen)))
        keys.append(np.r_[levels.codes(model.data[name]), levels.codes(theirs)])
        values.append(pd.Index(levels.values, name=name))
    columns = {
        "n": np.r_[response.people, lost.people],
        "events": np.r_[response.events, lost.events],
        "complete": np.r_[response.people, 0 * lost.people],
    }
    known = np.min(keys, axis=0) >= 0
    table = pd.DataFrame(columns)[known].groupby([key[known] for key in keys]).sum()
    index = [own[table.index.get_level_values(place)] for place, own in enumerate(values)]
    table = table.set_axis(pd.MultiIndex.from_arrays(index) if len(index) > 1 else index[0])
    return table[table["n"] > 0]
