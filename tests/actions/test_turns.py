"""One scope's writes take turns, and a retried request carries on from what its first attempt did."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial

import psutil
import pytest
from actions import children
from actions.till import ALICE, DONE, OPERATOR, PAY, TIP, Till, pay, policy
from langchain_core.messages import HumanMessage

from hindgate.core import Call, ConflictError, HindgateError, InputError, ProviderError
from hindgate.core.runtime.waiting import blocking_context, locked
from hindgate.evals.benchmarks.faults.outages import Relay
from support.polling import poll_until

OTHER_TIP = Call(name="tip", args={"account": "a 1", "cents": 100})


class Died(BaseException):
    """Nothing in the product catches it, so the request stops where it is."""


def dies(*_):
    raise Died


def together(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return [each.result() for each in [pool.submit(call) for call in calls]]


def race(shops, *calls):
    """Run two calls at once. The first to reach its tool stops there until the other is refused the turn, or ends."""
    rival_stopped = threading.Event()

    @contextmanager
    def take_turn(ledger, *args):
        try:
            with type(ledger).take_turn(ledger, *args) as turn:
                yield turn
        except ConflictError:
            rival_stopped.set()
            raise

    def run(call):
        try:
            return call()
        finally:
            rival_stopped.set()

    for shop in shops:
        shop.ledger.take_turn = partial(take_turn, shop.ledger)
        shop.before = lambda: rival_stopped.wait(30)
    return together(*(partial(run, call) for call in calls))


def owned_until_spent(shop):
    def records(call, scope):
        spent = sum(shop.paid)
        return {"name": "Savings", "owner": "alice" if spent < shop.account["cents"] else "nobody", "cents": 10**6}

    return records


@pytest.mark.parametrize("amounts", [(100, 100), (100, 200)])
def test_simultaneous_writes_on_two_replicas_see_each_others_effects(till, amounts):
    books = till()
    shops = [till(records=owned_until_spent(books)) for _ in amounts]
    for done in range(1, 5):
        books.account["cents"] = sum(books.paid) + 1  # room for one more
        tips = [pay(cents + done).args for cents in amounts]
        calls = [partial(shop.agent.act, "tip", args, **ALICE) for shop, args in zip(shops, tips, strict=True)]
        race(shops, *calls)
        assert len(books.paid) == done


def test_simultaneous_writes_that_are_all_allowed_all_run(till):
    shop = till(records=lambda *_: {"owner": "alice", "spent": sum(shop.paid)})
    replies = together(*(lambda n=n: shop.agent.act("tip", pay(n).args, **ALICE) for n in range(1, 7)))
    assert ([r.calls[0].status for r in replies], sorted(shop.paid)) == (["executed"] * 6, [1, 2, 3, 4, 5, 6])


def test_two_confirmations_settled_together_pay_once(till):
    books = till()
    books.account["cents"] = 1
    shop = till(records=owned_until_spent(books))
    asked = [shop.agent.act("pay", pay(cents).args, **ALICE).review_id for cents in (100, 200)]
    replies = race([shop], *(lambda id=id: shop.agent.settle(id, "approve", "alice") for id in asked))
    assert (len(shop.paid), sorted(reply.calls[0].status for reply in replies)) == (1, ["denied", "executed"])


def test_another_scope_does_not_wait_for_a_slow_write(till):
    shop = till(records=lambda call, scope: {"owner": scope.user})
    started, finish = threading.Event(), threading.Event()
    shop.before = lambda: started.is_set() or (started.set(), finish.wait(30))
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(shop.agent.act, "tip", TIP.args, **ALICE)
        assert started.wait(30)
        assert (shop.agent.act("tip", pay(7).args, user="bob").text, slow.done()) == ("Paid 7.", False)
        finish.set()


@pytest.mark.parametrize("moment", ["finish_review", "store_reply"])
def test_a_retried_yes_is_not_taken_for_the_next_proposal(till, monkeypatch, moment):
    shop = till(PAY, pay(4000))
    shop.say()
    with monkeypatch.context() as patched, pytest.raises(Died):
        patched.setattr(shop.ledger, moment, dies)
        shop.agent.ask("yes", **ALICE, thread_id="t", request_id="r2")
    again = till(pay(4000)).agent.ask("yes", **ALICE, thread_id="t", request_id="r2")
    assert (again.outcome, "Pay 40.00" in again.text, shop.paid) == ("confirm", True, [1000])
    assert (shop.say("yes").outcome, shop.paid) == ("answered", [1000, 4000])


def test_a_retried_yes_gets_the_answer_that_was_lost(till, monkeypatch):
    shop = till(PAY, DONE, PAY)
    shop.say()
    monkeypatch.setattr(shop.ledger, "store_reply", lambda *_: None)
    first, again = (shop.agent.ask("yes", **ALICE, thread_id="t", request_id="r2") for _ in range(2))
    assert (again, shop.paid, len(shop.worker.calls)) == (first, [1000], 2)


def test_a_yes_sent_twice_at_once_is_not_taken_for_the_next_proposal(till):
    shop = till(PAY, pay(4000))
    shop.say()
    tries, take = threading.Semaphore(0), shop.ledger.threads._take
    shop.ledger.threads._take = lambda *given: take(*given) or tries.release()
    shop.before = lambda: tries.acquire(timeout=30)  # until the second yes has found the thread busy
    first, second = together(lambda: shop.say("yes"), lambda: shop.say("yes"))
    assert (first.review_id, first.outcome, shop.paid) == (second.review_id, "confirm", [1000])


@pytest.mark.parametrize("request_id", ["r1", "a new one"])
def test_a_retry_shows_the_worker_what_ran_and_cannot_repeat_it_in_other_words(till, request_id):
    first = till(TIP)
    first.once_recorded(dies)
    with pytest.raises(Died):
        first.agent.ask("Tip them.", **ALICE, thread_id="t", request_id="r1")
    second = till(OTHER_TIP)
    again = second.agent.ask("Tip them.", **ALICE, thread_id="t", request_id=request_id)
    assert (again.outcome, "on top of what is already done" in again.text, second.paid) == ("confirm", True, [100])
    assert request_id != "r1" or second.results[-1].endswith("] Paid 100.")


def test_a_write_that_a_retry_has_to_start_again_is_not_repeated_in_other_words(till):
    first = till(TIP, hook=True)
    first.before = dies
    with pytest.raises(Died):
        first.agent.ask("Tip them.", **ALICE, thread_id="t", request_id="r1")
    second = till(OTHER_TIP, hook=True)
    again = second.agent.ask("Tip them.", **ALICE, thread_id="t", request_id="r1")
    assert (again.outcome, second.paid) == ("confirm", [100])


def test_a_write_that_an_operator_vouched_for_is_not_repeated_in_other_words(till):
    shop = till(TIP, OTHER_TIP)
    shop.after = lambda: 1 / 0
    first, second = shop.say(), shop.agent.act("tip", TIP.args, **ALICE)
    shop.after = lambda: None
    shop.agent.settle(second.review_id, "approve", OPERATOR)  # its reply tells of the write
    assert (shop.agent.settle(first.review_id, "approve", OPERATOR).outcome, shop.paid) == ("confirm", [100])


def test_a_message_sent_twice_at_once_cannot_be_carried_out_twice_in_other_words(till):
    shop = till(TIP, DONE, OTHER_TIP)
    tries, take = threading.Semaphore(0), shop.ledger.threads._take
    shop.ledger.threads._take = lambda *given: take(*given) or tries.release()
    shop.before = lambda: tries.acquire(timeout=30)
    assert ({reply.outcome for reply in together(shop.say, shop.say)}, shop.paid) == ({"answered", "confirm"}, [100])


def test_a_request_that_comes_twice_is_no_consent_to_its_own_proposal(till):
    shop = till(PAY)
    first, again = (shop.say("Please go ahead and pay it now.") for _ in range(2))
    assert (again.review_id, shop.paid) == (first.review_id, [])


def test_a_yes_that_was_refused_as_busy_is_not_taken_for_the_next_proposal(till):
    shop = till(PAY, pay(4000), policy=policy(thread_wait_seconds=0))
    shop.say()

    def second_click():
        return shop.agent.ask("yes", **ALICE, thread_id="t", request_id="r3")

    def refused():
        with pytest.raises(ConflictError):
            second_click()

    shop.before = refused
    shop.say("yes")
    assert (second_click().outcome, shop.paid) == ("confirm", [1000])


def test_a_message_sent_again_under_its_id_is_no_answer_to_its_own_question(till):
    shop = till(PAY, pay(4000))

    def send(text, id):
        return shop.invoke({"messages": [HumanMessage(text, id=id)]})["text"]

    assert (send("Pay my bill.", "m1"), shop.paid) == (send("Pay my bill.", "m1"), [])
    with pytest.raises(InputError, match="no message to answer"):
        send("What is my balance?", "m1")
    assert (send("yes", "m2"), shop.paid) == (send("yes", "m2"), [1000])
    assert (send("yes", "m3"), shop.paid) == (DONE, [1000, 4000])


@pytest.mark.parametrize(("then", "paid"), [("yes", [1000]), ("No, do not pay it after all.", [])])
def test_a_yes_that_ended_in_an_error_gives_way_to_the_next_message(till, then, paid):
    till(PAY).say()
    with pytest.raises(ProviderError, match="records"):
        till(records=lambda *_: 1 / 0).say("yes")
    shop = till()
    reply = shop.say(then)
    shop.agent.recover()
    assert (shop.paid, reply.text.startswith("Not done")) == (paid, not paid)


def test_a_yes_that_carried_on_another_and_failed_is_not_taken_for_the_next_proposal(till):
    till(PAY).say()
    for id in ("first", "second"):
        with pytest.raises(ProviderError, match="records"):
            till(records=lambda *_: 1 / 0).agent.ask("yes", **ALICE, thread_id="t", request_id=id)
    shop = till(pay(4000))
    shop.agent.recover()
    assert (shop.agent.ask("yes", **ALICE, thread_id="t", request_id="second").outcome, shop.paid) == (
        "confirm",
        [1000],
    )


def test_a_call_from_code_can_be_retried_by_its_id(till):
    shop = till()
    first, again = (shop.agent.act("tip", TIP.args, **ALICE, request_id="r1") for _ in range(2))
    assert (again, shop.paid) == (first, [100])
    with pytest.raises(ConflictError):
        shop.agent.act("tip", OTHER_TIP.args, **ALICE, request_id="r1")


def test_a_tool_that_outlasts_its_time_holds_the_turn_and_its_result_is_told(till):
    shop = till(policy=policy(tool_seconds=0.3, thread_wait_seconds=0.1), records=lambda *_: shop.account)
    wake, finished = threading.Event(), threading.Event()
    shop.before, shop.after = lambda: wake.wait(30), finished.set
    held = shop.agent.act("tip", TIP.args, **ALICE)
    shop.agent.settle(held.review_id, "reject", OPERATOR)  # they looked too early
    with pytest.raises(ConflictError, match="still running"):
        shop.agent.act("tip", TIP.args, **ALICE)
    wake.set()
    with blocking_context(locked(lambda: shop.ledger.take_turn(shop.agent.review(held.review_id).scope, 30), 30)):
        shop.agent.recover()
    assert (shop.paid, shop.agent.events()[-1].reply.calls[0].status) == ([100], "executed")


@pytest.fixture
def outage(postgres_url):
    with closing(Relay(postgres_url)) as relay:
        yield relay


@pytest.mark.parametrize("machines", ["one", "two", "two, and the tool is out of time"])
def test_a_write_is_not_run_again_while_its_replica_is_cut_off(tmp_path, postgres_url, outage, machines):
    options = {"hook": True, "lease": 0.4, "policy": policy(tool_seconds=1 if "time" in machines else 60)}
    cut_off, other = (Till(tmp_path, url, PAY, **options) for url in (outage.url, postgres_url))
    if machines != "one":
        other.ledger.db.lock_folder = tmp_path
    review_id, running, finish = cut_off.say().review_id, threading.Event(), threading.Event()
    cut_off.before = lambda: (running.set(), finish.wait(60))

    def is_found_unknown():
        other.agent.recover()
        return other.ledger.unknown_effects() and ("time" not in machines or other.agent.reviews())

    def is_settled():
        other.agent.recover()
        return not other.ledger.unknown_effects() and not other.agent.reviews()

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(cut_off.agent.settle, review_id, "approve", "alice")
        assert running.wait(30)
        outage.set_down(True)
        poll_until(is_found_unknown)  # the lease runs out by PostgreSQL's clock
        other.agent.recover()
        assert other.paid == []
        outage.set_down(False)
        finish.set()
        assert first.result().calls[0].status in ("executed", "unknown")
    poll_until(is_settled)
    assert other.paid == [1000]


def test_with_the_database_away_after_a_write_the_customer_still_gets_a_receipt(tmp_path, postgres_url, outage):
    shop, other = Till(tmp_path, outage.url, TIP, lease=0.4), Till(tmp_path, postgres_url)
    shop.after = lambda: outage.set_down(True)
    reply = shop.say()
    assert (reply.text.startswith("Done: Tip:"), reply.calls[0].status) == (True, "executed")
    for call in (shop.say, shop.agent.recover, shop.agent.events, lambda: shop.state):
        with pytest.raises(HindgateError):
            call()
    outage.set_down(False)
    with blocking_context(
        locked(lambda: other.ledger.take_turn(other.ledger.threads.scope("t"), 30), 30)
    ):  # the fate is on record before the turn ends
        assert other.ledger.unknown_effects() == []


def test_a_frozen_replica_does_not_keep_the_audit_log_locked(tmp_path, postgres_url, processes):
    other, frozen = (
        Till(tmp_path, postgres_url),
        processes.Process(target=children.freeze_in_a_commit, args=(tmp_path, postgres_url)),
    )
    frozen.start()
    try:
        poll_until(lambda: psutil.Process(frozen.pid).status() == psutil.STATUS_STOPPED, 120)
        assert other.say("Hello.", thread="bob's", user="bob").outcome == "answered"
    finally:
        frozen.kill()
        other.close()
