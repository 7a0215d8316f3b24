"""Ending a request whose host has stopped with no reply of ours.

A `return_direct` tool ends the host so, and so can other middleware, such as a limit on calls.
"""

from collections.abc import Sequence

from langchain_core.messages import BaseMessage, ToolMessage

from hindgate.core.case import Case
from hindgate.graph.middleware import direct_results, history
from hindgate.graph.middleware.request import HostRequest
from hindgate.graph.middleware.steps import Position
from hindgate.nodes.conversation.intake import Thread
from hindgate.nodes.replies.delivery import send
from hindgate.policies import routes
from hindgate.policies.actions import receipts
from hindgate.policies.replies import reply_text


async def take(
    request: HostRequest, messages: Sequence[BaseMessage], *, ends_directly: bool, reviews_replies: bool
) -> list[BaseMessage]:
    """End the request, and return the messages that the host must still add for the customer.

    Args:
        ends_directly: The last calls were all of `return_direct` tools.
        reviews_replies: The middleware checks replies.
    """
    if not request.position:
        return await _end_unstarted(request) if request.run.continued_review else []
    position = await request.take_in_results(request.position, messages, final=True)
    case = position.case
    last = messages[-1]
    result = last if ends_directly and isinstance(last, ToolMessage) else None
    needs_review = bool(result and reviews_replies and direct_results.needs_review(result, case, request.parts.policy))

    next_node = routes.after_host_ended(
        case, position.next_node, returns_directly=result is not None, needs_review=needs_review
    )
    if next_node in ("hold", "receipt"):
        return _reply_as_list(await request.advance(Position(case, next_node)))
    if next_node == "review":
        position = await _review(request, Position(_with_draft(case, last.text), next_node))
        if position.next_node != "release":
            withheld = last.model_copy(update={"content": direct_results.WITHHELD, "artifact": None})
            return [withheld, *_reply_as_list(await request.advance(position))]
        case = position.case

    position = await _release(request, case, last.text)
    adds_to_the_result = result is not None and position.reply is not None and position.reply.text != last.text
    return _reply_as_list(position) if adds_to_the_result or request.run.sent.text else []


def _reply_as_list(position: Position) -> list[BaseMessage]:
    """Return the position's reply as a list of one message, or an empty list if it has none."""
    return [history.reply_message(position.reply, position.case)] if position.reply else []


def _with_draft(case: Case, draft: str) -> Case:
    return case.model_copy(update={"draft": draft, "drafts": (*case.drafts, draft)})


async def _review(request: HostRequest, position: Position) -> Position:
    """Take a draft through review, and return the position after it. The draft cannot be revised any more."""
    while position.next_node in routes.REVIEW_NODES:
        position = await request.advance(position)
    return Position(position.case, routes.without_revision(position.next_node))


async def _release(request: HostRequest, case: Case, text: str) -> Position:
    """End the request with the host's last text as its reply, after a line for each write before the last call."""
    policy = request.parts.policy
    without_last_call = case.model_copy(update={"actions": case.actions[:-1]})
    reply = reply_text.build_reply(
        case, "answered", receipts.prepend_receipt(text, without_last_call, policy.wording_for(case.request)), policy
    )
    return request.apply("release", case, await send(reply, case, request.run, request.parts))


async def _end_unstarted(request: HostRequest) -> list[BaseMessage]:
    """End a request whose host stopped before its model step, though a person's decision was to be carried out.

    Return the reply as a list of one message, or an empty list if there is none.
    """
    # An empty thread will do, since the case comes from the review.
    position = await request.begin(Thread)
    if not position.reply:
        position = await request.advance(position)
    if not position.reply:
        next_node = routes.after_decision_without_host(position.next_node)
        position = await request.advance(Position(position.case, next_node))
    return _reply_as_list(position)
