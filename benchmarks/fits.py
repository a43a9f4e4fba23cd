"""One package's fit of one workload, in this process. Prints a line of JSON.

python -m benchmarks.fits bayeslogit promotion
"""

import json
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.workloads import load

RELEASE = "d5b1d13"
_ENOUGH_SECONDS = 10


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def peak_gib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2 ** (30 if sys.platform == "darwin" else 20)


def our_fit(workload, seed=0):
    import bayeslogit as bl

    priors = [bl.prior("normal(0, 1.5)", class_="Intercept"), bl.prior("normal(0, 1)")]
    priors += [bl.prior("exponential(1)", class_="sd")] * ("|" in workload.formula.partition("~")[2])
    priors = priors if workload.prior is None else list(map(bl.prior, workload.prior))
    return bl.brm(
        workload.formula,
        workload.data,
        getattr(bl, workload.family)(workload.link),
        priors,
        seed=seed,
        refresh=0,
    )


def bayeslogit(workload):
    """The median of up to three refits, by the lower of bulk and tail ESS, diagnostics included."""
    import bayeslogit as bl

    first, runs = timed(lambda: our_fit(load("promotion")))[0], []
    while len(runs) < 3 and sum(run["seconds"] for run in runs) < _ENOUGH_SECONDS:
        seconds, fit = timed(lambda: our_fit(workload, seed=len(runs) + 1))
        table = fit.diagnostics.table
        ess = table[~table.index.str.startswith(("r_", "simo_", "s_"))][["Bulk_ESS", "Tail_ESS"]].min().min()
        runs.append(
            {"seconds": seconds, "ess": ess, "sampler": fit.diagnostics.sampler, "ok": fit.diagnostics.ok}
        )
        # Packages name and order coefficients differently, so means are compared in sorted order.
        means, sds = bl.fixef(fit).sort_values("Estimate")[["Estimate", "Est.Error"]].to_numpy().T.tolist()
        del fit
    median = sorted(runs, key=lambda run: run["ess"] / run["seconds"])[(len(runs) - 1) // 2]
    return median | {"first": first, "means": means, "sds": sds, "gib": peak_gib()}


def released(workload):
    """The same, with the package as the last release had it."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "archive", "-o", f"{folder}/old.zip", RELEASE, "bayeslogit"], check=True)
        shutil.unpack_archive(f"{folder}/old.zip", folder)
        sys.path.insert(0, folder)
        for name in [name for name in sys.modules if name.startswith("bayeslogit")]:
            del sys.modules[name]
        return bayeslogit(workload)


def bambi(workload):
    """A warm refit with nutpie on both cores, by bulk ESS alone."""
    import bambi as bmb
    from arviz_stats.base import array_stats
    from pymc.distributions.transforms import ordered

    if "mo(" in workload.formula or " s(" in workload.formula or workload.prior is not None:
        return {}
    priors = {
        "Intercept": bmb.Prior("Normal", mu=0, sigma=1.5),
        "common": bmb.Prior("Normal", mu=0, sigma=1),
        "group_specific": bmb.Prior("Normal", mu=0, sigma=bmb.Prior("Exponential", lam=1)),
    }
    if workload.family == "cumulative":
        start = np.linspace(-1, 1, workload.data["y"].nunique() - 1)
        priors["threshold"] = bmb.Prior("Normal", mu=0, sigma=1.5, transform=ordered, initval=start)
        del priors["Intercept"]
    model = bmb.Model(
        workload.formula,
        workload.data,
        family=workload.family,
        link=workload.link,
        priors=priors,
        auto_scale=False,
    )
    options = {
        "inference_method": "nutpie",
        "cores": 2,
        "chains": 4,
        "progressbar": False,
        "compute_convergence_checks": False,
    }
    model.fit(draws=10, tune=10, **options)
    seconds, trace = timed(lambda: model.fit(draws=1000, tune=1000, random_seed=1, **options))
    found = {
        key: values.to_numpy().reshape(4, 1000, -1)
        for key, values in trace["posterior"].data_vars.items()
        if "|" not in key or key.endswith("_sigma")
    }
    ess = min(
        array_stats.ess(values, chain_axis=0, draw_axis=1, method="bulk").min() for values in found.values()
    )
    means = np.concatenate([values.mean(axis=(0, 1)) for key, values in found.items() if "|" not in key])
    return {"seconds": seconds, "ess": float(ess), "means": sorted(means.tolist()), "gib": peak_gib()}


def in_r(package, workload):
    with tempfile.TemporaryDirectory() as folder:
        workload.data.to_csv(path := Path(folder, "data.csv"), index=False)
        script = Path(__file__).with_name("peers.R")
        done = subprocess.run(
            ["Rscript", script, package, path, workload.formula, workload.family],
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
    return json.loads(done.stdout.splitlines()[-1])


if __name__ == "__main__":
    package, name = sys.argv[1:]
    fitter = {"bayeslogit": bayeslogit, "released": released, "bambi": bambi}.get(package)
    print(json.dumps(fitter(load(name)) if fitter else in_r(package, load(name))))
