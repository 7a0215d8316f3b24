"""Loopback stand-ins for the vendors' APIs. Each refuses a request that its vendor documents as invalid.

A step of a script is text, a list of calls, `Beside` or `Ended`. OpenAI's and Anthropic's also stream, if asked to.
"""

import base64
import itertools
import json
import re
from dataclasses import dataclass

from hosted import vendor_events

from support.servers import Response

KEY = "key-for-hindgate"


class Invalid(Exception):
    pass


@dataclass
class Beside:
    """Text, and then calls."""

    text: str
    calls: list


@dataclass
class Ended:
    """A reply that did not finish, with the vendor's word for that."""

    reason: str
    text: str = "Your bill is"


def require(holds, rule):
    if not holds:
        raise Invalid(rule)


class Vendor:
    """`signed` has what was sent with each call and must come back with it.

    `bound` has, for each signature, the request that it was given in answer to. `thought` is the model's thinking
    and commentary. In a stream, `after_word` is called with the text sent so far, and may keep the next word waiting.
    """

    thought = "Thinking of 77."

    def __init__(self, *steps):
        self.steps, self.refused, self.signed, self.numbers = list(steps), [], {}, itertools.count(1)
        self.bodies, self.bound = [], {}
        self.after_word = lambda text: None

    def __call__(self, request):
        self.bodies.append(request.body)
        try:
            self.check(request, request.body)
            require(not isinstance(self.steps[0], Invalid), "scripted")
        except Invalid as rule:
            self.refused.append(str(rule))
            return self.error(f"{rule}, in {request.body}")
        step = self.steps.pop(0)
        if isinstance(step, list):
            step = Beside("One moment.", step)
        calls = [(f"call_{next(self.numbers)}", call) for call in getattr(step, "calls", ())]
        text = getattr(step, "text", step)
        signature = base64.b64encode(f"signature {next(self.numbers)}".encode()).decode()
        self.signed |= {id: signature for id, _ in calls}
        self.bound[signature] = request.body
        reply = self.reply(text, calls, signature, getattr(step, "reason", None))
        return Response(self.events(reply, request.body) if request.body.get("stream") else reply)

    def words(self, text):
        """Yields each word with the space before it, as a model's tokens come."""
        for word in re.finditer(r"\s*\S+", text):
            yield word[0]
            self.after_word(text[: word.end()])

    def paired(self, turns):
        """`turns` gives, for each message, the ids that it calls and those that it answers."""
        waiting, seen = [], set()
        for calls, answers in turns:
            require(set(answers) <= set(waiting), "a result follows its call")
            waiting = [id for id in waiting if id not in answers]
            require(answers or not waiting, "each call has its result before anything else")
            require(seen.isdisjoint(calls), "call ids are unique")
            waiting, seen = waiting + calls, seen | set(calls)
        require(not waiting, "the last calls have their results")

    def alternating(self, roles, other):
        require(roles[0] == roles[-1] == "user", "the first and last messages are the user's")
        require(set(roles) <= {"user", other}, "no other role")
        require(all(one != next_ for one, next_ in itertools.pairwise(roles)), "roles alternate")


class OpenAI(Vendor):
    model, path, code = "openai:gpt-5.5", "/v1", "invalid_value"
    options, unfinished = {"use_responses_api": False}, ("length", "content_filter")

    def error(self, message):
        return Response({"error": {"message": message, "type": "invalid_request_error", "code": self.code}}, 400)

    def check(self, request, body):
        require(request.path == "/v1/chat/completions", "the path")
        require(request.headers["authorization"] == f"Bearer {KEY}", "the key")
        self.check_messages(body)

    def check_messages(self, body):
        require("max_tokens" not in body, "a reasoning model takes max_completion_tokens")
        require(body.get("stream") or "stream_options" not in body, "stream_options goes with stream")
        require(body.get("tools") != [], "tools is not empty")
        messages = body["messages"]
        require(all(m.get("content") or m.get("tool_calls") for m in messages), "content or tool_calls")
        calls = [[call["id"] for call in m.get("tool_calls", ())] for m in messages]
        require(all(len(id) <= 40 for ids in calls for id in ids), "a call id has at most 40 characters")
        self.paired(zip(calls, ([m["tool_call_id"]] if m["role"] == "tool" else [] for m in messages), strict=True))

    def reply(self, text, calls, signature, ended):
        made = [
            {"id": id, "type": "function", "function": {"name": call.name, "arguments": json.dumps(call.args)}}
            for id, call in calls
        ]
        message = {"role": "assistant", "content": text, **({"tool_calls": made} if made else {})}
        choice = {"index": 0, "message": message, "finish_reason": ended or ("tool_calls" if made else "stop")}
        fields = {"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": 9, "total_tokens": 18}}
        return {"id": f"chatcmpl-{signature}", "object": "chat.completion", "model": "gpt", **fields}

    def events(self, reply, body):
        with_usage = body.get("stream_options", {}).get("include_usage")
        return vendor_events.chat_completion(reply, self.words, with_usage=with_usage)


class Azure(OpenAI):
    model, path, options = "azure_openai:our-gpt", "?api-version=2025-04-01-preview", {"azure_deployment": "our-gpt"}
    unfinished = ("length",)  # its client raises for a filtered reply

    def check(self, request, body):
        require(request.path == f"/openai/deployments/our-gpt/chat/completions{self.path}", "the path and version")
        require(request.headers["api-key"] == KEY, "the key")
        self.check_messages(body)


class Responses(OpenAI):
    options, unfinished = {"use_responses_api": True}, ("max_output_tokens", "content_filter")

    def check(self, request, body):
        require(request.path == "/v1/responses", "the path")
        items = body["input"]
        ids = [item["id"] for item in items if "id" in item]
        require(len(ids) == len(set(ids)), "item ids are unique")
        for item, following in itertools.pairwise([*items, {}]):
            require(all("index" not in part for part in [item, *item.get("summary", ())]), "no unknown parameter")
            if item.get("type") == "reasoning":
                require(following.get("id", "").startswith(("msg_", "fc_")), "reasoning has its following item")
            if item.get("type") == "function_call" and "id" in item:
                require(f"rs_{self.signed[item['call_id']]}" in ids, "a call has its reasoning item")
        calls, answers = (
            [item["call_id"] for item in items if item.get("type") == kind]
            for kind in ("function_call", "function_call_output")
        )
        require(sorted(set(calls)) == sorted(answers), "each call has one output")

    def reply(self, text, calls, signature, ended):
        def message(phase, text):
            content = [{"type": "output_text", "text": text, "annotations": []}]
            fields = {"role": "assistant", "status": "completed", "phase": phase, "content": content}
            return {"type": "message", "id": f"msg_{phase}{signature}", **fields}

        output = [
            {"type": "reasoning", "id": f"rs_{signature}", "summary": [{"type": "summary_text", "text": self.thought}]},
            message("commentary", self.thought),
            message(None if calls else "final_answer", text),
        ]
        output += [
            {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": c.name, "arguments": json.dumps(c.args)}
            for id, c in calls
        ]
        status = {"status": "incomplete", "incomplete_details": {"reason": ended}} if ended else {"status": "completed"}
        return {
            "id": f"resp_{signature}",
            "object": "response",
            "created_at": 1,
            "model": "gpt",
            "output": output,
            "usage": {"input_tokens": 9, "output_tokens": 9, "total_tokens": 18},
            **status,
        }

    def events(self, reply, body):
        return vendor_events.response(reply, self.words)


class Claude(Vendor):
    """Thinking is bound to the system prompt, the tools and the messages before it, and to the thinking before it."""

    def turns(self, body):
        """The system prompt with the tools, and then each message, as a role and a list of blocks."""
        tools = {"tools": body.get("tools") or body.get("toolConfig")}
        turns = [("system", [*self.blocks(body.get("system", [])), tools])]
        return turns + [(message["role"], self.blocks(message["content"])) for message in body["messages"]]

    def blocks(self, content):
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        return [{key: value for key, value in block.items() if key != "cache_control"} for block in blocks]

    def signature(self, block):
        return block.get("reasoningContent", {}).get("reasoningText", block).get("signature")

    def signatures(self, turns):
        return [self.signature(block) for _, blocks in turns for block in blocks if self.signature(block)]

    def fits(self, signature, before):
        """Whether that thinking may follow these turns. Thinking may be left out from the start, and nowhere else."""
        if signature not in self.bound:
            return False
        then = self.turns(self.bound[signature])
        bare = [[(role, [b for b in blocks if not self.signature(b)]) for role, blocks in t] for t in (then, before)]
        return bare[0] == bare[1] and self.signatures(before)[-1:] in ([], self.signatures(then)[-1:])

    def check_thinking(self, body, calls):
        """`calls` has the ids that each message calls."""
        turns = self.turns(body)
        for place, ids in enumerate(calls, 1):
            given = self.signatures([turns[place]])
            for signature in given:
                require(self.fits(signature, turns[:place]), "The block is bound to a different conversation")
            for id in ids:
                is_due = id in self.signed and self.fits(self.signed[id], turns[:place])
                require(given == [self.signed[id]] if is_due else not given, "a call follows its thinking")

    @property
    def changed(self):
        """The places of the requests that do not start with the whole of the one before."""
        pairs = enumerate(itertools.pairwise(map(self.turns, self.bodies)), 1)
        return [place for place, (before, after) in pairs if after[: len(before)] != before]


class Anthropic(Claude):
    model, path, code = "anthropic:claude-sonnet-4-5", "", "invalid_request_error"
    options = {"thinking": {"type": "enabled", "budget_tokens": 1024}, "max_tokens": 4096}
    unfinished = ("max_tokens", "refusal", "model_context_window_exceeded", "pause_turn")

    def error(self, message):
        return Response({"type": "error", "error": {"type": self.code, "message": message}}, 400)

    def check(self, request, body):
        require(request.path.startswith("/v1/messages") and KEY in str(request.headers), "the path and key")
        is_forced = body.get("tool_choice", {}).get("type") in ("any", "tool")
        require(not (is_forced and "thinking" in body), "a model that thinks cannot be forced to call a tool")
        messages = body["messages"]
        self.alternating([role for role, _ in itertools.groupby(m["role"] for m in messages)], "assistant")
        contents = [[{"type": "text", "text": c}] if isinstance(c := m["content"], str) else c for m in messages]
        for blocks in contents:
            kinds = [block["type"] for block in blocks]
            require(blocks and all(block.get("text", "x").strip() for block in blocks), "no empty content")
            require(kinds == sorted(kinds, key=lambda kind: kind != "tool_result"), "results come first")
            require(not any({"index", "partial_json"} & block.keys() for block in blocks), "no extra inputs")
            require(all(block.get("thinking", self.thought) == self.thought for block in blocks), "thinking is intact")
            for id in (block["id"] for block in blocks if block["type"] == "tool_use"):
                require(re.fullmatch(r"[\w-]+", id), "the form of a call id")
        self.check_thinking(body, [[b["id"] for b in blocks if b["type"] == "tool_use"] for blocks in contents])
        ids = {"tool_use": "id", "tool_result": "tool_use_id"}
        self.paired([[b[key] for b in blocks if b["type"] == kind] for kind, key in ids.items()] for blocks in contents)

    def reply(self, text, calls, signature, ended):
        content = [{"type": "thinking", "thinking": self.thought, "signature": signature}]
        content += [{"type": "text", "text": text}]
        content += [{"type": "tool_use", "id": id, "name": call.name, "input": call.args} for id, call in calls]
        stop = {"stop_reason": ended or ("tool_use" if calls else "end_turn")}
        usage = {"usage": {"input_tokens": 9, "output_tokens": 9}}
        return (
            {"id": f"msg_{signature}", "type": "message", "role": "assistant", "content": content, "model": "claude"}
            | stop
            | usage
        )

    def events(self, reply, body):
        return vendor_events.message(reply, self.words)


class Gemini(Vendor):
    model, path, code, options = "google_genai:gemini-3-pro-preview", "", "INVALID_ARGUMENT", {}
    unfinished = ("MAX_TOKENS", "SAFETY", "RECITATION")

    def error(self, message):
        return Response({"error": {"code": 400, "message": message, "status": self.code}}, 400)

    def check(self, request, body):
        require(
            request.path.endswith(":generateContent") and request.headers["x-goog-api-key"] == KEY, "the path and key"
        )
        is_json = body.get("generationConfig", {}).get("responseMimeType") == "application/json"
        require(not (is_json and body.get("tools")), "a JSON reply goes with no tools")
        contents = body["contents"]
        require(contents[-1]["role"] == "user" and all(each["parts"] for each in contents), "the user is last")
        for before, content, after in zip([{}, *contents], contents, [*contents[1:], {}], strict=False):
            if calls := [part for part in content["parts"] if "functionCall" in part]:
                require(before.get("role") == "user", "a call follows the user's turn or a response")
                answers = [part for part in after.get("parts", ()) if "functionResponse" in part]
                require(len(answers) == len(calls), "as many responses as calls")
                require(calls[0].get("thoughtSignature") in self.signed.values(), "a call has its thought signature")

    def reply(self, text, calls, signature, ended):
        parts = [{"functionCall": {"name": call.name, "args": call.args}} for _, call in calls] or [{"text": text}]
        parts[0]["thoughtSignature"] = signature
        thought = {"text": self.thought, "thought": True}
        candidate = {"content": {"role": "model", "parts": [thought, *parts]}, "finishReason": ended or "STOP"}
        return {"candidates": [candidate], "modelVersion": "gemini-3-pro-preview"}


class Bedrock(Claude):
    model, path, code = "bedrock_converse:us.anthropic.claude-sonnet-4-5-20250929-v1:0", "", "ValidationException"
    options = {"region_name": "us-east-1", "aws_access_key_id": "id", "aws_secret_access_key": "secret"}
    unfinished = ("max_tokens", "guardrail_intervened", "model_context_window_exceeded")

    def error(self, message):
        return Response({"message": message}, 400, {"x-amzn-ErrorType": self.code})

    def check(self, request, body):
        require(request.path.endswith("/converse") and request.headers["authorization"].startswith("AWS4"), "signed")
        self.alternating([message["role"] for message in body["messages"]], "assistant")
        contents = [message["content"] for message in body["messages"]]
        for blocks in contents:
            require(blocks and all(block.get("text", "x").strip() for block in blocks), "no blank content")
            require(len({"toolResult" in block for block in blocks}) == 1, "results share a turn with nothing else")
            require("toolConfig" in body or not any("toolUse" in block for block in blocks), "calls need a toolConfig")
        self.check_thinking(
            body, [[b["toolUse"]["toolUseId"] for b in blocks if "toolUse" in b] for blocks in contents]
        )
        kinds = ("toolUse", "toolResult")
        self.paired([[b[kind]["toolUseId"] for b in blocks if kind in b] for kind in kinds] for blocks in contents)

    def reply(self, text, calls, signature, ended):
        content = [{"reasoningContent": {"reasoningText": {"text": self.thought, "signature": signature}}}]
        content += [{"text": text}]
        content += [{"toolUse": {"toolUseId": id, "name": call.name, "input": call.args}} for id, call in calls]
        return {
            "output": {"message": {"role": "assistant", "content": content}},
            "stopReason": ended or ("tool_use" if calls else "end_turn"),
            "usage": {"inputTokens": 9, "outputTokens": 9, "totalTokens": 18},
            "metrics": {"latencyMs": 1},
        }


VENDORS = [OpenAI, Responses, Azure, Anthropic, Gemini, Bedrock]
