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


class Whose(Frozen):
    """By default, the caller's own."""

    user: Name | None = None
    project: Name | None = None
    knowledge: Name | None = None


class StorableNote(Note):
    data: dict[Name, Annotated[str, AfterValidator(storable)]] = {}


class Remembering(StorableNote, Whose):
    pass


class Listing(Whose):
    model_config = ConfigDict(strict=False)

    offset: int = 0
    limit: int = 50
    document_id: Name | None = None


class Removing(Whose):
    document_id: Name


class Correcting(Removing):
    text: Words


class Edition(Frozen):
    knowledge: Name
    notes: list[StorableNote]


def _whose(named: Whose, caller: Identity) -> dict[str, Any]:
    if named.knowledge is None:
        return dict(caller.scope(named.user, named.project))
    if caller.role != "operator":
        raise ForbiddenError("shared knowledge needs an operator")
    return {"user": named.user, "knowledge": named.knowledge}


@router.post("/remember", tags=["customers"])
async def remember(body: Remembering, caller: Caller, service: Service) -> list[Stored]:
    whose, given = _whose(body, caller), body.model_fields_set - Whose.model_fields.keys()
    fields = body.model_dump(include=given)
    if caller.role != "operator":  # or a customer could forge an outcome, or overwrite what the team has decided
        if given - {"text", "kind", "entities"} or body.kind not in ("fact", "constraint"):
            raise ForbiddenError("a user may give only text, entities, and the kind fact or constraint")
        # Its id is not that of a note of the company's in the same words, which it would replace.
        fields |= {"source": CUSTOMER, "document_id": f"doc-{digest(body.text, CUSTOMER)[:16]}"}
    return await service.agent.aremember(Note.model_validate(fields), **whose)


@router.get("/memories", tags=["customers"])
async def memories(asked: Annotated[Listing, Query()], caller: Caller, service: Service) -> Page:
    """Newest first. `next` is the offset of the following page. `document_id` keeps only that document's facts.

    A user gets what they said and what was done for them. An operator gets the company's own notes too.
    """
    paging = asked.model_dump(include={"offset", "limit", "document_id"})
    return await service.agent.amemories(**paging, by_customer=caller.role != "operator", **_whose(asked, caller))


@router.post("/memories/correct", tags=["customers"])
async def correct(body: Correcting, caller: Caller, service: Service) -> Stored:
    """The old version stays as history. A user can correct only what they said."""
    whose, by_customer = _whose(body, caller), caller.role != "operator"
    return await service.agent.acorrect(body.document_id, body.text, by_customer=by_customer, **whose)


@router.post("/memories/remove", tags=["customers"], status_code=204)
async def remove(body: Removing, caller: Caller, service: Service) -> None:
    """The versions that it corrects go too. A user can remove only what they said."""
    whose, by_customer = _whose(body, caller), caller.role != "operator"
    if not await service.agent.aforget(document_id=body.document_id, by_customer=by_customer, **whose):
        raise NotFoundError(f"there is no document {body.document_id!r}; GET /api/memories shows the ids")


@router.get("/knowledge", tags=["operators"], dependencies=[operators_only])
async def knowledge(service: Service) -> tuple[str, ...]:
    """For operators: the names of the shared knowledge that the policy reads."""
    return parts_of(service.agent.graph).policy.memory.knowledge


@router.post("/knowledge", tags=["operators"], dependencies=[operators_only])
async def publish(body: Edition, caller: Caller, service: Service) -> list[Stored]:
    """For operators: a new edition, which replaces the old one whole."""
    whose = _whose(Whose(knowledge=body.knowledge), caller)
    return await service.agent.aremember([Note(**dict(note)) for note in body.notes], **whose)
