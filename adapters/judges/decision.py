"""Uses Jev, or any LangChain decision model, as the judge."""

import random
import sys
import warnings
from collections.abc import Awaitable
from typing import Any

from langchain_core.runnables import Runnable

from hindgate.adapters.chat.invocation import innermost_model, invoke, run_or_defer
from hindgate.adapters.judges import question_text, windows
from hindgate.adapters.provider_errors import status_of, to_provider_error
from hindgate.core.errors import ConfigError, ProviderError
from hindgate.core.judging import QUESTION_KINDS, Assessment, Inquiry, Question, Roles, ThreeWay
from hindgate.core.runtime.waiting import sleep

# Jev takes 32,000 tokens of state, and JSON with ids has about two bytes to a token.
_JEV_BYTES = 60_000
_MOST_QUESTIONS = 64  # some decision models take no more in one request; Jev takes hundreds
_ATTEMPTS = 3
_LONGEST_WAIT_SECONDS = 5.0
_TEMPORARY_STATUSES = (429, 500, 502, 503, 504, 529)


class DecisionJudge:
    """A judge that puts an inquiry to a decision model: in one request, or several if need be."""

    kinds = QUESTION_KINDS

    def __init__(self, model: Runnable[Any, Any]) -> None:
        self._model = model
        self._is_jev = any(cls.__name__ == "TypeSafeClassifier" for cls in type(innermost_model(model)).__mro__)
        if self._is_jev:
            self.name = "jev"
            self._most_bytes = _JEV_BYTES
            self._most_questions = sys.maxsize
        else:
            self.name = "decision"
            self._most_bytes = sys.maxsize
            self._most_questions = _MOST_QUESTIONS

    def reads_all(self, inquiry: Inquiry) -> bool:
        """Return whether all of an inquiry's evidence fits in one request.

        Then each question is answered from all of it, and one question a sentence is enough.
        """
        return windows.fits(inquiry, self._most_bytes)

    def assess(self, inquiry: Inquiry) -> Assessment | Awaitable[Assessment]:
        """Answer an inquiry's questions, as an awaitable if the model can be awaited."""
        return run_or_defer(self._model, self._assess(inquiry))

    async def _assess(self, inquiry: Inquiry) -> Assessment:
        """Send an inquiry in as many requests as it needs, and combine each question's answers.

        Raises `ProviderError` if a request fails or leaves a question unanswered.
        """
        answers_by_position: list[list[windows.Answer]] = [[] for _ in inquiry.questions]
        tokens = 0
        for part, positions in windows.split(inquiry, self._most_bytes, self._most_questions):
            questions = self._model_questions(part)
            response = await self._send({"state": question_text.state(part), "questions": questions})
            if missing := questions.keys() - response.answers.keys():
                raise ProviderError("judge", f"its reply left {len(missing)} questions unanswered; check the judge")
            for position, question, name in zip(positions, part.questions, questions, strict=True):
                answers_by_position[position].append(_convert_answer(question, response.answers[name]))
            usage = dict(response.usage or {})
            tokens += (usage.get("input_tokens") or 0) + (usage.get("output_tokens") or 0)
        answers = tuple(map(windows.combine_answers, inquiry.questions, answers_by_position))
        return Assessment(judge=response.model, request_id=response.request_id, answers=answers, tokens=tokens)

    def _model_questions(self, inquiry: Inquiry) -> dict[str, Any]:
        """Return the questions by name, in the model's types: `Choice`, or `Noul` for yes or no."""
        types: Any
        if self._is_jev:
            from langchain_typesafe import types
        else:
            from langchain_core.decisions import types
        questions = {}
        for name, question in question_text.numbered(inquiry).items():
            instructions = question_text.instructions(question)
            if options := question_text.options(question, inquiry):
                questions[name] = types.Choice(instructions=instructions, criteria=options)
            else:
                questions[name] = types.Noul(instructions=instructions)
        return questions

    async def _send(self, request: dict[str, Any], attempt: int = 1) -> Any:
        """Return the model's response to a request, trying again after a temporary failure.

        Raises `ProviderError` for any other failure, or after the last attempt.
        """
        try:
            return await invoke(self._model, request)
        except Exception as error:
            if attempt == _ATTEMPTS or not _is_temporary(error):
                raise to_provider_error("judge", error, getattr(self._model, "base_url", None)) from error
            retry_after = float(getattr(error, "retry_after_ms", None) or 0) / 1000
        if retry_after:
            await sleep(min(_LONGEST_WAIT_SECONDS, retry_after))
        else:
            await sleep(random.uniform(0.1, 0.3) * attempt)
        return await self._send(request, attempt + 1)


def _is_temporary(error: Exception) -> bool:
    """Return whether a failure may pass: a rate limit, a server's error, or a failed connection."""
    status = status_of(error)
    if status is None:
        return isinstance(error, ConnectionError)
    return status in _TEMPORARY_STATUSES


def _convert_answer(question: Question, answer: Any) -> windows.Answer:
    """Convert a decision model's answer to ours: the chance of yes, `Roles` or a `ThreeWay`."""
    if answer.type == "noul":
        return float(answer.noul)
    if question.kind == "role":
        return Roles(chances=answer.probabilities)
    return ThreeWay.model_validate(answer.model_dump(include={"choice", "confidence", "probabilities"}))


def jev(url: str | None, key: str, model: str, timeout: float) -> DecisionJudge:
    """Return a judge that asks the hosted model Jev. Raises `ConfigError` without the extra.

    The URL and key are always passed, so that TYPESAFE_* variables cannot redirect a request.
    """
    try:
        from langchain_typesafe import TypeSafeClassifier
    except ImportError:
        raise ConfigError("the Jev judge needs an extra: install hindgate[jev]") from None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the class announces that it is in beta
        base_url = url or "https://api.typesafe.ai"
        return DecisionJudge(TypeSafeClassifier(base_url=base_url, api_key=key, model=model, timeout=timeout))
