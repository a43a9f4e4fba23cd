"""Write docs/api.md from the docstrings."""

import inspect
import re
from pathlib import Path

import bayeslogit as bl

TARGET = Path(__file__).parents[1] / "docs" / "api.md"
SECTIONS = {
    "Scales and data": ("scales", "data", "datasets", "model"),
    "Priors": ("priors",),
    "Fitting and reading a fit": ("families", "fitting"),
    "Predictions and tidy draws": ("predictions", "tidy"),
    "Checks": ("checks", "claims"),
    "Decisions and presenting": ("present",),
    "Problems": ("errors",),
}
HEAD = """# API reference

Built from the docstrings by `make docs`. In the examples, `people` is `bl.datasets.salespeople().dropna()`,
`fit` is `brm`'s example, `multilevel` is a fit of the simulated workforce with `(1 | manager_id)`,
`ratings` is a `cumulative` one of its `performance`, and `folder` is any `Path`.
"""


def signature(item):
    if inspect.isclass(item):
        return ""
    bare = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(item).parameters.values()
    ]
    return str(inspect.Signature(bare))


def markdown(item):
    text = inspect.getdoc(item).replace("``", "`").replace("Examples\n--------\n", "")
    text = re.sub(
        r"Parameters\n-+\n((?:.+\n)+)",
        lambda m: re.sub(r"^(\S.*)\n {4}", r"- `\1`: ", m[1], flags=re.M),
        text,
    )
    return re.sub(r"^>>> (?s:.*)", lambda m: f"```pycon\n{m[0]}\n```", text, flags=re.M)


def build():
    public = {name: getattr(bl, name) for name in bl.__all__ if name != "datasets"}
    public |= {f"datasets.{name}": getattr(bl.datasets, name) for name in bl.datasets.__all__}
    parts = [HEAD]
    for title, homes in SECTIONS.items():
        parts.append(f"## {title}\n")
        for name, item in list(public.items()):
            if (item := inspect.unwrap(item)).__module__.removeprefix("bayeslogit.").startswith(homes):
                parts.append(f"### {name}\n\n`{name}{signature(item)}`\n\n{markdown(public.pop(name))}\n")
                result = (
                    inspect.getmodule(item).__dict__.get(str(item.__annotations__.get("return")))
                    if inspect.isfunction(item)
                    else None
                )
                if inspect.isclass(result) and hasattr(result, "table") and result is not bl.Headline:
                    parts.append(f"The result: {markdown(result)}\n")
    assert not public, f"No section takes {list(public)}."
    return "\n".join(parts)


if __name__ == "__main__":
    TARGET.write_text(build(), encoding="utf-8")
