"""Evaluating a rule. The tree is walked here so that a failure can name the part that failed, and never a value."""

from collections.abc import Hashable, Iterator
from typing import Any

import cel

from hindgate.core.values import Json
from hindgate.policies.rules import operations
from hindgate.policies.rules.operations import Misuse, identity, is_number, kind
from hindgate.policies.rules.readable import Unevaluable, Unreadable, missing, read, read_whole
from hindgate.policies.rules.syntax import Node, parse


def holds(expression: str, variables: Json) -> bool:
    """Raises `Unevaluable` unless the expression is true or false."""
    try:
        return _Evaluation(variables).truth(parse(expression), {})
    except Unevaluable:
        raise
    except Exception as error:
        raise Unevaluable(f"it raised {type(error).__name__}") from None


class _Evaluation:
    """One run of one rule. `local` holds the variables of the macros around a node. Each kind of node has a method."""

    def __init__(self, variables: Json) -> None:
        self._variables = variables
        self._known: dict[Node, Any] = {}
        self._members: dict[Node, tuple[object, set[Hashable]]] = {}

    def value(self, node: Node, local: Json) -> Any:
        """What does not depend on a macro's variable is worked out once, however long the list."""
        if node in self._known:
            return self._known[node]
        try:
            value = read(getattr(self, f"_{node.kind}")(node, local), node.text)
        except Misuse as misuse:
            raise Unevaluable(f"{node.text} {misuse}") from None
        if node.reads.isdisjoint(local):
            self._known[node] = value
        return value

    def whole(self, node: Node, local: Json) -> Any:
        return read_whole(self.value(node, local), node.text)

    def truth(self, node: Node, local: Json) -> bool:
        if not isinstance(value := self.value(node, local), bool):
            raise Unevaluable(f"{node.text} gave {kind(value)}, not true or false")
        return value

    def _literal(self, node: Node, local: Json) -> Any:
        return node.word

    def _name(self, node: Node, local: Json) -> Any:
        return local[node.word] if node.word in local else self._variables[node.word]

    def _list(self, node: Node, local: Json) -> Any:
        return [self.value(part, local) for part in node.parts]

    def _map(self, node: Node, local: Json) -> Any:
        values = self._list(node, local)
        return dict(zip(map(_key, values[::2]), values[1::2], strict=True))

    def _field(self, node: Node, local: Json) -> Any:
        owner = self.value(node.parts[0], local)
        if isinstance(owner, cel.OptionalValue):
            return operations.library(f"{{}}.{node.word}", [owner], "cannot be read from {}")
        if not isinstance(owner, dict):
            raise Misuse(f"cannot be read: {node.parts[0].text} is {kind(owner)}, not a map")
        if node.word not in owner:
            raise missing(node.text, node.parts[0].text, owner)
        return owner[node.word]

    def _has(self, node: Node, local: Json) -> Any:
        field = node.parts[0]
        owner = self.value(field.parts[0], local)
        if isinstance(owner, cel.OptionalValue):
            return operations.library(f"has({{}}.{node.word})", [owner], "cannot be read from {}")
        if isinstance(owner, dict) and node.word not in owner:
            return False
        self.value(field, local)
        return True

    def _index(self, node: Node, local: Json) -> Any:
        owner, key = self._list(node, local)
        if isinstance(owner, dict):
            if _key(key) in owner:
                return owner[key]
            raise missing(node.text, node.parts[0].text, owner) if not node.parts[1].reads else Misuse("is missing")
        if isinstance(owner, list) and is_number(key) and isinstance(key, int):
            if not 0 <= key < len(owner):
                raise Misuse("is outside the list")
            return owner[key]
        return operations.library("{}[{}]", (owner, key), "needs a map and a key or a list and a whole number, not {}")

    def _choice(self, node: Node, local: Json) -> Any:
        return self.value(node.parts[1 if self.truth(node.parts[0], local) else 2], local)

    def _negation(self, node: Node, local: Json) -> Any:
        return not self.truth(node.parts[0], local)

    def _minus(self, node: Node, local: Json) -> Any:
        if not is_number(value := self.value(node.parts[0], local)):
            raise Misuse(f"needs a number, not {kind(value)}")
        return -value

    def _any(self, node: Node, local: Json) -> Any:
        """A side that settles `||` or `&&` does so even when another has failed."""
        settles, failures = node.kind == "any", []
        for part in node.parts:
            try:
                if self.truth(part, local) == settles:
                    return settles
            except Unreadable:
                raise
            except Unevaluable as failure:
                failures.append(failure)
        if failures:
            raise failures[0]
        return not settles

    _every = _any

    def _binary(self, node: Node, local: Json) -> Any:
        if node.word == "in":
            return self._in(node, local)
        if node.word in ("==", "!="):
            left, right = self._list(node, local)
            if (left is None) != (right is None):  # a test for null reads nothing inside a map or a list
                return node.word == "!="
            left, right = read_whole(left, node.parts[0].text), read_whole(right, node.parts[1].text)
            operations.comparable(left, right)
            return (identity(left) == identity(right)) == (node.word == "==")
        operate = operations.ordered if node.word in operations.ORDERINGS else operations.arithmetic
        return operate(node.word, *self._list(node, local))

    def _in(self, node: Node, local: Json) -> bool:
        among = node.parts[1]
        item, values = self.whole(node.parts[0], local), self.value(among, local)
        if isinstance(values, dict):
            read(values.get(_key(item)), f"{among.text}[{node.parts[0].text}]")
            return item in values
        if not isinstance(values, list):
            raise Misuse(f"needs a list or a map, not {kind(values)}" + "; use x.contains(y)" * isinstance(values, str))
        if among not in self._members or self._members[among][0] is not values:
            self._members[among] = values, set(map(identity, read_whole(values, among.text)))
        return identity(item) in self._members[among][1]

    def _call(self, node: Node, local: Json) -> Any:
        evaluate = self.value if node.word in ("size", "type") else self.whole
        return operations.apply(node.word, [evaluate(part, local) for part in node.parts], method=node.kind == "method")

    _method = _call

    def _each(self, node: Node, local: Json) -> Iterator[Json]:
        over = node.parts[0]
        if not isinstance(items := self.value(over, local), list | dict):
            raise Unevaluable(f"{over.text} is {kind(items)}, and {node.word}() needs a list or a map")
        for item in items:
            yield {**local, node.binds: read(item, f"{over.text}[...]")}

    def _macro(self, node: Node, local: Json) -> Any:
        scopes, test = self._each(node, local), node.parts[1]
        if node.word in ("all", "exists"):
            return (all if node.word == "all" else any)(self.truth(test, scope) for scope in scopes)
        if node.word != "map" or len(node.parts) == 3:
            scopes = (scope for scope in scopes if self.truth(test, scope))
        if node.word == "map":
            return [self.value(node.parts[-1], scope) for scope in scopes]
        kept = [scope[node.binds] for scope in scopes]
        return kept if node.word == "filter" else len(kept) == 1


def _key(value: object) -> object:
    if not isinstance(value, str | int):
        raise Misuse(f"needs text or a whole number as a key, not {kind(value)}")
    return value
