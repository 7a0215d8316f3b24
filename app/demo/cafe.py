"""The demo's last story: a preference that outlives its process, and a shared handbook."""

import json
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path
from typing import Any

from hindgate.app.cli import output
from hindgate.app.demo.narration import expect, explain
from hindgate.core import Note
from hindgate.graph import Agent, ScriptedWorker, build_graph

_PROJECT = "hindgate-demo-cafe"
_HANDBOOK = "hindgate-demo-handbook"
_POLICY = f'[memory]\nlearn = true\nknowledge = ["{_HANDBOOK}"]\n'
_OPENING_HOURS = "The cafe opens at 7:30 on weekdays."
_HANDBOOK_PAGES = (_OPENING_HOURS, "The cafe's wifi network is called Larkspur.")
_PREFERENCE = "I am vegetarian, so I never eat meat."
_LUNCH_QUESTION = "Suggest a sandwich for my lunch."
_HOURS_QUESTION = "When does the cafe open on weekdays?"
_CUSTOMERS = ("erin", "finn")


def run() -> None:
    """Run steps 15 to 17 of the demo, under a policy that learns from what customers say."""
    with tempfile.TemporaryDirectory() as folder:
        policy = Path(folder, "cafe.toml")
        policy.write_text(_POLICY)
        worker = ScriptedWorker("Thank you. I will remember that.")
        agent = Agent(build_graph(policy=policy, worker=worker))
        for user in _CUSTOMERS:
            agent.forget(user=user, project=_PROJECT)
        pages = [Note(text=text, source="handbook.md") for text in _HANDBOOK_PAGES]
        agent.remember(pages, knowledge=_HANDBOOK)

        _show_preference_learned(agent)
        _show_preference_cited(policy)
        _show_only_handbook_shared(agent, policy)


def _show_preference_learned(agent: Agent) -> None:
    """Have Erin mention her preference, and check that it alone is kept in her memory."""
    output.say("\n15. In a cafe whose policy has `learn = true`, Erin mentions a preference. The reply is SUPPLIED.")
    message = f"Hello! {_PREFERENCE}"
    reply = agent.ask(message, user="erin", project=_PROJECT)
    output.say(f"   erin > {message}\n   {reply.text}")
    memories = [fact.text for fact in agent.memories(user="erin", project=_PROJECT).facts]
    explain(f"kept: {' '.join(memories)}")
    expect("her preference to be kept", reply.outcome == "answered" and memories == [_PREFERENCE])


def _show_preference_cited(policy: Path) -> None:
    """Have Erin ask about lunch in a new process, and check that the reply cites her preference."""
    output.say("\n16. In a new conversation, a fresh process respects it and cites it.")
    cited_texts = _ask_in_new_process("erin", _LUNCH_QUESTION, policy)
    expect("a citation of it", _PREFERENCE in cited_texts)


def _show_only_handbook_shared(agent: Agent, policy: Path) -> None:
    """Check that Finn recalls only the handbook, and that both customers' answers cite it."""
    output.say("\n17. Finn recalls nothing of Erin's, and both get the handbook's answer.")
    facts = agent.recall(_LUNCH_QUESTION, user="finn", project=_PROJECT).facts
    personal_facts = [fact for fact in facts if not fact.knowledge]
    explain(f"Finn's own memories: {len(personal_facts)}")
    expect("nothing of Erin's", not personal_facts)
    for user in _CUSTOMERS:
        cited_texts = _ask_in_new_process(user, _HOURS_QUESTION, policy)
        expect("a citation of the handbook", _OPENING_HOURS in cited_texts)


def _ask_in_new_process(user: str, message: str, policy: Path) -> list[str]:
    """Run `hindgate ask` as a user, print the reply, and return the cited memories' texts."""
    arguments = ["ask", message, "--user", user, "--project", _PROJECT, "--policy", str(policy), "--json"]
    process = subprocess.run([sys.executable, "-m", "hindgate.app", *arguments], capture_output=True, text=True)
    expect("an answer", process.returncode == 0, process.stderr or process.stdout)
    reply = json.loads(process.stdout)
    cited_facts = _cited_facts(reply)

    output.say(f"   {user} > {message}")
    output.say(textwrap.indent(reply["text"], "   "))
    for fact in cited_facts:
        output.say(f"     | [{fact['id']}] {fact['text']} (source: {fact['source']})")
    return [fact["text"] for fact in cited_facts]


def _cited_facts(reply: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the memories that a reply cites, from the JSON that `hindgate ask --json` printed."""
    facts_by_id = {fact["id"]: fact for fact in reply["evidence"]["facts"]}
    cited_ids = [citation["id"] for citation in reply["citations"]]
    return [facts_by_id[fact_id] for fact_id in cited_ids if fact_id in facts_by_id]
