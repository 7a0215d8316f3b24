"""Make the checker's examples: a premise and a sentence, labelled with whether it follows.

The gate's own rules say which question a sentence raises, and the local judge's own code builds
the premise for it.
"""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hindgate.adapters.judges.local import premises
from hindgate.adapters.judges.local.nearness import Embed
from hindgate.adapters.judges.local.phrasing import masked
from hindgate.core import Evidence
from hindgate.policies.replies.narrow.reviewer import NarrowReviewer
from training import sources
from training.sources import Example
from training.statements import (
    LABEL_BY_VERDICT,
    Statement,
    build_draft,
    labelled,
    of_businesses,
    of_reply,
    said_alone,
    sample,
    values_by_key,
    with_other_states,
)

# The most examples that each source gives, since training takes time.
_MOST_FROM_TURNS = 4600
_MOST_FROM_BUSINESSES = 1100
_MOST_FROM_RECORDED = 1300
_MOST_FROM_DOCUMENTS = 260
_NOTE_CHARS = 400
_OTHER_NOTES = 2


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

    def _examples(self, statements: Iterable[Statement], held_back: bool = False) -> Iterator[Example]:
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
                    yield Example((premise.text, premise.sentence), (LABEL_BY_VERDICT[verdict],), held_back)

    def _from_turns(self) -> Iterator[Example]:
        """Yield examples of the good replies and the wrong sentences in `rows/replies/`."""
        statements: dict[bool, list[Statement]] = {False: [], True: []}  # by whether they are held back
        for turn in sources.read_turns():
            statements[turn.held_back] += labelled(build_draft(turn.messages, turn.reply), turn.good)
            statements[turn.held_back] += said_alone(turn.messages, turn.wrong)
        yield from self._examples(sample(statements[False], _MOST_FROM_TURNS))
        yield from self._examples(statements[True], held_back=True)

    def _from_businesses(self) -> Iterator[Example]:
        """Yield examples of some sentences of the invented businesses, and of all those in `rows/contrasts/`."""
        statements = of_businesses(business for business, _ in sources.read_businesses())
        yield from self._examples(sample(statements, _MOST_FROM_BUSINESSES))
        yield from self._examples(of_businesses(sources.read_contrasts()))

    def _from_recorded(self, replies: Sequence[sources.LabelledReply]) -> Iterator[Example]:
        """Yield examples of real sentences: each wrong one, and a sample of the distinct sound ones."""
        statements = [statement for reply in replies for statement in of_reply(reply)]
        sound = {masked(each.unit.text): each for each in statements if each.verdict == "supported"}
        yield from self._examples(each for each in statements if each.verdict != "supported")
        yield from self._examples(sample(list(sound.values()), _MOST_FROM_RECORDED))

    def _from_recorded_with_faults(self, replies: Sequence[sources.LabelledReply]) -> Iterator[Example]:
        """Yield sound real sentences made wrong: a report loses its write, and a state is changed in its record."""
        values = values_by_key(replies)
        for reply in replies:
            for statement in of_reply(reply):
                if statement.role == "action" and statement.verdict == "supported":
                    yield from self._without_writes(statement, reply.write_tools)
                elif state := reply.states.get(statement.unit.text):
                    for changed, line in with_other_states(statement, *state, values)[:1]:
                        yield from (example for example in self._examples([changed]) if line in example.texts[0])

    def _without_writes(self, report: Statement, write_tools: frozenset[str]) -> Iterator[Example]:
        """Yield the example of a report as if no tool that writes had run. There is none if none did."""
        evidence = [item for item in report.draft.raw_evidence if not (item.call and item.call.name in write_tools)]
        is_left_out = len(evidence) < len(report.draft.raw_evidence)
        if is_left_out and not any(item.call and item.call.name.startswith("transfer") for item in evidence):
            draft = replace(report.draft, raw_evidence=evidence)
            yield from self._examples([report._replace(draft=draft, verdict="unsupported")])

    def _from_recorded_policies(self, replies: Sequence[sources.LabelledReply]) -> Iterator[Example]:
        """Yield the sentences written about each recorded domain's policy, each in place of a random reply."""
        rng = random.Random(0)
        for domain, table in sources.read_tables("recorded"):
            domain_replies = [reply for reply in replies if reply.domain == domain]
            for sentence in sources.labelled_sentences(table["sentences"]):
                yield from self._examples(said_alone(rng.choice(domain_replies).messages, [sentence]))

    def _from_notes(self) -> Iterator[Example]:
        """Yield examples of sentences about a document, or about a few notes among some on other subjects."""
        rng = random.Random(0)
        tables = [*sources.read_tables("sentences"), *sources.read_tables("documents")]
        entries = [entry for _, table in tables for entry in table.get("notes", ())]
        notes = [entry for entry in entries if len(entry["facts"][0]) <= _NOTE_CHARS]
        cases = [(entry, verdict, text) for entry in entries for verdict in LABEL_BY_VERDICT for text in entry[verdict]]
        about_documents = sample([case for case in cases if case[0] not in notes], _MOST_FROM_DOCUMENTS)
        for entry, verdict, text in [*(case for case in cases if case[0] in notes), *about_documents]:
            facts = [*entry["facts"], *(other["facts"][0] for other in rng.sample(notes, rng.randint(0, _OTHER_NOTES)))]
            rng.shuffle(facts)
            memories = [Evidence(id=f"m{number}", text=fact) for number, fact in enumerate(facts, 1)]
            premise = premises.of_notes(text, memories, self.embed)
            yield Example((premise.text, premise.sentence), (LABEL_BY_VERDICT[verdict],), held_back=False)
