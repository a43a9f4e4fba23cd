"""All the checks of a fit, with one verdict."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import gammaincc, xlogy

from bayeslogit.checks.assumptions import ONE_THRESHOLD, about_lumps, assumption, subject_of
from bayeslogit.checks.calibration import by_rows, on_fitted_chances
from bayeslogit.checks.held_out import HIGH_K, held_out
from bayeslogit.checks.misfit import FALSE_ALARMS, Finding, misfit_of
from bayeslogit.checks.patterns import MOST_PAIRS
from bayeslogit.checks.pp_check import pp_check
from bayeslogit.checks.remedies import Draft
from bayeslogit.checks.steady import Unsteady, steadiness_of
from bayeslogit.fitting.event import at_its_middle
from bayeslogit.fitting.fit import Fit, as_posterior, with_merged_rows
from bayeslogit.model.identifiability import separation
from bayeslogit.model.privacy import Privacy
from bayeslogit.phrases.labels import group_label, variable_label
from bayeslogit.results import Verdict
from bayeslogit.words import counted, joined

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LUCK = 0.002
_CHANCE = "No more than chance."
_TITLES = {
    "curve": "residuals along {}",
    "heap": "residuals at the lowest {}",
    "levels": "residuals within {}",
    "pair": "residuals within {} and {} together",
    "slope": "residuals along {1} for each {0}",
    "bend": "residuals along a curve in {1} for each {0}",
    "shape": "residuals along stretches of {1} for each {0}",
    "varies": "residuals along {0} for each {1}",
    "mix": "residuals along each {1}'s mix of {0}",
    "thresholds": "residuals by {} at each threshold",
    "spread": "spread of the counts",
    "weights": "weights as counts",
    "copies": "repeated rows",
    "persons": "rows of one person",
}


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

    It runs convergence, the bars, calibration, residuals along each number, within each factor, for each pair
    of predictors and along each group's mix, whether rows are counts of people, influential rows and
    separation. Under `cumulative` it also tests that one slope serves all thresholds. It is built to fail 2%
    of correct models.

    >>> bl.check(fit).ok
    True
    """
    steady, fit = steadiness_of(as_posterior(fit, "check()")), with_merged_rows(fit)
    bars = pp_check(fit, seed=seed)
    curve, misfit = by_rows(at_its_middle(fit), 10, 0.95, seed, Privacy(fit.model, 1)), misfit_of(fit)
    calibrated = min(curve.p_value / misfit.calibration_share, 1)
    if calibrated < FALSE_ALARMS:
        # A correct model with many terms predicts a little too boldly, and its intervals allow for that.
        calibrated = max(calibrated, min(on_fitted_chances(at_its_middle(fit)) / misfit.calibration_share, 1))
    rows = [
        ("convergence", fit.diagnostics.ok, np.nan, str(fit.diagnostics)),
        ("bars", bars.ok, np.nan, str(bars)),
        (
            "calibration",
            calibrated >= FALSE_ALARMS,
            calibrated,
            _CHANCE if calibrated >= FALSE_ALARMS else str(curve),
        ),
        *(
            (_title(fit, item), not item.failed, item.p_value, _detail(fit, item) if item.failed else _CHANCE)
            for item in misfit.findings
            if not np.isnan(item.p_value)
        ),
        *([_over_periods(steady)] if steady else []),
        _influence(fit.basis),
        _separation(fit.basis),
    ]
    table = pd.DataFrame(rows, columns=["check", "ok", "p_value", "detail"])
    failed = table[~table["ok"]]
    if failed.empty:
        lines = [
            f"The fit passes all {len(table)} checks. They can't see a variable that is missing from the "
            "model."
        ]
    else:
        lines = [f"The fit fails {len(failed)} of {len(table)} checks.", *failed["detail"]]
        if any(Draft.of(fit.basis).answering(item) != Draft.of(fit.basis) for item in misfit.failures):
            lines[0] += " mend(fit) adds the terms that are missing."
    if untested := [_title(fit, item) for item in misfit.findings if np.isnan(item.p_value)]:
        lines[0] += f" Not tested, for too few events or too many levels: {joined(untested, 3)}."
    if (pairs := math.comb(len(fit.model.measures), 2)) > MOST_PAIRS:
        lines[0] += f" Only {MOST_PAIRS:,} of the {pairs:,} pairs of predictors were tested."
    return Check("\n".join(lines), table, failed.empty)


def _title(fit: Fit, finding: Finding) -> str:
    labels = [variable_label(fit.model, name) for name in finding.names]
    if finding.kind == "thresholds":
        labels = [subject_of(fit.model, finding)]
    if finding.kind in ("mix", "varies"):
        labels[1] = group_label(fit.model, finding.names[-1])
    return _TITLES[finding.kind].format(*labels)


def _detail(fit: Fit, finding: Finding) -> str:
    if not finding.names:
        lumps = misfit_of(fit).lumps
        return (
            "{} {}.".format(*about_lumps(fit.model, lumps)) if lumps else "The rows are not counts of people."
        )
    if finding.kind == "thresholds":
        return (
            f"The model assumes {assumption(fit.model, finding)}, and the data contradict that. "
            f"{ONE_THRESHOLD}"
        )
    draft = Draft.of(fit)
    terms = draft.answering(finding).added_since(draft)
    advice = f"Try {joined(terms)}." if terms else "A prior may be too tight."
    if (
        terms
        and finding.kind == "curve"
        and any(item.stated and item.target.class_ == "sds" for item in fit.priors)
    ):
        advice += " The prior on sds may be too tight."
    return " ".join(
        filter(
            None,
            [f"The {_title(fit, finding)} show a pattern that the model misses.", finding.detail, advice],
        )
    )


def _over_periods(found: Unsteady) -> tuple[str, bool, float, str]:
    detail = f"{found.fact} {found.step}." if found.failed else _CHANCE
    return "residuals over periods", not found.failed, np.nan, detail


def _influence(fit: Fit) -> tuple[str, bool, float, str]:
    found = held_out(fit, people=True)
    # A row at the end of a spline or in a small group sways the fit by design. It is a fault only if the
    # other rows also find its outcome all but impossible.
    surprising = found.left_out < -np.log(max(float(found.units.count.sum()), 100))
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
    typed = [column.typed for column in model.design.unpenalised]
    found, rows = separation(
        model.centring().centre(model.predictors.matrix[: len(typed)].copy()), model.response
    )
    names = list(dict.fromkeys(name for name, separates in zip(typed, found, strict=True) if separates))
    if not names:
        return "separation", True, np.nan, "No predictor splits the outcomes perfectly."
    # A rare level often has one outcome throughout by luck, and each coefficient allows a little more luck.
    tallies = model.response.tallies
    rates = tallies.sum(axis=0) / tallies.sum()
    surprise = -xlogy(tallies[rows].sum(axis=0), rates).sum()
    if rates.max() < 1 and gammaincc(max(len(set(names) - {"Intercept"}), 1), surprise) > _LUCK:
        return (
            "separation",
            True,
            np.nan,
            "Only a few people's outcomes are predicted perfectly, as luck allows.",
        )
    detail = (
        f"There is separation: {joined([name for name in names if name != 'Intercept'] or names)} can "
        "predict some outcomes perfectly, so the size of that effect comes from the prior. Merge rare "
        "levels, or see prior_sensitivity(fit)."
    )
    return "separation", False, np.nan, detail
