"""The local judge, which asks small models on the model server and needs no key.

Each question becomes a few texts for the models, and `answers.py` turns their scores into an
answer. Short texts, such as the sentences whose roles are asked, are sent together, in one request for
each model. A sentence with its evidence is sent alone, since a batch of long texts is no faster.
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

_READ_WITH_EVIDENCE = ("supports", "permits", "performed", "contradicts")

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
        results = {job: self._models.results(job, inputs) for job, inputs in self._collect_inputs(inquiry).items()}

        def result_of(job: Job, *texts: str) -> Any:
            """Return a result of the batch, or have the texts scored now."""
            if texts not in results.setdefault(job, {}):
                results[job] |= self._models.results(job, [texts])
            return results[job][texts]

        answerer = Answerer(inquiry, Scores(result_of, self._models))
        answers = [answerer.answer(question) for question in inquiry.questions]

        jobs = {*results, "roles"} if inquiry.draft else set(results)
        versions = [version for job, version in sorted(self._models.versions.items()) if job in jobs]
        return Assessment(
            judge=f"local({', '.join(versions)})",
            request_id=uuid.uuid4().hex,
            answers=tuple(answer.value for answer in answers),
            grounds={index: answer.grounds for index, answer in enumerate(answers) if answer.grounds},
        )

    def _collect_inputs(self, inquiry: Inquiry) -> dict[Job, list[Texts]]:
        """Return the texts that each model is to score in one batch, without repeats.

        They are found by a dry run, which answers the questions from placeholder scores.
        """
        inputs: dict[Job, list[Texts]] = defaultdict(list)

        def collect(job: Job, *texts: str) -> Any:
            inputs[job].append(texts)
            return _PLACEHOLDERS.get(job, _NLI_PLACEHOLDER)

        answerer = Answerer(inquiry, Scores(collect, self._models))
        for question in inquiry.questions:
            if question.advice or question.kind not in _READ_WITH_EVIDENCE:
                answerer.answer(question)
        return {job: list(dict.fromkeys(texts)) for job, texts in inputs.items()}
