"""Evaluates a rule. A failure names the part of the rule that failed, and never quotes a value.

No maintained runtime can take this over, because rules reckon in decimal and CEL is specified in
binary. Google's cel-expr-python lets `+` be replaced only when its whole standard library is off,
which leaves this package to write. cel-python gives wrong values in CEL's conformance tests. The
errors of both quote a record's values.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from hindgate.core.values import Json
from hindgate.policies.rules import arithmetic, comparisons, functions, times
from hindgate.policies.rules.comparisons import Members
from hindgate.policies.rules.kinds import Maybe, Misuse, is_number, kind
from hindgate.policies.rules.readable import Unevaluable, Unreadable, missing, read, read_whole
from hindgate.policies.rules.syntax import Node, parse


def holds(expression: str, variables: Json) -> bool:
    """Return whether a CEL expression is true.

    Raises `Unevaluable` if it is neither true nor false.
    """
    try:
        return _Evaluation(variables).truth(parse(expression), {})
    except Unevaluable:
        raise
    except Exception as error:
        raise Unevaluable(f"it raised {type(error).__name__}") from None


def evaluate(expression: str, variables: Json) -> Any:
    """Return the value of a CEL expression. Raises `Unevaluable` if it has none."""
    try:
        return _Evaluation(variables).whole_value(parse(expression), {})
    except Unevaluable:
        raise
    except Exception as error:
        raise Unevaluable(f"it raised {type(error).__name__}") from None


def value_of(node: Node, parts: Sequence[Any] = ()) -> Any:
    """Return the value of a part of a rule, given the values of its operands in `parts`.

    They may be left out if it reads no variables. Raises `Unevaluable` if it has no value.
    """
    return _Evaluation({}, known=zip(node.parts, parts, strict=False)).value(node, {})


class _Evaluation:
    """One run of one rule.

    A node of the kind KIND is evaluated by the method `_evaluate_KIND`. In every method,
    `loop_variables` holds the variables of the macros around the node.
    """

    def __init__(self, variables: Json, known: Iterable[tuple[Node, Any]] = ()) -> None:
        self._variables = variables
        self._known_values = dict(known)
        self._indexes: dict[Node, tuple[object, Members]] = {}

    def value(self, node: Node, loop_variables: Json) -> Any:
        """Return a node's value. Raises `Unevaluable` if it has none, or is marked as unreadable.

        What does not depend on a macro's variable is worked out once, however long the list.
        """
        if node in self._known_values:
            return self._known_values[node]
        evaluate = getattr(self, f"_evaluate_{node.kind}")
        try:
            value = read(evaluate(node, loop_variables), node.text)
        except Misuse as misuse:
            raise Unevaluable(f"{node.text} {misuse}") from misuse
        if node.reads.isdisjoint(loop_variables):
            self._known_values[node] = value
        return value

    def whole_value(self, node: Node, loop_variables: Json) -> Any:
        """Return a node's value.

        Raises `Unreadable` if anything inside it is marked as unreadable.
        """
        return read_whole(self.value(node, loop_variables), node.text)

    def truth(self, node: Node, loop_variables: Json) -> bool:
        """Return a node's value. Raises `Unevaluable` unless that is true or false."""
        value = self.value(node, loop_variables)
        if not isinstance(value, bool):
            raise Unevaluable(f"{node.text} gave {kind(value)}, not true or false")
        return value

    def _evaluate_literal(self, node: Node, loop_variables: Json) -> Any:
        return node.word

    def _evaluate_name(self, node: Node, loop_variables: Json) -> Any:
        """Return a variable's value. A datetime becomes a timestamp."""
        value = loop_variables[node.word] if node.word in loop_variables else self._variables[node.word]
        return times.from_datetime(value) if isinstance(value, datetime) else value

    def _evaluate_list(self, node: Node, loop_variables: Json) -> Any:
        """Return the values of a node's parts, which for `[a, b]` are the list itself."""
        return [self.value(part, loop_variables) for part in node.parts]

    def _evaluate_map(self, node: Node, loop_variables: Json) -> Any:
        """Return the map for `{key: value, ...}`, whose parts are its keys and values in turn."""
        values = self._evaluate_list(node, loop_variables)
        keys = values[::2]
        for key in keys:
            if not isinstance(key, str | int):
                raise Misuse(f"needs text or a whole number as a key, not {kind(key)}")
        if len(set(keys)) < len(keys):
            raise Misuse("has a key twice")
        return dict(zip(keys, values[1::2], strict=True))

    def _evaluate_field(self, node: Node, loop_variables: Json) -> Any:
        """Return the value of `owner.field`.

        A missing field is an error, unless `owner` is an optional.
        """
        [owner_node] = node.parts
        owner = self.value(owner_node, loop_variables)
        if isinstance(owner, Maybe):
            return self._optional_item(node, owner, node.word)
        if not isinstance(owner, dict):
            raise Misuse(f"cannot be read: {owner_node.text} is {kind(owner)}, not a map")
        if node.word not in owner:
            raise missing(node.text, owner_node.text, owner)
        return owner[node.word]

    def _evaluate_has(self, node: Node, loop_variables: Json) -> Any:
        """Return the value of `has(owner.field)`: whether the field is there."""
        field = node.parts[0]
        owner = self.value(field.parts[0], loop_variables)
        if isinstance(owner, Maybe):
            return self._optional_item(node, owner, node.word).present
        if isinstance(owner, dict) and node.word not in owner:
            return False
        self.value(field, loop_variables)  # raises if the owner is no map, or the field is unreadable
        return True

    def _evaluate_index(self, node: Node, loop_variables: Json) -> Any:
        """Return the value of `owner[key]`, for a map, a list or an optional."""
        owner_node, key_node = node.parts
        owner, key = self._evaluate_list(node, loop_variables)
        if isinstance(owner, Maybe):
            return self._optional_item(node, owner, key)
        if isinstance(owner, dict):
            if self._has_key(owner_node, owner, key):
                return owner[key]
            if key_node.reads:  # the key is data, so this is no misspelt field
                raise Misuse("is missing")
            raise missing(node.text, owner_node.text, owner)
        if isinstance(owner, list) and is_number(key) and isinstance(key, int):
            if not 0 <= key < len(owner):
                raise Misuse("is outside the list")
            return owner[key]
        raise Misuse(f"needs a map and a key or a list and a whole number, not {kind(owner)} and {kind(key)}")

    def _optional_item(self, node: Node, owner: Maybe, key: Any) -> Maybe:
        """Return a field or an item of an optional, as an optional.

        The result is empty if `owner` is, or if it has nothing under `key`.
        """
        if not owner.present:
            return owner
        if isinstance(owner.value, dict):
            is_present = self._has_key(node, owner.value, key)
        elif isinstance(owner.value, list) and is_number(key) and isinstance(key, int):
            is_present = 0 <= key < len(owner.value)
        else:
            raise Misuse(f"cannot be read from {kind(owner.value)}")
        return Maybe(True, owner.value[key]) if is_present else Maybe()

    def _evaluate_choice(self, node: Node, loop_variables: Json) -> Any:
        """Return the value of `condition ? if_true : if_false`."""
        condition, if_true, if_false = node.parts
        chosen = if_true if self.truth(condition, loop_variables) else if_false
        return self.value(chosen, loop_variables)

    def _evaluate_negation(self, node: Node, loop_variables: Json) -> Any:
        """Return the value of `!x`."""
        return not self.truth(node.parts[0], loop_variables)

    def _evaluate_minus(self, node: Node, loop_variables: Json) -> Any:
        """Return the value of `-x`."""
        return arithmetic.negate(self.value(node.parts[0], loop_variables))

    def _evaluate_any(self, node: Node, loop_variables: Json) -> bool:
        """Return the value of `a || b || ...`."""
        return self._some_is(True, ((part, loop_variables) for part in node.parts))

    def _evaluate_every(self, node: Node, loop_variables: Json) -> bool:
        """Return the value of `a && b && ...`."""
        return not self._some_is(False, ((part, loop_variables) for part in node.parts))

    def _some_is(self, wanted: bool, conditions: Iterable[tuple[Node, Json]]) -> bool:
        """Return whether any of the conditions, each with its loop variables, has the wanted truth.

        One that has it settles the answer, even if an earlier one could not be evaluated. Otherwise
        the first such failure is raised. Reading an unreadable value raises at once.
        """
        first_failure = None
        for condition, loop_variables in conditions:
            try:
                if self.truth(condition, loop_variables) == wanted:
                    return True
            except Unreadable:
                raise
            except Unevaluable as failure:
                first_failure = first_failure or failure
        if first_failure:
            raise first_failure
        return False

    def _evaluate_binary(self, node: Node, loop_variables: Json) -> Any:
        """Return the value of a binary operator, such as `a + b`, `a < b` or `a in b`."""
        operator = node.word
        if operator == "in":
            return self._is_member(node, loop_variables)
        left, right = self._evaluate_list(node, loop_variables)
        if operator in ("==", "!="):
            if (left is None) != (right is None):  # a test for null reads nothing inside a map or a list
                return operator == "!="
            left_node, right_node = node.parts
            is_equal = comparisons.equal(read_whole(left, left_node.text), read_whole(right, right_node.text))
            return is_equal if operator == "==" else not is_equal
        if operator in comparisons.ORDERINGS:
            return comparisons.ordered(operator, left, right)
        return arithmetic.calculate(operator, left, right)

    def _is_member(self, node: Node, loop_variables: Json) -> bool:
        """Return the value of `item in collection`, for a list's items or a map's keys."""
        item_node, collection_node = node.parts
        item = self.whole_value(item_node, loop_variables)
        collection = self.value(collection_node, loop_variables)
        if isinstance(collection, dict):
            if not self._has_key(collection_node, collection, item):
                return False
            read(collection[item], f"{collection_node.text}[{item_node.text}]")  # raises if unreadable
            return True
        if not isinstance(collection, list):
            advice = "; use x.contains(y)" if isinstance(collection, str) else ""
            raise Misuse(f"needs a list or a map, not {kind(collection)}{advice}")
        return item in self._members_of(collection_node, collection)

    def _has_key(self, node: Node, owner: dict[Any, Any], key: object) -> bool:
        """Return whether the map that a node gave has this key.

        Raises `Misuse` if the key is of the wrong kind, or differs from one only as 7 does from
        "7".
        """
        if not isinstance(key, str | int | float):
            raise Misuse(f"needs text or a number as a key, not {kind(key)}")
        if isinstance(key, str) and key in owner:
            return True
        return key in self._members_of(node, owner)

    def _members_of(self, node: Node, values: list[Any] | dict[Any, Any]) -> Members:
        """Return the index of the list or map that a node gave, built once for all its searches."""
        if node in self._indexes:
            indexed_values, members = self._indexes[node]
            if indexed_values is values:
                return members
        members = Members(read_whole(list(values), node.text))
        self._indexes[node] = values, members
        return members

    def _arguments(self, node: Node, loop_variables: Json) -> list[Any]:
        """Return the values of a call's arguments.

        Raises `Unreadable` if one has an unreadable item, except for `size` and `type`, which read
        none.
        """
        evaluate = self.value if node.word in ("size", "type") else self.whole_value
        return [evaluate(part, loop_variables) for part in node.parts]

    def _evaluate_call(self, node: Node, loop_variables: Json) -> Any:
        """Return the value of `function(a, ...)`."""
        return functions.call(node.word, self._arguments(node, loop_variables))

    def _evaluate_method(self, node: Node, loop_variables: Json) -> Any:
        """Return the value of `a.method(b, ...)`."""
        return functions.call_method(node.word, self._arguments(node, loop_variables))

    def _iterate(self, node: Node, loop_variables: Json) -> Iterator[Json]:
        """Yield the loop variables for each item of a macro's list, or each key of its map."""
        collection_node = node.parts[0]
        items = self.value(collection_node, loop_variables)
        if not isinstance(items, list | dict):
            raise Unevaluable(f"{collection_node.text} is {kind(items)}, and {node.word}() needs a list or a map")
        for item in items:
            yield {**loop_variables, node.binds: read(item, f"{collection_node.text}[...]")}

    def _evaluate_macro(self, node: Node, loop_variables: Json) -> Any:
        """Return the value of `items.MACRO(x, ...)`.

        MACRO is `exists`, `all`, `map`, `filter` or `exists_one`.
        """
        rounds = self._iterate(node, loop_variables)
        _, *body = node.parts
        if node.word == "map":
            *conditions, transform = body  # `map(x, condition, transform)` filters first
            return [
                self.value(transform, variables)
                for variables in rounds
                if all(self.truth(condition, variables) for condition in conditions)
            ]
        [condition] = body
        if node.word == "exists":
            return self._some_is(True, ((condition, variables) for variables in rounds))
        if node.word == "all":
            return not self._some_is(False, ((condition, variables) for variables in rounds))
        matching = [variables[node.binds] for variables in rounds if self.truth(condition, variables)]
        return matching if node.word == "filter" else len(matching) == 1
