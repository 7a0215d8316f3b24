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
from hindgate.core.values import Actor, Frozen, Json, Time, Turn, digest, parse
from hindgate.graph import admission, inputs, resumes, runs
from hindgate.graph.build import build_graph, graph_of
from hindgate.graph.compiled import GatedGraph, parts_of
from hindgate.graph.upkeep import browse, editions, recovery
from hindgate.graph.upkeep import remember as remembering
from hindgate.nodes.actions import call_checks
from hindgate.nodes.memory.recall import take_snapshot
from hindgate.nodes.run import Run

P = ParamSpec("P")
T = TypeVar("T")


def _awaitable(method: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    """The async function that `blocking` was put around."""
    return cast(Callable[P, Coroutine[Any, Any, T]], vars(method)["__wrapped__"])


def _around(agent: CompiledStateGraph[Any, Any, Any, Any]) -> GatedGraph:
    """A graph with the middleware's parts. It hands each request that needs a model to the agent."""
    from hindgate.graph.middleware.middleware import parts_for  # slow to import

    return graph_of(parts_for(agent))


class _Paging(Frozen):
    offset: int = Field(ge=0, le=10**6)
    limit: int = Field(ge=1, le=500)


class _Recalling(Frozen):
    history: tuple[Turn, ...]
    as_of: Time | None
    limit: PositiveInt | None


class Agent:
    """Runs a graph for customers, and settles its reviews. One instance serves any number of threads and loops.

    `user` and `project` say whose request it is, and must come from your own code or a verified token. `aask`, `aact`,
    `asettle`, `aevents`, `aremember`, `arecall`, `amemories`, `acorrect`, `aforget` and `arecover` are the same methods
    for async callers. With `knowledge` in place of `user`, a method works on the shared knowledge of that name.

    Args:
        graph: From `build_graph`, or an agent with `HindgateMiddleware`. By default, one built from the settings.

    Example:
        `Agent().ask("Which database do we use?", user="alice").text`
    """

    def __init__(self, graph: CompiledStateGraph[Any, Any, Any, Any] | None = None) -> None:
        self.graph = build_graph() if graph is None else graph if isinstance(graph, GatedGraph) else _around(graph)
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
    ) -> Reply:
        """Answer a customer's message.

        Args:
            message: Text, or content parts such as `{"type": "image_url", ...}`. It counts as the customer's own.
            thread_id: The conversation. By default, a new one.
            request_id: Send the same one again after an error. If it has a reply, that is returned and nothing runs.
            agent: The role in the policy whose instructions the worker gets.
            progress: Is told the name of each node as it finishes.
            by_operator: An operator typed the message for the customer, so it can agree to nothing.

        Raises:
            InputError: The message cannot be used, or the thread is busy or someone else's.
            ProviderError: Memory, a model or the ledger failed, or too many requests wait. No draft was released.
        """
        context = {"user": user, "project": project, "agent": agent, "request_id": request_id}
        given = inputs.said(message, self._parts.policy)
        run = admission.new_run(context, thread_id, self._parts, input_messages=given, by_operator=by_operator)
        asked = digest(message.strip() if isinstance(message, str) else message, thread_id, agent)
        return await runs.reply_once(self.graph, run, asked, progress)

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
    ) -> Reply:
        """Put one call of `tool` from your own code to the action gate. The reply's text is its result.

        `thread_id` and `request_id` are as for `ask`.
        """
        call, context = inputs.call(tool, args), {"user": user, "project": project, "request_id": request_id}
        run = admission.new_run(context, thread_id, self._parts, proposed_call=call)
        return await runs.reply_once(self.graph, run, digest(dict(call), thread_id))

    def preview(self, tool: str, args: Json, *, user: str, project: str = "default") -> Action:
        """The exact checks alone: the verdict that a call would get now. Nothing runs or is recorded."""
        run = Run(inputs.context({"user": user, "project": project}, self._parts.policy))
        return run_blocking(call_checks.check(inputs.call(tool, args), run, self._parts))

    @blocking
    async def settle(self, review_id: str, decision: str | Json | Settlement, actor: str | Actor) -> Reply:
        """Decide a review and carry its request on. The same decision again returns the same reply.

        Args:
            decision: "approve", "reject" or a `Settlement`.
            actor: Who decides. A bare name is a customer; an operator is `Actor(name=..., role="operator")`.
        """
        settlement = parse(Settlement, {"type": decision} if isinstance(decision, str) else decision, "decision")
        actor = parse(Actor, {"name": actor} if isinstance(actor, str) else actor, "actor")
        run = admission.of_review(await sql(self._parts.ledger.review, review_id))
        async with admission.admitted(run, self._parts):
            review = await sql(self._parts.ledger.review, review_id)  # it may have changed during the wait
            review = await resumes.record(review, settlement, actor, self._parts)
            return review.reply or await runs.reply(self.graph, run)

    @blocking
    async def events(self, after: int = 0, *, limit: int = 100) -> list[Event]:
        """Reviews opened and settled, in order. Pass the last id that you handled as `after`."""
        return await sql(self._parts.ledger.events, after, limit)

    def reviews(self, *, only_open: bool = True, limit: int | None = None) -> list[Review]:
        """The queue, oldest first. It is for operators: a review holds the withheld draft."""
        run_blocking(recovery.expire(self._parts))
        return self._parts.ledger.reviews(only_open=only_open, limit=limit)

    def review(self, review_id: str) -> Review:
        """One review, open or not. Raises `NotFoundError` if there is none."""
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
        """Retain notes, and say what each became. Raises if one became nothing. `progress` gets the count so far.

        For `knowledge`, a list is a new edition, which replaces the old one whole. A single note is added to it.
        """
        parts, whose = self._parts, inputs.scope(user, project, knowledge)
        notes = parse(Note, {"text": notes}, "note") if isinstance(notes, str) else notes
        listed = [notes] if isinstance(notes, Note) else notes
        if isinstance(whose, str):
            return await self._in_memory(editions.store, whose, listed, parts, progress, add=isinstance(notes, Note))
        return await self._in_memory(remembering.store, whose, listed, parts, progress)

    async def _in_memory(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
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
        """A page of what is remembered, newest first, with superseded facts marked. `limit` is at most 500.

        Args:
            document_id: Keep only the facts of that document.
            by_customer: The customer is asking. They get what they said and what was done for them, and not your notes.
        """
        asked = parse(_Paging, {"offset": offset, "limit": limit}, "cannot list them")
        whose = inputs.scope(user, project, knowledge)
        return await self._in_memory(
            browse.page, whose, asked.offset, asked.limit, document_id, by_customer, self._parts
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
        """Store `text` as the document's successor. The old one stays as history.

        Args:
            by_customer: The customer wrote it. They may correct only what they said, and it proves no entitlement.

        Raises:
            InputError: There is no such document, it is superseded already, or it is not the customer's to correct.
        """
        whose = inputs.scope(user, project, knowledge)
        return await self._in_memory(browse.correct, whose, document_id, text, by_customer, self._parts)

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
        """The memories that `ask` would use for a message.

        Args:
            history: The dialogue before it.
            walk: Whether to follow the links between facts. By default, as the policy says.
            as_of: Read memory as it was then.
            limit: The most facts to keep.
        """
        policy = self._parts.policy
        run = Run(inputs.context({"user": user, "project": project}, policy))
        asked = parse(_Recalling, {"history": history, "as_of": as_of, "limit": limit}, "cannot recall")
        dialogue = asked.history[max(0, len(asked.history) - policy.limits.dialogue_turns) :]
        request = Request(id="", thread_id="", message=inputs.text(message, policy), dialogue=dialogue)
        await self._in_memory(self._parts.outbox.deliver_all, run.scope)
        return await take_snapshot(request, run, self._parts, walk, asked.as_of, asked.limit)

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
        """Remove one document, or a whole scope, from memory, threads and the ledger. False: nothing was there.

        A correction takes the versions that it corrects with it. With `by_customer`, only the notes that the customer
        said can go: all of them, if no document is named.
        `erased_elsewhere` says that you have deleted the threads that an earlier call could not reach.

        Raises:
            ProviderError: Something is left. The message says what, and how to erase it.
        """
        whose = inputs.scope(user, project, knowledge)
        return await self._in_memory(browse.remove, whose, document_id, by_customer, erased_elsewhere, self.graph)

    @blocking
    async def recover(self) -> int:
        """Finish what a crash or an outage left undone, and say how many things that was. It also prunes old threads.

        Safe at any time and on every replica. Call it at start-up and every minute or so.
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
