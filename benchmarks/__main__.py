"""Every speed figure, each from a fresh process, as Markdown tables.

python -m benchmarks [main] [large] [start] [after] [wide] [ordered] [people] [r]

With no argument it runs them all; "r" needs Rscript on the path. Only ratios within one run count.
"""

import json
import shutil
import subprocess
import sys
from functools import cache

import numpy as np

from benchmarks.fits import timed
from benchmarks.people import JOBS
from benchmarks.workloads import LARGE, ORDERED_AND_SMOOTH, TARGETS, WIDE

SCRIPT = """
import bayeslogit as bl
people = bl.datasets.salespeople().dropna()
fit = bl.brm("promoted ~ scale(customer_rate) + factor(performance)", people, seed=1)
str(fit), bl.odds_ratios(fit), bl.pp_check(fit), bl.headline(fit, "performance", 4, 2)
"""
# rstanarm takes many minutes on crossed and large grouped models, and brms on 100,000 rows.
IN_R = {
    "brms": ("promotion", "attrition", "contraception", "verbal", "managers"),
    "rstanarm": ("promotion", "attrition", "contraception", "rows100k"),
}


@cache
def run(module, *arguments):
    done = subprocess.run(
        [sys.executable, "-m", f"benchmarks.{module}", *arguments], capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{module} {' '.join(arguments)} failed:\n{done.stderr[-3000:]}")
    return json.loads(done.stdout.splitlines()[-1])


def table(header, rows):
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def rate(result):
    return result["ess"] / result["seconds"]


def speed(result):
    return f"{rate(result):,.0f} ({result['seconds']:.3g})" + (
        ", not converged" if result.get("ok") is False else ""
    )


def distance(ours, theirs):
    """The largest difference between posterior means, in posterior SDs."""
    return (
        f"{np.max(np.abs(np.subtract(ours['means'], theirs['means'])) / ours['sds']):.2f}"
        if "means" in theirs
        else ""
    )


def verdict(met):
    return "met" if met else "**missed**"


def against_bambi(names):
    def row(name):
        ours, theirs, target = (
            run("fits", "bayeslogit", name),
            run("fits", "bambi", name),
            TARGETS.get(name, 1),
        )
        if theirs is None:
            return name, ours["sampler"], speed(ours), "can't fit it", "", "", f"{ours['gib']:.2f}", ""
        ratio = rate(ours) / rate(theirs)
        return (
            name,
            ours["sampler"],
            speed(ours),
            speed(theirs),
            f"{ratio:.0f}" if ratio >= 10 else f"{ratio:.1f}",
            f"{target}: {verdict(ratio >= target)}",
            f"{ours['gib']:.2f} / {theirs['gib']:.2f}",
            distance(ours, theirs),
        )

    table(
        [
            "Workload",
            "Sampler",
            "ESS/s (s)",
            "bambi",
            "Ratio",
            "Target",
            "Peak GiB, ours / bambi",
            "Means differ, SDs",
        ],
        map(row, names),
    )


def against_r():
    if not shutil.which("Rscript"):
        print("\nRscript is not on the path, so brms and rstanarm were not run.")
        return

    def row(pair):
        ours, theirs = run("fits", "bayeslogit", pair[0]), run("fits", pair[1], pair[0])
        return (
            *pair,
            speed(theirs),
            f"{rate(ours) / rate(theirs):.0f}",
            f"10: {verdict(rate(ours) >= 10 * rate(theirs))}",
            distance(ours, theirs),
        )

    pairs = [(name, peer) for name in TARGETS for peer, names in IN_R.items() if name in names]
    table(["Workload", "Peer", "ESS/s (s)", "Ratio", "Target", "Means differ, SDs"], map(row, pairs))
    ours, theirs = run("after_fit", "promotion", "all"), run("fits", "brms", "promotion")
    names = {
        "tidy": "`add_epred_draws`, `mean_qi` and `compare_levels` on a 41 by 4 grid",
        "loo": "`loo` on promotion",
    }
    rows = [
        (
            label,
            f"{ours[key]:.3f}",
            f"{theirs[key]:.2f}",
            f"{theirs[key] / ours[key]:.0f}",
            f"5: {verdict(theirs[key] >= 5 * ours[key])}",
        )
        for key, label in names.items()
    ]
    table(["Work", "Seconds", "In R", "Ratio", "Target"], rows)


def large():
    def row(name):
        _, base, most, gib = LARGE[name]
        ours = run("fits", "bayeslogit", name)
        ratio = ours["seconds"] / run("fits", "bayeslogit", base)["seconds"]
        return (
            name,
            speed(ours),
            f"{ratio:.1f} × {base}",
            f"{ours['gib']:.2f}",
            f"{most} ×, {gib} GiB: {verdict(ratio <= most and ours['gib'] < gib)}",
        )

    table(["Workload", "ESS/s (s)", "Time", "Peak GiB", "Target"], map(row, LARGE))


def start():
    def fastest(code):
        return min(
            timed(lambda: subprocess.run([sys.executable, "-c", code], check=True))[0] for _ in range(5)
        )

    ours, script, bambi = run("fits", "bayeslogit", "promotion"), fastest(SCRIPT), fastest("import bambi")
    allowed = 2 * ours["seconds"] + 0.1
    rows = [
        (
            "First promotion fit, imports aside",
            f"{ours['first']:.3f}",
            f"twice a refit plus 0.1 s, {allowed:.3f}: {verdict(ours['first'] <= allowed)}",
        ),
        (
            "Whole script, import to sentence",
            f"{script:.2f}",
            f"1.3 × `import bambi`, {1.3 * bambi:.2f}: {verdict(script <= 1.3 * bambi)}",
        ),
        ("`import bayeslogit`", f"{fastest('import bayeslogit'):.2f}", ""),
    ]
    table(["Work", "Seconds", "Target"], rows)


def after():
    calls, both_ends = ["headline", "plot_probability", "pp_check", "loo", "check"], ("promotion", "rows100k")

    def row(name):
        times = run("after_fit", name, *["all"] * (name in both_ends))
        allowed = max(0.5, 5 * times["pass"])
        met = max(times[call] for call in calls) <= allowed and times["gib"] < 1
        return (
            name,
            *(f"{times[call]:.2f}" for call in calls),
            f"{times['gib']:.2f}",
            f"{allowed:.2f} s, 1 GiB: {verdict(met)}",
        )

    table(["Workload", *(f"`{call}`" for call in calls), "Peak GiB", "Target"], map(row, TARGETS))
    small, big = (run("after_fit", name, "all")["rest"] for name in both_ends)
    table(
        ["Function", *both_ends], ((f"`{name}`", f"{small[name]:.3f}", f"{big[name]:.3f}") for name in small)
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
    "main": lambda: against_bambi(TARGETS),
    "large": large,
    "start": start,
    "after": after,
    "wide": lambda: against_bambi(WIDE),
    "ordered": lambda: against_bambi(ORDERED_AND_SMOOTH),
    "people": people,
    "r": against_r,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - SECTIONS.keys():
        sys.exit(f"No section is called {unknown.pop()!r}. Choose from {', '.join(SECTIONS)}.")
    for section in sys.argv[1:] or SECTIONS:
        SECTIONS[section]()
