"""The routes to memory. A user reaches their own words and actions, and an operator everything."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import AfterValidator, ConfigDict

from hindgate.app.auth.identity import ForbiddenError, Identity
from hindgate.app.service.access import Caller, Service, operators_only
from hindgate.core import Note, NotFoundError, Page, Stored
from hindgate.core.evidence import CUSTOMER
from hindgate.core.values import Frozen, Name, Words, digest, storable
from hindgate.graph.compiled import parts_of

router = APIRouter()
_FIELDS_FOR_USERS = {"text", "kind", "entities"}
_KINDS_FOR_USERS = ("fact", "constraint")


class Whose(Frozen):
    """Whose memory: a user's in a project, or some shared `knowledge`. By default, the caller's."""

    user: Name | None = None
    project: Name | None = None
    knowledge: Name | None = None


class StorableNote(Note):
    """A note whose `data` is checked to be text that can be stored."""

    data: dict[Name, Annotated[str, AfterValidator(storable)]] = {}


class Remembering(StorableNote, Whose):
    """A note, and whose memory it goes to."""


class MemoriesQuery(Whose):
    """Which page of whose memories to list."""

    model_config = ConfigDict(strict=False)

    offset: int = 0
    limit: int = 50
    document_id: Name | None = None


class Removing(Whose):
    """The document to remove, and whose it is."""

    document_id: Name


class Correcting(Removing):
    """The document to correct, whose it is, and what it should say."""

    text: Words


class Edition(Frozen):
    """All the notes of the shared knowledge of this name."""

    knowledge: Name
    notes: list[StorableNote]


def _owner_arguments(whose: Whose, caller: Identity) -> dict[str, Any]:
    """Return the keyword arguments that tell an `Agent` method whose memory is meant.

    Raises:
        ForbiddenError: It is shared knowledge or someone else's, and the caller is no operator.
    """
    if whose.knowledge is None:
        return dict(caller.scope(whose.user, whose.project))
    if not caller.is_operator:
        raise ForbiddenError("shared knowledge needs an operator")
    return {"user": whose.user, "knowledge": whose.knowledge}


@router.post("/remember", tags=["customers"])
async def remember(body: Remembering, caller: Caller, service: Service) -> list[Stored]:
    """Store a note, and return what was stored. A user's note is marked as the customer's words."""
    owner = _owner_arguments(body, caller)
    field_names = body.model_fields_set - Whose.model_fields.keys()
    fields = body.model_dump(include=field_names)
    if not caller.is_operator:
        # Otherwise a customer could forge an outcome, or overwrite what the team has decided.
        if field_names - _FIELDS_FOR_USERS or body.kind not in _KINDS_FOR_USERS:
            raise ForbiddenError("a user may give only text, entities, and the kind fact or constraint")
        fields["source"] = CUSTOMER
        # The id differs from that of a company's note in the same words, which it would replace.
        fields["document_id"] = f"doc-{digest(body.text, CUSTOMER)[:16]}"
    return await service.agent.aremember(Note.model_validate(fields), **owner)


@router.get("/memories", tags=["customers"])
async def memories(query: Annotated[MemoriesQuery, Query()], caller: Caller, service: Service) -> Page:
    """List a page of memories, newest first. `next` is the offset of the following page.

    `document_id` keeps only that document's facts. A user gets what they said and what was done for
    them. An operator gets the company's own notes too.
    """
    paging = query.model_dump(include={"offset", "limit", "document_id"})
    owner = _owner_arguments(query, caller)
    return await service.agent.amemories(**paging, by_customer=not caller.is_operator, **owner)


@router.post("/memories/correct", tags=["customers"])
async def correct(body: Correcting, caller: Caller, service: Service) -> Stored:
    """Store a new version of a memory, and keep the old one as history.

    A user can correct only what they said.
    """
    owner = _owner_arguments(body, caller)
    by_customer = not caller.is_operator
    return await service.agent.acorrect(body.document_id, body.text, by_customer=by_customer, **owner)


@router.post("/memories/remove", tags=["customers"], status_code=204)
async def remove(body: Removing, caller: Caller, service: Service) -> None:
    """Erase a memory, with the versions that it corrects. A user can remove only what they said."""
    owner = _owner_arguments(body, caller)
    by_customer = not caller.is_operator
    was_found = await service.agent.aforget(document_id=body.document_id, by_customer=by_customer, **owner)
    if not was_found:
        raise NotFoundError(f"there is no document {body.document_id!r}; GET /api/memories shows the ids")


@router.get("/knowledge", tags=["operators"], dependencies=[operators_only])
async def knowledge(service: Service) -> tuple[str, ...]:
    """List the names of the shared knowledge that the policy reads."""
    return parts_of(service.agent.graph).policy.memory.knowledge


@router.post("/knowledge", tags=["operators"], dependencies=[operators_only])
async def publish(body: Edition, caller: Caller, service: Service) -> list[Stored]:
    """Store a new edition of some shared knowledge, which replaces the old one whole."""
    owner = _owner_arguments(Whose(knowledge=body.knowledge), caller)
    notes = [Note(**dict(note)) for note in body.notes]
    return await service.agent.aremember(notes, **owner)
