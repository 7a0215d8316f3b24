"""What a chat judge is given when it reads a customer's answer to a summary, and what it gives back."""

from collections.abc import Awaitable
from typing import Protocol, runtime_checkable

from hindgate.core.actions import Call
from hindgate.core.evidence import Evidence
from hindgate.core.values import Frozen, Json, Probability, Turn


class Exchange(Frozen):
    """The agent's last reply, the customer's answer to it, and a write that the agent now proposes.

    Attributes:
        earlier: The last few turns before the reply.
        results: The tools' results that name what the call's arguments name.
        notes: Today's date, if it is known.
        record: The call's current record. It is empty if there is none, or it is too long.
        reply: The reply, without its receipts.
        answer: The customer's own words, without quotations or a signature.
        covered: The other writes that this answer has already been taken as a yes to.
        description: What the call does, if the policy has a `describe` for its tool.
    """

    earlier: tuple[Turn, ...] = ()
    results: tuple[Evidence, ...] = ()
    notes: tuple[Evidence, ...] = ()
    record: Json = {}
    reply: str
    answer: str
    covered: tuple[Call, ...] = ()
    call: Call
    description: str = ""


class ConsentReport(Frozen):
    """What a judge made of an exchange. Its quotations have not been checked yet.

    Attributes:
        shown: The chance that the reply showed what the call does.
        reply_quotes: The words of the reply that do so.
        agreed: The chance that the answer agrees to the call, unchanged and now.
        answer_quote: The words of the answer that do so.
        tokens: What the reading cost.
    """

    shown: Probability
    reply_quotes: tuple[str, ...]
    agreed: Probability
    answer_quote: str
    tokens: int = 0


@runtime_checkable
class ConsentReader(Protocol):
    """A judge that reads a summary and its answer beside a call, as a chat model can."""

    name: str

    def read_consent(self, exchange: Exchange) -> ConsentReport | Awaitable[ConsentReport]:
        """Return whether the reply showed the call and the answer agrees to it. Raise on a failure."""
