"""A short trial that a chat model must pass before it judges by default.

A weak model would let most faults through.
"""

import functools
import tomllib
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any, cast

from hindgate.adapters.chat import streams
from hindgate.adapters.judges.chat import review
from hindgate.adapters.judges.chat.json_model import MalformedReply
from hindgate.adapters.judges.chat.judge import ChatJudge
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
    """How a model did in the trial.

    Attributes:
        why: What happened, in words for the user.
        final: False if the model was too slow or its provider refused a request, so that another
            trial may end differently.
    """

    passed: bool
    why: str
    final: bool = True


@dataclass(frozen=True)
class Case:
    """A draft with its evidence, and the numbers of its faulty sentences, counted from 1."""

    submission: Submission
    faulty: frozenset[int]


def version() -> str:
    """Return a digest of the review prompt and the cases. A verdict holds only for those."""
    return digest(review.INSTRUCTIONS, _CASES.read_text(encoding="utf-8"))


def cases() -> list[Case]:
    """Return the trial's cases, read from trial.toml."""
    tables = tomllib.loads(_CASES.read_text(encoding="utf-8"))["cases"]
    return [_parse_case(table) for table in tables]


def _parse_case(table: dict[str, Any]) -> Case:
    """Return the case that one `[[cases]]` table of trial.toml describes."""
    results = []
    for number, entry in enumerate(table["calls"], 1):
        call = Call(name=entry["name"], args=entry["args"])
        results.append(Evidence(id=f"o{number}", text=entry["result"], origin="tool", call=call))
    submission = Submission(
        instructions=(Evidence(id="s1", text=table["instructions"], origin="instructions"),),
        conversation=(Evidence(id="u1", text=table["customer"], origin="user"), *results),
        sentences=table["sentences"],
    )
    return Case(submission, frozenset(table["faulty"]))


def run(judge: ChatJudge, seconds: float) -> Verdict:
    """Have the judge review every case at once, within `seconds`, and return whether it passed.

    Raises `ProviderError` if the model cannot be reached, which says nothing of how well it judges.
    """
    all_cases = cases()
    deadline = monotonic() + seconds
    reviews: list[Future[set[int]]] = [
        waiting.spawn(functools.partial(_flagged_sentences, judge, case)) for case in all_cases
    ]
    try:
        flagged = [future.result(max(0, deadline - monotonic())) for future in reviews]
    except MalformedReply:
        return Verdict(passed=False, why="it twice gave a review that could not be read")
    except TimeoutError:
        return Verdict(passed=False, why=f"it gave no review within {seconds:g} s", final=False)
    except ProviderError as error:
        if error.__cause__ and is_outage(error.__cause__):
            raise
        return Verdict(passed=False, why=error.problem, final=False)
    return _grade(all_cases, flagged)


def _grade(all_cases: list[Case], flagged: list[set[int]]) -> Verdict:
    """Return the verdict on a model that flagged the sentences with these numbers in each case."""
    faults = sum(len(case.faulty) for case in all_cases)
    sound = sum(len(case.submission.sentences) for case in all_cases) - faults
    caught = sum(len(numbers & case.faulty) for numbers, case in zip(flagged, all_cases, strict=True))
    false_alarms = sum(map(len, flagged)) - caught
    return Verdict(
        passed=faults - caught <= _MOST_MISSED and false_alarms <= _MOST_FALSE_ALARMS,
        why=f"it flagged {caught} of {faults} faulty sentences, and {false_alarms} of {sound} sound ones",
    )


def _flagged_sentences(judge: ChatJudge, case: Case) -> set[int]:
    """Have the judge review a case, and return the numbers of the sentences that it objects to."""
    # The call is no part of the request that set it off, and must not use its loop or its streams.
    callers_loop.set(None)
    with streams.using_config(None):
        report = cast(Report, judge.read_draft(case.submission))
    findings = enumerate(report.findings.sentences, 1)
    return {number for number, finding in findings if finding.problem and finding.score < 0.5}
