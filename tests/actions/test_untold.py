"""A write that the customer has not heard of makes the next one with that tool wait for their yes."""

import pytest
from actions.till import ALICE, PAY, TIP, pay

from hindgate.core import Call

OTHER_TIP = Call(name="tip", args={"account": "a1", "cents": 200})
ON_TOP = "on top of what is already done"


@pytest.fixture
def ledger_url(tmp_path):
    return f"sqlite:///{tmp_path / 'ledger.db'}"


def die_once_recorded(shop):
    def stop():
        raise KeyboardInterrupt

    shop.once_recorded(stop)


def test_two_writes_of_one_attempt_need_no_yes(till):
    shop = till(TIP, OTHER_TIP)

    assert (shop.say().outcome, shop.paid) == ("answered", [100, 200])


def test_a_write_of_an_earlier_attempt_counts_even_after_recovery_has_told_the_feed(till):
    first = till(TIP)
    die_once_recorded(first)
    with pytest.raises(KeyboardInterrupt):
        first.agent.ask("Tip them.", **ALICE, thread_id="t", request_id="r1")
    shop = till(OTHER_TIP)
    shop.agent.recover()
    assert shop.ledger.untold_effects() == []

    reply = shop.agent.ask("Tip them.", **ALICE, thread_id="t", request_id="r1")

    assert (reply.outcome, ON_TOP in reply.text, shop.paid) == ("confirm", True, [100])


def test_a_write_before_a_review_was_told_by_the_reply_that_opened_it(till):
    shop = till(TIP, PAY, OTHER_TIP)
    assert "Done: Tip:" in shop.say().text

    assert (shop.say("yes").outcome, shop.paid) == ("answered", [100, 1000, 200])


def test_a_write_that_followed_a_yes_and_then_died_counts_when_the_yes_is_sent_again(till):
    first = till(PAY)
    first.say()
    die_once_recorded(first)
    with pytest.raises(KeyboardInterrupt):
        first.agent.ask("yes", **ALICE, thread_id="t", request_id="r2")
    shop = till(pay(1100))
    shop.ledger.mark_told([effect.key for effect in shop.ledger.untold_effects()])

    reply = shop.agent.ask("yes", **ALICE, thread_id="t", request_id="r2")

    assert (reply.outcome, ON_TOP in reply.text, shop.paid) == ("confirm", True, [1000])


def test_a_worker_that_proposes_a_told_write_again_after_a_review_has_lost_track_of_it(till):
    shop = till(TIP, PAY, TIP, OTHER_TIP)
    shop.say()

    reply = shop.say("yes")

    assert (reply.outcome, ON_TOP in reply.text, shop.paid) == ("confirm", True, [100, 1000])
