"""A bank's agent whose model writes in chunks, and each way in which a customer can follow its reply."""

import asyncio
import json
import time
from dataclasses import dataclass, field

from langchain.agents import create_agent
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from hindgate.core import Assessment
from hindgate.core.streaming import LiveDraft
from hindgate.graph import Agent, HindgateMiddleware, ScriptedMemory, ScriptedWorker, build_graph, load_policy
from hindgate.nodes.replies import streaming
from support.reviewers import fault, reviewed, sentences_in

SYSTEM = "You work for a bank. A transfer takes 3 working days and costs $4.50. Branches open at 9 a.m. Eastern time."
QUESTION = "I would like to make a transfer."
MODES = ["values", "updates", "messages", "tasks", "debug", "checkpoints", "custom"]
ALICE = {"user": "alice"}


def policy(base=None, **gate):
    rules = base or load_policy()
    agents = {"assistant": rules.agents["assistant"].model_copy(update={"instructions": SYSTEM})}
    gate = rules.gate.model_copy(update={"stream": True} | gate)
    return rules.model_copy(update={"gate": gate, "agents": agents})


@tool
def balance(account: str):
    """Read the balance."""
    return "Plenty."


@tool
def pay(account: str, cents: int):
    """Move money."""
    return "Paid."


class Pace:
    """Tells a model when the gate has dealt with all that it has written, so that no test depends on timing."""

    live = None
    is_reading = is_waiting = False

    @classmethod
    def install(cls, monkeypatch):
        next_text, send_pieces = LiveDraft.next_text, streaming.PieceSender._send_pieces

        class Watched(LiveDraft):
            def __init__(self):
                super().__init__()
                cls.live, cls.is_reading, cls.is_waiting = self, True, False

            async def next_text(self):
                cls.is_waiting = True
                try:
                    return await next_text(self)
                finally:
                    cls.is_waiting = False

        async def watched_send_pieces(self, live):
            try:
                await send_pieces(self, live)
            finally:
                cls.is_reading = False

        monkeypatch.setattr(streaming, "LiveDraft", Watched)
        monkeypatch.setattr(streaming.PieceSender, "_send_pieces", watched_send_pieces)

    @classmethod
    def wait(cls):
        idle_looks = 0
        while cls.is_reading and not cls.live._is_abandoned and idle_looks < 2:
            time.sleep(0.0002)
            idle_looks = idle_looks + 1 if cls.is_waiting and not cls.live._changed.done() else 0


class Typist(ScriptedWorker):
    """A step may also be a pair of a text and an error, which is raised after that text."""

    size: int = 5
    typed: int = 0

    def _stream(self, messages, *_, **__):
        error = None
        if isinstance(self.steps[0], tuple):
            self.steps[0], error = self.steps[0]
        reply = self._generate(messages).generations[0].message
        for start in range(0, len(reply.text), self.size):
            self.typed += 1
            yield ChatGenerationChunk(message=AIMessageChunk(reply.text[start : start + self.size]))
            Pace.wait()
        if error:
            raise error
        calls = [{**call, "args": json.dumps(call["args"]), "index": n} for n, call in enumerate(reply.tool_calls)]
        yield ChatGenerationChunk(message=AIMessageChunk("", tool_call_chunks=calls))


def typist(*steps, size=5):
    model = Typist(*steps)
    model.size = size
    return model


def beside(text, call):
    return AIMessage(text, tool_calls=[{**dict(call), "id": "c1"}])


class NoMarzipan:
    """A judge of narrow questions, to whom every sentence states a rule that holds, unless it has marzipan."""

    name = "scripted"

    def __init__(self):
        self.asked = []

    def assess(self, inquiry):
        self.asked += inquiry.questions
        answers = [question.kind != "contradicts" and "marzipan" not in question.text for question in inquiry.questions]
        return Assessment(judge="scripted", answers=tuple(map(float, answers)))


class ChatNoMarzipan(ScriptedWorker):
    """The same as a chat model. A sentence with marzipan is a promise."""

    def _generate(self, messages, *_, **__):
        sentences = sentences_in(messages[-1].text)
        roles = ["promise" if "marzipan" in text else "rule s1" for text in sentences]
        faults = [fault(number) for number, text in enumerate(sentences, 1) if "marzipan" in text]
        self.steps.append(reviewed(*roles, faults=faults))
        return super()._generate(messages)


def graph(model, judge=None, rules=None, facts=(), **options):
    parts = {"judge": judge or NoMarzipan(), "policy": rules or policy(), "memory": ScriptedMemory(facts)}
    return build_graph(worker=model, checkpointer=InMemorySaver(), **parts, **options)


def hosted(model, judge=None, rules=None, facts=(), tools=(), others=(), response_format=None, **options):
    parts = {"judge": judge or NoMarzipan(), "policy": rules or policy(), "memory": ScriptedMemory(facts)}
    middleware = [HindgateMiddleware(**parts, **options), *others]
    given = {"system_prompt": SYSTEM, "checkpointer": InMemorySaver(), "response_format": response_format}
    return create_agent(model, tools, middleware=middleware, **given)


@dataclass
class Seen:
    """`everything` is all that the customer's client was sent, and `stored` the thread's last message."""

    pieces: list = field(default_factory=list)
    ids: set = field(default_factory=set)
    activities: list = field(default_factory=list)
    everything: str = ""
    stored: AIMessage | None = None

    @property
    def text(self):
        return "".join(self.pieces)

    def add(self, mode, part):
        self.everything += repr(part)
        if mode == "custom":
            self.activities.append(part["activity"])
        if mode == "messages" and isinstance(part[0], AIMessage) and part[0].text:
            self.pieces.append(part[0].text)
            self.ids.add(part[0].id)


WAYS = ["stream", "astream", "ask", "aask"]


def follow(app, way="stream", text=QUESTION, thread="t"):
    """Our own graph's state is for operators, so its customers get only two modes."""
    seen = Seen()
    config = {"configurable": {"thread_id": thread}}
    modes = ["messages", "custom"] if app.name == "hindgate" else MODES
    arguments = {"input": {"messages": [("user", text)]}, "config": config, "context": ALICE}
    callbacks = {"on_text": seen.pieces.append, "on_activity": seen.activities.append, "thread_id": thread}

    async def read_async():
        if way == "aask":
            seen.everything = repr(await Agent(app).aask(text, **ALICE, **callbacks))
        elif way == "astream":
            async for mode, part in app.astream(**arguments, stream_mode=modes):
                seen.add(mode, part)
        else:
            async for event in app.astream_events(**arguments):
                is_chunk = event["event"] == "on_chat_model_stream"
                seen.add("messages" if is_chunk else "event", [event["data"]["chunk"]] if is_chunk else event)

    if way == "stream":
        for mode, part in app.stream(**arguments, stream_mode=modes):
            seen.add(mode, part)
    elif way == "ask":
        seen.everything = repr(Agent(app).ask(text, **ALICE, **callbacks))
    else:
        asyncio.run(read_async())
    seen.stored = app.get_state(config).values["messages"][-1]
    assert seen.text == seen.stored.text
    assert seen.ids <= {seen.stored.id}
    return seen
