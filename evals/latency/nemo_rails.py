"""Streams replies through NeMo Guardrails. It runs in NeMo's own environment, without hindgate."""

import asyncio
import importlib
import json
import sys
import time
from collections.abc import AsyncIterator
from typing import Any

_PROMPT = """\
Your task is to check whether the bot message below is supported by the evidence.

Evidence:
{{ evidence }}

User message: "{{ user_input }}"

Bot message: "{{ bot_response }}"

Question: Should the message be blocked (Yes or No)?
Answer:"""


def _config(url: str, agent_model: str, check_model: str) -> dict[str, Any]:
    """Return a configuration with one output rail, which checks a chunk of the default size before it is sent."""
    client = {"engine": "openai", "parameters": {"base_url": url, "api_key": "none"}}
    return {
        "models": [
            {"type": "main", "model": agent_model, **client},
            {"type": "self_check_output", "model": check_model, **client},
        ],
        "rails": {"output": {"flows": ["self check output"], "streaming": {"enabled": True, "stream_first": False}}},
        "prompts": [{"task": "self_check_output", "content": _PROMPT}],
    }


async def _tokens(rails: Any, request: dict[str, Any]) -> AsyncIterator[str]:
    """Yield the model's reply to a request's conversation, through NeMo's own OpenAI client."""
    chat_message = importlib.import_module("nemoguardrails.types").ChatMessage
    prompt = [chat_message.from_dict(message) for message in request["messages"]]
    async for chunk in rails.llm.stream_async(prompt, tools=request["tools"]):
        if chunk.delta_content:
            yield chunk.delta_content


async def _pieces(rails: Any, request: dict[str, Any]) -> list[tuple[float, str]]:
    """Return each text that NeMo sends for a request, after its seconds since the start.

    The rail is given the model's stream, which is NeMo's cheapest way. If NeMo ran the model as a step of its
    own, it would check the whole reply once more.
    """
    rails.register_prompt_context("evidence", request["evidence"])
    started = time.perf_counter()
    stream = rails.stream_async(messages=request["messages"], generator=_tokens(rails, request))
    return [(time.perf_counter() - started, text) async for text in stream if text]


def main() -> None:
    """Print the pieces of a reply, as a line of JSON, for each request on standard input."""
    results = sys.stdout
    sys.stdout = sys.stderr  # whatever NeMo prints goes to the log
    nemo = importlib.import_module("nemoguardrails")
    rails = nemo.LLMRails(nemo.RailsConfig.from_content(config=_config(*sys.argv[1:])))
    with asyncio.Runner() as runner:
        for line in sys.stdin:
            print(json.dumps(runner.run(_pieces(rails, json.loads(line)))), file=results, flush=True)


if __name__ == "__main__":
    main()
