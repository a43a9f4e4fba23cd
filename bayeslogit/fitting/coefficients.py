"""Reading parameters from a fit, as brms's accessors do."""

import itertools
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.arrays import Floats, slices
from bayeslogit.errors import BayesLogitError
from bayeslogit.fitting.estimates import Estimates
from bayeslogit.fitting.fit import Fit, as_fit
from bayeslogit.fitting.glm import GlmFit, model_of, require_plain
from bayeslogit.fitting.inference_data import effects_by_grouping
from bayeslogit.fitting.printout import Summary
from bayeslogit.model.grouping import Grouping


def summary(
    fit: Fit | GlmFit, width: float = 0.95, *, prob: float | None = None, robust: bool = False
) -> Summary | GlmFit:
    """What ``print(fit)`` shows, with its tables as ``.fixed`` and ``.random``. ``prob`` is brms's name
    for ``width``, and ``robust`` gives medians.

    >>> list(bl.summary(fit).fixed.columns[-3:])
    ['Rhat', 'Bulk_ESS', 'Tail_ESS']
    """
    return fit if isinstance(fit, GlmFit) else as_fit(fit).summary(width if prob is None else prob, robust)


def nobs(fit: Fit | GlmFit) -> int:
    """The number of rows used."""
    return len(model_of(fit).data)


def fixef(
    fit: Fit | GlmFit, width: float = 0.95, *, summary: bool = True, probs: Any = None, robust: bool = False
) -> pd.DataFrame:
    """The population-level coefficients: Estimate, Est.Error, Q2.5 and Q97.5.

    For a `glm` result the last two are ``CI2.5`` and ``CI97.5``, a Wald confidence interval.

    Here and in the like, ``probs`` names the quantiles, ``robust`` gives medians, and ``summary=False`` gives
    a row for each draw.

    >>> bl.fixef(fit).index[:3].tolist()
    ['Intercept', 'scalecustomer_rate', 'factorperformance2']
    """
    if isinstance(fit, GlmFit):
        require_plain(summary, probs, robust)
        return fit.wald_table(np.eye(len(fit.coefficients)), 0.0, fit.table.index, width)
    named = as_fit(fit).coefficients
    return Estimates.of(width, probs, robust).table(np.array(list(named.values())), list(named), summary)


def ranef(
    fit: Fit, width: float = 0.95, *, summary: bool = True, probs: Any = None, robust: bool = False
) -> dict[str, pd.DataFrame]:
    """For each grouping factor, how far each group is from the typical one, indexed by level and term.

    >>> bl.ranef(multilevel)["manager_id"].index.names
    FrozenList(['manager_id', 'term'])
    """
    tables = {}
    for name, grouping in _groupings(fit).items():
        terms, effects = effects_by_grouping(fit.model.design, fit.draws, grouping)
        tables[name] = _by_level(
            grouping, dict(zip(terms, effects, strict=True)), {}, Estimates.of(width, probs, robust), summary
        )
    return tables


def coef(
    fit: Fit, width: float = 0.95, *, summary: bool = True, probs: Any = None, robust: bool = False
) -> dict[str, pd.DataFrame]:
    """For each grouping factor, each group's own coefficients: `fixef` plus `ranef`, draw by draw."""
    tables = {}
    for name, grouping in _groupings(fit).items():
        terms, effects = effects_by_grouping(fit.model.design, fit.draws, grouping)
        tables[name] = _by_level(
            grouping,
            dict(zip(terms, effects, strict=True)),
            fit.coefficients,
            Estimates.of(width, probs, robust),
            summary,
        )
    return tables


def VarCorr(
    fit: Fit, width: float = 0.95, *, summary: bool = True, probs: Any = None, robust: bool = False
) -> dict[str, dict[str, pd.DataFrame]]:
    """For each grouping factor, the ``"sd"`` table and, for correlated effects, ``"cor"`` and ``"cov"``.

    >>> bl.VarCorr(multilevel)["manager_id"]["sd"].index.tolist()
    ['Intercept']
    """
    found: dict[str, dict[str, dict[object, Floats]]] = {
        name: {"sd": {}, "cor": {}, "cov": {}} for name in _groupings(fit)
    }
    for term in fit.model.design.groups:
        own, names, (sds, correlations) = found[term.grouping.name], term.effects, term.spreads(fit.draws)
        own["sd"].update(zip(names, sds.T, strict=True))
        for a, b in itertools.product(range(len(names)), repeat=2) if len(names) > 1 else ():
            own["cor"][names[a], names[b]] = correlations[:, a, b]
            own["cov"][names[a], names[b]] = correlations[:, a, b] * sds[:, a] * sds[:, b]
    return {
        group: {
            kind: Estimates.of(width, probs, robust).table(
                np.array(list(rows.values())), pd.Index(list(rows)), summary
            )
            for kind, rows in own.items()
            if rows
        }
        for group, own in found.items()
    }


def _groupings(fit: Fit) -> dict[str, Grouping]:
    if not as_fit(fit).model.design.groupings:
        raise BayesLogitError(
            "This model has no group terms such as (1 | g). fixef(fit) has its coefficients."
        )
    return fit.model.design.groupings


def _by_level(
    grouping: Grouping,
    varying: dict[str, Floats],
    common: dict[str, Floats],
    estimates: Estimates,
    summary: bool,
) -> pd.DataFrame:
    terms, of = list(common | varying), estimates if summary else np.asarray
    size = len(estimates.columns) if summary else next(iter(varying.values())).shape[1]
    values = np.empty((len(grouping), len(terms), size))
    for index, term in enumerate(terms):
        if term not in varying:
            values[:, index] = of(common[term])
            continue
        for rows in slices(len(grouping), 200):
            values[rows, index] = of(varying[term][rows] + common.get(term, 0))
    labels = pd.MultiIndex.from_product([grouping.values, terms], names=[grouping.name, "term"])
    table = pd.DataFrame(values.reshape(-1, size), labels, estimates.columns if summary else None)
    return table if summary else table.T
