"""The `receipt` node: end a request that failed after a write or in mid-stream, with an account by code."""

import functools
from contextlib import suppress

import structlog

from hindgate.core.actions import Action
from hindgate.core.case import Case
from hindgate.core.errors import ProviderError
from hindgate.core.reviews import Effect
from hindgate.nodes import audit_log
from hindgate.nodes.actions import effects
from hindgate.nodes.node import Changes, Node
from hindgate.nodes.parts import Parts
from hindgate.nodes.replies.delivery import send
from hindgate.nodes.run import Run
from hindgate.policies.actions import receipts, repeats
from hindgate.policies.replies import reply_text

log = structlog.get_logger()


async def receipt(case: Case, run: Run, parts: Parts) -> Changes:
    """Send a reply that lists which of the request's writes ran, and which did not."""
    actions = await _actions_with_fates(case, run, parts)
    text = receipts.failure_text(actions, parts.policy, parts.policy.wording_for(case.request))
    reply = reply_text.build_reply(case.model_copy(update={"actions": actions}), "answered", text, parts.policy)
    return await send(reply, case, run, parts)


def or_receipt(node: Node) -> Node:
    """Return the node wrapped so that, once a receipt is due, its error sets `case.failure` and is not raised.

    One is also due if a provider fails once a part of the reply is out, so that the thread keeps what was read.
    A wrapped node does nothing for a case that has failed. The routes then lead to `receipt`.
    """

    @functools.wraps(node)
    async def guarded(case: Case, run: Run, parts: Parts) -> Changes:
        if case.failure:
            return {}
        try:
            return await node(case, run, parts)
        except Exception as error:
            if isinstance(error, ProviderError):
                failed_part, failure = error.provider, str(error)
            else:
                failed_part, failure = node.__name__, f"{node.__name__}: {type(error).__name__}"
            actions = await _actions_with_fates(case, run, parts)
            if run.sent.text and isinstance(error, ProviderError):
                await audit_log.add_broken_off(error, case, run, parts)
            elif not receipts.is_due(actions, failed_part, run.recovery_tries):
                raise
            log.warning("receipt_sent", thread_id=run.thread_id, error=failure)
            return {"failure": failure}

    return guarded


async def _actions_with_fates(case: Case, run: Run, parts: Parts) -> tuple[Action, ...]:
    """Return the case's actions, brought up to date with every write that the ledger or this run knows of."""
    effects_by_key: dict[str, Effect] = {}
    with suppress(ProviderError):
        effects_by_key = {effect.key: effect for effect in await effects.started_by_request(case, run, parts)}
    writes = [repeats.action_of(effect) for effect in (effects_by_key | run.writes).values()]

    actions = []
    for action in case.actions:
        actions.append(next((write for write in writes if write.call == action.call), action))
    return (*actions, *(write for write in writes if write not in actions))
