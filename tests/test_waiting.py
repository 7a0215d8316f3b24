"""Work that is seen through to its end, while its caller is cancelled."""

import asyncio

import anyio
import pytest

from hindgate.core.runtime import waiting


@pytest.fixture
def wake_ups(monkeypatch):
    """One item for each time that a wait begins."""
    waits, ended = [], waiting.ended
    monkeypatch.setattr(waiting, "ended", lambda *args: waits.append(1) or ended(*args))
    return waits


async def turn_the_loop(done):
    for _ in range(500):
        await asyncio.sleep(0)
    done.append("work")


def test_a_caller_in_a_cancelled_anyio_scope_wakes_once_and_leaves_after_the_work(wake_ups):
    done = []

    async def call():
        with anyio.CancelScope() as scope:
            scope.cancel()
            await waiting.uninterrupted(turn_the_loop(done))
            done.append("not cancelled")
        done.append("left")
        return scope.cancelled_caught

    assert asyncio.run(call())
    assert (done, len(wake_ups)) == (["work", "left"], 2)


def test_a_task_that_is_cancelled_again_and_again_still_waits_for_the_work():
    done = []

    async def call():
        task = asyncio.create_task(waiting.uninterrupted(turn_the_loop(done)))
        for _ in range(3):
            await asyncio.sleep(0)
            task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return list(done)

    assert asyncio.run(call()) == ["work"]
