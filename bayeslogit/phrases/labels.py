"""Variables and their values in the words that a chart or a sentence uses."""

import re
from collections.abc import Mapping
from typing import Any

from bayeslogit.data import guesses
from bayeslogit.data.levels import Level, key_of, plain_value
from bayeslogit.families.ordered import Ordered
from bayeslogit.families.yes_no import AFFIRMS, TwoValues
from bayeslogit.model.model import Model
from bayeslogit.model.persons import Clock
from bayeslogit.words import amount, joined, quote_name, readable


def is_standardised(model: Model, name: str) -> bool:
    """Whether a column was scaled before the fit. ``I(x)`` in the formula says that it is an amount."""
    is_amount = any(str(atom.node) == f"I({quote_name(name)})" for atom in model.design.atoms)
    is_number = name in model.settable and not model.levels_of(name)
    return is_number and not is_amount and guesses.looks_standardised(model.data[name])


def variable_label(model: Model, name: str) -> str:
    """A column's name as words, without the suffix of a helper column."""
    if own := model.words.variables.get(name):
        return own
    short = name
    if is_standardised(model, name):
        short = guesses.name_behind(name, "scale")
    elif model.levels_of(name):
        short = guesses.name_behind(name, "factor")
    label = readable(name if short in model.data else short)
    if sum(readable(column) == label for column in model.settable) > 1:
        return name
    # Where every column has a capital, that is a habit of naming, and marks no proper noun.
    is_habit = all(str(column)[:1].isupper() for column in model.data.columns)
    return re.sub(r"\b[A-Z][a-z]+\b", lambda word: word[0].lower(), label) if is_habit else label


def outcome_label(model: Model) -> str:
    """What follows "the chance of"."""
    outcome, words = model.outcome, model.words
    if words.outcome:
        return words.outcome
    if model.formula.trials and (node := model.formula.left.outcome).kind != "name":
        return f"“{readable(node.names()[0])}”"
    if scale := words.variables.get(outcome.name):
        return outcome.phrase.replace(readable(outcome.name), scale, 1)
    is_plain = outcome.phrase == f"“{readable(outcome.name)}”"
    return (is_plain and guesses.event_behind(outcome.name)) or outcome.phrase


def category_labels(model: Model) -> list[str]:
    """What each category of the outcome is called, from the lowest up."""
    outcome = model.outcome
    if isinstance(outcome, Ordered | TwoValues):
        values = outcome.values if isinstance(outcome, Ordered) else (outcome.failure, outcome.success)
        pairs = zip(values, outcome.categories, strict=True)
        return [model.words.level(outcome.name, value) or otherwise for value, otherwise in pairs]
    return outcome.categories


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


def group_label(model: Model, name: str) -> str:
    """What one group is called: ``manager`` for ``manager_id``."""
    own = model.words.variables
    return " and ".join(
        own.get(part) or guesses.name_behind(readable(part), "id") for part in name.split(":")
    )


def value_label(value: Any, is_amount: bool = False) -> str:
    """A level or a number. A whole number is a code, without separators, unless it ``is_amount``."""
    plain = plain_value(value)
    if isinstance(plain, bool):
        return "yes" if plain else "no"
    return amount(plain) if isinstance(plain, float) or (is_amount and isinstance(plain, int)) else str(plain)


def level_label(model: Model, name: str, value: Any) -> str:
    """The user's name for a value, or else the value."""
    return model.words.level(name, plain_value(value)) or value_label(value)


def says_yes(model: Model, name: str, value: Any) -> bool | None:
    """Which side a value is on, if its column is one of yes and no in words."""
    levels = model.levels_of(name)
    if not levels or not all(isinstance(v, bool | str) and key_of(v) in AFFIRMS for v in levels.values):
        return None
    return AFFIRMS.get(key_of(value))


def people_label(model: Model, settings: Mapping[str, Any], who: str = "those") -> str:
    """``women in Sales``, ``employees whose role is Analyst`` or ``those with tenure 4``; or nothing."""
    subject, places, having, clauses = who, [], [], []
    for name, value in settings.items():
        plain, label = plain_value(value), variable_label(model, name)
        own, sex = model.words.level(name, plain), guesses.sex_behind(name, plain)
        if guesses.is_a_place(name) and isinstance(plain, str):
            places.append(f"in {own or plain}")
        elif subject == who and (own or (sex and _is_the_only(model, name, sex))):
            subject = own or (f"{sex} {who}" if who not in ("people", "those") else _by_sex(plain, sex))
        elif not own and (yes := says_yes(model, name, plain)) is not None:
            is_noun = name in model.words.variables
            clauses.append(
                f"{'with' if yes else 'without'} {label}"
                if is_noun
                else f"{'not ' * (not yes)}marked “{label}”"
            )
        elif own or (isinstance(plain, bool | str) and not model.is_only_a_group(name)):
            clauses.append(f"whose {label} is {own or value_label(plain)}")
        else:
            having.append(setting_label(model, name, value))
    rest = joined([f"with {joined(having, 12)}"] * bool(having) + clauses, 12)
    return " ".join(filter(None, [subject, *places, rest])) if settings else ""


def _is_the_only(model: Model, name: str, sex: str) -> bool:
    levels = model.levels_of(name)
    return not levels or [guesses.sex_behind(name, value) for value in levels.values].count(sex) == 1


def _by_sex(level: Level, sex: str | None) -> str:
    if key_of(level) in ("woman", "women", "man", "men"):
        return "women" if sex == "female" else "men"
    return f"{sex}s"


def setting_label(model: Model, name: str, value: Any) -> str:
    """``performance 4``, or for a standardised column ``average rating``."""
    label = variable_label(model, name)
    if own := model.words.level(name, plain_value(value)):
        return f"{label} “{own}”"
    if model.is_only_a_group(name):
        return f"{group_label(model, name)} {plain_value(value)}"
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
    return variable_label(model, name) if name in model.measures else group_label(model, name)
