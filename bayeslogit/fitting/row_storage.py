"""A fit's rows as plain arrays and JSON, and back."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from bayeslogit.fitting.frame_storage import frame_from, frame_parts
from bayeslogit.model.dropped import RowsUsed
from bayeslogit.model.imputed import Imputed
from bayeslogit.model.persons import Clock, Persons

_OF_PERSONS = {
    "codes": "person",
    "periods": "period",
    "rehired": "spell",
    "dropped": "person_dropped",
    "dropped_periods": "period_dropped",
}


def row_parts(rows: RowsUsed) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arrays, and what is needed to read them."""
    arrays: dict[str, Any] = {"kept": rows.kept}
    record = {name: value for name, value in vars(rows).items() if name != "kept"}
    if rows.incomplete is not None:
        dropped, record["incomplete"] = frame_parts(rows.incomplete, "dropped")
        arrays |= dropped
    if persons := rows.persons:
        arrays |= {
            key: own for name, key in _OF_PERSONS.items() if (own := getattr(persons, name)) is not None
        }
        clock = persons.clock and asdict(persons.clock)
        record["persons"] = {"source": persons.source, "column": persons.column, "clock": clock}
    if imputed := rows.imputed:
        values, record["imputed"] = frame_parts(imputed.values, "imputed")
        arrays |= values | {"imputed_rows": imputed.rows, "imputed_cells": imputed.missing.to_numpy()}
    return arrays, record


def rows_from(arrays: dict[str, Any], record: dict[str, Any]) -> RowsUsed:
    """The rows that `row_parts` took apart."""
    record = dict(record)
    if record["incomplete"] is not None:
        record["incomplete"] = frame_from(arrays, record["incomplete"], prefix="dropped")
    if persons := record.get("persons"):
        own: dict[str, Any] = {name: arrays.get(key) for name, key in _OF_PERSONS.items()}
        record["persons"] = Persons(
            **persons | own | {"clock": persons["clock"] and Clock(**persons["clock"])}
        )
    if record.get("imputed"):
        values = frame_from(arrays, record["imputed"], prefix="imputed")
        missing = pd.DataFrame(arrays["imputed_cells"], columns=values.columns)
        record["imputed"] = Imputed(arrays["imputed_rows"], missing, values)
    return RowsUsed(arrays["kept"], **record)
