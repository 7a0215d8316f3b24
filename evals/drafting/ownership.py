"""Drafts the rules that keep each customer to their own records."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from hindgate.core.text.json_records import name_as_words
from hindgate.evals.drafting import field_paths, shapes
from hindgate.evals.drafting.draft import RuleDraft, ToolDraft, free_name
from hindgate.evals.drafting.past_calls import PastCall
from hindgate.policies.policy import ActionRule

_MESSAGE = "I cannot find that under your account."


def ownership_rules(tools: Mapping[str, ToolDraft], past_calls: Sequence[PastCall]) -> list[RuleDraft]:
    """Return a rule for each field that names an owner, over all the tools that have the field."""
    tools_by_field: dict[tuple[str, bool], list[str]] = defaultdict(list)
    for name, tool in tools.items():
        for path in tool.owners:
            tools_by_field[path, _is_a_guess(path, tool, past_calls)].append(name)
        for path in tool.doubted_owners:
            tools_by_field[path, True].append(name)

    drafts: list[RuleDraft] = []
    for (path, is_a_guess), names in tools_by_field.items():
        rule_name = f"own_{name_as_words(path).replace(' ', '_')}{'_guessed' if is_a_guess else ''}"
        rule = ActionRule(
            name=free_name(rule_name, drafts),
            tools=tuple(names),
            require=f"string({path}) == user",
            message=_MESSAGE,
            ownership=True,
        )
        drafts.append(RuleDraft(rule, is_a_guess=is_a_guess))
    return drafts


def _is_a_guess(path: str, tool: ToolDraft, past_calls: Sequence[PastCall]) -> bool:
    """Return whether a field is one of the tool's record that no logged result shows."""
    if not field_paths.is_in_record(path) or tool.record is None:
        return False
    results = shapes.results_of(tool.record.tool, past_calls)
    return not any(field.path == path for result in results for field in shapes.fields_in(result, "record"))
