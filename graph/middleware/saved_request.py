"""Keeping a request in the ledger between two steps of the host, whose own state anyone may stream."""

from pydantic import ConfigDict, Field

from hindgate.core.case import Case
from hindgate.core.reviews import Effect
from hindgate.core.runtime.waiting import sql
from hindgate.core.streaming import Sent
from hindgate.core.values import Frozen, Json
from hindgate.graph.middleware.steps import Position
from hindgate.nodes.run import Run
from hindgate.wiring.parts import Wiring

# The fields that a case leaves out of its own JSON.
_FIELDS_OF_ONE_RUN = [name for name, field in Case.model_fields.items() if field.exclude]


class SavedRequest(Frozen):
    """A request between two steps. The names of the fields are a stored format.

    Attributes:
        of_one_run: The fields of the case that its JSON leaves out.
        next: The node that comes next.
        wrote: `Run.writes`.
        waited: `Run.crossed_last_reply`.
        sent: `Run.sent`.
    """

    model_config = ConfigDict(extra="ignore")  # an earlier release stored one more

    case: Case
    of_one_run: Json
    next: str
    wrote: dict[str, Effect]
    waited: bool
    sent: Sent = Field(default_factory=Sent)

    def restore(self, run: Run) -> Position:
        """Give the run what the request's earlier steps knew, and return where they left off."""
        run.writes = self.wrote | run.writes
        run.crossed_last_reply = self.waited
        run.sent = self.sent
        return Position(Case.model_validate({**dict(self.case), **self.of_one_run}), self.next)


async def save(position: Position, run: Run, parts: Wiring) -> None:
    """Store the run's request at this position, for as long as a review would stay open."""
    saved = SavedRequest(
        case=position.case,
        of_one_run={name: getattr(position.case, name) for name in _FIELDS_OF_ONE_RUN},
        next=position.next_node,
        wrote=run.writes,
        waited=run.crossed_last_reply,
        sent=run.sent,
    )
    seconds = 3600 * parts.policy.limits.review_hours
    await sql(parts.ledger.under_way.save, run.request_name, run.scope, saved.model_dump_json(), seconds)


async def load(run: Run, parts: Wiring) -> SavedRequest | None:
    """Return the run's request as its last step stored it, or None if it has not begun or has ended."""
    body = await sql(parts.ledger.under_way.load, run.request_name, run.scope)
    return SavedRequest.model_validate_json(body) if body else None


async def drop(run: Run, parts: Wiring) -> None:
    """Remove the run's stored request, once it has its reply."""
    await sql(parts.ledger.under_way.drop, run.request_name)
