"""Has a chat model draft each tool's table, and keeps the parts that code finds usable."""

import string
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from hindgate.adapters.chat.invocation import Chat
from hindgate.adapters.judges.chat.json_model import JsonModel
from hindgate.core.errors import InputError
from hindgate.core.runtime.waiting import run_blocking
from hindgate.core.values import parse
from hindgate.evals.drafting import prompts, shapes
from hindgate.evals.drafting.agents import Outline, keyword
from hindgate.evals.drafting.draft import ToolDraft, one_line
from hindgate.evals.drafting.guesses import FIELD_PATH
from hindgate.evals.drafting.past_calls import PastCall
from hindgate.evals.drafting.prompts import ToolAnswer
from hindgate.policies.actions import record_reads
from hindgate.policies.actions.record_table import RecordTable
from hindgate.policies.policy import ToolPolicy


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
    answers = {answer.name: answer for answer in run_blocking(asking).value.tools if answer.name in guesses}
    drafts = dict(guesses)
    for name in answers.keys() - set(known_reads):
        drafts[name] = replace(drafts[name], kind=answers[name].kind)
    reads = {name for name, draft in drafts.items() if draft.kind == "read"}
    lookups = {name for name in reads if shapes.may_give_a_record(name, past_calls)}

    left_out = []
    for name, answer in answers.items():
        try:
            drafts[name] = replace(drafts[name], describe=_checked_description(answer, outline))
        except InputError as error:
            left_out.append(f"The description of {name}: {error}")
        try:
            record = _checked_record(answer, lookups, outline)
            owners = _checked_owners(answer, outline)
            doubted = () if owners else tuple(path for path in guesses[name].owners if path.startswith("args."))
            drafts[name] = replace(drafts[name], record=record, owners=owners, doubted_owners=doubted)
        except InputError as error:
            left_out.append(f"The record and owner of {name}: {error}")
    usable = {name: _with_record_only_from(reads, draft).without_idle_record() for name, draft in drafts.items()}
    return usable, left_out


def _with_record_only_from(reads: Collection[str], draft: ToolDraft) -> ToolDraft:
    """Return a draft without its record, if that was guessed from a tool that the model takes for a write."""
    if draft.record is None or draft.record.tool in reads:
        return draft
    return replace(draft, record=None, owners=tuple(path for path in draft.owners if path.startswith("args.")))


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
        is_number = keyword(outline.arguments(answer.name)[names_by_field[field]], "type") in ("integer", "number")
        if spec not in ("", "words") and not (spec == "money" and is_number):
            raise InputError(f"the format :{spec} may not fit {field}")
    if hidden := sorted(names_by_field.keys() - dict(fields).keys()):
        raise InputError(f"it does not show {', '.join(hidden)}")
    return template


def _checked_record(answer: ToolAnswer, lookups: Collection[str], outline: Outline) -> RecordTable | None:
    """Return the model's `record`, or None if it gave none. Raises `InputError` if it does not fit the tools."""
    if not answer.record_tool:
        return None
    if answer.record_tool not in lookups:
        raise InputError(f"{answer.record_tool} is not a read that gives one object")
    args = {one_line(argument.name): one_line(argument.value) for argument in answer.record_args}
    table = parse(RecordTable, {"tool": answer.record_tool, "args": args}, "it does not load")
    if problem := next(record_reads.problems_with_tools(answer.name, table, outline.schemas), None):
        raise InputError(problem)
    return table


def _checked_owners(answer: ToolAnswer, outline: Outline) -> tuple[str, ...]:
    """Return the fields that the model says name the owner. Raises `InputError` if a call may lack one."""
    for path in answer.owners:
        if not FIELD_PATH.fullmatch(path):
            raise InputError(f"{path} is no field of args or record")
        variable, name, *_ = path.split(".")
        is_present = name in outline.always_present(answer.name) if variable == "args" else bool(answer.record_tool)
        if not is_present:
            raise InputError(f"not every call has {path}")
    return tuple(dict.fromkeys(answer.owners))
