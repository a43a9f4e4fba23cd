"""A straight line leaves the range from 0 to 1, and the logistic curve doesn't. The data are made up."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import bayeslogit as bl

churn = bl.datasets.churn()
curve = bl.glm("churned ~ tenure", churn)
line = np.polynomial.Polynomial.fit(churn["tenure"], churn["churned"], 1)
print(curve, end="\n\n")

table = pd.DataFrame({"tenure": [1, 12, 36, 60]})
table["probability"] = bl.fitted(curve, table)["Estimate"]
table["odds"] = bl.odds(table["probability"])
table["log_odds"] = bl.qlogis(table["probability"])
table["straight_line"] = line(table["tenure"])
print(table.round(3).to_string(index=False))
print(f"\nAt 100 months the straight line gives a 'probability' of {line(100):.3f}.")

months = pd.DataFrame({"tenure": np.linspace(churn["tenure"].min(), churn["tenure"].max(), 100)})
figure, ax = plt.subplots(layout="constrained")
ax.axhspan(-0.2, 0, color="#f6dcd2", label="Impossible")
ax.plot(churn["tenure"], churn["churned"], "|", color="grey", alpha=0.5, label="Customers")
ax.plot(months, line(months["tenure"]), "--", color="#c44e00", label="Straight line")
ax.plot(months, bl.fitted(curve, months)["Estimate"], color="#14395c", label="Logistic curve")
ax.set(
    xlabel="Tenure in months", ylabel="Probability of churning", ylim=(-0.2, 1.05), title="Made-up churn data"
)
ax.legend(loc="center right")
Path("output").mkdir(exist_ok=True)
figure.savefig("output/why_logistic.png")
