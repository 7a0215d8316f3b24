"""The demo's last story: a preference that outlives its process, and a handbook that every customer shares."""

import json
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path
from typing import Any

from hindgate.app.cli import output
from hindgate.app.demo.telling import expect
from hindgate.core import Note
from hindgate.graph import Agent, ScriptedWorker, build_graph

_PROJECT, _HANDBOOK = "hindgate-demo-cafe", "hindgate-demo-handbook"
_POLICY = f'[memory]\nlearn = true\nknowledge = ["{_HANDBOOK}"]\n'
_PAGES = ("The cafe opens at 7:30 on weekdays.", "The cafe's wifi network is called Larkspur.")
_PREFERENCE = "I am vegetarian, so I never eat meat."
_SUGGEST, _HOURS = "Suggest a sandwich for my lunch.", "When does the cafe open on weekdays?"


def _shown(user: str, message: str, reply: dict[str, Any]) -> list[str]:
    """Prints the reply, and gives the memories that it cites."""
    facts = {fact["id"]: fact for fact in reply["evidence"]["facts"]}
    cited = [facts[each["id"]] for each in reply["citations"] if each["id"] in facts]
    output.say(f"   {user} > {message}\n{textwrap.indent(reply['text'], '   ')}")
    for fact in cited:
        output.say(f"     | [{fact['id']}] {fact['text']} (source: {fact['source']})")
    return [fact["text"] for fact in cited]


def _in_a_fresh_process(user: str, message: str, policy: Path) -> list[str]:
    command = ["ask", message, "--user", user, "--project", _PROJECT, "--policy", str(policy), "--json"]
    ended = subprocess.run([sys.executable, "-m", "hindgate.app", *command], capture_output=True, text=True)
    expect("an answer", ended.returncode == 0, ended.stderr or ended.stdout)
    return _shown(user, message, json.loads(ended.stdout))


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        (policy := Path(folder, "cafe.toml")).write_text(_POLICY)
        agent = Agent(build_graph(policy=policy, worker=ScriptedWorker("Thank you. I will remember that.")))
        for user in ("erin", "finn"):
            agent.forget(user=user, project=_PROJECT)
        agent.remember([Note(text=text, source="handbook.md") for text in _PAGES], knowledge=_HANDBOOK)

        output.say(
            "\n13. In a cafe whose policy has `learn = true`, Erin mentions a preference. The reply is SUPPLIED."
        )
        reply = agent.ask(message := f"Hello! {_PREFERENCE}", user="erin", project=_PROJECT)
        output.say(f"   erin > {message}\n   {reply.text}")
        kept = [fact.text for fact in agent.memories(user="erin", project=_PROJECT).facts]
        output.say(f"     | kept: {' '.join(kept)}")
        expect("her preference to be kept", reply.outcome == "answered" and kept == [_PREFERENCE])

        output.say("\n14. In a new conversation, a fresh process respects it and cites it.")
        expect("a citation of it", _PREFERENCE in _in_a_fresh_process("erin", _SUGGEST, policy))

        output.say("\n15. Finn recalls nothing of Erin's, and both get the handbook's answer.")
        recalled = agent.recall(_SUGGEST, user="finn", project=_PROJECT).facts
        output.say(f"     | Finn's own memories: {sum(not fact.knowledge for fact in recalled)}")
        expect("nothing of Erin's", all(fact.knowledge for fact in recalled))
        for user in ("erin", "finn"):
            expect("a citation of the handbook", _PAGES[0] in _in_a_fresh_process(user, _HOURS, policy))
