"""Recent results are reused, and the memory that they take is bounded."""

import gc
import json
import tracemalloc

import pytest

from hindgate.adapters.judges.local.model_client import LocalModels, ModelClient
from hindgate.core.runtime import caching
from hindgate.graph import Gate, ScriptedJudge
from support.ferry import called, conversation
from support.servers import Response, Server

BUDGET = 1 << 20


@pytest.fixture(autouse=True)
def small_budget(monkeypatch):
    caching.clear()
    monkeypatch.setattr(caching, "MOST_BYTES", BUDGET)


def test_a_result_is_reused_until_others_have_spent_the_budget():
    computed = []

    @caching.recent
    def filler(size):
        computed.append(size)
        return [("x" * size,)]

    for size in (1, 1, BUDGET // 2, 1, BUDGET // 2 + 1, 1):
        filler(size)
    assert computed == [1, BUDGET // 2, BUDGET // 2 + 1, 1]


def test_equal_arguments_of_different_types_are_kept_apart():
    assert list(map(caching.recent(repr), (1, 1.0, True))) == ["1", "1.0", "True"]


def test_checking_many_long_conversations_keeps_no_more_than_the_budget():
    def check(number):
        page = json.dumps({"price": 12, "note": f"Page {number} says " + "ab" * 9000})
        messages = conversation(*called("read_page", {}, page))
        assert Gate(judge=ScriptedJudge()).check(messages=messages, draft="The price is $12.").outcome == "proceed"

    check(0)
    tracemalloc.start()
    try:
        for number in range(1, 30):
            check(number)
        gc.collect()
        still_held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert still_held < 1.5 * BUDGET  # all of their readings take four times the budget


def test_the_local_judges_scores_share_the_budget():
    with Server(Response({"version": "test", "results": [[0.5]]})) as server:
        client = ModelClient(server.url, "key", LocalModels(), 10)
        assert client.embed(["Hello"]) == client.embed(["Hello"])
        assert len(server.requests) == 1
        caching.keep("large", "x" * BUDGET)
        client.embed(["Hello"])
        assert len(server.requests) == 2
