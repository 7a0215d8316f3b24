"""OpenAI chat completions from a local decoder."""

import json
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from jinja2.sandbox import ImmutableSandboxedEnvironment

from . import tools
from .decoder import Decoder
from .errors import Refused
from .schema import ChatRequest, Tool
from .store import Prepared

_DEFAULT_MAX_TOKENS = 1024  # Greedy decoding can loop, and every other request would wait for it.


@dataclass(frozen=True)
class _Reply:
    text: str
    finish: str
    prompt_tokens: int
    completion_tokens: int


class Chat:
    def __init__(self, model: Prepared) -> None:
        self._manifest, self._tokenizer = model.manifest, model.tokenizer
        self._decoder = Decoder(model.session)
        jinja = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
        self._template = jinja.from_string(model.manifest["template"], {"raise_exception": _refuse})
        added = model.tokenizer.get_added_tokens_decoder().values()
        self._control_tokens = [token.content for token in added if token.special]
        config = model.manifest["config"]
        self._limit = config["max_position_embeddings"]
        ends = config["eos_token_id"]
        self._ends = ends if isinstance(ends, list) else [ends]

    def complete(self, request: ChatRequest) -> dict[str, Any]:
        """Call a tool, or else answer with the tools out of sight: in view of them it only refuses."""
        if request.tools and request.tool_choice != "none" and (called := self._call(request, request.tools)):
            return called
        stops = [request.stop] if isinstance(request.stop, str) else request.stop or []

        def first_stop(text: str) -> int | None:
            return min((text.index(stop) for stop in stops if stop and stop in text), default=None)

        return self._response(request, self._generate(request, [], "", first_stop), [])

    def _call(self, request: ChatRequest, offered: list[Tool]) -> dict[str, Any] | None:
        choice = request.tool_choice
        opening = "" if choice in (None, "auto") else tools.OPEN + '[{"name":'
        if isinstance(choice, Tool):
            offered = [tool for tool in offered if tool.function.name == choice.function.name]
            if not offered:
                raise Refused(f"tool_choice names {choice.function.name!r}; add it to tools.")
            opening += f' {json.dumps(choice.function.name)}, "arguments":'
        reply = self._generate(request, offered, opening, _end_of_call)
        # A small model that is shown a result tends to repeat the call for ever.
        done = [] if opening else tools.calls_this_turn(request.messages)
        calls = [call for call in tools.parse(reply.text, offered) if call not in done]
        return self._response(request, reply, calls) if calls or opening or reply.finish == "length" else None

    def _generate(
        self, request: ChatRequest, offered: list[Tool], opening: str, end: Callable[[str], int | None]
    ) -> _Reply:
        """Continue the assistant's `opening` until `end` says where the text stops."""
        prompt = self._prompt(tools.render(request.messages, offered), opening)
        wanted = request.max_completion_tokens or request.max_tokens or _DEFAULT_MAX_TOKENS
        stream = self._decoder.generate(prompt)
        tokens: list[int] = []
        text = opening
        while len(tokens) < min(wanted, self._limit - len(prompt)):
            tokens.append(next(stream))
            if tokens[-1] in self._ends:
                return _Reply(text, "stop", len(prompt), len(tokens))
            text = opening + self._tokenizer.decode(tokens)
            if (cut := end(text)) is not None:
                return _Reply(text[:cut], "stop", len(prompt), len(tokens))
        return _Reply(text, "length", len(prompt), len(tokens))

    def _prompt(self, turns: list[dict[str, str]], opening: str) -> list[int]:
        messages = [turn | {"content": self._as_text(turn["content"])} for turn in turns]
        names = self._manifest["template_tokens"]
        text = self._template.render(messages=messages, add_generation_prompt=True, **names)
        prompt: list[int] = self._tokenizer.encode(text + opening, add_special_tokens=False).ids
        if len(prompt) >= self._limit:
            raise Refused(f"The prompt has {len(prompt)} tokens and the context holds {self._limit}; shorten it.")
        return prompt

    def _as_text(self, content: str) -> str:
        """Break up control tokens, so that a message cannot end its own turn."""
        for token in self._control_tokens:
            content = content.replace(token, f"{token[0]}\N{ZERO WIDTH SPACE}{token[1:]}")
        return content

    def _response(self, request: ChatRequest, reply: _Reply, calls: list[dict[str, Any]]) -> dict[str, Any]:
        message: dict[str, Any] = {"role": "assistant", "content": None if calls else reply.text}
        if calls:
            message["tool_calls"] = [
                {
                    "id": f"call_{uuid.uuid4().hex}",
                    "type": "function",
                    "function": {"name": call["name"], "arguments": json.dumps(call["arguments"])},
                }
                for call in calls
            ]
        return {
            "id": f"chatcmpl-{uuid.uuid4().hex}",
            "object": "chat.completion",
            "created": int(time.time()),
            "model": request.model,
            "system_fingerprint": self._manifest["version"],
            "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else reply.finish}],
            "usage": {
                "prompt_tokens": reply.prompt_tokens,
                "completion_tokens": reply.completion_tokens,
                "total_tokens": reply.prompt_tokens + reply.completion_tokens,
            },
        }


def _end_of_call(text: str) -> int | None:
    """Stop as soon as the text turns out not to be a call, or the call is whole."""
    is_call = tools.OPEN.startswith(text.lstrip()[: len(tools.OPEN)])
    return None if is_call and tools.CLOSE not in text else len(text)


def _refuse(message: str) -> NoReturn:
    raise Refused(f"The model's chat template rejects these messages: {message}")
