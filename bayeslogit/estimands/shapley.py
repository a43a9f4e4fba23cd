"""Shapley shares: how far the chance moves as one person's values replace another's, a variable at a time."""

import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.arrays import Floats, Ints
from bayeslogit.model.design import Design
from bayeslogit.model.linear import Predictors, linear_predictor
from bayeslogit.predictions.group_effects import ChosenTerm
from bayeslogit.predictions.prediction import Request

# Every order of up to four players comes equally often.
ORDERS = 72


@dataclass
class _Block:
    """The terms that read the same players. ``sources`` says whose each column of the data is."""

    sources: dict[str, str] = field(default_factory=dict)
    columns: list[int] = field(default_factory=list)
    terms: list[ChosenTerm] = field(default_factory=list)
    offset: bool = False


class Players:
    """A player is a variable or a grouping. A group's mean belongs to its grouping.

    ``frame`` has the rows of both people in every pair. The ``fixed`` columns are alike in all of them.
    """

    def __init__(
        self, request: Request, design: Design, frame: pd.DataFrame, fixed: Collection[str] = ()
    ) -> None:
        self.request, self.design, self.frame = request, design, frame
        blocks: dict[tuple[tuple[str, str], ...], _Block] = defaultdict(_Block)

        def block_of(atoms: list[int], sources: dict[str, str]) -> _Block:
            plain = {
                n: n
                for atom in atoms
                if not design.atoms[atom].grouping
                for n in design.atoms[atom].variables
            }
            for grouping in filter(None, (design.atoms[atom].grouping for atom in atoms)):
                sources = dict.fromkeys(grouping.factors, grouping.name) | sources
            sources = {
                name: own for name, own in (plain | sources).items() if name in frame and name not in fixed
            }
            blocks[key := tuple(sorted(sources.items()))].sources = sources
            return blocks[key]

        for index, column in enumerate(design.matrix_columns):
            block_of([atom for atom, _ in column.product], {}).columns.append(index)
        for chosen in request.terms:
            grouping, atoms = chosen.term.grouping, [a for c in chosen.term.varying for a, _ in c.product]
            block_of(atoms, dict.fromkeys(grouping.factors, grouping.name)).terms.append(chosen)
        if design.formula.offsets:
            block_of([], {name: name for name in design.formula.exposures}).offset = True
        self.blocks = list(blocks.values())
        self.names = sorted({own for block in self.blocks for own in block.sources.values()})
        self._whole = [self._arrays(block, frame) for block in self.blocks]
        self._touched = [
            [place for place, block in enumerate(self.blocks) if name in block.sources.values()]
            for name in self.names
        ]

    def orders(self, rng: np.random.Generator) -> list[Any]:
        """Orders in which the players take their turns, each beside its reverse."""
        if ORDERS % math.factorial(count := len(self.names)) == 0:
            return list(itertools.islice(itertools.cycle(itertools.permutations(range(count))), ORDERS))
        return [
            way for _ in range(ORDERS // 2) for one in [rng.permutation(count)] for way in (one, one[::-1])
        ]

    def moves(self, new: Ints, old: Ints, order: Any, draws: Ints | slice) -> Iterator[tuple[int, Floats]]:
        """From ``old`` rows to ``new``: each player, and the rise at its turn, as pairs by draws."""
        parts = [self._eta(place, *self._rows(place, old), draws) for place in range(len(self.blocks))]
        eta, turned = sum(parts[1:], parts[0]), set()
        link = self.request.fit.model.family.curve
        chance = link.probability(eta.astype(np.float32))
        for player in order:
            turned.add(self.names[player])
            for place in self._touched[player]:
                block = self.blocks[place]
                if turned >= set(block.sources.values()):
                    arrays = self._rows(place, new)
                else:
                    mixed = self.frame.iloc[old].reset_index(drop=True)
                    for name in (name for name, own in block.sources.items() if own in turned):
                        mixed[name] = self.frame[name].array.take(new)
                    arrays = self._arrays(block, mixed)
                before, parts[place] = parts[place], self._eta(place, *arrays, draws)
                eta = eta + (parts[place] - before)
            before, chance = chance, link.probability(eta.astype(np.float32))
            yield player, chance - before

    def _arrays(self, block: _Block, frame: pd.DataFrame) -> tuple[Predictors, list[Floats]]:
        matrix = self.design.matrix(frame, block.columns, self.request.tolerates_new_groups)
        groups, effects = self.request.group_part(frame, block.terms)
        return Predictors(matrix, self.design.offset(frame) if block.offset else None, groups), effects

    def _rows(self, place: int, rows: Ints) -> tuple[Predictors, list[Floats]]:
        predictors, effects = self._whole[place]
        return predictors.take(rows), effects

    def _eta(self, place: int, predictors: Predictors, effects: list[Floats], draws: Ints | slice) -> Floats:
        slopes = self.request.slopes[self.blocks[place].columns][:, draws]
        return linear_predictor(predictors, slopes, [term[:, :, draws] for term in effects])


def adding_up(parts: Floats, totals: Floats, sizes: Floats) -> Floats:
    """Parts along the first axis, with what sampling left over shared out by their ``sizes``."""
    sizes = np.abs(sizes) + 1e-300
    return parts + sizes / sizes.sum(axis=0) * (totals - parts.sum(axis=0))
