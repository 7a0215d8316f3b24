"""Tools as they come, through the graph and through the middleware."""

import asyncio
import sys
from pathlib import Path
from typing import Annotated

import pytest
from actions.till import RULES, HostedTill, Till
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, InjectedToolArg, InjectedToolCallId, StructuredTool, tool
from langchain_mcp_adapters.client import MultiServerMCPClient
from langgraph.prebuilt import InjectedState, ToolRuntime
from langgraph.types import Command

from hindgate.core import Call
from hindgate.graph import Policy

both = pytest.mark.parametrize("kind", [Till, HostedTill], ids=["graph", "middleware"])


@pytest.fixture
def used(tmp_path):
    """Calls each tool as an unconfirmed write, and gives the statuses and the evidence."""

    def use(kind, tools, *args):
        rules = {"tools": {each.name: {"approval": "allow"} for each in tools}, "action_rules": ()}
        calls = [Call(name=each.name, args=given) for each, given in zip(tools, args or [{}] * len(tools), strict=True)]
        policy, seen = Policy.model_validate(RULES.model_dump() | rules), []
        shop = kind(
            tmp_path,
            f"sqlite:///{tmp_path}/ledger.db",
            calls,
            tools=list({t.name: t for t in tools}.values()),
            policy=policy,
        )
        reply = asyncio.run(shop.agent.aask("Do it.", user="alice"))
        [*_, last] = shop.ledger.audit.entries(with_payloads=True)
        seen += [action["result"] for action in last.payload["case"]["actions"]]
        return [call.status for call in reply.calls], seen

    return use


def returning(value, name="give"):
    return StructuredTool.from_function(lambda: value, name=name, description="Give it.")


@both
def test_a_real_mcp_servers_list_and_structured_results_are_evidence(kind, used):
    server = {"transport": "stdio", "command": sys.executable, "args": [str(Path(__file__).with_name("mcp_books.py"))]}
    tools = asyncio.run(MultiServerMCPClient({"books": server}).get_tools())
    assert used(kind, tools, {}, {"card": "C7"}) == (["executed"] * 2, ["12\n34\n5", '{"card": "C7", "fine": 7.25}'])


@both
@pytest.mark.parametrize(
    ("value", "status", "text"),
    [
        ([12, 34, 5], "executed", "[12, 34, 5]"),
        (["12", "34"], "executed", '["12", "34"]'),
        ([], "executed", "[]"),
        ([{"type": "file", "name": "a.txt"}], "executed", '{"type": "file", "name": "a.txt"}'),
        (
            [{"type": "text", "text": "12"}, {"type": "image", "base64": "AA==", "mime_type": "image/png"}],
            "executed",
            "12\n[an attachment was left out]",
        ),
        ("Error: no such order", "failed", "Error: no such order"),
        ({"error": "no such order"}, "failed", '{"error": "no such order"}'),
        ("Failed payment refunded.", "executed", "Failed payment refunded."),
        ({"success": True, "error": "no mail sent"}, "executed", '{"success": true, "error": "no mail sent"}'),
    ],
)
def test_a_result_is_read_as_what_it_is(kind, used, value, status, text):
    assert used(kind, [returning(value)]) == ([status], [text])


@both
def test_a_tool_is_handed_what_it_asks_for_and_may_return_a_command(kind, used):
    @tool
    def greet(
        word: str, runtime: ToolRuntime, state: Annotated[dict, InjectedState], id: Annotated[str, InjectedToolCallId]
    ):
        """Greet."""
        user = runtime.context["user"] if kind is HostedTill else runtime.context.user
        return Command(
            update={"messages": [ToolMessage(f"{word} {user}: {state['messages'][0].text}", tool_call_id=id)]}
        )

    assert used(kind, [greet], {"word": "Hello"}) == (["executed"], ["Hello alice: Do it."])


def test_a_tool_that_needs_what_the_graph_lacks_is_denied_before_anyone_confirms_it(used):
    @tool
    def query(database: Annotated[str, InjectedToolArg]):
        """Query."""

    statuses, [text] = used(Till, [query])
    assert statuses == ["denied"] and "needs 'database'" in text


class OnlyAsync(BaseTool):
    name: str = "only_async"
    description: str = "Wait."

    def _run(self):
        raise NotImplementedError

    async def _arun(self):
        return "Awaited."


class OnlySync(OnlyAsync):
    name: str = "only_sync"

    def _run(self):
        return "Called."

    async def _arun(self):
        raise NotImplementedError


def test_a_class_runs_in_the_one_way_that_it_can(used, tmp_path):
    tools = [OnlyAsync(), OnlySync()]
    assert used(Till, tools) == (["executed"] * 2, ["Awaited.", "Called."])
    policy = Policy.model_validate(
        RULES.model_dump() | {"tools": {"only_async": {"read_only": True}}, "action_rules": ()}
    )
    shop = Till(tmp_path, f"sqlite:///{tmp_path}/ledger.db", tools=tools[:1], policy=policy)
    assert shop.agent.act("only_async", {}, user="alice").text == "Awaited."


@both
def test_a_schema_may_be_of_an_older_dialect(kind, used):
    pair = {"type": "array", "items": [{"type": "string"}, {"$ref": "#/definitions/count"}], "additionalItems": False}
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "type": "object", "properties": {"pair": pair}}
    schema["definitions"] = {"count": {"type": "integer"}}
    order = StructuredTool(name="order", description="Order.", args_schema=schema, func=lambda pair: "Ordered.")
    given = [{"pair": each} for each in (["mug", 2], ["mug", "two"], ["mug", 2, 3])]
    assert used(kind, [order] * 3, *given)[0] == ["executed", "denied", "denied"]
