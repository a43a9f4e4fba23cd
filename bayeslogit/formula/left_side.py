"""What stands before the ``~``: the outcome, with its trials and weights."""

from dataclasses import dataclass, replace

from bayeslogit.data.levels import Level
from bayeslogit.errors import BayesLogitError
from bayeslogit.formula.calls import BASES, check_expression
from bayeslogit.formula.constants import constants, setting
from bayeslogit.formula.operations import STATISTICS
from bayeslogit.formula.syntax import Node

_COUNTS = ("cbind", "p", "prop", "proportion")
_ADDITIONS = ("trials", "weights", "survey_weights")


@dataclass(frozen=True)
class LeftSide:
    """``outcome`` is a column or an expression. ``spells_counts`` is for such as ``cbind(s, f)``.

    ``levels`` are those that the formula lists, from the lowest up, or the one of ``y['Yes']``.
    """

    outcome: Node
    additions: dict[str, Node]
    levels: tuple[Level, ...] = ()
    spells_counts: bool = False


def read_left_side(left: Node) -> LeftSide:
    """Refuses what no data could make sense of."""
    outcome, *extras = left.children if left.is_chain("|") else (left,)
    calls = [
        call for extra in extras for call in (extra.children if set(extra.operators) == {"+"} else (extra,))
    ]
    levels: list[Level] = []
    if spells_counts := outcome.is_call(*_COUNTS):
        if len(outcome.children) != 2:
            raise BayesLogitError(
                f"Can't read {outcome}. Write cbind(successes, failures), or p(successes, trials)."
            )
        calls.append(Node("call", "trials", (_total(outcome),)))
        outcome = outcome.children[0]
    elif outcome.kind == "index":
        outcome, level = outcome.children
        levels = [level.value] if level.kind == "name" else constants(level)[:1]
    elif outcome.is_call("factor"):
        if setting(outcome, "ref") or setting(outcome, "labels"):
            raise BayesLogitError(
                f"In place of {outcome}, write {outcome.children[0]} alone, and name its value to "
                f"model with success=."
            )
        outcome, levels = outcome.children[0], setting(outcome, "levels")
    while outcome.kind == "brackets" or outcome.is_call("I"):
        check_expression(outcome)
        outcome = outcome.children[0]
    _check_outcome(outcome)
    return LeftSide(outcome, _additions(calls), tuple(levels), spells_counts)


def _total(counts: Node) -> Node:
    successes, other = counts.children
    if not counts.is_call("cbind"):
        return other
    if other.operators == ("-",) and other.children[1] == successes:
        return other.children[0]
    return Node("chain", "", (successes, other), ("+",))


def _check_outcome(outcome: Node) -> None:
    if outcome.is_call("mvbind", "c") or outcome.is_chain("+"):
        raise BayesLogitError(
            f"A model has one outcome, not {outcome}. Fit each on its own; for their sum, make it a column."
        )
    check_expression(outcome)
    for part in outcome.walk():
        learns = part.is_call("cut") and len(setting(part, "breaks")) == 1
        if learns or part.is_call("scale", "factor", "mo", "s", "offset", "group_mean", *BASES, *STATISTICS):
            raise BayesLogitError(
                f"The outcome can't use {part}, since it must mean the same in new data. Write the number "
                "out, or make the outcome a column first."
            )


def _additions(calls: list[Node]) -> dict[str, Node]:
    additions: dict[str, Node] = {}
    for call in calls:
        if not call.is_call(*_ADDITIONS) or call.value in additions:
            raise BayesLogitError(
                "After the outcome and | come trials(n) and weights(w), once each, or survey_weights(w); "
                f"found {call}."
            )
        additions[call.value] = replace(call, value="I", typed="")
        check_expression(additions[call.value], needs_column=False)
    if "survey_weights" in additions and len(additions) > 1:
        raise BayesLogitError(
            "survey_weights() takes one person in each row, so it can't go with trials() or weights(). Write "
            "the rows out."
        )
    return additions
