"""Posteriors that nothing but a long-tailed prior keeps finite, where NUTS would run for many minutes."""

import numpy as np

from bayeslogit.inference.density import Density
from bayeslogit.priors.matching import by_name
from bayeslogit.words import joined

# A Student-t with no more degrees of freedom than this has no variance.
_ENDLESS = 2
_FAR = 4


def unbounded(density: Density) -> str:
    """What the data put no limit on, and the prior that would mend that; or nothing."""
    likelihood, priors = density.likelihood, density.parameters.scalar_priors
    loose = [
        (term.rows.codes, item.target.group, item.label)
        for term in likelihood.varying
        if term.rows and term.rows.values is None
        if (item := by_name(priors)[term.part.scales[0]]).distribution.convexity
    ]
    for codes, group, label in loose:
        if (np.abs(np.bincount(codes, likelihood.extremes)) == np.bincount(codes)).all():
            return (
                f"each {group} has one outcome throughout, so the data put no upper limit on {label}; "
                f"leave that term out and give each {group} one row, or state "
                f"prior('normal(0, 1)', class_='sd', group={group!r})"
            )
    if loose and _is_separated(density):
        return (
            "the model tells every row's outcome, so the data hardly limit "
            f"{joined([label for *_, label in loose])}; leave out any predictor that gives the outcome away, "
            "or state prior('normal(0, 1)', class_='sd'), with no slope's prior wider than its default"
        )
    for item, error in zip(priors, np.linalg.norm(density.root, axis=1), strict=False):
        law = item.distribution
        has_no_variance = law.name == "cauchy" or (law.name == "student_t" and law.parameters[0] <= _ENDLESS)
        if has_no_variance and item.target.class_ == "b" and error * item.target.unit > _FAR:
            return (
                f"the data put no limit on {item.label}, and under {law} its posterior's tail is too long to "
                "sample; make that prior normal, or leave it at the default"
            )
    return ""


def _is_separated(density: Density) -> bool:
    """Whether, at the centre of the posterior, each row's own outcome is more likely than not."""
    likelihood, found = density.likelihood, density.evaluate(np.zeros((1, density.size)), value=False)
    common = density.parameters.constrain(found.free).common
    eta = likelihood.eta(common, found.effects)
    return bool(likelihood.family.surprise(eta, likelihood.cuts(common), likelihood.coded).max() < np.log(2))
