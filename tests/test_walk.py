"""The walk: its rules with a scripted judge, and its reach with real Hindsight and the local judge."""

import json
import threading
from datetime import UTC, datetime

import pytest

from hindgate.app.cli.recall import drawn
from hindgate.core import Note, ProviderError, Turn
from hindgate.evals.benchmarks import recall as recall_eval
from hindgate.graph import Agent, ScriptedJudge, ScriptedMemory, ScriptedWorker, build_graph, load_policy
from hindgate.policies.memory import entities
from hindgate.wiring.parts import wire
from support.cli import hindgate

QUESTION = "Which city hosts the database behind Falcon?"
CHAIN = ["Falcon reads from a database called Tovaru.", "Tovaru runs on Kelmora.", "Kelmora stands in Tallinn."]


class FirstOnly(ScriptedMemory):
    """Search finds only the best match, so the rest must be walked to."""

    def recall(self, *args, **kwargs):
        return super().recall(*args, **kwargs)[:1]


def walker(scores, enough=0.0, memory=None, policy="default"):
    judge = ScriptedJudge(*[lambda q: enough if q.kind == "answerable" else scores[CHAIN.index(q.text)]] * 5)
    agent = Agent(
        build_graph(memory=memory or FirstOnly(), judge=judge, worker=ScriptedWorker("Hello."), policy=policy)
    )
    agent.remember([Note(text=text) for text in CHAIN], user="ann")
    return agent, judge


def texts(snapshot):
    return [fact.text for fact in snapshot.facts]


def test_a_weak_bridge_leads_on_without_being_kept():
    agent, judge = walker([0.9, 0.6, 0.9])
    snapshot = agent.recall(QUESTION, user="ann", walk=True)
    assert texts(snapshot) == [CHAIN[0], CHAIN[2]]
    assert [(step.entity, step.score) for step in snapshot.facts[1].path] == [("Tovaru", 0.9), ("Kelmora", 0.6)]
    assert len(judge.calls) == 3
    assert f"`- {CHAIN[1]} (0.60) via Kelmora" in "\n".join(drawn(snapshot))


def test_a_fact_below_the_lower_bar_leads_nowhere():
    assert texts(walker([0.9, 0.4, 0.9])[0].recall(QUESTION, user="ann", walk=True)) == CHAIN[:1]


def test_the_answer_in_hand_ends_the_walk():
    agent, judge = walker([0.9, 0.9, 0.9], enough=0.95)
    assert (texts(agent.recall(QUESTION, user="ann", walk=True)), len(judge.calls)) == (CHAIN[:1], 1)


def test_the_judge_reads_the_dialogue_and_the_facts_already_kept():
    agent, judge = walker([0.9, 0.9, 0.9])
    history = [Turn(role="user", text="Falcon is slow.")]
    agent.recall("And where does its database run?", user="ann", history=history, walk=True)
    assert list(judge.calls[1].dialogue) == history
    assert CHAIN[0] in [item.text for item in judge.calls[1].evidence]


def test_the_next_hop_is_read_while_the_judge_works():
    reading = threading.Event()

    class Watched(FirstOnly):
        def neighbours(self, *args):
            reading.set()
            return super().neighbours(*args)

    agent, judge = walker([0.9] * 3, memory=Watched())
    judge.steps[0] = lambda question: float(reading.wait(10))
    assert texts(agent.recall(QUESTION, user="ann", walk=True)) == CHAIN[:1]


def test_baseline_and_a_request_without_the_judge_never_walk():
    agent, judge = walker([0.9] * 3, policy="baseline")
    agent.recall(QUESTION, user="ann", walk=True)
    default = load_policy()
    walking = default.model_copy(update={"judges": {"default": default.thresholds("local")}})
    other, unasked = walker([0.9] * 3, policy=walking)
    other.graph.invoke({"messages": [("user", QUESTION)]}, context={"user": "ann", "judge": False})
    assert judge.calls == unasked.calls == []


def test_a_judge_that_fails_mid_walk_is_an_error_and_not_a_short_memory():
    agent, judge = walker([0.9] * 3)
    judge.steps[1] = TimeoutError()
    with pytest.raises(ProviderError, match="judge"):
        agent.recall(QUESTION, user="ann", walk=True)


def judged_as(name, notes):
    judge = ScriptedJudge()
    judge.name = name
    agent = Agent(build_graph(memory=ScriptedMemory(), judge=judge, worker=ScriptedWorker()))
    agent.remember([Note(text=text) for text in [*notes, *CHAIN]], user="ann")
    return texts(agent.recall(QUESTION, user="ann")), len(judge.calls)


FILLER = [f"the city fair number {n} is open." for n in range(60)]


def test_with_a_chat_judge_recall_is_wide_follows_names_and_costs_no_call():
    found, calls = judged_as("chat", FILLER)
    assert (set(CHAIN) <= set(found), len(found), calls) == (True, load_policy().walk.wide_facts, 0)


def test_jev_walks_unless_all_the_facts_fit():
    assert judged_as("jev", FILLER)[1] > 0
    found, calls = judged_as("jev", FILLER[:12])
    assert (len(found), calls) == (15, 0)


def test_names_ids_and_addresses_become_entities():
    found = entities.names("The order W-1042 for Alice Chan left billing-api on Monday; ask ops@example.com.")
    assert found == ("W-1042", "Alice Chan", "billing-api", "ops@example.com")


def test_eval_recall_compares_every_method(tmp_path):
    parts = wire(memory=ScriptedMemory(), judge=ScriptedJudge(), worker=ScriptedWorker())
    summary = recall_eval.run(None, tmp_path / "run", distractors=20, limit=2, parts=parts)
    two_hops = summary["groups"]["2_hops"]
    assert (len(two_hops), two_hops["semantic"]["judge_calls"], two_hops["all_at_once"]["judge_calls"]) == (8, 0, 1)
    assert summary["failed"] is None


def on(month):
    return datetime(2026, month, 10, tzinfo=UTC)


def test_on_real_parts_it_reaches_two_hops_past_a_common_name_and_stays_in_scope(live, user):
    agent = Agent()
    filler = [Note(text=f"Acme keeps the spare kettle {n} in the basement.") for n in range(20)]
    agent.remember([*filler, *(Note(text=f"At Acme, {text}") for text in CHAIN)], user=user)
    agent.remember("Kelmora stands in Oslo.", user=f"{user}-other")
    facts = json.loads(hindgate("recall", QUESTION, "--user", user, "--json").stdout)["facts"]
    reached = {fact["text"]: [step["entity"] for step in fact["path"]] for fact in facts}
    assert f"At Acme, {CHAIN[2]}" in reached
    assert not any("Acme" in path or "Oslo" in text for text, path in reached.items())


def test_as_of_shows_no_later_fact_and_no_later_supersession_at_any_hop(live, user):
    agent = Agent()
    agent.remember(
        [
            Note(text="Falcon is led by Mira Okafor.", at=on(1)),
            Note(text="Mira Okafor has a flat in Tallinn.", at=on(2), document_id="flat"),
            Note(text="Mira Okafor moved to Porto.", at=on(5), supersedes="flat"),
            Note(text="Falcon must never run on Fridays.", at=on(5), kind="constraint"),
        ],
        user=user,
    )
    question = "Where does the leader of Falcon live?"
    then = agent.recall(question, user=user, as_of=on(3))
    assert {(fact.at, fact.superseded_by) for fact in then.facts} == {(on(1), None), (on(2), None)}
    now = agent.recall(question, user=user)
    assert len(now.facts) == 4
    assert next(fact for fact in now.facts if fact.document_id == "flat").superseded_by
