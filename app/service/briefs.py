"""The routes of the negotiation desk.

A buyer reaches their own history, and an operator anyone's.
"""

from fastapi import APIRouter

from hindgate.app.service.access import Caller, Service, operators_only
from hindgate.core.values import Frozen, Name
from hindgate.domains.negotiation import records, sample
from hindgate.domains.negotiation.desk import Brief
from hindgate.domains.negotiation.playbooks import Playbook

router = APIRouter(prefix="/negotiation")


class Briefing(Frozen):
    """A request for a brief on a vendor. With `memory` off, it uses no history."""

    vendor: str
    user: Name | None = None
    project: Name | None = None
    memory: bool = True


@router.get("/vendors", tags=["customers"])
def vendors(caller: Caller, service: Service, user: Name | None = None, project: Name | None = None) -> list[str]:
    """List the vendors that the buyer has a history with."""
    return service.desk().vendors(**dict(caller.scope(user, project)))


@router.post("/brief", tags=["customers"])
def brief(body: Briefing, caller: Caller, service: Service) -> Brief:
    """Write a brief on a vendor. If it is withheld, only an operator is told the `reasons`."""
    result = service.desk().brief(body.vendor, memory=body.memory, **dict(caller.scope(body.user, body.project)))
    if caller.is_operator:
        return result
    return result.model_copy(update={"reasons": []})


@router.get("/playbook", tags=["customers"])
def playbook(
    vendor: str, caller: Caller, service: Service, user: Name | None = None, project: Name | None = None
) -> Playbook:
    """Return the buyer's playbook for a vendor, with its versions and their memories."""
    return service.desk().playbook(vendor, **dict(caller.scope(user, project)))


@router.post("/sample", tags=["operators"], dependencies=[operators_only])
def load_sample(service: Service) -> dict[str, str]:
    """Record the fictional history in a scope of its own, and return its vendor and scope.

    It is safe to repeat.
    """
    service.desk().record(records.read_negotiations(sample.HISTORY), **sample.SCOPE)
    return {"vendor": sample.VENDOR, **sample.SCOPE}
