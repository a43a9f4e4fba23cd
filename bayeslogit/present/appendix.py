"""The report's appendix: data, priors, coefficients and checks, without anything about a few people."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayeslogit.arrays import Bools
from bayeslogit.checks.overall import Check
from bayeslogit.fitting.fit import Fit
from bayeslogit.fitting.printout import estimates
from bayeslogit.model.layout import Product
from bayeslogit.model.model import Model
from bayeslogit.model.people import SmallCells
from bayeslogit.phrases.contrasts import describe_coefficients
from bayeslogit.phrases.labels import group_label
from bayeslogit.present.equity import withheld_note
from bayeslogit.words import capitalised, counted, joined, percent

_SCALES = {"logit": "log-odds", "probit": "probit units", "cloglog": "log hazard", "loglog": "log-log units"}


@dataclass(frozen=True)
class Privacy:
    """Which levels have too few people to be named."""

    model: Model
    cells: SmallCells

    @cached_property
    def small(self) -> dict[str, Bools]:
        """For each factor, which of its levels are too small."""
        factors = [name for name in self.model.settable if self.model.levels_of(name)]
        return {name: ~self.cells.enough(self.model.people_by_level(name)) for name in factors}

    def shown(self, name: str) -> list[Any]:
        """A factor's other levels."""
        return self.model.data[name].cat.categories[~self.small[name]].tolist()

    def hides(self, product: Product) -> bool:
        """Whether a coefficient is about a small level or cell, or is measured against one."""
        atoms = self.model.design.atoms
        for index, part in product:
            atom, name = atoms[index], atoms[index].node.names()[0]
            small = self.small.get(name)
            if small is None or not small.any() or atom.kind not in ("factor", "group_mean"):
                continue
            if atom.kind == "group_mean" or len(atom.levels) != len(small) or small[[0, part]].any():
                return True
        people, (values,) = self.model.people, self.model.design.fill([product], self.model.data)
        return self.cells.singles_out(min(people[values != 0].sum(), people[values != values.max()].sum()))


def appendix(fit: Fit, verdict: Check | None, privacy: Privacy) -> dict[str, Any]:
    """What the template needs besides the sentence and the chart."""
    shown, fit = fit, fit.basis
    model, design = fit.model, fit.model.design
    # A varying slope's spread is named after its column.
    products = {item.name: item.product for item in design.parameters if item.product}
    products |= {
        name: c.product
        for term in design.groups
        for name, c in zip(term.scalars, term.varying, strict=True)
        if c.product
    }
    hidden = {name for name, product in products.items() if privacy.hides(product)}
    small = sum(
        int(levels.sum()) for name, levels in privacy.small.items() if not model.is_only_a_group(name)
    )
    # An intercept is the reference level's own rate.
    hidden |= (
        {item.name for item in design.coefficients if not item.product}
        if any(levels[0] for name, levels in privacy.small.items() if not model.is_only_a_group(name))
        else set()
    )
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
        prior = ", ".join([item.distribution.spell(3), *bounds, *filter(None, [item.where])]) + (
            "" if item.stated else " (default)"
        )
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
            (capitalised(str(row.check)), row.ok, _public_detail(row, bool(hidden or small)))
            for row in verdict.table.itertuples()
        ]
    )
    return {
        "data": _data(shown),
        "coefficients": coefficients,
        "scale": _SCALES[model.family.link] + f" of {model.outcome.phrase}" * model.family.has_thresholds,
        "other_priors": joined(others),
        "withheld": withheld_note(small, privacy.cells.min_n)
        or ("Coefficients that rest on very few people are withheld." if hidden else ""),
        "passed": joined([name.lower() for name, ok, _ in checks if ok], 8),
        "checks": len(checks),
        "convergence": checks[0][2] if checks and checks[0][1] else "",
        "failures": ["This shows the prior only, not the data."]
        if verdict is None
        else [detail for _, ok, detail in checks if not ok],
    }


def _public_detail(row: Any, has_small_levels: bool) -> str:
    """A check's detail, unless it could point at a row or at a small level."""
    if row.ok or row.check == "bars":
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


def _data(fit: Fit) -> list[tuple[str, str]]:
    model, response = fit.model, fit.model.response
    events, people = float(response.events.sum()), float(response.people.sum())
    missing = ", ".join(f"{name}: {count:,}" for name, count in model.rows.missing.items())
    rows = counted(len(model.data), "row") + (
        f", after dropping {model.rows.dropped:,} for missing values ({missing})" if missing else ""
    )
    rate = f" ({percent(events / people)})" if 0 < events < people else ""
    groups = [f"{len(grouping):,} by {name}" for name, grouping in model.design.groupings.items()]
    return [
        ("Rows used", rows),
        ("Outcome", f"{model.yes_no().definition}, in {events:,.0f} of {people:,.0f}{rate}"),
        *([("Groups", joined(groups))] if groups else []),
        ("Model", f"{fit.formula} ({fit.basis.family.name}, {fit.basis.family.link} link)"),
        ("Draws", f"{len(fit.draws):,}, with seed {fit.seed}"),
    ]
