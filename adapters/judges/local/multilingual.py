"""How the local judge answers about a text that is not in English."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from hindgate.adapters.judges.local import context, phrasing
from hindgate.adapters.judges.local.answers import Answerer, GroundedAnswer
from hindgate.adapters.judges.local.model_client import Job, ModelClient, softmax
from hindgate.adapters.judges.local.scores import Scores
from hindgate.core.evidence import Evidence
from hindgate.core.judging import Grounds, Inquiry, Question
from hindgate.core.text.json_records import is_record
from hindgate.core.text.markdown import units
from hindgate.core.text.sentences import sentences, uncited

_MULTILINGUAL_JOBS: dict[Job, Job] = {
    "roles": "multilingual_roles",
    "nli": "multilingual_nli",
    "second_nli": "multilingual_nli",
}
_KINDS_ABOUT_THEIR_TEXT = ("role", "supports", "permits", "performed", "contradicts")
_KINDS_ABOUT_THE_MESSAGE = ("answerable", "requested", "holds")
_MESSAGES_READ = 3
_CHARS_READ = 200  # of a text, to tell its language
_EXPLAIN_BELOW = 0.7
_NEARLY_SURE = 0.8
_PIECE_CHARS = 300  # in Chinese that may be as many tokens, of the 512 that the model reads

PRIOR_LOG_ODDS = 1.6
"""Is added to the checker's logit for support, since far more of its training rows are wrong than of real sentences.

`training/README.md` says how it is chosen.
"""


def questions_not_in_english(inquiry: Inquiry, models: ModelClient) -> set[Question]:
    """Return the questions that the English models cannot answer.

    A short line such as "Total: 45 €" shows no language, so it goes with most of its draft.
    """
    text_kinds = (*_KINDS_ABOUT_THEIR_TEXT, "relevant") if inquiry.draft else _KINDS_ABOUT_THEIR_TEXT
    texts = [question.text for question in inquiry.questions if question.kind in text_kinds]
    draft_lines = [unit.text for unit in units(inquiry.draft or "") if unit.text] if texts else []
    messages = []
    if any(question.kind in _KINDS_ABOUT_THE_MESSAGE for question in inquiry.questions):
        messages = [*(turn.text for turn in inquiry.dialogue if turn.role == "user"), inquiry.message]
        messages = [message[:_CHARS_READ] for message in messages[-_MESSAGES_READ:]]
    chances = _chances_of_foreign([*texts, *draft_lines, *messages], models)

    def is_mostly_foreign(parts: Sequence[str]) -> bool:
        return sum(len(part) * (chances[part] - 0.5) for part in parts) > 0

    is_draft_foreign = is_mostly_foreign(draft_lines)
    is_message_foreign = is_mostly_foreign(messages)
    questions = set()
    for question in inquiry.questions:
        if question.kind in text_kinds:
            is_foreign = is_draft_foreign or chances[question.text] >= 0.5
        else:
            is_foreign = is_message_foreign and question.kind in _KINDS_ABOUT_THE_MESSAGE
        if is_foreign:
            questions.add(question)
    return questions


def _chances_of_foreign(texts: Sequence[str], models: ModelClient) -> dict[str, float]:
    """Return each text's chance of not being English, which the English role model gives as a role."""
    inputs = {text: (phrasing.masked(text),) for text in texts}
    results = models.results("roles", list(inputs.values()))
    return {text: max(softmax(window)["foreign"] for window in results[key]) for text, key in inputs.items()}


@dataclass(frozen=True)
class MultilingualAnswerer:
    """Answers the questions of one inquiry with the multilingual models."""

    inquiry: Inquiry
    scores: Scores

    def answer(self, question: Question) -> GroundedAnswer:
        """Return the answer to one of `questions_not_in_english`."""
        evidence = [item for item in self.inquiry.evidence if item.id in question.evidence]
        match question.kind:
            case "supports" | "permits" | "performed":
                return self._support(question, evidence)
            case "contradicts" if self.inquiry.draft and not question.advice:
                return GroundedAnswer(self._chance_contradicted(question, evidence))
            case "answerable":
                # The model that finds answers reads only English. So recall walks as far as it may, and
                # the preflight lets the question on to review, which stops a reply that has no support.
                return GroundedAnswer(0.0 if self.inquiry.stage == "recall" else 1.0)
            case "relevant":  # the ranker too reads only English, so a true reply is taken to be on the subject
                return GroundedAnswer(1.0)
            case _:
                return Answerer(self.inquiry, replace(self.scores, batched=self._by_multilingual)).answer(question)

    def _by_multilingual(self, job: Job, *texts: str) -> Any:
        """Return the raw result of the multilingual model that does this job."""
        return self.scores.batched(_MULTILINGUAL_JOBS.get(job, job), *texts)

    def _support(self, question: Question, evidence: Sequence[Evidence]) -> GroundedAnswer:
        """Return the chance that the evidence bears a sentence out, with its nearest lines if that is low."""
        sources = [self._without_claims(item) for item in evidence]
        chances, nearest_lines = self._check(question, sources)
        support = chances["entailment"]
        if support < 0.5 and question.kind != "performed":
            support = max(support, self._support_by_one_passage(question, sources))
        support = min(support, self._chance_figures_fit(question, evidence))
        if support < _EXPLAIN_BELOW and nearest_lines and question.kind != "performed":
            reason = f"the evidence does not say this; the nearest is: {nearest_lines}"
            return GroundedAnswer(support, Grounds(reason=reason))
        return GroundedAnswer(support)

    def _support_by_one_passage(self, question: Question, evidence: Sequence[Evidence]) -> float:
        """Return the chance that the nearest passage alone bears a sentence out. It is 0 unless nearly sure.

        This is a second look at a failing sentence, since other lines can confuse the checker.
        """
        client = self.scores.client
        pair = context.nearest_passage(question, evidence, client.embed_in_any_language)
        if pair is None or len(question.text) > _PIECE_CHARS:
            return 0.0
        support = softmax(client.results("multilingual_checker", [pair])[pair][0])["entailment"]
        return support if support > _NEARLY_SURE else 0.0

    def _without_claims(self, item: Evidence) -> Evidence:
        """Return a customer's words without the sentences that claim an approval or an entitlement.

        Those prove nothing. Any other evidence is returned as it is.
        """
        if not item.is_hearsay:
            return item
        inputs = [(sentence,) for sentence in sentences(item.text)]
        kinds = self.scores.client.results("lasting", inputs)
        kept = [texts[0] for texts in inputs if all(softmax(window)["steers"] < 0.5 for window in kinds[texts])]
        return item.model_copy(update={"text": " ".join(kept)})

    def _chance_figures_fit(self, question: Question, evidence: Sequence[Evidence]) -> float:
        """Return the chance that notes give a sentence's figures as it does. It is 1 if that is not at issue.

        The checker reads figures masked. Code ties a record's figure to its subject, but not a note's.
        """
        notes = [item.text for item in evidence if phrasing.is_prose(item)]
        has_figures = phrasing.masked(question.text) != question.text
        if question.kind != "supports" or not has_figures or not notes or any(map(is_record, evidence)):
            return 1.0
        return min(
            self.scores.nli(phrasing.excerpt(piece, notes), piece, "entailment", "multilingual_nli")
            for piece in textwrap.wrap(question.text, _PIECE_CHARS)
        )

    def _chance_contradicted(self, question: Question, records: Sequence[Evidence]) -> float:
        """Return the chance that the records go against a statement that a memory may support.

        Any other statement was read against the records when its support was asked. Talk is not
        read, since the checker was trained on none.
        """
        if not any(item.origin == "memory" for item in self.inquiry.evidence):
            return 0.0
        texts = (phrasing.masked(question.text),)
        roles = softmax(self.scores.client.results("multilingual_roles", [texts])[texts][0])
        if roles["talk"] >= 0.5:
            return 0.0
        chances, _ = self._check(question, records)
        return chances["contradiction"]

    def _check(self, question: Question, evidence: Sequence[Evidence]) -> tuple[dict[str, float], str]:
        """Return the checker's chances for a sentence, and the lines of evidence nearest to it.

        Of a very long sentence, the least supported piece counts.
        """
        premise = context.premise(question, evidence, self.scores.client.embed_in_any_language)
        lines, sentence = premise.pair
        readings = []
        for piece in textwrap.wrap(uncited(sentence), _PIECE_CHARS) or [sentence]:
            windows = self.scores.batched("multilingual_checker", lines, piece)
            chances = (softmax(logits | {"entailment": logits["entailment"] + PRIOR_LOG_ODDS}) for logits in windows)
            readings.append(max(chances, key=lambda window: window["entailment"]))
        return min(readings, key=lambda chances: chances["entailment"]), premise.lines
