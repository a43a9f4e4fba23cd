"""Each predictor's curve for one reference person, as brms draws it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeslogit.arguments import as_list, mapping, proportion
from bayeslogit.arrays import median_and_interval, weighted_quantiles, weighted_sd
from bayeslogit.documents.blocks import Picture
from bayeslogit.errors import BayesLogitError
from bayeslogit.estimands.curves import Curves, find_curves
from bayeslogit.estimands.derived import DerivedError
from bayeslogit.estimands.population import crossed
from bayeslogit.estimands.shares import average_shares
from bayeslogit.fitting.event import at_its_middle
from bayeslogit.fitting.fit import Fit, as_fit
from bayeslogit.model.privacy import MIN_N, Privacy, WithheldError
from bayeslogit.phrases.labels import setting_label, variable_label
from bayeslogit.predictions.posterior import CATEGORY, categories_of
from bayeslogit.predictions.prediction import Request
from bayeslogit.present.charts import chart_of
from bayeslogit.present.stacked import stacked_chart, stacks_along
from bayeslogit.present.units import Units
from bayeslogit.present.wording import Wording, beside, prose
from bayeslogit.results import INTERVAL, Result
from bayeslogit.words import joined

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class ConditionalEffects(Result):
    """The table stacks every effect, with the median as ``estimate``; ``result["x"]`` is one effect's."""

    curves: dict[str, Curves]
    width: float
    by_category: bool

    _in_percent = INTERVAL

    def __getitem__(self, effect: str) -> pd.DataFrame:
        return _table(self.curves[effect], self.width, self.by_category)

    def __iter__(self) -> Iterator[str]:
        return iter(self.curves)

    def _pictures(self, alt: str) -> list[Picture]:
        return [
            Picture(partial(self.plot, effect=name), f"Chart of the table's rows for {name}.")
            for name in self
        ]

    def plot(self, ax: Axes | None = None, effect: str | None = None) -> Axes:
        """One effect. With neither argument, each gets a figure, and the first one's axes are returned."""
        drawn = []
        for name in [effect] if effect else list(self.curves)[: None if ax is None else 1]:
            curves = self.curves[name]
            model = curves.population.model
            units = Units.of(model, curves.x, None)
            if self.by_category:
                drawn.append(stacked_chart(curves, units, self.width, None, None, None, ax))
            else:
                drawn.append(chart_of(curves, units, Wording(model), self.width, medians=True).draw(ax))
        return drawn[0]


def conditional_effects(
    fit: Fit,
    effects: str | list[str] | None = None,
    *,
    conditions: Mapping[str, Any] | None = None,
    width: float = 0.95,
    min_n: int = MIN_N,
) -> ConditionalEffects:
    """Each predictor's curve as brms draws it: medians, with numbers at their mean, whole numbers in ``mo()``
    at their rounded median, factors at their first level, and no group effects. Under `cumulative` there is a
    row for each ``.category``.

    ``effects`` are names or pairs such as ``"x:g"``; ``conditions`` sets other values. That one reference
    person may be unlike anybody, so prefer `plot_probability` for a manager. Levels of fewer than
    ``min_n`` people are withheld, and ranges end at the ``min_n``-th most extreme person.

    >>> bl.conditional_effects(fit)["performance"].shape
    (4, 5)
    """
    model, width = as_fit(fit).model, proportion("width", width)
    names = Request(fit, "NA").columns(pd.DataFrame())
    terms = [list(dict.fromkeys(model.design.variables_of(column))) for column in model.design.matrix_columns]
    wanted = [[name] for name in names if name not in model.formula.exposures]
    wanted += [
        sorted(term, key=lambda name: model.levels_of(name) is not None)
        for term in terms
        if len(term) == 2 and set(term) <= set(names)
    ]
    if effects is not None:
        wanted = [[effect] if effect in names else str(effect).split(":") for effect in as_list(effects)]
    if not wanted or max(map(len, wanted)) > 2:
        raise BayesLogitError("conditional_effects() needs a predictor, or a pair such as 'x:g'.")
    privacy = Privacy(at_its_middle(fit).model, min_n)
    usual = {name: _usual(privacy, name) for name in names}
    given = mapping("conditions", conditions, "{'tenure': 5}")
    curves, skipped, by_category = {}, {}, fit.family.has_thresholds
    for x, *other in wanted:
        at = {name: value for name, value in usual.items() if name not in (x, *other)} | given
        if other and other[0] not in at and not model.levels_of(model.predictor(other[0])):
            column = model.data[other[0]].to_numpy(float)
            around = np.average(column, weights=model.people) + weighted_sd(column, model.people) * np.array(
                [-1, 0, 1]
            )
            at[other[0]] = np.unique(
                np.clip(
                    around,
                    *(
                        (column.min(), column.max())
                        if privacy.is_discrete(other[0])
                        else privacy.span(other[0])
                    ),
                )
            )
        name = ":".join([x, *other])
        try:
            request, compare = Request(at_its_middle(fit), "NA"), other[0] if other else None
            curves[name] = (
                stacks_along(request, x, compare, at, None, None, privacy)
                if by_category
                else find_curves(request, x, compare, at, None, None, privacy, most_lines=60)
            )
        except (DerivedError, WithheldError) as error:
            skipped[name] = str(error)
    if not curves:
        raise BayesLogitError(next(iter(skipped.values())))
    table = pd.concat(
        {name: _table(found, width, by_category) for name, found in curves.items()}, names=["effect", None]
    )
    held = [
        setting_label(model, name, value) if value != "mean" else f"average {variable_label(model, name)}"
        for name, value in usual.items()
        if name not in given
    ]
    along = [
        " by ".join(variable_label(model, name) for name in (c.x, *c.lines.columns)) for c in curves.values()
    ]
    text = (
        f"Probabilities along {joined(along)}. Apart from the one shown, predictors stand at "
        f"{joined([*held, *(['the given conditions'] if given else [])])}."
    )
    return ConditionalEffects(
        prose(
            text,
            privacy.note(max(found.withheld for found in curves.values())),
            "Group effects are left out." if model.design.groups else "",
            *(f"There is no curve for {name}. {why}" for name, why in skipped.items()),
        ),
        table.reset_index("effect").reset_index(drop=True),
        curves,
        width,
        by_category,
        vocabulary=model.words,
    )


def _usual(privacy: Privacy, name: str) -> Any:
    model = privacy.model
    levels = model.levels_of(name)
    is_ordered_factor = levels and not model.was_a_number(name)
    if (
        any(atom.kind == "steps" and atom.variables == [name] for atom in model.design.atoms)
        and not is_ordered_factor
    ):
        return round(float(weighted_quantiles(model.data[name].to_numpy(float), model.people, 0.5)))
    return [*privacy.shown_levels(name), *levels.values][0] if levels else "mean"


def _table(curves: Curves, width: float, by_category: bool) -> pd.DataFrame:
    population = curves.population
    draws, grid = average_shares(population, binned=True) if by_category else curves.draws, population.grid
    if by_category:
        grid = crossed(grid, pd.DataFrame({CATEGORY: categories_of(population.request.fit.basis)}))
    table = pd.DataFrame(median_and_interval(draws, width).reshape(-1, 3), columns=INTERVAL)
    shown = curves.shown.ravel().repeat(len(table) // curves.shown.size)
    return beside(grid, table, ["effect"])[shown].reset_index(drop=True)
