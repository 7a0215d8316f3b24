import json
import re
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from typer.testing import CliRunner

from hindgate.adapters.embedded import Services
from hindgate.app.cli import app
from hindgate.domains.negotiation import records, sample
from hindgate.domains.negotiation.desk import Desk
from hindgate.graph import HindsightMemory, ScriptedJudge
from hindgate.wiring.settings import Settings
from support.polling import poll_until

ID = r'"id": ?"([^"]+)"'


def test_an_imported_history_gives_a_brief_that_the_local_judge_passes(live, user):
    def run(*arguments):
        result = CliRunner().invoke(app, [*arguments, "--user", user], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    run("negotiation", "import", str(sample.HISTORY))
    run("negotiation", "record", "tern analytics", "--tactic", "prepay", "--achieved", "0,5 %")
    brief = json.loads(run("brief", "Tern Analytics", "--json"))
    assert "competitor-quote: 2 tries, won, won, best 31%: PROVEN" in brief["text"]
    assert "open at 34.1%" in brief["text"]
    assert "Larkspur" not in json.dumps(brief)
    assert re.match(r"Version 3, \S+ from the scoreboard", run("negotiation", "playbook", "Tern Analytics"))


def scripted_reply(messages):
    """Hindsight asks for each call as JSON. Recall, then name the tactics found, with a figure that is made up."""
    shown = " ".join(m["content"] for m in messages if m["content"].startswith("Result of `recall`"))
    tactics = sorted(set(re.findall(r"we tried (\S+)", shown)))
    answer = f"They have seen {' and '.join(tactics)}. They gave 77% off."
    forced = re.match(r"Call `(\w+)` now", messages[-1]["content"])
    name = forced[1] if forced else "answer_ready" if tactics else "recall"
    arguments = {
        "answer_ready": {"answer_found": True},
        "done": {"answer_found": True, "answer": answer, "markdown": answer, "memory_ids": re.findall(ID, shown)},
    }.get(name, {"query": "tactics tried and discounts achieved", "reason": "to look"})
    return json.dumps(arguments if forced else {"call": {"name": name, "arguments": arguments}})


class ScriptedLlm(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = {"role": "assistant", "content": scripted_reply(asked["messages"])}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        body = json.dumps({"id": "x", "object": "chat.completion", "choices": [choice], "usage": usage}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def memory_with_llm(tmp_path_factory):
    llm = ThreadingHTTPServer(("127.0.0.1", 0), ScriptedLlm)
    threading.Thread(target=llm.serve_forever, daemon=True).start()
    settings = {
        "LLM_PROVIDER": "litellm",  # the "openai" provider of Hindsight 1.2.0 cannot start with openai 3.76
        "LLM_BASE_URL": f"http://127.0.0.1:{llm.server_port}/v1",
        "LLM_API_KEY": "none",
        "LLM_MODEL": "openai/scripted",
        "RETAIN_EXTRACTION_MODE": "chunks",
        "ENABLE_AUTO_CONSOLIDATION": "false",
    }
    env = {f"HINDSIGHT_API_{name}": value for name, value in settings.items()}
    services = Services(tmp_path_factory.mktemp("llm"), Settings.load().cache, memory_env=env)
    try:
        endpoint = services.memory()
        yield (memory := HindsightMemory(endpoint.url, endpoint.key))
        memory.close()
    finally:
        services.destroy()
        llm.shutdown()
        llm.server_close()


@pytest.mark.services
def test_a_server_with_an_llm_writes_the_playbook_and_one_reflection(memory_with_llm):
    desk = Desk(memory=memory_with_llm, judge=ScriptedJudge())

    def record(vendor, tactic):
        cells = {"vendor": vendor, "tactic": tactic, "achieved": "12%"}
        desk.record([records.negotiation(cells, datetime(2024, 5, 1, tzinfo=UTC))], user="ann")

        def is_written():
            book = desk.playbook(vendor, user="ann")
            return book.origin == "mental_model" and tactic in book.versions[-1].text

        poll_until(is_written, 60)
        book = desk.playbook(vendor, user="ann")
        assert book.origin == "mental_model"
        return book

    record("Acme Cloud", "walk-away")
    record("Acme", "prepay")
    first, second = record("Acme", "multi-year").versions
    assert first.text.startswith("They have seen prepay.")
    assert second.text.startswith("They have seen multi-year and prepay.")
    assert first.at < second.at
    assert [[memory.at.year for memory in v.memories] for v in (first, second)] == [[2024], [2024, 2024]]

    text = desk.brief("Acme", user="ann").text
    assert "Playbook: They have seen multi-year and prepay [" in text
    assert text.count("Reflection: They have seen multi-year and prepay [") == 1
    assert "77%" not in text
