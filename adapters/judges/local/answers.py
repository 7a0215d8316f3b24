"""How the local judge answers each kind of question, from its models' scores."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hindgate.adapters.judges.local import phrasing, premises, prose, requested
from hindgate.adapters.judges.local.model_client import softmax
from hindgate.adapters.judges.local.scores import Scores
from hindgate.adapters.judges.words import consent, learning
from hindgate.core.evidence import Evidence, without_questions
from hindgate.core.judging import Grounds, Inquiry, Question, Roles, ThreeWay
from hindgate.core.text import json_records
from hindgate.core.text.sentences import closest, terms

_NOTE_CHARS = 200
_READER_CHARS = 1500
_MESSAGES_READ = 12
_ROLE_CHARS = 200  # instructions this short give a role, and no policy
_NEARLY_SURE = 0.8
# An answer comes with its grounds where it may fail the sentence.
_EXPLAIN_CONTRADICTION_ABOVE = 0.3
_EXPLAIN_SUPPORT_BELOW = 0.7
# The checker reads a few lines of much evidence, so its "neutral" is weak. This share of it counts
# as support.
_BENEFIT_OF_DOUBT = 0.45
# Most sentences that name a rival state are sound, so the chance of a contradiction is raised to
# this power, and to three times it for talk.
_STATE_EXPONENT = 2


class GroundedAnswer(NamedTuple):
    """The answer to one question, with the reason for it if there is one to give."""

    value: float | ThreeWay | Roles
    grounds: Grounds | None = None


@dataclass(frozen=True)
class Answerer:
    """Answers the questions of one inquiry.

    Attributes:
        is_dry_run: Whether the scores are placeholders, given only to learn which texts are needed.
    """

    inquiry: Inquiry
    scores: Scores
    is_dry_run: bool = False

    def answer(self, question: Question) -> GroundedAnswer:
        """Return the answer to a question of any kind, from the evidence that it names."""
        by_id = {item.id: item for item in self.inquiry.evidence}
        evidence = [by_id[id] for id in question.evidence if id in by_id]
        text = question.text
        scores = self.scores
        match question.kind:
            case "role":
                return GroundedAnswer(Roles.model_validate({"chances": scores.roles(text)}))
            case "supports" | "permits":
                return self._support(question, evidence)
            case "performed":
                return GroundedAnswer(self._chance_performed(question, evidence))
            case "contradicts" if question.advice:
                return self._broken_constraint(text, evidence)
            case "contradicts" if self.inquiry.draft and any(map(json_records.is_record, evidence)):
                return self._contradiction_of_records(question, self.inquiry.draft, evidence)
            case "contradicts":
                return GroundedAnswer(self._chance_contradicted(text, evidence))
            case "replaces":
                # A wrong yes withholds a true answer, so the model has to be sure.
                return GroundedAnswer(scores.update(evidence[0].text, text)["replaces"] ** 2)
            case "lasts":
                return GroundedAnswer(learning.chance_lasting(question, scores.lasting_kinds))
            case "forgets":
                chance = learning.chance_of_forgetting(question, self.inquiry, scores.lasting_kinds, scores.are_alike)
                return GroundedAnswer(chance)
            case "answerable":
                return GroundedAnswer(self._chance_answerable([phrasing.readable(item) for item in evidence]))
            case "relevant":
                return GroundedAnswer(self._chance_relevant(text, evidence))
            case "requested":
                return GroundedAnswer(requested.chance(text, self.inquiry, scores.entailment))
            case "consents":
                return GroundedAnswer(consent.chance(question, self.inquiry, scores.stances))
            case "holds":
                return GroundedAnswer(self._chance_true(phrasing.as_statement(text), evidence))
            case "choice":
                return GroundedAnswer(self._choose())

    def _support(self, question: Question, evidence: Sequence[Evidence]) -> GroundedAnswer:
        """Return the chance that the evidence supports the question's sentence.

        The NLI model reads it against the notes and documents if it is nearest to those, or if
        there is no policy or record. Otherwise the checker reads a rule, a promise, or a sentence
        with many words that the evidence lacks. Any other sentence gets 1.0.
        """
        sentence = question.text
        notes = [item for item in evidence if phrasing.is_prose(item)]
        records = [item for item in evidence if item not in notes and _is_policy_or_record(item)]
        if not records:
            others = [item for item in map(without_questions, evidence) if item not in notes]
            related = [item for item in others if phrasing.most_shared_terms(sentence, [item]) > 1]
            return GroundedAnswer(prose.chance_supported(sentence, [*notes, *related], self.scores.nli))
        if phrasing.most_shared_terms(sentence, notes) >= max(1, phrasing.most_shared_terms(sentence, records)):
            return GroundedAnswer(prose.chance_supported(sentence, notes, self.scores.nli))
        if question.kind == "permits":
            return self._support_by_checker(question, premises.of_rule(question, evidence, self.scores.client.embed))
        if premises.is_novel(sentence, evidence):
            return self._support_by_checker(question, premises.of_record(question, evidence))
        # Its values are compared in code, and its states by `contradicts`.
        return GroundedAnswer(1.0)

    def _support_by_checker(self, question: Question, premise: premises.Premise) -> GroundedAnswer:
        """Return the chance that a premise supports the question's sentence, with grounds if low.

        Part of the checker's doubt counts as support, except so far as the sentence is a promise.
        """
        chances = self.scores.check(premise.pair)
        promise_chance = self.scores.cached_roles(question.text)["commitment"]
        support = chances["entailment"] + _BENEFIT_OF_DOUBT * (1 - promise_chance) * chances["neutral"]
        if question.kind == "supports" and chances["contradiction"] < _NEARLY_SURE:
            # The nearest fields are often stray ones, so a weak contradiction is doubt too.
            support += _BENEFIT_OF_DOUBT * chances["contradiction"]
        if support < 0.5 and not self.is_dry_run:
            support = max(support, self._support_by_one_line(premise.pair))
        if support < _EXPLAIN_SUPPORT_BELOW and premise.lines:
            reason = f"the evidence does not say this; the nearest is: {premise.lines}"
            return GroundedAnswer(support, Grounds(reason=reason))
        return GroundedAnswer(support)

    def _support_by_one_line(self, pair: premises.Pair) -> float:
        """Return the chance that one line of a premise supports the sentence. 0 unless nearly sure.

        This is a second look at a failing sentence, since other lines can confuse the checker.
        """
        premise, sentence = pair
        lines = premise.split(". ")
        nearest_lines = [f"{lines[index].rstrip('.')}." for index in closest(sentence, lines, 2)]
        pairs = [(line, sentence[: phrasing.EXCERPT_CHARS]) for line in nearest_lines]
        results = self.scores.client.results("checker", pairs)
        support = max((softmax(windows[0])["entailment"] for windows in results.values()), default=0.0)
        was_read_whole = len(sentence) <= phrasing.EXCERPT_CHARS
        return support if support > _NEARLY_SURE and was_read_whole else 0.0

    def _chance_performed(self, question: Question, evidence: Sequence[Evidence]) -> float:
        """Return the chance that a call or a memory shows that the reported action was done."""
        results = [item for item in evidence if item.call]
        by_call = 0.0
        if results:
            by_call = self.scores.check(premises.of_report(question, results).pair)["entailment"]
        memories = [item for item in evidence if item.origin == "memory" and terms(item.text) & terms(question.text)]
        by_memory = prose.chance_supported(question.text, memories, self.scores.nli)
        return max(by_call, by_memory)

    def _broken_constraint(self, advice: str, constraints: Sequence[Evidence]) -> GroundedAnswer:
        """Return the chance that advice breaks one of the constraints, quoted if that may be so."""
        second_nli = functools.partial(self.scores.nli, job="second_nli")
        chance, constraint = max(
            (prose.chance_of_breaking(advice, item.text, self.scores.nli, second_nli), item.text)
            for item in constraints
        )
        if chance > _EXPLAIN_CONTRADICTION_ABOVE:
            return GroundedAnswer(chance, Grounds(quote=constraint))
        return GroundedAnswer(chance)

    def _contradiction_of_records(self, question: Question, draft: str, evidence: Sequence[Evidence]) -> GroundedAnswer:
        """Return the chance that a draft's sentence goes against a state in the current records."""
        contradictions = [
            (self.scores.check(premise.pair)["contradiction"], premise.lines)
            for premise in premises.of_states(question, draft, evidence)
        ]
        chance, lines = max(contradictions, default=(0.0, ""))
        talk_chance = self.scores.cached_roles(question.text)["talk"]
        chance **= _STATE_EXPONENT * (1 + 2 * talk_chance)
        if chance > _EXPLAIN_CONTRADICTION_ABOVE:
            return GroundedAnswer(chance, Grounds(reason=f"the current record has {lines}"))
        return GroundedAnswer(chance)

    def _chance_contradicted(self, statement: str, evidence: Sequence[Evidence]) -> float:
        """Return the chance that a statement goes against the evidence, read as prose."""
        texts = [phrasing.readable(item) for item in evidence]
        chance = max(
            self.scores.nli(phrasing.excerpt(piece, texts), piece, "contradiction")
            for piece in phrasing.pieces(statement)
        )
        return chance * (1 - self._chance_both_true(statement, evidence))

    def _chance_both_true(self, note: str, evidence: Sequence[Evidence]) -> float:
        """Return the chance that a note and the one item of evidence only add to each other.

        It is 0 unless the preflight is comparing two short notes. An NLI model takes any two notes
        for rival accounts of one event. Their order is not known here, so both orders are tried.
        """
        if self.inquiry.stage != "preflight" or len(evidence) != 1:
            return 0.0
        other_note = evidence[0].text
        if not other_note or max(len(note), len(other_note)) > _NOTE_CHARS:
            return 0.0
        return min(self.scores.update(other_note, note)["adds"], self.scores.update(note, other_note)["adds"])

    def _chance_true(self, statement: str, evidence: Sequence[Evidence]) -> float:
        """Return the chance that a statement about the conversation is true.

        It must follow from one of the customer's latest messages, or from the nearest lines of the
        memories and tool results.
        """
        messages = [item.text for item in evidence if item.origin == "user"][-_MESSAGES_READ:]
        sources = [f'The customer said: "{phrasing.excerpt(statement, [message])}"' for message in messages]
        other_texts = [phrasing.readable(item) for item in evidence if item.origin in ("memory", "tool")]
        if nearest_lines := phrasing.excerpt(statement, other_texts):
            sources.append(nearest_lines)
        return max((self.scores.entailment(source, statement) for source in sources), default=0.0)

    def _chance_relevant(self, text: str, evidence: Sequence[Evidence]) -> float:
        """Return the chance that a text, read after the evidence, bears on the user's message."""
        message = phrasing.standalone_message(self.inquiry)
        texts = [*map(phrasing.readable, evidence), text]
        passage = " ".join(phrasing.excerpt(message, [source]) for source in texts)
        relevance = self.scores.relevance(message, passage)
        # Any true statement answers a question with no subject, whatever the ranker finds.
        if self.inquiry.draft and self.scores.asks_for_everything(message):
            return 1.0
        return prose.sigmoid((relevance + 9) / 2)  # the odds are even at a logit of -9

    def _chance_answerable(self, texts: Sequence[str]) -> float:
        """Return the chance that the texts hold the answer to the user's message.

        The reader says whether an answer is there, and the ranker whether they are on the subject.
        """
        message = phrasing.standalone_message(self.inquiry)
        passage = phrasing.excerpt(message, [phrasing.in_third_person(text) for text in texts], _READER_CHARS)
        margin = self.scores.answer_margin(message, passage)
        relevance = self.scores.relevance(message, passage)
        return prose.sigmoid((margin + relevance / 2) / 4.5)

    def _choose(self) -> ThreeWay:
        """Choose to proceed, clarify or review, from all of the inquiry's evidence at once.

        This is the baseline's question. Small models cannot follow its instructions, so the answer
        is derived. With no draft, `proceed` is the chance that the evidence answers the message,
        and `clarify` is the rest. A draft is read by the NLI model, and its worst piece counts:
        entailment is `proceed`, neutral is `clarify`, and contradiction is `review`.

        The confidence is (3p - 1) / 2, as Jev defines it, where p is the likeliest choice's
        probability. So the baseline's threshold of 0.60 asks for a p of about 0.73.
        """
        sources = [
            without_questions(item)
            for item in self.inquiry.evidence
            if item.origin in ("memory", "user") or _is_policy_or_record(item)
        ]
        texts = [phrasing.readable(item) for item in sources if item.text]
        draft = self.inquiry.draft
        if draft is None:
            chance = self._chance_answerable(texts) if texts else 0.0
            return ThreeWay.likeliest({"proceed": chance, "clarify": 1 - chance, "review": 0.0})

        pieces = phrasing.pieces(draft)
        premise = phrasing.excerpt(draft, texts) or "Nothing is known."
        supported = min(self.scores.entailment(premise, piece) for piece in pieces)
        contradicted = max(self.scores.nli(premise, piece, "contradiction") for piece in pieces)
        contradicted = min(1 - supported, contradicted)
        neither = max(0.0, 1 - supported - contradicted)
        return ThreeWay.likeliest({"proceed": supported, "clarify": neither, "review": contradicted})


def _is_policy_or_record(item: Evidence) -> bool:
    """Return whether an item is a tool's result, a current JSON memory, or long instructions."""
    is_policy = item.origin == "instructions" and len(item.text) > _ROLE_CHARS
    return is_policy or json_records.is_record(item)
