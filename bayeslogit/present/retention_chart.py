"""The retention chart, in words."""

import math

import numpy as np
import pandas as pd

from bayeslogit.arrays import Floats
from bayeslogit.estimands.retention import Courses
from bayeslogit.model.privacy import Privacy
from bayeslogit.phrases.labels import variable_label
from bayeslogit.present.charts import Chart
from bayeslogit.present.wording import Wording, prose
from bayeslogit.results import INTERVAL
from bayeslogit.words import capitalised, joined


def retention_chart(
    courses: Courses, summary: Floats, names: list[str], words: Wording, title: str | None, privacy: Privacy
) -> Chart:
    """``summary`` is lines by periods by the estimate and its ends. Lines start from 100%."""
    model, count = words.model, len(courses.periods)
    clock = model.clock
    assert clock is not None
    times = np.arange(count + 1) * clock.every
    table = pd.DataFrame(
        np.pad(summary, [(0, 0), (1, 0), (0, 0)], constant_values=1).reshape(-1, 3), columns=INTERVAL
    )
    peopled = ~(np.pad(courses.at_risk, [(0, 0), (1, 0)], constant_values=np.inf) < privacy.min_n)
    table = table.assign(
        line=np.repeat(names, count + 1), x=np.tile(times, len(names)), faint=~peopled.ravel()
    )
    # Every period's point would hide the lines of a long course.
    points = np.arange(count - 1, -1, -math.ceil(count / 18))
    observed = pd.DataFrame(
        {
            "line": np.repeat(names, len(points)),
            "x": np.tile(times[points + 1], len(names)),
            "rate": courses.unadjusted[:, points].ravel(),
        }
    ).dropna()
    subjects = [variable_label(model, name) for name in courses.lines.columns]
    note = prose(
        "Hollow points are unadjusted (Kaplan-Meier), with nothing held equal." * bool(len(observed)),
        "Lines fade where few people are." * bool(table["faint"].any()),
    )
    settings = {
        "title": title or f"Share of {words.who} still here{f', by {joined(subjects)}' * bool(subjects)}",
        "xlabel": capitalised(f"{clock.unit}s"),
        "ylabel": "Share still here",
        "legend_title": capitalised(joined(subjects)),
        "observed": observed,
        "solid": {name: np.array([[0, times[own].max()]]) for name, own in zip(names, peopled, strict=True)},
        "from_the_top": True,
    }
    return Chart(table, note, (), settings)
