"""Does sales earn a place in the promotion model, and what does it do to the tier gap?"""

import bayeslogit as bl

people = bl.datasets.salespeople().dropna()
priors = [bl.prior("normal(0, 1.5)", class_="Intercept"), bl.prior("normal(0, 1)", class_="b")]
without = bl.brm("promoted ~ scale(customer_rate) + factor(performance)", people, prior=priors, seed=9)
with_sales = bl.update(without, ". ~ . + scale(sales)", newdata=people)

sales = bl.odds_ratios(with_sales, baseline=0.30, per={"sales": 50}).loc["scalesales"]
print(
    f"50 more in sales multiplies the odds of promotion by {sales['odds_ratio']:.1f} "
    f"(95% interval {sales['.lower']:.1f} to {sales['.upper']:.1f}).\n"
    f"From a 30% baseline that leads to {sales['probability']:.0%}, {sales['points']:.0f} points more.\n"
)

comparison = bl.loo_compare(without=without, with_sales=with_sales)
print(comparison.table.round(1), comparison, sep="\n", end="\n\n")
print(bl.headline(with_sales, "performance", 4, 2, outcome="promotion", swings=True))
