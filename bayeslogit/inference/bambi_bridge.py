"""The same model as a ``bambi.Model``, and draws from bambi's own ``fit``."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayeslogit import limits
from bayeslogit.arrays import Bools
from bayeslogit.errors import BayesLogitError
from bayeslogit.inference.run import Job
from bayeslogit.model.centring import Centring
from bayeslogit.model.linear import Draws
from bayeslogit.model.model import Model
from bayeslogit.priors.distributions import Distribution
from bayeslogit.priors.matching import Assignment
from bayeslogit.words import kept_apart

_IN_PYMC = {
    "normal": ("Normal", "mu", "sigma"),
    "student_t": ("StudentT", "nu", "mu", "sigma"),
    "cauchy": ("Cauchy", "alpha", "beta"),
    "logistic": ("Logistic", "mu", "s"),
    "double_exponential": ("Laplace", "mu", "b"),
    "exponential": ("Exponential", "lam"),
    "gamma": ("Gamma", "alpha", "beta"),
    "flat": ("Flat",),
}
_RESERVED = ("p", "n", "offset", "trials", "exposure", "True", "False", "None", "chain", "draw")


class Bridge(NamedTuple):
    """The model, bambi's name for each coefficient and each group term, and how its columns were centred."""

    model: Any
    coefficients: list[str]
    groups: list[str]
    centring: Centring


def build_bridge(model: Model, priors: Sequence[Assignment]) -> Bridge:
    """Give bambi our design columns under plain names, so that it can't code or transform them
    differently.
    """
    import bambi

    _refuse_what_bambi_lacks(model)
    design, predictors = model.design, model.predictors
    # bambi can centre the intercept itself, but only on the mean of rows.
    bambi_centres = model.formula.centred and not np.ptp(model.people)
    centring = Centring([replace(priors[0], includes=()), *priors[1:]] if bambi_centres else priors)
    typed = [model.outcome.name, *design.coefficient_names, *design.groupings]
    typed += [f"{term.columns[0].name}_by_{term.grouping.name}" for term in design.groups]
    cleaned = (re.sub(r"\W", "_", name, flags=re.ASCII).strip("_") for name in typed)
    plain = iter(kept_apart((name if name[:1].isalpha() else f"x{name}" for name in cleaned), _RESERVED))
    outcome = next(plain)
    frame: dict[str, Any] = {outcome: model.response.successes.astype(int)}
    coefficients = [next(plain) for _ in design.columns]
    terms, stated = ["1" if model.formula.intercept else "0"], {}
    for column, name, values, item in zip(
        design.columns, coefficients, centring.centre(predictors.matrix.copy()), priors, strict=False
    ):
        if column.product:
            frame[name] = values
            terms.append(name)
        stated[name if column.product else "Intercept"] = _prior(item.distribution)
    if model.formula.intercept:
        coefficients[0] = "Intercept"
    factors = {name: next(plain) for name in design.groupings}
    groups = []
    for term, rows, item in zip(design.groups, predictors.groups, priors[len(coefficients) :], strict=True):
        factor, slope = factors[term.grouping.name], next(plain)
        frame[factor] = pd.Categorical.from_codes(rows.codes, term.grouping.labels, ordered=True)
        if rows.values is not None:
            frame[slope] = rows.values[0]
        terms.append(f"(1|{factor})" if rows.values is None else f"(0 + {slope}|{factor})")
        groups.append(f"{'1' if rows.values is None else slope}|{factor}")
        stated[groups[-1]] = bambi.Prior("Normal", mu=0, sigma=_prior(item.distribution))
    if predictors.offset is not None:
        frame["exposure"] = predictors.offset
        terms.append("offset(exposure)")
    if model.formula.trials:
        frame["trials"] = model.response.trials.astype(int)
    built = bambi.Model(
        f"{f'p({outcome}, trials)' if model.formula.trials else outcome} ~ {' + '.join(terms)}",
        pd.DataFrame(frame),
        family="binomial" if model.formula.trials else "bernoulli",
        link=model.family.link,
        priors=stated,
        auto_scale=False,
        center_predictors=bambi_centres,
    )
    return Bridge(built, coefficients, groups, centring)


def _refuse_what_bambi_lacks(model: Model) -> None:
    design = model.design
    cells = len(model.data) * sum(len(term.grouping) for term in design.groups)
    lacking = {
        "weights()": model.formula.weights is not None,
        "mo()": bool(design.monotonic),
        "correlated group effects (write || for uncorrelated ones)": any(
            len(t.columns) > 1 for t in design.groups
        ),
        "this many groups, since it holds rows by groups in memory": cells > limits.ARRAY_CELLS,
    }
    if named := [name for name, present in lacking.items() if present]:
        raise BayesLogitError(
            f"bambi can't express {' or '.join(named)}. Use the default engine for this model."
        )


def _prior(law: Distribution) -> Any:
    import bambi
    import pymc

    name, *parameters = _IN_PYMC[law.name]
    arguments = dict(zip(parameters, map(float, law.parameters), strict=True))
    if law.high == np.inf and law.low == (0 if name in ("Exponential", "Gamma") else -np.inf):
        return bambi.Prior(name, **arguments)
    if name == "Flat":
        if law.is_proper:
            return bambi.Prior("Uniform", lower=law.low, upper=law.high)
        if (law.low, law.high) != (0, np.inf):
            raise BayesLogitError(
                "bambi can't express a flat prior with this one bound. Use the default engine."
            )
        return bambi.Prior("HalfFlat")
    if law.high == np.inf and law.low == 0 == law.centre and name in ("Normal", "StudentT"):
        return bambi.Prior(f"Half{name}", **{key: value for key, value in arguments.items() if key != "mu"})
    lower, upper = (bound if np.isfinite(bound) else None for bound in (law.low, law.high))

    def truncated(label: str, dims: Any = None, shape: Any = None, **_: Any) -> Any:
        return pymc.Truncated(
            label, getattr(pymc, name).dist(**arguments), lower, upper, dims=dims, shape=shape
        )

    return bambi.Prior(f"Truncated{name}", dist=truncated, **arguments)


def sample_with_bambi(model: Model, bridge: Bridge, job: Job, tune: int, shown: bool) -> tuple[Draws, Bools]:
    """Draws from PyMC's NUTS, and which of them diverged."""
    try:
        trace = bridge.model.fit(
            draws=job.draws,
            tune=tune,
            chains=job.chains,
            cores=job.cores,
            inference_method="pymc",
            # The default jitter strands chains where bambi clips probabilities, given raw units.
            init="adapt_diag",
            random_seed=int(job.rng.integers(2**31)),
            nuts={"target_accept": 0.95 if bridge.groups else 0.9},
            progressbar=shown,
            compute_convergence_checks=False,
        )
    except ValueError as error:
        # This is what Ctrl-C becomes during PyMC's tuning.
        if "Not enough samples" in str(error):
            raise KeyboardInterrupt from None
        raise
    posterior = trace["posterior"]
    if (posterior.sizes["chain"], posterior.sizes["draw"]) != (job.chains, job.draws):
        # PyMC turns Ctrl-C into a shorter trace.
        raise KeyboardInterrupt

    def flat(name: str) -> Any:
        return posterior[name].to_numpy().reshape(job.total, -1)

    coefficients = bridge.centring.reported(np.hstack([flat(name) for name in bridge.coefficients]))
    sds = np.hstack([np.empty((job.total, 0)), *(flat(f"{name}_sigma") for name in bridge.groups)])
    effects = []
    for name, term in zip(bridge.groups, model.design.groups, strict=True):
        present = pd.Index(posterior[posterior[name].dims[-1]].to_numpy())
        effects.append(
            flat(name).T[present.get_indexer(term.grouping.labels)][None].astype(np.float32, order="C")
        )
    return Draws(coefficients, sds, (), (), tuple(effects)), trace["sample_stats"][
        "diverging"
    ].to_numpy().ravel()
