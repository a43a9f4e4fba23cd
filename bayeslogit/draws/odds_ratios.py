"""Coefficients as odds ratios, with their units and the conditions under which each holds."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayeslogit.arguments import finite_number, mapping, proportion
from bayeslogit.draws.labels import group_label, is_standardised, value_label, variable_label
from bayeslogit.draws.population import require_predictor
from bayeslogit.errors import BayesLogitError
from bayeslogit.fitting.fit import Fit
from bayeslogit.fitting.glm import GlmFit, model_of
from bayeslogit.model.atoms import Atom
from bayeslogit.model.layout import Product
from bayeslogit.model.model import Model
from bayeslogit.scales import apply_odds_ratio
from bayeslogit.words import amount, joined


class Contrast(NamedTuple):
    """What a coefficient compares. Times ``factor`` it is that log odds ratio; NaN if it is none."""

    label: str
    factor: float
    note: str = ""
    is_ratio_of_ratios: bool = False


def odds_ratios(
    fit: Fit | GlmFit, baseline: float | None = None, per: Any = None, width: float = 0.95
) -> pd.DataFrame:
    """Each slope's odds ratio: the posterior median, with ``.lower`` and ``.upper``.

    ``term`` says what is compared and ``note`` where that holds. For a `glm` result the ends are
    ``ci_lower`` and ``ci_upper``, a confidence interval.

    Parameters
    ----------
    baseline
        A starting probability. Adds the ``probability`` that each ratio leads to from there, and the
        change in percentage ``points``, each with its interval.
    per
        Units for numeric predictors, such as ``{"income": 10_000}``: raw units, also under ``scale()``.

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
    names = model.design.coefficient_names
    if isinstance(fit, GlmFit):
        logs = fit.wald_table(np.eye(len(names)), 0.0, names, width).to_numpy()[:, [0, 2, 3]]
    else:
        logs = np.quantile(fit.draws.coefficients, [0.5, (1 - width) / 2, (1 + width) / 2], axis=0).T
    rows = [names.index(name) for name in contrasts]
    with np.errstate(over="ignore"):
        ratios = np.exp(
            logs[rows] * np.array([contrast.factor for contrast in contrasts.values()]).reshape(-1, 1)
        )
    ratios[:, 1:].sort(axis=1)
    ends = ("ci_lower", "ci_upper") if isinstance(fit, GlmFit) else (".lower", ".upper")
    table = pd.DataFrame(ratios, index=list(contrasts), columns=["odds_ratio", *ends])
    table.insert(0, "term", [contrast.label for contrast in contrasts.values()])
    if baseline is not None:
        table["baseline"] = proportion("baseline", baseline)
        reached = apply_odds_ratio(ratios, baseline)
        reached[[contrast.is_ratio_of_ratios for contrast in contrasts.values()]] = np.nan
        for name, values in (("probability", reached), ("points", 100 * (reached - baseline))):
            table[[name, *(f"{name}.{end.lstrip('.')}" for end in ends)]] = values
    return table.assign(note=[contrast.note for contrast in contrasts.values()])


def describe_coefficients(model: Model, per: Any = None) -> dict[str, Contrast]:
    """A contrast for each coefficient but the intercept."""
    design = model.design
    per = {
        require_predictor(model, name): finite_number("per", unit)
        for name, unit in mapping("per", per, "{'income': 10_000}").items()
    }
    describer = _Describer(model, per)
    for name, unit in per.items():
        if unit == 0 or not any(atom.variables == [name] and describer.slope(atom) for atom in design.atoms):
            raise BayesLogitError(
                "per= needs a unit other than zero, and a predictor that enters as a straight line; "
                f"{name!r} does not. Use headline() to compare two of its values."
            )
    contrasts = {
        column.name: describer.describe(column.product) for column in design.columns if column.product
    }
    for atom, name in zip(design.monotonic, design.coefficient_names[len(design.columns) :], strict=True):
        contrasts[name] = Contrast(
            f"{variable_label(model, atom.variables[0])}: per step",
            1.0,
            "the average of steps that differ in size",
        )
    return contrasts


class _Describer:
    def __init__(self, model: Model, per: dict[str, float]) -> None:
        self.model, self.per, self.atoms = model, per, model.design.atoms
        products = [column.product for column in model.design.columns]
        self.terms = list(dict.fromkeys(tuple(atom for atom, _ in product) for product in products))
        # A factor that has a column for its first level marks where a term holds, and contrasts nothing.
        self.markers = {
            (tuple(atom for atom, _ in product), atom)
            for product in products
            for atom, part in product
            if self.atoms[atom].kind == "factor" and part == 0
        }
        self.used = [self.atoms[atom] for atom in sorted({atom for term in self.terms for atom in term})]

    def slope(self, atom: Atom) -> float:
        """How much the atom rises with each raw unit of its one variable; zero if it is not a straight
        line.
        """
        if atom.kind != "number" or len(atom.variables) > 1 or self.model.levels_of(atom.variables[0]):
            return 0.0
        if atom.node.kind == "name":
            return 1.0
        column = self.model.data[atom.variables[0]]
        low, high = float(column.min()), float(column.max())
        try:
            values = atom.values(
                pd.DataFrame({column.name: np.linspace(low, high, 50)}), self.model.design.learned
            )[:, 0]
        except BayesLogitError:
            return 0.0
        steps = np.diff(values)
        return float(steps.sum() / (high - low)) if np.allclose(steps, steps[0], rtol=1e-6, atol=0) else 0.0

    def describe(self, product: Product) -> Contrast:
        term = tuple(atom for atom, _ in product)
        places = [
            f"{self._name(self.atoms[a])} is {value_label(self.atoms[a].levels.values[p])}"
            for a, p in product
            if (term, a) in self.markers
        ]
        parts = [self._part(self.atoms[a], p) for a, p in product if (term, a) not in self.markers]
        if not parts:
            return Contrast(joined(places), np.nan, "a baseline, not a comparison, so it has no odds ratio")
        label, factor = (
            " × ".join(label for label, _ in parts),
            float(np.prod([factor for _, factor in parts])),
        )
        if np.isnan(factor):
            return Contrast(
                label, factor, "part of a curve, so it has no odds ratio of its own; see plot_probability"
            )
        if places:
            label += f", where {joined(places)}"
        wider = [other for other in self.terms if set(other) > set(term)]
        partners = dict.fromkeys(atom for other in wider for atom in other if atom not in term)
        notes = ["a ratio of two odds ratios"] if len(parts) > 1 else []
        if partners:
            notes.append(
                f"holds only where {joined([self._reference(self.atoms[atom]) for atom in partners])}"
            )
        own = {name for atom in term for name in self.atoms[atom].variables}
        elsewhere = [
            atom.node
            for index, atom in enumerate(self.atoms)
            if index not in term and atom.kind != "group_mean" and own & set(atom.variables)
        ]
        if elsewhere := [
            *elsewhere,
            *(node for node in self.model.formula.offsets if own & set(node.names())),
        ]:
            notes.append(f"only part of the effect: it leaves out {joined(list(map(str, elsewhere)))}")
        varying = [
            t.grouping.name for t in self.model.design.groups if product in [c.product for c in t.columns]
        ]
        notes.extend(f"for a typical {group_label(name)}" for name in varying)
        return Contrast(label, factor, "; ".join(notes), len(parts) > 1)

    def _name(self, atom: Atom) -> str:
        plain = atom.node.kind == "name" or (
            atom.node.is_call("factor", "scale") and atom.node.children[0].kind == "name"
        )
        if plain:
            return variable_label(self.model, atom.variables[0])
        return str(atom.node.children[0] if atom.node.is_call("I", "scale", "factor") else atom.node)

    def _part(self, atom: Atom, part: int) -> tuple[str, float]:
        name, model = self._name(atom), self.model
        if atom.kind == "factor":
            return (
                f"{name}: {value_label(atom.levels.values[part])} vs {value_label(atom.levels.values[0])}",
                1.0,
            )
        if atom.kind == "group_mean":
            variable, *_, group = atom.node.names()
            whose = f"{group_label(group)}'s"
            if suffix := atom.suffixes[part]:
                return f"{whose} share of {variable_label(model, variable)} {suffix}: all vs none", 1.0
            return f"{whose} average {variable_label(model, variable)}: per 1", 1.0
        shared = any(
            other is not atom
            and other.kind in ("number", "basis")
            and set(other.variables) & set(atom.variables)
            for other in self.used
        )
        power = any("^" in node.operators for node in atom.node.walk())
        if atom.kind == "basis" or shared or power:
            return f"{name} {atom.suffixes[part]}".strip(), np.nan
        variable = atom.variables[0]
        if not (slope := self.slope(atom)):
            return f"{name}: per {'standard deviation' if atom.node.is_call('scale') else '1'}", 1.0
        name, unit = variable_label(model, variable), self.per.get(variable, 1 / slope)
        if is_standardised(model, variable):
            words = "standard deviation" if np.isclose(unit, 1) else f"{amount(unit)} standard deviations"
        elif atom.node.is_call("scale") and variable not in self.per:
            words = f"standard deviation ({amount(unit)})"
        else:
            words = amount(float(f"{unit:.10g}"))
        return f"{name}: per {words}", unit * slope

    def _reference(self, atom: Atom) -> str:
        if atom.kind == "factor":
            return f"{self._name(atom)} is {value_label(atom.levels.values[0])} (the reference)"
        centred = atom.node.is_call("scale") or (
            atom.node.kind == "name" and is_standardised(self.model, atom.node.value)
        )
        return f"{self._name(atom)} is {'at its average' if centred else '0'}"
