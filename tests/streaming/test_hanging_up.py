"""A customer who stops reading leaves the thread free, and the model stops writing."""

import asyncio

import pytest
from actions.till import ALICE, BALANCE, THREAD, HostedTill
from streaming.typist import follow, typist

from hindgate.graph import Agent
from hindgate.graph.compiled import parts_of

LONG = "A transfer takes 3 working days. " * 400
ASKED = {"messages": [("user", "I would like to make a transfer.")]}


def read_until(app, way, mode, is_enough):
    def read():
        stream = app.stream(ASKED, THREAD, context=ALICE, stream_mode=mode)
        next(part for part in stream if is_enough(part))
        stream.close()

    async def read_async():
        stream = app.astream(ASKED, THREAD, context=ALICE, stream_mode=mode)
        async for part in stream:
            if is_enough(part):
                break
        await stream.aclose()

    async def cancel():
        has_read = asyncio.Event()

        async def reader():
            async for part in app.astream(ASKED, THREAD, context=ALICE, stream_mode=mode):
                if is_enough(part):
                    has_read.set()

        task = asyncio.create_task(reader())
        await has_read.wait()
        task.cancel()
        await asyncio.wait([task])

    if way == "close":
        read()
    else:
        asyncio.run(read_async() if way == "aclose" else cancel())


@pytest.mark.parametrize("way", ["close", "aclose", "cancel"])
def test_in_mid_reply(build, way):
    model = typist(LONG, "It costs $4.50.")
    app = build(model)
    read_until(app, way, "messages", lambda part: part[0].text)
    assert not parts_of(Agent(app).graph).ledger.threads.is_held("t")
    assert model.typed < len(LONG) / model.size / 2
    assert follow(app).text == "It costs $4.50."


@pytest.mark.parametrize("way", ["close", "aclose", "cancel"])
@pytest.mark.parametrize("node", ["model", "tools"])
def test_between_two_steps_of_an_agent(tmp_path, way, node):
    till = HostedTill(tmp_path, f"sqlite:///{tmp_path}/ledger.db", BALANCE, lease=3600)
    read_until(till.graph, way, "updates", lambda part: node in part)
    assert not till.ledger.threads.is_held("t")
    till.close()
