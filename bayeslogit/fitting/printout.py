"""The summary of a fit, laid out as brms prints it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

import numpy as np
import pandas as pd

from bayeslogit.arrays import Floats, Ints
from bayeslogit.fitting.estimates import Estimates
from bayeslogit.fitting.settings import Settings
from bayeslogit.inference.diagnostics import Diagnostics
from bayeslogit.model.model import Model
from bayeslogit.model.parts.part import Draws, Role
from bayeslogit.results import html_block
from bayeslogit.words import counted, level_name


@dataclass(frozen=True, repr=False)
class Summary:
    """``fixed`` is the table of coefficients, ``random`` has one for each group, and ``splines`` the sds."""

    header: tuple[tuple[str, str], ...]
    fixed: pd.DataFrame
    random: dict[str, pd.DataFrame]
    splines: pd.DataFrame
    simplexes: pd.DataFrame
    levels: dict[str, int]
    footer: str

    @property
    def table(self) -> pd.DataFrame:
        """A copy of the table of coefficients."""
        return self.fixed.copy()

    def _sections(self) -> list[tuple[str, pd.DataFrame]]:
        sections = [
            (f"~{name} (Number of levels: {self.levels[name]})", table) for name, table in self.random.items()
        ]
        if sections:
            sections[0] = (f"Multilevel Hyperparameters:\n{sections[0][0]}", sections[0][1])
        if len(self.splines):
            sections.insert(0, ("Smoothing Spline Hyperparameters:", self.splines))
        sections.append(("Regression Coefficients:", self.fixed))
        if len(self.simplexes):
            sections.append(("Monotonic Simplex Parameters:", self.simplexes))
        return [(title, _formatted(table)) for title, table in sections]

    def _heading(self) -> str:
        return "\n".join(f"{label:>7}: {text}" for label, text in self.header)

    def __repr__(self) -> str:
        tables = [f"{title}\n{table.to_string()}" for title, table in self._sections()]
        return "\n\n".join([self._heading(), *tables, self.footer])

    def _repr_html_(self) -> str:
        tables = [
            f"<p><b>{escape(title)}</b></p>{table.to_html(border=0)}" for title, table in self._sections()
        ]
        return html_block(
            f"<pre>{escape(self._heading())}</pre>{''.join(tables)}<p>{escape(self.footer)}</p>"
        )


def _formatted(table: pd.DataFrame) -> pd.DataFrame:
    def row(values: Sequence[float]) -> list[str]:
        # A slope per dollar would otherwise print as 0.00.
        places = int(np.clip(1 - np.floor(np.log10(values[1])), 2, 12)) if 0 < values[1] < 0.01 else 2
        numbers = [f"{value:.{places}f}" for value in values[:4]]
        checks = [f"{v:.{p}f}" if np.isfinite(v) else "" for v, p in zip(values[4:7], (2, 0, 0), strict=True)]
        return [*numbers, *checks, *(f"{share:.0%}" for share in values[7:])]

    return pd.DataFrame(
        [row(values) for values in table.to_numpy()], index=table.index, columns=table.columns
    )


def _due_to_imputation(values: Floats, versions: Ints) -> float:
    """One less the SD within data sets over the SD in all."""
    means = np.bincount(versions, values) / np.bincount(versions)
    within = np.square(values - means[versions]).sum() / max(len(values) - len(means), 1)
    return float(np.clip(1 - np.sqrt(within / (values.var(ddof=1) + 1e-300)), 0, 1))


def _about_rows(model: Model) -> Iterator[tuple[str, str]]:
    if persons := model.rows.persons:
        periods = f", with a row for each {persons.clock.column} at risk" if persons.clock else ""
        yield "People", f"{model.heads.total:,.0f}, told apart by {persons.source}{periods}"
    if model.formula.is_survey:
        weights = model.response.weights
        yield (
            "Weights",
            f"survey weights, worth about {weights.sum() ** 2 / (weights @ weights):,.0f} equal rows",
        )
    if imputed := model.rows.imputed:
        cells = ", ".join(f"{name}: {count:,}" for name, count in imputed.missing.sum().items())
        yield "Imputed", f"{counted(len(imputed.rows), 'row')} ({cells}), in {imputed.count} data sets"


def summarise(
    model: Model, draws: Draws, settings: Settings, diagnostics: Diagnostics, width: float, robust: bool
) -> Summary:
    """Build the summary."""
    design, named = model.design, model.design.named(draws)
    table = Estimates.of(width, None, robust).table(np.array(list(named.values())), list(named))
    table.columns = ["Estimate", "Est.Error", f"l-{level_name(width)} CI", f"u-{level_name(width)} CI"]
    table, imputed = table.join(diagnostics.table), None if settings.prior_only else model.rows.imputed
    if imputed:
        versions = np.arange(len(draws)) % settings.draws % imputed.count
        table["Imputed"] = [_due_to_imputation(values, versions) for values in named.values()]

    def section(role: Role, group: str = "") -> pd.DataFrame:
        own = [item for item in design.parameters if (item.role, item.group) == (role, group)]
        return table.loc[[item.name for item in own]].set_axis([item.label for item in own])

    dropped = f"; {model.rows.dropped:,} dropped for missing values" if model.rows.dropped else ""
    header = (
        ("Family", model.family.name),
        ("Links", f"mu = {model.family.link}"),
        ("Formula", model.formula.text),
        model.outcome.account(model.tallied.tallies.sum(axis=0)),
        ("Data", f"Number of observations: {len(model.data)}{dropped}"),
        *_about_rows(model),
        (
            "Draws",
            f"{settings.chains} chains, each with iter = {settings.iter}; warmup = {settings.warmup}; "
            f"{f'thin = {settings.thin}; ' * (settings.thin > 1)}total post-warmup draws = {len(draws)}",
        ),
    )
    footer = f"Draws were sampled using {diagnostics.sampler}. {diagnostics}"
    if imputed:
        footer += " Imputed is the share of each interval's width that is due to the missing values."
    if model.formula.is_survey:
        footer += (
            " They were then rescaled for the survey weights, so they are approximate, and they ignore "
            "strata "
            "and sampling clusters."
        )
    if settings.prior_only:
        footer = "These are draws from the prior only. The outcome was ignored."
    return Summary(
        header,
        section(Role.COEFFICIENT),
        {name: section(Role.GROUP_SPREAD, name) for name in design.groupings},
        section(Role.SMOOTHNESS),
        section(Role.SHARE),
        {name: len(grouping) for name, grouping in design.groupings.items()},
        footer,
    )
