"""The writes of one message are put to the customer together, who agrees to all or to some."""

import json
from datetime import timedelta

import pytest
from actions.till import ALICE, BALANCE, DONE, OPERATOR, THREAD, TIP, pay
from langgraph.types import Command

from hindgate.core import Action, Call, InputError, ProviderError, Settlement
from hindgate.graph import ScriptedWorker
from hindgate.policies.consent import selections
from support.reviewers import objection, reviewed, write_read

THREE = [pay(1000), pay(2000), pay(3000)]
ASK = "From a1, pay 10.00, 20.00 and 30.00, or else 15.00, 60.00 or 70.00, and tip 1.00."
TALK = reviewed("talk")


class Killed(BaseException):
    """Ends a request where it stands, with no receipt."""


@pytest.fixture
def ledger_url(tmp_path):
    return f"sqlite:///{tmp_path / 'ledger.db'}"


def statuses(reply):
    return [call.status for call in reply.calls]


def changing_record(shop):
    """Makes the account's version a digest, so that each payment changes it."""
    del shop.account["version"]
    return shop


def test_one_yes_runs_them_all_though_each_changes_the_record(till):
    shop = changing_record(till(THREE))
    question = shop.say(ASK)
    assert question.text.splitlines()[:3] == [f"{n}. Pay {n}0.00 from Savings." for n in (1, 2, 3)]
    assert [action.call for action in shop.agent.review(question.review_id).actions] == THREE

    reply = shop.say("Yep, all three please")
    assert (reply.outcome, statuses(reply), shop.paid) == ("answered", ["executed"] * 3, [1000, 2000, 3000])
    assert len({row["key"] for row in shop.rows}) == 3


def test_a_declined_write_does_not_run_even_if_the_worker_proposes_it_again(till):
    shop = changing_record(till(THREE, pay(2000)))
    shop.say(ASK)
    reply = shop.say("1 and 3")
    assert (statuses(reply), shop.paid) == (["executed", "rejected", "executed", "denied"], [1000, 3000])


def test_a_no_declines_them_all_and_another_message_drops_them_all(till):
    shop = till(THREE, DONE, THREE)
    shop.say(ASK)
    assert statuses(shop.say("No")) == ["rejected"] * 3
    shop.say(ASK)
    assert shop.say("What time is it?").text.count("Not done: Pay") == 3
    assert shop.paid == []


@pytest.mark.graph_only
def test_without_a_chat_judge_a_choice_in_words_runs_nothing(till):
    for thread, answer in enumerate(["Yes, do the top one", "Да, первый", "Yes, both", "Yes, all, but 15.00 each"]):
        shop = till(THREE)
        shop.say(ASK, str(thread))
        shop.say(answer, str(thread))
        assert shop.paid == [], answer
    assert shop.say("Sounds good, thanks", "0").outcome == "answered"  # the question was put again
    assert shop.paid == [1000, 2000, 3000]


@pytest.mark.graph_only
@pytest.mark.parametrize(
    "answer, chances, paid",
    [
        ("Ugh. Fine, but skip the middle one.", [1, 0, 0, 1, 1, 0], [1000, 3000]),
        ("The first, and split the second in two.", [1, 0, 0, 0, 0, 1], []),
        ("Fine, and 15.00 for the second.", None, []),
    ],
)
def test_a_chat_judge_reads_a_choice_in_words(till, answer, chances, paid):
    reading = [json.dumps({f"q{number}": chance for number, chance in enumerate(chances, 1)})] if chances else []
    judge = ScriptedWorker(*[write_read()] * 3, *reading, TALK)
    shop = till(THREE, judge=judge)
    shop.say(ASK)
    assert '"cents":1000' in judge.calls[1][-1].text.partition("# Calls that will run first")[2]
    shop.say(answer)
    assert (shop.paid, judge.steps) == (paid, [])


@pytest.mark.graph_only
def test_a_yes_beside_part_of_the_list_is_no_yes_to_all(till):
    shop = till(THREE)
    first, second, third, _ = shop.say(ASK).text.splitlines()
    for answer in [f"> {second}\nYes", f"Yes\n\n{second}", f"> {first}\nyes\n> {second}\n> {third}"]:
        assert (shop.say(answer).outcome, shop.paid) == ("confirm", []), answer
    shop.say(f"Yes\n\n> {first}\n> {second}\n> {third}")
    assert shop.paid == [1000, 2000, 3000]


def test_the_customer_hears_of_the_writes_that_the_worker_does_not_propose_again(till):
    shop = till(THREE, [pay(1000), pay(3000)], [pay(1500), pay(3000)])
    shop.say(ASK)
    assert shop.say("Skip the second").text.startswith("Not done: Pay 20.00 from Savings.\n\n1. Pay 10.00")
    assert shop.say("Make the first 15.00").text.startswith("1. Pay 15.00")


def test_the_customer_hears_of_the_writes_that_waited_behind_a_withdrawn_one(till):
    shop = till([pay(6000), pay(1000)])
    shop.say(ASK)
    shop.say("yes")
    assert shop.say("Never mind").text.splitlines()[:2] == [f"Not done: Pay {n}0.00 from Savings." for n in (6, 1)]


def test_only_writes_that_need_a_yes_and_may_run_are_listed(till):
    shop = till([BALANCE, pay(1000), pay(1000), TIP, pay(20000), pay(2000)])
    lines = shop.say(f"{ASK} Or 200.00.").text.splitlines()
    assert lines[:-1] == ["1. Pay 10.00 from Savings.", "2. Pay 20.00 from Savings."]
    assert shop.say("yes").outcome == "answered"
    assert shop.paid == [1000, 100, 2000]


@pytest.mark.graph_only
@pytest.mark.parametrize("second_reading", [write_read(objection("mismatch", "pay 10.00")), ConnectionError("away")])
def test_a_write_that_the_judge_stops_or_fails_on_shares_no_yes(till, second_reading):
    shop = till(THREE[:2], judge=ScriptedWorker(write_read(), *[second_reading] * 8))
    assert "20.00" not in shop.say(ASK).text
    shop.say("yes")
    assert shop.paid == [1000]


def test_each_is_checked_afresh_and_the_rest_are_asked_again_when_one_is_stopped(till):
    shop = till([pay(3000), pay(2000), pay(1000)])
    shop.account["cents"] = 4500
    shop.say(ASK)
    again = shop.say("yes")
    assert again.text.splitlines()[:3] == [
        "Done: Pay 30.00 from Savings.",
        "Not done: Pay 20.00 from Savings.",
        "Pay 10.00 from Savings.",
    ]
    assert (again.outcome, shop.paid) == ("confirm", [3000])
    shop.say("yes")
    assert shop.paid == [3000, 1000]


def test_a_record_that_changed_before_the_yes_has_all_asked_again_and_the_last_answer_holds(till):
    shop = till(THREE, pay(1000))
    shop.say(ASK)
    shop.account["version"] = 2
    assert (statuses(shop.say("yes")), shop.paid) == (["waiting"] * 3, [])
    shop.account["version"] = 1
    assert (statuses(shop.say("no")), shop.paid) == (["rejected"] * 3 + ["denied"], [])


@pytest.mark.graph_only
@pytest.mark.parametrize("with_ids", [False, True])
def test_a_change_to_a_later_writes_own_record_has_it_asked_again(till, with_ids):
    versions = {"a1": 1, "a2": 1}

    def records(call, _):
        account = call.args["account"]
        ids = {"customer_id": "c1", "account": {"id": account}} if with_ids else {}
        return {**ids, "name": account, "owner": "alice", "cents": 9000, "version": versions[account]}

    shop = till([pay(1000), Call(name="pay", args={"account": "a2", "cents": 2000})], records=records)
    shop.say(f"{ASK} Use a2 for the second.")
    versions["a2"] = 2
    assert (statuses(shop.say("yes")), shop.paid) == (["executed", "waiting"], [1000])


@pytest.mark.parametrize("customer_writes", [False, True])
def test_the_yes_outlasts_an_operators_review_unless_the_customer_writes_meanwhile(till, customer_writes):
    shop = till([pay(6000), pay(1000)])
    shop.say(ASK)
    review_id = shop.say("yes").review_id
    if customer_writes:
        shop.say("Thanks")
    shop.ahead = timedelta(hours=3)
    reply = shop.agent.settle(review_id, {"type": "approve", "seen": 1}, OPERATOR)
    assert (reply.outcome, shop.paid) == (("confirm", [6000]) if customer_writes else ("answered", [6000, 1000]))


def test_a_button_approves_some(till):
    shop = till(THREE)
    review_id = shop.say(ASK).review_id
    with pytest.raises(InputError, match="has no call 4; it lists 3"):
        shop.agent.settle(review_id, {"type": "approve", "only": [2, 4]}, "alice")
    with pytest.raises(InputError, match="only"):
        shop.agent.settle(review_id, {"type": "approve", "only": [True, True]}, "alice")
    for _ in range(2):
        reply = shop.agent.settle(review_id, Settlement(type="approve", only=[2]), "alice")
    assert (statuses(reply), shop.paid) == (["rejected", "executed", "rejected"], [2000])


@pytest.mark.graph_only
def test_a_resume_decides_each_in_order_and_a_call_with_no_decision_is_asked_again(till):
    shop = till([*THREE, pay(7000)])
    [interrupt] = shop.invoke({"messages": [("user", ASK)]})["__interrupt__"]
    assert [request["args"]["cents"] for request in interrupt.value["action_requests"]] == [1000, 2000, 3000, 7000]
    edit = {"type": "edit", "edited_action": {"name": "pay", "args": pay(1500).args}}
    decisions = [{"type": "approve"}, {"type": "reject"}, edit]
    with pytest.raises(InputError, match="at most 4"):
        shop.invoke(Command(resume={"decisions": decisions * 2}))

    [interrupt] = shop.graph.invoke(Command(resume={"decisions": decisions}), THREAD, context=ALICE)["__interrupt__"]
    assert [request["args"]["cents"] for request in interrupt.value["action_requests"]] == [1500, 7000]
    assert shop.paid == [1000]


@pytest.mark.parametrize("then", ["recover", "yes", "Never mind", "1"])
def test_a_request_that_dies_between_two_writes_repeats_neither_and_hides_neither(till, then):
    def die():
        raise Killed

    shop = changing_record(till(THREE[:2]))
    review_id = shop.say(ASK).review_id
    claim = shop.ledger.claim
    shop.ledger.claim = lambda *args: die() if shop.paid else claim(*args)
    with pytest.raises((Killed, ProviderError)):
        shop.agent.settle(review_id, "approve", "alice")
    shop.ledger.claim = claim

    if then != "recover":
        shop.say(then)
    shop.agent.recover()
    goes_on = then in ("recover", "yes")
    [told] = [event.reply for event in shop.agent.events() if (event.review_id, event.type) == (review_id, "settled")]
    assert statuses(told) == ["executed", "executed" if goes_on else "dropped"]
    assert shop.paid == ([1000, 2000] if goes_on else [1000])


@pytest.mark.parametrize(
    "answer, count, numbers",
    [
        *((text, 2, (1, 2)) for text in ["Both please", "Yes to both!", "Oui, les deux", "Ja, beide bitte", "1, 2"]),
        *(
            (text, 3, (1, 2, 3))
            for text in ["all of them", "Sí, las tres", "Sim, todos", "Sì, tutti e tre", "ok all 3"]
        ),
        *((text, 3, (1, 3)) for text in ["1 and 3", "3, 1", "Sí, 1 y 3 por favor", "yes to #1 & #3", "1 und 3."]),
        *((text, 3, (1, 3)) for text in ["Just 1 and 3", "Solo 1 y 3", "Ja, nur 1 und 3"]),
        *((text, 3, (2,)) for text in ["2.", "Only 2", "Yes to 2"]),
        ("no thanks", 3, ()),
        *((text, 3, None) for text in ["not 2", "1 to 3", "1-3", "1.2", "4", "0", "$2", "all two", "both", "all?"]),
        *((text, 3, None) for text in ["all but 2", "That's all, thanks", "Alles gut", "thanks", "1 or 2", "only", ""]),
    ],
)
def test_code_reads_a_list_of_numbers_or_a_plain_yes_to_all(answer, count, numbers):
    assert selections.read_plainly(answer, [Action(call=TIP, description="Tip $1.00.")] * count) == numbers


@pytest.mark.graph_only
def test_a_number_that_may_change_a_write_picks_none(till):
    for thread, answer in enumerate(["Yes, for 2 please", "Only 2", "Only #2"]):
        shop = till(THREE)
        shop.say(ASK, str(thread))
        assert shop.paid == []
        shop.say(answer, str(thread))
    assert shop.paid == [2000]
