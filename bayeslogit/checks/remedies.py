"""The change to a formula that answers a failed test."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayeslogit.arrays import weighted_quantiles, weighted_sd
from bayeslogit.checks.misfit import Finding
from bayeslogit.fitting.fit import Fit
from bayeslogit.formula.calls import BASES, smooth_settings
from bayeslogit.formula.expressions import evaluate
from bayeslogit.formula.formula import spell
from bayeslogit.formula.spellings import read
from bayeslogit.formula.syntax import COMPARISONS, Node
from bayeslogit.formula.terms import Term, expand, is_group_term
from bayeslogit.model.model import Model
from bayeslogit.model.parts.smooth import DEFAULT_K
from bayeslogit.phrases.labels import outcome_label
from bayeslogit.priors.carried import carried_in
from bayeslogit.words import quote_name

_MOST_K = 40
_MOST_CURVES = 8
_SKEWED = 4


@dataclass(frozen=True)
class Draft:
    """A fit's formula, being edited. Each method returns a new draft.

    ``alone`` says that an `event` is to be fitted as a yes/no outcome, without the other thresholds.
    """

    fit: Fit
    terms: tuple[Term, ...]
    alone: bool = False

    @classmethod
    def of(cls, fit: Fit) -> Draft:
        """The formula as it stands."""
        return cls(fit, expand(read(fit.formula).children[1]).terms)

    @property
    def text(self) -> str:
        """The whole formula."""
        left, right = read(self.fit.formula).children
        return f"{left} ~ {spell(replace(expand(right), terms=self.terms))}"

    def added_since(self, earlier: Draft) -> list[str]:
        """What an earlier draft lacks."""
        before = set(map(frozenset, earlier.terms))
        added = [":".join(map(str, term)) for term in self.terms if frozenset(term) not in before]
        return added + [f"a model of {outcome_label(self.fit.model)} alone"] * (self.alone > earlier.alone)

    def answering(self, finding: Finding) -> Draft:
        """With the term that a finding calls for, or unchanged if there is none."""
        name, *others = finding.names or ("",)
        if finding.kind == "thresholds":
            return (
                replace(self, alone=True).answering(replace(finding, kind=finding.shape))
                if self.fit.ordered
                else self
            )
        if finding.kind == "curve":
            return self._curved(name)
        if finding.kind == "heap":
            lowest = np.format_float_positional(self.fit.model.data[name].min(), trim="-")
            return self._plus((read(f"I({quote_name(name)} > {lowest})"),))
        if finding.kind == "levels":
            return self.with_own_term(name)[0]
        if finding.kind in ("pair", "slope"):
            return self.crossing(*finding.names)
        if finding.kind in ("bend", "shape"):
            return self._curved_within(name, others[0])
        if finding.kind == "varies":
            return self._varying(name, ":".join(map(quote_name, others)))
        if finding.kind == "mix":
            return self._plus(
                (read(f"group_mean({quote_name(name)}, {group_column(self.fit.model, others)})"),)
            )
        return self

    def crossing(self, *names: str, as_factors: tuple[str, ...] = ()) -> Draft:
        """With the interaction of some columns, and its lower-order terms."""
        draft = self
        terms: list[Term] = [()]
        for name in names:
            draft, atoms = draft.with_own_term(name, name in as_factors, crossed=True)
            terms += [(*term, atom) for term in terms for atom in atoms]
        # A smooth has its own straight part.
        return draft._plus(*(t for t in terms[1:] if len(t) > 1 or not draft._smooths(t[0].names()[0])))

    def with_own_term(
        self, name: str, as_factor: bool = False, crossed: bool = False
    ) -> tuple[Draft, list[Node]]:
        """With a term that gives each level its own effect, or a number its slope; and that term's atoms."""
        model, x = self.fit.model, quote_name(name)
        atoms = self._atoms(name)
        if model.levels_of(name) or as_factor:
            plain = model.levels_of(name) and not model.was_a_number(name)
            wanted = [read(x), read(f"factor({x})")][:: 1 if plain else -1]
            own = next((atom for atom in atoms if atom in wanted[: 2 if model.levels_of(name) else 1]), None)
            own = own or next(
                (a for a in atoms if a.is_call("factor") and a.children[0].kind == "name"), None
            )
            if own is None and model.levels_of(name) and len(model.data[name].cat.categories) == 2 and atoms:
                own = atoms[0] if not atoms[0].is_call("mo") else None
            return (self._plus((own,)), [own]) if own else (self._swapped(atoms, wanted[0]), wanted[:1])
        if smooths := self._smooths(name):
            return self, [atom for atom in atoms if not _is_jump(atom)][:1] or [
                self._centred(smooths[0].children[0])
            ]
        draft, atoms = self, [atom for atom in atoms if (atom,) in self.terms] or atoms[:1] or [read(x)]
        if crossed and len(atoms) == 1 and (centred := self._centred(atoms[0])) != atoms[0]:
            draft, atoms = self._swapped(atoms, centred), [centred]
        return draft._plus(*((atom,) for atom in atoms)), atoms

    def _atoms(self, name: str) -> list[Node]:
        """What the population-level terms make of one column alone, apart from smooths."""
        atoms = dict.fromkeys(atom for term in self.terms for atom in term)
        return [
            a for a in atoms if a.names() == [name] and not (a.is_call("offset", "s") or is_group_term(a))
        ]

    def _smooths(self, name: str) -> list[Node]:
        return [atom for atom, *_ in self.terms if atom.is_call("s") and atom.names() == [name]]

    def _plus(self, *terms: Term) -> Draft:
        distinct: dict[frozenset[Node], Term] = {}
        for term in (*self.terms, *terms):
            distinct.setdefault(frozenset(term), tuple(dict.fromkeys(term)))
        return replace(self, terms=tuple(distinct.values()))

    def _swapped(self, old: list[Node], new: Node) -> Draft:
        terms = (tuple(new if atom in old else atom for atom in term) for term in self.terms)
        return replace(self, terms=())._plus(*terms, (new,))

    def _varying(self, name: str, group: str) -> Draft:
        """With an effect of a column in each group, in the group's own term if that is written plainly."""
        model, x = self.fit.model, quote_name(name)
        effect = f"factor({x})" if model.was_a_number(name) else x if model.levels_of(name) else f"scale({x})"
        for atom, *_ in self.terms:
            if is_group_term(atom) and str((bar := atom.children[0]).children[1]) == group:
                wider = read(f"({bar.children[0]} + {effect} {bar.operators[0]} {group})")
                return self._swapped([atom], wider)
        return self._plus((read(f"(0 + {effect} || {group})"),))

    def _centred(self, node: Node) -> Node:
        """A stated prior on the other term of an interaction holds where this is zero, so centre it."""
        model = self.fit.model
        plain = not node.is_call(*BASES, "factor", "cut", "ifelse", "mo", "group_mean")
        if not (
            plain and any(item.source == "user" and item.target.class_ == "b" for item in self.fit.priors)
        ):
            return node
        if (values := evaluate(node, model.data, dict(model.design.learned), model.people)).dtype == bool:
            return node
        mean, sd = np.average(values, weights=model.people), weighted_sd(values, model.people)
        if abs(mean) < sd / 2:
            return node
        centre = np.format_float_positional(round(abs(mean), 1 - int(np.floor(np.log10(sd)))), trim="-")
        return read(f"I({node} {'-' if mean > 0 else '+'} {centre})")

    def _curved(self, name: str) -> Draft:
        """With a smooth in place of the column's terms, or with its smooths rescaled or widened."""
        if not (smooths := self._smooths(name)):
            return self._replaced(self._lone_terms(name), self._smooth(name, self._input(name), DEFAULT_K))
        draft = self
        for old in smooths:
            k, by = smooth_settings(old)
            if old.children[0].kind == "name" and (x := self._input(name)).kind != "name":
                draft = draft._swapped([old], self._smooth(name, x, k or DEFAULT_K, by))
                continue
            wider = self._smooth(name, old.children[0], 2 * (k or DEFAULT_K), by)
            if (smooth_settings(wider)[0] or DEFAULT_K) > (k or min(DEFAULT_K, self._distinct(name))):
                draft = draft._swapped([old], wider)
        return draft

    def _curved_within(self, factor: str, name: str) -> Draft:
        """With a curve for each level. Many levels share one, and each adds a slope and a bend to it."""
        draft, (by, *_) = self.with_own_term(factor, as_factor=True)
        common = [atom for atom in draft._smooths(name) if smooth_settings(atom)[1] is None]
        x = common[0].children[0] if common else self._input(name)
        if self.fit.model.data[factor].nunique() > _MOST_CURVES:
            return (draft if draft._smooths(name) else draft._curved(name))._plus((read(f"poly({x}, 2)"), by))
        own = [(atom, by) for atom in draft._atoms(name) if not atom.is_call("factor")]
        k = max((smooth_settings(atom)[0] or DEFAULT_K for atom in common), default=DEFAULT_K)
        gone = [*draft._lone_terms(name), *own, *((atom,) for atom in common)]
        return draft._replaced(gone, self._smooth(name, x, k, by))

    def _lone_terms(self, name: str) -> list[Term]:
        return [(atom,) for atom in self._atoms(name) if not _is_jump(atom)]

    def _replaced(self, old: list[Term], new: Node) -> Draft:
        # An earlier fit's prior is about its own terms, so those stay.
        kept = carried.terms if (carried := carried_in(self.fit.stated_priors)) else ()
        gone = {frozenset(term) for term in old if tuple(sorted(map(str, term))) not in kept}
        terms = ((new,) if frozenset(term) in gone else term for term in self.terms)
        return replace(self, terms=())._plus(*terms, (new,))

    def _distinct(self, name: str) -> int:
        model = self.fit.model
        return model.data[name][model.people > 0].nunique()

    def _smooth(self, name: str, x: Node, k: int, by: Node | None = None) -> Node:
        k = min(k, _MOST_K, self._distinct(name))
        return read(f"s({x}{f', by = {by}' if by else ''}{f', k = {k}' if k != DEFAULT_K else ''})")

    def _input(self, name: str) -> Node:
        """The column, or its logarithm if most people would be crowded at one end of a curve."""
        model, x = self.fit.model, quote_name(name)
        values = model.data[name].to_numpy(float)
        low, middle, high = weighted_quantiles(values, model.people, [0.005, 0.5, 0.995])
        crowded = high - middle > _SKEWED * (middle - low) or values.max() - middle > _SKEWED * (high - low)
        if self._distinct(name) <= DEFAULT_K or values.min() < 0 or not crowded:
            return read(x)
        # The shift is small beside the values, and lets new data hold a zero.
        shift = 10 ** np.floor(np.log10(np.quantile(values[values > 0], 0.02)))
        return read(
            f"log1p({x})" if shift == 1 else f"log({x} + {np.format_float_positional(shift, 12, trim='-')})"
        )


def _is_jump(atom: Node) -> bool:
    """Whether it is such as ``I(x > 2)``, which a curve can't stand in for."""
    return atom.is_call("factor", "cut", "ifelse") or any(
        part.is_chain(*COMPARISONS, "%in%") for part in atom.walk()
    )


def group_column(model: Model, factors: Sequence[str]) -> str:
    """A nested group by its own column, where that alone tells its members apart."""
    alone = model.data[factors[-1]].nunique() == len(model.design.groupings[":".join(factors)])
    return ":".join(map(quote_name, factors[-1:] if alone else factors))
