"""The one rule on small groups: no sentence, chart, table or page is about fewer than ``min_n`` people.

What is withheld follows from head counts alone, so withholding says nothing about anybody's outcome.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.arguments import whole_number
from bayeslogit.arrays import Bools, Floats, Ints, number_rows
from bayeslogit.data.frames import codes_or_numbers, expand_grid
from bayeslogit.data.levels import Levels
from bayeslogit.errors import BayesLogitError
from bayeslogit.model.atoms import Atom
from bayeslogit.model.bands import bands_of, splits_of
from bayeslogit.model.layout import Product
from bayeslogit.model.model import Model
from bayeslogit.model.nesting import Nesting, stand_out
from bayeslogit.words import counted

MIN_N = 5
# A table of counts takes a number with up to this many values as groups.
MOST_GROUPS = 60
RESTS_ON_FEW = "Coefficients that rest on very few people are withheld."


class WithheldError(BayesLogitError):
    """Tables catch this, to leave one row blank."""


@dataclass(frozen=True, eq=False)
class Privacy:
    """What may be shown of one model's people. Somebody whose value is imputed counts for no level."""

    model: Model
    min_n: int = MIN_N
    _small: dict[str, Bools] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "min_n", whole_number("min_n", self.min_n, 1))

    def enough(self, heads: Floats | pd.Series | float) -> Bools:
        """Which head counts are large enough."""
        return np.asarray(heads) >= self.min_n

    def too_few(self, heads: Floats | pd.Series | float) -> Bools:
        """Which have somebody in them, but not enough."""
        return ~self.enough(heads) & (np.asarray(heads) > 0)

    def note(self, withheld: int) -> str:
        """The sentence on groups that are not shown, if there are any."""
        verb = "is" if withheld == 1 else "are"
        return f"{counted(withheld, 'group')} of fewer than {self.min_n} people {verb} withheld." * (
            withheld > 0
        )

    def refusal(self, subject: str) -> WithheldError:
        """The error for a result that would be about a few people and nobody else."""
        persons = self.model.rows.persons
        return WithheldError(
            f"{subject} singles out fewer than min_n={self.min_n} people, so it is withheld. Merge small "
            "groups or choose larger ones; for your own eyes only, pass min_n=1."
            + (
                f" People were told apart by {persons.source}; person=False in brm() overrules that."
                if persons
                else ""
            )
        )

    def is_discrete(self, name: str) -> bool:
        """Whether people fall into a column's values as into groups."""
        model = self.model
        if model.levels_of(name) or model.has_steps_in(name):
            return True
        column = model.data[name]
        return bool(((column == column.min()) | (column == column.max())).all())

    def is_banded(self, name: str) -> bool:
        """Whether the formula sorts people into groups by a number."""
        return not self.model.levels_of(name) and bool(splits_of(self.model.design, name))

    def heads_with(self, settings: pd.DataFrame, subgroups: tuple[Ints, Ints] | None = None) -> Floats:
        """For each row of ``settings``, the people who have those values in its discrete columns,
        and are in those bands of any number that the formula cuts up.

        ``subgroups`` adds a code for each fitted row, and the code that each setting asks for.
        """
        data = self.model.data
        names = [name for name in settings.columns if name in data and self.is_discrete(name)]
        pairs = [subgroups] if subgroups else []
        for name in names:
            levels = Levels.of(data[name])
            pairs.append((levels.codes(data[name]), levels.codes(settings[name])))
        banded = [name for name in settings.columns if name not in names and self.is_banded(name)]
        for name in banded:
            codes = bands_of(self.model.design, pd.concat([data[name], settings[name]], ignore_index=True))
            pairs.append((codes[: len(data)], codes[len(data) :]))
        cells = number_rows((np.concatenate(pair) for pair in pairs), len(data) + len(settings))[0]
        own = np.where(self.model.known(*names, *banded), cells[: len(data)], -1)
        return self.model.heads.within(own, cells.max() + 1)[cells[len(data) :]]

    def small_levels(self, name: str) -> Bools:
        """Which values of a discrete column have too few people."""
        if name not in self._small:
            levels = Levels.of(column := self.model.data[name])
            codes = np.where(self.model.known(name), levels.codes(column), -1)
            self._small[name] = self.too_few(self.model.heads.within(codes, len(levels)))
        return self._small[name]

    def shown_levels(self, name: str) -> list[Any]:
        """Its other values."""
        values = Levels.of(self.model.data[name]).values
        return [value for value, small in zip(values, self.small_levels(name), strict=True) if not small]

    def span(self, name: str) -> tuple[float, float]:
        """A number's range, up to the ``min_n``-th most extreme person at each end."""
        mine = self.model.known(name)
        heads, values = self.model.heads.take(mine), codes_or_numbers(self.model.data[name])[mine]

        def end(signed: Floats) -> float:
            highest, sizes = heads.highest(signed)
            order = np.argsort(-highest)
            return float(
                np.append(highest[order], -np.inf)[np.searchsorted(sizes[order].cumsum(), self.min_n)]
            )

        if not (low := -end(-values)) < (high := end(values)):
            raise self.refusal(f"Any range of {name!r}")
        return low, high

    def hides(self, product: Product) -> bool:
        """Whether a coefficient is about a small level or cell, or is measured against one.

        The intercept is the reference levels' own rate.
        """
        model, design = self.model, self.model.design
        if not product:
            return any(
                self._small_parts(atom)[0] for atom in design.atoms if atom.kind in ("factor", "steps")
            )
        cell = {}
        for index, part in product:
            atom, name = design.atoms[index], design.atoms[index].node.names()[0]
            if atom.kind == "factor" and self._small_parts(atom)[[0, part]].any():
                return True
            if atom.kind in ("factor", "group_mean") and self._factors([name]):
                if atom.kind == "factor" and atom.is_a_column:
                    cell[name] = [atom.levels.values[0], atom.levels.values[part]]
                elif self.small_levels(name).any():
                    return True
        # An interaction of factors sets four cells against each other.
        if len(cell) > 1 and self.too_few(self.heads_with(expand_grid(**cell))).any():
            return True
        (values,) = design.fill([product], model.data)
        sides = (np.where(side, 0, -1) for side in (values != 0, values != values.max()))
        return any(self.too_few(model.heads.within(side, 1)).any() for side in sides)

    def _small_parts(self, atom: Atom) -> Bools:
        """Which of an atom's own levels have too few people."""
        if (key := f"~{atom.node}") not in self._small:
            model = self.model
            codes = np.where(model.known(*atom.variables), atom.values(model.data, model.design.learned), -1)
            self._small[key] = self.too_few(model.heads.within(codes.astype(int), len(atom.levels)))
        return self._small[key]

    def hidden_coefficients(self) -> set[str]:
        """The names of the parameters that `hides` holds for."""
        design = self.model.design
        products = {item.name: item.product for item in design.parameters if item.product}
        products |= {item.name: item.product for item in design.coefficients}
        # A varying slope's spread is named after its column.
        products |= {
            name: column.product
            for term in design.groups
            for name, column in zip(term.scalars, term.varying, strict=True)
            if column.product
        }
        cells = self._small_reference_cells()
        return {
            name
            for name, product in products.items()
            if self.hides(product)
            or any({n for atom, _ in product for n in design.atoms[atom].variables} < cell for cell in cells)
            or self._is_nearly_nested(product)
        }

    @cached_property
    def _nesting(self) -> Nesting:
        names = [name for name in self.model.measures if self.is_discrete(name) or self.is_banded(name)]
        return Nesting(self.model, names, self.min_n)

    def _is_nearly_nested(self, product: Product) -> bool:
        return self._nesting.rests_on_a_few(np.array([product == own for own in self._nesting.products]))

    def refuse_nearly_nested(self, settings: pd.DataFrame) -> None:
        """Raise if only a few people separate a change between some settings from another predictor's.

        In an interaction, the many who are in other cells settle most of an average.
        """
        model, design = self.model, self.model.design
        for name in settings.columns:
            values = settings[[name]].drop_duplicates()
            if len(values) < 2 or name not in model.measures or model.moderators[name]:
                continue
            own = [c.product for c in design.columns if set(design.variables_of(c)) == {name}]
            if not (self.is_discrete(name) or self.is_banded(name)) or not own:
                continue
            marks = dict(zip(own, design.fill(own, values), strict=True))
            columns = np.array([marks.get(p, np.zeros(len(values))) for p in self._nesting.products])
            if any(map(self._nesting.rests_on_a_few, np.diff(columns.reshape(-1, len(values))).T)):
                raise WithheldError(
                    f"Fewer than min_n={self.min_n} people separate some values of {name!r} from those of "
                    "the other predictors, so a comparison would give their outcomes away. Leave out the "
                    "predictor that all but repeats it; for your own eyes only, pass min_n=1."
                )

    def _small_reference_cells(self) -> list[set[str]]:
        """Crossed factors with a small cell at a reference level, which their lower-order terms describe."""
        design = self.model.design
        crossed = {frozenset(self._factors(design.variables_of(column))) for column in design.columns}
        found = []
        for names in (sorted(names) for names in crossed if len(names) > 1):
            cells = self.model.data[names].drop_duplicates()
            factors = [a for a in design.atoms if a.kind == "factor" and set(a.variables) <= set(names)]
            at_reference = np.any(
                [np.zeros(len(cells), bool), *(a.values(cells, design.learned) == 0 for a in factors)], axis=0
            )
            found += [set(names)] * bool(self.too_few(self.heads_with(cells[at_reference])).any())
        return found

    def withheld_levels(self) -> int:
        """How many levels of the model's factors are too small, apart from those of groups."""
        return sum(int(self.small_levels(name).sum()) for name in self._factors(self.model.measures))

    def allows_totals(self, by_numbers: bool = True) -> bool:
        """Whether the count of events can be given, without a few people's following by subtraction.

        ``by_numbers`` also allows for a table of counts by each value of a number, such as age.
        """
        model, rows = self.model, self.model.rows
        others = [sum(rows.lost), *(model.heads.take(~model.known(name)).total for name in model.measures)]
        if rows.persons and rows.persons.dropped is not None:
            others.append(len(np.unique(rows.persons.dropped)))
        groups = [
            model.heads.within(grouping.codes(model.data))
            for grouping in model.design.groupings.values()
            if not (rows.persons and grouping.name == rows.persons.column)
        ]
        tabled = [
            name
            for name in model.measures
            if self.is_discrete(name) or (by_numbers and model.data[name].nunique() <= MOST_GROUPS)
        ]
        return not (
            self.too_few(np.concatenate([others, *groups])).any()
            or any(self.small_levels(name).any() for name in tabled)
        )

    def isolates_a_few(self, columns: Sequence[pd.Series]) -> bool:
        """Whether adding and subtracting totals for the levels of some columns could leave a few people's."""
        cells, first = number_rows(columns, len(self.model.data))
        marks = pd.get_dummies(
            pd.DataFrame({at: pd.factorize(c)[0][first] for at, c in enumerate(columns)}, dtype=str)
        )
        return bool(stand_out(marks.to_numpy(float), self.model.heads.within(cells), self.min_n).any())

    def _factors(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if self.model.levels_of(name)]
