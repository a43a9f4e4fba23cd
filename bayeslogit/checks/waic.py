"""The widely applicable information criterion."""

from dataclasses import dataclass

import numpy as np

from bayeslogit.arrays import Floats
from bayeslogit.checks.held_out import blind, held_out
from bayeslogit.checks.loo import CrossValidation, summary_of
from bayeslogit.fitting.fit import Fit, as_posterior
from bayeslogit.words import counted

_SWAYS = 0.4


@dataclass(frozen=True, eq=False, repr=False)
class Waic(CrossValidation):
    """A result of `waic`."""

    method = "waic"

    @property
    def elpd_waic(self) -> float:
        """The expected log predictive density; higher is better."""
        return self.elpd


def waic(fit: Fit) -> Waic:
    """An estimate of what `loo` estimates, from the variance of each row's log likelihood. Prefer `loo`.

    >>> abs(bl.waic(fit).elpd_waic - bl.loo(fit).elpd_loo) < 0.1
    True
    """
    found, prediction = held_out(as_posterior(fit, "waic()")), blind(fit)
    units = found.units

    def variances(span: slice) -> Floats:
        return units.cost(prediction, span).var(axis=1, ddof=1)

    penalty = units.share * prediction.stacked(variances, len(units.rows))
    many = int(np.sum(penalty > _SWAYS))
    notes = [f"p_waic is above {_SWAYS} for {counted(many, 'row')}, so use loo()."] * bool(many)
    text, table, *figures = summary_of(
        fit, units, found.in_sample - penalty, "waic", notes, int(not fit.diagnostics.ok)
    )
    return Waic(text, table, not many and fit.diagnostics.ok, fit, *figures)
