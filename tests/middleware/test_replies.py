"""What a customer of an agent with the middleware sees. tests/actions runs the action gate's tests through it too."""

import asyncio
from dataclasses import dataclass

import pytest
from actions.till import ALICE, BALANCE, DONE, LARGE, OPERATOR, PAY, RULES, THREAD, TIP, Till
from langchain.agents import create_agent
from langchain.agents.middleware import before_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from hindgate.core import ConfigError
from hindgate.graph import Agent, HindgateMiddleware, ScriptedJudge, ScriptedMemory, ScriptedWorker
from support.cli import hindgate_here
from support.scripts import said

SYSTEM = "You work for a bank. A transfer takes 3 working days."
RIGHT, WRONG = "A transfer takes 3 working days.", "A marzipan transfer takes 9 working days."
ASKED = said("How long does a transfer take?")
MODES = ["values", "updates", "messages", "tasks", "debug", "checkpoints", "custom"]


def agent_with(model, *, context_schema=None, checkpointer=True, tools=(), **options):
    middleware = HindgateMiddleware(**{"memory": False, "judge": ScriptedJudge()} | options)
    saver = InMemorySaver() if checkpointer else None
    given = {"system_prompt": SYSTEM, "context_schema": context_schema, "checkpointer": saver}
    return create_agent(model, tools, middleware=[middleware], **given)


def streaming(*texts):
    return GenericFakeChatModel(messages=iter(texts))


def reply_in(state):
    return state["messages"][-1].response_metadata["hindgate"]


def test_the_system_prompt_is_evidence_and_the_prompt_is_left_as_it_is():
    model = ScriptedWorker(AIMessage(RIGHT, usage_metadata={"input_tokens": 5, "output_tokens": 2, "total_tokens": 7}))
    state = agent_with(model).invoke(ASKED, THREAD, context=ALICE)
    assert [message.text for message in model.calls[0]] == [SYSTEM, "How long does a transfer take?"]
    assert (state.keys(), state["messages"][-1].text) == ({"messages"}, RIGHT)
    assert (state["messages"][-1].usage_metadata["total_tokens"], reply_in(state)["outcome"]) == (7, "answered")


@pytest.mark.parametrize(("marks", "text"), [(False, "Your branch is Leith."), (True, "Your branch is Leith [m1].")])
def test_memory_is_read_once_and_cited_in_the_metadata(till, marks, text):
    shop = till(BALANCE, "Your branch is Leith [m1].", citation_marks=marks)
    shop.agent.remember("Alice's branch is Leith.", **ALICE)
    reply = shop.say("Which is my branch?")
    assert (shop.messages[-1].text, [each.id for each in reply.citations], len(shop.memory.calls)) == (text, ["m1"], 1)
    assert all("Leith" in prompt[1].text for prompt in shop.worker.calls)
    assert shop.messages[0].text == "Which is my branch?"


@pytest.mark.parametrize(("second", "outcome"), [(RIGHT, "answered"), (WRONG, "review")])
@pytest.mark.parametrize("way", ["stream", "astream", "events", "parent"])
def test_no_stream_shows_a_withheld_draft(way, second, outcome):
    judge = streaming(*['{"q1": "review"}'] * 9)  # its prompt holds the draft
    agent = agent_with(streaming(WRONG, second), checkpointer=way != "parent", judge=EchoingJudge(judge))
    if way == "parent":
        agent = StateGraph(MessagesState).add_node("bank", agent).add_edge(START, "bank").compile(InMemorySaver())
    options = {"context": ALICE, "stream_mode": MODES, "subgraphs": True}

    async def collect():
        parts = (
            agent.astream_events(ASKED, THREAD, context=ALICE)
            if way == "events"
            else agent.astream(ASKED, THREAD, **options)
        )
        return [part async for part in parts]

    seen = list(agent.stream(ASKED, THREAD, **options)) if way in ("stream", "parent") else asyncio.run(collect())
    final = agent.get_state(THREAD).values
    assert reply_in(final)["outcome"] == outcome and "marzipan" not in repr([seen, *agent.get_state_history(THREAD)])
    if way == "events":
        tokens = [event["data"]["chunk"] for event in seen if event["event"] == "on_chat_model_stream"]
    else:
        tokens = [part[0] for _, mode, part in seen if mode == "messages"]
    assert [(type(token), token.text) for token in tokens] == [(AIMessageChunk, final["messages"][-1].text)]


class EchoingJudge(ScriptedJudge):
    """Agrees, after sending the draft to a model as a chat judge does."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def assess(self, inquiry):
        self.model.invoke(inquiry.draft or "Nothing yet.")
        return super().assess(inquiry)


def test_text_beside_a_call_is_shown_to_nobody(till):
    shop = till(AIMessage("I have sent you marzipan.", tool_calls=[{**dict(BALANCE), "id": "1"}]))
    shop.say()
    assert (shop.reads, "marzipan" in repr(shop.messages)) == (1, False)


def test_a_held_call_joins_the_conversation_when_it_runs(till):
    shop = till([BALANCE, PAY, TIP])
    shop.say()
    assert [message.type for message in shop.messages] == ["human", "ai", "tool", "tool", "tool", "ai"]
    shop.say("yes")
    texts = [message.text for message in shop.messages]
    assert (texts[2:], shop.reads) == (["yes", "", "Plenty.", "Paid 1000.", "Paid 100.", DONE], 1)


def test_an_operators_decision_reaches_the_conversation(till):
    shop = till(LARGE)
    shop.say()
    till().agent.settle(shop.say("yes").review_id, "approve", OPERATOR)
    assert ([message.text for message in shop.messages[-2:]], shop.paid) == (["Paid 6000.", DONE], [6000])
    shop.say("Thanks.")
    assert [message.text for message in shop.messages[-4:]] == ["Paid 6000.", DONE, "Thanks.", DONE]


def test_a_draft_that_is_settled_without_the_agent_joins_before_the_next_message(monkeypatch):
    agent = agent_with(model := ScriptedWorker(WRONG, WRONG, DONE, DONE), agent="bank")
    review_id = reply_in(agent.invoke(ASKED, THREAD, context=ALICE))["review_id"]
    hindgate_here("reviews", "edit", review_id, "--text", "It takes three days.")
    for _ in range(2):
        texts = [message.text for message in agent.invoke(said("Thanks."), THREAD, context=ALICE)["messages"]]
    assert texts[2:] == ["It takes three days.", "Thanks.", DONE, "Thanks.", DONE]
    assert "It takes three days." in [message.text for message in model.calls[2]]


def test_only_its_own_agent_settles_an_action(till, tmp_path):
    shop = till(LARGE)
    shop.say()
    review_id = shop.say("yes").review_id
    for other in (Till(tmp_path, f"sqlite:///{tmp_path / 'ledger.db'}"), till(agent="another")):
        with pytest.raises(ConfigError, match="HINDGATE_GRAPH"):
            other.agent.settle(review_id, "approve", OPERATOR)
    assert (shop.agent.review(review_id).status, shop.paid) == ("open", [])


def test_an_agent_inside_a_graph_is_confirmed_and_settled(till):
    shop = till()
    middleware = HindgateMiddleware(policy=RULES, records=shop._records, memory=False, judge=False, ledger=shop.ledger)
    tools = [each for each in shop._tools(False) if each.name != "unlisted"]
    inner = create_agent(ScriptedWorker([BALANCE, PAY], DONE, LARGE, "Glad to.", DONE), tools, middleware=[middleware])
    parent = StateGraph(MessagesState).add_node("bank", inner).add_edge(START, "bank").compile(InMemorySaver())
    for text in ("Pay my bill.", "yes", "And the big one.", "yes"):
        state = parent.invoke(said(text), THREAD, context=ALICE)
    assert [each.text for each in state["messages"] if each.type == "tool"] == ["Plenty.", "Paid 1000."]
    Agent(inner).settle(reply_in(state)["review_id"], "approve", OPERATOR)
    texts = [each.text for each in parent.invoke(said("Well?"), THREAD, context=ALICE)["messages"]]
    assert (texts[-3:], shop.paid) == (["Paid 6000.", "Glad to.", DONE], [1000, 6000])


@dataclass
class Desk:
    user: int
    token: str


def test_what_is_missing_is_named_before_the_model_is_called(till):
    model, tools = ScriptedWorker(), till()._tools(False)
    with pytest.raises(ConfigError, match=r"no entry for unlisted; add \[tools.unlisted\]"):
        agent_with(model, tools=tools, policy=RULES).invoke(ASKED, THREAD, context=ALICE)
    for context in (None, {"customer": "alice"}):
        with pytest.raises(ConfigError, match="context_schema with a `user` field"):
            agent_with(model).invoke(ASKED, THREAD, context=context)
    with pytest.raises(ConfigError, match=r"checkpointer=InMemorySaver\(\)"):
        agent_with(model, checkpointer=False).invoke(ASKED, THREAD, context=ALICE)
    with pytest.raises(ConfigError, match="context=lambda scope"):
        Agent(agent_with(model, context_schema=Desk))
    with pytest.raises(ConfigError, match="nor an agent with HindgateMiddleware"):
        Agent(create_agent(model))
    assert model.calls == []


def test_a_context_of_the_agents_own_is_made_for_an_operators_decision():
    agent = agent_with(
        ScriptedWorker(WRONG, WRONG), context_schema=Desk, context=lambda scope: Desk(int(scope.user), "x")
    )
    review_id = reply_in(agent.invoke(ASKED, THREAD, context=Desk(7, "secret")))["review_id"]
    asyncio.run(Agent(agent).asettle(review_id, "approve", OPERATOR))
    assert agent.get_state(THREAD).values["messages"][-1].text == WRONG


def test_a_user_that_is_a_number_is_one_again_for_an_operators_decision():
    @dataclass
    class Numbered:
        user: int

    seen, gate = [], HindgateMiddleware(memory=False, judge=ScriptedJudge())
    watching = before_agent(lambda state, runtime: seen.append(runtime.context))
    options = {"context_schema": Numbered, "checkpointer": InMemorySaver(), "middleware": [gate, watching]}
    agent = create_agent(ScriptedWorker(WRONG, WRONG), system_prompt=SYSTEM, **options)
    Agent(agent).settle(reply_in(agent.invoke(ASKED, THREAD, context=Numbered(7)))["review_id"], "approve", OPERATOR)
    assert seen == [Numbered(7)] * 2


def test_an_agent_that_is_only_monitored_is_not_run_by_ask():
    with pytest.raises(ConfigError, match="monitor mode"):
        Agent(agent_with(model := ScriptedWorker(RIGHT), monitor=True)).ask("Hello.", user="alice")
    assert model.calls == []


def test_without_review_the_model_streams_and_calls_are_still_gated(till):
    agent = agent_with(streaming(WRONG), review=False)
    tokens = [token.text for token, _ in agent.stream(ASKED, THREAD, context=ALICE, stream_mode="messages")]
    assert (len(tokens) > 5, "".join(tokens)) == (True, WRONG)
    shop = till(PAY, "", review=False)
    assert (shop.say().outcome, shop.say("yes").outcome, shop.messages[-1].text) == ("confirm", "answered", "")


def test_without_the_action_gate_results_are_still_evidence(till):
    given = {"idempotency_key": "k", "expected_version": "1", "acting_user": "alice"}
    paying = PAY.model_copy(update={"args": PAY.args | given})
    shop = till(paying, "I paid 4242.", "I paid 1000.", actions=False, policy="default")
    assert (shop.say().text, shop.paid, len(shop.worker.calls)) == ("I paid 1000.", [1000], 3)


def test_memory_alone_needs_no_checkpointer_and_no_judge():
    memory, model = ScriptedMemory(["Alice banks in Leith."]), ScriptedWorker(WRONG)
    agent = agent_with(model, checkpointer=False, memory=memory, judge=None, review=False, actions=False)
    assert agent.invoke(ASKED, context=ALICE)["messages"][-1].text == WRONG
    assert "Leith" in model.calls[0][-1].text


def test_a_chat_judge_with_no_url_is_the_agents_own_model(monkeypatch):
    monkeypatch.setenv("HINDGATE_JUDGE", "chat")
    model = ScriptedWorker('{"q1": "proceed"}', RIGHT, '{"q1": "review"}')
    assert reply_in(agent_with(model, judge=None, policy="baseline").invoke(ASKED, THREAD, context=ALICE))["review_id"]


def test_a_request_is_one_trace(till, monkeypatch):
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr("hindgate.graph.tracing.tracer", provider.get_tracer("hindgate"))
    till([BALANCE, TIP]).say()
    spans = exporter.get_finished_spans()
    assert {"hindgate.execute", "hindgate.release"} <= {span.name for span in spans}
    assert len({span.context.trace_id for span in spans}) == 1


def test_nothing_of_a_finished_request_is_left_under_way(till):
    shop = till([BALANCE, TIP])
    shop.say()
    with shop.ledger.db.read() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM hindgate_under_way").scalar() == 0
    assert (shop.agent.recover(), shop.agent.events()) == (0, [])
