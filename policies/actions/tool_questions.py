"""Shows and answers a question that a tool asks in mid-call, such as an MCP elicitation."""

from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from hindgate.core import sensitive
from hindgate.core.actions import Action, ToolQuestion
from hindgate.core.errors import InputError
from hindgate.core.reviews import Settlement
from hindgate.core.values import Json
from hindgate.policies.wording.sentences import Wording

_MCP_SHAPE = '{"responses": {KEY: {"action": "accept", "content": {...}}}}, or the action "decline" or "cancel"'


def elicitation_requests(question: ToolQuestion) -> list[Json]:
    """Return the requests of an MCP elicitation, which are meant for the customer.

    Any other question gives an empty list.
    """
    value = question.value
    if isinstance(value, dict) and value.get("type") == "mcp_elicitation":
        return list(value["requests"])
    return []


def wait_for_answer(action: Action, question: ToolQuestion) -> Action:
    """Return the action, marked as waiting for the customer's answer to its tool's question."""
    return action.model_copy(update={"waits_for": "confirm", "question": question})


def question_text(question: ToolQuestion, wording: Wording) -> str:
    """Return a tool's question as the text that the customer sees, with sensitive values redacted.

    A question that is neither text nor an MCP elicitation is replaced by `wording.approval`.
    """
    if isinstance(question.value, str):
        lines = [question.value]
    elif requests := elicitation_requests(question):
        lines = [request[part] for request in requests for part in ("message", "url") if part in request]
    else:
        lines = [wording.approval]
    if _answer_for_plain_yes(question):
        lines.append(wording.confirm)
    return str(sensitive.redacted("\n".join(lines)))


def check_answer(question: ToolQuestion | None, settlement: Settlement) -> None:
    """Raise `InputError` if a person's decision does not fit the question that a tool has asked.

    With no question, it raises if the decision has an `answer`. Only an approval needs one, and it
    is checked first because a tool that failed on a bad answer would leave its write in doubt.
    """
    if question is None:
        if settlement.answer is not None:
            raise InputError("no tool has asked anything here; leave out `answer`")
        return
    if settlement.type != "approve":
        return
    if settlement.answer is None:
        if not _answer_for_plain_yes(question):
            raise InputError('the tool has asked a question; give {"type": "approve", "answer": ...}, or reject')
        return
    for request in elicitation_requests(question):
        _check_response(request, settlement.answer)


def restart_with_answer(action: Action, settlement: Settlement | None) -> Action:
    """Return the action, reset to be checked and started again, with the answer to its question.

    Without an answer, a plain yes is used where the question takes one. Otherwise none is added,
    and a tool that asked will ask again.
    """
    restarted = action.without_verdict()
    if action.question is None or settlement is None:
        return restarted
    answer = _answer_for_plain_yes(action.question) if settlement.answer is None else settlement.answer
    if answer is None:
        return restarted
    return restarted.model_copy(update={"answers": (*action.answers, answer)})


def _answer_for_plain_yes(question: ToolQuestion) -> Json | None:
    """Return the answer that accepts every request of an MCP elicitation, with nothing filled in.

    None means that a plain yes will not do: a field is required, or this is no elicitation.
    """
    requests = elicitation_requests(question)
    if not requests or any(request.get("requested_schema", {}).get("required") for request in requests):
        return None
    responses: dict[str, Json] = {}
    for request in requests:
        is_form = "requested_schema" in request
        responses[request["key"]] = {"action": "accept", "content": {}} if is_form else {"action": "accept"}
    return {"responses": responses}


def _check_response(request: Json, answer: Any) -> None:
    """Raise `InputError` unless the answer has a valid response to this elicitation request."""
    responses = answer.get("responses") if isinstance(answer, dict) else None
    response = responses.get(request["key"]) if isinstance(responses, dict) else None
    if not isinstance(response, dict) or response.get("action") not in ("accept", "decline", "cancel"):
        raise InputError(f"the answer has no response to {request['key']!r}; it looks like {_MCP_SHAPE}")
    if response["action"] != "accept":
        return
    validator = Draft202012Validator(request.get("requested_schema", {}))
    errors = validator.iter_errors(response.get("content") or {})
    if error := best_match(errors):
        path = error.json_path.replace("$", "content")
        rule = f"{path} must satisfy {error.validator}: {error.validator_value}"
        raise InputError(f"the response to {request['key']!r} does not fit the tool's form: {rule}")
