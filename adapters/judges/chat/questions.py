"""Asks a chat model the questions of recall, the preflight and the action gate."""

import json
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage

from hindgate.adapters.judges import question_text
from hindgate.core.judging import CHOICES, Inquiry, ThreeWay

_SYSTEM = (
    "You assess an agent's evidence and drafts. Answer every question on its own. Reply with one JSON "
    'object and nothing else, with one key for each question, like {"q1": 0.9, "q2": 0.1}. The value is '
    "the probability, from 0 to 1, that the answer is yes. For a question with options, the value is an "
    "object that gives each option its probability."
)
_CHANCE_OF_WORD = {"yes": 1.0, "no": 0.0}


def prompt(inquiry: Inquiry) -> list[BaseMessage]:
    """Return the messages that ask a chat model all of an inquiry's questions, in JSON."""
    questions: dict[str, object] = {}
    for name, question in question_text.numbered(inquiry).items():
        text = question_text.instructions(question)
        options = question_text.options(question, inquiry)
        questions[name] = {"question": text, "options": options} if options else text
    request = {"state": question_text.state(inquiry), "questions": questions}
    return [SystemMessage(_SYSTEM), HumanMessage(json.dumps(request, ensure_ascii=False, indent=1))]


def parse_answers(reply: dict[str, Any], inquiry: Inquiry) -> tuple[float | ThreeWay, ...]:
    """Return one answer for each question, in order, from a reply such as {"q1": 0.9, "q2": "no"}.

    Raises ValueError, which names what is wrong with the reply.
    """
    questions = question_text.numbered(inquiry)
    if missing := [name for name in questions if name not in reply]:
        raise ValueError(f"it has no answer to {', '.join(missing)}")
    answers: list[float | ThreeWay] = []
    for name, question in questions.items():
        if question.kind == "choice":
            answers.append(_parse_choice(name, reply[name]))
        else:
            answers.append(_parse_probability(name, reply[name]))
    return tuple(answers)


def _parse_probability(name: str, value: Any) -> float:
    """Return the answer to question `name` as a probability. "yes" is 1 and "no" is 0.

    Raises ValueError for anything else that is no number from 0 to 1.
    """
    number = _CHANCE_OF_WORD.get(str(value).lower(), value)
    try:
        if 0 <= float(number) <= 1:
            return float(number)
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{name} is not a probability from 0 to 1")


def _parse_choice(name: str, value: Any) -> ThreeWay:
    """Return the answer to the `choice` question `name`, from one choice or a chance for each.

    Models round, so chances that nearly add up to 1 are scaled to do so. Others raise ValueError.
    """
    if isinstance(value, str):
        value = {value: 1.0}
    if not isinstance(value, dict) or value.keys() - set(CHOICES):
        raise ValueError(f"{name} does not choose among {', '.join(CHOICES)}")
    chances = {choice: _parse_probability(name, chance) for choice, chance in value.items()}
    total = sum(chances.values())
    if not 0.8 <= total <= 1.2:
        raise ValueError(f"the probabilities of {name} do not add up to 1")
    return ThreeWay.likeliest({choice: chance / total for choice, chance in chances.items()})
