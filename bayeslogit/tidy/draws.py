"""Draws in long frames, as tidybayes makes them."""

import re
from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
import pandas as pd

from bayeslogit import limits
from bayeslogit.arguments import matching
from bayeslogit.arrays import Floats, Ints
from bayeslogit.data.frames import as_frame
from bayeslogit.errors import BayesLogitError, did_you_mean, listed
from bayeslogit.fitting.estimates import Estimates
from bayeslogit.fitting.fit import Fit, as_fit
from bayeslogit.fitting.inference_data import effects_by_grouping
from bayeslogit.model.parts.part import Parameter
from bayeslogit.model.reporting import where_priors_hold
from bayeslogit.predictions.posterior import (
    CATEGORY,
    Quantity,
    categories_of,
    expected,
    on_the_link,
    simulated,
    whole_array,
)
from bayeslogit.predictions.prediction import Options, Request

DRAW_COLUMNS = (".chain", ".iteration", ".draw")
# The key in DataFrame.attrs that tells compare_levels which columns the model reads.
PREDICTORS = "bayeslogit_predictors"
_INDEXED = re.compile(r"(.+?)\s*\[([^\[\]]*)\]", re.DOTALL)
_WIDE = re.compile(r"(.+\])\s*\|\s*([^\[\]|]+)", re.DOTALL)
_INDEXES = re.compile(r"(.+?)(\[[\w., ]+\](?:\s*\|\s*[\w.]+)?)", re.DOTALL)


def require_room(rows: int, draws: int, columns: int) -> None:
    """Refuse a long frame that is too large to hold."""
    if rows * draws > limits.TIDY_ROWS or rows * draws * (columns + 5) > limits.ARRAY_CELLS:
        raise BayesLogitError(
            f"{rows:,} rows by {draws:,} draws make a frame of {rows * draws:,} rows, about "
            f"{rows * draws * (columns + 5) / 2**27:.1f} GiB, which is past the limit. fitted() summarises "
            "each row and average_epred_draws() averages over them; or use fewer columns, or ndraws=."
        )


def draw_numbers(fit: Fit, chosen: Ints) -> dict[str, Ints]:
    """``.chain``, ``.iteration`` and ``.draw``, all from 1."""
    chain, iteration = np.divmod(chosen, fit.settings.draws)
    return dict(zip(DRAW_COLUMNS, (chain + 1, iteration + 1, chosen + 1), strict=True))


def long_frame(
    rows: pd.DataFrame,
    numbers: Mapping[str, Any],
    values: Mapping[str, Floats],
    categories: pd.Categorical | None = None,
) -> pd.DataFrame:
    """Each row repeated for each draw, with ``.row``. Each of ``values`` is rows by draws, and is kept.

    With ``categories`` they are rows by those by draws, and the frame gets ``.category``.
    """
    ours, each = (
        [".row", *numbers, *values, *([] if categories is None else [CATEGORY])],
        1 if categories is None else len(categories),
    )
    if clash := [name for name in rows.columns if name in ours]:
        raise BayesLogitError(f"The frame already has a column called {listed(clash)}. Rename or drop it.")
    if rows.columns.has_duplicates:
        raise BayesLogitError(
            f"The frame has two columns called {listed(rows.columns[rows.columns.duplicated()])}. Rename one."
        )
    count = len(numbers[".draw"]) * each
    columns = {
        name: column.to_numpy().repeat(count)
        if isinstance(column.dtype, np.dtype)
        else column.array.repeat(count)
        for name, column in rows.items()
    }
    columns[".row"] = np.repeat(np.arange(1, len(rows) + 1), count)
    columns |= {name: np.tile(column, len(rows) * each) for name, column in numbers.items()}
    if categories is not None:
        columns[CATEGORY] = categories.take(np.tile(categories.codes.repeat(count // each), len(rows)))
    return pd.DataFrame(columns | {name: array.ravel() for name, array in values.items()}, copy=False)


def _add(quantity: Quantity, newdata: Any, fit: Fit, value: str, options: Options) -> pd.DataFrame:
    if isinstance(newdata, Fit):
        raise BayesLogitError("The data comes first, as in tidybayes: add_epred_draws(newdata, fit).")
    request, frame = Request(fit, **options), as_frame(newdata, "newdata")
    levels = categories_of(fit)
    categories = levels if quantity is expected else None
    require_room(
        len(frame) * (1 if categories is None else len(categories)), len(request.chosen), frame.shape[1]
    )
    values = {value: whole_array(quantity, request, frame)}
    result = long_frame(frame, draw_numbers(fit, request.chosen), values, categories)
    if quantity is simulated and levels is not None and levels.categories.dtype.kind != "i":
        result[value] = levels.take(result[value].fillna(0).to_numpy(int) - 1, allow_fill=True)
    result.attrs[PREDICTORS] = [
        *request.columns(frame),
        *fit.model.formula.counts,
        *([] if categories is None else [CATEGORY]),
    ]
    return result


def add_epred_draws(
    newdata: Any, fit: Fit, value: str = ".epred", **options: Unpack[Options]
) -> pd.DataFrame:
    """The input columns with ``.row``, ``.chain``, ``.iteration``, ``.draw`` and ``.epred``.

    Under `cumulative` there is a ``.category`` too. ``options`` are those of `posterior_epred`.

    >>> grid = bl.expand_grid(customer_rate=[3.6], performance=[4, 2])
    >>> bl.add_epred_draws(grid, fit).shape
    (8000, 7)
    """
    return _add(expected, newdata, fit, value, options)


def add_linpred_draws(
    newdata: Any, fit: Fit, value: str = ".linpred", *, transform: bool = False, **options: Unpack[Options]
) -> pd.DataFrame:
    """As `add_epred_draws`, with the linear predictor in ``.linpred``."""
    return _add(on_the_link(transform), newdata, fit, value, options)


def add_predicted_draws(
    newdata: Any, fit: Fit, value: str = ".prediction", **options: Unpack[Options]
) -> pd.DataFrame:
    """As `add_epred_draws`, with simulated outcomes in ``.prediction``."""
    return _add(simulated, newdata, fit, value, options)


def as_draws_df(fit: Fit) -> pd.DataFrame:
    """One row for each draw and one column for each parameter, under brms's names.

    >>> bl.as_draws_df(fit).columns[[0, -1]].tolist()
    ['b_Intercept', '.draw']
    """
    design, draws = as_fit(fit).model.design, fit.draws
    named = design.named(draws) | design.named_effects(draws)
    table = pd.DataFrame(np.array(list(named.values()), dtype=float).T, columns=list(named), copy=False)
    return pd.concat([table, pd.DataFrame(draw_numbers(fit, np.arange(len(draws))))], axis=1)


def posterior_summary(
    fit: Any,
    variable: Any = None,
    *,
    regex: bool = False,
    width: float = 0.95,
    probs: Any = None,
    robust: bool = False,
) -> pd.DataFrame:
    """`fixef`'s columns for every parameter, or for those in ``variable``; or for each column of some draws.

    >>> bl.posterior_summary(fit, "^b_factor", regex=True, probs=(0.055, 0.945)).shape
    (3, 4)
    """
    estimates = Estimates.of(width, probs, robust)
    if isinstance(fit, Fit):
        named = fit.parameters(variable, regex)
        return estimates.table(np.array(list(named.values())), list(named))
    if np.ndim(fit) not in (1, 2):
        raise BayesLogitError("posterior_summary() takes a fit, or draws with a column for each quantity.")
    frame = (
        pd.DataFrame(fit).drop(columns=list(DRAW_COLUMNS), errors="ignore").select_dtypes(["number", "bool"])
    )
    return estimates.table(frame.to_numpy(float).T, frame.columns)


def prior_draws(fit: Fit, *, seed: int | None = None) -> pd.DataFrame:
    """As many draws from the priors as the fit has from its posterior, under the same names.

    As in brms, ``Intercept`` is at average predictors, ``b`` is from a prior stated for that whole class, and
    ``sd_g`` is the first SD of the group ``g``.

    >>> bl.prior_draws(fit)[["Intercept", "b_scalecustomer_rate"]].shape
    (4000, 2)
    """
    basis = as_fit(fit).basis
    draws, design = basis.from_the_priors(seed), basis.model.design
    named, held = design.named(draws), where_priors_hold(design, basis.priors, draws)
    for item in basis.priors:
        target = item.target
        if target.is_centred_intercept:
            named[target.label] = held[target.name]
        elif target.class_ == "sd" or (
            target.class_ == "b" and item.source == "user" and not (item.stated and item.stated.coef)
        ):
            named.setdefault("_".join(filter(None, [target.class_, target.group])), held[target.name])
    return pd.DataFrame(named)


def spread_draws(
    fit: Fit, *variables: str, regex: bool = False, ndraws: int | None = None, seed: int | None = None
) -> pd.DataFrame:
    """A column for each named parameter. ``"r_g[level, term]"`` adds a row for each group and term.

    The names in the brackets become columns, and variables that share one are matched on it. ``.row``
    numbers their combinations, so that `mean_qi` and its kin summarise each.

    ``"r_g[level, term] | term"`` makes a column of each term instead. With ``regex``, a name is a pattern
    that whole names must match.

    >>> bl.spread_draws(multilevel, "b_Intercept", "r_manager_id[manager, term]").columns.tolist()
    ['manager', 'term', '.row', '.chain', '.iteration', '.draw', 'b_Intercept', 'r_manager_id']
    """
    chosen = Request(fit, ndraws=ndraws, seed=seed).chosen
    found = [(name, keys, draws[:, chosen]) for name, keys, draws in _variables(fit, variables, regex)]
    rows = pd.DataFrame(index=range(1))
    for position, (_, keys, _) in enumerate(found):
        keys = keys.assign(**{f".{position}": np.arange(len(keys))})
        shared = [name for name in keys.columns if name in rows.columns]
        rows = rows.merge(keys, on=shared) if shared else rows.merge(keys, how="cross")
        require_room(len(rows), len(chosen), len(found))
    values = {
        name: draws[rows.pop(f".{i}").to_numpy()].astype(float) for i, (name, _, draws) in enumerate(found)
    }
    return long_frame(rows, draw_numbers(fit, chosen), values)


def gather_draws(
    fit: Fit, *variables: str, regex: bool = False, ndraws: int | None = None, seed: int | None = None
) -> pd.DataFrame:
    """As `spread_draws`, with the names in ``.variable`` and the draws in ``.value``.

    >>> bl.gather_draws(fit, "b_Intercept", "b_scalecustomer_rate").shape
    (8000, 6)
    """
    chosen = Request(fit, ndraws=ndraws, seed=seed).chosen
    found = [(name, keys, draws[:, chosen]) for name, keys, draws in _variables(fit, variables, regex)]
    rows = pd.concat([keys.assign(**{".variable": name}) for name, keys, _ in found], ignore_index=True)
    require_room(len(rows), len(chosen), rows.shape[1])
    values = np.concatenate([draws for _, _, draws in found], dtype=float)
    return long_frame(rows, draw_numbers(fit, chosen), {".value": values})


def _variables(fit: Fit, specs: tuple[str, ...], regex: bool) -> list[tuple[str, pd.DataFrame, Floats]]:
    """Each variable's name, its index columns, and its draws in the same order."""
    design, draws = as_fit(fit).model.design, fit.draws
    if not specs or not all(isinstance(spec, str) for spec in specs):
        raise BayesLogitError("Name each variable as text, as in 'b_Intercept', 'r_manager[manager, term]'.")
    scalars = design.named(draws)
    groupings = {f"r_{name}": grouping for name, grouping in design.groupings.items()}
    vectors: dict[str, list[Parameter]] = {}
    for item in design.parameters:
        if item.place:
            vectors.setdefault(item.variable, []).append(item)
    found = []
    if regex:
        specs = tuple(
            one for spec in specs for one in _matching(spec.strip(), list(scalars), [*groupings, *vectors])
        )
    for spec in dict.fromkeys(spec.strip() for spec in specs):
        if wide := _WIDE.fullmatch(spec):
            found += _widened(*_variables(fit, (wide[1],), False)[0], wide[2])
            continue
        indexed = _INDEXED.fullmatch(spec)
        name, labels = (
            (indexed[1], [part.strip() for part in indexed[2].split(",")]) if indexed else (spec, [])
        )
        if spec in scalars:
            found.append((spec, pd.DataFrame(index=range(1)), scalars[spec][None]))
        elif name in vectors and len(labels) == 1 and labels[0]:
            places = pd.DataFrame({labels[0]: [item.place for item in vectors[name]]})
            found.append((name, places, draws.of(vectors[name]).T))
        elif name in groupings:
            terms, effects = effects_by_grouping(design, draws, groupings[name])
            if (
                len(set(labels)) != 2
                or len(labels) != 2
                or not labels[0]
                or (not labels[1] and len(terms) > 1)
            ):
                raise BayesLogitError(f"{name} has two indexes. Name both, as in '{name}[level, term]'.")
            keys = pd.DataFrame(
                {
                    labels[0]: groupings[name].values * len(terms),
                    labels[1]: np.repeat(terms, effects.shape[1]),
                }
            )
            found.append((name, keys.drop(columns="", errors="ignore"), effects.reshape(len(keys), -1)))
        else:
            hint = did_you_mean(name, [*scalars, *groupings, *vectors])
            raise BayesLogitError(f"No parameter is called {name!r}.{hint} as_draws_df(fit) has them all.")
    return found


def _matching(spec: str, scalars: list[str], indexed: list[str]) -> list[str]:
    """Closing brackets hold indexes if they can, and are otherwise part of the pattern."""
    if (parts := _INDEXES.fullmatch(spec)) and (names := matching(parts[1], indexed, re.fullmatch)):
        return [name + parts[2] for name in names]
    if not (names := matching(spec, scalars, re.fullmatch)):
        raise BayesLogitError(f"No parameter's whole name matches {spec!r}. as_draws_df(fit) has them all.")
    return names


def _widened(
    name: str, keys: pd.DataFrame, draws: Floats, index: str
) -> list[tuple[str, pd.DataFrame, Floats]]:
    if index not in keys:
        raise BayesLogitError(f"After | comes one of the indexes of {name}: {listed(keys.columns)}.")
    members = keys.groupby(index, sort=False).indices.items()
    return [
        (
            value if isinstance(value, str) else f"{name}.{value}",
            keys.iloc[rows].drop(columns=index),
            draws[rows],
        )
        for value, rows in members
    ]
