"""Stand-ins for the worker, the judge and memory, for tests of control flow."""

import threading
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import Field

from hindgate.core.actions import Call
from hindgate.core.errors import ProviderError
from hindgate.core.evidence import Fact, Note, Stored
from hindgate.core.judging import CHOICES, Assessment, Choice, Inquiry, Question, ThreeWay
from hindgate.core.knowledge import OWNER
from hindgate.core.text.sentences import terms
from hindgate.core.values import Scope
from hindgate.policies.memory import snapshot

WorkerStep = str | Call | Sequence[Call] | AIMessage | Exception
JudgeStep = tuple[Choice, float] | Callable[[Question], float] | Exception


def _pop_step(steps: list[Any], provider: str) -> Any:
    """Remove and return a script's next step, or raise it if it is an error.

    Raises:
        ProviderError: The script has run out. The error names `provider`.
    """
    if not steps:
        raise ProviderError(provider, "was called more often than its script allows")
    step = steps.pop(0)
    if isinstance(step, Exception):
        raise step
    return step


class ScriptedWorker(BaseChatModel):
    """A worker for tests, which answers each call with its next step, and fails when none is left.

    Args:
        steps: Each is a draft, a tool call, several calls, a whole `AIMessage`, or an error to
            raise.

    Attributes:
        calls: The prompts that it was sent.
    """

    steps: list[Any]
    calls: list[list[BaseMessage]] = Field(default_factory=list)

    def __init__(self, *steps: WorkerStep) -> None:
        super().__init__(steps=list(steps))

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[Any], **_: Any) -> Self:
        """Return the worker unchanged.

        Args:
            tools: Ignored, since the script says what is called.
        """
        return self

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        """Record the prompt, and reply with the script's next step."""
        self.calls.append(messages)
        reply = _to_message(_pop_step(self.steps, "worker"))
        return ChatResult(generations=[ChatGeneration(message=reply)])


def _to_message(step: str | Call | Sequence[Call] | AIMessage) -> AIMessage:
    """Return a scripted draft, or scripted tool calls, as a model's message."""
    if isinstance(step, AIMessage):
        return step
    if isinstance(step, str):
        return AIMessage(step)
    calls = [step] if isinstance(step, Call) else step
    tool_calls = [{**dict(call), "id": str(number)} for number, call in enumerate(calls)]
    return AIMessage("", tool_calls=tool_calls)


class ScriptedJudge:
    """A judge for tests, which answers each call with its next step.

    Args:
        steps: Each is a choice with its confidence, such as `("review", 0.9)`, a function from a
            question to the probability of yes, or an error to raise. With no steps at all, the
            judge agrees with everything.

    Attributes:
        calls: The inquiries that it was sent.
    """

    name = "scripted"

    def __init__(self, *steps: JudgeStep) -> None:
        self.steps = list(steps)
        self._always_agrees = not steps
        self.calls: list[Inquiry] = []

    def assess(self, inquiry: Inquiry) -> Assessment:
        """Answer with the next step. Raises `ProviderError` when none is left.

        Args:
            inquiry: The questions, all of which that one step answers.
        """
        self.calls.append(inquiry)
        step = _agree if self._always_agrees else _pop_step(self.steps, "judge")
        answers = tuple(_answer(step, question) for question in inquiry.questions)
        return Assessment(judge="scripted", request_id=f"scripted-{len(self.calls)}", answers=answers)


def _agree(question: Question) -> float:
    """Return the probability of yes from a judge that finds no fault: 1, or 0 for "contradicts"."""
    return 0.0 if question.kind == "contradicts" else 1.0


def _answer(step: tuple[Choice, float] | Callable[[Question], float], question: Question) -> float | ThreeWay:
    """Return a step's answer: a `ThreeWay` to a "choice" question, or the probability of yes.

    A step that chooses "proceed" finds no fault, with its confidence. Any other choice finds one.
    """
    if callable(step):
        yes = step(question)
        if question.kind == "choice":
            return ThreeWay.likeliest({"proceed": yes, "review": 1 - yes})
        return yes
    choice, confidence = step
    if question.kind != "choice":
        yes_means_proceed = bool(_agree(question))
        says_yes = (choice == "proceed") == yes_means_proceed
        return confidence if says_yes else 1 - confidence
    chance_of_other = (1 - confidence) / 3
    probabilities = dict.fromkeys(CHOICES, chance_of_other)
    probabilities[choice] = 1 - 2 * chance_of_other
    return ThreeWay(choice=choice, confidence=confidence, probabilities=probabilities)


class ScriptedMemory:
    """A `Memory` for tests, kept in a dictionary.

    Args:
        facts: What every user's scope starts with.

    Attributes:
        calls: The queries that it was asked.
    """

    def __init__(self, facts: Iterable[str | Fact] = ()) -> None:
        self._initial_facts = [
            Fact(text=fact, document_id=f"doc-{number}") if isinstance(fact, str) else fact
            for number, fact in enumerate(facts, 1)
        ]
        self._banks: dict[Scope, list[Fact]] = {}
        self._lock = threading.Lock()
        self.calls: list[str] = []

    def _facts_of(self, scope: Scope) -> list[Fact]:
        """Return the scope's facts, oldest first.

        Shared knowledge does not get the initial ones.
        """
        initial = [] if scope.user == OWNER else self._initial_facts
        return self._banks.get(scope, initial)

    def recall(self, scope: Scope, query: str, *, tags: Sequence[str] = ()) -> list[Fact] | None:
        """Return the scope's facts, those that share most words with the query first.

        Args:
            scope: Whose memories to search.
            query: The text to search for.
            tags: If there are any, only facts with one of them are returned.

        Returns:
            None if the scope has no facts, and has never been written to.
        """
        self.calls.append(query)
        if scope not in self._banks and not self._facts_of(scope):
            return None
        facts = self.listing(scope, tags) if tags else self._facts_of(scope)
        return sorted(facts, key=lambda fact: -len(terms(fact.text) & terms(query)))

    def listing(self, scope: Scope, tags: Sequence[str], *, limit: int | None = None) -> list[Fact]:
        """Return the facts that have one of the tags, the last stored first.

        Args:
            scope: Whose memories to list.
            tags: The tags to look for.
            limit: The most facts to return. By default, all.
        """
        tagged = [fact for fact in reversed(self._facts_of(scope)) if set(tags) & set(fact.tags)]
        return tagged[:limit]

    def browse(self, scope: Scope, *, offset: int, limit: int, document_id: str | None = None) -> list[Fact]:
        """Return a page of the scope's facts, the last stored first.

        Args:
            scope: Whose memories to list.
            offset: How many facts to skip.
            limit: The most facts to return.
            document_id: Keep only the facts of that document.
        """
        facts = list(reversed(self._facts_of(scope)))
        if document_id is not None:
            facts = [fact for fact in facts if fact.document_id == document_id]
        return facts[offset:][:limit]

    def neighbours(
        self, scope: Scope, facts: Sequence[Fact], most: int, until: datetime | None
    ) -> dict[str, list[Fact]]:
        """Return, for each entity of these facts, all facts that name it.

        Args:
            scope: Whose memories to read.
            facts: The facts to start from.
            most: An entity that is in more facts than this is left out.
            until: Leave out the facts that are later than this.
        """
        known = snapshot.known_by(self._facts_of(scope), until)
        names = [name for fact in facts for name in fact.entities]
        by_name = {name: [fact for fact in known if name in fact.entities] for name in names}
        return {name: linked for name, linked in by_name.items() if len(linked) <= most}

    def retain(self, scope: Scope, notes: Sequence[Note]) -> list[Stored]:
        """Store each note as one fact, and return what each became.

        Args:
            scope: Whose memory to store them in.
            notes: Each has a `document_id` and a time. A known id replaces that document.
        """
        new_facts = {note.document_id: Fact.model_validate(dict(note)) for note in notes}
        with self._lock:
            kept = [fact for fact in self._facts_of(scope) if fact.document_id not in new_facts]
            self._banks[scope] = [*kept, *new_facts.values()]
        return [Stored(document_id=note.document_id, kind=note.kind, at=note.at, facts=1) for note in notes]

    def forget(self, scope: Scope, document_id: str | None = None) -> bool:
        """Remove a document, or all of a scope's facts, and return whether there was anything.

        Args:
            scope: Whose memories to remove.
            document_id: The document to remove. By default, all.
        """
        with self._lock:
            facts = self._facts_of(scope)
            kept = [] if document_id is None else [fact for fact in facts if fact.document_id != document_id]
            self._banks[scope] = kept
            return len(kept) < len(facts)
