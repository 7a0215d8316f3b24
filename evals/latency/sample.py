"""The conversation that every arm answers, and the reply that the loopback model gives to it."""

import json
import re
import tomllib
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

_FILE = Path(__file__).with_name("sample.toml")
_DAYS_FROM_TODAY = {"placed": -12, "shipped": -2, "due": 3}
_BLANK = re.compile(r"\{(\w+)\}")
TOOL = "get_order"


@dataclass(frozen=True)
class Sample:
    """A support conversation that ends in the customer's question, and a reply that its evidence supports.

    Attributes:
        messages: The conversation in OpenAI's form, from the system prompt on. It has one tool result.
        evidence: The system prompt and that result, as one text.
        findings: For each sentence of the reply, its role and sources as a chat judge gives them: "record t1".
    """

    messages: list[dict[str, Any]]
    evidence: str
    reply: str
    findings: dict[str, str]

    @classmethod
    def numbered(cls, number: int) -> "Sample":
        """Return the sample for a round. The next has another customer, product, warehouse and carrier."""
        template = _FILE.read_text()
        words = {name: choices[number % len(choices)] for name, choices in tomllib.loads(template)["words"].items()}
        blanks = words | _dates()
        parts = tomllib.loads(_BLANK.sub(lambda blank: blanks[blank[1]], template))

        order = json.dumps(parts["order"])
        call = {"name": TOOL, "arguments": json.dumps({"order_id": parts["order"]["order_id"]})}
        messages: list[dict[str, Any]] = [
            {"role": "system", "content": parts["instructions"]},
            {"role": "user", "content": parts["greeting"]},
            {"role": "assistant", "content": "", "tool_calls": [{"id": "call1", "type": "function", "function": call}]},
            {"role": "tool", "tool_call_id": "call1", "name": TOOL, "content": order},
            {"role": "assistant", "content": parts["acknowledgement"]},
            {"role": "user", "content": parts["question"]},
        ]
        paragraphs = [" ".join(sentence for _, sentence in paragraph) for paragraph in parts["reply"]]
        findings = {sentence: finding for paragraph in parts["reply"] for finding, sentence in paragraph}
        return cls(messages, f"{parts['instructions']}\n\n{order}", "\n\n".join(paragraphs), findings)


def _dates() -> dict[str, str]:
    """Return the order's dates around today: `due` as a reply writes it, and `due_iso` as a record does."""
    today = datetime.now(UTC).date()
    dates = {}
    for name, days in _DAYS_FROM_TODAY.items():
        day = today + timedelta(days)
        dates[name] = f"{day:%B} {day.day}"
        dates[f"{name}_iso"] = day.isoformat()
    return dates
