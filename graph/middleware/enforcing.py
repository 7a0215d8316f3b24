"""One request, carried through the nodes as far as each step of the host allows.

The model step runs every node but `execute`, and stops when the host has calls to run or results to store. A tool
step runs `action_review` and `execute` for its own call. Between steps the case waits in the ledger.
"""

import itertools
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

from langchain.agents.middleware import ModelResponse
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langgraph.errors import GraphBubbleUp

from hindgate.adapters.tools import results as tool_results
from hindgate.core.actions import Action, Call
from hindgate.core.case import Case, Reply
from hindgate.core.errors import ConfigError, ProviderError
from hindgate.core.reviews import Effect
from hindgate.core.runtime.waiting import sql
from hindgate.core.values import Frozen, Json
from hindgate.graph import admission, tracing
from hindgate.graph.middleware import direct_results, history
from hindgate.graph.middleware.host_model import HostModel
from hindgate.graph.middleware.host_tools import Changed, HostCall
from hindgate.graph.middleware.steps import Position, Steps
from hindgate.graph.middleware.sub_agents.model_files import ModelFiles
from hindgate.nodes import audit_log
from hindgate.nodes.actions import effects
from hindgate.nodes.conversation.intake import Thread, intake
from hindgate.nodes.replies.delivery import send
from hindgate.nodes.run import Run
from hindgate.policies import routes
from hindgate.policies.actions import fates, receipts, repeats
from hindgate.policies.replies import reply_text
from hindgate.wiring.parts import Wiring

CALLING = ("action_review", "execute")
_OF_ONE_RUN = [name for name, field in Case.model_fields.items() if field.exclude]
_NOT_RUN = "This call was taken out or lost before it had a result."
_TOO_EARLY = "Give the answer once the other calls have their results."


class _Stored(Frozen):
    """A request between two steps: its position, and what its run knows."""

    case: Case
    of_one_run: Json
    next: str
    wrote: dict[str, Effect]
    carried: list[Call]
    waited: bool


@dataclass
class Driver:
    """`Agent`, when it is what runs the host. It has admitted the run, and is told how that goes."""

    run: Run
    progress: Callable[[str], object] | None = None
    ended: Position | None = None


class Enforcing:
    """One step of the host. `at` is None until the request has begun.

    Without `gated`, calls pass unchecked. `waited` says that its message came while another was being answered.
    """

    def __init__(
        self, run: Run, parts: Wiring, steps: Steps, driver: Driver | None, *, gated: bool, waited: bool
    ) -> None:
        self.run, self.parts, self._steps, self._driver, self._gated = run, parts, steps, driver, gated
        self._waited, self._handed_off = waited, False
        self.at: Position | None = None

    async def has_waited(self) -> bool:
        """Waits for any other request that has the thread."""
        if self._driver or not await sql(self.parts.ledger.threads.is_held, self.run.thread_id):
            return False
        async with admission.admitted(self.run, self.parts):
            return True

    @asynccontextmanager
    async def admitted(self) -> AsyncIterator[None]:
        """Holds the thread, and takes up the request where the last step left it."""
        run, ledger = self.run, self.parts.ledger
        async with nullcontext() if self._driver else admission.admitted(run, self.parts):
            run.hold.waited |= self._waited
            if stored := await self._stored():
                run.wrote, run.carried, run.hold.waited = stored.wrote | run.wrote, stored.carried, stored.waited
                self.at = Position(Case.model_validate({**dict(stored.case), **stored.of_one_run}), stored.next)
            before = self.at
            for needed, get in ((run.context.memory, self.parts.memory), (run.context.judge, self.parts.judge)):
                if needed:  # a first run installs the embedded services, which must not count against its deadline
                    await run.provider(get)
            run.deadline = time.monotonic() + self.parts.policy.limits.request_seconds
            yield
            await audit_log.flush(run, self.parts)
            if self.at and not self.at.reply:
                if self.at is not before:
                    await self._store(self.at)
                run.hold.goes_on = not (self._driver or self._handed_off)
            elif before:
                await sql(ledger.under_way.drop, run.name)

    async def _stored(self) -> _Stored | None:
        body = await sql(self.parts.ledger.under_way.load, self.run.name, self.run.scope)
        return _Stored.model_validate_json(body) if body else None

    async def before(self, id: str, messages: Sequence[BaseMessage]) -> list[str]:
        """The calls that were written before this one, and that the host has yet to make."""
        ids = (call["id"] for call in history.last_of_the_model(messages).tool_calls)
        earlier = list(itertools.takewhile(lambda each: each != id, ids))
        if not earlier or not (stored := await self._stored()) or stored.next not in CALLING:
            return []
        batch = history.batches(stored.case)[-1]
        waiting = {id for id, _, action in batch.calls() if action.status == "proposed"}
        return [each for each in earlier if each in waiting - batch.within(messages)[1].keys()]

    def ended_with(self, reply: Reply) -> Reply:
        """For a reply that no node sent."""
        if self._driver and self._driver.ended:
            self._driver.ended = replace(self._driver.ended, reply=reply)
        self.run.hold.told.clear()
        return reply

    async def _store(self, at: Position) -> None:
        run, of_one_run = self.run, {name: getattr(at.case, name) for name in _OF_ONE_RUN}
        known: Any = {"wrote": run.wrote, "carried": run.carried, "waited": run.hold.waited}
        body = _Stored(case=at.case, of_one_run=of_one_run, next=at.next, **known).model_dump_json()
        seconds = 3600 * self.parts.policy.limits.review_hours
        await sql(self.parts.ledger.under_way.save, run.name, run.scope, body, seconds)

    def _arrive(self, node: str, at: Position) -> Position:
        self.at = at
        if driver := self._driver:
            driver.ended = at
            if driver.progress:
                driver.progress(node)
        return at

    async def _step(self, at: Position, host: HostModel | HostCall | None = None) -> Position:
        """What the host's own model or tool raises reaches the host as it is, unless a receipt is due."""
        try:
            after = await self._steps.take(at, self.run, self.parts)
        except ProviderError:
            if host and host.raised:
                raise host.raised from host.raised.__cause__
            raise
        if isinstance(host, HostModel) and isinstance(host.raised, GraphBubbleUp):
            raise host.raised
        return self._arrive(at.next, after)

    async def model_step(self, model: HostModel, thread: Callable[[], Thread]) -> ModelResponse[Any]:
        messages = model.request.state["messages"]
        if self.at:
            at = await self._with_results(self.at, messages, closing=True)
        else:
            with tracing.node("intake", self.run):
                changes = (await intake(thread(), self.run, self.parts))[1]
            at = self._arrive("intake", self._steps.after("intake", changes["case"], changes))
        start, before = history.published(at.case), at.case.actions
        own: dict[str, AIMessage] = {}
        while not at.reply and not self._is_the_hosts_turn(at, start):
            model.case, node = at.case, at.next
            at = await self._step(at, model)
            at = self.at = replace(at, case=history.with_calls_written(at.case))
            if node == "worker" and model.response and not at.case.failure:
                files = ModelFiles(self.parts.ledger, self.run.scope, model.request.state)
                model.instructions = tuple([await sql(files.left_out_of_prompt, each) for each in model.instructions])
                at = self.at = self._after_the_model(at, model, own)
        owed = [] if at.reply and at.case.actions == before else history.batches(at.case)[start:]
        if at.reply:
            owed = [b for b in owed if any(a.status in ("executed", "failed", "unknown") for a in b.actions)]
        calls = history.ending_with(owed, messages, own, self.parts.policy, replying=bool(at.reply))
        if not at.reply:
            return ModelResponse(calls)
        last = model.released(at.reply, at.case) or ModelResponse[Any]([history.said(at.reply, at.case)])
        return ModelResponse([*calls, *last.result], last.structured_response)

    def _is_the_hosts_turn(self, at: Position, start: int) -> bool:
        """It runs the calls, and stores their results before the model is asked again."""
        if at.next == "worker":
            return len(history.batches(at.case)) > start
        return at.next == "execute" or (at.next == "action_review" and not self._gated)

    def _after_the_model(self, at: Position, model: HostModel, own: dict[str, AIMessage]) -> Position:
        request = at.case.request
        request = request.model_copy(update={"instructions": model.instructions or request.instructions})
        case = at.case.model_copy(update={"request": request})
        if at.next == "review":
            return Position(case, "review" if model.has_prose else "release")
        batch = history.batches(case)[-1]
        if not model.reply.invalid_tool_calls and [call["id"] for call in model.reply.tool_calls] == batch.ids:
            own[batch.message.id] = model.proposal()
        assert model.response
        for place, id in enumerate(batch.ids, batch.start):
            if answer := model.answered.get(id):
                why = tool_results.text_of(answer) if model.response.structured_response is None else _TOO_EARLY
                case = _with(case, place, status="failed", result=why, write=False)
        return Position(case, routes.after_result(case))

    async def _with_results(self, at: Position, messages: Sequence[BaseMessage], *, closing: bool) -> Position:
        """Take in what the host did with calls that never came to us. When `closing`, no call is still to come."""
        case = at.case
        if at.next not in CALLING:
            return at
        batch = history.batches(case)[-1]
        copy, results = batch.within(messages)
        if copy is None and self._gated:  # the host failed before it stored the calls, and is given them again
            return at
        made = {call["id"] for call in copy.tool_calls} if copy else set()
        for place, (id, _, action) in enumerate(batch.calls(), batch.start):
            if action.status == "proposed" and (closing or id in results or id not in made):
                case = _with(case, place, **await self._fate(action, results.get(id), case))
        if case is not at.case:
            at = self.at = Position(case, routes.after_result(case))
        return at

    async def _fate(self, action: Action, result: ToolMessage | None, case: Case) -> Json:
        """The ledger knows best, if the call was ours to make."""
        run, policy = self.run, self.parts.policy
        for effect in await effects.of_request(case, run, self.parts) if self._gated else ():
            if effect.call == action.call:
                run.wrote[effect.key] = effect
                return dict(action.became(repeats.action_of(effect)))
        text = tool_results.text_of(result) if result else _NOT_RUN
        return fates.of_other_call(action.call, text, result is not None and result.status != "error", policy)

    async def tool_step(self, host: HostCall, id: str, given: Call, messages: Sequence[BaseMessage]) -> Action | None:
        """The call as it stands afterwards. None: the request has no such call, or an earlier one has no result."""
        if not self.at or not history.batches(self.at.case):
            return None
        at = await self._with_results(self.at, messages, closing=False)
        if id not in (batch := history.batches(at.case)[-1]).ids:
            return None
        place = batch.start + batch.ids.index(id)

        def is_next(at: Position) -> bool:
            return at.next in CALLING and at.case.current_action is at.case.actions[place]

        def with_call(at: Position, call: Call) -> Position:
            """Other middleware has changed it, so it is checked anew."""
            return Position(_with(at.case, place, **dict(Action(call=call))), "action_review")

        if is_next(at) and given not in (at.case.actions[place].call, batch.message.calls[place - batch.start]):
            at = with_call(at, given)
        changes = 0
        while is_next(at) and not isinstance(host.raised, GraphBubbleUp):
            before, at = at, await self._step(at, host)
            if isinstance(changed := host.raised, Changed):
                if (changes := changes + 1) > 1:
                    raise ConfigError("middleware after HindgateMiddleware keeps changing a call; list that before it")
                at = self.at = with_call(before, changed.call)
                host.raised = None
            elif isinstance(host.raised, GraphBubbleUp):  # the host will take this step again, or has left for good
                self.at = replace(before, next="action_review")
                self.run.hold.told += [key for key, effect in self.run.wrote.items() if effect.call == given]
        self._handed_off = host.hands_off
        action = at.case.actions[place]
        return None if action.status == "proposed" and at.next in CALLING else action

    async def last_step(self, messages: Sequence[BaseMessage], *, direct: bool, reviewed: bool) -> list[BaseMessage]:
        """The host has ended with no reply of ours. Return the messages that the customer is still owed.

        `direct` says that the last calls were of tools that return directly, and `reviewed` that replies are checked.
        """
        if not self.at:
            return await self._unstarted() if self.run.continues else []
        at, last = await self._with_results(self.at, messages, closing=True), messages[-1]
        is_direct = direct and isinstance(last, ToolMessage)
        has_untold_write = any(action.key for action in at.case.actions) and not is_direct
        if at.next in ("hold", "receipt") or has_untold_write:
            at = await self._step(at if at.next == "hold" else replace(at, next="receipt"))
            return [history.said(at.reply, at.case)] if at.reply else []
        if isinstance(last, ToolMessage) and direct and reviewed and direct_results.has_words_of_a_model(last, at.case):
            at = await self._reviewed(last.text, at.case)
            if at.next != "release":
                at = await self._step(at)
                assert at.reply
                withheld = last.model_copy(update={"content": direct_results.WITHHELD, "artifact": None})
                return [withheld, history.said(at.reply, at.case)]
        before_the_last = at.case.model_copy(update={"actions": at.case.actions[:-1]})
        text = receipts.before(last.text, before_the_last, self.parts.policy.wording)
        reply = reply_text.reply(at.case, "answered", text, self.parts.policy)
        self._arrive("release", self._steps.after("release", at.case, await send(reply, at.case, self.run, self.parts)))
        return [history.said(reply, at.case)] if is_direct and reply.text != last.text else []

    async def _reviewed(self, draft: str, case: Case) -> Position:
        """Review a draft that cannot be revised, since the host's model has had its last step."""
        at = Position(case.model_copy(update={"draft": draft, "drafts": (*case.drafts, draft)}), "review")
        while at.next in ("review", "invariants"):
            at = await self._step(at)
        return replace(at, next="hold") if at.next == "worker" else at

    async def _unstarted(self) -> list[BaseMessage]:
        """Other middleware has ended the run that was to carry out a decision. The customer hears what became of it."""
        changes = (await intake(Thread(), self.run, self.parts))[1]
        at = self._arrive("intake", self._steps.after("intake", changes["case"], changes))
        if not at.reply:
            at = await self._step(at)
        if not at.reply:
            at = await self._step(at if at.next == "release" else replace(at, next="receipt"))
        return [history.said(at.reply, at.case)] if at.reply else []


def _with(case: Case, place: int, **changes: Any) -> Case:
    actions = (*case.actions[:place], case.actions[place].model_copy(update=changes), *case.actions[place + 1 :])
    return case.model_copy(update={"actions": actions})
