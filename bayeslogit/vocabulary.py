"""The user's own words for a fit's outcome, people, variables and levels."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Vocabulary:
    """What `with_labels` was given. ``levels`` has each column's values as the model holds them."""

    outcome: str | None = None
    who: str | None = None
    period: str | None = None
    variables: Mapping[str, str] = field(default_factory=dict)
    levels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)

    def people(self, who: str | None = None) -> str:
        """What to call them. A call's own word wins."""
        return str(who or self.who or "people")

    def level(self, name: Any, value: Any) -> str | None:
        """A value's name, if it has one."""
        return self.levels.get(name, {}).get(value)

    def relabelled(self, table: pd.DataFrame) -> pd.DataFrame:
        """A result's table in these words, with any index that has a meaning as its first columns."""
        if not isinstance(table.index, pd.RangeIndex):
            names = ["" if name is None else name for name in table.index.names]
            table = table.reset_index(names=names, allow_duplicates=True)
        columns = []
        for name, column in table.items():
            words = (
                self.variables if name in ("", "term", "variable", "effect") else self.levels.get(str(name))
            )
            columns.append(column.astype(object).replace(dict(words)) if words else column)
        names = [self.variables.get(name, name) for name in table.columns]
        return pd.concat(columns, axis=1).set_axis(names, axis=1)

    def record(self) -> dict[str, Any]:
        """For JSON, whose keys can only be text."""
        return vars(self) | {"levels": {name: list(own.items()) for name, own in self.levels.items()}}

    @classmethod
    def restored(cls, record: dict[str, Any]) -> Vocabulary:
        """From its `record`."""
        levels: Any = {name: dict(pairs) for name, pairs in record.get("levels", {}).items()}
        return cls(**record | {"levels": levels})
