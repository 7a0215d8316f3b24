"""Taking one document's text out of what was stored about the requests that recalled it."""

from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any, TypeVar

from pydantic import BaseModel

from hindgate.core.case import Case
from hindgate.core.text.sentences import cited, plain, sentence_spans, sentences, tokens
from hindgate.core.values import Scope

T = TypeVar("T")
FORGOTTEN = "(forgotten)"
_RESTATES = 0.7
_SHORT = 2  # terms: many sentences have all those of "Thanks, Bob."
# A write stays as it was: approvals are bound to it, and it is the record of what was done.
_CALLS = frozenset({"call", "calls", "actions", "result", "results"})
# These are no prose.
_LEFT_ALONE = frozenset(
    {"instructions", "scope", "actor", "reasons"}
    | {"id", "document_id", "thread_id", "request_id", "review_id", "answered_by", "agent", "wrote", "carried"}
)
# A judge's words, and what review says of a claim. These may hold any fragment of the document.
_REMARKS = frozenset({"quote", "reason", "detail", "workings"})
_BLANK: dict[str, Any] = {"text": FORGOTTEN, "entities": (), "tags": (), "data": {}, "entity": ""}


@dataclass
class Traces:
    """What to look for, in order to erase a document from stored values.

    Args:
        own: The terms of each of the document's sentences.
        supplied: The terms that a request got from the document alone.
        drawn: The sentences of drafts that drew on the document.
        descriptions: The sentences that describe writes, which stay.
        reads: The names of the tools that were called and change nothing.
        requests: The ids of the requests whose message or draft cites or restates the document.
        threads: The ids of the threads in which a request recalled the document, or a message restated it.
    """

    document_id: str
    own: set[frozenset[str]] = field(default_factory=set)
    supplied: set[str] = field(default_factory=set)
    drawn: set[str] = field(default_factory=set)
    descriptions: set[str] = field(default_factory=set)
    reads: set[str] = field(default_factory=set)
    requests: set[str] = field(default_factory=set)
    threads: set[str] = field(default_factory=set)

    def add_text(self, text: str) -> None:
        """Take note of some of the document's own text."""
        if text != FORGOTTEN:
            self.own |= {tokens(sentence) for sentence in sentences(text)} - {frozenset()}

    def add(self, case: Case, scope: Scope, rewrite: str | None = None) -> None:
        """Take note of what a request had of the document. `rewrite` is an operator's text in place of its draft.

        A sentence draws on the document if it cites it, or has a word that only the document supplied.
        """
        for action in case.actions:
            if action.write is False:
                self.reads.add(action.call.name)
            else:
                self.descriptions.update(sentences(action.description))
        facts = [fact for fact in case.evidence.facts if self._is_the_document(dict(fact)) and fact.text != FORGOTTEN]
        steps = [step for fact in case.evidence.facts for step in fact.path if self._is_the_document(dict(step))]
        texts = [*(fact.text for fact in facts), *(step.text for step in steps)]
        for text in texts:
            self.add_text(text)
        if any(self._restates(sentence) for sentence in sentences(case.request.message)):
            self.requests.add(case.request.id)
        if texts or case.request.id in self.requests:
            self.threads.add(case.request.thread_id)
        if not facts:
            return
        elsewhere = [scope.user, case.request.message, *case.request.instructions]
        elsewhere += [fact.text for fact in case.evidence.facts if fact not in facts]
        elsewhere += [result.text for result in case.request.results]
        elsewhere += [action.result for action in case.actions]
        supplied = tokens(" ".join(texts)) - tokens(" ".join(elsewhere))
        self.supplied |= supplied

        ids = {fact.id for fact in facts}
        said = [(each, cited(each)) for draft in (*case.drafts, rewrite or "") for each in sentences(draft)]
        said += [(claim.text, claim.citations) for decision in case.decisions for claim in decision.claims]
        for text, citations in said:
            if ids & set(citations) or self._restates(text):
                self.requests.add(case.request.id)
            if ids & set(citations) or supplied & tokens(plain(text)):
                self.drawn.add(plain(text))

    def removed_from(self, value: T) -> T:
        """Return any stored value, such as a review or a checkpoint's channels, without those sentences."""
        found: Any = value
        if isinstance(value, BaseModel):
            changed = {name: new for name, new in self.removed_from(dict(value)).items() if new != getattr(value, name)}
            found = value.model_copy(update=changed)
        elif is_dataclass(value) and not isinstance(value, type):
            given = {each.name: getattr(value, each.name) for each in fields(value) if each.init}
            if (changed := self.removed_from(given)) != given:
                found = replace(value, **changed)
        elif isinstance(value, dict) and self._is_the_document(value):
            found = {key: self._blanked(key, each) for key, each in value.items()}
        elif isinstance(value, dict) and self._is_read(value):
            found = self._removed_from_read(value)
        elif isinstance(value, dict):
            found = {key: self._removed_from_field(key, each) for key, each in value.items()}
        elif isinstance(value, list | tuple):
            make = getattr(value, "_make", type(value))  # a named tuple has its own way
            found = make(map(self.removed_from, value))
        elif isinstance(value, str):
            for start, end in reversed(sentence_spans(value)):
                if self._tells(value[start:end]):
                    found = f"{found[:start]}{FORGOTTEN}{found[end:]}"
        return found  # type: ignore[no-any-return]

    def _is_the_document(self, value: dict[str, Any]) -> bool:
        """Whether these are the fields of a fact, a step or a citation from it. Shared knowledge may reuse its id."""
        return value.get("document_id") == self.document_id and "text" in value and not value.get("knowledge")

    def _is_read(self, value: Any) -> bool:
        """Whether this is a call of a tool that changes nothing, or the action or result of one."""
        given = dict(value) if isinstance(value, BaseModel | dict) else {}
        if "call" in given:
            return given.get("write") is False
        return "args" in given and isinstance(given.get("name"), str) and given["name"] in self.reads

    def _removed_from_read(self, read: dict[str, Any]) -> dict[str, Any]:
        """Return the fields of a read's call, action or result without the document's sentences."""
        changed = {name: self._removed_from_field(name, each) for name, each in read.items() if name != "call"}
        for name in read.keys() & {"written", "result"}:
            changed[name] = self._removed_from_data(read[name])
        if "call" in read:
            call = read["call"]
            of_call = self._removed_from_read(dict(call))
            changed["call"] = call.model_copy(update=of_call) if isinstance(call, BaseModel) else of_call
            if of_call != dict(call) and read.get("description"):
                changed["description"] = FORGOTTEN  # it quotes the arguments
        return changed

    def _removed_from_data(self, value: Any) -> Any:
        """The same as `removed_from`, for a tool's own data, whose keys mean nothing to us."""
        if isinstance(value, dict):
            return {key: self._removed_from_data(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self._removed_from_data(each) for each in value]
        return self.removed_from(value)

    def _blanked(self, name: str, value: Any) -> Any:
        if name not in _BLANK:
            return self._removed_from_field(name, value)
        return _BLANK[name] if value else value

    def _removed_from_field(self, name: str, value: Any) -> Any:
        if name in _LEFT_ALONE:
            return value
        if name == "args":
            return self._removed_from_data(value)
        if name in _CALLS and not isinstance(value, list | tuple):
            return self.removed_from(value) if self._is_read(value) else value
        if name in _CALLS | _REMARKS and isinstance(value, list | tuple):
            return type(value)(self._removed_from_field(name, each) for each in value)
        if name in _REMARKS and isinstance(value, str) and self.supplied & tokens(value):
            return FORGOTTEN
        changed = self.removed_from(value)
        if name == "native" and isinstance(value, dict) and changed != value:
            return {}  # a provider's signature no longer fits a text that was changed
        return changed

    def _tells(self, sentence: str) -> bool:
        if sentence.endswith(tuple(self.descriptions)):
            return False
        if plain(sentence) in self.drawn or any(each in sentence for each in self.drawn if each.count(" ") >= _SHORT):
            return True
        if sentence.isascii() and " " not in sentence:  # a code of ours
            return False
        return self._restates(sentence)

    def _restates(self, sentence: str) -> bool:
        said = tokens(plain(sentence))
        needed = 1.0 if sentence.endswith("?") else _RESTATES  # a question shares the subject, and not the answer
        return any(len(said & own) >= needed * len(own) if len(own) > _SHORT else said == own for own in self.own)
