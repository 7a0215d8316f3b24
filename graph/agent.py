"""The graph as a service uses it: customers get a `Reply`, and never state, history or a draft."""

import asyncio
import contextvars
import functools
import uuid
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import structlog
from pydantic import PositiveInt

from hindgate.adapters.tools import is_json
from hindgate.core.actions import Action, Call
from hindgate.core.case import Context, Reply, Request
from hindgate.core.errors import ConflictError, HindgateError, InputError, ProviderError
from hindgate.core.evidence import Note, Snapshot, Stored
from hindgate.core.reviews import Event, Review, Settlement
from hindgate.core.state import State
from hindgate.core.values import Actor, Frozen, Json, Scope, Time, Turn, digest, parse
from hindgate.core.waiting import spawn
from hindgate.graph import admission, resuming
from hindgate.graph.build import build_graph
from hindgate.graph.compiled import GatedGraph
from hindgate.graph.upkeep import forgetting, recovery, remembering
from hindgate.nodes.recall import take_snapshot
from hindgate.nodes.shared import checking
from hindgate.nodes.shared.run import Run
from hindgate.policies.actions import receipts

P = ParamSpec("P")
T = TypeVar("T")
Progress = Callable[[str], object]

log = structlog.get_logger()
_callers_loop: contextvars.ContextVar[asyncio.AbstractEventLoop | None] = contextvars.ContextVar("loop", default=None)


def _awaitable(
    method: Callable[Concatenate["Agent", P], T],
) -> Callable[Concatenate["Agent", P], Awaitable[T]]:
    """The same method for async callers. Their async tools run on their own loop."""

    @functools.wraps(method)
    async def call(self: "Agent", /, *args: P.args, **kwargs: P.kwargs) -> T:
        loop = asyncio.get_running_loop()

        def run() -> T:
            _callers_loop.set(loop)
            return method(self, *args, **kwargs)

        return await asyncio.shield(asyncio.wrap_future(spawn(run)))

    return call


class _Recalling(Frozen):
    history: tuple[Turn, ...]
    as_of: Time | None
    limit: PositiveInt | None


def _scope(user: str, project: str) -> Scope:
    return parse(Scope, {"user": user, "project": project}, "scope")


def _call(tool: str, args: Json) -> Call:
    call = parse(Call, {"name": tool, "args": args}, "the call")
    if not is_json(dict(call)):
        raise InputError("the call's arguments must be plain JSON: text, 64-bit numbers, lists and dicts")
    return call


class Agent:
    """Runs a graph for customers, and settles its reviews.

    Args:
        graph: From `build_graph`. By default, one built from the settings.
    """

    def __init__(self, graph: GatedGraph | None = None) -> None:
        self.graph = build_graph() if graph is None else graph
        self._parts = self.graph._parts
        self._ledger = self._parts.ledger

    def ask(
        self,
        message: str | Sequence[str | Json],
        *,
        user: str,
        project: str = "default",
        thread_id: str | None = None,
        request_id: str | None = None,
        agent: str = "assistant",
        progress: Progress | None = None,
        by_operator: bool = False,
    ) -> Reply:
        """Answer a message. A repeated `request_id` returns the stored reply, and runs nothing.

        `message` is text, or a list of content parts such as `{"type": "image_url", ...}`. It is always taken as
        the customer's own. `progress` is told the name of each node as it finishes. `by_operator` says that an
        operator typed it for them, so that it can agree to nothing.
        """
        if not isinstance(message, list | tuple):
            message = admission.checked_message(cast(str, message), self._parts.policy)
        content = message if isinstance(message, str) else list(message)
        said = admission.checked_messages([{"role": "user", "content": content}], self._parts.policy)
        given = {"user": user, "project": project, "agent": agent, "request_id": request_id}
        context = admission.checked_context(given, self._parts.policy)
        asked = digest(message, thread_id, agent)
        return self._once(context, thread_id, asked, progress, given=said, by_operator=by_operator)

    def act(
        self,
        tool: str,
        args: Json,
        *,
        user: str,
        project: str = "default",
        thread_id: str | None = None,
        request_id: str | None = None,
    ) -> Reply:
        """Put one call from your own code to the action gate. The reply's text is its result.

        A repeated `request_id` returns the stored reply, and runs nothing.
        """
        call, given = _call(tool, args), {"user": user, "project": project, "request_id": request_id}
        context = admission.checked_context(given, self._parts.policy)
        return self._once(context, thread_id, digest(dict(call), thread_id), proposes=call)

    def preview(self, tool: str, args: Json, *, user: str, project: str = "default") -> Action:
        """The exact checks alone: the verdict that a call would get now. Nothing runs or is recorded."""
        context = admission.checked_context({"user": user, "project": project}, self._parts.policy)
        call = _call(tool, args)
        return checking.check(call, Run(context, context.scope), self._parts)

    def _act(self, tool: str, args: Json, context: Json, thread_id: str | None) -> State:
        checked = admission.checked_context(context, self._parts.policy)
        with admission.holding(checked, thread_id, self._parts, proposes=_call(tool, args)) as run:
            return self._run(run)

    def _recheck(self, review: Review) -> Action | None:
        """As `preview`, for the action that a review holds, on its thread."""
        if (action := review.action) is None:
            return None
        run = Run(Context(**dict(review.scope)), review.scope, review.case.request.thread_id)
        return checking.check(
            action.call, run, self._parts, checking.earlier(action.call, review.case, run, self._parts)
        )

    def settle(self, review_id: str, decision: str | Json | Settlement, actor: str | Actor) -> Reply:
        """Decide a review and carry its request on. The same decision again returns the same reply.

        `decision` is "approve", "reject" or a `Settlement`. A bare name as `actor` is a customer;
        an operator is `Actor(name=..., role="operator")`.
        """
        settlement = parse(Settlement, {"type": decision} if isinstance(decision, str) else decision, "decision")
        actor = parse(Actor, {"name": actor} if isinstance(actor, str) else actor, "actor")
        with admission.continuing(self._ledger.review(review_id), self._parts, loop=_callers_loop.get()) as run:
            review = resuming.record(self._ledger.review(review_id), settlement, actor, run, self._parts)
            return review.reply or self._reply(run)

    def events(self, after: int = 0, *, limit: int = 100) -> list[Event]:
        """Reviews opened and settled, in order. Pass the last id that you handled."""
        return self._ledger.events(after, limit)

    def reviews(self, *, only_open: bool = True, limit: int | None = None) -> list[Review]:
        """For operators: a review holds the withheld draft."""
        recovery.expire(self._parts)
        return self._ledger.reviews(only_open=only_open, limit=limit)

    def review(self, review_id: str) -> Review:
        return self._ledger.review(review_id)

    def remember(
        self,
        notes: str | Note | Sequence[Note],
        *,
        user: str,
        project: str = "default",
        progress: Callable[[int], object] | None = None,
    ) -> list[Stored]:
        """Retain notes, and say what each became. Raises if one became nothing."""
        scope = _scope(user, project)
        notes = parse(Note, {"text": notes}, "note") if isinstance(notes, str) else notes
        listed = [notes] if isinstance(notes, Note) else notes
        return remembering.remember(self._parts.memory(), scope, listed, self._parts.clock(), progress)

    def recall(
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
        """The snapshot that `ask` would use; with `as_of`, from memory as it was then."""
        policy = self._parts.policy
        context = admission.checked_context({"user": user, "project": project}, policy)
        asked = parse(_Recalling, {"history": history, "as_of": as_of, "limit": limit}, "cannot recall")
        dialogue = asked.history[max(0, len(asked.history) - policy.limits.dialogue_turns) :]
        request = Request(id="", thread_id="", message=admission.checked_message(message, policy), dialogue=dialogue)
        return take_snapshot(request, Run(context, context.scope), self._parts, walk, asked.as_of, asked.limit)

    def forget(self, *, user: str, project: str = "default", document_id: str | None = None) -> bool:
        """Remove one document, or a whole scope, from memory, threads and the ledger. False: nothing was there."""
        saver: Any = self.graph.checkpointer or None
        return forgetting.forget(_scope(user, project), document_id, saver, self._parts)

    def recover(self) -> int:
        """Finish what a crash or an outage left undone, and say how many things that was.

        Safe at any time and on every replica. Call it at start-up and every minute or so.
        """
        return recovery.recover(self._parts, self._run)

    aask = _awaitable(ask)
    aact = _awaitable(act)
    asettle = _awaitable(settle)
    aevents = _awaitable(events)
    aremember = _awaitable(remember)
    aforget = _awaitable(forget)

    def _once(
        self, context: Context, thread_id: str | None, asked: str, progress: Progress | None = None, **entry: Any
    ) -> Reply:
        """Run a request, unless its id has a reply already. `asked` is a digest of the request."""
        request_id = context.request_id
        if thread_id is None and request_id:
            thread_id = str(uuid.UUID(digest(context.scope.key, request_id)[:32]))
        with admission.holding(context, thread_id, self._parts, loop=_callers_loop.get(), **entry) as run:
            if request_id and (stored := self._ledger.stored_reply(run.scope, request_id, asked)):
                run.hold.told += receipts.keys(stored)
                return stored
            for review in self._ledger.thread_reviews(run.thread_id, only_open=True) if run.by_operator else ():
                if review.kind == "confirm" and self._parts.clock() < review.expires_at:
                    raise ConflictError(f"review {review.id} waits for the customer; an operator can only reject it")
            reply = self._reply(run, progress)
            if request_id:
                try:
                    self._ledger.store_reply(run.scope, request_id, asked, reply)
                except ProviderError:  # a retry carries on from the ledger, and recovery sends a receipt
                    run.hold.told.clear()
            return reply

    def _reply(self, run: Run, progress: Progress | None = None) -> Reply:
        """After a write there is always a reply, if need be with no database behind it."""
        try:
            state = self._run(run, progress)
        except HindgateError as error:
            if all(effect.status == "failed" for effect in run.wrote.values()):
                raise
            log.warning("receipt_sent", thread_id=run.thread_id, error=str(error))
            return receipts.of_effects(list(run.wrote.values()), self._parts.policy)
        shown = {name: state.get(name) for name in ("outcome", "text", "review_id", "citations", "calls")}
        return Reply.model_validate({"request_id": state["request"].id, "thread_id": run.thread_id, **shown})

    def _run(self, run: Run, progress: Progress | None = None) -> State:
        state: Any = None
        for mode, chunk in self.graph.stream(
            admission.shown(run.given), context=run, stream_mode=["values", "updates"]
        ):
            if mode == "values":
                state = chunk
            elif progress and "__interrupt__" not in chunk:
                progress(next(iter(chunk)))
        return cast(State, state)
