"""Reads a status in a tool's result, such as "declined" or "pending", in the light of the call."""

import re

from hindgate.core.text import json_records
from hindgate.policies.results import vocabulary as words
from hindgate.policies.results.objects import ResultObject
from hindgate.policies.results.signs import Sign

_UNDONE = re.compile(r"cancell?ed|voided|reversed")
_COMMITS = re.compile(r"(?:charge|pay|transfer|book|reserve|capture|buy|place)\b")  # starts a tool's name
_BARE_REPORT_FIELDS = 2  # a status, and an id or a message


def signs(key: str, text: str, owner: ResultObject) -> Sign:
    """Return the sign of a short status, which is the `text` under `key` in the `owner` object.

    A status that the call asked for, or that an edited record had before, shows nothing. One that
    is not understood is `PENDING`, unless it looks like the ordinary state of a record.
    """
    deed = owner.deed
    status = json_records.name_as_words(text)
    is_unchanged = any((key, text) in part.fields for part in json_records.tree(deed.before).walk())
    if status in deed.requested_states or (is_unchanged and owner.is_edited_record):
        return Sign.NONE
    if words.DOUBT.search(status) or status == "unknown":
        return Sign.DOUBT
    if words.ERROR.search(status) or words.REFUSAL.search(status) or words.NEGATION.search(status):
        return _negative_status_sign(status, owner)
    if words.AWAITS_SOMEONE.search(status) or status.startswith("requires "):
        awaited = status.rpartition(" ")[2]  # "pending review" is the aim of `request_review`
        return Sign.NONE if deed.is_named_in(awaited) else Sign.PENDING

    moves_money = bool(words.MONEY.search(deed.name))
    if words.UNDER_WAY.search(status) or (status == "received" and moves_money):
        return Sign.NONE if _is_normal_to_be_pending(status, owner) else Sign.PENDING
    if words.IN_PART.search(status) and not owner.is_known_record:
        return Sign.DOUBT
    if words.SUCCESS.search(status) or deed.is_named_in(status):
        return Sign.SUCCESS
    if _UNDONE.fullmatch(status) and (owner.is_own_transaction or _COMMITS.match(deed.name)):
        return Sign.PENDING
    if words.DEAD_END.search(status):
        may_be_the_aim = owner.is_whole_record or (owner.is_known_record and not moves_money)
        return Sign.NONE if may_be_the_aim else Sign.PENDING
    is_ordinary = owner.ids or words.SETTLED_STATE.search(status) or key in ("code", "result", "state")
    return Sign.NONE if is_ordinary else Sign.PENDING


def _negative_status_sign(status: str, owner: ResultObject) -> Sign:
    """Return the sign of a status such as "error" or "declined" in the `owner` object.

    It is a failure, unless the call asked for it or the record may have had it before.
    """
    names_an_error = bool(words.ERROR.search(status))
    if " " not in status and owner.deed.is_named_in(status) and not names_an_error:
        return Sign.SUCCESS  # "declined", by `decline_claim`
    if owner.is_whole_record or (owner.is_edited_record and status != "error"):
        return Sign.DOUBT  # the record may have had this status before the call
    is_about_the_call = status == "error" or (names_an_error and not owner.ids)
    return Sign.ERROR if is_about_the_call else Sign.REFUSAL


def _is_normal_to_be_pending(status: str, owner: ResultObject) -> bool:
    """Return whether a status such as "pending" is just the state of a record, as for a new order.

    False means that the call's own work is unfinished: money that is pending has not moved.
    """
    deed = owner.deed
    moves_money = bool(words.MONEY.search(deed.name))
    if deed.is_named_in(status) or (owner.is_whole_record and not moves_money):
        return True
    if words.EDITS.search(deed.name):
        return owner.is_known_record or len(owner.fields) > _BARE_REPORT_FIELDS
    return bool(owner.ids and words.MAKES.search(deed.name) and not moves_money)
