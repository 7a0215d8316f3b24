"""The local judge, which asks small models on the model server and needs no key.

Each question becomes a few texts for the models, and `answers.py` turns their scores into an
answer. The texts of all questions are sent together, in one request for each model. A few, such as
those to embed, are sent apart.
"""

import uuid
from collections import defaultdict
from typing import Any

from hindgate.adapters.judges.local.answers import Answerer
from hindgate.adapters.judges.local.model_client import Job, ModelClient, Texts
from hindgate.adapters.judges.local.scores import Scores
from hindgate.core.judging import QUESTION_KINDS, Assessment, Inquiry

# The languages that the smaller base, which gives the roles, was trained on.
_LANGUAGES = (
    "ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr ms my nl no pl pt "
    "ro ru sk sl sq sr sv th tr uk ur vi zh"
)

# What each model is taken to say while the texts are being collected.
_NLI_PLACEHOLDER = [{"entailment": 0.0, "neutral": 0.0, "contradiction": 0.0}]
_PLACEHOLDERS: dict[Job, Any] = {
    "reader": 0.0,
    "ranker": [{"label_0": 0.0}],
    "roles": [{"talk": 0.0}],
    "stances": [dict.fromkeys(("agrees", "restates", "specifies", "objects", "aside"), 0.0)],
    "lasting": [dict.fromkeys(("lasting", "forget"), 0.0)],
    "updates": [dict.fromkeys(("replaces", "adds"), 0.0)],
}


class LocalJudge:
    """A judge that answers every kind of question with small models on this machine."""

    name = "local"
    kinds = QUESTION_KINDS
    languages = frozenset(_LANGUAGES.split())

    def __init__(self, models: ModelClient) -> None:
        self._models = models

    def assess(self, inquiry: Inquiry) -> Assessment:
        """Answer an inquiry's questions. The assessment names the versions of the models used."""
        inputs_by_job = self._collect_inputs(inquiry)
        results = {job: self._models.results(job, inputs) for job, inputs in inputs_by_job.items()}

        def result_of(job: Job, *texts: str) -> Any:
            """Return a collected result. Lines that tie in nearness may be chosen anew, and are then scored now."""
            return results[job][texts] if texts in results.get(job, ()) else self._models.results(job, [texts])[texts]

        answerer = Answerer(inquiry, Scores(result_of, self._models))
        answers = [answerer.answer(question) for question in inquiry.questions]

        jobs = {*inputs_by_job, "roles"} if inquiry.draft else set(inputs_by_job)
        versions = [version for job, version in sorted(self._models.versions.items()) if job in jobs]
        return Assessment(
            judge=f"local({', '.join(versions)})",
            request_id=uuid.uuid4().hex,
            answers=tuple(answer.value for answer in answers),
            grounds={index: answer.grounds for index, answer in enumerate(answers) if answer.grounds},
        )

    def _collect_inputs(self, inquiry: Inquiry) -> dict[Job, list[Texts]]:
        """Return the texts that each model must score to answer the inquiry, without repeats.

        They are found by a dry run, which answers every question from placeholder scores.
        """
        inputs: dict[Job, list[Texts]] = defaultdict(list)

        def collect(job: Job, *texts: str) -> Any:
            inputs[job].append(texts)
            return _PLACEHOLDERS.get(job, _NLI_PLACEHOLDER)

        answerer = Answerer(inquiry, Scores(collect, self._models))
        for question in inquiry.questions:
            answerer.answer(question)
        return {job: list(dict.fromkeys(texts)) for job, texts in inputs.items()}
