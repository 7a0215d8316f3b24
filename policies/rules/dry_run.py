"""Finds, when a policy loads, a part of a rule that can never be evaluated, such as `now > 30`.

A part with no variables is evaluated. Any other is tried on an example of each kind of value that
it could be given, and is at fault only if every example fails.
"""

import itertools
from collections.abc import Mapping
from typing import Any

from hindgate.policies.rules import expressions
from hindgate.policies.rules.kinds import Duration, Maybe, OutOfRange, Timestamp, Type, Unsigned, type_of
from hindgate.policies.rules.readable import Unevaluable
from hindgate.policies.rules.syntax import Node

Examples = tuple[Any, ...]

_TRUTH: Examples = (True,)
_TEXT: Examples = ("1", "a", "UTC", "1h", "2030-01-31T09:00:00Z")
_JSON: Examples = (1, 1.0, *_TEXT, True, None, [1], {"a": 1})
_ANYTHING: Examples = (*_JSON, Timestamp(0), Duration(0), Unsigned(1), b"1", Type("int"), Maybe(True, 1))
_VARIABLES: Mapping[str, Examples] = {
    "now": (Timestamp(0),),
    **dict.fromkeys(("tool", "user", "project", "agent", "draft", "message"), _TEXT),
    **dict.fromkeys(("args", "record", "result", "actions", "citations", "facts"), _JSON),
}
_RETURN_AN_ARGUMENT = ("min", "max", "dyn", "value", "orValue")


def unusable_part(tree: Node) -> str | None:
    """Return why a rule, or some part of it, can never be evaluated, or None if none is found.

    Check the rule with `syntax.unknown_name` first.
    """
    try:
        _check_condition(tree, _VARIABLES)
    except Unevaluable as error:
        return str(error)
    return None


def unusable_part_of_value(tree: Node) -> str | None:
    """Do as `unusable_part` does, for an expression that may give a value of any kind."""
    try:
        _examples(tree, _VARIABLES)
    except Unevaluable as error:
        return str(error)
    return None


def _check_condition(node: Node, variables: Mapping[str, Examples]) -> None:
    """Raise `Unevaluable` if a part of a rule can never be true or false.

    `variables` has an example of each kind of value that each variable may hold.
    """
    if not _can_be(_examples(node, variables), bool):
        raise Unevaluable(f"{node.text} is never true or false")


def _can_be(examples: Examples, *kinds: type) -> bool:
    """Return whether any of the examples is of one of these types."""
    return any(isinstance(example, kinds) for example in examples)


def _examples(node: Node, variables: Mapping[str, Examples]) -> Examples:
    """Return example values that a part of a rule can give, from examples of its variables.

    Raises `Unevaluable` if it, or a part of it, can give nothing.
    """
    if not node.reads:
        return (expressions.value_of(node),)
    match node.kind:
        case "name":
            return variables.get(node.word, _ANYTHING)
        case "any" | "every":
            for part in node.parts:
                _check_condition(part, variables)
            return _TRUTH
        case "choice":
            condition, if_true, if_false = node.parts
            _check_condition(condition, variables)
            return _examples(if_true, variables) + _examples(if_false, variables)
        case "macro":
            return _macro_examples(node, variables)
    parts = [_examples(part, variables) for part in node.parts]
    match node.kind:
        case "has":
            return _TRUTH
        case "list":
            return ([1],)
        case "map":
            return ({"a": 1},)
        case "field" if _can_be(parts[0], dict, Maybe):
            return _item_examples(parts[0])
        case "index" if _can_be(parts[0], dict, Maybe, list):
            return _item_examples(parts[0])
        case "call" | "method" if node.word in _RETURN_AN_ARGUMENT:
            return _ANYTHING
    return _result_examples(node, parts)


def _item_examples(owner: Examples) -> Examples:
    """Return examples of what a list or a map may hold, given examples of it (`owner`).

    Inside a record or arguments that is only JSON, so a time is text and not a timestamp.
    """
    return _JSON if owner is _JSON else _ANYTHING


def _macro_examples(node: Node, variables: Mapping[str, Examples]) -> Examples:
    """Return examples of what a macro such as `items.all(x, x > 0)` gives.

    Raises `Unevaluable` if it is never given a list or a map, or its body can never be evaluated.
    """
    collection, *conditions = node.parts
    collection_examples = _examples(collection, variables)
    if not _can_be(collection_examples, list, dict):
        raise Unevaluable(f"{collection.text} is never a list or a map, which {node.word}() needs")
    body_variables = {**variables, node.binds: _item_examples(collection_examples)}
    if node.word == "map":
        transform = conditions.pop()
        _examples(transform, body_variables)  # only to raise if it is unusable
    for condition in conditions:
        _check_condition(condition, body_variables)
    return ([1],) if node.word in ("map", "filter") else _TRUTH


def _result_examples(node: Node, parts: list[Examples]) -> Examples:
    """Return examples of the kinds that an operator or a function gives for its operands' examples.

    Every mix of them is tried. If all fail, the first failure is raised.
    """
    if len(parts) > 2:
        raise Unevaluable(f"{node.text} has too many arguments")
    text_is_likeliest = node.kind != "binary" or any(isinstance(part[0], Timestamp | Duration) for part in parts)
    if text_is_likeliest:  # text goes first, so that its failure is the one reported
        parts = [tuple(sorted(part, key=lambda example: not isinstance(example, str))) for part in parts]
    kinds = set()
    failures = []
    for values in itertools.product(*parts):
        try:
            kinds.add(type_of(expressions.value_of(node, values)))
        except Unevaluable as failure:
            if isinstance(failure.__cause__, OutOfRange):
                return _ANYTHING  # other values of the same kinds might do
            failures.append(failure)
    if not kinds:
        raise failures[0]
    return tuple(example for example in _ANYTHING if type_of(example) in kinds)
