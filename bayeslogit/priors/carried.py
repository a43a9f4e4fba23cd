"""A posterior, packed up to be the next fit's prior."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from bayeslogit.errors import BayesLogitError
from bayeslogit.priors.stated import Prior
from bayeslogit.words import joined


@dataclass(frozen=True, repr=False)
class Carried(Prior):
    """A result of `prior_from_fit`, whose formula is ``text``. It holds no row of the data.

    The slopes of the design ``columns`` are jointly normal. ``others`` are priors for parameters on their
    own. Where the same ``groups`` come again, the slopes ``between`` them and their SDs are left out.
    ``learned`` has the frozen scales, and ``references`` each factor's first level. ``whole`` names
    the factors that a term codes in full, and ``rows`` is a checksum of the data.
    """

    link: str = "logit"
    outcome: str = ""
    columns: tuple[str, ...] = ()
    means: tuple[float, ...] = ()
    covariance: tuple[tuple[float, ...], ...] = ()
    others: tuple[tuple[str, str], ...] = ()
    groups: tuple[tuple[str, tuple[int, ...]], ...] = ()
    between: tuple[tuple[str, tuple[str, ...]], ...] = ()
    learned: tuple[tuple[str, tuple[float, ...]], ...] = ()
    references: tuple[tuple[str, str], ...] = ()
    terms: tuple[tuple[str, ...], ...] = ()
    whole: tuple[tuple[str, ...], ...] = ()
    rows: int = 0

    def __repr__(self) -> str:
        return f"prior_from_fit({self.text}), carrying {joined(self.columns, 12)}"


def carried_in(priors: Iterable[Prior]) -> Carried | None:
    """The one among some priors, if there is one."""
    if len(found := [item for item in priors if isinstance(item, Carried)]) > 1:
        raise BayesLogitError(
            "prior= takes one prior_from_fit(). Carry the first fit into the second instead."
        )
    return found[0] if found else None


def frozen_by(priors: Iterable[Prior]) -> dict[str, list[float]]:
    """What transforms learnt in the earlier fit, and must not learn again."""
    return {key: list(values) for key, values in carried.learned} if (carried := carried_in(priors)) else {}


def restored(fields: dict[str, Any]) -> Prior:
    """A stated prior of either kind, from its saved fields."""

    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    return (Carried if "covariance" in fields else Prior)(**{k: frozen(value) for k, value in fields.items()})
