"""The host's model step: run nodes until there is a reply, or the host has calls to run or results to store."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import ModelResponse
from langchain_core.messages import AIMessage

from hindgate.adapters.tools import results as tool_results
from hindgate.core.case import Case
from hindgate.graph.middleware import batches, history
from hindgate.graph.middleware.host_model import HostModel
from hindgate.graph.middleware.request import HostRequest, with_action_fields
from hindgate.graph.middleware.steps import Position
from hindgate.nodes.conversation.intake import Thread
from hindgate.policies import routes
from hindgate.policies.conversation.request_fields import with_instructions

_ANSWERED_TOO_EARLY = "Give the answer once the other calls have their results."


async def take(request: HostRequest, model: HostModel, read_thread: Callable[[], Thread]) -> ModelResponse[Any]:
    """Carry the request through one model step, and return the messages that the host is to store.

    Those are calls for the host to run, the results of calls that the gate has stopped, and any reply.
    `read_thread` is called only if the request has yet to begin.
    """
    messages = model.request.state["messages"]
    if request.position:
        position = await request.take_in_results(request.position, messages, final=True)
    else:
        position = await request.begin(read_thread)
    stored_count = batches.count_settled(position.case)
    actions_before = position.case.actions

    # The model's own message for each batch of calls that it writes in this step, by the batch's id.
    models_messages: dict[str, AIMessage] = {}
    while not position.reply and not _is_hosts_turn(position, stored_count, request):
        position = await _take_one_node(request, position, model, models_messages)

    unstored = batches.in_case(position.case)[stored_count:]
    if position.reply and position.case.actions == actions_before:
        unstored = []
    elif position.reply:
        unstored = [batch for batch in unstored if _has_run(batch)]
    calls = batches.messages_update(
        unstored, messages, models_messages, request.parts.policy, replying=bool(position.reply)
    )
    if not position.reply:
        return ModelResponse(calls)
    if own_response := model.response_if_released(position.reply, position.case):
        return ModelResponse([*calls, *own_response.result], own_response.structured_response)
    return ModelResponse([*calls, history.reply_message(position.reply, position.case)])


def _is_hosts_turn(position: Position, stored_count: int, request: HostRequest) -> bool:
    """Return whether to hand back to the host, which has stored the case's first `stored_count` batches of calls."""
    has_unstored_calls = len(batches.in_case(position.case)) > stored_count
    return routes.is_hosts_turn(
        position.next_node, checks_calls=request.checks_calls, has_unstored_calls=has_unstored_calls
    )


def _has_run(batch: batches.Batch) -> bool:
    """Return whether any call of the batch has run, or may have, whether or not it succeeded."""
    return any(action.status in ("executed", "failed", "unknown") for action in batch.actions)


async def _take_one_node(
    request: HostRequest, position: Position, model: HostModel, models_messages: dict[str, AIMessage]
) -> Position:
    """Run the next node, and return the new position. If the model writes calls, add to `models_messages`."""
    node = position.next_node
    model.case = position.case
    position = await request.advance(position, model)
    request.position = position = replace(position, case=batches.with_call_messages(position.case))
    if node != "worker" or not model.response or position.case.failure:
        return position

    case = with_instructions(position.case, await model.instructions_sent())
    if case.written[-1].calls:
        batch = batches.in_case(case)[-1]
        if not model.message.invalid_tool_calls and [call["id"] for call in model.message.tool_calls] == batch.ids:
            models_messages[batch.message.id] = model.storable_message()
        case = _with_hosts_answers(case, batch, model)
    has_prose = model.has_prose or bool(request.run.sent.draft)
    request.position = Position(case, routes.after_hosts_model(case, has_prose=has_prose))
    return request.position


def _with_hosts_answers(case: Case, batch: batches.Batch, model: HostModel) -> Case:
    """Return the case with a failed result for each call of the batch that the host has answered itself.

    Such a call gives a structured answer, either against its schema or beside other calls.
    """
    assert model.response
    for index, call_id in enumerate(batch.ids, batch.start):
        if answer := model.answered_calls.get(call_id):
            fits_schema = model.response.structured_response is not None
            result = _ANSWERED_TOO_EARLY if fits_schema else tool_results.text_of(answer)
            case = with_action_fields(case, index, status="failed", result=result, write=False)
    return case
