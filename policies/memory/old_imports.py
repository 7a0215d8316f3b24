"""The sides of messages that were imported before notes recorded a side.

They are worked out at each reading, from the ids and speakers that were stored. Importing the file again records them.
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
    """Return the facts, with a side for each that is an old import's message.

    Args:
        user: Whose memory they are in.
        others: More facts of that memory, which may show who else took part.
    """
    old = [fact for fact in (*facts, *others) if _is_unmarked(fact)]
    customers: dict[str, set[str]] = {}
    for product in {_product(fact) for fact in facts} - {""}:
        names = {fact.source for fact in old if _product(fact) == product and fact.status != "proposed"}
        by_role = {name for name in names if speakers.side_of(name) == CUSTOMER}
        customers[product] = by_role | speakers.named(user, names)
    reply_times = {fact.at for fact in old if fact.at and _is_a_chat_reply(fact)}

    result = []
    for fact in facts:
        if _is_unmarked(fact) and fact.status != "proposed":
            if product := _product(fact):
                fact = _on_side(fact, _side_in_export(fact, product, customers[product]))
            elif _may_be_a_chat_turn(fact, user, reply_times):
                fact = _on_side(fact, speakers.UNKNOWN)
        result.append(fact)
    return result


def _is_unmarked(fact: Fact) -> bool:
    return bool(fact.source) and fact.source != CUSTOMER and not fact.data.keys() & {IMPORTED, CORRECTS}


def _product(fact: Fact) -> str:
    """Return the kind of export that the fact's id shows, or "". `row` is any file read with a speaker column."""
    found = _EXPORT_ID.fullmatch(fact.document_id)
    return found[1] if found else ""


def _on_side(fact: Fact, side: str) -> Fact:
    return fact.model_copy(update={"data": {**fact.data, SIDE: side}})


def _side_in_export(fact: Fact, product: str, customers: set[str]) -> str:
    if product == "zendesk" and fact.text.startswith("Private note: "):
        return COMPANY
    if fact.source in customers:
        return CUSTOMER
    if product == "mem0":  # it may be another user's, from an export that was merged
        return speakers.OUTSIDER
    is_a_teams_chat = fact.knowledge is not None and product != "zendesk"
    if customers or is_a_teams_chat or fact.kind != "fact" or speakers.side_of(fact.source) == COMPANY:
        return COMPANY
    return speakers.UNKNOWN


def _is_a_chat_reply(fact: Fact) -> bool:
    return fact.status == "proposed" and speakers.is_assistant(fact.source) and not _product(fact)


def _may_be_a_chat_turn(fact: Fact, user: str, reply_times: set[datetime]) -> bool:
    """A chat log's turn was stored just as an operator's note is. Only an assistant's reply beside it gives it away."""
    if not reply_times or fact.at is None or (fact.kind, fact.status) != ("fact", "stated"):
        return False
    if fact.document_id == f"doc-{digest(fact.text, None)[:16]}":  # it was undated, so it has its import's exact time
        return fact.at in reply_times and speakers.side_of(fact.source) != COMPANY
    if speakers.side_of(fact.source) != CUSTOMER and not speakers.named(user, [fact.source]):
        return False
    return any(abs(fact.at - at) <= _ONE_CONVERSATION for at in reply_times)
