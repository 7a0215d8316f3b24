"""Verdicts, and the tools and loaders that users bring."""

import asyncio
import re
from pathlib import Path

import pytest
from actions.till import ALICE, BALANCE, BILLS, PAY, RULES, THREAD, TIP, pay
from langchain_core.messages import AIMessage
from langchain_core.tools import StructuredTool, ToolException, tool

from hindgate.adapters.tools.toolbox import Toolbox
from hindgate.core import Call, InputError, ProviderError
from hindgate.graph import Policy, ScriptedJudge, ScriptedMemory, ScriptedWorker, build_graph, load_policy


@pytest.fixture
def ledger_url(tmp_path):
    """Nothing here depends on the database."""
    return f"sqlite:///{tmp_path / 'ledger.db'}"


def test_several_calls_get_one_result_each_in_order(till):
    shop = till([BALANCE, pay(20000), PAY, TIP, pay(2000)])
    assert (shop.say().outcome, shop.paid) == ("confirm", [])
    shop.say("1")
    assert shop.results == [
        "[o1] Plenty.",
        "[o2] Denied: The account does not hold that much. (covered)",
        "[o3] Paid 1000.",
        "[o4] Paid 100.",
        "[o5] The customer declined.",
    ]
    assert (shop.paid, shop.reads) == ([1000, 100], 1)


def test_reads_are_gated(till):
    shop = till(BALANCE)
    shop.say(user="bob")
    assert (shop.reads, shop.results) == (0, ["[o1] Denied: That is not your account. (own_account)"])


def test_unknown_tools_and_malformed_calls_are_denied_and_the_thread_goes_on(till):
    unknown = [Call(name=name, args=TIP.args) for name in ("missing", "unlisted", "")]
    wrong = [pay("ten"), pay(True), pay(float("nan")), pay(extra=1), pay(100.0), Call(name="pay")]
    not_json = AIMessage("", invalid_tool_calls=[{"name": "pay", "args": "{oops", "id": "1", "error": None}])
    shop = till(unknown, wrong, not_json, TIP)
    assert shop.say().outcome == "answered"
    assert (shop.statuses, shop.paid) == (["denied"] * 10 + ["executed"], [100])
    assert [result.endswith("(allowed_tool)") for result in shop.results[:4]] == [True, True, True, False]


@pytest.mark.parametrize(
    "value", [object(), float("nan"), b"bytes", "\ud800", 10**30], ids=["object", "nan", "bytes", "surrogate", "huge"]
)
def test_arguments_from_code_must_be_json(till, value):
    shop = till()
    with pytest.raises(InputError, match="JSON"):
        shop.agent.act("tip", {**TIP.args, "account": value}, **ALICE, thread_id="t")
    assert shop.agent.act("tip", TIP.args, **ALICE, thread_id="t").text == "Paid 100."


@pytest.mark.parametrize("require", ["record.missing > 1", "args.cents", "record.owner", "1 / (args.cents - 100) == 1"])
def test_a_broken_rule_denies_whatever_it_would_have_done(till, tmp_path, require):
    rule = f'[[action_rules]]\nname="odd"\ntools=["tip"]\nrequire="{require}"\notherwise="confirm"\nmessage="No."'
    (tmp_path / "odd.toml").write_text(rule)
    shop = till(TIP, policy=load_policy(tmp_path / "odd.toml", base=RULES))
    shop.say()
    [result] = shop.results
    assert not shop.paid and result.startswith("[o1] Denied: The rule could not be evaluated: ") and "(odd)" in result


def test_a_loader_that_fails_permits_nothing(till):
    shop = till(TIP, records=lambda *_: ["a list"])
    with pytest.raises(ProviderError, match="return a dict"):
        shop.say()
    assert (shop.say().outcome, shop.paid) == ("answered", [])


def test_the_judges_doubt_raises_a_verdict_and_is_not_asked_away(till):
    def doubt(question):
        return float(question.kind not in ("requested", "contradicts"))

    assert till(TIP, judge=ScriptedJudge(*[doubt] * 9)).say(thread="other").outcome == "confirm"
    assert till(PAY, judge=ScriptedJudge(*[doubt] * 9)).say().outcome == "confirm"
    agreeing = till()
    assert (agreeing.say("yes").outcome, agreeing.paid) == ("review", [])


def test_a_judge_that_fails_permits_nothing(till):
    judge = ScriptedJudge()
    assess = judge.assess
    judge.assess = lambda inquiry: 1 / 0 if inquiry.stage == "action" else assess(inquiry)
    shop = till(TIP, judge=judge)
    with pytest.raises(ProviderError, match="judge"):
        shop.say()
    assert shop.paid == []


def test_hidden_arguments_come_from_the_gate_and_never_from_the_model(till):
    forged = [Call(name="tip", args={**TIP.args, name: "bob"}) for name in ("acting_user", "idempotency_key")]
    shop = till([*forged, TIP])
    shop.say()
    [row] = shop.rows
    assert (shop.statuses, row["user"], row["version"]) == (["denied", "denied", "executed"], "alice", "1")
    assert [effect.key for effect in shop.ledger.effects(TIP.hash(shop.ledger.threads.scope("t")))] == [row["key"]]
    parameters = Toolbox(shop._tools(hook=False)).schemas["tip"]["function"]["parameters"]
    assert list(parameters["properties"]) == parameters["required"] == ["account", "cents"]


@pytest.mark.parametrize("entry", ["ainvoke", "aask", "ask"])
def test_async_tools_and_loaders_run_on_the_callers_loop(till, entry):
    loops = []

    @tool
    async def tip(account: str, cents: int):
        """Tip."""
        loops.append(asyncio.get_running_loop())
        return "Tipped."

    async def records(call, scope):
        loops.append(asyncio.get_running_loop())
        return {"owner": "alice", "bills": BILLS}

    async def ask():
        if entry == "aask":
            await shop.agent.aask("Tip them.", **ALICE)
        else:
            await shop.graph.ainvoke({"messages": [("user", "Tip them.")]}, THREAD, context=ALICE)
        return asyncio.get_running_loop()

    shop = till(TIP, tools=[tip], records=records)
    if entry == "ask":
        shop.say()
    else:
        loops.append(asyncio.run(ask()))
    assert (shop.results, len(set(loops))) == (["[o1] Tipped."], 1)


def test_a_tool_as_mcp_adapters_make_it(till):
    async def call(**args):
        if args["cents"] > 100:
            raise ToolException("Too generous.")
        return [{"type": "text", "text": f"Tipped for {args['acting_user']}."}], None

    careful = {"approval": "allow", "errors_change_nothing": True}
    fields = {"account": {"type": "string"}, "cents": {"type": "integer"}, "acting_user": {"type": "string"}}
    schema = {"type": "object", "properties": fields, "required": list(fields)}
    tip = StructuredTool(
        name="tip", description="Tip.", args_schema=schema, coroutine=call, response_format="content_and_artifact"
    )
    rules = Policy.model_validate(RULES.model_dump() | {"tools": {**RULES.tools, "tip": careful}})
    shop = till([Call(name="tip", args=pay(cents).args) for cents in (100, 200, "ten")], tools=[tip], policy=rules)
    shop.say()
    assert shop.statuses == ["executed", "failed", "denied"]
    assert shop.results[:2] == ["[o1] Tipped for alice.", "[o2] Too generous."]


def test_the_example_in_the_docs_runs(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/actions.md").read_text()
    toml, python, printed = (re.search(f"```{kind}\n(.*?)```", page, re.S)[1] for kind in ("toml", "python", "text"))
    (tmp_path / "rooms.toml").write_text(toml)
    monkeypatch.chdir(tmp_path)
    parts = {"worker": ScriptedWorker(), "judge": ScriptedJudge(), "memory": ScriptedMemory()}
    monkeypatch.setattr("hindgate.graph.build_graph", lambda **options: build_graph(**options, **parts))
    exec(python, {})
    assert capsys.readouterr().out == printed
