"""Make the examples of the two multilingual adapters, which give a sentence its role and check it.

Most come from `rows/replies/`. English rows join them, since both bases carry much from one language to another.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hindgate.adapters.judges.local import context, phrasing
from hindgate.adapters.judges.local.model_client import ModelClient, softmax
from hindgate.core import Evidence, Question, Roles
from hindgate.core.roles import Role
from hindgate.core.text.markdown import Unit, units
from hindgate.policies.replies.draft import Draft
from hindgate.policies.replies.narrow.reviewer import ROLES_NEEDING_EVIDENCE, NarrowReviewer, role_of
from training import role_examples, sources
from training.checker_examples import LABEL_BY_VERDICT, build_draft
from training.sources import Example, GoodReply, LabelledSentence, Message

_ENGLISH_ROLE_EXAMPLES = 4500
_ENGLISH_BUSINESS_EXAMPLES = 900
_NOTE_EXAMPLES = 400
_RECORDED_REPLIES = 120
_OTHER_NOTES = 2


def roles(data: Path, replies: Sequence[GoodReply]) -> list[Example]:
    """Return the examples of `multilingual_roles`: every sentence written for it, and some English ones."""
    examples = {}
    for turn in sources.read_turns():
        for sentence in turn.sentences:
            example = role_examples.make_example(sentence.text, sentence.role, held_back=turn.held_back)
            examples[example.texts] = example
    for _, table in sources.read_tables("other_languages"):
        for sentence in sources.labelled_sentences(table):
            example = role_examples.make_example(sentence.text, sentence.role, held_back=False)
            examples[example.texts] = replace(example, held_back=sources.is_held_back(example.texts[0], one_in=10))
    english = [each for each in role_examples.examples(data, replies) if each.labels != ("foreign",)]
    return [*examples.values(), *_sample(english, _ENGLISH_ROLE_EXAMPLES)]


@dataclass(frozen=True)
class CheckerExamples:
    """Makes the examples of `multilingual_checker`. `models` finds the nearest lines, and sentences' roles."""

    models: ModelClient

    def make(self, replies: Sequence[GoodReply]) -> list[Example]:
        """Return all the examples. `replies` are the recorded ones."""
        examples: list[Example] = []
        for turn in sources.read_turns():
            for sentence in turn.sentences:
                examples += self._from_sentence(turn.messages, sentence, turn.held_back)

        english = [
            (sources.business_messages(business), sentence)
            for business, _ in sources.read_businesses()
            for sentence in sources.labelled_sentences(business["sentences"])
            if sentence.role in ROLES_NEEDING_EVIDENCE
        ]
        for messages, sentence in random.Random(0).sample(english, _ENGLISH_BUSINESS_EXAMPLES):
            examples += self._from_sentence(messages, sentence, held_back=False)
        return [*examples, *self._from_notes(), *self._from_recorded(replies)]

    def _from_sentence(self, messages: list[Message], sentence: LabelledSentence, held_back: bool) -> Iterator[Example]:
        """Yield the example of a written sentence that follows these messages, if the checker would read it."""
        draft = build_draft(messages, sentence.text)
        for role in ("record", "rule", "action", "commitment"):
            if role == sentence.role and len(draft.units) == 1:
                for pair in self._pairs(draft, draft.units[0], role):
                    yield Example(pair, (LABEL_BY_VERDICT[sentence.verdict],), held_back)

    def _from_notes(self) -> list[Example]:
        """Return examples of sentences about a few memories, among which are some on other subjects."""
        rng = random.Random(0)
        notes = [note for _, table in sources.read_tables("sentences") for note in table.get("notes", ())]
        cases = [(note, verdict, text) for note in notes for verdict in LABEL_BY_VERDICT for text in note[verdict]]
        examples = []
        for note, verdict, text in rng.sample(cases, min(len(cases), _NOTE_EXAMPLES)):
            others = [other["facts"][0] for other in rng.sample(notes, rng.randint(0, _OTHER_NOTES))]
            memories = [Evidence(id=f"m{n}", text=fact) for n, fact in enumerate([*note["facts"], *others], 1)]
            premise = context.premise(Question(kind="supports", text=text), memories, self.models.embed_in_any_language)
            examples.append(Example(premise.pair, (LABEL_BY_VERDICT[verdict],), held_back=False))
        return examples

    def _from_recorded(self, replies: Sequence[GoodReply]) -> Iterator[Example]:
        """Yield the statements of a sample of good replies, which show how loosely a true one may match its lines."""
        for reply in random.Random(0).sample([each for each in replies if not each.held_back], _RECORDED_REPLIES):
            draft = build_draft(reply.messages, reply.draft)
            inputs = {unit: (phrasing.masked(unit.text),) for unit in units(draft.text)}
            logits = self.models.results("roles", list(inputs.values()))
            for unit, texts in inputs.items():
                chances = Roles.model_validate({"chances": softmax(logits[texts][0])})
                role = role_of(chances, draft.thresholds.unchecked)
                if role in ROLES_NEEDING_EVIDENCE and unit in draft.units:
                    for pair in self._pairs(draft, unit, role):
                        yield Example(pair, ("entailment",), held_back=False)

    def _pairs(self, draft: Draft, unit: Unit, role: Role) -> Iterator[tuple[str, str]]:
        """Yield the (premise, sentence) with which the gate would ask whether a sentence is borne out.

        There is none if code fails the sentence, and no judge is asked.
        """
        if draft.figures().failing_values(draft.units.index(unit), role):
            return
        for question in NarrowReviewer(draft).check(unit, role).questions[:1]:
            if question.kind != "contradicts":
                evidence = [item for item in draft.evidence if item.id in question.evidence]
                yield context.premise(question, evidence, self.models.embed_in_any_language).pair


def _sample(examples: list[Example], count: int) -> list[Example]:
    """Return a fixed sample of the examples that are not held back."""
    return random.Random(0).sample([each for each in examples if not each.held_back], count)
