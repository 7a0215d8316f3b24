"""The local judge, which asks small models on the model server and needs no key.

Each question becomes a few texts for the models, and `answers.py` turns their scores into an
answer. The texts of all questions are sent together, in one request for each model. A few, such as
those to embed, are sent apart.
"""

import uuid
from collections import defaultdict
from typing import Any

from hindgate.adapters.judges.local.answers import Answerer, GroundedAnswer
from hindgate.adapters.judges.local.model_client import Job, ModelClient, Texts
from hindgate.adapters.judges.local.multilingual import MultilingualAnswerer, questions_not_in_english
from hindgate.adapters.judges.local.scores import Scores
from hindgate.core.judging import QUESTION_KINDS, Assessment, Inquiry, Question

# What each model is taken to say while the texts are being collected.
_NLI_PLACEHOLDER = [{"entailment": 0.0, "neutral": 0.0, "contradiction": 0.0}]
_PLACEHOLDERS: dict[Job, Any] = {
    "reader": 0.0,
    "ranker": [{"label_0": 0.0}],
    "roles": [{"talk": 0.0}],
    "multilingual_roles": [{"talk": 0.0}],
    "stances": [dict.fromkeys(("agrees", "restates", "specifies", "objects", "aside"), 0.0)],
    "lasting": [dict.fromkeys(("lasting", "forget"), 0.0)],
    "updates": [dict.fromkeys(("replaces", "adds"), 0.0)],
}


class LocalJudge:
    """A judge that answers every kind of question with small models on this machine."""

    name = "local"
    kinds = QUESTION_KINDS

    def __init__(self, models: ModelClient) -> None:
        self._models = models

    def assess(self, inquiry: Inquiry) -> Assessment:
        """Answer an inquiry's questions. The assessment names the versions of the models used."""
        not_in_english = questions_not_in_english(inquiry, self._models)
        inputs_by_job = self._collect_inputs(inquiry, not_in_english)
        results = {job: self._models.results(job, inputs) for job, inputs in inputs_by_job.items()}
        scores = Scores(lambda job, *texts: results[job][texts], self._models)
        answers = _answer_all(Answerer(inquiry, scores), not_in_english)

        jobs = set(inputs_by_job)
        if inquiry.draft:
            jobs.add("multilingual_roles" if not_in_english else "roles")
        versions = [version for job, version in sorted(self._models.versions.items()) if job in jobs]
        return Assessment(
            judge=f"local({', '.join(versions)})",
            request_id=uuid.uuid4().hex,
            answers=tuple(answer.value for answer in answers),
            grounds={index: answer.grounds for index, answer in enumerate(answers) if answer.grounds},
        )

    def _collect_inputs(self, inquiry: Inquiry, not_in_english: set[Question]) -> dict[Job, list[Texts]]:
        """Return the texts that each model must score to answer the inquiry, without repeats.

        They are found by a dry run, which answers every question from placeholder scores.
        """
        inputs: dict[Job, list[Texts]] = defaultdict(list)

        def collect(job: Job, *texts: str) -> Any:
            inputs[job].append(texts)
            return _PLACEHOLDERS.get(job, _NLI_PLACEHOLDER)

        _answer_all(Answerer(inquiry, Scores(collect, self._models), is_dry_run=True), not_in_english)
        return {job: list(dict.fromkeys(texts)) for job, texts in inputs.items()}


def _answer_all(english: Answerer, not_in_english: set[Question]) -> list[GroundedAnswer]:
    """Return the answer to each of the inquiry's questions, from the models that can read it."""
    multilingual = MultilingualAnswerer(english.inquiry, english.scores)
    return [
        multilingual.answer(question) if question in not_in_english else english.answer(question)
        for question in english.inquiry.questions
    ]
