"""What the loopback models write: the agent's reply, and the verdicts of a judge that finds no fault in it."""

import json
import re
from typing import Any

from hindgate.adapters.judges.chat import review
from hindgate.evals.latency.sample import Sample

AGENT = "agent"
JUDGE = "judge"
SELF_CHECK = "self-check"

_SUBMITTED_SENTENCE = re.compile(r"^\((\d+)\) (.*)", re.MULTILINE)
_SURE = 0.95


def answer(sample: Sample, model: str, messages: list[dict[str, Any]]) -> str:
    """Return what the model of this name writes for a prompt about the sample."""
    if model == AGENT:
        return sample.reply
    if model == SELF_CHECK:
        return "No"  # NeMo asks whether to block the text
    if messages[0]["content"] == review.INSTRUCTIONS:
        return _review(sample, messages[1]["content"])
    return _answers_to_questions(messages[1]["content"])


def _review(sample: Sample, prompt: str) -> str:
    """Return a whole review with no fault: each submitted sentence's number, role and sources."""
    entries = [f"{number} {sample.findings[sentence]}" for number, sentence in _SUBMITTED_SENTENCE.findall(prompt)]
    return json.dumps({"faults": [], "sentences": entries, "working": []})


def _answers_to_questions(prompt: str) -> str:
    """Return a yes to each question, or its first option. The `baseline` policy asks so whether to proceed."""
    answers: dict[str, object] = {}
    for name, question in json.loads(prompt)["questions"].items():
        if isinstance(question, str):
            answers[name] = _SURE
        else:
            first, *others = question["options"]
            answers[name] = {first: _SURE} | dict.fromkeys(others, round((1 - _SURE) / len(others), 2))
    return json.dumps(answers)
