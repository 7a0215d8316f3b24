"""The fields that a tool's logged arguments and results have, with a few values of each."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from hindgate.core import sensitive
from hindgate.core.values import Json
from hindgate.evals.drafting import field_paths
from hindgate.evals.drafting.past_calls import PastCall, result_of

_FEW_VALUES = 6
_EXAMPLES = 2
_MOST_FIELDS = 80
_MOST_DEPTH = 8
_MOST_VALUE_CHARS = 60
_DIGITS_OF_AN_ID = 3


class Field(NamedTuple):
    """An innermost value of parsed JSON, with its path and the last key on that path."""

    path: str
    key: str
    value: Any


def results_of(tool: str, past_calls: Sequence[PastCall]) -> list[Any]:
    """Return the parsed results of a tool's logged calls that succeeded."""
    return [result_of(past.logged) for past in past_calls if past.call.name == tool and past.logged.done]


def may_give_a_record(tool: str, past_calls: Sequence[PastCall]) -> bool:
    """Return False if a tool has logged results and none is an object, as a record must be."""
    results = results_of(tool, past_calls)
    return not results or any(isinstance(result, dict) for result in results)


def fields_in(value: Any, path: str, key: str = "", depth: int = 0) -> Iterator[Field]:
    """Yield each innermost value of parsed JSON, under a path such as "result.legs[].price".

    A key that is an id, as in {"card_4421": {...}}, is written "*".
    """
    if depth > _MOST_DEPTH:
        return
    if isinstance(value, dict):
        for name, member in value.items():
            is_an_id = sum(character.isdigit() for character in str(name)) >= _DIGITS_OF_AN_ID
            member_path = f"{path}.*" if is_an_id else field_paths.in_cel(path, str(name))
            yield from fields_in(member, member_path, str(name), depth + 1)
    elif isinstance(value, list):
        for member in value:
            yield from fields_in(member, f"{path}[]", key, depth + 1)
    else:
        yield Field(path, key, value)


def shape_of(tool: str, past_calls: Sequence[PastCall]) -> Json:
    """Return some values of each field of a tool's logged arguments and results, by its path."""
    arguments = [past.call.args for past in past_calls if past.call.name == tool]
    return {**_shape(arguments, "args"), **_shape(results_of(tool, past_calls), "result")}


def _shape(values: Sequence[Any], name: str) -> Json:
    """Return some of what each field holds, as in {"result.tier": '"gold", "basic"'}.

    The path of a field that some of the values lack ends in "?". Sensitive values are left out.
    """
    seen: dict[str, Counter[str]] = defaultdict(Counter)
    times_present: Counter[str] = Counter()
    for value in values:
        fields = list(fields_in(value, name))
        times_present.update(list(dict.fromkeys(field.path for field in fields)))
        for path, key, inner in fields:
            if not sensitive.kinds([{key: inner}]):
                seen[path][json.dumps(inner, ensure_ascii=False)[:_MOST_VALUE_CHARS]] += 1

    shape = {}
    for path, count in times_present.most_common(_MOST_FIELDS):
        examples = [text for text, _ in seen[path].most_common()]
        if len(examples) > _FEW_VALUES:
            examples = [*examples[:_EXAMPLES], "..."]
        shape[path if count == len(values) else f"{path}?"] = ", ".join(examples)
    return shape
