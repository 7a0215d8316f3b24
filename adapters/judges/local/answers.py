"""How the local judge answers each kind of question, from its models' scores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from hindgate.adapters.judges.local import phrasing, requested
from hindgate.adapters.judges.local.model_client import Job
from hindgate.adapters.judges.local.scores import Scores
from hindgate.adapters.judges.local.support import GroundedAnswer, SupportReader, is_policy_or_record
from hindgate.adapters.judges.words import consent, learning
from hindgate.core.evidence import Evidence, without_questions
from hindgate.core.judging import Grounds, Inquiry, Question, Roles, ThreeWay
from hindgate.core.text import json_records

_NOTE_CHARS = 200
_READER_CHARS = 1500
_MESSAGES_READ = 12
_QUOTE_ABOVE = 0.3  # a constraint is quoted where it may fail the advice


@dataclass(frozen=True)
class Answerer:
    """Answers the questions of one inquiry."""

    inquiry: Inquiry
    scores: Scores

    def answer(self, question: Question) -> GroundedAnswer:
        """Return the answer to a question of any kind, from the evidence that it names."""
        evidence = self.inquiry.evidence_for(question)
        text = question.text
        scores = self.scores
        reader = SupportReader(self.inquiry, scores)
        match question.kind:
            case "role":
                return GroundedAnswer(Roles.model_validate({"chances": scores.roles(text)}))
            case "supports" | "permits":
                return reader.support(question)
            case "performed":
                return reader.performed(question)
            case "contradicts" if question.advice:
                return self._broken_constraint(text, evidence)
            case "contradicts" if self.inquiry.draft and any(map(json_records.is_record, evidence)):
                return reader.contradiction(question)
            case "contradicts":
                return GroundedAnswer(self._chance_contradicted(text, evidence))
            case "replaces":
                return GroundedAnswer(scores.update(evidence[0].text, text)["replaces"])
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
                return GroundedAnswer(self._chance_requested(text))
            case "consents":
                return GroundedAnswer(consent.chance(question, self.inquiry, scores.stances))
            case "holds":
                return GroundedAnswer(self._chance_true(phrasing.as_statement(text), evidence))
            case "choice":
                return GroundedAnswer(self._choose())

    def _broken_constraint(self, advice: str, constraints: Sequence[Evidence]) -> GroundedAnswer:
        """Return the chance that advice breaks one of the constraints, quoted if that may be so."""

        def chance_of_breaking(constraint: str, piece: str) -> float:
            # This takes knowledge of the world, of which the English model has much more.
            is_english = self.scores.is_english(constraint) and self.scores.is_english(self.inquiry.draft or advice)
            job: Job = "english_advice" if is_english else "advice"
            return self.scores.nli(phrasing.excerpt(piece, [constraint]), phrasing.as_wish(piece), "contradiction", job)

        pieces = phrasing.pieces(advice)
        chance, constraint = max(
            (chance_of_breaking(item.text, piece), item.text) for item in constraints for piece in pieces
        )
        return GroundedAnswer(chance, Grounds(quote=constraint) if chance > _QUOTE_ABOVE else None)

    def _chance_requested(self, description: str) -> float:
        """Return the chance that the user asked for the action that is described."""
        if requested.names_another_target(description, self.inquiry):
            return 0.0
        dialogue, wish = requested.pair(description, self.inquiry, self.scores.client.embed)
        return self.scores.nli(dialogue, wish, "entailment", "requests")

    def _chance_contradicted(self, statement: str, evidence: Sequence[Evidence]) -> float:
        """Return the chance that a statement goes against the evidence, read as prose."""
        texts = [phrasing.readable(item) for item in evidence]
        chance = max(
            self.scores.nli(phrasing.excerpt(piece, texts), piece, "contradiction")
            for piece in phrasing.pieces(statement)
        )
        if both_true := self._chances_both_true(statement, evidence):
            # The NLI model takes any two notes for rival accounts of one event, and overlooks a changed figure.
            return max(chance * (1 - min(both_true)), 1 - max(both_true))
        return chance

    def _chances_both_true(self, note: str, evidence: Sequence[Evidence]) -> list[float]:
        """Return the chance that a note and the one item of evidence only add to each other, in each order.

        There are none unless the preflight is comparing two short notes, whose order is not known here.
        """
        if self.inquiry.stage != "preflight" or len(evidence) != 1:
            return []
        other_note = evidence[0].text
        if not other_note or max(len(note), len(other_note)) > _NOTE_CHARS:
            return []
        return [self.scores.update(other_note, note)["adds"], self.scores.update(note, other_note)["adds"]]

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
        if self.inquiry.draft and not self.scores.is_english(message):
            return 1.0  # the ranker cannot tell, so a true reply is taken to be on the subject
        texts = [*map(phrasing.readable, evidence), text]
        passage = " ".join(phrasing.excerpt(message, [source]) for source in texts)
        relevance = self.scores.relevance(message, passage)
        # Any true statement answers a question with no subject, whatever the ranker finds.
        if self.inquiry.draft and self.scores.asks_for_everything(message):
            return 1.0
        return _sigmoid((relevance + 9) / 2)  # the odds are even at a logit of -9

    def _chance_answerable(self, texts: Sequence[str]) -> float:
        """Return the chance that the texts hold the answer to the user's message.

        The reader says whether an answer is there, and the ranker whether they are on the subject.
        """
        message = phrasing.standalone_message(self.inquiry)
        if not self.scores.is_english(message):
            # Neither can tell. So recall walks as far as it may, and the preflight lets the question on
            # to review, which stops a reply that has no support.
            return 0.0 if self.inquiry.stage == "recall" else 1.0
        passage = phrasing.excerpt(message, [phrasing.in_third_person(text) for text in texts], _READER_CHARS)
        margin = self.scores.answer_margin(message, passage)
        relevance = self.scores.relevance(message, passage)
        return _sigmoid((margin + relevance / 2) / 4.5)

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
            if item.origin in ("memory", "user") or is_policy_or_record(item)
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


def _sigmoid(logit: float) -> float:
    """Return the probability for a logit, which is clamped so that `exp` cannot overflow."""
    return 1 / (1 + math.exp(-max(-50, min(50, logit))))
