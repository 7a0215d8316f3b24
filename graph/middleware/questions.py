"""Which of our questions a customer's message may answer: the last that they were asked, and only straight after it.

In a graph of several agents, another may pass our question on in its own words. A yes to that counts only if those
words still show what is to be agreed to.
"""

import itertools
import re
from collections.abc import Sequence
from typing import TypedDict

from langchain_core.messages import AIMessage, BaseMessage

from hindgate.core.judging import Question
from hindgate.core.reviews import Review
from hindgate.core.runtime.waiting import in_pool, sql
from hindgate.core.values import Turn
from hindgate.graph.middleware.history import is_reply, is_spoken, note_of
from hindgate.nodes.judge import consult, has_chat_judge
from hindgate.nodes.run import Run
from hindgate.policies.consent import agreement
from hindgate.policies.conversation import speech
from hindgate.policies.replies import reply_text
from hindgate.wiring.parts import Wiring

_QUESTION_MARK = re.compile("[?\uff1f\u061f]+")


class LastQuestion(TypedDict):
    """What the messages say of it. It is noted as a run begins, since other middleware may then summarise them away.

    `review_id` is that of our reply in the last turn, "" if that turn had none or it waited for nothing, and None if
    the messages hold no earlier turn. `retold` is what the customer read last, if it may stand in for our question.
    """

    review_id: str | None
    retold: str


NO_QUESTION = LastQuestion(review_id="", retold="")


def last_question(messages: Sequence[BaseMessage], asked_id: str, thread_id: str) -> LastQuestion:
    """Read the turn before the customer's message, whose id is `asked_id`."""
    earlier = list(itertools.takewhile(lambda message: message.id != asked_id, messages))
    if not any(map(is_spoken, earlier)):
        return LastQuestion(review_id=None, retold="")
    turn = list(itertools.takewhile(lambda message: message.type != "human", reversed(earlier)))
    said_later: list[BaseMessage] = []  # like `turn`, the newest first
    for message in turn:
        note = note_of(message)
        if is_reply(message, thread_id):
            if note.get("late") or not note["review_id"]:
                return NO_QUESTION
            is_retold = any(_may_replace_ours(each, turn) for each in said_later)
            return LastQuestion(review_id=note["review_id"], retold=said_later[0].text if is_retold else "")
        if note.get("outcome") == "confirm":
            return NO_QUESTION
        if is_spoken(message) and message.text.strip():
            said_later.append(message)
    if turn and is_spoken(turn[0]) and not note_of(turn[0]):  # it may be ours, and have lost its metadata
        return LastQuestion(review_id="", retold=turn[0].text)
    return NO_QUESTION


def _may_replace_ours(message: BaseMessage, turn: Sequence[BaseMessage]) -> bool:
    """Whether a message after ours asks something, or comes from an agent that speaks for others, like a supervisor."""
    if _QUESTION_MARK.search(message.text):
        return True
    if any(speech.consent(word) for word in re.findall(r"\w+", message.text)):
        return True
    others_called = any(isinstance(each, AIMessage) and each.tool_calls and not note_of(each) for each in turn)
    return others_called or (bool(message.name) and not note_of(message))


async def review_shown(question: LastQuestion, run: Run, parts: Wiring) -> str | None:
    """Return the id of the review that the customer has just been asked about, "" for none, or None if unknown."""
    if not question["retold"]:
        return question["review_id"]
    for review in await sql(parts.ledger.thread_reviews, run.thread_id, only_open=True):
        if review.kind != "confirm":
            continue
        if _repeats(question["retold"], review, parts):
            return review.id
        if review.id == question["review_id"] and await _rewords(question["retold"], review, run, parts):
            return review.id
    return ""


def _repeats(text: str, review: Review, parts: Wiring) -> bool:
    """Whether the text has our question word for word, and asks nothing after it."""
    _, found, after = text.partition(reply_text.waiting(review.case, parts.policy.wording)[1])
    return bool(found) and not _QUESTION_MARK.search(after)


async def _rewords(text: str, review: Review, run: Run, parts: Wiring) -> bool:
    """Whether the text has every detail of the proposal, and a yes to the text alone would ask for that action."""
    action = review.action
    assert action
    after_our_question = text.partition(parts.policy.wording.confirm)[2]
    if len(_QUESTION_MARK.findall(text)) > 1 or _QUESTION_MARK.search(after_our_question):
        return False
    if not await in_pool("compute", lambda: agreement.shows_proposal(text, action, parts.policy)):
        return False
    is_a_chat_model = run.context.judge and await has_chat_judge(run, parts)
    if not is_a_chat_model and not agreement.keeps_our_words(text, action, parts.policy):
        return False
    if not run.context.judge:
        return True
    exchange = {"dialogue": (Turn(role="assistant", text=text),), "message": "Yes.", "results": ()}
    question = Question(kind="requested", text=action.description)
    consulted = await consult("action", [question], review.case.request.model_copy(update=exchange), (), run, parts)
    return consulted.answers.yes(question) >= parts.policy.thresholds(consulted.thresholds).requested
