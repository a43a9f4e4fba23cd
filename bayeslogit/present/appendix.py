"""The report's appendix: data, priors, coefficients and checks, without anything about a few people."""

from typing import Any

import numpy as np

from bayeslogit.checks.overall import Check
from bayeslogit.fitting.fit import Fit
from bayeslogit.fitting.printout import estimates
from bayeslogit.model.privacy import RESTS_ON_FEW, Privacy
from bayeslogit.phrases.contrasts import describe_coefficients
from bayeslogit.phrases.labels import group_label
from bayeslogit.priors.matching import Assignment
from bayeslogit.words import capitalised, counted, joined, percent

_SCALES = {"logit": "log-odds", "probit": "probit units", "cloglog": "log hazard", "loglog": "log-log units"}


def appendix(fit: Fit, verdict: Check | None, privacy: Privacy) -> dict[str, Any]:
    """What the template needs besides the sentence and the chart."""
    shown, fit = fit, fit.basis
    model, small = fit.model, privacy.withheld_levels()
    hidden, has_totals = Privacy(model, privacy.min_n).hidden_coefficients(), privacy.allows_totals()
    contrasts = describe_coefficients(model)
    scalars = [item for item in fit.priors if item.target.name in fit.draws.values]
    coefficients = []
    for item in scalars:
        target, name = item.target, item.target.coef if item.target.group else item.label
        mean, _, low, high = estimates(fit.draws.values[target.name], 0.95)
        if target.name in hidden:
            continue
        contrast = contrasts.get(name) if target.class_ == "b" else None
        label = (
            f"Spread by {group_label(target.group)} ({name})"
            if target.group
            else capitalised(contrast.label)
            if contrast
            else f"Bend of {target.coef}"
            if target.class_ == "sds"
            else name
        )
        bounds = [
            f"{word} {bound:g}"
            for word, bound in (("above", item.distribution.low), ("below", item.distribution.high))
            if np.isfinite(bound)
        ]
        prior = ", ".join(
            [_spelt(item), *bounds, *filter(None, [item.where * (item.source != "earlier fit")])]
        ) + ("" if item.stated else " (default)")
        coefficients.append(
            (label, contrast.note if contrast else "", prior, f"{mean:.3g}", f"{low:.3g} to {high:.3g}")
        )
    others = [
        f"{item.distribution} on {item.label}"
        for item in fit.priors
        if item.target.name not in fit.draws.values
    ]
    checks = (
        []
        if verdict is None
        else [
            (capitalised(str(row.check)), row.ok, _public_detail(row, bool(hidden) or not has_totals))
            for row in verdict.table.itertuples()
        ]
    )
    return {
        "data": _data(shown, has_totals),
        "coefficients": coefficients,
        "scale": _SCALES[model.family.link] + f" of {model.outcome.phrase}" * model.family.has_thresholds,
        "other_priors": joined(others),
        "withheld": privacy.note(small) or RESTS_ON_FEW * bool(hidden),
        "passed": joined([name.lower() for name, ok, _ in checks if ok], 8),
        "checks": len(checks),
        "convergence": checks[0][2] if checks and checks[0][1] else "",
        "failures": ["This shows the prior only, not the data."]
        if verdict is None
        else [detail for _, ok, detail in checks if not ok],
    }


def _spelt(item: Assignment) -> str:
    """A default is given as it was set, since an exact SD could give an outlier away."""
    if item.source == "earlier fit":
        return "from an earlier fit"
    if item.stated or item.target.unit == 1 or item.target.class_ not in ("b", "sd"):
        return item.distribution.spell(3)
    return f"{item.distribution.widened(item.target.unit).spell(2)} for a typical step"


def _public_detail(row: Any, has_small_levels: bool) -> str:
    """A check's detail, unless it could point at a row or at a small level."""
    if row.ok:
        return row.detail
    if row.check == "influential rows":
        return "The fit leans heavily on a few rows of the data."
    if row.check == "separation":
        return (
            "Some outcomes can be predicted perfectly (separation), so the size of that effect comes from "
            "the prior."
        )
    if row.check == "convergence":
        return "The fit has not converged."
    return f"The check for {row.check} failed." if has_small_levels else row.detail


def _data(fit: Fit, has_totals: bool) -> list[tuple[str, str]]:
    model, response = fit.model, fit.model.tallied
    events, people = float(response.events.sum()), float(response.people.sum())
    missing = ", ".join(f"{name}: {count:,}" for name, count in model.rows.missing.items())
    rows = counted(len(model.data), "row") + (
        f", after dropping {model.rows.dropped:,} for missing values ({missing})" if missing else ""
    )
    rate = f" ({percent(events / people)})" if 0 < events < people else ""
    groups = [f"{len(grouping):,} by {name}" for name, grouping in model.design.groupings.items()]
    count = f", in {events:,.0f} of {people:,.0f}{rate}{', before weighting' * model.formula.is_survey}"
    if not has_totals:
        count = "; the count is withheld, since a small group's could be worked out from it"
    imputed = model.rows.imputed
    return [
        # With the rows of those shown, the count would say how long the others stayed.
        *([("Rows used", rows)] if has_totals or not model.rows.persons else []),
        *([("People", f"{model.heads.total:,.0f}")] if model.rows.persons else []),
        *([("Imputed", f"{counted(len(imputed.rows), 'row')}, {imputed.count} times")] if imputed else []),
        ("Outcome", model.yes_no().definition + count),
        *([("Groups", joined(groups))] if groups else []),
        ("Model", f"{fit.formula} ({fit.basis.family.name}, {fit.basis.family.link} link)"),
        ("Draws", f"{len(fit.draws):,}, with seed {fit.seed}"),
    ]
