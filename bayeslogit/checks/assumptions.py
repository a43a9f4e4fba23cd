"""What a failed test contradicts, in words."""

from bayeslogit.checks.lumps import Lumps
from bayeslogit.checks.misfit import Finding
from bayeslogit.formula.spellings import read
from bayeslogit.formula.syntax import Node
from bayeslogit.model.model import Model
from bayeslogit.phrases.labels import group_label, variable_label
from bayeslogit.words import joined, kept_apart, quote_name

ONE_THRESHOLD = (
    "For a claim about one threshold, mend(event(fit, at_least=...)) fits that yes/no outcome alone."
)


def subject_of(model: Model, finding: Finding) -> str:
    """A finding's columns in words."""
    if all(map(model.is_only_a_group, finding.names)):
        return group_label(model, finding.names[-1])
    return joined([variable_label(model, name) for name in finding.names])


def assumption(model: Model, finding: Finding) -> str:
    """What a failed test contradicts, to follow "the model assumes"."""
    labels = [variable_label(model, name) for name in finding.names]
    if finding.kind == "curve":
        atoms = [atom for atom in model.design.atoms if atom.variables == list(finding.names)]
        straight = len(atoms) == 1 and (atoms[0].node.kind == "name" or atoms[0].node.is_call("scale"))
        return f"{'a straight line' if straight else 'too simple a curve'} in {labels[0]}"
    if finding.kind == "thresholds":
        subject = subject_of(model, finding)
        return f"one effect of {subject} at every step of {variable_label(model, model.outcome.name)}"
    if finding.kind == "mix":
        return (
            f"that each {group_label(model, finding.names[-1])}'s mix of {labels[0]} says nothing about "
            f"its rate"
        )
    if finding.kind == "varies":
        return f"one effect of {labels[0]} in every {group_label(model, finding.names[-1])}"
    if finding.kind in ("bend", "shape"):
        return f"one shape in {labels[1]} whatever the {labels[0]}"
    if finding.kind == "heap":
        return f"no jump from the lowest {labels[0]}, which many have"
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
    left = read(formula.text).children[0]
    outcome = left.children[0] if left.is_chain("|") else left
    if lumps.kind == "persons" and (persons := model.rows.persons):
        name = quote_name(persons.column or "person")
        return (
            f"One person's rows are alike, so counting each afresh overstates the evidence about {times} "
            "times.",
            f"Give each person an intercept: update(fit, {f'. ~ . + (1 | {name})'!r}, data)"
            + ("" if persons.column else f", with their id in data as {name!r}"),
        )
    old = formula.weights.children[0] if formula.weights else Node("number", "1")
    if lumps.kind == "copies":
        scaled = f"{old if not old.children else f'({old})'} / {lumps.inflation * 1.001:.5g}"
        step = f"update(fit, {f'{outcome} | weights({scaled}) ~ .'!r})"
        return (
            "Rows with the same predictors share their outcome far too often for separate people, as if each "
            f"were there about {times} times.",
            f"Remove any copies from your data and refit, or count each row for its share: {step}",
        )
    fact = "The weights can't be counts of people"
    if factor >= 1.1:
        fact += (
            f", and read as counts they {'overstate' if lumps.inflation > 1 else 'understate'} the evidence "
            f"about {times} times"
        )
    if formula.trials:
        return f"{fact}.", f"For survey weights, give each person a row and write survey_weights({old})"
    return (
        f"{fact}.",
        f"For survey weights, refit with update(fit, {f'{outcome} | survey_weights({old}) ~ .'!r})",
    )
