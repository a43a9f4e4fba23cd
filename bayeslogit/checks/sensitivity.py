"""Whether a conclusion survives other reasonable priors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeslogit.arguments import as_list, finite_number, proportion
from bayeslogit.arrays import Floats, mean_and_interval
from bayeslogit.documents.blocks import Table
from bayeslogit.documents.tables import table_of
from bayeslogit.errors import BayesLogitError
from bayeslogit.estimands.gaps import find_gap
from bayeslogit.fitting.fit import Fit, as_posterior
from bayeslogit.fitting.pooling import refit
from bayeslogit.model.earlier import priors_of
from bayeslogit.model.privacy import MIN_N, Privacy
from bayeslogit.phrases.settings import sides_of, strata_of
from bayeslogit.predictions.prediction import Request
from bayeslogit.priors.matching import Assignment, carried_over
from bayeslogit.priors.stated import as_priors
from bayeslogit.results import INTERVAL, Verdict
from bayeslogit.words import joined

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivity(Verdict):
    """One row for each quantity and prior.

    ``shift`` is in posterior SDs of the fit, and ``ok`` means no conclusion changes.
    """

    is_gap: bool

    def _shown(self, data: pd.DataFrame) -> Table:
        return table_of(data, (), INTERVAL * self.is_gap)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Each quantity under each prior."""
        from bayeslogit.plots.forest import forest

        rows = self.table.rename(columns={"quantity": "label", "prior": "series"})
        rows[["estimate", ".lower", ".upper"]] *= 100 if self.is_gap else 1
        title = f"The conclusion {'holds' if self.ok else 'changes'} under other priors"
        xlabel = "Gap in percentage points" if self.is_gap else "Coefficient"
        return forest(
            rows,
            ax,
            title=title,
            note="Estimates with their intervals.",
            xlabel=xlabel,
            marks={"No difference": 0},
        )


def prior_sensitivity(
    fit: Fit,
    variable: str | None = None,
    level: Any = None,
    versus: Any = None,
    *,
    priors: Any = None,
    scales: Sequence[float] = (0.5, 2),
    width: float = 0.95,
    at: Any = None,
    by: Any = None,
    newdata: Any = None,
    re_formula: str | None = None,
    min_n: int = MIN_N,
    seed: int | None = None,
) -> Sensitivity:
    """Refit under other priors, and say whether an interval moves onto or off zero.

    It follows the coefficients, or the gap named as in `headline`. By default every prior's scale is
    multiplied by each of ``scales``. ``priors`` gives alternatives instead: a dict of named lists, a list of
    lists, or one list. Each replaces the fit's priors for the same targets.

    >>> bl.prior_sensitivity(fit, "performance", 4, 2).ok
    True
    """
    width, rng = (
        proportion("width", width),
        as_posterior(fit, "prior_sensitivity()").generator("sensitivity", seed),
    )
    privacy = Privacy(fit.model, min_n)
    hidden = privacy.hidden_coefficients() if variable is None else ()
    gap = (
        None
        if variable is None
        else find_gap(Request(fit, re_formula), variable, level, versus, at, by, newdata, privacy)
    )

    def quantities(one: Fit) -> dict[str, Floats]:
        if gap is None:
            return {
                p.label: one.draws.values[p.name]
                for p in one.model.design.coefficients
                if p.name not in hidden
            }
        names = [
            ", ".join(filter(None, [" minus ".join(sides_of(gap)), stratum])) for stratum in strata_of(gap)
        ]
        return dict(zip(names, (gap if one is fit else gap.under(one)).differences, strict=True))

    if not (original := quantities(fit)):
        raise privacy.refusal("Every coefficient")
    others = {
        name: refit(fit, rng, priors=chosen) for name, chosen in _alternatives(fit, priors, scales).items()
    }
    found = {"as fitted": original} | {name: quantities(other) for name, other in others.items()}
    rows = [
        (
            quantity,
            name,
            *mean_and_interval(draws[quantity], width),
            (draws[quantity].mean() - start.mean()) / start.std(),
        )
        for quantity, start in original.items()
        for name, draws in found.items()
    ]
    table = pd.DataFrame(rows, columns=["quantity", "prior", "estimate", ".lower", ".upper", "shift"])
    table["conclusion"] = np.select(
        [table[".lower"] > 0, table[".upper"] < 0], ["above zero", "below zero"], "unsettled"
    )
    # An intercept's sign only says whether a rate is over a half, which nobody concludes anything from.
    intercepts = [item.label for item in fit.model.design.coefficients if not item.product]
    judged = table if set(original) <= set(intercepts) else table[~table["quantity"].isin(intercepts)]
    first = judged.groupby("quantity", sort=False)["conclusion"].transform("first")
    changed = judged.assign(was=first)[judged["conclusion"] != first]
    most = judged.iloc[int(judged["shift"].abs().argmax())]
    changes = [
        f"{row.quantity} goes from {row.was} to {row.conclusion} under “{row.prior}”"
        for row in changed.itertuples()
    ]
    text = (
        f"The conclusion changes with the prior: {joined(changes, 4)}. Report both, and say why you chose "
        "yours."
        if changes
        else "No conclusion changes under the other priors."
    )
    text += (
        f" The largest move is {abs(most['shift']):.1f} posterior standard deviations, for "
        f"{most['quantity']} under “{most['prior']}”."
    )
    if unsettled := [
        f"“{name}”" for name, one in ({"as fitted": fit} | others).items() if not one.diagnostics.ok
    ]:
        text += f" The fit for {joined(unsettled)} did not converge, so don't rely on this."
    return Sensitivity(text, table, not (changes or unsettled), gap is not None)


def _alternatives(fit: Fit, priors: Any, scales: Sequence[float]) -> dict[str, tuple[Assignment, ...]]:
    if priors is None:
        factors = [finite_number("scales", factor) for factor in as_list(scales)]
        if not factors or min(factors) <= 0:
            raise BayesLogitError(f"scales must be positive numbers, such as (0.5, 2), not {scales!r}.")
        return {
            f"{'tighter' if factor < 1 else 'wider'} (×{factor:g})": tuple(
                replace(item, distribution=item.distribution.widened(factor)) for item in fit.priors
            )
            for factor in factors
        }
    if not isinstance(priors, Mapping):
        parts = as_list(priors)
        sets = parts if any(isinstance(part, list | tuple) for part in parts) else [parts]
        priors = {
            " + ".join(item.text for item in as_priors(part)) + f" ({index + 1})" * (len(sets) > 1): part
            for index, part in enumerate(sets)
        }
    if not priors or not all(map(as_priors, priors.values())) or "as fitted" in priors:
        raise BayesLogitError(
            "priors= needs at least one prior in each alternative, and none called 'as fitted'."
        )
    targets = fit.basis.model.targets
    return {
        str(name): priors_of(
            fit.basis.model, carried_over(fit.basis.stated_priors, fit.on_the_basis(as_priors(part)), targets)
        )
        for name, part in priors.items()
    }
