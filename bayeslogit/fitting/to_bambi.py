"""A fit as a ``bambi.Model`` on the user's own columns, and its draws in bambi's layout."""

import re
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.data.levels import Levels
from bayeslogit.errors import BayesLogitError, listed
from bayeslogit.families.ordered import Ordered
from bayeslogit.fitting.bambi_columns import common_columns, group_columns
from bayeslogit.fitting.fit import Fit, as_fit
from bayeslogit.formula.syntax import Node
from bayeslogit.formula.terms import Term
from bayeslogit.inference.bambi_bridge import bambi_prior, refuse_what_bambi_lacks, rising_prior
from bayeslogit.model.atoms import Atom
from bayeslogit.model.centring import at_means
from bayeslogit.model.model import Model
from bayeslogit.model.new_data import read_new_data
from bayeslogit.model.parts.group import GroupTerm
from bayeslogit.priors.distributions import Distribution
from bayeslogit.priors.in_bambi import IN_PYMC
from bayeslogit.priors.matching import Assignment, by_name
from bayeslogit.words import kept_apart

_RESERVED = ("p", "threshold", "Intercept", "chain", "draw", "True", "False", "None")


def to_bambi(fit: Fit, draws: bool = False) -> Any:
    """The same model as a ``bambi.Model``, on your own columns and terms, with our priors.

    With ``draws`` it is a pair: that model, and our draws as its ``fit`` would return them, for
    ``bambi.interpret`` and ``model.predict``. What bambi can't express is refused by name.

    >>> model, idata = bl.to_bambi(fit, draws=True)
    >>> model.formula.main
    'promoted ~ 1 + scale_(customer_rate) + performance'
    """
    import bambi

    fit = as_fit(fit).basis
    model = fit.model
    if model.rows.imputed:
        raise BayesLogitError("A bambi model has one data set, and this fit pools several imputed ones.")
    refuse_what_bambi_lacks(model)
    text, data, functions = _restated(model)
    family = (
        "bernoulli" if model.family.name == "binomial" and not model.formula.trials else model.family.name
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The intercept is omitted in ordinal families")
        theirs = bambi.Model(
            text, data, family, link=model.family.link, auto_scale=False, extra_namespace=functions
        )
    common, groups = common_columns(model, theirs), group_columns(model, theirs)
    _set_priors(theirs, fit, common, groups)
    theirs.build()
    return (theirs, _as_trace(theirs, fit, common, groups)) if draws else theirs


def _restated(model: Model) -> tuple[str, pd.DataFrame, dict[str, Callable[..., Any]]]:
    """Each transform is a function that holds what the fit learnt, so no text of the user's is evaluated."""
    formula, design = model.formula, model.design
    functions: dict[str, Callable[..., Any]] = {}
    if odd := [name for name in model.settable if name in _RESERVED or re.search(r"[`|:/]", name)]:
        raise BayesLogitError(f"bambi can't take a column called {listed(odd)}. Rename it, and refit.")

    def spelt(name: str) -> str:
        return name if name.isidentifier() and name.isascii() else f"`{name}`"

    def call(node: Node, names: Sequence[str], compute: Callable[[pd.DataFrame], Any]) -> str:
        stem = re.sub(r"\W", "_", node.value) + "_"
        (name,) = kept_apart([stem], [*functions, *model.data.columns])
        functions[name] = partial(_computed, model, names, compute)
        return f"{name}({', '.join(map(spelt, names))})"

    def of_atom(atom: Atom) -> str:
        name = atom.variables[0]
        is_own = atom.node.kind == "name" or (
            atom.is_a_column and atom.kind == "factor" and model.levels_of(name)
        )
        if is_own and atom.levels.values == getattr(model.levels_of(name), "values", ()):
            return spelt(name)
        return call(atom.node, atom.variables, partial(_atom_values, model, atom))

    atoms = {atom.node: of_atom(atom) for atom in design.atoms}

    def side(terms: Sequence[Term], intercept: bool) -> str:
        return " + ".join([str(int(intercept)), *(":".join(atoms[node] for node in term) for term in terms)])

    right = [side(formula.terms, formula.intercept)]
    right += [f"({side(g.terms, g.intercept)} | {':'.join(map(spelt, g.factors))})" for g in formula.groups]
    if formula.offsets:
        total = call(formula.offsets[0], formula.exposures, lambda rows: pd.Series(design.offset(rows)))
        right.append(f"offset({total})")
    data = pd.DataFrame(
        {name: _in_order(model.data[name]) for name in model.settable}, index=range(len(model.data))
    )
    plain = re.sub(r"\W+", "_", model.outcome.name, flags=re.ASCII).strip("_0123456789") or "y"
    outcome, trials = kept_apart([plain, "trials"], [*data.columns, *_RESERVED])
    data[outcome] = model.response.counts.astype(int) @ np.arange(len(model.outcome.categories))
    if isinstance(model.outcome, Ordered):
        data[outcome] = Levels(tuple(model.outcome.values), ordered=True).categorical(data[outcome])
    if formula.trials:
        data[trials], outcome = model.response.trials.astype(int), f"p({outcome}, {trials})"
    return f"{outcome} ~ {' + '.join(right)}", data, functions


def _in_order(column: pd.Series) -> Any:
    """bambi sorts the levels of any categorical that isn't ordered."""
    return column.cat.as_ordered().array if column.dtype == "category" else column.to_numpy()


def _computed(
    model: Model, names: Sequence[str], compute: Callable[[pd.DataFrame], Any], *columns: Any
) -> Any:
    frame = pd.DataFrame({name: np.asarray(column) for name, column in zip(names, columns, strict=True)})
    return compute(read_new_data(frame, model.data, names))


def _atom_values(model: Model, atom: Atom, frame: pd.DataFrame) -> Any:
    values = atom.values(frame, model.design.learned, allow_new_levels=True)
    if atom.kind == "factor":
        return pd.Series(pd.Categorical.from_codes(values.astype(int), pd.Index(atom.suffixes), ordered=True))
    return np.array(values if values.shape[1] > 1 else values[:, 0])


def _set_priors(
    theirs: Any, fit: Fit, common: dict[str, list[int]], groups: dict[str, list[GroupTerm]]
) -> None:
    """One that holds at average predictors is on a sum of coefficients, which bambi takes as a potential."""
    import bambi

    model, named = fit.model, by_name(fit.priors)
    columns = model.design.columns
    own = {item.target.column: item for item in fit.priors}
    cuts = [item for item in fit.priors if model.family.has_thresholds and item.target.class_ == "Intercept"]
    # bambi centres the intercept itself, but only on the mean of rows.
    intercept, by_rows = own.get("Intercept"), at_means(model.design, model.predictors.matrix.mean(axis=1))
    theirs.center_predictors = bool(
        intercept
        and intercept.source != "earlier fit"
        and not cuts
        and len(intercept.includes) == len(by_rows)
        and np.allclose([share for _, share in intercept.includes], [share for _, share in by_rows])
    )
    priors, joint = {}, [item for item in cuts if item.includes]
    for name, places in common.items():
        items = [own[columns[place].name] for place in places]
        is_plain = not any(item.includes for item in items) or (
            name == "Intercept" and theirs.center_predictors
        )
        priors[name] = _together([item.distribution for item in items]) if is_plain else None
        if priors[name] is None:
            priors[name] = bambi.Prior("Flat")
            joint += items
    for name, terms in groups.items():
        if (spread := _together([named[term.scalars[0]].distribution for term in terms])) is None:
            raise BayesLogitError(f"bambi can't give the SDs of {name!r} different kinds of prior.")
        priors[name] = bambi.Prior("Normal", mu=0, sigma=spread)
    if cuts:
        priors["threshold"] = rising_prior(
            [Distribution("flat") if cut.includes else cut.distribution for cut in cuts]
        )
    theirs.set_priors(priors)
    if joint:
        order = [columns[place].name for places in common.values() for place in places]
        theirs.potentials = [
            ((*common, *["threshold"] * bool(cuts)), partial(_joint_density, joint, order, cuts))
        ]


def _together(laws: list[Distribution]) -> Any:
    """One ``bambi.Prior`` for a term's columns, if theirs are all of one kind."""
    first, *others = map(bambi_prior, laws)
    if len(set(laws)) == 1:
        return first
    if first.dist or any(other.name != first.name for other in others):
        return None
    first.update(**{key: np.array([one.args[key] for one in (first, *others)]) for key in first.args})
    return first


def _joint_density(joint: list[Assignment], order: list[str], cuts: list[Assignment], *terms: Any) -> Any:
    import pymc
    import pytensor.tensor as pt

    values = pt.concatenate([term.ravel() for term in terms])
    total = 0.0
    for item in joint:
        shares, sign = np.zeros(len(order) + len(cuts)), -1 if item in cuts else 1
        shares[len(order) + cuts.index(item) if item in cuts else order.index(item.target.column)] = 1
        for name, share in item.includes:
            shares[order.index(name)] = sign * share
        law, value = item.distribution, pt.dot(values, shares)
        name, *parameters = IN_PYMC[law.name]
        whole = getattr(pymc, name).dist(**dict(zip(parameters, law.parameters, strict=True)))
        total += pt.switch((law.low <= value) & (value <= law.high), pymc.logp(whole, value), -np.inf)
    return total


def _as_trace(theirs: Any, fit: Fit, common: dict[str, list[int]], groups: dict[str, list[GroupTerm]]) -> Any:
    from arviz_base import from_dict

    design, backend, total = fit.model.design, theirs.backend.model, len(fit.draws)
    slopes = design.slopes(fit.draws)
    posterior = {name: slopes[places].T for name, places in common.items()}
    if fit.family.has_thresholds:
        posterior["threshold"] = design.cuts(fit.draws)
    rng = fit.generator("empty groups", None)
    for name, terms in groups.items():
        term, sds = theirs.parameters["p"].terms[name], fit.draws.of([own.sds[0] for own in terms])
        # bambi also has a group for each combination that nobody is in.
        effects = sds[:, None] * rng.standard_normal((total, len(term.groups), len(terms)))
        places, rows = np.unique(term.group_index, return_index=True)
        codes = terms[0].grouping.codes(fit.model.data)[rows]
        effects[:, places] = np.stack([fit.draws.effects[own.name][0, codes].T for own in terms], axis=-1)
        posterior |= {name: effects, f"{name}_sigma": sds}
    dims = {name: list(backend.named_vars_to_dims.get(name, ())) for name in posterior}
    coords = {dim: list(backend.coords[dim]) for own in dims.values() for dim in own}
    for name, values in posterior.items():
        posterior[name] = values.reshape(
            fit.settings.chains, -1, *(len(coords[dim]) for dim in dims[name])
        ).copy()
    response = theirs.response_term.name
    observed = fit.model.response.counts @ np.arange(len(fit.model.outcome.categories))
    parts = {
        "posterior": posterior,
        "observed_data": {response: observed},
        "sample_stats": {"diverging": fit.diverging.reshape(fit.settings.chains, -1).copy()},
    }
    return from_dict(
        parts,
        sample_dims=["chain", "draw"],
        dims=dims | {response: ["__obs__"]},
        coords=coords,
        check_conventions=False,
    )
