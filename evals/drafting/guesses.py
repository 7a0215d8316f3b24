"""Drafts a tool's table with no model, from names, schemas and any logged results."""

import re
from collections.abc import Collection, Mapping, Sequence

from hindgate.core.text.json_records import name_as_words
from hindgate.core.text.sentences import terms
from hindgate.evals.drafting import field_paths, shapes
from hindgate.evals.drafting.agents import Outline, keyword
from hindgate.evals.drafting.draft import Kind, ToolDraft
from hindgate.evals.drafting.past_calls import PastCall, result_of
from hindgate.policies.actions.record_table import RecordTable
from hindgate.policies.wording import text

# These words only lead to suggestions, which a person accepts or not.
_GIVES_MANY = {"list", "search", "query", "calculate", "think"}
_READS = {"get", "fetch", "find", "look", "lookup", "read", "retrieve", "show", "view", *_GIVES_MANY}
_JOINS_TWO_DEEDS = {"and", "or", "then"}
_HANDS_OVER = {"transfer", "escalate", "handoff", "handover", "hand", "connect"}
_PEOPLE = {"human", "person", "operator", "staff", "representative", "supervisor"}
# user_id, customerId or holder
_OWNER = re.compile(r"(?:user|customer|client|member|owner|holder|guest|patient)(?: id)?")
_FITS_IN_A_TEMPLATE = re.compile(r"[\w-]+")


def guess_tools(outline: Outline, past_calls: Sequence[PastCall], known_reads: Collection[str]) -> dict[str, ToolDraft]:
    """Return a draft for each tool. `known_reads` are those that a person has said change nothing."""
    kinds: dict[str, Kind] = {name: "read" if name in known_reads else _guess_kind(name) for name in outline.schemas}
    lookups = [name for name, kind in kinds.items() if kind == "read" and _GIVES_MANY.isdisjoint(_words(name))]
    lookups = [name for name in lookups if shapes.may_give_a_record(name, past_calls)]
    owner_arguments = {name: _owner_arguments(name, outline, past_calls) for name in outline.schemas}
    owner_names = [argument for arguments in owner_arguments.values() for argument in arguments]
    drafts = {}
    for name, kind in kinds.items():
        candidates = lookups if kind == "write" else [lookup for lookup in lookups if lookup == name]
        record = _guess_record(name, candidates, owner_arguments, outline)
        paths = {argument: field_paths.in_cel("args", argument) for argument in outline.required(name)}
        owners = [path for argument, path in paths.items() if argument in owner_arguments[name]]
        if record and not _finds_the_owner(record, owner_arguments):
            owners += _guess_owner_in_record(record.tool, owner_names, past_calls)
        doubted = [path for argument, path in paths.items() if argument in owner_names and path not in owners]
        draft = ToolDraft(kind, _describe(name, outline), record, tuple(owners), tuple(doubted))
        drafts[name] = draft.without_idle_record()
    return drafts


def _owner_arguments(tool: str, outline: Outline, past_calls: Sequence[PastCall]) -> list[str]:
    """Return the arguments of a tool that have an owner's name, or held the row's `user` in each logged call."""
    calls = [past for past in past_calls if past.call.name == tool and past.circumstances.user is not None]

    def held_the_user(name: str) -> bool:
        return bool(calls) and all(str(past.call.args.get(name)) == past.circumstances.user for past in calls)

    return [name for name in outline.arguments(tool) if _names_an_owner(name) or held_the_user(name)]


def _finds_the_owner(table: RecordTable, owner_arguments: Mapping[str, Sequence[str]]) -> bool:
    """Return whether a record's read looks up the customer, and not a thing of theirs."""
    return all(name in owner_arguments[table.tool] for name in table.args)


def _words(name: str) -> list[str]:
    return name_as_words(name).split()


def _names_an_owner(name: str) -> bool:
    return bool(_OWNER.fullmatch(name_as_words(name)))


def _guess_kind(tool: str) -> Kind:
    """Return what a tool's name says that it does. Its verb may follow a prefix, as in crm_get_user."""
    words = _words(tool)
    if _HANDS_OVER.intersection(words) and _PEOPLE.intersection(words):
        return "handover"
    possible_verbs = words[:2] if len(words) > 2 else words[:1]
    if _READS.intersection(possible_verbs) and _JOINS_TWO_DEEDS.isdisjoint(words):
        return "read"
    return "write"


def _describe(tool: str, outline: Outline) -> str:
    """Return a template such as "Cancel order (order ID: {args.order_id})."."""
    parts = []
    for name in outline.always_present(tool):
        if not _FITS_IN_A_TEMPLATE.fullmatch(name):
            continue
        schema = outline.arguments(tool)[name]
        label = name_as_words(name)
        spec = ":words" if keyword(schema, "enum") else ""
        if label.endswith(" cents") and keyword(schema, "type") == "integer":
            label = label.removesuffix(" cents")
            spec = ":money"
        parts.append(f"{label}: {{args.{name}{spec}}}")
    heading = text.as_label(tool).replace("{", "{{").replace("}", "}}")
    return f"{heading} ({'; '.join(parts)})." if parts else f"{heading}."


def _guess_record(
    tool: str, lookups: Sequence[str], owner_arguments: Mapping[str, Sequence[str]], outline: Outline
) -> RecordTable | None:
    """Return the lookup that best fits a tool, of those whose arguments its calls supply, or None.

    One that finds a thing beats one that finds the customer. Then the closer name wins.
    """
    tables = [table for lookup in lookups if (table := _fit_lookup(tool, lookup, outline))]

    def fit(table: RecordTable) -> tuple[bool, int]:
        shared_terms = terms(name_as_words(tool)) & terms(name_as_words(table.tool))
        return not _finds_the_owner(table, owner_arguments), len(shared_terms)

    return max(tables, key=fit, default=None)


def _fit_lookup(tool: str, lookup: str, outline: Outline) -> RecordTable | None:
    """Return the `record` that passes a tool's arguments to a lookup, or None if it lacks one of them.

    An argument fits by its name, and `order_id` also fits the `id` of `get_order`.
    """
    supplied = {name_as_words(name): name for name in outline.required(tool)}
    args = {}
    for needed in outline.required(lookup):
        names = [name_as_words(needed), *(f"{word} {name_as_words(needed)}" for word in _words(lookup))]
        source = next((supplied[name] for name in names if name in supplied), None)
        if source is None:
            return None
        args[needed] = field_paths.in_cel("args", source)
    return RecordTable(tool=lookup, args=args) if args else None


def _guess_owner_in_record(lookup: str, owner_names: Sequence[str], past_calls: Sequence[PastCall]) -> list[str]:
    """Return a list of the one field that says whose record a lookup gives, or [] if its logs show none.

    A field that held the row's `user` comes first, and then one with an owner's name. With no
    logged result, the guess is the name under which other tools take the customer, or "owner".
    """
    fields = [
        (field, str(field.value) == past.circumstances.user)
        for past in past_calls
        if past.call.name == lookup and past.logged.done
        for field in shapes.fields_in(result_of(past.logged), "record")
    ]
    if not fields:
        return [field_paths.in_cel("record", next(iter(owner_names), "owner"))]
    by_value = [field.path for field, held_the_user in fields if held_the_user]
    by_name = [field.path for field, _ in fields if _names_an_owner(field.key)]
    return list(filter(field_paths.parts_of, by_value + by_name))[:1]
