"""Reads Zendesk's tickets and their comments, from the JSON export or the API."""

import html
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic import AliasChoices, AliasPath, Field

from hindgate.adapters.files.cells import Record, snake_case
from hindgate.adapters.files.dates import Dates
from hindgate.adapters.files.exports.message import Entry, Message, Reading
from hindgate.core.evidence import COMPANY, CUSTOMER
from hindgate.core.speakers import OUTSIDER, UNKNOWN, side_of

NAME = "Zendesk"

_SYSTEM_AUTHOR_ID = "-1"
_BODY_FIELDS = {"body", "plain_body", "html_body"}
_WRAPPER_FIELDS = ("ticket", "tickets", "results", "comments", "audits", "events", "ticket_events", "child_events")


class _User(Entry):
    id: str = ""
    name: str = ""
    role: str = ""


class _Item(Entry):
    """A comment, a ticket, an audit or a page of them.

    They nest in many ways, and share their field names.
    """

    id: str = ""
    created_at: str = ""
    author_id: str = Field("", validation_alias=AliasChoices("author_id", AliasPath("author", "id"), "updater_id"))
    author_name: str = Field("", validation_alias=AliasChoices("author_name", AliasPath("author", "name")))
    author_role: str = Field("", validation_alias=AliasChoices("author_role", AliasPath("author", "role")))
    channel: str | None = Field(None, validation_alias=AliasPath("via", "channel"))
    type: str = Field("", validation_alias=AliasChoices("event_type", "type"))
    body: str | None = None
    plain_body: str | None = None
    html_body: str | None = None
    public: bool = True
    attachments: list[Any] = []
    subject: str = ""
    description: str = ""
    is_public: bool = True
    requester_id: str = ""
    submitter_id: str = ""
    requester: _User | str = ""
    submitter: _User | str = ""
    assignee: _User | str = ""
    collaborator: list[_User | str] = []
    users: list[_User] = []
    ticket: "_Item | None" = None
    tickets: "list[_Item]" = Field([], validation_alias=AliasChoices("tickets", "results"))
    comments: "list[_Item]" = []
    audits: "list[_Item]" = Field([], validation_alias=AliasChoices("audits", "ticket_events"))
    events: "list[_Item]" = Field([], validation_alias=AliasChoices("events", "child_events"))


class _TicketComment(NamedTuple):
    """A comment with its ticket's requester. Only the ticket's first comment has the `subject`."""

    requester: str
    subject: str
    comment: _Item


def recognises(fields: Any) -> bool:
    """Return whether a JSON value is a Zendesk comment or ticket, or has one inside."""
    if isinstance(fields, list):
        return any(map(recognises, fields))
    if not isinstance(fields, dict) or "text" in fields:
        return False
    names = fields.keys()
    is_comment = names & _BODY_FIELDS and names & {"author_id", "public", "plain_body"}
    is_ticket = {"subject", "description"} <= names and names & {"requester_id", "requester"}
    if is_comment or is_ticket:
        return True
    return any(recognises(fields.get(name)) for name in _WRAPPER_FIELDS)


def messages(entries: list[Record], reading: Reading) -> Iterator[Message]:
    """Yield a message for each comment.

    Private notes are left out unless the user asked for them.
    """
    items = list(reading.parse_entries(entries, _Item, "a ticket or comment as Zendesk exports it"))
    users = [user for _, item in items for user in _users_in(item)]
    names = {user.id: user.name for user in users if user.name}
    roles = {user.id: user.role for user in users if user.role}
    unnamed_ids = set()
    for line, item in items:
        for requester, subject, comment in _comments_in(item, reading):
            if not (comment.public or reading.private_notes):
                reading.left_out["private notes, which --private-notes imports"] += 1
                continue
            reading.left_out["attachments"] += len(comment.attachments)
            name = _author_name(comment, names)
            if not name:
                unnamed_ids.add(comment.author_id)
            role = comment.author_role or roles.get(comment.author_id, "")
            with reading.problems.on(line):
                time = Dates().read(comment.created_at).isoformat() if comment.created_at else ""
                yield Message(
                    line=line,
                    text=_note_text(comment, subject),
                    at=time,
                    speaker=name or comment.author_id or "unknown",
                    by_assistant=comment.author_id == _SYSTEM_AUTHOR_ID or comment.channel == "rule",
                    identity=f"{comment.id} {time}" if comment.id else "",
                    owner=requester,
                    side=_author_side(comment, requester, role),
                )
    if unnamed_ids:
        fix = "The API's include=users adds names"
        reading.notice(f"Speakers known only by their Zendesk id: {len(unnamed_ids)}. {fix}.")


def _author_name(comment: _Item, names_by_id: dict[str, str]) -> str:
    """Return the name of a comment's author, or an empty string if the export has only an id."""
    if comment.author_id == _SYSTEM_AUTHOR_ID:
        return "Zendesk"
    return comment.author_name or names_by_id.get(comment.author_id, "")


def _note_text(comment: _Item, subject: str) -> str:
    """Return a comment's text, after the subject unless it has that, and marked if private."""
    text = _body_text(comment)
    if snake_case(subject) not in snake_case(text):
        text = f"{subject}: {text}" if snake_case(text) else subject
    if snake_case(text) and not comment.public:
        text = f"Private note: {text}"
    return text


def _author_side(comment: _Item, requester: str, role: str) -> str:
    """Return whose side a comment's author is on: customer, company, outsider or unknown.

    `requester` is the customer whose ticket it is, and `role` is the author's. Either is empty if
    the export lacks it.
    """
    if not comment.public:
        return COMPANY
    if requester and requester in (comment.author_id, comment.author_name):
        return CUSTOMER
    if role:
        if side_of(role) != CUSTOMER:
            return COMPANY
        return OUTSIDER if requester else CUSTOMER
    # A requester who is given by name cannot be compared with an author who is given by id.
    if requester and comment.author_id and requester.isdecimal() == comment.author_id.isdecimal():
        return COMPANY
    return UNKNOWN


def _users_in(item: _Item) -> Iterator[_User]:
    """Yield the users whom an item or its tickets describe in full, and not only by id or name."""
    for person in (item.requester, item.submitter, item.assignee, *item.collaborator, *item.users):
        if isinstance(person, _User):
            yield person
    for ticket in filter(None, (item.ticket, *item.tickets)):
        yield from _users_in(ticket)


def _comments_in(item: _Item, reading: Reading) -> Iterator[_TicketComment]:
    """Yield each comment of an item and of its tickets. One with no time gets its ticket's."""
    for inner_ticket in item.tickets:
        yield from _comments_in(inner_ticket, reading)
    ticket = item.ticket or item
    comments = _own_comments(item, ticket, reading)
    first_comment = min(comments, key=lambda comment: comment.created_at, default=None)
    for comment in comments:
        subject = ticket.subject if comment is first_comment else ""
        if not comment.created_at:
            comment = comment.model_copy(update={"created_at": ticket.created_at})
        yield _TicketComment(_requester(ticket), subject, comment)


def _own_comments(item: _Item, ticket: _Item, reading: Reading) -> list[_Item]:
    """Return the comments on an item's own ticket, or the item itself if it is a comment.

    `ticket` is the ticket that the item wraps, or else the item. Its description repeats its first
    comment, so it is added only if that one is missing.
    """
    comments = item.comments or ticket.comments or list(_comments_in_audits(item, reading))
    is_comment = (item.body, item.plain_body, item.html_body) != (None, None, None)
    if is_comment and not comments:
        return [item]
    if ticket.description and not any(_is_description(comment, ticket) for comment in comments):
        return [_description_as_comment(ticket), *comments]
    if ticket.subject and not comments:
        return [_description_as_comment(ticket)]
    return comments


def _requester(ticket: _Item) -> str:
    """Return the id of the customer whose ticket it is, or in a table their name.

    It may be empty.
    """
    person = ticket.requester_id or ticket.requester
    if isinstance(person, str):
        return person
    return person.id or person.name


def _comments_in_audits(item: _Item, reading: Reading) -> Iterator[_Item]:
    """Yield the comments among an item's events, dated by their audit.

    Other events are left out.
    """
    for audit in (item, *item.audits):
        for event in audit.events:
            if event.type.endswith("Comment"):
                author_id = event.author_id or audit.author_id
                yield event.model_copy(update={"created_at": audit.created_at, "author_id": author_id})
            else:
                reading.left_out["ticket events"] += 1


def _is_description(comment: _Item, ticket: _Item) -> bool:
    """Return whether a comment was made with its ticket, or holds the ticket's description."""
    if comment.created_at and comment.created_at == ticket.created_at:
        return True
    return snake_case(ticket.description) in snake_case(_body_text(comment))


def _description_as_comment(ticket: _Item) -> _Item:
    """Return a ticket's description as a comment by its submitter, or else by its requester."""
    fields = {
        "id": f"ticket {ticket.id}" if ticket.id else "",
        "body": ticket.description,
        "public": ticket.is_public,
    }
    author = ticket.submitter or ticket.submitter_id or ticket.requester or ticket.requester_id
    if isinstance(author, str):
        fields["author_id"] = author
    else:
        fields["author_id"] = author.id
        fields["author_name"] = author.name
    return ticket.model_copy(update=fields)


def _body_text(comment: _Item) -> str:
    """Return a comment's `body`, or else its `plain_body`, or else its `html_body` without tags."""
    if comment.body:
        return comment.body
    if comment.plain_body:
        return html.unescape(comment.plain_body)
    with_line_ends = re.sub(r"<br\b[^<>]*>|</(?:p|div|li)>", "\n", comment.html_body or "")
    return html.unescape(re.sub(r"<[^<>]*>", "", with_line_ends))
