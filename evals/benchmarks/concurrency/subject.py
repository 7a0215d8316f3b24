"""The process that is measured. Its worker is the real client, pointed at the slow model."""

import asyncio
import sys

from hindgate.evals.benchmarks.concurrency import FACT, QUESTION
from hindgate.graph import Agent, ScriptedJudge, ScriptedMemory, build_graph

graph = build_graph(memory=ScriptedMemory([FACT]), judge=ScriptedJudge())


async def _ask(way: str, user: str) -> object:
    """Ask the question through `Agent.aask` or the graph's `ainvoke`, and return the outcome."""
    if way == "aask":
        return (await Agent(graph).aask(QUESTION, user=user)).outcome
    state = await graph.ainvoke({"messages": [("user", QUESTION)]}, context={"user": user})
    return state["outcome"]


async def _count_answered(way: str, requests: int) -> int:
    """Make that many requests at once, each as another user, and return how many were answered."""
    asks = [_ask(way, f"user{number}") for number in range(requests)]
    outcomes = await asyncio.gather(*asks, return_exceptions=True)
    return outcomes.count("answered")


if __name__ == "__main__":
    print(asyncio.run(_count_answered(sys.argv[1], int(sys.argv[2]))))
