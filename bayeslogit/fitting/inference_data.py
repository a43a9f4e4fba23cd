"""Draws as an ArviZ DataTree."""

from typing import Any

import numpy as np

from bayeslogit.arrays import Bools, Floats
from bayeslogit.model.design import Design
from bayeslogit.model.grouping import Grouping
from bayeslogit.model.model import Model
from bayeslogit.model.parts.part import Draws
from bayeslogit.words import kept_apart


def effects_by_grouping(design: Design, draws: Draws, grouping: Grouping) -> tuple[list[str], Floats]:
    """The names of all that varies over one grouping, and those effects by groups by draws."""
    terms = [term for term in design.groups if term.grouping is grouping]
    own = [draws.effects[term.name] for term in terms]
    return [name for term in terms for name in term.effects], own[0] if len(own) == 1 else np.concatenate(own)


def variable_names(design: Design) -> tuple[dict[str, str], dict[str, str]]:
    """The tree's variable for each parameter, and for each grouping's effects."""
    names = [item.name for item in design.parameters]
    # netCDF and DataTree both read "/" as a path.
    keys = kept_apart(name.replace("/", "D") for name in [*names, *(f"r_{g}" for g in design.groupings)])
    own, groups = keys[: len(names)], keys[len(names) :]
    return dict(zip(names, own, strict=True)), dict(zip(design.groupings, groups, strict=True))


def draws_in(posterior: Any, design: Design) -> Draws:
    """The draws that `build_tree` put in a ``posterior`` group."""
    scalars, groups = variable_names(design)
    effects = {}
    for term in design.groups:
        key = groups[term.grouping.name]
        values = posterior[key].sel({_dimensions(key)[1]: term.effects}).to_numpy()
        effects[term.name] = np.ascontiguousarray(values.transpose(3, 2, 0, 1)).reshape(
            *term.effects_shape, -1
        )
    return Draws({name: posterior[key].to_numpy().ravel() for name, key in scalars.items()}, effects)


def _dimensions(variable: str) -> list[str]:
    return [f"{variable.removeprefix('r_')}__{axis}" for axis in ("level", "term")]


def build_tree(model: Model, draws: Draws, diverging: Bools, chains: int) -> Any:
    """The groups ``posterior``, ``sample_stats`` and ``observed_data``."""
    from arviz_base import from_dict

    design = model.design
    scalars, effect_keys = variable_names(design)
    posterior: dict[str, Floats] = {
        key: draws.values[name].reshape(chains, -1).copy() for name, key in scalars.items()
    }
    dims: dict[str, list[str]] = {}
    coords: dict[str, list[str]] = {}
    for key, grouping in zip(effect_keys.values(), design.groupings.values(), strict=True):
        names, effects = effects_by_grouping(design, draws, grouping)
        posterior[key] = effects.reshape(len(names), len(grouping), chains, -1).transpose(2, 3, 1, 0)
        dims[key] = _dimensions(key)
        coords |= dict(zip(dims[key], (grouping.labels, names), strict=True))
    observed = "category" if model.family.has_thresholds else "successes"
    groups = {
        "posterior": posterior,
        "sample_stats": {"diverging": diverging.reshape(chains, -1).copy()},
        "observed_data": {observed: model.response.counts @ model.outcome.numbers},
    }
    return from_dict(
        groups,
        sample_dims=["chain", "draw"],
        dims=dims | {observed: ["row"]},
        coords=coords,
        check_conventions=False,
    )
