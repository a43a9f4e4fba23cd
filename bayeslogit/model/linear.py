"""Draws of a model's parameters, their brms names, and the linear predictor that they give."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayeslogit.arrays import Floats, Ints
from bayeslogit.model.design import Design, GroupTerm, Predictors
from bayeslogit.words import kept_apart


@dataclass(frozen=True, eq=False)
class Draws:
    """Draws run chain after chain along the first axis, except in ``effects``.

    ``correlations`` has one array, draws by effects by effects, for each group term with several effects.
    ``effects`` has one, effects by groups by draws, for every group term, in single precision.
    """

    coefficients: Floats
    sds: Floats
    simplexes: tuple[Floats, ...]
    correlations: tuple[Floats, ...]
    effects: tuple[Floats, ...]

    def __post_init__(self) -> None:
        for array in (self.coefficients, self.sds, *self.simplexes, *self.correlations, *self.effects):
            array.flags.writeable = False

    def __len__(self) -> int:
        return len(self.coefficients)

    @property
    def slopes(self) -> Floats:
        """What multiplies each row of a design matrix."""
        return spread_over_steps(self.coefficients, self.simplexes)

    def take(self, chosen: Ints) -> "Draws":
        """Some of the draws."""
        return Draws(
            self.coefficients[chosen],
            self.sds[chosen],
            tuple(simplex[chosen] for simplex in self.simplexes),
            tuple(correlation[chosen] for correlation in self.correlations),
            tuple(effects.take(chosen, axis=2) for effects in self.effects),
        )

    def spreads(self) -> list[tuple[Floats, Floats]]:
        """Each group term's standard deviations and correlation matrices."""
        correlations = iter(self.correlations)
        ends = np.cumsum([len(effects) for effects in self.effects], dtype=int)
        return [
            (sds, next(correlations) if sds.shape[1] > 1 else np.ones((len(self), 1, 1)))
            for sds in np.split(self.sds, ends, axis=1)[:-1]
        ]


def spread_over_steps(coefficients: Floats, simplexes: Sequence[Floats]) -> Floats:
    """Replace each ``mo()`` coefficient, the average step, by the size of each step."""
    if not simplexes:
        return coefficients
    first = coefficients.shape[1] - len(simplexes)
    steps = [coefficients[:, [first + i]] * shares.shape[1] * shares for i, shares in enumerate(simplexes)]
    return np.hstack([coefficients[:, :first], *steps])


def linear_predictor(predictors: Predictors, slopes: Floats, effects: Sequence[Floats]) -> Floats:
    """Rows by draws. ``slopes`` is columns by draws."""
    eta = predictors.matrix.T @ slopes
    if predictors.offset is not None:
        eta += predictors.offset[:, None]
    for rows, term in zip(predictors.groups, effects, strict=True):
        for index, by_group in enumerate(term):
            eta += (
                by_group[rows.codes]
                if rows.values is None
                else by_group[rows.codes] * rows.values[index, :, None]
            )
    return eta


def named_parameters(design: Design, draws: Draws) -> dict[str, Floats]:
    """Every parameter but the group effects, under its brms name."""
    width = len(design.columns)
    named = {
        f"{'b' if index < width else 'bsp'}_{name}": draws.coefficients[:, index]
        for index, name in enumerate(design.coefficient_names)
    }
    for term, (sds, correlations) in zip(design.groups, draws.spreads(), strict=True):
        group, names = term.grouping.name, [column.name for column in term.columns]
        named |= {f"sd_{group}__{name}": sds[:, index] for index, name in enumerate(names)}
        for first, second in itertools.combinations(range(len(names)), 2):
            named[f"cor_{group}__{names[first]}__{names[second]}"] = correlations[:, first, second]
    for name, simplex in zip(design.coefficient_names[width:], draws.simplexes, strict=True):
        named |= {f"simo_{name}1[{step + 1}]": shares for step, shares in enumerate(simplex.T)}
    return named


def effect_names(term: GroupTerm) -> list[str]:
    """``r_g[level,term]`` for each effect and group, with spaces as dots, as in brms."""
    labels = kept_apart(re.sub(r"\s", ".", label) for label in term.grouping.labels)
    return [f"r_{term.grouping.name}[{label},{column.name}]" for column in term.columns for label in labels]


def named_effects(design: Design, draws: Draws, most: int | None = None) -> dict[str, Floats]:
    """The group effects under their brms names; with ``most``, an even sample of each term's."""
    named: dict[str, Floats] = {}
    for term, effects in zip(design.groups, draws.effects, strict=True):
        names, rows = effect_names(term), effects.reshape(-1, len(draws))
        chosen = np.linspace(0, len(names) - 1, min(most or len(names), len(names))).round().astype(int)
        named |= {names[index]: rows[index] for index in chosen}
    return named
