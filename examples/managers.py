"""The tier gap with and without managers, in a simulated company whose true effects are known."""

from pathlib import Path

import bayeslogit as bl

staff = bl.datasets.simulated_workforce(3000, seed=1)
truth = staff.attrs["true_effects"]
print("All data here are simulated. Managers who rate generously also promote more.\n")

pooled = bl.brm("promoted ~ factor(performance) + tenure + gender + department", staff, seed=1)
multilevel = bl.update(pooled, ". ~ . + (1 | manager_id)", newdata=staff)
try:
    bl.headline(multilevel, "performance", 4, 2)
except bl.BayesLogitError as refusal:
    print("With (1 | manager_id) alone, the gap is refused:", refusal, sep="\n", end="\n\n")
within = bl.mend(multilevel)
print()
for name, fit in {"Ignoring managers": pooled, "Within managers": within}.items():
    print(f"{name}:", bl.headline(fit, "performance", 4, 2, outcome="promotion"), sep="\n", end="\n\n")

effect = {tier: truth.get(f"performance{tier}", 0) for tier in (1, 2, 3, 4)}
rest = bl.qlogis(staff["true_probability"]) - staff["performance"].map(effect)
true_gap = (bl.plogis(rest + effect[4]) - bl.plogis(rest + effect[2])).mean()
print(f"The true gap is {100 * true_gap:.0f} points.\n")

rates = bl.group_rates(within, "manager_id", outcome="promotion")
print(rates)
Path("output").mkdir(exist_ok=True)
rates.plot().figure.savefig("output/managers.png")
