"""When should a coffee stand order extra stock? The data are made up."""

from pathlib import Path

import bayeslogit as bl

days = bl.datasets.coffee()
fit = bl.brm("sold_out ~ temp + weekend", days, seed=1)
print("All data here are made up.\n")

# Unused extra stock costs 20 and selling out costs 60, so it pays to order from a 25% chance.
rule = bl.classification(
    fit, costs={"false_positive": 20, "false_negative": 60}, outcome="selling out", who="days"
)
print(rule, end="\n\n")

tipping = bl.crossover(fit, "temp", rule.threshold, at={"weekend": [0, 1]}, outcome="selling out")
print(tipping, end="\n\n")
Path("output").mkdir(exist_ok=True)
tipping.plot().figure.savefig("output/coffee.png")

next_week = {"temp": [22, 24, 27, 29, 30, 28, 25], "weekend": [0, 0, 0, 0, 0, 1, 1]}
print(bl.predict_count(fit, next_week, outcome="selling out", who="days"))
