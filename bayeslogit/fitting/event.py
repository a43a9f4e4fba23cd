"""An ordered fit as a yes/no outcome."""

from bayeslogit.errors import BayesLogitError
from bayeslogit.families.ordered import Ordered
from bayeslogit.fitting.fit import Fit, as_fit, once_per_fit, seen_as
from bayeslogit.model.events import events_of, most_even

_view = once_per_fit(seen_as)


def event(fit: Fit, at_least: object = None, at_most: object = None) -> Fit:
    """A `cumulative` fit as the yes/no outcome "this category or higher", or "or lower", from the same draws.

    Everything that takes a yes/no fit takes the result. Its coefficients are those of the event, so under
    ``at_most`` they change sign. `update` refits the ordered model, unless it is given
    ``family="bernoulli"``.

    >>> top = bl.event(ratings, at_least=3)
    >>> bl.headline(top, "gender", "Woman", "Man").table.shape
    (3, 3)
    """
    ordered = as_fit(fit).basis
    if not isinstance(ordered.model.outcome, Ordered):
        raise BayesLogitError("event() is for a fit with family=cumulative(). This one is already yes or no.")
    return _view(ordered, ordered.model.outcome.split(at_least, at_most))


def at_its_middle(fit: Fit) -> Fit:
    """An ordered fit split where that best halves its people; any other as it is."""
    return _view(fit, most_even(fit.model)) if fit.family.has_thresholds else fit


def at_each_threshold(fit: Fit) -> list[Fit]:
    """An ordered fit as the event of being above each threshold, from the lowest up."""
    return [_view(fit, event) for event in events_of(fit.model)]
