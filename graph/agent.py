"""The graph as a service uses it: customers get a `Reply`, and never state, history or a draft."""

import asyncio
import contextvars
import functools
import uuid
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import structlog
from pydantic import PositiveInt

from hindgate.adapters.tools import is_json
from hindgate.core.actions import Action, Call
from hindgate.core.case import Case, Context, Reply, Request
from hindgate.core.errors import ConflictError, HindgateError, InputError
from hindgate.core.evidence import Note, Snapshot, Stored
from hindgate.core.reviews import Effect, Event, Review, Settlement
from hindgate.core.state import State
from hindgate.core.values import Actor, Frozen, Json, Scope, Time, Turn, digest, parse
from hindgate.core.waiting import spawn
from hindgate.graph import door, remembering, resuming
from hindgate.graph.build import build_graph
from hindgate.graph.gated import GatedGraph
from hindgate.nodes import checking, effects
from hindgate.nodes.hold import open_review
from hindgate.nodes.parts import Run
from hindgate.nodes.recall import take_snapshot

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


def _reply(state: State) -> Reply:
    request = state["request"]
    shown = {name: state.get(name) for name in ("outcome", "text", "review_id", "citations")}
    return Reply.model_validate({"request_id": request.id, "thread_id": request.thread_id, **shown})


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
    ) -> Reply:
        """Answer a message. A repeated `request_id` returns the stored reply, and runs nothing.

        `message` is text, or a list of content parts such as `{"type": "image_url", ...}`. It is always taken as
        the customer's own. `progress` is told the name of each node as it finishes.
        """
        if not isinstance(message, list | tuple):
            message = door.checked_message(cast(str, message), self._parts.policy)
        content = message if isinstance(message, str) else list(message)
        said = door.checked_messages([{"role": "user", "content": content}], self._parts.policy)
        given = {"user": user, "project": project, "agent": agent, "request_id": request_id}
        context = door.checked_context(given, self._parts.policy)
        asked = digest(message, thread_id, agent)
        if thread_id is None and request_id:
            thread_id = str(uuid.UUID(digest(context.scope.key, request_id)[:32]))
        with self._holding(context, thread_id, given=said) as run:
            if request_id and (stored := self._ledger.stored_reply(run.scope, request_id, asked)):
                return stored
            reply = _reply(self._run(run, progress))
            if request_id:
                self._ledger.store_reply(run.scope, request_id, asked, reply)
            return reply

    def act(self, tool: str, args: Json, *, user: str, project: str = "default", thread_id: str | None = None) -> Reply:
        """Put one call from your own code to the action gate. The reply's text is its result."""
        return _reply(self._act(tool, args, {"user": user, "project": project}, thread_id))

    def preview(self, tool: str, args: Json, *, user: str, project: str = "default") -> Action:
        """The exact checks alone: the verdict that a call would get now. Nothing runs or is recorded."""
        context = door.checked_context({"user": user, "project": project}, self._parts.policy)
        call = _call(tool, args)
        return checking.check(call, Run(context, context.scope), self._parts)

    def _act(self, tool: str, args: Json, context: Json, thread_id: str | None) -> State:
        call = _call(tool, args)
        checked = door.checked_context({**context, "request_id": uuid.uuid4().hex}, self._parts.policy)
        with self._holding(checked, thread_id, proposes=call) as run:
            return self._run(run)

    def settle(self, review_id: str, decision: str | Json | Settlement, actor: str | Actor) -> Reply:
        """Decide a review and carry its request on. The same decision again returns the same reply.

        `decision` is "approve", "reject" or a `Settlement`. A bare name as `actor` is a customer;
        an operator is `Actor(name=..., role="operator")`.
        """
        settlement = parse(Settlement, {"type": decision} if isinstance(decision, str) else decision, "decision")
        actor = parse(Actor, {"name": actor} if isinstance(actor, str) else actor, "actor")
        with self._continuing(self._ledger.review(review_id)) as run:
            review = resuming.record(self._ledger.review(review_id), settlement, actor, self._parts)
            return review.reply or _reply(self._run(run))

    def events(self, after: int = 0, *, limit: int = 100) -> list[Event]:
        """Reviews opened and settled, in order. Pass the last id that you handled."""
        return self._ledger.events(after, limit)

    def reviews(self, *, only_open: bool = True, limit: int | None = None) -> list[Review]:
        """For operators: a review holds the withheld draft."""
        self._expire()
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
        context = door.checked_context({"user": user, "project": project}, policy)
        asked = parse(_Recalling, {"history": history, "as_of": as_of, "limit": limit}, "cannot recall")
        dialogue = asked.history[max(0, len(asked.history) - policy.limits.dialogue_turns) :]
        request = Request(id="", thread_id="", message=door.checked_message(message, policy), dialogue=dialogue)
        return take_snapshot(request, Run(context, context.scope), self._parts, walk, asked.as_of, asked.limit)

    def forget(self, *, user: str, project: str = "default", document_id: str | None = None) -> bool:
        """Remove one document from memory, or a whole scope from everywhere. False: nothing was there."""
        scope, found = _scope(user, project), False
        if document_id is None:
            saver: Any = self.graph.checkpointer
            for thread_id in self._ledger.thread_ids(scope):
                found = True
                with self._ledger.hold_thread(thread_id, scope, self._parts.policy.limits.thread_wait_seconds):
                    if saver:
                        saver.delete_thread(thread_id)
            self._ledger.erase(scope)
        return self._parts.memory().forget(scope, document_id) or found

    def recover(self) -> int:
        """Finish what a crash or an outage left undone, and say how many things that was.

        Safe at any time and on every replica. Call it at start-up and every minute or so.
        """
        self._expire()
        self._ledger.drop_old_replies()
        done = 0
        for review in self._ledger.unfinished_reviews():
            with _logged(review.id), self._continuing(review, wait=False) as run:
                if self._ledger.review(review.id).reply is None and resuming.can_continue(review, self._parts):
                    self._run(run)
                    done += 1
        asked = {review.version for review in self._ledger.reviews() if review.kind == "effect"}
        for effect in self._ledger.unknown_effects():
            context = Context(user=effect.scope.user, project=effect.scope.project)
            if effect.key not in asked:
                with _logged(effect.key), self._holding(context, effect.thread_id, wait=False) as run:
                    self._reconcile(effect, run)
                    done += 1
        done += self._parts.deliver(1000)
        if bank := self._parts.governance:
            with _logged("governance"):
                bank.catch_up()
                bank.prune()
        return done

    aask = _awaitable(ask)
    aact = _awaitable(act)
    asettle = _awaitable(settle)
    aevents = _awaitable(events)
    aremember = _awaitable(remember)
    aforget = _awaitable(forget)

    def _reconcile(self, effect: Effect, run: Run) -> None:
        """An effect that no request is waiting on: ask the tool, or else an operator."""
        found = effects.after_crash(effect, run, self._parts)
        if found is not None and found.status == "unknown":
            request = Request(id=effect.key, thread_id=effect.thread_id, message=effect.call.name, only_act=True)
            action = Action(call=effect.call, status="unknown", description=effect.description, version=effect.key)
            open_review(Case(request=request, evidence=Snapshot.of([], "off"), actions=(action,)), run, self._parts)

    def _expire(self) -> None:
        for review in self._ledger.overdue_reviews(self._parts.clock()):
            with suppress(ConflictError):  # settled meanwhile
                self._ledger.settle(review.id, "expired", None, None)

    @contextmanager
    def _holding(self, context: Context, thread_id: str | None, wait: bool = True, **entry: Any) -> Iterator[Run]:
        thread_id = door.checked_thread(uuid.uuid4() if thread_id is None else thread_id)
        with self._ledger.hold_thread(thread_id, context.scope, wait * self._parts.policy.limits.thread_wait_seconds):
            yield Run(context, context.scope, thread_id, loop=_callers_loop.get(), **entry)

    def _continuing(self, review: Review, wait: bool = True) -> Any:
        context = Context(user=review.scope.user, project=review.scope.project)
        return self._holding(context, review.case.request.thread_id, wait, continues=review.id)

    def _run(self, run: Run, progress: Progress | None = None) -> State:
        state: Any = None
        for mode, chunk in self.graph.stream(door.shown(run.given), context=run, stream_mode=["values", "updates"]):
            if mode == "values":
                state = chunk
            elif progress and "__interrupt__" not in chunk:
                progress(next(iter(chunk)))
        return cast(State, state)


@contextmanager
def _logged(subject: str) -> Iterator[None]:
    """One thing that cannot be recovered now must not hold up the others."""
    try:
        yield
    except ConflictError:
        log.debug("recovery_busy", subject=subject)
    except HindgateError as error:
        log.warning("recovery_delayed", subject=subject, error=type(error).__name__)
