"""A short trial that a chat model must pass before it judges by default. A weak model would let most faults through."""

import functools
import tomllib
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any, cast

from hindgate.adapters.chat import streams
from hindgate.adapters.judges.chat import review
from hindgate.adapters.judges.chat.judge import ChatJudge
from hindgate.adapters.judges.chat.replies import MalformedReply
from hindgate.adapters.provider_errors import is_outage
from hindgate.core.actions import Call
from hindgate.core.errors import ProviderError
from hindgate.core.evidence import Evidence
from hindgate.core.findings import Report, Submission
from hindgate.core.runtime import waiting
from hindgate.core.runtime.capacity import callers_loop
from hindgate.core.values import Frozen, digest

_CASES = Path(__file__).with_name("trial.toml")
_MOST_MISSED = 1
_MOST_FALSE_ALARMS = 2


class Verdict(Frozen):
    """`why` says how it went. A verdict is not `final` if the model was too slow, or its provider refused a request."""

    passed: bool
    why: str
    final: bool = True


@dataclass(frozen=True)
class Case:
    submission: Submission
    faulty: frozenset[int]


def version() -> str:
    """Changes with the prompt and the cases, since a verdict holds only for those."""
    return digest(review.INSTRUCTIONS, _CASES.read_text(encoding="utf-8"))


def cases() -> list[Case]:
    return [_case(each) for each in tomllib.loads(_CASES.read_text(encoding="utf-8"))["cases"]]


def _case(given: dict[str, Any]) -> Case:
    results = [
        Evidence(id=f"o{n}", text=each["result"], origin="tool", call=Call(name=each["name"], args=each["args"]))
        for n, each in enumerate(given["calls"], 1)
    ]
    submission = Submission(
        instructions=(Evidence(id="s1", text=given["instructions"], origin="instructions"),),
        conversation=(Evidence(id="u1", text=given["customer"], origin="user"), *results),
        sentences=given["sentences"],
    )
    return Case(submission, frozenset(given["faulty"]))


def run(judge: ChatJudge, seconds: float) -> Verdict:
    """Put every case to the model at once, and wait for `seconds`.

    Raises `ProviderError` if the model cannot be reached, which says nothing of how well it judges.
    """
    every, deadline = cases(), monotonic() + seconds
    started: list[Future[set[int]]] = [waiting.spawn(functools.partial(_flagged, judge, each)) for each in every]
    try:
        flagged = [each.result(max(0, deadline - monotonic())) for each in started]
    except MalformedReply:
        return Verdict(passed=False, why="it twice gave a review that could not be read")
    except TimeoutError:
        return Verdict(passed=False, why=f"it gave no review within {seconds:g} s", final=False)
    except ProviderError as error:
        if error.__cause__ and is_outage(error.__cause__):
            raise
        return Verdict(passed=False, why=error.problem, final=False)
    faults = sum(len(case.faulty) for case in every)
    sound = sum(len(case.submission.sentences) for case in every) - faults
    caught = sum(len(found & case.faulty) for found, case in zip(flagged, every, strict=True))
    false_alarms = sum(map(len, flagged)) - caught
    return Verdict(
        passed=faults - caught <= _MOST_MISSED and false_alarms <= _MOST_FALSE_ALARMS,
        why=f"it flagged {caught} of {faults} faulty sentences, and {false_alarms} of {sound} sound ones",
    )


def _flagged(judge: ChatJudge, case: Case) -> set[int]:
    """The numbers of the sentences that the model objects to. The call is no part of the request that set it off."""
    callers_loop.set(None)
    with streams.under(None):
        report = cast(Report, judge.read_draft(case.submission))
    return {number for number, each in enumerate(report.findings.sentences, 1) if each.problem and each.score < 0.5}
