"""Scripted stand-ins for tests of control flow. Each fails on a step that its script does not have."""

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


def _next(steps: list[Any], provider: str) -> Any:
    if not steps:
        raise ProviderError(provider, "was called more often than its script allows")
    if isinstance(step := steps.pop(0), Exception):
        raise step
    return step


class ScriptedWorker(BaseChatModel):
    """A worker for tests. Gives each step in turn: a draft, tool calls, or an error. `calls` holds its prompts."""

    steps: list[Any]
    calls: list[list[BaseMessage]] = Field(default_factory=list)

    def __init__(self, *steps: WorkerStep) -> None:
        super().__init__(steps=list(steps))

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[Any], **_: Any) -> Self:
        """Ignore the tools, since the script says what is called."""
        return self

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        self.calls.append(messages)
        step = _next(self.steps, "worker")
        if isinstance(step, str):
            step = AIMessage(step)
        elif not isinstance(step, AIMessage):
            calls = [step] if isinstance(step, Call) else step
            step = AIMessage("", tool_calls=[{**dict(call), "id": str(n)} for n, call in enumerate(calls)])
        return ChatResult(generations=[ChatGeneration(message=step)])


def _agree(question: Question) -> float:
    return 0.0 if question.kind == "contradicts" else 1.0


class ScriptedJudge:
    """A judge for tests. Answers each call with the next step; with no steps at all, it agrees with everything.

    A step is a choice with its confidence, a function from a question to the probability of yes,
    or an error. `calls` holds its inquiries.
    """

    name = "scripted"

    def __init__(self, *steps: JudgeStep) -> None:
        self.steps, self._agrees = list(steps), not steps
        self.calls: list[Inquiry] = []

    def assess(self, inquiry: Inquiry) -> Assessment:
        """Answer every question of the inquiry by one step. Raises `ProviderError` when none is left."""
        self.calls.append(inquiry)
        step = _agree if self._agrees else _next(self.steps, "judge")
        answers = tuple(_answer(step, question) for question in inquiry.questions)
        return Assessment(judge="scripted", request_id=f"scripted-{len(self.calls)}", answers=answers)


def _answer(step: tuple[Choice, float] | Callable[[Question], float], question: Question) -> float | ThreeWay:
    if callable(step):
        yes = step(question)
        return ThreeWay.likeliest({"proceed": yes, "review": 1 - yes}) if question.kind == "choice" else yes
    choice, confidence = step
    if question.kind != "choice":
        return confidence if (choice == "proceed") == bool(_agree(question)) else 1 - confidence
    rest = (1 - confidence) / 3
    probabilities = {each: 1 - 2 * rest if each == choice else rest for each in CHOICES}
    return ThreeWay(choice=choice, confidence=confidence, probabilities=probabilities)


class ScriptedMemory:
    """A `Memory` for tests, kept in a dictionary and ranked by shared words.

    Every scope starts with `facts`, if any. `calls` holds the queries that it was asked.
    """

    def __init__(self, facts: Iterable[str | Fact] = ()) -> None:
        self._seed = [
            Fact(text=fact, document_id=f"doc-{n}") if isinstance(fact, str) else fact
            for n, fact in enumerate(facts, 1)
        ]
        self._banks: dict[Scope, list[Fact]] = {}
        self._lock = threading.Lock()
        self.calls: list[str] = []

    def _bank(self, scope: Scope) -> list[Fact]:
        return self._banks.get(scope, [] if scope.user == OWNER else self._seed)

    def recall(self, scope: Scope, query: str, *, tags: Sequence[str] = ()) -> list[Fact] | None:
        self.calls.append(query)
        if scope not in self._banks and not self._bank(scope):
            return None
        found = self.listing(scope, tags) if tags else self._bank(scope)
        return sorted(found, key=lambda fact: -len(terms(fact.text) & terms(query)))

    def listing(self, scope: Scope, tags: Sequence[str], *, limit: int | None = None) -> list[Fact]:
        return [fact for fact in reversed(self._bank(scope)) if set(tags) & set(fact.tags)][:limit]

    def browse(self, scope: Scope, *, offset: int, limit: int, document_id: str | None = None) -> list[Fact]:
        """A page of the scope's facts, or of one document's, the last stored first."""
        return [fact for fact in reversed(self._bank(scope)) if document_id in (None, fact.document_id)][offset:][
            :limit
        ]

    def neighbours(
        self, scope: Scope, facts: Sequence[Fact], most: int, until: datetime | None
    ) -> dict[str, list[Fact]]:
        bank = snapshot.known(self._bank(scope), until)
        linked = {name: [f for f in bank if name in f.entities] for fact in facts for name in fact.entities}
        return {name: found for name, found in linked.items() if len(found) <= most}

    def retain(self, scope: Scope, notes: Sequence[Note]) -> list[Stored]:
        new = {note.document_id: Fact.model_validate(dict(note)) for note in notes}
        with self._lock:
            self._banks[scope] = [*(f for f in self._bank(scope) if f.document_id not in new), *new.values()]
        return [Stored(document_id=note.document_id, kind=note.kind, at=note.at, facts=1) for note in notes]

    def forget(self, scope: Scope, document_id: str | None = None) -> bool:
        with self._lock:
            before = self._bank(scope)
            self._banks[scope] = [fact for fact in before if document_id not in (None, fact.document_id)]
            return len(self._banks[scope]) < len(before)
