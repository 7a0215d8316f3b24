"""Replays one logged conversation through the compiled graph, turn by turn."""

import uuid
from collections.abc import Iterable, Mapping
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph.state import CompiledStateGraph

from hindgate.adapters.ledger import SqlLedger, checkpoints
from hindgate.core import Actor, HindgateError, InputError
from hindgate.core.protocols import Judge
from hindgate.evals import verdicts
from hindgate.evals.conversations import stand_ins
from hindgate.evals.conversations.turns import Conversation, Moment, Turn
from hindgate.graph import Agent, Policy, ScriptedMemory, ScriptedWorker, build_graph
from hindgate.policies import routes
from hindgate.policies.replies import gate

_OPERATOR = Actor(name="replay", role="operator")


class Replay:
    """The graph with a worker and tools that say and return what one logged conversation has."""

    def __init__(
        self,
        conversation: Conversation,
        tools: Mapping[str, Iterable[str]],
        policy: Policy,
        judge: Judge,
        ledger: SqlLedger,
    ) -> None:
        """Build the graph for one conversation. `tools` has each tool's argument names."""
        self._policy = stand_ins.policy_for(conversation, policy, tools)
        self._worker = ScriptedWorker()
        self._tools = [stand_ins.build_tool(name, arguments) for name, arguments in tools.items()]
        self._graph = self._build(judge, ledger)
        self.start_new_thread()

    def start_new_thread(self) -> None:
        """Go on in a new thread. The next turn hands it the log so far as its history."""
        self._thread_id = uuid.uuid4().hex
        self._turns_on_thread = 0

    def review(self, moment: Moment) -> dict[str, Any]:
        """Replay one turn, and return what became of its reply: the `outcome`, and its `reasons`.

        The outcome is `released`, `withheld`, `error` (a provider failed) or `refused` (the turn
        cannot be replayed).
        """
        try:
            turn = stand_ins.with_unclear_writes_failed(moment.turn, self._policy)
            state = self._run_turn(moment, turn)
            result = _read_result(state, turn)
            reply_is_on_thread = self._put_reply_on_thread(state)
        except HindgateError as error:
            outcome = "refused" if isinstance(error, InputError) else "error"
            result = {"outcome": outcome, "reasons": ["ERROR"], "error": str(error)}
            reply_is_on_thread = False
        if reply_is_on_thread:
            self._turns_on_thread = len(moment.earlier) + 1
        else:
            self.start_new_thread()
        return result

    def _build(self, judge: Judge, ledger: SqlLedger) -> CompiledStateGraph[Any, Any, Any, Any]:
        """Return a graph with the stand-in worker and tools, no facts, and unsaved checkpoints."""
        serializer = JsonPlusSerializer(allowed_msgpack_modules=checkpoints.STORED_TYPES)
        return build_graph(
            worker=self._worker,
            memory=ScriptedMemory(),
            judge=judge,
            tools=self._tools,
            policy=self._policy,
            ledger=ledger,
            checkpointer=InMemorySaver(serde=serializer),
        )

    def _run_turn(self, moment: Moment, turn: Turn) -> dict[str, Any]:
        """Script the worker and the tools with the turn, run the graph, and return its final state.

        Those of the moment's earlier turns that the thread lacks are sent along as history.
        """
        self._worker.steps = [*map(stand_ins.worker_message, turn.steps), turn.reply]
        self._worker.calls = []
        for tool in self._tools:
            tool.expected_calls = [logged for logged in turn.calls if logged.call.name == tool.name]
        missing_turns = moment.earlier[self._turns_on_thread :]
        history = [message for earlier in missing_turns for message in earlier.messages]
        config: Any = {"configurable": {"thread_id": self._thread_id}}
        user = self._thread_id
        self._graph.invoke({"messages": [*history, *turn.said]}, config, context={"user": user, "memory": False})
        state = self._state(config)
        while state["outcome"] == "confirm":  # the gate asks before it repeats a write
            Agent(self._graph).settle(state["review_id"], "approve", user)
            state = self._state(config)
        return state

    def _state(self, config: Any) -> dict[str, Any]:
        return self._graph.get_state(config).values

    def _put_reply_on_thread(self, state: Mapping[str, Any]) -> bool:
        """Approve the turn's reply if it was withheld, and return whether the thread now has it.

        The real customer did see the reply, so the later turns need it in their history.
        """
        if state["draft"] is None:
            return False
        if state["outcome"] == "review":
            reply = Agent(self._graph).settle(state["review_id"], "approve", _OPERATOR)
            return reply.outcome == "answered"
        return not state["text"].endswith(self._policy.wording.clarify)


def _read_result(state: Mapping[str, Any], turn: Turn) -> dict[str, Any]:
    """Return whether a turn's reply was `released` or `withheld`, and why, from the graph's state.

    Raises:
        InputError: The turn's calls did not go as they did in the log.
    """
    if state["draft"] is None and not state["actions"]:  # the preflight never let the worker speak
        code = verdicts.first_reason_code(state["decisions"][-1].reasons)
        return {"outcome": "withheld", "reasons": [f"PREFLIGHT_{code}"]}
    logged_statuses = ["executed" if logged.done else "failed" for logged in turn.calls]
    if state["draft"] is None or [action.status for action in state["actions"]] != logged_statuses:
        raise InputError("the graph did not give the calls the results that the log has")

    decisions = routes.decisions_on_draft(state["decisions"])
    withholding = [decision for decision in decisions if decision.outcome == "review"]
    result: dict[str, Any] = {
        "outcome": "withheld" if gate.strictest_outcome(decisions) == "review" else "released",
        "reasons": [reason for decision in withholding for reason in decision.reasons],
        "claims": verdicts.failing_claims(claim for decision in decisions for claim in decision.claims),
    }
    judge_decisions = [decision for decision in decisions if decision.judge != "rules"]
    if judge_decisions:
        result["judge"] = judge_decisions[0].judge
        result["judge_ms"] = judge_decisions[0].elapsed_ms
    return result
