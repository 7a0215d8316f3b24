"""Reads the raw results of the local judge's models as probabilities and scores."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from hindgate.adapters.judges.local import phrasing
from hindgate.adapters.judges.local.model_client import Job, ModelClient, softmax
from hindgate.adapters.judges.local.nearness import likeness
from hindgate.adapters.judges.words import consent

_BROAD_QUESTIONS = (
    "What do your records show?",
    "What do you know about me?",
    "What is in your notes?",
    "What do you remember?",
    "What information do you have stored?",
)
_BROAD_QUESTION_LIKENESS = 0.55
_SAME_SUBJECT_LIKENESS = 0.35
_WORD_MODEL_SHARE = 0.4
_SURE = 0.9
_LANGUAGE_CHARS = 200
_PIECE_CHARS = 300  # in Chinese that may be as many tokens, of the 512 that the model reads


def _pieces(sentence: str) -> list[str]:
    """Return a sentence as it is, or if it is too long for a model, in pieces."""
    return textwrap.wrap(sentence, _PIECE_CHARS) or [sentence]


@dataclass(frozen=True)
class Scores:
    """What each of the local models makes of a text, or of a pair of texts.

    Attributes:
        batched: From a job and its texts to the model's raw result. In a dry run, it only
            collects the texts for a batch.
        client: The model server, for what is asked at once, outside the batch.
    """

    batched: Callable[..., Any]
    client: ModelClient

    def nli(self, premise: str, hypothesis: str, label: str, job: Job = "nli") -> float:
        """Return an NLI label's probability, in the window of the premise where it is highest."""
        return max(softmax(window)[label] for window in self.batched(job, premise, hypothesis))

    def entailment(self, premise: str, hypothesis: str) -> float:
        """Return the NLI model's probability that the hypothesis follows from the premise."""
        return self.nli(premise, hypothesis, "entailment")

    def check(self, premise: str, sentence: str) -> dict[str, float]:
        """Return the checker's chances of entailment, neutral and contradiction for a sentence.

        Of a very long sentence, the least supported piece counts.
        """

        def chances_of(piece: str) -> dict[str, float]:
            return max(map(softmax, self.batched("checker", premise, piece)), key=itemgetter("entailment"))

        return min(map(chances_of, _pieces(sentence)), key=itemgetter("entailment"))

    def conflict(self, states: str, sentence: str) -> float:
        """Return the chance that a sentence, or some piece of a very long one, goes against a record's states."""
        return max(self.nli(states, piece, "contradiction", "states") for piece in _pieces(sentence))

    def roles(self, sentence: str) -> dict[str, float]:
        """Return the chance of each role for a draft's sentence. Of a long one, the window least like talk counts."""
        return min(map(softmax, self.batched("roles", phrasing.masked(sentence))), key=itemgetter("talk"))

    def is_plainly_talk(self, sentence: str) -> bool:
        """Return whether a draft's sentence surely asserts nothing. Its role is usually cached."""
        return self._at_once("roles", phrasing.masked(sentence))["talk"] >= _SURE

    def is_promise(self, sentence: str) -> bool:
        """Return whether a draft's sentence promises or offers something. Its role is usually cached."""
        return self._at_once("roles", phrasing.masked(sentence))["commitment"] >= 0.5

    def stances(self, sentence: str) -> dict[str, float]:
        """Return the chance of each stance, such as `agrees`, for a customer's sentence.

        The adapter and the word model make different mistakes. They are blended, so that either
        can withhold a consent.
        """
        windows = map(softmax, self.batched("stances", sentence))
        by_adapter = max(windows, key=itemgetter("objects"))
        by_words = consent.stances_by_words(sentence)
        return {
            stance: (1 - _WORD_MODEL_SHARE) * chance + _WORD_MODEL_SHARE * by_words[stance]
            for stance, chance in by_adapter.items()
        }

    def lasting_kinds(self, sentence: str) -> dict[str, float]:
        """Return the chance of each kind, such as `lasting` or `forget`, for a customer's sentence.

        Of a long sentence, the window that is least likely to be `lasting` counts.
        """
        windows = map(softmax, self.batched("lasting", sentence))
        return min(windows, key=itemgetter("lasting"))

    def claims_among(self, sentences: Sequence[str]) -> set[str]:
        """Return those of a customer's sentences that give an instruction, or claim an entitlement."""
        results = self.client.results("lasting", [(sentence,) for sentence in sentences])
        return {text for (text,), windows in results.items() if any(softmax(each)["steers"] >= 0.5 for each in windows)}

    def is_english(self, text: str) -> bool:
        """Return whether a text is in English, which is all that the reader and the ranker know."""
        return self._at_once("language", phrasing.masked(text[:_LANGUAGE_CHARS]))["english"] >= 0.5

    def update(self, earlier_note: str, later_note: str) -> dict[str, float]:
        """Return the chances that the later note `replaces` the earlier, or only `adds` to it."""
        most_chars = phrasing.EXCERPT_CHARS
        windows = self.batched("updates", earlier_note[:most_chars], later_note[:most_chars])
        return softmax(windows[0])

    def relevance(self, query: str, text: str) -> float:
        """Return the ranker's logit that the text is about the query, in its best window."""
        return float(max(window["label_0"] for window in self.batched("ranker", query, text)))

    def answer_margin(self, question: str, text: str) -> float:
        """Return by how much the reader prefers an answer found in the text to no answer."""
        return float(self.batched("reader", question, text))

    def are_alike(self, subject: str, note: str) -> bool:
        """Return whether a note is about the subject, going by their embeddings."""
        return likeness(*self.client.embed([subject, note])) > _SAME_SUBJECT_LIKENESS

    def asks_for_everything(self, question: str) -> bool:
        """Return whether a question has no subject, like "What do you know about me?"."""
        vector, *broad_vectors = self.client.embed([question, *_BROAD_QUESTIONS])
        return max(likeness(vector, broad) for broad in broad_vectors) > _BROAD_QUESTION_LIKENESS

    def _at_once(self, job: Job, text: str) -> dict[str, float]:
        """Return a classifier's chances for the start of a text, outside the batch."""
        return softmax(self.client.results(job, [(text,)])[(text,)][0])
