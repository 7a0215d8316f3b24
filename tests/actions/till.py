"""A tiny domain. Its tools append a line for each run and never deduplicate, so only the gate can."""

import json
import os
import signal
from datetime import UTC, datetime, timedelta
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.tools import tool

from hindgate.adapters.ledger import SqlLedger, checkpoints
from hindgate.core import Actor, Call, Reply
from hindgate.graph import (
    Agent,
    HindgateMiddleware,
    ScriptedJudge,
    ScriptedMemory,
    ScriptedWorker,
    build_graph,
    load_policy,
)

OPERATOR = Actor(name="olga", role="operator")
ALICE = {"user": "alice"}
THREAD = {"configurable": {"thread_id": "t"}}
APPROVE = {"decisions": [{"type": "approve"}]}
DONE = "Happy to help."
BILLS = {"from": "a1", "cents": [*range(1, 9), 50, *range(100, 1200, 100), 1002, 1005, *range(1500, 10000, 500)]}
RULES = load_policy(Path(__file__).with_name("till.toml"))


def pay(cents=1000, **more):
    return Call(name="pay", args={"account": "a1", "cents": cents, **more})


PAY, LARGE = pay(), pay(6000)
TIP = Call(name="tip", args={"account": "a1", "cents": 100})
BALANCE = Call(name="balance", args={"account": "a1"})


def policy(**limits):
    return RULES.model_copy(update={"limits": RULES.limits.model_copy(update=limits)})


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def with_bill(load):
    """Return a loader whose record gives a call's arguments a source: `BILLS`, or for a test's own tool, its bill."""

    def load_with_bill(call, scope):
        record = load(call, scope)
        bills = BILLS if call.name in ("pay", "tip", "balance") else call.as_written.args
        return {**record, "bills": bills} if isinstance(record, dict) else record

    return load_with_bill


class Till:
    """The worker follows `steps`, then says DONE. `before` and `after` are called around an effect.

    Unless `billed` is false, the record lists `BILLS`. Any other payment needs the customer to name it.
    """

    def __init__(self, folder, url, *steps, hook=False, lease=10, billed=True, **options):
        self.file = folder / "payments.jsonl"
        self.file.touch()
        self.account = {"name": "Savings", "owner": "alice", "cents": 10000, "version": 1}
        self.before = self.after = lambda: None
        self.returns = None  # what a write gives, in place of "Paid 1000."
        self.ahead, self.reads = timedelta(), 0
        self.worker, self.memory = ScriptedWorker(*steps, *[DONE] * 200), ScriptedMemory()
        self.ledger = SqlLedger(url, lease_seconds=lease)
        self._records = with_bill(self._account_now) if billed else self._account_now
        defaults = {
            "worker": self.worker,
            "memory": self.memory,
            "judge": ScriptedJudge(),
            "tools": self._tools(hook),
            "records": self._records,
            "policy": RULES,
            "clock": lambda: datetime.now(UTC) + self.ahead,
        }
        if billed and steps and options.get("records"):
            options["records"] = with_bill(options["records"])
        self.graph = self._build(ledger=self.ledger, **defaults | options)
        self.agent = Agent(self.graph)

    _build = staticmethod(build_graph)

    def _account_now(self, call, scope):
        spent = sum(row["cents"] for row in self.rows)
        return {**self.account, "cents": self.account["cents"] - spent}

    def _tools(self, hook):
        def write(account: str, cents: int, idempotency_key: str, expected_version: str, acting_user: str):
            """Move money."""
            self.before()
            row = {"cents": cents, "key": idempotency_key, "version": expected_version, "user": acting_user}
            with self.file.open("a") as file:
                file.write(json.dumps(row) + "\n")
            self.after()
            return f"Paid {cents}." if self.returns is None else self.returns

        def balance(account: str):
            """Read the balance."""
            self.reads += 1
            return "Plenty."

        def reconcile(key):
            return next((f"Paid {row['cents']}." for row in self.rows if row["key"] == key), None)

        writes = [tool(name)(write) for name in ("pay", "tip", "unlisted")]
        for each in writes:
            each.metadata = {"reconcile": hook if callable(hook) else reconcile} if hook else None
        return [*writes, tool(balance)]

    def once_recorded(self, then):
        """Have `then` called as soon as a write's fate is in the ledger."""
        conclude = self.ledger.conclude
        self.ledger.conclude = lambda *args, **options: (conclude(*args, **options), then())

    @property
    def rows(self):
        return [json.loads(line) for line in self.file.read_text().splitlines()]

    @property
    def paid(self):
        return [row["cents"] for row in self.rows]

    @property
    def state(self):
        return self.graph.get_state(THREAD)

    @property
    def statuses(self):
        return [action.status for action in self.state.values["actions"]]

    @property
    def results(self):
        """The tool results in the worker's last prompt."""
        return [message.text for message in self.worker.calls[-1] if message.type == "tool"]

    def say(self, text="Pay my bill.", thread="t", user="alice"):
        return self.agent.ask(text, user=user, thread_id=thread)

    def invoke(self, input, config=THREAD, context=ALICE):
        return self.graph.invoke(input, config, context=context)

    def close(self):
        self.graph.checkpointer.conn.close()
        self.ledger.close()


class HostedTill(Till):
    """The same shop as an agent from `create_agent`, which customers call themselves."""

    def _build(self, worker, tools, ledger, others=(), **options):
        self.middleware = HindgateMiddleware(ledger=ledger, **options)
        listed = [each for each in tools if each.name != "unlisted"]
        saver = checkpoints.checkpointer(ledger.db)
        return create_agent(worker, listed, middleware=[self.middleware, *others], checkpointer=saver)

    @property
    def messages(self):
        return self.state.values["messages"]

    @property
    def statuses(self):
        calls = self.messages[-1].response_metadata["hindgate"]["calls"]
        return [call["status"].replace("waiting", "proposed") for call in calls]

    @property
    def results(self):
        return [f"[o{number}] {text}" for number, text in enumerate(super().results, 1)]

    def say(self, text="Pay my bill.", thread="t", user="alice", **context):
        state = self.invoke(
            {"messages": [("user", text)]}, {"configurable": {"thread_id": thread}}, {"user": user} | context
        )
        return Reply.model_validate({name: state[name] for name in Reply.model_fields})

    def invoke(self, input, config=THREAD, context=ALICE):
        """The agent's state, with the fields of its last reply."""
        state = self.graph.invoke(input, config, context=context, durability="sync")
        return state | state["messages"][-1].response_metadata.get("hindgate", {})
