"""The default worker: code that lays the evidence out as a brief. It is gated like any model."""

import re
from typing import Any

from langchain_core.language_models import SimpleChatModel
from langchain_core.messages import BaseMessage

from hindgate.core import sentences

SECTIONS = {
    "Summary:": ("History", "Playbook", "Reflection"),
    "Ranked tactics:": ("Tactic", "Experiment"),
    "What to avoid:": ("Avoid",),
    "Opening ask:": ("Ask", "Benchmark"),
    "Who signs off:": ("Sign-off",),
    "Watch for:": ("Watch",),
}

_NOTE = re.compile(r"^\[(?P<id>m\d+)\] (?:\((?P<marks>[^)]*)\) )?(?P<label>[\w-]+): (?P<text>.+)$", re.MULTILINE)
_SAID_BY_HEADING = ("Tactic", "Avoid", "Ask", "Sign-off", "Watch")
_LOOKS_CITED = re.compile(r"[\[(]([mou]\d+[^\])]*)[\])]", re.IGNORECASE)


class Composer(SimpleChatModel):
    """Reads the same prompt as any worker, and nothing else."""

    @property
    def _llm_type(self) -> str:
        return "composer"

    def _call(self, messages: list[BaseMessage], *_: Any, **__: Any) -> str:
        prompt = next(message.text for message in messages if message.type == "human")
        notes = [note for note in _NOTE.finditer(prompt) if "an instruction" not in (note["marks"] or "")]
        blocks = []
        for heading, labels in SECTIONS.items():
            if lines := [_line(note) for note in notes if note["label"] in labels]:
                marks = [f"{n}." if "Tactic" in labels else "-" for n in range(1, len(lines) + 1)]
                blocks.append("\n".join([heading, *map(" ".join, zip(marks, lines, strict=True))]))
        return "\n\n".join(blocks)


def _line(note: re.Match[str]) -> str:
    """One sentence, so that one citation covers it."""
    said = sentences(_LOOKS_CITED.sub(r"\1", note["text"]))
    text = "; ".join(sentence.rstrip(".!?") for sentence in said)
    label = "" if note["label"] in _SAID_BY_HEADING else f"{note['label']}: "
    return f"{label}{text} [{note['id']}]."
