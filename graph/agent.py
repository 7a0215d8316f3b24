"""The graph as a service uses it: customers get a `Reply`, and never state, history or a draft."""

import functools
from collections.abc import Callable, Coroutine, Sequence
from datetime import datetime
from typing import Any, ParamSpec, TypeVar, cast

from langgraph.graph.state import CompiledStateGraph
from pydantic import Field, PositiveInt

from hindgate.core.actions import Action
from hindgate.core.case import Reply, Request
from hindgate.core.evidence import Note, Page, Snapshot, Stored
from hindgate.core.reviews import Event, Review, Settlement
from hindgate.core.runtime.waiting import blocking, run_blocking, sql
from hindgate.core.streaming import Activity, Callbacks
from hindgate.core.values import Actor, Frozen, Json, Time, Turn, digest, parse
from hindgate.graph import admission, inputs, resumes, runs
from hindgate.graph.build import build_graph, graph_of
from hindgate.graph.compiled import GatedGraph, parts_of
from hindgate.graph.upkeep import editions, memories, recovery
from hindgate.graph.upkeep.remember import store_for_user
from hindgate.nodes.actions import call_checks
from hindgate.nodes.memory.recall import take_snapshot
from hindgate.nodes.run import Run

P = ParamSpec("P")
T = TypeVar("T")


def _awaitable(method: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    """Return the async function that `blocking` turned into this plain method."""
    return cast(Callable[P, Coroutine[Any, Any, T]], vars(method)["__wrapped__"])


def _graph_for_host(agent: CompiledStateGraph[Any, Any, Any, Any]) -> GatedGraph:
    """Return our graph for an agent that has the middleware, built from that middleware's parts.

    The graph hands each request that needs a model to the agent.
    """
    from hindgate.graph.middleware.middleware import parts_for  # slow to import

    return graph_of(parts_for(agent))


class _PageArguments(Frozen):
    offset: int = Field(ge=0, le=10**6)
    limit: int = Field(ge=1, le=500)


class _RecallArguments(Frozen):
    history: tuple[Turn, ...]
    as_of: Time | None
    limit: PositiveInt | None


class Agent:
    """Runs a graph for customers, and settles its reviews.

    One instance serves many threads and loops.

    `user` and `project` say whose request it is, and must come from your own code or a verified
    token. Async callers use `aask`, `aact`, `asettle`, `aevents`, `aremember`, `arecall`,
    `amemories`, `acorrect`, `aforget` and `arecover`, which take the same arguments.

    Args:
        graph: From `build_graph`, or an agent with `HindgateMiddleware`. By default, one built from
            the settings.

    Example:
        `Agent().ask("Which database do we use?", user="alice").text`
    """

    def __init__(self, graph: CompiledStateGraph[Any, Any, Any, Any] | None = None) -> None:
        if graph is None:
            self.graph = build_graph()
        elif isinstance(graph, GatedGraph):
            self.graph = graph
        else:
            self.graph = _graph_for_host(graph)
        self._parts = parts_of(self.graph)

    @blocking
    async def ask(
        self,
        message: str | Sequence[str | Json],
        *,
        user: str,
        project: str = "default",
        thread_id: str | None = None,
        request_id: str | None = None,
        agent: str = "assistant",
        progress: runs.Progress | None = None,
        by_operator: bool = False,
        language: str | None = None,
        on_text: Callable[[str], object] | None = None,
        on_activity: Callable[[Activity], object] | None = None,
    ) -> Reply:
        """Answer a customer's message.

        Args:
            message: Text, or content parts such as `{"type": "image_url", ...}`. It counts as the
                customer's own.
            user: The customer.
            project: The customer's project. Each has a memory of its own.
            thread_id: The conversation. By default, a new one.
            request_id: Send the same one again after an error. If it has a reply, that is returned
                and nothing runs.
            agent: The role in the policy whose instructions the worker gets.
            progress: Is told the name of each node as it finishes.
            by_operator: An operator typed the message for the customer, so it can agree to nothing.
            language: The customer's, such as "es" or "pt-BR". By default, the thread's messages tell.
            on_text: Is given the reply's text, in pieces that add up to it. With `[gate] stream = true`, they
                come while the model writes, each after its check.
            on_activity: Is told what the request has begun to do, such as "checking".

        Raises:
            InputError: The message cannot be used, or the thread is busy or someone else's.
            ProviderError: Memory, a model or the ledger failed, or too many requests wait. No draft
                was released.
        """
        context = {"user": user, "project": project, "agent": agent, "request_id": request_id, "language": language}
        messages = inputs.user_message(message, self._parts.policy)
        run = admission.new_run(context, thread_id, self._parts, input_messages=messages, by_operator=by_operator)
        run.listener = Callbacks(on_text, on_activity)
        content = message.strip() if isinstance(message, str) else message
        return await runs.reply_once(self.graph, run, digest(content, thread_id, agent), progress)

    @blocking
    async def act(
        self,
        tool: str,
        args: Json,
        *,
        user: str,
        project: str = "default",
        thread_id: str | None = None,
        request_id: str | None = None,
        language: str | None = None,
    ) -> Reply:
        """Put one tool call from your own code to the action gate, which runs it if it may.

        Args:
            tool: The tool's name.
            args: Its arguments, as plain JSON.
            user: The customer for whom it is made.
            project: The customer's project.
            thread_id: The conversation. By default, a new one.
            request_id: Send the same one again after an error. If it has a reply, that is returned
                and nothing runs.
            language: The customer's, such as "es" or "pt-BR". By default, the thread's messages tell.

        Returns:
            The reply. If the call ran, its text is the result.
        """
        call = inputs.call(tool, args)
        context = {"user": user, "project": project, "request_id": request_id, "language": language}
        run = admission.new_run(context, thread_id, self._parts, proposed_call=call)
        return await runs.reply_once(self.graph, run, digest(dict(call), thread_id))

    def preview(self, tool: str, args: Json, *, user: str, project: str = "default") -> Action:
        """Return the verdict that a call would get now from the exact checks.

        Nothing runs or is recorded.

        Args:
            tool: The tool's name.
            args: Its arguments, as plain JSON.
            user: The customer for whom it would be made.
            project: The customer's project.
        """
        run = Run(inputs.context({"user": user, "project": project}, self._parts.policy))
        return run_blocking(call_checks.check(inputs.call(tool, args), run, self._parts))

    @blocking
    async def settle(self, review_id: str, decision: str | Json | Settlement, actor: str | Actor) -> Reply:
        """Decide a review, continue its request, and return the reply for the customer.

        The same decision again returns the same reply.

        Args:
            review_id: From a `Reply`, an `Event` or `reviews`.
            decision: "approve", "reject" or a `Settlement`.
            actor: Who decides. A bare name is a customer, and an operator is
                `Actor(name=..., role="operator")`.
        """
        if isinstance(decision, str):
            decision = {"type": decision}
        settlement = parse(Settlement, decision, "decision")
        actor = parse(Actor, {"name": actor} if isinstance(actor, str) else actor, "actor")
        ledger = self._parts.ledger
        run = admission.run_for_review(await sql(ledger.review, review_id))
        async with admission.admitted(run, self._parts):
            review = await sql(ledger.review, review_id)  # it may have changed during the wait
            review = await resumes.record_decision(review, settlement, actor, self._parts)
            return review.reply or await runs.run_to_reply(self.graph, run)

    @blocking
    async def events(self, after: int = 0, *, limit: int = 100) -> list[Event]:
        """Return the next events in the feed of reviews opened and settled, in order.

        Args:
            after: The id of the last event that you handled.
            limit: The most events to return.
        """
        return await sql(self._parts.ledger.events, after, limit)

    def reviews(self, *, only_open: bool = True, limit: int | None = None) -> list[Review]:
        """Return the queue of reviews, oldest first.

        It is for operators, as it holds withheld drafts.

        Args:
            only_open: Leave out those that are settled or have expired.
            limit: The most reviews to return. By default, all.
        """
        run_blocking(recovery.expire_overdue_reviews(self._parts))
        return self._parts.ledger.reviews(only_open=only_open, limit=limit)

    def review(self, review_id: str) -> Review:
        """Return one review, open or not. Raises `NotFoundError` if there is none.

        Args:
            review_id: From a `Reply`, an `Event` or `reviews`.
        """
        return self._parts.ledger.review(review_id)

    @blocking
    async def remember(
        self,
        notes: str | Note | Sequence[Note],
        *,
        user: str | None = None,
        project: str = "default",
        knowledge: str | None = None,
        progress: Callable[[int], object] | None = None,
    ) -> list[Stored]:
        """Store notes in memory, and return what each became.

        Args:
            notes: A text, a `Note`, or a list of notes.
            user: Whose memory they go in. Give either this or `knowledge`.
            project: The user's project.
            knowledge: The name of some shared knowledge. A list of notes is a new edition, which
                replaces the old one whole. A single note is added to it.
            progress: Is called with the number stored so far.

        Raises:
            ProviderError: Memory failed, or found no fact in a note.
        """
        parts = self._parts
        whose = inputs.scope_or_knowledge(user, project, knowledge)
        if isinstance(notes, str):
            notes = parse(Note, {"text": notes}, "note")
        is_single = isinstance(notes, Note)
        note_list = [notes] if isinstance(notes, Note) else notes
        if isinstance(whose, str):
            return await self._use_memory(editions.store, whose, note_list, parts, progress, add=is_single)
        return await self._use_memory(store_for_user, whose, note_list, parts, progress)

    async def _use_memory(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Return `work(*args, **kwargs)`, run within the limit on calls to memory at once."""
        return await self._parts.capacity["memory"].run(functools.partial(work, *args, **kwargs))

    @blocking
    async def memories(
        self,
        *,
        user: str | None = None,
        project: str = "default",
        knowledge: str | None = None,
        offset: int = 0,
        limit: int = 50,
        document_id: str | None = None,
        by_customer: bool = False,
    ) -> Page:
        """Return a page of what is remembered, newest first, with superseded facts marked.

        Args:
            user: Whose memory to list. Give either this or `knowledge`.
            project: The user's project.
            knowledge: The name of some shared knowledge.
            offset: How many facts to skip. A page's `next` is the offset of the following one.
            limit: The most facts to return, up to 500.
            document_id: Keep only the facts of that document.
            by_customer: The customer is asking. They get what they said and what was done for them,
                and not your notes.
        """
        page = parse(_PageArguments, {"offset": offset, "limit": limit}, "cannot list them")
        whose = inputs.scope_or_knowledge(user, project, knowledge)
        return await self._use_memory(
            memories.read_page, whose, page.offset, page.limit, document_id, by_customer, self._parts
        )

    @blocking
    async def correct(
        self,
        document_id: str,
        text: str,
        *,
        user: str | None = None,
        project: str = "default",
        knowledge: str | None = None,
        by_customer: bool = False,
    ) -> Stored:
        """Store a corrected text as a document's successor. The old one stays as history.

        Args:
            document_id: The document to correct, as `memories` shows it.
            text: What it should say.
            user: Whose memory it is in. Give either this or `knowledge`.
            project: The user's project.
            knowledge: The name of some shared knowledge.
            by_customer: The customer wrote it. They may correct only what they said, and it proves
                no entitlement.

        Raises:
            InputError: There is no such document, another correction has superseded it, or it is not the
                customer's to correct.
        """
        whose = inputs.scope_or_knowledge(user, project, knowledge)
        return await self._use_memory(memories.correct, whose, document_id, text, by_customer, self._parts)

    @blocking
    async def recall(
        self,
        message: str,
        *,
        user: str,
        project: str = "default",
        history: Sequence[Turn] = (),
        walk: bool | None = None,
        as_of: datetime | None = None,
        limit: int | None = None,
    ) -> Snapshot:
        """Return the memories that `ask` would use for a message.

        Args:
            message: What the user says.
            user: Whose memory to read.
            project: The user's project.
            history: The dialogue before the message.
            walk: Whether to follow the links between facts. By default, as the policy says.
            as_of: Read memory as it was then.
            limit: The most facts to keep.
        """
        policy = self._parts.policy
        run = Run(inputs.context({"user": user, "project": project}, policy))
        arguments = parse(_RecallArguments, {"history": history, "as_of": as_of, "limit": limit}, "cannot recall")
        first_turn = max(0, len(arguments.history) - policy.limits.dialogue_turns)
        dialogue = arguments.history[first_turn:]
        request = Request(id="", thread_id="", message=inputs.text(message, policy), dialogue=dialogue)
        await self._use_memory(self._parts.outbox.deliver_all, run.scope)
        return await take_snapshot(request, run, self._parts, walk, arguments.as_of, arguments.limit)

    @blocking
    async def forget(
        self,
        *,
        user: str | None = None,
        project: str = "default",
        knowledge: str | None = None,
        document_id: str | None = None,
        by_customer: bool = False,
        erased_elsewhere: bool = False,
    ) -> bool:
        """Erase one document, or a whole scope, from memory, threads and the ledger.

        Args:
            user: Whose data to erase. Give either this or `knowledge`.
            project: The user's project.
            knowledge: The name of some shared knowledge.
            document_id: The document to erase. By default, everything. A correction takes the
                versions that it corrects with it.
            by_customer: The customer is asking, so only the notes that they said can go: all of
                them, if no document is named.
            erased_elsewhere: You have deleted the threads that an earlier call could not reach.

        Returns:
            False if nothing was there.

        Raises:
            ProviderError: Something is left. The message says what, and how to erase it.
        """
        whose = inputs.scope_or_knowledge(user, project, knowledge)
        return await self._use_memory(memories.remove, whose, document_id, by_customer, erased_elsewhere, self.graph)

    @blocking
    async def recover(self) -> int:
        """Finish what a crash or an outage left undone, and return how many things that was.

        It also prunes old threads. It is safe at any time and on every replica. Call it at start-up
        and every minute or so.
        """
        return await recovery.recover(self.graph)

    aask = _awaitable(ask)
    aact = _awaitable(act)
    asettle = _awaitable(settle)
    aevents = _awaitable(events)
    aremember = _awaitable(remember)
    arecall = _awaitable(recall)
    amemories = _awaitable(memories)
    acorrect = _awaitable(correct)
    aforget = _awaitable(forget)
    arecover = _awaitable(recover)
