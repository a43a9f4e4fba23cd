"""The chart that goes to a manager."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack

from bayeslogit.arguments import proportion
from bayeslogit.errors import BayesLogitError
from bayeslogit.estimands.curves import find_curves
from bayeslogit.fitting.event import at_its_middle
from bayeslogit.fitting.fit import Fit, as_fit
from bayeslogit.model.privacy import MIN_N, Privacy
from bayeslogit.predictions.prediction import Options, Request
from bayeslogit.present.charts import chart_of, named_values
from bayeslogit.present.stacked import stacked_chart, stacks_along
from bayeslogit.present.units import Units
from bayeslogit.present.wording import Wording, labels_by_column

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_probability(
    fit: Fit,
    x: str,
    *,
    compare: str | None = None,
    at: Mapping[str, Any] | None = None,
    by: Any = None,
    x_units: Any = None,
    observed: bool = False,
    newdata: Any = None,
    weights: Any = None,
    min_n: int = MIN_N,
    width: float = 0.95,
    outcome: str | None = None,
    labels: Mapping[Any, str] | None = None,
    period: str | None = None,
    title: str | None = None,
    ax: Axes | None = None,
    **options: Unpack[Options],
) -> Axes:
    """The chance of success along ``x``, over its observed range, with a line for each level of ``compare``.

    Lines fade where few people are, and the chart carries `headline`'s caveats. Where `headline` would
    refuse, the chart says so. A `cumulative` fit gets its categories stacked: as areas along one number,
    and otherwise as bars.

    Parameters
    ----------
    at, by, newdata, weights, options
        As in `average_epred_draws`, so the chart agrees with `headline`. ``at`` can also choose the values of
        ``x`` and ``compare``, and ``by`` gives a line for each subgroup.
    x_units
        The raw column behind a standardised ``x``, for the axis.
    observed
        Add the observed rates, in bins of at least ``min_n`` people.
    min_n
        A line or a point for fewer people is withheld, and the axis ends at the ``min_n``-th most extreme.
    outcome, labels, period, title
        Words, as in `headline`. Where two variables share a value, say whose label it is, as in
        ``labels={"remote": {True: "remote staff"}}``.

    Examples
    --------
    >>> bl.plot_probability(fit, "customer_rate", compare="performance").get_xlabel()
    'Customer rate'
    """
    request, width = Request(at_its_middle(as_fit(fit)), **options), proportion("width", width)
    units = Units.of(fit.model, fit.model.predictor(x), x_units)
    privacy = Privacy(request.fit.model, min_n)
    if observed and (newdata is not None or weights is not None):
        raise BayesLogitError(
            "observed=True shows the fitted rows, so it can't go with newdata or weights. "
            "Use calibration(fit, newdata)."
        )
    if fit.family.has_thresholds:
        if observed:
            raise BayesLogitError("observed=True is for a yes/no outcome. Pass event(fit, at_least=...).")
        return stacked_chart(
            stacks_along(request, x, compare, at, by, newdata, privacy, weights),
            units,
            width,
            outcome,
            labels,
            title,
            ax,
        )
    curves = find_curves(request, x, compare, at, by, newdata, privacy, weights)
    words = Wording(
        fit.model, outcome, labels=labels_by_column(labels, named_values(curves), compare), period=period
    )
    return chart_of(curves, units, words, width, title, observed).draw(ax)
