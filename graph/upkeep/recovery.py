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
from hindgate.graph.upkeep import pruning
from hindgate.nodes.actions import effects
from hindgate.nodes.conversation import settlements
from hindgate.nodes.conversation import settlements as review_settlements
from hindgate.nodes.conversation.hold import build_review
from hindgate.nodes.run import Run
from hindgate.policies.actions import receipts, repeats
from hindgate.policies.replies import reply_text
from hindgate.wiring.parts import Wiring

log = structlog.get_logger()
_REVIEWS_AT_ONCE = 200
_MOST_QUEUED_NOTES = 1000
_HINDGATE = Actor(name="hindgate", role="operator")


async def recover(graph: GatedGraph) -> int:
    """Finish what a crash or an outage left undone, and prune what is past its retention.

    Returns:
        How many requests were continued, writes looked into, receipts sent and notes stored.
    """
    parts = parts_of(graph)
    await expire_overdue_reviews(parts)
    for review in await sql(parts.ledger.effect_reviews):
        with _log_failure(review.id):
            await _settle_if_known(review, parts)
    count = await _continue_requests(graph)

    # A request that is yet to be continued will tell the customer itself.
    requests = [review.case.request for review in await sql(parts.ledger.unfinished_reviews)]
    continuing = {(request.thread_id, request.id) for request in requests}
    count += await _look_into_unknown_effects(parts)
    count += await _send_missing_receipts(continuing, parts)

    in_memory_thread = parts.capacity["memory"].run
    count += await in_memory_thread(lambda: parts.outbox.deliver(_MOST_QUEUED_NOTES))
    if bank := parts.governance:
        with _log_failure("governance"):
            await in_memory_thread(bank.catch_up)
            await in_memory_thread(bank.prune)
    await sql(pruning.prune, graph)
    return count


async def expire_overdue_reviews(parts: Wiring) -> None:
    """Close every open review that is past its deadline as expired."""
    while overdue := await sql(parts.ledger.overdue_reviews, parts.clock(), _REVIEWS_AT_ONCE):
        for review in overdue:
            with suppress(ConflictError):  # settled meanwhile
                await settlements.lapse(review, "expired", parts)


def unfinished(parts: Wiring) -> list[Review]:
    """Return what is left to recover: settled reviews with no reply, and writes of unknown result.

    The writes are given as reviews too, since a service finds the graph for each by its review.
    """
    effect_reviews = [_review_for(effect, parts) for effect in parts.ledger.unknown_effects()]
    return [*parts.ledger.unfinished_reviews(), *effect_reviews]


async def _settle_if_known(review: Review, parts: Wiring) -> None:
    """Settle a review that asks an operator whether a write ran, if that is known by now.

    The tool may have ended late, or its reconcile hook may have the answer.
    """
    for effect in await sql(parts.ledger.effects, review.call_hash):
        # Such a review has the write's key as its `version`.
        if effect.key != review.version:
            continue
        if effect.status == "unknown":
            effect = await effects.reconcile(effect, _run_for(effect), parts)
        if effect.status not in ("unknown", "running"):
            settlement = Settlement(type="approve" if effect.status == "executed" else "reject")
            await review_settlements.settle(review, settlement, _HINDGATE, parts)


async def _continue_requests(graph: GatedGraph) -> int:
    """Continue the requests whose review was settled but gave no reply, and return how many."""
    parts = parts_of(graph)
    count = 0
    for review in await sql(parts.ledger.unfinished_reviews):
        with _log_failure(review.id):
            if resumes.can_continue(review, parts) and await _continue_request(review, graph):
                count += 1
    return count


async def _continue_request(review: Review, graph: GatedGraph) -> bool:
    """Run a settled review's request to its end.

    Returns False if it has got its reply meanwhile.
    """
    parts = parts_of(graph)
    run = replace(admission.run_for_review(review), recovery_tries=1)
    async with admission.admitted(run, parts):
        latest = await sql(parts.ledger.review, review.id)
        if latest.reply is not None:
            return False
        run.recovery_tries = await sql(parts.ledger.count_try, review.id)
        await runs.run_to_end(graph, run)
        return True


async def _look_into_unknown_effects(parts: Wiring) -> int:
    """Look into each write of unknown result that has no open review, and return how many."""
    under_review = {review.version for review in await sql(parts.ledger.effect_reviews)}
    count = 0
    for effect in await sql(parts.ledger.unknown_effects):
        if effect.key not in under_review:
            with _log_failure(effect.key):
                await _reconcile_or_open_review(effect, parts)
                count += 1
    return count


async def _reconcile_or_open_review(effect: Effect, parts: Wiring) -> None:
    """Ask the tool's reconcile hook whether a write ran, and failing that open a review."""
    run = _run_for(effect)
    async with admission.admitted(run, parts):
        reconciled = await effects.reconcile(effect, run, parts)
        if reconciled.status == "unknown":
            await sql(parts.ledger.open_review, *build_review(_case_for(effect), run, parts))


async def _send_missing_receipts(continuing: set[tuple[str, str]], parts: Wiring) -> int:
    """Send a receipt for each write that the customer has not heard of, and return how many.

    Args:
        continuing: The thread id and request id of each request whose writes are to be left out.
    """
    count = 0
    for effect in await sql(parts.ledger.untold_effects):
        if (effect.thread_id, effect.request_id) not in continuing:
            with _log_failure(effect.key):
                await sql(_send_receipt, effect, parts)
                count += 1
    return count


def _send_receipt(effect: Effect, parts: Wiring) -> None:
    """Put a write's receipt on the event feed, and mark the write as told.

    The feed carries only reviews, so the receipt goes as the reply of one that is settled already.
    """
    case = _case_for(effect)
    receipt = receipts.failure_text(case.actions, parts.policy, parts.policy.wording_for(case.request))
    reply = reply_text.build_reply(case, "answered", receipt, parts.policy)
    # A review of a write is built only for one of unknown fate.
    review = _review_for(effect.with_fate("unknown", ""), parts)
    changes = {
        "id": f"r-{effect.key[:16]}",
        "case": case,
        "reasons": ("NOT_TOLD",),
        "status": "approved",
        "settlement": Settlement(type="approve"),
        "actor": _HINDGATE,
        "reply": reply,
    }
    parts.ledger.add_settled(review.model_copy(update=changes))
    parts.ledger.mark_told([effect.key])


def _review_for(effect: Effect, parts: Wiring) -> Review:
    """Return the review that would ask an operator whether a write of unknown result ran."""
    return build_review(_case_for(effect), _run_for(effect), parts)[0]


def _case_for(effect: Effect) -> Case:
    """Return a case whose only action is this write, for one that no request is waiting on."""
    request = Request(
        language=effect.language,
        id=effect.request_id or effect.key,
        thread_id=effect.thread_id,
        message=effect.call.name,
        only_act=True,
    )
    action = repeats.action_of(effect)
    return Case(request=request, evidence=Snapshot.of([], "off"), actions=(action,))


def _run_for(effect: Effect) -> Run:
    """Return a run of recovery in the scope and thread of a write."""
    return Run(Context(**dict(effect.scope)), effect.thread_id, recovery_tries=1)


@contextmanager
def _log_failure(subject: str) -> Iterator[None]:
    """Log and suppress a `HindgateError`, so that one failed recovery holds up no other."""
    try:
        yield
    except ConflictError:
        log.debug("recovery_busy", subject=subject)
    except HindgateError as error:
        log.warning("recovery_delayed", subject=subject, error=type(error).__name__)
