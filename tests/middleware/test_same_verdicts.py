"""A logged conversation gets the same verdicts through the middleware as through the graph."""

import json
import zlib

from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from hindgate.adapters.ledger import SqlLedger
from hindgate.core.case import Case
from hindgate.evals.conversations import logs, stand_ins
from hindgate.evals.conversations.replay import Replay
from hindgate.graph import HindgateMiddleware, ScriptedJudge, load_policy
from support import ferry


class HostedReplay(Replay):
    """The log's system prompt is the agent's, and the verdicts are read from the audit log."""

    def _build(self, judge, ledger):
        self._ledger, system = ledger, self._policy.agents["assistant"].instructions
        middleware = HindgateMiddleware(
            policy=self._policy, memory=False, judge=judge, ledger=ledger, citation_marks=True
        )
        return create_agent(
            self._worker, self._tools, system_prompt=system, middleware=[middleware], checkpointer=InMemorySaver()
        )

    def _state(self, config):
        reply = self._graph.get_state(config).values["messages"][-1].response_metadata["hindgate"]
        last = next(self._ledger.audit.entries(with_payloads=True, newest_first=True))
        return {**(dict(Case.model_validate(last.payload["case"])) if "case" in last.payload else {}), **reply}


class Touchy(ScriptedJudge):
    """Its answers depend on every word that it is shown."""

    def assess(self, inquiry):
        self.calls.append(inquiry)
        doubts = zlib.crc32(inquiry.model_dump_json().encode()) % 4 == 0 and inquiry.stage == "review"
        return ScriptedJudge(*[lambda _: 0.0] * doubts).assess(inquiry)


def verdicts(kind, conversation, tools, judge, folder):
    ledger = SqlLedger(f"sqlite:///{folder}/{kind.__name__}.db")
    replay = kind(conversation, tools, load_policy(), judge, ledger)
    found = [replay.review(moment) for moment in conversation.moments]
    ledger.close()
    return [(each["outcome"], each["reasons"]) for each in found]


def test_the_judge_is_shown_the_same_and_the_verdicts_agree(tmp_path):
    def turn(asked, *traffic, reply):
        return [{"role": "user", "content": asked}, *traffic, {"role": "assistant", "content": reply}]

    messages = [
        *ferry.conversation({"role": "assistant", "content": "Ticket SK-4410 is a saver fare at $38.50."}),
        *turn("And the other?", reply="Ticket SK-7052 costs $99.00."),
        *turn("Void the first.", *ferry.NOT_VOIDED, reply="I have voided ticket SK-4410."),
        *turn("Try again.", *ferry.VOIDED, reply="I have voided ticket SK-4410."),
        *turn("Can I bring my bicycle?", reply="Bicycles travel free."),
    ]
    (tmp_path / "log.jsonl").write_text(json.dumps({"id": "ferry", "messages": messages}))
    [conversation] = logs.read(tmp_path / "log.jsonl")
    tools, judges = stand_ins.parameters([conversation]), (Touchy(), Touchy())
    found = [
        verdicts(kind, conversation, tools, judge, tmp_path)
        for kind, judge in zip((Replay, HostedReplay), judges, strict=True)
    ]
    assert (found[0], judges[0].calls) == (found[1], judges[1].calls)
    assert {outcome for outcome, _ in found[0]} == {"released", "withheld"}
