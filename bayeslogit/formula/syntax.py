"""Reading formula text into a tree. Nothing here, or anywhere else, passes that text to ``eval``."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, NoReturn

from bayeslogit import limits
from bayeslogit.errors import BayesLogitError
from bayeslogit.words import NAME_CHARACTER, quote_name

_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
      | (?P<name>{NAME_CHARACTER}+(?:::{NAME_CHARACTER}+)?)
      | (?P<quoted>`(?:[^`]|``)+`)
      | (?P<text>"[^"]*"|'[^']*')
      | (?P<symbol>\|\||\*\*|[<>=!]=|%in%|%%|[-+*/:^~|&<>=(),!\[\]{{}}])
      | (?P<other>\S)""",
    re.VERBOSE,
)
COMPARISONS = ("<", ">", "<=", ">=", "==", "!=", "=")
# From the loosest binding to the tightest, as in R.
_PRECEDENCE = (("~",), ("|", "||"), ("&",), COMPARISONS, ("+", "-"), ("*", "/"), ("%in%", "%%"), (":",))

type Kind = Literal["name", "dot", "number", "text", "call", "keyword", "chain", "sign", "brackets", "index"]


@dataclass(frozen=True)
class Node:
    """A piece of a formula. A chain has one operator between each pair of its children.

    ``typed`` is how the user spelt it, if it has been restated in other terms.
    """

    kind: Kind
    value: str = ""
    children: tuple[Node, ...] = ()
    operators: tuple[str, ...] = ()
    position: int = field(default=0, compare=False)
    typed: str = field(default="", compare=False)

    def __str__(self) -> str:
        if self.typed:
            return self.typed
        match self.kind:
            case "name":
                return quote_name(self.value)
            case "text":
                return f"'{self.value}'" if '"' in self.value else f'"{self.value}"'
            case "call" | "brackets":
                return f"{self.value}({', '.join(map(str, self.children))})"
            case "index":
                return f"{self.children[0]}[{self.children[1]}]"
            case "keyword":
                return f"{self.value} = {self.children[0]}"
            case "sign":
                return f"{self.value}{self.children[0]}"
            case "chain":
                signs = [sign if sign in ":^/" else f" {sign} " for sign in self.operators]
                return "".join(f"{a}{b}" for a, b in zip(["", *signs], self.children, strict=True))
        return self.value

    def is_call(self, *functions: str) -> bool:
        """Whether this is a call of one of the functions."""
        return self.kind == "call" and self.value in functions

    def is_chain(self, *operators: str) -> bool:
        """Whether this is a chain joined by these operators."""
        return self.kind == "chain" and self.operators[0] in operators

    def walk(self) -> Iterator[Node]:
        """This node and all below it."""
        yield self
        for child in self.children:
            yield from child.walk()

    def names(self) -> list[str]:
        """The columns that this reads. Keyword arguments are settings, never columns."""
        if self.kind == "name":
            return [self.value]
        children = self.children[:1] if self.kind == "index" else self.children
        below = (name for child in children if child.kind != "keyword" for name in child.names())
        return list(dict.fromkeys(below))


def parse(text: str, what: str = "formula") -> Node:
    """The tree of a formula or other expression. An error shows the place."""
    require_text(text, what)
    return _Parser(text, what).whole()


def require_text(text: object, what: str) -> None:
    """Refuse what is not text, or is too long."""
    if not isinstance(text, str):
        raise BayesLogitError(f"The {what} must be text, not {type(text).__name__}.")
    if len(text) > limits.FORMULA_CHARACTERS:
        raise BayesLogitError(
            f"The {what} has {len(text):,} characters, and the limit is {limits.FORMULA_CHARACTERS:,}. "
            "Shorten it; in a formula, '.' stands for all other columns."
        )


class _Token(NamedTuple):
    kind: str
    text: str
    position: int


class _Parser:
    def __init__(self, text: str, what: str) -> None:
        self.text, self.what = text, what
        found = [_Token(str(m.lastgroup), m[0], m.start()) for m in _TOKEN.finditer(text)]
        self.tokens = [*found, _Token("end", "", len(text))]
        self.index = self.depth = 0

    @property
    def next(self) -> _Token:
        return self.tokens[self.index]

    def take(self, *symbols: str) -> str | None:
        if self.next.kind != "symbol" or self.next.text not in symbols:
            return None
        self.index += 1
        return self.tokens[self.index - 1].text

    def fail(self, expected: str) -> NoReturn:
        token = self.next
        found = "the end" if token.kind == "end" else repr(token.text[:40])
        start = max(token.position - 50, 0)
        excerpt = re.sub(r"\s", " ", self.text[start : token.position + 30])
        odd_name = token.kind in ("name", "other", "number") and self.what == "formula"
        hint = "\nPut a name with spaces or signs in backticks, as in `years in role`." if odd_name else ""
        raise BayesLogitError(
            f"Can't read the {self.what} at character {token.position + 1}: expected {expected}, found "
            f"{found}.\n    {excerpt}\n    {' ' * (token.position - start)}^{hint}"
        )

    def whole(self) -> Node:
        tree = self.chain()
        if self.next.kind != "end":
            self.fail("an operator such as '+'")
        return tree

    def chain(self, level: int = 0) -> Node:
        if level == len(_PRECEDENCE):
            return self.nested(self.signed)
        if _PRECEDENCE[level] is COMPARISONS and self.take("!"):
            return Node("sign", "!", (self.nested(lambda: self.chain(level)),))
        children, operators = [self.chain(level + 1)], []
        while operator := self.take(*_PRECEDENCE[level]):
            operators.append(operator)
            children.append(self.chain(level + 1))
        if not operators:
            return children[0]
        return Node("chain", "", tuple(children), tuple(operators), children[0].position)

    def nested(self, read: Callable[[], Node]) -> Node:
        self.depth += 1
        if self.depth > limits.FORMULA_NESTING:
            raise BayesLogitError(
                f"The {self.what} nests more than {limits.FORMULA_NESTING} levels deep. Simplify it."
            )
        node = read()
        self.depth -= 1
        return node

    def signed(self) -> Node:
        position = self.next.position
        if sign := self.take("+", "-"):
            return Node("sign", sign, (self.nested(self.signed),), position=position)
        node = self.operand()
        if self.take("["):
            node = Node("index", "", (node, self.closed(self.nested(self.operand), "]")), position=position)
        if self.take("^", "**"):
            return Node("chain", "", (node, self.nested(self.signed)), ("^",), position)
        return node

    def operand(self) -> Node:
        kind, text, position = self.next
        if self.take("("):
            return Node("brackets", "", (self.closed(self.chain()),), position=position)
        if self.take("{"):
            return Node("call", "I", (self.closed(self.chain(), "}"),), position=position)
        if self.take("["):
            return Node("call", "c", self.arguments("]"), position=position)
        if kind not in ("number", "name", "quoted", "text"):
            self.fail("a name, a number or '('")
        self.index += 1
        if kind == "number":
            return Node("number", text.removesuffix("L"), position=position)
        if kind == "text":
            return Node("text", text[1:-1], position=position)
        if kind == "quoted":
            return Node("name", text[1:-1].replace("``", "`"), position=position)
        if not self.take("("):
            return Node("dot" if text == "." else "name", text, position=position)
        return Node("call", text, self.arguments(")"), position=position)

    def arguments(self, end: str) -> tuple[Node, ...]:
        if self.take(end):
            return ()
        arguments = [self.argument()]
        while self.take(","):
            arguments.append(self.argument())
        return self.closed(tuple(arguments), end)

    def argument(self) -> Node:
        kind, text, position = self.next
        if kind == "name" and self.tokens[self.index + 1].text == "=":
            self.index += 2
            return Node("keyword", text, (self.chain(),), position=position)
        return self.chain()

    def closed[T](self, inside: T, end: str = ")") -> T:
        if not self.take(end):
            self.fail(repr(end))
        return inside
