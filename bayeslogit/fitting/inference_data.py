"""Draws as an ArviZ DataTree."""

from typing import Any

import numpy as np

from bayeslogit.arrays import Bools, Floats
from bayeslogit.model.design import Design
from bayeslogit.model.grouping import Grouping
from bayeslogit.model.linear import Draws, named_parameters
from bayeslogit.model.model import Model
from bayeslogit.words import kept_apart


def effects_by_grouping(design: Design, draws: Draws, grouping: Grouping) -> tuple[list[str], Floats]:
    """The names of all that varies over one grouping, and those effects by groups by draws."""
    own = [
        (term, effects)
        for term, effects in zip(design.groups, draws.effects, strict=True)
        if term.grouping is grouping
    ]
    names = [column.name for term, _ in own for column in term.columns]
    return names, own[0][1] if len(own) == 1 else np.concatenate([effects for _, effects in own])


def build_tree(model: Model, draws: Draws, diverging: Bools, chains: int) -> Any:
    """The groups ``posterior``, ``sample_stats`` and ``observed_data``."""
    from arviz_base import from_dict

    design = model.design
    named = named_parameters(design, draws)
    # netCDF and DataTree both read "/" as a path.
    keys = kept_apart(
        name.replace("/", "D") for name in [*named, *(f"r_{group}" for group in design.groupings)]
    )
    posterior: dict[str, Floats] = {
        key: values.reshape(chains, -1).copy() for key, values in zip(keys, named.values(), strict=False)
    }
    dims: dict[str, list[str]] = {}
    coords: dict[str, list[str]] = {}
    for key, grouping in zip(keys[len(named) :], design.groupings.values(), strict=True):
        names, effects = effects_by_grouping(design, draws, grouping)
        posterior[key] = effects.reshape(len(names), len(grouping), chains, -1).transpose(2, 3, 1, 0)
        dims[key] = [f"{key[2:]}__level", f"{key[2:]}__term"]
        coords |= dict(zip(dims[key], (grouping.labels, names), strict=True))
    groups = {
        "posterior": posterior,
        "sample_stats": {"diverging": diverging.reshape(chains, -1).copy()},
        "observed_data": {"successes": model.response.successes.copy()},
    }
    tree = from_dict(
        groups,
        sample_dims=["chain", "draw"],
        dims=dims | {"successes": ["row"]},
        coords=coords,
        check_conventions=False,
    )
    for index, key in enumerate(dims):
        tree["posterior"][key].attrs["grouping"] = index
    return tree
