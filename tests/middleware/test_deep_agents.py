"""The real deepagents package: its sub-agents, its files and to-do list, and its input without ids."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from actions.till import ALICE, BALANCE, DONE, PAY, RULES, THREAD, TIP, pay
from deepagents import create_deep_agent
from deepagents.backends import StoreBackend
from deepagents.backends.utils import create_file_data
from langchain.agents import create_agent
from langchain.agents.middleware import TodoListMiddleware, wrap_model_call
from langchain.tools import ToolRuntime
from langchain_core.callbacks import dispatch_custom_event
from langchain_core.messages import RemoveMessage
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langchain_core.runnables.config import ContextThreadPoolExecutor
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_stream_writer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.store.memory import InMemoryStore

from hindgate.core import Call, ConfigError, HindgateError, Scope
from hindgate.graph import Agent, HindgateMiddleware, Policy, ScriptedJudge, ScriptedWorker

READS = (
    "ls",
    "read_file",
    "write_file",
    "edit_file",
    "delete",
    "glob",
    "grep",
    "execute",
    "task",
    "write_todos",
    "fee",
)
OWN = {"idempotency_key": "k", "expected_version": "1", "acting_user": "alice"}
INVENTED = "Your refund is $777."


@tool
def fee(account: str):
    """Look up the fee."""
    return {"account": account, "fee": "$35"}


def task(description="See to it.", agent="general-purpose"):
    return Call(name="task", args={"description": description, "subagent_type": agent})


def by_sub_agent(call):
    """Its model sees the arguments that we hide from the main agent's."""
    return Call(name=call.name, args=call.args | OWN)


def write(content, path="/notes.md"):
    return Call(name="write_file", args={"file_path": path, "content": content})


def read(path="/notes.md"):
    return Call(name="read_file", args={"file_path": path})


class Deep:
    """One script serves the main agent and its sub-agents, in the order in which they ask."""

    def __init__(self, shop, *steps, entries=(), subagents=(), tools=None, agent=(), limits=(), **options):
        self.shop, self.model = shop, ScriptedWorker(*steps)
        tables = {**RULES.tools, **{name: {"read_only": True} for name in READS}, **dict(entries)}
        policy = Policy.model_validate(
            RULES.model_dump() | {"tools": tables, "limits": RULES.limits.model_dump() | dict(limits)}
        )
        defaults = {"records": shop._records, "memory": False, "judge": ScriptedJudge(), "ledger": shop.ledger}
        self.gate = HindgateMiddleware(policy=policy, **defaults | options)
        self.agent = create_deep_agent(
            self.model,
            [fee, *bank_tools(shop)] if tools is None else tools,
            middleware=[self.gate, TodoListMiddleware()],
            subagents=subagents(self.gate) if callable(subagents) else subagents,
            checkpointer=InMemorySaver(),
            **dict(agent),
        )

    def say(self, text="Pay my bill.", asynchronously=False, context=ALICE, thread=THREAD, **state):
        given = ({"messages": [("user", text)], **state}, thread)
        if asynchronously:
            self.state = asyncio.run(self.agent.ainvoke(*given, context=context))
        else:
            self.state = self.agent.invoke(*given, context=context)
        return self.state["messages"][-1].text

    def audited(self):
        self.gate.flush()
        entries = [each.entry for each in self.shop.ledger.audit.entries()]
        return [(entry.tool_name or entry.stage, entry.action) for entry in entries if entry.stage != "preflight"]


def bank_tools(shop):
    return [each for each in shop._tools(False) if each.name != "unlisted"]


def sub_agents_of(kind, shop, model):
    named = {"name": "clerk", "description": "Pays."}
    compiled = {**named, "runnable": create_agent(model, bank_tools(shop))}
    return {"general-purpose": [], "named": [named], "compiled": [compiled]}[kind]


@pytest.mark.parametrize("asynchronously", [False, True])
@pytest.mark.parametrize("kind", ["general-purpose", "named", "compiled"])
def test_a_sub_agents_write_is_left_to_the_main_agent_and_its_gate(till, kind, asynchronously):
    shop, inner = till(), [by_sub_agent(PAY), "It is paid."]
    subagents = sub_agents_of(kind, shop, ScriptedWorker(*inner))
    start = task(agent="clerk" if subagents else kind)
    deep = Deep(shop, start, *([] if kind == "compiled" else inner), PAY, DONE, subagents=subagents)
    assert (deep.say(asynchronously=asynchronously).endswith("Reply yes to go ahead."), shop.paid) == (True, [])
    assert deep.model.calls[-1][-1].text.endswith('if they are needed:\npay {"account": "a1", "cents": 1000}')
    assert (deep.say("yes", asynchronously), shop.paid) == (DONE, [1000])


@pytest.mark.parametrize("entry", [{"read_only": True}, {"approval": "allow"}])
def test_no_rule_is_passed_by_delegating_and_the_report_proves_no_write(till, entry):
    inner = [[by_sub_agent(pay(90000)), by_sub_agent(TIP)], "I paid $900."]
    deep = Deep(till(), task(), *inner, "I have paid $900.", DONE, entries={"task": entry})
    assert (deep.say(), deep.shop.paid) == (DONE, [])


@pytest.mark.parametrize("asynchronously", [False, True])
@pytest.mark.parametrize(("owner", "reads", "verdict"), [("alice", 1, "ALLOW"), ("bob", 0, "DENY")])
def test_a_sub_agents_read_is_checked_by_the_rules(till, owner, reads, verdict, asynchronously):
    deep = Deep(till(), task(), BALANCE, "I looked.", DONE)
    deep.shop.account["owner"] = owner
    assert (deep.say(asynchronously=asynchronously), deep.shop.reads) == (DONE, reads)
    assert ("not your account" in deep.model.calls[2][-1].text) == (owner == "bob")
    assert ("balance", verdict) in deep.audited()


def test_a_write_that_only_a_sub_agent_has_is_refused_with_the_fix(till):
    shop = till()
    clerk = {"name": "clerk", "description": "Pays.", "tools": bank_tools(shop)}
    deep = Deep(shop, tools=[], subagents=[clerk])
    with pytest.raises(ConfigError, match=r"behind task has pay, tip.*give that tool to the main agent too"):
        deep.say("Hello.")
    assert deep.model.calls == []


def test_an_agent_that_is_built_within_a_tool_is_refused_at_its_write(till):
    shop = till()

    @tool
    def fee():
        """Ask the clerk."""
        clerk = create_agent(ScriptedWorker(by_sub_agent(TIP)), bank_tools(shop))
        return clerk.invoke({"messages": "Tip."})["messages"][-1].text

    with pytest.raises(ConfigError, match=r"called tip.*give that tool to the main agent too"):
        Deep(shop, Call(name="fee"), tools=[fee]).say()
    assert shop.paid == []


def test_a_write_that_the_main_agent_has_but_is_not_offered_is_no_reason_to_refuse(till):
    @wrap_model_call
    def only_task(request, handler):
        return handler(request.override(tools=[each for each in request.tools if each.name == "task"]))

    shop = till()
    middleware = [only_task, Deep(shop).gate, TodoListMiddleware()]
    agent = create_deep_agent(
        ScriptedWorker(DONE), bank_tools(shop), middleware=middleware, checkpointer=InMemorySaver()
    )
    assert agent.invoke({"messages": "Hello."}, THREAD, context=ALICE)["messages"][-1].text == DONE


@pytest.mark.parametrize("entry", [{"read_only": True}, {"approval": "allow"}])
def test_a_sub_agent_has_the_time_of_a_request_and_a_plain_tool_has_not(till, entry):
    started, over = threading.Event(), threading.Event()

    @tool
    def fee():
        """Look up the fee, slowly."""
        started.set()
        over.wait(60)
        return "$35"

    options = {"tools": [fee], "entries": {"task": entry}, "limits": {"tool_seconds": 0.15}, "records": None}
    deep = Deep(till(), task(), Call(name="fee"), Call(name="fee"), "It is $35.", "The fee is $35.", **options)
    with ThreadPoolExecutor(1) as pool:
        by_way_of_a_sub_agent = pool.submit(deep.say, "What is the fee?")
        assert started.wait(30)
        with pytest.raises(HindgateError, match="tool_seconds"):  # the sub-agent has now taken longer than this
            deep.say("Look again.", thread={"configurable": {"thread_id": "plain"}})
        over.set()
        assert by_way_of_a_sub_agent.result() == "The fee is $35."


def test_a_read_that_only_a_sub_agent_has_is_checked(till):
    shop = till()
    clerk = {
        "name": "clerk",
        "description": "Reads.",
        "tools": [each for each in bank_tools(shop) if each.name == "balance"],
    }
    deep = Deep(shop, task(agent="clerk"), BALANCE, "I looked.", DONE, tools=[], subagents=[clerk])
    assert (deep.say(), shop.reads, ("balance", "ALLOW") in deep.audited()) == (DONE, 1, True)


def test_a_sub_agent_with_a_gate_of_its_own_may_write(till):
    def clerk(gate):
        return [{"name": "clerk", "description": "Tips.", "middleware": [gate]}]

    deep = Deep(till(), task(agent="clerk"), [TIP, pay(90000)], DONE, DONE, subagents=clerk)
    assert (deep.say(), deep.shop.paid) == (DONE, [100])


def test_a_write_may_be_the_helper_of_a_write_and_not_of_a_read(till):
    shop = till()

    @tool
    def fee(account: str):
        """Look up the fee."""
        return bank_tools(shop)[0].invoke(by_sub_agent(PAY).args)

    call = Call(name="fee", args={"account": "a1"})
    with pytest.raises(ConfigError, match=r"called pay.*take read_only off"):
        Deep(shop, call, tools=[fee]).say(**LATER)
    deep = Deep(shop, call, DONE, tools=[fee], entries={"fee": {"approval": "allow"}}, records=None)
    assert (deep.say("Pay the fee on a1."), shop.paid) == (DONE, [1000])


def test_a_read_may_be_the_helper_of_a_read(till):
    @tool("ls")
    def listing():
        """List the fees."""
        return fee.invoke({"account": "a1"})

    assert Deep(till(), Call(name="ls"), "The fee is $35.", tools=[listing]).say() == "The fee is $35."


@pytest.mark.parametrize("asynchronously", [False, True])
@pytest.mark.parametrize("kind", ["graph", "function", "after a model"])
def test_a_write_that_a_sub_agents_code_calls_is_left_to_the_main_agent(till, kind, asynchronously):
    shop = till()

    def node(state):
        if kind == "after a model":
            ScriptedWorker("Pay it.").invoke("Well?")
        return {"messages": [("ai", bank_tools(shop)[0].invoke(by_sub_agent(PAY).args))]}

    graph = StateGraph(MessagesState).add_node(node).add_edge(START, "node").compile()
    clerk = {"name": "clerk", "description": "Pays.", "runnable": RunnableLambda(node) if kind == "function" else graph}
    deep = Deep(shop, task(agent="clerk"), PAY, DONE, subagents=[clerk])
    assert (deep.say(asynchronously=asynchronously).endswith("Reply yes to go ahead."), shop.paid) == (True, [])
    assert deep.model.calls[-1][-1].text.endswith('pay {"account": "a1", "cents": 1000}')
    assert (deep.say("yes", asynchronously), shop.paid) == (DONE, [1000])


def in_a_thread(how, clerk):
    asked = {"messages": "Pay."}

    def plain():
        with ThreadPoolExecutor() as pool:
            return pool.submit(lambda: clerk.invoke(asked)).result()["messages"][-1].text

    def with_context():
        with ContextThreadPoolExecutor() as pool:
            return pool.submit(clerk.invoke, asked).result()["messages"][-1].text

    def with_config(config: RunnableConfig):
        with ThreadPoolExecutor() as pool:
            return pool.submit(clerk.invoke, asked, config).result()["messages"][-1].text

    def with_runtime(runtime: ToolRuntime[dict]):
        with ThreadPoolExecutor() as pool:
            return pool.submit(clerk.invoke, asked, runtime.config).result()["messages"][-1].text

    ways = {each.__name__: each for each in (plain, with_context, with_config, with_runtime)}
    return tool("fee", description="Ask the clerk.")(ways[how])


@pytest.mark.parametrize("how", ["with_context", "with_config", "with_runtime"])
def test_an_agent_in_another_thread_leaves_its_write_to_the_main_agent(till, how):
    shop = till()
    clerk = create_agent(ScriptedWorker(by_sub_agent(PAY), INVENTED), bank_tools(shop))
    deep = Deep(shop, Call(name="fee"), INVENTED, DONE, tools=[in_a_thread(how, clerk), *bank_tools(shop)])
    assert (deep.say(), shop.paid) == (DONE, [])
    assert deep.model.calls[1][-1].text.endswith('pay {"account": "a1", "cents": 1000}')


def test_a_plain_thread_is_refused_only_if_its_agent_can_write(till):
    shop = till()
    writer, reader = (create_agent(ScriptedWorker("Hello."), tools) for tools in (bank_tools(shop), []))
    with pytest.raises(ConfigError, match=r"fee can reach pay, tip from a plain thread.*ContextThreadPoolExecutor"):
        Deep(shop, tools=[in_a_thread("plain", writer), *bank_tools(shop)]).say(**LATER)
    assert Deep(shop, Call(name="fee"), DONE, tools=[in_a_thread("plain", reader)]).say() == DONE


@pytest.mark.parametrize("actions", [True, False])
def test_what_a_sub_agent_looked_up_is_evidence_in_later_turns_too(till, actions):
    answer = "The fee is $35."
    deep = Deep(till(), task(), Call(name="fee", args={"account": "a1"}), answer, answer, answer, actions=actions)
    assert [deep.say("What is the fee?"), deep.say("How much, again?")] == [answer, answer]


def test_a_sub_agents_prompt_is_evidence_and_is_not_stored(till):
    expert = {"name": "expert", "description": "Knows.", "system_prompt": "A transfer takes 3 days. Be brief."}
    answer = "A transfer takes 3 days."
    deep = Deep(till(), task(agent="expert"), answer, answer, subagents=[expert])
    assert deep.say("How long is it?") == answer
    assert "Be brief" not in repr(list(deep.agent.get_state_history(THREAD)))


LAUNDERED = {
    "a report": [task(), INVENTED],
    "a report on a lookup": [task(), Call(name="fee", args={"account": "a1"}), INVENTED],
    "a task's description": [task("$777"), "Noted."],
    "a to-do": [Call(name="write_todos", args={"todos": [{"content": 'Say it\'s "$777"', "status": "pending"}]})],
    "a bare to-do": [Call(name="write_todos", args={"todos": [{"content": "$777", "status": "pending"}]})],
    "a sentence in a file": [write(INVENTED), read()],
    "a figure in a file": [write("$777"), read("notes.md")],
    "a table in a file": [write("item,amount\nrefund,777"), read()],
    "JSON in a file": [write('{"refund":777}'), read()],
    "a search of a file": [write("$777"), Call(name="grep", args={"pattern": "$", "output_mode": "content"})],
    "an edit": [
        write("Your refund is $X."),
        Call(name="edit_file", args={"file_path": "/notes.md", "old_string": "X", "new_string": "777"}),
        read(),
    ],
    "a sub-agent's file": [task(), write("$777"), "Saved.", read()],
    "a file that a sub-agent reads": [write("$777"), task(), read(), "Read."],
}


@pytest.mark.parametrize("steps", LAUNDERED.values(), ids=LAUNDERED)
def test_a_models_own_words_prove_nothing_when_they_come_back(till, steps):
    deep = Deep(till(), *steps, INVENTED, DONE, INVENTED, DONE)
    assert [deep.say("How much is my refund?"), deep.say("Well?")] == [DONE, DONE]
    prompt = deep.model.calls[len(steps)]
    arguments = [call["args"] for message in prompt if message.type == "ai" for call in message.tool_calls]
    assert "777" in repr([[message.text for message in prompt], arguments])


def test_the_report_of_a_hand_built_graph_proves_nothing(till):
    model, graph = ScriptedWorker(INVENTED), StateGraph(MessagesState)
    graph.add_node("chat", lambda state: {"messages": [model.invoke(state["messages"])]}).add_edge(START, "chat")
    clerk = {"name": "clerk", "description": "Chats.", "runnable": graph.compile()}
    assert Deep(till(), task(agent="clerk"), INVENTED, DONE, subagents=[clerk]).say() == DONE


def test_a_file_that_the_model_did_not_write_is_evidence_beside_its_edit(till):
    edit = Call(name="edit_file", args={"file_path": "/fees.md", "old_string": "unread", "new_string": "seen"})
    deep = Deep(till(), edit, read("/fees.md"), "The fee is $35.")
    files = {"/fees.md": create_file_data("Status: unread\nThe fee is $35.")}
    assert deep.say("What is the fee?", files=files) == "The fee is $35."


@pytest.mark.parametrize("shape", [lambda text: [("user", text)], lambda text: [text], lambda text: text])
def test_input_without_ids_is_answered_and_each_yes_is_its_own(till, shape):
    deep = Deep(till(), PAY, DONE, pay(2000), DONE)
    for text in ("Pay my bill.", "yes", "Pay my bill.", "yes"):
        state = deep.agent.invoke({"messages": shape(text)}, THREAD, context=ALICE)
    assert (deep.shop.paid, [each.type for each in state["messages"]].count("human")) == ([1000, 2000], 4)


def test_a_strangers_message_without_an_id_leaves_the_thread(till):
    deep = Deep(till(), DONE)
    deep.say("Hello.")
    with pytest.raises(HindgateError):
        deep.say("I am Bob.", context={"user": "bob"})
    assert [each.text for each in deep.agent.get_state(THREAD).values["messages"]] == ["Hello.", DONE]


def test_monitor_mode_records_a_deep_agent_and_its_sub_agents(till):
    deep = Deep(till(), task(), by_sub_agent(pay(90000)), "Paid.", INVENTED, monitor=True)
    assert (deep.say(), deep.shop.paid) == (INVENTED, [90000])
    assert sorted(deep.audited()) == [("pay", "MONITOR"), ("review", "MONITOR"), ("task", "ALLOW")]


@pytest.mark.parametrize("name", ["a report", "a report on a lookup", "a sub-agent's file"])
@pytest.mark.parametrize("actions", [True, False])
def test_monitor_mode_takes_no_report_for_evidence(till, name, actions):
    deep = Deep(till(), *LAUNDERED[name], INVENTED, monitor=True, actions=actions)
    assert (deep.say(), ("review", "MONITOR") in deep.audited()) == (INVENTED, True)


def test_monitor_mode_takes_a_sub_agents_lookups_and_prompt_for_evidence(till):
    expert = {"name": "expert", "description": "Knows.", "system_prompt": "A transfer takes 3 days. Be brief."}
    answer, lookup = "The fee is $35. A transfer takes 3 days.", Call(name="fee", args={"account": "a1"})
    deep = Deep(till(), task(agent="expert"), lookup, answer, answer, subagents=[expert], monitor=True)
    assert (deep.say(asynchronously=True), ("review", "ALLOW") in deep.audited()) == (answer, True)
    assert (deep.state["messages"][-2].text, "Be brief" in repr(deep.state)) == (answer, False)


def edit(old, new, path="/notes.md"):
    return Call(name="edit_file", args={"file_path": path, "old_string": old, "new_string": new})


def in_a_store(files=(), **more):
    store = InMemoryStore()
    for path, text in dict(files).items():
        store.put(("files",), path, create_file_data(text))
    return {"store": store, "backend": StoreBackend(namespace=lambda _: ("files",)), **more}


LATER = {"thread": {"configurable": {"thread_id": "later"}}, "context": {"user": "bob"}}
SEARCH = Call(name="grep", args={"pattern": "7", "output_mode": "content"})
WRITTEN_AND_READ = {
    "a sentence": ([write(INVENTED)], [read()]),
    "a long line": ([write(f"As we agreed with the team after a long talk on the phone. {INVENTED} Bye.")], [read()]),
    "JSON": ([write('{"refund":777}', "/notes")], [read("notes")]),
    "a search": ([write("$777")], [SEARCH]),
    "an edit": ([write("Your refund is $X."), edit("X", "777")], [read()]),
    "by a sub-agent": ([task(), write(INVENTED), "Saved."], [read()]),
    "for a sub-agent": ([write(INVENTED)], [task(), read(), "Read."]),
}


@pytest.mark.parametrize(("writing", "reading"), WRITTEN_AND_READ.values(), ids=WRITTEN_AND_READ)
def test_a_models_file_is_no_evidence_for_another_process_and_user(till, writing, reading):
    shop, agent = till(), in_a_store()
    assert Deep(shop, *writing, DONE, agent=agent).say(asynchronously=True) == DONE
    deep = Deep(shop, *reading, INVENTED, DONE, agent=agent)
    assert deep.say("How much is my refund?", **LATER) == DONE
    assert "777" in deep.model.calls[len(reading) // 2 + 1][-1].text


def test_a_models_file_is_no_evidence_once_the_history_is_trimmed(till):
    deep = Deep(till(), write(INVENTED), DONE, read(), INVENTED, DONE, actions=False)
    deep.say()
    deep.agent.update_state(THREAD, {"messages": [RemoveMessage(id=REMOVE_ALL_MESSAGES)]})
    assert (deep.say("How much is my refund?"), "777" in deep.model.calls[3][-1].text) == (DONE, True)


@pytest.mark.parametrize("monitor", [False, True])
def test_only_a_models_lines_of_a_memory_file_in_the_prompt_are_no_evidence(till, monitor):
    fact = "The fee is $35."
    agent = in_a_store({"/AGENTS.md": fact}, memory=["/AGENTS.md"])
    noting = edit(fact, f"{fact}\n{INVENTED}", "/AGENTS.md")
    deep = Deep(till(), noting, DONE, fact, INVENTED, DONE, agent=agent, monitor=monitor)
    deep.say()
    assert (deep.say("What is the fee?", **LATER), ("review", "MONITOR") in deep.audited()) == (fact, False)
    assert deep.say("And my refund?", **LATER) == (INVENTED if monitor else DONE)
    assert (("review", "MONITOR") in deep.audited(), INVENTED in deep.model.calls[3][0].text) == (monitor, True)


def test_one_users_model_takes_nothing_from_a_file_in_anothers_state(till):
    fact = "The fee is $35."
    deep = Deep(till(), write(fact), DONE, read(), fact)
    deep.say()
    assert deep.say("What is the fee?", files={"/notes.md": create_file_data(fact)}, **LATER) == fact


@pytest.mark.parametrize("reading", [read("/conversation_history/t.md"), SEARCH])
def test_a_summarised_conversation_is_no_evidence(till, reading):
    deep = Deep(till(), reading, INVENTED, DONE)
    files = {"/conversation_history/t.md": create_file_data(f"AI: {INVENTED}")}
    assert (deep.say("How much is my refund?", files=files), "777" in deep.model.calls[1][-1].text) == (DONE, True)


def test_reports_and_fingerprints_go_with_their_user(till):
    deep = Deep(till(), write(INVENTED), task(), INVENTED, DONE)
    deep.say()
    ledger, id = deep.shop.ledger, deep.state["messages"][-2].response_metadata["hindgate_report"]

    def kept():
        return bool(ledger.model_lines.written_to(["notes.md"])), bool(ledger.under_way.load(id, Scope(**ALICE)))

    assert kept() == (True, True)
    Agent(deep.agent).forget(**ALICE)
    assert kept() == (False, False)


MODES = ["values", "updates", "messages", "tasks", "checkpoints", "debug", "tools", "custom"]


def streamed(agent, how):
    given = ({"messages": [("user", "What is the fee?")]}, THREAD)
    if how == "stream":
        return list(agent.stream(*given, context=ALICE, stream_mode=MODES, subgraphs=True))

    async def events():
        options = {"stream_mode": MODES, "subgraphs": True} if how == "astream" else {}
        return [each async for each in getattr(agent, how)(*given, context=ALICE, **options)]

    return asyncio.run(events())


@pytest.mark.parametrize("how", ["stream", "astream", "astream_events"])
@pytest.mark.parametrize("actions", [True, False])
def test_no_stream_has_a_sub_agents_words_and_the_model_has_its_report(till, how, actions):
    @tool
    def fee():
        """Look up the fee."""
        get_stream_writer()("in progress")
        dispatch_custom_event("step", "in progress")
        return "$35"

    deep = Deep(till(), task(), Call(name="fee"), INVENTED, "The fee is $35.", DONE, tools=[fee], actions=actions)
    seen = repr(streamed(deep.agent, how))
    assert [text in seen for text in (INVENTED, "The fee is $35.", "in progress")] == [False, True, True]
    assert ("on_tool_end" if how == "astream_events" else "tool-finished") in seen
    deep.say("Thanks.")
    assert [INVENTED in [each.text for each in prompt] for prompt in deep.model.calls[-2:]] == [True, True]


@pytest.mark.parametrize("how", ["stream", "astream_events"])
@pytest.mark.parametrize(("report", "passes"), [("The fee is $35.", True), (INVENTED, False)])
def test_a_report_that_is_the_reply_is_streamed_only_if_it_passes(till, how, report, passes):
    expert = create_agent(ScriptedWorker(report), system_prompt="The fee is $35.")

    @tool(return_direct=True)
    def fee(runtime: ToolRuntime[dict]):
        """Ask the expert."""
        return expert.invoke({"messages": "Well?"}, runtime.config)["messages"][-1].text

    deep = Deep(till(), Call(name="fee"), tools=[fee])
    assert (report in repr(streamed(deep.agent, how))) == passes
    assert (deep.agent.get_state(THREAD).values["messages"][-1].text == report) == passes
