"""What a formula asks for: the outcome, plain and special terms, offsets and group terms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bayeslogit.errors import BayesLogitError
from bayeslogit.formula.calls import SPECIAL, check_expression, smooth_settings
from bayeslogit.formula.left_side import LeftSide, read_left_side
from bayeslogit.formula.spellings import read
from bayeslogit.formula.syntax import Node
from bayeslogit.formula.terms import Expansion, Term, expand, is_group_term

_INTERCEPT = (Node("name", "Intercept"),)


@dataclass(frozen=True)
class GroupFormula:
    """One ``(terms | factors)``."""

    factors: tuple[str, ...]
    intercept: bool
    terms: tuple[Term, ...]
    correlated: bool


@dataclass(frozen=True)
class Formula:
    """A parsed formula. ``text`` has no ``.`` left in it, and ``removed`` are columns only subtracted.

    ``special`` are the calls that each have a part of their own, such as ``mo(x)``,
    and ``stepped`` the interactions with a ``mo()``, which comes first. ``is_survey`` says that the
    ``weights`` came from ``survey_weights()``, and so are not counts.
    """

    text: str
    left: LeftSide
    trials: Node | None
    weights: Node | None
    is_survey: bool
    intercept: bool
    centred: bool
    terms: tuple[Term, ...]
    special: tuple[Node, ...]
    stepped: tuple[Term, ...]
    offsets: tuple[Node, ...]
    groups: tuple[GroupFormula, ...]
    removed: tuple[str, ...]

    @property
    def outcome(self) -> str:
        """The name of its column, which for an expression is that expression."""
        node = self.left.outcome
        return node.value if node.kind == "name" else str(node)

    @property
    def common_terms(self) -> list[Term]:
        """All that are the same for every group, apart from offsets."""
        return [*self.terms, *((node,) for node in self.special), *self.stepped]

    @property
    def atoms(self) -> list[Node]:
        """Each distinct thing that the terms multiply."""
        terms = [*self.terms, *(term for group in self.groups for term in group.terms)]
        stepped = (atom for term in self.stepped for atom in term)
        by = filter(None, (smooth_settings(node)[1] for node in self.special if node.is_call("s")))
        return list(dict.fromkeys([*(atom for term in terms for atom in term), *self.special, *by, *stepped]))

    @property
    def predictors(self) -> list[str]:
        """The columns on the right of ``~``."""
        names = [name for node in (*self.atoms, *self.offsets) for name in node.names()]
        return list(dict.fromkeys([*names, *(name for group in self.groups for name in group.factors)]))

    @property
    def exposures(self) -> list[str]:
        """The columns that ``offset()`` reads."""
        return [name for node in self.offsets for name in node.names()]

    @property
    def has_counts(self) -> bool:
        """Whether a row can hold several outcomes."""
        return bool(self.trials or (self.weights and not self.is_survey))

    @property
    def counts(self) -> list[str]:
        """The columns that ``trials()`` and ``weights()`` read."""
        return [name for node in (self.trials, self.weights) if node for name in node.names()]


def parse_formula(text: str, columns: Sequence[str] = ()) -> Formula:
    """Parse a formula. ``columns`` are the frame's, for ``y ~ .``."""
    left, right = _sides(text)
    side = read_left_side(left)
    additions = side.additions
    on_left = left.names()
    expansion = expand(right, [name for name in columns if name not in on_left])
    if any(node.kind == "dot" for node in right.walk()):
        text = f"{left} ~ {spell(expansion)}"
    plain: list[Term] = []
    stepped: list[Term] = []
    apart: list[Node] = []
    for term in expansion.terms:
        alone = [atom for atom in term if _stands_alone(atom)]
        if len(term) > 1 and len(alone) == 1 and alone[0].is_call("mo"):
            stepped.append((*alone, *(atom for atom in term if atom not in alone)))
            continue
        if len(alone) > 1 and all(atom.is_call("mo") for atom in alone):
            raise BayesLogitError(
                f"An interaction can have one mo(), and {':'.join(map(str, term))} has more. factor() "
                f"in place "
                "of the others lets their steps take either sign."
            )
        if alone and len(term) > 1:
            alone.sort(key=lambda atom: atom.is_call("mo"))
            hint = " For a curve in each group, write g + s(x, by = g)." if alone[0].is_call("s") else ""
            raise BayesLogitError(f"{alone[0]} can't be part of an interaction. Add it with + alone.{hint}")
        apart.extend(alone)
        if not alone:
            plain.append(term)
    uncentred = not expansion.intercept and _INTERCEPT in plain
    formula = Formula(
        text=" ".join(text.split()) if "`" not in text and '"' not in text and "'" not in text else text,
        left=side,
        trials=additions.get("trials"),
        weights=additions.get("weights") or additions.get("survey_weights"),
        is_survey="survey_weights" in additions,
        intercept=expansion.intercept or uncentred,
        centred=expansion.intercept,
        terms=tuple(term for term in plain if not (uncentred and term == _INTERCEPT)),
        special=tuple(node for node in apart if node.is_call(*SPECIAL)),
        stepped=tuple(stepped),
        offsets=tuple(node for node in apart if node.is_call("offset")),
        groups=tuple(group for node in apart if is_group_term(node) for group in _groups(node.children[0])),
        removed=(),
    )
    for node in (*formula.atoms, *formula.offsets):
        check_expression(node)
    used = set(formula.predictors)
    if set(side.outcome.names()) <= used:
        raise BayesLogitError(
            f"The outcome {formula.outcome!r} is on both sides of ~. Remove it from the right."
        )
    if not (formula.intercept or formula.common_terms):
        raise BayesLogitError("The formula has no intercept and no predictor. Remove the '0 +' or add one.")
    mentioned = [name for node in expansion.mentioned for name in node.names()]
    return replace(formula, removed=tuple(name for name in mentioned if name not in {*used, "Intercept"}))


def _stands_alone(node: Node) -> bool:
    return node.is_call("offset", *SPECIAL) or is_group_term(node)


def updated_formula(old: str, change: str) -> str:
    """The text of ``change``, in which ``.`` stands for the same side of the old formula."""
    if isinstance(change, str) and change.lstrip().startswith("~"):
        change = f". {change}"
    (old_left, old_right), (left, right) = _sides(old), _sides(change)
    kept = expand(old_right)
    for term in _subtracted(right):
        if set(term) not in [set(present) for present in kept.terms]:
            raise BayesLogitError(f"Can't remove {':'.join(map(str, term))}: it is not a term of {old}.")
    whole = Node("brackets", "", (old_right,))
    expansion = expand(_with_dot(right, whole))
    # As in R, multiplying the dot leaves offsets alone. Smooths and group terms stay out of it too.
    inert = {term[0] for term in kept.terms if term[0].is_call("offset", "s") or is_group_term(term[0])}
    terms = dict.fromkeys(tuple(inert.intersection(term))[:1] or term for term in expansion.terms)
    return f"{_with_dot(left, old_left)} ~ {spell(replace(expansion, terms=tuple(terms)))}"


def _subtracted(right: Node) -> list[Term]:
    if not right.is_chain("+", "-"):
        return []
    parts = [child for sign, child in zip(right.operators, right.children[1:], strict=True) if sign == "-"]
    return [term for part in parts for term in expand(part).terms]


def _with_dot(node: Node, meaning: Node) -> Node:
    if node.kind == "dot":
        return meaning
    return replace(node, children=tuple(_with_dot(child, meaning) for child in node.children))


def spell(expansion: Expansion) -> str:
    """A right-hand side as text."""
    terms = sorted(expansion.terms, key=lambda term: is_group_term(term[0]))
    spelt = [":".join(map(str, term)) for term in terms]
    return " + ".join(spelt if expansion.intercept else ["0", *spelt]) or "1"


def _sides(text: str) -> tuple[Node, Node]:
    tree = read(text)
    if not tree.is_chain("~") or len(tree.children) != 2:
        raise BayesLogitError(f"A formula has one ~, as in 'promoted ~ tenure'; got {text[:200]!r}.")
    return tree.children[0], tree.children[1]


def _as_columns(node: Node) -> Node:
    """A group is always a factor, so ``factor(g)`` is ``g``."""
    if node.is_call("factor", "gr") and len(node.children) == 1:
        return node.children[0]
    return replace(node, children=tuple(map(_as_columns, node.children)))


def _groups(bar: Node) -> list[GroupFormula]:
    if len(bar.children) != 2:
        raise BayesLogitError(
            f"A group term has one bar, as in (1 + x | g); found ({bar}). With one outcome, |ID| "
            f"changes nothing."
        )
    effects, factors = expand(bar.children[0]), expand(_as_columns(bar.children[1]))
    atoms = [atom for term in effects.terms for atom in term]
    if alone := [atom for atom in atoms if _stands_alone(atom)]:
        raise BayesLogitError(f"{alone[0]} can't vary by group, as it does in ({bar}).")
    if any(node.kind == "dot" for node in bar.walk()) or not (effects.intercept or effects.terms):
        raise BayesLogitError(f"Name what varies in ({bar}), as in (1 | g) or (1 + x | g).")
    if not factors.terms or any(atom.kind != "name" for term in factors.terms for atom in term):
        raise BayesLogitError(f"After the bar in ({bar}) come plain columns, as in (1 | g) or (1 | a/b).")
    named = not effects.intercept and _INTERCEPT in effects.terms
    terms = tuple(term for term in effects.terms if not (named and term == _INTERCEPT))
    return [
        GroupFormula(tuple(atom.value for atom in term), effects.intercept or named, terms, bar.is_chain("|"))
        for term in factors.terms
    ]
