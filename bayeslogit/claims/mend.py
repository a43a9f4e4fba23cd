"""Adding the terms that the data call for."""

import itertools
from contextlib import suppress
from dataclasses import replace

from bayeslogit.arguments import whole_number
from bayeslogit.checks.assumptions import ONE_THRESHOLD, about_lumps, assumption
from bayeslogit.checks.misfit import Finding, misfit_of
from bayeslogit.checks.remedies import Draft
from bayeslogit.checks.steady import steadiness_of
from bayeslogit.claims.approximation import approximate, extended
from bayeslogit.claims.relaxation import own_threshold_failures
from bayeslogit.errors import BayesLogitError
from bayeslogit.fitting.brm import fit_model
from bayeslogit.fitting.fit import Fit, as_posterior
from bayeslogit.phrases.labels import outcome_label
from bayeslogit.words import counted, joined
from bayeslogit.work import progress


def mend(fit: Fit, *, max_terms: int = 30, refresh: int | None = None) -> Fit:
    """Refit with the smooths, interactions and group means that the data call for, and print them.

    It adds the term for `check`'s strongest failure, tests again, and so on, up to ``max_terms`` times. It
    uses only the model's own columns. A fit that needs nothing comes back as it is. Where one slope doesn't
    serve all thresholds, an `event` comes back as a fit of that yes/no outcome alone.

    >>> bl.mend(fit) is fit
    The data call for no other term.
    True
    """
    most = whole_number("max_terms", max_terms, 1, 1000)
    exact = current = as_posterior(fit, "mend()")
    lines: list[str] = []
    with progress("Mending", most, refresh != 0) as bar:
        while True:
            step = _next_step(current) if len(lines) < most else None
            if step is not None:
                current, line = step
                lines.append(line)
                bar.update()
            elif current is exact:
                break
            else:
                # Terms are chosen on approximations, so the exact fit is tested once more.
                basis = current.basis
                exact = current = fit.viewing(
                    fit_model(basis.model, basis.stated_priors, fit.settings, fit.cores, refresh)
                )
    print(_account(fit, exact, lines, stopped=len(lines) == most))
    return exact


def _next_step(fit: Fit) -> tuple[Fit, str] | None:
    """The strongest failure that a term can answer: the fit with that term, and the reason."""
    draft = Draft.of(fit)
    # A claim about any one column could be refused, so each gets the tests that such a claim would.
    own = (item for name in fit.model.settable for item in own_threshold_failures(fit, [name]))
    for finding in itertools.chain(misfit_of(fit).failures, own):
        if (changed := draft.answering(finding)) != draft and (
            model := extended(fit, changed.text, changed.alone)
        ):
            with suppress(BayesLogitError):  # under flat priors the term may leave no posterior
                return approximate(fit, model), _reason(fit, finding, draft, changed)
    return None


def _reason(fit: Fit, finding: Finding, before: Draft, after: Draft) -> str:
    if after.alone:
        terms = joined(replace(after, alone=False).added_since(before))
        return (
            f"Fitted {outcome_label(fit.model)} as a yes/no outcome of its own{terms and f', with {terms}'}: "
            "the "
            f"model assumed {assumption(fit.model, finding)}."
        )
    gone = before.added_since(after)
    instead = f" in place of {joined(gone)}" if gone else ""
    return (
        f"Added {joined(after.added_since(before))}{instead}: the model assumed "
        f"{assumption(fit.model, finding)}."
    )


def _account(fit: Fit, mended: Fit, lines: list[str], stopped: bool) -> str:
    misfit = misfit_of(mended)
    if lines:
        lines = [*lines, f"The formula is now {mended.formula}"]
        if any(item.stated and item.target.class_ == "b" for item in fit.priors):
            lines.append(
                "Your priors stay on the slopes that remain, and new slopes get the default's scale."
            )
    if misfit.lumps:
        lines.append("No term mends this: {} {}.".format(*about_lumps(mended.model, misfit.lumps)))
    if (steady := steadiness_of(mended)) and steady.failed:
        lines.append(f"{steady.fact} {steady.step}.")
    if left := [item for item in misfit.failures if item.names]:
        cause = "It stopped at max_terms" if stopped else "No term can answer the rest"
        lines.append(f"{cause}, with {counted(len(left), 'test')} still failing; check(fit) lists them.")
        lines += [ONE_THRESHOLD] * any(item.kind == "thresholds" for item in left)
    return "\n".join(lines) or "The data call for no other term."
