"""Default priors that hold a coefficient well short of where the data would put it."""

from typing import NamedTuple

import numpy as np

from bayeslogit.fitting.fit import Fit, once_per_fit

WIDENING = 10


class Pressed(NamedTuple):
    """The ``names`` of the coefficients, and the call that gives them room."""

    names: tuple[str, ...]
    labels: tuple[str, ...]
    step: str


@once_per_fit
def pressed_priors(fit: Fit) -> Pressed | None:
    """Those that the priors move by over a posterior SD.

    That happens where predictors nearly repeat each other, as pay and grade do. Part of the effect then goes
    to whatever else is related, such as gender.
    """
    fit = fit.basis
    values = {
        item.target.column: fit.draws.values[item.target.name] for item in fit.priors if item.target.column
    }
    items = [i for i in fit.priors if not i.stated and i.target.class_ == "b" and i.target.column]
    if not items:
        return None
    centred = np.array(
        [
            fit.draws.values[i.target.name] + sum(share * values[name] for name, share in i.includes)
            for i in items
        ]
    )
    standard = centred / np.array([item.distribution.spread for item in items])[:, None]
    means, covariance = standard.mean(axis=1), np.atleast_2d(np.cov(standard))
    is_pressed = (np.abs(covariance @ means) > np.sqrt(covariance.diagonal())) & (np.abs(means) > 1)
    if not (found := [item for item, pressed in zip(items, is_pressed, strict=True) if pressed]):
        return None
    priors = ", ".join(
        f"prior({item.distribution.widened(WIDENING).spell(2)!r}, coef={item.target.coef!r})"
        for item in found
    )
    names, labels = zip(*((item.target.name, item.label) for item in found), strict=True)
    return Pressed(names, labels, f"Refit with update(fit, prior=[{priors}])")
