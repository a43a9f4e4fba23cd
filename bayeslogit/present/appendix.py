"""The report's appendix: checks, data, odds ratios and priors, without anything about a few people."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from bayeslogit.checks.overall import Check
from bayeslogit.documents.blocks import Block, Bullets, Heading, Numeral, Paragraph, Row, Table
from bayeslogit.errors import BayesLogitError
from bayeslogit.fitting.estimates import Estimates
from bayeslogit.fitting.fit import Fit
from bayeslogit.model.privacy import RESTS_ON_FEW, Privacy
from bayeslogit.phrases.contrasts import describe_coefficients
from bayeslogit.phrases.labels import group_label, outcome_label
from bayeslogit.present.model_table import table_of_fits
from bayeslogit.present.wording import prose
from bayeslogit.priors.matching import Assignment
from bayeslogit.words import capitalised, counted, joined, percent

_SCALES = {"logit": "log-odds", "probit": "probit units", "cloglog": "log hazard", "loglog": "log-log units"}


def appendix(
    fit: Fit, verdict: Check | None, privacy: Privacy, advice: Sequence[str], width: float
) -> list[Block]:
    """For the analyst. ``advice`` is what the top of the page says only in plain words, or in brief."""
    facts = Table(["", ""], [Row(fact) for fact in _data(fit, privacy.allows_totals())])
    blocks: list[Block] = [Heading("Appendix, for the analyst")]
    blocks += [Heading("More on the result", 3), Bullets(advice)] if advice else []
    blocks += [Heading("Checks", 3), *_checks(fit, verdict, privacy), Heading("Data used", 3), facts]
    if verdict is not None:
        # Other links have no odds ratios, and nor has a model whose every term is withheld.
        with suppress(BayesLogitError):
            ratios = table_of_fits(
                [fit], "odds ratio", None, None, width, privacy.min_n, True, privacy.allows_totals()
            )
            blocks += [Heading(ratios.title, 3), *ratios.blocks]
    return [*blocks, *_priors(fit, privacy)]


def _checks(fit: Fit, verdict: Check | None, privacy: Privacy) -> list[Block]:
    if verdict is None:
        return [Paragraph("None were run, since the outcome was not used.")]
    is_sensitive = (
        bool(Privacy(fit.basis.model, privacy.min_n).hidden_coefficients()) or not privacy.allows_totals()
    )
    table = verdict.table
    passed, failed = table[table["ok"]], table[~table["ok"]]
    convergence = "".join(passed.loc[passed["check"] == "convergence", "detail"])
    summary = f"The fit passed {len(passed)} of {len(table)} checks: {joined(list(passed['check']), 8)}."
    details = [_public_detail(row, is_sensitive) for row in failed.itertuples()]
    return [*map(Paragraph, details), Paragraph(prose(summary, convergence))]


def _priors(fit: Fit, privacy: Privacy) -> list[Block]:
    fit = fit.basis
    model, small = fit.model, privacy.withheld_levels()
    hidden = Privacy(model, privacy.min_n).hidden_coefficients()
    contrasts = describe_coefficients(model)
    scalars = [item for item in fit.priors if item.target.name in fit.draws.values]
    coefficients = []
    for item in scalars:
        target, name = item.target, item.target.coef if item.target.group else item.label
        mean, _, low, high = Estimates.of(0.95)(fit.draws.values[target.name])
        if target.name in hidden:
            continue
        contrast = contrasts.get(name) if target.class_ == "b" else None
        label = (
            f"Spread by {group_label(model, target.group)} ({name})"
            if target.group
            else capitalised(contrast.label)
            + f" ({contrast.note})" * (model.family.link != "logit" and bool(contrast.note))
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
        coefficients.append(Row([label, prior, Numeral(f"{mean:.3g}"), Numeral(f"{low:.3g} to {high:.3g}")]))
    others = [
        f"{item.distribution} on {item.label}"
        for item in fit.priors
        if item.target.name not in fit.draws.values
    ]
    scale = _SCALES[model.family.link] + f" of {outcome_label(model)}" * model.family.has_thresholds
    notes = [
        f"Other priors: {joined(others)}." * bool(others),
        privacy.note(small) or RESTS_ON_FEW * bool(hidden),
    ]
    return [
        Heading(f"Priors and coefficients, in {scale}", 3),
        Table(["Term", "Prior", "Estimate", "95% interval"], coefficients),
        *(Paragraph(note, "note") for note in notes if note),
    ]


def _spelt(item: Assignment) -> str:
    """A default is given as it was set, since an exact SD could give an outlier away."""
    if item.source == "earlier fit":
        return "from an earlier fit"
    if item.stated or item.target.unit == 1 or item.target.class_ not in ("b", "sd"):
        return item.distribution.spell(3)
    return f"{item.distribution.widened(item.target.unit).spell(2)} for a typical step"


def _public_detail(row: Any, has_small_levels: bool) -> str:
    """A check's detail, unless it could point at a row or at a small level."""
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
