"""A bambi user's model, on our engine."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from bayeslogit.arguments import whole_number
from bayeslogit.data.frames import named_columns, take_column
from bayeslogit.errors import BayesLogitError, listed
from bayeslogit.families.choice import FAMILIES, as_family
from bayeslogit.families.links import OFFERED
from bayeslogit.fitting.bambi_columns import common_columns, group_columns
from bayeslogit.fitting.brm import fit_model
from bayeslogit.fitting.fit import Fit
from bayeslogit.fitting.settings import Changes, check_settings
from bayeslogit.formula.calls import BASES
from bayeslogit.formula.expressions import Learned, evaluate
from bayeslogit.formula.formula import Formula, parse_formula
from bayeslogit.formula.operations import STATISTICS
from bayeslogit.formula.spellings import read
from bayeslogit.formula.syntax import Node
from bayeslogit.model.building import build_model
from bayeslogit.model.model import Model
from bayeslogit.model.rows import Reading
from bayeslogit.priors.in_bambi import spread_of, translated
from bayeslogit.priors.stated import Prior, prior


def from_bambi(
    model: Any, *, cores: int | None = None, refresh: int | None = None, **settings: Unpack[Changes]
) -> Fit:
    """Fit a ``bambi.Model`` with its own priors, reference levels and choice of success.

    ``settings`` are `brm`'s. The result is an ordinary fit, under brms's names. What we can't express is
    refused by name.

    >>> import bambi
    >>> theirs = bambi.Model("promoted ~ customer_rate", people, family="bernoulli")
    >>> bl.prior_summary(bl.from_bambi(theirs, seed=1))["prior"][0]
    'normal(0, 1.5)'
    """
    _refuse_what_we_lack(model)
    usual = {"chains": 4, "iter": 2000, "warmup": None, "seed": None, "sample_prior": "no", "engine": "auto"}
    given: Any = usual | {"missing": "drop", "imputations": 20} | settings
    if (chosen := check_settings(**given)).imputes:
        raise BayesLogitError("bambi has dropped the incomplete rows. To impute, call brm() on your frame.")
    family = replace(as_family(model.family.name), link=model.family.link["p"].name)
    left, right = read(model.formula.main).children
    formula = parse_formula(text := f"{left} ~ {_uncorrelated(right)}")
    data, success = _as_bambi_reads(model, formula)
    ours = build_model(text, data, family, success, how=Reading(None, frozen=_scales(formula, data)))
    _require_the_same_outcome(ours, model)
    cores = None if cores is None else whole_number("cores", cores, 1)
    return fit_model(ours, _priors(ours, model), chosen, cores, refresh)


def _refuse_what_we_lack(model: Any) -> None:
    if not (type(model).__module__.startswith("bambi.") and hasattr(model, "response_term")):
        raise BayesLogitError(f"from_bambi() takes a bambi.Model, not {type(model).__name__}.")
    if model.family.name not in FAMILIES:
        raise BayesLogitError(
            f"The family must be {listed(FAMILIES)}, and this model's is {model.family.name!r}."
        )
    lacking = {
        f"the {(link := model.family.link['p'].name)} link": link not in OFFERED,
        "potentials": model.potentials,
        "a formula for another parameter": model.formula.additionals,
        "hsgp()": model.parameters["p"].hsgp_terms,
    }
    if named := [name for name, present in lacking.items() if present]:
        raise BayesLogitError(f"bayeslogit can't express {' or '.join(named)}. Fit this model with bambi.")


def _uncorrelated(node: Node) -> Node:
    if node.kind == "call":
        return node
    operators = tuple(
        "||" if sign == "|" and str(node.children[0]) != "1" else sign for sign in node.operators
    )
    return replace(node, children=tuple(map(_uncorrelated, node.children)), operators=operators)


def _as_bambi_reads(model: Any, formula: Formula) -> tuple[pd.DataFrame, Any]:
    """Its rows, with levels in its order, and its success where that is its own choice."""
    names = list(dict.fromkeys([*formula.left.outcome.names(), *formula.counts, *formula.predictors]))
    data = pd.DataFrame({name: take_column(model.data, name).array for name in names}, model.data.index)
    for name, column in named_columns(data).items():
        if column.dtype.kind not in "iufb" and not (column.dtype == "category" and column.cat.ordered):
            levels = sorted(column.dropna().unique())
            is_scale = name == formula.outcome and model.family.name == "cumulative"
            data[name] = pd.Categorical(column, levels, ordered=is_scale)
    is_plain = (
        formula.left.outcome.kind == "name" and not formula.left.levels and model.family.name == "bernoulli"
    )
    seen = data.dropna()[formula.outcome][np.ravel(model.response_term.data) == 1] if is_plain else []
    return data, next(iter(seen), None)


def _scales(formula: Formula, data: pd.DataFrame) -> Learned:
    """bambi divides by the SD of the population, and counts rows where we would count people."""
    learned: Learned = {}
    rows = data.dropna()
    for node in (node for atom in formula.atoms for node in reversed(list(atom.walk()))):
        if node.is_call("scale", *BASES, *STATISTICS):
            evaluate(node, rows, learned, np.ones(len(rows)))
        if node.is_call("scale"):
            learned[str(node)][1] = float(np.std(evaluate(node.children[0], rows, learned)))
    return learned


def _require_the_same_outcome(ours: Model, theirs: Any) -> None:
    seen = np.asarray(theirs.response_term.data)
    own = ours.response.counts @ np.arange(len(ours.outcome.categories))
    if not np.array_equal(own, seen[:, 0] if seen.ndim > 1 else seen):
        raise BayesLogitError(
            "bambi and bayeslogit read this outcome or its rows differently. Drop blank rows, and give the "
            "outcome as 0 and 1, or as an ordered categorical."
        )


def _priors(ours: Model, theirs: Any) -> tuple[Prior, ...]:
    terms, columns, found = theirs.parameters["p"].terms, ours.design.columns, []

    def stated(law: Any, place: int, class_: str, coef: str | None, group: str | None = None) -> Prior:
        text, low, high = translated(law, place)
        return prior(text, class_, coef, group, low, high)

    for name, places in common_columns(ours, theirs).items():
        if name != "Intercept":
            found += [
                stated(terms[name].prior, at, "b", columns[place].name) for at, place in enumerate(places)
            ]
        elif ours.formula.centred:
            intercept = stated(terms[name].prior, 0, "Intercept", None)
            found.append(replace(intercept, holds="rows" if theirs.center_predictors else "zero"))
    for name, own in group_columns(ours, theirs).items():
        law = spread_of(terms[name].prior)
        found += [stated(law, at, "sd", term.effects[0], term.grouping.name) for at, term in enumerate(own)]
    for place in range(ours.family.thresholds(ours.outcome)):
        law = theirs.parameters["threshold"].prior
        found.append(replace(stated(law, place, "Intercept", str(place + 1)), holds="zero"))
    return tuple(found)
