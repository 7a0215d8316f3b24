"""One logged conversation through the compiled graph, turn by turn."""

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
    """The graph with a worker that says what the log says, and tools that return what the log has."""

    def __init__(
        self,
        conversation: Conversation,
        tools: Mapping[str, Iterable[str]],
        policy: Policy,
        judge: Judge,
        ledger: SqlLedger,
    ) -> None:
        self._policy = stand_ins.policy_for(conversation, policy, tools)
        self._worker = ScriptedWorker()
        self._tools = [stand_ins.tool(name, arguments) for name, arguments in tools.items()]
        self._graph = self._build(judge, ledger)
        self.start_anew()

    def _build(self, judge: Judge, ledger: SqlLedger) -> CompiledStateGraph[Any, Any, Any, Any]:
        return build_graph(
            worker=self._worker,
            memory=ScriptedMemory(),
            judge=judge,
            tools=self._tools,
            policy=self._policy,
            ledger=ledger,
            checkpointer=InMemorySaver(serde=JsonPlusSerializer(allowed_msgpack_modules=checkpoints.STORED_TYPES)),
        )

    def start_anew(self) -> None:
        """Go on in a new thread. The next turn hands it the log so far as its history."""
        self._thread, self._turns_held = uuid.uuid4().hex, 0

    def review(self, moment: Moment) -> dict[str, Any]:
        """Replay one turn, and say what became of its reply.

        The `outcome` is `released`, `withheld`, `error` (a provider failed) or `refused` (it cannot be replayed).
        """
        try:
            turn = stand_ins.under_policy(moment.turn, self._policy)
            state = self._ask(moment, turn)
            verdict = _verdict(state, turn)
            on_the_thread = self._let_through(state)
        except HindgateError as error:
            outcome = "refused" if isinstance(error, InputError) else "error"
            verdict, on_the_thread = {"outcome": outcome, "reasons": ["ERROR"], "error": str(error)}, False
        if on_the_thread:
            self._turns_held = len(moment.earlier) + 1
        else:
            self.start_anew()
        return verdict

    def _ask(self, moment: Moment, turn: Turn) -> dict[str, Any]:
        self._worker.steps, self._worker.calls = [*map(stand_ins.proposal, turn.steps), turn.reply], []
        for tool in self._tools:
            tool.waiting = [each for each in turn.calls if each.call.name == tool.name]
        history = [message for earlier in moment.earlier[self._turns_held :] for message in earlier.messages]
        config: Any = {"configurable": {"thread_id": self._thread}}
        self._graph.invoke(
            {"messages": [*history, *turn.said]}, config, context={"user": self._thread, "memory": False}
        )
        while (state := self._state(config))["outcome"] == "confirm":  # a write that was done once already
            Agent(self._graph).settle(state["review_id"], "approve", self._thread)
        return state

    def _state(self, config: Any) -> dict[str, Any]:
        return self._graph.get_state(config).values

    def _let_through(self, state: Mapping[str, Any]) -> bool:
        """Whether the thread now has the reply. The customer did see it, so an operator approves a withheld one."""
        if state["draft"] is None:
            return False
        if state["outcome"] == "review":
            return Agent(self._graph).settle(state["review_id"], "approve", _OPERATOR).outcome == "answered"
        return not state["text"].endswith(self._policy.wording.clarify)


def _verdict(state: Mapping[str, Any], turn: Turn) -> dict[str, Any]:
    if state["draft"] is None and not state["actions"]:  # the preflight never let the worker speak
        return {"outcome": "withheld", "reasons": [f"PREFLIGHT_{verdicts.code(state['decisions'][-1].reasons)}"]}
    logged = ["executed" if each.done else "failed" for each in turn.calls]
    if state["draft"] is None or [action.status for action in state["actions"]] != logged:
        raise InputError("the graph did not give the calls the results that the log has")
    decisions = routes.on_this_draft(state["decisions"])
    withheld = gate.together(decisions) == "review"
    judged = [decision for decision in decisions if decision.judge != "rules"]
    return {
        "outcome": "withheld" if withheld else "released",
        "reasons": [reason for decision in decisions if decision.outcome == "review" for reason in decision.reasons],
        "claims": verdicts.failing(claim for decision in decisions for claim in decision.claims),
        **({"judge": judged[0].judge, "judge_ms": judged[0].elapsed_ms} if judged else {}),
    }
