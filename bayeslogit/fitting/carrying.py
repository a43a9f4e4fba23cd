"""Turning a fit into the next one's prior."""

import numpy as np

from bayeslogit.arguments import finite_number
from bayeslogit.errors import BayesLogitError
from bayeslogit.fitting.fit import Fit, as_posterior
from bayeslogit.model.earlier import checksum, coded_in_full, fingerprints, references_of, terms_of
from bayeslogit.model.model import Model
from bayeslogit.model.parts.monotonic import Monotonic
from bayeslogit.priors.carried import Carried

_DRAWS_FOR_EACH = 10


def prior_from_fit(fit: Fit, widen: float = 1) -> Carried:
    """Last year's posterior as this year's ``prior=``, alone or in a list with priors for what is new.

    The coefficients get a joint normal with the posterior's means and correlations, and ``scale()`` and its
    kin keep the old fit's scales. ``widen`` multiplies every SD, to allow for change. `get_prior` and the
    new fit's summary say which coefficients are new. Don't use it on any row that the old fit has seen.

    Thresholds, the wiggles of ``s()`` and each group's own effect are learnt afresh. If the same groups come
    again, so are their SD and the coefficients that only differ between them, which would count twice.

    >>> earlier = bl.prior_from_fit(bl.update(fit, newdata=people.iloc[::2]))
    >>> set(bl.get_prior(fit.formula, people.iloc[1::2], prior=earlier)["source"])
    {'earlier fit'}
    """
    if as_posterior(fit, "prior_from_fit()").ordered:
        raise BayesLogitError("prior_from_fit() takes the ordered fit itself, not an event() of it.")
    if not 0.01 <= finite_number("widen", widen) <= 1000:
        raise BayesLogitError(f"widen multiplies the SDs, so it must be from 0.01 to 1,000, not {widen!r}.")
    if not fit.diagnostics.ok:
        raise BayesLogitError(f"{fit.diagnostics} Fix that before carrying it forward.")
    model, design = fit.model, fit.model.design
    places = [i for i, c in enumerate(design.unpenalised) if c.product or not model.family.has_thresholds]
    if len(fit.draws) < _DRAWS_FOR_EACH * len(places):
        raise BayesLogitError(
            f"The correlations of {len(places):,} coefficients need {_DRAWS_FOR_EACH * len(places):,} draws. "
            "Refit with a larger iter."
        )
    slopes, names = design.slopes(fit.draws)[places], [design.unpenalised[i].name for i in places]
    covariance = np.atleast_2d(np.cov(slopes)) * widen**2 if places else np.empty((0, 0))
    means = {str(atom.node) for atom in design.atoms if atom.grouping}
    return Carried(
        fit.formula,
        "carried",
        link=model.family.link,
        outcome=model.outcome.phrase,
        columns=tuple(names),
        means=tuple(slopes.mean(axis=1).tolist()),
        covariance=tuple(map(tuple, covariance.tolist())),
        others=_on_their_own(fit, widen),
        groups=tuple((name, fingerprints(grouping)) for name, grouping in design.groupings.items()),
        between=tuple((name, _between(model, name)) for name in design.groupings),
        learned=tuple((key, tuple(values)) for key, values in design.learned.items() if key not in means),
        references=tuple(references_of(design).items()),
        terms=terms_of(design),
        whole=coded_in_full(design),
        rows=checksum(model),
    )


def _on_their_own(fit: Fit, widen: float) -> tuple[tuple[str, str], ...]:
    """A distribution with the posterior's mean and spread, for SDs of groups and the parts of ``mo()``."""
    found, values = [], fit.draws.values
    for target in (item.target for item in fit.priors):
        if target.class_ == "sd":
            mean, sd = values[target.name].mean(), values[target.name].std() * widen
            shape = max(float(mean / sd) ** 2, 1)
            found.append((target.name, f"gamma({shape:.6g}, {shape / mean:.6g})"))
    for part in fit.model.design.parts:
        if isinstance(part, Monotonic):
            slope, *steps = part.parameters
            size, shares = values[slope.name], fit.draws.of(steps)
            # The two priors are independent, so each is widened until no mix of them is too sure.
            known = np.linalg.lstsq(shares, size)[0] @ shares.T
            stretch = widen**2 * (1 + known.std() / size.std())
            found.append((slope.name, f"normal({size.mean():.6g}, {size.std() * stretch**0.5:.6g})"))
            if len(steps) > 1:
                means = shares.mean(axis=0)
                total = means @ (1 - means) / shares.var(axis=0).sum() / stretch - 1
                alpha = ", ".join(f"{value:.6g}" for value in np.maximum(total * means, 1))
                found.append((part.simplex, f"dirichlet({alpha})"))
    return tuple(found)


def _between(model: Model, grouping: str) -> tuple[str, ...]:
    """The columns that are learnt by comparing groups: they hardly vary within one, or their effect does."""
    design, codes = model.design, model.design.groupings[grouping].codes(model.data)
    varying = {c.name for term in design.groups if term.grouping.name == grouping for c in term.varying}
    sizes, found = np.bincount(codes), []
    for column, values in zip(design.unpenalised, model.predictors.matrix, strict=False):
        within = values - (np.bincount(codes, values) / np.maximum(sizes, 1))[codes]
        freedom = max(len(codes) - int((sizes > 0).sum()), 1)
        if column.name in varying or within @ within / freedom <= values.var() / 2 + 1e-12:
            found.append(column.name)
    return tuple(found)
