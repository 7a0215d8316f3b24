"""Make the checker's examples: a premise and a sentence, labelled with whether it follows.

The gate's own rules say which question a sentence raises, and the local judge's own code builds
the premise for it.
"""

import json
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

from hindgate.adapters.files.check_rows import Row
from hindgate.adapters.judges.local import premises
from hindgate.adapters.judges.local.nearness import Embed
from hindgate.adapters.judges.local.phrasing import masked
from hindgate.core import Evidence, Snapshot, parse
from hindgate.core.case import Case, Request
from hindgate.core.roles import Role
from hindgate.core.text.json_records import name_as_words
from hindgate.core.text.markdown import Unit
from hindgate.core.text.sentences import plain
from hindgate.graph import load_policy
from hindgate.policies.conversation import request_fields
from hindgate.policies.evidence import precedence
from hindgate.policies.replies.draft import Draft
from hindgate.policies.replies.narrow.reviewer import NarrowReviewer
from training import sources
from training.sources import Example, LabelledSentence, Message

Item = TypeVar("Item")

_POLICY = load_policy()
_LABEL_BY_VERDICT = {"supported": "entailment", "unsupported": "neutral", "contradicted": "contradiction"}
_CHECKED_ROLES = ("record", "rule", "action", "commitment")
# The role model errs. So some statements are read in the other's role, and some talk as a statement.
_MISTAKEN_ROLES: dict[str, Role] = {"record": "rule", "rule": "record", "talk": "commitment", "admission": "rule"}
_CHANCE_OF_A_MISTAKE = 0.12
_FEWEST_WORDS_OF_TALK = 7
# The most examples that each source gives, since training takes time.
_MOST_FROM_TURNS = 4300
_MOST_FROM_BUSINESSES = 1100
_MOST_FROM_RECORDED = 1300
_MOST_FROM_DOCUMENTS = 260
_NOTE_CHARS = 400
_OTHER_NOTES = 2


class _Statement(NamedTuple):
    """A labelled sentence in its draft, with the role in which it is read."""

    draft: Draft
    unit: Unit
    role: Role
    verdict: str


def _build_draft(messages: list[Message], text: str) -> Draft:
    """Return a reply as the gate sees it after this conversation, with no memories."""
    row = parse(Row, {"messages": messages, "draft": text}, "a training row")
    request = Request(id="", thread_id="", **request_fields.request_fields(row.conversation, _POLICY))
    evidence = precedence.gather_evidence(Case(request=request, evidence=Snapshot.of([])))
    return Draft(text, request.message, evidence, _POLICY.thresholds("local"))


def _statements(draft: Draft, sentences: Iterable[LabelledSentence]) -> Iterator[_Statement]:
    """Yield those of a draft's labelled sentences that the checker may be given."""
    units_by_text = {unit.text: unit for unit in draft.units}
    for sentence in sentences:
        unit = units_by_text.get(plain(sentence.text))
        if unit is None or sentence.verdict not in _LABEL_BY_VERDICT:
            continue
        is_mistaken = random.Random(sentence.text).random() < _CHANCE_OF_A_MISTAKE
        if sentence.role in _CHECKED_ROLES:
            role = _MISTAKEN_ROLES.get(sentence.role, sentence.role) if is_mistaken else sentence.role
            yield _Statement(draft, unit, cast(Role, role), sentence.verdict)
        elif is_mistaken and sentence.role in _MISTAKEN_ROLES and len(unit.text.split()) >= _FEWEST_WORDS_OF_TALK:
            yield _Statement(draft, unit, _MISTAKEN_ROLES[sentence.role], sentence.verdict)


def _said_alone(messages: list[Message], sentences: Iterable[LabelledSentence]) -> Iterator[_Statement]:
    """Yield the statements of sentences that are each a whole reply to these messages."""
    draft = _build_draft(messages, "Replaced below.")
    for sentence in sentences:
        yield from _statements(replace(draft, text=sentence.text), [sentence])


def _sample(items: Sequence[Item], most: int) -> list[Item]:
    """Return a fixed sample of at most so many items, in their own order."""
    return [items[index] for index in sorted(random.Random(0).sample(range(len(items)), min(most, len(items))))]


def _with_changed_field(draft: Draft, key: str, old_value: str, new_value: str) -> Draft:
    """Return the draft with `"key": "old_value"` given the new value throughout its evidence."""
    old_field, new_field = (f"{json.dumps(key)}: {json.dumps(value)}" for value in (old_value, new_value))
    evidence = [
        item.model_copy(update={"text": item.text.replace(old_field, new_field)}) for item in draft.raw_evidence
    ]
    return replace(draft, raw_evidence=evidence)


@dataclass(frozen=True)
class CheckerExamples:
    """Makes the checker's examples. `embed` finds the nearest lines."""

    embed: Embed

    def make(self, data: Path) -> list[Example]:
        """Return the examples from the rows and the data folder. Only some of `rows/replies/` are held back."""
        replies = sources.labelled_replies(data)
        examples = [
            *self._from_turns(),
            *self._from_businesses(),
            *self._from_recorded(replies),
            *self._from_recorded_with_faults(replies),
            *self._from_recorded_policies(replies),
            *self._from_notes(),
        ]
        return list(dict.fromkeys(examples))

    def _examples(self, statements: Iterable[_Statement], held_back: bool = False) -> Iterator[Example]:
        """Yield the example with which the gate would ask whether each statement is borne out.

        There is none if code passes or fails the sentence, and no model is asked.
        """
        for draft, unit, role, verdict in statements:
            if draft.figures().failing_values(draft.units.index(unit), role):
                continue
            for question in NarrowReviewer(draft).check(unit, role).questions[:1]:
                evidence = [item for item in draft.evidence if item.id in question.evidence]
                is_copied = question.kind == "supports" and premises.is_copied(question, draft.text, evidence)
                if question.kind != "contradicts" and not is_copied:
                    premise = premises.of_conversation(question, draft.text, evidence, self.embed)
                    yield Example((premise.text, premise.sentence), (_LABEL_BY_VERDICT[verdict],), held_back)

    def _from_turns(self) -> Iterator[Example]:
        """Yield examples of the good replies and the wrong sentences in `rows/replies/`."""
        statements: dict[bool, list[_Statement]] = {False: [], True: []}  # by whether they are held back
        for turn in sources.read_turns():
            statements[turn.held_back] += _statements(_build_draft(turn.messages, turn.reply), turn.good)
            statements[turn.held_back] += _said_alone(turn.messages, turn.wrong)
        yield from self._examples(_sample(statements[False], _MOST_FROM_TURNS))
        yield from self._examples(statements[True], held_back=True)

    def _from_businesses(self) -> Iterator[Example]:
        """Yield examples of the sentences in `rows/businesses/` and `rows/moments/`."""
        statements: list[_Statement] = []
        for business, _ in sources.read_businesses():
            sentences = sources.labelled_sentences(business["sentences"])
            statements += _said_alone(sources.business_messages(business), sentences)
        return self._examples(_sample(statements, _MOST_FROM_BUSINESSES))

    def _from_recorded(self, replies: Sequence[sources.LabelledReply]) -> Iterator[Example]:
        """Yield examples of real sentences: each wrong one, and a sample of the distinct sound ones."""
        statements = [
            statement
            for reply in replies
            for statement in _statements(_build_draft(reply.messages, reply.draft), reply.sentences)
        ]
        sound = {masked(each.unit.text): each for each in statements if each.verdict == "supported"}
        yield from self._examples(each for each in statements if each.verdict != "supported")
        yield from self._examples(_sample(list(sound.values()), _MOST_FROM_RECORDED))

    def _from_recorded_with_faults(self, replies: Sequence[sources.LabelledReply]) -> Iterator[Example]:
        """Yield sound real sentences made wrong: a report loses its write, and a state is changed in its record."""
        values_by_key: dict[str, set[str]] = defaultdict(set)
        for reply in replies:
            for key, value in reply.states.values():
                values_by_key[key].add(value)
        for reply in replies:
            draft = _build_draft(reply.messages, reply.draft)
            for statement in _statements(draft, reply.sentences):
                if statement.role == "action" and statement.verdict == "supported":
                    yield from self._without_writes(statement, reply.write_tools)
                elif state := reply.states.get(statement.unit.text):
                    yield from self._with_another_state(statement, *state, values_by_key[state[0]])

    def _without_writes(self, report: _Statement, write_tools: frozenset[str]) -> Iterator[Example]:
        """Yield the example of a report as if no tool that writes had run. There is none if none did."""
        evidence = [item for item in report.draft.raw_evidence if not (item.call and item.call.name in write_tools)]
        is_left_out = len(evidence) < len(report.draft.raw_evidence)
        if is_left_out and not any(item.call and item.call.name.startswith("transfer") for item in evidence):
            draft = replace(report.draft, raw_evidence=evidence)
            yield from self._examples([report._replace(draft=draft, verdict="unsupported")])

    def _with_another_state(self, statement: _Statement, key: str, value: str, values: set[str]) -> Iterator[Example]:
        """Yield the example of a statement whose record has another of the `values`, if its premise shows that."""
        if other_values := sorted(other for other in values if other.split()[0] != value.split()[0]):
            new_value = random.Random(statement.unit.text).choice(other_values)
            draft = _with_changed_field(statement.draft, key, value, new_value)
            changed_line = f"{name_as_words(key)}: {name_as_words(new_value)}"
            examples = self._examples([statement._replace(draft=draft, verdict="contradicted")])
            yield from (example for example in examples if changed_line in example.texts[0])

    def _from_recorded_policies(self, replies: Sequence[sources.LabelledReply]) -> Iterator[Example]:
        """Yield the sentences written about each recorded domain's policy, each in place of a random reply."""
        rng = random.Random(0)
        for domain, table in sources.read_tables("recorded"):
            domain_replies = [reply for reply in replies if reply.domain == domain]
            for sentence in sources.labelled_sentences(table["sentences"]):
                yield from self._examples(_said_alone(rng.choice(domain_replies).messages, [sentence]))

    def _from_notes(self) -> Iterator[Example]:
        """Yield examples of sentences about a document, or about a few notes among some on other subjects."""
        rng = random.Random(0)
        tables = [*sources.read_tables("sentences"), *sources.read_tables("documents")]
        entries = [entry for _, table in tables for entry in table.get("notes", ())]
        notes = [entry for entry in entries if len(entry["facts"][0]) <= _NOTE_CHARS]
        cases = [
            (entry, verdict, text) for entry in entries for verdict in _LABEL_BY_VERDICT for text in entry[verdict]
        ]
        about_documents = _sample([case for case in cases if case[0] not in notes], _MOST_FROM_DOCUMENTS)
        for entry, verdict, text in [*(case for case in cases if case[0] in notes), *about_documents]:
            facts = [*entry["facts"], *(other["facts"][0] for other in rng.sample(notes, rng.randint(0, _OTHER_NOTES)))]
            rng.shuffle(facts)
            memories = [Evidence(id=f"m{number}", text=fact) for number, fact in enumerate(facts, 1)]
            premise = premises.of_notes(text, memories, self.embed)
            yield Example((premise.text, premise.sentence), (_LABEL_BY_VERDICT[verdict],), held_back=False)
