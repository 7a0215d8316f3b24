"""Which read gives a call's record, whether it fits the agent's tools, and when it denies the call."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from hindgate.core.actions import Action, Call, RuleResult
from hindgate.core.values import Json, Scope
from hindgate.policies.actions import verdicts
from hindgate.policies.actions.record_table import RecordTable
from hindgate.policies.policy import ActionRule, Policy
from hindgate.policies.rules import expressions, readable, syntax


@dataclass(frozen=True)
class Records:
    """What was loaded for one check of a call.

    Attributes:
        record: The call's record.
        denial: Why the read gave no record, if it gave none.
        version: What an approval is bound to. With None, that is the usual version of the record.
        read: The read that gave the record, or None if it came from the loader.
        record_of_read: That read's own record, for its ownership rules.
    """

    record: Json
    denial: RuleResult | None = None
    version: str | None = None
    read: Call | None = None
    record_of_read: Json | None = None


def read_for(call: Call, table: RecordTable, scope: Scope) -> Call:
    """Return the read that gives a call's record. Raises `Unevaluable` if an argument has no value."""
    variables = {"args": readable.as_json(readable.faithful(call.args)), **dict(scope)}
    args = {name: expressions.evaluate(expression, variables) for name, expression in table.args.items()}
    return Call(name=table.tool, args=args)


def no_record(message: str, instead: str = "", error: str = "") -> Records:
    """Return the records of a call that is denied because its read gave none. See `RuleResult` for the rest."""
    return Records({}, RuleResult(rule="record", verdict="deny", message=message, instead=instead, error=error))


def borrowed_rules(tool: str, policy: Policy) -> list[ActionRule]:
    """Return the ownership rules of the read that gives a tool's record, less those that name the tool too.

    Without them, a call's description could show a record that its user may not look up.
    """
    table = policy.tools[tool].record if tool in policy.tools else None
    if table is None:
        return []
    return [rule for rule in policy.rules_for(table.tool) if rule.checks_ownership and tool not in rule.tools]


def may_need_approval(tool: str, policy: Policy) -> bool:
    """Return whether a tool is a write, or a read that its table or a rule may put to a person."""
    table = policy.tools[tool]
    has_asking_rule = any(rule.otherwise != "deny" for rule in policy.rules_for(tool))
    return not table.read_only or table.approval in ("confirm", "review") or has_asking_rule


def examine(
    call: Call,
    records: Records,
    scope: Scope,
    now: datetime,
    policy: Policy,
    earlier: Sequence[Json],
    parameters: Json | None = None,
) -> Action:
    """Return the call as an action with its verdict: a denial by its read, or else that of its own rules.

    `parameters` is the JSON Schema of the tool's arguments, which words the description.
    """
    denial = records.denial or _denial_by_borrowed_rules(call, records, scope, now, policy, earlier)
    if denial:
        return verdicts.tighten(Action(call=call, write=policy.tools[call.name].write), denial)
    action = verdicts.examine(call, records.record, scope, now, policy, earlier, parameters)
    return action.model_copy(update={"version": records.version or action.version})


def _denial_by_borrowed_rules(
    call: Call, records: Records, scope: Scope, now: datetime, policy: Policy, earlier: Sequence[Json]
) -> RuleResult | None:
    """Return a denial from the first ownership rule that the call's read breaks, or None if it breaks none."""
    rules = borrowed_rules(call.name, policy)
    if not rules or records.read is None:
        return None
    only_ownership = policy.model_copy(update={"action_rules": tuple(rules)})
    checked = verdicts.examine(records.read, records.record_of_read or {}, scope, now, only_ownership, earlier)
    names = {rule.name for rule in rules}
    broken = (result for result in checked.rules if result.rule in names and result.verdict != "allow")
    return next((result.model_copy(update={"verdict": "deny"}) for result in broken), None)


def problems_with_tools(name: str, table: RecordTable, schemas: Mapping[str, Json]) -> Iterator[str]:
    """Yield each way in which the `record` of the tool `name` does not fit the agent's tools, with the fix.

    `schemas` has each tool's schema by its name, in OpenAI's form.
    """
    if table.tool not in schemas:
        yield f"the agent has no tool {table.tool}; add it to the agent's tools"
        return
    read_parameters = schemas[table.tool]["function"]["parameters"]
    for argument in read_parameters["required"]:
        if argument not in table.args:
            yield f"{table.tool} needs the argument {argument}; add it to `args`"
    for argument in table.args:
        if _lacks(read_parameters, argument):
            yield f"{table.tool} takes no argument {argument}; {_arguments_in_words(read_parameters)}"

    own_parameters = schemas[name]["function"]["parameters"]
    for expression in table.args.values():
        for argument in arguments_named_in(expression):
            if _lacks(own_parameters, argument):
                yield f"{name} takes no argument {argument}; {_arguments_in_words(own_parameters)}"


def arguments_named_in(expression: str) -> Iterator[str]:
    """Yield the name of each argument that CEL reads, as `args.name` or `args["name"]`."""
    for node in syntax.parse(expression).walk():
        if node.kind == "field" and node.parts[0].text == "args":
            yield node.word
        elif node.kind == "index" and node.parts[0].text == "args" and node.parts[1].kind == "literal":
            yield str(node.parts[1].word)


def _lacks(parameters: Json, argument: str) -> bool:
    """Return whether a tool's JSON Schema rules an argument out. One that may list it elsewhere does not."""
    is_open = any(parameters.get(key) for key in ("additionalProperties", "allOf", "anyOf", "oneOf", "$ref"))
    return argument not in parameters["properties"] and not is_open


def _arguments_in_words(parameters: Json) -> str:
    return f"it takes {', '.join(parameters['properties']) or 'none'}"
