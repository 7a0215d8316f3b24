"""What a reply must show of a proposal before a yes to that reply can count."""

import re
import string
from decimal import Decimal

from hindgate.core.actions import Action
from hindgate.core.text import json_records
from hindgate.policies.policy import Policy
from hindgate.policies.rules import templates

_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")  # 1250 or 1,250.50
_MINOR_DIGITS = (2, 3)
_DETAIL_LINE = re.compile(r"- |  - ")


def described_values(action: Action, policy: Policy) -> list[str]:
    """Return the values that the action's description shows, such as ["W1", "50.00"].

    They are the fields of its tool's `describe` template, or all its arguments if there is none.
    Dates and times are in ISO form, which a reply may write in any way.
    """
    template = policy.tools[action.call.name].describe
    if template is None:
        scalars = json_records.scalars(action.call.args)
        numbers = set(_NUMBER.findall(action.description))
        return [form for value in scalars for form in _shown_forms(value, numbers)]
    template_values = {"args": action.call.args, "record": action.record}
    return [
        templates.fill(f"{{{field}:{spec}}}", template_values, readable=False)
        for _, field, spec, _ in string.Formatter().parse(template)
        if field is not None
    ]


def _shown_forms(value: object, numbers: set[str]) -> list[str]:
    """Return an argument as a description with these `numbers` shows it: 1250 may be "12.50"."""
    if type(value) is not int:
        return [str(value)]
    amounts = [f"{Decimal(abs(value)).scaleb(-digits):,f}" for digits in _MINOR_DIGITS]
    forms = [amount for amount in amounts if amount in numbers]
    if not forms or str(abs(value)) in numbers:
        forms.append(str(value))
    return forms


def action_name(action: Action, policy: Policy) -> str:
    """Return the words that name an action: its template's, or else its tool's name.

    A month's name or "UTC", which only a format has added, is not among them.
    """
    template = policy.tools[action.call.name].describe
    if template is None:
        return action.call.name
    return templates.fill(template, {"args": action.call.args, "record": action.record}, readable=False)


def without_receipts(reply: str, policy: Policy) -> str:
    """Return a reply without its receipts in any language, such as "Done: Refund:" and its details."""
    receipt_starts: tuple[str, ...] = ()
    for wording in policy.wording.in_every_language():
        receipt_starts += (wording.done, wording.not_done, wording.may_have_run)
    lines = []
    is_in_receipt = False
    for line in reply.splitlines():
        continues_receipt = is_in_receipt and bool(_DETAIL_LINE.match(line))
        is_in_receipt = line.startswith(receipt_starts) or continues_receipt
        if not is_in_receipt:
            lines.append(line)
    return "\n".join(lines)
