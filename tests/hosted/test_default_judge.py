"""The agent's own model as the judge, through the real OpenAI client on a loopback server."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from structlog.testing import capture_logs

from hindgate.adapters.judges.chat import trial
from hindgate.adapters.judges.words.stand_ins import WithStandIns
from hindgate.adapters.langgraph_internals import model_of
from hindgate.core import ConfigError, ProviderError
from hindgate.graph import Agent, Gate, HindgateMiddleware, ScriptedJudge, ScriptedMemory, ScriptedWorker, build_graph
from hindgate.wiring import providers
from support.cli import hindgate_here
from support.reviewers import is_review, objecting_to, reviewed, sentences_in
from support.scripts import on, said
from support.servers import Response, Server, completion

SYSTEM = "You work for a laundry. Shirts are ready the next day."
WRONG, RIGHT = "Shirts come with free marzipan.", "Shirts are ready the next day."
ANN, TRIAL = {"user": "ann"}, len(trial.cases())
CAPABLE = objecting_to("marzipan")


def agreeable(request):
    return reviewed(*["record"] * len(sentences_in(request)))


class Model(Server):
    """Writes each draft in turn, and reviews with `reviewer`. It streams when it is asked to."""

    def __init__(self, *drafts, reviewer=CAPABLE):
        super().__init__(self.answer)
        self.drafts, self.reviewer, self.reviews = list(drafts), reviewer, []

    def answer(self, request):
        system, last = (request.body["messages"][place]["content"] for place in (0, -1))
        if is_review(system):
            self.reviews.append(request.body)
            reply = self.reviewer(request.body["messages"][1]["content"])
        else:
            reply = '{"q1": 1}' if '"questions"' in str(last) else self.drafts.pop(0)
        if isinstance(reply, Response) or not request.body.get("stream"):
            return reply if isinstance(reply, Response) else completion(reply)
        choice = {"index": 0, "delta": {"role": "assistant", "content": reply}, "finish_reason": "stop"}
        chunk = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "own", "choices": [choice]}
        events = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
        return Response(events.encode(), headers={"Content-Type": "text/event-stream"})

    def client(self, **options):
        return ChatOpenAI(**{"model": "own", "base_url": self.url, "api_key": "key", "max_retries": 0} | options)


@pytest.fixture
def serve():
    with ExitStack() as servers:
        yield lambda *drafts, **options: servers.enter_context(Model(*drafts, **options))


@pytest.fixture(autouse=True)
def local(monkeypatch):
    """Stands where the local judge would be started. Its `calls` show whether it was."""
    judge = ScriptedJudge()
    judge.starts = []
    monkeypatch.setattr(providers, "_local_judge", lambda *_: lambda: judge.starts.append(1) or WithStandIns(judge))
    return judge


@tool
def opening_hours() -> str:
    """When the shop is open."""
    return "All day."


def agent_of(model, *before, **options):
    middleware = HindgateMiddleware(**{"memory": False, "actions": False} | options)
    given = {"system_prompt": SYSTEM, "checkpointer": InMemorySaver(), "middleware": [*before, middleware]}
    return create_agent(model, [opening_hours], **given)


def ask(agent, thread="t", **context):
    return agent.invoke(said("Hello, I have shirts."), on(thread), context=ANN | context)["messages"][-1].text


def test_one_line_holds_a_conversation_with_a_revision_and_starts_no_local_judge(serve, local):
    server = serve(WRONG, RIGHT, "You are welcome.")
    agent = agent_of(server.client())
    assert (ask(agent), ask(agent), local.starts) == (RIGHT, "You are welcome.", [])
    assert len(server.reviews) == TRIAL + 3


def test_the_trial_is_held_once_for_each_model_and_kept(serve):
    server = serve(*[RIGHT] * 6)
    first = agent_of(server.client())
    with ThreadPoolExecutor() as pool:
        assert set(pool.map(lambda thread: ask(first, thread), "abcd")) == {RIGHT}
    ask(agent_of(server.client(temperature=0)))
    assert len(server.reviews) == TRIAL + 5
    ask(agent_of(server.client(model="another")))
    assert len(server.reviews) == 2 * TRIAL + 6


@pytest.mark.parametrize(
    ("reviewer", "why"),
    [
        (agreeable, "flagged 0 of 7 faulty"),
        (objecting_to(""), "10 of 10 sound"),
        (lambda _: "All good!", "could not be read"),
        (lambda _: Response({}, 400), "HTTP 400"),
        (lambda _: completion("{", "length"), "cut off"),
    ],
)
def test_a_model_that_fails_leaves_the_local_judge_and_the_log_says_why(serve, local, reviewer, why):
    agent = agent_of(serve(RIGHT, reviewer=reviewer).client())
    with capture_logs() as logs:
        assert ask(agent) == RIGHT
    [warning] = [entry for entry in logs if entry["event"] == "judge_trial_failed"]
    assert why in warning["why"] and local.calls


def test_an_outage_is_no_verdict_on_the_model(serve, local):
    server = serve(RIGHT, reviewer=lambda _: Response({}, 503))
    agent = agent_of(server.client())
    with pytest.raises(ProviderError, match="HTTP 503"):
        ask(agent)
    server.reviewer = CAPABLE
    assert (ask(agent, "again"), local.starts) == (RIGHT, [])


def test_a_home_that_cannot_be_written_to_costs_only_the_keeping(serve, local, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HINDGATE_HOME", str(tmp_path / "file"))
    agent = agent_of(serve(WRONG, RIGHT).client(), ledger=f"sqlite:///{tmp_path}/ledger.db")
    assert (ask(agent), local.starts) == (RIGHT, [])


def test_a_model_that_was_chosen_has_no_trial(serve):
    server = serve(RIGHT, reviewer=agreeable)
    assert (ask(agent_of(server.client(), judge=server.client())), len(server.reviews)) == (RIGHT, 1)


@pytest.mark.parametrize("how", ["argument", "setting", "nli model"])
def test_the_local_judge_can_be_named(serve, local, monkeypatch, how):
    if how != "argument":
        monkeypatch.setenv(*("HINDGATE_JUDGE", "local") if how == "setting" else ("HINDGATE_JUDGE_MODEL", "own/nli"))
    server = serve(RIGHT)
    assert ask(agent_of(server.client(), judge="local" if how == "argument" else None)) == RIGHT
    assert local.calls and not server.reviews


def test_any_other_name_is_refused():
    with pytest.raises(ConfigError, match='must be "local"'):
        Gate(judge="jev")


@pytest.mark.parametrize("model", [lambda: ScriptedWorker(RIGHT), lambda: GenericFakeChatModel(messages=iter([RIGHT]))])
def test_a_tests_model_keeps_the_local_judge_and_its_script(local, model):
    agent = Agent(build_graph(worker=model(), memory=ScriptedMemory()))
    assert agent.ask("Hello.", **ANN).outcome == "answered" and local.calls


@pytest.mark.parametrize("named", ["in code", "by a setting"])
def test_the_graphs_named_worker_judges_too(serve, local, monkeypatch, named):
    server = serve(WRONG, RIGHT)
    if named == "by a setting":
        monkeypatch.setenv("HINDGATE_WORKER_URL", server.url)
        monkeypatch.setenv("HINDGATE_WORKER_MODEL", "own")
        assert Gate().judge_name == "chat"
    graph = build_graph(worker=server.client() if named == "in code" else None, memory=ScriptedMemory())
    assert (Agent(graph).ask("Hello.", **ANN).text, local.starts) == (RIGHT, [])


@pytest.mark.parametrize(
    "bound",
    [
        lambda server: server.client().bind_tools([opening_hours], tool_choice="required"),
        lambda server: server.client().bind(response_format={"type": "json_object"}, stop=["}"]).with_retry(),
        lambda server: server.client(stop=["}"], model_kwargs={"tools": [{"type": "function"}]}),
        lambda server: server.client().bind_tools([opening_hours]).with_fallbacks([server.client()]),
    ],
)
def test_none_of_the_agents_tools_or_format_is_bound_to_a_review(serve, bound):
    server = serve()
    assert Gate(judge=bound(server)).check(messages=[("user", "Hi.")], draft=WRONG).outcome == "review"
    [body] = server.reviews
    assert not {"tools", "tool_choice", "stop"} & body.keys()
    assert body["response_format"]["json_schema"]["name"] == "review"


def test_an_endpoint_that_takes_no_schema_is_asked_without_one(serve):
    server = serve()
    refusal = Response({"error": {"message": "response_format is not supported"}}, 400)
    server.replies = [lambda request: refusal if "response_format" in request.body else server.answer(request)]
    gate = Gate(judge=server.client())
    assert [gate.check(messages=[("user", "Hi.")], draft=WRONG).outcome for _ in range(2)] == ["review"] * 2
    assert len(server.requests) == 3


@pytest.mark.parametrize("host", ["middleware", "graph"])
@pytest.mark.parametrize("way", ["stream", "events"])
def test_no_token_of_the_judge_reaches_a_stream(serve, host, way):
    model = serve(WRONG, RIGHT).client(streaming=True)
    agent = agent_of(model) if host == "middleware" else build_graph(worker=model, memory=ScriptedMemory())
    given = said("Hello."), on("t")

    async def events():
        return [each async for each in agent.astream_events(*given, context=ANN) if "chat_model" in each["event"]]

    seen = asyncio.run(events()) if way == "events" else list(agent.stream(*given, context=ANN, stream_mode="messages"))
    assert RIGHT in repr(seen) and "faults" not in repr(seen)


def test_a_request_is_judged_by_its_own_model_and_no_other(serve):
    servers = {"ann": serve("For Ann."), "bob": serve("For Bob.")}
    models = {user: server.client() for user, server in servers.items()}

    @wrap_model_call
    def by_tenant(request, handler):
        return handler(request.override(model=models[request.runtime.context["user"]]))

    agent = agent_of(models["ann"], by_tenant)
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda user: ask(agent, user, user=user), servers)) == ["For Ann.", "For Bob."]
    assert "For Bob" not in repr(servers["ann"].requests) and "For Ann" not in repr(servers["bob"].requests)


def test_monitor_mode_judges_with_the_agents_model(serve, local):
    server, middleware = serve(WRONG), HindgateMiddleware(monitor=True, actions=False)
    assert ask(create_agent(server.client(), middleware=[middleware])) == WRONG
    middleware.flush()
    assert "WOULD_DENY" in hindgate_here("audit", "list", "--json").stdout and not local.starts


def test_an_operators_process_finds_the_model_before_the_agent_has_run(serve):
    model = serve().client()
    assert model_of(agent_of(model)) is model


@pytest.mark.parametrize(("reviewer", "caught"), [(agreeable, 0), (objecting_to(""), 30)])
def test_eval_judge_fails_a_model_that_flags_nothing_or_everything(serve, monkeypatch, reviewer, caught):
    for name, value in {"": "chat", "_URL": serve(reviewer=reviewer).url, "_MODEL": "own"}.items():
        monkeypatch.setenv(f"HINDGATE_JUDGE{name}", value)
    result = hindgate_here("eval", "judge", code=1)
    assert "NOT good enough" in result.stdout
    assert f"Faults caught: {caught} of 30" in result.stdout and "Tokens: 900, or 15 a review" in result.stdout
