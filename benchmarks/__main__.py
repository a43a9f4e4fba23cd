"""Every speed figure, each from a fresh process, as Markdown tables. Only ratios within one run count."""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
from functools import cache

import numpy as np

from benchmarks import sweep
from benchmarks.fits import timed
from benchmarks.people import JOBS
from benchmarks.workloads import AWKWARD, HARD, LARGE, ORDERED_AND_SMOOTH, WIDE, WORKLOADS

SCRIPT = """
import bayeslogit as bl
people = bl.datasets.salespeople().dropna()
fit = bl.brm("promoted ~ scale(customer_rate) + factor(performance)", people, seed=1)
str(fit), bl.odds_ratios(fit), bl.pp_check(fit), bl.headline(fit, "performance", 4, 2)
"""
# brms and rstanarm take many minutes on the others.
IN_R = {
    "rstanarm": ("promotion", "attrition", "contraception"),
    "brms": ("promotion", "personality", "smooth"),
    "glmer": ("contraception", "verbal", "managers", "stores", "stores_raw", "immunisation"),
}


@cache
def run(module, *arguments, limit=None):
    """What it printed, or None if it was stopped."""
    command = [sys.executable, "-m", f"benchmarks.{module}", *arguments]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, process_group=0) as child:
        try:
            printed, errors = child.communicate(timeout=limit)
        except subprocess.TimeoutExpired:
            return None
        finally:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)
    if child.returncode:
        sys.exit(f"{module} {' '.join(arguments)} failed:\n{errors[-3000:]}")
    return json.loads(printed.splitlines()[-1])


def ours(name):
    return run("fits", "bayeslogit", name)


def table(header, rows):
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def figure(value):
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def rate(result):
    return result["ess"] / result["seconds"]


def speed(result):
    verdict = ", not converged" if result.get("ok") is False else ""
    return f"{figure(rate(result))} ({result['seconds']:.3g}){verdict}"


def beside(peer, name):
    """The peer's speed, our ratio to it, and the largest difference of posterior means in posterior SDs."""
    own, theirs = ours(name), run("fits", peer, name, limit=options.limit)
    if not theirs:
        return f"over {options.limit} s" if theirs is None else "no such model", "", ""
    differences = np.abs(np.subtract(own["means"], theirs.get("means", np.nan))) / own["sds"]
    distance = f"{differences.max():.2f}" if "means" in theirs else ""
    return speed(theirs), figure(rate(own) / rate(theirs)), distance


def against(peer, names):
    table(
        ["Workload", "Sampler", "ESS/s (s)", "Peak GiB", peer, "Ratio", "Means differ, SDs"],
        (
            (name, ours(name)["sampler"], speed(ours(name)), f"{ours(name)['gib']:.2f}", *beside(peer, name))
            for name in names
        ),
    )


def against_r():
    def point_estimate(name):
        own, theirs = ours(name)["seconds"], run("fits", "glmer", name)["seconds"]
        return name, f"{own:.2f}", f"{theirs:.2f}", figure(theirs / own)

    if not shutil.which("Rscript"):
        print("\nRscript is not on the path, so brms, rstanarm and glmer were not run.")
        return
    table(["Workload", "Seconds", "`glmer`", "Ratio"], map(point_estimate, IN_R["glmer"]))
    table(
        ["Workload", "Peer", "ESS/s (s)", "Ratio", "Means differ, SDs"],
        ((name, peer, *beside(peer, name)) for peer in ("rstanarm", "brms") for name in IN_R[peer]),
    )
    own, theirs = run("after_fit", "promotion"), run("fits", "brms", "promotion", limit=options.limit)
    if theirs:
        table(
            ["Work", "Seconds", "In R", "Ratio"],
            (
                (name, f"{own[name]:.3f}", f"{theirs[name]:.2f}", figure(theirs[name] / own[name]))
                for name in ("tidy", "loo")
            ),
        )


def scaled(bases):
    def row(name):
        own, base = ours(name), bases[name]
        times = figure(own["seconds"] / ours(base)["seconds"])
        return name, own["sampler"], speed(own), f"{times} × {base}", f"{own['gib']:.2f}"

    table(["Workload", "Sampler", "ESS/s (s)", "Time", "Peak GiB"], map(row, bases))


def start():
    def fastest(code):
        command = [sys.executable, "-c", code]
        return min(timed(lambda: subprocess.run(command, check=True))[0] for _ in range(3))

    rows = {
        "`import bayeslogit`": fastest("import bayeslogit"),
        "First promotion fit": ours("promotion")["first"],
        "A refit": ours("promotion")["seconds"],
        "Whole script, import to sentence": fastest(SCRIPT),
        "`import bambi`": fastest("import bambi"),
    }
    table(["Work", "Seconds"], ((name, f"{seconds:.2f}") for name, seconds in rows.items()))


def after():
    found = {name: run("after_fit", name) for name in ("promotion", "managers", "rows100k", "trials100k")}
    calls = [call for call in found["rows100k"] if call not in ("fit", "gib")]
    rows = [("Seconds to fit", *(figure(own["fit"]) for own in found.values()))]
    rows += [(f"`{call}`", *(figure(own[call] / own["fit"]) for own in found.values())) for call in calls]
    table(["", *found], [*rows, ("Peak GiB", *(f"{own['gib']:.2f}" for own in found.values()))])


def the_rest():
    small, big = (run("after_fit", name, "rest") for name in ("promotion", "rows100k"))
    table(
        ["Seconds", "promotion", "rows100k"],
        ((name, f"{small[name]:.3f}", f"{big[name]:.3f}") for name in big if name != "gib"),
    )


def people():
    def row(job):
        found = run("people", job[0], str(job[1]))
        times = f"{found['times']:.1f}" if found["times"] else ""
        seconds = (f"{found[step]:.2f}" for step in ("fit", "sentence"))
        return job[0], f"{job[1]:,}", f"{found['rows']:,}", *seconds, times, f"{found['gib']:.2f}"

    table(
        ["Workload", "People", "Rows", "Fit", "Sentence", "Fit over a plain one", "Peak GiB"], map(row, JOBS)
    )


SECTIONS = {
    "released": lambda: against("released", WORKLOADS | HARD),
    "awkward": lambda: scaled(dict.fromkeys(AWKWARD, "promotion")),
    "start": start,
    "after": after,
    "r": against_r,
    "sweep": lambda: sweep.show(sweep.sweep()),
    "people": people,
    "large": lambda: scaled({name: base for name, (_, base) in LARGE.items()}),
    "rest": the_rest,
    "bambi": lambda: against("bambi", WORKLOADS | HARD),
    "wide": lambda: against("bambi", WIDE | ORDERED_AND_SMOOTH),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", choices=SECTIONS, help="all, unless some are named")
    parser.add_argument("--limit", type=int, default=600, help="seconds before a peer is stopped")
    options = parser.parse_args()
    for section in options.sections or SECTIONS:
        SECTIONS[section]()
