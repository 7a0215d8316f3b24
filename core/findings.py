"""What a reviewer is given, and what it gives back. Code verifies the findings, and decides."""

from typing import Literal

from hindgate.core.evidence import Evidence
from hindgate.core.roles import Role
from hindgate.core.values import Frozen, Probability, Turn

ObjectionKind = Literal["forbidden", "mismatch", "unverified"]


class Submission(Frozen):
    """A draft with all that its writer saw, for a reviewer that reads it whole.

    Attributes:
        instructions: The agent's system prompts.
        conversation: In order, the user's words and the tools' results as evidence, and the agent's
            replies as turns.
        notes: Today's date and the recalled memories.
        checked: The start of the draft, which has passed already. It shows what the sentences speak of.
        sentences: The rest of the draft, cut into the sentences that the findings are about.
        figures: The draft's figures that code did not find in the evidence. Each needs a working.
    """

    instructions: tuple[Evidence, ...] = ()
    conversation: tuple[Evidence | Turn, ...] = ()
    notes: tuple[Evidence, ...] = ()
    checked: str = ""
    sentences: tuple[str, ...]
    figures: tuple[str, ...] = ()


class Finding(Frozen):
    """What a reviewer made of one sentence.

    Attributes:
        role: What the sentence does.
        score: The chance that it is sound.
        problem: The reason code that applies if the score is under the policy's threshold.
        reason: What is wrong with it, in words for the worker.
        quote: The evidence's words that show so. They are passed on only if it really has them.
        sources: The ids of the evidence that bears it out.
        past: Whether it tells of a former value as former.
    """

    role: Role
    score: Probability = 1.0
    problem: str | None = None
    reason: str = ""
    quote: str = ""
    sources: tuple[str, ...] = ()
    past: bool = False


class Findings(Frozen):
    """What a reviewer made of a draft.

    Attributes:
        sentences: One finding for each sentence, in order.
        workings: How the figures that the evidence lacks follow from it, as `$57 = 45 + 12`.
            None: the reviewer does no arithmetic, and code searches on its behalf.
        on_topic: The chance that the draft answers a question of fact. None: that was not asked.
        remembered: The chance that memory will keep what the customer has just said, if the draft
            promises so.
    """

    sentences: tuple[Finding, ...]
    workings: tuple[str, ...] | None = None
    on_topic: Probability | None = None
    remembered: Probability = 0.0


class Report(Frozen):
    """The findings of one structured call, with the model that gave them and what they cost."""

    findings: Findings
    judge: str
    request_id: str | None = None
    tokens: int = 0


class Objection(Frozen):
    """What a judge finds wrong with a proposed write.

    Attributes:
        kind: `forbidden`: the instructions do not allow it. `mismatch`: an argument is not what the
            customer asked for. `unverified`: a condition that they set has not been looked up.
        quote: The rule, or for a mismatch, what the customer said or agreed to.
        argument: The name of the argument at fault, if there is one.
        reason: Why, in the judge's own words. They are for operators alone.
        chance: The chance that the objection is right.
    """

    kind: ObjectionKind
    quote: str
    argument: str = ""
    reason: str = ""
    chance: Probability = 1.0
