"""How many stay, and for how long?"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from bayeslogit.arguments import proportion
from bayeslogit.arrays import Floats, mean_and_interval, number_rows
from bayeslogit.claims.gate import (
    Doubt,
    Number,
    doubts_about,
    refuse_any,
    require_a_steady_rate,
    require_sound,
    worst,
)
from bayeslogit.claims.subgroups import differing_subgroups
from bayeslogit.data.frames import named_columns
from bayeslogit.estimands.population import crossed, gather_population
from bayeslogit.estimands.retention import Courses, find_courses
from bayeslogit.fitting.fit import Fit
from bayeslogit.model.persons import Clock
from bayeslogit.model.privacy import MIN_N, Privacy
from bayeslogit.phrases.labels import length_of, people_label, variable_label
from bayeslogit.phrases.settings import conditions_of
from bayeslogit.predictions.prediction import Options, Request
from bayeslogit.present.caveats import automatic_caveats
from bayeslogit.present.charts import Chart
from bayeslogit.present.retention_chart import retention_chart
from bayeslogit.present.wording import (
    Wording,
    beside,
    decimals_to_add_up,
    labels_by_column,
    prose,
    row_labels,
    sentence,
    side_by_side,
)
from bayeslogit.results import INTERVAL, Result
from bayeslogit.words import (
    decimals_for,
    decimals_to_separate,
    joined,
    level_name,
    percent,
    readable,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Retention(Result):
    """The table has ``period``, the columns compared, ``estimate``, ``.lower`` and ``.upper``.

    A share that the model can't give is blank, with the reason in ``note``. ``gaps`` has the differences at
    the last period, ``unadjusted`` the Kaplan-Meier estimates, and ``draws`` is lines by periods by draws.
    """

    gaps: pd.DataFrame
    unadjusted: pd.DataFrame
    draws: Floats
    caveats: tuple[str, ...]
    chart: Chart

    _in_percent = INTERVAL

    def plot(self, ax: Axes | None = None) -> Axes:
        """Each line with its interval, and the unadjusted shares as points."""
        return self.chart.draw(ax)


def retention(
    fit: Fit,
    compare: str | None = None,
    at: Mapping[str, Any] | None = None,
    by: Any = None,
    periods: int | None = None,
    newdata: Any = None,
    *,
    weights: Any = None,
    width: float = 0.95,
    who: str | None = None,
    labels: Mapping[Any, str] | None = None,
    title: str | None = None,
    min_n: int = MIN_N,
    force: bool = False,
    **options: Unpack[Options],
) -> Retention:
    """The share of people still here after each period, from a fit to `person_periods`.

    Each person counts once, from their first period on and with the values in their first row. Columns
    that follow the period, or rise with it as age does, move on.

    Parameters
    ----------
    compare
        A predictor to set to each of its levels for everybody. The sentence has each one's gap from the
        first.
    periods
        How many to follow. The default is as many as have ``min_n`` people in every line.
    at, by, newdata, weights, options
        As in `average_epred_draws`.
    who, labels, title, min_n, force
        As in `headline`.

    Examples
    --------
    >>> rows = bl.person_periods(bl.datasets.job_retention(), "month", "left")
    >>> leaving = bl.brm("left ~ gender + factor(period)", rows, seed=1)
    >>> bl.retention(leaving, "gender").table.columns.tolist()
    ['period', 'gender', 'estimate', '.lower', '.upper', 'note']
    """
    request, width, privacy = Request(fit, **options), proportion("width", width), Privacy(fit.model, min_n)
    fit.model.yes_no()
    courses = find_courses(request, compare, at, by, periods, newdata, weights, privacy)
    flaw, model, lines, population = (
        require_sound(request, force),
        fit.model,
        courses.lines,
        courses.population,
    )
    clock = model.clock
    assert clock is not None
    words = Wording(model, people=who, labels=labels_by_column(labels, named_columns(lines), compare))
    pairs, names = _pairs(lines, compare), row_labels(lines, words)
    last, doubts = _doubts(courses, pairs, compare, by, newdata, clock, names)
    flaw = flaw or require_a_steady_rate(fit, force)
    flaw += refuse_any(last, force)

    summary = mean_and_interval(courses.draws, width)
    compared = [name for name in lines.columns if name in population.scenarios]
    conditions = conditions_of(population, *compared)
    caveats = [
        *filter(None, [privacy.note(courses.withheld)]),
        *_caveats(courses, names, privacy),
        *automatic_caveats(population, privacy, *compared),
    ]
    if (doubt := worst(doubts)) and not last:
        caveats.insert(0, f"Don't rely on {'the' if force else 'the blank'} earlier periods. {doubt}")
    gaps = [mean_and_interval(courses.draws[a, -1] - courses.draws[b, -1], width) for a, b in pairs]
    text = _sentences(courses, words, compare, pairs, summary[:, -1], gaps, conditions, width) + flaw

    grid = crossed(lines, pd.DataFrame({".period": courses.periods}))
    keys = beside(grid[lines.columns], pd.DataFrame({"period": grid[".period"]}), [*INTERVAL, "note"])
    keys.insert(0, "period", keys.pop("period"))
    table = keys.assign(**dict(zip(INTERVAL, summary.reshape(-1, 3).T, strict=True)))
    table.loc[[] if force else list(doubts), INTERVAL] = np.nan
    table["note"] = [str(doubts.get(row, "")) for row in range(len(table))]
    chart = retention_chart(courses, summary, names, words, title, privacy)
    note = prose(sentence(conditions), f"Shading is the {level_name(width)} interval.", chart.note)
    return Retention(
        "\n".join([text, *caveats]),
        table,
        pd.DataFrame(gaps, [f"{names[a]} - {names[b]}" for a, b in pairs], INTERVAL),
        keys.assign(estimate=courses.unadjusted.ravel()).dropna().reset_index(drop=True),
        courses.draws,
        tuple(caveats),
        replace(chart, note=note, caveats=tuple(filter(None, [prose(flaw), *caveats]))),
        vocabulary=model.words,
    )


def _pairs(lines: pd.DataFrame, compare: str | None) -> list[tuple[int, int]]:
    """Each line against the first that differs from it only in ``compare``, or against the very first."""
    alike = number_rows((lines[name] for name in lines.columns if compare and name != compare), len(lines))
    return [(line, first) for line, first in enumerate(alike[1][alike[0]].tolist()) if line != first]


def _after(courses: Courses, place: int) -> str:
    clock = courses.population.model.clock
    assert clock is not None
    return f"after {length_of(clock, place + 1)}"


def _doubts(
    courses: Courses,
    pairs: list[tuple[int, int]],
    compare: str | None,
    by: Any,
    newdata: Any,
    clock: Clock,
    names: list[str],
) -> tuple[dict[int, Doubt], dict[int, Doubt]]:
    """Those about the sentence's numbers, and those about each row of the table."""
    population, draws, end = courses.population, courses.draws, len(courses.periods) - 1
    numbers = [
        Number(f"the share still here {_after(courses, place)}{name and f' ({name})'}", "chance", own)
        for name, line in zip(names, draws, strict=True)
        for place, own in enumerate(line)
    ]
    numbers += [
        Number(
            f"the gap {_after(courses, end)} ({names[a]})",
            "gap",
            draws[a, end] - draws[b, end],
            float(draws[[a, b], end].mean()),
        )
        for a, b in pairs
    ]
    tested = population
    if by is not None and population.is_fitted:
        tested = replace(
            gather_population(population.request, None, by, newdata), scenarios=population.scenarios
        )
    subgroups = differing_subgroups(tested, compare)
    asked = replace(courses, population=subgroups.given(population)) if subgroups else courses

    def again(fit: Fit) -> Floats:
        other = asked.under(fit).draws
        return np.vstack([*other, *(other[a, end] - other[b, end] for a, b in pairs)])

    about = [clock.column, *courses.lines.columns]
    doubts = doubts_about(population.request.fit, numbers, again, about, subgroups)
    rows = draws.shape[0] * draws.shape[1]
    return (
        {row: doubt for row, doubt in doubts.items() if row >= rows or row % (end + 1) == end},
        {row: doubt for row, doubt in doubts.items() if row < rows},
    )


def _sentences(
    courses: Courses,
    words: Wording,
    compare: str | None,
    pairs: list[tuple[int, int]],
    shares: Floats,
    gaps: list[Floats],
    conditions: str,
    width: float,
) -> str:
    lines, model, after = courses.lines, words.model, _after(courses, len(courses.periods) - 1)
    main = [compare] if compare else list(lines.columns)

    def people(line: int) -> str:
        values = {name: lines[name].iloc[line] for name in main}
        if len(values) == 1:
            return words.people_with(*next(iter(values.items())))
        return people_label(model, values, words.who)

    def among(line: int) -> str:
        others = people_label(
            model, {name: lines[name].iloc[line] for name in lines.columns if name not in main}
        )
        return others and f"for {others}"

    claims = []
    for (a, b), gap in zip(pairs, gaps, strict=True):
        decimals = decimals_to_add_up(shares[None, [a, b], 0], gap[None])
        one, other, difference = side_by_side(shares[[a, b], 0], gap, decimals, width)
        claims.append((among(a), f"{one} for {people(a)} against {other} for {people(b)}: {difference}"))
    for line in sorted(set(range(len(lines))).difference(*pairs)):
        decimals = max(decimals_for(shares[line, 0]), decimals_to_separate(*shares[line, 1:]))
        middle, low, high = (percent(share, decimals) for share in shares[line])
        whose = f" for {people(line)}" if main else ""
        claims.append((among(line), f"{middle}{whose} ({level_name(width)} interval {low} to {high})"))
    (whom, claim), *others = claims
    subject = "the share" if main else f"the share of {words.who}"
    opening = sentence(conditions, whom, f"{subject} still here {after} is {claim}")
    return " ".join([opening, *(sentence(whom, f"it is {claim}") for whom, claim in others)])


def _caveats(courses: Courses, names: list[str], privacy: Privacy) -> Iterator[str]:
    model = courses.population.model
    assert model.clock is not None and model.rows.persons is not None
    if courses.periods[0] > 1:
        yield (
            f"Time runs from the start of {readable(model.clock.column)} {courses.periods[0]}, where the "
            "records begin."
        )
    if thin := [name for name, line in zip(names, courses.at_risk, strict=True) if line[-1] < privacy.min_n]:
        yield (
            f"This is an extrapolation: fewer than {privacy.min_n} "
            f"people{names[0] and f' ({joined(thin)})'} were "
            "followed for that long."
        )
    if courses.starters:
        yield (
            f"This is for people like the {courses.starters:,.0f} who were seen from the start, and all "
            "records inform it."
        )
    if courses.has_late:
        yield (
            "Many were first seen after they had already stayed a while, so new starters may stay less "
            "than this."
        )
    if held := [
        variable_label(model, name) for name in courses.passing.held if name in courses.population.own
    ]:
        yield f"This holds each person's {joined(held)} as it first was."
