"""Answer OpenAI chat completion requests with a local model."""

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

# Greedy decoding can loop, and every other request would wait for it.
_DEFAULT_MAX_TOKENS = 1024


@dataclass(frozen=True)
class _Reply:
    """What the model wrote. `finish_reason` is "stop", or "length" if it ran out of tokens."""

    text: str
    finish_reason: str
    prompt_tokens: int
    completion_tokens: int


class Chat:
    """A local chat model that takes requests, and gives responses, in OpenAI's format."""

    def __init__(self, model: Prepared) -> None:
        self._manifest = model.manifest
        self._tokenizer = model.tokenizer
        self._decoder = Decoder(model.session)
        jinja = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
        template_globals = {"raise_exception": _refuse_messages}
        self._template = jinja.from_string(model.manifest["template"], template_globals)
        added_tokens = model.tokenizer.get_added_tokens_decoder().values()
        self._control_tokens = [token.content for token in added_tokens if token.special]
        config = model.manifest["config"]
        self._context_tokens = config["max_position_embeddings"]
        end_tokens = config["eos_token_id"]
        self._end_tokens = end_tokens if isinstance(end_tokens, list) else [end_tokens]

    def complete(self, request: ChatRequest) -> dict[str, Any]:
        """Return the response to a chat request: tool calls if the model makes any, or else text.

        The text is written with the tools left out of the prompt. In view of them, the model only
        refuses.
        """
        if request.tools and request.tool_choice != "none":
            response = self._try_tool_calls(request, request.tools)
            if response:
                return response
        stops = request.stop or []
        if isinstance(stops, str):
            stops = [stops]

        def find_first_stop(text: str) -> int | None:
            """Return the index of the first of the request's stop strings, or None for none."""
            positions = [text.index(stop) for stop in stops if stop and stop in text]
            return min(positions, default=None)

        reply = self._generate(request, offered_tools=[], opening="", find_end=find_first_stop)
        return self._build_response(request, reply, calls=[])

    def _try_tool_calls(self, request: ChatRequest, offered_tools: list[Tool]) -> dict[str, Any] | None:
        """Ask the model for tool calls, and return the response, or None if it makes no new call.

        There is always a response if `tool_choice` requires a call, or if the tokens run out.
        """
        choice = request.tool_choice
        must_call = choice not in (None, "auto")
        # We force a call by writing its start for the model.
        opening = tools.OPEN_TAG + '[{"name":' if must_call else ""
        if isinstance(choice, Tool):
            name = choice.function.name
            offered_tools = [tool for tool in offered_tools if tool.function.name == name]
            if not offered_tools:
                raise Refused(f"tool_choice names {name!r}; add it to tools.")
            opening += f' {json.dumps(name)}, "arguments":'
        reply = self._generate(request, offered_tools, opening, _find_end_of_call)
        calls = tools.parse(reply.text, offered_tools)
        if not must_call:
            # A small model that is shown a result tends to repeat the call for ever.
            earlier_calls = tools.calls_this_turn(request.messages)
            calls = [call for call in calls if call not in earlier_calls]
        if calls or must_call or reply.finish_reason == "length":
            return self._build_response(request, reply, calls)
        return None

    def _generate(
        self, request: ChatRequest, offered_tools: list[Tool], opening: str, find_end: Callable[[str], int | None]
    ) -> _Reply:
        """Return the assistant's next turn, written until it ends or the tokens run out.

        Args:
            opening: Text that the turn must start with. The reply includes it.
            find_end: Takes the text so far, and gives the index to cut it at, or None to go on.
        """
        prompt = self._encode_prompt(tools.render(request.messages, offered_tools), opening)
        requested_tokens = request.max_completion_tokens or request.max_tokens or _DEFAULT_MAX_TOKENS
        max_tokens = min(requested_tokens, self._context_tokens - len(prompt))
        stream = self._decoder.generate(prompt)
        tokens: list[int] = []
        text = opening
        while len(tokens) < max_tokens:
            tokens.append(next(stream))
            if tokens[-1] in self._end_tokens:
                return _Reply(text, "stop", len(prompt), len(tokens))
            text = opening + self._tokenizer.decode(tokens)
            end = find_end(text)
            if end is not None:
                return _Reply(text[:end], "stop", len(prompt), len(tokens))
        return _Reply(text, "length", len(prompt), len(tokens))

    def _encode_prompt(self, turns: list[dict[str, str]], opening: str) -> list[int]:
        """Return the token ids of the turns in the chat template, then of the reply's `opening`.

        Raises `Refused` if they leave no room in the model's context.
        """
        messages = [turn | {"content": self._break_control_tokens(turn["content"])} for turn in turns]
        template_tokens = self._manifest["template_tokens"]
        text = self._template.render(messages=messages, add_generation_prompt=True, **template_tokens)
        prompt: list[int] = self._tokenizer.encode(text + opening, add_special_tokens=False).ids
        limit = self._context_tokens
        if len(prompt) >= limit:
            raise Refused(f"The prompt has {len(prompt)} tokens and the context holds {limit}; shorten it.")
        return prompt

    def _break_control_tokens(self, content: str) -> str:
        """Return the text with a zero-width space in each control token, such as `<|im_end|>`.

        Otherwise a message could end its own turn.
        """
        for token in self._control_tokens:
            content = content.replace(token, f"{token[0]}\N{ZERO WIDTH SPACE}{token[1:]}")
        return content

    def _build_response(self, request: ChatRequest, reply: _Reply, calls: list[dict[str, Any]]) -> dict[str, Any]:
        """Return OpenAI's response body, with the calls if there are any, or else the text."""
        message: dict[str, Any] = {"role": "assistant", "content": reply.text}
        finish_reason = reply.finish_reason
        if calls:
            message["content"] = None
            message["tool_calls"] = [_to_openai_call(call) for call in calls]
            finish_reason = "tool_calls"
        return {
            "id": f"chatcmpl-{uuid.uuid4().hex}",
            "object": "chat.completion",
            "created": int(time.time()),
            "model": request.model,
            "system_fingerprint": self._manifest["version"],
            "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
            "usage": {
                "prompt_tokens": reply.prompt_tokens,
                "completion_tokens": reply.completion_tokens,
                "total_tokens": reply.prompt_tokens + reply.completion_tokens,
            },
        }


def _to_openai_call(call: dict[str, Any]) -> dict[str, Any]:
    """Return a `{"name", "arguments"}` call as an entry of OpenAI's `tool_calls`, with a new id."""
    return {
        "id": f"call_{uuid.uuid4().hex}",
        "type": "function",
        "function": {"name": call["name"], "arguments": json.dumps(call["arguments"])},
    }


def _find_end_of_call(text: str) -> int | None:
    """Return None while the text may be an unfinished tool call, and otherwise its length.

    So writing stops as soon as the call is whole, or the text turns out not to be a call.
    """
    start = text.lstrip()[: len(tools.OPEN_TAG)]
    may_be_call = tools.OPEN_TAG.startswith(start)
    if may_be_call and tools.CLOSE_TAG not in text:
        return None
    return len(text)


def _refuse_messages(reason: str) -> NoReturn:
    """Raise `Refused`. A chat template calls this, as `raise_exception`, to reject its input."""
    raise Refused(f"The model's chat template rejects these messages: {reason}")
