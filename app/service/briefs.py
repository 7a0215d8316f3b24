"""The negotiation desk: briefs and playbooks, a buyer's own or for an operator anyone's, and a history to try."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request

from hindgate.app.service.access import Caller, operators_only
from hindgate.core.values import Frozen, Name
from hindgate.domains.negotiation import records, sample
from hindgate.domains.negotiation.desk import Brief, Desk
from hindgate.domains.negotiation.playbooks import Playbook

router = APIRouter(prefix="/negotiation")


def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk()
    return desk


TheDesk = Annotated[Desk, Depends(_desk)]


class Briefing(Frozen):
    vendor: str
    user: Name | None = None
    project: Name | None = None
    memory: bool = True


@router.get("/vendors", tags=["customers"])
def vendors(caller: Caller, desk: TheDesk, user: Name | None = None, project: Name | None = None) -> list[str]:
    return desk.vendors(**dict(caller.scope(user, project)))


@router.post("/brief", tags=["customers"])
def brief(body: Briefing, caller: Caller, desk: TheDesk) -> Brief:
    """Only an operator is told the `reasons` for which one was withheld."""
    written = desk.brief(body.vendor, memory=body.memory, **dict(caller.scope(body.user, body.project)))
    return written if caller.role == "operator" else written.model_copy(update={"reasons": []})


@router.get("/playbook", tags=["customers"])
def playbook(
    vendor: str, caller: Caller, desk: TheDesk, user: Name | None = None, project: Name | None = None
) -> Playbook:
    return desk.playbook(vendor, **dict(caller.scope(user, project)))


@router.post("/sample", tags=["operators"], dependencies=[operators_only])
def load_sample(desk: TheDesk) -> dict[str, str]:
    """Record the fictional history in a scope of its own, and say where. Safe to repeat."""
    desk.record(records.read_negotiations(sample.HISTORY), **sample.SCOPE)
    return {"vendor": sample.VENDOR, **sample.SCOPE}
