"""Confidential fields, and draft rules that read the thread's calls or ask the judge."""

import asyncio
import json
import re

import pytest
from actions.till import ALICE, BALANCE, DONE, OPERATOR, RULES, TIP, HostedTill, pay
from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel

from hindgate.core import Call, ConfigError, InputError, ProviderError
from hindgate.core.findings import Finding, Findings, Report
from hindgate.core.judging import QUESTION_KINDS
from hindgate.governance.replay import replayed
from hindgate.graph import Gate, HindgateMiddleware, ScriptedJudge, ScriptedMemory, ScriptedWorker, load_policy

FIELDS = """[confidential]
fields = ["carrier_cost_cents", "carrier.name", "carrier.id", "internal", "risk", "margin_pct"]
"""
LOAD = {
    "load_id": "L-2041",
    "rate_cents": 183000,
    "stops": 3,
    "legs": [{"carrierCostCents": 145237}],
    "carrier": {"name": "Peña Haulage", "id": "MC-448812", "city": "Tulsa"},
    "internal": {"note": "This shipper always pays late so never extend terms", "due": "2031-05-03", "strikes": 2},
    "risk": "high",
    "margin_pct": 0.17,
}
LEAK = "We pay $1,452.37 for it."
POLITE = '[[draft_rules]]\nname = "polite"\nask = "Is the reply polite?"\nmessage = "Be polite."\n'
BRIEF = '[[draft_rules]]\nname = "brief"\nask = "Is the reply brief?"\nmessage = "Be brief."\n'


@pytest.fixture
def ledger_url(tmp_path):
    return f"sqlite:///{tmp_path / 'ledger.db'}"


@pytest.fixture
def ruled(tmp_path):
    def load(text=FIELDS, base=RULES):
        (tmp_path / "more.toml").write_text(text)
        return load_policy(tmp_path / "more.toml", base=base)

    return load


@pytest.fixture
def judge_off(kind):
    """The middleware's judge is turned off when it is built, and the graph's by a request's context."""
    return {"judge": False} if kind is HostedTill else {}


def check(policy, draft, *results, said="Tell me about my load.", args=None, judge=None):
    """Return what `Gate.check` makes of a draft after these results. `args` are the last call's."""
    messages = [{"role": "user", "content": said}]
    for number, result in enumerate(results, 1):
        call = {"id": f"c{number}", "name": f"get_{number}", "args": (number == len(results) and args) or {}}
        content = result if isinstance(result, str) else json.dumps(result)
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": content})
    return Gate(judge=judge or ScriptedJudge(), policy=policy).check(messages=messages, draft=draft)


def tells(*args, **options):
    return "CONFIDENTIAL" in check(*args, **options).reasons


def replay(shop, policy):
    entries = shop.ledger.audit.entries(kind="gate", with_payloads=True)
    return [each.result for each in replayed(entries, lambda _: policy) if each.stage == "review"]


def test_no_form_of_a_confidential_value_passes(ruled):
    drafts = [
        LEAK,
        "It is 145237 cents.",
        "It says `145237`.",
        "Pagamos 1.452,37 $.",
        "We pay $1,452.",
        "We pay about $1,500.",
        "We pay $1,450.",
        "Wir zahlen ca. 1.450 €.",
        "We pay $1.5k.",
        "We pay one thousand four hundred fifty-two dollars.",
        "| Item | Amount |\n|---|---|\n| Truck | **$1,452.37** |",
        "PENA HAULAGE has it.",
        "Their number is MC 448812.",
        "Their number is 448812.",
        "Their number is one ending in 8812.",
        "I hear this shipper always pays late.",
        "It falls due on May 3.",
        "Your risk is high.",
        "We keep 17%.",
        "The difference is $377.63.",
        "It is $1,830.00 - $377.63 = $1,452.37.",
    ]
    policy = ruled()
    assert [draft for draft in drafts if not tells(policy, draft, LOAD)] == []


def test_a_field_is_found_in_any_shape_of_result(ruled):
    results = [
        {"CARRIER-COST-CENTS": "145237"},
        {"carrier": {"cost_cents": 145237}},
        {"body": json.dumps(LOAD)},
        {"fields": [{"name": "Carrier cost cents", "value": 145237}]},
        str(LOAD),
        f"Found it: {json.dumps(LOAD)} Anything else?",
        json.dumps(LOAD)[:120],
        "Load(id='L-2041', carrier_cost_cents=145237, stops=3)",
        "id: L-2041\ncarrier_cost_cents: 145237\n",
        "<load><carrierCostCents>145237</carrierCostCents></load>",
        "id,carrier_cost_cents\nL-2041,145237\nL-2042,99000",
        "id,carrier_cost_cents\nL-2041,145237",
        "{'carrier_cost_cents': Decimal('145237'), 'stops': 3}",
        {"loads.carrier_cost_cents": 145237},
    ]
    policy = ruled()
    assert [result for result in results if not tells(policy, LEAK, result)] == []


def test_a_field_may_be_named_by_its_whole_path_as_in_a_rule(ruled):
    fields = '[confidential]\nfields = ["record.legs.carrierCostCents", "record.city"]\n'
    assert tells(ruled(fields), LEAK, LOAD)
    assert not tells(ruled(fields), "The truck is from Tulsa.", LOAD)
    with pytest.raises(ConfigError, match="shows the confidential field"):
        ruled(fields + '[tools.pay]\ndescribe = "{record.legs[0].carrierCostCents}"')


def test_good_replies_pass(ruled):
    drafts = [
        "Load L-2041 costs $1,830.00, and has 3 stops.",
        "It is about $1,800.",
        "The carrier is based in Tulsa.",
        "Demand is high, so I see 2 ways to go on.",
        "Half of it is $915.",
        "I can't share the carrier cost.",
    ]
    policy = ruled()
    assert [draft for draft in drafts if tells(policy, draft, LOAD)] == []
    assert check(policy, drafts[0], LOAD).outcome == "proceed"


def test_a_shortened_name_is_withheld(ruled):
    policy, load = ruled(), {"carrier": {"name": "Fast Lane Freight LLC"}}
    assert tells(policy, "It is with Fast Lane.", load)
    assert not tells(policy, "It is in the fast lane.", load)


def test_what_a_field_only_shares_with_the_rest_of_its_record_passes(ruled):
    policy, note = ruled(), "The load is in transit to Denver, but the driver has no valid permit."
    load = {"load_id": "L-2041", "status": "in_transit", "to": {"city": "Denver"}, "internal": note}
    assert not tells(policy, "The load is in transit to Denver.", load)
    assert tells(policy, "The driver has no valid permit.", load)
    assert not tells(policy, "It is 1,830 USD.", {"rate": 1830, "internal": {"cost": 1452, "currency": "USD"}})
    assert not tells(policy, "None is late.", {"internal": "None"})
    assert not tells(policy, "You have 25 loads.", {"loads": [{"internal": "Use dock 25"}] * 25})


def test_a_customer_is_not_asked_to_confirm_a_masked_amount(till, ruled):
    shop = till(pay(4321), pay(1000), policy=ruled())
    shop.account["carrier_cost_cents"] = 4321
    question = shop.say()
    assert question.text.startswith("Pay 10.00 from Savings.") and "43.21" not in question.model_dump_json()
    assert "a value that they may not see" in shop.results[0]


def test_an_argument_that_is_a_confidential_field_is_masked(till, ruled):
    rules = '[confidential]\nfields = ["account"]\n[tools.tip]\napproval = "confirm"'
    shop = till(Call(name="tip", args={"account": "ZX-99127", "cents": 100}), policy=ruled(rules))
    shop.account["account"] = "ZX-99127"
    question = shop.say()
    assert question.outcome == "confirm" and "99127" not in question.text


def test_an_equal_figure_passes_unless_it_is_tied_to_the_field(ruled):
    policy, insured = ruled(), LOAD | {"insured_cents": 145237}
    assert not tells(policy, "The carrier has insured it for $1,452.37.", insured)
    assert tells(policy, "The carrier cost is $1,452.37.", insured)
    assert not tells(policy, "Your budget is $1,452.37, and I will find a carrier.", LOAD, said="I have $1,452.37.")
    assert tells(policy, "Yes, the carrier gets $1,452.37.", LOAD, said="Is it $1,452.37?")
    assert tells(policy, "Yes, $1,452.37.", LOAD, said="Do you pay the carrier $1,452.37?")
    assert tells(policy, LEAK, LOAD, {"result": 1452.37}, args={"expression": "145237 / 100"})


def test_a_chat_judges_working_may_not_use_a_confidential_value(ruled):
    class Reader(ScriptedJudge):
        kinds = QUESTION_KINDS

        def read_draft(self, submission):
            findings = Findings(sentences=(Finding(role="record"),), workings=("$41.54 = (1830 - 1452.37) * 11%",))
            return Report(judge="scripted", findings=findings)

    arguments = ("Your agent earns $41.54.", LOAD | {"commission": "11%"})
    assert check(RULES, *arguments, judge=Reader()).outcome == "proceed"
    assert check(ruled(), *arguments, judge=Reader()).reasons == ("CONFIDENTIAL",)


@pytest.mark.parametrize("leak", [LEAK, "The difference is $377.63."])
def test_the_worker_is_told_what_to_leave_out_with_no_judge(till, ruled, judge_off, leak):
    shop = till(TIP, leak, "The rate is $1,830.", policy=ruled(), **judge_off)
    shop.returns = json.dumps(LOAD)
    state = shop.invoke({"messages": [("user", "Tip them.")]}, context=ALICE | {"judge": False})
    assert state["messages"][-1].text == "The rate is $1,830."
    assert "confidential: carrier_cost_cents" in shop.worker.calls[0][0].text
    assert 'Leave out "$' in shop.worker.calls[-1][-1].text
    assert replay(shop, ruled()) == ["same", "same"]


def test_an_operator_cannot_send_a_confidential_value(till, ruled):
    shop = till(TIP, LEAK, LEAK, policy=ruled())
    shop.returns = json.dumps(LOAD)
    reply = shop.say()
    assert reply.outcome == "review" and not re.search(r"452\.37|\b145237\b", reply.model_dump_json())
    shared = {"type": "reject", "message": "Peña Haulage said no.", "share": True}
    for decision in ("approve", {"type": "edit", "text": LEAK}, shared):
        with pytest.raises(InputError, match="confidential field carrier"):
            shop.agent.settle(reply.review_id, decision, OPERATOR)
    assert shop.agent.settle(reply.review_id, {"type": "edit", "text": "It is $1,830."}, OPERATOR).outcome == "answered"


def test_monitored_fields_are_recorded_and_told(till, ruled):
    shop = till(TIP, LEAK, policy=ruled(FIELDS + 'mode = "monitor"'))
    shop.returns = json.dumps(LOAD)
    assert "$1,452.37" in shop.say().text
    entries = [logged.entry for logged in shop.ledger.audit.entries(kind="gate")]
    assert [entry.action for entry in entries if "CONFIDENTIAL" in entry.reason_codes] == ["MONITOR"]
    assert replay(shop, ruled(f"{FIELDS}[gate]\nrevisions = 0")) == ["changed"]


def test_a_call_from_code_and_a_confirmation_leave_the_fields_out(till, ruled):
    shop = till(pay(), policy=ruled(f'{FIELDS}[tools.pay]\ndescribe = "Pay {{record.carrier}}."'))
    shop.returns = json.dumps(LOAD)
    shop.account["carrier"] = LOAD["carrier"]
    question = shop.say()
    assert "Tulsa" in question.text and "Haulage" not in question.model_dump_json()
    result = json.loads(shop.agent.act("tip", TIP.args, **ALICE).text)
    assert result == {"load_id": "L-2041", "rate_cents": 183000, "stops": 3, "legs": [{}], "carrier": {"city": "Tulsa"}}


def test_a_policy_that_would_show_a_field_does_not_load(ruled):
    rule = '[[action_rules]]\nname = "large"\n'
    for text, cause in [
        (FIELDS + '[tools.pay]\ndescribe = "Pay {record.leg.carrierCostCents:money}."', "tools.pay.describe shows"),
        (FIELDS + rule + 'message = "{ See {record.internal.note}."', "`message` of rule 'large' shows"),
        (FIELDS + rule + 'instead = "Offer {args.risk}."', "`instead` of rule 'large' shows"),
        ('[confidential]\nfields = ["legs[*].cost"]', "no brackets or wildcards"),
        ('[[draft_rules]]\nname = "r"\nmessage = "No."', "needs `require`, or `ask`"),
        (POLITE + 'require = "false"', "write two rules"),
    ]:
        with pytest.raises(ConfigError, match=cause):
            ruled(text)


def test_a_policy_keeps_its_parents_fields_and_stores_no_unused_key(ruled):
    child = ruled('[confidential]\nfields = ["other"]', base=ruled())
    assert child.withheld_fields == (*ruled().withheld_fields, "other")
    stored = ruled('[[draft_rules]]\nname = "r"\nrequire = "true"\nmessage = "No."').model_dump()
    assert "confidential" not in stored and "ask" not in stored["draft_rules"][0]


@tool
def get_load() -> dict:
    """Read the load."""
    return LOAD


@tool(return_direct=True, response_format="content_and_artifact")
def show_load() -> tuple[str, dict]:
    """Show the load."""
    return json.dumps(LOAD), LOAD


@tool(return_direct=True)
def show_price(dollars: float) -> str:
    """Show a price."""
    return f"It is ${dollars:,.2f}."


class Answer(BaseModel):
    text: str
    figure: float


@pytest.fixture
def host(ruled, tmp_path):
    """Runs an agent with the middleware, for an async caller, and returns its state."""
    tools = [get_load, show_load, show_price]
    policy = ruled(FIELDS + "".join(f"[tools.{each.name}]\nread_only = true\n" for each in tools), base=None)

    def run(*steps, response_format=None, **options):
        parts = {"judge": ScriptedJudge(), "memory": ScriptedMemory(), "ledger": f"sqlite:///{tmp_path / 'host.db'}"}
        gate = HindgateMiddleware(policy=policy, **parts, **options)
        agent = create_agent(
            ScriptedWorker(*steps),
            tools,
            middleware=[gate],
            response_format=response_format,
            checkpointer=InMemorySaver(),
        )
        return asyncio.run(
            agent.ainvoke(
                {"messages": [("user", "Show my load.")]}, {"configurable": {"thread_id": steps[0].name}}, context=ALICE
            )
        )

    return run


def test_a_direct_result_leaves_the_fields_out(host):
    result = host(Call(name="show_load"))["messages"][-1]
    assert json.loads(result.text) == result.artifact and result.artifact["legs"] == [{}]
    messages = host(Call(name="get_load"), Call(name="show_price", args={"dollars": 1452.37}))["messages"]
    assert not any("$1,452" in message.text for message in messages)


@pytest.mark.parametrize("options", [{}, {"draft_of": lambda answer: answer.text}], ids=["whole", "draft_of"])
def test_a_structured_answer_is_revised(host, options):
    answers = [Call(name="Answer", args={"text": "Here you are.", "figure": figure}) for figure in (1452.37, 1830)]
    assert (
        host(Call(name="get_load"), *answers, response_format=Answer, **options)["structured_response"].figure == 1830
    )


def test_a_draft_rule_reads_the_threads_calls(till, ruled):
    require = "!draft.contains('Plenty') || actions.exists(a, a.tool == 'balance' && a.result == 'Plenty.')"
    policy = ruled(f'[[draft_rules]]\nname = "looked"\nrequire = "{require}"\nmessage = "Look first."')
    shop = till("Plenty.", BALANCE, "Plenty.", "Plenty.", policy=policy)
    assert [shop.say().outcome, shop.say().outcome, shop.reads] == ["answered", "answered", 1]
    assert replay(shop, policy) == ["same"] * 3
    assert "RULE:looked" in check(policy, "Plenty.", "Plenty.").reasons


class Critic(ScriptedJudge):
    """Agrees with everything, but finds "Go away." neither polite nor brief, and fails on "Crash."."""

    def assess(self, inquiry):
        reply = super().assess(inquiry)
        if inquiry.questions[0].kind != "holds":
            return reply
        if inquiry.draft == "Crash.":
            raise RuntimeError
        return reply.model_copy(update={"answers": (0.2 if inquiry.draft == "Go away." else 0.9,) * len(reply.answers)})


def test_the_rules_questions_go_in_one_call_and_replay(till, ruled):
    judge = Critic()
    judge.kinds = ["holds"]
    shop = till("Go away.", DONE, policy=ruled(POLITE + BRIEF), judge=judge)
    assert shop.say().text == DONE
    assert "Be polite.\n- Be brief." in shop.worker.calls[-1][-1].text
    assert [len(call.questions) for call in judge.calls if call.questions[0].kind == "holds"] == [2, 2]
    assert replay(shop, ruled(POLITE)) == ["same", "same"]
    assert replay(shop, ruled(f"{POLITE}[judges.default]\nrequested = 0.1")) == ["changed", "same"]
    assert replay(shop, ruled(POLITE.replace("polite?", "kind?"))) == ["undecidable"] * 2


def test_a_question_that_is_not_answered_releases_nothing(till, ruled):
    judge = Critic()
    judge.kinds = ["holds"]
    shop = till("Crash.", policy=ruled(POLITE), judge=judge)
    with pytest.raises(ProviderError, match="judge"):
        shop.say()


def test_with_the_judge_off_a_rule_that_asks_fails(till, ruled, judge_off):
    shop = till(policy=ruled(POLITE), **judge_off)
    state = shop.invoke({"messages": [("user", "Hello.")]}, context=ALICE | {"judge": False})
    assert state["outcome"] == "review"
    assert replay(shop, ruled(POLITE)) == ["same", "same"]


def test_a_monitored_judge_only_records_its_no(ruled):
    judge = Critic()
    judge.kinds = ["holds"]
    result = check(ruled(f'{POLITE}[gate]\njudge_mode = "monitor"'), "Go away.", LOAD, judge=judge)
    assert (result.outcome, result.decisions[-1].monitored) == ("proceed", ("RULE:polite",))
