"""End a request that failed after a write with an account that code writes, and no model."""

import functools
from collections.abc import Iterable
from contextlib import suppress

import structlog

from hindgate.core.actions import Action
from hindgate.core.case import Case
from hindgate.core.errors import ProviderError
from hindgate.core.reviews import Effect
from hindgate.nodes.actions import effects
from hindgate.nodes.replies.delivery import send
from hindgate.nodes.run import Changes, Node, Parts, Run
from hindgate.policies.actions import receipts, repeats
from hindgate.policies.replies import reply_text

log = structlog.get_logger()


async def receipt(case: Case, run: Run, parts: Parts) -> Changes:
    actions = await _as_they_stand(case, run, parts)
    told = case.model_copy(update={"actions": actions})
    return await send(
        reply_text.reply(told, "answered", receipts.text(actions, parts.policy), parts.policy), case, run, parts
    )


def or_receipt(node: Node) -> Node:
    """The node, whose failure sets `failure` when a receipt is due. Later nodes then do nothing."""

    @functools.wraps(node)
    async def guarded(case: Case, run: Run, parts: Parts) -> Changes:
        if case.failure:
            return {}
        try:
            return await node(case, run, parts)
        except Exception as error:
            failed = error.provider if isinstance(error, ProviderError) else node.__name__
            if not receipts.is_due(await _as_they_stand(case, run, parts), failed, run.tries):
                raise
            said = str(error) if isinstance(error, ProviderError) else f"{failed}: {type(error).__name__}"
            log.warning("receipt_sent", thread_id=run.thread_id, error=said)
            return {"failure": said}

    return guarded


async def _as_they_stand(case: Case, run: Run, parts: Parts) -> tuple[Action, ...]:
    """The case's actions, with every write that the ledger or this run knows of."""
    known: Iterable[Effect] = ()
    with suppress(ProviderError):
        known = await effects.of_request(case, run, parts)
    ran = [repeats.action_of(effect) for effect in ({effect.key: effect for effect in known} | run.wrote).values()]
    kept = [next((each for each in ran if each.call == action.call), action) for action in case.actions]
    return (*kept, *(action for action in ran if action not in kept))
