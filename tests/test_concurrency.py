"""Async callers: many requests at once, limits, deadlines and cancelling. Events order each step, and no clock does."""

import asyncio
import sqlite3
import threading
from contextlib import closing
from typing import Any

import httpx
import pytest
from actions.till import DONE, PAY, TIP, Till
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver
from pydantic import Field

from hindgate.app.service.app import create_app
from hindgate.core import OverloadedError, ProviderError
from hindgate.core.runtime import waiting
from hindgate.graph import ScriptedJudge, ScriptedMemory, ScriptedWorker
from support.scripts import ALICE, ASK, FACT, GOOD, Rig, on, policy, said
from support.servers import Server, completion


class Slow(ScriptedWorker):
    """Answers once `go` is set. Sets `changed` whenever a call comes or goes."""

    go: Any = Field(default_factory=asyncio.Event)
    changed: Any = Field(default_factory=asyncio.Event)
    inside: int = 0
    most: int = 0
    cancelled: int = 0

    async def _agenerate(self, messages, *_, **__):
        self.inside += 1
        self.most = max(self.most, self.inside)
        self.changed.set()
        try:
            await self.go.wait()
        except asyncio.CancelledError:
            self.cancelled += 1
            raise
        finally:
            self.inside -= 1
            self.changed.set()
        return self._generate(messages)

    async def until(self, holds):
        async with asyncio.timeout(120):
            while not holds():
                self.changed.clear()
                await self.changed.wait()


def http(agent):
    transport = httpx.ASGITransport(create_app(agent), client=("127.0.0.1", 1))
    return httpx.AsyncClient(transport=transport, base_url="http://localhost")


@pytest.mark.parametrize("way", ["ainvoke", "aask", "http"])
def test_requests_wait_in_the_model_with_no_thread_each(way):
    worker, before = Slow(*[GOOD] * 120), threading.active_count()
    rig = Rig(worker=worker)

    async def main():
        async with http(rig.agent) as client:
            ask = {
                "ainvoke": lambda: rig.graph.ainvoke(said(), context=ALICE),
                "aask": lambda: rig.agent.aask(ASK, **ALICE),
                "http": lambda: client.post("/api/ask", json={"message": ASK}),
            }[way]
            asking = asyncio.gather(*(ask() for _ in range(120)))
            await worker.until(lambda: worker.inside == 120)
            assert threading.active_count() - before < 70
            assert (await client.get("/api/reviews")).json() == []
            worker.go.set()
            return [dict(reply.json() if way == "http" else reply)["text"] for reply in await asking]

    assert asyncio.run(main()) == [GOOD] * 120


def test_a_provider_has_its_limit_and_requests_past_theirs_are_refused(monkeypatch):
    monkeypatch.setenv("HINDGATE_WORKER_AT_ONCE", "2")
    monkeypatch.setenv("HINDGATE_REQUESTS_AT_ONCE", "5")
    worker = Slow(*[GOOD] * 6)
    judged = threading.Semaphore(0)

    class Signalling(ScriptedJudge):
        def assess(self, inquiry):
            judged.release()
            return super().assess(inquiry)

    rig = Rig(worker=worker, judge=Signalling())

    async def main():
        asking = asyncio.gather(*(rig.agent.aask(ASK, **ALICE) for _ in range(5)))
        for _ in range(5):
            assert await asyncio.to_thread(judged.acquire, timeout=120)
        await worker.until(lambda: worker.inside == 2)
        with pytest.raises(OverloadedError, match="HINDGATE_REQUESTS_AT_ONCE"):
            await rig.agent.aask(ASK, **ALICE)
        async with http(rig.agent) as client:
            refused = await client.post("/api/ask", json={"message": ASK})
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "5")
        worker.go.set()
        return [*await asking, await rig.agent.aask(ASK, **ALICE)]

    assert ([reply.text for reply in asyncio.run(main())], worker.most) == ([GOOD] * 6, 2)


def test_a_memory_that_hangs_takes_only_its_own_threads(monkeypatch):
    monkeypatch.setenv("HINDGATE_THREADS", "2")
    over, entered = threading.Event(), []

    class Hanging(ScriptedMemory):
        def recall(self, *_, **__):
            entered.append(1)
            over.wait()

    rig = Rig("Use Python.", memory=Hanging(), policy=policy(memory_seconds=0.05))

    async def main():
        errors = await asyncio.gather(*(rig.agent.aask(ASK, **ALICE) for _ in range(6)), return_exceptions=True)
        assert {(type(error), error.provider) for error in errors} == {(ProviderError, "memory")}
        return await rig.graph.ainvoke(said(), context=ALICE | {"memory": False})

    assert (asyncio.run(main())["outcome"], len(entered)) == ("answered", 2)
    over.set()


def test_a_deadline_cancels_the_models_call():
    worker = Slow(GOOD)
    rig = Rig(worker=worker, policy=policy(worker_seconds=1))

    async def main():
        with pytest.raises(ProviderError, match=r"worker: no reply in time.*limits\.worker_seconds"):
            await rig.agent.aask(ASK, **ALICE)
        await worker.until(lambda: worker.cancelled == 1)

    asyncio.run(main())
    assert worker.calls == []


@pytest.mark.parametrize("way", ["aask", "ainvoke"])
def test_a_cancelled_request_pays_nothing_and_frees_its_thread(tmp_path, ledger_url, way):
    worker = Slow(TIP, DONE)
    shop = Till(tmp_path, ledger_url, worker=worker)

    async def main():
        ask = shop.agent.aask("Tip them.", user="alice", thread_id="t") if way == "aask" else None
        asking = asyncio.create_task(ask or shop.graph.ainvoke(said("Tip them."), on("t"), context={"user": "alice"}))
        await worker.until(lambda: worker.inside)
        asking.cancel()
        with pytest.raises(asyncio.CancelledError):
            await asking
        await worker.until(lambda: worker.cancelled)
        worker.go.set()

    asyncio.run(main())
    assert (shop.paid, worker.calls, shop.ledger.threads.holders, shop.agent.recover()) == ([], [], {}, 0)
    assert [each.entry.stage for each in shop.ledger.audit.entries()] == ["preflight"]
    shop.close()


def test_a_request_cancelled_in_its_write_records_the_fate_and_the_customer_is_told(tmp_path, ledger_url):
    shop, in_tool, go = Till(tmp_path, ledger_url, TIP, PAY), threading.Event(), threading.Event()
    shop.before = lambda: (in_tool.set(), go.wait())

    async def main():
        asking = asyncio.create_task(shop.agent.aask("Tip them.", user="alice", thread_id="t"))
        assert await asyncio.to_thread(in_tool.wait, 120)
        for _ in range(1000):  # enough turns of the loop for a cancellation to reach the innermost task
            asking.cancel()
            await asyncio.sleep(0)
        assert not asking.done()
        go.set()
        with pytest.raises(asyncio.CancelledError):
            await asking

    asyncio.run(main())
    assert ([effect.status for effect in shop.ledger.untold_effects()], len(shop.worker.calls)) == (["executed"], 1)
    shop.agent.recover()
    assert (shop.paid, [call.status for call in shop.agent.events()[-1].reply.calls]) == ([100], ["executed"])
    shop.close()


@pytest.mark.parametrize("path", ["/api/ask", "/api/ask/stream"])
def test_a_client_that_hangs_up_stops_its_request(path):
    worker = Slow(GOOD)
    rig = Rig(worker=worker)
    unread = [{"type": "http.request", "body": b'{"message": "Suggest a stack."}'}]

    async def receive():
        if not unread:
            await worker.until(lambda: worker.inside)
        return unread.pop() if unread else {"type": "http.disconnect"}

    async def main():
        headers = [(b"host", b"localhost"), (b"content-type", b"application/json")]
        scope = {"type": "http", "method": "POST", "path": path, "query_string": b"", "headers": headers}
        await create_app(rig.agent)(scope | {"client": ("127.0.0.1", 1)}, receive, lambda _: asyncio.sleep(0))
        await worker.until(lambda: worker.cancelled)

    asyncio.run(main())
    assert worker.calls == []


def test_a_real_client_serves_one_loop_after_another_and_blocking_callers():
    with Server(completion(GOOD), keep_alive=True) as server:
        rig = Rig(worker=ChatOpenAI(base_url=server.url, api_key="none", model="test", max_retries=0))
        for _ in range(3):
            assert asyncio.run(rig.agent.aask(ASK, **ALICE)).text == rig.agent.ask(ASK, **ALICE).text == GOOD
    assert server.requests[0].headers["user-agent"].startswith("Async")


@pytest.mark.parametrize("blocks", [True, False])
def test_a_judge_and_a_memory_of_your_own_may_be_async(blocks):
    class Judge:
        name = "own"

        async def assess(self, inquiry):
            await asyncio.sleep(0)
            return ScriptedJudge().assess(inquiry)

    async def recall(message, context):
        return ScriptedMemory([FACT]).recall(context.scope, message)

    agent = Rig(GOOD, judge=Judge(), recall=recall).agent
    assert (agent.ask(ASK, **ALICE) if blocks else asyncio.run(agent.aask(ASK, **ALICE))).text == GOOD


def test_a_saver_with_no_async_methods_serves_async_callers(tmp_path):
    with closing(sqlite3.connect(tmp_path / "own.db", check_same_thread=False)) as connection:
        rig = Rig(GOOD, GOOD, checkpointer=SqliteSaver(connection))
        asyncio.run(rig.agent.aask(ASK, **ALICE, thread_id="t"))
        assert len(asyncio.run(rig.graph.ainvoke(said("Why?"), on("t"), context=ALICE))["messages"]) == 4


def test_a_blocking_call_works_inside_a_running_loop():
    async def as_in_a_notebook():
        return Rig(GOOD).agent.ask(ASK, **ALICE).text

    assert asyncio.run(as_in_a_notebook()) == GOOD


def test_code_that_needs_a_loop_says_so_when_it_has_none():
    with pytest.raises(RuntimeError, match="needs an event loop"):
        waiting.run_blocking(asyncio.sleep(0))
