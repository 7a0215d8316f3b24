"""The negotiation desk: briefs and playbooks, a buyer's own or for an operator anyone's, and a history to try."""

from fastapi import APIRouter

from hindgate.app.service.access import Caller, Service, operators_only
from hindgate.core.values import Frozen, Name
from hindgate.domains.negotiation import records, sample
from hindgate.domains.negotiation.desk import Brief
from hindgate.domains.negotiation.playbooks import Playbook

router = APIRouter(prefix="/negotiation")


class Briefing(Frozen):
    vendor: str
    user: Name | None = None
    project: Name | None = None
    memory: bool = True


@router.get("/vendors", tags=["customers"])
def vendors(caller: Caller, service: Service, user: Name | None = None, project: Name | None = None) -> list[str]:
    return service.desk().vendors(**dict(caller.scope(user, project)))


@router.post("/brief", tags=["customers"])
def brief(body: Briefing, caller: Caller, service: Service) -> Brief:
    """Only an operator is told the `reasons` for which one was withheld."""
    written = service.desk().brief(body.vendor, memory=body.memory, **dict(caller.scope(body.user, body.project)))
    return written if caller.role == "operator" else written.model_copy(update={"reasons": []})


@router.get("/playbook", tags=["customers"])
def playbook(
    vendor: str, caller: Caller, service: Service, user: Name | None = None, project: Name | None = None
) -> Playbook:
    return service.desk().playbook(vendor, **dict(caller.scope(user, project)))


@router.post("/sample", tags=["operators"], dependencies=[operators_only])
def load_sample(service: Service) -> dict[str, str]:
    """Record the fictional history in a scope of its own, and say where. Safe to repeat."""
    service.desk().record(records.read_negotiations(sample.HISTORY), **sample.SCOPE)
    return {"vendor": sample.VENDOR, **sample.SCOPE}
