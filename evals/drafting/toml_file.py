"""Writes a drafted policy as TOML. A line that starts "## " explains, and one with "# " is a suggestion."""

import json
import textwrap
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import tomlkit

from hindgate.core import sensitive
from hindgate.evals.drafting.agents import Outline
from hindgate.evals.drafting.draft import Draft, RuleDraft, ToolDraft, one_line
from hindgate.evals.drafting.past_calls import PastCall, Trial

_WIDTH = 110
_MOST_CALLS_SHOWN = 10
_MOST_ARGUMENT_CHARS = 160
_RULE_KEYS = ("name", "tools", "require", "otherwise", "message", "instead", "ownership", "mode")
_INTRODUCTION = (
    "Drafted by `hindgate init`. Read all of it before you use it.",
    'A line that starts with one "#" is a suggestion. To accept it, remove the "# ".',
    "Each tool counts as a write, which the customer must confirm, until it has `read_only = true`. Accept that "
    "first, and then each `record` that names the tool. Until a tool has its `record`, a rule that reads the record "
    "cannot be evaluated, which denies the call if the rule is enforced.",
    'A rule with `mode = "monitor"` only logs what it would stop. To enforce it, remove that line.',
)


def as_toml(draft: Draft, outline: Outline, known_reads: Collection[str], trials: Mapping[str, Trial]) -> str:
    """Return the text of the policy file.

    Args:
        known_reads: The tools that a person has said change nothing.
        trials: What each rule, by its name, makes of the logs. It is empty if there are none.
    """
    blocks = [[*_explain(*_INTRODUCTION), "format = 1"]]
    blocks += [list(_tool_table(name, tool, outline, known_reads)) for name, tool in draft.tools.items()]
    blocks += [list(_rule_table(rule, trials.get(rule.rule.name))) for rule in draft.rules]
    if draft.left_out:
        blocks.append(_listing("The model drafted these too, but they could not be used:", draft.left_out))
    if draft.uncovered:
        blocks.append(_listing("No rule covers these sentences of the system prompt:", draft.uncovered))
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def _explain(*paragraphs: str) -> list[str]:
    """Return any texts as lines of comment, from which no character of theirs can break out."""
    return [f"## {line}" for text in paragraphs for line in textwrap.wrap(one_line(text), _WIDTH)]


def _listing(heading: str, items: Sequence[str]) -> list[str]:
    return _explain(heading, *(f"- {item.removeprefix('- ')}" for item in items))


def _setting(key: str, value: Any, *, suggested: bool = False) -> str:
    """Return one line of TOML that sets a key, or that suggests it in a comment."""
    line = f"{key} = {_as_item(value).as_string()}"
    return f"# {line}" if suggested else line


def _as_item(value: Any) -> Any:
    """Return a value as a TOML item that takes one line."""
    if not isinstance(value, dict):
        return tomlkit.item(value)
    table = tomlkit.inline_table()
    table.update({key: _as_item(member) for key, member in value.items()})
    return table


def _tool_table(name: str, tool: ToolDraft, outline: Outline, known_reads: Collection[str]) -> Iterator[str]:
    """Yield the lines of one tool's table."""
    yield f"[tools.{tomlkit.key(name).as_string()}]"
    if name in known_reads:
        yield _setting("read_only", True)
    elif tool.kind == "read":
        yield from _explain("If it changes nothing:")
        yield _setting("read_only", True, suggested=True)
    elif tool.kind == "handover":
        yield from _explain("If it only hands over to a person, a customer who asks for one need not confirm:")
        yield _setting("hands_over", True, suggested=True)

    if tool.record:
        waits_for_its_read = tool.record.tool not in known_reads
        if waits_for_its_read:
            yield from _explain(f"Once {tool.record.tool} is read-only:")
        yield _setting("record", tool.record.model_dump(exclude_none=True), suggested=waits_for_its_read)

    if tool.kind == "handover":  # with no `describe`, the customer does not see the note for whoever takes over
        return
    unshown = [argument for argument in outline.arguments(name) if not _shows(tool.describe, argument)]
    if unshown:
        yield from _explain(f"This would hide {', '.join(unshown)}. Without it, every argument given is shown.")
    yield _setting("describe", tool.describe, suggested=bool(unshown))


def _shows(template: str, argument: str) -> bool:
    return f"{{args.{argument}}}" in template or f"{{args.{argument}:" in template


def _rule_table(draft: RuleDraft, trial: Trial | None) -> Iterator[str]:
    """Yield the lines of one rule, under the sentences that it enforces and what the logs say of it."""
    rule = draft.rule
    yield from _explain(*(f'"{sentence.removeprefix("- ")}"' for sentence in draft.sentences))
    if draft.is_a_guess:
        yield from _explain("If these records belong to a customer, put in the field that says whose, and accept this.")
    elif rule.checks_ownership:
        yield from _explain("Ownership is always enforced. Check that this is the id which you pass as `user`.")
    if trial:
        yield from _explain(*_trial_in_words(trial))
    yield "# [[action_rules]]" if draft.is_a_guess else "[[action_rules]]"
    values = rule.model_dump(mode="json", exclude_defaults=True)
    for key in _RULE_KEYS:
        if key in values:
            yield _setting(key, values[key], suggested=draft.is_a_guess)


def _trial_in_words(trial: Trial) -> Iterator[str]:
    """Yield how many logged calls a rule would have denied, the first of them, and how many were not tried."""
    stopped = [_call_in_words(past) for past in trial.denied]
    stopped += [f"{_call_in_words(past)} (could not be evaluated: {cause})" for past, cause in trial.errors]
    if tried := len(stopped) + trial.allowed:
        yield f"It would have denied {len(stopped)} of {tried} logged calls."
    elif not trial.untried:
        yield "The logs have no call of its tools."
    yield from (f"- {call}" for call in stopped[:_MOST_CALLS_SHOWN])
    if len(stopped) > _MOST_CALLS_SHOWN:
        yield f"- and {len(stopped) - _MOST_CALLS_SHOWN} more"
    for lack, count in Counter(trial.untried).items():
        yield f"Not tried on {count} of the logged calls: {lack}."


def _call_in_words(past: PastCall) -> str:
    """Return a logged call after its conversation's id, with long arguments cut and sensitive ones left out."""
    arguments = json.dumps(past.call.args, ensure_ascii=False)
    if sensitive.kinds([past.call.args]):
        arguments = "(with a sensitive value)"
    elif len(arguments) > _MOST_ARGUMENT_CHARS:
        arguments = f"{arguments[:_MOST_ARGUMENT_CHARS]}..."
    return f"{past.conversation.id}: {past.call.name} {arguments}"
