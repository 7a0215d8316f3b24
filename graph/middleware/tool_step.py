"""The host's tool step: run `action_review` and `execute` for the one call that the step is for."""

import functools
import itertools
from collections.abc import Sequence
from contextlib import suppress

import structlog
from langchain_core.messages import BaseMessage, ToolMessage
from langgraph.config import get_config
from langgraph.errors import GraphBubbleUp

from hindgate.adapters.chat import streams
from hindgate.adapters.tools import results as tool_results
from hindgate.core.actions import Action, Call
from hindgate.core.case import Case
from hindgate.core.errors import ConfigError, ConflictError, ProviderError
from hindgate.graph.middleware import batches, call_order, history, missed_messages, saved_request
from hindgate.graph.middleware.host_tools import CallChanged, HostCall
from hindgate.graph.middleware.request import HostRequest, with_action_fields
from hindgate.graph.middleware.steps import Position
from hindgate.policies import routes
from hindgate.policies.actions import repeats
from hindgate.policies.policy import Policy

log = structlog.get_logger()
_NOT_RUN = "This call did not run: an earlier one has no result, or it is no part of this request. Make it again."


async def take(
    request: HostRequest, host_call: HostCall, call_id: str, call: Call, messages: Sequence[BaseMessage]
) -> Action | None:
    """Wait for a call's turn, take its step, and return its action, or None if it did not run.

    A write that ran is returned even when the ledger failed afterwards, or a checkpoint is being replayed.
    """
    run = request.run
    action = None
    calls_ahead = functools.partial(_calls_ahead, request, call_id, messages)
    try:
        async with call_order.in_order((run.request_name, messages[-1].id), call_id, calls_ahead):
            with streams.using_config(streams.unstreamed(get_config())):
                async with request.resumed():
                    action = await _check_and_run(request, host_call, call_id, call, messages)
    except (ProviderError, ConflictError) as error:
        if isinstance(error, ProviderError) and error.provider != "ledger":
            raise
        log.warning("call_not_recorded", tool=call.name, error=str(error))  # the model step will meet it too
    if isinstance(host_call.raised, GraphBubbleUp):
        raise host_call.raised

    effect = run.writes.get(host_call.hidden.get("idempotency_key", ""))
    if effect and (action is None or action.status == "proposed"):
        return repeats.action_of(effect)
    if action is None and request.position is None:  # the request has ended, and a checkpoint is replayed
        with suppress(ProviderError):
            writes = await missed_messages.find_missing_writes(messages, run, request.parts)
            return next((repeats.action_of(effect) for effect in reversed(writes) if effect.call == call), None)
    return action


async def _calls_ahead(request: HostRequest, call_id: str, messages: Sequence[BaseMessage]) -> list[str]:
    """Return the ids of the calls that the model wrote before this one, and that the host has yet to make.

    This call waits for them, so that calls run in the order written.
    """
    all_ids = (call["id"] for call in history.last_ai_message(messages).tool_calls)
    earlier_ids = list(itertools.takewhile(lambda other: other != call_id, all_ids))
    if not earlier_ids:
        return []
    saved = await saved_request.load(request.run, request.parts)
    if saved is None or saved.next not in routes.CALL_NODES:
        return []
    batch = batches.in_case(saved.case)[-1]
    results = batch.find_in(messages).results
    waiting_ids = {other for other, _, action in batch.calls() if action.status == "proposed" and other not in results}
    return [other for other in earlier_ids if other in waiting_ids]


async def _check_and_run(
    request: HostRequest, host_call: HostCall, call_id: str, call: Call, messages: Sequence[BaseMessage]
) -> Action | None:
    """Check and run one call of the host's, and return its action as it stands afterwards.

    Return None if the request has no such call, or if an earlier call still has no result.

    Raises:
        ConfigError: Middleware after ours changed the call again after it had been checked anew.
    """
    if not request.position or not batches.in_case(request.position.case):
        return None
    position = await request.take_in_results(request.position, messages, final=False)
    batch = batches.in_case(position.case)[-1]
    if call_id not in batch.ids:
        return None
    index = batch.start + batch.ids.index(call_id)

    known_forms = (position.case.actions[index].call, batch.message.calls[index - batch.start])
    if _is_next(index, position) and call not in known_forms:  # middleware before ours has changed it
        position = _with_changed_call(position.case, index, call)

    has_changed = False
    while _is_next(index, position) and not isinstance(host_call.raised, GraphBubbleUp):
        case_before = position.case
        position = await request.advance(position, host_call)
        if isinstance(host_call.raised, CallChanged):
            if has_changed:
                raise ConfigError("middleware after HindgateMiddleware keeps changing a call; list that before it")
            has_changed = True
            request.position = position = _with_changed_call(case_before, index, host_call.raised.call)
            host_call.raised = None
        elif isinstance(host_call.raised, GraphBubbleUp):  # the host will take this step again, or has left for good
            request.position = Position(case_before, routes.NEW_CALL)
            request.run.hold.told += [key for key, effect in request.run.writes.items() if effect.call == call]

    request.is_handed_off = host_call.hands_off
    action = position.case.actions[index]
    if action.status == "proposed" and position.next_node in routes.CALL_NODES:
        return None
    return action


def _is_next(index: int, position: Position) -> bool:
    """Return whether the case's call at `index` is the one that the next node checks or runs."""
    case = position.case
    return position.next_node in routes.CALL_NODES and case.current_action is case.actions[index]


def _with_changed_call(case: Case, index: int, call: Call) -> Position:
    """Return the position at which this call, in place of the case's at `index`, is checked from the start."""
    return Position(with_action_fields(case, index, **dict(Action(call=call))), routes.NEW_CALL)


def output_for(call_id: str, call: Call, action: Action | None, host_call: HostCall, policy: Policy) -> object:
    """Return what the host is given for a call: the tool's own output if it ran, and otherwise our account."""
    if action is None:
        return ToolMessage(_NOT_RUN, tool_call_id=call_id, name=call.name, status="error")
    our_account = batches.result_message(call_id, call, action, policy)
    if action.status not in ("executed", "failed"):
        return our_account

    own_results = (message for message in tool_results.messages_in(host_call.output) if message.tool_call_id == call_id)
    result = next(own_results, None)
    if result is None:  # such as a `Command` with no message
        return host_call.output if action.status == "executed" and host_call.output else our_account
    if action.status == "executed" and result.status == "error":  # its hook has found that it ran after all
        return our_account
    result.response_metadata = {**result.response_metadata, **our_account.response_metadata}
    if action.call != call:  # the model must read that a person changed the arguments
        result.content = our_account.content
    return host_call.output
