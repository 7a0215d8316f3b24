"""A failure here means that an upgrade of LangGraph has broken adapters/langgraph_internals.py."""

import asyncio
import re
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, MessagesState, StateGraph
from psycopg_pool import ConnectionPool

from hindgate.adapters import langgraph_internals as internals
from hindgate.core import ConfigError
from hindgate.graph.compiled import GatedGraph
from hindgate.graph.state import STATE_FORMAT
from support.scripts import ALICE, ASK, GOOD, Rig, on, said


def test_one_async_function_serves_both_kinds_of_run_and_an_edge_sees_the_context():
    seen = []

    async def node(state, runtime):
        seen.append(runtime.context)

    async def edge(state, config):
        seen.append(internals.context_of(config))
        return "__end__"

    drawn = StateGraph(MessagesState, dict).add_node("a", internals.both_ways(node, "a")).add_edge(START, "a")
    graph = drawn.add_conditional_edges("a", internals.both_ways(edge, "e"), ["__end__"]).compile(InMemorySaver())
    graph.invoke(said(), on("t"), context=ALICE)
    asyncio.run(graph.ainvoke(said(), on("t"), context=ALICE))
    graph.update_state(on("t"), said(), as_node="a")
    assert seen == [*[ALICE] * 4, None]


def test_a_copy_is_still_ours_and_keeps_its_allowlist():
    graph = Rig().graph
    assert "_serde_allowlist" in vars(
        StateGraph(MessagesState).add_node("a", lambda _: {}).add_edge(START, "a").compile()
    )
    graph._serde_allowlist = {("a", "b")}
    copied = graph.with_config(tags=["x"])
    assert (type(copied), copied._serde_allowlist) == (GatedGraph, {("a", "b")})


@pytest.mark.parametrize("own_saver", [False, True])
def test_a_thread_of_a_later_format_is_refused_and_left_as_it_is(own_saver):
    rig = Rig(GOOD, **{"checkpointer": InMemorySaver()} if own_saver else {})
    rig.ask()
    rig.graph.update_state(on("t"), {"format": STATE_FORMAT + 1}, as_node="release")
    before = rig.graph.checkpointer.get_tuple(on("t"))
    for ask in (rig.ask, lambda: asyncio.run(rig.agent.aask(ASK, **ALICE, thread_id="t"))):
        with pytest.raises(ConfigError, match="later release; upgrade hindgate"):
            ask()
    assert rig.graph.checkpointer.get_tuple(on("t")) == before


def test_the_savers_tables_can_be_trimmed(ledger_url):
    rig = Rig(GOOD, ledger=ledger_url)
    state = rig.graph.invoke(said(), on("t"), context=ALICE, durability="sync")
    internals.keep_newest(rig.graph.checkpointer.saver, "t", 2)
    assert [each.next for each in rig.graph.get_state_history(on("t"))] == [(), ("release",)]
    assert rig.graph.get_state(on("t")).values == state


def test_the_postgres_saver_still_has_the_lock_that_we_remove():
    assert hasattr(PostgresSaver(ConnectionPool(open=False)).lock, "acquire")


def test_no_other_file_imports_a_private_module_of_langgraph():
    root = Path(internals.__file__).resolve().parents[1]
    files = [file for folder in root.glob("*/py.typed") for file in folder.parent.rglob("*.py")]
    assert [f.name for f in files if re.search(r"langgraph[\w.]*\._", f.read_text())] == ["langgraph_internals.py"]


def test_a_callback_runs_when_the_run_ends_even_if_its_stream_is_closed():
    ended = []

    async def note_end():
        ended.append(True)

    async def node(state, config):
        internals.when_run_ends(config, note_end)

    drawn = StateGraph(MessagesState).add_node("a", internals.both_ways(node, "a")).add_node("b", lambda _: None)
    graph = drawn.add_edge(START, "a").add_edge("a", "b").compile()
    stream = graph.stream(said())
    next(stream)
    assert ended == []
    stream.close()
    asyncio.run(graph.ainvoke(said()))
    assert ended == [True, True]


def test_our_handler_makes_a_model_stream():
    assert internals.feeds_a_stream(internals.StreamingHandler())
