"""Hindsight as others run it: with an LLM and its default settings, and with an embedder for other languages."""

from contextlib import closing

import httpx
import pytest

from hindgate.adapters.embedded import Services
from hindgate.core import ConfigError, Note, Scope
from hindgate.core.knowledge import Shelf
from hindgate.graph import Agent, HindsightMemory, build_graph
from hindgate.wiring.settings import Settings
from support.polling import poll_until
from support.servers import Response, Server, completion

pytestmark = pytest.mark.services

PEOPLE = ["王芳", "李强", "张敏", "刘洋"]
NOTES = {
    "{}对花生过敏。": "{}不能吃什么?",
    "{}住在杭州西湖附近。": "{}的家在哪个城市?",
    "{}每天骑自行车上班。": "{}怎么通勤?",
    "{}养了一只叫豆豆的猫。": "{}有什么宠物?",
    "{}在医院当护士。": "{}的职业是什么?",
    "{}最喜欢喝乌龙茶。": "{}爱喝什么饮料?",
    "{}的生日是五月三日。": "{}是哪天出生的?",
    "{}周末经常去游泳。": "{}做什么运动?",
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The LLM would find no fact in anything. One server serves both tests, since it is slow to start."""
    with Server(completion('{"facts": []}')) as llm:
        settings = {"PROVIDER": "litellm", "BASE_URL": f"{llm.url}/v1", "API_KEY": "none", "MODEL": "openai/scripted"}
        env = {f"HINDSIGHT_API_LLM_{name}": value for name, value in settings.items()}
        services = Services(tmp_path_factory.mktemp("others"), Settings.load().cache, memory_env=env)
        try:
            yield services, services.memory("multilingual"), llm
        finally:
            services.destroy()


def is_idle(endpoint):
    """Whether no bank has a background job that waits or runs."""
    headers = {"Authorization": f"Bearer {endpoint.key}"}
    with httpx.Client(base_url=f"{endpoint.url}/v1/default", headers=headers, timeout=60, trust_env=False) as client:
        banks = client.get("banks").json()["banks"]
        jobs = [job for bank in banks for job in client.get(f"banks/{bank['bank_id']}/operations").json()["operations"]]
    assert banks
    return not any(job["status"] in ("pending", "processing") for job in jobs)


@pytest.mark.parametrize("bank", [None, "crm-{user}"])
def test_notes_stay_verbatim_and_our_own_banks_cost_no_llm_call(server, user, bank):
    _, endpoint, llm = server
    texts, before = ["ok", "I said: NEVER ring me before 9, thx!!"], len(llm.requests)
    with closing(HindsightMemory(endpoint.url, endpoint.key, bank=bank)) as memory:
        agent = Agent(build_graph(memory=memory))
        agent.remember([Note(text=text) for text in texts], user=user)
        assert sorted(fact.text for fact in agent.memories(user=user).facts) == sorted(texts)
    if bank is None:
        poll_until(lambda: is_idle(endpoint), 120)  # a job to make observations would have been queued by now
        assert len(llm.requests) == before


def test_notes_in_chinese_are_found_and_the_embedder_stays(server, user):
    services, endpoint, _ = server
    with closing(HindsightMemory(endpoint.url, endpoint.key)) as memory:
        agent = Agent(build_graph(memory=memory))
        agent.remember([Note(text=note.format(name)) for note in NOTES for name in PEOPLE], user=user)
        asked = zip(NOTES.items(), PEOPLE * 2, strict=True)
        found = {
            note.format(name): agent.recall(question.format(name), user=user, walk=False)
            for (note, question), name in asked
        }
    ranks = [[fact.text for fact in snapshot.facts].index(note) for note, snapshot in found.items()]
    assert max(ranks) < len(PEOPLE) and ranks.count(0) >= len(ranks) / 2
    with pytest.raises(ConfigError, match="two cannot be mixed"):
        services.memory("english")


@pytest.mark.parametrize("scope", [Scope(user="ana"), Shelf.of("edition")])
def test_a_busy_server_is_asked_to_retain_again_and_need_not_let_a_bank_be_configured(scope):
    stored = {"success": True, "bank_id": "b", "items_count": 1, "async": False}
    profile = {
        "bank_id": "b",
        "name": "b",
        "mission": "",
        "disposition": dict.fromkeys(("skepticism", "literalism", "empathy"), 3),
    }
    retains = [Response({"detail": "busy"}, 503)] * 3 + [Response(stored)]

    def answer(request):
        if request.method == "PATCH":
            return Response({"detail": "Bank configuration API is disabled."}, 404)
        listed = {"items": [], "total": 0, "limit": 1, "offset": 0}
        return retains.pop(0) if request.method == "POST" else Response(profile if request.method == "PUT" else listed)

    with Server(answer) as busy, closing(HindsightMemory(busy.url)) as memory:
        memory.retain(scope, [Note(text="Hello.", document_id="d", at="2026-01-01T00:00:00Z")])
    assert retains == []
