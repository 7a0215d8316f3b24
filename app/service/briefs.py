"""The negotiation desk, for operators: briefs, playbooks, and a fictional history to try them on."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request

from hindgate.app.service.access import Operator, operators_only
from hindgate.core.values import Frozen, Name
from hindgate.domains.negotiation import records, sample
from hindgate.domains.negotiation.desk import Brief, Desk
from hindgate.domains.negotiation.playbooks import Playbook

router = APIRouter(prefix="/negotiation", tags=["negotiation"], dependencies=[operators_only])


def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk()
    return desk


TheDesk = Annotated[Desk, Depends(_desk)]


class Briefing(Frozen):
    vendor: str
    user: Name | None = None
    project: Name | None = None
    memory: bool = True


@router.get("/vendors")
def vendors(caller: Operator, desk: TheDesk, user: Name | None = None, project: Name | None = None) -> list[str]:
    return desk.vendors(**dict(caller.scope(user, project)))


@router.post("/brief")
def brief(body: Briefing, caller: Operator, desk: TheDesk) -> Brief:
    return desk.brief(body.vendor, memory=body.memory, **dict(caller.scope(body.user, body.project)))


@router.get("/playbook")
def playbook(
    vendor: str, caller: Operator, desk: TheDesk, user: Name | None = None, project: Name | None = None
) -> Playbook:
    return desk.playbook(vendor, **dict(caller.scope(user, project)))


@router.post("/sample")
def load_sample(desk: TheDesk) -> dict[str, str]:
    """Record the fictional history in a scope of its own, and say where. Safe to repeat."""
    desk.record(records.read_negotiations(sample.HISTORY), **sample.SCOPE)
    return {"vendor": sample.VENDOR, **sample.SCOPE}
