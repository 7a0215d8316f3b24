"""Has a chat model draft each tool's table, and keeps the parts that code finds usable."""

import string
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from hindgate.adapters.chat.invocation import Chat
from hindgate.adapters.judges.chat.json_model import JsonModel
from hindgate.core.errors import InputError
from hindgate.core.runtime.waiting import run_blocking
from hindgate.core.values import Json, parse
from hindgate.evals.drafting import field_paths, prompts, shapes
from hindgate.evals.drafting.agents import Outline, keyword
from hindgate.evals.drafting.draft import ToolDraft, one_line
from hindgate.evals.drafting.past_calls import PastCall
from hindgate.evals.drafting.prompts import ToolAnswer
from hindgate.policies.actions import record_reads
from hindgate.policies.actions.record_table import RecordTable
from hindgate.policies.policy import ToolPolicy
from hindgate.policies.wording import money


def draft_tools(
    model: Chat,
    outline: Outline,
    guesses: Mapping[str, ToolDraft],
    past_calls: Sequence[PastCall],
    known_reads: Collection[str],
) -> tuple[dict[str, ToolDraft], list[str]]:
    """Return a draft for each tool, and a note on each part of the model's that was left out.

    Where the model's part is missing or unusable, the one in `guesses` stands.
    """
    asking = JsonModel(model, prompts.TOOLS_SCHEMA).ask(
        prompts.for_tools(outline, past_calls), prompts.ToolsAnswer.model_validate
    )
    answers, left_out = _readable_answers(run_blocking(asking).value.tools, outline)
    drafts = dict(guesses)
    for name in answers.keys() - set(known_reads):
        drafts[name] = replace(drafts[name], kind=answers[name].kind)
    reads = {name for name, draft in drafts.items() if draft.kind == "read"}
    lookups = {name for name in reads if shapes.may_give_a_record(name, past_calls)}

    for name, answer in answers.items():
        try:
            drafts[name] = replace(drafts[name], describe=_checked_description(answer, outline))
        except InputError as error:
            left_out.append(f"The description of {name}: {error}")
        try:
            record = _checked_record(answer, lookups, outline)
            owners = _checked_owners(answer, outline)
            doubted = () if owners else _in_arguments(guesses[name].owners)
            drafts[name] = replace(drafts[name], record=record, owners=owners, doubted_owners=doubted)
        except InputError as error:
            left_out.append(f"The record and owner of {name}: {error}")
    usable = {name: _with_record_only_from(reads, draft).without_idle_record() for name, draft in drafts.items()}
    return usable, left_out


def _readable_answers(tables: Sequence[Json], outline: Outline) -> tuple[dict[str, ToolAnswer], list[str]]:
    """Return the model's tables by their tool's name, and a note on each that is malformed or for no tool."""
    answers = {}
    left_out = []
    for table in tables:
        heading = f"The table of {table.get('name', 'a tool with no name')}"
        try:
            answer = parse(ToolAnswer, table, heading)
        except InputError as error:
            left_out.append(str(error))
            continue
        if answer.name in outline.schemas:
            answers[answer.name] = answer
        else:
            left_out.append(f"{heading}: there is no such tool")
    return answers, left_out


def _in_arguments(paths: Sequence[str]) -> tuple[str, ...]:
    """Return those of the paths that name an argument."""
    return tuple(path for path in paths if not field_paths.is_in_record(path))


def _with_record_only_from(reads: Collection[str], draft: ToolDraft) -> ToolDraft:
    """Return a draft without its record, if that was guessed from a tool that the model takes for a write."""
    if draft.record is None or draft.record.tool in reads:
        return draft
    return replace(draft, record=None, owners=_in_arguments(draft.owners))


def _checked_description(answer: ToolAnswer, outline: Outline) -> str:
    """Return the model's `describe`. Raises `InputError` if it hides an argument, or could fail on a call."""
    template = one_line(answer.describe)
    if not template:
        raise InputError("it is empty")
    parse(ToolPolicy, {"describe": template}, "it does not load")
    names_by_field = {f"args.{name}": name for name in outline.always_present(answer.name)}
    fields = [(field, spec) for _, field, spec, _ in string.Formatter().parse(template) if field is not None]
    for field, spec in fields:
        if field not in names_by_field:
            raise InputError(f"not every call has {field}")
        argument = names_by_field[field]
        if spec and spec not in _fitting_formats(argument, outline.arguments(answer.name)[argument]):
            raise InputError(f"the format :{spec} may not fit {field}")
    if hidden := sorted(names_by_field.keys() - dict(fields).keys()):
        raise InputError(f"it does not show {', '.join(hidden)}")
    return template


def _fitting_formats(name: str, schema: object) -> list[str]:
    """Return the formats that show any value of an argument truly. `:money` would show $900 as 9.00."""
    formats = ["words", "exact"]
    if keyword(schema, "type") in ("integer", "number"):
        is_in_cents = money.as_money(name, 1, str(keyword(schema, "description") or ""), {}) is not None
        formats += ["money"] if is_in_cents else [".2f", ",.2f"]
    elif keyword(schema, "format") == "date":
        formats.append("date")
    elif keyword(schema, "format") == "date-time":
        formats.append("datetime")
    return formats


def _checked_record(answer: ToolAnswer, lookups: Collection[str], outline: Outline) -> RecordTable | None:
    """Return the model's `record`, or None if it gave none. Raises `InputError` if it does not fit the tools."""
    if not answer.record_tool:
        return None
    if answer.record_tool not in lookups:
        raise InputError(f"{answer.record_tool} is not a read that gives one object")
    args = {one_line(argument.name): _as_cel(one_line(argument.value)) for argument in answer.record_args}
    table = parse(RecordTable, {"tool": answer.record_tool, "args": args}, "it does not load")
    if problem := next(record_reads.problems_with_tools(answer.name, table, outline.schemas), None):
        raise InputError(problem)
    return table


def _as_cel(expression: str) -> str:
    """Return an expression as it is, or in valid CEL if it is a path such as args.order-id."""
    parts = field_paths.parts_of(expression)
    return field_paths.in_cel(*parts) if parts else expression


def _checked_owners(answer: ToolAnswer, outline: Outline) -> tuple[str, ...]:
    """Return the fields that the model says name the owner. Raises `InputError` if a call may lack one."""
    for path in answer.owners:
        parts = field_paths.parts_of(path)
        if not parts:
            raise InputError(f"{path} is no field of args or record")
        variable, name, *_ = parts
        is_present = name in outline.always_present(answer.name) if variable == "args" else bool(answer.record_tool)
        if not is_present:
            raise InputError(f"not every call has {path}")
    return tuple(dict.fromkeys(map(_as_cel, answer.owners)))
