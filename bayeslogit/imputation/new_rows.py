"""Imputing new rows, which have no outcome, from the fitted ones."""

import numpy as np
import pandas as pd

from bayeslogit.data.frames import codes_or_numbers, column_like
from bayeslogit.imputation.covariates import Covariate
from bayeslogit.imputation.splits import choose
from bayeslogit.model.imputed import Imputed
from bayeslogit.model.model import Model

_SWEEPS = 4
_MOST_TO_LEARN_FROM = 30_000
_VERSIONS = 100
_MOST_ROWS = 2_000_000


def impute_new(model: Model, frame: pd.DataFrame, missing: pd.DataFrame, rng: np.random.Generator) -> Imputed:
    """Versions of the ``missing`` cells of a cleaned frame, in which they hold stand-ins.

    Each goes with one of the fit's own versions. A predictor that the frame lacks is unknown too.
    """
    rows = np.flatnonzero(missing.any(axis=1))
    missing = missing.loc[:, missing.any()].iloc[rows].reset_index(drop=True)
    own = model.rows.imputed.count if model.rows.imputed else 20
    copies, fitted = max(min(_VERSIONS, _MOST_ROWS // len(rows)) // own, 1), len(model.data)
    start = frame.iloc[np.tile(rows, copies)].reset_index(drop=True)
    gaps = {name: np.flatnonzero(np.tile(missing[name], copies)) for name in missing.columns}
    for name in model.measures:
        if name not in start:
            gaps[name], start[name] = (
                np.arange(len(start)),
                model.data[name].array.take(np.zeros(len(start), int)),
            )
    clusters = [
        np.append(g.codes(model.data), g.codes(start) if set(g.factors) <= set(start) else [-1] * len(start))
        for g in model.design.groupings.values()
    ]
    weights = np.append(model.heads.counts, np.zeros(len(start)))
    teach = rng.permutation(np.flatnonzero(weights))[:_MOST_TO_LEARN_FROM]
    covariates = {name: Covariate(model, name, teach[model.known(name)[teach]]) for name in gaps}

    versions = []
    for version in range(own):
        data, new, drawn = model.completed(version).data, start.copy(), {}
        for name, covariate in covariates.items():
            values = np.append(codes_or_numbers(data[name]), codes_or_numbers(new[name]))
            around = covariate.neighbours(values, weights, clusters)
            features = np.hstack([covariate.features(data.iloc[teach]), around[teach]])
            drawn[name] = covariate.draw(features, values[teach], weights[teach], rng), around[fitted:]
        for name in [*gaps] * (_SWEEPS if len(gaps) > 1 else 1):
            covariate, (slopes, around), values = (
                covariates[name],
                drawn[name],
                codes_or_numbers(new[name]).copy(),
            )
            features = np.hstack([covariate.features(new.iloc[gaps[name]]), around[gaps[name]]])
            candidates = covariate.tree.candidates(len(features), rng)
            values[gaps[name]] = choose(covariate.log_chances(features, slopes), candidates, rng)
            new[name] = column_like(values, new[name])
        versions.append(new[missing.columns])
    in_turn = [one.iloc[copy * len(rows) :][: len(rows)] for copy in range(copies) for one in versions]
    return Imputed(rows, missing, pd.concat(in_turn, ignore_index=True))
