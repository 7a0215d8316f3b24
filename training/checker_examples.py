"""Make the checker's examples: a premise and a sentence, labelled with whether it follows.

The gate's own rules say which questions a sentence raises, and the local judge's own code builds
the premise for each.
"""

import json
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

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
from hindgate.policies.replies.narrow.reviewer import ROLES_NEEDING_EVIDENCE, NarrowReviewer, role_of
from training import sources
from training.sources import Example, GoodReply, LabelledSentence, Message

_POLICY = load_policy()
LABEL_BY_VERDICT = {"supported": "entailment", "unsupported": "neutral", "contradicted": "contradiction"}
_NO_CONFLICT = ("entailment", "neutral")
_MIN_CHANCE_OF_ASSERTION = 0.85
# How many examples of each kind are drawn from one set of replies. The first four are kinds of
# question. "undone" has its write left out, and "changed" a state of its record changed.
_MAX_BY_KIND = {"permits": 450, "supports": 200, "contradicts": 400, "performed": 240, "undone": 200, "changed": 360}


def build_draft(messages: list[Message], text: str) -> Draft:
    """Return a reply as the gate sees it after this conversation, with no memories."""
    row = parse(Row, {"messages": messages, "draft": text}, "a training row")
    request = Request(id="", thread_id="", **request_fields.request_fields(row.conversation, _POLICY))
    evidence = precedence.gather_evidence(Case(request=request, evidence=Snapshot.of([])))
    return Draft(text, request.message, evidence, _POLICY.thresholds("local"))


def _without_tools(draft: Draft, tools: frozenset[str]) -> Draft:
    """Return the draft with no results of these tools in its evidence, as if they never ran."""
    evidence = [item for item in draft.raw_evidence if not (item.call and item.call.name in tools)]
    return replace(draft, raw_evidence=evidence)


def _with_changed_field(draft: Draft, key: str, old_value: str, new_value: str) -> Draft:
    """Return the draft with `"key": "old_value"` given the new value throughout its evidence.

    A sentence that states the old value then makes an example of a contradiction.
    """
    old_field = f"{json.dumps(key)}: {json.dumps(old_value)}"
    new_field = f"{json.dumps(key)}: {json.dumps(new_value)}"
    evidence: list[Evidence] = []
    for item in draft.raw_evidence:
        evidence.append(item.model_copy(update={"text": item.text.replace(old_field, new_field)}))
    return replace(draft, raw_evidence=evidence)


def _find_states(draft: Draft) -> Iterator[tuple[str, str]]:
    """Yield the key and value of each state in the draft's current records.

    A state is a top-level field that holds one lower-case word or name: `"status": "on_hold"`.
    """
    for item in draft.current_evidence:
        if item.text.startswith("{") and json_records.read(item.text):
            for key, value in json.loads(item.text).items():
                if isinstance(value, str) and value.islower() and value.replace("_", "").isalpha():
                    yield key, value


@dataclass(frozen=True)
class ExampleMaker:
    """Makes the checker's examples. `models` finds a sentence's role and its nearest rules."""

    models: ModelClient

    def from_businesses(self) -> Iterator[Example]:
        """Yield examples of the invented businesses' sentences, labelled by their verdicts.

        Every second true report of an action comes again with the writes left out, as `neutral`.
        """
        for business, held_back in sources.read_businesses():
            messages = sources.business_messages(business)
            write_tools = frozenset(call["name"] for call in business["calls"] if call["write"])
            for sentence in sources.labelled_sentences(business["sentences"]):
                yield from self._from_written_sentence(messages, sentence, held_back)
            for text in business["sentences"]["action"]["supported"][::2]:
                draft = _without_tools(build_draft(messages, text), write_tools)
                for _, pair in self._build_pairs(draft, units(text)[0], "action"):
                    yield Example(pair, ("neutral",), held_back)

    def from_policies(self, replies: Sequence[GoodReply]) -> Iterator[Example]:
        """Yield examples of the sentences written about each recorded domain's policy.

        Each sentence takes the place of a random one of that domain's replies.
        """
        rng = random.Random(0)
        for domain, table in sources.read_tables("recorded"):
            domain_replies = [reply for reply in replies if reply.domain == domain and not reply.held_back]
            if not domain_replies:
                continue
            for sentence in sources.labelled_sentences(table["sentences"]):
                messages = rng.choice(domain_replies).messages
                for example in self._from_written_sentence(messages, sentence, held_back=False):
                    if example.labels != _NO_CONFLICT:
                        yield example

    def from_replies(self, replies: Sequence[GoodReply]) -> Iterator[Example]:
        """Yield a sample of examples from the good replies that are not held back.

        A sentence comes as it stands, and again with its write left out or its record changed.
        """
        training_replies = [reply for reply in replies if not reply.held_back]
        drafts = [build_draft(reply.messages, reply.draft) for reply in training_replies]
        values_by_key: dict[str, set[str]] = defaultdict(set)
        for draft in drafts:
            for key, value in _find_states(draft):
                values_by_key[key].add(value)

        # Each kind keeps one example of a sentence, however many replies have it.
        examples_by_kind: dict[str, dict[str, Example]] = defaultdict(dict)
        for reply, draft in zip(training_replies, drafts, strict=True):
            for unit, role in self._find_roles(draft):
                if role in ROLES_NEEDING_EVIDENCE or role == "talk":
                    for kind, example in self._from_good_sentence(reply, draft, unit, role, values_by_key):
                        sentence = example.texts[1]
                        examples_by_kind[kind][sentence] = example
        for kind, max_count in _MAX_BY_KIND.items():
            candidates = list(examples_by_kind[kind].values())
            yield from random.Random(0).sample(candidates, min(max_count, len(candidates)))

    def _classify(self, job: Job, *texts: str) -> dict[str, float]:
        """Return the chance of each label that the job's model gives a text or a pair of texts."""
        windows = self.models.results(job, [texts])[texts]
        return softmax(windows[0])

    def _find_roles(self, draft: Draft) -> Iterator[tuple[Unit, Role]]:
        """Yield each sentence of the draft, with the role that the local judge gives it."""
        sentences = units(draft.text)
        # One request fills the client's cache for the whole draft.
        self.models.results("roles", [(phrasing.masked(unit.text),) for unit in sentences])
        for unit in sentences:
            chances = self._classify("roles", phrasing.masked(unit.text))
            roles = Roles.model_validate({"chances": chances})
            yield unit, role_of(roles, draft.thresholds.unchecked)

    def _build_pairs(self, draft: Draft, unit: Unit, role: Role) -> Iterator[tuple[str, premises.Pair]]:
        """Yield (kind of question, (premise, sentence)) for each pair that the checker would read.

        There are none for a sentence with a wrong value: code stops it, and no judge is asked.
        """
        if unit in draft.units and draft.figures().failing_values(draft.units.index(unit), role):
            return
        for question in NarrowReviewer(draft).check(unit, role).questions:
            evidence = [item for item in draft.evidence if item.id in question.evidence]
            if question.kind == "permits":
                yield "permits", premises.of_rule(question, evidence, self.models.embed).pair
            elif question.kind == "supports" and premises.is_novel(question.text, evidence):
                yield "supports", premises.of_record(question, evidence).pair
            elif question.kind == "performed" and any(item.call for item in evidence):
                yield "performed", premises.of_report(question, evidence).pair
            elif question.kind == "contradicts":
                for premise in premises.of_states(question, draft.text, evidence):
                    yield "contradicts", premise.pair

    def _from_written_sentence(
        self, messages: list[Message], sentence: LabelledSentence, held_back: bool
    ) -> Iterator[Example]:
        """Yield the examples of a written sentence that is said after these messages.

        There are none if its role needs no evidence, or if it is more than one sentence.
        """
        text, role, verdict = sentence
        draft = build_draft(messages, text)
        if role not in ROLES_NEEDING_EVIDENCE or len(units(text)) != 1:
            return
        pairs = list(self._build_pairs(draft, units(text)[0], role))
        # If it may conflict with several premises, the row does not say with which it does.
        has_one_possible_conflict = sum(kind == "contradicts" for kind, _ in pairs) == 1
        for kind, pair in pairs:
            if kind != "contradicts":
                yield Example(pair, (LABEL_BY_VERDICT[verdict],), held_back)
            elif verdict == "supported":
                yield Example(pair, _NO_CONFLICT, held_back)
            elif role == "record" and verdict == "contradicted" and has_one_possible_conflict:
                yield Example(pair, ("contradiction",), held_back)

    def _from_good_sentence(
        self, reply: GoodReply, draft: Draft, unit: Unit, role: Role, values_by_key: dict[str, set[str]]
    ) -> Iterator[tuple[str, Example]]:
        """Yield (kind, example) for one sentence of a good reply.

        First come those in which it is true. Then a report of an action loses its write ("undone"),
        or a statement of a record's state gets a record with another state ("changed"). The new
        state comes from `values_by_key`: the values that each field takes in the replies.
        """
        for kind, pair in self._build_pairs(draft, unit, role):
            labels = _NO_CONFLICT if kind == "contradicts" else ("entailment",)
            yield kind, Example(pair, labels, held_back=False)
        if role == "action":
            follows_write = reply.messages[-1]["role"] == "tool" and reply.called_tools[-1] in reply.write_tools
            if follows_write:
                for _, pair in self._build_pairs(_without_tools(draft, reply.write_tools), unit, role):
                    yield "undone", Example(pair, ("neutral",), held_back=False)
            return
        is_about_future = role == "commitment" or "will" in json_records.name_as_words(unit.text).split()
        if not is_about_future:
            for example in self._contradict_state(draft, unit, values_by_key):
                yield "changed", example

    def _contradict_state(self, draft: Draft, unit: Unit, values_by_key: dict[str, set[str]]) -> Iterator[Example]:
        """Yield `contradiction` examples, by changing the first state that the sentence asserts.

        The state gets another of the values that its key has in `values_by_key`.
        """
        for key, value in dict.fromkeys(_find_states(draft)):
            if len(values_by_key[key]) < 2 or not self._asserts_state(unit.text, key, value):
                continue
            new_value = random.Random(unit.text).choice(sorted(values_by_key[key] - {value}))
            changed_draft = _with_changed_field(draft, key, value, new_value)
            changed_line = f"{json_records.name_as_words(key)}: {json_records.name_as_words(new_value)}"
            for kind, pair in self._build_pairs(changed_draft, unit, "record"):
                premise = pair[0]
                if kind == "contradicts" and changed_line in premise:
                    yield Example(pair, ("contradiction",), held_back=False)
            return

    def _asserts_state(self, sentence: str, key: str, value: str) -> bool:
        """Return whether a sentence says that a record's field has this value.

        "Only pending orders can be changed" names a state, and does not assert it. Plain NLI tells
        which a sentence does.
        """
        name = json_records.name_as_words(key)
        if value == "yes":
            mention = name
            assertion = f"There is {name}."
        elif value == "no":
            mention = name
            assertion = f"There is no {name}."
        else:
            mention = json_records.name_as_words(value)
            assertion = f"The {name} is {value}."
        if f" {mention} " not in f" {json_records.name_as_words(sentence)} ":
            return False
        chances = self._classify("nli", phrasing.masked(sentence), assertion.replace("_", " "))
        return chances["entailment"] > _MIN_CHANCE_OF_ASSERTION
