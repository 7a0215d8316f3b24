"""Finding which of our questions a customer's message may answer: the last one, and only straight after it.

Our question is recognised by its note, or by its text if a client or a graph has dropped the note.
In a graph of several agents, another may pass our question on in its own words. A yes to that
counts only if those words still show what is to be agreed to.
"""

import itertools
import re
from collections.abc import Sequence
from typing import TypedDict

from langchain_core.messages import AIMessage, BaseMessage

from hindgate.core.actions import Action
from hindgate.core.judging import Question
from hindgate.core.reviews import Review
from hindgate.core.runtime.waiting import in_pool, sql
from hindgate.core.values import Turn
from hindgate.graph.middleware.history import is_reply, is_spoken, note_of
from hindgate.nodes.judge import consult, has_chat_judge
from hindgate.nodes.run import Run
from hindgate.policies.consent import agreement
from hindgate.policies.conversation import speech
from hindgate.policies.policy import Policy
from hindgate.policies.replies import reply_text
from hindgate.wiring.parts import Wiring

_QUESTION_MARK = re.compile("[?\uff1f\u061f]+")  # Latin, full-width or Arabic


class LastQuestion(TypedDict):
    """What the messages show of the question that the customer was last asked.

    It is stored in the state as a run begins, since other middleware may then summarise them away.

    Attributes:
        review_id: The review on which our reply in the last turn waits. "" if that turn had no such
            reply, and None if the messages hold no earlier turn.
        retold: The text that the customer read last, if it may stand in for our question.
    """

    review_id: str | None
    retold: str


NO_QUESTION = LastQuestion(review_id="", retold="")


def last_question(messages: Sequence[BaseMessage], asked_id: str, thread_id: str) -> LastQuestion:
    """Return what the customer was asked in the turn before their message, whose id is `asked_id`."""
    earlier = list(itertools.takewhile(lambda message: message.id != asked_id, messages))
    if not any(is_spoken(message) for message in earlier):
        return LastQuestion(review_id=None, retold="")

    # Both lists have the newest message first.
    turn = list(itertools.takewhile(lambda message: message.type != "human", reversed(earlier)))
    spoken_after_ours: list[BaseMessage] = []
    for message in turn:
        note = note_of(message)
        if is_reply(message, thread_id):
            if note.get("late") or not note["review_id"]:
                return NO_QUESTION
            is_retold = any(_may_replace_our_question(later, turn) for later in spoken_after_ours)
            return LastQuestion(review_id=note["review_id"], retold=spoken_after_ours[0].text if is_retold else "")
        if note.get("outcome") == "confirm":  # another agent has asked a question of its own since
            return NO_QUESTION
        if is_spoken(message) and message.text.strip():
            spoken_after_ours.append(message)

    if turn and is_spoken(turn[0]) and not note_of(turn[0]):  # it may be ours, and have lost its note
        return LastQuestion(review_id="", retold=turn[0].text)
    return NO_QUESTION


def _may_replace_our_question(message: BaseMessage, turn: Sequence[BaseMessage]) -> bool:
    """Return whether the customer's yes may be meant for this message, which came after ours in the turn.

    It may if the message has a question mark or a word of consent, or comes from an agent that
    speaks for others, like a supervisor.
    """
    if _QUESTION_MARK.search(message.text):
        return True
    if any(speech.consent(word) for word in re.findall(r"\w+", message.text)):
        return True
    has_other_agents_calls = any(
        isinstance(other, AIMessage) and other.tool_calls and not note_of(other) for other in turn
    )
    is_another_agents = bool(message.name) and not note_of(message)
    return has_other_agents_calls or is_another_agents


async def shown_review_id(question: LastQuestion, run: Run, parts: Wiring) -> str | None:
    """Return the id of the review that the customer has just been asked about, "" for none, or None if unknown."""
    retold = question["retold"]
    if not retold:
        return question["review_id"]
    for review in await sql(parts.ledger.thread_reviews, run.thread_id, only_open=True):
        if review.kind != "confirm":
            continue
        if _quotes_our_question(retold, review, parts):
            return review.id
        if review.id == question["review_id"] and await _rewords_our_question(retold, review, run, parts):
            return review.id
    return ""


def _quotes_our_question(text: str, review: Review, parts: Wiring) -> bool:
    """Return whether the text has the review's question word for word, and asks nothing after it."""
    our_question = reply_text.needed_review(review.case, parts.policy.wording_for(review.case.request)).text
    _, quotation, rest = text.partition(our_question)
    return bool(quotation) and not _QUESTION_MARK.search(rest)


async def _rewords_our_question(text: str, review: Review, run: Run, parts: Wiring) -> bool:
    """Return whether the text asks only the review's question, in other words.

    It must have every detail of each action, in our order, so that a number picks the same one. A
    yes to the text alone must ask for those actions.
    """
    policy = parts.policy
    wording = policy.wording_for(review.case.request)
    _, _, after_our_question = text.partition(wording.confirm if len(review.actions) == 1 else wording.confirm_several)
    asks_something_else = len(_QUESTION_MARK.findall(text)) > 1 or _QUESTION_MARK.search(after_our_question)
    if asks_something_else:
        return False
    if not await in_pool("compute", lambda: _shows_in_order(text, review.actions, policy)):
        return False
    judge_is_a_chat_model = run.context.judge and await has_chat_judge(run, parts)
    keeps_our_words = all(agreement.keeps_our_words(text, action, policy) for action in review.actions)
    if not judge_is_a_chat_model and not keeps_our_words:
        return False
    if not run.context.judge:
        return True

    exchange = {"dialogue": (Turn(role="assistant", text=text),), "message": "Yes.", "results": ()}
    request = review.case.request.model_copy(update=exchange)
    questions = [Question(kind="requested", text=action.description) for action in review.actions]
    consulted = await consult("action", questions, request, (), run, parts)
    threshold = policy.thresholds(consulted.thresholds).requested
    return all(consulted.answers.chance_of_yes(question) >= threshold for question in questions)


def _shows_in_order(text: str, actions: Sequence[Action], policy: Policy) -> bool:
    """Return whether the text shows every action, and none in full on a line before an earlier one is."""
    lines = text.splitlines()
    line_counts = []
    for action in actions:
        counts = range(1, len(lines) + 1)
        enough = (count for count in counts if agreement.shows_proposal("\n".join(lines[:count]), action, policy))
        line_counts.append(next(enough, 0))
    return all(line_counts) and line_counts == sorted(line_counts)
