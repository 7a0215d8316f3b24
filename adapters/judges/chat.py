"""Any chat model as the judge: all of a stage's questions in one prompt, answered in JSON."""

import json
from collections.abc import Awaitable
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from hindgate.adapters import worker
from hindgate.adapters.invoking import Chat, with_model
from hindgate.adapters.judges import wording
from hindgate.adapters.messages import from_model
from hindgate.adapters.tool_results import cleaned
from hindgate.core.errors import ProviderError
from hindgate.core.judging import CHOICES, QUESTION_KINDS, Assessment, Grounds, Inquiry, Question, Roles, ThreeWay

_SYSTEM = (
    "You assess an agent's evidence and drafts. Answer every question on its own. Reply with one JSON "
    'object and nothing else, with one key for each question, like {"q1": 0.9, "q2": 0.1}. The value is '
    "the probability, from 0 to 1, that the answer is yes. For a question with options, the value is an "
    "object that gives each option its probability. Where a yes-or-no answer counts against the draft, the value is "
    '{"reason": one sentence on what is wrong, "quote": the words of the evidence that you went by, copied exactly, '
    'or "" if it is silent, "yes": the probability}.'
)
_WORDS = {"yes": 1.0, "no": 0.0}
_GROUNDS_CHARS = 500


class ChatJudge:
    name = "chat"
    kinds = QUESTION_KINDS

    def __init__(self, model: Chat) -> None:
        self._model = model

    def assess(self, inquiry: Inquiry) -> Assessment | Awaitable[Assessment]:
        return with_model(self._model, self._assess(inquiry))

    async def _assess(self, inquiry: Inquiry) -> Assessment:
        questions = {f"q{number}": question for number, question in enumerate(inquiry.questions, 1)}
        asked = {
            name: {"question": wording.instructions(q), "options": options}
            if (options := wording.options(q, inquiry))
            else wording.instructions(q)
            for name, q in questions.items()
        }
        prompt = json.dumps({"state": wording.state(inquiry), "questions": asked}, ensure_ascii=False, indent=1)
        chat: list[BaseMessage] = [SystemMessage(_SYSTEM), HumanMessage(prompt)]
        tokens = 0
        for _ in range(2):
            reply = await worker.ask(self._model, chat, "judge")
            text, tokens = from_model(reply).text, tokens + worker.tokens_of(reply)
            try:
                given = json.loads(text[text.index("{") : text.rindex("}") + 1])
                return Assessment(
                    judge=str(reply.response_metadata.get("model_name") or type(self._model).__name__),
                    request_id=reply.response_metadata.get("id"),
                    answers=tuple(_answer(question, given[name]) for name, question in questions.items()),
                    tokens=tokens,
                    grounds={n: _grounds(given[name]) for n, name in enumerate(questions) if _explains(given[name])},
                )
            except (ValueError, KeyError, TypeError):
                chat += [
                    AIMessage(text),
                    HumanMessage(f"Reply with JSON only, with the keys {list(questions)}."),
                ]
        raise ProviderError("judge", "the chat model twice gave no usable JSON; use a stronger model as judge")


def _explains(value: Any) -> bool:
    return isinstance(value, dict) and "yes" in value


def _grounds(value: dict[str, Any]) -> Grounds:
    reason, quote = (cleaned(str(value.get(key) or ""))[:_GROUNDS_CHARS] for key in ("reason", "quote"))
    return Grounds(reason=reason, quote=quote)


def _answer(question: Question, value: Any) -> float | ThreeWay | Roles:
    if question.kind not in ("choice", "role"):
        value = value["yes"] if _explains(value) else value
        return float(_WORDS.get(str(value).lower(), value))
    probabilities: dict[Any, float] = {value: 1.0} if isinstance(value, str) else dict(value)
    if question.kind == "role":
        return Roles(chances=probabilities)
    if probabilities.keys() - set(CHOICES):
        raise ValueError("unknown label")
    return ThreeWay.likeliest(probabilities)
