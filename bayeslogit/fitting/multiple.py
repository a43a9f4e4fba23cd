"""Fitting data sets that the user imputed."""

import itertools
import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Unpack

import numpy as np
import pandas as pd

from bayeslogit import limits
from bayeslogit.data.frames import as_frame
from bayeslogit.data.levels import Levels
from bayeslogit.errors import BayesLogitError, BayesLogitWarning, listed, warn
from bayeslogit.families.binomial import BERNOULLI
from bayeslogit.families.family import Family
from bayeslogit.fitting.brm import fit_or_reuse
from bayeslogit.fitting.fit import Fit
from bayeslogit.fitting.settings import ForStan, check_settings
from bayeslogit.model.building import build_model
from bayeslogit.model.imputed import Imputed
from bayeslogit.model.model import Model
from bayeslogit.model.people import read_response
from bayeslogit.model.rows import Reading, read_data
from bayeslogit.priors.carried import frozen_by
from bayeslogit.priors.stated import Priors, as_priors


def brm_multiple(
    formula: str,
    frames: Iterable[Any],
    family: Family = BERNOULLI,
    prior: Priors = None,
    *,
    chains: int = 4,
    iter: int = 2000,
    warmup: int | None = None,
    thin: int = 1,
    seed: int | None = None,
    success: Any = None,
    person: Any = None,
    sample_prior: str | bool = "no",
    engine: str = "auto",
    cores: int | None = None,
    refresh: int | None = None,
    file: str | os.PathLike[str] | None = None,
    **for_stan: Unpack[ForStan],
) -> Fit:
    """Fit each of several imputed data sets, and pool the draws. The other arguments are `brm`'s.

    The frames have the same columns, and the same rows in the same order. A cell in which they differ is
    taken to be imputed. The fit keeps as many draws in all as one from `brm`.

    >>> rating = people["customer_rate"]
    >>> frames = [people.assign(customer_rate=rating.mask(people.index < 9, guess)) for guess in (3, 4)]
    >>> bl.brm_multiple("promoted ~ customer_rate", frames, seed=1).data["customer_rate"].count().item()
    341
    """
    settings = check_settings(chains, iter, warmup, seed, sample_prior, engine, "drop", 20, thin, **for_stan)
    model = model_of_several(
        formula, frames, family, success, Reading(person, frozen=frozen_by(as_priors(prior)))
    )
    return fit_or_reuse(model, prior, settings, seed is None, cores, refresh, file)


def model_of_several(formula: str, frames: Any, family: object, success: object, how: Reading) -> Model:
    """The first frame's model, with every frame's values in the cells where they differ."""
    if hasattr(frames, "columns") or isinstance(frames, str | Mapping) or not isinstance(frames, Iterable):
        raise BayesLogitError(
            "frames is a list of imputed data sets. For one frame with gaps, use brm(missing='impute')."
        )
    given = [as_frame(frame, "frames") for frame in itertools.islice(frames, limits.IMPUTATIONS + 1)]
    if not 2 <= len(given) <= limits.IMPUTATIONS:
        raise BayesLogitError(
            f"brm_multiple() takes 2 to {limits.IMPUTATIONS} data sets. For one, use brm()."
        )
    first, *others = given
    for number, frame in enumerate(others, 2):
        if odd := set(map(str, first.columns)) ^ set(map(str, frame.columns)):
            raise _differs(number, f"its columns: only one of them has {listed(sorted(odd))}")
        if len(frame) != len(first):
            raise _differs(number, f"its rows: {len(frame):,} against {len(first):,}")
    model = build_model(formula, first, family, success, how=how)
    parsed, versions = model.formula, [model.data]
    for number, frame in enumerate(others, 2):
        with warnings.catch_warnings(action="ignore", category=BayesLogitWarning):  # the first gave them
            data, _, rows = read_data(parsed, frame, model.family, model.outcome, True, Reading())
        if not np.array_equal(rows.kept, model.rows.kept):
            raise _differs(number, "which rows still have a missing value")
        for name in data.columns:
            if (levels := model.levels_of(name)) != (
                Levels.of(data[name]) if data[name].dtype == "category" else None
            ):
                raise _differs(number, f"the {'levels' if levels else 'type'} of {name!r}")
        read_response(parsed, model.outcome, data)
        versions.append(data)
    differs = pd.DataFrame(
        {
            name: np.any([one[name].to_numpy() != model.data[name].to_numpy() for one in versions], axis=0)
            for name in model.data.columns
        }
    )
    for name in (*parsed.counts, *(name for group in parsed.groups for name in group.factors)):
        if differs[name].any():
            raise BayesLogitError(
                f"The data sets differ in {name!r}, and weights, trials and groups can't be imputed. Check "
                "that their rows are in one order."
            )
    if differs[parsed.outcome].any():
        raise BayesLogitError(
            f"The data sets differ in the outcome {parsed.outcome!r}. Check that their rows are in one "
            "order, "
            "and drop the rows whose outcome was imputed, which say nothing about it."
        )
    # One version may hold whole numbers where another has fractions.
    kinds = {name: float for name in differs.columns if differs[name].any() and not model.levels_of(name)}
    if imputed := Imputed.of(differs, [one.astype(kinds) for one in versions]):
        return model.with_imputed(imputed)
    warn("The data sets are alike in the model's columns, so this is a fit of one of them.")
    return model


def _differs(number: int, how: str) -> BayesLogitError:
    return BayesLogitError(
        f"Data set {number} differs from the first in {how}. Imputed data sets must be alike apart from the "
        "imputed values."
    )
