"""The questions of recall, the preflight and the action gate as one prompt, and the answers from its reply."""

import json
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage

from hindgate.adapters.judges import question_text
from hindgate.core.judging import CHOICES, Inquiry, Question, ThreeWay

_SYSTEM = (
    "You assess an agent's evidence and drafts. Answer every question on its own. Reply with one JSON "
    'object and nothing else, with one key for each question, like {"q1": 0.9, "q2": 0.1}. The value is '
    "the probability, from 0 to 1, that the answer is yes. For a question with options, the value is an "
    "object that gives each option its probability."
)
_WORDS = {"yes": 1.0, "no": 0.0}


def _named(inquiry: Inquiry) -> dict[str, Question]:
    return {f"q{number}": question for number, question in enumerate(inquiry.questions, 1)}


def prompt(inquiry: Inquiry) -> list[BaseMessage]:
    asked: dict[str, object] = {}
    for name, question in _named(inquiry).items():
        text, options = question_text.instructions(question), question_text.options(question, inquiry)
        asked[name] = {"question": text, "options": options} if options else text
    request = json.dumps({"state": question_text.state(inquiry), "questions": asked}, ensure_ascii=False, indent=1)
    return [SystemMessage(_SYSTEM), HumanMessage(request)]


def answers(given: dict[str, Any], inquiry: Inquiry) -> tuple[float | ThreeWay, ...]:
    """One answer for each question. Raises ValueError, which names what is wrong with the reply."""
    if missing := [name for name in _named(inquiry) if name not in given]:
        raise ValueError(f"it has no answer to {', '.join(missing)}")
    return tuple(
        _choice(name, given[name]) if question.kind == "choice" else _probability(name, given[name])
        for name, question in _named(inquiry).items()
    )


def _probability(name: str, value: Any) -> float:
    number = _WORDS.get(str(value).lower(), value)
    try:
        if 0 <= float(number) <= 1:
            return float(number)
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{name} is not a probability from 0 to 1")


def _choice(name: str, value: Any) -> ThreeWay:
    """Models round, so the chances are scaled to add up to 1."""
    given = {value: 1.0} if isinstance(value, str) else value
    if not isinstance(given, dict) or given.keys() - set(CHOICES):
        raise ValueError(f"{name} does not choose among {', '.join(CHOICES)}")
    chances = {choice: _probability(name, chance) for choice, chance in given.items()}
    if not 0.8 <= (total := sum(chances.values())) <= 1.2:
        raise ValueError(f"the probabilities of {name} do not add up to 1")
    return ThreeWay.likeliest({choice: chance / total for choice, chance in chances.items()})
