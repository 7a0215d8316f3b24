"""The local judge's models are downloaded when they are first needed. A loopback server stands in for theirs."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from hindgate.adapters.embedded import Endpoint, Services
from hindgate.adapters.judges.local.model_client import LocalModels
from hindgate.app.cli import services as commands
from hindgate.core.errors import ProviderError
from hindgate.core.judging import Inquiry, Question
from hindgate.core.runtime import waiting
from hindgate.graph import load_policy
from hindgate.nodes import run
from hindgate.wiring.parts import wire
from support.polling import poll_until
from support.scripts import ALICE, GOOD, Rig, on, said
from support.servers import Response, Server

MODELS = LocalModels()
UNANSWERABLE = "Who won the regatta?"


class Hub:
    """The model server and its downloads. Each download calls `while_downloading` with the model's name."""

    def __init__(self):
        self.url = ""
        self.started, self.prepared, self.refused = [], set(), []
        self.while_downloading = lambda name: None

    def models(self, names):
        for name in names:
            if name not in self.prepared:
                self.started.append(name)
                self.while_downloading(name)
                self.prepared.add(name)
        return Endpoint(self.url, "key")

    def answer(self, request):
        name, pairs = request.body["model"], request.body["pairs"]
        if name not in self.prepared:
            self.refused.append(name)
            return Response(status=404)
        score = -20.0 if UNANSWERABLE in pairs[0] else 20.0
        results = {
            MODELS.reader: {"margin": score},
            MODELS.ranker: [{"label_0": score}],
            MODELS.language: [{"english": 0.0}],
        }
        result = results.get(name, [{"entailment": 9.0, "neutral": 0.0, "contradiction": 0.0}])
        return Response({"version": name, "results": [result] * len(pairs)})


@pytest.fixture
def hub(monkeypatch):
    hub = Hub()
    monkeypatch.setenv("HINDGATE_JUDGE", "local")
    monkeypatch.setattr(Services, "models", lambda _, names: hub.models(names))
    with Server(hub.answer) as server:
        hub.url = server.url
        yield hub


def reply(state):
    return state["messages"][-1].text


def test_a_request_downloads_only_the_models_that_it_uses(hub):
    rig = Rig(GOOD, judge="local")
    rig.ask(UNANSWERABLE)
    assert hub.started == [MODELS.language, MODELS.reader, MODELS.ranker]
    assert "Python" in reply(rig.ask(thread="other"))
    assert hub.started == [MODELS.language, MODELS.reader, MODELS.ranker, MODELS.nli]


@pytest.mark.parametrize("on_a_loop", [False, True])
def test_a_download_of_an_hour_takes_none_of_the_requests_time(hub, monkeypatch, on_a_loop):
    hours = []

    async def an_hour_later(future):
        await waiting.result(future)
        hours.append(1)

    monkeypatch.setattr(run, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + 3600 * len(hours)))
    monkeypatch.setattr(run, "waiting", SimpleNamespace(result=an_hour_later, in_pool=waiting.in_pool))
    rig = Rig(GOOD, judge="local")
    state = asyncio.run(rig.graph.ainvoke(said(), on("t"), context=ALICE)) if on_a_loop else rig.ask()
    assert "Python" in reply(state)
    assert len(hours) == 4


def test_requests_share_a_download_and_hold_up_none_that_can_do_without_it(hub, monkeypatch):
    monkeypatch.setenv("HINDGATE_JUDGE_AT_ONCE", "1")
    hub.prepared = {MODELS.language, MODELS.reader, MODELS.ranker}
    may_end = threading.Event()
    hub.while_downloading = lambda name: may_end.wait(30)
    rig = Rig(GOOD, GOOD, judge="local")
    with ThreadPoolExecutor() as pool:
        requests = [pool.submit(rig.ask, thread=thread) for thread in "ab"]
        try:
            poll_until(lambda: len(hub.refused) == 2)
            rig.ask(UNANSWERABLE, thread="c")
            assert not any(request.done() for request in requests)
        finally:
            may_end.set()
        assert all("Python" in reply(request.result()) for request in requests)
    assert hub.started == [MODELS.nli]


def test_a_failed_download_is_the_judges_error_and_the_next_request_tries_again(hub):
    def fail(name):
        raise ProviderError("models", f"preparing {name} failed. Check the network.")

    hub.while_downloading = fail
    rig = Rig(GOOD, judge="local")
    with pytest.raises(ProviderError, match=f"judge: preparing {MODELS.language} failed. Check the network"):
        rig.ask()
    hub.while_downloading = lambda name: None
    assert "Python" in reply(rig.ask(thread="other"))


def test_a_model_that_is_still_missing_after_its_download_is_an_error(hub, monkeypatch):
    monkeypatch.setattr(hub, "models", lambda names: Endpoint(hub.url, "key"))
    with pytest.raises(ProviderError, match=f"{MODELS.language} is missing; run `hindgate up`"):
        Rig(GOOD, judge="local").ask()


def test_a_caller_with_no_deadline_just_waits(hub):
    question = Question(kind="relevant", text="We use Python.")
    inquiry = Inquiry(stage="recall", message="What do we use?", evidence=(), draft=None, questions=(question,))
    assert wire().judge().assess(inquiry).answers[0] > 0.5


def test_an_agent_that_learns_has_that_model_before_any_deadline_starts(hub):
    policy = load_policy()
    wire(policy=policy).judge()
    assert hub.started == []
    wire(policy=policy.model_copy(update={"memory": policy.memory.model_copy(update={"learn": True})})).judge()
    assert hub.started == [MODELS.lasting]


def test_up_downloads_every_model(hub, monkeypatch):
    monkeypatch.setattr(Services, "memory", lambda *_: Endpoint(hub.url, "key"))
    commands.up()
    assert hub.prepared > set(vars(MODELS).values())
