"""Adds to a checked call the words that its customer reads, where their language differs.

The action's own description and messages stay as they are, for the rules on approvals and repeats,
for operators and for the audit log.
"""

import re
from collections.abc import Sequence

from hindgate.core.actions import Action, RuleResult
from hindgate.core.case import Request
from hindgate.core.reviews import Effect
from hindgate.core.values import Json
from hindgate.policies.actions.descriptions import describe
from hindgate.policies.policy import Policy
from hindgate.policies.rules import templates
from hindgate.policies.wording.sentences import ENGLISH, Wording

_TRAILING_ZEROS = re.compile(r"(?<=\d)(?:\.0+|(\.\d*[1-9])0+)(?!\d)")  # of 9.00 or 9.50


def with_translations(
    action: Action, request: Request, effects: Sequence[Effect], parameters: Json | None, policy: Policy
) -> Action:
    """Return the action with its description, and each reason to confirm it, for this customer.

    A text from which a confidential value was masked gets no translation, which would show it.

    Args:
        effects: The earlier writes, of which a reason to confirm may tell.
        parameters: The JSON Schema of the tool's arguments, if that is known.
    """
    wording = policy.wording_for(request)
    rules = []
    for result in action.rules:
        message = _reason(result, action, effects, wording, policy) if result.verdict == "confirm" else result.message
        rules.append(result.model_copy(update={"translation": _if_different(message, result.message)}))
    description = _description(action, parameters, wording, policy)
    translation = _if_different(description, action.description)
    return action.model_copy(update={"rules": tuple(rules), "translation": translation})


def _if_different(translation: str, original: str) -> str:
    return "" if translation == original else translation


def _description(action: Action, parameters: Json | None, wording: Wording, policy: Policy) -> str:
    """Return the action's description in the wording's language, or as it is if it was masked."""
    tool = policy.tools[action.call.name]
    is_never_shown = not action.write and action.verdict == "allow"
    if is_never_shown or not action.description:
        return action.description
    template = tool.template_in(wording.language) or tool.describe
    translation = describe(action.call, action.record, template, parameters, wording)
    unmasked = describe(action.call, action.record, tool.describe, parameters)
    return _choose(action.description, unmasked, translation)


def _choose(original: str, unmasked: str, translation: str) -> str:
    """Return the translation of a text, or the original if that was masked or needs none.

    `unmasked` is the original written anew from the action, whose record has 9.0 for a Decimal 9.00.
    """
    is_unchanged = _TRAILING_ZEROS.sub(r"\1", original) == _TRAILING_ZEROS.sub(r"\1", unmasked)
    return translation if is_unchanged and translation != unmasked else original


def _reason(result: RuleResult, action: Action, effects: Sequence[Effect], wording: Wording, policy: Policy) -> str:
    """Return a reason to confirm in the wording's language, or as it is if it was masked."""
    if result.message == ENGLISH.repeat:
        return wording.repeat
    for effect in effects:
        if result.message == f"{ENGLISH.on_top} {effect.description}":
            return f"{wording.on_top} {effect.translation or effect.description}"
    values = {"args": action.call.args, "record": action.record}
    for rule in policy.rules_for(action.call.name):
        if rule.name == result.rule:
            template = rule.template_in(wording.language) or rule.message
            translation = templates.fill_leniently(template, values, wording=wording)
            return _choose(result.message, templates.fill_leniently(rule.message, values), translation)
    return result.message
