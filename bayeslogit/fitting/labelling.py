"""Giving a fit its words."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from bayeslogit.arguments import mapping
from bayeslogit.data.levels import Levels, plain_value
from bayeslogit.errors import BayesLogitError, did_you_mean
from bayeslogit.fitting.fit import Fit
from bayeslogit.fitting.glm import GlmFit, model_of
from bayeslogit.model.model import Model
from bayeslogit.vocabulary import Vocabulary
from bayeslogit.words import readable

_LONGEST = 200


def with_labels[F: (Fit, GlmFit)](
    fit: F,
    *,
    outcome: str | None = None,
    who: str | None = None,
    period: str | None = None,
    variables: Mapping[str, str] | None = None,
    levels: Mapping[str, Mapping[Any, str]] | None = None,
) -> F:
    """The fit with your words, for every sentence, chart, table and page. A call's own arguments win.

    They add to any that it has, and `save`, `update` and `mend` keep them. Columns that this fit lacks are
    allowed, so one set of words can serve several fits, unless they look like a misspelling.

    Parameters
    ----------
    outcome
        What follows "the chance of", such as ``"promotion"``. For a `cumulative` fit, the scale's name.
    who, period
        Such as ``"employees"`` and ``"within a year"``.
    variables
        Names for columns, as in ``{"tenure": "years of service"}``.
    levels
        Names for the people with a value, as in ``{"gender": {"Woman": "women"}}``.

    Examples
    --------
    >>> named = bl.with_labels(fit, outcome="promotion", variables={"customer_rate": "customer rating"})
    >>> bl.plot_probability(named, "customer_rate").get_title("left")
    'Chance of promotion by customer rating'
    """
    model, old = model_of(fit), fit.model.words
    variables = mapping("variables", variables, "{'tenure': 'years of service'}")
    levels = mapping("levels", levels, "{'gender': {'Woman': 'women'}}")
    for names in (variables, levels):
        _refuse_misspellings(names, list(model.data.columns), "a column of this fit")
    if outcome is not None and model.family.has_thresholds:
        variables, outcome = variables | {model.outcome.name: outcome}, None
    words = Vocabulary(
        old.outcome if outcome is None else _text("outcome", outcome),
        old.who if who is None else _text("who", who),
        old.period if period is None else _text("period", period),
        _distinct(
            {**old.variables, **{name: _text(f"The label for {name!r}", v) for name, v in variables.items()}}
        ),
        {**old.levels, **{name: _levels(model, name, own) for name, own in levels.items()}},
    )
    given = {name: label.casefold() for name, label in words.variables.items() if name in model.settable}
    own = {name: readable(name).casefold() for name in model.settable}
    _distinct({name: label for name, label in own.items() if label in given.values()} | given)
    if isinstance(fit, GlmFit):
        return replace(fit, model=replace(model, words=words))
    ordered = fit.ordered and replace(
        fit.ordered, model=replace(fit.ordered.model, words=replace(words, outcome=None))
    )
    return replace(fit, model=replace(model, words=words), ordered=ordered)


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str) or not 0 < len(text := str(plain_value(value))) <= _LONGEST:
        raise BayesLogitError(f"{name} must be text of 1 to {_LONGEST} characters, not {str(value)[:60]!r}.")
    return text


def _distinct[K](labels: dict[K, str]) -> dict[K, str]:
    first: dict[str, K] = {}
    for key, label in labels.items():
        if first.setdefault(label, key) != key:
            raise BayesLogitError(
                f"{first[label]!r} and {key!r} would both be called {label!r}. Give each its own label."
            )
    return labels


def _refuse_misspellings(given: Collection[Any], known: list[Any], kind: str) -> None:
    unlabelled = [name for name in known if name not in given]
    for name in given:
        if name not in known and (hint := did_you_mean(name, unlabelled, 0.75)):
            raise BayesLogitError(f"{name!r} is not {kind}.{hint}")


def _levels(model: Model, name: str, given: Any) -> dict[Any, str]:
    known = Levels.of(model.data[name]) if name in model.data else Levels(())
    found = {
        known.values[place] if (place := known.position(value)) >= 0 else plain_value(value): _text(
            f"The label for {value!r}", label
        )
        for value, label in mapping(f"levels[{name!r}]", given, "{'Woman': 'women'}").items()
    }
    _refuse_misspellings([v for v in found if isinstance(v, str)], list(known.values), f"a value of {name!r}")
    found = {**model.words.levels.get(name, {}), **found}
    _distinct({value: value for value in known.values if isinstance(value, str)} | found)
    return found
