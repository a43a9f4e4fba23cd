"""``s(x)``: a straight part, and wiggles that are shrunk by as much as the data allow."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bayeslogit import limits
from bayeslogit.arrays import Floats
from bayeslogit.errors import BayesLogitError
from bayeslogit.formula.calls import smooth_settings
from bayeslogit.formula.expressions import Learned, evaluate, require_finite
from bayeslogit.formula.syntax import Node
from bayeslogit.model.atoms import Atom, brms_name
from bayeslogit.model.columns import Column, Workshop
from bayeslogit.model.layout import Product
from bayeslogit.model.parts.part import Draws, Evidence, Inputs, Parameter, Part, Role, Values
from bayeslogit.model.thin_plate import at_values, learn_spline
from bayeslogit.priors.matching import Target

DEFAULT_K = 10


@dataclass(frozen=True)
class _Spline(Atom):
    """Its first column is the straight part."""

    def values(self, frame: pd.DataFrame, learned: Learned, allow_new_levels: bool = False) -> Floats:
        spline = np.reshape(learned[str(self.node)], (-1, len(self.suffixes) + 1))
        return at_values(spline, _input(self.node, frame, learned))


def _input(call: Node, frame: pd.DataFrame, learned: Learned, people: Floats | None = None) -> Floats:
    x = np.zeros(len(frame)) + evaluate(call.children[0], frame, learned, people)
    require_finite(x, call.children[0])
    return x


def _learn(call: Node, workshop: Workshop) -> _Spline:
    present, (k, _) = workshop.people > 0, smooth_settings(call)
    x = _input(call, workshop.data, workshop.learned, workshop.people)[present]
    distinct, inner = len(np.unique(x)), call.children[0]
    if distinct < (k or 3):
        step = f"Lower k to {distinct}" if distinct > 2 else f"Write {inner} alone"
        raise BayesLogitError(f"{call} needs {k or 3} different values, and {inner} has {distinct}. {step}.")
    k = k or min(DEFAULT_K, distinct)
    if len(workshop.learned.get(str(call), ())) % k:
        raise BayesLogitError(f"{call} had another k in the earlier fit. State one k in both formulas.")
    if str(call) not in workshop.learned:
        workshop.learned[str(call)] = (
            learn_spline(x, workshop.people[present], k, str(inner)).ravel().tolist()
        )
    return _Spline(call, "basis", ("",) * (k - 1))


@dataclass(frozen=True, eq=False)
class Smooth(Part):
    """One curve. ``columns`` has its straight part, and ``term`` is the call as typed."""

    columns: tuple[Column, ...]
    term: str
    penalised: tuple[Column, ...]

    @classmethod
    def of(cls, node: Node, workshop: Workshop) -> list[Part]:
        """The part for one call, or one for each level of its ``by``."""
        spline, by = workshop.add(_learn(node, workshop)), smooth_settings(node)[1]
        levels: dict[str, Product] = {"": ()}
        if by is not None:
            factor = workshop.atoms[number := workshop.number(by)]
            if factor.kind != "factor":
                raise BayesLogitError(
                    f"In {node}, by takes a factor, and {by} is a number. For a curve at each of its values, "
                    f"write by = factor({by})."
                )
            if len(factor.levels) > limits.CURVES:
                raise BayesLogitError(
                    f"{node} makes {len(factor.levels):,} curves, and the limit is {limits.CURVES}. Merge "
                    f"levels, or write one curve and let its slope vary: (1 + x | g)."
                )
            levels = {f":{by}{level}": ((number, place),) for place, level in enumerate(factor.suffixes)}
        parts: list[Part] = []
        for suffix, level in levels.items():
            name = workshop.claim(f"{brms_name(f's{node.children[0]}{suffix}')}_1")
            straight, *wiggles = (
                Column(((spline, place), *level), f"{name}[{place}]" if place else name, str(node))
                for place in range(len(workshop.atoms[spline].suffixes))
            )
            parts.append(cls((straight,), str(node), tuple(wiggles)))
        return parts

    @cached_property
    def parameters(self) -> list[Parameter]:
        (straight,) = self.columns
        name, product = straight.name.replace(":", ""), straight.product
        return [
            Parameter(f"bs_{straight.name}", Role.COEFFICIENT, straight.name, product=product),
            Parameter(f"sds_{name}", Role.SMOOTHNESS, f"sds({name})", product=product),
            *(Parameter(f"s_{name}", Role.EFFECT, "", place + 1) for place in range(len(self.penalised))),
        ]

    @property
    def scalars(self) -> list[str]:
        slope, sds, *_ = self.parameters
        return [slope.name, sds.name]

    @property
    def scales(self) -> list[str]:
        _, sds = self.scalars
        return [sds]

    @property
    def effects_shape(self) -> tuple[int, int]:
        return 1, len(self.penalised)

    def targets(self, evidence: Evidence) -> list[Target]:
        (slope, sds), (straight,), (smoothest, *_) = self.scalars, self.columns, self.penalised
        name = straight.name
        return [
            Target(slope, name, "b", name, aliases=(self.term, slope), column=name),
            Target(
                sds, sds, "sds", self.term, aliases=(self.term, sds), unit=evidence.unit(smoothest.product)
            ),
        ]

    def inputs(self, values: Values) -> Inputs:
        return Inputs(values.scalars[:, :1], values.scalars[:, 1:])

    def pull_back(self, values: Values, by: Inputs) -> Values:
        return Values(np.concatenate([by.slopes, by.scale], axis=1))

    def reported(self, values: Values, slopes: Floats, effects: Floats) -> Draws:
        return Draws(self._named(slopes, values.scalars[:, 1:], effects[0].T), {})

    def slopes(self, draws: Draws) -> Floats:
        return draws.of([item for item in self.parameters if item.role != Role.SMOOTHNESS])
