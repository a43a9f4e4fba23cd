"""Point estimates and intervals from a long frame of draws."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.arguments import as_list, proportion
from bayeslogit.arrays import Floats, sorted_quantiles
from bayeslogit.errors import BayesLogitError
from bayeslogit.predictions.posterior import CATEGORY
from bayeslogit.tidy.draws import DRAW_COLUMNS
from bayeslogit.tidy.long_groups import LongGroups, checked_frame

type Names = str | Sequence[str]
type Widths = float | Sequence[float]


def mean_qi(draws: Any, value: Names, *, by: Names | None = None, width: Widths = 0.95) -> pd.DataFrame:
    """The mean and a central interval of ``value``, in each group.

    Groups are ``by`` if given, else ``.row``, with any ``.category``. Columns that are constant within a
    group come along. ``width`` may be a list. With several values, the ends are ``a.lower``, ``a.upper`` and
    so on.

    >>> draws = bl.add_epred_draws(bl.expand_grid(customer_rate=[3.6], performance=[4, 2]), fit)
    >>> bl.mean_qi(draws, ".epred").columns.tolist()[2:]
    ['.row', '.epred', '.lower', '.upper', '.width', '.point', '.interval']
    """
    return _point_interval(draws, value, by, width, "mean", "qi")


def median_qi(draws: Any, value: Names, *, by: Names | None = None, width: Widths = 0.95) -> pd.DataFrame:
    """As `mean_qi`, with the median."""
    return _point_interval(draws, value, by, width, "median", "qi")


def median_hdi(draws: Any, value: Names, *, by: Names | None = None, width: Widths = 0.95) -> pd.DataFrame:
    """As `median_qi`, with the shortest single interval that holds ``width`` of the draws."""
    return _point_interval(draws, value, by, width, "median", "hdi")


def _point_interval(
    draws: Any, value: Names, by: Names | None, width: Widths, point: str, interval: str
) -> pd.DataFrame:
    names, widths = as_list(value), [proportion("width", item) for item in as_list(width)]
    if not widths:
        raise BayesLogitError("width needs at least one value, such as 0.95.")
    frame = checked_frame(draws, names, as_list(by))
    keys = as_list(by) if by is not None else [name for name in [".row"] if name in frame.columns]
    groups = LongGroups.of(
        frame, [*keys, *([CATEGORY] if CATEGORY in frame.columns and CATEGORY not in keys else [])]
    )
    heads = groups.heads(skipping=[*names, *(name for name in DRAW_COLUMNS if name not in as_list(by))])
    tables: list[dict[str, Any]] = [{} for _ in widths]
    for name in names:
        summaries = np.empty((len(heads), 1 + 2 * len(widths)))
        values = groups.ordered(frame[name].to_numpy(float))
        for size in np.unique(sizes := groups.sizes):
            same = sizes == size
            grid = (
                values.reshape(-1, size)
                if same.all()
                else values[groups.starts[same, None] + np.arange(size)]
            )
            summaries[same] = _summaries(np.sort(grid, axis=1), widths, point, interval)
        summaries[np.isnan(np.add.reduceat(values, groups.starts))] = np.nan
        prefix = name if len(names) > 1 else ""
        for index, table in enumerate(tables):
            table[name] = summaries[:, 0]
            table[f"{prefix}.lower"], table[f"{prefix}.upper"] = summaries[:, 1 + 2 * index : 3 + 2 * index].T
    labelled: list[dict[str, Any]] = [
        table | {".width": w, ".point": point, ".interval": interval}
        for table, w in zip(tables, widths, strict=True)
    ]
    return pd.concat([heads.assign(**table) for table in labelled], ignore_index=True)


def _summaries(ordered: Floats, widths: list[float], point: str, interval: str) -> Floats:
    columns = [ordered.mean(axis=1) if point == "mean" else sorted_quantiles(ordered, [0.5])]
    for width in widths:
        if interval == "qi":
            columns.append(sorted_quantiles(ordered, [(1 - width) / 2, (1 + width) / 2]))
        else:
            from arviz_stats.base import array_stats

            columns.append(array_stats.hdi(ordered, width))
    return np.column_stack(columns)
