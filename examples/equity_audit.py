"""A promotion-equity audit of a simulated company."""

from pathlib import Path

import bayeslogit as bl

output = Path("output")
output.mkdir(exist_ok=True)
staff = bl.datasets.simulated_workforce(4000, seed=2)
print("All data here are simulated.\n")

formula = (
    "promoted ~ gender + factor(performance) + tenure + department"
    " + group_mean(gender, manager_id) + (1 | manager_id)"
)
fit = bl.mend(bl.brm(formula, staff, seed=1))
fit = bl.with_labels(
    fit,
    outcome="promotion",
    who="employees",
    variables={"performance": "performance rating", "tenure": "years of service"},
    levels={"gender": {"Woman": "women", "Man": "men"}},
)
print(bl.check(fit), end="\n\n")

audit = bl.impact_ratio(fit, "gender", favourable=1)
audit.plot().figure.savefig(output / "equity.png")
print(audit, end="\n\n")
why = bl.explain_gap(fit, "gender", "Woman", "Man")
why.plot().figure.savefig(output / "equity_parts.png")
print(why, end="\n\n")
print(bl.prior_sensitivity(fit, "gender", "Woman", "Man"), end="\n\n")

page = bl.report(
    fit,
    "gender",
    "Woman",
    "Man",
    x="tenure",
    threshold=-0.02,
    caveats="These data are simulated.",
    path=output / "equity.html",
)
page.save(output / "equity.docx")
page.save(output / "equity.pptx")
bl.model_table(fit, scale="points").save(output / "equity_model.xlsx")
print(page.headline)
