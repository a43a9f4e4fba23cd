"""The record of a fit."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, wraps
from typing import Any, Concatenate

import numpy as np
import pandas as pd

from bayeslogit.arguments import as_list, matching, whole_number
from bayeslogit.arrays import Bools, Floats, Ints
from bayeslogit.errors import BayesLogitError, did_you_mean
from bayeslogit.families.family import Family
from bayeslogit.families.ordered import Event
from bayeslogit.fitting.inference_data import build_tree
from bayeslogit.fitting.lazy_groups import with_lazy_groups
from bayeslogit.fitting.printout import Summary, summarise
from bayeslogit.fitting.settings import Settings
from bayeslogit.inference.diagnostics import Diagnostics
from bayeslogit.inference.prior_draws import draw_from_priors
from bayeslogit.model.events import yes_no_draws, yes_no_model
from bayeslogit.model.model import Model
from bayeslogit.model.parts.part import Draws, Part, Role
from bayeslogit.priors.carried import carried_in
from bayeslogit.priors.matching import Assignment
from bayeslogit.priors.stated import Prior
from bayeslogit.words import joined
from bayeslogit.work import one_blas_thread


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted model, from `brm`. It holds the model's own columns of the data and no others.

    Use ``idata``, ``diagnostics``, ``formula``, ``family``, ``data``, ``seed`` and ``plot()``; the rest is
    internal.
    """

    model: Model
    stated_priors: tuple[Prior, ...]
    priors: tuple[Assignment, ...]
    settings: Settings
    draws: Draws
    diverging: Bools
    diagnostics: Diagnostics
    cores: int | None = None
    ordered: Fit | None = None  # the fit that this is an `event` of
    _answers: dict[tuple[object, ...], Any] = field(default_factory=dict, init=False)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        # Leaves caches out of a pickle.
        return Fit, tuple(getattr(self, item.name) for item in fields(self) if item.init)

    @property
    def basis(self) -> Fit:
        """The fit that was sampled: this one, unless it is an `event`."""
        return self.ordered or self

    def viewing(self, other: Fit) -> Fit:
        """A refit of `basis`, as the same `event` that this is."""
        outcome = self.model.outcome
        return (
            seen_as(other, outcome, self.model.words.outcome)
            if isinstance(outcome, Event) and other.family.has_thresholds
            else other
        )

    def on_the_basis(self, priors: tuple[Prior, ...]) -> tuple[Prior, ...]:
        """Priors that are stated for this fit's coefficients, as priors on those of `basis`."""
        if not (self.ordered and isinstance(event := self.model.outcome, Event)):
            return priors
        if len(turned := tuple(filter(None, (_turned(item, event) for item in priors)))) < len(priors):
            raise BayesLogitError(
                "This event's coefficients have the opposite sign to the ordered model's, and a gamma or "
                "exponential prior can't be turned round. Use a normal with lb=0."
            )
        return turned

    @property
    def formula(self) -> str:
        """The formula, with any ``.`` written out."""
        return self.model.formula.text

    @property
    def family(self) -> Family:
        """The family and link."""
        return self.model.family

    @property
    def data(self) -> pd.DataFrame:
        """A copy of the rows used, in the model's own columns, as they were read, with any gaps."""
        return self.model.observed

    @property
    def seed(self) -> int:
        """The seed that gives these draws, whether or not one was passed."""
        return self.settings.seed

    @cached_property
    def idata(self) -> Any:
        """An ArviZ DataTree, under brms's names. Its groups of draws by rows are computed when read."""
        tree = build_tree(self.model, self.draws, self.diverging, self.settings.chains)
        # The tree may outlive the fit, and must not keep the fit's caches alive.
        return with_lazy_groups(tree, replace(self))

    def from_the_priors(self, seed: int | None = None) -> Draws:
        """As many draws from the priors, with one group of each term."""
        basis = self.basis
        few: dict[Part, int] = dict.fromkeys(basis.model.design.groups, 1)
        draws = draw_from_priors(
            basis.model, basis.priors, len(self.draws), self.generator("priors", seed), few
        )
        outcome = self.model.outcome
        return (
            yes_no_draws(basis.model, draws, outcome)
            if self.ordered and isinstance(outcome, Event)
            else draws
        )

    def parameters(self, variable: Any = None, regex: bool = False) -> dict[str, Floats]:
        """The draws of every parameter, or of those that are named or match a pattern."""
        design = self.model.design
        named = design.named(self.draws) | design.named_effects(self.draws)
        chosen = [] if variable is not None else list(named)
        for wanted in map(str, as_list(variable)):
            own = (
                matching(wanted, named) if regex else [n for n in named if wanted in (n, n.partition("[")[0])]
            )
            if not own:
                raise BayesLogitError(
                    f"No parameter matches {wanted!r}.{did_you_mean(wanted, named)} as_draws_df(fit) "
                    f"has them all."
                )
            chosen += own
        return {name: named[name] for name in chosen}

    def plot(self, variable: Any = None, *, regex: bool = False) -> Any:
        """Each parameter's density beside its chains' traces, as an array of axes.

        Without ``variable`` these are the coefficients and the SDs. At most 20 are drawn.
        """
        from bayeslogit.plots.traces import traces

        usual = [item.name for item in self.model.design.parameters if item.role < Role.SHARE]
        named = self.parameters(usual if variable is None else variable, regex and variable is not None)
        return traces({name: row.reshape(self.settings.chains, -1) for name, row in named.items()})

    def generator(self, purpose: str, seed: int | None) -> np.random.Generator:
        """Random numbers for one purpose, from ``seed`` or else from the fit's own."""
        entropy = self.seed if seed is None else whole_number("seed", seed, 0)
        return np.random.default_rng([entropy, zlib.crc32(purpose.encode())])

    def versions_of(self, chosen: Ints, count: int) -> Ints:
        """Which of ``count`` versions of the missing values each of some draws goes with."""
        return chosen % self.settings.draws % count

    @property
    def coefficients(self) -> dict[str, Floats]:
        """The draws of each row of `fixef`."""
        return self.model.design.named_coefficients(self.draws)

    def summary(self, width: float = 0.95, robust: bool = False) -> Summary:
        """The same as ``summary(fit)``."""
        summary = summarise(
            self.basis.model, self.basis.draws, self.settings, self.diagnostics, width, robust
        )
        if carried := carried_in(self.basis.stated_priors):
            others = joined([item.label for item in self.priors if item.stated != carried], 12)
            line = f"carried from {carried.text}{others and f'; new or learnt afresh: {others}'}"
            summary = replace(summary, header=(*summary.header, ("Priors", line)))
        if self.ordered is None:
            return summary
        heading, line = self.model.outcome.account(self.model.tallied.tallies.sum(axis=0))
        note = " The coefficients are the ordered model's; fixef() gives the event's."
        return replace(summary, header=(*summary.header, (heading, line)), footer=summary.footer + note)

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def _turned(stated: Prior, event: Event) -> Prior | None:
    """A prior on the ordered model's coefficient as one on the event's, or the other way round."""
    return stated.mirrored() if stated.class_ == ("Intercept" if event.upper else "b") else stated


def seen_as(fit: Fit, event: Event, label: str | None = None) -> Fit:
    """An ordered fit as a yes/no one, which the user may call ``label``.

    Its ``stated_priors`` are for a fit of the event alone. One intercept can't take those of the thresholds.
    """
    stated = (
        _turned(item, event) for item in fit.stated_priors if item.class_ not in ("Intercept", "carried")
    )
    return replace(
        fit,
        model=replace(yes_no_model(fit.model, event), words=replace(fit.model.words, outcome=label)),
        stated_priors=tuple(filter(None, stated)),
        draws=yes_no_draws(fit.model, fit.draws, event),
        ordered=fit,
    )


def once_per_fit[**P, T](compute: Callable[Concatenate[Fit, P], T]) -> Callable[Concatenate[Fit, P], T]:
    """Keep a function's answers for as long as the fit lives. Its other arguments must be hashable."""

    @wraps(compute)
    def remembering(fit: Fit, /, *args: P.args, **kwargs: P.kwargs) -> T:
        if (key := (compute, args, *kwargs.items())) not in fit._answers:
            with one_blas_thread():
                fit._answers[key] = compute(fit, *args, **kwargs)
        return fit._answers[key]

    return remembering


@once_per_fit
def with_merged_rows(fit: Fit) -> Fit:
    """For tests that need only totals, the same draws on `Model.merged`."""
    return fit if fit.model.merged is fit.model else replace(fit, model=fit.model.merged)


def as_fit(fit: object) -> Fit:
    """The argument, if it is a `Fit`."""
    if not isinstance(fit, Fit):
        raise BayesLogitError(
            f"Expected a fit from brm(), not {type(fit).__name__}. Check the order of the arguments."
        )
    return fit


def as_posterior(fit: Fit, job: str) -> Fit:
    """The argument, if it is a `Fit` that has seen the outcome."""
    if as_fit(fit).settings.prior_only:
        raise BayesLogitError(
            f"{job} needs a posterior, and this fit has prior draws only. Refit without sample_prior."
        )
    return fit
