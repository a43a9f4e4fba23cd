"""A fit's cleaned frame as plain arrays and JSON, and back."""

from typing import Any

import pandas as pd

from bayeslogit.data.levels import Levels, plain_value


def frame_parts(frame: pd.DataFrame, prefix: str = "column") -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """One array of numbers or codes for each column, and what is needed to read it."""
    arrays, columns = {}, []
    for index, name in enumerate(frame.columns):
        column = frame[name]
        entry: dict[str, object] = {"name": name}
        if isinstance(column.dtype, pd.CategoricalDtype):
            levels = Levels.of(column)
            values = column.cat.codes.to_numpy()
            entry |= {"levels": list(levels.values), "ordered": levels.ordered}
        elif column.dtype.kind in "biuf":
            values = column.to_numpy()
        else:
            values, found = pd.factorize(column)
            entry["values"] = [plain_value(value) for value in found]
        arrays[f"{prefix}{index}"] = values
        columns.append(entry)
    return arrays, columns


def frame_from(
    arrays: dict[str, Any],
    columns: list[dict[str, Any]],
    index: pd.Index | None = None,
    prefix: str = "column",
) -> pd.DataFrame:
    """The frame that `frame_parts` took apart."""
    frame = {}
    for position, entry in enumerate(columns):
        values = arrays[f"{prefix}{position}"]
        if "levels" in entry:
            values = Levels(tuple(entry["levels"]), entry["ordered"]).categorical(values)
        elif "values" in entry:
            values = pd.Series(entry["values"]).array.take(values)
        frame[entry["name"]] = values
    return pd.DataFrame(frame, index=index)
