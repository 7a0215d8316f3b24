"""Sentences beside the premises that the local judge would read for them, with the verdict.

The gate's own rules say which questions a sentence raises, and the judge's own code builds each premise.
"""

import json
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from hindgate.adapters.files.check_rows import Row
from hindgate.adapters.judges.local import phrasing, premises
from hindgate.adapters.judges.local.model_client import Job, ModelClient, softmax
from hindgate.core import Evidence, Roles, Snapshot, parse
from hindgate.core.case import Case, Request
from hindgate.core.roles import Role
from hindgate.core.text import json_records
from hindgate.core.text.markdown import Unit, units
from hindgate.graph import load_policy
from hindgate.policies.conversation import request_fields
from hindgate.policies.evidence import precedence
from hindgate.policies.replies.draft import Draft
from hindgate.policies.replies.narrow.reviewer import STATED, NarrowReviewer, role_of
from training import sources
from training.sources import Example, Message, Recorded

_POLICY = load_policy()
_LABELS = {"supported": "entailment", "unsupported": "neutral", "contradicted": "contradiction"}
_NO_CONFLICT = ("entailment", "neutral")
_MOST_RECORDED = {"permits": 450, "supports": 200, "contradicts": 400, "performed": 240, "undone": 200, "changed": 360}


def _draft(messages: list[Message], text: str) -> Draft:
    row = parse(Row, {"messages": messages, "draft": text}, "a training row")
    request = Request(id="", thread_id="", **request_fields.request_fields(row.conversation, _POLICY))
    evidence = precedence.evidence(Case(request=request, evidence=Snapshot.of([])))
    return Draft(text, request.message, evidence, _POLICY.thresholds("local"))


def _without(draft: Draft, tools: frozenset[str]) -> Draft:
    """The same draft, had these tools never been called."""
    return replace(draft, given=[i for i in draft.given if not (i.call and i.call.name in tools)])


def _with_value(item: Evidence, key: str, old: Any, new: Any) -> Evidence:
    before, after = (json.dumps({key: value})[1:-1] for value in (old, new))
    return item.model_copy(update={"text": item.text.replace(before, after)})


def _states(draft: Draft) -> Iterator[tuple[str, str]]:
    """The top-level fields of its results that hold a word or two in lower case."""
    for item in draft.live:
        if item.text.startswith("{") and json_records.read(item.text):
            for key, value in json.loads(item.text).items():
                if isinstance(value, str) and value.islower() and value.replace("_", "").isalpha():
                    yield key, value


@dataclass(frozen=True)
class Maker:
    models: ModelClient

    def _chances(self, job: Job, *texts: str) -> dict[str, float]:
        return softmax(self.models.results(job, [texts])[texts][0])

    def _pairs(self, draft: Draft, unit: Unit, role: Role) -> Iterator[tuple[str, premises.Pair]]:
        if unit in draft.units and draft.figures().wrong(draft.units.index(unit), role):
            return  # code stops it, and no judge is asked
        for question in NarrowReviewer(draft).check(unit, role).questions:
            evidence = [item for item in draft.evidence if item.id in question.evidence]
            if question.kind == "permits":
                yield "permits", premises.of_rule(question, evidence, self.models.embed).pair
            elif question.kind == "supports" and premises.is_novel(question.text, evidence):
                yield "supports", premises.of_record(question, evidence).pair
            elif question.kind == "performed" and any(item.call for item in evidence):
                yield "performed", premises.of_report(question, evidence).pair
            elif question.kind == "contradicts":
                yield from (("contradicts", pair) for pair, _ in premises.of_states(question, draft.text, evidence))

    def _written(self, messages: list[Message], text: str, role: str, verdict: str, back: bool) -> Iterator[Example]:
        draft = _draft(messages, text)
        if role in STATED and len(units(text)) == 1:
            pairs = list(self._pairs(draft, units(text)[0], role))
            states = sum(kind == "contradicts" for kind, _ in pairs)  # of several, the row does not say which is wrong
            for kind, pair in pairs:
                if kind != "contradicts":
                    yield Example(pair, (_LABELS[verdict],), back)
                elif verdict == "supported":
                    yield Example(pair, _NO_CONFLICT, back)
                elif (role, verdict, states) == ("record", "contradicted", 1):
                    yield Example(pair, ("contradiction",), back)

    def businesses(self) -> Iterator[Example]:
        for business, back in sources.businesses():
            messages = sources.business_messages(business)
            writes = frozenset(call["name"] for call in business["calls"] if call["write"])
            for text, role, verdict in sources.labelled(business["sentences"]):
                yield from self._written(messages, text, role, verdict, back)
            for text in business["sentences"]["action"]["supported"][::2]:
                for _, pair in self._pairs(_without(_draft(messages, text), writes), units(text)[0], "action"):
                    yield Example(pair, ("neutral",), back)

    def about_policies(self, replies: Sequence[Recorded]) -> Iterator[Example]:
        """Written sentences, each at a random moment of a recorded conversation in its domain."""
        choose = random.Random(0).choice
        for domain, table in sources.tables("recorded"):
            if moments := [reply for reply in replies if reply.domain == domain and not reply.held_back]:
                for text, role, verdict in sources.labelled(table["sentences"]):
                    made = self._written(choose(moments).messages, text, role, verdict, False)
                    yield from (example for example in made if example.labels != _NO_CONFLICT)

    def conversations(self, replies: Sequence[Recorded]) -> Iterator[Example]:
        """Good replies as they stand, and again with their write left out or a state of their record changed."""
        usable = [(reply, _draft(reply.messages, reply.draft)) for reply in replies if not reply.held_back]
        rivals: dict[str, set[str]] = defaultdict(set)
        for key, value in (state for _, draft in usable for state in _states(draft)):
            rivals[key].add(value)
        found: dict[str, dict[str, Example]] = defaultdict(dict)
        for reply, draft in usable:
            self.models.results("roles", [(phrasing.masked(unit.text),) for unit in units(draft.text)])
            for unit in units(draft.text):
                chances = Roles.model_validate({"chances": self._chances("roles", phrasing.masked(unit.text))})
                role = role_of(chances, draft.thresholds.unchecked)
                if role in (*STATED, "talk"):
                    for kind, example in self._from_reply(reply, draft, unit, role, rivals):
                        found[kind][example.texts[1]] = example
        for kind, most in _MOST_RECORDED.items():
            yield from random.Random(0).sample(list(found[kind].values()), min(most, len(found[kind])))

    def _from_reply(
        self, reply: Recorded, draft: Draft, unit: Unit, role: Role, rivals: dict[str, set[str]]
    ) -> Iterator[tuple[str, Example]]:
        for kind, pair in self._pairs(draft, unit, role):
            yield kind, Example(pair, _NO_CONFLICT if kind == "contradicts" else ("entailment",), False)
        if role == "action":
            if reply.messages[-1]["role"] == "tool" and reply.tools[-1] in reply.writes:
                for _, pair in self._pairs(_without(draft, reply.writes), unit, role):
                    yield "undone", Example(pair, ("neutral",), False)
            return
        said = json_records.words(unit.text)
        if role == "commitment" or "will" in said.split():
            return
        for key, value in dict.fromkeys(_states(draft)):
            name, flag = json_records.words(key), value in ("yes", "no")
            if len(rivals[key]) > 1 and f" {name if flag else json_records.words(value)} " in f" {said} ":
                # "Only pending orders can be changed" names a state, and does not assert it. Plain NLI tells which.
                asserted = f"There is {'no ' * (value == 'no')}{name}." if flag else f"The {name} is {value}."
                if self._chances("nli", phrasing.masked(unit.text), asserted.replace("_", " "))["entailment"] > 0.85:
                    rival = random.Random(unit.text).choice(sorted(rivals[key] - {value}))
                    changed = replace(draft, given=[_with_value(i, key, value, rival) for i in draft.given])
                    for kind, pair in self._pairs(changed, unit, "record"):
                        if kind == "contradicts" and f"{name}: {json_records.words(rival)}" in pair[0]:
                            yield "changed", Example(pair, ("contradiction",), False)
                    return
