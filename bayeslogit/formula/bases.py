"""R's ``poly``, ``bs`` and ``ns``: what each learns, and its columns."""

import numpy as np

from bayeslogit.arrays import Floats, weighted_quantiles
from bayeslogit.errors import BayesLogitError
from bayeslogit.formula.calls import basis_settings
from bayeslogit.formula.syntax import Node


def learn_basis(call: Node, x: Floats, people: Floats) -> list[float]:
    """A spline's knots, or a polynomial's recurrence."""
    width, degree, raw, inner, ends = basis_settings(call)
    if len(np.unique(x)) <= width:
        raise BayesLogitError(f"{call} needs more than {width} different values. Lower it, or use factor().")
    if call.value == "poly":
        recurrence: list[float] = []
        if not raw:
            _orthogonal_powers(x, degree, recurrence, people)
        return recurrence
    low, high = ends or (float(x.min()), float(x.max()))
    if not inner and (within := (low <= x) & (x <= high)).any():
        levels = np.linspace(0, 1, width - (1 if call.value == "ns" else degree) + 2)[1:-1]
        inner = list(weighted_quantiles(x[within], people[within], levels))
        if len({low, *inner, high}) < len(inner) + 2:
            # A heap of tied values, such as zeros, would put knots on top of each other.
            inner = list(np.quantile(np.unique(x[within]), levels))
    if not (np.diff([low, *inner, high]) > 0).all() or not np.isfinite(high - low):
        raise BayesLogitError(f"In {call}, the knots must differ, and lie inside the range of the values.")
    return [low] * (degree + 1) + inner + [high] * (degree + 1)


def basis_columns(call: Node, x: Floats, state: Floats) -> Floats:
    """Rows by columns."""
    degree, raw = basis_settings(call)[1:3]
    if call.value == "poly":
        return (
            x[:, None] ** np.arange(1, degree + 1) if raw else _orthogonal_powers(x, degree, state.tolist())
        )
    from scipy.interpolate import BSpline

    spline = BSpline(state, np.eye(len(state) - degree - 1)[:, 1:], degree)
    if call.value == "bs":
        return spline(x)
    # A natural spline has no bend at either end, and goes on straight from there.
    inside = np.clip(x, state[0], state[-1])
    straight = np.linalg.qr(spline(state[[0, -1]], 2).T + 0.0, mode="complete").Q[:, 2:]
    return (spline(inside) + (x - inside)[:, None] * spline(inside, 1)) @ straight


def _orthogonal_powers(
    x: Floats, degree: int, recurrence: list[float], people: Floats | None = None
) -> Floats:
    """R's ``poly``, by the three-term recurrence. Given ``people``, it fills the empty ``recurrence``."""
    if people is not None:
        recurrence.append(np.sqrt(people.sum()))
    powers = [np.zeros_like(x), np.full_like(x, 1 / recurrence[0])]
    for step in range(degree):
        if people is not None:
            recurrence.append(float((people * x) @ powers[-1] ** 2))
        following = (x - recurrence[2 * step + 1]) * powers[-1] - recurrence[2 * step] * powers[-2]
        if people is not None:
            recurrence.append(float(np.sqrt(people @ following**2)))
        powers.append(following / recurrence[2 * step + 2])
    return np.column_stack(powers[2:])
