"""A call's record comes from the read that its tool's table names."""

import asyncio
import itertools
import json
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Any

import pytest
from actions.till import ALICE, LARGE, OPERATOR, PAY, THREAD, HostedTill, Till, pay
from langchain.agents import AgentState, create_agent
from langchain.tools import ToolRuntime
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import InjectedToolArg, ToolException, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.prebuilt import InjectedState
from pydantic import BaseModel
from structlog.testing import capture_logs

from hindgate.core import Call, ConfigError, InputError, ProviderError, Scope
from hindgate.governance import replay
from hindgate.graph import Agent, HindgateMiddleware, ScriptedWorker, load_policy
from hindgate.policies.actions import shared_records

READ = 'tool = "get_account", args = { id = "args.account" }'
POLICY = """
[tools.get_account]
read_only = true
{of_read}

[tools.pay]
describe = "Pay {{args.cents:money}} from {{record.name}}."
record = {{ {record} }}

[[action_rules]]
name = "own_account"
tools = ["{owned}"]
require = "record.owner == user"
message = "That is not your account."

[[action_rules]]
name = "large"
tools = ["pay"]
require = "args.cents <= 5000"
otherwise = "review"
message = "Large payments go to an operator."
"""
ACCOUNT = {"name": "Savings", "owner": "alice", "memo": "PRIVATE", "bills": {"from": "a1", "cents": [1000, 6000]}}


class Bank:
    """A read and a write. `result` is what the read returns or raises, or a function that gives that."""

    def __init__(self, folder):
        self.folder = folder
        self.result = ACCOUNT
        self.reads = []
        self.paid = []

    def policy(self, record=READ, of_read="", owned="pay"):
        path = self.folder / "bank.toml"
        path.write_text(POLICY.format(record=record, of_read=of_read, owned=owned))
        return load_policy(path)

    def options(self, read=None, **policy):
        def get_account(id: str, acting_user: str):
            """Look up an account."""
            self.reads.append((id, acting_user))
            result = self.result() if callable(self.result) else self.result
            if isinstance(result, Exception):
                raise result
            return result

        def pay(account: str, cents: int):
            """Move money."""
            self.paid.append(cents)
            return "Paid."

        return {"tools": [tool("get_account")(read or get_account), tool(pay)], "policy": self.policy(**policy)}


@pytest.fixture
def bank(tmp_path):
    return Bank(tmp_path)


@pytest.fixture
def ledger_url(tmp_path):
    return f"sqlite:///{tmp_path / 'ledger.db'}"


@pytest.fixture
def preview(bank, tmp_path, ledger_url):
    """Gives the verdict on a payment when the read gives a result."""
    shop = Till(tmp_path, ledger_url, **bank.options())

    def verdict(result):
        bank.result = result
        return shop.agent.preview("pay", PAY.args, user="alice")

    yield verdict
    shop.close()


def test_the_read_gives_the_record_in_place_of_the_loader_and_nobody_sees_it(till, bank):
    shop = till(PAY, records=lambda *_: pytest.fail("the table wins"), **bank.options())
    replies = [shop.say(), shop.say("yes")]
    assert replies[0].text.startswith("Pay 10.00 from Savings.") and bank.paid == [1000]
    assert set(bank.reads) == {("a1", "alice")}
    assert "PRIVATE" not in repr([replies, shop.worker.calls, shop.state.values["messages"]])


def test_the_record_is_read_again_on_the_writes_turn(till, bank):
    shop = till(PAY, **bank.options())
    shop.say()
    take_turn = shop.ledger.take_turn

    def sell_the_account(*args):
        bank.result = ACCOUNT | {"owner": "bob"}
        return take_turn(*args)

    shop.ledger.take_turn = sell_the_account
    shop.say("yes")
    assert (bank.paid, shop.statuses) == ([], ["denied"])


@pytest.mark.graph_only
@pytest.mark.parametrize("of_read", ["", 'record = { tool = "get_account", args = { id = "args.id" } }'])
def test_a_write_shows_no_record_that_its_user_may_not_read(till, bank, of_read):
    shop = till(PAY, "Sorry.", PAY, records=None, **bank.options(owned="get_account", of_read=of_read))
    assert "Savings" not in shop.say(user="bob", thread="b").text
    assert shop.results == ["[o1] Denied: That is not your account. (own_account)"]
    assert shop.say().outcome == "confirm"


@pytest.mark.graph_only
def test_a_no_denies_the_call_without_the_reads_words_and_an_outage_raises(till, bank):
    shop = till(PAY, "Which account?", PAY, **bank.options())
    bank.result = ToolException("Account a1 is Bob's: PRIVATE")
    shop.say()
    assert shop.results == [
        "[o1] Denied: get_account found no record for this call. (record) "
        "Check the ids in this call, by a lookup or with the customer."
    ]
    bank.result = TimeoutError()
    with pytest.raises(ProviderError, match="records"):
        shop.say(thread="u")


class Account(BaseModel):
    name: str = "Savings"
    owner: str = "alice"


def test_a_record_is_found_in_each_form_that_tools_return(preview):
    text = json.dumps(ACCOUNT)
    forms = [
        text,
        json.dumps(text),
        str(ACCOUNT),
        [{"type": "text", "text": text}],
        ToolMessage("Here it is.", artifact={"structured_content": ACCOUNT}, tool_call_id="x"),
        ACCOUNT | {"opened": date(2020, 1, 1), "rate": Decimal("1.5")},
        Account(),
        ACCOUNT | {"id": "a1", "status": "declined", "error": None, "content": None},
    ]
    assert [preview(form).description for form in forms] == ["Pay 10.00 from Savings."] * len(forms)


def test_no_other_result_is_a_record(preview):
    results = [
        None,
        "",
        {},
        [],
        True,
        "Account a1 not found.",
        "Savings, owned by alice",
        [ACCOUNT],
        ACCOUNT | {"id": "a1", "error": "stale replica"},
        ACCOUNT | {"ok": False},
        {"message": "No hay ninguna cuenta con ese número."},
        {"id": "a1", "status": "not_found", "request_id": "r1", "at": "2027-01-05T09:00:00.503Z"},
        {"id": "a1", "found": False},
        {"status": "ok", "data": None, "meta": {"page": 1, "pages": 0}},
        {"success": True, "account": None, "took": 3},
        {"detail": "Not found."},
        ToolMessage(json.dumps(ACCOUNT), status="error", tool_call_id="x"),
    ]
    assert [preview(result).rules[-1].rule for result in results] == ["record"] * len(results)
    for outage in (
        {"status_code": 503},
        {"error": "Too Many Requests"},
        "Error: upstream timed out",
        ToolException("HTTP 502"),
        KeyError("a1"),
    ):
        with pytest.raises(ProviderError):
            preview(outage)


@pytest.mark.graph_only
def test_the_reads_own_succeeded_says_what_is_a_record(till, bank):
    shop = till(**bank.options(of_read="succeeded = 'result.rc == \"00\"'"))
    for result, verdict in [({"rc": "00", "error": "card expired"}, "confirm"), ({"rc": "14"}, "deny"), ({}, "deny")]:
        bank.result = ACCOUNT | result
        assert shop.agent.preview("pay", PAY.args, user="alice").verdict == verdict


@pytest.mark.graph_only
@pytest.mark.parametrize("ignore", ["", ', ignore = ["meta"]'])
def test_what_changes_on_each_read_voids_no_approval_but_a_real_change_does(till, bank, ignore):
    shop = till(PAY, **bank.options(record=READ + ignore))
    account = dict(ACCOUNT)
    numbers = itertools.count()
    start = datetime.now(UTC)
    bank.result = lambda: account | {"meta": {"nonce": next(numbers), "at": (start + shop.ahead).isoformat()}}
    with capture_logs() as logs:
        shop.say()
    assert [log["fields"] for log in logs if "fields" in log] == ([] if ignore else [("meta.nonce",)])

    account["memo"] = "frozen"
    assert shop.say("yes").outcome == "confirm"
    shop.ahead = timedelta(minutes=6)
    assert shop.say("yes").outcome == "answered" and bank.paid == [1000]


def test_a_time_to_come_is_part_of_what_was_approved_and_a_version_is_all_of_it(preview, bank):
    leaves = [preview(ACCOUNT | {"leaves": f"2999-01-05T{hour}:30:00"}).version for hour in (10, 11, 10)]
    assert leaves[0] == leaves[2] != leaves[1]
    bank.reads.clear()
    assert (preview(ACCOUNT | {"version": 7}).version, len(bank.reads)) == ("7", 1)


def test_a_past_time_that_appears_after_the_question_voids_the_yes(till, bank):
    shop = till(PAY, **bank.options())
    shop.say()
    bank.result = ACCOUNT | {"closed_at": "2020-01-05T10:30:00Z"}
    assert (shop.say("yes").outcome, bank.paid) == ("confirm", [])


def test_the_members_of_a_list_that_comes_in_any_order_are_part_of_what_was_approved(till, bank):
    shop = till(PAY, **bank.options())
    payees = [{"name": "Gas"}, {"name": "Water"}]
    directions = itertools.cycle([1, -1])
    bank.result = lambda: ACCOUNT | {"payees": payees[:: next(directions)]}
    shop.say()

    payees[0] = {"name": "Casino"}
    assert (shop.say("yes").outcome, bank.paid) == ("confirm", [])
    next(directions)
    assert (shop.say("yes").outcome, bank.paid) == ("answered", [1000])


def test_writes_on_one_record_take_turns_whatever_its_request_id(preview):
    first, second = (preview({"request_id": f"r{number}", "id": "T-100", **ACCOUNT}) for number in (1, 2))
    keys = shared_records.keys(first, Scope(user="alice"))
    assert len(keys) == 2 and keys == shared_records.keys(second, Scope(user="bob"))


@pytest.mark.graph_only
def test_the_reads_arguments_are_cel(till, bank):
    def read(id: str, view: str, page: int = 1):
        """Look up an account."""
        return ACCOUNT | {"name": f"{id} {view} {page}"}

    args = """id = "project + '/' + user + '/' + args.account", view = "'full'", page = "args.cents / 500" """
    shop = till(**bank.options(read, record=f'tool = "get_account", args = {{ {args} }}'))
    assert shop.agent.preview("pay", PAY.args, user="alice").record["name"] == "default/alice/a1 full 2"


def test_an_operators_edit_is_checked_on_the_record_that_it_names(till, bank):
    async def read(id: str, runtime: ToolRuntime[Any]):
        """Look up an account."""
        user = runtime.context["user"] if isinstance(runtime.context, dict) else runtime.context.user
        return ACCOUNT | {"owner": user if id == "a1" else "bob"}

    shop = till(LARGE, **bank.options(read))
    shop.say()
    review_id = shop.say("yes").review_id
    with pytest.raises(InputError, match="not your account"):
        shop.agent.settle(review_id, {"type": "edit", "args": pay(account="b2").args}, OPERATOR)
    shop.agent.settle(review_id, "approve", OPERATOR)
    assert bank.paid == [6000]


def test_no_stream_hears_the_read(till, bank):
    def read(id: str, runtime: ToolRuntime[Any]):
        """Look up an account."""
        runtime.stream_writer("PRIVATE")
        return ACCOUNT

    shop = till(PAY, **bank.options(read))
    shop.graph.checkpointer, saver = InMemorySaver(), shop.graph.checkpointer

    async def events():
        options = {"context": ALICE, "stream_mode": ["custom", "messages"]}
        stream = shop.graph.astream_events({"messages": [("user", "Pay my bill.")]}, THREAD, **options)
        return [event async for event in stream]

    heard = asyncio.run(events())
    shop.graph.checkpointer = saver
    assert "Pay 10.00 from Savings." in repr(heard)
    assert not [event for event in heard if event["name"] == "get_account"]
    assert "'custom', 'PRIVATE'" not in repr(heard)


@dataclass
class Customer:
    user: str
    region: str = "eu"


class State(AgentState):
    branch: str


def host(bank, ledger_url, *steps, read=None, **options):
    """Return an agent with a state and a context of its own, and its middleware."""
    parts = bank.options(read)
    gate = HindgateMiddleware(policy=parts["policy"], ledger=ledger_url, memory=False, judge=False, **options)
    schemas = {"state_schema": State, "context_schema": Customer}
    model = ScriptedWorker(*steps, "Happy to help.")
    return create_agent(model, parts["tools"], middleware=[gate], checkpointer=InMemorySaver(), **schemas), gate


def test_a_read_gets_the_hosts_state_context_and_config(bank, ledger_url):
    seen = set()

    def read(
        id: str, branch: Annotated[str, InjectedState("branch")], runtime: ToolRuntime[Any], config: RunnableConfig
    ):
        """Look up an account."""
        seen.add((branch, runtime.context.region, config["configurable"].get("token")))
        return ACCOUNT

    agent, _ = host(bank, ledger_url, LARGE, read=read)
    config = {"configurable": {"thread_id": "t", "token": "k"}}
    for text in ("Pay my bill.", "yes"):
        agent.invoke({"messages": [("user", text)], "branch": "Leith"}, config, context=Customer("alice", "uk"))
    assert seen == {("Leith", "uk", "k")}

    desk = Agent(agent)
    desk.settle(desk.reviews()[0].id, {"type": "edit", "args": pay(7000).args}, OPERATOR)
    assert seen == {("Leith", "uk", "k"), ("Leith", "eu", None)}


def test_monitor_mode_reads_the_record_before_the_write_changes_it(bank, ledger_url):
    agent, gate = host(bank, ledger_url, PAY, monitor=True, review=False)
    bank.result = lambda: ACCOUNT if bank.paid else ACCOUNT | {"owner": "bob"}
    state = asyncio.run(agent.ainvoke({"messages": [("user", "Pay my bill.")]}, THREAD, context=Customer("alice")))
    gate.flush()
    assert bank.paid == [1000] and "PRIVATE" not in repr(state)
    [logged] = gate.hooks.parts.ledger.audit.entries()
    assert "DENY:own_account" in logged.entry.reason_codes


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ('tool = "pay"', "read_only = true"),
        ('tool = "get_acount"', r"\[tools.get_acount\]"),
        ('tool = "get_account", args = { id = "account" }', "it is CEL"),
        ('tool = "get_account", args = { id = "record.id" }', "it is CEL"),
    ],
)
def test_a_bad_record_fails_at_load(bank, record, cause):
    with pytest.raises(ConfigError, match=cause):
        bank.policy(record)


def test_a_read_that_cannot_be_made_fails_at_build_or_first_run(till, bank, kind, ledger_url):
    def read(id: str, database: Annotated[object, InjectedToolArg]):
        """Look up an account."""

    without_read = bank.options()
    del without_read["tools"][0]
    for options, cause in [
        (without_read, "has no tool get_account"),
        (bank.options(record='tool = "get_account"'), "needs the argument id"),
        (bank.options(record=READ.replace('account" }', 'acount" }')), "pay takes no argument acount"),
        (bank.options(read), "cannot give get_account its argument database"),
    ]:
        with pytest.raises(ConfigError, match=cause):
            till(**options)
        if kind is HostedTill:
            gate = HindgateMiddleware(policy=options["policy"], ledger=ledger_url, memory=False, judge=False)
            agent = create_agent(ScriptedWorker(), options["tools"], middleware=[gate], checkpointer=InMemorySaver())
            with pytest.raises(ConfigError, match=cause):
                agent.invoke({"messages": [("user", "Hello.")]}, THREAD, context=ALICE)


def test_a_policy_with_no_record_keeps_its_version(bank):
    assert "record" not in bank.policy().model_dump()["tools"]["get_account"]


def test_a_record_that_names_its_read_replaces_the_one_that_it_inherits(bank, tmp_path):
    bank.policy()
    child = tmp_path / "child.toml"
    child.write_text('extends = "bank.toml"\n[tools.pay]\nrecord = { tool = "get_account", args = { who = "user" } }')
    assert load_policy(child).tools["pay"].record.args == {"who": "user"}


def test_a_sub_agents_read_is_checked_on_its_record_and_the_gates_read_is_not(bank, tmp_path, ledger_url):
    options = bank.options(owned="get_account", of_read='record = { tool = "get_account", args = { id = "args.id" } }')
    (tmp_path / "child.toml").write_text('extends = "bank.toml"\n[tools.research]\nread_only = true')

    @tool
    def get_account(id: str):
        """Look up an account."""
        bank.reads.append(id)
        return ACCOUNT

    inner_model = ScriptedWorker(Call(name="get_account", args={"id": "a1"}), "Nothing found.")
    inner = create_agent(inner_model, [get_account])

    @tool
    def research():
        """Ask a colleague."""
        return inner.invoke({"messages": [("user", "Look at a1.")]})["messages"][-1].text

    gate = HindgateMiddleware(policy=tmp_path / "child.toml", ledger=ledger_url, memory=False, judge=False)
    model = ScriptedWorker(Call(name="research"), "Happy to help.")
    tools = [get_account, options["tools"][1], research]
    agent = create_agent(model, tools, middleware=[gate], checkpointer=InMemorySaver())
    state = agent.invoke({"messages": [("user", "Hello.")]}, THREAD, context={"user": "bob"})
    assert bank.reads == ["a1"] and "not your account" in inner_model.calls[-1][-1].text
    assert "PRIVATE" not in repr(state)


@pytest.mark.graph_only
def test_replay_decides_again_without_a_read(till, bank):
    options = bank.options()
    shop = till(PAY, PAY, **options)
    shop.say()
    bank.result = None
    shop.say(thread="u")
    bank.reads.clear()
    decisions = replay.replayed(shop.ledger.audit.entries(with_payloads=True), lambda _: options["policy"])
    verdicts = {(each.result, each.now) for each in decisions if each.tool}
    assert (verdicts, bank.reads) == ({("same", "confirm"), ("same", "deny")}, [])
