"""From a prior check to one chart and one sentence: do top performers get promoted more?"""

from pathlib import Path

import bayeslogit as bl

output = Path("output")
output.mkdir(exist_ok=True)
people = bl.datasets.salespeople().dropna()
formula = "promoted ~ scale(customer_rate) + factor(performance)"

priors = [bl.prior("normal(0, 1.5)", class_="Intercept"), bl.prior("normal(0, 1)", class_="b")]
baseline = bl.prior_baseline(priors)
baseline.plot().figure.savefig(output / "promotion_prior.png")
print(baseline, bl.prior_predictive(formula, people, priors), sep="\n", end="\n\n")

fit = bl.with_labels(
    bl.brm(formula, people, prior=priors, seed=9),
    outcome="promotion",
    who="salespeople",
    variables={"customer_rate": "customer rating", "performance": "performance tier"},
    levels={
        "performance": {tier: f"Tier {tier}" for tier in (1, 2, 3, 4)},
        "promoted": {0: "Not promoted", 1: "Promoted"},
    },
)
print(fit, end="\n\n")
print(bl.model_table(fit), end="\n\n")

bl.pp_check(fit).plot().figure.savefig(output / "promotion_bars.png")
print(bl.check(fit), end="\n\n")

chart = bl.plot_probability(fit, "customer_rate", compare="performance")
chart.figure.savefig(output / "promotion.png", dpi=110)

page = bl.report(
    fit,
    "performance",
    4,
    2,
    at={"customer_rate": "mean"},
    x="customer_rate",
    caveats="The performance ratings are each manager's own, and standards may differ between managers.",
    path=output / "promotion.html",
)
page.save(output / "promotion.pptx")
page.save(output / "promotion.docx")
print(page.headline)
print(f"\nThe charts, the report and the slide are in {output}/.")
