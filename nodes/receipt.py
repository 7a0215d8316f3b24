"""End a request that failed after a write with an account that code writes, and no model."""

import functools
from collections.abc import Callable, Iterable
from contextlib import suppress

import structlog

from hindgate.core.actions import Action
from hindgate.core.case import Case
from hindgate.core.errors import ProviderError
from hindgate.core.reviews import Effect
from hindgate.core.state import State, case_of
from hindgate.nodes.shared import effects
from hindgate.nodes.shared.replying import send
from hindgate.nodes.shared.run import Parts, Run
from hindgate.policies.actions import receipts, repeats
from hindgate.policies.answers import replies

log = structlog.get_logger()
Step = Callable[[State, Run, Parts], State]


def receipt(state: State, run: Run, parts: Parts) -> State:
    case = case_of(state)
    actions = _as_they_stand(case, run, parts)
    told = case.model_copy(update={"actions": actions})
    return send(replies.reply(told, "answered", receipts.text(actions, parts.policy), parts.policy), state, run, parts)


def or_receipt(step: Step) -> Step:
    """The step, whose failure sets `failure` when a receipt is due. Later steps then do nothing."""

    @functools.wraps(step)
    def guarded(state: State, run: Run, parts: Parts) -> State:
        if state.get("failure"):
            return {}
        try:
            return step(state, run, parts)
        except Exception as error:
            failed = error.provider if isinstance(error, ProviderError) else step.__name__
            if not receipts.is_due(_as_they_stand(case_of(state), run, parts), failed, run.tries):
                raise
            said = str(error) if isinstance(error, ProviderError) else f"{failed}: {type(error).__name__}"
            log.warning("receipt_sent", thread_id=run.thread_id, error=said)
            return {"failure": said}

    return guarded


def _as_they_stand(case: Case, run: Run, parts: Parts) -> tuple[Action, ...]:
    """The case's actions, with every write that the ledger or this run knows of."""
    known: Iterable[Effect] = ()
    with suppress(ProviderError):
        known = effects.of_request(case, run, parts)
    ran = [repeats.action_of(effect) for effect in ({effect.key: effect for effect in known} | run.wrote).values()]
    kept = [next((each for each in ran if each.call == action.call), action) for action in case.actions]
    return (*kept, *(action for action in ran if action not in kept))
