"""The arms. Each takes a sample, and gives the pieces of text that its customer was shown, with their times."""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from openai import DefaultHttpxClient
from pydantic import SecretStr

from hindgate.adapters.ledger import SqlLedger
from hindgate.core import HindgateError
from hindgate.evals.benchmarks.overhead import nemo
from hindgate.evals.latency import answers
from hindgate.evals.latency.sample import TOOL, Sample
from hindgate.graph import HindgateMiddleware
from hindgate.policies.policy import Policy, ToolPolicy
from hindgate.wiring.providers import AnyJudge


class Piece(NamedTuple):
    """Some text, and how long after the customer's message it was shown."""

    seconds: float
    text: str


Arm = Callable[[Sample], list[Piece]]


@tool(TOOL)
def _get_order(order_id: str) -> str:
    """Look up an order's items, payment and shipment."""
    raise HindgateError("the conversation has this tool's result already, so the loopback model never calls it")


def chat_model(url: str, name: str) -> ChatOpenAI:
    """Return OpenAI's client for a model of the loopback server. It uses no proxy, and hides no error by a retry."""
    direct = DefaultHttpxClient(trust_env=False)
    return ChatOpenAI(
        base_url=url, api_key=SecretStr("none"), model=name, max_retries=0, openai_proxy=None, http_client=direct
    )


def bare(url: str) -> Arm:
    """Return the arm of an agent with no middleware and no checkpointer."""
    return _reading(create_agent(chat_model(url, answers.AGENT), [_get_order]))


def gated(url: str, policy: Policy, judge: AnyJudge, ledger: SqlLedger, *, stream: bool) -> Arm:
    """Return the arm of the same agent with our middleware. The policy gets `stream`, and an entry for the tool."""
    gate = policy.gate.model_copy(update={"stream": stream})
    tools = {**policy.tools, TOOL: ToolPolicy(read_only=True)}
    policy = policy.model_copy(update={"gate": gate, "tools": tools})
    middleware = HindgateMiddleware(policy=policy, judge=judge, memory=False, ledger=ledger)
    model = chat_model(url, answers.AGENT)
    return _reading(create_agent(model, [_get_order], middleware=[middleware], checkpointer=InMemorySaver()))


def _reading(agent: Any) -> Arm:
    """Return an arm that reads the agent's `messages` stream as a chat window would, on a new thread each time."""

    def arm(sample: Sample) -> list[Piece]:
        config = {"configurable": {"thread_id": uuid.uuid4().hex}}
        pieces = []
        started = time.perf_counter()
        stream = agent.stream({"messages": sample.messages}, config, context={"user": "reader"}, stream_mode="messages")
        for message, _ in stream:
            if isinstance(message, AIMessage) and message.text:
                pieces.append(Piece(time.perf_counter() - started, message.text))
        return pieces

    return arm


@contextmanager
def nemo_running(url: str, logs: Path) -> Iterator[Arm]:
    """Install NeMo Guardrails if need be, start it in a process of its own, and yield its arm."""
    script = Path(__file__).with_name("nemo_rails.py")
    arguments = [url, answers.AGENT, answers.SELF_CHECK]
    with nemo.conversing(nemo.install(logs), script, logs / "nemo.log", *arguments) as ask:

        def arm(sample: Sample) -> list[Piece]:
            tools = [convert_to_openai_tool(_get_order)]
            pieces = ask({"messages": sample.messages, "tools": tools, "evidence": sample.evidence})
            return [Piece(seconds, text) for seconds, text in pieces]

        yield arm
