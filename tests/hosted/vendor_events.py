"""The server-sent events in which each vendor streams a reply.

Each function takes the body that the vendor gives without streaming, and `cut`, which yields a text in parts.
"""

import json


def _encoded(data, name=None):
    return ((f"event: {name}\n" if name else "") + f"data: {json.dumps(data)}\n\n").encode()


def chat_completion(reply, cut, *, with_usage):
    """OpenAI's chat completions, which count tokens only if they are asked to."""
    [choice] = reply["choices"]
    head = {"id": reply["id"], "object": "chat.completion.chunk", "created": 1, "model": reply["model"]}

    def chunk(delta, finish_reason=None):
        return _encoded(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})

    yield chunk({"role": "assistant", "content": "", "refusal": None})
    for part in cut(choice["message"]["content"]):
        yield chunk({"content": part})
    for index, call in enumerate(choice["message"].get("tool_calls", ())):
        yield chunk({"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]})
        for part in cut(call["function"]["arguments"]):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": part}}]})
    yield chunk({}, choice["finish_reason"])
    if with_usage:
        yield _encoded(head | {"choices": [], "usage": reply["usage"]})
    yield b"data: [DONE]\n\n"


def response(reply, cut):
    """OpenAI's Responses."""
    for number, (name, fields) in enumerate(_response_events(reply, cut)):
        kind = f"response.{name}"
        yield _encoded({"type": kind, "sequence_number": number, **fields}, kind)


def _response_events(reply, cut):
    begun = reply | {"status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
    yield "created", {"response": begun}
    yield "in_progress", {"response": begun}
    events_by_type = {"reasoning": _reasoning_events, "message": _message_events, "function_call": _call_events}
    for index, item in enumerate(reply["output"]):
        place = {"output_index": index}
        empty = {key: type(item[key])() for key in ("summary", "content", "arguments") if key in item}
        status = {"status": "in_progress"} if "status" in item else {}
        yield "output_item.added", place | {"item": item | empty | status}
        for name, fields in events_by_type[item["type"]](item, cut):
            yield name, place | {"item_id": item["id"]} | fields
        yield "output_item.done", place | {"item": item}
    yield reply["status"], {"response": reply}


def _reasoning_events(item, cut):
    for index, summary in enumerate(item["summary"]):
        place = {"summary_index": index}
        yield "reasoning_summary_part.added", place | {"part": summary | {"text": ""}}
        for part in cut(summary["text"]):
            yield "reasoning_summary_text.delta", place | {"delta": part}
        yield "reasoning_summary_text.done", place | {"text": summary["text"]}
        yield "reasoning_summary_part.done", place | {"part": summary}


def _message_events(item, cut):
    for index, content in enumerate(item["content"]):
        place = {"content_index": index}
        yield "content_part.added", place | {"part": content | {"text": ""}}
        for part in cut(content["text"]):
            yield "output_text.delta", place | {"delta": part, "logprobs": []}
        yield "output_text.done", place | {"text": content["text"], "logprobs": []}
        yield "content_part.done", place | {"part": content}


def _call_events(item, cut):
    for part in cut(item["arguments"]):
        yield "function_call_arguments.delta", {"delta": part}
    yield "function_call_arguments.done", {"name": item["name"], "arguments": item["arguments"]}


def message(reply, cut):
    """Anthropic's Messages."""

    def event(kind, **fields):
        return _encoded({"type": kind, **fields}, kind)

    begun = {"content": [], "stop_reason": None, "stop_sequence": None, "usage": reply["usage"] | {"output_tokens": 1}}
    yield event("message_start", message=reply | begun)
    yield event("ping")
    for index, block in enumerate(reply["content"]):
        empty = {key: type(block[key])() for key in ("thinking", "signature", "text", "input") if key in block}
        yield event("content_block_start", index=index, content_block=block | empty)
        for delta in _block_deltas(block, cut):
            yield event("content_block_delta", index=index, delta=delta)
        yield event("content_block_stop", index=index)
    ending = {"stop_reason": reply["stop_reason"], "stop_sequence": None}
    yield event("message_delta", delta=ending, usage=reply["usage"])
    yield event("message_stop")


def _block_deltas(block, cut):
    kind = block["type"]
    if kind == "tool_use":
        yield from ({"type": "input_json_delta", "partial_json": part} for part in cut(json.dumps(block["input"])))
    else:
        yield from ({"type": f"{kind}_delta", kind: part} for part in cut(block[kind]))
    if kind == "thinking":
        yield {"type": "signature_delta", "signature": block["signature"]}
