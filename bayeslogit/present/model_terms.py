"""One fit's column of a model table."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from bayeslogit.arrays import Floats, mean_and_interval, median_and_interval, weighted_sd
from bayeslogit.data.levels import Levels
from bayeslogit.fitting.fit import Fit
from bayeslogit.fitting.glm import GlmFit
from bayeslogit.model.bands import is_only_banded
from bayeslogit.model.model import Model
from bayeslogit.model.parts.part import Parameter
from bayeslogit.model.privacy import Privacy
from bayeslogit.phrases.contrasts import Contrast, describe_coefficients
from bayeslogit.phrases.labels import group_label, level_label, variable_label
from bayeslogit.present.comparisons import Comparisons, avg_comparisons
from bayeslogit.present.odds_ratios import odds_ratios
from bayeslogit.results import INTERVAL
from bayeslogit.words import amount, capitalised

REFERENCE = "reference"
_NONE = (math.nan,) * 3
_BLANK = "The model can't carry this figure, or it is about a few people."
_CURVE = "A curve has no single odds ratio."


class Term(NamedTuple):
    """A row. One without a ``level`` stands alone. A blank one says why in a ``word`` and a ``note``."""

    name: str
    level: str = ""
    figures: tuple[float, ...] = _NONE
    note: str = ""
    word: str = ""
    people: float = math.nan
    events: float = math.nan
    is_a_spread: bool = False


def units_for(model: Model, per: dict[str, float]) -> dict[str, float]:
    """The user's units, and one for each other number that enters as it stands."""
    units = {}
    for item in model.design.coefficients:
        for atom in (model.design.atoms[index] for index, _ in item.product):
            name = atom.variables[0]
            if atom.kind != "number" or atom.node.kind != "name" or model.levels_of(name):
                continue
            is_pair = Privacy(model).is_discrete(name)
            units[name] = float(np.ptp(model.data[name])) if is_pair else _round_unit(model, name)
    return {name: unit for name, unit in units.items() if unit} | per


def _round_unit(model: Model, name: str) -> float:
    """One, or where that is a tiny or a huge step, a power of ten near the SD."""
    spread = weighted_sd(model.data[name].to_numpy(float), model.people)
    return 1.0 if 0.5 < spread < 20 else 10.0 ** math.floor(math.log10(spread) + 0.2)


def coefficient_terms(
    fit: Fit | GlmFit, as_ratios: bool, per: dict[str, float], width: float, privacy: Privacy
) -> Iterator[Term]:
    """As odds ratios or in log-odds, with each factor's reference before its other levels."""
    model, hidden = fit.model, privacy.hidden_coefficients()
    contrasts, ratios = (
        describe_coefficients(model, per, doubles=True),
        odds_ratios(fit, width=width, min_n=1),
    )
    for item, logs in zip(model.design.coefficients, _log_odds(fit, width, as_ratios), strict=True):
        if (contrast := contrasts.get(item.label)) is None:
            if not as_ratios and item.name not in hidden:
                yield Term(item.label.replace("Intercept[", "Threshold ").rstrip("]"), figures=tuple(logs))
            continue
        name, how = _naming(model, contrast)
        is_plain = not np.isnan(contrast.factor)
        middle, *ends = logs * (contrast.factor if is_plain else 1)
        figures = (middle, *sorted(ends))
        figures = tuple(np.exp(np.minimum(figures, 700))) if as_ratios else figures
        note = f"{capitalised(text)}." if (text := str(ratios.loc[item.label, "note"])) and is_plain else ""
        if item.name in hidden:
            yield Term(name, word="withheld")
        elif not is_plain and contrast.parts and (as_ratios or _is_a_smooth(model, item)):
            shape = " × ".join(variable_label(model, name) for name in _variables(model, item))
            yield Term(capitalised(shape), word="curve", note=_CURVE if as_ratios else "")
        elif not is_plain and as_ratios:
            yield Term(name, word="baseline")
        elif levels := _two_levels(model, item, contrast):
            column, reference, value = levels
            yield _level(model, column, reference)._replace(word=REFERENCE)
            yield _level(model, column, value)._replace(figures=figures, note=note)
        elif len(contrast.parts) > 1 or contrast.where:
            yield Term(name, how, figures, note)
        else:
            yield Term(", ".join(filter(None, [name, how])), "", figures, note)
    if isinstance(fit, Fit):
        yield from _spreads(fit, as_ratios, width, hidden)


def _log_odds(fit: Fit | GlmFit, width: float, medians: bool) -> Floats:
    if isinstance(fit, GlmFit):
        count = len(fit.coefficients)
        return fit.wald_table(np.eye(count), 0.0, range(count), width).to_numpy()[:, [0, 2, 3]]
    return (median_and_interval if medians else mean_and_interval)(
        fit.draws.of(fit.model.design.coefficients).T, width
    )


def _heading(model: Model, label: str) -> str:
    """With a capital, unless that would make it another column's."""
    others = {variable_label(model, name) for name in model.settable} - {label}
    return label if capitalised(label) in others else capitalised(label)


def _naming(model: Model, contrast: Contrast) -> tuple[str, str]:
    names, ways = (" × ".join(filter(None, own)) for own in zip(("", ""), *contrast.parts, strict=True))
    return _heading(model, names or contrast.label), ways + contrast.where


def _variables(model: Model, item: Parameter) -> list[str]:
    return list(
        dict.fromkeys(name for atom, _ in item.product for name in model.design.atoms[atom].variables)
    )


def _is_a_smooth(model: Model, item: Parameter) -> bool:
    return any(model.design.atoms[atom].node.is_call("s") for atom, _ in item.product)


def _two_levels(model: Model, item: Parameter, contrast: Contrast) -> tuple[str, Any, Any] | None:
    """The column, its reference and another value, if a coefficient simply sets one against the other."""
    (index, part), *others = item.product
    atom = model.design.atoms[index]
    if others or not atom.is_a_column or not contrast.parts:
        return None
    name = atom.variables[0]
    if atom.kind == "factor":
        return name, atom.levels.values[0], atom.levels.values[part]
    if atom.node.kind == "name" and Privacy(model).is_discrete(name):
        low, *_, high = Levels.of(model.data[name]).values
        return (name, low, high) if len(_) == 0 and contrast.factor == high - low else None  # type: ignore[operator]
    return None


def _level(model: Model, name: str, value: Any) -> Term:
    levels = Levels.of(model.data[name])
    mine = (levels.codes(model.data[name]) == levels.position(value)) & model.known(name)
    events = math.nan if model.family.has_thresholds else float(model.tallied.events[mine].sum())
    label = _heading(model, variable_label(model, name))
    return Term(label, level_label(model, name, value), people=model.heads.take(mine).total, events=events)


def _spreads(fit: Fit, as_ratios: bool, width: float, hidden: set[str]) -> Iterator[Term]:
    model = fit.model
    for term in model.design.groups:
        group = group_label(model, term.grouping.name)
        for name, column in zip(term.scalars, term.varying, strict=True):
            if name in hidden:
                continue
            draws, label = fit.draws.values[name], f"Spread by {group}"
            if column.product:
                slope = " × ".join(variable_label(model, own) for own in model.design.variables_of(column))
                suffixes = " × ".join(
                    filter(None, (model.design.atoms[a].suffixes[p] for a, p in column.product))
                )
                label += f" in the effect of {slope}" + f" ({suffixes})" * bool(suffixes)
            if as_ratios:
                note = f"One standard deviation above a typical {group}, against that typical one."
                yield Term(
                    label, "", tuple(np.exp(median_and_interval(draws, width))), note, is_a_spread=True
                )
            else:
                yield Term(
                    label,
                    "",
                    tuple(mean_and_interval(draws, width)),
                    "A standard deviation.",
                    is_a_spread=True,
                )


def point_terms(
    fit: Fit, per: dict[str, float], width: float, privacy: Privacy, force: bool
) -> tuple[list[Term], Comparisons]:
    """`avg_comparisons` in points, and that result itself."""
    model, terms = fit.model, []
    fixed = {*model.formula.exposures, *([model.clock.column] if model.clock else [])}
    steps = {
        name: None
        if privacy.is_discrete(name) or is_only_banded(model.design, name)
        else per.get(name, _round_unit(model, name))
        for name in model.measures
        if name not in fixed
    }
    found = avg_comparisons(fit, steps, width=width, min_n=privacy.min_n, force=force)
    table = found.table
    for name, step in steps.items():
        rows, label = table[table["term"] == name], _heading(model, variable_label(model, name))
        if not rows["contrast"].all():
            own = [Term(label)]
        elif privacy.is_discrete(name):
            reference, *own = (_level(model, name, value) for value in privacy.shown_levels(name))
            terms.append(reference._replace(word=REFERENCE))
        elif step is None:
            own = [Term(label, contrast.replace(" - ", " vs ")) for contrast in rows["contrast"]]
        else:
            own = [Term(f"{label}, per {amount(step)}")]
        for term, (*figures, note) in zip(own, rows[[*INTERVAL, "note"]].to_numpy(), strict=True):
            if np.isnan(figures[0]):
                terms.append(term._replace(word="left blank", note=_BLANK))
            else:
                terms.append(term._replace(figures=tuple(100 * np.array(figures)), note=note))
    return terms, found
