"""Finishing what a crash or an outage left undone."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import structlog

from hindgate.core.case import Case, Context, Request
from hindgate.core.errors import ConflictError, HindgateError
from hindgate.core.evidence import Snapshot
from hindgate.core.reviews import Effect, Review, Settlement
from hindgate.core.runtime.waiting import sql
from hindgate.core.values import Actor
from hindgate.graph import admission, resumes, runs
from hindgate.graph.compiled import GatedGraph, parts_of
from hindgate.graph.upkeep import prune
from hindgate.nodes.actions import effects
from hindgate.nodes.conversation import settlements
from hindgate.nodes.conversation.hold import build_review
from hindgate.nodes.run import Run
from hindgate.policies.actions import receipts, repeats
from hindgate.policies.replies import reply_text
from hindgate.wiring.parts import Wiring

log = structlog.get_logger()
_AT_ONCE = 200
_ITSELF = Actor(name="hindgate", role="operator")


async def recover(graph: GatedGraph) -> int:
    """How many things were finished."""
    parts, done = parts_of(graph), 0
    ledger, with_memory = parts.ledger, parts.capacity["memory"].run
    await expire(parts)
    for review in await sql(ledger.effect_reviews):
        with _logged(review.id):
            await _settle_if_known(review, parts)
    for review in await sql(ledger.unfinished_reviews):
        with _logged(review.id):
            done += resumes.can_continue(review, parts) and await _finish(review, graph)
    continuing = {(r.case.request.thread_id, r.case.request.id) for r in await sql(ledger.unfinished_reviews)}
    asked = {review.version for review in await sql(ledger.effect_reviews)}
    for effect in await sql(ledger.unknown_effects):
        if effect.key not in asked:
            with _logged(effect.key):
                await _look_into(effect, parts)
                done += 1
    for effect in await sql(ledger.untold_effects):
        if (effect.thread_id, effect.request_id) not in continuing:
            with _logged(effect.key):
                await sql(_tell, effect, parts)
                done += 1
    done += await with_memory(lambda: parts.outbox.deliver(1000))
    if bank := parts.governance:
        with _logged("governance"):
            await with_memory(bank.catch_up)
            await with_memory(bank.prune)
    await sql(prune.prune, graph)
    return done


async def expire(parts: Wiring) -> None:
    while overdue := await sql(parts.ledger.overdue_reviews, parts.clock(), _AT_ONCE):
        for review in overdue:
            with suppress(ConflictError):  # settled meanwhile
                await settlements.lapse(review, "expired", parts)


def unfinished(parts: Wiring) -> list[Review]:
    """What is left to recover, as reviews, by which a service can find the graph for each."""
    ledger = parts.ledger
    orphans = [build_review(_case(effect), _run(effect), parts)[0] for effect in ledger.unknown_effects()]
    return [*ledger.unfinished_reviews(), *orphans]


async def _finish(review: Review, graph: GatedGraph) -> bool:
    parts, run = parts_of(graph), replace(admission.of_review(review), recovery_tries=1)
    async with admission.admitted(run, parts):
        if (await sql(parts.ledger.review, review.id)).reply is not None:
            return False
        run.recovery_tries = await sql(parts.ledger.count_try, review.id)
        await runs.last_state(graph, run)
        return True


async def _look_into(effect: Effect, parts: Wiring) -> None:
    """Ask the tool's hook, and failing that an operator."""
    async with admission.admitted(run := _run(effect), parts):
        if (await effects.reconcile(effect, run, parts)).status == "unknown":
            await sql(parts.ledger.open_review, *build_review(_case(effect), run, parts))


async def _settle_if_known(review: Review, parts: Wiring) -> None:
    """A tool that ended late, or its hook, may have answered what the operator was asked."""
    for effect in await sql(parts.ledger.effects, review.call_hash):
        if effect.key == review.version:
            found = await effects.reconcile(effect, _run(effect), parts) if effect.status == "unknown" else effect
            if found.status not in ("unknown", "running"):
                settlement = Settlement(type="approve" if found.status == "executed" else "reject")
                await settlements.settle(review, settlement, _ITSELF, parts)


def _tell(effect: Effect, parts: Wiring) -> None:
    """The feed carries the receipt, as that of a review which is settled already."""
    case, in_doubt = _case(effect), _case(effect.ended("unknown", ""))
    reply = reply_text.reply(case, "answered", receipts.text(case.actions, parts.policy), parts.policy)
    review = build_review(in_doubt, _run(effect), parts)[0]
    settled = {"status": "approved", "settlement": Settlement(type="approve"), "actor": _ITSELF, "reply": reply}
    about = {"id": f"r-{effect.key[:16]}", "case": case, "reasons": ("NOT_TOLD",)}
    parts.ledger.add_settled(review.model_copy(update=settled | about))
    parts.ledger.mark_told([effect.key])


def _case(effect: Effect) -> Case:
    """For an effect that no request is waiting on."""
    id = effect.request_id or effect.key
    request = Request(id=id, thread_id=effect.thread_id, message=effect.call.name, only_act=True)
    return Case(request=request, evidence=Snapshot.of([], "off"), actions=(repeats.action_of(effect),))


def _run(effect: Effect) -> Run:
    return Run(Context(**dict(effect.scope)), effect.thread_id, recovery_tries=1)


@contextmanager
def _logged(subject: str) -> Iterator[None]:
    """One thing that cannot be recovered now must not hold up the others."""
    try:
        yield
    except ConflictError:
        log.debug("recovery_busy", subject=subject)
    except HindgateError as error:
        log.warning("recovery_delayed", subject=subject, error=type(error).__name__)
