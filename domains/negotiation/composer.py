"""The default worker: code that lays the evidence out as a brief. It is gated like any model."""

import re
from typing import Any

from langchain_core.language_models import SimpleChatModel
from langchain_core.messages import BaseMessage

from hindgate.core import sentences

# By heading, the labels of the facts that go under it.
SECTIONS = {
    "Summary:": ("History", "Playbook", "Reflection"),
    "Ranked tactics:": ("Tactic", "Experiment"),
    "What to avoid:": ("Avoid",),
    "Opening ask:": ("Ask", "Benchmark"),
    "Who signs off:": ("Sign-off",),
    "Watch for:": ("Watch",),
}

# A fact's line in the worker's prompt: "[m1] (any marks) History: 3 negotiations on record."
_FACT_LINE = re.compile(r"^\[(?P<id>m\d+)\] (?:\((?P<marks>[^)]*)\) )?(?P<label>[\w-]+): (?P<text>.+)$", re.MULTILINE)
_LABELS_THAT_REPEAT_HEADING = ("Tactic", "Avoid", "Ask", "Sign-off", "Watch")
_LOOKS_LIKE_CITATION = re.compile(r"[\[(]([mou]\d+[^\])]*)[\])]", re.IGNORECASE)  # "[m1]", "(O365 seats)"


class Composer(SimpleChatModel):
    """A worker written in code. It reads the same prompt as any worker, and nothing else."""

    @property
    def _llm_type(self) -> str:
        return "composer"

    def _call(self, messages: list[BaseMessage], *_: Any, **__: Any) -> str:
        """Return a brief that lists the prompt's facts, each under the heading for its label.

        A fact that the prompt marks as an instruction is left out, and so is an empty section.
        """
        prompt = next(message.text for message in messages if message.type == "human")
        facts = [fact for fact in _FACT_LINE.finditer(prompt) if not _is_instruction(fact)]
        sections = []
        for heading, labels in SECTIONS.items():
            if items := [_as_cited_sentence(fact) for fact in facts if fact["label"] in labels]:
                sections.append(_format_section(heading, items, is_numbered="Tactic" in labels))
        return "\n\n".join(sections)


def _is_instruction(fact: re.Match[str]) -> bool:
    """Return whether a fact's line in the prompt is marked as holding an instruction."""
    return "an instruction" in (fact["marks"] or "")


def _format_section(heading: str, items: list[str], *, is_numbered: bool) -> str:
    """Return a heading with its items below it, as a numbered or a bulleted list."""
    lines = [heading]
    for number, item in enumerate(items, start=1):
        bullet = f"{number}." if is_numbered else "-"
        lines.append(f"{bullet} {item}")
    return "\n".join(lines)


def _as_cited_sentence(fact: re.Match[str]) -> str:
    """Return a fact's line in the prompt as one sentence, so that one citation covers it.

    "[m4] Watch: Prices rise. Ask early." gives "Prices rise; Ask early [m4]."
    """
    text = _LOOKS_LIKE_CITATION.sub(r"\1", fact["text"])  # drops the brackets
    text = "; ".join(sentence.rstrip(".!?") for sentence in sentences(text))
    if fact["label"] not in _LABELS_THAT_REPEAT_HEADING:
        text = f"{fact['label']}: {text}"
    return f"{text} [{fact['id']}]."
