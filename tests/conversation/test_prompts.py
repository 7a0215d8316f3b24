"""What we add to a worker's instructions."""

from hindgate.adapters.chat.worker import ChatWorker
from hindgate.graph import ScriptedMemory, load_policy
from hindgate.wiring import providers
from support.scripts import ALICE, GOOD, PASS, STOP, Rig, on


def test_our_instructions_are_the_same_for_any_question_and_cap_nothing():
    rig = Rig("Use Python.", "Use Python.", memory=ScriptedMemory())
    rig.ask("Suggest a stack.", thread="a")
    rig.ask("Which stack did we choose?", thread="b")
    (advice, asked), (fact, _) = rig.worker.calls
    assert (advice.text, asked.text) == (fact.text, "Suggest a stack.")
    assert not [word for word in ("brief", "at most", "Do not ask", "<memory>") if word in advice.text]


def test_a_revision_is_told_why_and_the_customers_thread_keeps_only_what_was_sent():
    rig = Rig("Use Oracle.", GOOD, GOOD, verdicts=[PASS, STOP, PASS, PASS, PASS], policy=revising())
    rig.ask()
    assert rig.worker.calls[1][-2].text == "Use Oracle." and "was not sent" in rig.worker.calls[1][-1].text
    state = rig.ask("Why?")
    assert rig.worker.calls[2][:4] == rig.worker.calls[1]
    assert "Oracle" not in repr(state["messages"])


def revising():
    rules = load_policy("baseline")
    return rules.model_copy(update={"gate": rules.gate.model_copy(update={"revisions": 1})})


def test_the_small_worker_keeps_its_examples_and_its_window_on_a_long_thread(monkeypatch):
    monkeypatch.setattr(providers, "ChatWorker", lambda model: ChatWorker(model, examples=True))
    rig = Rig(GOOD)
    history = [said for number in range(60) for said in (("user", f"Turn {number}. " * 100), ("ai", "Noted."))]
    asked = ("user", [{"type": "text", "text": "Suggest a stack."}, {"type": "image", "base64": "AAAA"}])
    rig.graph.invoke({"messages": [*history, asked]}, on("t"), context=ALICE)
    prompt = rig.prompt()
    assert len(prompt) < 16_000 and all(isinstance(message.content, str) for message in rig.worker.calls[0])
    assert all(words in prompt for words in ("three sentences", "Omar", "Turn 59.", "left out", "cannot see"))
