"""The one gate: a number goes into a sentence or a decision table only if the model can carry it.

Where the data contradict an assumption, the number is worked out again with that assumption relaxed, and set
against the same approximation of the model as it stands.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from bayeslogit.arrays import Bools, Floats, mean_and_interval
from bayeslogit.checks.assumptions import about_lumps, assumption
from bayeslogit.checks.lumps import Lumps
from bayeslogit.checks.misfit import misfit_of
from bayeslogit.checks.pp_check import pp_check
from bayeslogit.checks.steady import steadiness_of
from bayeslogit.claims.pressed import Pressed
from bayeslogit.claims.relaxation import Cause, Part, Relaxation
from bayeslogit.claims.subgroups import Subgroups
from bayeslogit.errors import BayesLogitError
from bayeslogit.fitting.fit import Fit, as_fit
from bayeslogit.predictions.prediction import Request
from bayeslogit.words import (
    Twofold,
    amount,
    counted,
    decimals_for,
    decimals_to_separate,
    joined,
    percent,
    points,
)

_WIDER = 1.5
_OF_ITS_SIZE = 0.1
_OF_THE_RATES = 0.02
_MOST_SUSPECTS = 5
_FEWEST_DRAWS = 40
UNRELIABLE = "Don't rely on this: the model behind it failed a check."


class Number(NamedTuple):
    """One number of a claim. ``rate`` is the mean of the chances that a gap compares."""

    label: str
    kind: Literal["chance", "gap", "count"]
    draws: Floats
    rate: float = 0.0


@dataclass(frozen=True)
class Doubt:
    """Why a number can't be given, and what to do. Of several, the one with the highest ``rank`` is told."""

    fact: str
    step: str
    rank: tuple[bool, float] = (False, 0.0)

    def __str__(self) -> str:
        return f"{self.fact} {self.step}."

    @property
    def warning(self) -> str:
        """What a result that is given anyway must carry."""
        return Twofold(f"Don't rely on this. {self.fact}", UNRELIABLE)

    def raise_unless(self, force: bool) -> str:
        """Refuse; with ``force``, return the warning that the sentence must carry."""
        if not force:
            raise BayesLogitError(f"{self} Or pass force=True to get the result with this caveat in it.")
        return " " + self.warning


def flaw_in(fit: Fit) -> Doubt | None:
    """Why nothing at all from this fit should be handed on."""
    if as_fit(fit).settings.prior_only:
        return Doubt("This comes from the prior only, not from the data.", "Refit without sample_prior")
    if not fit.diagnostics.ok:
        return Doubt(str(fit.diagnostics), "Fix that first")
    if (
        fit.model.formula.weights
        and (lumps := misfit_of(fit).lumps)
        and (lumps.inflation < 1 or fit.model.has_fractions)
    ):
        return Doubt(*about_lumps(fit.model, lumps))
    if not pp_check(fit).ok:
        # Its counts stay out of the sentence, since they hold people who may be withheld.
        advice = "Look for a prior at odds with the data, or a missing intercept or group term"
        return Doubt("The fit fails the bars check: it misses how common the outcome is.", advice)
    return None


def require_sound(request: Request, force: bool, observed_rates: bool = False) -> str:
    """Refuse a flawed fit, or with ``force`` return its warning.

    A result with ``observed_rates`` also needs rows that are counts of people, whatever the model's shape.
    """
    if request.ndraws is not None and len(request.chosen) < _FEWEST_DRAWS:
        raise BayesLogitError(
            f"ndraws must be at least {_FEWEST_DRAWS} to give an interval, not {request.ndraws}."
        )
    request.fit.model.yes_no()
    if flaw := flaw_in(fit := request.fit):
        return flaw.raise_unless(force)
    if (
        observed_rates
        and (lumps := misfit_of(fit).lumps)
        and lumps.kind != "spread"
        and lumps.inflation > _WIDER**2
    ):
        return Doubt(*about_lumps(fit.model, lumps)).raise_unless(force)
    return ""


def require_a_steady_rate(fit: Fit, force: bool) -> str:
    """For a claim that builds up over periods: refuse if the model misses how the rate changes with them."""
    if (found := steadiness_of(fit)) and found.failed and found.size > _OF_THE_RATES:
        return Doubt(found.fact, found.step).raise_unless(force)
    return ""


def worst(doubts: dict[int, Doubt]) -> Doubt | None:
    """The one to tell, if there are any."""
    return max(doubts.values(), key=lambda doubt: doubt.rank, default=None)


def refuse_any(doubts: dict[int, Doubt], force: bool) -> str:
    """For a claim that stands or falls as one: refuse on its worst doubt, or return that warning."""
    return doubt.raise_unless(force) if (doubt := worst(doubts)) else ""


def doubts_about(
    fit: Fit,
    numbers: Sequence[Number],
    again: Callable[[Fit], Floats],
    about: Sequence[str] = (),
    subgroups: Subgroups | None = None,
    counts_only_if: Callable[[Floats, Floats], Bools] | None = None,
) -> dict[int, Doubt]:
    """The numbers that the model can't carry, by position.

    ``again`` gives their draws, numbers by draws, under another fit. ``about`` are the columns that the claim
    is about. ``counts_only_if`` takes their draws before and after, and says which numbers are really
    claimed.
    """
    if fit.settings.prior_only or not fit.diagnostics.ok:
        return {}
    relaxation = Relaxation.of(fit, about, subgroups)
    if not (relaxation.parts or relaxation.lumps or relaxation.pressed):
        return {}
    before, relaxed = again(relaxation.baseline), relaxation.fit
    try:
        after = again(relaxed)
    except BayesLogitError as error:
        # The new term is undefined at a value in the claim, so nothing vouches for the old one there.
        fact = (
            f"{_contradicted(relaxation, relaxation.parts[0])} The claim can't be tested without it: {error}"
        )
        return dict.fromkeys(range(len(numbers)), Doubt(fact, "Keep to values like those in the data"))
    failing = _failing(numbers, before, after)
    if counts_only_if:
        failing &= counts_only_if(before, after)
    if not failing.any():
        return {}
    causes = _causes(relaxation, about, again, before)
    sizes = _effect(before, after) / (before.std(axis=1) + 1e-12)
    return {
        row: replace(
            _doubt(relaxation, causes[row], _change(numbers[row], before[row], after[row])),
            rank=(numbers[row].kind == "gap", sizes[row]),
        )
        for row in np.flatnonzero(failing).tolist()
    }


def _effect(before: Floats, after: Floats) -> Floats:
    """How far each number moves, or its spread grows, scaled so that the old spread limits both."""
    growth = (after.std(axis=1) - before.std(axis=1)) / (_WIDER - 1)
    return np.maximum(np.abs(after.mean(axis=1) - before.mean(axis=1)), growth)


def _failing(numbers: Sequence[Number], before: Floats, after: Floats) -> Bools:
    centre, spread = before.mean(axis=1), before.std(axis=1)
    # A chance of 95% is as much about the 5% who don't.
    size = np.where(
        [number.kind == "chance" for number in numbers], np.minimum(centre, 1 - centre), np.abs(centre)
    )
    rates = np.array([min(number.rate, 1 - number.rate) for number in numbers])
    matters = np.maximum(_OF_ITS_SIZE * size, _OF_THE_RATES * rates)
    moved = np.abs(after.mean(axis=1) - centre) > np.maximum(spread, matters)
    return moved | (after.std(axis=1) > _WIDER * spread + 1e-12)


def _change(number: Number, before: Floats, after: Floats) -> str:
    """The number as it is, and as it would be. The approximation supplies only the difference."""
    now = mean_and_interval(number.draws)
    growth = after.std() / max(float(before.std()), 1e-12)
    then = now[0] + after.mean() - before.mean() + growth * (now - now[0])
    if number.kind != "gap" and not 0 < then[1] < then[2] < (1 if number.kind == "chance" else np.inf):
        then = mean_and_interval(after)
    places = max(decimals_for(number.rate or now[0]), decimals_to_separate(*now[1:]))
    if number.kind == "gap":
        texts, unit = [points(value, places) for value in (*then, *now)], " points"
        unit = " point" if texts[0].lstrip("-") == "1" else unit
    elif number.kind == "chance":
        texts, unit = [percent(value, places) for value in np.clip([*then, *now], 0, 1)], ""
    else:
        texts, unit = [amount(round(max(value, 0))) for value in (*then, *now)], ""
    return "{} is about {}{unit} (95% interval {} to {}), not {} ({} to {})".format(
        number.label, *texts, unit=unit
    )


def _causes(
    relaxation: Relaxation, about: Sequence[str], again: Callable[[Fit], Floats], before: Floats
) -> list[Cause]:
    """For each number, the relaxed assumption that changes it most on its own, among the first few."""
    parts = sorted(relaxation.parts, key=lambda part: not set(part.finding.names) & set(about))
    suspects: list[Cause] = [*parts[:_MOST_SUSPECTS], *filter(None, [relaxation.lumps, relaxation.pressed])]
    effects = np.zeros((len(suspects), len(before)))
    for effect, suspect in zip(effects, suspects, strict=True) if len(suspects) > 1 else ():
        with suppress(BayesLogitError):
            effect[:] = _effect(before, again(relaxation.with_only(suspect)))
    return [suspects[index] for index in effects.argmax(axis=0)]


def _doubt(relaxation: Relaxation, cause: Cause, change: str) -> Doubt:
    model, subgroups = relaxation.original.model, relaxation.subgroups
    if isinstance(cause, Pressed):
        fact = f"The default prior is too tight for {joined(cause.labels)}. With a wider one, {change}."
        return Doubt(fact, cause.step)
    if isinstance(cause, Lumps):
        fact, step = about_lumps(model, cause)
        return Doubt(f"{fact} Allowing for that, {change}.", step)
    others = f" and {counted(len(relaxation.parts) - 1, 'other term')}" if len(relaxation.parts) > 1 else ""
    fact = f"{_contradicted(relaxation, cause)} With {cause.term}{others}, {change}."
    if subgroups is None:
        return Doubt(fact, "mend(fit) returns a fit with the terms that the data call for")
    call, family = f"update(fit, {relaxation.draft.text!r}", ", family='bernoulli'" * relaxation.draft.alone
    if not subgroups.outside:
        return Doubt(fact, f"Refit with {call}{family})")
    columns = joined([repr(name) for name in subgroups.outside])
    return Doubt(
        fact,
        f"Refit with {call}, data{family}), with the subgroups in data as {columns}",
    )


def _contradicted(relaxation: Relaxation, part: Part) -> str:
    return (
        f"The model assumes {assumption(relaxation.original.model, part.finding)}, and the data contradict "
        "that."
    )
