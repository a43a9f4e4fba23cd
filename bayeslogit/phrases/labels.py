"""Variables and their values in the words that a chart or a sentence uses."""

from typing import Any

from bayeslogit.data import guesses
from bayeslogit.data.levels import plain_value
from bayeslogit.model.model import Model
from bayeslogit.model.persons import Clock
from bayeslogit.words import amount, quote_name, readable


def is_standardised(model: Model, name: str) -> bool:
    """Whether a column was scaled before the fit. ``I(x)`` in the formula says that it is an amount."""
    is_amount = any(str(atom.node) == f"I({quote_name(name)})" for atom in model.design.atoms)
    is_number = name in model.settable and not model.levels_of(name)
    return is_number and not is_amount and guesses.looks_standardised(model.data[name])


def variable_label(model: Model, name: str) -> str:
    """A column's name as words, without the suffix of a helper column."""
    short = name
    if is_standardised(model, name):
        short = guesses.name_behind(name, "scale")
    elif model.levels_of(name):
        short = guesses.name_behind(name, "factor")
    return readable(name if short in model.data else short)


def whom(model: Model, is_fitted: bool = True) -> str:
    """Whom a result is about, once over 2% were dropped; empty otherwise."""
    rows, are_counts = model.rows, not (model.tallied.people % 1).any()
    used = model.tallied.people.sum() if are_counts else len(model.data)
    lost: float = rows.dropped if rows.incomplete is None else len(rows.incomplete)
    if model.formula.counts and are_counts and lost:
        # A row whose count is unknown stands for at least one person. Format 1 doesn't say which those are.
        counted = sum(rows.lost)
        known = len(rows.with_known_outcome(model.formula, model.outcome)[0])
        lost = max(counted, lost) if rows.incomplete is None else counted + lost - known
    if lost <= 0.02 * (used + lost):
        return ""
    which = "with usable records" if rows.imputed else "with complete records"
    if rows.persons and used > model.heads.total:
        which = f"{rows_noun(model)} that are {'usable' if rows.imputed else 'complete'}"
    return f"{'among' if is_fitted else 'going by'} the {used:,.0f} of {used + lost:,.0f} {which}"


def rows_noun(model: Model) -> str:
    """What to call outcomes, where a person can have several."""
    if (clock := model.clock) is None:
        return "records"
    return f"person-{clock.unit if clock.every == 1 else 'period'}s"


def length_of(clock: Clock, periods: int) -> str:
    """``12 months``."""
    length = round(periods * clock.every, 6)
    return f"{amount(length)} {clock.unit}{'' if length == 1 else 's'}"


def one_period(clock: Clock) -> str:
    """``month``, or ``period of 3 months``."""
    return clock.unit if clock.every == 1 else f"period of {length_of(clock, 1)}"


def group_label(name: str) -> str:
    """What one group is called: ``manager`` for ``manager_id``."""
    return " and ".join(guesses.name_behind(readable(part), "id") for part in name.split(":"))


def value_label(value: Any, is_amount: bool = False) -> str:
    """A level or a number. A whole number is a code, without separators, unless it ``is_amount``."""
    plain = plain_value(value)
    if isinstance(plain, bool):
        return "yes" if plain else "no"
    return amount(plain) if isinstance(plain, float) or (is_amount and isinstance(plain, int)) else str(plain)


def setting_label(model: Model, name: str, value: Any) -> str:
    """``performance 4``, or for a standardised column ``average rating``."""
    label = variable_label(model, name)
    if model.is_only_a_group(name):
        return f"{group_label(name)} {plain_value(value)}"
    if is_standardised(model, name):
        if abs(value) < 0.005:
            return f"average {label}"
        distance = f"{amount(abs(value))} standard deviation{'' if abs(value) == 1 else 's'}"
        return f"{label} {distance} {'above' if value > 0 else 'below'} average"
    return (
        f"{label} “{value_label(value)}”"
        if isinstance(plain_value(value), bool | str)
        else f"{label} {value_label(value, not model.levels_of(name))}"
    )


def player_label(model: Model, name: str) -> str:
    """A variable or a grouping, in words."""
    return variable_label(model, name) if name in model.measures else group_label(name)
