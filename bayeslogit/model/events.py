"""An ordered model and its draws, restated as the yes/no model that they imply at one threshold."""

from dataclasses import replace

import numpy as np

from bayeslogit.errors import BayesLogitError
from bayeslogit.families.binomial import BERNOULLI
from bayeslogit.families.links import MIRRORS
from bayeslogit.families.ordered import Event, Ordered
from bayeslogit.model.model import Model
from bayeslogit.model.parts.fixed import Fixed
from bayeslogit.model.parts.part import Draws, Parameter, Role


def events_of(model: Model) -> list[Event]:
    """Being above each threshold, from the lowest up."""
    outcome = model.outcome
    assert isinstance(outcome, Ordered)
    return [Event(outcome.name, outcome.values, below, True) for below in range(1, len(outcome.values))]


def most_even(model: Model) -> Event:
    """The one of those that comes nearest to halving the people."""
    totals = np.cumsum(model.response.tallies.sum(axis=0))
    return events_of(model)[np.abs(totals[:-1] - totals[-1] / 2).argmin()]


def threshold_of(model: Model, event: Event) -> Parameter:
    """The threshold that an event is split at."""
    return next(
        p for part in model.design.parts if part.cut_count for p in part.parameters if p.place == event.below
    )


def yes_no_model(model: Model, event: Event) -> Model:
    """The same design, with an intercept in place of the thresholds."""
    design = model.design
    if design.formula.offsets and not event.upper:
        raise BayesLogitError(
            "With offset(), event() takes at_least= only. Name the other side's lowest value."
        )
    others = (part for part in design.parts if not (part.cut_count or isinstance(part, Fixed)))
    family = replace(BERNOULLI, link=MIRRORS[model.family.link] if event.upper else model.family.link)
    design = replace(design, parts=(Fixed(design.columns, centred=True), *others))
    return Model(design, family, event, model.data, model.rows.totalled(design.formula, event))


def yes_no_draws(model: Model, draws: Draws, event: Event) -> Draws:
    """The draws of `yes_no_model`. For the lower side, every slope and effect changes sign."""
    values = {"b_Intercept": draws.values[threshold_of(model, event).name] * (-1 if event.upper else 1)}
    for item in (item for part in model.design.parts if not part.cut_count for item in part.parameters):
        turns = not event.upper and item.role in (Role.COEFFICIENT, Role.EFFECT)
        values[item.name] = -draws.values[item.name] if turns else draws.values[item.name]
    return Draws(
        values, draws.effects if event.upper else {name: -own for name, own in draws.effects.items()}
    )
