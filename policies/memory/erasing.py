"""Taking one document's text out of what was stored about the requests that recalled it."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel

from hindgate.core.case import Case
from hindgate.core.evidence import Fact, Step
from hindgate.core.text import cited, plain, sentence_spans, sentences, tokens

T = TypeVar("T")
FORGOTTEN = "(forgotten)"
_RESTATES = 0.7
_SHORT = 2  # terms: many sentences have all those of "Thanks, Bob."
# Calls and their results come from current records, and approvals are bound to them. The rest are no prose.
_LEFT_ALONE = frozenset(
    {"call", "calls", "actions", "result", "results", "instructions", "scope", "actor", "reasons"}
    | {"id", "document_id", "thread_id", "request_id", "review_id", "answered_by", "agent"}
)


@dataclass
class Traces:
    """A document's own sentences, those of the replies that drew on it, and the descriptions of actions, which stay."""

    document_id: str
    own: set[frozenset[str]] = field(default_factory=set)
    drawn: set[str] = field(default_factory=set)
    descriptions: set[str] = field(default_factory=set)

    def add(self, case: Case, rewrite: str | None = None) -> None:
        """A reply draws on the document where it cites it, or has a word that only the document supplied."""
        self.descriptions |= {part for action in case.actions for part in sentences(action.description)}
        facts = [fact for fact in case.evidence.facts if fact.document_id == self.document_id and not fact.knowledge]
        steps = [step for fact in case.evidence.facts for step in fact.path if step.document_id == self.document_id]
        texts = [*(fact.text for fact in facts), *(step.text for step in steps)]
        self.own |= {tokens(sentence) for text in texts for sentence in sentences(text)} - {frozenset()}
        if not facts:
            return
        elsewhere = " ".join([case.request.message, *(f.text for f in case.evidence.facts if f not in facts)])
        ids, only_there = {fact.id for fact in facts}, tokens(" ".join(texts)) - tokens(elsewhere)
        said = [(each, cited(each)) for draft in (*case.drafts, rewrite or "") for each in sentences(draft)]
        said += [(claim.text, claim.citations) for decision in case.decisions for claim in decision.claims]
        self.drawn |= {plain(text) for text, cites in said if ids & set(cites) or only_there & tokens(plain(text))}

    def removed_from(self, value: T) -> T:
        """Any stored value, such as a review or a checkpoint's channels, without those sentences."""
        found: Any = value
        if isinstance(value, Fact | Step) and value.document_id == self.document_id:
            blank: dict[str, Any] = (
                {"entities": (), "tags": (), "data": {}} if isinstance(value, Fact) else {"entity": ""}
            )
            found = value.model_copy(update={"text": FORGOTTEN, **blank})
        elif isinstance(value, BaseModel):
            changed = {name: new for name, new in self.removed_from(dict(value)).items() if new != getattr(value, name)}
            # A provider's signature no longer fits a text that was changed.
            found = value.model_copy(update=changed | ({"native": {}} if "native" in changed else {}))
        elif isinstance(value, dict) and value.get("document_id") == self.document_id and "text" in value:
            found = {**value, "text": FORGOTTEN}
        elif isinstance(value, dict):
            found = {key: each if key in _LEFT_ALONE else self.removed_from(each) for key, each in value.items()}
        elif isinstance(value, list | tuple):
            found = type(value)(map(self.removed_from, value))
        elif isinstance(value, str):
            for start, end in reversed(sentence_spans(value)):
                found = f"{found[:start]}{FORGOTTEN}{found[end:]}" if self._tells(value[start:end]) else found
        return found  # type: ignore[no-any-return]

    def _tells(self, sentence: str) -> bool:
        if sentence.endswith(tuple(self.descriptions)):
            return False
        if plain(sentence) in self.drawn or any(each in sentence for each in self.drawn if each.count(" ") >= _SHORT):
            return True
        if sentence.isascii() and " " not in sentence:  # a code of ours
            return False
        said = tokens(plain(sentence))
        needed = 1.0 if sentence.endswith("?") else _RESTATES  # a question shares the subject, and not the answer
        return any(len(said & own) >= needed * len(own) if len(own) > _SHORT else said == own for own in self.own)
