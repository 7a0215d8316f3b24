"""Frozen values, errors, and the protocols of the outside world."""

from hindgate.core.actions import Action, Call, CallReport, RuleResult
from hindgate.core.audit import Entry
from hindgate.core.case import Context, Reply
from hindgate.core.errors import (
    ConfigError,
    ConflictError,
    HindgateError,
    InputError,
    NotFoundError,
    OverloadedError,
    ProviderError,
)
from hindgate.core.evidence import Citation, Evidence, Fact, Note, Page, Snapshot, Stored
from hindgate.core.judging import (
    QUESTION_KINDS,
    Assessment,
    Claim,
    Decision,
    Grounds,
    Inquiry,
    Question,
    Roles,
    ThreeWay,
)
from hindgate.core.outcomes import Episode, Scoreboard, Scoring, Tally, percent
from hindgate.core.protocols import Judge, Memory
from hindgate.core.reviews import Event, Review, Settlement
from hindgate.core.text.sentences import cited, sentences
from hindgate.core.values import Actor, Scope, Turn, digest, parse

__all__ = [
    "QUESTION_KINDS",
    "Action",
    "Actor",
    "Assessment",
    "Call",
    "CallReport",
    "Citation",
    "Claim",
    "ConfigError",
    "ConflictError",
    "Context",
    "Decision",
    "Entry",
    "Episode",
    "Event",
    "Evidence",
    "Fact",
    "Grounds",
    "HindgateError",
    "InputError",
    "Inquiry",
    "Judge",
    "Memory",
    "NotFoundError",
    "Note",
    "OverloadedError",
    "Page",
    "ProviderError",
    "Question",
    "Reply",
    "Review",
    "Roles",
    "RuleResult",
    "Scope",
    "Scoreboard",
    "Scoring",
    "Settlement",
    "Snapshot",
    "Stored",
    "Tally",
    "ThreeWay",
    "Turn",
    "cited",
    "digest",
    "parse",
    "percent",
    "sentences",
]
