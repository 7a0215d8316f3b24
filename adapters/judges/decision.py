"""Jev, or any LangChain decision model, as the judge: one request a round, unless that would be too large."""

import random
import sys
import warnings
from collections.abc import Awaitable
from typing import Any

from langchain_core.runnables import Runnable

from hindgate.adapters.chat.invocation import innermost, invoke, with_model
from hindgate.adapters.judges import question_text, windows
from hindgate.adapters.provider_errors import explained, status_of
from hindgate.core.errors import ConfigError, ProviderError
from hindgate.core.judging import QUESTION_KINDS, Assessment, Inquiry, Question, Roles, ThreeWay
from hindgate.core.runtime.waiting import sleep

_JEV_BYTES = 60_000  # Jev takes 32,000 tokens of state, and JSON with ids has about two bytes to a token
_MOST_QUESTIONS = 64  # some decision models take no more in one request; Jev takes hundreds
_ATTEMPTS = 3
_LONGEST_WAIT = 5.0
_PASSING = (429, 500, 502, 503, 504, 529)


class DecisionJudge:
    kinds = QUESTION_KINDS

    def __init__(self, model: Runnable[Any, Any]) -> None:
        self._model = model
        self._is_jev = any(cls.__name__ == "TypeSafeClassifier" for cls in type(innermost(model)).__mro__)
        self.name = "jev" if self._is_jev else "decision"
        self._window = _JEV_BYTES if self._is_jev else sys.maxsize
        self._most_questions = sys.maxsize if self._is_jev else _MOST_QUESTIONS

    def reads_all(self, inquiry: Inquiry) -> bool:
        """Whether each question is answered from all of this evidence. Then one question a sentence is enough."""
        return windows.fits(inquiry, self._window)

    def _questions(self, inquiry: Inquiry) -> dict[str, Any]:
        types: Any
        if self._is_jev:
            from langchain_typesafe import types
        else:
            from langchain_core.decisions import types
        return {
            f"q{number}": types.Choice(instructions=question_text.instructions(q), criteria=options)
            if (options := question_text.options(q, inquiry))
            else types.Noul(instructions=question_text.instructions(q))
            for number, q in enumerate(inquiry.questions, 1)
        }

    def assess(self, inquiry: Inquiry) -> Assessment | Awaitable[Assessment]:
        return with_model(self._model, self._assess(inquiry))

    async def _assess(self, inquiry: Inquiry) -> Assessment:
        answers: list[list[windows.Answer]] = [[] for _ in inquiry.questions]
        tokens = 0
        for part, places in windows.split(inquiry, self._window, self._most_questions):
            questions = self._questions(part)
            response = await self._response({"state": question_text.state(part), "questions": questions})
            if missing := questions.keys() - response.answers.keys():
                raise ProviderError("judge", f"its reply left {len(missing)} questions unanswered; check the judge")
            for place, question, name in zip(places, part.questions, questions, strict=True):
                answers[place].append(_answer(question, response.answers[name]))
            usage = dict(response.usage or {})
            tokens += (usage.get("input_tokens") or 0) + (usage.get("output_tokens") or 0)
        joined = tuple(map(windows.joined, inquiry.questions, answers))
        return Assessment(judge=response.model, request_id=response.request_id, answers=joined, tokens=tokens)

    async def _response(self, request: dict[str, Any], attempt: int = 1) -> Any:
        try:
            return await invoke(self._model, request)
        except Exception as error:
            status = status_of(error)
            if attempt == _ATTEMPTS or not (
                status in _PASSING or (status is None and isinstance(error, ConnectionError))
            ):
                raise explained("judge", error, getattr(self._model, "base_url", None)) from error
            asked = float(getattr(error, "retry_after_ms", None) or 0) / 1000
        await sleep(min(_LONGEST_WAIT, asked) or random.uniform(0.1, 0.3) * attempt)
        return await self._response(request, attempt + 1)


def _answer(question: Question, answer: Any) -> float | ThreeWay | Roles:
    if answer.type == "noul":
        return float(answer.noul)
    if question.kind == "role":
        return Roles(chances=answer.probabilities)
    return ThreeWay.model_validate(answer.model_dump(include={"choice", "confidence", "probabilities"}))


def jev(url: str | None, key: str, model: str, timeout: float) -> DecisionJudge:
    """The URL and key are always passed, so that TYPESAFE_* variables cannot redirect a request."""
    try:
        from langchain_typesafe import TypeSafeClassifier
    except ImportError:
        raise ConfigError("the Jev judge needs an extra: install hindgate[jev]") from None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the class announces that it is in beta
        base_url = url or "https://api.typesafe.ai"
        return DecisionJudge(TypeSafeClassifier(base_url=base_url, api_key=key, model=model, timeout=timeout))
