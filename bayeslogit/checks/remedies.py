"""The change to a formula that answers a failed test."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayeslogit.arrays import weighted_quantiles, weighted_sd
from bayeslogit.checks.lumps import Lumps
from bayeslogit.checks.misfit import Finding
from bayeslogit.checks.patterns import FEW_VALUES
from bayeslogit.fitting.fit import Fit
from bayeslogit.formula.expressions import basis_settings
from bayeslogit.formula.formula import spell
from bayeslogit.formula.syntax import Node, parse
from bayeslogit.formula.terms import Term, expand, is_group_term
from bayeslogit.model.model import Model
from bayeslogit.phrases.labels import group_label, variable_label
from bayeslogit.words import joined, kept_apart, quote_name

_FIRST_DF = 5
_MOST_DF = 20
_SKEWED = 4


@dataclass(frozen=True)
class Draft:
    """A fit's formula, being edited. Each method returns a new draft."""

    fit: Fit
    terms: tuple[Term, ...]

    @classmethod
    def of(cls, fit: Fit) -> Draft:
        """The formula as it stands."""
        return cls(fit, expand(parse(fit.formula).children[1]).terms)

    @property
    def text(self) -> str:
        """The whole formula."""
        left, right = parse(self.fit.formula).children
        return f"{left} ~ {spell(replace(expand(right), terms=self.terms))}"

    def added_since(self, earlier: Draft) -> list[str]:
        """The terms that an earlier draft lacks."""
        before = set(map(frozenset, earlier.terms))
        return [":".join(map(str, term)) for term in self.terms if frozenset(term) not in before]

    def answering(self, finding: Finding) -> Draft:
        """With the term that a finding calls for, or unchanged if there is none."""
        name, *others = finding.names or ("",)
        if finding.kind == "curve":
            return self._curved(name)
        if finding.kind == "levels":
            return self.with_own_term(name)[0]
        if finding.kind in ("pair", "slope"):
            return self.crossing(*finding.names)
        if finding.kind == "bend":
            has_curve = any(atom.is_call("bs", "poly") for atom in self._atoms(others[0]))
            return (self if has_curve else self._curved(others[0])).crossing(*finding.names)
        if finding.kind == "varies":
            return self._varying(name, ":".join(map(quote_name, others)))
        if finding.kind == "mix":
            return self._plus(
                (parse(f"group_mean({quote_name(name)}, {group_column(self.fit.model, others)})"),)
            )
        return self

    def crossing(self, *names: str, as_factors: tuple[str, ...] = ()) -> Draft:
        """With the interaction of some columns, and its lower-order terms."""
        draft = self
        terms: list[Term] = [()]
        for name in names:
            draft, atoms = draft.with_own_term(name, name in as_factors, crossed=True)
            terms += [(*term, atom) for term in terms for atom in atoms]
        return draft._plus(*terms[1:])

    def with_own_term(
        self, name: str, as_factor: bool = False, crossed: bool = False
    ) -> tuple[Draft, list[Node]]:
        """With a term that gives each level its own effect, or a number its slope; and that term's atoms."""
        model, x = self.fit.model, quote_name(name)
        atoms = self._atoms(name)
        if model.levels_of(name) or as_factor:
            plain = model.levels_of(name) and not model.was_a_number(name)
            wanted = [parse(x), parse(f"factor({x})")][:: 1 if plain else -1]
            own = next((atom for atom in atoms if atom in wanted[: 2 if model.levels_of(name) else 1]), None)
            if own is None and model.levels_of(name) and len(model.data[name].cat.categories) == 2 and atoms:
                own = atoms[0] if not atoms[0].is_call("mo") else None
            return (self._plus((own,)), [own]) if own else (self._swapped(atoms, wanted[0]), wanted[:1])
        draft, atoms = self, [atom for atom in atoms if (atom,) in self.terms] or atoms[:1] or [parse(x)]
        if crossed and len(atoms) == 1 and (centred := self._centred(atoms[0])) != atoms[0]:
            draft, atoms = self._swapped(atoms, centred), [centred]
        return draft._plus(*((atom,) for atom in atoms)), atoms

    def _atoms(self, name: str) -> list[Node]:
        """What the population-level terms make of one column alone."""
        atoms = dict.fromkeys(atom for term in self.terms for atom in term)
        return [a for a in atoms if a.names() == [name] and not (a.is_call("offset") or is_group_term(a))]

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
                wider = parse(f"({bar.children[0]} + {effect} {bar.operators[0]} {group})")
                return self._swapped([atom], wider)
        return self._plus((parse(f"(0 + {effect} || {group})"),))

    def _centred(self, node: Node) -> Node:
        """A stated prior on the other term of an interaction holds where this is zero, so centre it."""
        model = self.fit.model
        atom = next(
            (atom for atom in model.design.atoms if atom.node == node and atom.kind == "number"), None
        )
        if atom is None or not any(item.stated and item.target.class_ == "b" for item in self.fit.priors):
            return node
        values = atom.values(model.data, model.design.learned)[:, 0].astype(float)
        mean, sd = np.average(values, weights=model.people), weighted_sd(values, model.people)
        if abs(mean) < sd / 2:
            return node
        centre = np.format_float_positional(round(abs(mean), 1 - int(np.floor(np.log10(sd)))), trim="-")
        return parse(f"I({node} {'-' if mean > 0 else '+'} {centre})")

    def _curved(self, name: str) -> Draft:
        model = self.fit.model
        # A threshold such as I(x > 2) is a jump, which a curve can't stand in for.
        jumps = [atom.node for atom in model.design.atoms if atom.kind == "factor"]
        atoms = [atom for atom in self._atoms(name) if atom not in jumps]
        values, x = model.data[name].to_numpy(float), quote_name(name)
        distinct = len(np.unique(values[model.people > 0]))
        if distinct <= FEW_VALUES:
            return self._swapped(atoms, parse(f"poly({x}, {distinct - 1})"))
        widest = max((basis_settings(atom)[0] for atom in atoms if atom.is_call("bs", "poly")), default=0)
        df = min(max(_FIRST_DF, widest + 3 * (widest > 3)), _MOST_DF, distinct - 1)
        if df <= widest:
            return self
        low, middle, high = weighted_quantiles(values, model.people, [0.005, 0.5, 0.995])
        if values.min() >= 0 and high - middle > _SKEWED * (middle - low):
            # The shift is small beside the values, and lets new data hold a zero.
            shift = 10 ** np.floor(np.log10(np.quantile(values[values > 0], 0.02)))
            x = (
                f"log1p({x})"
                if shift == 1
                else f"log({x} + {np.format_float_positional(shift, 12, trim='-')})"
            )
        return self._swapped(atoms, parse(f"bs({x}, df = {df})"))


def group_column(model: Model, factors: Sequence[str]) -> str:
    """A nested group by its own column, where that alone tells its members apart."""
    alone = model.data[factors[-1]].nunique() == len(model.design.groupings[":".join(factors)])
    return ":".join(map(quote_name, factors[-1:] if alone else factors))


def assumption(model: Model, finding: Finding) -> str:
    """What a failed test contradicts, to follow "the model assumes"."""
    labels = [variable_label(model, name) for name in finding.names]
    if finding.kind == "curve":
        atoms = [atom for atom in model.design.atoms if atom.variables == list(finding.names)]
        straight = len(atoms) == 1 and (atoms[0].node.kind == "name" or atoms[0].node.is_call("scale"))
        return f"{'a straight line' if straight else 'too simple a curve'} in {labels[0]}"
    if finding.kind == "mix":
        return f"that each {group_label(finding.names[-1])}'s mix of {labels[0]} says nothing about its rate"
    if finding.kind == "varies":
        return f"one effect of {labels[0]} in every {group_label(finding.names[-1])}"
    if finding.kind == "bend":
        return f"one shape in {labels[1]} whatever the {labels[0]}"
    if finding.kind == "levels":
        return f"too simple a pattern across the levels of {labels[0]}"
    if len(labels) == 1:
        return f"that {labels[0]} makes no difference"
    return f"one effect of {labels[0]} whatever the {joined(labels[1:])}"


def about_lumps(model: Model, lumps: Lumps) -> tuple[str, str]:
    """What is wrong with the rows, and the next step."""
    formula, factor = model.formula, max(lumps.inflation, 1 / lumps.inflation)
    times = f"{factor:,.0f}" if factor >= 10 else f"{factor:.2g}"
    if lumps.kind == "spread":
        (row,) = kept_apart(["row"], model.data.columns)
        return (
            f"The counts vary about {times} times as much as binomial chance allows.",
            f"Add a group term with one level for each row: update(fit, '. ~ . + (1 | {row})', "
            f"fit.data.assign({row}=range(nobs(fit))))",
        )
    old = formula.weights.children[0] if formula.weights else Node("number", "1")
    scaled = f"{old if not old.children else f'({old})'} / {lumps.inflation * 1.001:.5g}"
    trials = f"trials({formula.trials.children[0]}) + " if formula.trials else ""
    step = f"update(fit, {f'{quote_name(formula.outcome)} | {trials}weights({scaled}) ~ .'!r})"
    if lumps.kind == "copies":
        return (
            "Rows with the same predictors share their outcome far too often for separate people, as if each "
            f"were there about {times} times.",
            f"Remove any copies from your data and refit, or count each row for its share: {step}",
        )
    return (
        "The weights can't be counts of people, and read as counts they "
        f"{'overstate' if lumps.inflation > 1 else 'understate'} the evidence about {times} times.",
        f"For survey weights, scale them to the effective sample size: {step}",
    )
