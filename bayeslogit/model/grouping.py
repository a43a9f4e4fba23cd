"""The groups that effects vary by, or that a mean is taken within."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bayeslogit.arrays import Ints, number_rows
from bayeslogit.data.levels import Level, Levels
from bayeslogit.errors import BayesLogitError, listed
from bayeslogit.words import kept_apart


@dataclass(frozen=True, eq=False)
class Grouping:
    """A grouping factor, or a combination of them. ``members`` has each group's level of each factor."""

    factors: tuple[str, ...]
    levels: tuple[Levels, ...]
    members: Ints

    @classmethod
    def of(cls, data: pd.DataFrame, factors: Sequence[str]) -> Grouping:
        """The groups in cleaned data."""
        levels = tuple(Levels.of(data[name]) for name in factors)
        if len(levels) == 1:
            return cls(tuple(factors), levels, np.arange(len(levels[0]))[:, None])
        codes = np.column_stack([own.codes(data[name]) for name, own in zip(factors, levels, strict=True)])
        members = codes[number_rows(codes.T, len(codes))[1]]
        return cls(tuple(factors), levels, members[np.lexsort(members.T[::-1])])

    @property
    def name(self) -> str:
        """``a`` or ``a:b``."""
        return ":".join(self.factors)

    def __len__(self) -> int:
        return len(self.members)

    @cached_property
    def labels(self) -> list[str]:
        """Each group's name: ``a_b`` for a combination."""
        parts = [
            [levels.labels[code] for code in codes]
            for levels, codes in zip(self.levels, self.members.T, strict=True)
        ]
        return kept_apart(map("_".join, zip(*parts, strict=True)))

    @property
    def values(self) -> list[Level]:
        """Each group as tables show it: as in the data, or by its label for a combination."""
        return list(self.levels[0].values if len(self.levels) == 1 else self.labels)

    def codes(self, frame: pd.DataFrame) -> Ints:
        """Each row's group, or -1 for a new one."""
        codes = [levels.codes(frame[name]) for name, levels in zip(self.factors, self.levels, strict=True)]
        if len(codes) == 1:
            return codes[0]
        return pd.MultiIndex.from_arrays(list(self.members.T)).get_indexer(pd.MultiIndex.from_arrays(codes))

    def unseen_error(self, rows: pd.DataFrame) -> BayesLogitError:
        """The error for rows in groups that the fit never saw."""
        members: Iterable[tuple[Level, ...]] = (
            rows[list(self.factors)].drop_duplicates().itertuples(index=False, name=None)
        )
        names = [member[0] if len(member) == 1 else "_".join(map(str, member)) for member in members]
        return BayesLogitError(
            f"{self.name!r} has levels that are not in the fitted data: {listed(names)}. Pass "
            "allow_new_levels=True to treat them as new groups, or re_formula='NA' for a typical group."
        )
