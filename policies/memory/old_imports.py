"""Telling whose side a message is on, if it was imported before notes recorded a side.

The side is worked out at each reading, from the ids and speakers that were stored. Importing the
file again records it.
"""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from hindgate.core import speakers
from hindgate.core.evidence import COMPANY, CUSTOMER, Fact
from hindgate.core.note_keys import CORRECTS, IMPORTED, SIDE
from hindgate.core.values import digest

_EXPORT_ID = re.compile(r"(chatgpt|claude|mem0|zendesk|whatsapp|row)-[0-9a-f]{16}(?:-\d+)?")
_ONE_CONVERSATION = timedelta(minutes=30)


def with_sides(facts: Sequence[Fact], user: str, others: Sequence[Fact] = ()) -> list[Fact]:
    """Return the facts, with the speaker's side added to each message from an old import.

    Args:
        user: Whose memory they are in.
        others: More facts of that memory, which may show who else took part.
    """
    unmarked = [fact for fact in (*facts, *others) if _may_be_an_old_import(fact)]
    exports = {_export_kind(fact) for fact in facts} - {""}
    customers = {export: _customer_names(unmarked, export, user) for export in exports}
    reply_times = {fact.at for fact in unmarked if fact.at and _is_a_chat_reply(fact)}

    marked = []
    for fact in facts:
        if _may_be_an_old_import(fact) and fact.status != "proposed":
            if export := _export_kind(fact):
                fact = _with_side(fact, _side_in_export(fact, export, customers[export]))
            elif _may_be_a_chat_turn(fact, user, reply_times):
                fact = _with_side(fact, speakers.UNKNOWN)
        marked.append(fact)
    return marked


def _may_be_an_old_import(fact: Fact) -> bool:
    """Return whether a fact may have been imported before notes recorded their speaker's side.

    It may if it has a source other than "customer", and no mark of an import or a correction.
    """
    is_marked = IMPORTED in fact.data or CORRECTS in fact.data
    return bool(fact.source) and fact.source != CUSTOMER and not is_marked


def _export_kind(fact: Fact) -> str:
    """Return the kind of export that the fact's document id shows, such as "zendesk", or else "".

    "row" is any file that was read with a speaker column.
    """
    match = _EXPORT_ID.fullmatch(fact.document_id)
    return match[1] if match else ""


def _customer_names(facts: Sequence[Fact], export: str, user: str) -> set[str]:
    """Return the speakers in one kind of export who have a customer's role or the user's name."""
    messages = [fact for fact in facts if _export_kind(fact) == export]
    names = {fact.source for fact in messages if fact.status != "proposed"}
    by_role = {name for name in names if speakers.side_of(name) == CUSTOMER}
    return by_role | speakers.find_user(user, names)


def _with_side(fact: Fact, side: str) -> Fact:
    return fact.model_copy(update={"data": {**fact.data, SIDE: side}})


def _side_in_export(fact: Fact, export: str, customers: set[str]) -> str:
    """Return the side of an exported message's speaker: customer, company, outsider or unknown.

    Args:
        export: The kind of export, such as "zendesk".
        customers: The speakers in it who are known to be the customer.
    """
    if export == "zendesk" and fact.text.startswith("Private note: "):
        return COMPANY
    if fact.source in customers:
        return CUSTOMER
    if export == "mem0":  # it may be another user's, from an export that was merged
        return speakers.OUTSIDER
    if customers:  # the customer is known, and this is someone else
        return COMPANY
    is_a_staff_chat = fact.knowledge is not None and export != "zendesk"
    if is_a_staff_chat or fact.kind != "fact" or speakers.side_of(fact.source) == COMPANY:
        return COMPANY
    return speakers.UNKNOWN


def _is_a_chat_reply(fact: Fact) -> bool:
    """Return whether the fact is an assistant's reply, imported from a plain chat log."""
    is_an_assistants = fact.status == "proposed" and speakers.is_assistant(fact.source)
    return is_an_assistants and not _export_kind(fact)


def _may_be_a_chat_turn(fact: Fact, user: str, reply_times: set[datetime]) -> bool:
    """Return whether a fact may be the customer's turn in an imported chat log.

    Such a turn was stored just as an operator's note is. The signs of it are its speaker, and a
    time near one of `reply_times`, the times of the assistant's imported replies.
    """
    is_a_plain_statement = fact.kind == "fact" and fact.status == "stated"
    if not reply_times or fact.at is None or not is_a_plain_statement:
        return False
    was_undated = fact.document_id == f"doc-{digest(fact.text, None)[:16]}"
    if was_undated:  # so it has the exact time of its import, as do the replies
        return fact.at in reply_times and speakers.side_of(fact.source) != COMPANY
    if speakers.side_of(fact.source) != CUSTOMER and not speakers.find_user(user, [fact.source]):
        return False
    return any(abs(fact.at - reply_time) <= _ONE_CONVERSATION for reply_time in reply_times)
