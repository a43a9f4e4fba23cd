"""The errors, the one warning class, and pieces of their messages."""

import difflib
import warnings
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

_PACKAGE = str(Path(__file__).parent / "_")[:-1]


class BayesLogitError(ValueError):
    """Input that bayeslogit can't use. The message names the cause and the next step."""


class ArgumentError(BayesLogitError, TypeError):
    """A call that doesn't fit a function's arguments."""


class BayesLogitWarning(UserWarning):
    """Something about the data or the fit that changes how a result should be read."""


def warn(message: str) -> None:
    """Warn at the user's line of code."""
    warnings.warn(message, BayesLogitWarning, skip_file_prefixes=(_PACKAGE,))


def did_you_mean(name: object, choices: Iterable[object], likeness: float = 0.6) -> str:
    """A sentence, with a leading space, that suggests the nearest choice; empty if none is near."""
    folded = {str(choice).casefold(): str(choice) for choice in islice(choices, 5000)}
    nearest = difflib.get_close_matches(str(name)[:200].casefold(), folded, n=1, cutoff=likeness)
    return f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""


def listed(values: Iterable[object], most: int = 8) -> str:
    """The first few values, text in quotes, and a count of the rest."""
    values = list(values)
    shown = ", ".join(repr(str(value)) if isinstance(value, str) else str(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"
