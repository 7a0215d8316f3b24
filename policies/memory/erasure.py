"""Removing a forgotten document's text from what was stored about the requests that recalled it."""

from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any, TypeVar, cast

from pydantic import BaseModel

from hindgate.core.case import Case
from hindgate.core.evidence import Fact
from hindgate.core.text.sentences import cited, plain, sentence_spans, sentences, tokens
from hindgate.core.values import Scope

T = TypeVar("T")
FORGOTTEN = "(forgotten)"

_SHARE_THAT_RESTATES = 0.7
_FEW_TERMS = 2  # many sentences have all the terms of "Thanks, Bob."
# In these, a write stays as it was: approvals are bound to it, and it records what was done.
_CALL_FIELDS = frozenset({"call", "calls", "actions", "result", "results"})
# These hold no prose that could come from the document.
_FIELDS_LEFT_ALONE = frozenset(
    {"instructions", "scope", "actor", "reasons", "answered_by", "agent", "wrote", "carried", "language"}
    | {"id", "document_id", "thread_id", "request_id", "review_id"}
)
# A judge's words, and what review says of a claim. These may hold any fragment of the document.
_REMARK_FIELDS = frozenset({"quote", "reason", "detail", "workings"})
_BLANK_FACT: dict[str, Any] = {"text": FORGOTTEN, "entities": (), "tags": (), "data": {}, "entity": ""}


@dataclass
class Traces:
    """What to look for, in order to erase one document from stored values.

    Collect them with `add_text` and `add`, and then call `removed_from` on each stored value.
    The ledger keeps unfinished erasures as JSON, under these field names.

    Attributes:
        own: The terms of each of the document's sentences.
        supplied: The terms that a request got from the document alone.
        drawn: The sentences of drafts that drew on the document.
        descriptions: The sentences that describe writes, which stay.
        reads: The names of the tools that were called and change nothing.
        requests: The ids of the requests whose message or draft cites or restates the document.
        threads: The ids of the threads in which a request recalled the document, or a message
            restated it.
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
        """Record the terms of each sentence in a text of the document's, to find restatements."""
        if text == FORGOTTEN:
            return
        for sentence in sentences(text):
            if terms := tokens(sentence):
                self.own.add(terms)

    def add(self, case: Case, scope: Scope, rewrite: str | None = None) -> None:
        """Record where one stored request recalled, restated or drew on the document.

        Args:
            rewrite: The text that an operator sent in place of the request's draft.
        """
        self._add_actions(case)
        facts = [fact for fact in case.evidence.facts if self._is_from_document(dict(fact)) and fact.text != FORGOTTEN]
        steps = [step for fact in case.evidence.facts for step in fact.path]
        texts = [fact.text for fact in facts]
        texts += [step.text for step in steps if self._is_from_document(dict(step))]
        for text in texts:
            self.add_text(text)

        request = case.request
        if any(self._restates(sentence) for sentence in sentences(request.message)):
            self.requests.add(request.id)
        if texts or request.id in self.requests:
            self.threads.add(request.thread_id)
        if facts:
            supplied = tokens(" ".join(texts)) - _terms_from_other_sources(case, scope, facts)
            self.supplied |= supplied
            self._add_drafts(case, rewrite, {fact.id for fact in facts}, supplied)

    def _add_actions(self, case: Case) -> None:
        """Record the names of a request's read-only tools, and the descriptions of its writes.

        A read's arguments and result may be erased, while a write's description must stay.
        """
        for action in case.actions:
            if action.write is False:
                self.reads.add(action.call.name)
            else:
                self.descriptions.update(sentences(action.description))
                self.descriptions.update(sentences(action.shown_description))

    def _add_drafts(self, case: Case, rewrite: str | None, fact_ids: set[str], supplied: frozenset[str]) -> None:
        """Record the sentences of a request's drafts that drew on the document.

        Those are the ones that cite one of `fact_ids`, the document's facts, or have one of the
        `supplied` terms, which the request got from the document alone.
        """
        drafts = (*case.drafts, rewrite or "")
        claims = [(sentence, cited(sentence)) for draft in drafts for sentence in sentences(draft)]
        for decision in case.decisions:
            claims += [(claim.text, claim.citations) for claim in decision.claims]
        for text, citations in claims:
            cites_document = not fact_ids.isdisjoint(citations)
            if cites_document or self._restates(text):
                self.requests.add(case.request.id)
            if cites_document or supplied & tokens(plain(text)):
                self.drawn.add(plain(text))

    def removed_from(self, value: T) -> T:
        """Return a stored value with "(forgotten)" for each sentence that gives the document away.

        The value may be of any type and depth, such as a review or a checkpoint's channels.
        """
        return cast(T, self._erase(value))

    def _erase(self, value: Any) -> Any:
        """Return a model, dataclass, dict, list, tuple or text with the document erased from it."""
        if isinstance(value, BaseModel):
            erased = self._erase_in_dict(dict(value))
            changes = {name: new for name, new in erased.items() if new != getattr(value, name)}
            return value.model_copy(update=changes)
        if is_dataclass(value) and not isinstance(value, type):
            names = [attribute.name for attribute in fields(value) if attribute.init]
            original = {name: getattr(value, name) for name in names}
            erased = self._erase_in_dict(original)
            return replace(value, **erased) if erased != original else value
        if isinstance(value, dict):
            return self._erase_in_dict(value)
        if isinstance(value, list | tuple):
            make = getattr(value, "_make", type(value))  # a named tuple is built with `_make`
            return make(map(self._erase, value))
        if isinstance(value, str):
            return self._erase_in_text(value)
        return value

    def _erase_in_text(self, text: str) -> str:
        """Return the text with "(forgotten)" for each sentence that gives the document away."""
        erased = text
        for start, end in reversed(sentence_spans(text)):
            if self._gives_document_away(text[start:end]):
                erased = f"{erased[:start]}{FORGOTTEN}{erased[end:]}"
        return erased

    def _erase_in_dict(self, values: dict[str, Any]) -> dict[str, Any]:
        """Return the fields of a stored value with the document erased from each."""
        if self._is_from_document(values):
            return {name: self._blank_field(name, value) for name, value in values.items()}
        if self._is_read(values):
            return self._erase_in_read(values)
        return {name: self._erase_in_field(name, value) for name, value in values.items()}

    def _is_from_document(self, values: dict[str, Any]) -> bool:
        """Return whether these fields are a fact, or a walk's step, from the erased document."""
        if values.get("document_id") != self.document_id or "text" not in values:
            return False
        return not values.get("knowledge")  # shared knowledge may use the same id

    def _is_read(self, value: Any) -> bool:
        """Return whether this is a call of a read-only tool, or the action or result of one."""
        if not isinstance(value, BaseModel | dict):
            return False
        values = dict(value)
        if "call" in values:
            return values.get("write") is False
        name = values.get("name")
        return "args" in values and isinstance(name, str) and name in self.reads

    def _erase_in_read(self, read: dict[str, Any]) -> dict[str, Any]:
        """Return the fields of a read's call, action or result, with the document erased."""
        erased = {name: self._erase_in_field(name, value) for name, value in read.items() if name != "call"}
        for name in read.keys() & {"written", "result"}:
            erased[name] = self._erase_in_tool_data(read[name])
        if "call" not in read:
            return erased
        call = read["call"]
        call_fields = self._erase_in_read(dict(call))
        if isinstance(call, BaseModel):
            erased["call"] = call.model_copy(update=call_fields)
        else:
            erased["call"] = call_fields
        for name in ("description", "translation"):  # these quote the arguments
            if call_fields != dict(call) and read.get(name):
                erased[name] = FORGOTTEN
        return erased

    def _erase_in_tool_data(self, value: Any) -> Any:
        """Return a tool's arguments or result with the document erased, under whatever key."""
        if isinstance(value, dict):
            return {key: self._erase_in_tool_data(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._erase_in_tool_data(item) for item in value]
        return self._erase(value)

    def _blank_field(self, name: str, value: Any) -> Any:
        """Return what to keep of one field of a fact from the document that is being erased.

        Its text becomes "(forgotten)", and its tags, entities and data are emptied. Any other field
        is erased like that of any stored value.
        """
        if name not in _BLANK_FACT:
            return self._erase_in_field(name, value)
        return _BLANK_FACT[name] if value else value

    def _erase_in_field(self, name: str, value: Any) -> Any:
        """Return one field of a stored value with the document erased, as its name requires.

        Ids and writes stay as they are. A judge's remark goes whole if it has a term that only the
        document supplied.
        """
        if name in _FIELDS_LEFT_ALONE:
            return value
        if name == "args":
            return self._erase_in_tool_data(value)
        if isinstance(value, list | tuple) and name in _CALL_FIELDS | _REMARK_FIELDS:
            return type(value)(self._erase_in_field(name, item) for item in value)
        if name in _CALL_FIELDS:
            return self._erase(value) if self._is_read(value) else value
        if name in _REMARK_FIELDS and isinstance(value, str) and self.supplied & tokens(value):
            return FORGOTTEN
        erased = self._erase(value)
        if name == "native" and isinstance(value, dict) and erased != value:
            return {}  # a provider's signature no longer fits a text that was changed
        return erased

    def _gives_document_away(self, sentence: str) -> bool:
        """Return whether a sentence drew on the document or restates it, and describes no write."""
        if sentence.endswith(tuple(self.descriptions)):
            return False
        if plain(sentence) in self.drawn:
            return True
        if any(drawn in sentence for drawn in self.drawn if drawn.count(" ") >= _FEW_TERMS):
            return True
        is_a_code = sentence.isascii() and " " not in sentence  # such as a status or a reason code
        return not is_a_code and self._restates(sentence)

    def _restates(self, sentence: str) -> bool:
        """Return whether a sentence has most of the terms of one of the document's sentences.

        A question must have them all. A document's sentence of one or two terms must match exactly.
        """
        terms = tokens(plain(sentence))
        # A question must have them all, since it shares its subject with the answer anyway.
        share = 1.0 if sentence.endswith("?") else _SHARE_THAT_RESTATES
        for document_terms in self.own:
            if len(document_terms) <= _FEW_TERMS:
                if terms == document_terms:
                    return True
            elif len(terms & document_terms) >= share * len(document_terms):
                return True
        return False


def _terms_from_other_sources(case: Case, scope: Scope, document_facts: list[Fact]) -> frozenset[str]:
    """Return the terms in all that a request knew, apart from `document_facts`.

    A draft that uses such a term need not have drawn on the document that is being erased.
    """
    texts = [scope.user, case.request.message, *case.request.instructions]
    texts += [fact.text for fact in case.evidence.facts if fact not in document_facts]
    texts += [result.text for result in case.request.results]
    texts += [action.result for action in case.actions]
    return tokens(" ".join(texts))
