"""The groups of ``fit.idata`` that ArviZ's checks need. None is computed or held until it is read."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np

from bayeslogit.arrays import Floats, Ints
from bayeslogit.fitting.inference_data import variable_names
from bayeslogit.fitting.settings import Settings
from bayeslogit.model.linear import linear_predictor
from bayeslogit.model.model import Model
from bayeslogit.model.parts.part import Draws
from bayeslogit.model.reporting import log_priors
from bayeslogit.priors.matching import Assignment


class Sampled(Protocol):
    """What this needs of a `Fit`."""

    @property
    def model(self) -> Model: ...
    @property
    def draws(self) -> Draws: ...
    @property
    def settings(self) -> Settings: ...
    @property
    def priors(self) -> tuple[Assignment, ...]: ...
    @property
    def basis(self) -> Sampled: ...
    def generator(self, purpose: str, seed: int | None) -> np.random.Generator: ...
    def versions_of(self, chosen: Ints, count: int) -> Ints: ...
    def from_the_priors(self) -> Draws: ...


class _Source:
    """Each method gives rows by draws."""

    def __init__(self, fit: Sampled) -> None:
        self.fit = fit

    @cached_property
    def prior(self) -> Draws:
        return self.fit.from_the_priors()

    @cached_property
    def versions(self) -> list[tuple[Any, Any, Floats, list[Floats]]]:
        """Each imputed data set's draws, predictors, slopes and effects."""
        fit, model, found = self.fit, self.fit.model, []
        count = model.rows.imputed.count if model.rows.imputed else 1
        for version in range(count):
            mine = np.flatnonzero(fit.versions_of(np.arange(len(fit.draws)), count) == version)
            draws = fit.draws if count == 1 else fit.draws.take(mine)
            effects = [draws.effects[term.name] for term in model.design.groups]
            data = model.rows.imputed.into(model.data, version) if model.rows.imputed else model.data
            found.append((mine, data, model.design.slopes(draws), effects))
        return found

    def eta(self, rows: slice) -> Floats:
        model = self.fit.model
        eta = np.empty((len(model.people[rows]), len(self.fit.draws)))
        for mine, data, slopes, effects in self.versions:
            own = (
                model.predictors.take(rows)
                if data is model.data
                else model.design.predictors(data.iloc[rows])
            )
            eta[:, mine] = linear_predictor(own, slopes, effects)
        return eta

    def log_likelihood(self, rows: slice) -> Floats:
        model = self.fit.model
        cost = model.family.cost(
            self.eta(rows), model.design.cuts(self.fit.draws), model.response.counts[rows]
        )
        return model.response.log_likelihood(rows, cost)

    def simulated(self, rows: slice) -> Floats:
        model, rng = self.fit.model, self.fit.generator(f"outcomes from {rows.start}", None)
        trials = model.response.trials[rows]
        return model.outcome.as_numbers(
            model.family.simulate(self.eta(rows), model.design.cuts(self.fit.draws), trials, rng), trials
        )

    def from_the_prior(self, name: str, _: slice) -> Floats:
        return self.prior.values[name][None]

    def log_prior(self, _: slice) -> Floats:
        basis = self.fit.basis
        return log_priors(basis.model.design, basis.priors, basis.draws)[None]


def with_lazy_groups(tree: Any, fit: Sampled) -> Any:
    """Add ``log_likelihood``, ``posterior_predictive``, ``log_prior`` and, if it is proper, ``prior``."""
    import xarray as xr

    from bayeslogit.fitting.lazy_array import lazy

    source, (observed,) = _Source(fit), tree["observed_data"].data_vars
    shape = {"chain": fit.settings.chains, "draw": fit.settings.draws}
    by_row = shape | {"row": len(fit.model.data)}
    names = variable_names(fit.model.design)[0]
    groups: dict[str, tuple[dict[str, int], dict[str, Callable[[slice], Floats]]]] = {
        "log_likelihood": (by_row, {observed: source.log_likelihood}),
        "posterior_predictive": (by_row, {observed: source.simulated}),
        "log_prior": (shape, {"lprior": source.log_prior}),
    }
    if all(item.distribution.is_proper for item in fit.priors):
        groups["prior"] = shape, {key: partial(source.from_the_prior, name) for name, key in names.items()}
    for group, (sizes, variables) in groups.items():
        arrays = {
            name: (list(sizes), lazy(compute, tuple(sizes.values()))) for name, compute in variables.items()
        }
        tree[group] = xr.Dataset(
            arrays, {name: np.arange(size) for name, size in sizes.items()}, tree["posterior"].attrs
        )
    return tree
