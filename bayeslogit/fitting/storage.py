"""Saving and loading a fit as one netCDF file. docs/files.md describes the format."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.errors import BayesLogitError, warn
from bayeslogit.families.choice import OUTCOMES, as_family
from bayeslogit.families.ordered import Event
from bayeslogit.files import destination, has_content, resolved, write_atomically
from bayeslogit.fitting.fit import Fit, as_fit, seen_as
from bayeslogit.fitting.frame_storage import frame_from, frame_parts
from bayeslogit.fitting.inference_data import build_tree, draws_in
from bayeslogit.fitting.migrations import upgrade_model, upgrade_priors, upgrade_record
from bayeslogit.fitting.row_storage import row_parts, rows_from
from bayeslogit.fitting.settings import Settings
from bayeslogit.formula.formula import parse_formula
from bayeslogit.inference.diagnostics import judge
from bayeslogit.model.design import build_design
from bayeslogit.model.earlier import priors_of
from bayeslogit.model.model import Model
from bayeslogit.priors.carried import restored
from bayeslogit.priors.distributions import Distribution
from bayeslogit.priors.matching import Assignment
from bayeslogit.priors.stated import Prior
from bayeslogit.vocabulary import Vocabulary
from bayeslogit.work import interruptibly

FORMAT_VERSION = 3
_VERSION_KEY = "bayeslogit_format_version"
_GROUP = "bayeslogit"
# What HDF5, JSON and our own constructors raise on damaged bytes.
_DAMAGE = (OSError, RuntimeError, LookupError, ValueError, TypeError, AttributeError)


def save(fit: Fit, path: str | os.PathLike[str]) -> None:
    """Write a fit to one netCDF file, which ArviZ can open too.

    The file holds the model's own columns of every row, dropped and imputed ones too, so treat it as a
    personnel record. The write is atomic, and replaces only a saved fit.

    >>> bl.save(fit, folder / "promotion.nc")
    >>> bl.load(folder / "promotion.nc").formula
    'promoted ~ scale(customer_rate) + factor(performance)'
    """
    import xarray as xr

    target = _writable(path)
    arrays, record = _parts(as_fit(fit).basis)
    record["event"] = asdict(fit.model.outcome) if fit.ordered else None
    record["words"] = fit.model.words.record()
    tree = build_tree(fit.basis.model, fit.basis.draws, fit.diverging, fit.settings.chains)
    tree.attrs[_VERSION_KEY] = FORMAT_VERSION
    arrays["record"] = np.frombuffer(json.dumps(record).encode(), dtype=np.uint8)
    tree[_GROUP] = xr.Dataset(
        {name: ([f"{name}_{axis}" for axis in range(a.ndim)], a) for name, a in arrays.items()}
    )
    checked = {
        node.path: {name: {"fletcher32": True} for name, v in node.data_vars.items() if v.size}
        for node in tree.leaves
    }
    # HDF5 can't recover from a failed write, so it only ever writes to memory.
    content = interruptibly(lambda: tree.to_netcdf(None, engine="h5netcdf", encoding=checked))
    write_atomically(target, content, mode=0o600)


def load(path: str | os.PathLike[str]) -> Fit:
    """Read a fit written by `save`. No code in the file is run."""
    import xarray as xr

    version = _require_our_format(resolved(path))

    def read() -> Fit:
        with xr.open_datatree(
            resolved(path), engine="h5netcdf", decode_times=False, decode_timedelta=False
        ) as tree:
            return _fit_from(tree, version)

    try:
        return interruptibly(read)
    except _DAMAGE as error:
        raise BayesLogitError(
            f"{str(path)!r} is damaged ({error}). Restore it from a copy, or refit."
        ) from error


def reusable(
    path: str | os.PathLike[str], model: Model, stated: tuple[Prior, ...], settings: Settings, any_seed: bool
) -> Fit | None:
    """The fit saved at ``path``, if it answers this very request. Raises if a fit couldn't be saved there."""
    if not has_content(_writable(path)):
        return None
    saved, priors = load(path).basis, priors_of(model, stated)
    old = saved.model
    same = {
        "formula": replace(old.formula, text="", removed=()) == replace(model.formula, text="", removed=())
        and old.family == model.family,
        "data": old.outcome == model.outcome and _same_data(old, model, settings.imputes),
        "design": old.design.layouts == model.design.layouts and _close(_learned(old), _learned(model)),
        "priors": _same_priors(saved.priors, priors),
        "settings": saved.settings == (replace(settings, seed=saved.seed) if any_seed else settings),
    }
    if changed := [name for name, unchanged in same.items() if not unchanged]:
        warn(f"The fit in {str(path)!r} differs in its {changed[0]}, so it is being refitted and replaced.")
        return None
    if settings.imputes and model.rows.imputed and old.rows.imputed:
        model = model.with_imputed(old.rows.imputed)
    return replace(saved, model=model, stated_priors=stated, priors=priors)


def _learned(model: Model) -> list[float]:
    """What transforms learnt. A group's mean follows from the data and the imputations."""
    means = {str(atom.node) for atom in model.design.atoms if atom.grouping and model.rows.imputed}
    return [value for key, values in model.design.learned.items() if key not in means for value in values]


def _same_data(old: Model, new: Model, imputes: bool) -> bool:
    def frames(model: Model) -> list[pd.DataFrame]:
        persons, imputed = model.rows.persons, model.rows.imputed
        # Only imputation and survey weights make the draws depend on who is who.
        codes = pd.DataFrame(
            {"person": persons.codes if persons and (imputes or model.formula.is_survey) else []}
        )
        return [model.observed, codes, imputed.values if imputed and not imputes else pd.DataFrame()]

    return all(map(_same_frame, frames(old), frames(new), strict=True))


def _close(one: Any, other: Any) -> bool:
    return np.shape(one) == np.shape(other) and np.allclose(one, other, rtol=1e-9, atol=1e-13)


def _same_priors(saved: Sequence[Assignment], priors: Sequence[Assignment]) -> bool:
    """Up to rounding, since defaults are sums over the data."""

    def numbers(item: Assignment) -> list[float]:
        law = item.distribution
        return [*law.parameters, law.low, law.high, *(share for _, share in item.includes)]

    return len(saved) == len(priors) and all(
        old.distribution.name == new.distribution.name and _close(numbers(old), numbers(new))
        for old, new in zip(saved, priors, strict=True)
    )


def _same_frame(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    (arrays, columns), (other_arrays, other_columns) = frame_parts(one), frame_parts(other)
    return columns == other_columns and all(
        np.array_equal(arrays[name], other_arrays[name], equal_nan=True) for name in arrays
    )


def _writable(path: Any) -> Path:
    if has_content(target := destination(path)):
        try:
            _require_our_format(target)
        except BayesLogitError as error:
            raise BayesLogitError(
                f"{error} It won't be overwritten: choose another name, or delete it."
            ) from None
    return target


def _require_our_format(path: Path) -> int:
    import h5py

    if not path.is_file():
        raise BayesLogitError(f"There is no file at {str(path)!r}.")
    version = None
    try:
        if h5py.is_hdf5(path):
            with h5py.File(path, "r") as file:
                version = int(np.ravel(file.attrs[_VERSION_KEY])[0]) if _VERSION_KEY in file.attrs else None
    except _DAMAGE as error:
        raise BayesLogitError(f"{str(path)!r} is truncated, damaged or unreadable ({error}).") from error
    if version is None:
        raise BayesLogitError(f"{str(path)!r} is not a fit saved by bayeslogit.")
    if version > FORMAT_VERSION:
        raise BayesLogitError(
            f"{str(path)!r} has format version {version}, from a newer bayeslogit; this one reads up to "
            f"{FORMAT_VERSION}. Upgrade to open it."
        )
    return version


def _parts(fit: Fit) -> tuple[dict[str, Any], dict[str, Any]]:
    model, diagnostics = fit.model, fit.diagnostics
    arrays, frame = frame_parts(model.data)
    of_rows, rows = row_parts(model.rows)
    arrays |= of_rows | {
        "index": model.anonymous_index.to_numpy(np.int64),
        "diagnostics": diagnostics.table.to_numpy(),
    }
    kind = next(name for name, kind in OUTCOMES.items() if type(model.outcome) is kind)
    record = {
        "formula": model.formula.text,
        "family": asdict(model.family),
        "outcome": {"kind": kind, **asdict(model.outcome)},
        "frame": frame,
        "rows": rows,
        "learned": model.design.learned,
        "layouts": model.design.layouts,
        "stated_priors": [asdict(stated) for stated in fit.stated_priors],
        "priors": {
            item.target.name: {
                "stated": fit.stated_priors.index(item.stated) if item.stated else None,
                "includes": item.includes,
                **asdict(item.distribution),
            }
            for item in fit.priors
        },
        "settings": asdict(fit.settings),
        "diagnostics": {
            "parameters": diagnostics.table.index.tolist(),
            "sampler": diagnostics.sampler,
            "doubt": diagnostics.doubt,
        },
    }
    return arrays, record


def _fit_from(tree: Any, version: int) -> Fit:
    arrays = {name: variable.to_numpy() for name, variable in tree[_GROUP].data_vars.items()}
    record = json.loads(arrays["record"].tobytes())
    upgrade_record(record, version)
    data = frame_from(arrays, record["frame"], pd.Index(arrays["index"]))
    layouts = [[tuple(map(tuple, product)) for product in layout] for layout in record["layouts"]]
    family = replace(as_family(record["family"]["name"]), link=record["family"]["link"])
    outcome = OUTCOMES[record["outcome"].pop("kind")](**record["outcome"])
    design = build_design(
        parse_formula(record["formula"]), data, family.thresholds(outcome), record["learned"], layouts
    )
    model = upgrade_model(Model(design, family, outcome, data, rows_from(arrays, record["rows"])), version)
    upgrade_priors(record, version, model)
    stated = tuple(restored(fields) for fields in record["stated_priors"])
    priors = tuple(
        Assignment(
            target,
            Distribution(saved["name"], tuple(saved["parameters"]), saved["low"], saved["high"]),
            None if saved["stated"] is None else stated[saved["stated"]],
            tuple(map(tuple, saved["includes"])),
        )
        for target, saved in ((target, record["priors"][target.name]) for target in model.targets)
    )
    settings = Settings(**record["settings"])
    draws = draws_in(tree["posterior"], design)
    diverging = tree["sample_stats"]["diverging"].to_numpy().ravel()
    saved = record["diagnostics"]
    table = pd.DataFrame(
        arrays["diagnostics"], index=saved["parameters"], columns=["Rhat", "Bulk_ESS", "Tail_ESS"]
    )
    diagnostics = judge(table, settings.chains, saved["sampler"], int(diverging.sum()), saved["doubt"])
    words, event = Vocabulary.restored(record.get("words", {})), record["event"]
    model = replace(model, words=replace(words, outcome=None) if event else words)
    fit = Fit(model, stated, priors, settings, draws, diverging, diagnostics)
    return seen_as(fit, Event(**event), words.outcome) if event else fit
