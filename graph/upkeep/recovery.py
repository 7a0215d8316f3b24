"""Finishing what a crash or an outage left undone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import structlog

from hindgate.core.case import Case, Context, Request
from hindgate.core.errors import ConflictError, HindgateError
from hindgate.core.evidence import Snapshot
from hindgate.core.reviews import Effect, Review, Settlement
from hindgate.core.values import Actor
from hindgate.graph import admission, resuming
from hindgate.nodes.hold import review_of
from hindgate.nodes.shared import effects, recording
from hindgate.nodes.shared.run import Run
from hindgate.policies.actions import receipts, repeats
from hindgate.policies.answers import replies
from hindgate.wiring.parts import Wiring

log = structlog.get_logger()
_ITSELF = Actor(name="hindgate", role="operator")


def recover(parts: Wiring, carry_on: Callable[[Run], object]) -> int:
    """How many things were finished. `carry_on` runs the graph."""
    ledger, done = parts.ledger, 0
    expire(parts)
    ledger.drop_old_replies()
    for review in ledger.effect_reviews():
        with _logged(review.id):
            _settle_if_known(review, parts)
    for review in ledger.unfinished_reviews():
        with _logged(review.id):
            done += resuming.can_continue(review, parts) and _finish(review, parts, carry_on)
    continuing = {(review.case.request.thread_id, review.case.request.id) for review in ledger.unfinished_reviews()}
    asked = {review.version for review in ledger.effect_reviews()}
    for effect in ledger.unknown_effects():
        if effect.key not in asked:
            with _logged(effect.key), admission.holding(_context(effect), effect.thread_id, parts, wait=False) as run:
                if effects.reconcile(effect, run, parts, wait=0).status == "unknown":
                    ledger.open_review(*review_of(_case(effect), run, parts))
                done += 1
    for effect in ledger.untold_effects():
        if (effect.thread_id, effect.request_id) not in continuing:
            with _logged(effect.key):
                _tell(effect, parts)
                done += 1
    done += parts.deliver(1000)
    if bank := parts.governance:
        with _logged("governance"):
            bank.catch_up()
            bank.prune()
    return done


def expire(parts: Wiring) -> None:
    for review in parts.ledger.overdue_reviews(parts.clock()):
        with suppress(ConflictError):  # settled meanwhile
            recording.lapse(review, "expired", parts)


def unfinished(parts: Wiring) -> list[Review]:
    """What is left to recover, as reviews, by which a service can find the graph for each."""
    ledger = parts.ledger
    orphans = [review_of(_case(effect), _run(effect), parts)[0] for effect in ledger.unknown_effects()]
    return [*ledger.unfinished_reviews(), *orphans]


def _finish(review: Review, parts: Wiring, carry_on: Callable[[Run], object]) -> bool:
    with admission.continuing(review, parts, wait=False) as run:
        if parts.ledger.review(review.id).reply is not None:
            return False
        carry_on(replace(run, tries=parts.ledger.count_try(review.id)))
        return True


def _settle_if_known(review: Review, parts: Wiring) -> None:
    """A tool that ended late, or its hook, may have answered what the operator was asked."""
    for effect in parts.ledger.effects(review.call_hash):
        if effect.key == review.version:
            found = effects.reconcile(effect, _run(effect), parts, wait=0) if effect.status == "unknown" else effect
            if found.status not in ("unknown", "running"):
                settlement = Settlement(type="approve" if found.status == "executed" else "reject")
                recording.settle(review, settlement, _ITSELF, parts)


def _tell(effect: Effect, parts: Wiring) -> None:
    """The feed carries the receipt, as that of a review which is settled already."""
    case, in_doubt = _case(effect), _case(effects.ended(effect, "unknown", ""))
    reply = replies.reply(case, "answered", receipts.text(case.actions, parts.policy), parts.policy)
    review = review_of(in_doubt, _run(effect), parts)[0]
    settled = {"status": "approved", "settlement": Settlement(type="approve"), "actor": _ITSELF, "reply": reply}
    about = {"id": f"r-{effect.key[:16]}", "case": case, "reasons": ("NOT_TOLD",)}
    parts.ledger.add_settled(review.model_copy(update=settled | about))
    parts.ledger.mark_told([effect.key])


def _case(effect: Effect) -> Case:
    """For an effect that no request is waiting on."""
    id = effect.request_id or effect.key
    request = Request(id=id, thread_id=effect.thread_id, message=effect.call.name, only_act=True)
    return Case(request=request, evidence=Snapshot.of([], "off"), actions=(repeats.action_of(effect),))


def _context(effect: Effect) -> Context:
    return Context(user=effect.scope.user, project=effect.scope.project)


def _run(effect: Effect) -> Run:
    return Run(_context(effect), effect.scope, effect.thread_id)


@contextmanager
def _logged(subject: str) -> Iterator[None]:
    """One thing that cannot be recovered now must not hold up the others."""
    try:
        yield
    except ConflictError:
        log.debug("recovery_busy", subject=subject)
    except HindgateError as error:
        log.warning("recovery_delayed", subject=subject, error=type(error).__name__)
