"""The process that is measured. Its worker is the real client, which the settings point at a slow server."""

import asyncio
import sys

from hindgate.evals.benchmarks.concurrency import FACT, QUESTION
from hindgate.graph import Agent, ScriptedJudge, ScriptedMemory, build_graph

graph = build_graph(memory=ScriptedMemory([FACT]), judge=ScriptedJudge())


async def _ask(way: str, user: str) -> object:
    if way == "aask":
        return (await Agent(graph).aask(QUESTION, user=user)).outcome
    return (await graph.ainvoke({"messages": [("user", QUESTION)]}, context={"user": user}))["outcome"]


async def _count_answered(way: str, requests: int) -> int:
    outcomes = await asyncio.gather(*(_ask(way, f"user{n}") for n in range(requests)), return_exceptions=True)
    return outcomes.count("answered")


if __name__ == "__main__":
    print(asyncio.run(_count_answered(sys.argv[1], int(sys.argv[2]))))
