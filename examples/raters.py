"""Do managers rate to different standards? Ratings of 1 to 4 in a simulated company."""

from pathlib import Path

import bayeslogit as bl

staff = bl.datasets.simulated_workforce(1500, seed=1)
print("All data here are simulated. People are alike, and managers differ in generosity.\n")

fit = bl.brm("performance ~ tenure + (1 | manager_id)", staff, bl.cumulative(), seed=1)
print(bl.check(fit), end="\n\n")
print(
    "Managers' standards have an SD, in log-odds, of",
    bl.VarCorr(fit)["manager_id"]["sd"].round(2),
    sep="\n",
    end="\n\n",
)

high = bl.event(fit, at_least=3)
standards = bl.group_rates(high, "manager_id", outcome="a rating of 3 or 4")
print(standards, end="\n\n")

Path("output").mkdir(exist_ok=True)
ends = [*standards.table.index[:3], *standards.table.dropna().index[-3:]]
chart = bl.plot_probability(
    fit,
    "manager_id",
    at={"manager_id": ends},
    title="The same people under the three most and least generous managers",
)
chart.figure.savefig("output/raters.png")
