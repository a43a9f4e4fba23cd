"""The same model as a ``bambi.Model``, and draws from bambi's own ``fit``."""

import re
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayeslogit import limits
from bayeslogit.arrays import Bools, Floats
from bayeslogit.errors import BayesLogitError
from bayeslogit.families.links import OFFERED
from bayeslogit.inference.run import Job
from bayeslogit.model.centring import Centring
from bayeslogit.model.model import Model
from bayeslogit.model.parts.part import Draws, Values
from bayeslogit.model.reporting import reported_draws
from bayeslogit.priors.distributions import Distribution
from bayeslogit.priors.in_bambi import IN_PYMC
from bayeslogit.priors.matching import Assignment, by_name
from bayeslogit.words import kept_apart

_THRESHOLD = "threshold"
_RESERVED = (_THRESHOLD, "p", "n", "offset", "trials", "exposure", "True", "False", "None", "chain", "draw")


class Bridge(NamedTuple):
    """The model, bambi's name for each parameter and group term, and how its columns were centred."""

    model: Any
    names: dict[str, str]
    centring: Centring


def build_bridge(model: Model, priors: Sequence[Assignment]) -> Bridge:
    """Give bambi our design columns under plain names, so that it can't code or transform them anew."""
    import bambi

    refuse_what_bambi_lacks(model)
    design, predictors, named = model.design, model.predictors, by_name(priors)
    # bambi can centre the intercept itself, but only on the mean of rows.
    bambi_centres = model.formula.centred and not (np.ptp(model.people) or model.family.has_thresholds)
    bambi_centres &= not any(item.source == "earlier fit" for item in priors)
    centring = model.centring(p for p in priors if not (bambi_centres and p.target.is_centred_intercept))
    typed = [model.outcome.name, *(column.name for column in design.columns), *design.groupings]
    typed += [f"{term.effects[0]}_by_{term.grouping.name}" for term in design.groups]
    cleaned = (re.sub(r"\W", "_", name, flags=re.ASCII).strip("_") for name in typed)
    plain = iter(kept_apart((name if name[:1].isalpha() else f"x{name}" for name in cleaned), _RESERVED))
    outcome = next(plain)
    frame: dict[str, Any] = {
        outcome: model.response.counts.astype(int) @ np.arange(len(model.outcome.categories))
    }
    terms, stated, names = ["1" if model.formula.intercept else "0"], {}, {}
    own = {item.target.column: item for item in priors}
    for column, values in zip(design.columns, centring.centre(predictors.matrix.copy()), strict=True):
        name, item = next(plain), own[column.name]
        if model.family.has_thresholds and not column.product:
            frame[outcome] = pd.Categorical(
                frame[outcome], range(len(model.outcome.categories)), ordered=True
            )
            stated[_THRESHOLD] = rising_prior(
                [p.distribution for p in priors if p.target.column == column.name]
            )
            names[_THRESHOLD] = _THRESHOLD
            continue
        if column.product:
            frame[name] = values
            terms.append(name)
        names[item.target.name] = name = name if column.product else "Intercept"
        stated[name] = bambi_prior(item.distribution)
    factors = {name: next(plain) for name in design.groupings}
    for term, rows in zip(design.groups, predictors.groups, strict=True):
        factor, slope, (sd,) = factors[term.grouping.name], next(plain), term.scalars
        frame[factor] = pd.Categorical.from_codes(rows.codes, pd.Index(term.grouping.labels), ordered=True)
        if rows.values is not None:
            frame[slope] = rows.values[0]
        terms.append(f"(1|{factor})" if rows.values is None else f"(0 + {slope}|{factor})")
        names[term.name] = name = f"{'1' if rows.values is None else slope}|{factor}"
        names[sd] = f"{name}_sigma"
        stated[name] = bambi.Prior("Normal", mu=0, sigma=bambi_prior(named[sd].distribution))
    if predictors.offset is not None:
        frame["exposure"] = predictors.offset
        terms.append("offset(exposure)")
    if model.formula.trials:
        frame["trials"] = model.response.trials.astype(int)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The intercept is omitted in ordinal families")
        built = bambi.Model(
            f"{f'p({outcome}, trials)' if model.formula.trials else outcome} ~ {' + '.join(terms)}",
            pd.DataFrame(frame),
            family="bernoulli"
            if model.family.name == "binomial" and not model.formula.trials
            else model.family.name,
            link=model.family.link,
            priors=stated,
            auto_scale=False,
            center_predictors=bambi_centres,
        )
    return Bridge(built, names, centring)


def refuse_what_bambi_lacks(model: Model) -> None:
    """Name each part of a model that bambi has no way to say."""
    design = model.design
    cells = len(model.data) * sum(len(term.grouping) for term in design.groups)
    lacking = {
        "the loglog link": model.family.link not in OFFERED,
        "a category that nobody is in": model.family.has_thresholds
        and not model.response.counts.any(axis=0).all(),
        "survey_weights()" if model.formula.is_survey else "weights()": model.formula.weights is not None,
        **{
            f"{node.value}()": True
            for node in (*design.formula.special, *(t[0] for t in design.formula.stepped))
        },
        "correlated group effects (write || for uncorrelated ones)": any(
            t.correlations for t in design.groups
        ),
        "this many groups, since it holds rows by groups in memory": cells > limits.ARRAY_CELLS,
    }
    if named := [name for name, present in lacking.items() if present]:
        raise BayesLogitError(
            f"bambi can't express {' or '.join(named)}. Use the default engine for this model."
        )


def bambi_prior(law: Distribution) -> Any:
    """The same distribution, as a ``bambi.Prior``."""
    import bambi
    import pymc

    name, *parameters = IN_PYMC[law.name]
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

    def truncated(label: str, dims: Any = None, shape: Any = None, **_: object) -> Any:
        return pymc.Truncated(
            label, getattr(pymc, name).dist(**arguments), lower, upper, dims=dims, shape=shape
        )

    return bambi.Prior(f"Truncated{name}", dist=truncated, **arguments)


def rising_prior(laws: list[Distribution]) -> Any:
    """One prior for all the thresholds, which keeps them in order."""
    import bambi
    import pymc

    if len({law.name for law in laws}) > 1:
        raise BayesLogitError("bambi can't give thresholds different kinds of prior. Use the default engine.")
    name, *parameters = IN_PYMC[laws[0].name]
    arguments = dict(zip(parameters, np.array([law.parameters for law in laws], dtype=float).T, strict=True))
    ordered, start = pymc.distributions.transforms.ordered, np.linspace(-1, 1, len(laws))

    def rising(label: str, dims: Any = None, **_: object) -> Any:
        return getattr(pymc, name)(label, **arguments, transform=ordered, initval=start, dims=dims)

    return bambi.Prior(f"Ordered{name}", dist=rising, **arguments)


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
            nuts={"target_accept": 0.95 if model.design.groups else 0.9},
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

    def flat(name: str) -> Floats:
        return posterior[bridge.names[name]].to_numpy().reshape(job.total, -1)

    values = [
        Values(shaped=flat(_THRESHOLD))
        if part.cut_count
        else Values(np.hstack([flat(name) for name in part.scalars]))
        for part in model.design.parts
    ]
    effects = []
    for term in model.design.groups:
        present = pd.Index(posterior[posterior[bridge.names[term.name]].dims[-1]].to_numpy())
        places = present.get_indexer(pd.Index(term.grouping.labels))
        effects.append(flat(term.name).T[places][None].astype(np.float32, order="C"))
    diverging = trace["sample_stats"]["diverging"].to_numpy().ravel()
    return reported_draws(model.design, bridge.centring, values, effects), diverging
