"""Showing a standardised predictor in the units that a reader knows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslogit.data.cleaning import as_numbers
from bayeslogit.errors import BayesLogitError
from bayeslogit.model.model import Model
from bayeslogit.phrases.labels import is_standardised, variable_label


@dataclass(frozen=True)
class Units:
    """Business units for a predictor: ``shown = start + step * value``."""

    label: str
    start: float = 0.0
    step: float = 1.0

    @classmethod
    def of(cls, model: Model, name: str, raw: Any) -> Units:
        """``raw`` is the column behind a standardised one, or None."""
        label = variable_label(model, name)
        if raw is None:
            return cls(
                f"{label} (standard deviations from average)" if is_standardised(model, name) else label
            )
        if model.levels_of(name):
            raise BayesLogitError(f"x_units is for a numeric predictor, and {name!r} is a factor.")
        column = as_numbers(model.rows.align(raw, "x_units"))
        shown, values = column.to_numpy(float), model.data[name].to_numpy(float)
        step = np.mean((values - values.mean()) * (shown - shown.mean())) / values.var()
        start = shown.mean() - step * values.mean()
        # The slack allows for a standardised column that was saved with two decimals.
        if not (step > 0 and np.abs(start + step * values - shown).max() <= 0.01 * shown.std()):
            raise BayesLogitError(
                f"x_units is not the raw column behind {name!r}: one is not a rescaled copy of the other, "
                "row for row. Pass the column that was standardised, in the order of the frame given to "
                "brm."
            )
        return cls(
            label
            if column.name is None
            else model.words.variables.get(name) or variable_label(model, str(column.name)),
            start,
            step,
        )

    def shown(self, values: Any) -> Any:
        """Values of the predictor in these units."""
        return self.start + self.step * values
