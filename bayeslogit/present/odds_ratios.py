"""Coefficients as odds ratios, with their units and the conditions under which each holds."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeslogit.arguments import proportion
from bayeslogit.checks.assumptions import assumption
from bayeslogit.checks.misfit import Finding, misfit_of
from bayeslogit.errors import BayesLogitError
from bayeslogit.fitting.event import at_its_middle
from bayeslogit.fitting.fit import Fit
from bayeslogit.fitting.glm import GlmFit, model_of
from bayeslogit.model.privacy import MIN_N, RESTS_ON_FEW, Privacy
from bayeslogit.phrases.contrasts import describe_coefficients
from bayeslogit.phrases.labels import outcome_label, whom
from bayeslogit.present.caveats import fit_caveats
from bayeslogit.present.charts import chart_warning
from bayeslogit.present.wording import prose, sentence
from bayeslogit.results import INTERVAL
from bayeslogit.scales import apply_odds_ratio
from bayeslogit.words import capitalised, joined, level_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ODDS_RATIOS = 200
_DIFFERS = "don't rely on it: the data show that it differs by threshold"


def odds_ratios(
    fit: Fit | GlmFit,
    baseline: float | None = None,
    per: Any = None,
    width: float = 0.95,
    *,
    min_n: int = MIN_N,
) -> pd.DataFrame:
    """Each slope's odds ratio: the posterior median, with ``.lower`` and ``.upper``.

    ``term`` says what is compared and ``note`` where that holds. Under `cumulative` they are the odds of a
    higher category, at every threshold. For a `glm` result the ends are
    ``ci_lower`` and ``ci_upper``, a confidence interval.

    Parameters
    ----------
    baseline
        A starting probability. Adds the ``probability`` that each ratio leads to from there, and the
        change in percentage ``points``, each with its interval.
    per
        Units for numeric predictors, such as ``{"income": 10_000}``: raw units, also under ``scale()``.
    min_n
        A ratio that rests on fewer people is withheld: blank, with that ``note``.

    Examples
    --------
    >>> bl.odds_ratios(fit, per={"customer_rate": 1})["term"].tolist()[:2]
    ['customer rate: per 1', 'performance: 2 vs 1']
    """
    model, width = model_of(fit), proportion("width", width)
    if model.family.link != "logit":
        raise BayesLogitError(
            f"Under the {model.family.link} link a coefficient is not a log odds ratio: the ratio differs "
            "from person to person. Use headline() or factor_swings() for changes in probability."
        )
    contrasts = describe_coefficients(model, per)
    names = [item.label for item in model.design.coefficients]
    if isinstance(fit, GlmFit):
        logs = fit.wald_table(np.eye(len(names)), 0.0, names, width).to_numpy()[:, [0, 2, 3]]
    else:
        logs = np.quantile(
            fit.draws.of(model.design.coefficients), [0.5, (1 - width) / 2, (1 + width) / 2], axis=0
        ).T
    rows = [names.index(name) for name in contrasts]
    with np.errstate(over="ignore"):
        ratios = np.exp(
            logs[rows] * np.array([contrast.factor for contrast in contrasts.values()]).reshape(-1, 1)
        )
    ratios[:, 1:].sort(axis=1)
    hidden = Privacy(model, min_n).hidden_coefficients()
    withheld = [model.design.coefficients[row].name in hidden for row in rows]
    ends = ("ci_lower", "ci_upper") if isinstance(fit, GlmFit) else (".lower", ".upper")
    table = pd.DataFrame(ratios, index=list(contrasts), columns=["odds_ratio", *ends])
    table.insert(0, "term", [contrast.label for contrast in contrasts.values()])
    if baseline is not None:
        table["baseline"] = proportion("baseline", baseline)
        reached = apply_odds_ratio(ratios, baseline)
        reached[[contrast.is_ratio_of_ratios for contrast in contrasts.values()]] = np.nan
        for name, values in (("probability", reached), ("points", 100 * (reached - baseline))):
            table[[name, *(f"{name}.{end.lstrip('.')}" for end in ends)]] = values
    notes = {name: contrast.note for name, contrast in contrasts.items()}
    for finding in _uneven(fit):
        for item in model.design.coefficients:
            if {name for atom, _ in item.product for name in model.design.atoms[atom].variables} & set(
                finding.names
            ):
                notes[item.label] = "; ".join(filter(None, [contrasts[item.label].note, _DIFFERS]))
    table.loc[withheld, table.columns.difference(["term", "baseline"])] = np.nan
    return table.assign(note=np.where(withheld, f"withheld: fewer than {min_n} people", list(notes.values())))


def _uneven(fit: Fit | GlmFit) -> list[Finding]:
    """The failed tests that one ratio serves all thresholds."""
    if isinstance(fit, GlmFit) or not fit.basis.family.has_thresholds or fit.settings.prior_only:
        return []
    return [item for item in misfit_of(fit).failures if item.kind == "thresholds"]


def plot_odds_ratios(
    fit: Fit | GlmFit, per: Any = None, *, width: float = 0.95, min_n: int = MIN_N, ax: Axes | None = None
) -> Axes:
    """A forest plot of `odds_ratios`, on a log axis.

    >>> bl.plot_odds_ratios(fit).get_xscale()
    'log'
    """
    from bayeslogit.plots.forest import forest

    whole = odds_ratios(fit, per=per, width=width, min_n=min_n)
    table, withheld = whole.dropna(), whole["note"].str.startswith("withheld").any()
    if table.empty and withheld:
        raise Privacy(fit.model, min_n).refusal("Every odds ratio")
    if table.empty:
        raise BayesLogitError("This model has no odds ratios to draw. Use plot_probability() for a curve.")
    rows = table.iloc[:, 1:4].set_axis(INTERVAL, axis=1)
    rows["label"] = [
        capitalised(term) + (f" ({note})" if note else "")
        for term, note in zip(table["term"], table["note"], strict=True)
    ]
    kind, warning = (
        ("confidence interval", "") if isinstance(fit, GlmFit) else ("interval", chart_warning(fit))
    )
    note = f"These multiply the odds, not the chance. Bars are the {level_name(width)} {kind}."
    caveats = fit_caveats(at_its_middle(fit).model) if isinstance(fit, Fit) else []
    if not warning and (uneven := [assumption(fit.model, item) for item in _uneven(fit)]):
        warning = f"The model assumes {joined(uneven)}, and the data contradict that."
    return forest(
        rows,
        ax,
        title=f"Odds ratios for {outcome_label(fit.model)}",
        note=prose(sentence(whom(fit.model)), note, warning, RESTS_ON_FEW * bool(withheld), *caveats),
        xlabel="Odds ratio",
        most=_MOST_ODDS_RATIOS,
        scale="log",
        marks={"No difference": 1},
    )
