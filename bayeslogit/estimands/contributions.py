"""How far each variable puts a person's chance from the average."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.arrays import Floats, number_rows, slices
from bayeslogit.estimands.shapley import ORDERS, Players, adding_up
from bayeslogit.predictions.prediction import Prediction, mean_chances
from bayeslogit.work import in_parallel

_DRAWS_IN_ORDER = 4
_RIVALS_IN_ORDER = (4, 32)
_CELLS = 400_000_000
_PAIRS_AT_ONCE = 30_000


def contributions(prediction: Prediction, chances: Floats, average: float) -> tuple[list[str], Floats]:
    """The players, and rows by their Shapley shares of each of the ``chances`` less the ``average``.

    Each row is set against the same sample of the fitted people, which runs evenly from low chances to high.
    """
    request, model, rows = prediction.request, prediction.model, prediction.rows
    rng, names = request.fit.generator("reasons", request.seed), list(rows.frame.columns)
    apart = np.full(len(rows.frame), -1)
    if rows.imputed:
        apart[rows.imputed.rows] = rows.imputed.rows
    numbers, first = number_rows([*(rows.frame[name] for name in names), apart], len(apart))
    rows = rows.take(first)
    count = int(
        np.clip(_CELLS // (len(first) * ORDERS * _DRAWS_IN_ORDER * max(len(names), 1)), *_RIVALS_IN_ORDER)
    )

    fitted = replace(request, ndraws=min(20, len(request.chosen))).on()
    order = np.argsort(mean_chances(fitted), kind="stable")
    ends = np.cumsum(model.people[order])
    chosen = order[np.searchsorted(ends, (np.arange(count * ORDERS) + 0.5) * ends[-1] / (count * ORDERS))]
    versions = [rows.imputed.stacked(rows.frame)] if rows.imputed else []
    rivals = model.data[names].iloc[chosen].astype(rows.frame.dtypes.map(_without_rounding).to_dict())
    frame = pd.concat([rows.frame, *versions, rivals], ignore_index=True)
    players = Players(request, prediction.design, frame)
    orders, turns = (
        players.orders(rng),
        len(frame) - len(chosen) + rng.permutation(len(chosen)).reshape(ORDERS, -1),
    )
    draws = rng.permutation(np.linspace(0, len(request.chosen) - 1, ORDERS * _DRAWS_IN_ORDER).astype(int))

    def of_order(turn: int) -> Floats:
        result, own = np.zeros((len(players.names), len(first))), np.arange(len(first))
        if rows.imputed:
            gaps = len(rows.imputed.rows)
            own[rows.imputed.rows] = len(first) + turn % rows.imputed.count * gaps + np.arange(gaps)
        for span in slices(len(own), _PAIRS_AT_ONCE // count):
            new, old = own[span].repeat(count), np.tile(turns[turn], len(own[span]))
            for player, rise in players.moves(new, old, orders[turn], draws[turn::ORDERS]):
                result[player, span] = rise.reshape(-1, count * _DRAWS_IN_ORDER).mean(axis=1, dtype=float)
        return result

    found = sum(in_parallel(of_order, range(ORDERS), request.fit.cores), np.zeros(1))[:, numbers] / ORDERS
    # What sampling leaves over is alike for all rows, so it goes to the players that matter most in general.
    sizes = np.abs(found) + np.abs(found).mean(axis=1, keepdims=True)
    return players.names, adding_up(found, chances - average, sizes).T


def _without_rounding(dtype: Any) -> Any:
    return dtype if isinstance(dtype, pd.CategoricalDtype) else float
