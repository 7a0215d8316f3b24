"""The real Jev, OpenAI and Hindsight clients, configured as a user would, against loopback servers."""

from contextlib import ExitStack

import pytest
import stamina
from langchain_core.decisions import BaseDecisionModel, ClassifierResponse

from hindgate.core import ProviderError, Scope
from hindgate.graph import ScriptedWorker
from support.scripts import ALICE, FACT, GOOD, Rig, policy
from support.servers import HANG, Response, Server, completion, server_down

KEY = "key-for-hindgate"
PROCEED = {
    "type": "choice",
    "choice": "proceed",
    "confidence": 0.85,
    "probabilities": {"proceed": 0.9, "clarify": 0.05, "review": 0.05},
}
PROVIDERS = ["memory", "worker", "judge"]
AT_ONCE = {"retry-after-ms": "1", "retry-after": "0"}


def jev(answer=PROCEED):
    body = {"model": "jev-test", "answers": {"q1": answer} if answer else {}}
    return Response(body, headers={"x-typesafe-request-id": "req-1"})


@pytest.fixture
def serve():
    with ExitStack() as servers, stamina.set_testing(True, attempts=100, cap=True):  # retries without waits
        yield lambda *replies: servers.enter_context(Server(*replies))


@pytest.fixture
def using(monkeypatch):
    """A graph in which one provider is real, and comes from the settings."""

    def rig(provider, url, rules="baseline"):
        settings = {f"{provider}_url": url, f"{provider}_key": KEY}
        settings |= {"worker": {"worker_model": "test"}, "judge": {"judge": "jev"}}.get(provider, {})
        for name, value in settings.items():
            monkeypatch.setenv(f"HINDGATE_{name.upper()}", value)
        return Rig(GOOD, policy=rules, **{provider: None})

    return rig


def failure(rig):
    with pytest.raises(ProviderError) as raised:
        rig.ask()
    assert KEY not in str(raised.value) and FACT not in str(raised.value)
    return str(raised.value)


def test_jev_decides_each_stage_and_is_on_record(serve, using):
    server = serve(jev())
    state = using("judge", server.url).ask()
    assert state["text"] == GOOD
    for decision in state["decisions"][:2]:
        assert (decision.judge, decision.request_id, decision.confidence) == ("jev-test", "req-1", 0.85)
        assert (decision.probabilities, decision.threshold) == (PROCEED["probabilities"], 0.6)
    assert [request.body["state"].get("draft") for request in server.requests] == [None, GOOD]


def test_jev_answers_a_narrow_question_with_a_probability(serve, using):
    rig = using("judge", serve(jev({"type": "noul", "noul": 0.0})).url, "default")
    assert rig.ask("Who is on call?")["outcome"] == "clarify"


@pytest.mark.parametrize("yes", [7, float("nan")])
def test_an_impossible_probability_is_an_error(serve, using, yes):
    rig = using("judge", serve(jev({"type": "noul", "noul": yes})).url, "default")
    with pytest.raises(ProviderError, match=r"judge: .*malformed"):
        rig.ask("Who is on call?")


@pytest.mark.parametrize(
    "answer",
    [
        PROCEED | {"confidence": float("nan")},
        PROCEED | {"probabilities": {"proceed": float("nan")}},
        PROCEED | {"probabilities": {"proceed": 7}},
        PROCEED | {"choice": "ship"},
        {"type": "noul", "noul": 1.0},
        None,
    ],
)
def test_a_malformed_verdict_is_never_a_pass(serve, using, answer):
    server = serve(jev(), jev(answer))
    assert failure(using("judge", server.url)).startswith("judge: ")
    assert len(server.requests) == 2


def test_an_openai_compatible_worker_gets_history_as_labelled_data(serve, using):
    server = serve(completion(f"<think>Oracle?</think>{GOOD}"))
    state = using("worker", f"{server.url}/v1").ask()
    [request] = server.requests
    assert (state["text"], state["worker_tokens"], request.path) == (GOOD, 15, "/v1/chat/completions")
    system, question = request.body["messages"]
    assert FACT not in system["content"]
    assert f"<memory>\n[m1] {FACT}\n</memory>" in question["content"]


@pytest.mark.parametrize(
    ("reply", "cause"), [(completion("Use", "length"), "cut off"), (completion(None), "empty draft")]
)
def test_an_unfinished_completion_is_an_error(serve, using, reply, cause):
    assert cause in failure(using("worker", serve(reply).url))


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_refused_key_is_named_and_not_retried(serve, using, provider):
    server = serve(Response({"detail": f"{KEY} may not read {FACT}"}, 401))
    assert f"check HINDGATE_{provider.upper()}_KEY" in failure(using(provider, server.url))
    assert [request.headers["authorization"] for request in server.requests] == [f"Bearer {KEY}"]


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize(("provider", "attempts"), [("memory", 2), ("worker", 2), ("judge", 3)])
def test_a_busy_server_is_retried_a_bounded_number_of_times(serve, using, provider, attempts, status):
    server = serve(Response({}, status, AT_ONCE))
    assert f"HTTP {status}" in failure(using(provider, server.url))
    assert len(server.requests) == attempts


def test_a_deadlock_in_hindsight_is_retried_and_another_failure_is_not(serve, using):
    missing = Response({"detail": f"Bank 'hindgate-{Scope(**ALICE).key}' not found"}, 404)
    server = serve(Response({"detail": "Disk full"}, 500), Response({"detail": "deadlock detected"}, 500), missing)
    rig = using("memory", server.url)
    assert "HTTP 500" in failure(rig)
    assert (rig.ask()["evidence"].status, len(server.requests)) == ("no_bank", 3)


@pytest.mark.parametrize(("provider", "reply"), [("worker", completion(GOOD)), ("judge", jev())])
def test_one_busy_reply_costs_no_answer(serve, using, provider, reply):
    assert using(provider, serve(Response({}, 503, AT_ONCE), reply).url).ask()["text"] == GOOD


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_server_that_hangs_meets_a_deadline(serve, using, provider):
    rig = using(provider, serve(HANG).url, policy(**{f"{provider}_seconds": 0.2}))
    assert f"limits.{provider}_seconds" in failure(rig)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_server_that_is_down_is_named(using, provider):
    with server_down() as url:
        assert f"{provider}: cannot reach {url}" in failure(using(provider, url))


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("reply", [Response(b"<html>Sign in</html>"), Response({}), Response({"detail": "Gone"}, 404)])
def test_some_other_server_at_the_url_is_an_error(serve, using, provider, reply):
    assert f"HINDGATE_{provider.upper()}_URL" in failure(using(provider, serve(reply).url))


def test_only_this_bank_being_missing_is_no_history(serve, using):
    banks = ("another", f"hindgate-{Scope(**ALICE).key}")
    rig = using("memory", serve(*(Response({"detail": f"Bank '{bank}' not found"}, 404) for bank in banks)).url)
    assert "HTTP 404" in failure(rig)
    assert rig.ask()["evidence"].status == "no_bank"


@pytest.mark.parametrize(("provider", "reply"), [("worker", completion(GOOD)), ("judge", jev())])
def test_stray_variables_change_nothing(serve, using, monkeypatch, provider, reply):
    ours, stray = serve(reply), serve(reply)
    for name in ("OPENAI_BASE_URL", "OPENAI_API_BASE", "OPENAI_PROXY", "TYPESAFE_BASE_URL"):
        monkeypatch.setenv(name, stray.url)
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "TYPESAFE_API_KEY"):
        monkeypatch.setenv(name, "stray")
    assert using(provider, ours.url).ask()["text"] == GOOD
    assert stray.requests == []
    assert "stray" not in repr(ours.requests)


@pytest.mark.parametrize(("verdict", "outcome"), [("proceed", "answered"), ("review", "review")])
def test_a_chat_model_judges_and_is_asked_again_for_json(verdict, outcome):
    judge = ScriptedWorker("Looks fine.", '```json\n{"q1": {"proceed": 1}}\n```', f'{{"q1": "{verdict}"}}')
    assert Rig(GOOD, judge=judge).ask()["outcome"] == outcome


@pytest.mark.parametrize("answer", ['"ship"', '{"proceed": NaN}', '{"proceed": 7}', "0.9", "null"])
def test_a_chat_judge_that_twice_talks_nonsense_is_an_error(answer):
    assert "no usable JSON" in failure(Rig(GOOD, judge=ScriptedWorker(*[f'{{"q1": {answer}}}'] * 2)))


def test_any_langchain_decision_model_judges():
    class Confident(BaseDecisionModel):
        _provider = property(lambda _: "test")

        def _classify(self, state, questions):
            return ClassifierResponse(model=self.model, answers=dict.fromkeys(questions, PROCEED))

    state = Rig(GOOD, judge=Confident(model="own-1")).ask()
    assert (state["text"], state["decisions"][1].judge) == (GOOD, "own-1")
