"""Rules that read the thread, that ask the judge, and that tell the worker what to do instead."""

import pytest
from actions.till import ALICE, BALANCE, DONE, RULES, TIP, pay

from hindgate.core import Call, ConfigError
from hindgate.governance.replay import replayed
from hindgate.graph import ScriptedJudge, load_policy

OTHER_TIP = Call(name="tip", args=pay(200).args)
ASKS = 'ask = "Did the customer ask to tip?"\nmessage = "No tip of {args.cents:money}."\ninstead = "Offer thanks."'


@pytest.fixture
def ledger_url(tmp_path):
    return f"sqlite:///{tmp_path / 'ledger.db'}"


@pytest.fixture
def ruled(tmp_path):
    def load(lines):
        (tmp_path / "more.toml").write_text(f'[[action_rules]]\nname = "more"\ntools = ["tip"]\n{lines}')
        return load_policy(tmp_path / "more.toml", base=RULES)

    return load


def statuses(reply):
    return [call.status for call in reply.calls]


def test_a_rule_reads_the_threads_earlier_calls_and_replays_alike(till, ruled):
    once = "actions.exists(a, a.tool == 'balance') && sum(actions.filter(a, a.tool == 'tip').map(a, a.args.cents)) == 0"
    policy = ruled(f'require = "{once}"\nmessage = "No."')
    policy = policy.model_copy(update={"limits": policy.limits.model_copy(update={"dialogue_turns": 0})})
    shop = till([TIP, BALANCE], OTHER_TIP, DONE, [BALANCE, TIP], DONE, [BALANCE, TIP], policy=policy)
    assert statuses(shop.say()) == ["denied", "executed", "executed"]
    assert statuses(shop.say()) == ["executed", "denied"]
    assert statuses(shop.say(thread="other")) == ["executed", "executed"]
    assert {each.result for each in replayed(shop.ledger.audit.entries(with_payloads=True), lambda _: policy)} == {
        "same"
    }


def test_a_question_for_the_judge_can_deny_and_the_worker_is_told_what_to_do(till, ruled):
    judge = ScriptedJudge(
        *[lambda question: float("ask to tip" not in question.text and question.kind != "contradicts")] * 9
    )
    shop = till(TIP, policy=ruled(ASKS), judge=judge)
    shop.say()
    assert (shop.paid, shop.results) == ([], ["[o1] Denied: No tip of 1.00. (more) Offer thanks."])
    assert shop.agent.act("tip", TIP.args, **ALICE).text == "Denied: No tip of 1.00. (more)"
    found = replayed(shop.ledger.audit.entries(kind="action", with_payloads=True), lambda _: ruled(ASKS))
    assert [each.result for each in found] == ["same", "same"]


@pytest.mark.graph_only
def test_the_judges_yes_loosens_nothing_and_with_the_judge_off_the_rule_fails(till, ruled):
    shop = till(TIP, DONE, TIP, DONE, TIP, policy=ruled(ASKS))
    assert statuses(shop.say(user="bob", thread="his")) == ["denied"]
    unjudged = shop.invoke({"messages": [("user", "Tip them.")]}, context={**ALICE, "judge": False})
    assert ([call.status for call in unjudged["calls"]], statuses(shop.say())) == (["denied"], ["executed"])


@pytest.mark.graph_only
@pytest.mark.parametrize(
    ("message", "status"),
    [("My parcel was two days late and I want compensation for that.", "executed"), ("My parcel is late.", "denied")],
)
def test_the_local_judge_answers_a_rules_question(till, ruled, live, message, status):
    shop = till(policy=ruled('ask = "Did the customer ask for compensation?"\nmessage = "No."'), judge=None)
    shop.say(message)
    assert statuses(shop.agent.act("tip", TIP.args, **ALICE, thread_id="t")) == [status]


@pytest.mark.parametrize("lines", ['message = "No."', f'{ASKS}\nrequire = "args.cents > 1"'])
def test_a_rule_either_requires_or_asks(ruled, lines):
    with pytest.raises(ConfigError, match="`ask`"):
        ruled(lines)
