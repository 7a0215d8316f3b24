"""Parses a rule's CEL expression into a tree, and checks the names that it uses.

`cel` and `lark` are slow to import, so they load with the first rule. A policy parses its rules as it is read.
"""

import difflib
import functools
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from hindgate.policies.rules.functions import FUNCTIONS, METHODS
from hindgate.policies.rules.kinds import Type, Unsigned

if TYPE_CHECKING:
    from lark import Lark, Token, Tree

_GRAMMAR = r"""
?start: any | any "?" any ":" start -> choice
?any: every ("||" every)*
?every: relation ("&&" relation)*
?relation: total | relation (RELATION | IN) total -> binary
?total: product | total (PLUS | MINUS) product -> binary
?product: signed | product TIMES signed -> binary
?signed: member | "!" signed -> negation | MINUS signed -> minus
?member: atom | member "." NAME -> field | member "." NAME "(" _items? ")" -> method | member "[" start "]" -> index
?atom: NAME -> name | NAME "(" _items? ")" -> call | (NUMBER | TEXT) -> literal | "(" start ")" -> group
    | "[" _items? ","? "]" -> list | "{" _pairs? ","? "}" -> map
_items: start | _items "," start
_pairs: start ":" start | _pairs "," start ":" start
RELATION: /[<>]=?|[=!]=/
IN: "in"
PLUS: "+"
MINUS: "-"
TIMES: /[*%]|\/(?!\/)/
NAME: /[A-Za-z_]\w*/
NUMBER: /0[xX][0-9a-fA-F]+[uU]?|\d*\.?\d+([eE][+-]?\d+)?[uU]?/
TEXT.2: /[bB]?[rR](\"{3}.*?\"{3}|'{3}.*?'{3}|"[^"]*"|'[^']*')/s
    | /[bB]?(\"{3}(\\.|[^\\])*?\"{3}|'{3}(\\.|[^\\])*?'{3}|"(\\.|[^"\\])*"|'(\\.|[^'\\])*')/s
%ignore /\s+|\/\/[^\n]*/
"""
_TYPES = ("bool", "bytes", "double", "int", "list", "map", "null_type", "optional_type", "string", "type", "uint")
_CONSTANTS = {"true": True, "false": False, "null": None} | {name: Type(name) for name in _TYPES}
# How many arguments each macro may have
_MACROS = {"all": (2,), "exists": (2,), "exists_one": (2,), "existsOne": (2,), "filter": (2,), "map": (2, 3)}
# Names from other languages, and what to write in CEL
_CEL_EQUIVALENTS = {
    **dict.fromkeys(("len", "length", "count"), "size(x)"),
    **dict.fromkeys(("float", "number", "decimal"), "double(x)"),
    **dict.fromkeys(("lower", "upper", "lowerAscii", "upperAscii", "toLowerCase"), 'x.matches("(?i)...")'),
    **dict.fromkeys(("any", "some"), "x.exists(...)"),
    "str": "string(x)",
    "date": "timestamp(x)",
    "now": "the variable now",
    "None": "null",
    "True": "true",
    "False": "false",
}


@dataclass(frozen=True, eq=False)
class Node:
    """One part of a parsed expression.

    Attributes:
        kind: What it is, as named in the grammar ("binary", "field"), or "macro" or "has".
        text: Its source, for error messages.
        word: Its name, its operator, or a literal's value.
        parts: Its operands or arguments. A method's or a macro's first part is what it is called
            on.
        reads: The variables that it takes from outside itself.
        binds: A macro's own variable: the `x` of `items.all(x, x > 0)`.
    """

    kind: str
    text: str
    word: Any
    parts: tuple["Node", ...] = ()
    reads: frozenset[str] = frozenset()
    binds: str = ""

    def walk(self) -> Iterator["Node"]:
        """Yield this node, and then every node inside it."""
        yield self
        for part in self.parts:
            yield from part.walk()


@functools.cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark(_GRAMMAR, parser="lalr", propagate_positions=True)


def _literal(text: str) -> Any:
    """Return the value of a CEL number or string, given its source text."""
    import cel

    if text.isdigit():  # the least whole number is valid only with its sign
        return int(text)
    value = cel.evaluate(text)
    return Unsigned(value) if text[-1] in "uU" else value


def _build_node(tree: "Tree[Token]", source: str, bound: frozenset[str]) -> Node:
    """Return the `Node` for a part of the parser's tree.

    Args:
        source: The whole expression.
        bound: The variables of the macros around this part. They hide constants such as `list`.
    """
    kind = str(tree.data)
    text = " ".join(source[tree.meta.start_pos : tree.meta.end_pos].split())
    word = next((str(child) for child in tree.children if isinstance(child, str)), "")
    subtrees = [child for child in tree.children if not isinstance(child, str)]
    if kind == "literal":
        return Node(kind, text, _literal(word))
    if kind == "name":
        if word in _CONSTANTS and word not in bound:
            return Node("literal", text, _CONSTANTS[word])
        return Node(kind, text, word, reads=frozenset([word]))
    is_macro = kind == "method" and len(subtrees) - 1 in _MACROS.get(word, ())
    if is_macro:
        collection = _build_node(subtrees[0], source, bound)
        variable = str(subtrees[1].children[0])
        body = [_build_node(subtree, source, bound | {variable}) for subtree in subtrees[2:]]
        reads = collection.reads.union(*(part.reads - {variable} for part in body))
        return Node("macro", text, word, (collection, *body), reads, variable)

    parts = tuple(_build_node(subtree, source, bound) for subtree in subtrees)
    if kind == "group":
        return parts[0]
    if kind == "call" and word == "has" and len(parts) == 1:
        [field] = parts
        return Node("has", text, field.word, parts, field.reads)
    if kind == "method" and parts[0].text == "optional" and f"optional.{word}" in FUNCTIONS:
        # `optional.of(x)` is a function, though it is written like a method.
        kind = "call"
        word = f"optional.{word}"
        parts = parts[1:]
    return Node(kind, text, word, parts, frozenset().union(*(part.reads for part in parts)))


@functools.cache
def parse(expression: str) -> Node:
    """Return an expression's tree. Raises `ValueError` if it is not valid CEL."""
    import cel
    from lark import LarkError

    try:
        cel.compile(expression)
        return _build_node(_parser().parse(expression), expression, frozenset())
    except (ValueError, LarkError, RecursionError) as error:
        raise ValueError(f"is not valid CEL: {str(error).splitlines()[0]}") from None


def _suggestion(name: str, usages: dict[str, str]) -> str:
    """Return "did you mean ...?" for an unknown name, or the known names if none is close.

    `usages` says how each known name is written, as in {"size": "size(x)"}.
    """
    if name in _CEL_EQUIVALENTS:
        return f"did you mean {_CEL_EQUIVALENTS[name]}?"
    by_lower_case = {known.lower(): usage for known, usage in usages.items()}
    if closest := difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.7):
        return f"did you mean {by_lower_case[closest[0]]}?"
    return f"there are: {', '.join(sorted(usages))}"


def unknown_name(tree: Node, variables: Collection[str]) -> str | None:
    """Return a phrase about the first unknown function, method or variable, or None if all exist.

    For example: "the unknown function len(); did you mean size(x)?".
    """
    functions = {name: f"{name}(x)" for name in (*FUNCTIONS, "has")}
    methods = {name: f"x.{name}(...)" for name in (*METHODS, *_MACROS)}
    for node in tree.walk():
        if node.kind == "call" and node.word not in FUNCTIONS:
            return f"the unknown function {node.word}(); {_suggestion(node.word, methods | functions)}"
        if node.kind == "method" and node.word in _MACROS:
            return f"{node.word}() wrongly; write x.{node.word}(item, expression)"
        if node.kind == "method" and node.word not in METHODS:
            return f"the unknown method .{node.word}(); {_suggestion(node.word, functions | methods)}"
    if unknown_variables := tree.reads.difference(variables):
        name = min(unknown_variables)
        usages = {variable: variable for variable in variables}
        return f"the unknown variable {name}; {_suggestion(name, usages)}"
    return None
