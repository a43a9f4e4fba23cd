"""Independent draws straight from the priors."""

from collections.abc import Sequence

import numpy as np

from bayeslogit.arrays import Floats
from bayeslogit.errors import BayesLogitError
from bayeslogit.model.centring import Centring
from bayeslogit.model.linear import Draws
from bayeslogit.model.model import Model
from bayeslogit.priors.matching import Assignment


def draw_from_priors(
    model: Model,
    priors: Sequence[Assignment],
    count: int,
    rng: np.random.Generator,
    groups: Sequence[int] | None = None,
) -> Draws:
    """Every parameter, with coefficients as a fit reports them.

    ``groups`` draws fewer of each term's groups.
    """
    drawn: dict[str, list[Floats]] = {"b": [], "sd": [], "simo": [], "cor": []}
    for item in priors:
        law, size = item.distribution, item.target.size
        if not law.is_proper:
            raise BayesLogitError(
                f"The flat prior on {item.label} can't be drawn from. Give it a proper prior."
            )
        if law.name == "dirichlet":
            values = rng.dirichlet(np.zeros(size) + law.parameters, count)
        elif law.name == "lkj":
            values = _lkj(law.parameters[0], size, count, rng)
        else:
            values = law.quantile(rng.random(count))
        drawn["b" if item.target.class_ == "Intercept" else item.target.class_].append(values)
    sds = np.array(drawn["sd"]).reshape(-1, count).T
    correlations, effects, start = iter(drawn["cor"]), [], 0
    for index, term in enumerate(model.design.groups):
        width = len(term.columns)
        matrices = next(correlations) if width > 1 else np.ones((count, 1, 1))
        noise = rng.standard_normal(
            (groups[index] if groups else len(term.grouping), width, count), dtype=np.float32
        )
        effects.append(draw_effects(sds[:, start : start + width], matrices, noise))
        start += width
    coefficients = Centring(priors).reported(np.column_stack(drawn["b"]))
    return Draws(coefficients, sds, tuple(drawn["simo"]), tuple(drawn["cor"]), tuple(effects))


def draw_effects(sds: Floats, correlations: Floats, noise: Floats) -> Floats:
    """Effects by groups by draws, from standard normal noise that is groups by effects by draws."""
    roots = sds[:, :, None] * np.linalg.cholesky(correlations + 1e-12 * np.eye(sds.shape[1]))
    return np.einsum("sij,gjs->igs", roots.astype(np.float32), noise, order="C")


def _lkj(eta: float, size: int, count: int, rng: np.random.Generator) -> Floats:
    # Each row of the Cholesky factor is the direction of some normal noise and one chi variate.
    rows = np.tril(rng.standard_normal((count, size, size)), -1)
    index = np.arange(size)
    rows[:, index, index] = np.sqrt(rng.chisquare(2 * eta + size - 1 - index, (count, size))) + 1e-300
    rows /= np.linalg.norm(rows, axis=2, keepdims=True)
    return rows @ rows.swapaxes(1, 2)
