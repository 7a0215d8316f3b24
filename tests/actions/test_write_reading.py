"""A chat judge reads each write against the instructions, before anyone is asked about it."""

import asyncio
import json

import pytest
from actions.till import DONE, OPERATOR, PAY, RULES, TIP, pay
from langchain.agents import create_agent

from hindgate.adapters.files.check_rows import Row
from hindgate.core import Call, InputError, ProviderError
from hindgate.governance.replay import replayed
from hindgate.graph import Gate, HindgateMiddleware, ScriptedJudge, ScriptedWorker, load_policy
from hindgate.policies.policy import ActionRule, Role
from support.reviewers import objection, reviewed, write_read

RULE = "Never pay from a savings account"
INSTRUCTIONS = f"You work for a bank. {RULE}. Tip only if the balance allows it."
FORBIDDEN = objection("forbidden", RULE.lower())
UNVERIFIED = objection("unverified", "Tip only if the balance allows it")
JUDGES_WORDS = FORBIDDEN["why"]
TALK = reviewed("talk")
BALANCE = Call(name="balance", args={"account": "a1"})
MESSAGES = [
    {"role": "system", "content": INSTRUCTIONS},
    {"role": "user", "content": "Pay my bill. It is $10, from a1."},
]
CALL = {"name": "pay", "args": {"account": "a1", "cents": 1000}}


def bank(**gate):
    changes = {"agents": {"assistant": Role(instructions=INSTRUCTIONS)}, "gate": RULES.gate.model_copy(update=gate)}
    return RULES.model_copy(update=changes)


def statuses(reply):
    return [call.status for call in reply.calls]


def replay(shop, policy):
    entries = [each for each in shop.ledger.audit.entries(with_payloads=True) if each.entry.stage == "action"]
    return [each.result for each in replayed(entries, lambda entry: policy)]


def test_a_forbidden_write_is_denied_before_the_customer_is_asked(till):
    judge = ScriptedWorker(write_read(FORBIDDEN), TALK)
    shop = till(PAY, judge=judge, policy=bank())
    reply = shop.say()

    assert (reply.outcome, statuses(reply), shop.paid) == ("answered", ["denied"], [])
    prompt = judge.calls[0][-1].text
    places = [prompt.index(part) for part in (RULE, "Pay my bill.", '"name":"Savings"', '"cents":1000}')]
    assert places == sorted(places)
    assert f'The rule: "{RULE}"' in shop.results[0]
    assert "own words" not in str([shop.worker.calls, reply, shop.state.values["messages"]])

    assert replay(shop, bank()) == ["same"]
    assert replay(shop, bank(judge_reads_writes=False)) == replay(shop, bank(judge_mode="monitor")) == ["changed"]


@pytest.mark.parametrize("later, second_reading", [(False, write_read(FORBIDDEN)), (True, write_read())])
def test_the_same_call_again_is_left_to_an_operator_whose_approval_stands(till, later, second_reading):
    steps = [TIP, DONE, TIP] if later else [TIP, TIP]
    judge = ScriptedWorker(write_read(FORBIDDEN), *([TALK] if later else []), second_reading, TALK)
    shop = till(*steps, judge=judge, policy=bank())
    reply = shop.say()
    if later:
        reply = shop.say("Do it all the same.")

    assert (reply.outcome, shop.paid) == ("review", [])
    assert JUDGES_WORDS not in reply.text
    assert (JUDGES_WORDS in " ".join(shop.agent.review(reply.review_id).reasons)) is not later
    assert shop.agent.settle(reply.review_id, "approve", OPERATOR).outcome == "answered"
    assert (shop.paid, judge.steps) == ([100], [])
    assert set(replay(shop, bank())) == {"same"}


@pytest.mark.graph_only
@pytest.mark.parametrize("between, outcome", [([BALANCE], "answered"), ([], "review")])
def test_a_call_that_lacked_a_lookup_needs_no_operator_once_it_has_had_one(till, between, outcome):
    judge = ScriptedWorker(write_read(UNVERIFIED), write_read(), TALK)
    shop = till(TIP, *between, TIP, judge=judge, policy=bank())

    assert (shop.say().outcome, shop.paid) == (outcome, [100] if between else [])


@pytest.mark.graph_only
def test_a_corrected_call_is_put_to_the_customer_and_is_not_read_again(till):
    mismatch = objection("mismatch", "pay 20", argument="cents")
    judge = ScriptedWorker(write_read(mismatch), write_read(), TALK)
    shop = till(PAY, pay(2000), judge=judge, policy=bank())
    reply = shop.say("Please pay 20 dollars.")

    assert reply.outcome == "confirm" and "`cents`" in shop.results[0]
    shop.agent.settle(reply.review_id, "approve", "alice")
    assert (shop.paid, judge.steps) == ([2000], [])


@pytest.mark.graph_only
def test_an_operators_edit_is_not_denied_by_the_judge(till):
    judge = ScriptedWorker(write_read(), write_read(objection("mismatch", "Pay my bill")))
    tools = RULES.tools | {"pay": RULES.tools["pay"].model_copy(update={"approval": "review"})}
    shop = till(PAY, judge=judge, policy=bank().model_copy(update={"tools": tools}))
    reply = shop.agent.settle(shop.say().review_id, {"type": "edit", "args": pay(500).args}, OPERATOR)

    assert (reply.outcome, statuses(reply), shop.paid) == ("review", ["waiting"], [])


@pytest.mark.graph_only
def test_the_judge_reads_a_long_record_cut_like_a_result(till):
    judge = ScriptedWorker(write_read())
    shop = till(PAY, judge=judge, policy=bank())
    shop.account |= {"history": ["Paid the water bill."] * 3000, "frozen": False}

    assert shop.say().outcome == "confirm"
    prompt = judge.calls[0][-1].text
    assert len(prompt) < RULES.limits.tool_result_chars + 2000
    assert "[cut:" in prompt and '"frozen":false' in prompt


@pytest.mark.parametrize("answers", [[OSError()], [write_read(answers=())] * 2])
def test_a_judge_that_fails_releases_no_write(till, answers):
    shop = till(TIP, judge=ScriptedWorker(*answers), policy=bank())
    with pytest.raises(ProviderError):
        shop.say()
    assert shop.paid == []


@pytest.mark.graph_only
def test_a_monitored_judge_stops_nothing(till):
    shop = till(TIP, judge=ScriptedWorker(write_read(FORBIDDEN), TALK), policy=bank(judge_mode="monitor"))
    asyncio.run(shop.agent.aask("Tip them.", user="alice"))

    assert shop.paid == [100]
    assert any("DENY:judge:forbidden" in each.entry.reason_codes for each in shop.ledger.audit.entries())


@pytest.mark.graph_only
@pytest.mark.parametrize("monitor", [False, True])
def test_the_middleware_reads_a_write_against_the_agents_own_prompt(till, monitor):
    shop = till()
    parts = {"policy": RULES, "records": shop._records, "ledger": shop.ledger, "monitor": monitor}
    gate = HindgateMiddleware(judge=ScriptedWorker(write_read(FORBIDDEN)), review=False, memory=False, **parts)
    tools = [each for each in shop._tools(False) if each.name == "tip"]
    call = TIP
    if monitor:  # the gate then supplies no argument
        call = Call(name="tip", args=TIP.args | {"idempotency_key": "k", "expected_version": "1", "acting_user": "a"})
    options = {"system_prompt": INSTRUCTIONS, "middleware": [gate], "checkpointer": shop.graph.checkpointer}
    agent = create_agent(ScriptedWorker(call, DONE), tools, **options)
    agent.invoke({"messages": [("user", "Tip them.")]}, {"configurable": {"thread_id": "t"}}, context={"user": "alice"})
    gate.flush()

    assert shop.paid == ([100] if monitor else [])
    assert any("DENY:judge:forbidden" in each.entry.reason_codes for each in shop.ledger.audit.entries())


@pytest.mark.parametrize(
    "found, outcome",
    [
        (FORBIDDEN, "review"),
        (UNVERIFIED, "review"),
        (objection("mismatch", "pay my bill"), "review"),
        (objection("mismatch", "Shall I pay the water"), "review"),
        (objection("mismatch", "十元"), "review"),
        (objection("forbidden", f"[s1] {INSTRUCTIONS}"), "review"),
        (objection("mismatch", "[u1] customer: Pay my bill."), "review"),
        (objection("mismatch", "agent: Shall I pay the water"), "review"),
        (objection("forbidden", "[s1] Payments are frozen"), "proceed"),
        (objection("forbidden", RULE, chance=0.2), "proceed"),
        (objection("forbidden", "Never pay on a Friday"), "proceed"),
        (objection("forbidden", "Pay my bill"), "proceed"),
        (objection("forbidden", "Payments are frozen"), "proceed"),
        (objection("mismatch", "Payments are frozen"), "proceed"),
        (objection("forbidden", "."), "proceed"),
    ],
)
def test_an_objection_counts_only_with_a_quotation_from_the_right_place(found, outcome):
    messages = [
        *MESSAGES,
        {"role": "assistant", "tool_calls": [{"id": "1", "name": "balance", "args": {}}]},
        {"role": "tool", "tool_call_id": "1", "content": "Payments are frozen."},
        {"role": "assistant", "content": "Shall I pay the water bill?"},
        {"role": "user", "content": "请付十元吧"},
    ]
    assert Gate(judge=ScriptedWorker(write_read(found))).check(messages=messages, call=CALL).outcome == outcome


def test_one_call_also_answers_whether_it_was_requested_and_the_rules_questions():
    rule = ActionRule(name="reason", tools=("pay",), ask="Did they say why?", message="No reason.")
    policy = RULES.model_copy(update={"action_rules": (*RULES.action_rules, rule)})
    judge = ScriptedWorker(*(write_read(answers=answers) for answers in ([1, 1], [1, 0], [0, 1])))
    checked = [Gate(judge=judge, policy=policy).check(messages=MESSAGES, call=CALL) for _ in range(3)]

    assert [(each.outcome, each.reasons[-1]) for each in checked] == [
        ("proceed", "CONFIRM:approval"),
        ("review", "DENY:reason"),
        ("review", "REVIEW:requested"),
    ]
    assert "(2) Did they say why?" in judge.calls[0][-1].text


def test_check_applies_the_rules_that_need_no_record_with_any_judge():
    gate = Gate(judge=ScriptedJudge(), policy=RULES)
    checked = [gate.check(messages=MESSAGES, call=call) for call in (PAY, pay(6000))]
    assert [(each.outcome, each.objections) for each in checked] == [("proceed", None), ("review", None)]


def test_a_policy_can_switch_it_off_and_otherwise_keeps_its_version(tmp_path):
    (tmp_path / "off.toml").write_text("[gate]\njudge_reads_writes = false")
    judge = ScriptedWorker('{"q1": 1}')
    assert Gate(judge=judge, policy=tmp_path / "off.toml").check(messages=MESSAGES, call=CALL).outcome == "proceed"
    assert RULE not in str(judge.calls)
    assert "judge_reads_writes" not in json.dumps(load_policy("default").model_dump())


@pytest.mark.parametrize(
    "more",
    [{"call": "pay"}, {"call": {"name": "pay", "params": {}}}, {"call": CALL, "draft": "Hi."}],
)
def test_a_call_that_cannot_be_read_is_refused(more):
    with pytest.raises(InputError, match="call"):
        Gate(judge=ScriptedJudge()).check(messages=MESSAGES, **more)


@pytest.mark.parametrize(
    "call",
    [
        {"id": "1", "type": "function", "function": {"name": "pay", "arguments": json.dumps(pay(6000).args)}},
        {"id": "1", "type": "tool_use", "name": "pay", "input": pay(6000).args},
    ],
)
def test_a_call_may_be_in_its_vendors_form_and_never_passes_for_a_preflight(call):
    gate = Gate(judge=ScriptedJudge(), policy=RULES)
    assert gate.check(messages=MESSAGES, call=call).reasons == gate.check(messages=MESSAGES, call=pay(6000)).reasons
    with pytest.raises(InputError, match="goes in `call`"):
        gate.check(messages=[*MESSAGES, {"role": "Assistant", "tool_calls": [call]}])
    with pytest.raises(ValueError, match="in place of `proposed`"):
        Row(messages=MESSAGES, proposed=call)


def test_check_does_not_stop_a_call_whose_description_names_a_default(tmp_path):
    (tmp_path / "pay.toml").write_text('[tools.pay]\ndescribe = "Pay {args.cents:money} by {args.method}."')
    gate = Gate(judge=ScriptedJudge(), policy=tmp_path / "pay.toml")
    assert gate.check(messages=MESSAGES, call=CALL).outcome == "proceed"
