"""All the checks of a fit, with one verdict."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayeslogit.checks.calibration import calibration
from bayeslogit.checks.held_out import HIGH_K, held_out
from bayeslogit.checks.pp_check import pp_check
from bayeslogit.checks.residuals import Finding, residual_tests
from bayeslogit.fitting.fit import Fit, as_posterior
from bayeslogit.model.centring import Centring
from bayeslogit.model.identifiability import separating_columns
from bayeslogit.results import Verdict
from bayeslogit.words import counted, joined

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FALSE_ALARMS = 0.02
_TITLES = {
    "calibration": "calibration{}",
    "curve": "residuals along {}",
    "levels": "residuals within {}",
    "pair": "residuals within {} together",
    "spread": "spread of {}",
}
# How the false alarms are shared out. Kinds that a correct model almost never trips need little.
_SHARES = {"calibration": 1, "curve": 4, "levels": 0.5, "pair": 4, "spread": 2}


@dataclass(frozen=True, eq=False, repr=False)
class Check(Verdict):
    """One row for each check: ``ok``, a ``p_value`` allowing for the number of tests, and ``detail``."""

    @property
    def failures(self) -> list[str]:
        """A sentence or two for each check that failed."""
        return self._table.loc[~self._table["ok"], "detail"].tolist()

    def plot(self, ax: Axes | None = None) -> Axes:
        """The tests with the most evidence of misfit."""
        from bayeslogit.plots.bars import ranked_bars

        table = self._table.set_index("check")
        evidence = -np.log10(table["p_value"].fillna(table["ok"].astype(float)).clip(1e-6, 1))
        title = "The fit passes its checks" if self.ok else "The fit fails its checks"
        return ranked_bars(
            evidence.nlargest(15), "Evidence of a problem (capped at 6)", ax, title, -np.log10(FALSE_ALARMS)
        )


def check(fit: Fit, *, seed: int | None = None) -> Check:
    """Decide whether a fit deserves to be reported.

    It runs convergence, the bars, calibration, residuals along each numeric predictor and within each factor
    and pair of factors, influential rows and separation. It is built to fail 2% of correct models.

    >>> bl.check(fit).ok
    True
    """
    bars = pp_check(as_posterior(fit, "check()"), seed=seed)
    curve = calibration(fit, seed=seed)
    findings = [Finding("calibration", "", curve.p_value, str(curve)), *residual_tests(fit)]
    untested = [_TITLES[item.kind].format(item.subject) for item in findings if np.isnan(item.p_value)]
    findings = [item for item in findings if not np.isnan(item.p_value)]
    counts = Counter(finding.kind for finding in findings)
    total = sum(_SHARES[kind] for kind in counts)
    rows = [
        ("convergence", fit.diagnostics.ok, np.nan, str(fit.diagnostics)),
        ("bars", bars.ok, np.nan, str(bars)),
    ]
    for kind, subject, p_value, advice in findings:
        adjusted, title = (
            min(p_value * counts[kind] * total / _SHARES[kind], 1),
            _TITLES[kind].format(subject),
        )
        if adjusted >= FALSE_ALARMS:
            detail = "No more than chance."
        else:
            detail = (
                advice
                if kind in ("calibration", "spread")
                else f"The {title} show a pattern that the model misses. {advice}"
            )
        rows.append((title, adjusted >= FALSE_ALARMS, adjusted, detail))
    rows += [_influence(fit), _separation(fit)]
    table = pd.DataFrame(rows, columns=["check", "ok", "p_value", "detail"])
    failed = table[~table["ok"]]
    if failed.empty:
        text = (
            f"The fit passes all {len(table)} checks. They can't see a variable that is missing from the "
            "model."
        )
    else:
        text = "\n".join([f"The fit fails {len(failed)} of {len(table)} checks.", *failed["detail"].head(8)])
    if fit.model.formula.weights and not failed.empty:
        text += (
            "\nWeights are read as counts of people. Survey weights are not counts, and can fail these "
            "checks."
        )
    if untested:
        text += f" Not tested, for too few events or too many pairs: {joined(untested, 3)}."
    return Check(text, table, failed.empty)


def _influence(fit: Fit) -> tuple[str, bool, float, str]:
    found = held_out(fit, people=True)
    # A row at the end of a spline or in a small group sways the fit by design. It is a fault only if the
    # other rows also find its outcome all but impossible.
    surprising = found.left_out < -np.log(max(found.units.count.sum(), 100))
    if not len(rows := np.unique(found.units.rows[(found.pareto_k > HIGH_K) & surprising])):
        return "influential rows", True, np.nan, "No single row pulls the fit away from the rest."
    positions = joined([str(row) for row in np.flatnonzero(fit.model.rows.kept)[rows]])
    detail = (
        f"The fit leans heavily on {counted(len(rows), 'row')} (position {positions} in the data). Check "
        "for typing errors, and refit without them."
    )
    return "influential rows", False, np.nan, detail


def _separation(fit: Fit) -> tuple[str, bool, float, str]:
    model = fit.model
    found = separating_columns(Centring(model.targets).centre(model.predictors.matrix.copy()), model.response)
    typed = [column.typed for column in model.design.columns]
    typed += [str(atom.node) for atom in model.design.monotonic for _ in atom.suffixes[1:]]
    names = list(dict.fromkeys(name for name, separates in zip(typed, found, strict=True) if separates))
    if not names:
        return "separation", True, np.nan, "No predictor splits the outcomes perfectly."
    detail = (
        f"There is separation: {joined([name for name in names if name != 'Intercept'] or names)} can "
        "predict some outcomes perfectly, so the size of that effect comes from the prior. Merge rare "
        "levels, or see prior_sensitivity(fit)."
    )
    return "separation", False, np.nan, detail
