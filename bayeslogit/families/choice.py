"""The families and outcomes that there are, by name."""

from bayeslogit.errors import BayesLogitError
from bayeslogit.families.binomial import bernoulli, binomial
from bayeslogit.families.cumulative import cumulative
from bayeslogit.families.family import Family, Outcome
from bayeslogit.families.ordered import Event, Ordered
from bayeslogit.families.yes_no import Counted, TwoValues

FAMILIES = {maker.__name__: maker for maker in (bernoulli, binomial, cumulative)}
# As files name them.
OUTCOMES: dict[str, type[Outcome]] = {
    "two values": TwoValues,
    "counted": Counted,
    "ordered": Ordered,
    "event": Event,
}


def as_family(family: object) -> Family:
    """Whatever was passed as ``family=``. As in R, the bare function or its name will do."""
    for name, maker in FAMILIES.items():
        if getattr(family, "__wrapped__", family) is maker or (isinstance(family, str) and family == name):
            return maker()
    if not isinstance(family, Family):
        raise BayesLogitError(
            f"family must be one of {', '.join(f'{name}()' for name in FAMILIES)}, not {family!r}. Pass "
            "priors by name, as prior=."
        )
    return family
