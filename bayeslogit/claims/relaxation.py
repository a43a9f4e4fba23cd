"""A fit's model with every contradicted assumption relaxed at once, since small biases can add up."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from bayeslogit.checks.lumps import Lumps
from bayeslogit.checks.misfit import Finding, misfit_of, own_threshold, threshold_findings
from bayeslogit.checks.remedies import Draft
from bayeslogit.claims.approximation import approximate, extended
from bayeslogit.claims.pressed import Pressed, pressed_priors
from bayeslogit.claims.subgroups import OWN_FALSE_ALARMS, Subgroups
from bayeslogit.fitting.fit import Fit, once_per_fit
from bayeslogit.model.model import Model
from bayeslogit.words import joined

_MOST_TERMS = 30


class Part(NamedTuple):
    """A failed test, the change that answers it, and the term that this adds."""

    finding: Finding
    change: Callable[[Draft], Draft]
    term: str


type Cause = Part | Lumps | Pressed


@dataclass(frozen=True, eq=False)
class Relaxation:
    """``subgroups`` is there if the claim's own subgroups need a term that `mend` would not add."""

    original: Fit
    parts: list[Part]
    draft: Draft
    subgroups: Subgroups | None

    @classmethod
    def of(cls, fit: Fit, about: Sequence[str], subgroups: Subgroups | None) -> Relaxation:
        """Where there are too many failures to answer, those ``about`` the claim's columns come first."""
        start, findings = Draft.of(fit), [item for item in misfit_of(fit).failures if item.names]
        findings += own_threshold_failures(fit, about)
        if len(findings) > _MOST_TERMS:
            findings = sorted(findings, key=lambda item: not set(item.names) & set(about))[:_MOST_TERMS]
        draft, parts = _answers(start, findings, lambda _: True)
        if parts and not _extended(fit, draft.text, draft.alone):
            draft, parts = _answers(
                start, findings, lambda changed: extended(fit, changed.text, changed.alone) is not None
            )
        # Where groups differ, a varying effect answers it better than a term for each.
        varying = [set(part.finding.names) for part in parts if part.finding.kind == "varies"]
        if subgroups and set(subgroups.finding.names) not in varying:
            changed, term = subgroups.relax(draft), joined(subgroups.relax(start).added_since(start))
            if changed != draft and extended(fit, changed.text, changed.alone, subgroups.outside):
                return cls(fit, [Part(subgroups.finding, subgroups.relax, term), *parts], changed, subgroups)
        return cls(fit, parts, draft, None)

    @cached_property
    def lumps(self) -> Lumps | None:
        """Counts that vary too much only for want of a term are no fault of the rows."""
        lumps = misfit_of(self.original).lumps
        if lumps and lumps.kind == "spread" and self.parts:
            return misfit_of(self._approximation(self.draft)).lumps
        return lumps

    @property
    def pressed(self) -> Pressed | None:
        """The default priors to widen."""
        return pressed_priors(self.original)

    @property
    def baseline(self) -> Fit:
        """The approximation with nothing relaxed."""
        return _remembered(self.original, None, False, 1, ())

    @property
    def fit(self) -> Fit:
        """The approximation with everything relaxed."""
        return self._approximation(self.draft, self.lumps.inflation if self.lumps else 1, self.pressed)

    def with_only(self, cause: Cause) -> Fit:
        """The approximation with one thing relaxed."""
        start = Draft.of(self.original)
        if isinstance(cause, Part):
            return self._approximation(cause.change(start))
        if isinstance(cause, Pressed):
            return self._approximation(start, pressed=cause)
        return self._approximation(start, cause.inflation)

    def _approximation(self, draft: Draft, inflation: float = 1, pressed: Pressed | None = None) -> Fit:
        """Remembered, unless it has columns that came with the claim."""
        fit, outside = self.original, self.subgroups.outside if self.subgroups else None
        formula = None if draft == Draft.of(fit) else draft.text
        loose = pressed.names if pressed else ()
        if outside and formula:
            return approximate(fit, extended(fit, formula, draft.alone, outside), inflation, loose)
        return _remembered(fit, formula, draft.alone, inflation, loose)


@once_per_fit
def _remembered(fit: Fit, formula: str | None, alone: bool, inflation: float, loose: tuple[str, ...]) -> Fit:
    return approximate(fit, _extended(fit, formula, alone) if formula else None, inflation, loose)


@once_per_fit
def _extended(fit: Fit, formula: str, alone: bool) -> Model | None:
    return extended(fit, formula, alone)


def own_threshold_failures(fit: Fit, about: Sequence[str]) -> list[Finding]:
    """A claim about an `event` gets one more set of tests, of its own columns at its own threshold.

    Half of the false alarms go to those columns alone, and half to their pairs with others.
    """
    tested = threshold_findings(fit, own_threshold(fit), about) if about else []
    own = [item for item in tested if set(item.names) & set(about) and not np.isnan(item.p_value)]
    counts = Counter(len(item.names) > 1 for item in own)
    return [
        item for item in own if item.p_value * counts[len(item.names) > 1] * len(counts) < OWN_FALSE_ALARMS
    ]


def _answers(
    start: Draft, findings: list[Finding], allowed: Callable[[Draft], bool]
) -> tuple[Draft, list[Part]]:
    draft, parts = start, []
    for finding in findings:
        change = partial(Draft.answering, finding=finding)
        if (changed := change(draft)) != draft and allowed(changed):
            parts.append(Part(finding, change, joined(change(start).added_since(start))))
            draft = changed
    return draft, parts
