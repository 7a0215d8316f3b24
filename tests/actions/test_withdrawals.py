"""A customer takes a request back while it waits for an operator."""

import json

import pytest
from actions.till import DONE, LARGE, OPERATOR

from hindgate.core import ConflictError, Settlement
from hindgate.graph import ScriptedWorker
from support.reviewers import reviewed, write_read


@pytest.fixture
def ledger_url(tmp_path):
    return f"sqlite:///{tmp_path / 'ledger.db'}"


def waiting(shop):
    shop.say()
    return shop.say("yes").review_id


@pytest.mark.parametrize("words", ["Actually, never mind.", "I changed my mind. Please don't pay it."])
def test_a_plain_withdrawal_ends_the_request_and_says_so(till, words):
    shop = till(LARGE)
    id = waiting(shop)
    reply = shop.say(words)

    assert reply.text.startswith("Not done: Pay 60.00")
    assert [call.status for call in reply.calls] == ["dropped"]
    with pytest.raises(ConflictError, match="void"):
        shop.agent.settle(id, "approve", OPERATOR)
    assert shop.paid == []


@pytest.mark.parametrize(
    "words, thread",
    [
        ("My sister has settled the bill.", "t"),
        ("Mejor déjalo, ya no hace falta.", "t"),
        ("Could you scrap that?", "t"),
        ("Can you make it $30?", "t"),
        ("Never mind, but go ahead if it is too late.", "t"),
        ("Never mind.", "another"),
    ],
)
def test_words_that_may_withdraw_it_are_read_before_it_is_approved(till, words, thread):
    shop = till(LARGE)
    id = waiting(shop)
    shop.say(words, thread=thread)

    with pytest.raises(ConflictError, match="seen=1") as refused:
        shop.agent.settle(id, "approve", OPERATOR)
    assert words in str(refused.value) and shop.paid == []
    shop.agent.settle(id, Settlement(type="approve", seen=1), OPERATOR)
    assert shop.paid == [6000]


def test_having_read_one_message_does_not_cover_the_next_and_a_rejection_needs_none(till):
    shop = till(LARGE)
    id = waiting(shop)
    shop.say("It is urgent.")
    shop.say("My sister has settled the bill.")

    with pytest.raises(ConflictError, match=r'written: "My sister.*seen=2'):
        shop.agent.settle(id, Settlement(type="approve", seen=1), OPERATOR)
    assert [call.status for call in shop.agent.settle(id, "reject", OPERATOR).calls] == ["rejected"]


def test_a_withdrawal_at_the_end_of_a_long_message_is_heard(till):
    shop = till(LARGE)
    id = waiting(shop)
    shop.say("Thanks. " * 300 + "Never mind.")

    assert shop.agent.review(id).status == "void"


def test_thanks_and_questions_are_shown_and_hold_nothing_up(till):
    shop = till(LARGE)
    id = waiting(shop)
    said = ["Ok, thanks!", "Hello. How long will it take?"]
    for words in said:
        shop.say(words)

    assert [message.text for message in shop.agent.review(id).later] == said
    shop.agent.settle(id, "approve", OPERATOR)
    assert shop.paid == [6000]


def test_another_customers_words_do_not_reach_the_review(till):
    shop = till(LARGE)
    id = waiting(shop)
    shop.say("Never mind.", thread="bobs", user="bob")

    assert shop.agent.review(id).later == ()


@pytest.mark.parametrize(
    "answer, status, doubtful",
    [
        ({"q1": 0.98, "q2": 0.01}, "void", True),
        ({"q1": 0.5, "q2": 0.5}, "open", True),
        ({"q1": 0, "q2": 1}, "open", False),
    ],
)
def test_a_chat_judge_reads_the_message_in_any_language(till, answer, status, doubtful):
    judge = ScriptedWorker(write_read(), json.dumps(answer), reviewed("talk"))
    shop = till(LARGE, DONE, judge=judge)
    id = waiting(shop)
    shop.say("Hat sich erledigt.")

    review = shop.agent.review(id)
    assert (review.status, review.later[0].doubtful) == (status, doubtful)
    assert "Pay 60.00" in judge.calls[1][-1].text


def test_a_review_keeps_a_bounded_number_of_messages_and_the_doubtful_one_among_them(till):
    shop = till(LARGE)
    review = shop.agent.review(waiting(shop)).with_later("Stop", doubtful=True)
    for _ in range(50):
        review = review.with_later("Any news?", doubtful=False)

    assert (len(review.later), review.later[0].text, review.later[-1].number) == (20, "Stop", 51)
